/*
 * Clears stale cells that no URL can name, such as binary ones on a 2.4 gateway. A request body can
 * delete only single versions, which exposes older ones, or the whole family up to a timestamp. So
 * the live cells are first rewritten with a new timestamp, and then the family is deleted.
 */
#include "cache/hbase/sweep/cleanup.h"

enum {
    MAX_REWRITE_BYTES = 16 * 1024 * 1024
};

static const hbr_retry_policy CONFLICT_POLICY = {
    .max_attempts = 8, .base_delay_us = 4 * HBR_MS, .max_delay_us = 100 * HBR_MS};

typedef struct rewrite_state {
    hbr_cleanup cleanup;
    int64_t max_timestamp;
} rewrite_state;

static void delete_old_cells(hbr_op *op)
{
    const rewrite_state *state = op->state;
    hbr_op_spawn(op, hbr_cleanup_new_family_delete(op, state->max_timestamp), hbr_op_finish_as);
}

static void handle_put(hbr_op *op, hbr_op *put)
{
    rewrite_state *state = op->state;
    if (put->task.status == HBR_OK)
        delete_old_cells(op);
    else if (put->task.status == HBR_CONDITION_FAILED &&
             hbr_op_retry(op, &CONFLICT_POLICY, &state->cleanup.failure_count, op->kind->start))
        hbr_op_free(put);
    else
        hbr_op_finish_as(op, put);
}

/* The header gets a new id. Otherwise another sweeper's check could pass and delete live fields. */
static hbr_op *build_put(const hbr_op *op, const hbr_row *row, const hbr_cell *header_cell,
                         const hbr_header *previous)
{
    const rewrite_state *state = op->state;
    hbr_op *put = hbr_op_new_check_put(op->table, op->row);
    for (size_t i = 0; hbr_types[previous->type].has_columns && i < row->count; i++) {
        const hbr_cell *cell = &row->cells[i];
        if (cell != header_cell && cell->timestamp <= state->max_timestamp &&
            !hbr_is_deleted_field_marker(cell->value))
            hbr_op_cell(put, cell->column, cell->value);
    }
    hbr_header header = *previous;
    hbr_header_assign_ids(&header, previous, &op->client->loop->run.random);
    hbr_table_add_header(state->cleanup.scanned.table, put, &header);
    hbr_op_if_equals(put, header_cell->column, header_cell->value);
    return put;
}

static void handle_row(hbr_op *op, hbr_op *get)
{
    const rewrite_state *state = op->state;
    if (hbr_is_failure(get->task.status) && hbr_op_error(get)->cause != HBR_CAUSE_LIMIT) {
        hbr_op_finish_as(op, get);
        return;
    }
    const hbr_row *row = hbr_op_row(get);
    const hbr_cell *cell = hbr_row_find(row, hbr_str(state->cleanup.scanned.table->header_column));
    hbr_header header;
    if (!cell || !hbr_header_decode(&header, cell->value) || header.type == HBR_KEY_NONE) {
        hbr_op_finish(op, HBR_CONDITION_FAILED);
        return;
    }
    hbr_op *put = build_put(op, row, cell, &header);
    const bool is_unnecessary = !hbr_op_get_build_error(put) && put->cell_count == 1 &&
                                cell->timestamp > state->max_timestamp;
    hbr_op_free(get);
    if (is_unnecessary) {
        hbr_op_free(put);
        delete_old_cells(op);
    } else if (put && put->byte_count > MAX_REWRITE_BYTES) {
        hbr_op_free(put);
        hbr_op_finish(op, HBR_CONDITION_FAILED);
    } else {
        hbr_op_spawn(op, put, handle_put);
    }
}

static void read_row(hbr_op *op)
{
    hbr_op *get = hbr_op_get(op->table, op->row);
    hbr_op_column(get, hbr_str(hbr_cleanup_get_scanned(op)->table->settings.family));
    hbr_op_spawn(op, get, handle_row);
}

hbr_op *hbr_op_rewrite_row(const hbr_scanned_header *scanned, hbr_bytes row, int64_t max_timestamp)
{
    static const hbr_op_kind kind = {
        .name = "row rewrite", .state_size = sizeof(rewrite_state), .start = read_row};
    hbr_op *op = hbr_cleanup_new(&kind, scanned, row);
    if (op)
        ((rewrite_state *)op->state)->max_timestamp = max_timestamp;
    return op;
}
