/* Tokens, passwords and headers: what is sent, to whom, and what is never shown. */
#include "harness.h"

#include <stdio.h>

/* A proxy that answers 401 to every request whose headers lack `expected_header`. */
static struct {
    struct fault_server *server;
    const char *url;
    _Atomic(const char *) expected_header;
    atomic_uint rejection_count, write_count;
} auth_server;

static void require_header(const struct fault_request *request, struct fault_plan *plan,
                           void *context)
{
    (void)context;
    if (strstr(request->headers, auth_server.expected_header)) {
        auth_server.write_count += strcmp(request->method, "GET") != 0;
        return;
    }
    auth_server.rejection_count++;
    fault_set_response(plan, 401, "WWW-Authenticate: Bearer\r\n", "who?");
}

static void start_auth_server(void)
{
    auth_server.expected_header = "\r\nAuthorization: Bearer s3cret\r\n";
    auth_server.server = fault_server_start(test_get_gateway_url(), require_header, NULL);
    auth_server.url = fault_server_get_url(auth_server.server);
}

static void stop_auth_server(void)
{
    fault_server_stop(auth_server.server);
}

/* alice:s3cret */
#define BASIC "\r\nAuthorization: Basic YWxpY2U6czNjcmV0\r\n"

static hbr_error get_with_token_file(const char *content)
{
    return open_and_get(auth_server.url,
                        OPTIONS("oauth2_bearer_file", write_temp_file("token", content)));
}

START_TEST(test_token_file_is_normalized_or_rejected)
{
    static const char *const forms[] = {"s3cret",          "s3cret\n",
                                        "s3cret\r\n",      "\n\n s3cret \t\n\n",
                                        "Bearer s3cret\n", "\xEF\xBB\xBFs3cret\r\n"};
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++)
        ASSERT_OK(get_with_token_file(forms[i]));
    ASSERT_OK(open_and_get(auth_server.url, OPTIONS("oauth2_bearer", "s3cret\n")));
    const unsigned requests = fault_server_count_requests(auth_server.server);

    ASSERT_OUTCOME(get_with_token_file("\r\n"), HBR_REFUSED, AUTH, "token is empty");
    ASSERT_OUTCOME(get_with_token_file("s3cret\r\nX-More: 1"), HBR_REFUSED, AUTH, "one line");
    ASSERT_OUTCOME(get_with_token_file(format_text("%0*d", HBR_MAX_TOKEN + 1, 0)), HBR_REFUSED,
                   AUTH, "16 KiB");
    test_file_write(get_temp_path("wide"), "\xFF\xFEs\0t\0", 6);
    static const char *const bad[][2] = {
        {"wide", "UTF-16"}, {"absent", "No such file"}, {"", "Is a directory"}};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        ASSERT_OUTCOME(
            open_and_get(auth_server.url, OPTIONS("oauth2_bearer_file", get_temp_path(bad[i][0]))),
            HBR_REFUSED, AUTH, bad[i][1]);
    ck_assert_uint_eq(fault_server_count_requests(auth_server.server), requests);
}
END_TEST

START_TEST(test_token_file_is_reloaded)
{
    const char *path = write_temp_file("token", "s3cret\n");
    hbr_client *client = open_client(auth_server.url, OPTIONS("oauth2_bearer_file", path));
    assert_row_value(client, "present", "value");

    /* The old token is revoked: the write is rejected, and then retried with the new one. */
    write_temp_file("token", "second\n");
    auth_server.expected_header = "Bearer second\r";
    ASSERT_OK(run_op(client, create_put("token", "second")));
    ck_assert_uint_eq(auth_server.write_count, 1);

    /* A new token is loaded without a rejection, and a partly written file is ignored. */
    auth_server.rejection_count = 0;
    auth_server.expected_header = "Bearer third\r";
    for (int i = 0; i < 2; i++) {
        write_temp_file("token", i ? "" : "third");
        test_sleep_ms(1010);
        assert_row_value(client, "token", "second");
    }
    ck_assert_uint_eq(auth_server.rejection_count, 0);
    hbr_client_close(client);
}
END_TEST

struct source {
    const char *token, *next;
    unsigned rejections;
};

static bool provide_token(char *token, size_t size, bool rejected, void *arg)
{
    struct source *source = arg;
    source->rejections += rejected;
    if (rejected && source->next)
        source->token = source->next;
    return source->token && snprintf(token, size, "%s", source->token) > 0;
}

START_TEST(test_token_source_is_called_once_for_many_rejections)
{
    struct source source = {0};
    hbr_options *options = DEFAULT_OPTIONS;
    hbr_options_set_token_source(options, provide_token, &source);
    hbr_client *client = open_client(auth_server.url, options);
    ASSERT_OUTCOME(run_op(client, create_get("present")), HBR_NOT_APPLIED, AUTH, "has no token");
    source.token = "s3cret";
    WAIT_UNTIL(run_op(client, create_get("present")).status == HBR_OK);

    source.next = "second";
    auth_server.expected_header = "Bearer second\r";
    struct counters counters = {0};
    for (int i = 0; i < 20; i++) {
        hbr_op *op = create_put(format_text("source%d", i), "value");
        hbr_op_if_absent(op, hbr_str("f:q"));
        ck_assert_int_eq(hbr_client_submit(client, op, count_outcome, &counters), HBR_OK);
    }
    while (hbr_client_dispatch(client, -1))
        continue;
    ck_assert_uint_eq(counters.statuses[HBR_OK], 20);
    ck_assert_uint_eq(auth_server.write_count, 20);
    ck_assert_uint_eq(source.rejections, 1);

    auth_server.expected_header = "Bearer third\r";
    auth_server.rejection_count = 0;
    ASSERT_OUTCOME(run_op(client, create_put("source", "no")), HBR_REFUSED, AUTH, "401");
    ck_assert_uint_eq(auth_server.rejection_count, 1);
    hbr_client_close(client);
}
END_TEST

START_TEST(test_password_sources_send_same_header_and_log_no_secret)
{
    auth_server.expected_header = BASIC;
    const char *netrc = "machine elsewhere login bob password x\r\n\r\n"
                        "machine 127.0.0.1\r\n login alice\r\n password s3cret\r\n";
    setenv("HOME", get_temp_path(""), 1);
    hbr_options *const variants[] = {
        OPTIONS("user", "alice:s3cret"),
        OPTIONS("user", "alice", "password", "s3cret\r\n"),
        OPTIONS("netrc_file", write_temp_file(".netrc", netrc)),
        OPTIONS("netrc", "yes"),
        OPTIONS("header", "X-Other: s3cret", "header", "Authorization: Basic YWxpY2U6czNjcmV0"),
        DEFAULT_OPTIONS};
    static struct log log;
    const size_t count = sizeof variants / sizeof(hbr_options *);
    for (size_t i = 0; i < count; i++) {
        hbr_options_set_log(variants[i], HBR_LOG_TRACE, collect_log, &log);
        const char *user = i == count - 1 ? "alice:s3cret@" : "";
        ASSERT_OK(open_and_get(
            format_text("http://%s%s", user, auth_server.url + strlen("http://")), variants[i]));
    }
    ck_assert_uint_eq(auth_server.rejection_count, 0);
    ck_assert(strstr(log.text, "> GET") && !strstr(log.text, "s3cret") &&
              !strstr(log.text, "YWxp"));

    ASSERT_OUTCOME(open_and_get(auth_server.url, DEFAULT_OPTIONS), HBR_REFUSED, AUTH,
                   "wants credentials");
    const char *netrc_with_bom = write_temp_file("marked", format_text("\xEF\xBB\xBF%s", netrc));
    ASSERT_OUTCOME(open_and_get(auth_server.url, OPTIONS("netrc_file", netrc_with_bom)),
                   HBR_REFUSED, AUTH, "byte-order");
    ASSERT_OUTCOME(open_and_get(auth_server.url, OPTIONS("netrc_file", get_temp_path("absent"))),
                   HBR_REFUSED, AUTH, "No such file");
}
END_TEST

static void count_credentials(const struct fault_request *request, struct fault_plan *plan,
                              void *context)
{
    (void)plan;
    *(atomic_uint *)context += strstr(request->headers, "Authorization") != NULL;
}

START_TEST(test_url_password_is_not_sent_to_other_gateway)
{
    auth_server.expected_header = BASIC;
    atomic_uint leaks = 0;
    struct fault_server *other =
        fault_server_start(test_get_gateway_url(), count_credentials, &leaks);
    const char *urls =
        format_text("http://alice:s3cret@%s, %s/", auth_server.url + strlen("http://"),
                    fault_server_get_url(other));
    hbr_client *client = open_client(urls, DEFAULT_OPTIONS);
    WAIT_UNTIL(!run_op(client, create_get("present")).status &&
               fault_server_count_requests(other) > 5 &&
               fault_server_count_requests(auth_server.server) > 5);
    ck_assert_str_eq(take_statistic_text(hbr_client_statistics(client), "gateway0_url"),
                     auth_server.url);
    hbr_client_close(client);
    ck_assert_uint_eq(leaks + auth_server.rejection_count, 0);
    fault_server_stop(other);
}
END_TEST

/* Redirects multigets to the URL in `context`, and names that host in a scanner's Location. */
static void redirect_to_other_host(const struct fault_request *request, struct fault_plan *plan,
                                   void *context)
{
    char *location = test_format("Location: %s%s/1\r\n", (const char *)context, request->target);
    if (strstr(request->target, "multiget"))
        fault_set_response(plan, 307, location, "");
    else if (request->method[0] == 'P' && strstr(request->target, "/scanner"))
        fault_set_response(plan, 201, location, "");
    free(location);
}

START_TEST(test_client_ignores_redirects_and_proxy_variables)
{
    char *other_url = test_format("%s", auth_server.url);
    static const char *const variables[] = {"http_proxy", "all_proxy", "ALL_PROXY"};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++)
        setenv(variables[i], other_url, 1);
    unsetenv("no_proxy");
    unsetenv("NO_PROXY");
    struct fault_server *server =
        fault_server_start(test_get_gateway_url(), redirect_to_other_host, other_url);
    hbr_client *client = open_client(fault_server_get_url(server), OPTIONS("user", "alice:s3cret"));
    ASSERT_OUTCOME(run_op(client, create_get("present")), HBR_NOT_APPLIED, PROTOCOL, "307");
    run_scan(client, table, NULL);
    hbr_client_close(client);
    ck_assert_uint_eq(fault_server_count_connections(auth_server.server), 0);
    fault_server_stop(server);
    free(other_url);
}
END_TEST

START_TEST(test_gateway_that_ignores_do_as_is_refused)
{
    hbr_client *client = open_client(test_get_gateway_url(), OPTIONS("do_as", "bob"));
    ASSERT_OUTCOME(run_op(client, create_put("as", "bob")), HBR_REFUSED, UNSUPPORTED,
                   "would ignore do_as");
    hbr_client_close(client);
    client = open_client(test_get_gateway_url(), DEFAULT_OPTIONS);
    assert_row_value(client, "as", NULL);
    hbr_client_close(client);
}
END_TEST

START_TEST(test_kerberos_is_used_only_on_challenge)
{
    setenv("KRB5_CONFIG", write_temp_file("krb5.conf", ""), 1);
    ASSERT_OUTCOME(open_and_get(auth_server.url, OPTIONS("negotiate", "yes")), HBR_REFUSED, AUTH,
                   "other credentials");
    ASSERT_OK(open_and_get(test_get_gateway_url(), OPTIONS("negotiate", "yes")));
}
END_TEST

START_TEST(test_compressed_responses_give_same_results)
{
    auth_server.expected_header = "\r\nAccept-Encoding: gzip\r\n";
    hbr_client *client = open_client(auth_server.url, OPTIONS("compressed", "yes"));
    const char *large = format_text("%*s", 200000, "x");
    ASSERT_OK(run_op(client, create_put("gzip", large)));
    assert_row_value(client, "gzip", large);
    assert_row_value(client, "absent", NULL);
    hbr_op *op = create_put("present", "other");
    hbr_op_if_absent(op, hbr_str("f:q"));
    ASSERT_OUTCOME(run_op(client, op), HBR_CONDITION_FAILED, NONE, "");
    ASSERT_OUTCOME(run_op(client, hbr_op_get("nosuch", hbr_str("row"))), HBR_REFUSED, NO_TABLE, "");
    ASSERT_OUTCOME(run_scan(client, table, NULL), HBR_MISSING, NONE, "");
    ASSERT_OK(run_op(client, hbr_op_delete(table, hbr_str("gzip"))));
    ck_assert_int_eq(GET_STATISTIC(client, "retries"), 0);
    hbr_client_close(client);
}
END_TEST

static void assert_cli_authenticates(const char *variable, const char *const *options)
{
    char *program = test_get_build_path("cli/hbrest");
    const char **start = test_args_join(
        TEST_ARGS("env", variable, program, "-v", "--timeout", "60", "-u", auth_server.url),
        options);
    const char **argv = test_args_join(start, TEST_ARGS("-t", cache_table, "EXISTS", "absent"));
    struct test_output output = test_run(argv, "s3cret\n", 7);
    TEST_REQUIRE(output.status == 0 && strcmp(output.out, "0\n") == 0, "%s", output.err);
    TEST_REQUIRE(strstr(output.err, "> GET") && !strstr(output.err, "s3cret"), "%s", output.err);
    test_output_free(&output);
    free((void *)argv);
    free((void *)start);
    free(program);
}

START_TEST(test_cli_reads_secrets_from_files_and_environment)
{
    const char *secret = write_temp_file("secret", "\xEF\xBB\xBFs3cret\r\n\r\n");
    assert_cli_authenticates("A=", TEST_ARGS("--oauth2-bearer-file", secret));
    assert_cli_authenticates("HBREST_OAUTH2_BEARER=s3cret", NULL);
    assert_cli_authenticates(format_text("HBREST_OAUTH2_BEARER_FILE=%s", secret), NULL);
    assert_cli_authenticates("A=", TEST_ARGS("-H", "Authorization: Bearer s3cret"));
    auth_server.expected_header = BASIC;
    assert_cli_authenticates("A=", TEST_ARGS("--user", "alice:s3cret"));
    assert_cli_authenticates("A=", TEST_ARGS("--user", "alice", "--password-file", secret));
    assert_cli_authenticates("HBREST_PASSWORD=s3cret", TEST_ARGS("--user", "alice"));
    assert_cli_authenticates("HBREST_USER=alice:s3cret", NULL);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("credentials");
    TCase *tests = add_case_with_tables(suite, "credentials");
    tcase_add_checked_fixture(tests, start_auth_server, stop_auth_server);
    tcase_add_test(tests, test_token_file_is_normalized_or_rejected);
    tcase_add_test(tests, test_token_file_is_reloaded);
    tcase_add_test(tests, test_token_source_is_called_once_for_many_rejections);
    tcase_add_test(tests, test_password_sources_send_same_header_and_log_no_secret);
    tcase_add_test(tests, test_url_password_is_not_sent_to_other_gateway);
    tcase_add_test(tests, test_client_ignores_redirects_and_proxy_variables);
    tcase_add_test(tests, test_gateway_that_ignores_do_as_is_refused);
    tcase_add_test(tests, test_kerberos_is_used_only_on_challenge);
    tcase_add_test(tests, test_compressed_responses_give_same_results);
    tcase_add_test(tests, test_cli_reads_secrets_from_files_and_environment);
    return suite;
}
