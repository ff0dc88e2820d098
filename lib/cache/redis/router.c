#include "cache/redis/router.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    MAX_IDLE_WATCHES = 8
};

typedef struct redis_watch {
    hbr_watch base;
    hbr_link link;
    hbr_redis_router *router;
    pid_t process; /* The child of a fork must not use, or close, its parent's connection. */
    hbr_connection connection;
} redis_watch;

typedef struct ordered_job {
    hbr_link link;
    hbr_redis_router *router;
    hbr_job *job;
    redis_watch *watch; /* NULL for a job that only waits. */
    bool is_started;
    hbr_redis_request *fence; /* A PING behind the earlier jobs on the shared connection. */
    hbr_redis_reply_fn *done; /* The request's own, whose `arg` is `job`. */
} ordered_job;

static bool is_watch_command(const hbr_job *job)
{
    return job->commands->spec->id == HBR_CMD_WATCH;
}

static void close_idle_watches(hbr_redis_router *router, size_t max_idle)
{
    while (router->run.idle_watches.count > max_idle) {
        redis_watch *watch =
            HBR_CONTAINER_OF(hbr_list_pop(&router->run.idle_watches), redis_watch, link);
        hbr_connection_release(&watch->connection);
        free(watch);
    }
}

static void handle_trim(void *router)
{
    close_idle_watches(router, MAX_IDLE_WATCHES);
}

/* Closing is deferred, because this may run inside the connection's parser. */
static void free_watch(hbr_watch *base)
{
    redis_watch *watch = HBR_CONTAINER_OF(base, redis_watch, base);
    hbr_redis_router *router = watch->router;
    if (watch->process != getpid()) {
        free(watch);
        return;
    }
    watch->connection.run.is_pinned = false;
    hbr_list_append(&router->run.idle_watches, &watch->link);
    hbr_event_schedule_soon(&router->shared.loop->run.events, &router->run.trim, handle_trim,
                            router);
}

/* Sends a command without arguments. Returns its request, or NULL if memory ran out. */
static hbr_redis_request *send_command(hbr_connection *connection, const char *name,
                                       hbr_redis_reply_fn *done, void *arg)
{
    hbr_redis_request *request = hbr_redis_request_new(done, arg);
    if (request)
        hbr_resp_begin_command(&request->bytes, 1, name);
    return hbr_connection_send(connection, request) ? request : NULL;
}

/* Returns a watch whose connection watches no key, or NULL if memory ran out. */
static redis_watch *acquire_watch(hbr_redis_router *router)
{
    hbr_link *idle = router->run.idle_watches.last;
    if (idle) {
        redis_watch *watch = HBR_CONTAINER_OF(idle, redis_watch, link);
        if (!send_command(&watch->connection, "UNWATCH", NULL, NULL))
            return NULL;
        hbr_list_remove(idle);
        return watch;
    }
    redis_watch *watch = malloc(sizeof *watch);
    if (watch)
        *watch =
            (redis_watch){.base.free = free_watch,
                          .router = router,
                          .process = getpid(),
                          .connection = {.loop = router->shared.loop, .url = router->shared.url}};
    return watch;
}

/* The commands of a transaction all name one key, so the first command of a job has its keys. */
static bool share_key(const hbr_command *a, const hbr_command *b)
{
    const size_t a_count = hbr_command_count_parts(a), b_count = hbr_command_count_parts(b);
    for (size_t i = 0; i < a_count; i++) {
        const hbr_bytes key = hbr_command_get_part(a, i).args[0];
        for (size_t j = 0; j < b_count; j++) {
            if (hbr_bytes_equal(key, hbr_command_get_part(b, j).args[0]))
                return true;
        }
    }
    return false;
}

/* Whether an ordered job that started before `job` has one of its keys. */
static bool is_blocked(const hbr_redis_router *router, const hbr_job *job)
{
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): remove_entry unlinks what it frees. */
    HBR_LIST_EACH (link, &router->run.ordered_jobs) {
        const hbr_job *earlier = HBR_CONTAINER_OF(link, ordered_job, link)->job;
        if (earlier == job)
            break;
        if (share_key(earlier->commands, job->commands))
            return true;
    }
    return false;
}

static void handle_fence(void *arg, hbr_reply *reply)
{
    ordered_job *entry = arg;
    hbr_reply_free(reply);
    entry->fence = NULL;
    hbr_connection_send(&entry->watch->connection, entry->job->state);
}

static void remove_entry(ordered_job *entry)
{
    hbr_list_remove(&entry->link);
    if (entry->watch && is_watch_command(entry->job) && !entry->job->watch)
        free_watch(&entry->watch->base);
    free(entry);
}

static void start_entry(ordered_job *entry)
{
    hbr_connection *shared = &entry->router->shared;
    hbr_job *job = entry->job;
    entry->is_started = true;
    if (!entry->watch) {
        hbr_connection_send(shared, job->state);
        remove_entry(entry);
    } else if (!shared->run.waiting.count && !shared->run.sent.count) {
        hbr_connection_send(&entry->watch->connection, job->state);
    } else if (!(entry->fence = send_command(shared, "PING", handle_fence, entry))) {
        hbr_redis_request_free(job->state);
        remove_entry(entry);
        hbr_job_finish(job, NULL);
    }
}

static void start_unblocked_jobs(hbr_redis_router *router)
{
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): remove_entry unlinks what it frees. */
    HBR_LIST_EACH (link, &router->run.ordered_jobs) {
        ordered_job *entry = HBR_CONTAINER_OF(link, ordered_job, link);
        if (!entry->is_started && !is_blocked(router, entry->job))
            start_entry(entry);
    }
}

static void handle_watch_reply(void *arg, hbr_reply *reply)
{
    ordered_job *entry = arg;
    hbr_redis_router *router = entry->router;
    hbr_job *job = entry->job;
    hbr_redis_reply_fn *done = entry->done;
    if (is_watch_command(job) && !hbr_reply_status(reply)) {
        entry->watch->connection.run.is_pinned = true;
        job->watch = &entry->watch->base;
    }
    remove_entry(entry);
    done(job, reply);
    start_unblocked_jobs(router);
}

static const hbr_error *add_entry(hbr_redis_router *router, hbr_job *job)
{
    static const hbr_error FORKED = {HBR_NOT_APPLIED, HBR_CAUSE_CANCELLED,
                                     "the process forked after WATCH"};
    redis_watch *watch = job->watch ? HBR_CONTAINER_OF(job->watch, redis_watch, base) : NULL;
    hbr_redis_request *request = job->state;
    if (watch && watch->process != getpid())
        return &FORKED;
    ordered_job *entry = malloc(sizeof *entry);
    if (!entry || (is_watch_command(job) && !(watch = acquire_watch(router)))) {
        free(entry);
        return &hbr_error_no_memory;
    }
    *entry = (ordered_job){.router = router, .job = job, .watch = watch, .done = request->done};
    if (watch) {
        request->done = handle_watch_reply;
        request->arg = entry;
    }
    hbr_list_append(&router->run.ordered_jobs, &entry->link);
    if (!is_blocked(router, job))
        start_entry(entry);
    return NULL;
}

void hbr_redis_router_send(hbr_redis_router *router, hbr_job *job)
{
    hbr_redis_request *request = job->state;
    const hbr_error *error = NULL;
    if (request->bytes.failed)
        error = &hbr_error_no_memory;
    else if (job->watch || is_watch_command(job) || is_blocked(router, job))
        error = add_entry(router, job);
    else
        hbr_connection_send(&router->shared, request);
    if (error) {
        hbr_redis_request_free(request);
        hbr_job_finish(job, hbr_reply_new_failure(error));
    }
}

void hbr_redis_router_abort(hbr_redis_router *router, hbr_job *job, const hbr_error *reason)
{
    ordered_job *entry = NULL;
    HBR_LIST_EACH (link, &router->run.ordered_jobs) {
        if (HBR_CONTAINER_OF(link, ordered_job, link)->job == job)
            entry = HBR_CONTAINER_OF(link, ordered_job, link);
    }
    hbr_connection *connection =
        entry && entry->watch ? &entry->watch->connection : &router->shared;
    hbr_reply *failure = hbr_connection_abandon(connection, job->state, reason);
    if (entry) {
        if (entry->fence)
            hbr_reply_free(hbr_connection_abandon(&router->shared, entry->fence, reason));
        remove_entry(entry);
        start_unblocked_jobs(router);
    }
    hbr_job_finish(job, failure);
}

void hbr_redis_router_release(hbr_redis_router *router)
{
    hbr_event_cancel(&router->run.trim);
    close_idle_watches(router, 0);
    hbr_connection_release(&router->shared);
}
