/* SCAN, KEYS, DBSIZE, FLUSHDB, PING and INFO on HBase, and hbr_cache_filter_alive. */
#include "cache/command/glob.h"
#include "cache/hbase/fixture.h"
#include "support/process.h"
#include "support/random.h"
#include "util/list.h"

#include <stdatomic.h>
#include <stdio.h>

enum {
    MODEL_KEYS = 120,
    SHARED_KEYS = 4000,
    FLUSHED_KEYS = 1200
};

typedef struct model_key {
    char bytes[16];
    hbr_bytes name;
    const char *type; /* NULL unless it is alive. */
    int seen_count;
} model_key;

static const char *const PREFIXES[] = {"",     "",      "a",         "_",   "_h",
                                       "_hbr", "_hbr=", "_hbr=_hbr", "\xFF"};

/* A table of SHARED_KEYS live keys, which no test changes. */
static char *shared_table;

static void create_shared_table(void)
{
    shared_table = test_create_cache_table("upkeep", TEST_PLAIN);
    put_raw_keys(shared_table, "k", SHARED_KEYS, RAW_LIVE_STRING);
}

static model_key *find_key(model_key *keys, size_t count, hbr_bytes name)
{
    for (size_t i = 0; i < count; i++) {
        if (hbr_bytes_equal(keys[i].name, name))
            return &keys[i];
    }
    return NULL;
}

/* The first keys are the PREFIXES themselves, and are alive. */
static void build_model(cache_fixture fixture, model_key *keys, struct test_random *random)
{
    static const struct {
        const char *first, *second, *type;
    } scenarios[] = {
        {"SET %b v", "EXISTS %b", "string"},   {"HSET %b f v", "EXPIRE %b 999", "hash"},
        {"HSET %b f v", "SET %b v", "string"}, {"SET %b v", "DEL %b", NULL},
        {"SET %b v", "PEXPIRE %b 1", NULL},    {"HSET %b f v", "PEXPIRE %b 1", NULL}};
    hbr_batch *steps[] = {hbr_batch_new(fixture.table, HBR_BATCH_PIPELINE),
                          hbr_batch_new(fixture.table, HBR_BATCH_PIPELINE)};
    for (size_t i = 0; i < MODEL_KEYS;) {
        const bool is_prefix = i + 1 < HBR_COUNT(PREFIXES);
        const char *prefix =
            PREFIXES[is_prefix ? i + 1 : test_random_below(random, HBR_COUNT(PREFIXES))];
        const size_t extra = is_prefix ? 0 : test_random_below(random, 4);
        test_random_edge_case_bytes(random, stpcpy(keys[i].bytes, prefix), extra);
        keys[i].name = hbr_mem(keys[i].bytes, strlen(prefix) + extra);
        if (find_key(keys, i, keys[i].name))
            continue;
        const size_t scenario = test_random_below(random, is_prefix ? 3 : HBR_COUNT(scenarios));
        hbr_batch_add(steps[0], scenarios[scenario].first, keys[i].bytes, keys[i].name.size);
        hbr_batch_add(steps[1], scenarios[scenario].second, keys[i].bytes, keys[i].name.size);
        keys[i++].type = scenarios[scenario].type;
    }
    for (size_t i = 0; i < HBR_COUNT(steps); i++) {
        hbr_reply_free(hbr_cache_run(fixture.cache, steps[i]));
        hbr_batch_free(steps[i]);
    }
    test_sleep_ms(5);
}

static void count_listed_keys(model_key *keys, const hbr_reply *listed)
{
    TEST_REQUIRE(listed && hbr_reply_type(listed) == HBR_REPLY_ARRAY, "no list of keys");
    for (size_t i = 0; i < hbr_reply_count(listed); i++) {
        const hbr_reply *name = hbr_reply_at(listed, i);
        model_key *key =
            find_key(keys, MODEL_KEYS, hbr_mem(hbr_reply_text(name), hbr_reply_size(name)));
        TEST_REQUIRE(key, "'%s' was never a key", hbr_reply_text(name));
        key->seen_count++;
    }
}

static void assert_listed_keys(model_key *keys, const char *pattern, const char *type)
{
    for (model_key *key = keys; key < keys + MODEL_KEYS; key++) {
        const bool expected = key->type && (!type || strcmp(type, key->type) == 0) &&
                              hbr_glob_match(hbr_str(pattern), key->name);
        TEST_REQUIRE(key->seen_count == expected, "'%s' listed key %td %d times", pattern,
                     key - keys, key->seen_count);
        key->seen_count = 0;
    }
}

static void scan_all(cache_fixture fixture, model_key *keys, const char *pattern, const char *type)
{
    char *cursor = test_format("0");
    do {
        hbr_reply *page = hbr_cache_command(
            fixture.cache, fixture.table,
            type ? "SCAN %s MATCH %s COUNT 7 TYPE %s" : "SCAN %s MATCH %s", cursor, pattern, type);
        TEST_REQUIRE(!hbr_reply_status(page), "%s", hbr_reply_text(page));
        count_listed_keys(keys, hbr_reply_at(page, 1));
        free(cursor);
        cursor = test_format("%s", hbr_reply_text(hbr_reply_at(page, 0)));
        hbr_reply_free(page);
    } while (strtol(cursor, NULL, 10));
    free(cursor);
    assert_listed_keys(keys, pattern, type);
}

START_TEST(test_listings_return_each_live_key_once)
{
    static const char *const patterns[] = {"*",      "",      "_*",     "_hb*", "_hbr*",    "_hbr",
                                           "_hbr=*", "\xFF*", "[a_]?*", "*r",   "\\_hbr=_*"};
    const cache_fixture fixture = fixture_create((enum test_profile)_i);
    struct test_random random = test_random_create((uint64_t)_i);
    model_key keys[MODEL_KEYS] = {0};
    build_model(fixture, keys, &random);
    for (size_t i = 0; i < HBR_COUNT(patterns); i++) {
        hbr_reply *listed = hbr_cache_command(fixture.cache, fixture.table, "KEYS %s", patterns[i]);
        TEST_REQUIRE(!hbr_reply_status(listed), "%s", hbr_reply_text(listed));
        count_listed_keys(keys, listed);
        hbr_reply_free(listed);
        assert_listed_keys(keys, patterns[i], NULL);
        if (i % TEST_PROFILES == (size_t)_i)
            scan_all(fixture, keys, patterns[i], NULL);
    }
    scan_all(fixture, keys, "*", _i % 2 ? "hash" : "string");

    hbr_bytes names[MODEL_KEYS];
    size_t count = MODEL_KEYS, alive_count = 0;
    for (size_t i = 0; i < MODEL_KEYS; i++)
        names[i] = keys[i].name;
    ck_assert_int_eq(hbr_cache_filter_alive(fixture.cache, fixture.table, names, &count, NULL),
                     HBR_OK);
    for (size_t i = 0; i < MODEL_KEYS; i++) {
        if (keys[i].type)
            TEST_REQUIRE(names[alive_count++].data == keys[i].bytes, "key %zu is out of order", i);
    }
    ck_assert_uint_eq(count, alive_count);
    char *size = test_format("%zu", alive_count);
    EXPECT(fixture, size, "DBSIZE");
    free(size);

    EXPECT(fixture, "OK", _i % 2 ? "FLUSHDB async" : "FLUSHDB");
    EXPECT(fixture, "0", "DBSIZE");
    ck_assert_int_eq(hbr_cache_filter_alive(fixture.cache, fixture.table, names, &count, NULL),
                     HBR_OK);
    ck_assert_uint_eq(count, 0);
    fixture_close(fixture);
}
END_TEST

START_TEST(test_invalid_arguments_return_redis_errors)
{
    const cache_fixture fixture = fixture_open(NULL, shared_table, NULL);
    EXPECT(fixture, "ERR invalid cursor", "SCAN x");
    EXPECT(fixture, "ERR syntax error", "SCAN 0 COUNT 0");
    EXPECT(fixture, "[0 []]", "SCAN 0 TYPE zset");
    EXPECT(fixture, "ERR syntax error", "FLUSHDB now");
    EXPECT(fixture, "ERR syntax error", "FLUSHDB sync sync");
    EXPECT(fixture, "ERR wrong number of arguments for 'ping' command", "PING a b");
    char *pattern = test_format("%040000d*", 0);
    EXPECT(fixture, "[]", "KEYS %s", pattern);
    char *cursor = test_format("1-%065534d", 0);
    EXPECT(fixture, "[0 [k00000]]", "SCAN %s MATCH k00000", cursor);
    free(cursor);
    free(pattern);
    fixture_close(fixture);
}
END_TEST

START_TEST(test_scan_reads_bounded_rows_within_prefix)
{
    const cache_fixture fixture = fixture_open(NULL, shared_table, NULL);
    EXPECT(fixture, "[0 [k03999]]", "SCAN 0 MATCH k03999* COUNT 1");
    EXPECT(fixture, "[1-6b3030303032 [k00000 k00001]]", "SCAN 0 COUNT 2");
    EXPECT(fixture, "[1-6b3031303130 []]", "SCAN 0 MATCH *x");
    EXPECT(fixture, "[k00999 k01999 k02999 k03999]", "KEYS *999");
    fixture_close(fixture);
}
END_TEST

START_TEST(test_flushdb_merges_reads_and_leaves_no_key)
{
    const cache_fixture fixture = fixture_create(TEST_PLAIN);
    put_raw_keys(fixture.table, "k", FLUSHED_KEYS, RAW_LIVE_STRING);
    EXPECT(fixture, "2", "HSET h a 1 b 2");
    const int64_t request_count = get_info_number(fixture, "requests");
    EXPECT(fixture, "OK", "FLUSHDB");
    ck_assert_int_lt(get_info_number(fixture, "requests") - request_count, FLUSHED_KEYS * 3 / 2);
    EXPECT(fixture, "[]", "KEYS *");
    EXPECT(fixture, "1", "HSET h c 3");
    EXPECT(fixture, "[c 3]", "HGETALL h");
    /* A long run of deleted keys does not keep a page from returning. */
    put_raw_keys(fixture.table, "kd", 2 * SHARED_KEYS - FLUSHED_KEYS, RAW_DELETED_STRING);
    char *page =
        take_reply_text(hbr_cache_command(fixture.cache, fixture.table, "SCAN 0 MATCH k* COUNT 1"));
    ck_assert_msg(strncmp(page, "[1-", 3) == 0 && strstr(page, " []]"), "%s", page);
    free(page);
    fixture_close(fixture);
}
END_TEST

START_TEST(test_live_values_stay_on_server)
{
    const cache_fixture fixture = fixture_create(TEST_THREE_VERSIONS);
    char *large = test_format("%0200000d", 0);
    EXPECT(fixture, "2", "HSET over a %s z %s", large, large);
    EXPECT(fixture, "OK", "MSET string %s over %s", large, large);
    EXPECT(fixture, "3", "HSET hash A %s b 1 z %s", large, large);
    EXPECT(fixture, "1", "HDEL hash b");
    const cache_fixture small_replies =
        fixture_open(NULL, fixture.table, TEST_ARGS("max_reply", "16k"));
    EXPECT(small_replies, "[hash over string]", "KEYS *");
    EXPECT(small_replies, "[0 [hash]]", "SCAN 0 TYPE hash COUNT 100");
    test_sleep_ms(2100);
    ck_assert_uint_eq(run_sweep(small_replies, 0).fields, 3);
    free(large);
    fixture_close(small_replies);
    fixture_close(fixture);
}
END_TEST

static void refuse_writes(const struct fault_request *request, struct fault_plan *plan,
                          void *context)
{
    (void)context;
    if (strcmp(request->method, "GET") != 0)
        fault_set_response(plan, 403, "Content-Type: text/plain\r\n", "Forbidden\r\n");
}

/* The proxy simulates a read-only gateway, which opens no scanner. */
START_TEST(test_read_only_client_lists_keys_and_cannot_sweep)
{
    const cache_fixture direct = fixture_create(TEST_THREE_VERSIONS);
    EXPECT(direct, "OK", "MSET a 1 deleted 2 expired 3");
    EXPECT(direct, "1", "HSET h f v");
    EXPECT(direct, "1", "PEXPIRE expired 1");
    EXPECT(direct, "1", "DEL deleted");
    struct fault_server *proxy = fault_server_start(test_get_gateway_url(), refuse_writes, NULL);
    const cache_fixture fixture = fixture_open(fault_server_get_url(proxy), direct.table, NULL);
    EXPECT(fixture, "[a h]", "KEYS *");
    EXPECT(fixture, "[0 [h]]", "SCAN 0 TYPE hash");
    hbr_error error;
    ck_assert_int_eq(hbr_cache_sweep(fixture.cache, fixture.table, 0, NULL, NULL, NULL, &error),
                     HBR_REFUSED);
    ck_assert_int_eq(error.cause, HBR_CAUSE_DENIED);
    fixture_close(fixture);
    fault_server_stop(proxy);
    fixture_close(direct);
}
END_TEST

static void delay_pages(const struct fault_request *request, struct fault_plan *plan,
                        void *remaining_count)
{
    if (strstr(request->target, "/scanner/") && strcmp(request->method, "GET") == 0 &&
        (*(atomic_int *)remaining_count)-- > 0)
        plan->delay_ms = 700;
}

static void save_reply(hbr_reply *reply, void *destination)
{
    *(hbr_reply **)destination = reply;
}

START_TEST(test_scan_progress_renews_timeout)
{
    atomic_int slow_pages = 6;
    struct fault_server *proxy =
        fault_server_start(test_get_gateway_url(), delay_pages, &slow_pages);
    const cache_fixture fixture =
        fixture_open(fault_server_get_url(proxy), shared_table, TEST_ARGS("timeout", "4"));
    EXPECT(fixture, "PONG", "PING");
    hbr_reply *size = NULL, *queued = NULL;
    const int64_t started_at = test_get_time_ms();
    hbr_cache_submit(fixture.cache, shared_table, save_reply, (void *)&size, "DBSIZE");
    hbr_cache_submit(fixture.cache, shared_table, save_reply, (void *)&queued, "GET k00001");
    while (!size || !queued)
        hbr_cache_dispatch(fixture.cache, -1);
    expect_reply(size, "4000", __FILE__, __LINE__);
    expect_reply(queued, "v", __FILE__, __LINE__);
    ck_assert_int_gt(test_get_time_ms() - started_at, 4000);
    fixture_close(fixture);
    fault_server_stop(proxy);
}
END_TEST

static void hang_if_enabled(const struct fault_request *request, struct fault_plan *plan,
                            void *is_enabled)
{
    (void)request;
    if (*(atomic_bool *)is_enabled)
        plan->action = FAULT_HANG;
}

static void assert_reply_fails(hbr_reply *reply, hbr_status status, hbr_cause cause)
{
    ck_assert_msg(hbr_reply_status(reply) == status && hbr_reply_cause(reply) == cause,
                  "unexpected reply '%s'", hbr_reply_text(reply));
    hbr_reply_free(reply);
}

static const char *const COMMANDS[] = {"PING", "INFO", "DBSIZE", "KEYS *", "SCAN 0", "FLUSHDB"};

START_TEST(test_commands_time_out_without_hbase)
{
    atomic_bool hang = false;
    struct fault_server *proxy = fault_server_start(test_get_gateway_url(), hang_if_enabled, &hang);
    const cache_fixture fixture = fixture_open(fault_server_get_url(proxy), shared_table, NULL);
    EXPECT(fixture, "hello", "PING hello");
    hang = true;
    for (size_t i = 0; i < HBR_COUNT(COMMANDS); i++) {
        hbr_batch *batch = hbr_batch_new(shared_table, HBR_BATCH_PIPELINE);
        hbr_batch_timeout(batch, 50);
        hbr_batch_add(batch, COMMANDS[i]);
        hbr_reply *replies = hbr_cache_run(fixture.cache, batch);
        ck_assert_int_eq(hbr_reply_status(hbr_reply_at(replies, 0)), HBR_NOT_APPLIED);
        ck_assert_int_eq(hbr_reply_cause(hbr_reply_at(replies, 0)), HBR_CAUSE_TIMEOUT);
        hbr_reply_free(replies);
        hbr_batch_free(batch);
    }
    hang = false;
    fixture_close(fixture);
    fault_server_stop(proxy);
}
END_TEST

START_TEST(test_commands_fail_without_table_or_settings)
{
    const cache_fixture fixture = fixture_create(TEST_PLAIN);
    EXPECT(fixture, "PONG", "PING");
    char *settings = test_format("/%s/_hbr/hbr:settings", fixture.table);
    ck_assert_int_eq(test_send_gateway_request("DELETE", settings, NULL, NULL), 200);
    for (size_t i = 0; i < HBR_COUNT(COMMANDS); i++) {
        assert_reply_fails(hbr_cache_command(fixture.cache, fixture.table, COMMANDS[i]),
                           HBR_REFUSED, HBR_CAUSE_NOT_CACHE);
        assert_reply_fails(hbr_cache_command(fixture.cache, "upkeep_absent", COMMANDS[i]),
                           HBR_REFUSED, HBR_CAUSE_NO_TABLE);
    }
    hbr_bytes keys[] = {hbr_str("a"), hbr_str("b")};
    size_t count = 2;
    hbr_error error;
    ck_assert_int_eq(hbr_cache_filter_alive(fixture.cache, fixture.table, keys, &count, &error),
                     HBR_REFUSED);
    ck_assert_int_eq(error.cause, HBR_CAUSE_NOT_CACHE);
    ck_assert_uint_eq(count, 2);
    free(settings);
    fixture_close(fixture);
}
END_TEST

static void hang_on_writes(const struct fault_request *request, struct fault_plan *plan,
                           void *is_writing)
{
    if (is_cleanup_request(request)) {
        plan->action = FAULT_HANG;
        *(atomic_bool *)is_writing = true;
    }
}

START_TEST(test_cancelled_flushdb_has_unknown_outcome)
{
    atomic_bool writing = false;
    struct fault_server *proxy =
        fault_server_start(test_get_gateway_url(), hang_on_writes, &writing);
    const cache_fixture fixture = fixture_open(fault_server_get_url(proxy), shared_table, NULL);
    hbr_reply *reply = NULL;
    hbr_cache_submit(fixture.cache, fixture.table, save_reply, (void *)&reply, "FLUSHDB");
    WAIT_UNTIL(atomic_load(&writing));
    hbr_cache_cancel_all(fixture.cache);
    fixture_close(fixture);
    assert_reply_fails(reply, HBR_UNKNOWN, HBR_CAUSE_CANCELLED);
    fault_server_stop(proxy);
}
END_TEST

START_TEST(test_info_returns_sections)
{
    const cache_fixture fixture = fixture_open(NULL, shared_table, NULL);
    char *table = test_format("# Table\r\ntable:%s\r\nformat:1\r\nfamily:d\r\nstrict:0\r\n"
                              "max_ttl:0\r\nclient_timestamps:1\r\n",
                              shared_table);
    EXPECT(fixture, table, "INFO TABLE");
    EXPECT(fixture, "", "INFO replication");
    char *all = take_reply_text(hbr_cache_command(fixture.cache, shared_table, "INFO everything"));
    const char *const parts[] = {table, "\r\n\r\n# Clock\r\nclock_source:cluster\r\n",
                                 "\r\nlast_sweep:never\r\n", "\r\nkeyspace_hits:0\r\n"};
    for (size_t i = 0; i < HBR_COUNT(parts); i++)
        ck_assert_msg(strstr(all, parts[i]), "no %s in %.900s", parts[i], all);
    ck_assert_int_eq(get_info_number(fixture, "clock_offset_ms"), 0);
    free(all);
    free(table);
    fixture_close(fixture);
}
END_TEST

START_TEST(test_filter_alive_merges_reads)
{
    enum {
        QUERIED_KEYS = SHARED_KEYS + 100
    };
    const cache_fixture fixture = fixture_open(NULL, shared_table, NULL);
    static char names[QUERIED_KEYS][8], too_long[HBR_MAX_KEY + 1];
    static hbr_bytes keys[QUERIED_KEYS + 1];
    for (int i = 0; i < QUERIED_KEYS; i++)
        keys[i] = hbr_mem(names[i], (size_t)sprintf(names[i], "k%05d", QUERIED_KEYS - 1 - i));
    keys[QUERIED_KEYS] = hbr_mem(too_long, sizeof too_long);
    size_t count = QUERIED_KEYS + 1;
    ck_assert_int_eq(hbr_cache_filter_alive(fixture.cache, shared_table, keys, &count, NULL),
                     HBR_OK);
    ck_assert_uint_eq(count, SHARED_KEYS);
    ck_assert_str_eq(keys[0].data, "k03999");
    ck_assert_str_eq(keys[SHARED_KEYS - 1].data, "k00000");
    ck_assert_int_lt(get_info_number(fixture, "requests"), SHARED_KEYS / 10);
    ck_assert_int_eq(hbr_cache_filter_alive(fixture.cache, shared_table, NULL, &count, NULL),
                     HBR_REFUSED);
    fixture_close(fixture);
}
END_TEST

static void free_shared_table(void)
{
    free(shared_table);
}

Suite *test_suite(void)
{
    TCase *commands = tcase_create("commands");
    tcase_add_unchecked_fixture(commands, create_shared_table, free_shared_table);
    tcase_add_loop_test(commands, test_listings_return_each_live_key_once, 0, TEST_PROFILES);
    tcase_add_test(commands, test_invalid_arguments_return_redis_errors);
    tcase_add_test(commands, test_scan_reads_bounded_rows_within_prefix);
    tcase_add_test(commands, test_flushdb_merges_reads_and_leaves_no_key);
    tcase_add_test(commands, test_live_values_stay_on_server);
    tcase_add_test(commands, test_read_only_client_lists_keys_and_cannot_sweep);
    tcase_add_test(commands, test_scan_progress_renews_timeout);
    tcase_add_test(commands, test_commands_time_out_without_hbase);
    tcase_add_test(commands, test_commands_fail_without_table_or_settings);
    tcase_add_test(commands, test_cancelled_flushdb_has_unknown_outcome);
    tcase_add_test(commands, test_info_returns_sections);
    tcase_add_test(commands, test_filter_alive_merges_reads);
    Suite *suite = suite_create("table commands");
    suite_add_tcase(suite, commands);
    return suite;
}
