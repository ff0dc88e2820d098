/* Declarations that are private to lib/loop. */
#ifndef HBR_LOOP_OWNER_H
#define HBR_LOOP_OWNER_H

#include "loop/call.h"

/* Ensures that an owner will process the inbox. Requires `lock`; false if no thread can start. */
bool hbr_owner_wake(hbr_loop *loop);

/*
 * Runs the loop until `call` has ended, or for NULL until no work remains, and releases ownership.
 * The caller has set `shared.owner`, and holds no lock.
 */
void hbr_owner_run(hbr_loop *loop, const hbr_call *call);

/* Starts a thread that blocks every signal, so that the program's handlers never run on it. */
bool hbr_thread_start(pthread_t *thread, void *(*run)(void *arg), void *arg);

/* Stops the loop's thread, and waits until the loop has no owner. */
void hbr_owner_stop(hbr_loop *loop);

/* Starts the task of `call` under its timeout. */
void hbr_call_start(hbr_loop *loop, hbr_call *call);

/* Waits until every other call has finished. */
void hbr_loop_drain(hbr_loop *loop);

extern const hbr_error hbr_error_closing;

/* Polls for up to `wait_us` with `owner_lock` released, and runs the ready handlers. */
void hbr_loop_poll(hbr_loop *loop, int64_t wait_us);

/* The stack of this thread's dispatches, which the child of a fork in a callback must repair. */
typedef struct hbr_dispatch_frame {
    hbr_loop *loop;
    hbr_list ready;
    struct hbr_dispatch_frame *outer;
} hbr_dispatch_frame;
extern _Thread_local hbr_dispatch_frame *hbr_current_dispatch;

/* Registers or unregisters `loop` with the fork handlers. Returns false if out of memory. */
bool hbr_fork_register(hbr_loop *loop);
void hbr_fork_unregister(hbr_loop *loop);

/* A non-blocking eventfd, and making it readable or unreadable. */
int hbr_eventfd_create(void);
void hbr_eventfd_signal(int fd);
void hbr_eventfd_clear(int fd);

/* Waits until `fd` is readable, for up to `wait_us`, which may be HBR_NEVER. */
void hbr_eventfd_wait(int fd, int64_t wait_us);

#endif
