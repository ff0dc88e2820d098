/* A call passes a task from a caller's thread to the loop, and its result back to that thread. */
#ifndef HBR_LOOP_CALL_H
#define HBR_LOOP_CALL_H

#include "loop/task.h"
#include "loop/waiter.h"

/* Set the members above the blank line, and zero the rest. */
struct hbr_call {
    hbr_task *task;
    /* Replaces the task's timeout. A duration of 0 is the option `timeout`; HBR_NEVER is none. */
    hbr_timeout timeout;
    size_t bytes;       /* Counted against max_pending_bytes. */
    size_t write_count; /* The unmerged write requests that it needs at once. See admission.h. */
    const void *tag;    /* What hbr_loop_cancel matches. */
    /* Optional: runs on the loop when the task has ended. */
    void (*handle_end)(hbr_call *call);
    /* Delivers the result of a non-blocking call. The loop does not access `call` afterwards. */
    void (*deliver)(hbr_call *call);

    int64_t started_at;
    uint64_t applied_writes_before;
    enum {
        HBR_CALL_BLOCKING,
        HBR_CALL_ASYNC,
        HBR_CALL_INTERNAL
    } mode;
    hbr_waiter *waiter;
    hbr_link link;
};

/* Whether the call does work that a user asked for, and so counts in the statistics. */
static inline bool hbr_call_is_counted(const hbr_call *call)
{
    return call->task->timeout && call->mode != HBR_CALL_INTERNAL;
}

/* From any thread but the loop's owner. */

/* Runs a call to its end. Returns NULL, or a static error if it was not accepted. */
const hbr_error *hbr_loop_run(hbr_loop *loop, hbr_call *call);

/* Queues a call for delivery by hbr_loop_dispatch. Returns NULL or a static error, as above. */
const hbr_error *hbr_loop_submit(hbr_loop *loop, hbr_call *call);

/* Runs `function` as the loop's owner and waits for it. Returns false if the loop is closing. */
bool hbr_run_on_loop(hbr_loop *loop, hbr_event_fn *function, void *arg);

/* Aborts the asynchronous calls with this tag, or every call that has a timeout. */
void hbr_loop_cancel(hbr_loop *loop, const void *tag);
void hbr_loop_cancel_all(hbr_loop *loop);

/* From the loop's owner. */

/* Starts an internal call, which hbr_loop_close waits for. It is delivered on the loop. */
void hbr_loop_start(hbr_loop *loop, hbr_call *call);

/* Ends a started `call`, with `error` as its task's failure unless the task has finished. */
void hbr_call_abort(hbr_call *call, const hbr_error *error);

#endif
