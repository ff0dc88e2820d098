/* A cache call on the loop: its steps start as jobs, in its session's order, `max_jobs` at a time.
 */
#include "cache/api/api.h"

#include "util/error.h"

enum {
    REPLIES_PER_TIMEOUT = 1000
};

static hbr_cache_call *get_call(hbr_task *task)
{
    return HBR_CONTAINER_OF(task, hbr_cache_call, task);
}

/* The number of strings that `reply` holds, or of keys that it counts. */
static uint64_t count_values(const hbr_reply *reply)
{
    uint64_t count = (uint64_t)hbr_reply_integer(reply);
    count += hbr_reply_type(reply) == HBR_REPLY_STRING;
    for (size_t i = 0; i < hbr_reply_count(reply); i++)
        count += hbr_reply_type(hbr_reply_at(reply, i)) == HBR_REPLY_STRING;
    return count;
}

/* Counts the hits and misses in `reply`, and returns it as hbr_command_mark_condition_failed does.
 */
static hbr_reply *annotate_reply(const hbr_command *command, hbr_reply *reply, hbr_stats *stats)
{
    if (hbr_command_has_flag(command, HBR_FLAG_LOOKUP) && !hbr_reply_status(reply)) {
        const uint64_t key_count = hbr_command_count_parts(command), found = count_values(reply);
        const uint64_t hits = found < key_count ? found : key_count;
        stats->hits += hits;
        stats->misses += key_count - hits;
    }
    return hbr_command_mark_condition_failed(command, reply);
}

/* The watch ends with its transaction, so repeating only that transaction would run unguarded. */
static hbr_reply *forbid_repetition(hbr_reply *reply)
{
    hbr_error error;
    if (hbr_reply_get_error(reply, &error) != HBR_NOT_APPLIED)
        return reply;
    hbr_reply_free(reply);
    return hbr_reply_new_refusal(error.cause, "start again from WATCH: %s", error.message);
}

static void store_reply(hbr_cache_call *call, const hbr_step *step, hbr_reply *reply)
{
    if (step->kind == HBR_STEP_EXEC && step->watch_id)
        reply = forbid_repetition(reply);
    call->has_unknown_outcome |= hbr_reply_status(reply) == HBR_UNKNOWN;
    if (call->is_pipeline)
        hbr_reply_set(call->reply, step->reply_index, reply);
    else
        call->reply = reply;
}

static void finish_call(hbr_cache_call *call)
{
    hbr_task_finish(&call->task, call->has_unknown_outcome ? HBR_UNKNOWN : HBR_OK);
}

void hbr_command_queue_free_watch(hbr_command_queue *queue)
{
    if (queue->watch.handle)
        queue->watch.handle->free(queue->watch.handle);
    queue->watch.handle = NULL;
}

static void end_watch(hbr_command_queue *queue, const hbr_step *step)
{
    if (queue->watch.id == step->watch_id)
        hbr_command_queue_free_watch(queue);
}

static void record_watch(hbr_command_queue *queue, const hbr_step *step, hbr_watch *handle,
                         const hbr_reply *reply)
{
    hbr_command_queue_free_watch(queue);
    queue->watch.id = step->watch_id;
    queue->watch.handle = handle;
    queue->watch.cause = hbr_reply_cause(reply);
}

/* Stores the reply of a job that has ended, and makes its memory available for another. */
static void collect_job(hbr_cache_call *call, hbr_job *job)
{
    const hbr_step *step = job->task.arg;
    hbr_stats *stats = &call->task.loop->run.stats;
    hbr_reply *reply = hbr_job_take_reply(job);
    hbr_task_free(&job->task);
    if (!hbr_reply_status(reply) && ++call->success_count % REPLIES_PER_TIMEOUT == 0)
        hbr_task_report_progress(&call->task);
    if (step->kind == HBR_STEP_COMMAND) {
        reply = annotate_reply(job->commands, reply, stats);
    } else if (step->kind == HBR_STEP_WATCH) {
        record_watch(call->queue, step, job->watch, reply);
    } else {
        for (size_t i = 0; i < hbr_reply_count(reply); i++)
            hbr_reply_set(reply, i,
                          annotate_reply(&job->commands[i], hbr_reply_take(reply, i), stats));
        reply = hbr_transaction_build_reply(step->transaction, reply);
        if (job->watch)
            job->watch->free(job->watch);
    }
    store_reply(call, step, reply);
    hbr_list_append(&call->idle_jobs, &job->task.sibling);
    call->queue->running_job_count--;
    call->queue->is_exclusive = false;
}

static void advance_queue(hbr_command_queue *queue);

static void handle_job_end(hbr_task *task, void *step)
{
    (void)step;
    hbr_cache_call *call = get_call(task->parent);
    collect_job(call, HBR_CONTAINER_OF(task, hbr_job, task));
    if (!call->task.children.count && !call->link.list)
        finish_call(call);
    advance_queue(call->queue);
}

/*
 * Whether `step` must run alone in its session. A scan must see the earlier writes and none of the
 * later ones, and a watch must precede the reads that it guards, on whatever connection they run.
 */
static bool is_exclusive(const hbr_step *step)
{
    return step->watch_id || (step->kind == HBR_STEP_COMMAND &&
                              hbr_command_has_flag(&step->command, HBR_FLAG_WHOLE_TABLE));
}

static void start_job(hbr_cache_call *call, hbr_step *step, hbr_watch *watch)
{
    hbr_link *idle = hbr_list_pop(&call->idle_jobs);
    hbr_job *job =
        idle ? HBR_CONTAINER_OF(idle, hbr_job, task.sibling) : &call->jobs[call->used_job_count++];
    const hbr_transaction *transaction = step->transaction;
    *job = (hbr_job){.task.ops = &hbr_job_ops,
                     .backend = call->backend,
                     .table = transaction ? transaction->table : call->table,
                     .commands = &step->command,
                     .count = 1,
                     .is_atomic = transaction != NULL,
                     .is_pipelined = call->is_pipeline || call->call.mode != HBR_CALL_BLOCKING,
                     .watch = watch};
    if (transaction)
        job->commands = hbr_transaction_get_commands(transaction, &job->count);
    call->queue->running_job_count++;
    call->queue->is_exclusive = is_exclusive(step);
    hbr_task_spawn(&call->task, &job->task, handle_job_end, step);
}

/* Starts a transaction under the watch that `step` names, or fails it if there is no such watch. */
static void start_guarded_exec(hbr_cache_call *call, hbr_step *step)
{
    hbr_command_queue *queue = call->queue;
    const bool has_watch_finished = queue->watch.id == step->watch_id;
    hbr_watch *watch = has_watch_finished ? queue->watch.handle : NULL;
    if (watch) {
        queue->watch.handle = NULL;
        start_job(call, step, watch);
        return;
    }
    store_reply(call, step,
                hbr_reply_new_refusal(has_watch_finished ? queue->watch.cause : HBR_CAUSE_CANCELLED,
                                      "the transaction was discarded because WATCH failed"));
}

/* Starts the steps of `call` that may start now. Returns whether all have started. */
static bool start_steps(hbr_cache_call *call)
{
    hbr_command_queue *queue = call->queue;
    while (call->next_step < call->step_count) {
        hbr_step *step = &call->steps[call->next_step];
        if (call->task.children.count == call->max_jobs || queue->is_exclusive ||
            (queue->running_job_count && is_exclusive(step)))
            return false;
        call->next_step++;
        if (step->kind == HBR_STEP_UNWATCH)
            end_watch(queue, step);
        else if (step->kind == HBR_STEP_EXEC && step->watch_id)
            start_guarded_exec(call, step);
        else if (step->kind == HBR_STEP_WATCH && queue->watch.id == step->watch_id &&
                 queue->watch.handle) /* As in Redis, the first WATCH of a key stays in effect. */
            store_reply(call, step, hbr_reply_new_ok());
        else
            start_job(call, step, NULL);
    }
    return true;
}

static void advance_queue(hbr_command_queue *queue)
{
    while (queue->waiting.first) {
        hbr_cache_call *call = HBR_CONTAINER_OF(queue->waiting.first, hbr_cache_call, link);
        if (!start_steps(call))
            return;
        hbr_list_remove(&call->link);
        if (!call->task.children.count)
            finish_call(call);
    }
}

static void start_call(hbr_task *task)
{
    hbr_cache_call *call = get_call(task);
    hbr_list_append(&call->queue->waiting, &call->link);
    advance_queue(call->queue);
}

static void abort_call(hbr_task *task, hbr_error *error)
{
    hbr_cache_call *call = get_call(task);
    hbr_list_remove(&call->link);
    /* Newest first, so that aborting a job never starts one that waited for it. */
    while (task->children.last) {
        hbr_job *job = HBR_CONTAINER_OF(task->children.last, hbr_job, task.sibling);
        hbr_task_abort(&job->task, error);
        collect_job(call, job);
    }
    while (call->next_step < call->step_count) {
        const hbr_step *step = &call->steps[call->next_step++];
        end_watch(call->queue, step);
        if (step->kind != HBR_STEP_UNWATCH)
            store_reply(call, step, hbr_reply_new_failure(error));
    }
    finish_call(call);
    advance_queue(call->queue);
}

/* The progress of a scan or a long batch also renews the timeouts of the calls that wait for it. */
static void renew_waiting_timeouts(hbr_task *task)
{
    hbr_command_queue *queue = get_call(task)->queue;
    if (queue->is_renewing_timeouts)
        return;
    queue->is_renewing_timeouts = true;
    HBR_LIST_EACH (link, &queue->waiting)
        hbr_task_report_progress(&HBR_CONTAINER_OF(link, hbr_cache_call, link)->task);
    queue->is_renewing_timeouts = false;
}

static void bind_call(hbr_cache_call *call, const hbr_cache *cache, hbr_command_queue *queue)
{
    static const hbr_task_ops ops = {
        .start = start_call, .abort = abort_call, .handle_progress = renew_waiting_timeouts};
    call->task.ops = &ops;
    call->call.task = &call->task;
    call->backend = cache->backend;
    call->queue = queue;
}

hbr_reply *hbr_cache_call_run(hbr_cache_call *call, hbr_cache *cache, hbr_command_queue *queue)
{
    bind_call(call, cache, queue);
    const hbr_error *error = hbr_loop_run(cache->loop, &call->call);
    if (!error)
        return call->reply;
    hbr_reply_free(call->reply);
    return hbr_reply_new_failure(error);
}

static void deliver_reply(hbr_call *loop_call)
{
    hbr_cache_call *call = HBR_CONTAINER_OF(loop_call, hbr_cache_call, call);
    if (call->done)
        call->done(call->reply, call->arg);
    else
        hbr_reply_free(call->reply);
    call->free(call);
}

/* The number of keys that the first jobs of `call`, which start together, may write. */
static size_t count_written_keys(const hbr_cache_call *call)
{
    size_t key_count = 0;
    for (size_t i = 0; i < call->step_count && i < call->max_jobs; i++) {
        const hbr_step *step = &call->steps[i];
        if (step->kind == HBR_STEP_EXEC)
            key_count++;
        else if (step->kind == HBR_STEP_COMMAND && step->command.spec->info.writes)
            key_count += hbr_command_count_parts(&step->command);
    }
    return key_count;
}

bool hbr_cache_call_submit(hbr_cache_call *call, hbr_cache *cache, hbr_command_queue *queue)
{
    bind_call(call, cache, queue);
    call->call.deliver = deliver_reply;
    call->call.tag = call->arg;
    call->call.write_count =
        cache->admin_backend->ops->writes_singly ? count_written_keys(call) : 0;
    return !hbr_loop_submit(cache->loop, &call->call);
}
