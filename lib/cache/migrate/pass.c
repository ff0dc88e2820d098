#include "cache/migrate/pass.h"

#include "cache/command/glob.h"
#include "cache/command/key_iterator.h"
#include "cache/migrate/adaptive_group.h"
#include "cache/redis/backend.h"
#include "loop/progress.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    MAX_RUNNING = 4096,
    MAX_ITEM_BYTES = 16 * 1024 * 1024, /* Bounds the keys that are delayed. */
    MAX_NOTE_BYTES = 1024 * 1024,      /* No key starts while this much is undelivered. */
    MAX_QUOTED_KEY_BYTES = 100
};
#define PROGRESS_INTERVAL_US (100 * HBR_MS)
#define MAX_BURST_US (10 * HBR_MS) /* Of the rate limit's allowance, after a stall. */
#define NS_PER_US INT64_C(1000)

static const hbr_retry_policy RETRY_POLICY = {.max_attempts = 3,
                                              .base_delay_us = 100 * HBR_MS,
                                              .max_delay_us = 200 * HBR_MS,
                                              .fixed_delay_us = 375 * HBR_MS};
static const hbr_error STOPPED = {HBR_NOT_APPLIED, HBR_CAUSE_CANCELLED, "stopped before the end"};

/* In a buffer of notes, it is followed by the key and the NUL-terminated detail. */
typedef struct note_header {
    hbr_migration_note note;
    size_t key_size;
} note_header;

typedef struct hbr_pass {
    hbr_task task;
    hbr_migration_run *run;
    const hbr_pass_spec *spec;
    bool is_over_target;
    hbr_key_iterator iterator;
    bool matches_locally; /* The backend cannot apply the pattern. */
    hbr_buffer name;      /* Scratch. */
    hbr_adaptive_group items;
    size_t item_bytes;
    int64_t next_start_ns; /* By hbr_now(). */
    hbr_buffer notes;

    /* The caller's thread uses these while the loop runs. */
    hbr_buffer collected_notes;
    pid_t process;
    bool is_stopped;
} hbr_pass;

static hbr_pass *get_pass(hbr_task *task)
{
    return HBR_CONTAINER_OF(task, hbr_pass, task);
}

static hbr_item *get_item(hbr_task *task)
{
    return HBR_CONTAINER_OF(task, hbr_item, task);
}

void hbr_item_fail_pass(hbr_item *item, const hbr_error *error)
{
    hbr_task_finish_as(&item->pass->task, error);
}

void hbr_item_add_note(const hbr_item *item, hbr_migration_note note, const char *detail)
{
    hbr_buffer *notes = &item->pass->notes;
    const note_header header = {note, item->copy.key.size};
    const size_t detail_size = strlen(detail) + 1;
    if (!item->run->settings.note ||
        !hbr_buffer_reserve(notes, sizeof header + header.key_size + detail_size))
        return;
    hbr_buffer_add(notes, hbr_mem(&header, sizeof header));
    hbr_buffer_add(notes, item->copy.key);
    hbr_buffer_add(notes, hbr_mem(detail, detail_size));
}

void hbr_item_finish(hbr_item *item, uint64_t *count)
{
    if (count) {
        ++*count;
        item->run->counts.keys++;
    }
    hbr_task_finish(&item->task, HBR_OK);
}

bool hbr_item_retry(hbr_item *item, const hbr_retry_policy *policy, unsigned *attempt_count)
{
    if (!hbr_retry_get_delay(policy, attempt_count, &item->task.loop->run.random, &item->delay_us))
        return false;
    item->is_delayed = true;
    hbr_task_finish(&item->task, HBR_OK);
    return true;
}

static void prepend_key(hbr_error *error, hbr_bytes key)
{
    hbr_fail(error, error->status, error->cause, "'%.*s%s': %s",
             (int)hbr_min((int64_t)key.size, MAX_QUOTED_KEY_BYTES), key.data,
             key.size > MAX_QUOTED_KEY_BYTES ? "..." : "", error->message);
}

static void skip_key(hbr_item *item, hbr_error *reason, uint64_t *count)
{
    prepend_key(reason, item->copy.key);
    if (!item->run->first_skip.status)
        item->run->first_skip = *reason;
    hbr_item_finish(item, count);
}

bool hbr_item_handle_failure(hbr_item *item, const hbr_task *child)
{
    if (!child->status && !item->copy.state.is_unsupported)
        return false;
    hbr_error error = *hbr_task_get_error(child);
    item->has_failed = error.status;
    if (!error.status) {
        hbr_item_add_note(item, HBR_NOTE_OTHER_TYPE, item->copy.unsupported_type);
        hbr_fail(&error, HBR_REFUSED, HBR_CAUSE_UNSUPPORTED,
                 "in Redis it is a %s, which the cache cannot represent",
                 item->copy.unsupported_type);
        skip_key(item, &error, &item->run->counts.other_types);
    } else if (error.status == HBR_REFUSED && error.cause == HBR_CAUSE_LIMIT) {
        hbr_item_add_note(item, HBR_NOTE_REFUSED, error.message);
        skip_key(item, &error, &item->run->counts.refused);
    } else if (error.status == HBR_REFUSED ||
               !hbr_item_retry(item, &RETRY_POLICY, &item->failure_count)) {
        prepend_key(&error, item->copy.key);
        hbr_fail(&error, error.status, error.cause, "stopped at the key %s", error.message);
        hbr_item_fail_pass(item, &error);
    }
    return true;
}

static void end_delay(hbr_task *task)
{
    hbr_task_finish(task, HBR_OK);
}

static void start_item(hbr_task *task)
{
    hbr_item *item = get_item(task);
    item->started_at = hbr_now();
    item->has_failed = false;
    if (item->is_delayed)
        hbr_task_sleep(task, item->delay_us, end_delay);
    else
        item->pass->spec->start_attempt(item);
}

static void free_item(hbr_task *task)
{
    hbr_item *item = get_item(task);
    item->pass->item_bytes -= item->pass->spec->item_size + item->copy.key.size;
    free(item);
}

/* Returns false if memory ran out. */
static bool add_item(hbr_pass *pass, hbr_bytes key)
{
    static const hbr_task_ops ops = {.start = start_item, .free = free_item};
    const size_t size = pass->spec->item_size;
    hbr_item *item = calloc(1, size + key.size);
    if (!item)
        return false;
    item->task.ops = &ops;
    item->pass = pass;
    item->run = pass->run;
    item->is_from_target = pass->is_over_target;
    item->copy.key = hbr_mem(memcpy((char *)item + size, key.data, key.size), key.size);
    pass->item_bytes += size + key.size;
    const uint32_t rate = pass->run->settings.keys_per_second;
    if (rate)
        pass->next_start_ns = hbr_max(pass->next_start_ns, (hbr_now() - MAX_BURST_US) * NS_PER_US) +
                              HBR_SECOND * NS_PER_US / rate;
    hbr_task_group_add(&pass->items.tasks, &item->task);
    return true;
}

static bool is_selected(hbr_pass *pass, hbr_bytes key)
{
    if (!pass->matches_locally)
        return true;
    pass->name.size = 0;
    hbr_buffer_add(&pass->name, pass->run->settings.prefix);
    hbr_buffer_add(&pass->name, key);
    return hbr_glob_match(pass->run->settings.pattern, hbr_buffer_get_bytes(&pass->name));
}

static hbr_task_done_fn handle_page;

static void advance_pass(hbr_task *task)
{
    hbr_pass *pass = get_pass(task);
    bool has_memory = !pass->notes.failed;
    hbr_adaptive_group_update(&pass->items, MAX_RUNNING);
    while (has_memory && !hbr_adaptive_group_is_full(&pass->items) &&
           pass->item_bytes < MAX_ITEM_BYTES && pass->notes.size < MAX_NOTE_BYTES) {
        const int64_t delay_us = pass->next_start_ns / NS_PER_US - hbr_now();
        hbr_bytes key;
        if (delay_us > 0) {
            hbr_task_sleep(task, delay_us, advance_pass);
            break;
        }
        if (!hbr_key_iterator_next(&pass->iterator, &key)) {
            hbr_key_iterator_fetch(&pass->iterator, task, handle_page, pass);
            break;
        }
        has_memory = (!is_selected(pass, key) || add_item(pass, key)) && !pass->name.failed;
    }
    if (!has_memory)
        hbr_task_finish_as(task, &hbr_error_no_memory);
    else if (!pass->item_bytes && hbr_key_iterator_has_ended(&pass->iterator))
        hbr_task_finish(task, HBR_OK);
}

static void handle_page(hbr_task *task, void *arg)
{
    hbr_pass *pass = arg;
    if (task->status)
        hbr_task_finish_as(&pass->task, hbr_task_get_error(task));
    else
        advance_pass(&pass->task);
}

static void handle_delay(hbr_task *task, void *arg)
{
    hbr_pass *pass = arg;
    get_item(task)->is_delayed = false;
    hbr_task_group_add(&pass->items.tasks, task);
}

static void handle_attempt(hbr_task *task, void *arg)
{
    hbr_pass *pass = arg;
    const hbr_item *item = get_item(task);
    hbr_adaptive_group_add_sample(&pass->items, item->started_at, item->copy.max_size,
                                  item->has_failed);
    if (item->is_delayed)
        hbr_task_spawn(&pass->task, task, handle_delay, pass);
    else
        hbr_task_free(task);
    advance_pass(&pass->task);
}

static void stop_pass(hbr_task *task)
{
    hbr_task_free_all(&get_pass(task)->items.tasks.waiting);
}

static void collect_results(hbr_pass *pass)
{
    const hbr_buffer delivered = pass->collected_notes;
    pass->collected_notes = pass->notes;
    pass->notes = delivered;
    pass->notes.failed |= pass->collected_notes.failed;
    *pass->run->reported_counts = pass->run->counts;
}

static void collect_progress(void *arg)
{
    hbr_pass *pass = arg;
    collect_results(pass);
    if (pass->task.is_running)
        advance_pass(&pass->task);
}

/* Returns false in the child of a fork by the callback, where it delivers no further note. */
static bool deliver_notes(hbr_pass *pass)
{
    const hbr_migration_settings *settings = &pass->run->settings;
    for (size_t offset = 0; offset < pass->collected_notes.size;) {
        note_header header;
        memcpy(&header, pass->collected_notes.data + offset, sizeof header);
        const char *key = pass->collected_notes.data + offset + sizeof header;
        const char *detail = key + header.key_size;
        offset += sizeof header + header.key_size + strlen(detail) + 1;
        settings->note(header.note, hbr_mem(key, header.key_size), detail, settings->arg);
        if (getpid() != pass->process)
            return false;
    }
    pass->collected_notes.size = 0;
    return true;
}

static bool report_progress(void *arg)
{
    hbr_pass *pass = arg;
    const hbr_migration_settings *settings = &pass->run->settings;
    pass->is_stopped =
        !deliver_notes(pass) ||
        (settings->progress && !settings->progress(pass->run->reported_counts, settings->arg));
    return !pass->is_stopped;
}

/* A backend matches names without the prefix, so it can take only a pattern that starts with it. */
static bool select_pattern(hbr_pass *pass)
{
    const hbr_migration_settings *settings = &pass->run->settings;
    hbr_arena arena = {0};
    const hbr_bytes prefix =
        pass->run->matches_table_names ? hbr_str("") : hbr_glob_escape(&arena, settings->prefix);
    pass->matches_locally = !hbr_bytes_starts_with(settings->pattern, prefix);
    pass->iterator.pattern =
        pass->matches_locally ? hbr_str("*") : hbr_bytes_skip(settings->pattern, prefix.size);
    const bool has_memory = !arena.failed;
    hbr_arena_release(&arena);
    return has_memory;
}

hbr_status hbr_pass_run(hbr_migration_run *run, const hbr_pass_spec *spec, bool is_over_target,
                        hbr_error *error)
{
    static const hbr_task_ops ops = {.start = advance_pass, .stop = stop_pass};
    const hbr_table_ref table = is_over_target ? run->target : run->source;
    hbr_pass pass = {.task.ops = &ops,
                     .run = run,
                     .spec = spec,
                     .is_over_target = is_over_target,
                     .iterator = {.table = table,
                                  .page_size = "1000",
                                  .connection_count = hbr_redis_get_connection_count(table.backend),
                                  .retry_policy = &RETRY_POLICY},
                     .items.tasks = {.parent = &pass.task, .done = handle_attempt, .arg = &pass},
                     .process = getpid()};
    if (!select_pattern(&pass))
        return hbr_fail_memory(error);
    const hbr_progress progress = {PROGRESS_INTERVAL_US, collect_progress, report_progress, &pass};
    const hbr_error *refusal = hbr_loop_run_with_progress(
        run->loop, &pass.task, (hbr_timeout){.duration_us = HBR_NEVER}, &progress);
    if (refusal)
        return hbr_fail_as(error, refusal);
    collect_results(&pass);
    const bool is_stopped = !deliver_notes(&pass) || pass.is_stopped;
    const hbr_error *result = hbr_task_get_error(&pass.task);
    const bool has_failed = result->status && result->cause != HBR_CAUSE_CANCELLED;
    hbr_fail_as(error, is_stopped && !has_failed ? &STOPPED : result);
    /* The run can be repeated, whether or not its last writes were applied. */
    if (error->status == HBR_UNKNOWN)
        error->status = HBR_NOT_APPLIED;
    hbr_task_free(&pass.task);
    hbr_buffer_release(&pass.name);
    hbr_buffer_release(&pass.notes);
    hbr_buffer_release(&pass.collected_notes);
    return error->status;
}
