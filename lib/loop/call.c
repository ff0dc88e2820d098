/* The caller's side of a call: submitting it, waiting for it and cancelling it. */
#include "loop/owner.h"

#include "loop/admission.h"
#include "util/error.h"

const hbr_error hbr_error_closing = {HBR_NOT_APPLIED, HBR_CAUSE_CANCELLED, "the handle is closing"};
static const hbr_error CANCELLED = {HBR_NOT_APPLIED, HBR_CAUSE_CANCELLED, "the call was cancelled"};
static const hbr_error NO_THREAD = {HBR_NOT_APPLIED, HBR_CAUSE_MEMORY, "cannot start a thread"};
static const hbr_error QUEUE_FULL = {
    HBR_NOT_APPLIED, HBR_CAUSE_QUEUE_FULL,
    "too many calls are pending; dispatch callbacks first, or raise max_pending or "
    "max_pending_bytes"};
static const hbr_error TOO_MANY_WRITES = {
    HBR_NOT_APPLIED, HBR_CAUSE_QUEUE_FULL,
    "more writes are pending than the gateway can finish within the timeout; dispatch callbacks "
    "first"};

static void set_deadline(const hbr_loop *loop, hbr_call *call)
{
    hbr_timeout *timeout = &call->timeout;
    if (!timeout->duration_us)
        timeout->duration_us = loop->options->timeout;
    call->started_at = hbr_now();
    if (timeout->duration_us != HBR_NEVER)
        timeout->deadline = call->started_at + timeout->duration_us;
}

void hbr_loop_start(hbr_loop *loop, hbr_call *call)
{
    set_deadline(loop, call);
    call->mode = HBR_CALL_INTERNAL;
    hbr_call_start(loop, call);
}

/* Queues a blocking call, and runs the loop or waits until it ends. Releases the held `lock`. */
static void wait_for_call(hbr_loop *loop, hbr_call *call)
{
    /* The loop points into this thread's stack, so the thread must not be cancelled meanwhile. */
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    call->mode = HBR_CALL_BLOCKING;
    call->waiter = NULL;
    hbr_list_append(&loop->shared.inbox, &call->link);
    if (loop->shared.owner == HBR_OWNER_NONE) {
        loop->shared.owner = HBR_OWNER_CALLER;
        pthread_mutex_unlock(&loop->lock);
        hbr_owner_run(loop, call);
    } else {
        hbr_waiter waiter;
        hbr_waiter_init(&waiter);
        call->waiter = &waiter;
        hbr_owner_wake(loop);
        pthread_mutex_unlock(&loop->lock);
        hbr_waiter_wait(&waiter);
        call->waiter = NULL;
    }
    pthread_setcancelstate(cancel_state, NULL);
}

const hbr_error *hbr_loop_run(hbr_loop *loop, hbr_call *call)
{
    set_deadline(loop, call);
    pthread_mutex_lock(&loop->lock);
    if (loop->shared.closing) {
        pthread_mutex_unlock(&loop->lock);
        return &hbr_error_closing;
    }
    wait_for_call(loop, call);
    return NULL;
}

static bool is_queue_full(const hbr_loop *loop, const hbr_call *call)
{
    return loop->shared.pending >= (size_t)loop->options->max_pending ||
           (loop->shared.pending &&
            loop->shared.pending_bytes + call->bytes > (size_t)loop->options->max_pending_bytes);
}

const hbr_error *hbr_loop_submit(hbr_loop *loop, hbr_call *call)
{
    const hbr_error *error = NULL;
    set_deadline(loop, call);
    call->mode = HBR_CALL_ASYNC;
    pthread_mutex_lock(&loop->lock);
    if (loop->shared.closing) {
        error = &hbr_error_closing;
    } else if (is_queue_full(loop, call)) {
        error = &QUEUE_FULL;
    } else if (!hbr_owner_wake(loop)) {
        error = &NO_THREAD;
    } else if (!hbr_admission_acquire(loop, call)) {
        error = &TOO_MANY_WRITES;
    } else {
        loop->shared.pending++;
        loop->shared.pending_bytes += call->bytes;
        hbr_list_append(&loop->shared.inbox, &call->link);
    }
    pthread_mutex_unlock(&loop->lock);
    return error;
}

typedef struct function_task {
    hbr_task task;
    hbr_event_fn *function;
    void *arg;
} function_task;

static void run_function(hbr_task *task)
{
    const function_task *wrapper = HBR_CONTAINER_OF(task, function_task, task);
    wrapper->function(wrapper->arg);
    hbr_task_finish(task, HBR_OK);
}

bool hbr_run_on_loop(hbr_loop *loop, hbr_event_fn *function, void *arg)
{
    static const hbr_task_ops ops = {.start = run_function};
    function_task wrapper = {{.ops = &ops}, function, arg};
    return !hbr_loop_run(loop,
                         &(hbr_call){.task = &wrapper.task, .timeout.duration_us = HBR_NEVER});
}

typedef struct cancellation {
    hbr_loop *loop;
    const void *tag;
    bool matches_all;
} cancellation;

static void cancel_calls(void *arg)
{
    const cancellation *request = arg;
    hbr_list to_cancel = {0};
    HBR_LIST_EACH (link, &request->loop->run.active) {
        const hbr_call *call = HBR_CONTAINER_OF(link, hbr_call, link);
        const bool has_tag = call->mode == HBR_CALL_ASYNC && call->tag == request->tag;
        if (request->matches_all ? call->task->timeout != NULL : has_tag)
            hbr_list_append(&to_cancel, link);
    }
    /* Newest first, so that aborting a call never starts one that was queued behind it. */
    while (to_cancel.last)
        hbr_call_abort(HBR_CONTAINER_OF(to_cancel.last, hbr_call, link), &CANCELLED);
}

void hbr_loop_cancel(hbr_loop *loop, const void *tag)
{
    hbr_run_on_loop(loop, cancel_calls, &(cancellation){loop, tag, false});
}

void hbr_loop_cancel_all(hbr_loop *loop)
{
    hbr_run_on_loop(loop, cancel_calls, &(cancellation){loop, NULL, true});
}

static void start_drain(hbr_task *task)
{
    if (task->loop->run.active.count == 1)
        hbr_task_finish(task, HBR_OK);
    else
        task->loop->run.drain = task;
}

void hbr_loop_drain(hbr_loop *loop)
{
    static const hbr_task_ops ops = {.start = start_drain};
    hbr_call drain = {.task = &(hbr_task){.ops = &ops}};
    pthread_mutex_lock(&loop->lock);
    wait_for_call(loop, &drain);
}
