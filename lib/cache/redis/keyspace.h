/* KEYS, DBSIZE and FLUSHDB, which see only the keys with the table's prefix. Loop owner only. */
#ifndef HBR_CACHE_REDIS_KEYSPACE_H
#define HBR_CACHE_REDIS_KEYSPACE_H

#include "cache/core/backend.h"

/* As a backend's `start` and `abort`. `connection_count` is as for hbr_key_iterator. */
void hbr_redis_keyspace_start(hbr_job *job, const uint64_t *connection_count);
void hbr_redis_keyspace_abort(hbr_job *job, const hbr_error *reason);

#endif
