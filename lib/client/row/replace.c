/*
 * Replacing a cell. The gateway cannot put and delete in one step, so this puts first, reads the
 * timestamp that the server chose, and deletes what is older.
 */
#include "client/row/row.h"

/* The newest version before the put, or NULL. The get that owns it remains a child. */
static const hbr_cell *get_previous_cell(const hbr_op *op)
{
    return *(const hbr_cell *const *)op->state;
}

static int64_t get_previous_timestamp(const hbr_op *op)
{
    return get_previous_cell(op) ? get_previous_cell(op)->timestamp : 0;
}

/* For a `child` that runs after the put was applied. */
static bool propagate_cleanup_failure(hbr_op *op, const hbr_op *child)
{
    const hbr_error *error = hbr_op_error(child);
    if (!hbr_is_failure(error->status))
        return false;
    hbr_op_fail(op, HBR_UNKNOWN, error->cause,
                "the value is written, but older versions may remain: %s", error->message);
    return true;
}

/* A table that refuses this delete refuses version deletes too, so no old version can reappear. */
static void handle_delete(hbr_op *op, hbr_op *delete)
{
    if (delete->task.status == HBR_IMMUTABLE || !propagate_cleanup_failure(op, delete))
        hbr_op_finish(op, HBR_OK);
}

static void delete_older_versions(hbr_op *op, int64_t timestamp)
{
    if (!timestamp) {
        hbr_op_finish(op, HBR_OK);
        return;
    }
    hbr_op *delete = hbr_op_delete(op->table, op->row);
    hbr_op_column(delete, op->cells[0].column);
    hbr_op_up_to(delete, timestamp - 1);
    hbr_op_spawn(op, delete, handle_delete);
}

static hbr_op *new_value_put(const hbr_op *op, int64_t timestamp)
{
    hbr_op *put = hbr_op_put(op->table, op->row);
    hbr_op_cell_at(put, op->cells[0].column, op->cells[0].value, timestamp);
    return put;
}

static void handle_overwrite(hbr_op *op, hbr_op *put)
{
    if (!propagate_cleanup_failure(op, put))
        delete_older_versions(op, put->cells[0].timestamp);
}

/* A cell with a future timestamp hides a put, unless the put's condition is on that cell. */
static bool is_hidden(const hbr_op *op, const hbr_cell *newest)
{
    const hbr_cell *previous = get_previous_cell(op);
    return previous && newest->timestamp == previous->timestamp &&
           hbr_bytes_equal(newest->value, previous->value) &&
           !hbr_bytes_equal(newest->value, op->cells[0].value) &&
           !(op->is_conditional && hbr_bytes_equal(op->condition.column, newest->column));
}

/* If the put's version is gone, a concurrent write replaced it, and the newest one is kept. */
static int64_t find_written_timestamp(const hbr_op *op, const hbr_row *row)
{
    const int64_t min_timestamp = get_previous_timestamp(op);
    for (size_t i = 0; i < row->count && row->cells[i].timestamp >= min_timestamp; i++) {
        if (hbr_bytes_equal(row->cells[i].value, op->cells[0].value))
            return row->cells[i].timestamp;
    }
    return row->cells[0].timestamp;
}

static void handle_read_back(hbr_op *op, hbr_op *get)
{
    const hbr_row *row = hbr_op_row(get);
    if (propagate_cleanup_failure(op, get))
        return;
    if (!row)
        hbr_op_finish(op, HBR_OK);
    else if (is_hidden(op, &row->cells[0]))
        hbr_op_spawn(op, new_value_put(op, row->cells[0].timestamp), handle_overwrite);
    else
        delete_older_versions(op, find_written_timestamp(op, row));
}

static void handle_put(hbr_op *op, hbr_op *put)
{
    if (hbr_op_propagate_rejection(op, put))
        return;
    hbr_op *get = hbr_op_new_column_get(op, op->cells[0].column);
    hbr_op_time_range(get, get_previous_timestamp(op), HBR_LATEST);
    hbr_op_versions(get, HBR_ALL_VERSIONS);
    hbr_op_spawn(op, get, handle_read_back);
}

static void handle_previous_get(hbr_op *op, hbr_op *get)
{
    if (op->is_conditional ? hbr_op_end_if_condition_fails(op, get)
                           : hbr_op_propagate_failure(op, get))
        return;
    *(const hbr_cell **)op->state = hbr_row_find(hbr_op_row(get), op->cells[0].column);
    hbr_op *put = new_value_put(op, HBR_LATEST);
    hbr_op_copy_condition(put, op);
    hbr_op_spawn(op, put, handle_put);
}

static void start_replace(hbr_op *op)
{
    hbr_op *get = hbr_op_new_column_get(op, op->cells[0].column);
    if (op->is_conditional)
        hbr_op_column(get, op->condition.column);
    hbr_op_spawn(op, get, handle_previous_get);
}

hbr_op *hbr_op_replace(const char *table, hbr_bytes row, hbr_bytes column, hbr_bytes value)
{
    static const hbr_op_kind kind = {.name = "replace",
                                     .accepts = HBR_ACCEPTS_CONDITION,
                                     .is_write = true,
                                     .state_size = sizeof(const hbr_cell *),
                                     .start = start_replace};
    return hbr_op_new_on_cell(&kind, table, row, (hbr_cell){column, value, HBR_LATEST});
}
