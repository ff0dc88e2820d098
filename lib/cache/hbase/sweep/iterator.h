/* Reads the rows of a scan a page at a time, as the steps of an operation. Loop owner only. */
#ifndef HBR_CACHE_HBASE_SWEEP_ITERATOR_H
#define HBR_CACHE_HBASE_SWEEP_ITERATOR_H

#include "client/scan/pages.h"

/* Gets a page, which is valid until it returns. `row_count` is 0 at the end of the scan. */
typedef void hbr_page_fn(hbr_op *op, const hbr_row *rows, size_t row_count);

/* Starts zeroed. The operation's `stop` must close it. */
typedef struct hbr_row_iterator {
    /* Optional: handles a scan that the gateway does not support, or returns false to fail `op`. */
    bool (*handle_unsupported)(hbr_op *op);

    hbr_op *op;
    hbr_scan *scan;
    hbr_page_fn *handle_page;
    bool has_page; /* The scan has returned a page. */
    int64_t next_progress_at;
} hbr_row_iterator;

/*
 * Replaces the iterator's scan with one of `column` in `op`'s table. The caller sets the range
 * and the filter on the result, which is NULL without memory.
 */
hbr_scan *hbr_row_iterator_open(hbr_row_iterator *iterator, hbr_op *op, const char *column,
                                hbr_page_fn *handle_page);

/* Requests the next page, which counts as progress. A failure ends the operation. */
void hbr_row_iterator_fetch(hbr_row_iterator *iterator);

/* Renews the operation's timeout, at a limited rate. */
void hbr_row_iterator_report_progress(hbr_row_iterator *iterator);

void hbr_row_iterator_close(hbr_row_iterator *iterator);

#endif
