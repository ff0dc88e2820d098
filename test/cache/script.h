/*
 * Random commands whose replies do not depend on when they run. A relative TTL is hours long and
 * far from every other, so that GT and LT have one answer. Short TTLs come last in a script.
 */
#ifndef TEST_CACHE_SCRIPT_H
#define TEST_CACHE_SCRIPT_H

#include "cache/api/format.h"
#include "support/random.h"

enum {
    SCRIPT_KEYS = 3,
    SCRIPT_CAPACITY = 256,
    SCRIPT_SHORT_TTL_MS = 20
};

/* Every absolute expiry time in the future is at least this, and every relative one is less. */
#define SCRIPT_FAR_SECONDS INT64_C(20000000000)

/* Set the first two members, and zero the rest. */
struct script {
    struct test_random random;
    bool table_commands;

    hbr_argv commands[SCRIPT_CAPACITY];
    size_t count;
    hbr_bytes keys[SCRIPT_KEYS];
    bool expires; /* It leaves keys[0] with a short TTL, or missing. */
    hbr_arena arena;
    unsigned ttl_count;
};

/* Replaces the commands with about `count` new ones, of at most 200. */
void script_generate(struct script *script, size_t count);

void script_release(struct script *script);

#endif
