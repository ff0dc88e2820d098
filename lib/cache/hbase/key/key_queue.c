/* Splits jobs into key commands, queues these by key, and merges their replies. */
#include "cache/hbase/key/key_queue.h"

#include <stdlib.h>

enum {
    KEYS_PER_TIMEOUT = 1000
};

/* `commands` is followed by an array of as many pointers, for merging their replies. */
typedef struct job_state {
    size_t count, pending_count, success_count;
    hbr_key_command commands[];
} job_state;

static void finish_job(hbr_job *job)
{
    job_state *state = job->state;
    hbr_reply **replies = (hbr_reply **)(void *)(state->commands + state->count);
    for (size_t i = 0; i < state->count; i++)
        replies[i] = state->commands[i].reply;
    hbr_reply *reply = job->is_atomic
                           ? replies[0]
                           : hbr_command_merge_replies(job->commands, replies, state->count);
    free(state);
    job->state = NULL;
    if (job->watch && hbr_job_is_watch(job) && hbr_reply_status(reply)) {
        job->watch->free(job->watch);
        job->watch = NULL;
    }
    hbr_job_finish(job, reply);
}

void hbr_key_commands_finish(hbr_list *ended)
{
    for (hbr_key_command *command; (command = hbr_key_command_from_link(hbr_list_pop(ended)));) {
        hbr_job *job = command->job;
        job_state *state = job->state;
        command->queue = NULL;
        /* Each key that is written takes a request, so one timeout cannot cover any number. */
        if (!hbr_reply_status(command->reply) && ++state->success_count % KEYS_PER_TIMEOUT == 0)
            hbr_task_report_progress(&job->task);
        if (!--state->pending_count)
            finish_job(job);
    }
}

void hbr_key_command_fail(hbr_key_command *command, const hbr_error *failure, hbr_list *ended)
{
    hbr_reply_free(command->reply);
    command->reply = hbr_reply_new_failure(failure);
    hbr_list_append(ended, &command->link);
}

static void stop_batch(hbr_key_queue *queue)
{
    hbr_snapshot_release(&queue->snapshot);
    if (queue->plan.addition_count)
        hbr_read_plan_release(&queue->plan);
    hbr_task_free_all(&queue->writes);
}

static void free_queue(hbr_map_entry *entry)
{
    hbr_key_queue *queue = HBR_CONTAINER_OF(entry, hbr_key_queue, entry);
    hbr_event_cancel(&queue->event);
    hbr_list_remove(&queue->waiter.link);
    stop_batch(queue);
    free(queue);
}

void hbr_table_free_queues(hbr_table *table)
{
    hbr_map_release(&table->queues, free_queue);
}

static void advance_queue(void *arg)
{
    hbr_key_queue *queue = arg;
    if (!queue->waiting.count) {
        hbr_map_remove(&queue->snapshot.table->queues, &queue->entry);
        free_queue(&queue->entry);
    } else if (hbr_table_await(queue->snapshot.table, &queue->waiter)) {
        queue->start_batch(queue);
    }
}

void hbr_key_queue_restart(hbr_key_queue *queue, int64_t delay_us)
{
    stop_batch(queue);
    for (hbr_key_command *command; (command = hbr_key_command_from_link(queue->active.last));) {
        hbr_reply_free(command->reply);
        command->reply = NULL;
        command->has_effect = false;
        hbr_list_prepend(&queue->waiting, &command->link);
    }
    hbr_event_queue *events = &hbr_key_queue_get_loop(queue)->run.events;
    if (delay_us)
        hbr_event_schedule_at(events, &queue->event, hbr_now() + delay_us, advance_queue, queue);
    else if (queue->waiting.count) /* Callers that just got replies can join the next batch. */
        hbr_event_schedule_last(events, &queue->event, advance_queue, queue);
    else
        hbr_event_schedule_soon(events, &queue->event, advance_queue, queue);
}

static void handle_wait_end(hbr_table_waiter *waiter, const hbr_error *failure)
{
    hbr_key_queue *queue = HBR_CONTAINER_OF(waiter, hbr_key_queue, waiter);
    hbr_list ended = {0};
    while (failure && queue->waiting.first)
        hbr_key_command_fail(hbr_key_command_from_link(queue->waiting.first), failure, &ended);
    hbr_key_queue_restart(queue, 0);
    hbr_key_commands_finish(&ended);
}

static void renew_timeouts(hbr_table_waiter *waiter)
{
    HBR_LIST_EACH (link, &HBR_CONTAINER_OF(waiter, hbr_key_queue, waiter)->waiting)
        hbr_task_report_progress(&hbr_key_command_from_link(link)->job->task);
}

/* NULL if memory ran out. */
static hbr_key_queue *find_or_add_queue(hbr_table *table, hbr_bytes key,
                                        hbr_batch_start_fn *start_batch)
{
    hbr_buffer *scratch = &table->hbase->run.scratch;
    hbr_buffer_clear(scratch);
    hbr_add_row_key(scratch, key);
    if (scratch->failed)
        return NULL;
    hbr_bytes row_key = hbr_buffer_get_bytes(scratch);
    hbr_map_entry *entry = hbr_map_find(&table->queues, row_key);
    if (entry)
        return HBR_CONTAINER_OF(entry, hbr_key_queue, entry);
    hbr_key_queue *queue = malloc(sizeof *queue + row_key.size);
    if (!queue)
        return NULL;
    row_key.data = memcpy(queue + 1, row_key.data, row_key.size);
    *queue = (hbr_key_queue){.entry.key = row_key,
                             .waiter = {.done = handle_wait_end, .progress = renew_timeouts},
                             .start_batch = start_batch,
                             .snapshot = {.table = table, .row_key = row_key}};
    hbr_map_add(&table->queues, &queue->entry);
    hbr_event_schedule_soon(&table->hbase->loop->run.events, &queue->event, advance_queue, queue);
    return queue;
}

static void free_watch(hbr_watch *watch)
{
    free(HBR_CONTAINER_OF(watch, hbr_key_watch, watch));
}

static bool add_watch(hbr_job *job)
{
    hbr_key_watch *watch = malloc(sizeof *watch);
    if (watch) {
        *watch = (hbr_key_watch){.watch.free = free_watch};
        job->watch = &watch->watch;
    }
    return watch != NULL;
}

void hbr_key_job_start(hbr_hbase_backend *hbase, hbr_job *job, hbr_batch_start_fn *start_batch)
{
    const size_t count = job->is_atomic ? 1 : hbr_command_count_parts(job->commands);
    hbr_table *table = hbr_hbase_get_table(hbase, job->table, NULL);
    job_state *state =
        table ? malloc(sizeof *state + count * (sizeof(hbr_key_command) + sizeof(void *))) : NULL;
    if (!state || (hbr_job_is_watch(job) && !add_watch(job))) {
        free(state);
        hbr_job_finish(job, hbr_reply_new_failure(&hbr_error_no_memory));
        return;
    }
    job->state = state;
    *state = (job_state){.count = count};
    for (size_t i = 0; i < count; i++) {
        hbr_key_command *command = &state->commands[i];
        *command = (hbr_key_command){.job = job, .part = hbr_command_get_part(job->commands, i)};
        command->queue = find_or_add_queue(table, command->part.args[0], start_batch);
        if (command->queue) {
            hbr_list_append(&command->queue->waiting, &command->link);
            state->pending_count++;
        } else {
            command->reply = hbr_reply_new_failure(&hbr_error_no_memory);
        }
    }
    if (!state->pending_count)
        finish_job(job);
}

void hbr_key_queue_explain(const hbr_key_queue *queue, hbr_error *error)
{
    const hbr_row_snapshot *snapshot = &queue->snapshot;
    if (error->cause != HBR_CAUSE_TIMEOUT)
        return;
    if (queue->waiter.link.list)
        hbr_table_explain(snapshot->table, error);
    else if (queue->conflict_count > 2)
        hbr_fail(error, error->status, error->cause,
                 "%s: other writers changed the key first %u times", error->message,
                 queue->conflict_count);
    else if (queue->writes.first)
        hbr_task_explain(hbr_task_from_link(queue->writes.first), error);
    else if (snapshot->read)
        hbr_task_explain(&(snapshot->page ? snapshot->page : snapshot->read)->task, error);
}

/* Only a batch's last write changes what commands see. It has a client once it has started. */
static bool may_have_written(const hbr_key_queue *queue)
{
    const hbr_op *last = queue->writes.last ? hbr_write_from_link(queue->writes.last) : NULL;
    return last && last->client && hbr_task_may_have_written(&last->task);
}

static void abort_command(hbr_key_command *command, const hbr_error *error)
{
    hbr_key_queue *queue = command->queue;
    const bool is_active = command->link.list == &queue->active;
    hbr_list ended = {0};
    if (is_active || command->link.list == &queue->waiting) {
        hbr_error failure = *error;
        hbr_key_queue_explain(queue, &failure);
        const bool is_sent = command->has_effect && may_have_written(queue);
        failure.status = is_sent ? HBR_UNKNOWN : failure.status;
        hbr_key_command_fail(command, &failure, &ended);
        /* A write that has not been sent must be rebuilt without this command's effect. */
        const bool is_idle = !queue->active.count && !queue->waiting.count;
        if (is_idle || (is_active && (!queue->active.count || (command->has_effect && !is_sent)))) {
            hbr_list_remove(&queue->waiter.link);
            hbr_key_queue_restart(queue, 0);
        }
    } else {
        /* It has its final reply, and was about to end. */
        hbr_list_append(&ended, &command->link);
    }
    hbr_key_commands_finish(&ended);
}

void hbr_key_job_abort(hbr_job *job, const hbr_error *error)
{
    job_state *state = job->state;
    state->pending_count++; /* Keeps `state` until the loop has ended. */
    for (size_t i = state->count; i--;) {
        if (state->commands[i].queue)
            abort_command(&state->commands[i], error);
    }
    finish_job(job);
}
