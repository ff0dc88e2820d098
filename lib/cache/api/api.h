/* What the files that implement the cache's public functions share. */
#ifndef HBR_CACHE_API_API_H
#define HBR_CACHE_API_API_H

#include "cache/api/transaction.h"

#include <hbrest/session.h>

#include <stdatomic.h>

struct hbr_cache {
    hbr_loop *loop;
    hbr_backend *backend;       /* Runs the jobs. */
    hbr_backend *admin_backend; /* The same, or a mirror's HBase backend if it has one. */
};

/* A session's state on the loop: its calls, whose steps start in order, and its watch. */
typedef struct hbr_command_queue {
    hbr_list waiting; /* The calls with steps that have not started. */
    size_t running_job_count;
    bool is_exclusive; /* The running job must finish before another starts. */
    bool is_renewing_timeouts;
    struct {
        uint64_t id;       /* Of the last WATCH that finished. */
        hbr_watch *handle; /* NULL if that WATCH failed or the watch has ended. */
        hbr_cause cause;
    } watch;
} hbr_command_queue;

struct hbr_session {
    _Atomic(hbr_cache *) cache; /* NULL once the cache is closed. */
    hbr_session_state state;    /* Only the thread that uses the session accesses it. */
    hbr_command_queue queue;    /* Only the loop owner accesses it. */
    /* The owner and each unfinished asynchronous call. 0 for a temporary session on the stack. */
    atomic_size_t ref_count;
    hbr_link link;         /* In the registry of sessions. */
    bool is_freeing_watch; /* Under the registry's lock: hbr_session_free is using the loop. */
    hbr_session *next_in_thread; /* For an implicit session: that of another cache. */
};

/* One call of a command or a batch. Set the members above the blank line, and zero the rest. */
typedef struct hbr_cache_call {
    hbr_call call;
    const char *table;
    hbr_step *steps;
    size_t step_count;
    hbr_job *jobs; /* Uninitialised memory for `max_jobs` concurrent jobs. */
    size_t max_jobs;
    bool is_pipeline; /* `reply` is an array, and each step has an index in it. */
    hbr_reply *reply; /* Set from the start for a pipeline, or if no step provides it. */
    void (*free)(struct hbr_cache_call *call); /* For an asynchronous call, after its callback. */

    hbr_task task; /* Its children are the running jobs. */
    hbr_backend *backend;
    hbr_command_queue *queue;
    hbr_reply_fn *done;
    void *arg;
    hbr_link link;      /* In the queue's `waiting`. */
    hbr_list idle_jobs; /* Elements of `jobs` that can be reused. */
    size_t next_step, used_job_count, success_count;
    bool has_unknown_outcome;
} hbr_cache_call;

/* open.c */

hbr_loop *hbr_cache_get_loop(const hbr_cache *cache);
hbr_backend *hbr_cache_get_admin_backend(const hbr_cache *cache);

/* call.c */

/* Runs `call` in `queue` and returns its reply. */
hbr_reply *hbr_cache_call_run(hbr_cache_call *call, hbr_cache *cache, hbr_command_queue *queue);

/* Submits `call` to `queue`. Returns false, and the caller keeps `call`, if it is not accepted. */
bool hbr_cache_call_submit(hbr_cache_call *call, hbr_cache *cache, hbr_command_queue *queue);

/* Frees the backend's watch, if `queue` has one. Loop owner only. */
void hbr_command_queue_free_watch(hbr_command_queue *queue);

/* session.c */

/*
 * Returns the calling thread's implicit session on `cache`. If it has none, it initialises and
 * returns `temporary`, which the two functions below copy to the heap when its state must persist.
 */
hbr_session *hbr_session_get_implicit(hbr_cache *cache, hbr_session *temporary);

/*
 * Both take a `call` that was built by advancing the session's state from `savepoint`. The first
 * runs it and returns its reply. The second submits it, and rejects it if it is not accepted.
 */
hbr_reply *hbr_session_run_call(hbr_session *session, hbr_cache_call *call,
                                const hbr_savepoint *savepoint);
hbr_status hbr_session_submit_call(hbr_session *session, hbr_cache_call *call,
                                   const hbr_savepoint *savepoint);

/* Undoes a call: restores `savepoint`, frees `reply` and returns HBR_NOT_APPLIED. */
hbr_status hbr_session_reject_call(hbr_session *session, hbr_reply *reply,
                                   const hbr_savepoint *savepoint);

/* Runs a command on keys in the implicit session's order, but outside its MULTI and WATCH. */
hbr_reply *hbr_cache_run_standalone(hbr_cache *cache, const char *table, hbr_argv argv);

/* Frees the state of every session on `cache`, whose loop has stopped. */
void hbr_sessions_detach(const hbr_cache *cache);

/* batch.c */

/* As hbr_cache_run, but outside the implicit session's WATCH. */
hbr_reply *hbr_cache_run_standalone_batch(hbr_cache *cache, const hbr_batch *batch);

static inline bool hbr_session_is_open(const hbr_session *session)
{
    return session && session->cache;
}

static inline hbr_reply *hbr_reply_new_not_open(void)
{
    return hbr_reply_new_refusal(HBR_CAUSE_ARGUMENT, "the cache is not open");
}

#endif
