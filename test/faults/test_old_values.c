/* An overwritten or expired value never reappears, whichever write is still in flight. */
#include "handles.h"

#include "support/cache_table.h"
#include "support/clock.h"
#include "support/fault_server.h"
#include "support/gateway.h"
#include "support/main.h"
#include "support/require.h"
#include "support/written.h"

#include <stdatomic.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

static char *table;
static hbr_cache *direct, *proxied;
static struct fault_server *proxy;
static atomic_uint injected_faults;

static void create_table(void)
{
    table = test_create_cache_table("old_values", TEST_PLAIN);
}

static void free_table(void)
{
    free(table);
}

/* Opens both handles, and loads the table so that later requests are the commands' own. */
static void open_caches(fault_script *script, void *context)
{
    proxy = fault_server_start(test_get_gateway_url(), script, context);
    direct = open_cache(test_get_gateway_url(), TEST_ARGS("sweep", "no"));
    proxied = open_cache(fault_server_get_url(proxy), TEST_ARGS("sweep", "no"));
    assert_reply(direct, table, "PING", "PONG");
    assert_reply(proxied, table, "PING", "PONG");
}

static void close_caches(void)
{
    hbr_cache_close(proxied);
    hbr_cache_close(direct);
    fault_server_stop(proxy);
}

static bool writes_key(const struct fault_request *request)
{
    return strcmp(request->method, "POST") == 0 && request_writes_to(request, "d:_hbr", "ZDpfaGJy");
}

static void write_newer_value(const struct fault_request *request, void *context)
{
    (void)request, (void)context;
    assert_reply(direct, table, "SET key newer", "OK");
    injected_faults++;
}

static void repeat_after_newer_write(const struct fault_request *request, struct fault_plan *plan,
                                     void *context)
{
    (void)context;
    if (writes_key(request) && !injected_faults) {
        plan->action = FAULT_PASS_TWICE;
        plan->before_repeat = write_newer_value;
        plan->delay_ms = 100; /* The gateway's pause before it repeats a write. */
    }
}

static const char *const overwrites[] = {"SET key old", "SETEX key 600 old",
                                         "PSETEX key 600000 old", "MSET key old", "FLUSHDB"};

START_TEST(test_repeated_write_keeps_newer_value)
{
    open_caches(repeat_after_newer_write, NULL);
    assert_reply(direct, table, "SET key first", "OK");
    assert_reply(proxied, table, overwrites[_i], "OK");
    ck_assert_uint_eq(injected_faults, 1);
    assert_reply(direct, table, "GET key", "newer");
}
END_TEST

static const struct extension_case {
    const char *create, *extend, *reply_if_absent, *read, *miss;
} extension_cases[] = {
    {"SET key old", "EXPIRE key 600", "0", "GET key", "nil"},
    {"SET key old", "PERSIST key", "0", "TTL key", "-2"},
    {"SET key old", "GETEX key EX 600", "nil", "DEL key", "0"},
    {"HSET key field old", "PEXPIRE key 600000", "0", "HLEN key", "0"},
};

static bool has_reply(const char *command, const char *expected)
{
    char *actual = format_reply(hbr_cache_command(direct, table, command));
    const bool matches = strcmp(actual, expected) == 0;
    free(actual);
    return matches;
}

static int64_t expires_at_ms;

/* Holds the extension until the key has expired and another client has seen that. */
static void delay_until_expired(const struct fault_request *request, struct fault_plan *plan,
                                void *context)
{
    (void)plan;
    const struct extension_case *test = context;
    if (!writes_key(request) || injected_faults++)
        return;
    while (test_get_time_ms() <= expires_at_ms)
        test_sleep_ms(5);
    TEST_REQUIRE(has_reply(test->read, test->miss), "%s found the key", test->read);
}

START_TEST(test_late_extension_does_not_revive_key)
{
    struct extension_case test = extension_cases[_i];
    open_caches(delay_until_expired, &test);
    hbr_reply_free(hbr_cache_command(direct, table, "DEL key"));
    hbr_reply_free(hbr_cache_command(direct, table, test.create));
    assert_reply(direct, table, "PEXPIRE key 1000", "1");
    expires_at_ms = test_get_time_ms() + 1005;
    assert_reply(proxied, table, test.extend, test.reply_if_absent);
    ck_assert_uint_gt(injected_faults, 0);
    assert_reply(direct, table, "EXISTS key", "0");
}
END_TEST

static void count_writes(const struct fault_request *request, struct fault_plan *plan,
                         void *context)
{
    (void)plan;
    *(atomic_uint *)context += writes_key(request);
}

static void create_expired_key(void)
{
    assert_reply(direct, table, "SET key old PX 1", "OK");
    test_sleep_ms(20);
}

START_TEST(test_expired_key_costs_one_write)
{
    atomic_uint write_count = 0;
    open_caches(count_writes, &write_count);
    create_expired_key();
    for (int i = 0; i < 3; i++)
        assert_reply(proxied, table, "GET key", "nil");
    ck_assert_uint_eq(write_count, 1);
}
END_TEST

static void deny_writes(const struct fault_request *request, struct fault_plan *plan, void *context)
{
    (void)context;
    if (writes_key(request) && ++injected_faults)
        fault_set_response(plan, 403, "Content-Type: text/plain\r\n", "Forbidden\r\n");
}

START_TEST(test_expired_key_is_miss_if_write_is_refused)
{
    open_caches(deny_writes, NULL);
    create_expired_key();
    assert_reply(proxied, table, "GET key", "nil");
    ck_assert_uint_eq(injected_faults, 1);
    assert_reply(proxied, table, "SET key new", "ERR");
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("old values");
    tcase_add_unchecked_fixture(tests, create_table, free_table);
    tcase_add_checked_fixture(tests, NULL, close_caches);
    tcase_add_loop_test(tests, test_repeated_write_keeps_newer_value, 0, COUNT(overwrites));
    tcase_add_loop_test(tests, test_late_extension_does_not_revive_key, 0, COUNT(extension_cases));
    tcase_add_test(tests, test_expired_key_costs_one_write);
    tcase_add_test(tests, test_expired_key_is_miss_if_write_is_refused);
    Suite *suite = suite_create("old values");
    suite_add_tcase(suite, tests);
    return suite;
}
