/* Invalid and lost responses, size limits, and which requests are retried. */
#include "harness.h"

static struct fault_injector injector;
static struct fault_server *proxy;
static const char *url;

static void start_proxy(void)
{
    proxy = fault_server_start(test_get_gateway_url(), inject_fault, &injector);
    url = fault_server_get_url(proxy);
}

static void stop_proxy(void)
{
    fault_server_stop(proxy);
}

static void inject_response(const char *bytes)
{
    injector.response = hbr_str(bytes);
    injector.plan.close = true;
    injector.is_enabled = true;
}

static const char *format_response(int code, const char *type, const char *body)
{
    return format_text("HTTP/1.1 %d X\r\nContent-Type: %s\r\nContent-Length: %zu\r\n"
                       "Connection: close\r\n\r\n%s",
                       code, type, strlen(body), body);
}

#define JSON "application/json"
#define JSON_HEADERS "HTTP/1.1 200 OK\r\nContent-Type: " JSON "\r\n"

static const char *get_invalid_response(int index)
{
    /* NOLINTBEGIN(bugprone-suspicious-missing-comma): replies share JSON_HEADERS. */
    const char *const replies[] = {
        format_response(404, "text/html", "<html>404 Not Found</html>"),
        format_response(404, "text/plain", "404 page not found\n"),
        format_response(404, "text/plain", "Not found"),
        format_response(404, JSON, "{\"message\":\"no Route matched\"}"),
        format_response(404, "text/plain", ""),
        format_response(200, "text/html", "<html><form>Sign in</form></html>"),
        format_response(200, JSON, "{\"login\":\"required\"}"),
        format_response(200, JSON, "{\"Row\":[{\"key\":\"cHJl"),
        format_response(302, "text/html\r\nLocation: /login", ""),
        format_response(502, "text/html", "Bad Gateway"),
        JSON_HEADERS "Content-Length: 100\r\n\r\n",
        JSON_HEADERS "Transfer-Encoding: chunked\r\n\r\n8\r\n{\"Row\":[\r\n",
        JSON_HEADERS "\r\n{\"Row\":[",
        JSON_HEADERS,
        "HTTP/1.1 404 Not Found\r\nContent-Type: text/plain\r\nContent-Length: 16\r\n\r\nNo rows",
        "HTTP/1.1 20",
        "SSH-2.0-OpenSSH\r\n",
        "HTTP/1.1 100 Continue\r\n\r\n",
        /* The remaining ones are valid acknowledgements of a put. */
        format_response(200, JSON, ""),
        format_response(200, JSON, "{}"),
        format_response(200, JSON, "{\"Row\":[]}"),
        "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n",
    };
    /* NOLINTEND(bugprone-suspicious-missing-comma) */
    return replies[index];
}

enum {
    NON_ACKNOWLEDGEMENT_COUNT = 18,
    INVALID_RESPONSE_COUNT = 22
};

static void assert_failure(hbr_error outcome, const char *operation)
{
    TEST_REQUIRE(outcome.status >= HBR_REFUSED && outcome.cause != HBR_CAUSE_TIMEOUT,
                 "%s ended as %s: %s", operation, hbr_status_name(outcome.status), outcome.message);
    TEST_REQUIRE(!strstr(outcome.message, "Sign in"), "quoted a page: %s", outcome.message);
}

START_TEST(test_invalid_response_is_never_miss_or_success)
{
    hbr_client *client = open_client(url, DEFAULT_OPTIONS);
    hbr_cache *cache = open_cache(url, DEFAULT_OPTIONS);
    ASSERT_OK(consume_reply(hbr_cache_command(cache, cache_table, "GET key")));
    inject_response(get_invalid_response(_i));
    /* These run concurrently with the client's, since each may be retried several times. */
    struct counters counters = {0};
    hbr_cache_submit(cache, cache_table, count_reply, &counters, "GET key");
    hbr_cache_submit(cache, cache_table, count_reply, &counters, "HGETALL hash");
    assert_failure(run_op(client, create_get("present")), "a get");
    if (_i < NON_ACKNOWLEDGEMENT_COUNT)
        assert_failure(run_op(client, create_put("row", "value")), "a put");
    hbr_cache_close(cache);
    hbr_client_close(client);
    ck_assert_uint_eq(counters.statuses[HBR_NOT_APPLIED] + counters.statuses[HBR_REFUSED], 2);
}
END_TEST

static void respond_to_all(const struct fault_request *request, struct fault_plan *plan,
                           void *context)
{
    (void)request;
    fault_set_raw_response(plan, context, strlen(context));
    plan->close = true;
}

START_TEST(test_non_gateway_server_receives_no_data)
{
    for (int i = 0; i < INVALID_RESPONSE_COUNT; i++) {
        char *reply = test_format("%s", get_invalid_response(i));
        struct fault_server *server = fault_server_start(NULL, respond_to_all, reply);
        hbr_client *client = open_client(fault_server_get_url(server), DEFAULT_OPTIONS);
        ck_assert_int_eq(run_op(client, create_put("row", "value")).status, HBR_NOT_APPLIED);
        hbr_client_close(client);
        ck_assert_uint_eq(fault_server_count_requests(server), 1);
        fault_server_stop(server);
        free(reply);
    }
}
END_TEST

static hbr_op *create_write(int kind, const char *row)
{
    if (kind == 2)
        return hbr_op_delete(table, hbr_str(row));
    hbr_op *op = create_put(row, kind == 3 ? format_text("%*s", 2 << 20, "") : "value");
    if (kind == 1)
        hbr_op_if_absent(op, hbr_str("f:q"));
    return op;
}

/* By default, libcurl retries a request when a reused connection closes like this. */
START_TEST(test_libcurl_never_repeats_write)
{
    hbr_client *client = open_client(url, DEFAULT_OPTIONS);
    injector.skips_reads = true;
    for (unsigned iteration = 1; iteration <= 8; iteration++) {
        assert_row_value(client, "present", "value");
        injector.plan = (struct fault_plan){.action = FAULT_DROP_REPLY, .close = true};
        injector.response = iteration % 2 ? hbr_mem(NULL, 0) : hbr_str("HTTP/1.1 2");
        injector.is_enabled = true;
        ASSERT_OUTCOME(run_op(client, create_write(_i, format_text("once%d.%u", _i, iteration))),
                       HBR_UNKNOWN, NETWORK, "");
        injector.is_enabled = false;
        ck_assert_uint_eq(injector.fault_count, iteration);
    }
    ck_assert_int_eq(GET_STATISTIC(client, "unknown_outcomes"), 8);
    hbr_client_close(client);
}
END_TEST

static void fail_three_requests(const struct fault_request *request, struct fault_plan *plan,
                                void *context)
{
    const unsigned number = is_handshake(request) ? 0 : ++*(atomic_uint *)context;
    if (number == 1 || number == 2)
        plan->action = number == 1 ? FAULT_DROP_REPLY : FAULT_CUT_REPLY;
    else if (number == 3)
        fault_set_response(plan, 503, "", "");
}

START_TEST(test_read_is_retried)
{
    atomic_uint reads = 0;
    struct fault_server *server =
        fault_server_start(test_get_gateway_url(), fail_three_requests, &reads);
    static struct log log;
    hbr_options *options = DEFAULT_OPTIONS;
    hbr_options_set_log(options, HBR_LOG_INFO, collect_log, &log);
    hbr_client *client = open_client(fault_server_get_url(server), options);
    assert_row_value(client, "present", "value");
    ck_assert_int_eq(GET_STATISTIC(client, "retries"), 3);
    hbr_client_close(client);
    ck_assert(strstr(log.text, "2 retrying") && !strstr(log.text, "> GET"));
    fault_server_stop(server);
}
END_TEST

START_TEST(test_retries_are_bounded_and_repeat_only_rejected_writes)
{
    static const struct {
        int code;
        bool write;
        hbr_status status;
        unsigned attempt_count;
    } cases[] = {{503, false, HBR_NOT_APPLIED, 7}, {429, true, HBR_NOT_APPLIED, 7},
                 {503, true, HBR_UNKNOWN, 1},      {504, true, HBR_UNKNOWN, 1},
                 {401, true, HBR_REFUSED, 1},      {403, false, HBR_REFUSED, 1},
                 {413, true, HBR_REFUSED, 1},      {407, false, HBR_REFUSED, 1}};
    hbr_client *client = open_client(url, DEFAULT_OPTIONS);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        inject_response(format_response(cases[i].code, "text/html", "no"));
        injector.fault_count = 0;
        const hbr_error outcome =
            run_op(client, cases[i].write ? create_put("r", "v") : create_get("r"));
        TEST_REQUIRE(outcome.status == cases[i].status &&
                         injector.fault_count == cases[i].attempt_count,
                     "%d: sent %u times: %s", cases[i].code, injector.fault_count, outcome.message);
    }
    hbr_client_close(client);
}
END_TEST

START_TEST(test_response_over_limit_is_refused_immediately)
{
    hbr_client *client = open_client(url, OPTIONS("max_reply", "64k", "compressed", "yes"));
    ASSERT_OK(run_op(client, create_put("large", format_text("%*s", 1 << 20, ""))));
    /* Compressed, it is well below the limit. */
    ASSERT_OUTCOME(run_op(client, create_get("large")), HBR_REFUSED, LIMIT, "max_reply");

    /* These bodies never end, so only a refusal can end the call. */
    injector.is_enabled = true;
    injector.response = hbr_str(JSON_HEADERS "Content-Length: 65537\r\n\r\n");
    ASSERT_OUTCOME(run_op(client, create_get("present")), HBR_REFUSED, LIMIT, "max_reply");
    ASSERT_OUTCOME(run_op(client, create_put("row", "value")), HBR_UNKNOWN, LIMIT, "max_reply");
    injector.response = hbr_str(format_text(JSON_HEADERS "\r\n%*s", 65537, ""));
    ASSERT_OUTCOME(run_op(client, create_get("present")), HBR_REFUSED, LIMIT, "max_reply");

    char deep[60000] = "{\"x\":";
    memset(deep + 5, '[', sizeof deep - 6);
    inject_response(format_response(200, JSON, deep));
    ASSERT_OUTCOME(run_op(client, create_get("present")), HBR_NOT_APPLIED, LIMIT, "nests deeper");
    injector.is_enabled = false;
    assert_row_value(client, "present", "value");
    hbr_client_close(client);
}
END_TEST

static void truncate_raw_value(const struct fault_request *request, struct fault_plan *plan,
                               void *context)
{
    static const char truncated[] =
        "HTTP/1.1 200 OK\r\nContent-Type: application/octet-stream\r\nX-Timestamp: 1\r\n\r\nhalf";
    if (!is_handshake(request) && strstr(request->headers, "Accept: application/octet-stream"))
        respond_to_all(request, plan, memcpy(context, truncated, sizeof truncated));
}

START_TEST(test_raw_body_without_length_is_rejected)
{
    char reply[200];
    struct fault_server *server =
        fault_server_start(test_get_gateway_url(), truncate_raw_value, reply);
    hbr_client *client = open_client(fault_server_get_url(server), DEFAULT_OPTIONS);
    ASSERT_OK(run_op(client, create_put("raw", format_text("%*s", 1 << 20, ""))));
    for (int i = 0; i < 3; i++) {
        hbr_op *op = create_get("raw");
        hbr_op_column(op, hbr_str("f:q"));
        ck_assert_int_eq(hbr_client_run(client, op), HBR_OK);
        ck_assert_uint_eq(hbr_row_find(hbr_op_row(op), hbr_str("f:q"))->value.size, 1 << 20);
        hbr_op_free(op);
    }
    hbr_client_close(client);
    fault_server_stop(server);
}
END_TEST

static void close_after_reply(const struct fault_request *request, struct fault_plan *plan,
                              void *enabled)
{
    (void)request;
    plan->close = *(atomic_bool *)enabled;
}

START_TEST(test_closed_idle_connection_fails_no_write)
{
    atomic_bool enabled = false;
    struct fault_server *server =
        fault_server_start(test_get_gateway_url(), close_after_reply, &enabled);
    hbr_client *client = open_client(fault_server_get_url(server), DEFAULT_OPTIONS);
    assert_row_value(client, "present", "value");
    enabled = true;
    for (int i = 0; i < 3; i++) {
        const unsigned request_count = fault_server_count_requests(server);
        ASSERT_OK(run_op(client, create_put("idle", "value")));
        ck_assert_uint_eq(fault_server_count_requests(server), request_count + 1);
        /* Long enough for the close to arrive, but within the second that libcurl 8.23 skips. */
        test_sleep_ms(300);
    }
    hbr_client_close(client);
    fault_server_stop(server);
}
END_TEST

/* The 503 leaves an open connection, which the next handshake reuses. */
static void fail_two_handshakes(const struct fault_request *request, struct fault_plan *plan,
                                void *unused)
{
    (void)unused;
    if (request->number == 1) {
        fault_set_response(plan, 503, "", "");
    } else if (request->number == 2) {
        TEST_REQUIRE(is_handshake(request) && request->connection == 1,
                     "request 2 is %s on connection %u", request->target, request->connection);
        plan->action = FAULT_DROP_REQUEST;
    }
}

START_TEST(test_handshake_is_repeated_when_reused_connection_closes)
{
    struct fault_server *server =
        fault_server_start(test_get_gateway_url(), fail_two_handshakes, NULL);
    hbr_client *client = open_client(fault_server_get_url(server), DEFAULT_OPTIONS);
    ck_assert_int_eq(run_op(client, create_get("present")).status, HBR_NOT_APPLIED);
    while (fault_server_count_requests(server) < 2) {
        test_sleep_ms(100);
        run_op(client, create_get("present"));
    }
    /* A second failure would mark the gateway down, with no third request. */
    WAIT_UNTIL(GET_STATISTIC(client, "gateways_up") == 1);
    hbr_client_close(client);
    fault_server_stop(server);
}
END_TEST

START_TEST(test_max_idle_closes_idle_connections)
{
    hbr_client *client = open_client(url, OPTIONS("max_idle", "1"));
    assert_row_value(client, "present", "value");
    const unsigned connection_count = fault_server_count_connections(proxy);
    test_sleep_ms(1200);
    assert_row_value(client, "present", "value");
    ck_assert_uint_gt(fault_server_count_connections(proxy), connection_count);
    hbr_client_close(client);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("replies");
    TCase *tests = add_case_with_tables(suite, "replies");
    tcase_add_checked_fixture(tests, start_proxy, stop_proxy);
    tcase_add_loop_test(tests, test_invalid_response_is_never_miss_or_success, 0,
                        INVALID_RESPONSE_COUNT);
    tcase_add_test(tests, test_non_gateway_server_receives_no_data);
    tcase_add_loop_test(tests, test_libcurl_never_repeats_write, 0, 4);
    tcase_add_test(tests, test_read_is_retried);
    tcase_add_test(tests, test_retries_are_bounded_and_repeat_only_rejected_writes);
    tcase_add_test(tests, test_response_over_limit_is_refused_immediately);
    tcase_add_test(tests, test_raw_body_without_length_is_rejected);
    tcase_add_test(tests, test_closed_idle_connection_fails_no_write);
    tcase_add_test(tests, test_handshake_is_repeated_when_reused_connection_closes);
    tcase_add_test(tests, test_max_idle_closes_idle_connections);
    return suite;
}
