/* What both read paths do around a request: sizing the page, moving past its rows, retrying. */
#include "client/scan/scan.h"

enum {
    MAX_PAGE_ROWS = 8192,
    TARGET_PAGE_CELLS = 16384,
    TARGET_PAGE_BYTES = 1 << 20,
    MAX_PAGE_BYTES = 8 << 20,
    MAX_OVERLAP_BYTES = 32 << 20,
    PAGE_GROWTH_FACTOR = 8
};

static const hbr_retry_policy RETRY_POLICY = {
    .max_attempts = 7, .base_delay_us = HBR_MS, .max_delay_us = 100 * HBR_MS};

int hbr_scan_compare_key(const hbr_scan *scan, hbr_bytes key)
{
    const int order = hbr_key_range_compare(&scan->remaining, key);
    return scan->is_reverse ? -order : order;
}

static bool is_sampled_on_client(const hbr_scan *scan)
{
    return scan->is_sample && scan->stage != HBR_SCAN_SAMPLING;
}

int64_t hbr_scan_get_row_limit(const hbr_scan *scan)
{
    return is_sampled_on_client(scan) ? INT64_MAX : scan->rows_to_limit;
}

void hbr_scan_size_request(hbr_scan *scan, hbr_http_request *request, size_t overlap_rows)
{
    scan->requested_rows =
        (size_t)hbr_min((int64_t)scan->page_rows, hbr_scan_get_row_limit(scan)) + overlap_rows;
    request->max_reply = overlap_rows > 1      ? MAX_OVERLAP_BYTES
                         : scan->page_rows > 1 ? MAX_PAGE_BYTES
                                               : 0;
}

void hbr_scan_shrink_page(hbr_scan *scan)
{
    scan->page_rows = (size_t)hbr_max((int64_t)scan->page_rows / 16, 1);
}

void hbr_scan_retry(hbr_op *reader, const hbr_error *error)
{
    hbr_scan *scan = reader->state;
    hbr_loop *loop = scan->client->loop;
    const bool is_transient =
        error->status == HBR_NOT_APPLIED && error->cause != HBR_CAUSE_MEMORY &&
        error->cause != HBR_CAUSE_DISABLED && error->cause != HBR_CAUSE_THROTTLED;
    if (error->cause == HBR_CAUSE_LIMIT && scan->page_rows > 1) {
        hbr_scan_shrink_page(scan);
        scan->advance(reader);
    } else if (is_transient &&
               hbr_op_retry(reader, &RETRY_POLICY, &scan->failure_count, scan->advance)) {
        hbr_log(loop->options, HBR_LOG_INFO, "resuming a scan: %s", error->message);
        loop->run.stats.retries++;
        hbr_op_drop_request(reader);
    } else {
        hbr_op_fail_as(reader, error);
    }
}

/* Sizes the next page from this one's bytes and cells, and its duration beyond a round trip. */
static void adapt_page_size(hbr_scan *scan, const hbr_rowset *rowset,
                            const hbr_http_request *request)
{
    const hbr_http_response *response = &request->response;
    const hbr_options *options = scan->client->loop->options;
    const hbr_row *last_row = &rowset->rows[rowset->count - 1];
    const int64_t row_count = (int64_t)rowset->count;
    const int64_t cell_count = last_row->cells + last_row->count - rowset->cells;
    const int64_t elapsed_us = response->elapsed_us - request->gateway->run.min_latency + 1;
    const int64_t target_bytes = hbr_min(TARGET_PAGE_BYTES, options->max_reply / 4);
    const int64_t target_cells =
        scan->max_page_cells ? (int64_t)scan->max_page_cells : TARGET_PAGE_CELLS;
    const int64_t target_us =
        (scan->reader->timeout_us ? scan->reader->timeout_us : options->timeout) / 8;
    int64_t page_rows = hbr_min((int64_t)scan->page_rows * PAGE_GROWTH_FACTOR, MAX_PAGE_ROWS);
    page_rows = hbr_min(page_rows, row_count * target_bytes / (int64_t)response->body.size);
    page_rows = hbr_min(page_rows, row_count * target_cells / cell_count);
    page_rows = hbr_min(page_rows, row_count * target_us / elapsed_us);
    scan->page_rows = (size_t)hbr_max(page_rows, 1);
}

static bool is_sorted(const hbr_scan *scan, const hbr_rowset *rowset)
{
    for (size_t i = 1; i < rowset->count; i++) {
        const int order = hbr_bytes_compare(rowset->rows[i - 1].key, rowset->rows[i].key);
        if (scan->is_reverse ? order <= 0 : order >= 0)
            return false;
    }
    return true;
}

/* Moves a random sample of `rows` to the front, and returns its size. */
static size_t sample_rows(const hbr_scan *scan, hbr_row *rows, size_t row_count)
{
    hbr_random *random = &scan->client->loop->run.random;
    size_t sample_size = 0;
    for (size_t i = 0; i < row_count; i++) {
        if ((double)(hbr_random_next(random) >> 11) * 0x1p-53 < scan->probability)
            rows[sample_size++] = rows[i];
    }
    return sample_size;
}

bool hbr_scan_deliver_rows(hbr_op *reader, hbr_rowset *rowset, size_t row_count)
{
    hbr_scan *scan = reader->state;
    if (!is_sorted(scan, rowset)) {
        hbr_op_fail(reader, HBR_NOT_APPLIED, HBR_CAUSE_PROTOCOL,
                    "the scan's rows from %s are out of order", reader->request->gateway->name);
        return true;
    }
    size_t first = 0, end = row_count;
    while (first < end && hbr_scan_compare_key(scan, rowset->rows[first].key) < 0)
        first++;
    while (first < end && hbr_scan_compare_key(scan, rowset->rows[end - 1].key) > 0)
        end--;
    if (end < row_count)
        scan->stage = HBR_SCAN_ENDED;
    if (first == end)
        return false;
    adapt_page_size(scan, rowset, reader->request);
    (scan->is_reverse ? hbr_key_range_end_before
                      : hbr_key_range_start_after)(&scan->remaining, rowset->rows[end - 1].key);
    row_count = end - first;
    if (is_sampled_on_client(scan))
        row_count = sample_rows(scan, rowset->rows + first, row_count);
    row_count = (size_t)hbr_min((int64_t)row_count, scan->rows_to_limit);
    scan->rows_to_limit -= (int64_t)row_count;
    if (!scan->rows_to_limit)
        hbr_scan_close_scanner(scan);
    if (row_count) {
        hbr_op_set_rows(reader, rowset, rowset->rows + first, row_count);
        hbr_op_finish(reader, HBR_OK);
    } else {
        scan->failure_count = scan->false_end_count = 0;
        hbr_op_sleep(reader, 0, scan->advance);
    }
    return true;
}
