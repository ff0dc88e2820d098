/*
 * Bulk loading. Consecutive lines of one row form one put, and up to MAX_PENDING_PUTS are pending
 * so that the library can batch them. A row has at most one pending put, so its later line wins.
 */
#include "row_load.h"

#include "cells.h"
#include "connect.h"
#include "progress.h"

#include <inttypes.h>
#include <poll.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MAX_PENDING_PUTS = 6000,
    MAX_PENDING_BYTES = 8 * 1024 * 1024,
    MAX_PUT_BYTES = 1024 * 1024,
    CELL_OVERHEAD_BYTES = 64
};

typedef struct row_put {
    struct load_state *state;
    hbr_op *op;
    hbr_bytes key;
    uint64_t first_line, last_line, cell_count;
    size_t bytes;
} row_put;

typedef struct load_state {
    hbr_client *client;
    const char *table;
    cli_lines lines;
    row_put *current_put;
    void *pending; /* The pending puts, as a tsearch() tree ordered by key. */
    size_t pending_count, bytes;
    uint64_t written_cell_count;
    cli_exit status;
    bool aborted;
    uint64_t first_failed_line; /* The first line left unwritten after an abort, or 0. */
} load_state;

static int compare_keys(const void *left, const void *right)
{
    const hbr_bytes a = ((const row_put *)left)->key, b = ((const row_put *)right)->key;
    if (a.size != b.size)
        return a.size < b.size ? -1 : 1;
    return memcmp(a.data, b.data, a.size);
}

static void abort_load(load_state *state, uint64_t line)
{
    state->aborted = true;
    if (!state->first_failed_line || line < state->first_failed_line)
        state->first_failed_line = line;
}

/* Invalid data fails only its own lines. Any other error would recur, so it aborts the load. */
static void report_put_error(load_state *state, const row_put *put, const hbr_error *error)
{
    const cli_exit status = cli_get_exit_status(error->status, error->cause);
    const bool is_data_error =
        error->status == HBR_REFUSED &&
        (error->cause == HBR_CAUSE_ARGUMENT || error->cause == HBR_CAUSE_LIMIT);
    state->status = cli_max_exit_status(state->status, status);
    if (is_data_error && put->last_line > put->first_line)
        cli_fail(status, "lines %" PRIu64 " to %" PRIu64 ": %s", put->first_line, put->last_line,
                 error->message);
    else if (is_data_error || !state->aborted)
        cli_fail_at(put->first_line, status, "%s", error->message);
    if (!is_data_error)
        abort_load(state, put->first_line);
}

static void free_put(row_put *put)
{
    hbr_op_free(put->op);
    free(put);
}

static void handle_put_result(hbr_op *op, void *arg)
{
    row_put *put = arg;
    load_state *state = put->state;
    if (hbr_op_status(op) == HBR_OK)
        state->written_cell_count += put->cell_count;
    else
        report_put_error(state, put, hbr_op_error(op));
    tdelete(put, &state->pending, compare_keys);
    state->pending_count--;
    state->bytes -= put->bytes;
    free_put(put);
}

static void wait_for_puts(load_state *state)
{
    hbr_client_dispatch(state->client, -1);
    cli_show_progress("%" PRIu64 " cells written", state->written_cell_count);
}

static void fail_out_of_memory(load_state *state, uint64_t line)
{
    state->status = cli_max_exit_status(state->status, cli_fail_memory());
    abort_load(state, line);
}

static void submit_put(load_state *state, row_put *put)
{
    while (hbr_client_submit(state->client, put->op, handle_put_result, put) != HBR_OK) {
        if (hbr_op_error(put->op)->cause != HBR_CAUSE_QUEUE_FULL) {
            handle_put_result(put->op, put);
            return;
        }
        wait_for_puts(state);
    }
}

static void send_current_put(load_state *state)
{
    row_put *put = state->current_put;
    state->current_put = NULL;
    if (!put)
        return;
    while (state->pending_count >= MAX_PENDING_PUTS || state->bytes >= MAX_PENDING_BYTES ||
           tfind(put, &state->pending, compare_keys))
        wait_for_puts(state);
    if (!state->aborted && !tsearch(put, &state->pending, compare_keys))
        fail_out_of_memory(state, put->first_line);
    if (state->aborted) {
        abort_load(state, put->first_line);
        free_put(put);
        return;
    }
    state->pending_count++;
    state->bytes += put->bytes;
    submit_put(state, put);
}

static row_put *create_put(load_state *state, hbr_bytes key)
{
    row_put *put = malloc(sizeof *put + key.size);
    if (put)
        *put = (row_put){.state = state,
                         .op = hbr_op_put(state->table, key),
                         .key = hbr_mem(memcpy(put + 1, key.data, key.size), key.size),
                         .first_line = state->lines.number,
                         .bytes = key.size};
    return put;
}

static void add_cell(load_state *state, hbr_bytes key, const hbr_cell *cell)
{
    const size_t bytes = CELL_OVERHEAD_BYTES + key.size + cell->column.size + cell->value.size;
    const row_put next = {.key = key};
    if (state->current_put && (compare_keys(state->current_put, &next) != 0 ||
                               state->current_put->bytes + bytes > MAX_PUT_BYTES))
        send_current_put(state);
    if (!state->current_put)
        state->current_put = create_put(state, key);
    row_put *put = state->current_put;
    if (!put) {
        fail_out_of_memory(state, state->lines.number);
        return;
    }
    hbr_op_cell_at(put->op, cell->column, cell->value, cell->timestamp);
    put->last_line = state->lines.number;
    put->cell_count++;
    put->bytes += bytes;
}

static void reject_line(load_state *state, const char *error)
{
    state->status = cli_max_exit_status(state->status,
                                        cli_fail_at(state->lines.number, CLI_REFUSED, "%s", error));
}

static void load_line(load_state *state, cli_line line)
{
    hbr_bytes key;
    hbr_cell cell;
    const char *error = cli_read_cell(line, &key, &cell);
    if (error)
        reject_line(state, error);
    else
        add_cell(state, key, &cell);
}

/* When the input is idle, sends the current put and dispatches completed ones. */
static void fill_input(load_state *state)
{
    if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 20) == 0)
        send_current_put(state);
    if (!state->aborted && cli_wait_readable(hbr_client_fd(state->client), true))
        cli_lines_fill(&state->lines);
    hbr_client_dispatch(state->client, 0);
}

/* Returns whether it reached the end of the input. */
static bool load_all_lines(load_state *state)
{
    while (!state->aborted && !cli_should_stop()) {
        cli_line line;
        switch (cli_lines_next(&state->lines, &line)) {
        case CLI_LINES_LINE:
            load_line(state, line);
            break;
        case CLI_LINES_TOO_LONG:
            reject_line(state, state->lines.error);
            break;
        case CLI_LINES_WAIT:
            fill_input(state);
            break;
        case CLI_LINES_FAILED:
            state->status = cli_max_exit_status(
                state->status, cli_fail(CLI_REFUSED, "standard input: %s", state->lines.error));
            return true;
        case CLI_LINES_END:
            return true;
        }
    }
    return false;
}

cli_exit cli_run_row_load(cli_invocation *invocation)
{
    load_state state = {
        .client = cli_get_client(invocation), .table = invocation->table, .lines.fd = STDIN_FILENO};
    if (!state.client)
        return CLI_USAGE;
    const bool reached_end = load_all_lines(&state);
    send_current_put(&state);
    while (state.pending_count)
        wait_for_puts(&state);
    if (!reached_end)
        abort_load(&state, state.lines.number + 1);
    if (state.aborted)
        cli_fail(state.status,
                 "stopped with %" PRIu64 " cells written; to go on, load again from line %" PRIu64,
                 state.written_cell_count, state.first_failed_line);
    cli_lines_release(&state.lines);
    return state.status;
}
