#include "cache/hbase/sweep/classify.h"

static hbr_op *add_cleanup(hbr_classifier *classifier, hbr_op *cleanup)
{
    if (cleanup)
        hbr_list_append(classifier->cleanups, &cleanup->task.sibling);
    classifier->is_out_of_memory |= !cleanup;
    return cleanup;
}

/* Returns the header cell of `row` and describes it in `*scanned`, or returns NULL. */
static const hbr_cell *find_header(const hbr_classifier *classifier, const hbr_row *row,
                                   hbr_scanned_header *scanned)
{
    *scanned = classifier->defaults;
    const hbr_cell *cell = hbr_row_find(row, hbr_str(scanned->table->header_column));
    if (cell) {
        scanned->cell = cell->value;
        scanned->timestamp = cell->timestamp;
        scanned->is_recent = cell->timestamp >= classifier->visible_before_ms;
    }
    return cell;
}

static void add_trim(hbr_classifier *classifier, const hbr_row *row, const hbr_cell *header_cell,
                     const hbr_scanned_header *scanned)
{
    hbr_op *trim = NULL;
    for (const hbr_cell *cell = row->cells; cell < row->cells + row->count; cell++) {
        const bool is_stale = !scanned->has_columns || hbr_is_deleted_field_marker(cell->value);
        /* A cell that is newer than the header was not written by the cache. */
        if (cell == header_cell || !is_stale || cell->timestamp >= scanned->cutoff_ms ||
            cell->timestamp > scanned->timestamp)
            continue;
        if (!trim)
            trim = add_cleanup(classifier, hbr_op_trim_row(scanned, row->key));
        hbr_op_add_raw_cell(trim, cell->column, hbr_str(""), cell->timestamp);
    }
}

bool hbr_classify_row(hbr_classifier *classifier, const hbr_row *row)
{
    hbr_scanned_header scanned;
    const hbr_cell *cell = find_header(classifier, row, &scanned);
    if (!cell)
        return false;
    /* The filter empties a header that holds a value and expired before the cutoff. */
    hbr_header header = {0};
    if (cell->value.size && !hbr_header_decode(&header, cell->value))
        return true;
    scanned.is_deleted = cell->value.size && header.type == HBR_KEY_NONE;
    scanned.has_columns = hbr_types[header.type].has_columns;
    const bool is_alive = hbr_header_is_alive(&header, scanned.cutoff_ms);
    if (!is_alive && cell->timestamp < scanned.cutoff_ms)
        add_cleanup(classifier, hbr_op_remove_row(&scanned, row->key));
    else if (is_alive && scanned.has_columns)
        add_trim(classifier, row, cell, &scanned);
    return true;
}

void hbr_classify_string_row(hbr_classifier *classifier, const hbr_row *row)
{
    hbr_scanned_header scanned;
    const hbr_cell *cell = find_header(classifier, row, &scanned);
    if (cell)
        add_trim(classifier, row, cell, &scanned);
}
