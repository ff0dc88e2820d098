/*
 * The common commands as typed C functions. Each blocks, is thread-safe, and is one command.
 *
 * Besides the statuses that it names, each may return HBR_REFUSED (also for an error reply such as
 * WRONGTYPE), HBR_NOT_APPLIED and, if it writes, HBR_UNKNOWN. A result is NULL or 0 unless the
 * status is HBR_OK, and its output pointer may be NULL. These functions never join a transaction or
 * end a WATCH: they run immediately, also while the thread has a MULTI open. They keep none of
 * their arguments.
 */
#ifndef HBREST_TYPED_H
#define HBREST_TYPED_H

#include <hbrest/cache.h>

HBR_BEGIN_DECLS

/* As a TTL: the key does not expire. Any other TTL is in milliseconds. */
#define HBR_NO_TTL INT64_MAX

typedef enum hbr_when {
    HBR_ALWAYS,
    HBR_IF_MISSING, /* NX */
    HBR_IF_PRESENT  /* XX */
} hbr_when;

/* GET. The caller frees `*value`, a string reply. HBR_MISSING if there is no such key. */
HBR_API hbr_status hbr_cache_get(hbr_cache *cache, const char *table, hbr_bytes key,
                                 hbr_reply **value, hbr_error *error);

/* SET, with a positive TTL or HBR_NO_TTL. HBR_CONDITION_FAILED if `when` does not hold. */
HBR_API hbr_status hbr_cache_set(hbr_cache *cache, const char *table, hbr_bytes key,
                                 hbr_bytes value, int64_t ttl_ms, hbr_when when, hbr_error *error);

/* DEL. HBR_MISSING if there was no such key. */
HBR_API hbr_status hbr_cache_del(hbr_cache *cache, const char *table, hbr_bytes key,
                                 hbr_error *error);

/* EXISTS: HBR_OK or HBR_MISSING. */
HBR_API hbr_status hbr_cache_exists(hbr_cache *cache, const char *table, hbr_bytes key,
                                    hbr_error *error);

/* PEXPIRE, where 0 or less deletes the key; PERSIST for HBR_NO_TTL. HBR_MISSING without the key. */
HBR_API hbr_status hbr_cache_expire(hbr_cache *cache, const char *table, hbr_bytes key,
                                    int64_t ttl_ms, hbr_error *error);

/* PTTL, with HBR_NO_TTL for a key that does not expire. HBR_MISSING if there is no such key. */
HBR_API hbr_status hbr_cache_ttl(hbr_cache *cache, const char *table, hbr_bytes key,
                                 int64_t *ttl_ms, hbr_error *error);

/* INCRBY, which stores the new value in `*value`. */
HBR_API hbr_status hbr_cache_incrby(hbr_cache *cache, const char *table, hbr_bytes key,
                                    int64_t amount, int64_t *value, hbr_error *error);

/* HGET. The caller frees `*value`, a string reply. HBR_MISSING without the key or the field. */
HBR_API hbr_status hbr_cache_hget(hbr_cache *cache, const char *table, hbr_bytes key,
                                  hbr_bytes field, hbr_reply **value, hbr_error *error);

/* HSET of one field. */
HBR_API hbr_status hbr_cache_hset(hbr_cache *cache, const char *table, hbr_bytes key,
                                  hbr_bytes field, hbr_bytes value, hbr_error *error);

/* HDEL of one field. HBR_MISSING without the key or the field. */
HBR_API hbr_status hbr_cache_hdel(hbr_cache *cache, const char *table, hbr_bytes key,
                                  hbr_bytes field, hbr_error *error);

/* HINCRBY, which stores the new value in `*value`. */
HBR_API hbr_status hbr_cache_hincrby(hbr_cache *cache, const char *table, hbr_bytes key,
                                     hbr_bytes field, int64_t amount, int64_t *value,
                                     hbr_error *error);

/* HGETALL. The caller frees `*pairs`: each field, then its value. HBR_MISSING without the key. */
HBR_API hbr_status hbr_cache_hgetall(hbr_cache *cache, const char *table, hbr_bytes key,
                                     hbr_reply **pairs, hbr_error *error);

/* Identifies a lock's holder: a random string, which is the value of the lock's key. */
typedef struct hbr_lock_token {
    char text[33];
} hbr_lock_token;

/*
 * Acquires a lock for `ttl_ms`, without waiting for it: HBR_CONDITION_FAILED if it is held.
 * `*token` is set first, so that after HBR_UNKNOWN hbr_cache_lock_extend can tell whether it was
 * acquired.
 */
HBR_API hbr_status hbr_cache_lock_acquire(hbr_cache *cache, const char *table, hbr_bytes key,
                                          int64_t ttl_ms, hbr_lock_token *token, hbr_error *error);

/* Sets a lock's TTL to `ttl_ms`. HBR_CONDITION_FAILED if the token no longer holds it. */
HBR_API hbr_status hbr_cache_lock_extend(hbr_cache *cache, const char *table, hbr_bytes key,
                                         int64_t ttl_ms, const hbr_lock_token *token,
                                         hbr_error *error);

/* Releases a lock. HBR_CONDITION_FAILED if the token no longer holds it. */
HBR_API hbr_status hbr_cache_lock_release(hbr_cache *cache, const char *table, hbr_bytes key,
                                          const hbr_lock_token *token, hbr_error *error);

HBR_END_DECLS

#endif
