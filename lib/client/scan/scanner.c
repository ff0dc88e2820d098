/*
 * Reading through a gateway's scanner. Pages are requested by row count, so they hold whole rows.
 * A page request is not idempotent and is never repeated: after any failure a new scanner resumes.
 */
#include "client/scan/scan.h"

enum {
    MAX_CACHING_ROWS = 8192,
    /* Keeps the gateway from buffering a whole page when rows suddenly become wide. */
    MAX_RESPONSE_CELLS = 65536,
    END_CHECK_ROWS = 1024,
    FAILURES_BEFORE_STATELESS = 3
};

static size_t get_end_check_rows(const hbr_scan *scan)
{
    return scan->stage == HBR_SCAN_CHECKING_REST ? END_CHECK_ROWS : 1;
}

/*
 * A region server responds only once it has `caching` rows, which is slow if few rows match. So
 * under a filter it starts low, and the scanner is replaced once pages have outgrown it.
 */
static size_t choose_caching(const hbr_scan *scan)
{
    if (hbr_scan_is_checking_end(scan))
        return get_end_check_rows(scan) + 1;
    if (hbr_scan_get_filter_flags(scan) & HBR_FILTER_WHILE)
        return 1;
    const int64_t row_count =
        scan->filter || scan->is_sample ? 4 * (int64_t)scan->page_rows : MAX_CACHING_ROWS;
    const int64_t caching = hbr_min(row_count, MAX_CACHING_ROWS);
    return (size_t)hbr_min(caching - 1, hbr_scan_get_row_limit(scan)) + 1;
}

static json_t *new_columns_json(const hbr_op *reader, bool has_columns)
{
    json_t *columns = json_array();
    for (size_t i = 0; i < reader->cell_count; i++) {
        const hbr_bytes column = reader->cells[i].column;
        json_t *name = hbr_json_new_base64(has_columns ? column : hbr_column_get_family(column));
        if (json_array_append_new(columns, name) != 0) {
            json_decref(columns);
            return NULL;
        }
    }
    return columns;
}

/* Returns the scanner's description without its filter, or NULL without memory. */
static json_t *new_scanner_json(const hbr_scan *scan)
{
    const hbr_op *reader = scan->reader;
    const bool is_end_check = hbr_scan_is_checking_end(scan);
    const hbr_key_range *start = is_end_check ? &scan->unchecked : &scan->remaining;
    const hbr_key_range *end = scan->stage == HBR_SCAN_SAMPLING ? &scan->unchecked : start;
    /* The end check reads the cells among which the sentinel was found. */
    const hbr_url_selection cells = is_end_check
                                        ? scan->url_selection
                                        : (hbr_url_selection){reader->from, reader->before, true};
    /* Versions that are newer than the scan's time range must not hide those within it. */
    const int versions = cells.before != reader->before ? INT32_MAX : reader->versions;
    json_t *start_row = hbr_json_new_base64(hbr_buffer_get_bytes(&start->low));
    json_t *end_row = hbr_json_new_base64(hbr_buffer_get_bytes(&end->high));
    json_t *columns = new_columns_json(reader, cells.has_columns);
    const json_int_t from = cells.from, before = cells.before;
    return json_pack("{so so so sI sI si si si sb}", "startRow", start_row, "endRow", end_row,
                     "column", columns, "startTime", from, "endTime", before, "maxVersions",
                     versions, "batch", INT32_MAX, "caching", (int)scan->caching, "cacheBlocks",
                     !scan->bypasses_cache);
}

/* The gateway expects a filter as JSON text inside a string. Returns false without memory. */
static bool add_filter(json_t *scanner, const hbr_scan *scan, const hbr_gateway *gateway)
{
    hbr_filter *stage_filter = NULL;
    const hbr_filter *filter = scan->filter;
    if (hbr_scan_is_checking_end(scan))
        filter = stage_filter = hbr_end_check_new_filter(scan, gateway);
    else if (scan->stage == HBR_SCAN_SAMPLING)
        filter = stage_filter = hbr_sample_new_filter(scan, gateway);
    else if (!filter)
        return true;
    json_t *text = hbr_filter_error(filter) ? NULL : hbr_json_new_dump(filter->json);
    hbr_filter_free(stage_filter);
    return json_object_set_new(scanner, "filter", text) == 0;
}

static void switch_to_stateless(hbr_scan *scan)
{
    scan->is_stateless = true;
    scan->stage = HBR_SCAN_READING;
}

static bool build_open_request(hbr_op *reader, hbr_http_request *request)
{
    hbr_scan *scan = reader->state;
    if (hbr_gateway_get_features(request->gateway)->is_hbase_1 &&
        (hbr_scan_get_filter_flags(scan) & HBR_FILTER_NEEDS_HBASE_2)) {
        switch_to_stateless(scan);
        scan->advance(reader);
        return false;
    }
    request->method = "PUT";
    hbr_url_add_table(&request->target, reader->table);
    hbr_buffer_add_text(&request->target, "/scanner");
    scan->caching = choose_caching(scan);
    json_t *scanner = new_scanner_json(scan);
    hbr_json_dump(&request->body, add_filter(scanner, scan, request->gateway) ? scanner : NULL);
    json_decref(scanner);
    return true;
}

static void handle_open_response(hbr_op *reader, hbr_http_request *request)
{
    hbr_scan *scan = reader->state;
    if (hbr_scanner_parse_location(&scan->scanner, request)) {
        hbr_scanner_read_page(reader);
    } else if (request->response.code == 403 && scan->is_get) {
        hbr_op_fail(reader, HBR_REFUSED, HBR_CAUSE_DENIED,
                    "%s is read-only or denies access, so it opens no scanner, and its URLs cannot "
                    "hold this key; use a gateway of HBase 2.6 or one that may write",
                    request->gateway->name);
    } else if (request->response.code == 403) {
        switch_to_stateless(scan);
        scan->advance(reader);
    } else if (request->response.code == 400 && scan->filter) {
        hbr_op_fail(reader, HBR_REFUSED, HBR_CAUSE_UNSUPPORTED,
                    "gateway %s refuses the filter: its version lacks a part of it, a regular "
                    "expression is not valid, or a column prefix is repeated",
                    request->gateway->name);
    } else {
        hbr_op_reject_response(reader);
    }
}

static bool build_next_request(hbr_op *reader, hbr_http_request *request)
{
    hbr_scan *scan = reader->state;
    hbr_scan_size_request(scan, request, 0);
    request->accepts_protobuf = true;
    if (hbr_scan_is_checking_end(scan)) {
        scan->requested_rows = get_end_check_rows(scan);
        request->max_reply = 0;
    }
    hbr_url_add_scanner(&request->target, reader->table, &scan->scanner);
    hbr_buffer_printf(&request->target, "?n=%zu", scan->requested_rows);
    if (scan->requested_rows > 1)
        hbr_buffer_printf(&request->target, "&c=%d", MAX_RESPONSE_CELLS);
    return true;
}

static void handle_next_error(hbr_op *reader, const hbr_error *error)
{
    hbr_scan *scan = reader->state;
    hbr_scan_close_scanner(scan);
    /* Scanners keep failing behind a load balancer that sends each request to another gateway. */
    if (scan->failure_count >= FAILURES_BEFORE_STATELESS && error->cause == HBR_CAUSE_SERVER &&
        reader->request) {
        hbr_stateless_query query = hbr_stateless_query_plan(scan, reader->request->gateway);
        if (!query.unsupported)
            switch_to_stateless(scan);
        hbr_stateless_query_release(&query);
    }
    hbr_scan_retry(reader, error);
}

static void handle_early_end(hbr_op *reader)
{
    const long code = reader->request->response.code;
    hbr_error error;
    hbr_fail(&error, HBR_NOT_APPLIED, HBR_CAUSE_SERVER,
             "the scanner on %s failed before its end (HTTP %ld); %s",
             reader->request->gateway->name, code,
             code == 404 ? "behind a load balancer, list the gateways themselves"
                         : "the gateway's log may give the cause");
    handle_next_error(reader, &error);
}

static void handle_diagnosis(hbr_op *reader, hbr_op *diagnosis)
{
    if (diagnosis->task.status != HBR_OK) {
        hbr_op_finish_as(reader, diagnosis);
        return;
    }
    hbr_op_free(diagnosis);
    handle_early_end(reader);
}

/* Whether the response reached MAX_RESPONSE_CELLS, so that its last row may be incomplete. */
static bool is_truncated(const hbr_scan *scan, const hbr_rowset *rowset)
{
    const hbr_row *last_row = rowset ? &rowset->rows[rowset->count - 1] : NULL;
    return last_row && scan->requested_rows > 1 &&
           last_row->cells + last_row->count - rowset->cells >= MAX_RESPONSE_CELLS;
}

/* In these three handlers, `rowset` is NULL if the scanner returned no row. */

static void handle_end_check_rows(hbr_op *reader, const hbr_rowset *rowset)
{
    hbr_scan *scan = reader->state;
    const bool has_ended =
        rowset && rowset->count < scan->requested_rows && !is_truncated(scan, rowset);
    if (!hbr_end_check_handle_rows(scan, rowset) ||
        (has_ended && scan->stage == HBR_SCAN_CHECKING_REST)) {
        scan->stage = HBR_SCAN_READING;
        scan->false_end_count++;
        handle_early_end(reader);
        return;
    }
    scan->failure_count = scan->false_end_count;
    if (scan->stage != HBR_SCAN_CHECKING_REST)
        hbr_scan_close_scanner(scan);
    scan->advance(reader);
}

static void handle_page_rows(hbr_op *reader, hbr_rowset *rowset)
{
    hbr_scan *scan = reader->state;
    const bool has_partial_row = is_truncated(scan, rowset);
    const size_t row_count = rowset ? rowset->count - has_partial_row : 0;
    const bool has_ended = !has_partial_row && row_count < scan->requested_rows;
    if (has_partial_row || has_ended)
        hbr_scan_close_scanner(scan);
    if (has_partial_row && !row_count)
        scan->page_rows = 1;
    if (has_ended && scan->stage == HBR_SCAN_RECHECKING && !row_count)
        scan->stage =
            hbr_key_range_is_empty(&scan->unchecked) ? HBR_SCAN_ENDED : HBR_SCAN_CHECKING_REST;
    else if (has_ended)
        scan->stage = HBR_SCAN_CONFIRMING;
    else if (row_count)
        scan->stage = HBR_SCAN_READING;
    if (row_count && hbr_scan_deliver_rows(reader, rowset, row_count))
        return;
    (row_count && scan->stage != HBR_SCAN_ENDED ? handle_early_end : scan->advance)(reader);
}

/* The sentinel and any later rows are left for an ordinary scanner. */
static void handle_sample_rows(hbr_op *reader, hbr_rowset *rowset)
{
    hbr_scan *scan = reader->state;
    const hbr_bytes bound = hbr_scan_get_sentinel_bound(scan);
    const size_t row_count = rowset ? rowset->count : 0;
    size_t sample_size = 0;
    while (sample_size < row_count && hbr_bytes_compare(rowset->rows[sample_size].key, bound) < 0)
        sample_size++;
    const bool is_complete = sample_size < row_count;
    const bool has_partial_row = !is_complete && is_truncated(scan, rowset);
    const bool has_failed = !is_complete && !has_partial_row && row_count < scan->requested_rows;
    sample_size -= has_partial_row;
    if (is_complete || has_partial_row || has_failed)
        hbr_scan_close_scanner(scan);
    if (has_partial_row && !sample_size)
        scan->page_rows = 1;
    const bool has_delivered = sample_size && hbr_scan_deliver_rows(reader, rowset, sample_size);
    if (has_delivered && reader->task.status != HBR_OK)
        return;
    if (is_complete)
        hbr_key_range_start_at(&scan->remaining, hbr_buffer_get_bytes(&scan->sentinel));
    if (is_complete || has_failed)
        scan->stage = is_complete ? HBR_SCAN_READING : HBR_SCAN_BEFORE_SAMPLE;
    if (!has_delivered)
        (has_failed || sample_size ? handle_early_end : scan->advance)(reader);
}

static void handle_next_response(hbr_op *reader, hbr_http_request *request)
{
    const hbr_scan *scan = reader->state;
    const long code = request->response.code;
    if (code == 404 || code == 410 || code == 500) {
        hbr_op_spawn(reader, hbr_op_new_diagnosis(reader), handle_diagnosis);
        return;
    }
    hbr_error error;
    hbr_rowset *rowset =
        code == 204 ? NULL : hbr_response_parse_rows(request, reader->table, &error);
    hbr_rowset *rows = rowset && rowset->count ? rowset : NULL;
    if (!rowset && code != 204)
        handle_next_error(reader, &error);
    else if (hbr_scan_is_checking_end(scan))
        handle_end_check_rows(reader, rows);
    else if (scan->stage == HBR_SCAN_SAMPLING)
        handle_sample_rows(reader, rows);
    else
        handle_page_rows(reader, rows);
    hbr_rowset_unref(rowset);
}

static const hbr_request_handler OPEN = {HBR_REQUEST_READ, build_open_request, handle_open_response,
                                         NULL};
static const hbr_request_handler NEXT = {HBR_REQUEST_READ_ONCE, build_next_request,
                                         handle_next_response, handle_next_error};

void hbr_scanner_read_page(hbr_op *reader)
{
    hbr_scan *scan = reader->state;
    if (scan->scanner.gateway && choose_caching(scan) > 16 * scan->caching)
        hbr_scan_close_scanner(scan);
    hbr_op_send_request(reader, scan->scanner.gateway ? &NEXT : &OPEN, scan->scanner.gateway);
}

void hbr_scanner_abandon(hbr_scan *scan)
{
    hbr_op *reader = scan->reader;
    if (reader->handler == &OPEN)
        hbr_scanner_close_opening(scan->client, reader->table, &reader->request);
    hbr_scan_close_scanner(scan);
}
