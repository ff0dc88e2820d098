/* Predicted headers save a write its read, and never cause a stale reply. */
#include "cache/harness.h"

#include "support/cache_table.h"
#include "support/clock.h"
#include "support/fault_server.h"
#include "support/gateway.h"
#include "support/main.h"
#include "support/random.h"
#include "support/redis.h"
#include "support/require.h"

#include <stdatomic.h>

enum {
    REPEATS = 24
};

static struct fault_server *proxy;
static hbr_cache *other_cache;
static atomic_uint read_count, cas_count;
static _Atomic enum fault_action next_cas_action;
static void (*_Atomic after_cas)(const struct fault_request *request, void *context);

static void count_request(const struct fault_request *request, struct fault_plan *plan,
                          void *context)
{
    (void)context;
    read_count += strstr(request->target, "multiget") != NULL;
    if (strstr(request->target, "check=put")) {
        cas_count++;
        plan->action = atomic_exchange(&next_cas_action, FAULT_PASS);
        plan->after_forward = atomic_exchange(&after_cas, NULL);
    }
}

/* Nine writes give a handle the eight correct predictions that it needs to use the next. */
static void open_predicting_cache(const char *conflict_window)
{
    cache = cache_open(fault_server_get_url(proxy), TEST_ARGS("conflict_window", conflict_window));
    for (int i = 0; i < 10; i++)
        take_integer_reply(COMMAND("INCR warmup"));
    read_count = cas_count = 0;
}

static void open_caches(void)
{
    proxy = fault_server_start(test_get_gateway_url(), count_request, NULL);
    other_cache = cache_open(test_get_gateway_url(), TEST_ARGS("conflict_window", "60"));
    open_predicting_cache("60");
}

static void close_caches(void)
{
    hbr_cache_close(other_cache);
    hbr_cache_close(cache);
    fault_server_stop(proxy);
}

/* A prediction is kept for a second, which a loaded machine may sometimes exceed. */
START_TEST(test_write_after_own_write_needs_no_read)
{
    EXPECT("1", "HSET hash n 0");
    for (int i = 1; i <= REPEATS; i++) {
        ck_assert_int_eq(take_integer_reply(COMMAND("HINCRBY hash n 1")), i);
        EXPECT("OK", "SET text %d", i);
        EXPECT("1", "EXPIRE text 100");
    }
    ck_assert_uint_eq(cas_count, 1 + 3 * REPEATS);
    ck_assert_uint_lt(read_count, REPEATS / 2);
}
END_TEST

static const struct {
    const char *own, *other, *next, *reply;
} SCENARIOS[] = {
    {"SET %s 1", "INCR %s", "INCR %s", "3"},
    {"SET %s 1", "SET %s 7", "GETSET %s 2", "\"7\""},
    {"SET %s 1", "DEL %s", "SET %s 2 NX", "OK"},
    {"SET %s 1", "DEL %s", "EXPIRE %s 100", "0"},
    {"SET %s mine", "SET %s other", "DELIFEQ %s mine", "0"},
    {"SET %s mine", "SET %s other", "DELIFEQ %s other", "1"},
    {"SET %s text", "SET %s 5", "INCR %s", "6"},
    {"HSET %s f 1", "SET %s 5", "INCR %s", "6"},
    {"HSET %s f 1", "HDEL %s f", "HSET %s f 2", "1"},
    {"HSET %s f 1", "HSET %s g 1", "HSET %s g 2", "0"},
    {"HSET %s f 1", "HSET %s f 5", "HINCRBY %s f 1", "6"},
    {"SET %s 1 PXAT 1", "SET %s 5", "DEL %s", "1"},
    {"SET %s 1 PXAT 1", "HSET %s f 1", "HSET %s g 1", "1"},
};
enum {
    SCENARIO_COUNT = sizeof SCENARIOS / sizeof *SCENARIOS
};

START_TEST(test_write_sees_concurrent_write)
{
    char key[16];
    snprintf(key, sizeof key, "scenario%d", _i);
    hbr_reply_free(COMMAND(SCENARIOS[_i].own, key));
    hbr_reply_free(hbr_cache_command(other_cache, table, SCENARIOS[_i].other, key));
    EXPECT(SCENARIOS[_i].reply, SCENARIOS[_i].next, key);
}
END_TEST

START_TEST(test_read_in_same_batch_sees_concurrent_write)
{
    EXPECT("OK", "SET shared 1");
    assert_reply(hbr_cache_command(other_cache, table, "SET shared 5"), "OK", "the other client");
    hbr_batch *batch = hbr_batch_new(table, HBR_BATCH_PIPELINE);
    hbr_batch_add(batch, "SETNX shared 9");
    hbr_batch_add(batch, "GET shared");
    if (_i)
        hbr_batch_add(batch, "INCR shared");
    assert_reply(hbr_cache_run(cache, batch), _i ? "[0 \"5\" 6]" : "[0 \"5\"]", "the batch");
    hbr_batch_free(batch);
}
END_TEST

START_TEST(test_lost_predicted_write_applies_once)
{
    const int other_count = _i / 2;
    EXPECT("OK", "SET lost 0");
    for (int i = 0; i < other_count; i++)
        take_integer_reply(hbr_cache_command(other_cache, table, "INCR lost"));
    next_cas_action = _i % 2 ? FAULT_DROP_REPLY : FAULT_DROP_REQUEST;
    ck_assert_int_eq(take_integer_reply(COMMAND("INCR lost")), other_count + 1);
    ck_assert_int_eq(take_integer_reply(hbr_cache_command(other_cache, table, "INCR lost")),
                     other_count + 2);
}
END_TEST

static void overwrite_key(const struct fault_request *request, void *context)
{
    (void)request, (void)context;
    for (int i = 0; i < 5; i++) {
        test_sleep_ms(3);
        take_integer_reply(hbr_cache_command(other_cache, table, "INCR overtaken"));
    }
}

/* Only the search through older headers, which include the handle's own, shows the outcome. */
START_TEST(test_overwritten_predicted_write_applies_once)
{
    for (int i = 0; i < REPEATS; i++) {
        take_integer_reply(COMMAND("INCR overtaken"));
        test_sleep_ms(8);
    }
    after_cas = overwrite_key;
    next_cas_action = FAULT_DROP_REPLY;
    ck_assert_int_eq(take_integer_reply(COMMAND("INCR overtaken")), REPEATS + 1);
}
END_TEST

/* If a 304 is not trusted, another SET would leave the outcome of a wrong prediction unknown. */
START_TEST(test_prediction_is_off_without_conflict_window)
{
    hbr_cache_close(cache);
    open_predicting_cache("0");
    EXPECT("1", "INCR distant");
    assert_reply(hbr_cache_command(other_cache, table, "SET distant 5"), "OK", "the other client");
    EXPECT("6", "INCR distant");
}
END_TEST

START_TEST(test_prediction_stops_on_contended_key)
{
    for (int i = 0; i < REPEATS; i++) {
        ck_assert_int_eq(take_integer_reply(COMMAND("INCR contested")), 2 * i + 1);
        take_integer_reply(hbr_cache_command(other_cache, table, "INCR contested"));
    }
    ck_assert_uint_le(cas_count, REPEATS + 2);
}
END_TEST

START_TEST(test_alternating_handles_match_redis)
{
    static const char *const commands[] = {
        "INCR k",     "SET k 1",    "SET k x NX",    "SET k 2 XX GET", "APPEND k 0",
        "DEL k",      "GET k",      "EXPIRE k 9000", "PERSIST k",      "HSET k f 1",
        "HSET k g x", "HDEL k f g", "HINCRBY k f 1", "HSETNX k g 2",   "HMGET k f g"};
    if (_i != TEST_PLAIN)
        table = test_create_cache_table("prediction", (enum test_profile)_i);
    struct test_redis server = test_redis_start(NULL);
    hbr_cache *redis = cache_open(server.url, NULL);
    struct test_random random = test_random_create((uint64_t)_i);
    bool was_other = true;
    for (int step = 0; step < 100; step++) {
        const char *command =
            commands[test_random_below(&random, sizeof commands / sizeof *commands)];
        hbr_reply *expected = hbr_cache_command(redis, table, command);
        char *text = format_reply(expected);
        const bool is_other = test_random_one_in(&random, 16);
        assert_reply(hbr_cache_command(is_other ? other_cache : cache, table, command), text,
                     command);
        /* After a wrong prediction the handle would use no more. */
        if (was_other && !is_other) {
            hbr_cache_close(cache);
            open_predicting_cache("60");
        }
        was_other = is_other;
        free(text);
        hbr_reply_free(expected);
    }
    hbr_cache_close(redis);
    test_redis_stop(&server);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("prediction");
    tcase_add_unchecked_fixture(tests, table_create, table_free_name);
    tcase_add_checked_fixture(tests, open_caches, close_caches);
    tcase_add_test(tests, test_write_after_own_write_needs_no_read);
    tcase_add_loop_test(tests, test_write_sees_concurrent_write, 0, SCENARIO_COUNT);
    tcase_add_loop_test(tests, test_read_in_same_batch_sees_concurrent_write, 0, 2);
    tcase_add_loop_test(tests, test_lost_predicted_write_applies_once, 0, 6);
    tcase_add_test(tests, test_overwritten_predicted_write_applies_once);
    tcase_add_test(tests, test_prediction_is_off_without_conflict_window);
    tcase_add_test(tests, test_prediction_stops_on_contended_key);
    tcase_add_loop_test(tests, test_alternating_handles_match_redis, 0, TEST_PROFILES);
    Suite *suite = suite_create("prediction");
    suite_add_tcase(suite, tests);
    return suite;
}
