/* How a write determines its outcome when the reply does not show whether it was applied. */
#include "chaos.h"
#include "handles.h"

#include "support/cache_table.h"
#include "support/gateway.h"
#include "support/hbase.h"
#include "support/main.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>

/* An INCR of a key whose value is 10, with a fault in its first send. */
struct scenario {
    const char *name;
    const char *reply, *value; /* the reply to the INCR, and the key's final value */
    unsigned send_count;
    enum fault_action fault;
    enum fault_action second_fault; /* for the second send */
    unsigned concurrent_writes;     /* each adds 100 before the client can read the header again */
    bool concurrent_first;          /* the concurrent writes precede the request */
    /* a concurrent SET of 500 by release 0.1, which records no earlier write id */
    bool concurrent_set;
    bool flush;         /* flush, so that HBase discards the overwritten headers */
    bool absent;        /* the key has no header */
    bool same_request;  /* the second send must be identical to the first */
    const char *window; /* conflict_window, if not the default */
};

/* A conflict_window within which a 304 arrives even on a slow machine. */
#define WIDE_WINDOW "50"

static const struct scenario scenarios[] = {
    {"own id first", "11", "11", 1, .fault = FAULT_DROP_REPLY},
    {"own id first, after a cut reply", "11", "11", 1, .fault = FAULT_CUT_REPLY},
    {"own id first, after a proxy's 502", "11", "11", 1, .fault = FAULT_REPLACE_REPLY},
    {"own id second", "11", "111", 1, FAULT_DROP_REPLY, .concurrent_writes = 1, .flush = true},
    {"own id third", "11", "211", 1, FAULT_DROP_REPLY, .concurrent_writes = 2, .flush = true},
    {"own id in an overwritten header", "11", "911", 1, FAULT_DROP_REPLY, .concurrent_writes = 9},
    {"own id on a new key", "1", "1", 1, FAULT_DROP_REPLY, .absent = true},

    {"header unchanged", "11", "11", 2, FAULT_DROP_REQUEST, .same_request = true},
    {"still no header", "1", "1", 2, FAULT_DROP_REQUEST, .absent = true, .same_request = true},
    {"header unchanged twice", "11", "11", 3, FAULT_DROP_REQUEST,
     .second_fault = FAULT_DROP_REQUEST},

    {"expected id second", "111", "111", 2, FAULT_DROP_REQUEST, .concurrent_writes = 1,
     .flush = true},
    {"expected id third", "211", "211", 2, FAULT_DROP_REQUEST, .concurrent_writes = 2,
     .flush = true},
    {"expected id in an overwritten header", "911", "911", 2, FAULT_DROP_REQUEST,
     .concurrent_writes = 9},
    {"a concurrent client created the key", "101", "101", 2, FAULT_DROP_REQUEST,
     .concurrent_writes = 1, .absent = true},

    {"applied with no write id left", "UNKNOWN", "311", 1, FAULT_DROP_REPLY, .concurrent_writes = 3,
     .flush = true},
    {"lost with no write id left", "UNKNOWN", "310", 1, FAULT_DROP_REQUEST, .concurrent_writes = 3,
     .flush = true},
    {"id 0 is not the expected id", "UNKNOWN", "500", 1, FAULT_DROP_REPLY, .concurrent_set = true,
     .flush = true, .absent = true},
    {"id 0 is not an earlier id", "UNKNOWN", "500", 1, FAULT_DROP_REPLY, .concurrent_set = true,
     .flush = true},

    {"the gateway's repeat gets a 304", "11", "11", 1, .fault = FAULT_PASS_TWICE},
    {"that 304 after a concurrent write", "11", "111", 1, FAULT_PASS_TWICE, .concurrent_writes = 1},
    {"that 304 with no write id left", "UNKNOWN", "311", 1, FAULT_PASS_TWICE,
     .concurrent_writes = 3, .flush = true},
    {"a late 304 that is a conflict", "111", "111", 2, FAULT_PASS_TWICE, .concurrent_writes = 1,
     .concurrent_first = true},
    {"an early 304 is trusted", "311", "311", 2, .concurrent_writes = 3, .concurrent_first = true,
     .flush = true, .window = WIDE_WINDOW},
    {"no 304 is trusted without a window", "UNKNOWN", "310", 1, .concurrent_writes = 3,
     .concurrent_first = true, .flush = true, .window = "0"},
    /* The first send was only delayed, and overtakes the second. */
    {"an early 304 to a second send", "11", "11", 2, FAULT_DROP_REQUEST, FAULT_PASS_TWICE,
     .window = WIDE_WINDOW},
};

static char *table;

/* The state of the running test. */
static const struct scenario *scenario;
static hbr_cache *concurrent_client, *cache;
static char *key, *first_body;
static size_t first_size;
static atomic_bool armed;
static atomic_uint send_count;

static void create_tables(void)
{
    table = test_create_cache_table("lost", TEST_PLAIN);
}

static void free_tables(void)
{
    free(table);
}

static void open_concurrent_client(void)
{
    key = test_make_unique_name("key");
    concurrent_client = open_cache(test_get_gateway_url(), NULL);
}

static void close_concurrent_client(void)
{
    hbr_cache_close(concurrent_client);
    free(first_body);
    free(key);
}

/* Runs `format`, whose %s stands for the key, and asserts the reply. */
static void assert_key_reply(hbr_cache *handle, const char *table_name, const char *format,
                             const char *expected)
{
    char *command =
        test_format("%.*s%s%s", (int)strcspn(format, "%"), format, key, strchr(format, '%') + 2);
    assert_reply(handle, table_name, command, expected);
    free(command);
}

static void put_header_without_history(void)
{
    static const char header[] = "\1\1\x7F\xFF\xFF\xFF\xFF\xFF\xFF\xFFwrite id"
                                 "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
                                 "500";
    hbr_client *client = open_client(test_get_gateway_url(), NULL);
    hbr_op *put = hbr_op_put(table, hbr_str(key));
    hbr_op_cell(put, hbr_str("d:_hbr"), hbr_mem(header, sizeof header - 1));
    ck_assert_int_eq(hbr_client_run(client, put), HBR_OK);
    hbr_op_free(put);
    hbr_client_close(client);
}

static void run_concurrent_writes(const struct fault_request *request, void *context)
{
    (void)request, (void)context;
    for (unsigned i = 0; i < scenario->concurrent_writes; i++)
        hbr_reply_free(hbr_cache_command(concurrent_client, table, "INCRBY %s 100", key));
    if (scenario->concurrent_set)
        put_header_without_history();
    if (scenario->flush)
        HBASE_RUN_ADMIN("flush", table);
}

static void run_scenario(const struct fault_request *request, struct fault_plan *plan,
                         void *context)
{
    if (!armed || strcmp(request->method, "GET") == 0)
        return;
    const unsigned send_number = ++send_count;
    if (send_number == 2) {
        ck_assert(!scenario->same_request || (request->body_size == first_size &&
                                              memcmp(request->body, first_body, first_size) == 0));
        plan->action = scenario->second_fault;
    }
    if (send_number > 1)
        return;
    first_size = request->body_size;
    first_body = memcpy(malloc(first_size + 1), request->body, first_size);
    if (scenario->fault == FAULT_REPLACE_REPLY)
        fault_set_response(plan, 502, "", "");
    plan->action = scenario->fault;
    plan->before_repeat = sleep_before_retry;
    if (scenario->concurrent_first || scenario->fault == FAULT_DROP_REQUEST)
        run_concurrent_writes(request, context);
    else
        plan->after_forward = run_concurrent_writes;
}

/* Opens `cache` through a proxy, and lets it sample the clock before `script` is armed. */
static struct fault_server *open_proxied_cache(fault_script *script, const char *table_name,
                                               const char *window)
{
    struct fault_server *proxy = fault_server_start(test_get_gateway_url(), script, NULL);
    cache = open_cache(fault_server_get_url(proxy),
                       window ? TEST_ARGS("conflict_window", window) : NULL);
    assert_reply(cache, table_name, "GET absent", "nil");
    armed = true;
    return proxy;
}

static void close_proxied_cache(struct fault_server *proxy)
{
    hbr_cache_close(cache);
    fault_server_stop(proxy);
}

START_TEST(test_conditional_write_resolves_outcome)
{
    scenario = &scenarios[_i];
    if (!scenario->absent)
        assert_key_reply(concurrent_client, table, "SET %s 10", "OK");
    struct fault_server *proxy = open_proxied_cache(run_scenario, table, scenario->window);
    assert_key_reply(cache, table, "INCR %s", scenario->reply);
    assert_key_reply(concurrent_client, table, "GET %s", scenario->value);
    ck_assert_msg(send_count == scenario->send_count, "%s: %u sends", scenario->name, send_count);
    close_proxied_cache(proxy);
}
END_TEST

static const struct scenario set_scenarios[] = {
    {"request lost", .value = "nil", .send_count = 2, .fault = FAULT_DROP_REQUEST},
    {"reply lost", .value = "v", .send_count = 1, .fault = FAULT_DROP_REPLY},
    {"reply cut", .value = "v", .send_count = 1, .fault = FAULT_CUT_REPLY},
    {"a proxy's 502", .value = "v", .send_count = 1, .fault = FAULT_REPLACE_REPLY},
};

START_TEST(test_set_resolves_lost_request_or_reply)
{
    scenario = &set_scenarios[_i];
    struct fault_server *proxy = open_proxied_cache(run_scenario, table, NULL);
    assert_key_reply(cache, table, "SET %s v", "OK");
    assert_key_reply(concurrent_client, table, "GET %s", "v");
    ck_assert_uint_eq(send_count, scenario->send_count);
    close_proxied_cache(proxy);
}
END_TEST

/* After the write's fault, the read that would determine its outcome is cancelled or forbidden. */
static void fail_outcome_read(const struct fault_request *request, struct fault_plan *plan,
                              void *context)
{
    if (!send_count || !strstr(request->target, table)) {
        run_scenario(request, plan, context);
    } else if (scenario->fault == FAULT_DROP_REQUEST) {
        hbr_cache_cancel_all(cache);
        plan->action = FAULT_HANG;
    } else {
        fault_set_response(plan, 403, "", "");
    }
}

START_TEST(test_write_is_unknown_if_outcome_read_fails)
{
    scenario = &set_scenarios[_i];
    struct fault_server *proxy = open_proxied_cache(fail_outcome_read, table, NULL);
    assert_key_reply(cache, table, "APPEND %s v", "UNKNOWN");
    assert_key_reply(concurrent_client, table, "GET %s", scenario->value);
    close_proxied_cache(proxy);
}
END_TEST

Suite *test_suite(void)
{
    const int set_count = sizeof set_scenarios / sizeof *set_scenarios;
    TCase *tests = tcase_create("rules");
    tcase_add_unchecked_fixture(tests, create_tables, free_tables);
    tcase_add_checked_fixture(tests, open_concurrent_client, close_concurrent_client);
    tcase_add_loop_test(tests, test_conditional_write_resolves_outcome, 0,
                        sizeof scenarios / sizeof *scenarios);
    tcase_add_loop_test(tests, test_set_resolves_lost_request_or_reply, 0, set_count);
    tcase_add_loop_test(tests, test_write_is_unknown_if_outcome_read_fails, 0, 2);
    Suite *suite = suite_create("lost replies");
    suite_add_tcase(suite, tests);
    return suite;
}
