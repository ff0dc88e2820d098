/* The mirror, between Redis and HBase in both directions and with secondaries that fail. */
#include "cache/redis/fixture.h"

#include "support/cache_table.h"
#include "support/clock.h"
#include "support/gateway.h"
#include "support/net.h"
#include "support/random.h"

#include <signal.h>
#include <unistd.h>

#define HOUR_MS INT64_C(3600000)

static char *table;
static struct test_redis server, other;
static hbr_cache *mirror, *secondary;

static void create_table(void)
{
    table = test_create_cache_table("mirror", TEST_PLAIN);
}

static void free_table(void)
{
    free(table);
}

static void tear_down(void)
{
    hbr_cache_close(mirror);
    hbr_cache_close(secondary);
    if (server.pid)
        test_redis_stop(&server);
    if (other.pid)
        test_redis_stop(&other);
}

static void open_pair(const char *primary_url, const char *secondary_url,
                      const char *const *settings)
{
    const char **all = test_args_join(TEST_ARGS("mirror", secondary_url), settings);
    mirror = open_cache(primary_url, all);
    secondary = open_cache(secondary_url, NULL);
    free((void *)all);
}

static void open_redis_and_hbase(bool from_redis)
{
    open_pair(from_redis ? server.url : test_get_gateway_url(),
              from_redis ? test_get_gateway_url() : server.url, NULL);
}

static void assert_same_reply(const char *format, const char *key)
{
    char *expected = strdup(format_reply(hbr_cache_command(mirror, table, format, key)));
    const char *actual = format_reply(hbr_cache_command(secondary, table, format, key));
    TEST_REQUIRE(strcmp(actual, expected) == 0, "%s on %s: %s, not %s", format, key, actual,
                 expected);
    free(expected);
}

static void run_random_write(hbr_cache *cache, struct test_random *random, const char *key)
{
    static const char *const commands[] = {
        "SET %s %d",       "SET %s %d EX 1000",    "SET %s %d NX",    "DEL %s %d",
        "INCRBY %s %d",    "HSET %s %d v",         "HINCRBY %s f %d", "HDEL %s %d f",
        "EXPIRE %s %d000", "PEXPIRE %s -1%d",      "APPEND %s %d",    "MSET %s %d",
        "DELIFEQ %s %d",   "GETEX %s EX 1%d00000",
    };
    const char *command = commands[test_random_below(random, sizeof commands / sizeof *commands)];
    hbr_reply_free(
        hbr_cache_command(cache, table, command, key, 1 + (int)test_random_below(random, 3)));
}

static void assert_same_key(const char *key)
{
    assert_same_reply("GET %s", key);
    assert_same_reply("HGETALL %s", key);
    const int64_t difference_ms = run_command(mirror, table, "PEXPIRETIME %s", key) -
                                  run_command(secondary, table, "PEXPIRETIME %s", key);
    ck_assert_int_le(llabs(difference_ms), 50);
}

START_TEST(test_secondary_follows_every_kind_of_write)
{
    struct test_random random = test_random_create((uint64_t)_i);
    char *key = test_make_unique_name("k");
    server = test_redis_start(NULL);
    open_redis_and_hbase(_i);
    for (int i = 0; i < 60; i++) {
        run_random_write(mirror, &random, key);
        wait_for_mirror(mirror);
        assert_same_key(key);
    }
    run_command(mirror, table, "MULTI");
    run_command(mirror, table, "DEL %s", key);
    run_command(mirror, table, "HSET %s a b", key);
    run_command(mirror, table, "EXEC");
    wait_for_mirror(mirror);
    ASSERT_REPLY(secondary, table, "[a b]", "HGETALL %s", key);
    ck_assert_int_eq(
        get_statistic(mirror, "mirror_failures") + get_statistic(mirror, "mirror_missed"), 0);
    free(key);
}
END_TEST

START_TEST(test_key_converges_with_concurrent_processes)
{
    char *key = test_make_unique_name("k");
    server = test_redis_start(NULL);
    open_redis_and_hbase(_i);
    for (uint64_t iteration = 0; iteration < 4; iteration++) {
        pid_t children[3];
        hbr_cache_close(mirror);
        hbr_cache_close(secondary);
        open_redis_and_hbase(_i);
        for (uint64_t i = 0; i < 3; i++) {
            if ((children[i] = fork()))
                continue;
            struct test_random random = test_random_create(3 * iteration + i);
            for (int n = 0; n < 20; n++) {
                run_random_write(mirror, &random, key);
                test_sleep_ms(1);
            }
            hbr_cache_close(mirror);
            _exit(0);
        }
        for (size_t i = 0; i < 3; i++)
            ck_assert_int_eq(test_wait(children[i]), 0);
        assert_same_key(key);
    }
    free(key);
}
END_TEST

START_TEST(test_mirror_copies_counter_and_corrects_expiry)
{
    char *key = test_make_unique_name("k");
    server = start_redis_with_clock_offset();
    open_redis_and_hbase(_i);
    run_command(secondary, table, "SET %s 500", key);
    ASSERT_REPLY(mirror, table, "1", "INCR %s", key);
    run_command(mirror, table, "EXPIRE %s 600", key);
    wait_for_mirror(mirror);
    ASSERT_REPLY(secondary, table, "1", "GET %s", key);
    const int64_t difference_ms = run_command(mirror, table, "PEXPIRETIME %s", key) -
                                  run_command(secondary, table, "PEXPIRETIME %s", key);
    ck_assert_int_le(llabs(difference_ms - (_i ? HOUR_MS : -HOUR_MS)), 2000);
    free(key);
}
END_TEST

START_TEST(test_flushdb_keeps_later_writes)
{
    server = test_redis_start(NULL);
    other = test_redis_start(NULL);
    open_pair(server.url, other.url, NULL);
    set_numbered_keys(&other, 5000);
    run_command(mirror, "u", "SET k v");
    for (int i = 0; i < 2; i++)
        ASSERT_REPLY(mirror, "t", "OK", "FLUSHDB");
    run_command(mirror, "t", "SET 7 new");
    hbr_cache_close(mirror);
    mirror = NULL;
    ASSERT_REPLY(secondary, "t", "[7]", "KEYS *");
    ASSERT_REPLY(secondary, "t", "new", "GET 7");
    ASSERT_REPLY(secondary, "u", "v", "GET k");
}
END_TEST

START_TEST(test_short_outage_loses_no_write)
{
    server = test_redis_start(NULL);
    other = test_redis_start(NULL);
    open_pair(server.url, other.url, NULL);
    REDIS(&other, "CONFIG", "SET", "maxmemory", "1");
    ASSERT_REPLY(mirror, "t", "OK", "MSET a 1 b 2 c 3 d 4");
    while (!get_statistic(mirror, "mirror_failures"))
        test_sleep_ms(2);
    REDIS(&other, "CONFIG", "SET", "maxmemory", "0");
    wait_for_mirror(mirror);
    ASSERT_REPLY(secondary, "t", "[1 2 3 4]", "MGET a b c d");
    ck_assert_int_eq(get_statistic(mirror, "mirror_missed"), 0);
}
END_TEST

START_TEST(test_hung_secondary_blocks_no_call_and_bounds_backlog)
{
    server = test_redis_start(NULL);
    other = test_redis_start(NULL);
    open_pair(server.url, other.url, TEST_ARGS("mirror_backlog", "8k"));
    kill(other.pid, SIGSTOP);
    for (int i = 0; i < 500; i++)
        run_command(mirror, "t", "SET %d v", i);
    const int64_t pending = get_statistic(mirror, "mirror_pending");
    ck_assert_int_lt(pending, 200);
    ck_assert_int_eq(get_statistic(mirror, "mirror_missed"), 500 - pending);
    kill(other.pid, SIGCONT);
    wait_for_mirror(mirror);
    ck_assert_int_eq(run_command(secondary, "t", "DBSIZE"), pending);
}
END_TEST

START_TEST(test_unreachable_secondary_counts_missed_keys)
{
    char *url = test_format("%s://127.0.0.1:%d", _i ? "redis" : "http", test_find_free_port());
    server = test_redis_start(NULL);
    open_pair(server.url, url, TEST_ARGS("timeout", "1.5"));
    ASSERT_REPLY(mirror, "t", "OK", "FLUSHDB");
    ASSERT_REPLY(mirror, "t", "OK", "MSET a 1 b 2 c 3 d 4 e 5 f 6");
    wait_for_mirror(mirror);
    ck_assert_int_gt(get_statistic(mirror, "mirror_failures"), 0);
    ck_assert_int_eq(get_statistic(mirror, "mirror_missed"), 7);
    ck_assert_ptr_nonnull(
        strstr(format_reply(hbr_cache_command(mirror, "t", "INFO")), "mirror_missed:7"));
    ASSERT_REPLY(mirror, "t", "2", "INCR a");
    free(url);
}
END_TEST

static void store_reply(hbr_reply *reply, void *slot)
{
    *(hbr_reply **)slot = reply;
}

START_TEST(test_mirror_copies_only_possible_writes)
{
    hbr_reply *reply = NULL;
    server = test_redis_start(NULL);
    open_pair(server.url, test_get_gateway_url(), NULL);
    ASSERT_REPLY(mirror, "no_such_table", "nil", "SET k v XX");
    ASSERT_REPLY(mirror, "no_such_table", "ERR syntax error", "SET k v WHEN");
    ck_assert_int_eq(
        get_statistic(mirror, "mirror_pending") + get_statistic(mirror, "mirror_missed"), 0);
    ASSERT_REPLY(mirror, "no_such_table", "OK", "SET k v");
    wait_for_mirror(mirror);
    ck_assert_int_eq(get_statistic(mirror, "mirror_missed"), 1);

    kill(server.pid, SIGSTOP);
    const int64_t requests = get_statistic(mirror, "requests");
    hbr_cache_submit(mirror, table, store_reply, &reply, "SET unknown landed");
    while (get_statistic(mirror, "requests") == requests)
        test_sleep_ms(2);
    hbr_cache_cancel(mirror, &reply);
    hbr_cache_dispatch(mirror, -1);
    assert_failure(reply, HBR_UNKNOWN, HBR_CAUSE_CANCELLED, "cancelled");
    kill(server.pid, SIGCONT);
    wait_for_mirror(mirror);
    ASSERT_REPLY(secondary, table, "landed", "GET unknown");
}
END_TEST

START_TEST(test_create_uses_hbase_backend)
{
    char *name = test_make_unique_name("mirror");
    server = test_redis_start(NULL);
    open_redis_and_hbase(true);
    ck_assert_int_eq(hbr_cache_create(mirror, name, 0, 0, NULL), HBR_OK);
    ASSERT_REPLY(secondary, name, "nil", "GET k");
    free(name);
}
END_TEST

START_TEST(test_open_refuses_invalid_mirror)
{
    const char *url = "redis://127.0.0.1:1";
    hbr_options *options = make_options(TEST_ARGS("mirror", _i ? url : "redis://127.0.0.1:1/x"));
    hbr_error error;
    ck_assert_int_eq(hbr_cache_open(&mirror, url, options, &error), HBR_REFUSED);
    ck_assert_ptr_nonnull(strstr(error.message, "option mirror: "));
    hbr_options_free(options);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("mirror");
    tcase_add_unchecked_fixture(tests, create_table, free_table);
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_loop_test(tests, test_secondary_follows_every_kind_of_write, 0, 2);
    tcase_add_loop_test(tests, test_key_converges_with_concurrent_processes, 0, 2);
    tcase_add_loop_test(tests, test_mirror_copies_counter_and_corrects_expiry, 0, 2);
    tcase_add_test(tests, test_flushdb_keeps_later_writes);
    tcase_add_test(tests, test_short_outage_loses_no_write);
    tcase_add_test(tests, test_hung_secondary_blocks_no_call_and_bounds_backlog);
    tcase_add_loop_test(tests, test_unreachable_secondary_counts_missed_keys, 0, 2);
    tcase_add_test(tests, test_mirror_copies_only_possible_writes);
    tcase_add_test(tests, test_create_uses_hbase_backend);
    tcase_add_loop_test(tests, test_open_refuses_invalid_mirror, 0, 2);
    Suite *suite = suite_create("mirror");
    suite_add_tcase(suite, tests);
    return suite;
}
