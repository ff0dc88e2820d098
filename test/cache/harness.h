/* Opening caches and checking replies, for tests. */
#ifndef TEST_CACHE_HARNESS_H
#define TEST_CACHE_HARNESS_H

#include "support/process.h"

#include <hbrest/cache.h>

#include <stdio.h>

/* Opens a cache with long timeouts. `settings` is NULL, or pairs of option names and values. */
hbr_cache *cache_open(const char *url, const char *const *settings);

/* A fixture that makes `table` a new cache table on the gateway under test. */
void table_create(void);
void table_free_name(void);

/* Prints bytes in double quotes, with \xNN for those that are not plain text. */
void print_bytes(FILE *out, hbr_bytes bytes);

/* Formats `reply` as one line, for the caller to free: nil, 5, OK, "text", -ERR message, ["a" nil].
 */
char *format_reply(const hbr_reply *reply);

/* Checks the formatted `reply` against `expected`, where a final * matches any rest. Frees it. */
void assert_reply(hbr_reply *reply, const char *expected, const char *context);

/* Checks the `status` and `cause` of `reply`, and that its text has each of `parts`. Frees it. */
void assert_failure(hbr_reply *reply, hbr_status status, hbr_cause cause, const char *const *parts);

/* Frees an integer reply and returns its value. */
int64_t take_integer_reply(hbr_reply *reply);

/* The cache and the table on which these macros run their command. */
extern hbr_cache *cache;
extern const char *table;

#define COMMAND(...) hbr_cache_command(cache, table, __VA_ARGS__)
#define EXPECT(expected, ...) assert_reply(COMMAND(__VA_ARGS__), expected, #__VA_ARGS__)

/* A callback that stores its reply at `arg`. */
void store_reply(hbr_reply *reply, void *arg);

/* Runs callbacks until no command is pending. */
void cache_drain(hbr_cache *pending);

/* Waits until a key with a short TTL has expired. */
void wait_for_expiry(hbr_bytes key);

#endif
