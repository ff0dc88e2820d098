/* Callbacks that run later on the loop: in this iteration, at its end, or at a given time. */
#ifndef HBR_LOOP_EVENT_H
#define HBR_LOOP_EVENT_H

#include "util/list.h"

#include <stdbool.h>
#include <stdint.h>

typedef void hbr_event_fn(void *arg);

/* All zeros is an event that is not scheduled. Scheduling one again moves it, and cannot fail. */
typedef struct hbr_event {
    hbr_event_fn *fire;
    void *arg;
    hbr_link link;
    struct hbr_event_queue *heap_owner; /* Set while it is in that queue's pairing heap. */
    struct hbr_event *child, *sibling, *previous;
    int64_t due;
} hbr_event;

typedef struct hbr_event_queue {
    hbr_list soon, last;
    hbr_list unsorted; /* Deadlines that enter the heap only if they are still set at `sort_at`. */
    int64_t sort_at;
    hbr_event *earliest;
} hbr_event_queue;

/* Fires in this iteration, in the order of scheduling. */
void hbr_event_schedule_soon(hbr_event_queue *events, hbr_event *event, hbr_event_fn *fire,
                             void *arg);

/* Fires in this iteration once nothing else is ready, which is when batches are sent. */
void hbr_event_schedule_last(hbr_event_queue *events, hbr_event *event, hbr_event_fn *fire,
                             void *arg);

/* Fires once hbr_now() has reached `due`. */
void hbr_event_schedule_at(hbr_event_queue *events, hbr_event *event, int64_t due,
                           hbr_event_fn *fire, void *arg);

/* The same for a timer that is usually cancelled. Scheduling and cancelling it take O(1). */
void hbr_event_schedule_deadline(hbr_event_queue *events, hbr_event *event, int64_t due,
                                 hbr_event_fn *fire, void *arg);

void hbr_event_cancel(hbr_event *event);

static inline bool hbr_event_is_pending(const hbr_event *event)
{
    return event->link.list || event->heap_owner;
}

/* Fires the timers that are due at `now`, and everything else until nothing is ready. */
void hbr_event_queue_run(hbr_event_queue *events, int64_t now);

/* Fires only what hbr_event_schedule_soon has scheduled, until none of that is left. */
void hbr_event_queue_run_soon(hbr_event_queue *events);

/* A time before which no timer is due; HBR_NEVER if none is set. */
int64_t hbr_event_queue_get_next_due(const hbr_event_queue *events);

#endif
