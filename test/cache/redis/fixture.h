/* What the tests of the Redis backend, the mirror and migrations share. */
#ifndef TEST_CACHE_REDIS_FIXTURE_H
#define TEST_CACHE_REDIS_FIXTURE_H

#include "support/main.h"
#include "support/process.h"
#include "support/redis.h"
#include "support/require.h"
#include "support/text.h"

#include <hbrest/hbrest.h>

/* Options with long timeouts, and then `settings`: NULL, or alternating names and values. */
hbr_options *make_options(const char *const *settings);

/* Opens a cache with those options. */
hbr_cache *open_cache(const char *url, const char *const *settings);

/* Frees a reply and returns it as text, such as [a 1 nil], which lasts until the next call. */
const char *format_reply(hbr_reply *reply);

#define ASSERT_REPLY(cache, table, expected, ...) \
    ck_assert_str_eq(format_reply(hbr_cache_command(cache, table, __VA_ARGS__)), expected)

/* Checks and frees an error reply. */
void assert_failure(hbr_reply *reply, hbr_status status, hbr_cause cause, const char *part);

/* Runs a command that must not fail, and returns its integer. */
int64_t run_command(hbr_cache *cache, const char *table, const char *format, ...);

/* Runs redis-cli on a server and returns what it prints, which lasts until the next call. */
const char *run_redis_cli(const struct test_redis *redis, const char *const *args);
#define REDIS(redis, ...) run_redis_cli(redis, TEST_ARGS(__VA_ARGS__))

/* Sets the keys t:1 to t:`count`, each to its number. */
void set_numbered_keys(const struct test_redis *redis, unsigned count);

/* Returns the statistic `name`. */
int64_t get_statistic(hbr_cache *cache, const char *name);

/* Waits until a mirror has an empty backlog. */
void wait_for_mirror(hbr_cache *cache);

/* Starts a server whose clock is an hour ahead. */
struct test_redis start_redis_with_clock_offset(void);

/* One server for a test case (an unchecked fixture), which each test gets empty (a checked one). */
extern struct test_redis shared_server;
extern hbr_cache *shared_cache;
void start_shared_server(void);
void stop_shared_server(void);
void open_shared_cache(void);
void close_shared_cache(void);

#endif
