/*
 * A field is written again with a timestamp just below that of a header which was read before it.
 * Every later write to the key is stamped no earlier than that header and so hides the copy, which
 * therefore needs no condition and cannot lose to a busy writer. A table that refuses client
 * timestamps gets check-and-puts instead, of fewer fields after each conflict.
 */
#include "cache/hbase/key/rewrite.h"

#include "cache/hbase/key/row_snapshot.h"
#include "client/row/row.h"

enum {
    MAX_BACKGROUND_REWRITES = 64,
    PAGE_FIELDS = 2000,
    MAX_CHECKED_FIELDS = 256,
    MAX_STEP_BYTES = 1024 * 1024
};

static const hbr_retry_policy CONFLICT_RETRY = {
    .max_attempts = HBR_UNLIMITED_ATTEMPTS, .base_delay_us = HBR_MS, .max_delay_us = 32 * HBR_MS};

typedef struct rewrite_state {
    hbr_map_entry entry; /* In the `rewrites` of `table`. */
    hbr_table *table;
    hbr_op *op;
    hbr_timeout timeout;
    hbr_list waiters;
    int64_t notified_at;

    int64_t timestamp;    /* For the copies. */
    int64_t cutoff;       /* Fields with an earlier timestamp are copied. */
    int64_t oldest_field; /* What the header may say once every page is done. */

    hbr_op *page; /* NULL after the last. */
    hbr_bytes page_start;
    size_t page_size;
    size_t step_start, step_end; /* Indexes of the page's cells that the current write covers. */
    size_t max_checked_fields;
    unsigned conflict_count;
} rewrite_state;

static void read_page(hbr_op *op);
static void run_step(hbr_op *op);

hbr_rewrite_urgency hbr_rewrite_get_urgency(const hbr_settings *settings, const hbr_header *header,
                                            int64_t expire_at)
{
    const int64_t max_ttl_ms = settings->max_ttl_seconds * 1000;
    if (!max_ttl_ms || expire_at <= header->expire_at)
        return HBR_REWRITE_NOT_NEEDED;
    const int64_t margin_ms = 2 * max_ttl_ms - (expire_at - header->oldest_field_ms);
    if (margin_ms < 0)
        return HBR_REWRITE_REQUIRED;
    return margin_ms < max_ttl_ms / 4 ? HBR_REWRITE_SOON : HBR_REWRITE_NOT_NEEDED;
}

static void report_progress(rewrite_state *state)
{
    hbr_task_report_progress(&state->op->task);
    const int64_t now = hbr_now();
    if (now - state->notified_at < state->timeout.duration_us / 4)
        return;
    state->notified_at = now;
    HBR_LIST_EACH (link, &state->waiters) {
        hbr_table_waiter *waiter = HBR_CONTAINER_OF(link, hbr_table_waiter, link);
        waiter->progress(waiter);
    }
}

static hbr_op *new_header_get(const hbr_op *op)
{
    const rewrite_state *state = op->state;
    hbr_op *get = hbr_op_get(op->table, op->row);
    hbr_op_column(get, hbr_str(state->table->header_column));
    return get;
}

/* Returns the header cell of `get`, or finishes `op` unless that is of a live key with columns. */
static const hbr_cell *decode_header(hbr_op *op, hbr_op *get, hbr_header *header)
{
    hbr_table *table = ((const rewrite_state *)op->state)->table;
    const hbr_cell *cell = hbr_row_find(hbr_op_row(get), hbr_str(table->header_column));
    if (cell && hbr_settings_decode_header(&table->settings, cell, header) &&
        hbr_types[header->type].has_columns &&
        hbr_header_is_alive(header, hbr_table_get_time(table)))
        return cell;
    if (hbr_is_failure(get->task.status))
        hbr_op_finish_as(op, get);
    else
        hbr_op_finish(op, HBR_OK);
    return NULL;
}

static bool is_field(const rewrite_state *state, const hbr_cell *cell)
{
    return !hbr_is_deleted_field_marker(cell->value) &&
           !hbr_bytes_equal(cell->column, hbr_str(state->table->header_column));
}

static void handle_write(hbr_op *op, hbr_op *write)
{
    rewrite_state *state = op->state;
    if (hbr_is_failure(write->task.status) || (write->task.status == HBR_OK && !state->page)) {
        hbr_op_finish_as(op, write);
        return;
    }
    const bool has_conflict = write->task.status == HBR_CONDITION_FAILED;
    hbr_op_free(write);
    if (has_conflict) {
        state->max_checked_fields = (state->max_checked_fields + 1) / 2;
        hbr_op_retry(op, &CONFLICT_RETRY, &state->conflict_count, run_step);
        return;
    }
    if (2 * state->max_checked_fields <= MAX_CHECKED_FIELDS)
        state->max_checked_fields *= 2;
    state->conflict_count = 0;
    state->step_start = state->step_end;
    report_progress(state);
    run_step(op);
}

/* Writes back the fields that `get` has read with the header, unless that header has changed. */
static void write_checked(hbr_op *op, hbr_op *get)
{
    const rewrite_state *state = op->state;
    hbr_header old_header;
    const hbr_cell *stored = decode_header(op, get, &old_header);
    if (!stored)
        return;
    const hbr_row *row = hbr_op_row(get);
    hbr_op *check = hbr_op_new_check_put(op->table, op->row);
    for (size_t i = 0; i < row->count; i++) {
        if (is_field(state, &row->cells[i]))
            hbr_op_cell(check, row->cells[i].column, row->cells[i].value);
    }
    hbr_header header = old_header;
    hbr_header_assign_ids(&header, &old_header, &op->client->loop->run.random);
    if (!state->page)
        header.oldest_field_ms = hbr_max(old_header.oldest_field_ms, state->oldest_field);
    hbr_table_add_header(state->table, check, &header);
    hbr_op_if_equals(check, stored->column, stored->value);
    hbr_op_free(get);
    hbr_op_spawn(op, check, handle_write);
}

/* Adds the page's next old fields to `request`, a put or a get, and returns their number. */
static size_t add_old_fields(rewrite_state *state, const hbr_row *row, hbr_op *request, bool is_put)
{
    const size_t max_fields = is_put ? PAGE_FIELDS : state->max_checked_fields;
    size_t field_count = 0, bytes = 0, index = state->step_start;
    for (; index < row->count && field_count < max_fields && bytes < MAX_STEP_BYTES; index++) {
        const hbr_cell *cell = &row->cells[index];
        if (!is_field(state, cell))
            continue;
        if (cell->timestamp >= state->cutoff) {
            state->oldest_field = hbr_min(state->oldest_field, cell->timestamp);
            continue;
        }
        if (is_put)
            hbr_op_cell_at(request, cell->column, cell->value, state->timestamp);
        else
            hbr_op_column(request, cell->column);
        field_count++;
        bytes += cell->column.size + cell->value.size;
    }
    state->step_end = index;
    return field_count;
}

static void finish_page(hbr_op *op)
{
    rewrite_state *state = op->state;
    hbr_bytes next;
    const bool has_next =
        hbr_field_page_find_next(state->page, state->page_start, state->page_size, &next);
    if (has_next)
        state->page_start = hbr_arena_copy(&op->arena, next);
    hbr_op_free(state->page);
    state->page = NULL;
    if (op->arena.failed)
        hbr_op_fail_as(op, &hbr_error_no_memory);
    else if (has_next)
        read_page(op);
    else
        run_step(op);
}

/* Writes the next fields of the page, or after the last page the header alone. */
static void run_step(hbr_op *op)
{
    rewrite_state *state = op->state;
    const bool is_put = state->page && state->table->settings.client_timestamps;
    hbr_op *request = is_put ? hbr_op_put(op->table, op->row) : new_header_get(op);
    const hbr_row *row = hbr_op_row(state->page);
    if (!state->page || (row && add_old_fields(state, row, request, is_put))) {
        hbr_op_spawn(op, request, is_put ? handle_write : write_checked);
    } else {
        hbr_op_free(request);
        finish_page(op);
    }
}

static void handle_page(hbr_op *op, hbr_op *page)
{
    rewrite_state *state = op->state;
    if (hbr_op_error(page)->cause == HBR_CAUSE_LIMIT && state->page_size > 2) {
        state->page_size = (size_t)hbr_max(2, (int64_t)state->page_size / 8);
        hbr_op_free(page);
        read_page(op);
    } else if (hbr_is_failure(page->task.status)) {
        hbr_op_finish_as(op, page);
    } else {
        state->page = page;
        state->step_start = 0;
        report_progress(state);
        run_step(op);
    }
}

static void read_page(hbr_op *op)
{
    const rewrite_state *state = op->state;
    hbr_op_spawn(op,
                 hbr_op_get_field_page(state->table, op->row, state->page_start, state->page_size),
                 handle_page);
}

static void handle_first_header(hbr_op *op, hbr_op *get)
{
    rewrite_state *state = op->state;
    hbr_header header;
    const hbr_cell *stored = decode_header(op, get, &header);
    if (!stored)
        return;
    const int64_t recent_ms = state->table->settings.max_ttl_seconds * 1000 / 4;
    state->timestamp = state->oldest_field = stored->timestamp - 1;
    state->cutoff = state->timestamp - recent_ms;
    hbr_op_free(get);
    if (header.oldest_field_ms >= hbr_table_get_time(state->table) - recent_ms)
        hbr_op_finish(op, HBR_OK);
    else
        read_page(op);
}

static void read_first_header(hbr_op *op)
{
    hbr_op_spawn(op, new_header_get(op), handle_first_header);
}

static void free_rewrite(hbr_map_entry *entry)
{
    hbr_op_free(HBR_CONTAINER_OF(entry, rewrite_state, entry)->op);
}

void hbr_table_free_rewrites(hbr_table *table)
{
    hbr_map_release(&table->rewrites, free_rewrite);
}

static void handle_end(hbr_op *op, void *arg)
{
    rewrite_state *state = arg;
    hbr_error failure = *hbr_op_error(op);
    /* A rewrite changes nothing that commands see, so their outcome is not unknown. */
    if (state->timeout.has_expired)
        hbr_fail(&failure, HBR_NOT_APPLIED, HBR_CAUSE_TIMEOUT,
                 "timed out while rewriting the hash's old fields");
    else if (failure.status == HBR_UNKNOWN)
        failure.status = HBR_NOT_APPLIED;
    hbr_map_remove(&state->table->rewrites, &state->entry);
    hbr_table_notify_waiters(&state->waiters, hbr_is_failure(failure.status) ? &failure : NULL);
    hbr_op_free(op);
}

/* A later rewrite skips the fields that an interrupted one has written. NULL without memory. */
static rewrite_state *add_rewrite(hbr_table *table, hbr_bytes row_key)
{
    static const hbr_op_kind kind = {.name = "rewrite of a hash's fields",
                                     .state_size = sizeof(rewrite_state),
                                     .start = read_first_header};
    hbr_op *op = hbr_op_new_on_row(&kind, table->name, row_key);
    if (!op)
        return NULL;
    rewrite_state *state = op->state;
    *state = (rewrite_state){
        .entry.key = op->row,
        .table = table,
        .op = op,
        .timeout.duration_us = table->hbase->loop->options->timeout,
        .notified_at = hbr_now(),
        .page_start = hbr_arena_join(&op->arena, hbr_str(table->settings.family), hbr_str(":")),
        .page_size = PAGE_FIELDS,
        .max_checked_fields = MAX_CHECKED_FIELDS};
    if (hbr_op_get_build_error(op)) {
        hbr_op_free(op);
        return NULL;
    }
    op->task.timeout = &state->timeout;
    hbr_map_add(&table->rewrites, &state->entry);
    hbr_op_start(table->hbase->client, op, handle_end, state);
    return state;
}

bool hbr_rewrite_start(hbr_table *table, hbr_bytes row_key, hbr_table_waiter *waiter)
{
    hbr_map_entry *entry = hbr_map_find(&table->rewrites, row_key);
    rewrite_state *state = entry ? HBR_CONTAINER_OF(entry, rewrite_state, entry) : NULL;
    if (!state && (waiter || table->rewrites.count < MAX_BACKGROUND_REWRITES))
        state = add_rewrite(table, row_key);
    if (state && waiter)
        hbr_list_append(&state->waiters, &waiter->link);
    return state != NULL;
}
