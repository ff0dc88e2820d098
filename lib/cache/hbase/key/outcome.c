#include "cache/hbase/key/outcome.h"

#include "cache/hbase/key/cas.h"
#include "cache/hbase/key/prediction.h"
#include "cache/hbase/key/rewrite.h"
#include "loop/admission.h"

/* Without timestamps the sweep's tombstone would hide a put of the same millisecond. */
#define TOMBSTONE_DELAY_US (2 * HBR_MS)

static const hbr_retry_policy CONFLICT_RETRY = {
    .max_attempts = HBR_UNLIMITED_ATTEMPTS, .base_delay_us = HBR_MS, .max_delay_us = 32 * HBR_MS};

/* A command without effect cannot run again once a later one's effect may have been stored. */
static void fail_pipelined_reads(hbr_key_queue *queue, const hbr_error *unknown, hbr_list *ended)
{
    hbr_error failure = *unknown;
    failure.status = HBR_NOT_APPLIED;
    bool has_later_effect = false;
    for (hbr_link *link = queue->active.last; link;) {
        hbr_key_command *command = hbr_key_command_from_link(link);
        link = link->prev;
        if (has_later_effect && !command->has_effect && command->job->is_pipelined)
            hbr_key_command_fail(command, &failure, ended);
        has_later_effect = has_later_effect || command->has_effect;
    }
}

static void fail_commands(hbr_key_queue *queue, const hbr_error *failure, bool only_with_effect)
{
    const bool table_changed =
        failure->cause == HBR_CAUSE_NO_TABLE || failure->cause == HBR_CAUSE_NO_FAMILY;
    if (table_changed)
        hbr_table_invalidate(queue->snapshot.table);
    /* A refusal may be caused by one command, and must not fail the others. */
    const bool retries_unbatched =
        failure->status == HBR_REFUSED && queue->active.count > 1 && !table_changed;
    hbr_list ended = {0};
    if (failure->status == HBR_UNKNOWN)
        fail_pipelined_reads(queue, failure, &ended);
    HBR_LIST_EACH (link, &queue->active) {
        hbr_key_command *command = hbr_key_command_from_link(link);
        if (retries_unbatched)
            command->is_unbatched = true;
        else if (command->has_effect || !only_with_effect)
            hbr_key_command_fail(command, failure, &ended);
    }
    hbr_key_queue_restart(queue, 0);
    hbr_key_commands_finish(&ended);
}

void hbr_command_batch_fail(hbr_key_queue *queue, const hbr_error *failure)
{
    fail_commands(queue, failure, false);
}

static void start_write(void *arg);

/* A write that needs a key without a header acts at most once, however often it is tried. */
static bool is_first_write(const hbr_key_queue *queue)
{
    return queue->active.count == 1 &&
           hbr_key_command_from_link(queue->active.first)->job->if_never_written;
}

static bool has_command_with_effect(const hbr_key_queue *queue)
{
    HBR_LIST_EACH (link, &queue->active) {
        if (hbr_key_command_from_link(link)->has_effect)
            return true;
    }
    return false;
}

static bool is_command_too_late(const hbr_key_command *command)
{
    return command->has_effect && hbr_admission_is_too_late(&command->job->task);
}

static bool has_late_command(const hbr_key_queue *queue)
{
    HBR_LIST_EACH (link, &queue->active) {
        if (is_command_too_late(hbr_key_command_from_link(link)))
            return true;
    }
    return false;
}

/* A write whose outcome is already unknown can only gain by being sent again. */
static bool is_write_too_late(const hbr_op *write)
{
    return !write->task.wrote && has_late_command(write->task.arg);
}

/* The other commands still have time for a write without the effects of these. */
static void fail_late_commands(hbr_key_queue *queue, const hbr_error *error)
{
    hbr_error failure = *error;
    hbr_key_queue_explain(queue, &failure);
    hbr_list ended = {0};
    HBR_LIST_EACH (link, &queue->active) {
        if (is_command_too_late(hbr_key_command_from_link(link)))
            hbr_key_command_fail(hbr_key_command_from_link(link), &failure, &ended);
    }
    hbr_key_queue_restart(queue, 0);
    hbr_key_commands_finish(&ended);
}

static void handle_write_failure(hbr_key_queue *queue, const hbr_error *error)
{
    if (error->status == HBR_NOT_APPLIED && has_late_command(queue)) {
        fail_late_commands(queue, error);
    } else if (has_command_with_effect(queue)) {
        fail_commands(queue, error, true);
    } else if (error->status == HBR_REFUSED && !queue->is_write_refused) {
        queue->is_write_refused = true;
        hbr_key_queue_restart(queue, 0);
    } else {
        /* The write held no command's effect, so no command's outcome is unknown. */
        hbr_error failure = *error;
        failure.status = error->status == HBR_UNKNOWN ? HBR_NOT_APPLIED : error->status;
        fail_commands(queue, &failure, false);
    }
}

static void finish_batch(hbr_key_queue *queue)
{
    hbr_prediction_save(&queue->snapshot, queue->evaluated_at_ms);
    if (queue->starts_rewrite)
        hbr_rewrite_start(queue->snapshot.table, queue->snapshot.row_key, NULL);
    hbr_list ended = {0};
    hbr_list_splice(&ended, &queue->active);
    queue->conflict_count = 0;
    hbr_key_queue_restart(queue, 0);
    hbr_key_commands_finish(&ended);
}

static void handle_write(hbr_op *write, void *arg)
{
    hbr_key_queue *queue = arg;
    const bool is_last = queue->writes.count == 1;
    const bool is_predicted = queue->snapshot.is_predicted;
    if (is_predicted)
        hbr_prediction_update_score(queue->snapshot.table, write->task.status == HBR_OK);
    if (write->task.status == HBR_OK && is_last) {
        finish_batch(queue);
    } else if (write->task.status == HBR_OK) {
        hbr_op_free(write);
        start_write(queue);
    } else if (write->task.status == HBR_CONDITION_FAILED && is_predicted) {
        hbr_key_queue_restart(queue, 0);
    } else if (write->task.status == HBR_CONDITION_FAILED ||
               (write->task.status == HBR_UNKNOWN && (!is_last || is_first_write(queue)))) {
        hbr_loop *loop = hbr_key_queue_get_loop(queue);
        int64_t delay_us;
        loop->run.stats.conflicts++;
        hbr_retry_get_delay(&CONFLICT_RETRY, &queue->conflict_count, &loop->run.random, &delay_us);
        hbr_key_queue_restart(queue, delay_us);
    } else {
        handle_write_failure(queue, hbr_op_error(write));
    }
}

static void start_write(void *arg)
{
    hbr_key_queue *queue = arg;
    hbr_op *write = hbr_write_from_link(queue->writes.first);
    write->is_too_late = is_write_too_late;
    hbr_op_start(queue->snapshot.table->hbase->client, write, handle_write, queue);
}

/*
 * A WATCH after the batch's last effect has seen the state that the header `write_id` stores. Any
 * earlier one keeps the old id or is invalidated, so its transaction fails. If the write
 * fails, they are all evaluated again.
 */
static void update_watches(const hbr_key_queue *queue, uint64_t write_id)
{
    for (const hbr_key_command *command = hbr_key_command_from_link(queue->active.last);
         command && !command->has_effect; command = hbr_key_command_from_link(command->link.prev)) {
        hbr_key_watch *watch = hbr_key_command_get_watch(command);
        if (watch && hbr_job_is_watch(command->job)) {
            watch->write_id = write_id;
            watch->is_invalidated = false;
        }
    }
}

void hbr_command_batch_write(hbr_key_queue *queue)
{
    hbr_row_snapshot *snapshot = &queue->snapshot;
    const hbr_op *last = hbr_write_from_link(queue->writes.last);
    const hbr_row cells = hbr_cas_get_cells(last);
    update_watches(queue, hbr_cas_get_write_id(last));
    hbr_prediction_prepare(snapshot, &cells);
    if (!snapshot->header_cell && !snapshot->table->settings.client_timestamps)
        hbr_event_schedule_at(&hbr_key_queue_get_loop(queue)->run.events, &queue->event,
                              hbr_now() + TOMBSTONE_DELAY_US, start_write, queue);
    else
        start_write(queue);
}
