/*
 * Routes each request to the shared connection or to that of a watch. Redis ties WATCH to a
 * connection, so a watch owns one until it is freed. Redis orders commands only within a
 * connection, so the router keeps the order of the jobs on one key. Loop owner only.
 */
#ifndef HBR_CACHE_REDIS_ROUTER_H
#define HBR_CACHE_REDIS_ROUTER_H

#include "cache/command/command.h"
#include "cache/redis/connection.h"

typedef struct hbr_redis_router {
    hbr_connection shared;
    /* All zeros initially, and in the child of a fork. */
    struct {
        /* In start order: the jobs that use a watch, and those that wait for one on their key. */
        hbr_list ordered_jobs;
        hbr_list idle_watches;
        hbr_event trim;
    } run;
} hbr_redis_router;

/*
 * Sends `job->state`, the job's request, whose `done` finishes the job. If the job is a WATCH that
 * succeeds, it also gets its `watch`.
 */
void hbr_redis_router_send(hbr_redis_router *router, hbr_job *job);

/* As a backend's `abort`, for a job that was given to hbr_redis_router_send. */
void hbr_redis_router_abort(hbr_redis_router *router, hbr_job *job, const hbr_error *reason);

/* Closes the connections. Every watch must have been freed. */
void hbr_redis_router_release(hbr_redis_router *router);

#endif
