/* Blocking work that cannot be interrupted, on a detached thread. */
#ifndef HBR_LOOP_WORKER_H
#define HBR_LOOP_WORKER_H

#include "loop/loop.h"

#include <stdatomic.h>

typedef struct hbr_worker hbr_worker;

typedef struct hbr_worker_ops {
    /* On the new thread. It may outlive the loop, so it touches only the worker's own memory. */
    void (*work)(hbr_worker *worker);
    /* On the loop, after `work`, unless the worker was abandoned. */
    void (*done)(hbr_worker *worker);
    /* Frees the worker, on either thread. */
    void (*release)(hbr_worker *worker);
} hbr_worker_ops;

struct hbr_worker {
    const hbr_worker_ops *ops;
    hbr_loop *loop;
    int fd;
    atomic_bool is_finished;
    atomic_int reference_count;
};

/* Loop owner only. Returns false, and calls none of `ops`, if out of memory or threads. */
bool hbr_worker_start(hbr_loop *loop, hbr_worker *worker, const hbr_worker_ops *ops);

/* Cancels `done`, while `work` continues. Loop owner only. */
void hbr_worker_abandon(hbr_worker *worker);

#endif
