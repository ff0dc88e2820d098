/* Large hashes and values, the limits, and creating a hash where one was before. */
#include "cache/harness.h"

#include "cache/core/reply.h"
#include "cache/hbase/format/header.h"
#include "support/fault_server.h"
#include "support/gateway.h"
#include "support/main.h"
#include "support/require.h"
#include "support/text.h"
#include "support/written.h"

#include <stdatomic.h>

static struct fault_server *proxy;
static hbr_cache *direct; /* A second client, which does not go through the proxy. */
static char filler[HBR_MAX_VALUE + 1];

/* What the proxy does besides passing requests on. */
static fault_script *_Atomic active_script;

static void run_active_script(const struct fault_request *request, struct fault_plan *plan,
                              void *context)
{
    fault_script *script = active_script;
    if (script)
        script(request, plan, context);
}

static void open_caches(void)
{
    proxy = fault_server_start(test_get_gateway_url(), run_active_script, NULL);
    cache =
        cache_open(fault_server_get_url(proxy), TEST_ARGS("sweep", "no", "conflict_window", "100"));
    direct = cache_open(test_get_gateway_url(), TEST_ARGS("sweep", "no"));
    EXPECT("0", "EXISTS nothing");
}

static void close_caches(void)
{
    hbr_cache_close(cache);
    hbr_cache_close(direct);
    fault_server_stop(proxy);
}

/* Gives a hash fields whose names are six digits and then `padding` bytes. */
static void fill_hash(const char *key, int count, size_t padding)
{
    hbr_batch *batch = hbr_batch_new(table, HBR_BATCH_ATOMIC);
    hbr_batch_add(batch, "HSET %s %06d%b v", key, 0, filler, padding);
    hbr_reply_free(hbr_cache_run(direct, batch));
    for (int i = 1; i < count; i++)
        hbr_batch_add(batch, "HSET %s %06d%b v", key, i, filler, padding);
    assert_reply(hbr_cache_run(direct, batch), count > 1 ? "[0 1*" : "[0]", key);
    hbr_batch_free(batch);
}

struct cost {
    unsigned requests;
    uint64_t bytes;
};

static struct cost get_total_cost(void)
{
    return (struct cost){fault_server_count_requests(proxy), fault_server_count_bytes(proxy)};
}

/* The minimum of three runs, since one of them may coincide with a refresh of the table. */
static struct cost measure_cost(const char *command, const char *key)
{
    struct cost min_cost = {UINT32_MAX, UINT64_MAX};
    for (int i = 0; i < 3; i++) {
        const struct cost before = get_total_cost();
        hbr_reply *reply = COMMAND(command, key, i);
        TEST_REQUIRE(!hbr_reply_status(reply), "%s", hbr_reply_text(reply));
        hbr_reply_free(reply);
        if (get_total_cost().bytes - before.bytes < min_cost.bytes)
            min_cost = (struct cost){get_total_cost().requests - before.requests,
                                     get_total_cost().bytes - before.bytes};
    }
    return min_cost;
}

START_TEST(test_field_cost_is_independent_of_hash_size)
{
    fill_hash("large", 100000, 0);
    fill_hash("small", 3, 0);
    EXPECT("1", "HSET large blob %b", filler, (size_t)HBR_MAX_VALUE);
    for (const char *const *command = TEST_ARGS("HGET %s %06d", "HSET %s %06d w", "HSET %s new%d w",
                                                "HDEL %s new%d", "EXPIRE %s 1000%d", "HLEN %s");
         *command; command++) {
        const struct cost small = measure_cost(*command, "small"),
                          large = measure_cost(*command, "large");
        printf("%s: %u requests and %ju bytes on the small hash, %u and %ju on the large\n",
               *command, small.requests, (uintmax_t)small.bytes, large.requests,
               (uintmax_t)large.bytes);
        ck_assert(small.requests >= 1 && small.requests <= 2 && large.requests == small.requests);
        ck_assert_uint_le(large.bytes, small.bytes + 32);
    }
    EXPECT("100001", "HLEN large");
    EXPECT("8388608", "HSTRLEN large blob");
    hbr_reply *all = hbr_cache_command(direct, table, "HGETALL large");
    ck_assert_msg(hbr_reply_count(all) == 200002, "%s", hbr_reply_text(all));
    ck_assert_str_eq(hbr_reply_text(hbr_reply_at(all, 199998)), "099999");
    hbr_reply_free(all);
}
END_TEST

static void expect_limit(hbr_reply *reply, const char *subject, const char *limit)
{
    assert_failure(reply, HBR_REFUSED, HBR_CAUSE_LIMIT, TEST_ARGS(subject, limit));
}

START_TEST(test_limit_is_refused_before_any_request)
{
    const size_t value = HBR_MAX_VALUE;
    EXPECT("OK", "SET string old");
    EXPECT("1", "HSET hash f old");
    const unsigned before = fault_server_count_requests(proxy);
    expect_limit(COMMAND("SET string %b", filler, value + 1), "value", "8 MiB");
    expect_limit(COMMAND("MSET string new %b v", filler, (size_t)HBR_MAX_KEY + 1), "key", "16 KiB");
    expect_limit(COMMAND("HSET hash f new %b v", filler, (size_t)HBR_MAX_FIELD + 1), "field",
                 "4 KiB");
    expect_limit(COMMAND("HSET hash f new g %b", filler, value + 1), "value", "8 MiB");
    expect_limit(COMMAND("KEYS %b", filler, (size_t)65537), "pattern", "64 KiB");

    hbr_bytes argv[2 + 2 * 9] = {hbr_str("HSET"), hbr_str("hash")};
    hbr_batch *batch = hbr_batch_new(table, HBR_BATCH_ATOMIC);
    for (size_t i = 2; i < HBR_COUNT(argv); i += 2) {
        argv[i] = hbr_str("f");
        argv[i + 1] = hbr_mem(filler, value);
        hbr_batch_add_argv(batch, 4, argv);
    }
    expect_limit(hbr_cache_command_argv(cache, table, HBR_COUNT(argv), argv), "command", "64 MiB");
    expect_limit(hbr_cache_run(cache, batch), "transaction", "64 MiB");
    hbr_batch_free(batch);
    ck_assert_uint_eq(fault_server_count_requests(proxy), before);
    EXPECT("\"old\"", "GET string");
    EXPECT("[\"f\" \"old\"]", "HGETALL hash");
}
END_TEST

static void delay_response(const struct fault_request *request, struct fault_plan *plan,
                           void *context)
{
    (void)request, (void)context;
    plan->delay_ms = 300;
}

/* One request serves 1,024 commands on a key, so the batch takes at least 3 seconds. */
START_TEST(test_long_batch_renews_timeout)
{
    enum {
        COUNT = 10 * 1024
    };
    hbr_cache_close(cache);
    cache = cache_open(fault_server_get_url(proxy), TEST_ARGS("timeout", "2.9"));
    hbr_batch *batch = hbr_batch_new(table, HBR_BATCH_PIPELINE);
    hbr_batch_add(batch, "GET nothing");
    hbr_batch_timeout(batch, 100000);
    assert_reply(hbr_cache_run(cache, batch), "[nil]", "loading the table");
    hbr_batch_free(batch);

    active_script = delay_response;
    batch = hbr_batch_new(table, HBR_BATCH_PIPELINE);
    for (int i = 0; i < COUNT; i++)
        hbr_batch_add(batch, "GET nothing");
    hbr_reply *replies = hbr_cache_run(cache, batch);
    assert_reply(hbr_reply_take(replies, COUNT - 1), "nil", "the last command");
    hbr_reply_free(replies);
    hbr_batch_timeout(batch, 800);
    replies = hbr_cache_run(cache, batch);
    assert_failure(hbr_reply_take(replies, COUNT - 1), HBR_NOT_APPLIED, HBR_CAUSE_TIMEOUT,
                   TEST_ARGS("800 ms"));
    hbr_reply_free(replies);
    hbr_batch_free(batch);
}
END_TEST

enum fault {
    NO_FAULT,
    WRITE_BEFORE_FIRST_STEP,
    WRITE_BEFORE_LAST_STEP,
    FIRST_REPLY_LOST,
    LAST_STEP_REFUSED,
    FAULT_COUNT
};

static struct {
    enum fault fault;
    char key[16];
    atomic_uint count;
} steps;

/* A step's last two cells are the header that it writes and the one that it expects. */
static hbr_header decode_written_header(const struct fault_request *request, size_t from_end)
{
    hbr_header header = {0};
    TEST_REQUIRE(
        hbr_header_decode(&header,
                          request_get_cell(request, request_count_cells(request) - from_end).value),
        "a step has no header");
    return header;
}

/* The concurrent client leaves the key deleted, as it was, but with one more stale cell. */
static void inject_step_fault(const struct fault_request *request, struct fault_plan *plan,
                              void *context)
{
    (void)context;
    if (!strstr(request->target, "check=put"))
        return;
    const unsigned step = ++steps.count;
    const hbr_header written = decode_written_header(request, 2),
                     expected = decode_written_header(request, 1);
    TEST_REQUIRE(written.ids[0] && written.ids[0] != expected.ids[0],
                 "a step keeps the header's id");
    TEST_REQUIRE(step > 1 || written.type == HBR_KEY_NONE, "the first step shows the hash");
    if (steps.fault == (step == 1 ? WRITE_BEFORE_FIRST_STEP : WRITE_BEFORE_LAST_STEP) &&
        step <= 2) {
        assert_reply(hbr_cache_command(direct, table, "HSET %s other v", steps.key), "1",
                     "concurrent client");
        assert_reply(hbr_cache_command(direct, table, "HKEYS %s", steps.key), "[\"other\"]",
                     "concurrent client");
        assert_reply(hbr_cache_command(direct, table, "DEL %s", steps.key), "1",
                     "concurrent client");
    } else if (steps.fault == FIRST_REPLY_LOST && step == 1) {
        plan->action = FAULT_DROP_REPLY;
    } else if (steps.fault == LAST_STEP_REFUSED && step == 2) {
        fault_set_response(plan, 403, "", "Forbidden");
    }
}

START_TEST(test_stale_cells_are_deleted_in_invisible_steps)
{
    steps.fault = (enum fault)_i;
    snprintf(steps.key, sizeof steps.key, "steps%d", _i);
    fill_hash(steps.key, 1100, 4000);
    EXPECT("1", "DEL %s", steps.key);
    active_script = inject_step_fault;
    if (steps.fault == LAST_STEP_REFUSED) {
        EXPECT("-ERR *", "HSET %s f v", steps.key);
        EXPECT("0", "EXISTS %s", steps.key);
    }
    EXPECT("1", "HSET %s f v", steps.key);
    ck_assert_uint_ge(steps.count, 2);
    EXPECT("[\"f\" \"v\"]", "HGETALL %s", steps.key);
    EXPECT("nil", "HGET %s 001099%b", steps.key, filler, (size_t)4000);
}
END_TEST

/* Row "plain" with the cells d:a, which holds 1, and d:e, which is empty. */
START_TEST(test_cells_without_header_become_fields)
{
    char *target = test_format("/%s/x", table);
    ck_assert_int_eq(
        test_send_gateway_request("PUT", target,
                                  "{\"Row\":[{\"key\":\"cGxhaW4=\",\"Cell\":[{\"column\":"
                                  "\"ZDph\",\"$\":\"MQ==\"},{\"column\":\"ZDpl\",\"$\":\"\"}]}]}",
                                  NULL),
        200);
    free(target);
    EXPECT("1", "HSET plain b 2");
    EXPECT("[\"a\" \"1\" \"b\" \"2\" \"e\" \"\"]", "HGETALL plain");
    EXPECT("3", "HLEN plain");
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("sizes");
    tcase_set_timeout(tests, 300);
    tcase_add_unchecked_fixture(tests, table_create, table_free_name);
    tcase_add_checked_fixture(tests, open_caches, close_caches);
    tcase_add_test(tests, test_field_cost_is_independent_of_hash_size);
    tcase_add_test(tests, test_limit_is_refused_before_any_request);
    tcase_add_test(tests, test_long_batch_renews_timeout);
    tcase_add_loop_test(tests, test_stale_cells_are_deleted_in_invisible_steps, 0, FAULT_COUNT);
    tcase_add_test(tests, test_cells_without_header_become_fields);
    Suite *suite = suite_create("sizes");
    suite_add_tcase(suite, tests);
    return suite;
}
