/*
 * Clears stale cells from a live key's row: deleted-field markers, or the columns that remain from
 * a hash that a string has replaced.
 *
 * The scan read the row atomically, and no later write has an earlier timestamp than the scanned
 * header. So the listed columns can share one delete, up to the newest timestamp among them.
 */
#include "cache/hbase/sweep/cleanup.h"

enum {
    MAX_COLUMNS_PER_REQUEST = 1000,
    URL_OVERHEAD_BYTES = 400, /* For the table name and the timestamp. */
    ESCAPED_BYTE_SIZE = 3
};

typedef struct trim_state {
    hbr_cleanup cleanup;
    size_t cleared_count, in_flight_count; /* The first of the operation's cells, and the next. */
    const hbr_cell *header; /* Owned by a child. The condition for writing markers. */
    bool is_incomplete;
} trim_state;

static void clear_next_cells(hbr_op *op);

static int64_t find_max_timestamp(const hbr_cell *cells, size_t count)
{
    int64_t timestamp = 0;
    for (size_t i = 0; i < count; i++)
        timestamp = hbr_max(timestamp, cells[i].timestamp);
    return timestamp;
}

/* Returns how many of the `count` columns in `cells` one URL can name, and at least one. */
static size_t count_url_columns(const hbr_op *op, const hbr_cell *cells, size_t count)
{
    const size_t max_url = (size_t)op->client->loop->options->max_url;
    size_t index = 0;
    for (size_t size = op->row.size; index < count && index < MAX_COLUMNS_PER_REQUEST; index++) {
        size += cells[index].column.size + 1;
        if (index && URL_OVERHEAD_BYTES + ESCAPED_BYTE_SIZE * size > max_url)
            break;
    }
    return index;
}

static void handle_write(hbr_op *op, hbr_op *write)
{
    trim_state *state = op->state;
    if (hbr_cleanup_retry_if_failed(op, write))
        return;
    if (write->task.status != HBR_OK) {
        hbr_op_finish(op, HBR_CONDITION_FAILED);
        return;
    }
    hbr_op_free(write);
    state->cleanup.scanned.counts->fields += state->in_flight_count;
    state->cleared_count += state->in_flight_count;
    hbr_task_report_progress(&op->task);
    clear_next_cells(op);
}

static void handle_column_delete(hbr_op *op, hbr_op *delete)
{
    trim_state *state = op->state;
    if (hbr_op_error(delete)->cause != HBR_CAUSE_UNSUPPORTED) {
        handle_write(op, delete);
        return;
    }
    hbr_op_free(delete);
    state->in_flight_count = op->cell_count - state->cleared_count;
    const int64_t timestamp =
        find_max_timestamp(op->cells + state->cleared_count, state->in_flight_count);
    hbr_op_spawn(op, hbr_op_rewrite_row(&state->cleanup.scanned, op->row, timestamp), handle_write);
}

static void delete_columns(hbr_op *op, const hbr_cell *cells, size_t count)
{
    hbr_op *delete = hbr_op_delete(op->table, op->row);
    for (size_t i = 0; i < count; i++)
        hbr_op_column(delete, cells[i].column);
    hbr_op_up_to(delete, find_max_timestamp(cells, count));
    if (delete)
        delete->requires_url = true;
    hbr_op_spawn(op, delete, handle_column_delete);
}

/* A check-and-put must write the cell that it checks, so `header` is written back unchanged. */
static void write_markers(hbr_op *op, const hbr_cell *header, const hbr_cell *cells, size_t count)
{
    hbr_op *put = hbr_op_new_check_put(op->table, op->row);
    for (size_t i = 0; i < count; i++)
        hbr_op_cell(put, cells[i].column, hbr_str(HBR_RESERVED));
    hbr_op_cell(put, header->column, header->value);
    hbr_op_if_equals(put, header->column, header->value);
    hbr_op_spawn(op, put, handle_write);
}

static void clear_next_cells(hbr_op *op)
{
    trim_state *state = op->state;
    const hbr_scanned_header *scanned = &state->cleanup.scanned;
    const hbr_cell *cells = op->cells + state->cleared_count;
    const size_t count = op->cell_count - state->cleared_count;
    state->in_flight_count = count_url_columns(op, cells, count);
    if (!count) {
        hbr_op_finish(op, state->is_incomplete ? HBR_CONDITION_FAILED : HBR_OK);
    } else if (!scanned->table->settings.client_timestamps) {
        write_markers(op, state->header, cells, state->in_flight_count);
    } else if (!scanned->has_columns && find_max_timestamp(cells, count) < scanned->timestamp) {
        state->in_flight_count = count;
        hbr_op_spawn(op, hbr_cleanup_new_family_delete(op, find_max_timestamp(cells, count)),
                     handle_write);
    } else {
        delete_columns(op, cells, state->in_flight_count);
    }
}

/* If the header has changed, only a delete below its scanned timestamp is still safe. */
static void handle_header(hbr_op *op, hbr_op *get)
{
    trim_state *state = op->state;
    const hbr_scanned_header *scanned = &state->cleanup.scanned;
    if (hbr_cleanup_retry_if_failed(op, get))
        return;
    hbr_header header;
    state->header = hbr_cleanup_find_unchanged_header(op, get, &header);
    if (!state->header) {
        size_t count = state->cleared_count;
        for (size_t i = count; scanned->table->settings.client_timestamps && i < op->cell_count;
             i++) {
            if (op->cells[i].timestamp < scanned->timestamp)
                op->cells[count++] = op->cells[i];
        }
        op->cell_count = count;
        state->is_incomplete = true;
    }
    clear_next_cells(op);
}

static void handle_barrier(hbr_op *op, hbr_op *barrier)
{
    if (!hbr_cleanup_retry_if_failed(op, barrier))
        hbr_op_spawn(op, hbr_cleanup_new_header_get(op), handle_header);
}

/* No header equals a marker, so this check fails, but only after the writes that lock the row. */
static void send_barrier(hbr_op *op, hbr_bytes header_column)
{
    hbr_op *barrier = hbr_op_new_check_put(op->table, op->row);
    hbr_op_cell(barrier, header_column, hbr_str(HBR_RESERVED));
    hbr_op_if_equals(barrier, header_column, hbr_str(HBR_RESERVED));
    hbr_op_spawn(op, barrier, handle_barrier);
}

static void start_trim(hbr_op *op)
{
    const hbr_scanned_header *scanned = hbr_cleanup_get_scanned(op);
    if (!scanned->table->settings.client_timestamps)
        hbr_op_spawn(op, hbr_cleanup_new_header_get(op), handle_header);
    else if (scanned->is_recent &&
             find_max_timestamp(op->cells, op->cell_count) >= scanned->timestamp)
        send_barrier(op, hbr_str(scanned->table->header_column));
    else
        clear_next_cells(op);
}

hbr_op *hbr_op_trim_row(const hbr_scanned_header *scanned, hbr_bytes row)
{
    static const hbr_op_kind kind = {
        .name = "row trim", .state_size = sizeof(trim_state), .start = start_trim};
    return hbr_cleanup_new(&kind, scanned, row);
}
