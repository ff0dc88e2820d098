/* A pass iterates over the keys of one side of a migration, and runs a task for each of them. */
#ifndef HBR_CACHE_MIGRATE_PASS_H
#define HBR_CACHE_MIGRATE_PASS_H

#include "cache/migrate/migration.h"

/* One key in a pass. Its task runs once for each attempt, and once for each delay in between. */
typedef struct hbr_item {
    hbr_task task;
    struct hbr_pass *pass;
    hbr_migration_run *run;
    bool is_from_target; /* The pass iterates over the target. */
    hbr_key_copy copy;
    int64_t started_at, delay_us;
    unsigned failure_count;
    bool is_delayed, has_failed;
} hbr_item;

typedef struct hbr_pass_spec {
    size_t item_size; /* Of a struct that starts with an hbr_item, and is zeroed. */
    void (*start_attempt)(hbr_item *item);
} hbr_pass_spec;

/*
 * Makes a pass over the run's source or target, and blocks. The run's callbacks are called on this
 * thread, outside the loop, and every note has been delivered when it returns.
 */
hbr_status hbr_pass_run(hbr_migration_run *run, const hbr_pass_spec *spec, bool is_over_target,
                        hbr_error *error);

/* The rest is for an item's attempt, on the loop. */

/* Queues a note about the item's key. It copies `detail`. */
void hbr_item_add_note(const hbr_item *item, hbr_migration_note note, const char *detail);

/* Finishes the item, and adds it to `*count` unless that is NULL. */
void hbr_item_finish(hbr_item *item, uint64_t *count);

/* As hbr_task_retry, but the item leaves its concurrency slot to other keys during the delay. */
bool hbr_item_retry(hbr_item *item, const hbr_retry_policy *policy, unsigned *attempt_count);

/*
 * If `child` has failed or found an unsupported key, this retries the item, skips it or fails the
 * pass, and returns true. The item must then not be used.
 */
bool hbr_item_handle_failure(hbr_item *item, const hbr_task *child);

/* Fails the pass with `error`, and frees all its items. */
void hbr_item_fail_pass(hbr_item *item, const hbr_error *error);

#endif
