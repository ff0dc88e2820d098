/*
 * Scan internals. The reader is an operation that produces one page each time it is started. Its
 * only position is the range of keys that remains, so any request can be abandoned and rebuilt.
 * Each file below uses only those listed before it.
 */
#ifndef HBR_CLIENT_SCAN_SCAN_H
#define HBR_CLIENT_SCAN_SCAN_H

#include "client/filter/filter.h"
#include "client/scan/pages.h"
#include "client/scan/scanner_ref.h"

#include <sys/types.h>

enum {
    HBR_MAX_PREFETCH_PAGES = 16
};

/* A scanner reports most failures as its end, so confirming the end takes further stages. */
typedef enum hbr_scan_stage {
    HBR_SCAN_READING,
    HBR_SCAN_CONFIRMING, /* A scanner has ended. A stateless scan shows whether rows remain. */
    HBR_SCAN_CHECKING,   /* It could not, so the end check looks for the sentinel or a candidate. */
    HBR_SCAN_FINDING_NEXT_ROW, /* Under WHILE: is the candidate the next stored row? */
    HBR_SCAN_RECHECKING,       /* A new scanner applies the scan's own filter to the candidate. */
    HBR_SCAN_CHECKING_REST,    /* It found nothing, so the end check must reach the sentinel. */
    /* A second scanner would draw another sample, so the sample's own must reach the sentinel. */
    HBR_SCAN_BEFORE_SAMPLE,
    HBR_SCAN_SAMPLING,
    HBR_SCAN_ENDED
} hbr_scan_stage;

typedef struct hbr_page {
    hbr_rowset *rowset;
    const hbr_row *rows;
    size_t row_count;
} hbr_page;

/* The cells that stateless scans and the end check read: at least those that the scan returns. */
typedef struct hbr_url_selection {
    int64_t from, before;
    bool has_columns; /* It names the scan's columns, not just their families. */
} hbr_url_selection;

struct hbr_scan {
    /* What to read. The reader holds the table, columns, times and versions, and this struct. */
    hbr_client *client;
    hbr_op *reader;
    hbr_bytes start, stop, prefix;
    hbr_filter *filter; /* Once the scan is prepared, NULL unless it has JSON. */
    bool is_reverse, bypasses_cache, is_prepared, is_sample;
    bool is_get;        /* It reads one row on behalf of a get. */
    double probability; /* Of each row in a sample. Outside HBR_SCAN_SAMPLING the client draws. */
    size_t max_page_cells, prefetch_count;
    hbr_url_selection url_selection;

    /* The reader's state. */
    hbr_step_fn *advance; /* The reader's callback that sends the next request or finishes. */
    hbr_key_range remaining;
    int64_t rows_to_limit;
    hbr_buffer sentinel;     /* A stored key that the scan has not passed. */
    hbr_key_range unchecked; /* The keys that a scanner must still cross to reach the sentinel. */
    hbr_scan_stage stage;
    hbr_scanner_ref scanner;
    size_t caching;                          /* The scanner's rows per fetch from HBase. */
    bool is_stateless;                       /* It cannot use scanners. */
    unsigned failure_count, false_end_count; /* For this page. The first includes the second. */
    size_t page_rows, requested_rows;        /* The target, and the current request's limit. */
    size_t overlap_rows; /* That a stateless scan repeats before it reaches `remaining`. */

    /* Prefetched pages. */
    hbr_page pages[HBR_MAX_PREFETCH_PAGES + 1];
    size_t page_count;
    hbr_op *waiting_op;
    hbr_close_hook close_hook;
    pid_t pid;               /* The process that registered `close_hook`, or 0. */
    atomic_bool has_one_ref; /* Either the caller or the closing client has released the scan. */

    /* The public iterator. */
    hbr_op *page_op;
    size_t row_index;
    hbr_page unread_page; /* Delivered again before any other page. */
    bool has_been_read;
    hbr_scan_fn *callback;
    void *callback_arg;
};

static inline unsigned hbr_scan_get_filter_flags(const hbr_scan *scan)
{
    return scan->filter ? scan->filter->flags : 0;
}

static inline bool hbr_scan_is_checking_end(const hbr_scan *scan)
{
    return scan->stage == HBR_SCAN_CHECKING || scan->stage == HBR_SCAN_FINDING_NEXT_ROW ||
           scan->stage == HBR_SCAN_CHECKING_REST;
}

static inline void hbr_scan_close_scanner(hbr_scan *scan)
{
    hbr_scanner_close(scan->client, scan->reader->table, &scan->scanner);
}

/* position.c */

/* Returns a negative value if the scan has passed `key`, 0 if it remains, else a positive one. */
int hbr_scan_compare_key(const hbr_scan *scan, hbr_bytes key);

/* Returns the maximum number of rows that the scan can still need from the gateway. */
int64_t hbr_scan_get_row_limit(const hbr_scan *scan);

/* Sets `requested_rows`, and limits the response's size unless the page is a single row. */
void hbr_scan_size_request(hbr_scan *scan, hbr_http_request *request, size_t overlap_rows);

/* Reduces `page_rows` after a page that was too large or too slow. */
void hbr_scan_shrink_page(hbr_scan *scan);

/* Advances after a delay, or fails the reader if `error` is permanent or has recurred too often. */
void hbr_scan_retry(hbr_op *reader, const hbr_error *error);

/*
 * Moves past the first `row_count` rows of the current response. Returns false if none is new.
 * Otherwise it finishes or fails the reader, or advances later if sampling dropped every row.
 */
bool hbr_scan_deliver_rows(hbr_op *reader, hbr_rowset *rowset, size_t row_count);

/* stateless_url.c */

/* Sets `url_selection`. */
void hbr_stateless_select_cells(hbr_scan *scan);

/* Appends the text bound of `remaining` at which the scan starts or ends. True if it is exact. */
bool hbr_stateless_format_start(const hbr_scan *scan, bool is_inclusive, hbr_buffer *text);
bool hbr_stateless_format_end(const hbr_scan *scan, hbr_buffer *text);

/* The parameters of one stateless scan. */
typedef struct hbr_stateless_query {
    hbr_buffer start, end, filter;
    bool is_reverse;
    bool is_tight;           /* Its bounds add no costly rows to `remaining`. */
    bool overlaps;           /* The response may begin with rows that the scan has passed. */
    const char *unsupported; /* If not NULL, what it cannot do, as a verb phrase. */
} hbr_stateless_query;

/* Returns the query for the remaining rows on `gateway`, for the caller to write or release. */
hbr_stateless_query hbr_stateless_query_plan(const hbr_scan *scan, const hbr_gateway *gateway);
void hbr_stateless_query_release(hbr_stateless_query *query);

/* Writes the URL of `request`, and releases `query`. */
void hbr_stateless_query_write(const hbr_scan *scan, hbr_stateless_query *query,
                               hbr_http_request *request);

/* end_check.c */

/* Makes the stored `key` the sentinel, and enters the stage that must reach it. */
void hbr_scan_set_sentinel(hbr_scan *scan, hbr_bytes key);

/* Sets the next stage from the end check's rows, or NULL. Returns false if a scanner failed. */
bool hbr_end_check_handle_rows(hbr_scan *scan, const hbr_rowset *rowset);

/* sentinel_filter.c */

/* Returns the sentinel, or the end of `remaining` if lower. Any row from there on can serve. */
hbr_bytes hbr_scan_get_sentinel_bound(const hbr_scan *scan);

/* Each returns the filter of a scanner: the end check's, and that of HBR_SCAN_SAMPLING. */
hbr_filter *hbr_end_check_new_filter(const hbr_scan *scan, const hbr_gateway *gateway);
hbr_filter *hbr_sample_new_filter(const hbr_scan *scan, const hbr_gateway *gateway);

/* scanner.c */

hbr_step_fn hbr_scanner_read_page;

/* Closes the scanner, also one that is being opened, before the reader is aborted. */
void hbr_scanner_abandon(hbr_scan *scan);

/* stateless.c */

hbr_step_fn hbr_stateless_read_page;

/* Reads the last row of `remaining`, which shows whether any row remains. */
hbr_step_fn hbr_stateless_probe_reverse;

/* reader.c */

extern const hbr_op_kind hbr_reader_kind;

/* Derives the reader's state from the builder's settings, once. Errors invalidate the reader. */
void hbr_scan_prepare(hbr_scan *scan);

/* pages.c */

/* Frees `scan` once both the caller and the closing client have called this. */
void hbr_scan_unref(hbr_scan *scan);

#endif
