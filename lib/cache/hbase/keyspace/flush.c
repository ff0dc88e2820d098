/* FLUSHDB: a DEL through the backend for each live key, a page of keys at a time. */
#include "cache/command/errors.h"
#include "cache/hbase/keyspace/table_command.h"

typedef struct flush_state {
    hbr_table_command base;
    hbr_task_group deletes;
    hbr_arena jobs; /* Of the current page. */
} flush_state;

typedef struct delete_job {
    hbr_job job;
    hbr_command command;
    hbr_bytes key;
} delete_job;

static void handle_delete(hbr_task *task, void *arg)
{
    hbr_op *op = arg;
    flush_state *state = op->state;
    hbr_error error;
    const hbr_status status =
        hbr_reply_get_error(HBR_CONTAINER_OF(task, hbr_job, task)->reply, &error);
    hbr_task_free(task);
    if (status) {
        hbr_op_fail_as(op, &error);
        return;
    }
    op->task.wrote = true;
    hbr_row_iterator_report_progress(&state->base.iterator);
    if (!hbr_task_group_count(&state->deletes))
        hbr_row_iterator_fetch(&state->base.iterator);
}

static void handle_page(hbr_op *op, const hbr_row *rows, size_t row_count)
{
    flush_state *state = op->state;
    hbr_arena_release(&state->jobs);
    for (size_t i = 0; i < row_count; i++) {
        hbr_bytes key;
        if (!hbr_table_command_get_key(&state->base, &rows[i], &key))
            continue;
        key = hbr_arena_copy(&state->jobs, key);
        delete_job *delete = hbr_arena_alloc(&state->jobs, sizeof *delete);
        if (!delete || state->jobs.failed) {
            hbr_op_fail_as(op, &hbr_error_no_memory);
            return;
        }
        *delete = (delete_job){.job = {.task.ops = &hbr_job_ops,
                                       .backend = &state->base.hbase->backend,
                                       .table = op->table,
                                       .commands = &delete->command,
                                       .count = 1},
                               .command = {hbr_command_get_spec(HBR_CMD_DEL), &delete->key, 1},
                               .key = key};
        hbr_task_group_add(&state->deletes, &delete->job.task);
    }
    if (!row_count)
        hbr_table_command_finish(op, hbr_reply_new_ok());
    else if (!hbr_task_group_count(&state->deletes))
        hbr_row_iterator_fetch(&state->base.iterator);
}

static void start_flush(hbr_op *op)
{
    flush_state *state = op->state;
    state->base.handle_page = handle_page;
    /* A DEL holds its key's old value until it is sent, so only a few wait for a connection. */
    state->deletes =
        (hbr_task_group){.parent = &op->task,
                         .max_running = 4 * (size_t)op->client->loop->options->max_connections,
                         .done = handle_delete,
                         .arg = op};
    const hbr_command *command = state->base.command;
    const hbr_bytes mode = command->count ? command->args[0] : hbr_str("SYNC");
    if (command->count > 1 ||
        !(hbr_bytes_equal_ignore_case(mode, "SYNC") || hbr_bytes_equal_ignore_case(mode, "ASYNC")))
        hbr_table_command_finish(op, hbr_reply_new_syntax_error());
    else
        hbr_table_command_load(op, hbr_table_command_scan_keys);
}

static void stop_flush(hbr_op *op)
{
    flush_state *state = op->state;
    hbr_task_free_all(&state->deletes.waiting);
    hbr_row_iterator_close(&state->base.iterator);
}

static bool has_running_delete(const hbr_op *op)
{
    return ((const flush_state *)op->state)->deletes.running_count > 0;
}

static void release_jobs(hbr_op *op)
{
    hbr_arena_release(&((flush_state *)op->state)->jobs);
}

const hbr_op_kind hbr_flush_kind = {.name = "FLUSHDB",
                                    .is_write = true,
                                    .state_size = sizeof(flush_state),
                                    .start = start_flush,
                                    .stop = stop_flush,
                                    .may_have_written = has_running_delete,
                                    .release = release_jobs};
