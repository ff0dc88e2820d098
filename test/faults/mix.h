/* A random mix of all kinds of calls, mostly on new keys. Their results are discarded. */
#ifndef TEST_FAULTS_MIX_H
#define TEST_FAULTS_MIX_H

#include "support/random.h"

#include <hbrest/hbrest.h>

struct mix {
    const char *url, *cache_table, *row_table; /* row_table has the family f */
    const char *const *settings;               /* as for open_cache() */
    hbr_cache *cache;
    hbr_client *client;
    struct test_random random;
    unsigned call_count, completed_count;
};

void mix_open(struct mix *mix);

/* Makes a few concurrent calls, and waits for them. */
void mix_run_step(struct mix *mix);

void mix_close(struct mix *mix);

#endif
