/* The call is internal, so closing and cancelling reach it while its caller is in `report`. */
#include "loop/progress.h"

#include "loop/owner.h"

#include <unistd.h>

static const hbr_error STOPPED = {HBR_NOT_APPLIED, HBR_CAUSE_CANCELLED,
                                  "the progress callback stopped the call"};
static const hbr_error FORKED = {HBR_NOT_APPLIED, HBR_CAUSE_CANCELLED,
                                 "the process forked, and the call continues in the parent"};

typedef struct progress_call {
    hbr_call call;
    hbr_loop *loop;
    const hbr_progress *progress;
    hbr_event timer;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool is_reporting, is_stopped, has_ended; /* Under `lock`. */
} progress_call;

static void collect_progress(void *arg)
{
    progress_call *state = arg;
    pthread_mutex_lock(&state->lock);
    const bool is_stopped = state->is_stopped;
    if (!state->is_reporting && !is_stopped) {
        state->progress->collect(state->progress->arg);
        state->is_reporting = true;
        pthread_cond_signal(&state->changed);
    }
    pthread_mutex_unlock(&state->lock);
    if (is_stopped)
        hbr_call_abort(&state->call, &STOPPED);
    else
        hbr_event_schedule_at(&state->loop->run.events, &state->timer,
                              hbr_now() + state->progress->interval_us, collect_progress, state);
}

static void cancel_timer(hbr_call *call)
{
    hbr_event_cancel(&HBR_CONTAINER_OF(call, progress_call, call)->timer);
}

static void signal_end(hbr_call *call)
{
    progress_call *state = HBR_CONTAINER_OF(call, progress_call, call);
    pthread_mutex_lock(&state->lock);
    state->has_ended = true;
    pthread_cond_signal(&state->changed);
    pthread_mutex_unlock(&state->lock);
}

static void start_call(void *arg)
{
    progress_call *state = arg;
    hbr_event_schedule_at(&state->loop->run.events, &state->timer,
                          hbr_now() + state->progress->interval_us, collect_progress, state);
    hbr_loop_start(state->loop, &state->call);
}

/* Returns false in the child of a fork, where a thread that no longer exists may hold `lock`. */
static bool report_until_end(progress_call *state)
{
    const pid_t pid = getpid();
    pthread_mutex_lock(&state->lock);
    while (state->is_reporting || !state->has_ended) {
        if (!state->is_reporting) {
            pthread_cond_wait(&state->changed, &state->lock);
            continue;
        }
        pthread_mutex_unlock(&state->lock);
        const bool should_continue = state->progress->report(state->progress->arg);
        if (getpid() != pid)
            return false;
        pthread_mutex_lock(&state->lock);
        state->is_reporting = false;
        state->is_stopped = !should_continue;
    }
    pthread_mutex_unlock(&state->lock);
    return true;
}

const hbr_error *hbr_loop_run_with_progress(hbr_loop *loop, hbr_task *task, hbr_timeout timeout,
                                            const hbr_progress *progress)
{
    progress_call state = {.call = {.task = task,
                                    .timeout = timeout,
                                    .handle_end = cancel_timer,
                                    .deliver = signal_end},
                           .loop = loop,
                           .progress = progress};
    /* The loop points into this thread's stack, so the thread must not be cancelled meanwhile. */
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_init(&state.lock, NULL);
    pthread_cond_init(&state.changed, NULL);
    const hbr_error *error = &hbr_error_closing;
    if (hbr_run_on_loop(loop, start_call, &state))
        error = report_until_end(&state) ? NULL : &FORKED;
    if (error != &FORKED) {
        pthread_cond_destroy(&state.changed);
        pthread_mutex_destroy(&state.lock);
    }
    pthread_setcancelstate(cancel_state, NULL);
    return error;
}
