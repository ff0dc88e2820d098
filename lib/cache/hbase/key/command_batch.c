/* Selects the commands of a batch, reads what they plan to read, and evaluates them. */
#include "cache/hbase/key/command_batch.h"

#include "cache/hbase/key/commit.h"
#include "cache/hbase/key/outcome.h"
#include "cache/hbase/key/prediction.h"
#include "cache/hbase/key/rewrite.h"

/* Limits on what is added to a batch's first command, so that its requests and URL stay small. */
enum {
    MAX_COMMANDS = 1024,
    MAX_ARGUMENT_BYTES = 4 * 1024 * 1024,
    MAX_COLUMN_BYTES = 24 * 1024,
    COLUMN_OVERHEAD_BYTES = 8
};

typedef struct batch_size {
    size_t command_count, argument_bytes, column_bytes;
} batch_size;

/* A key's state while a batch's commands are applied to it. */
typedef struct evaluation {
    hbr_key_queue *queue;
    hbr_key key;
    hbr_eval_env env;
    hbr_list ended;  /* Commands whose replies need no write. */
    bool has_effect; /* Some command has changed `key`. */
    bool is_out_of_memory;
} evaluation;

static hbr_key_command *get_first_active(const hbr_key_queue *queue)
{
    return hbr_key_command_from_link(queue->active.first);
}

static const hbr_command *get_commands(const hbr_key_command *command, size_t *count)
{
    *count = command->job->is_atomic ? command->job->count : 1;
    return command->job->is_atomic ? command->job->commands : &command->part;
}

static bool is_paged(const hbr_key_command *command)
{
    return !command->job->is_atomic && hbr_command_has_flag(&command->part, HBR_FLAG_PAGED);
}

/* Adds `command` to `size`, and returns whether the batch may hold it. The first always fits. */
static bool admit_command(batch_size *size, const hbr_key_command *command)
{
    size_t count;
    const hbr_command *commands = get_commands(command, &count);
    for (const hbr_command *part = commands; part < commands + count; part++) {
        for (size_t i = 0; i < part->count; i++)
            size->argument_bytes += part->args[i].size;
        for (size_t i = 0, field_count = hbr_command_count_fields(part); i < field_count; i++)
            size->column_bytes += hbr_command_get_field(part, i).size + COLUMN_OVERHEAD_BYTES;
    }
    const bool is_first = !size->command_count;
    const bool is_unbatched =
        command->is_unbatched || command->job->if_never_written || is_paged(command);
    size->command_count += is_unbatched ? MAX_COMMANDS : 1;
    return is_first ||
           (size->command_count <= MAX_COMMANDS && size->argument_bytes <= MAX_ARGUMENT_BYTES &&
            size->column_bytes <= MAX_COLUMN_BYTES);
}

/* Adds what `command` needs to `plan`, and returns whether that has grown. */
static bool plan_command(hbr_read_plan *plan, const hbr_key_command *command, const hbr_key *loaded)
{
    const size_t addition_count = plan->addition_count;
    size_t count;
    const hbr_command *commands = get_commands(command, &count);
    for (const hbr_command *part = commands; part < commands + count; part++) {
        if (part->spec->plan_read)
            part->spec->plan_read(part, loaded, plan);
    }
    return plan->addition_count != addition_count;
}

static bool plan_batch(hbr_key_queue *queue, const hbr_key *loaded)
{
    bool has_grown = false;
    HBR_LIST_EACH (link, &queue->active)
        has_grown |= plan_command(&queue->plan, hbr_key_command_from_link(link), loaded);
    return has_grown;
}

static hbr_reply *evaluate_part(evaluation *state, const hbr_command *part, bool is_atomic)
{
    const hbr_row_snapshot *snapshot = &state->queue->snapshot;
    if (state->is_out_of_memory)
        return NULL;
    if (hbr_command_has_flag(part, HBR_FLAG_ADOPTS) && snapshot->has_all_columns &&
        !snapshot->header_cell && !state->key.change_count)
        hbr_snapshot_adopt_cells(snapshot, &state->key, part->spec->type);
    hbr_reply *reply = (is_atomic ? hbr_eval_all_parts : hbr_eval)(&state->key, part, &state->env);
    state->is_out_of_memory = !reply;
    return reply;
}

/* The key's version as a WATCH at this point of the batch sees it. */
static hbr_key_watch get_version(const evaluation *state, hbr_watch watch)
{
    const hbr_row_snapshot *snapshot = &state->queue->snapshot;
    return (hbr_key_watch){
        .watch = watch,
        .write_id = snapshot->header_cell ? snapshot->header.ids[0] : (uint64_t)HBR_ID_NO_HEADER,
        .was_alive = state->key.type != HBR_KEY_NONE,
        /* The batch's write corrects this for a WATCH that no command with an effect follows. */
        .is_invalidated = state->has_effect};
}

/* The batch's check-and-put on the header makes this check atomic with the transaction. */
static bool is_watch_violated(const evaluation *state, const hbr_key_watch *watch)
{
    const hbr_key_watch current = get_version(state, watch->watch);
    return watch->is_invalidated || current.is_invalidated || watch->write_id != current.write_id ||
           watch->was_alive != current.was_alive;
}

static hbr_reply *compute_reply(evaluation *state, const hbr_key_command *command)
{
    const hbr_job *job = command->job;
    hbr_key_watch *watch = hbr_key_command_get_watch(command);
    if (job->if_never_written && state->queue->snapshot.header_cell)
        return hbr_reply_new_nil();
    if (!job->is_atomic) {
        hbr_reply *reply = evaluate_part(state, &command->part, false);
        if (watch && hbr_job_is_watch(job))
            *watch = get_version(state, watch->watch);
        return reply;
    }
    if (watch && is_watch_violated(state, watch))
        return hbr_reply_new_nil();
    hbr_reply *replies = hbr_reply_new_array(job->count);
    state->is_out_of_memory |= !replies;
    for (size_t i = 0; !state->is_out_of_memory && i < job->count; i++)
        hbr_reply_set(replies, i, evaluate_part(state, &job->commands[i], true));
    return replies;
}

/* Makes `command` active, or ends it if the key is still as a real read has found it. */
static void evaluate_command(evaluation *state, hbr_key_command *command)
{
    hbr_key_queue *queue = state->queue;
    hbr_key *key = &state->key;
    const size_t change_count = key->change_count;
    hbr_reply_free(command->reply);
    command->reply = compute_reply(state, command);
    if (command->job->writes_deleted_header && queue->snapshot.read && !key->type &&
        !key->change_count)
        hbr_key_remove(key);
    command->has_effect = key->change_count != change_count;
    state->has_effect |= command->has_effect;
    if (!key->change_count && !state->is_out_of_memory && !queue->snapshot.is_predicted)
        hbr_list_append(&state->ended, &command->link);
    else if (command->link.list != &queue->active)
        hbr_list_append(&queue->active, &command->link);
}

/*
 * An extension that is in flight would revive a key whose header has merely expired. Replacing the
 * header fails that write's condition, so it comes before any reply that shows the key as absent.
 */
static bool must_delete_expired_header(const hbr_key_queue *queue, int64_t now)
{
    const hbr_header *header = &queue->snapshot.header;
    return header->type != HBR_KEY_NONE && !hbr_header_is_alive(header, now) &&
           hbr_table_is_writable(queue->snapshot.table) && !queue->is_write_refused;
}

static void evaluate_commands(evaluation *state)
{
    hbr_key_queue *queue = state->queue;
    if (must_delete_expired_header(queue, state->env.now_ms))
        hbr_key_remove(&state->key);
    batch_size size = {0};
    HBR_LIST_EACH (link, &queue->active) {
        if (state->is_out_of_memory)
            break;
        admit_command(&size, hbr_key_command_from_link(link));
        evaluate_command(state, hbr_key_command_from_link(link));
    }
    /* Commands that arrived after the read began may use it too, because the write checks it. */
    while (state->key.change_count && !state->is_out_of_memory && queue->waiting.first) {
        hbr_key_command *late = hbr_key_command_from_link(queue->waiting.first);
        if (!admit_command(&size, late) || plan_command(&queue->plan, late, &state->key))
            break;
        evaluate_command(state, late);
    }
}

static void read_row(hbr_key_queue *queue, bool names_only);

static void read_all_columns(hbr_key_queue *queue, bool names_only)
{
    HBR_LIST_EACH (link, &queue->active)
        hbr_key_command_from_link(link)->has_effect = false;
    hbr_read_plan_add_all(&queue->plan);
    read_row(queue, names_only);
}

static int64_t get_latest_deadline(const hbr_key_queue *queue)
{
    int64_t deadline = 0;
    HBR_LIST_EACH (link, &queue->active) {
        const hbr_task *task = &hbr_key_command_from_link(link)->job->task;
        deadline = hbr_max(deadline, hbr_task_get_deadline(task));
    }
    return deadline;
}

/* Starts the next step towards storing a changed key. Returns false if memory ran out. */
static bool store_key(const evaluation *state)
{
    hbr_key_queue *queue = state->queue;
    const hbr_row_snapshot *snapshot = &queue->snapshot;
    const hbr_key *key = &state->key;
    const hbr_rewrite_urgency urgency =
        hbr_types[key->type].has_columns && !key->replaces_columns && snapshot->header_cell
            ? hbr_rewrite_get_urgency(&snapshot->table->settings, &snapshot->header, key->expire_at)
            : HBR_REWRITE_NOT_NEEDED;
    if (urgency == HBR_REWRITE_REQUIRED) {
        if (!hbr_rewrite_start(snapshot->table, snapshot->row_key, &queue->waiter))
            return false;
        hbr_key_queue_restart(queue, 0);
        hbr_event_cancel(&queue->event); /* The rewrite's end starts the next batch. */
        return true;
    }
    if (key->replaces_columns && !snapshot->has_all_columns) {
        read_all_columns(queue, hbr_snapshot_has_only_stale_cells(snapshot, state->env.now_ms));
        return true;
    }
    const hbr_commit commit = {snapshot, key, state->env.now_ms, queue->read_at_ms,
                               get_latest_deadline(queue)};
    if (!hbr_commit_build_writes(&commit, &queue->writes))
        return false;
    queue->evaluated_at_ms = state->env.now_ms;
    queue->starts_rewrite = urgency == HBR_REWRITE_SOON;
    hbr_command_batch_write(queue);
    return true;
}

static void handle_page(hbr_op *page, void *arg);

static void read_planned_columns(hbr_key_queue *queue)
{
    hbr_row_snapshot *snapshot = &queue->snapshot;
    if (queue->plan.all_columns || !queue->plan.page_size)
        read_row(queue, false);
    else if (hbr_snapshot_build_page(snapshot, &queue->plan))
        hbr_op_start(snapshot->table->hbase->client, snapshot->page, handle_page, queue);
    else
        read_all_columns(queue, false);
}

/* Advances the batch before it ends any command, because a job's owner may act on the queue. */
static void evaluate_batch(hbr_key_queue *queue)
{
    hbr_table *table = queue->snapshot.table;
    const hbr_header *header = &queue->snapshot.header;
    evaluation state = {.queue = queue,
                        .env = {hbr_table_get_time(table), table->settings.max_ttl_seconds * 1000}};
    hbr_snapshot_load_key(&queue->snapshot, &state.key, state.env.now_ms);
    if (hbr_header_is_alive(header, queue->read_at_ms) &&
        !hbr_header_is_alive(header, state.env.now_ms)) {
        /* Another client may have extended the key between the read and its expiry. */
        hbr_key_queue_restart(queue, 0);
    } else if (plan_batch(queue, &state.key)) {
        read_planned_columns(queue);
    } else {
        evaluate_commands(&state);
        if (state.is_out_of_memory || (state.key.change_count && !store_key(&state))) {
            while (queue->active.first)
                hbr_key_command_fail(get_first_active(queue), &hbr_error_no_memory, &state.ended);
            hbr_key_queue_restart(queue, 0);
        } else if (!state.key.change_count) {
            hbr_key_queue_restart(queue, 0);
        }
    }
    hbr_key_release(&state.key);
    hbr_key_commands_finish(&state.ended);
}

static void handle_page(hbr_op *page, void *arg)
{
    hbr_key_queue *queue = arg;
    if (hbr_is_failure(page->task.status))
        hbr_command_batch_fail(queue, hbr_op_error(page));
    else if (hbr_snapshot_is_page_valid(&queue->snapshot))
        evaluate_batch(queue);
    else
        read_all_columns(queue, false);
}

static bool starts_with_write(const hbr_key_queue *queue)
{
    return hbr_job_is_write(get_first_active(queue)->job);
}

static void handle_row(hbr_op *read, void *arg)
{
    hbr_key_queue *queue = arg;
    hbr_row_snapshot *snapshot = &queue->snapshot;
    hbr_error error;
    if (hbr_is_failure(read->task.status)) {
        hbr_command_batch_fail(queue, hbr_op_error(read));
        return;
    }
    if (hbr_snapshot_decode_header(snapshot, &error) != HBR_OK) {
        hbr_command_batch_fail(queue, &error);
        return;
    }
    if (starts_with_write(queue))
        hbr_prediction_compare(snapshot);
    if (snapshot->has_names_only && !hbr_snapshot_has_only_stale_cells(snapshot, queue->read_at_ms))
        read_row(queue, false);
    else
        evaluate_batch(queue);
}

static void handle_no_memory(void *arg)
{
    hbr_command_batch_fail(arg, &hbr_error_no_memory);
}

static void read_row(hbr_key_queue *queue, bool names_only)
{
    hbr_row_snapshot *snapshot = &queue->snapshot;
    hbr_snapshot_build_read(snapshot, &queue->plan, names_only);
    queue->read_at_ms = hbr_table_get_time(snapshot->table);
    if (!snapshot->read)
        hbr_event_schedule_soon(&hbr_key_queue_get_loop(queue)->run.events, &queue->event,
                                handle_no_memory, queue);
    else if (!snapshot->has_all_columns && starts_with_write(queue) &&
             hbr_prediction_apply(snapshot, &queue->read_at_ms))
        evaluate_batch(queue);
    else
        hbr_op_start(snapshot->table->hbase->client, snapshot->read, handle_row, queue);
}

void hbr_command_batch_start(hbr_key_queue *queue)
{
    batch_size size = {0};
    while (queue->waiting.first &&
           admit_command(&size, hbr_key_command_from_link(queue->waiting.first)))
        hbr_list_append(&queue->active, queue->waiting.first);
    const hbr_key_command *first = get_first_active(queue);
    if (first->part.spec->plan_read)
        hbr_arena_init_with_buffer(&queue->plan.arena, queue->plan_memory,
                                   sizeof queue->plan_memory);
    queue->plan.allows_page = is_paged(first);
    plan_batch(queue, NULL);
    if (!first->job->if_never_written) {
        read_row(queue, false);
    } else if (!first->job->is_atomic && hbr_command_is_blind(&first->part) &&
               !queue->conflict_count && queue->snapshot.table->settings.client_timestamps) {
        /* This SET needs no read: its write is conditional on the header's absence. */
        queue->read_at_ms = hbr_table_get_time(queue->snapshot.table);
        evaluate_batch(queue);
    } else {
        read_all_columns(queue, false);
    }
}
