/*
 * Scans: whole rows in key order, in constant memory.
 *
 *     hbr_scan *scan = hbr_scan_new(client, "users");
 *     hbr_scan_prefix(scan, hbr_str("eu/"));
 *     const hbr_row *row;
 *     while (hbr_scan_next(scan, &row) == HBR_OK)
 *         use(row);
 *     if (hbr_scan_error(scan)->status != HBR_MISSING)
 *         report(hbr_scan_error(scan));
 *     hbr_scan_free(scan);
 *
 * A scan belongs to one thread at a time, and to the library from hbr_scan_submit to its callback.
 * It owns its rows. A read that fails is HBR_REFUSED or HBR_NOT_APPLIED.
 */
#ifndef HBREST_SCAN_H
#define HBREST_SCAN_H

#include <hbrest/client.h>
#include <hbrest/filter.h>

HBR_BEGIN_DECLS

typedef struct hbr_scan hbr_scan;

/*
 * Creates a scan of the newest cells of all of `table`, for the caller to free. It does no I/O.
 * This function and the setters copy their arguments and need no error checks: an invalid argument
 * is reported by the first read, and so is the NULL that is returned when memory is exhausted. Call
 * setters only before the first read.
 */
HBR_API hbr_scan *hbr_scan_new(hbr_client *client, const char *table);

/*
 * Reads from `start`, inclusive, to `stop`, exclusive; an empty key is unbounded. In reverse
 * `start` is the higher key, as in HBase.
 */
HBR_API void hbr_scan_range(hbr_scan *scan, hbr_bytes start, hbr_bytes stop);

/* Reads only the keys, within the range, that start with `prefix`. */
HBR_API void hbr_scan_prefix(hbr_scan *scan, hbr_bytes prefix);

/* As hbr_op_column, hbr_op_time_range and hbr_op_versions. */
HBR_API void hbr_scan_column(hbr_scan *scan, hbr_bytes column);
HBR_API void hbr_scan_time_range(hbr_scan *scan, int64_t from, int64_t before);
HBR_API void hbr_scan_versions(hbr_scan *scan, int32_t versions);

/* Ends the scan after `rows` rows, which may be 0. */
HBR_API void hbr_scan_limit(hbr_scan *scan, int64_t rows);

/* Reads in descending key order. */
HBR_API void hbr_scan_reverse(hbr_scan *scan);

/* Takes ownership of `filter`. With several, a row must pass them all. */
HBR_API void hbr_scan_filter(hbr_scan *scan, hbr_filter *filter);

/* Limits each request to about `cells` cells. A row is never split. */
HBR_API void hbr_scan_batch(hbr_scan *scan, int32_t cells);

/* Prefetches up to `pages` pages of about 1 MiB: 0 to 16. The default is 2. */
HBR_API void hbr_scan_prefetch(hbr_scan *scan, int pages);

/* Keeps the blocks that the scan reads out of the region servers' cache. */
HBR_API void hbr_scan_bypass_cache(hbr_scan *scan);

/* Replaces the client's `timeout` option for each wait for a page. */
HBR_API void hbr_scan_timeout(hbr_scan *scan, int64_t milliseconds);

/*
 * Waits for the next row: HBR_OK with `*row`, which is valid until the next call on the scan, or
 * HBR_MISSING at the end. After a failure `*row` is NULL, and another call retries from the same
 * position. HBR_REFUSED with HBR_CAUSE_UNSUPPORTED means that the gateway does not support this
 * scan.
 */
HBR_API hbr_status hbr_scan_next(hbr_scan *scan, const hbr_row **row);

/* Receives the status that hbr_scan_next would return, inside hbr_client_dispatch or _close. */
typedef void hbr_scan_fn(hbr_scan *scan, hbr_status status, void *arg);

/*
 * Requests more rows without waiting. On HBR_OK `ready` is called exactly once; if it gets HBR_OK,
 * hbr_scan_take has at least one row. Otherwise this fails as hbr_client_submit does.
 * hbr_client_cancel with the scan as its `arg` ends the wait.
 */
HBR_API hbr_status hbr_scan_submit(hbr_scan *scan, hbr_scan_fn *ready, void *arg);

/*
 * The next row if one has arrived, or NULL. It never waits. The row is valid until the next call on
 * the scan.
 */
HBR_API const hbr_row *hbr_scan_take(hbr_scan *scan);

/* The last read's status, cause and message. Never NULL; valid until the next read. */
HBR_API const hbr_error *hbr_scan_error(const hbr_scan *scan);

/*
 * Frees a scan at any point, also in its callback, and closes its scanner in the background. Do it
 * before closing the client, or the scanner stays open on the gateway. Does nothing for NULL.
 */
HBR_API void hbr_scan_free(hbr_scan *scan);

HBR_END_DECLS

#endif
