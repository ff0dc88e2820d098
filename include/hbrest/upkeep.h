/*
 * Reclaiming the space of expired and deleted keys, and filtering them from a list. Each function
 * blocks, is thread-safe, and keeps none of its arguments.
 */
#ifndef HBREST_UPKEEP_H
#define HBREST_UPKEEP_H

#include <hbrest/cache.h>

HBR_BEGIN_DECLS

/* As a grace period: the cache's `sweep_grace` option. */
#define HBR_DEFAULT_GRACE INT64_C(-1)

/* A sweep's progress counters. */
typedef struct hbr_sweep_counts {
    uint64_t expired; /* Expired keys whose rows were removed. */
    uint64_t deleted; /* The same for deleted keys. */
    uint64_t fields;  /* Stale field cells that were removed from the rows of live keys. */
    uint64_t skipped; /* Rows left for a later pass because a writer changed them concurrently. */
} hbr_sweep_counts;

/*
 * Receives a sweep's progress about five times a second, on the thread that called hbr_cache_sweep,
 * and may use the cache. It returns false to stop the sweep. If it forks, the sweep continues in
 * the parent and returns HBR_NOT_APPLIED in the child.
 */
typedef bool hbr_sweep_fn(const hbr_sweep_counts *so_far, void *arg);

/*
 * Makes one pass over an HBase table at full speed, and removes what expired or was deleted at
 * least `grace_ms` ago. Other clients may use or sweep the table concurrently. The `timeout` option
 * bounds the time without progress. `progress` may be NULL, and so may `counts`, which is also
 * filled in after a failure.
 * Returns HBR_OK; HBR_REFUSED, for example on Redis or for a table whose clock cannot be read; or
 * HBR_NOT_APPLIED if the pass failed or was stopped. A failure never changes a live key.
 */
HBR_API hbr_status hbr_cache_sweep(hbr_cache *cache, const char *table, int64_t grace_ms,
                                   hbr_sweep_fn *progress, void *arg, hbr_sweep_counts *counts,
                                   hbr_error *error);

/*
 * Reduces `*count` keys, such as the hits of a search, to those that exist now. These move to the
 * front of `keys` in their order, and their number is stored in `*count`. Works on any backend.
 * Returns HBR_OK, or HBR_REFUSED or HBR_NOT_APPLIED with `keys` and `*count` unchanged.
 */
HBR_API hbr_status hbr_cache_filter_alive(hbr_cache *cache, const char *table, hbr_bytes *keys,
                                          size_t *count, hbr_error *error);

HBR_END_DECLS

#endif
