/* A handle's counters. Loop owner only. */
#ifndef HBR_LOOP_STATS_H
#define HBR_LOOP_STATS_H

#include "util/histogram.h"

typedef struct hbr_stats {
    uint64_t hits, misses;      /* Keys or rows that a caller's read found, or did not. */
    uint64_t requests, retries; /* HTTP requests sent, and those that were sent again. */
    uint64_t conflicts;         /* Check-and-puts of the cache that lost to another writer. */
    uint64_t timeouts;          /* Calls that timed out. */
    uint64_t unknown_outcomes;  /* Calls that ended as HBR_UNKNOWN. */
    hbr_histogram latency;      /* Of calls, in microseconds. */
    hbr_histogram read_batch;   /* Rows in a merged read. */
    hbr_histogram write_batch;  /* Rows in a merged put. */
} hbr_stats;

#endif
