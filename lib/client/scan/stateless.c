/*
 * Reading with stateless scans: in reverse, on a read-only gateway, for a few rows, and to confirm
 * a scanner's end. One that fails midway looks complete, so only an empty response is the end.
 *
 * Where none can start exactly at the scan's position, the reverse probe confirms the end. It runs
 * backwards from the end of the range, so its first row either remains or has been passed.
 */
#include "client/scan/scan.h"

/* Calls `handle_rows` with the response's rows, or rejects the response. */
static void parse_rows(hbr_op *reader, hbr_http_request *request,
                       void (*handle_rows)(hbr_op *reader, hbr_rowset *rowset))
{
    hbr_error error;
    hbr_rowset *rowset = hbr_response_parse_rows(request, reader->table, &error);
    if (rowset)
        handle_rows(reader, rowset);
    else
        hbr_op_reject_response_as(reader, &error);
    hbr_rowset_unref(rowset);
}

/* The probe's start is inclusive, so it reads two rows: the first may be the bound itself. */
static bool build_probe_request(hbr_op *reader, hbr_http_request *request)
{
    hbr_scan *scan = reader->state;
    hbr_stateless_query query = {.is_reverse = !scan->is_reverse};
    hbr_stateless_format_end(scan, &query.start);
    hbr_stateless_format_start(scan, false, &query.end);
    hbr_buffer_add(&query.filter, scan->is_stateless && scan->filter
                                      ? hbr_buffer_get_bytes(&scan->filter->text)
                                      : hbr_str("FirstKeyOnlyFilter() AND KeyOnlyFilter()"));
    scan->requested_rows = 2;
    hbr_stateless_query_write(scan, &query, request);
    return true;
}

static void handle_probe_rows(hbr_op *reader, hbr_rowset *rowset)
{
    hbr_scan *scan = reader->state;
    hbr_buffer bound = {0};
    hbr_stateless_format_end(scan, &bound);
    const size_t index =
        rowset->count && hbr_bytes_equal(rowset->rows[0].key, hbr_buffer_get_bytes(&bound));
    hbr_buffer_release(&bound);
    if (index == rowset->count || hbr_scan_compare_key(scan, rowset->rows[index].key) < 0) {
        scan->stage = HBR_SCAN_ENDED;
        scan->advance(reader);
    } else if (scan->is_stateless) {
        hbr_error error;
        hbr_fail(&error, HBR_NOT_APPLIED, HBR_CAUSE_SERVER, "the scan on %s failed before its end",
                 reader->request->gateway->name);
        hbr_scan_retry(reader, &error);
    } else {
        hbr_scan_set_sentinel(scan, rowset->rows[index].key);
        scan->advance(reader);
    }
}

static void handle_probe_response(hbr_op *reader, hbr_http_request *request)
{
    parse_rows(reader, request, handle_probe_rows);
}

void hbr_stateless_probe_reverse(hbr_op *reader)
{
    static const hbr_request_handler handler = {HBR_REQUEST_READ, build_probe_request,
                                                handle_probe_response, NULL};
    hbr_op_send_request(reader, &handler, NULL);
}

/* Continues without a stateless scan if possible, and otherwise fails with `unsupported`. */
static void fall_back(hbr_op *reader, const hbr_gateway *gateway, const char *unsupported)
{
    const hbr_scan *scan = reader->state;
    hbr_op_drop_request(reader);
    if (scan->is_reverse)
        hbr_op_fail(reader, HBR_REFUSED, HBR_CAUSE_UNSUPPORTED, "a reverse scan on %s cannot %s",
                    gateway->name, unsupported);
    else if (scan->is_stateless)
        hbr_op_fail(reader, HBR_REFUSED, HBR_CAUSE_UNSUPPORTED,
                    "gateway %s has no scanner for this scan (it is read-only, or HBase 1), and a "
                    "stateless scan cannot %s",
                    gateway->name, unsupported);
    else if (scan->stage == HBR_SCAN_CONFIRMING)
        hbr_stateless_probe_reverse(reader);
    else
        hbr_scanner_read_page(reader);
}

static bool build_page_request(hbr_op *reader, hbr_http_request *request)
{
    hbr_scan *scan = reader->state;
    hbr_stateless_query query = hbr_stateless_query_plan(scan, request->gateway);
    /* Loose bounds may include much of the table, so they are used only without scanners. */
    if (query.unsupported || !(query.is_tight || scan->is_stateless)) {
        hbr_stateless_query_release(&query);
        fall_back(reader, request->gateway, query.unsupported);
        return false;
    }
    scan->overlap_rows = query.overlaps ? (size_t)hbr_max((int64_t)scan->overlap_rows, 1) : 0;
    hbr_scan_size_request(scan, request, scan->overlap_rows);
    if (hbr_scan_get_filter_flags(scan) & HBR_FILTER_WHILE)
        scan->requested_rows = 1;
    hbr_stateless_query_write(scan, &query, request);
    return true;
}

/* Returns how many rows of `rowset` the next request will return again. */
static size_t count_overlap_rows(const hbr_scan *scan, const hbr_rowset *rowset)
{
    hbr_buffer start = {0};
    hbr_stateless_format_start(scan, true, &start);
    size_t row_count = 0;
    for (; row_count < rowset->count; row_count++) {
        const hbr_bytes key = rowset->rows[rowset->count - 1 - row_count].key;
        const int order = start.size ? hbr_bytes_compare(key, hbr_buffer_get_bytes(&start)) : 0;
        if (scan->is_reverse ? order > 0 : order < 0)
            break;
    }
    hbr_buffer_release(&start);
    return row_count;
}

static void handle_page_rows(hbr_op *reader, hbr_rowset *rowset)
{
    hbr_scan *scan = reader->state;
    scan->stage = rowset->count ? HBR_SCAN_READING : HBR_SCAN_ENDED;
    if (hbr_scan_deliver_rows(reader, rowset, rowset->count)) {
        scan->overlap_rows = scan->is_stateless ? count_overlap_rows(scan, rowset) : 0;
    } else if (scan->stage == HBR_SCAN_ENDED) {
        scan->advance(reader);
    } else if (scan->overlap_rows && rowset->count >= scan->requested_rows) {
        scan->overlap_rows = 4 * rowset->count;
        scan->advance(reader);
    } else {
        hbr_stateless_probe_reverse(reader);
    }
}

static void handle_page_response(hbr_op *reader, hbr_http_request *request)
{
    parse_rows(reader, request, handle_page_rows);
}

static void handle_page_error(hbr_op *reader, const hbr_error *error)
{
    const hbr_scan *scan = reader->state;
    if (error->cause != HBR_CAUSE_LIMIT)
        hbr_op_fail_as(reader, error);
    else if (scan->overlap_rows > 1 && scan->page_rows == 1)
        hbr_op_fail(reader, HBR_REFUSED, HBR_CAUSE_UNSUPPORTED,
                    "before HBase 2.6, a reverse scan or one on a read-only gateway cannot "
                    "continue among this many keys that are not UTF-8");
    else
        hbr_scan_retry(reader, error);
}

void hbr_stateless_read_page(hbr_op *reader)
{
    static const hbr_request_handler handler = {HBR_REQUEST_READ, build_page_request,
                                                handle_page_response, handle_page_error};
    hbr_op_send_request(reader, &handler, NULL);
}
