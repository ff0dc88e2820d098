/*
 * Expressing a scan as a stateless scan's URL, whose bounds must be UTF-8. For other keys it starts
 * at slightly earlier text. A RowFilter drops the extra rows if the gateway accepts the key in a
 * filter, and otherwise the client does.
 */
#include "client/scan/scan.h"

#include "wire/base64.h"

static size_t get_max_bound_size(const hbr_scan *scan)
{
    return (size_t)scan->client->loop->options->max_url / 16;
}

void hbr_stateless_select_cells(hbr_scan *scan)
{
    const hbr_op *reader = scan->reader;
    size_t size = 0;
    bool is_text = true;
    for (size_t i = 0; i < reader->cell_count; i++) {
        const hbr_bytes column = reader->cells[i].column;
        size += column.size + 3;
        /* The gateway trims spaces and control bytes from both ends of a column. */
        is_text = is_text && hbr_bytes_are_utf8(column) && column.data[0] != ' ' &&
                  (unsigned char)column.data[column.size - 1] > ' ';
    }
    /* Any cell can be a get's sentinel, so that it does not search the table for matching ones. */
    scan->url_selection = scan->is_get
                              ? (hbr_url_selection){0, HBR_LATEST, false}
                              : (hbr_url_selection){reader->from, reader->before,
                                                    is_text && size <= get_max_bound_size(scan)};
}

bool hbr_stateless_format_start(const hbr_scan *scan, bool is_inclusive, hbr_buffer *text)
{
    return (scan->is_reverse ? hbr_key_range_format_high : hbr_key_range_format_low)(
        &scan->remaining, is_inclusive, get_max_bound_size(scan), text);
}

bool hbr_stateless_format_end(const hbr_scan *scan, hbr_buffer *text)
{
    return (scan->is_reverse ? hbr_key_range_format_low : hbr_key_range_format_high)(
        &scan->remaining, false, get_max_bound_size(scan), text);
}

/* The parameter filter_b64 appeared in the same version as the multiget that reports errors. */
static bool accepts_base64_filter(const hbr_gateway *gateway)
{
    return hbr_gateway_get_features(gateway)->multiget_reports_errors;
}

static bool fits_in_filter(const hbr_gateway *gateway, const hbr_buffer *bytes, size_t max_size)
{
    return bytes->size <= max_size &&
           (accepts_base64_filter(gateway) || hbr_bytes_are_utf8(hbr_buffer_get_bytes(bytes)));
}

static const char *find_unsupported(const hbr_scan *scan, const hbr_gateway *gateway, bool overlaps)
{
    const unsigned flags = hbr_scan_get_filter_flags(scan);
    if (!scan->url_selection.has_columns)
        return "name this many columns, or one that is not UTF-8 or ends in a space or control "
               "byte; read the whole family";
    /* A WHILE that stops after a row restarts in the next region, so it can only confirm an end. */
    if ((flags & HBR_FILTER_NEEDS_SCANNER) ||
        ((scan->is_sample || (flags & HBR_FILTER_WHILE)) && scan->stage != HBR_SCAN_CONFIRMING))
        return "use a random, fuzzy or WHILE filter, or a bit or null comparator";
    if (scan->filter && !fits_in_filter(gateway, &scan->filter->text, 2 * get_max_bound_size(scan)))
        return "use a filter that exceeds an eighth of max_url or, before HBase 2.6, is not UTF-8";
    if ((flags & HBR_FILTER_STOPS_AT_KEY) && overlaps)
        return "use an inclusive stop among keys that are not UTF-8";
    return NULL;
}

hbr_stateless_query hbr_stateless_query_plan(const hbr_scan *scan, const hbr_gateway *gateway)
{
    const hbr_buffer *position = scan->is_reverse ? &scan->remaining.high : &scan->remaining.low;
    hbr_stateless_query query = {.is_reverse = scan->is_reverse};
    const bool is_start_exact = hbr_stateless_format_start(scan, true, &query.start);
    const bool is_end_exact = hbr_stateless_format_end(scan, &query.end);
    query.is_tight = is_start_exact && (is_end_exact || !scan->filter);
    query.overlaps =
        !is_start_exact && !fits_in_filter(gateway, position, get_max_bound_size(scan) / 2);
    query.unsupported = find_unsupported(scan, gateway, query.overlaps);
    if (!is_start_exact && !query.overlaps) {
        hbr_buffer_add_text(&query.filter, scan->is_reverse ? "RowFilter(<," : "RowFilter(>=,");
        hbr_shell_add_string(&query.filter, "binary:", hbr_buffer_get_bytes(position));
        hbr_buffer_add_text(&query.filter, scan->filter ? ") AND " : ")");
    }
    if (scan->filter)
        hbr_buffer_add(&query.filter, hbr_buffer_get_bytes(&scan->filter->text));
    return query;
}

void hbr_stateless_query_release(hbr_stateless_query *query)
{
    hbr_buffer_release(&query->start);
    hbr_buffer_release(&query->end);
    hbr_buffer_release(&query->filter);
}

static void add_parameter(hbr_buffer *url, const char *name, const hbr_buffer *value,
                          bool is_base64)
{
    if (value->size) {
        hbr_buffer_printf(url, "&%s=", name);
        (is_base64 ? hbr_base64_add_url : hbr_url_add_escaped)(url, hbr_buffer_get_bytes(value));
    }
    url->failed = url->failed || value->failed;
}

void hbr_stateless_query_write(const hbr_scan *scan, hbr_stateless_query *query,
                               hbr_http_request *request)
{
    const hbr_op *reader = scan->reader;
    const hbr_url_selection *selection = &scan->url_selection;
    const bool is_base64 = accepts_base64_filter(request->gateway);
    hbr_buffer *url = &request->target;
    hbr_url_add_table(url, reader->table);
    hbr_buffer_printf(url, "/*?limit=%zu&starttime=%lld&endtime=%lld&maxversions=%d%s%s",
                      scan->requested_rows, (long long)selection->from,
                      (long long)selection->before, (int)reader->versions,
                      query->is_reverse ? "&reversed=true" : "",
                      scan->bypasses_cache ? "&cacheblocks=false" : "");
    /* HBase's lazy loading of families fails in reverse. A RowFilter makes every family eager. */
    if (query->is_reverse && scan->filter && scan->filter->required_columns.size)
        hbr_buffer_add_text(&query->filter, " AND RowFilter(>=,'binary:')");
    add_parameter(url, "startrow", &query->start, false);
    add_parameter(url, "endrow", &query->end, false);
    add_parameter(url, is_base64 ? "filter_b64" : "filter", &query->filter, is_base64);
    hbr_stateless_query_release(query);
    hbr_bytes previous = {0};
    for (size_t i = 0; i < reader->cell_count; i++) {
        const hbr_cell *cell = &reader->cells[i];
        const hbr_bytes column =
            selection->has_columns ? cell->column : hbr_column_get_family(cell->column);
        if (!hbr_bytes_equal(column, previous)) {
            hbr_buffer_add_text(url, "&column=");
            hbr_url_add_escaped(url, column);
        }
        previous = column;
    }
}
