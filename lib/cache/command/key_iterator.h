/* The keys of a table on any backend. Each run of the task fetches one page. Loop owner only. */
#ifndef HBR_CACHE_COMMAND_KEY_ITERATOR_H
#define HBR_CACHE_COMMAND_KEY_ITERATOR_H

#include "cache/command/child_job.h"

/* Set the members above the blank line, and zero the rest. */
typedef struct hbr_key_iterator {
    hbr_table_ref table;
    hbr_bytes pattern;
    const char *page_size; /* SCAN's COUNT. */
    /* Optional: the iteration restarts when this changes, because that invalidates its cursor. */
    const uint64_t *connection_count;
    const hbr_retry_policy *retry_policy; /* Optional: for a SCAN that fails but is not refused. */

    hbr_task task;
    hbr_child_job scan;
    hbr_bytes argv[6];
    hbr_command command;
    hbr_reply *page;
    size_t key_index;
    uint64_t page_connection_count;
    unsigned restart_count, failure_count;
} hbr_key_iterator;

/* Spawns the task under `parent`, unless it is pending, the page has keys left or is the last. */
void hbr_key_iterator_fetch(hbr_key_iterator *iterator, hbr_task *parent, hbr_task_done_fn *done,
                            void *arg);

/*
 * Sets `*key` to the page's next key, which is valid until the next fetch. Returns false at the end
 * of the page. A key may be returned more than once.
 */
bool hbr_key_iterator_next(hbr_key_iterator *iterator, hbr_bytes *key);

/* Whether every key of the last page has been returned. */
bool hbr_key_iterator_has_ended(const hbr_key_iterator *iterator);

/* Stops any fetch and frees the page, as the parent's end also does. The next fetch starts over. */
void hbr_key_iterator_reset(hbr_key_iterator *iterator);

#endif
