/*
 * The event loop of a handle.
 *
 * At any time at most one thread is the loop's owner. Only it runs events and accesses the state of
 * the layers above, so they need no locks. A blocking caller that finds no owner runs the loop
 * itself until its call has ended, which saves two context switches. Otherwise the loop's own
 * thread, which is started on demand, is the owner.
 */
#ifndef HBR_LOOP_LOOP_H
#define HBR_LOOP_LOOP_H

#include "loop/event.h"
#include "loop/stats.h"

#include "util/buffer.h"
#include "util/clock.h"
#include "util/options.h"
#include "util/random.h"

#include <pthread.h>

typedef struct hbr_call hbr_call;

/*
 * A layer's mutable state. All zeros must be its initial value: in the child of a fork the loop
 * zeroes it, which abandons the parent's work.
 */
typedef struct hbr_fork_state {
    hbr_link link;
    void *state;
    size_t size;
    /* Optional; set it after hbr_loop_add_fork_state. Appends statistics (see loop/report.h). */
    void (*report)(struct hbr_fork_state *fork_state, hbr_buffer *lines);
} hbr_fork_state;

typedef void hbr_poll_fn(int fd, short revents, void *arg);

typedef struct hbr_loop {
    /* Constant once open. */
    hbr_options *options;
    hbr_list fork_states;
    hbr_link registry_link;
    int wake_fd;   /* Interrupts the owner's poll. */
    int thread_fd; /* Wakes the loop's thread while it is not the owner. */
    int done_fd;   /* Readable while callbacks are ready. */

    /* The owner holds this except while it polls, so that a fork finds `run` consistent. */
    pthread_mutex_t owner_lock;
    struct {
        hbr_event_queue events;
        hbr_random random;
        hbr_stats stats;
        hbr_list active, finished;
        hbr_buffer pollfds, poll_entries, sockets;
        size_t transfers; /* I/O in progress, which needs an owner even if no call is active. */
        /* Until this time descriptors are not polled, so that their events accumulate. */
        int64_t defer_poll_until;
        struct hbr_task *drain;
        uint64_t applied_writes; /* Unmerged write requests that succeeded. */
        int64_t write_latency;   /* The moving average of their latency. */
    } run;

    pthread_mutex_t lock; /* Protects `shared`. */
    struct {
        hbr_list inbox, ready;
        enum {
            HBR_OWNER_NONE,
            HBR_OWNER_CALLER,
            HBR_OWNER_THREAD
        } owner;
        bool polling, has_thread, closing, stopping;
        pthread_t thread;
        int64_t next_timer, thread_wake_at;
        size_t pending, pending_bytes, dispatchers;
        size_t pending_writes; /* Of the asynchronous calls that have not finished. */
        double write_rate;     /* Writes per second; 0 until measured. */
        hbr_event_fn *destroy;
        void *destroy_arg;
    } shared;
} hbr_loop;

/* From any thread but the loop's owner. */

/* Returns a loop with a copy of `options`, which may be NULL. Returns NULL on failure. */
hbr_loop *hbr_loop_new(const hbr_options *options, hbr_error *error);

/* Registers a layer's state. Only while the handle is being opened. */
void hbr_loop_add_fork_state(hbr_loop *loop, hbr_fork_state *fork_state, void *state, size_t size);

/*
 * Waits for every accepted call and delivers it, stops the thread, calls `destroy` as the owner to
 * free the layers above, and frees the loop. Inside a callback this is deferred until the dispatch
 * ends.
 */
void hbr_loop_close(hbr_loop *loop, hbr_event_fn *destroy, void *arg);

/* Delivers the ready calls and returns their number. Waits up to `wait_ms` (-1: no limit). */
size_t hbr_loop_dispatch(hbr_loop *loop, int wait_ms);

/* From the loop's owner. */

/* Whether hbr_loop_close has been called. */
bool hbr_loop_is_closing(hbr_loop *loop);

/* Polls `fd` for `events`, or stops if `events` is 0. Returns false if out of memory. */
bool hbr_loop_poll_fd(hbr_loop *loop, int fd, short events, hbr_poll_fn *ready, void *arg);

/* Registers or unregisters `fd` for closing in the child of a fork. False if out of memory. */
bool hbr_loop_own_socket(hbr_loop *loop, int fd);
void hbr_loop_disown_socket(hbr_loop *loop, int fd);

#endif
