/* Creating and closing a loop, and running callbacks on the dispatching thread. */
#include "loop/owner.h"

#include "util/error.h"

#include <stdlib.h>
#include <unistd.h>

static void free_loop(hbr_loop *loop)
{
    const int fds[] = {loop->wake_fd, loop->thread_fd, loop->done_fd};
    for (size_t i = 0; i < HBR_COUNT(fds); i++) {
        if (fds[i] >= 0)
            close(fds[i]);
    }
    hbr_buffer_release(&loop->run.pollfds);
    hbr_buffer_release(&loop->run.poll_entries);
    hbr_buffer_release(&loop->run.sockets);
    pthread_mutex_destroy(&loop->owner_lock);
    pthread_mutex_destroy(&loop->lock);
    hbr_options_free(loop->options);
    free(loop);
}

hbr_loop *hbr_loop_new(const hbr_options *options, hbr_error *error)
{
    hbr_loop *loop = calloc(1, sizeof *loop);
    if (!loop) {
        hbr_fail_memory(error);
        return NULL;
    }
    pthread_mutex_init(&loop->owner_lock, NULL);
    pthread_mutex_init(&loop->lock, NULL);
    loop->options = hbr_options_copy(options);
    loop->wake_fd = hbr_eventfd_create();
    loop->thread_fd = hbr_eventfd_create();
    loop->done_fd = hbr_eventfd_create();
    if (loop->wake_fd < 0 || loop->thread_fd < 0 || loop->done_fd < 0)
        hbr_fail(error, HBR_NOT_APPLIED, HBR_CAUSE_MEMORY, "out of file descriptors");
    else if (!loop->options || !hbr_fork_register(loop))
        hbr_fail_memory(error);
    else
        return loop;
    free_loop(loop);
    return NULL;
}

void hbr_loop_add_fork_state(hbr_loop *loop, hbr_fork_state *fork_state, void *state, size_t size)
{
    *fork_state = (hbr_fork_state){.state = state, .size = size};
    pthread_mutex_lock(&loop->lock);
    hbr_list_append(&loop->fork_states, &fork_state->link);
    pthread_mutex_unlock(&loop->lock);
}

/*
 * Delivers the ready calls. They stop counting as pending first, so that each callback can submit a
 * new call. Requires `lock`, and releases it during the callbacks.
 */
static size_t deliver_ready_calls(hbr_loop *loop)
{
    hbr_dispatch_frame frame = {.loop = loop, .outer = hbr_current_dispatch};
    hbr_eventfd_clear(loop->done_fd);
    hbr_list_splice(&frame.ready, &loop->shared.ready);
    const size_t count = frame.ready.count;
    loop->shared.pending -= count;
    HBR_LIST_EACH (link, &frame.ready)
        loop->shared.pending_bytes -= HBR_CONTAINER_OF(link, hbr_call, link)->bytes;
    pthread_mutex_unlock(&loop->lock);
    hbr_current_dispatch = &frame;
    for (hbr_link *link; (link = hbr_list_pop(&frame.ready));) {
        hbr_call *call = HBR_CONTAINER_OF(link, hbr_call, link);
        call->deliver(call);
    }
    hbr_current_dispatch = frame.outer;
    pthread_mutex_lock(&loop->lock);
    return count;
}

static void destroy_loop(hbr_loop *loop)
{
    hbr_loop_drain(loop);
    hbr_owner_stop(loop);
    pthread_mutex_lock(&loop->lock);
    deliver_ready_calls(loop);
    pthread_mutex_unlock(&loop->lock);
    hbr_fork_unregister(loop);
    loop->shared.destroy(loop->shared.destroy_arg);
    free_loop(loop);
}

/* Ends a dispatch or a close, and releases `lock`. The last one on a closing loop frees it. */
static void end_dispatch(hbr_loop *loop)
{
    const bool is_last = loop->shared.closing && loop->shared.dispatchers == 1;
    if (!is_last)
        loop->shared.dispatchers--;
    pthread_mutex_unlock(&loop->lock);
    if (is_last)
        destroy_loop(loop);
}

size_t hbr_loop_dispatch(hbr_loop *loop, int wait_ms)
{
    /* A bounded wait detects that another dispatching thread has taken the last callback. */
    const int64_t max_wait_us = 100 * HBR_MS;
    const int64_t deadline = wait_ms < 0 ? HBR_NEVER : hbr_now() + wait_ms * HBR_MS;
    pthread_mutex_lock(&loop->lock);
    loop->shared.dispatchers++;
    while (wait_ms && !loop->shared.ready.count && (wait_ms > 0 || loop->shared.pending)) {
        const int64_t remaining_us = deadline - hbr_now();
        if (remaining_us <= 0)
            break;
        hbr_eventfd_clear(loop->done_fd);
        pthread_mutex_unlock(&loop->lock);
        hbr_eventfd_wait(loop->done_fd, hbr_min(remaining_us, max_wait_us));
        pthread_mutex_lock(&loop->lock);
    }
    const size_t count = deliver_ready_calls(loop);
    end_dispatch(loop);
    return count;
}

void hbr_loop_close(hbr_loop *loop, hbr_event_fn *destroy, void *arg)
{
    pthread_mutex_lock(&loop->lock);
    loop->shared.dispatchers++;
    loop->shared.closing = true;
    loop->shared.destroy = destroy;
    loop->shared.destroy_arg = arg;
    end_dispatch(loop);
}

bool hbr_loop_is_closing(hbr_loop *loop)
{
    pthread_mutex_lock(&loop->lock);
    const bool is_closing = loop->shared.closing;
    pthread_mutex_unlock(&loop->lock);
    return is_closing;
}
