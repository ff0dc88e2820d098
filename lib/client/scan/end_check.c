/*
 * Distinguishing a scanner's end from its failure where no stateless scan can. The sentinel is the
 * last stored row of the range. The end check is a scanner that passes both the scan's rows and the
 * sentinel, so it has failed if it ends before that row. Any other row that it returns is a
 * candidate: a row that the scan may have missed.
 */
#include "client/scan/scan.h"

void hbr_scan_set_sentinel(hbr_scan *scan, hbr_bytes key)
{
    scan->sentinel.size = 0;
    hbr_buffer_add(&scan->sentinel, key);
    hbr_key_range_release(&scan->unchecked);
    hbr_key_range_start_at(&scan->unchecked, hbr_buffer_get_bytes(&scan->remaining.low));
    hbr_key_range_end_at(&scan->unchecked, key);
    scan->stage = scan->stage == HBR_SCAN_BEFORE_SAMPLE ? HBR_SCAN_SAMPLING : HBR_SCAN_CHECKING;
}

/* Whether the end check's filter passes exactly the scan's rows before the sentinel. */
static bool is_exact(const hbr_scan *scan)
{
    return !(hbr_scan_get_filter_flags(scan) & (HBR_FILTER_PRUNES | HBR_FILTER_RANDOM));
}

static bool has_selected_cell(const hbr_op *reader, const hbr_row *row)
{
    for (size_t i = 0; i < row->count; i++) {
        const hbr_cell *cell = &row->cells[i];
        if (cell->timestamp >= reader->from && cell->timestamp < reader->before &&
            hbr_op_covers_column(reader, cell->column))
            return true;
    }
    return false;
}

/*
 * HBase restarts a WHILE in each region, so a candidate may lie after the row that stopped the
 * scan, unless it is the next stored row.
 */
static bool handle_while_candidate(hbr_scan *scan, hbr_bytes key, bool is_sentinel)
{
    if (is_exact(scan) && !is_sentinel) {
        hbr_key_range_end_at(&scan->unchecked, key);
        scan->sentinel.size = 0;
        hbr_buffer_add(&scan->sentinel, key);
        scan->stage = HBR_SCAN_FINDING_NEXT_ROW;
    } else {
        scan->unchecked.is_exhausted = is_sentinel;
        scan->stage = HBR_SCAN_RECHECKING;
    }
    return true;
}

static bool handle_candidate(hbr_scan *scan, const hbr_row *row)
{
    const unsigned flags = hbr_scan_get_filter_flags(scan);
    const bool is_sentinel = hbr_bytes_equal(row->key, hbr_buffer_get_bytes(&scan->sentinel));
    if (flags & HBR_FILTER_WHILE)
        return handle_while_candidate(scan, row->key, is_sentinel);
    const bool is_repeated = hbr_bytes_equal(row->key, hbr_buffer_get_bytes(&scan->remaining.low));
    hbr_key_range_start_at(&scan->remaining, row->key);
    hbr_key_range_start_after(&scan->unchecked, row->key);
    scan->stage = HBR_SCAN_RECHECKING;
    if (!scan->filter)
        return !has_selected_cell(scan->reader, row);
    if (is_sentinel || (flags & HBR_FILTER_PRUNES))
        return true;
    /* A row that passes at random indicates no failure, unless the scan keeps missing it. */
    scan->stage = HBR_SCAN_READING;
    return !is_exact(scan) && !is_repeated;
}

bool hbr_end_check_handle_rows(hbr_scan *scan, const hbr_rowset *rowset)
{
    if (!rowset)
        return false;
    const hbr_row *row = &rowset->rows[rowset->count - 1];
    const bool is_beyond = hbr_scan_compare_key(scan, row->key) > 0;
    if (scan->stage == HBR_SCAN_FINDING_NEXT_ROW) {
        scan->unchecked.is_exhausted = true;
        scan->stage = HBR_SCAN_RECHECKING;
        return !hbr_bytes_equal(row->key, hbr_buffer_get_bytes(&scan->sentinel));
    }
    if (scan->stage == HBR_SCAN_CHECKING && !is_beyond)
        return handle_candidate(scan, row);
    hbr_key_range_start_after(&scan->unchecked, row->key);
    if (is_beyond || hbr_key_range_is_empty(&scan->unchecked))
        scan->stage = HBR_SCAN_ENDED;
    return true;
}
