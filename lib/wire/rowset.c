/* Rows that were read: their shared memory and public accessors. */
#include "wire/cellset.h"

#include <stdlib.h>

/* Allocates a rowset of one row, with `row_bytes` for `rows` and `cell_bytes` for `cells`. */
static hbr_rowset *create_single_row_set(size_t row_bytes, size_t cell_bytes)
{
    hbr_rowset *rowset = calloc(1, sizeof *rowset);
    if (!rowset)
        return NULL;
    atomic_init(&rowset->references, 1);
    rowset->count = 1;
    rowset->rows = malloc(row_bytes);
    rowset->cells = malloc(cell_bytes);
    if (rowset->rows && rowset->cells)
        return rowset;
    hbr_rowset_unref(rowset);
    return NULL;
}

hbr_rowset *hbr_rowset_from_value(hbr_bytes key, hbr_bytes column, hbr_buffer *value,
                                  int64_t timestamp)
{
    hbr_rowset *rowset =
        create_single_row_set(sizeof(hbr_row) + key.size + 1, sizeof(hbr_cell) + column.size + 1);
    if (!rowset || !hbr_buffer_get_text(value)) {
        hbr_rowset_unref(rowset);
        return NULL;
    }
    *(char *)mempcpy(rowset->rows + 1, key.data, key.size) = '\0';
    *(char *)mempcpy(rowset->cells + 1, column.data, column.size) = '\0';
    rowset->cells[0] =
        (hbr_cell){hbr_mem(rowset->cells + 1, column.size), hbr_buffer_get_bytes(value), timestamp};
    rowset->rows[0] = (hbr_row){hbr_mem(rowset->rows + 1, key.size), rowset->cells, 1};
    rowset->bytes = value->data;
    *value = (hbr_buffer){0};
    return rowset;
}

hbr_rowset *hbr_rowset_from_row(const hbr_row *row)
{
    size_t size = row->key.size + 1;
    for (size_t i = 0; i < row->count; i++)
        size += row->cells[i].column.size + row->cells[i].value.size + 2;
    hbr_rowset *rowset =
        create_single_row_set(sizeof(hbr_row), (row->count + 1) * sizeof(hbr_cell));
    char *cursor = rowset ? malloc(size) : NULL;
    if (!cursor) {
        hbr_rowset_unref(rowset);
        return NULL;
    }
    rowset->bytes = cursor;
    rowset->rows[0] = (hbr_row){hbr_copy_terminated(&cursor, row->key), rowset->cells, row->count};
    for (size_t i = 0; i < row->count; i++) {
        rowset->cells[i].column = hbr_copy_terminated(&cursor, row->cells[i].column);
        rowset->cells[i].value = hbr_copy_terminated(&cursor, row->cells[i].value);
        rowset->cells[i].timestamp = row->cells[i].timestamp;
    }
    return rowset;
}

bool hbr_rowset_builder_init(hbr_rowset_builder *builder, size_t size)
{
    char *bytes = size ? malloc(size) : NULL;
    *builder = (hbr_rowset_builder){.bytes = bytes, .next = bytes, .rows.failed = size && !bytes};
    return bytes != NULL;
}

bool hbr_rowset_builder_add_cell(hbr_rowset_builder *builder, const hbr_cell *cell)
{
    hbr_buffer_add(&builder->cells, hbr_mem(cell, sizeof *cell));
    return cell->column.size && cell->value.data && cell->timestamp >= 0 && !builder->cells.failed;
}

bool hbr_rowset_builder_add_row(hbr_rowset_builder *builder, const hbr_row *row)
{
    hbr_buffer_add(&builder->rows, hbr_mem(row, sizeof *row));
    return row->key.size && row->count && !builder->rows.failed;
}

hbr_rowset *hbr_rowset_builder_finish(hbr_rowset_builder *builder, bool is_complete,
                                      hbr_cause *cause)
{
    hbr_rowset *rowset = is_complete ? malloc(sizeof *rowset) : NULL;
    if (!rowset) {
        const bool is_out_of_memory = is_complete || builder->rows.failed || builder->cells.failed;
        *cause = is_out_of_memory ? HBR_CAUSE_MEMORY : HBR_CAUSE_PROTOCOL;
        free(builder->bytes);
        hbr_buffer_release(&builder->rows);
        hbr_buffer_release(&builder->cells);
        return NULL;
    }
    *rowset = (hbr_rowset){.references = 1,
                           .rows = (hbr_row *)(void *)builder->rows.data,
                           .count = builder->rows.size / sizeof(hbr_row),
                           .cells = (hbr_cell *)(void *)builder->cells.data,
                           .bytes = builder->bytes};
    const hbr_cell *cells = rowset->cells;
    for (size_t i = 0; i < rowset->count; i++) {
        rowset->rows[i].cells = cells;
        cells += rowset->rows[i].count;
    }
    *cause = HBR_CAUSE_NONE;
    return rowset;
}

hbr_rowset *hbr_rowset_ref(hbr_rowset *rowset)
{
    if (rowset)
        atomic_fetch_add_explicit(&rowset->references, 1, memory_order_relaxed);
    return rowset;
}

void hbr_rowset_unref(hbr_rowset *rowset)
{
    if (!rowset || atomic_fetch_sub_explicit(&rowset->references, 1, memory_order_acq_rel) > 1)
        return;
    free(rowset->rows);
    free(rowset->cells);
    free(rowset->bytes);
    free(rowset);
}

hbr_bytes hbr_row_key(const hbr_row *row)
{
    return row ? row->key : hbr_str("");
}

const hbr_cell *hbr_row_cells(const hbr_row *row, size_t *count)
{
    if (count)
        *count = row ? row->count : 0;
    return row ? row->cells : NULL;
}

const hbr_cell *hbr_row_find(const hbr_row *row, hbr_bytes column)
{
    for (size_t i = 0; row && i < row->count; i++) {
        if (hbr_bytes_equal(row->cells[i].column, column))
            return &row->cells[i];
    }
    return NULL;
}
