/*
 * Statistics of a client or a cache: named values, the same that the cache's INFO shows. Counters
 * start at zero when the handle is opened, and again in the child of a fork.
 */
#ifndef HBREST_STATS_H
#define HBREST_STATS_H

#include <hbrest/cache.h>
#include <hbrest/client.h>

HBR_BEGIN_DECLS

/* A snapshot of the statistics. It is immutable, so any thread may read it, also after a close. */
typedef struct hbr_statistics hbr_statistics;

/* One statistic, which its snapshot owns. Later releases may add members at the end. */
typedef struct hbr_statistic {
    const char *name; /* Such as "keyspace_hits" or "gateway0_state". */
    const char *text;
    bool is_number;
    int64_t number; /* 0 unless the text is an integer. */
} hbr_statistic;

/*
 * Takes a snapshot of a handle's statistics without any I/O, for the caller to free. NULL if memory
 * ran out or the handle is closing. Thread-safe, and may be called inside a completion callback.
 */
HBR_API hbr_statistics *hbr_client_statistics(hbr_client *client);
HBR_API hbr_statistics *hbr_cache_statistics(hbr_cache *cache);

/* The statistic at `index`, counting from 0; NULL past the last, or if `statistics` is NULL. */
HBR_API const hbr_statistic *hbr_statistics_at(const hbr_statistics *statistics, size_t index);

/* The statistic called `name`; NULL if there is none, or if `statistics` is NULL. */
HBR_API const hbr_statistic *hbr_statistics_find(const hbr_statistics *statistics,
                                                 const char *name);

/* Frees a snapshot and its statistics; does nothing for NULL. */
HBR_API void hbr_statistics_free(hbr_statistics *statistics);

HBR_END_DECLS

#endif
