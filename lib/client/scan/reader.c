/* The reader: its initial state, and which request it sends next. */
#include "client/scan/scan.h"

enum {
    INITIAL_PAGE_ROWS = 8,
    /* Up to this row limit, one stateless request costs less than opening a scanner. */
    MAX_STATELESS_ROWS = 32
};

/* HBase would treat a column that the scan does not read as missing from every row. */
static void validate_required_columns(hbr_op *reader, hbr_bytes columns)
{
    while (columns.size) {
        const hbr_bytes column = hbr_mem(columns.data + 8, hbr_load_be64(columns.data));
        if (!hbr_op_covers_column(reader, column))
            hbr_op_invalidate(reader, HBR_CAUSE_ARGUMENT,
                              "the filter tests column '%.*s', so the scan must read it too",
                              (int)hbr_min((int64_t)column.size, 100), column.data);
        columns = hbr_bytes_skip(columns, 8 + column.size);
    }
}

static void apply_filter(hbr_scan *scan)
{
    const hbr_filter *filter = scan->filter;
    validate_required_columns(scan->reader, hbr_buffer_get_bytes(&filter->required_columns));
    if (filter->row_limit >= 0)
        scan->rows_to_limit = hbr_min(scan->rows_to_limit, filter->row_limit);
    if (!(filter->flags & HBR_FILTER_WHILE))
        hbr_key_range_intersect(&scan->remaining, &filter->key_bounds);
    if (!scan->is_reverse)
        hbr_key_range_intersect(&scan->remaining, &filter->forward_bounds);
    scan->is_sample = filter->flags & HBR_FILTER_SAMPLES;
    scan->probability = filter->probability;
    if (!filter->json) {
        hbr_filter_free(scan->filter);
        scan->filter = NULL;
    }
}

void hbr_scan_prepare(hbr_scan *scan)
{
    hbr_op *reader = scan->reader;
    hbr_key_range *range = &scan->remaining;
    if (scan->is_prepared)
        return;
    scan->is_prepared = true;
    if (!scan->client || hbr_op_get_build_error(reader))
        return;
    hbr_op_drop_covered_columns(reader);
    hbr_stateless_select_cells(scan);
    (scan->is_reverse ? hbr_key_range_end_at : hbr_key_range_start_at)(range, scan->start);
    (scan->is_reverse ? hbr_key_range_start_after : hbr_key_range_end_before)(range, scan->stop);
    hbr_key_range_restrict_to_prefix(range, scan->prefix);
    if (scan->filter)
        apply_filter(scan);
    scan->is_stateless = scan->is_reverse;
    /* The region servers can draw a sample only under a filter that also passes the sentinel. */
    if (scan->is_sample && !scan->is_reverse && scan->url_selection.has_columns &&
        !(hbr_scan_get_filter_flags(scan) & (HBR_FILTER_WHILE | HBR_FILTER_PRUNES)))
        scan->stage = HBR_SCAN_BEFORE_SAMPLE;
    scan->page_rows = scan->max_page_cells ? 1 : INITIAL_PAGE_ROWS;
    /* A scan that skips data can be slow to respond on a healthy gateway. */
    reader->fast_failover = !scan->filter && !scan->is_sample && !reader->cell_count &&
                            reader->from == 0 && reader->before == HBR_LATEST;
}

static void advance_reader(hbr_op *reader)
{
    const hbr_scan *scan = reader->state;
    const bool is_short = scan->stage == HBR_SCAN_READING && !scan->scanner.gateway &&
                          scan->rows_to_limit <= MAX_STATELESS_ROWS;
    if (hbr_key_range_has_failed(&scan->remaining) || hbr_key_range_has_failed(&scan->unchecked) ||
        scan->sentinel.failed)
        hbr_op_fail_as(reader, &hbr_error_no_memory);
    else if (scan->stage == HBR_SCAN_ENDED || !scan->rows_to_limit ||
             hbr_key_range_is_empty(&scan->remaining))
        hbr_op_finish(reader, HBR_MISSING);
    else if (scan->stage == HBR_SCAN_BEFORE_SAMPLE)
        hbr_stateless_probe_reverse(reader);
    else if (scan->is_stateless || scan->stage == HBR_SCAN_CONFIRMING || is_short)
        hbr_stateless_read_page(reader);
    else
        hbr_scanner_read_page(reader);
}

static void start_reader(hbr_op *reader)
{
    hbr_scan *scan = reader->state;
    scan->failure_count = scan->false_end_count = 0;
    scan->advance = advance_reader;
    advance_reader(reader);
}

static void release_reader(hbr_op *reader)
{
    hbr_scan *scan = reader->state;
    hbr_filter_free(scan->filter);
    hbr_key_range_release(&scan->remaining);
    hbr_key_range_release(&scan->unchecked);
    hbr_buffer_release(&scan->sentinel);
    hbr_rowset_unref(scan->unread_page.rowset);
    hbr_op_free(scan->page_op);
}

const hbr_op_kind hbr_reader_kind = {.name = "scan",
                                     .accepts = HBR_ACCEPTS_COLUMNS | HBR_ACCEPTS_TIMES,
                                     .state_size = sizeof(hbr_scan),
                                     .start = start_reader,
                                     .release = release_reader};
