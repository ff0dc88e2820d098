#include "cache/migrate/backlog.h"

#include "cache/command/key_iterator.h"
#include "cache/migrate/sync.h"
#include "cache/redis/backend.h"

#include <stdlib.h>

enum {
    MAX_RUNNING = 1024,
    MAX_FLUSH_KEYS = 2048 /* A flush adds no keys to a backlog that has this many. */
};

/* It delays the whole backlog. The option `timeout` ends the retries of each key. */
static const hbr_retry_policy RETRY_POLICY = {.max_attempts = HBR_UNLIMITED_ATTEMPTS,
                                              .base_delay_us = 100 * HBR_MS,
                                              .max_delay_us = 200 * HBR_MS};

/* A key that waits or is being copied. It has one entry, however often it is written meanwhile. */
typedef struct pending_key {
    hbr_map_entry entry; /* Its key is `name`. */
    hbr_link link;
    int64_t failing_since; /* When the first of its failed attempts started, or 0. */
    bool may_have_columns, is_written_again;
    char name[]; /* The table, a NUL byte and the key. */
} pending_key;

typedef struct key_attempt {
    hbr_sync sync;
    hbr_key_copy copy;
    pending_key *key;
    int64_t started_at;
} key_attempt;

typedef struct table_flush {
    hbr_link link;
    hbr_key_iterator iterator;
    char table[];
} table_flush;

static hbr_task_fn advance_backlog;

void hbr_backlog_count_missed(hbr_backlog *backlog, const char *table, const hbr_error *error)
{
    backlog->run.missed_count++;
    if (!backlog->run.has_warned)
        hbr_log(backlog->loop->options, HBR_LOG_WARNING,
                "the mirror is missing writes to table '%s', so it needs a repair: %s", table,
                error->message);
    backlog->run.has_warned = true;
}

static void remove_key(hbr_backlog *backlog, pending_key *key)
{
    hbr_list_remove(&key->link);
    hbr_map_remove(&backlog->run.keys, &key->entry);
    backlog->run.bytes -= sizeof *key + key->entry.key.size;
    free(key);
}

static void fail_key(hbr_backlog *backlog, pending_key *key, const hbr_error *error)
{
    hbr_backlog_count_missed(backlog, key->name, error);
    remove_key(backlog, key);
}

static pending_key *get_first_waiting(const hbr_backlog *backlog)
{
    hbr_link *link = backlog->run.waiting.first;
    return link ? HBR_CONTAINER_OF(link, pending_key, link) : NULL;
}

/* While the loop closes, a failure with no success since it began fails every waiting key. */
static void retry_key(hbr_backlog *backlog, const key_attempt *attempt, const hbr_error *error)
{
    pending_key *key = attempt->key;
    const int64_t since = key->failing_since ? key->failing_since : attempt->started_at;
    const bool is_closing = hbr_loop_is_closing(backlog->loop);
    backlog->run.failure_count++;
    if (error->status == HBR_REFUSED) {
        fail_key(backlog, key, error);
    } else if (hbr_now() - since < backlog->loop->options->timeout && !is_closing) {
        key->failing_since = since;
        hbr_list_prepend(&backlog->run.waiting, &key->link);
        hbr_task_retry(&backlog->run.task, &RETRY_POLICY, &backlog->run.retry_count,
                       advance_backlog);
    } else {
        fail_key(backlog, key, error);
        while (is_closing && backlog->run.last_success_at < since &&
               (key = get_first_waiting(backlog)))
            fail_key(backlog, key, error);
    }
}

/* Advances the running task after the current events, unless it is waiting to retry. */
static void schedule_advance(hbr_task *task)
{
    if (!hbr_event_is_pending(&task->wake))
        hbr_task_sleep(task, 0, advance_backlog);
}

static void handle_attempt(hbr_task *task, void *arg)
{
    hbr_backlog *backlog = arg;
    const key_attempt *attempt = HBR_CONTAINER_OF(task, key_attempt, sync.task);
    pending_key *key = attempt->key;
    hbr_error error = *hbr_task_get_error(task);
    if (!error.status && attempt->copy.state.is_unsupported)
        hbr_fail(&error, HBR_REFUSED, HBR_CAUSE_UNSUPPORTED,
                 "a key in Redis is a %s, which the cache cannot represent",
                 attempt->copy.unsupported_type);
    hbr_adaptive_group_add_sample(&backlog->run.attempts, attempt->started_at,
                                  attempt->copy.max_size, error.status);
    if (error.status && !(error.status == HBR_REFUSED && key->is_written_again)) {
        retry_key(backlog, attempt, &error);
    } else if (attempt->sync.has_converged && !key->is_written_again) {
        remove_key(backlog, key);
    } else {
        key->failing_since = 0;
        hbr_list_append(&backlog->run.waiting, &key->link);
    }
    if (!error.status) {
        backlog->run.write_count++;
        backlog->run.retry_count = 0;
        backlog->run.last_success_at = hbr_now();
        backlog->run.has_warned &= backlog->run.keys.count > 0;
    }
    hbr_task_free(task);
    schedule_advance(&backlog->run.task);
}

static void free_attempt(hbr_task *task)
{
    free(HBR_CONTAINER_OF(task, key_attempt, sync.task));
}

static void start_attempt(hbr_backlog *backlog, pending_key *key)
{
    static const hbr_task_ops ops = {.start = hbr_sync_start, .free = free_attempt};
    key_attempt *attempt = malloc(sizeof *attempt);
    if (!attempt) {
        fail_key(backlog, key, &hbr_error_no_memory);
        return;
    }
    *attempt = (key_attempt){.sync = {.task.ops = &ops,
                                      .copy = &attempt->copy,
                                      .source = {backlog->primary, key->name},
                                      .target = {backlog->secondary, key->name}},
                             .copy = {.key = hbr_bytes_skip(key->entry.key, strlen(key->name) + 1),
                                      .may_have_columns = key->may_have_columns},
                             .key = key,
                             .started_at = hbr_now()};
    key->is_written_again = false;
    hbr_list_remove(&key->link);
    hbr_task_group_add(&backlog->run.attempts.tasks, &attempt->sync.task);
}

static void free_flush(table_flush *flush)
{
    hbr_list_remove(&flush->link);
    hbr_key_iterator_reset(&flush->iterator);
    free(flush);
}

static void handle_flush_page(hbr_task *task, void *arg)
{
    hbr_backlog *backlog = arg;
    table_flush *flush = HBR_CONTAINER_OF(task, table_flush, iterator.task);
    if (task->status) {
        backlog->run.failure_count++;
        hbr_backlog_count_missed(backlog, flush->table, hbr_task_get_error(task));
        free_flush(flush);
    }
    schedule_advance(&backlog->run.task);
}

static bool has_flush_capacity(const hbr_backlog *backlog)
{
    return backlog->run.keys.count < MAX_FLUSH_KEYS &&
           backlog->run.bytes <= (size_t)backlog->loop->options->mirror_backlog / 2;
}

static void add_flushed_keys(hbr_backlog *backlog)
{
    HBR_LIST_EACH (link, &backlog->run.flushes) {
        table_flush *flush = HBR_CONTAINER_OF(link, table_flush, link);
        hbr_key_iterator *iterator = &flush->iterator;
        for (hbr_bytes key; has_flush_capacity(backlog) && hbr_key_iterator_next(iterator, &key);)
            hbr_backlog_add(backlog, flush->table, key, false);
        if (!hbr_key_iterator_has_ended(iterator)) {
            hbr_key_iterator_fetch(iterator, &backlog->run.task, handle_flush_page, backlog);
            return;
        }
        free_flush(flush);
    }
}

static bool has_work(const hbr_backlog *backlog)
{
    return backlog->run.keys.count || backlog->run.flushes.count;
}

static void advance_backlog(hbr_task *task)
{
    hbr_backlog *backlog = HBR_CONTAINER_OF(task, hbr_backlog, run.task);
    add_flushed_keys(backlog);
    hbr_adaptive_group_update(&backlog->run.attempts, MAX_RUNNING);
    for (pending_key *key;
         !hbr_adaptive_group_is_full(&backlog->run.attempts) && (key = get_first_waiting(backlog));)
        start_attempt(backlog, key);
    if (!has_work(backlog))
        hbr_task_finish(task, HBR_OK);
}

static void wake_backlog(hbr_backlog *backlog);

static void handle_call_end(hbr_call *call)
{
    hbr_backlog *backlog = HBR_CONTAINER_OF(call, hbr_backlog, run.call);
    backlog->run.has_call = false;
    if (has_work(backlog))
        wake_backlog(backlog);
}

static void wake_backlog(hbr_backlog *backlog)
{
    static const hbr_task_ops ops = {.start = schedule_advance};
    if (backlog->run.task.is_running)
        schedule_advance(&backlog->run.task);
    if (backlog->run.has_call)
        return;
    backlog->run.has_call = true;
    backlog->run.task.ops = &ops;
    backlog->run.attempts.tasks =
        (hbr_task_group){.parent = &backlog->run.task, .done = handle_attempt, .arg = backlog};
    backlog->run.call = (hbr_call){
        .task = &backlog->run.task, .timeout.duration_us = HBR_NEVER, .deliver = handle_call_end};
    hbr_loop_start(backlog->loop, &backlog->run.call);
}

static void add_new_key(hbr_backlog *backlog, hbr_bytes name, bool may_have_columns)
{
    static const hbr_error FULL = {HBR_NOT_APPLIED, HBR_CAUSE_QUEUE_FULL,
                                   "the secondary is further behind than mirror_backlog allows"};
    const size_t size = sizeof(pending_key) + name.size;
    const bool fits = backlog->run.bytes + size <= (size_t)backlog->loop->options->mirror_backlog;
    pending_key *key = fits ? malloc(size) : NULL;
    if (!key) {
        hbr_backlog_count_missed(backlog, name.data, fits ? &hbr_error_no_memory : &FULL);
        return;
    }
    *key = (pending_key){.entry.key = hbr_mem(key->name, name.size),
                         .may_have_columns = may_have_columns};
    memcpy(key->name, name.data, name.size);
    backlog->run.bytes += size;
    hbr_map_add(&backlog->run.keys, &key->entry);
    hbr_list_append(&backlog->run.waiting, &key->link);
    wake_backlog(backlog);
}

void hbr_backlog_add(hbr_backlog *backlog, const char *table, hbr_bytes key, bool may_have_columns)
{
    hbr_buffer *name = &backlog->run.name;
    hbr_buffer_clear(name);
    hbr_buffer_add(name, hbr_mem(table, strlen(table) + 1));
    hbr_buffer_add(name, key);
    hbr_map_entry *existing = hbr_map_find(&backlog->run.keys, hbr_buffer_get_bytes(name));
    if (name->failed)
        hbr_backlog_count_missed(backlog, table, &hbr_error_no_memory);
    else if (existing)
        HBR_CONTAINER_OF(existing, pending_key, entry)->is_written_again = true;
    else
        add_new_key(backlog, hbr_buffer_get_bytes(name), may_have_columns);
}

void hbr_backlog_add_table(hbr_backlog *backlog, const char *table)
{
    wake_backlog(backlog);
    HBR_LIST_EACH (link, &backlog->run.flushes) {
        table_flush *earlier = HBR_CONTAINER_OF(link, table_flush, link);
        if (strcmp(earlier->table, table) == 0) {
            hbr_key_iterator_reset(&earlier->iterator);
            return;
        }
    }
    const size_t size = strlen(table) + 1;
    table_flush *flush = malloc(sizeof *flush + size);
    if (!flush) {
        hbr_backlog_count_missed(backlog, table, &hbr_error_no_memory);
        return;
    }
    *flush = (table_flush){
        .iterator = {.table = {backlog->secondary, flush->table},
                     .pattern = HBR_LITERAL("*"),
                     .page_size = "1000",
                     .connection_count = hbr_redis_get_connection_count(backlog->secondary)}};
    memcpy(flush->table, table, size);
    hbr_list_append(&backlog->run.flushes, &flush->link);
}

void hbr_backlog_release(hbr_backlog *backlog)
{
    hbr_map_release(&backlog->run.keys, NULL);
    hbr_buffer_release(&backlog->run.name);
}
