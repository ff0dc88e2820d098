/* A long blocking call that reports its progress on the caller's thread, outside the loop. */
#ifndef HBR_LOOP_PROGRESS_H
#define HBR_LOOP_PROGRESS_H

#include "loop/call.h"

/* The two functions never run at the same time, so what they share needs no lock. */
typedef struct hbr_progress {
    int64_t interval_us;
    void (*collect)(void *arg); /* On the loop: copies what `report` reads. */
    bool (*report)(void *arg);  /* On the caller's thread. False cancels at the next interval. */
    void *arg;
} hbr_progress;

/*
 * Runs `task` under `timeout` as hbr_loop_run does, and it keeps running during `report`. Returns
 * NULL when the task has ended. Otherwise it returns a static error: the loop is closing, or
 * `report` forked and this is the child, in which the task must be left alone.
 */
const hbr_error *hbr_loop_run_with_progress(hbr_loop *loop, hbr_task *task, hbr_timeout timeout,
                                            const hbr_progress *progress);

#endif
