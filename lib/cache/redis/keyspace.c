/* These commands iterate with SCAN, because Redis's KEYS would block every other client. */
#include "cache/redis/keyspace.h"

#include "cache/command/errors.h"
#include "cache/command/key_iterator.h"
#include "cache/redis/translate.h"

#include <stdlib.h>

typedef struct keyspace_job {
    hbr_job *job;
    hbr_key_iterator iterator;
    hbr_arena arena;
    hbr_buffer keys; /* Of hbr_bytes, or for DBSIZE of their 64-bit hashes. */
    hbr_command unlink_command;
    hbr_child_job unlink;
    bool has_deleted;
} keyspace_job;

static void finish_job(keyspace_job *state, hbr_reply *reply)
{
    hbr_job *job = state->job;
    hbr_error error;
    reply = hbr_reply_or_no_memory(reply);
    if (state->has_deleted && hbr_reply_get_error(reply, &error)) {
        hbr_reply_free(reply);
        hbr_fail(&error, HBR_UNKNOWN, error.cause, "only some of the keys were deleted: %s",
                 error.message);
        reply = hbr_reply_new_failure(&error);
    }
    hbr_task_free_all(&job->task.children);
    hbr_arena_release(&state->arena);
    hbr_buffer_release(&state->keys);
    free(state);
    hbr_job_finish(job, reply);
}

static int compare_hashes(const void *a, const void *b)
{
    const uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static hbr_reply *count_unique_keys(hbr_buffer *keys)
{
    uint64_t *hashes = (uint64_t *)(void *)keys->data;
    const size_t count = keys->size / sizeof *hashes;
    int64_t unique_count = 0;
    if (count)
        qsort(hashes, count, sizeof *hashes, compare_hashes);
    for (size_t i = 0; i < count; i++)
        unique_count += !i || hashes[i] != hashes[i - 1];
    return hbr_reply_new_integer(unique_count);
}

static hbr_task_done_fn handle_page;

static void continue_scan(keyspace_job *state)
{
    const hbr_command_id id = state->job->commands->spec->id;
    if (!hbr_key_iterator_has_ended(&state->iterator))
        hbr_key_iterator_fetch(&state->iterator, &state->job->task, handle_page, state);
    else if (id == HBR_CMD_KEYS)
        finish_job(state, hbr_redis_list_unique_keys(&state->keys));
    else if (id == HBR_CMD_DBSIZE)
        finish_job(state, count_unique_keys(&state->keys));
    else
        finish_job(state, hbr_reply_new_ok());
}

static void handle_unlink(hbr_task *task, void *arg)
{
    keyspace_job *state = arg;
    if (task->status) {
        finish_job(state, hbr_job_take_reply(&state->unlink.job));
        return;
    }
    state->has_deleted |= hbr_reply_integer(state->unlink.job.reply) > 0;
    state->keys.size = 0;
    continue_scan(state);
}

static void handle_page(hbr_task *task, void *arg)
{
    keyspace_job *state = arg;
    const hbr_command_id id = state->job->commands->spec->id;
    if (task->status) {
        finish_job(state, hbr_reply_new_failure(hbr_task_get_error(task)));
        return;
    }
    for (hbr_bytes key; hbr_key_iterator_next(&state->iterator, &key);) {
        if (id == HBR_CMD_KEYS)
            key = hbr_arena_copy(&state->arena, key);
        if (id == HBR_CMD_DBSIZE)
            hbr_buffer_add(&state->keys,
                           hbr_mem(&(uint64_t){hbr_hash_bytes(key)}, sizeof(uint64_t)));
        else
            hbr_buffer_add(&state->keys, hbr_mem(&key, sizeof key));
    }
    if (state->keys.failed || state->arena.failed) {
        finish_job(state, NULL);
    } else if (id == HBR_CMD_FLUSHDB && state->keys.size) {
        /* It is not parsed, so that keys longer than the cache's limit are deleted too. */
        state->unlink_command = (hbr_command){hbr_command_get_spec(HBR_CMD_UNLINK),
                                              (const hbr_bytes *)(void *)state->keys.data,
                                              state->keys.size / sizeof(hbr_bytes)};
        hbr_child_job_spawn(&state->job->task, &state->unlink, state->iterator.table,
                            (hbr_job){.commands = &state->unlink_command, .count = 1},
                            handle_unlink, state);
    } else {
        continue_scan(state);
    }
}

static bool is_flush_mode(hbr_bytes arg)
{
    return hbr_bytes_equal_ignore_case(arg, "ASYNC") || hbr_bytes_equal_ignore_case(arg, "SYNC");
}

void hbr_redis_keyspace_start(hbr_job *job, const uint64_t *connection_count)
{
    const hbr_command *command = job->commands;
    if (command->spec->id == HBR_CMD_FLUSHDB && command->count &&
        (command->count > 1 || !is_flush_mode(command->args[0]))) {
        hbr_job_finish(job, hbr_reply_new_syntax_error());
        return;
    }
    keyspace_job *state = job->state = calloc(1, sizeof *state);
    if (!state) {
        hbr_job_finish(job, NULL);
        return;
    }
    state->job = job;
    state->iterator = (hbr_key_iterator){
        .table = {job->backend, job->table},
        .pattern = command->spec->id == HBR_CMD_KEYS ? command->args[0] : hbr_str("*"),
        .page_size = "2000",
        .connection_count = connection_count};
    continue_scan(state);
}

void hbr_redis_keyspace_abort(hbr_job *job, const hbr_error *reason)
{
    keyspace_job *state = job->state;
    /* The child's failure names the server, and tells whether an UNLINK may have been applied. */
    hbr_job *child = hbr_task_is_pending(&state->unlink.job.task) ? &state->unlink.job
                                                                  : &state->iterator.scan.job;
    if (child->task.is_running) {
        hbr_task_abort(&child->task, reason);
        finish_job(state, hbr_job_take_reply(child));
        return;
    }
    state->has_deleted |= child == &state->unlink.job;
    finish_job(state, hbr_reply_new_failure(reason));
}
