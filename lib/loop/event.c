#include "loop/event.h"

#include "util/clock.h"

static hbr_event *meld_heaps(hbr_event *a, hbr_event *b)
{
    if (!a || !b)
        return a ? a : b;
    hbr_event *root = b->due < a->due ? b : a;
    hbr_event *other = root == a ? b : a;
    other->sibling = root->child;
    other->previous = root;
    if (root->child)
        root->child->previous = other;
    root->child = other;
    return root;
}

static hbr_event *detach_first_sibling(hbr_event **siblings)
{
    hbr_event *first = *siblings;
    if (first) {
        *siblings = first->sibling;
        first->sibling = first->previous = NULL;
    }
    return first;
}

/* Melds in pairs and then back again, which keeps removal logarithmic on average. */
static hbr_event *meld_siblings(hbr_event *siblings)
{
    hbr_event *pairs = NULL, *root = NULL;
    while (siblings) {
        hbr_event *first = detach_first_sibling(&siblings);
        hbr_event *pair = meld_heaps(first, detach_first_sibling(&siblings));
        pair->sibling = pairs;
        pairs = pair;
    }
    while (pairs)
        root = meld_heaps(root, detach_first_sibling(&pairs));
    return root;
}

void hbr_event_cancel(hbr_event *event)
{
    hbr_list_remove(&event->link);
    hbr_event_queue *events = event->heap_owner;
    if (!events)
        return;
    hbr_event *previous = event->previous;
    if (previous) {
        *(previous->child == event ? &previous->child : &previous->sibling) = event->sibling;
        if (event->sibling)
            event->sibling->previous = previous;
    }
    events->earliest = meld_heaps(previous ? events->earliest : NULL, meld_siblings(event->child));
    event->heap_owner = NULL;
    event->child = event->sibling = event->previous = NULL;
}

static void reset_event(hbr_event *event, hbr_event_fn *fire, void *arg)
{
    hbr_event_cancel(event);
    event->fire = fire;
    event->arg = arg;
}

void hbr_event_schedule_soon(hbr_event_queue *events, hbr_event *event, hbr_event_fn *fire,
                             void *arg)
{
    reset_event(event, fire, arg);
    hbr_list_append(&events->soon, &event->link);
}

void hbr_event_schedule_last(hbr_event_queue *events, hbr_event *event, hbr_event_fn *fire,
                             void *arg)
{
    reset_event(event, fire, arg);
    hbr_list_append(&events->last, &event->link);
}

void hbr_event_schedule_at(hbr_event_queue *events, hbr_event *event, int64_t due,
                           hbr_event_fn *fire, void *arg)
{
    reset_event(event, fire, arg);
    event->due = due;
    event->heap_owner = events;
    events->earliest = meld_heaps(events->earliest, event);
}

void hbr_event_schedule_deadline(hbr_event_queue *events, hbr_event *event, int64_t due,
                                 hbr_event_fn *fire, void *arg)
{
    reset_event(event, fire, arg);
    event->due = due;
    if (!events->unsorted.count || due < events->sort_at)
        events->sort_at = due;
    hbr_list_append(&events->unsorted, &event->link);
}

static hbr_event *get_first_event(const hbr_list *events)
{
    return events->first ? HBR_CONTAINER_OF(events->first, hbr_event, link) : NULL;
}

static hbr_event *get_first_due_event(hbr_event_queue *events, int64_t now)
{
    for (hbr_event *event; events->sort_at <= now && (event = get_first_event(&events->unsorted));)
        hbr_event_schedule_at(events, event, event->due, event->fire, event->arg);
    return events->earliest && events->earliest->due <= now ? events->earliest : NULL;
}

/* Returns whether there was an event to fire. */
static bool fire_event(hbr_event *event)
{
    if (event) {
        hbr_event_cancel(event);
        event->fire(event->arg);
    }
    return event != NULL;
}

void hbr_event_queue_run_soon(hbr_event_queue *events)
{
    while (fire_event(get_first_event(&events->soon)))
        continue;
}

void hbr_event_queue_run(hbr_event_queue *events, int64_t now)
{
    do
        hbr_event_queue_run_soon(events);
    while (fire_event(get_first_due_event(events, now)) ||
           fire_event(get_first_event(&events->last)));
}

int64_t hbr_event_queue_get_next_due(const hbr_event_queue *events)
{
    const int64_t sorted = events->earliest ? events->earliest->due : HBR_NEVER;
    return events->unsorted.count && events->sort_at < sorted ? events->sort_at : sorted;
}
