/* The public calls of a migration: its settings, and opening its two backends for a run. */
#include "cache/migrate/migration.h"

#include "cache/api/open_backend.h"
#include "cache/redis/backend.h"
#include "cache/redis/url.h"
#include "wire/table_name.h"

#include <stdlib.h>

enum {
    DEFAULT_TOLERANCE_MS = 1000
};

struct hbr_migration {
    hbr_arena arena;
    hbr_options *options;
    const char *url, *table, *redis_url;
    bool has_prefix;
    hbr_migration_settings settings;
    hbr_migration_counts counts;
};

static const char *copy_text(hbr_migration *migration, const char *text)
{
    return hbr_arena_copy(&migration->arena, hbr_str(text ? text : "")).data;
}

hbr_migration *hbr_migration_new(const char *url, const char *table, const char *redis_url,
                                 const hbr_options *options)
{
    hbr_migration *migration = calloc(1, sizeof *migration);
    if (!migration)
        return NULL;
    migration->options = hbr_options_copy(options);
    if (migration->options)
        migration->options->sweep = false;
    migration->url = copy_text(migration, url);
    migration->table = copy_text(migration, table);
    migration->redis_url = copy_text(migration, redis_url);
    migration->settings = (hbr_migration_settings){
        .prefix = hbr_str(""), .pattern = hbr_str("*"), .tolerance_ms = DEFAULT_TOLERANCE_MS};
    return migration;
}

void hbr_migration_free(hbr_migration *migration)
{
    if (!migration)
        return;
    hbr_options_free(migration->options);
    hbr_arena_release(&migration->arena);
    free(migration);
}

void hbr_migration_prefix(hbr_migration *migration, hbr_bytes prefix)
{
    if (!migration)
        return;
    migration->settings.prefix = hbr_arena_copy(&migration->arena, prefix);
    migration->has_prefix = true;
}

void hbr_migration_match(hbr_migration *migration, hbr_bytes pattern)
{
    if (migration)
        migration->settings.pattern = hbr_arena_copy(&migration->arena, pattern);
}

void hbr_migration_rate(hbr_migration *migration, uint32_t keys_per_second)
{
    if (migration)
        migration->settings.keys_per_second = keys_per_second;
}

void hbr_migration_tolerance(hbr_migration *migration, uint32_t milliseconds)
{
    if (migration)
        migration->settings.tolerance_ms = milliseconds;
}

void hbr_migration_confirm_deletions(hbr_migration *migration, bool confirmed)
{
    if (migration)
        migration->settings.are_deletions_confirmed = confirmed;
}

void hbr_migration_watch(hbr_migration *migration, hbr_migration_progress_fn *progress,
                         hbr_migration_note_fn *note, void *arg)
{
    if (!migration)
        return;
    migration->settings.progress = progress;
    migration->settings.note = note;
    migration->settings.arg = arg;
}

const hbr_migration_counts *hbr_migration_result(const hbr_migration *migration)
{
    static const hbr_migration_counts none;
    return migration ? &migration->counts : &none;
}

/* Without any prefix, the URL could mean the keys of a cache on it, or the whole database. */
static hbr_status require_prefix(const hbr_migration *migration, hbr_error *error)
{
    hbr_redis_url url = {0};
    hbr_buffer default_prefix = {0};
    hbr_status status =
        hbr_redis_url_parse(&url, migration->redis_url, NULL, migration->options, error);
    if (!status && !url.has_prefix && !migration->has_prefix) {
        hbr_redis_url_append_prefix(&url, hbr_table_get_short_name(migration->table),
                                    &default_prefix);
        const char *text = hbr_buffer_get_text(&default_prefix);
        status = text ? hbr_fail(error, HBR_REFUSED, HBR_CAUSE_ARGUMENT,
                                 "the Redis URL has no prefix, which is ambiguous: add "
                                 "?prefix=%s for the keys that a cache on this URL uses, or "
                                 "?prefix= for every key of the database under its own name",
                                 text)
                      : hbr_fail_memory(error);
    }
    hbr_buffer_release(&default_prefix);
    hbr_arena_release(&url.arena);
    return status;
}

static hbr_status open_backends(const hbr_migration *migration, hbr_migration_run *run,
                                hbr_error *error)
{
    hbr_table_ref *table = run->is_from_table ? &run->source : &run->target;
    hbr_table_ref *redis = run->is_from_table ? &run->target : &run->source;
    table->name = redis->name = migration->table;
    if (!hbr_is_redis_url(migration->redis_url))
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_ARGUMENT,
                        "the Redis URL must start with redis:// or rediss://");
    if (hbr_table_validate_name(migration->table, error) || require_prefix(migration, error))
        return error->status;
    redis->backend = hbr_redis_open(run->loop, migration->redis_url, &run->settings.prefix, error);
    table->backend = redis->backend ? hbr_backend_open(run->loop, migration->url, error) : NULL;
    return table->backend ? HBR_OK : error->status;
}

static void close_backends(void *arg)
{
    hbr_migration_run *run = arg;
    if (run->source.backend)
        run->source.backend->ops->free(run->source.backend);
    if (run->target.backend)
        run->target.backend->ops->free(run->target.backend);
}

/* Completes `run`, and calls `function` with it on a loop of its own. */
static hbr_status run_migration(hbr_migration *migration, hbr_migration_run *run,
                                hbr_status (*function)(hbr_migration_run *run, hbr_error *error),
                                hbr_error *error)
{
    hbr_error failure;
    if (!migration || !migration->options || migration->arena.failed)
        return hbr_fail_memory(error);
    migration->counts = (hbr_migration_counts){0};
    run->settings = migration->settings;
    run->reported_counts = &migration->counts;
    run->loop = hbr_loop_new(migration->options, &failure);
    if (!run->loop)
        return hbr_fail_as(error, &failure);
    const bool has_failed = open_backends(migration, run, &failure) || function(run, &failure);
    hbr_loop_close(run->loop, close_backends, run);
    return has_failed ? hbr_fail_as(error, &failure) : HBR_OK;
}

static hbr_status copy_keys(hbr_migration *migration, bool is_from_table, unsigned flags,
                            hbr_error *error)
{
    hbr_migration_run run = {.is_from_table = is_from_table};
    if (flags & ~(unsigned)(HBR_COPY_OVERWRITE | HBR_COPY_DRY_RUN))
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_ARGUMENT, "unknown flags %#x", flags);
    if (flags & HBR_COPY_DRY_RUN)
        run.mode = flags & HBR_COPY_OVERWRITE ? HBR_WRITE_DRY_RUN_REPLACE : HBR_WRITE_DRY_RUN;
    else
        run.mode = flags & HBR_COPY_OVERWRITE ? HBR_WRITE_REPLACE : HBR_WRITE_IF_NEW;
    return run_migration(migration, &run, hbr_migration_run_copy, error);
}

hbr_status hbr_migration_import(hbr_migration *migration, unsigned flags, hbr_error *error)
{
    return copy_keys(migration, false, flags, error);
}

hbr_status hbr_migration_export(hbr_migration *migration, unsigned flags, hbr_error *error)
{
    return copy_keys(migration, true, flags, error);
}

hbr_status hbr_migration_verify(hbr_migration *migration, hbr_repair repair, hbr_error *error)
{
    hbr_migration_run run = {.is_from_table = repair == HBR_REPAIR_REDIS,
                             .repairs = repair != HBR_REPAIR_NOTHING};
    if ((unsigned)repair > HBR_REPAIR_REDIS)
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_ARGUMENT, "unknown repair %d", (int)repair);
    return run_migration(migration, &run, hbr_migration_run_verify, error);
}
