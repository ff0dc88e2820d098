/* The Redis backend's operations. A job is one request, unless it iterates over all keys. */
#include "cache/redis/backend.h"
#include "cache/command/info_section.h"
#include "cache/redis/keyspace.h"
#include "cache/redis/router.h"
#include "cache/redis/translate.h"
#include "loop/report.h"
#include "wire/table_name.h"

#include <stdlib.h>

typedef struct redis_backend {
    hbr_backend backend;
    hbr_redis_url url;
    hbr_redis_router router;
    hbr_fork_state fork_state, router_fork_state, connection_fork_state;
    struct {
        hbr_buffer table, prefix; /* Of the last job. */
    } run;
} redis_backend;

static redis_backend *get_redis(hbr_backend *backend)
{
    return HBR_CONTAINER_OF(backend, redis_backend, backend);
}

/* Sets `run.prefix` to the prefix of `table`. */
static hbr_status select_table(redis_backend *redis, const char *table, hbr_error *error)
{
    if (redis->run.table.size && strcmp(redis->run.table.data, table) == 0)
        return HBR_OK;
    if (hbr_table_validate_name(table, error))
        return HBR_REFUSED;
    if (redis->run.table.size && !redis->url.per_table) {
        const char *first = redis->run.table.data;
        if (strcmp(hbr_table_get_short_name(first), hbr_table_get_short_name(table)) == 0)
            return HBR_OK;
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_ARGUMENT,
                        "the tables '%s' and '%s' would share their keys: put {table} in the "
                        "prefix of the Redis URL, or open a cache for each",
                        first, table);
    }
    hbr_buffer_clear(&redis->run.table);
    hbr_buffer_clear(&redis->run.prefix);
    hbr_redis_url_append_prefix(&redis->url, hbr_table_get_short_name(table), &redis->run.prefix);
    hbr_buffer_add_text(&redis->run.table, table);
    if (!redis->run.prefix.failed && hbr_buffer_get_text(&redis->run.table))
        return HBR_OK;
    hbr_buffer_clear(&redis->run.table);
    return hbr_fail_memory(error);
}

static void describe_table(hbr_buffer *lines, const hbr_redis_url *url, const char *table)
{
    hbr_report_add_text(lines, "table", table);
    hbr_buffer_add_text(lines, "prefix:");
    hbr_redis_url_append_prefix(url, hbr_table_get_short_name(table), lines);
    hbr_buffer_add_text(lines, "\r\n");
}

static hbr_reply *build_info(redis_backend *redis, const hbr_job *job)
{
    const hbr_server_clock *clock = &redis->router.shared.run.clock;
    hbr_buffer lines = {0};
    if (hbr_info_begin_section(&lines, job->commands, "Server")) {
        hbr_report_add_text(&lines, "hbrest_version", hbr_version());
        hbr_report_add_text(&lines, "backend", "redis");
        hbr_report_add_text(&lines, "server", redis->url.server);
        hbr_report_add_text(&lines, "database", redis->url.database ? redis->url.database : "0");
    }
    if (hbr_info_begin_section(&lines, job->commands, "Table"))
        describe_table(&lines, &redis->url, job->table);
    if (hbr_info_begin_section(&lines, job->commands, "Clock")) {
        hbr_report_add_text(&lines, "clock_source",
                            clock->source == HBR_CLOCK_LOCAL ? "local" : "server");
        hbr_report_add_number(&lines, "clock_offset_ms", hbr_server_clock_get_skew_ms(clock));
        hbr_report_add_number(&lines, "clock_uncertainty_ms", clock->uncertainty / HBR_MS);
    }
    if (hbr_info_begin_section(&lines, job->commands, "Stats"))
        hbr_report_write(redis->router.shared.loop, &lines);
    hbr_reply *reply = lines.failed ? NULL : hbr_reply_new_string(hbr_buffer_get_bytes(&lines));
    hbr_buffer_release(&lines);
    return hbr_reply_or_no_memory(reply);
}

static void handle_reply(void *arg, hbr_reply *reply)
{
    hbr_job *job = arg;
    redis_backend *redis = get_redis(job->backend);
    const hbr_command_id id = job->commands->spec->id;
    if (id == HBR_CMD_INFO && !hbr_reply_status(reply)) {
        hbr_reply_free(reply);
        reply = build_info(redis, job);
    } else if (id != HBR_CMD_SCAN) {
        reply = hbr_redis_decode(job, reply);
    } else if (select_table(redis, job->table, NULL) == HBR_OK) {
        reply =
            hbr_redis_decode_scan(job->commands, hbr_buffer_get_bytes(&redis->run.prefix), reply);
    } else {
        /* The table was valid at the start, so memory ran out. */
        hbr_reply_free(reply);
        reply = NULL;
    }
    hbr_job_finish(job, reply);
}

static void start_request(redis_backend *redis, hbr_job *job)
{
    hbr_redis_request *request = job->state = hbr_redis_request_new(handle_reply, job);
    if (!request) {
        hbr_job_finish(job, NULL);
        return;
    }
    hbr_reply *invalid = hbr_redis_encode(request, hbr_buffer_get_bytes(&redis->run.prefix), job);
    if (invalid) {
        hbr_redis_request_free(request);
        hbr_job_finish(job, invalid);
    } else {
        hbr_redis_router_send(&redis->router, job);
    }
}

static bool iterates_keys(const hbr_job *job)
{
    return hbr_command_has_flag(job->commands, HBR_FLAG_WHOLE_TABLE) &&
           job->commands->spec->id != HBR_CMD_SCAN;
}

static void start_job(hbr_backend *backend, hbr_job *job)
{
    redis_backend *redis = get_redis(backend);
    hbr_error error;
    if (select_table(redis, job->table, &error))
        hbr_job_finish(job, hbr_reply_new_failure(&error));
    else if (iterates_keys(job))
        hbr_redis_keyspace_start(job, &redis->router.shared.run.connection_count);
    else
        start_request(redis, job);
}

static void abort_job(hbr_backend *backend, hbr_job *job, const hbr_error *reason)
{
    if (iterates_keys(job))
        hbr_redis_keyspace_abort(job, reason);
    else
        hbr_redis_router_abort(&get_redis(backend)->router, job, reason);
}

static bool get_limits(hbr_backend *backend, const char *table, hbr_table_limits *limits)
{
    (void)table;
    const hbr_server_clock *clock = &get_redis(backend)->router.shared.run.clock;
    *limits = (hbr_table_limits){.clock_offset_us = clock->offset};
    return clock->source != HBR_CLOCK_UNSET;
}

static void free_backend(hbr_backend *backend)
{
    redis_backend *redis = get_redis(backend);
    hbr_redis_router_release(&redis->router);
    hbr_arena_release(&redis->url.arena);
    hbr_buffer_release(&redis->run.table);
    hbr_buffer_release(&redis->run.prefix);
    free(redis);
}

static const hbr_backend_ops OPS = {
    .start = start_job, .abort = abort_job, .free = free_backend, .get_limits = get_limits};

const hbr_command_spec *hbr_redis_get_type_check(const hbr_backend *backend)
{
    return backend->ops == &OPS ? &hbr_redis_type_check : NULL;
}

const uint64_t *hbr_redis_get_connection_count(const hbr_backend *backend)
{
    _Static_assert(offsetof(redis_backend, backend) == 0, "`backend` must be the first member");
    if (backend->ops != &OPS)
        return NULL;
    return &((const redis_backend *)backend)->router.shared.run.connection_count;
}

hbr_backend *hbr_redis_open(hbr_loop *loop, const char *url, const hbr_bytes *extra,
                            hbr_error *error)
{
    redis_backend *redis = calloc(1, sizeof *redis);
    if (!redis) {
        hbr_fail_memory(error);
        return NULL;
    }
    redis->backend.ops = &OPS;
    redis->router.shared.loop = loop;
    redis->router.shared.url = &redis->url;
    if (hbr_redis_url_parse(&redis->url, url, extra, loop->options, error)) {
        free_backend(&redis->backend);
        return NULL;
    }
    hbr_loop_add_fork_state(loop, &redis->fork_state, &redis->run, sizeof redis->run);
    hbr_loop_add_fork_state(loop, &redis->router_fork_state, &redis->router.run,
                            sizeof redis->router.run);
    hbr_loop_add_fork_state(loop, &redis->connection_fork_state, &redis->router.shared.run,
                            sizeof redis->router.shared.run);
    return &redis->backend;
}
