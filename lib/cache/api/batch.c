/* Batches: collecting commands, and building the call that runs them. */
#include "cache/api/api.h"

#include "cache/command/errors.h"
#include "util/error.h"

#include <stdlib.h>

enum {
    MAX_CONCURRENT_JOBS = 2048, /* Enough to fill several merged requests. */
    MAX_TIMEOUT_MS = 2000000000
};

/* A batch's bytes, which never move. Its calls share them, so the batch may be freed first. */
typedef struct shared_arena {
    atomic_size_t ref_count;
    hbr_arena arena;
} shared_arena;

struct hbr_batch {
    shared_arena *storage;
    const char *table;
    hbr_batch_mode mode;
    hbr_buffer inputs; /* Of hbr_command_input. */
    size_t bytes;      /* The cost of `inputs`. */
    int64_t timeout_us;
    bool has_invalid_timeout, has_watch;
};

/* The call's steps follow `jobs`. */
typedef struct batch_call {
    hbr_cache_call call;
    shared_arena *storage;
    hbr_job jobs[];
} batch_call;

static void unref_storage(shared_arena *storage)
{
    if (storage && --storage->ref_count == 0) {
        hbr_arena_release(&storage->arena);
        free(storage);
    }
}

hbr_batch *hbr_batch_new(const char *table, hbr_batch_mode mode)
{
    hbr_batch *batch = calloc(1, sizeof *batch);
    shared_arena *storage = batch ? calloc(1, sizeof *storage) : NULL;
    if (!storage) {
        free(batch);
        return NULL;
    }
    storage->ref_count = 1;
    batch->storage = storage;
    batch->table = hbr_arena_copy(&storage->arena, hbr_str(table ? table : "")).data;
    batch->mode = mode;
    return batch;
}

void hbr_batch_free(hbr_batch *batch)
{
    if (!batch)
        return;
    unref_storage(batch->storage);
    hbr_buffer_release(&batch->inputs);
    free(batch);
}

void hbr_batch_timeout(hbr_batch *batch, int64_t milliseconds)
{
    if (!batch)
        return;
    batch->has_invalid_timeout = milliseconds <= 0;
    batch->timeout_us = hbr_min(hbr_max(milliseconds, 0), MAX_TIMEOUT_MS) * HBR_MS;
}

static bool is_too_large(const hbr_batch *batch)
{
    return batch->mode == HBR_BATCH_ATOMIC && batch->bytes > HBR_MAX_COMMAND;
}

/* Counts `bytes`. An atomic batch that exceeds the limit can never run, so it frees its memory. */
static bool reserve_bytes(hbr_batch *batch, size_t bytes)
{
    if (is_too_large(batch))
        return false;
    batch->bytes += bytes;
    if (!is_too_large(batch))
        return true;
    unref_storage(batch->storage);
    batch->storage = NULL;
    batch->table = NULL;
    hbr_buffer_release(&batch->inputs);
    return false;
}

static hbr_status validate_argv(hbr_argv argv, hbr_error *error)
{
    if (hbr_argv_validate(argv, error))
        return HBR_REFUSED;
    /* This only avoids copying what is far too large. hbr_command_parse checks the exact limits. */
    if (hbr_argv_get_size(argv) - argv.count * sizeof(hbr_bytes) > 2 * (size_t)HBR_MAX_COMMAND)
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_LIMIT,
                        "the command is larger than the limit of %d bytes", HBR_MAX_COMMAND);
    return HBR_OK;
}

static void add_input(hbr_batch *batch, hbr_command_input input)
{
    static const hbr_bytes watch_name = HBR_LITERAL("WATCH");
    const bool is_watch = hbr_argv_is_watch(input.argv);
    hbr_error error;
    batch->has_watch |= is_watch;
    if (!input.error && validate_argv(input.argv, &error))
        input.error = &error;
    if (!reserve_bytes(batch, input.error ? sizeof error : hbr_argv_get_cost(input.argv)))
        return;
    void *memory = hbr_arena_alloc(&batch->storage->arena,
                                   input.error ? sizeof error : hbr_argv_get_size(input.argv));
    if (!memory)
        return;
    if (input.error) {
        hbr_fail_as(memory, input.error);
        input = (hbr_command_input){{&watch_name, is_watch}, memory};
    } else {
        input.argv.items = hbr_argv_copy(memory, input.argv);
    }
    hbr_buffer_add(&batch->inputs, hbr_mem(&input, sizeof input));
}

void hbr_batch_add_argv(hbr_batch *batch, size_t argc, const hbr_bytes *argv)
{
    if (batch)
        add_input(batch, (hbr_command_input){{argv, argc}, NULL});
}

void hbr_batch_vadd(hbr_batch *batch, const char *format, va_list args)
{
    if (!batch || is_too_large(batch))
        return;
    hbr_formatted_command formatted;
    hbr_formatted_command_init(&formatted, format, args);
    add_input(batch, formatted.input);
    hbr_arena_release(&formatted.arena);
}

void hbr_batch_add(hbr_batch *batch, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    hbr_batch_vadd(batch, format, args);
    va_end(args);
}

static void free_steps(hbr_cache_call *call)
{
    while (call->step_count)
        hbr_transaction_free(call->steps[--call->step_count].transaction);
}

static void free_call(hbr_cache_call *call)
{
    batch_call *owner = HBR_CONTAINER_OF(call, batch_call, call);
    free_steps(call);
    unref_storage(owner->storage);
    free(owner);
}

/* Adds the step for `input`, if it has one. Returns its reply, or NULL if the step provides it. */
static hbr_reply *add_step(hbr_cache_call *call, hbr_session_state *state,
                           const hbr_command_input *input, size_t reply_index)
{
    hbr_step step;
    hbr_reply *reply = hbr_session_state_accept(state, call->table, input, &step);
    step.reply_index = reply_index;
    if (step.kind == HBR_STEP_NONE)
        hbr_transaction_free(step.transaction);
    else
        call->steps[call->step_count++] = step;
    return reply;
}

/* This and the next function return NULL, or the error with which the batch fails as a whole. */
static hbr_reply *add_pipeline_steps(hbr_cache_call *call, hbr_session_state *state,
                                     const hbr_command_input *inputs, size_t count)
{
    call->is_pipeline = true;
    call->reply = hbr_reply_new_array(count);
    bool has_memory = call->reply != NULL;
    for (size_t i = 0; has_memory && i < count; i++) {
        hbr_reply *reply = add_step(call, state, &inputs[i], i);
        if (!reply)
            continue;
        /* After a MULTI that ran out of memory, the next commands would run outside it. */
        has_memory = hbr_reply_cause(reply) != HBR_CAUSE_MEMORY;
        hbr_reply_set(call->reply, i, reply);
    }
    if (!has_memory)
        return hbr_reply_new_failure(&hbr_error_no_memory);
    return state->transaction
               ? hbr_reply_new_refusal(HBR_CAUSE_ARGUMENT,
                                       "the batch has a MULTI without EXEC or DISCARD")
               : NULL;
}

/* It returns the first command's error itself, which EXEC would hide behind EXECABORT. */
static hbr_reply *add_atomic_step(hbr_cache_call *call, hbr_session_state *state,
                                  const hbr_command_input *inputs, size_t count)
{
    static const hbr_bytes multi = HBR_LITERAL("MULTI"), exec = HBR_LITERAL("EXEC");
    hbr_reply *reply = add_step(call, state, &(hbr_command_input){{&multi, 1}, NULL}, 0);
    for (size_t i = 0; !hbr_reply_status(reply) && i < count; i++) {
        const hbr_command_info *info =
            inputs[i].error ? NULL : hbr_command_find(inputs[i].argv.items[0]);
        hbr_reply_free(reply);
        reply = info && strcmp(info->group, "transaction") == 0
                    ? hbr_reply_new_refusal(HBR_CAUSE_ARGUMENT, "an atomic batch cannot hold %s",
                                            info->name)
                    : add_step(call, state, &inputs[i], 0);
    }
    if (hbr_reply_status(reply))
        return reply;
    hbr_reply_free(reply);
    call->reply = add_step(call, state, &(hbr_command_input){{&exec, 1}, NULL}, 0);
    return NULL;
}

/* Returns the error with which `batch` fails before any of its commands is examined, or NULL. */
static hbr_reply *validate_batch(const hbr_batch *batch, const hbr_session_state *state)
{
    if (batch && is_too_large(batch))
        return hbr_reply_or_no_memory(
            hbr_reply_new_too_large_error("transaction", batch->bytes, HBR_MAX_COMMAND));
    if (!batch || batch->inputs.failed || batch->storage->arena.failed)
        return hbr_reply_new_failure(&hbr_error_no_memory);
    if (batch->has_invalid_timeout)
        return hbr_reply_new_refusal(HBR_CAUSE_ARGUMENT, "a batch's timeout must be at least 1 ms");
    if (batch->has_watch && state->transaction)
        return hbr_reply_new_refusal(HBR_CAUSE_ARGUMENT, "WATCH inside MULTI is not allowed");
    return NULL;
}

/* Adds the steps of a valid `batch`. Returns NULL, or the error with which it fails as a whole. */
static hbr_reply *add_steps(batch_call *owner, const hbr_batch *batch, size_t count,
                            hbr_session_state *state)
{
    hbr_cache_call *call = &owner->call;
    const hbr_command_input *inputs = (const hbr_command_input *)(const void *)batch->inputs.data;
    owner->storage = batch->storage;
    owner->storage->ref_count++;
    call->table = batch->table;
    call->call.timeout =
        (hbr_timeout){.duration_us = batch->timeout_us, .is_fixed = batch->timeout_us != 0};
    call->call.bytes = batch->bytes;
    return batch->mode == HBR_BATCH_ATOMIC ? add_atomic_step(call, state, inputs, count)
                                           : add_pipeline_steps(call, state, inputs, count);
}

/*
 * Builds the call for `batch`, advancing `state` from `savepoint`. A batch never joins the
 * session's open transaction, and shares its watch only if there is none and `is_standalone` is
 * false. Returns NULL if memory ran out.
 */
static hbr_cache_call *new_call(const hbr_batch *batch, hbr_session_state *state,
                                bool is_standalone, hbr_savepoint *savepoint)
{
    hbr_savepoint_init(savepoint, state);
    savepoint->has_watch_command = batch && batch->has_watch;
    hbr_reply *error = validate_batch(batch, state);
    const size_t count = batch && !error ? batch->inputs.size / sizeof(hbr_command_input) : 0;
    const size_t max_steps = batch && batch->mode == HBR_BATCH_ATOMIC ? 1 : count;
    const size_t max_jobs = max_steps < MAX_CONCURRENT_JOBS ? max_steps : MAX_CONCURRENT_JOBS;
    batch_call *owner =
        malloc(sizeof *owner + max_jobs * sizeof(hbr_job) + max_steps * sizeof(hbr_step));
    if (!owner) {
        hbr_reply_free(error);
        return NULL;
    }
    hbr_cache_call *call = &owner->call;
    owner->storage = NULL;
    *call = (hbr_cache_call){.steps = (hbr_step *)(void *)(owner->jobs + max_jobs),
                             .jobs = owner->jobs,
                             .max_jobs = max_jobs,
                             .free = free_call};
    hbr_session_state own_state = {0};
    if (batch && !error)
        error = add_steps(owner, batch, count,
                          is_standalone || state->transaction ? &own_state : state);
    hbr_session_state_release(&own_state);
    if (error) {
        hbr_savepoint_restore(savepoint, state);
        free_steps(call);
        hbr_reply_free(call->reply);
        call->reply = error;
        call->is_pipeline = false;
    }
    return call;
}

static hbr_reply *run_batch(hbr_session *session, const hbr_batch *batch, bool is_standalone)
{
    if (!hbr_session_is_open(session))
        return hbr_reply_new_not_open();
    hbr_savepoint savepoint;
    hbr_cache_call *call = new_call(batch, &session->state, is_standalone, &savepoint);
    if (!call) {
        hbr_session_reject_call(session, NULL, &savepoint);
        return hbr_reply_new_failure(&hbr_error_no_memory);
    }
    hbr_reply *reply = hbr_session_run_call(session, call, &savepoint);
    free_call(call);
    return reply;
}

hbr_reply *hbr_session_run(hbr_session *session, const hbr_batch *batch)
{
    return run_batch(session, batch, false);
}

hbr_status hbr_session_submit_batch(hbr_session *session, const hbr_batch *batch,
                                    hbr_reply_fn *done, void *arg)
{
    if (!hbr_session_is_open(session))
        return HBR_NOT_APPLIED;
    hbr_savepoint savepoint;
    hbr_cache_call *call = new_call(batch, &session->state, false, &savepoint);
    if (!call)
        return hbr_session_reject_call(session, NULL, &savepoint);
    call->done = done;
    call->arg = arg;
    const hbr_status status = hbr_session_submit_call(session, call, &savepoint);
    if (status)
        free_call(call);
    return status;
}

hbr_reply *hbr_cache_run(hbr_cache *cache, const hbr_batch *batch)
{
    hbr_session temporary;
    return run_batch(hbr_session_get_implicit(cache, &temporary), batch, false);
}

hbr_reply *hbr_cache_run_standalone_batch(hbr_cache *cache, const hbr_batch *batch)
{
    hbr_session temporary;
    return run_batch(hbr_session_get_implicit(cache, &temporary), batch, true);
}

hbr_status hbr_cache_submit_batch(hbr_cache *cache, const hbr_batch *batch, hbr_reply_fn *done,
                                  void *arg)
{
    hbr_session temporary;
    return hbr_session_submit_batch(hbr_session_get_implicit(cache, &temporary), batch, done, arg);
}
