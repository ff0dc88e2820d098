/* Tests of test/support. Other tests prove nothing if, for example, a fault is not injected. */
#include "clock.h"
#include "fault_server.h"
#include "gateway.h"
#include "hbase.h"
#include "main.h"
#include "process.h"
#include "random.h"
#include "redis.h"
#include "text.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    CURL_PARTIAL = 18,
    CURL_TIMEOUT = 28,
    CURL_EMPTY = 52
};

static struct test_output send_post(const struct fault_server *server, const char *seconds,
                                    const char *header)
{
    return test_run(TEST_ARGS("curl", "--disable", "--silent", "--noproxy", "*", "--max-time",
                              seconds, "--header", header, "--data-binary", "@-",
                              fault_server_get_url(server)),
                    "ping", 4);
}

static void echo_request(const struct fault_request *request, struct fault_plan *plan,
                         void *context)
{
    (void)context;
    char *type = fault_copy_header(request, "content-type");
    char *text = test_format("%u %s %s %s %.11s", request->number, request->method, request->target,
                             request->body, type);
    fault_set_response(plan, 200, "", text);
    free(text);
    free(type);
}

static const struct fault_case {
    struct fault_plan plan;
    unsigned forwarded;
    int curl_status;
    const char *received;
} fault_cases[] = {
    {{.action = FAULT_PASS}, 1, 0, "1 POST / ping application"},
    {{.action = FAULT_PASS, .delay_ms = 200}, 1, 0, "1 POST / ping application"},
    {{.action = FAULT_PASS_TWICE}, 2, 0, "2 POST / ping application"},
    {{.action = FAULT_CUT_REPLY}, 1, CURL_PARTIAL, "1 POST / pin"},
    {{.action = FAULT_CUT_REPLY, .cut_bytes = 1}, 1, CURL_PARTIAL, "1 POST / ping applicatio"},
    {{.action = FAULT_DROP_REPLY}, 1, CURL_EMPTY, ""},
    {{.action = FAULT_REPLACE_REPLY}, 1, 0, "scripted"},
    {{.action = FAULT_RESPOND}, 0, 0, "scripted"},
    {{.action = FAULT_DROP_REQUEST}, 0, CURL_EMPTY, ""},
    {{.action = FAULT_HANG}, 0, CURL_TIMEOUT, ""},
};

static atomic_uint hook_calls;

static void count_hook_call(const struct fault_request *request, void *context)
{
    (void)request;
    (void)context;
    hook_calls++;
}

static void apply_plan(const struct fault_request *request, struct fault_plan *plan, void *context)
{
    (void)request;
    const struct fault_plan *configured = context;
    *plan = *configured;
    fault_set_response(plan, 200, "", "scripted");
    plan->action = configured->action;
    plan->after_forward = count_hook_call;
}

START_TEST(test_proxy_injects_each_fault)
{
    struct fault_case expected = fault_cases[_i];
    hook_calls = 0;
    struct fault_server *origin = fault_server_start(NULL, echo_request, NULL);
    struct fault_server *proxy =
        fault_server_start(fault_server_get_url(origin), apply_plan, &expected.plan);

    const int64_t start = test_get_time_ms();
    struct test_output output =
        send_post(proxy, expected.curl_status == CURL_TIMEOUT ? "0.3" : "60",
                  _i % 2 ? "Transfer-Encoding: chunked" : "Expect: 100-continue");
    ck_assert_int_ge(test_get_time_ms() - start, expected.plan.delay_ms);
    ck_assert_int_eq(output.status, expected.curl_status);
    ck_assert_str_eq(output.out, expected.received);
    ck_assert_uint_eq(fault_server_count_requests(origin), expected.forwarded);
    ck_assert_uint_eq(hook_calls, expected.forwarded > 0);

    test_output_free(&output);
    fault_server_stop(proxy);
    fault_server_stop(origin);
}
END_TEST

START_TEST(test_proxy_reuses_client_connections)
{
    char *table = test_create_table("support", "f", 1);
    struct fault_server *proxy = fault_server_start(test_get_gateway_url(), NULL, NULL);
    char *urls = test_format("%s/%s/*?limit=[1-40]", fault_server_get_url(proxy), table);
    char *replies = test_run_ok(TEST_ARGS("curl", "--disable", "--silent", "--fail", "--noproxy",
                                          "*", "--parallel", "--parallel-max", "4", "--header",
                                          "Accept: application/json", urls));
    ck_assert_uint_eq(strlen(replies), 40 * strlen("{\"Row\":[]}"));
    ck_assert_uint_eq(fault_server_count_requests(proxy), 40);
    ck_assert_uint_le(fault_server_count_connections(proxy), 4);

    fault_server_stop(proxy);
    free(replies);
    free(urls);
    free(table);
}
END_TEST

START_TEST(test_compaction_removes_raw_cells)
{
    char *table = test_create_table("support", "f", 1);
    char *row = test_format("/%s/r", table);
    const char *cell =
        "{\"Row\":[{\"key\":\"cg==\",\"Cell\":[{\"column\":\"Zjpx\",\"$\":\"dg==\"}]}]}";
    ck_assert_int_eq(test_send_gateway_request("PUT", row, cell, NULL), 200);
    HBASE_RUN_ADMIN("flush", table);
    ck_assert_uint_gt(hbase_get_file_bytes(table), 0);
    ck_assert_int_eq(test_send_gateway_request("DELETE", row, NULL, NULL), 200);
    ck_assert_uint_eq(hbase_count_raw_cells(table, ""), 2);
    ck_assert_uint_eq(hbase_count_raw_cells(table, "other"), 0);
    HBASE_RUN_ADMIN("major-compact", table);
    ck_assert_uint_eq(hbase_count_raw_cells(table, ""), 0);
    free(row);
    free(table);
}
END_TEST

START_TEST(test_run_captures_status_and_streams)
{
    struct test_output output =
        test_run(TEST_ARGS("sh", "-c", "cat; echo oops >&2; exit 3"), "a\0b", 3);
    ck_assert_int_eq(output.status, 3);
    ck_assert_uint_eq(output.out_size, 3);
    ck_assert_mem_eq(output.out, "a\0b", 4);
    ck_assert_str_eq(output.err, "oops\n");
    test_output_free(&output);

    const pid_t child = test_spawn(TEST_ARGS("sleep", "100"), -1, -1, -1);
    ck_assert_int_eq(test_kill(child, SIGKILL), 128 + SIGKILL);
}
END_TEST

START_TEST(test_redis_accepts_extra_arguments)
{
    struct test_redis redis = test_redis_start(TEST_ARGS("--databases", "3"));
    char *reply =
        test_run_ok(TEST_ARGS("redis-cli", "-u", redis.url, "config", "get", "databases"));
    ck_assert_str_eq(reply, "databases\n3");
    free(reply);
    test_redis_stop(&redis);
}
END_TEST

START_TEST(test_random_stream_is_repeatable_and_distinct)
{
    unsigned char bytes[3][37];
    for (size_t i = 0; i < 3; i++) {
        struct test_random random = test_random_create(i / 2);
        test_random_edge_case_bytes(&random, bytes[i], sizeof bytes[i]);
    }
    ck_assert_mem_eq(bytes[0], bytes[1], sizeof bytes[0]);
    ck_assert_mem_ne(bytes[0], bytes[2], sizeof bytes[0]);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("helpers");
    tcase_add_loop_test(tests, test_proxy_injects_each_fault, 0,
                        sizeof fault_cases / sizeof *fault_cases);
    tcase_add_test(tests, test_proxy_reuses_client_connections);
    tcase_add_test(tests, test_compaction_removes_raw_cells);
    tcase_add_test(tests, test_run_captures_status_and_streams);
    tcase_add_test(tests, test_redis_accepts_extra_arguments);
    tcase_add_test(tests, test_random_stream_is_repeatable_and_distinct);

    Suite *suite = suite_create("support");
    suite_add_tcase(suite, tests);
    return suite;
}
