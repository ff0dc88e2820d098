/*
 * The filters with which region servers select rows by their headers, so that no live value is
 * transferred. Each sees only the newest version of a column. Times are Unix milliseconds.
 */
#ifndef HBR_CACHE_HBASE_FORMAT_FILTERS_H
#define HBR_CACHE_HBASE_FORMAT_FILTERS_H

#include "cache/hbase/format/settings.h"

#include <hbrest/filter.h>

/*
 * For a scan of headers: those of the keys of `type`, or of any type for HBR_KEY_NONE, that are
 * alive at `now`. They are emptied, unless `type` has columns. With `sample` a few other headers
 * pass too, so that a long run of them still shows progress. Those are whole, except that headers
 * with a value are emptied if `type` has columns.
 */
hbr_filter *hbr_filter_live_headers(hbr_key_type type, int64_t now, bool sample);

/* One empty cell from about one row in `row_interval`. */
hbr_filter *hbr_filter_split_keys(uint32_t row_interval);

/*
 * For a scan of the data family: headers without a value, whole; headers with a value that expired
 * before `cutoff`, emptied; deleted-field markers, if `settings` let them be deleted; and the first
 * other cell of each row, emptied.
 */
hbr_filter *hbr_filter_sweepable(const hbr_settings *settings, int64_t cutoff);

/*
 * The cells, emptied, of the keys whose type has no columns and that had not expired at `cutoff`.
 * It omits deleted-field markers if `settings` do not let them be deleted.
 */
hbr_filter *hbr_filter_columnless_rows(const hbr_settings *settings, int64_t cutoff);

#endif
