/* Records the commands that run through the library, and checks the recorded history. */
#ifndef TEST_FAULTS_HISTORY_H
#define TEST_FAULTS_HISTORY_H

#include "checker.h"

#include <hbrest/cache.h>

#include <stdatomic.h>

enum {
    MAX_OPERATIONS = 2 * 1000 * 1000
};

/* In shared memory, so that processes forked after history_new() share it. */
struct history {
    const char *strict_table, *plain_table;
    char key_prefix[24];
    atomic_uint count, completed_count;
    struct operation operations[MAX_OPERATIONS];
};

struct history *history_new(const char *strict_table, const char *plain_table);
void history_free(struct history *history);

/* Returns a new zeroed operation. The caller sets its command and key. */
struct operation *history_add(struct history *history);

/* Runs `operation` with a blocking call. */
void history_run(struct history *history, hbr_cache *cache, struct operation *operation);

/* Submits `count` operations on one key, then waits for all of them. */
void history_run_pipeline(struct history *history, hbr_cache *cache, struct operation **operations,
                          size_t count);

struct counters {
    unsigned operations, writes, failed_reads, failed_writes, unknown;
    unsigned keys, violations; /* the keys whose history is not linearizable */
};

struct report {
    struct counters strict, plain;
};

/* Checks each key's history. Prints the statistics, and the history of the first violation. */
struct report history_check(struct history *history);

#endif
