/* What the tests of table commands and of the sweep share. Any thread. */
#ifndef TEST_CACHE_HBASE_FIXTURE_H
#define TEST_CACHE_HBASE_FIXTURE_H

#include "support/cache_table.h"
#include "support/clock.h"
#include "support/fault_server.h"
#include "support/gateway.h"
#include "support/main.h"
#include "support/reply.h"
#include "support/require.h"
#include "support/text.h"

#include <hbrest/hbrest.h>

/* A cache and one of its tables. */
typedef struct cache_fixture {
    hbr_cache *cache;
    char *table;
} cache_fixture;

/*
 * Opens a cache with long timeouts and no background sweep, unless `settings` (option names and
 * values, or NULL) override that. A NULL `url` is the gateway's.
 */
cache_fixture fixture_open(const char *url, const char *table, const char *const *settings);

/* Creates a table with `profile`, and opens a cache on it. */
cache_fixture fixture_create(enum test_profile profile);

/* Gives the tests of `tests` one TEST_PLAIN table to share, since creating a table is slow. */
void fixture_add_shared_table(TCase *tests);

/* Deletes the rows, the lease and the last sweep time of that table, and opens a cache on it. */
cache_fixture fixture_open_shared(void);

void fixture_close(cache_fixture fixture);

/* Runs a command, and asserts that the text of its reply is `expected`. */
#define EXPECT(fixture, expected, ...)                                                       \
    expect_reply(hbr_cache_command((fixture).cache, (fixture).table, __VA_ARGS__), expected, \
                 __FILE__, __LINE__)
void expect_reply(hbr_reply *reply, const char *expected, const char *file, int line);

/* Runs a command for each index below `count`, which fills the %d in `format`. None may fail. */
void run_for_each(cache_fixture fixture, const char *format, int count);

typedef enum raw_key_kind {
    RAW_LIVE_STRING, /* Its value is "v". */
    RAW_EXPIRED_STRING,
    RAW_DELETED_STRING,
    RAW_EXPIRED_HASH, /* The rows of hashes have two fields. */
    RAW_DELETED_HASH
} raw_key_kind;

/* Writes `count` keys in merged puts, each named `prefix` and a five-digit index. */
void put_raw_keys(const char *table, const char *prefix, int count, raw_key_kind kind);

/* Runs a pass that must succeed. */
hbr_sweep_counts run_sweep(cache_fixture fixture, int64_t grace_ms);

/* Returns the value of the INFO line `name`. */
int64_t get_info_number(cache_fixture fixture, const char *name);

/* Counts the cells of the data family that a plain scan returns, old versions included. */
size_t count_visible_cells(const char *table);

/* A client on the gateway, for the caller to close. */
hbr_client *open_raw_client(void);

/* Puts a cell without using the cache. `timestamp` may be HBR_LATEST. */
void put_raw_cell(const char *table, const char *row, const char *column, hbr_bytes value,
                  int64_t timestamp);

/* Returns a column's timestamp, or -1. Copies up to 64 bytes to `value` unless that is NULL. */
int64_t get_raw_cell(const char *table, const char *row, const char *column, char *value,
                     size_t *size);

/* Whether `request` is a delete or a conditional write, which follow the sweep's scan. */
bool is_cleanup_request(const struct fault_request *request);

/* Unix milliseconds, which the local HBase shares. */
int64_t get_wall_time_ms(void);

/* Polls `condition`, and fails the test after a minute. */
#define WAIT_UNTIL(condition)                                                       \
    for (const int64_t wait_deadline_ms = test_get_time_ms() + 60000; !(condition); \
         test_sleep_ms(20))                                                         \
    TEST_REQUIRE(test_get_time_ms() < wait_deadline_ms, "timed out waiting for %s", #condition)

#endif
