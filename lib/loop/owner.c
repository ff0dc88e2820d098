/* The owner's side of the loop: taking ownership, running iterations and completing calls. */
#include "loop/owner.h"

#include "loop/admission.h"

#include <sched.h>
#include <signal.h>

enum {
    MAX_YIELDS = 4,
    MAX_YIELD_TIME_US = 400
};

static void handle_call_end(hbr_task *task, void *arg)
{
    hbr_call *call = arg;
    hbr_loop *loop = task->loop;
    hbr_list_append(&loop->run.finished, &call->link);
    if (hbr_call_is_counted(call)) {
        hbr_histogram_add(&loop->run.stats.latency, (uint64_t)(hbr_now() - call->started_at));
        loop->run.stats.timeouts += call->timeout.has_expired;
        loop->run.stats.unknown_outcomes += task->status == HBR_UNKNOWN;
    }
    task->timeout = NULL; /* The task may outlive the call. */
    if (call->handle_end)
        call->handle_end(call);
}

void hbr_call_start(hbr_loop *loop, hbr_call *call)
{
    hbr_list_append(&loop->run.active, &call->link);
    call->applied_writes_before = loop->run.applied_writes;
    call->task->timeout = call->timeout.deadline ? &call->timeout : NULL;
    hbr_task_start(call->task, loop, handle_call_end, call);
}

void hbr_call_abort(hbr_call *call, const hbr_error *error)
{
    hbr_task_abort(call->task, error);
    handle_call_end(call->task, call);
}

/* Queues or delivers the finished calls, or adds their threads to `wake_set`. */
static void complete_finished_calls(hbr_loop *loop, hbr_wake_set *wake_set)
{
    hbr_list ready = {0};
    for (hbr_link *link; (link = hbr_list_pop(&loop->run.finished));) {
        hbr_call *call = HBR_CONTAINER_OF(link, hbr_call, link);
        if (call->mode == HBR_CALL_ASYNC)
            hbr_list_append(&ready, link);
        else if (call->mode == HBR_CALL_INTERNAL)
            call->deliver(call);
        else if (call->waiter)
            hbr_waiter_release(call->waiter, wake_set);
    }
    if (ready.count) {
        pthread_mutex_lock(&loop->lock);
        const bool was_empty = !loop->shared.ready.count;
        HBR_LIST_EACH (link, &ready)
            hbr_admission_release(loop, HBR_CONTAINER_OF(link, hbr_call, link));
        hbr_list_splice(&loop->shared.ready, &ready);
        pthread_mutex_unlock(&loop->lock);
        if (was_empty)
            hbr_eventfd_signal(loop->done_fd);
    }
    if (loop->run.drain && loop->run.active.count == 1) {
        hbr_task_finish(loop->run.drain, HBR_OK);
        loop->run.drain = NULL;
    }
}

static bool has_work(const hbr_loop *loop)
{
    return loop->run.active.count || loop->run.transfers || loop->shared.inbox.count;
}

/* Starts the calls in the inbox, and returns how many. */
static size_t start_new_calls(hbr_loop *loop)
{
    hbr_list new_calls = {0};
    pthread_mutex_lock(&loop->lock);
    hbr_list_splice(&new_calls, &loop->shared.inbox);
    pthread_mutex_unlock(&loop->lock);
    const size_t count = new_calls.count;
    for (hbr_link *link; (link = hbr_list_pop(&new_calls));)
        hbr_call_start(loop, HBR_CONTAINER_OF(link, hbr_call, link));
    return count;
}

/*
 * Threads that one response has woken tend to call again at once. Yielding to them before the next
 * request is sent makes its batch larger, and saves each of them a wake-up of the owner.
 */
static void yield_to_callers(hbr_loop *loop, hbr_wake_set *wake_set)
{
    const size_t woken_count = wake_set->waiter_count;
    const int64_t deadline = hbr_now() + MAX_YIELD_TIME_US;
    hbr_wake_set_flush(wake_set);
    for (size_t call_count = 0, yield_count = 0;
         call_count < woken_count && yield_count < MAX_YIELDS && hbr_now() < deadline;
         yield_count++) {
        sched_yield();
        call_count += start_new_calls(loop);
    }
}

/* Runs every call and event that is ready. */
static void run_iteration(hbr_loop *loop, hbr_wake_set *wake_set)
{
    start_new_calls(loop);
    hbr_event_queue_run_soon(&loop->run.events);
    if (loop->run.finished.count > 1)
        complete_finished_calls(loop, wake_set);
    if (wake_set->waiter_count > 1)
        yield_to_callers(loop, wake_set);
    hbr_event_queue_run(&loop->run.events, hbr_now());
    while (loop->run.finished.count) {
        complete_finished_calls(loop, wake_set);
        hbr_event_queue_run(&loop->run.events, 0);
    }
}

/* Releases ownership, to the loop's thread if work remains. Requires `lock`. */
static void release_ownership(hbr_loop *loop)
{
    loop->shared.owner = HBR_OWNER_NONE;
    loop->shared.next_timer = hbr_event_queue_get_next_due(&loop->run.events);
    const int64_t wake_at = loop->shared.has_thread ? loop->shared.thread_wake_at : HBR_NEVER;
    if (has_work(loop) || loop->shared.next_timer < wake_at)
        hbr_owner_wake(loop);
}

void hbr_owner_run(hbr_loop *loop, const hbr_call *call)
{
    hbr_wake_set wake_set = {0};
    pthread_mutex_lock(&loop->owner_lock);
    for (;;) {
        run_iteration(loop, &wake_set);
        pthread_mutex_lock(&loop->lock);
        const bool is_done = call ? !call->link.list : !has_work(loop) || loop->shared.stopping;
        if (is_done) {
            release_ownership(loop);
            /*
             * If no thread could be started, this caller serves the other calls before it returns.
             */
            const bool has_calls = loop->run.active.count || loop->shared.inbox.count;
            if (loop->shared.owner != HBR_OWNER_NONE || !has_calls)
                break;
            loop->shared.owner = HBR_OWNER_CALLER;
        }
        const bool is_idle = !loop->shared.inbox.count;
        loop->shared.polling = is_idle;
        pthread_mutex_unlock(&loop->lock);
        hbr_wake_set_flush(&wake_set);
        hbr_loop_poll(loop,
                      is_idle ? hbr_event_queue_get_next_due(&loop->run.events) - hbr_now() : 0);
    }
    pthread_mutex_unlock(&loop->lock);
    pthread_mutex_unlock(&loop->owner_lock);
    /* After the release, so that a single caller can become the owner for its next call. */
    hbr_wake_set_flush(&wake_set);
}

static void *run_loop_thread(void *arg)
{
    hbr_loop *loop = arg;
    pthread_mutex_lock(&loop->lock);
    while (!loop->shared.stopping) {
        const int64_t now = hbr_now();
        if (loop->shared.owner == HBR_OWNER_NONE && loop->shared.next_timer <= now)
            loop->shared.owner = HBR_OWNER_THREAD;
        const bool is_owner = loop->shared.owner == HBR_OWNER_THREAD;
        /* A caller that owns the loop runs the timers, and wakes this thread when it returns. */
        const int64_t wake_at = loop->shared.next_timer > now ? loop->shared.next_timer : HBR_NEVER;
        loop->shared.thread_wake_at = is_owner ? 0 : wake_at;
        pthread_mutex_unlock(&loop->lock);
        if (is_owner) {
            hbr_owner_run(loop, NULL);
        } else {
            hbr_eventfd_wait(loop->thread_fd, wake_at - now);
            hbr_eventfd_clear(loop->thread_fd);
        }
        pthread_mutex_lock(&loop->lock);
    }
    pthread_mutex_unlock(&loop->lock);
    return NULL;
}

bool hbr_thread_start(pthread_t *thread, void *(*run)(void *arg), void *arg)
{
    sigset_t all, saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    const bool started = pthread_create(thread, NULL, run, arg) == 0;
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    return started;
}

bool hbr_owner_wake(hbr_loop *loop)
{
    if (loop->shared.owner != HBR_OWNER_NONE) {
        if (loop->shared.polling)
            hbr_eventfd_signal(loop->wake_fd);
        loop->shared.polling = false;
        return true;
    }
    if (!loop->shared.stopping && !loop->shared.has_thread)
        loop->shared.has_thread = hbr_thread_start(&loop->shared.thread, run_loop_thread, loop);
    if (loop->shared.stopping || !loop->shared.has_thread)
        return false;
    loop->shared.owner = HBR_OWNER_THREAD;
    if (loop->shared.thread_wake_at)
        hbr_eventfd_signal(loop->thread_fd);
    return true;
}

void hbr_owner_stop(hbr_loop *loop)
{
    pthread_mutex_lock(&loop->lock);
    loop->shared.stopping = true;
    const bool has_thread = loop->shared.has_thread;
    pthread_mutex_unlock(&loop->lock);
    hbr_eventfd_signal(loop->wake_fd);
    hbr_eventfd_signal(loop->thread_fd);
    if (has_thread)
        pthread_join(loop->shared.thread, NULL);
    /* A caller that ran the last call does not poll again, so it may still hold this lock. */
    pthread_mutex_lock(&loop->owner_lock);
    pthread_mutex_unlock(&loop->owner_lock);
}
