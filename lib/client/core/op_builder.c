/* Creating an operation, and setting and validating its parameters. Any thread. */
#include "client/core/op.h"

#include <hbrest/rows.h>

#include <stdalign.h>
#include <stdlib.h>

/* Enough for a table, a short key and one small cell, so that most operations allocate once. */
enum {
    INITIAL_ARENA_BYTES = 320
};

hbr_op *hbr_op_new_global(const hbr_op_kind *kind)
{
    const size_t alignment = alignof(max_align_t);
    const size_t op_size = (sizeof(hbr_op) + alignment - 1) / alignment * alignment;
    const size_t state_size = (kind->state_size + alignment - 1) / alignment * alignment;
    hbr_op *op = malloc(op_size + state_size + INITIAL_ARENA_BYTES);
    if (!op)
        return NULL;
    *op = (hbr_op){.task = {.ops = &hbr_op_task_ops, .is_write = kind->is_write},
                   .kind = kind,
                   .before = HBR_LATEST,
                   .up_to = HBR_LATEST,
                   .versions = 1};
    op->state = memset((char *)op + op_size, 0, state_size);
    hbr_arena_init_with_buffer(&op->arena, (char *)op + op_size + state_size, INITIAL_ARENA_BYTES);
    return op;
}

hbr_op *hbr_op_new(const hbr_op_kind *kind, const char *table)
{
    hbr_op *op = hbr_op_new_global(kind);
    if (!op)
        return NULL;
    const hbr_bytes name = hbr_str(table ? table : "");
    op->table = hbr_arena_copy(&op->arena, name).data;
    hbr_error error;
    if (hbr_table_validate_name(name.data, &error))
        hbr_op_invalidate(op, error.cause, "%s", error.message);
    return op;
}

hbr_op *hbr_op_new_on_row(const hbr_op_kind *kind, const char *table, hbr_bytes row)
{
    hbr_op *op = hbr_op_new(kind, table);
    if (!op)
        return NULL;
    if (!row.size || row.size > HBR_MAX_ROW_BYTES) {
        hbr_op_invalidate(op, row.size ? HBR_CAUSE_LIMIT : HBR_CAUSE_ARGUMENT,
                          "a row key has 1 to %d bytes, not %zu", HBR_MAX_ROW_BYTES, row.size);
    } else {
        op->row = hbr_arena_copy(&op->arena, row);
        op->byte_count = row.size;
    }
    return op;
}

void hbr_op_invalidate(hbr_op *op, hbr_cause cause, const char *format, ...)
{
    if (!op || op->build_error)
        return;
    op->build_error = hbr_arena_alloc(&op->arena, sizeof *op->build_error);
    va_list args;
    va_start(args, format);
    hbr_vfail(op->build_error, HBR_REFUSED, cause, format, args);
    va_end(args);
}

bool hbr_op_validate_setter(hbr_op *op, unsigned flag, const char *setter_name)
{
    if (op && !(op->kind->accepts & flag))
        hbr_op_invalidate(op, HBR_CAUSE_ARGUMENT, "%s does not apply to a %s", setter_name,
                          op->kind->name);
    return !hbr_op_get_build_error(op);
}

static bool validate_column(hbr_op *op, hbr_bytes column, bool needs_qualifier)
{
    const hbr_bytes family = hbr_column_get_family(column);
    if (!hbr_family_is_valid(family) || (needs_qualifier && family.size == column.size))
        hbr_op_invalidate(op, HBR_CAUSE_ARGUMENT, "'%.*s' is not a column: use family:qualifier%s",
                          (int)hbr_min((int64_t)column.size, 100), column.size ? column.data : "",
                          needs_qualifier ? "" : " or a family");
    return !hbr_op_get_build_error(op);
}

static void validate_timestamp(hbr_op *op, int64_t timestamp)
{
    if (timestamp < 0)
        hbr_op_invalidate(op, HBR_CAUSE_ARGUMENT, "a timestamp must not be negative");
}

static hbr_cell *add_cell(hbr_op *op, hbr_bytes column, size_t size, int64_t timestamp)
{
    if (!op || !validate_column(op, column, false))
        return NULL;
    if (op->cell_count == op->capacity) {
        const size_t capacity = op->capacity ? op->capacity * 4 : 1;
        hbr_cell *cells = hbr_arena_alloc(&op->arena, capacity * sizeof *cells);
        if (!cells)
            return NULL;
        op->cells =
            op->cell_count ? memcpy(cells, op->cells, op->cell_count * sizeof *cells) : cells;
        op->capacity = capacity;
    }
    op->byte_count += column.size + size;
    op->cells[op->cell_count] =
        (hbr_cell){hbr_arena_copy(&op->arena, column), hbr_str(""), timestamp};
    return &op->cells[op->cell_count++];
}

void hbr_op_add_raw_cell(hbr_op *op, hbr_bytes column, hbr_bytes value, int64_t timestamp)
{
    hbr_cell *cell = add_cell(op, column, value.size, timestamp);
    if (cell && value.size)
        cell->value = hbr_arena_copy(&op->arena, value);
}

void hbr_op_add_cell(hbr_op *op, hbr_cell cell)
{
    validate_timestamp(op, cell.timestamp);
    if (op && validate_column(op, cell.column, true))
        hbr_op_add_raw_cell(op, cell.column, cell.value, cell.timestamp);
}

void hbr_op_add_family(hbr_op *op, hbr_bytes column)
{
    const hbr_bytes family = hbr_column_get_family(column);
    if (op && !hbr_row_find(&(hbr_row){.cells = op->cells, .count = op->cell_count}, family))
        hbr_op_add_raw_cell(op, family, hbr_mem(NULL, 0), HBR_LATEST);
}

void hbr_op_drop_covered_columns(hbr_op *op)
{
    /* Moves the families to the front, so that each lookup below searches only those. */
    hbr_row families = {.cells = op->cells};
    for (size_t i = 0; i < op->cell_count; i++) {
        const hbr_cell cell = op->cells[i];
        if (hbr_column_is_family(cell.column)) {
            op->cells[i] = op->cells[families.count];
            op->cells[families.count++] = cell;
        }
    }
    if (!families.count)
        return;
    size_t kept_count = families.count;
    for (size_t i = kept_count; i < op->cell_count; i++) {
        if (!hbr_row_find(&families, hbr_column_get_family(op->cells[i].column)))
            op->cells[kept_count++] = op->cells[i];
    }
    op->cell_count = kept_count;
}

bool hbr_op_covers_column(const hbr_op *op, hbr_bytes column)
{
    const hbr_row selection = hbr_op_get_row_view(op);
    return !op->cell_count || hbr_row_find(&selection, column) ||
           hbr_row_find(&selection, hbr_column_get_family(column));
}

char *hbr_op_reserve_cell(hbr_op *op, hbr_bytes column, size_t size)
{
    hbr_cell *cell = add_cell(op, column, size, HBR_LATEST);
    char *value = cell ? hbr_arena_alloc(&op->arena, size) : NULL;
    if (value)
        cell->value = hbr_mem(value, size);
    return value;
}

void hbr_op_column(hbr_op *op, hbr_bytes column)
{
    if (hbr_op_validate_setter(op, HBR_ACCEPTS_COLUMNS, "hbr_op_column"))
        hbr_op_add_raw_cell(op, column, hbr_mem(NULL, 0), HBR_LATEST);
}

void hbr_op_cell(hbr_op *op, hbr_bytes column, hbr_bytes value)
{
    hbr_op_cell_at(op, column, value, HBR_LATEST);
}

void hbr_op_cell_at(hbr_op *op, hbr_bytes column, hbr_bytes value, int64_t timestamp)
{
    if (hbr_op_validate_setter(op, HBR_ACCEPTS_CELLS, "hbr_op_cell"))
        hbr_op_add_cell(op, (hbr_cell){column, value, timestamp});
}

void hbr_op_time_range(hbr_op *op, int64_t from, int64_t before)
{
    if (from < 0 || before <= from)
        hbr_op_invalidate(op, HBR_CAUSE_ARGUMENT, "a time range needs 0 <= from < before");
    if (hbr_op_validate_setter(op, HBR_ACCEPTS_TIMES, "hbr_op_time_range")) {
        op->from = from;
        op->before = before;
    }
}

void hbr_op_versions(hbr_op *op, int32_t versions)
{
    if (versions < 1)
        hbr_op_invalidate(op, HBR_CAUSE_ARGUMENT, "the number of versions must be at least 1");
    if (hbr_op_validate_setter(op, HBR_ACCEPTS_TIMES, "hbr_op_versions"))
        op->versions = versions;
}

void hbr_op_up_to(hbr_op *op, int64_t timestamp)
{
    validate_timestamp(op, timestamp);
    if (hbr_op_validate_setter(op, HBR_ACCEPTS_UP_TO, "hbr_op_up_to"))
        op->up_to = timestamp;
}

void hbr_op_if_equals(hbr_op *op, hbr_bytes column, hbr_bytes value)
{
    if (op && op->is_conditional)
        hbr_op_invalidate(op, HBR_CAUSE_ARGUMENT, "an operation takes one condition");
    if (!hbr_op_validate_setter(op, HBR_ACCEPTS_CONDITION, "a condition") ||
        !validate_column(op, column, true))
        return;
    op->is_conditional = true;
    op->condition = (hbr_cell){hbr_arena_copy(&op->arena, column),
                               hbr_arena_copy(&op->arena, value), HBR_LATEST};
    op->byte_count += column.size + value.size;
}

void hbr_op_if_absent(hbr_op *op, hbr_bytes column)
{
    hbr_op_if_equals(op, column, hbr_mem(NULL, 0));
}

void hbr_op_timeout(hbr_op *op, int64_t milliseconds)
{
    if (milliseconds < 1 || milliseconds > INT32_MAX)
        hbr_op_invalidate(op, HBR_CAUSE_ARGUMENT, "a timeout is 1 to %d milliseconds", INT32_MAX);
    else if (op)
        op->timeout_us = milliseconds * HBR_MS;
}
