/* A backend that keeps keys in memory, to test evaluation and the API without a server. */
#ifndef TEST_CACHE_COMMAND_MEMORY_H
#define TEST_CACHE_COMMAND_MEMORY_H

#include <hbrest/cache.h>

/* A cache of one table, without the table commands. `max_ttl_ms` is 0 for no maximum. */
hbr_cache *memory_cache_open(int64_t max_ttl_ms);

/* Fixes the clock of such caches at `now`, in Unix milliseconds. */
void memory_set_time(int64_t now);

#endif
