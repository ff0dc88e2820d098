/*
 * A put that follows a delete with a timestamp. Only the server knows whether its clock has passed
 * the tombstone, so the put is read back, and each hidden cell is written again just above it.
 */
#include "client/row/row.h"

/* `newest` may be an earlier put that was itself written at `tombstone` + 1. */
static bool is_hidden(const hbr_cell *cell, const hbr_cell *newest, int64_t tombstone)
{
    return !newest ||
           (newest->timestamp <= tombstone + 1 && !hbr_bytes_equal(newest->value, cell->value));
}

static void handle_read_back(hbr_op *op, hbr_op *get)
{
    if (hbr_op_propagate_failure(op, get))
        return;
    const int64_t *tombstones = *(const int64_t **)op->state;
    hbr_op *rewrite = hbr_op_put(op->table, op->row);
    for (size_t i = 0; i < op->cell_count; i++) {
        const hbr_cell *cell = &op->cells[i];
        const int64_t tombstone = tombstones[i];
        if (tombstone >= 0 &&
            is_hidden(cell, hbr_row_find(hbr_op_row(get), cell->column), tombstone))
            hbr_op_cell_at(rewrite, cell->column, cell->value, tombstone + 1);
    }
    if (!hbr_op_get_build_error(rewrite) && !rewrite->cell_count) {
        hbr_op_free(rewrite);
        hbr_op_finish(op, HBR_OK);
        return;
    }
    if (rewrite && op->is_conditional && hbr_op_covers_column(rewrite, op->condition.column))
        hbr_op_copy_condition(rewrite, op);
    hbr_op_spawn(op, rewrite, hbr_op_finish_as);
}

static void handle_put(hbr_op *op, hbr_op *put)
{
    if (hbr_op_propagate_rejection(op, put))
        return;
    hbr_op *get = hbr_op_get(op->table, op->row);
    hbr_op_copy_selection(get, op);
    hbr_op_spawn(op, get, handle_read_back);
}

static void start_put(hbr_op *op)
{
    hbr_op *put = hbr_op_put(op->table, op->row);
    hbr_op_copy_write(put, op);
    hbr_op_spawn(op, put, handle_put);
}

hbr_op *hbr_op_new_put_above(const hbr_op *put, const int64_t *tombstones)
{
    static const hbr_op_kind kind = {.name = "put",
                                     .accepts = HBR_ACCEPTS_CONDITION,
                                     .is_write = true,
                                     .state_size = sizeof tombstones,
                                     .start = start_put};
    hbr_op *op = hbr_op_new_on_row(&kind, put->table, put->row);
    hbr_op_copy_write(op, put);
    if (op)
        *(const int64_t **)op->state = tombstones;
    return op;
}
