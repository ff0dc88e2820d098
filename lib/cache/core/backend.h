/* The interface of a cache backend. Everything but opening runs on the loop's owner. */
#ifndef HBR_CACHE_CORE_BACKEND_H
#define HBR_CACHE_CORE_BACKEND_H

#include "cache/core/reply.h"
#include "loop/call.h"

#include <hbrest/cache.h>

typedef struct hbr_backend hbr_backend;

/* What a backend has recorded for WATCH. It is the first member of the backend's own struct. */
typedef struct hbr_watch {
    void (*free)(struct hbr_watch *watch); /* On the loop, before the backend is freed. */
} hbr_watch;

/*
 * One parsed command, or one transaction, as a task with hbr_job_ops. It and all that it points to
 * last until it has ended. Its status is that of its reply, and hbr_task_free frees that reply.
 */
typedef struct hbr_job {
    hbr_task task;
    hbr_backend *backend;
    const char *table; /* As the caller wrote it; never NULL. The backend checks it. */
    const struct hbr_command *commands;
    size_t count;
    /*
     * A transaction: one or more commands on keys, all naming the same key. Its reply is the array
     * of their replies, or a failure. Otherwise there is one command, on keys or on the table.
     */
    bool is_atomic;
    /* Act only on a key without a header, even a deleted one (in Redis: absent). Else the reply is
     * nil. */
    bool if_never_written;
    /* On HBase: if the key ends up absent, write a new deleted header in any case. */
    bool writes_deleted_header;
    /* Its caller may have submitted later commands, which it must not be run after. */
    bool is_pipelined;
    /*
     * A job of WATCH, which names one key, sets this if its reply is OK; the job's owner then frees
     * it. A transaction on that key may be given it, once: if the key has been written or has
     * expired since, nothing is applied and the reply is nil.
     */
    hbr_watch *watch;

    hbr_reply *reply; /* Never NULL once it has ended, until it is taken. */
    void *state;      /* The backend's. */
} hbr_job;

extern const hbr_task_ops hbr_job_ops;

/* Ends `job` with `reply`, which it takes ownership of. NULL stands for exhausted memory. */
void hbr_job_finish(hbr_job *job, hbr_reply *reply);

/* Transfers the reply of a job that has ended to the caller. */
hbr_reply *hbr_job_take_reply(hbr_job *job);

/* What copying an expiry time to or from a table must allow for. */
typedef struct hbr_table_limits {
    int64_t clock_offset_us; /* From hbr_now() to the server's Unix time, in microseconds. */
    int64_t max_ttl_ms;      /* In milliseconds, or 0 for none. */
} hbr_table_limits;

typedef struct hbr_backend_ops {
    /* Jobs on one key act in the order in which they start. It ends in hbr_job_finish. */
    void (*start)(hbr_backend *backend, hbr_job *job);
    /* Ends an unfinished job now, with `error`, as HBR_UNKNOWN if a write has been sent. */
    void (*abort)(hbr_backend *backend, hbr_job *job, const hbr_error *error);
    /* Frees the backend, which has no jobs. */
    void (*free)(hbr_backend *backend);
    /* False until a job on a key of the table has succeeded. A mirror lacks it. */
    bool (*get_limits)(hbr_backend *backend, const char *table, hbr_table_limits *limits);
    /* Each key that is written takes a request, which limits the calls that are accepted. */
    bool writes_singly;
    bool is_hbase; /* The backend is an hbr_hbase_backend. */
} hbr_backend_ops;

struct hbr_backend {
    const hbr_backend_ops *ops;
};

#endif
