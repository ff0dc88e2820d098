/* Runs random scripts on the harness's cache and on the oracle, and compares every reply. */
#ifndef TEST_CACHE_DIFFERENTIAL_H
#define TEST_CACHE_DIFFERENTIAL_H

#include "script.h"

enum delivery {
    ONE_BY_ONE,
    AS_BATCH,
    SUBMITTED,
    DELIVERY_COUNT
};

/* Generates a script of about `count` commands, runs it, and waits for its short TTL to pass. */
void differential_run_script(struct script *script, size_t count, enum delivery delivery);

/* `count` times the number in HBREST_TEST_SCALE, if that is set. */
size_t differential_scale_count(size_t count);

#endif
