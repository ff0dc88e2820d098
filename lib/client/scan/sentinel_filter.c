/* The filters of scanners that must reach the sentinel row. */
#include "client/scan/scan.h"

#include <stdlib.h>

hbr_bytes hbr_scan_get_sentinel_bound(const hbr_scan *scan)
{
    const hbr_bytes sentinel = hbr_buffer_get_bytes(&scan->sentinel);
    return hbr_scan_compare_key(scan, sentinel) > 0 ? hbr_buffer_get_bytes(&scan->remaining.high)
                                                    : sentinel;
}

/*
 * Passes the rows from `bound` on. Under OR, a RowFilter would keep HBase from seeking over earlier
 * rows, and a MultiRowRangeFilter would overrule a filter that drops a row after reading it. A test
 * of an absent column leaves the RowFilter only its decision at the end of a row.
 */
static hbr_filter *new_rows_from(const hbr_scan *scan, const hbr_gateway *gateway, hbr_bytes bound)
{
    hbr_filter *rows = hbr_filter_row(HBR_GREATER_OR_EQUAL, HBR_BY_BYTES, bound);
    if (hbr_gateway_get_features(gateway)->is_hbase_1 ||
        !(hbr_scan_get_filter_flags(scan) & (HBR_FILTER_SEEKS | HBR_FILTER_WHILE)))
        return rows;
    hbr_filter *absent =
        hbr_filter_column_value(hbr_str("_hbr:absent"), HBR_LESS, HBR_BY_BYTES, hbr_str("\1"), 0);
    return hbr_filter_and(
        hbr_filter_row_ranges(&(hbr_range){.low = bound, .low_inclusive = true}, 1),
        hbr_filter_or(rows, absent));
}

static hbr_filter *new_rows_before(hbr_bytes bound)
{
    return hbr_filter_row(bound.size ? HBR_LESS : HBR_GREATER, HBR_BY_BYTES, bound);
}

static hbr_filter *new_column_filter(hbr_bytes column)
{
    const hbr_bytes family = hbr_column_get_family(column);
    hbr_filter *filter = hbr_filter_family(HBR_EQUAL, HBR_BY_BYTES, family);
    if (hbr_column_is_family(column))
        return filter;
    const hbr_bytes qualifier = hbr_bytes_skip(column, family.size + 1);
    return hbr_filter_and(filter, hbr_filter_qualifier(HBR_EQUAL, HBR_BY_BYTES, qualifier));
}

/* Restricts `filter` to the reader's columns, if the scanner reads their whole families. */
static hbr_filter *select_columns(const hbr_scan *scan, hbr_filter *filter)
{
    const hbr_op *reader = scan->reader;
    if (!reader->cell_count || scan->url_selection.has_columns)
        return filter;
    hbr_filter **columns = calloc(reader->cell_count, sizeof(hbr_filter *));
    for (size_t i = 0; columns && i < reader->cell_count; i++)
        columns[i] = new_column_filter(reader->cells[i].column);
    hbr_filter *selected = columns ? hbr_filter_any(columns, reader->cell_count) : NULL;
    free((void *)columns);
    return hbr_filter_and(selected, filter);
}

static hbr_filter *add_scan_filter(const hbr_scan *scan, hbr_filter *filter)
{
    if (!scan->filter)
        return filter;
    hbr_filter *unpruned = hbr_filter_new_empty(0);
    if (unpruned)
        unpruned->json = json_incref(hbr_filter_get_unpruned_json(scan->filter));
    return hbr_filter_and(filter, unpruned);
}

static hbr_filter *new_first_key_filter(void)
{
    return hbr_filter_and(hbr_filter_first_key_only(), hbr_filter_key_only());
}

hbr_filter *hbr_end_check_new_filter(const hbr_scan *scan, const hbr_gateway *gateway)
{
    if (scan->stage == HBR_SCAN_FINDING_NEXT_ROW ||
        (!scan->filter && scan->url_selection.has_columns))
        return select_columns(scan, new_first_key_filter());
    hbr_filter *in_range = new_rows_before(hbr_buffer_get_bytes(&scan->remaining.high));
    hbr_filter *sentinel = new_rows_from(scan, gateway, hbr_scan_get_sentinel_bound(scan));
    hbr_filter *cells = hbr_filter_or(add_scan_filter(scan, select_columns(scan, in_range)),
                                      hbr_filter_and(sentinel, hbr_filter_first_key_only()));
    /* HBase 1 would measure a row without its values, and so not find it too large. */
    return hbr_gateway_get_features(gateway)->is_hbase_1
               ? cells
               : hbr_filter_and(cells, hbr_filter_key_only());
}

hbr_filter *hbr_sample_new_filter(const hbr_scan *scan, const hbr_gateway *gateway)
{
    const hbr_bytes bound = hbr_scan_get_sentinel_bound(scan);
    hbr_filter *sample =
        hbr_filter_and(new_rows_before(bound), hbr_filter_new_random(scan->probability));
    return hbr_filter_or(
        add_scan_filter(scan, sample),
        hbr_filter_and(new_rows_from(scan, gateway, bound), new_first_key_filter()));
}
