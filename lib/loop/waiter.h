/*
 * Threads that wait for their calls. One response ends many calls. A semaphore for each would cost
 * a system call for each, after any of which the woken thread may preempt the loop's owner.
 */
#ifndef HBR_LOOP_WAITER_H
#define HBR_LOOP_WAITER_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum {
    HBR_FUTEX_COUNT = 32
};

typedef struct hbr_waiter {
    atomic_bool is_released;
    unsigned index; /* Selects a futex and one of its 32 bits. Threads may share one. */
} hbr_waiter;

/* The waiters to wake together. All zeros is an empty set. */
typedef struct hbr_wake_set {
    uint32_t bits[HBR_FUTEX_COUNT];
    size_t waiter_count;
} hbr_wake_set;

/* Initializes `waiter` for the calling thread. */
void hbr_waiter_init(hbr_waiter *waiter);

/* Blocks until `waiter` has been released. */
void hbr_waiter_wait(hbr_waiter *waiter);

/* Releases `waiter`, which may be freed at once. It may sleep until `wake_set` is flushed. */
void hbr_waiter_release(hbr_waiter *waiter, hbr_wake_set *wake_set);

/* Wakes every thread in `wake_set` and clears it. */
void hbr_wake_set_flush(hbr_wake_set *wake_set);

#endif
