/* A private HBase with three gateways: a plain one, one with TLS and CSRF, and a read-only one. */
#include "harness.h"

#include "support/hbase.h"

static const char *plain_url, *secured_url, *read_only_url, *both_urls, *ca_file;

static const char *take_text(char *text)
{
    const char *kept = format_text("%s", text);
    free(text);
    return kept;
}

static void setup(void)
{
    make_certificates();
    ca_file = get_temp_path("authority.pem");
    /* The read-only gateway is never paused or killed, so it shares HBase's JVM. */
    hbase_start(TEST_ARGS("--set", "hbase.rest.readonly=true"));
    read_only_url = format_text("%s", test_get_gateway_url());
    plain_url = take_text(
        hbase_run_script(TEST_ARGS("gateway", "plain", "--set", "hbase.rest.readonly=false")));
    setenv("HBREST_URL", plain_url, 1);
    secured_url = take_text(hbase_run_script(TEST_ARGS(
        "gateway", "secured", "--set", "hbase.rest.readonly=false", "--set",
        "hbase.rest.ssl.enabled=true", "--set",
        format_text("hbase.rest.ssl.keystore.store=%s", get_temp_path("server.p12")), "--set",
        "hbase.rest.ssl.keystore.type=PKCS12", "--set", "hbase.rest.ssl.keystore.password=phrase",
        "--set", "hbase.rest.csrf.enabled=true", "--set",
        "hbase.rest-csrf.browser-useragents-regex=.*")));
    both_urls = format_text("%s,%s", plain_url, secured_url);
    setup_tables();
}

static void teardown(void)
{
    hbase_stop();
    teardown_tables();
}

START_TEST(test_gateway_enforces_tls_and_csrf_header)
{
    ASSERT_OUTCOME(open_and_get(secured_url, DEFAULT_OPTIONS), HBR_NOT_APPLIED, TLS, "certificate");
    const hbr_error cleartext =
        open_and_get(format_text("http%s", secured_url + strlen("https")), DEFAULT_OPTIONS);
    ASSERT_OUTCOME(cleartext, HBR_NOT_APPLIED, PROTOCOL, "scheme");

    hbr_client *client = open_client(secured_url, OPTIONS("cacert", ca_file));
    ASSERT_OK(run_op(client, create_put("csrf", "value")));
    assert_row_value(client, "csrf", "value");
    ASSERT_OUTCOME(run_scan(client, table, NULL), HBR_MISSING, NONE, "");
    ASSERT_OK(run_op(client, hbr_op_delete(table, hbr_str("csrf"))));
    hbr_client_close(client);

    client =
        open_client(secured_url, OPTIONS("cacert", ca_file, "csrf_header", _i ? "X-Other" : ""));
    ASSERT_OUTCOME(run_op(client, create_put("present", "other")), HBR_REFUSED, SERVER,
                   "csrf_header");
    assert_row_value(client, "present", "value");
    hbr_client_close(client);
}
END_TEST

START_TEST(test_read_only_gateway_serves_reads_and_denies_writes)
{
    hbr_client *client = open_client(read_only_url, DEFAULT_OPTIONS);
    assert_row_value(client, "present", "value");
    assert_row_value(client, "absent", NULL);
    size_t rows;
    ASSERT_OUTCOME(run_scan(client, table, &rows), HBR_MISSING, NONE, "");
    ck_assert_uint_ge(rows, 1);
    ASSERT_OUTCOME(run_op(client, create_put("row", "value")), HBR_REFUSED, DENIED, "read-only");
    ASSERT_OUTCOME(run_op(client, hbr_op_delete(table, hbr_str("present"))), HBR_REFUSED, DENIED,
                   "");
    hbr_client_close(client);

    hbr_cache *writer = open_cache(plain_url, DEFAULT_OPTIONS),
              *reader = open_cache(read_only_url, DEFAULT_OPTIONS);
    ASSERT_OK(consume_reply(hbr_cache_command(writer, cache_table, "SET key value EX 3600")));
    ASSERT_OUTCOME(consume_reply(hbr_cache_command(reader, cache_table, "GET key")), HBR_OK, NONE,
                   "value");
    ASSERT_OUTCOME(consume_reply(hbr_cache_command(reader, cache_table, "DEL key")), HBR_REFUSED,
                   DENIED, "");
    ck_assert_str_eq(take_statistic_text(hbr_cache_statistics(reader), "last_clock_source"),
                     "local");
    hbr_cache_close(reader);
    hbr_cache_close(writer);
}
END_TEST

static hbr_client *open_client_of_two_gateways(hbr_options *options)
{
    hbr_client *client = open_client(both_urls, options);
    WAIT_UNTIL(!run_op(client, create_get("present")).status &&
               GET_STATISTIC(client, "gateways_up") == 2);
    return client;
}

START_TEST(test_gateways_share_load_and_scanner_stays_pinned)
{
    hbr_client *client = open_client_of_two_gateways(OPTIONS("cacert", ca_file));
    const int64_t before = GET_STATISTIC(client, "gateway0_requests");
    for (int i = 0; i < 20; i++)
        ASSERT_OK(run_op(client, create_put(format_text("spread%d", i), "value")));
    ck_assert_int_eq(GET_STATISTIC(client, "gateway0_requests") - before, 10);
    size_t rows;
    ASSERT_OUTCOME(run_scan(client, table, &rows), HBR_MISSING, NONE, "");
    ck_assert_uint_gt(rows, 20);
    ck_assert_int_eq(GET_STATISTIC(client, "retries"), 0);
    hbr_client_close(client);
}
END_TEST

/* Calls have a minute, and the handle's own timeout sets how soon a silent gateway is suspected. */
static hbr_error run_with_long_timeout(hbr_client *client, hbr_op *op)
{
    hbr_op_timeout(op, 60000);
    return run_op(client, op);
}

/* Reads once, and returns whether both gateways are up and the first will be selected next. */
static bool is_first_gateway_next(hbr_client *client)
{
    const bool were_up = GET_STATISTIC(client, "gateways_up") == 2;
    const int64_t before = GET_STATISTIC(client, "gateway0_requests");
    ASSERT_OK(run_with_long_timeout(client, create_get("present")));
    return were_up && GET_STATISTIC(client, "gateways_up") == 2 &&
           GET_STATISTIC(client, "gateway0_requests") == before;
}

START_TEST(test_stalled_gateway_fails_no_read_and_one_write)
{
    hbr_client *reader = open_client(both_urls, OPTIONS("cacert", ca_file, "timeout", "1.5"));
    hbr_client *writer = open_client(both_urls, OPTIONS("cacert", ca_file, "timeout", "1.5"));
    WAIT_UNTIL(is_first_gateway_next(reader));
    WAIT_UNTIL(is_first_gateway_next(writer));
    HBASE_RUN("pause", "plain");
    for (int i = 0; i < 6; i++)
        ASSERT_OK(run_with_long_timeout(reader, create_get("present")));
    ck_assert_str_eq(take_statistic_text(hbr_client_statistics(reader), "gateway0_state"), "down");

    hbr_op *op = create_put("stalled", "value");
    hbr_op_timeout(op, 2000);
    ASSERT_OUTCOME(run_op(writer, op), HBR_UNKNOWN, TIMEOUT, plain_url);
    for (int i = 0; i < 6; i++)
        ASSERT_OK(run_with_long_timeout(writer, create_put("stalled", "value")));

    HBASE_RUN("resume", "plain");
    WAIT_UNTIL(!run_with_long_timeout(reader, create_get("present")).status &&
               GET_STATISTIC(reader, "gateways_up") == 2);
    hbr_client_close(reader);
    hbr_client_close(writer);
}
END_TEST

static hbr_error run_get(void *client)
{
    return run_op(client, create_get("absent"));
}

static hbr_error run_put(void *client)
{
    return run_op(client, create_put("late", "value"));
}

static hbr_error run_increment(void *cache)
{
    return consume_reply(hbr_cache_command(cache, cache_table, "INCR late"));
}

static void assert_timeouts_hold(void)
{
    hbr_client *client = open_client(plain_url, OPTIONS("timeout", "0.3"));
    hbr_cache *cache = open_cache(plain_url, OPTIONS("timeout", "0.3"));
    assert_timeout_is_prompt(300, run_get, client);
    assert_timeout_is_prompt(300, run_put, client);
    assert_timeout_is_prompt(300, run_increment, cache);
    hbr_client_close(client);
    hbr_cache_close(cache);
}

START_TEST(test_timeouts_hold_while_hbase_is_paused)
{
    HBASE_RUN("pause", "hbase");
    assert_timeouts_hold();
    HBASE_RUN("resume", "hbase");
    ASSERT_OK(open_and_get(plain_url, DEFAULT_OPTIONS));
}
END_TEST

START_TEST(test_dead_gateway_is_marked_down_probed_and_restored)
{
    static struct log log;
    hbr_options *options = OPTIONS("cacert", ca_file);
    hbr_options_set_log(options, HBR_LOG_INFO, collect_log, &log);
    hbr_client *client = open_client_of_two_gateways(options);
    HBASE_RUN("kill", "plain");
    for (int i = 0; i < 10; i++)
        ASSERT_OK(run_op(client, i < 4 ? create_get("present") : create_put("alone", "value")));
    ck_assert_int_eq(GET_STATISTIC(client, "gateway0_outages"), 1);

    /* Failing fast: the cause is not the deadline, which is a minute away. */
    HBASE_RUN("kill", "secured");
    ASSERT_OUTCOME(run_op(client, create_get("present")), HBR_NOT_APPLIED, NETWORK,
                   "cannot connect");
    const int64_t requests = GET_STATISTIC(client, "requests"), started_at = test_get_time_ms();
    for (int i = 0; i < 200; i++)
        ASSERT_OUTCOME(run_op(client, create_put("none", "value")), HBR_NOT_APPLIED, NETWORK, "");
    ck_assert_int_le(GET_STATISTIC(client, "requests") - requests,
                     2 + (test_get_time_ms() - started_at) / 25);
    ck_assert_int_eq(GET_STATISTIC(client, "gateways_up"), 0);

    HBASE_RUN("restart", "plain");
    WAIT_UNTIL(run_op(client, create_get("alone")).status == HBR_OK);
    assert_row_value(client, "none", NULL);
    hbr_client_close(client);
    ck_assert(strstr(log.text, "1 marked down") &&
              strstr(log.text, format_text("%s is up again", plain_url)));
}
END_TEST

START_TEST(test_timeouts_hold_while_hbase_is_dead)
{
    ASSERT_OK(open_and_get(plain_url, DEFAULT_OPTIONS));
    HBASE_RUN("kill", "hbase");
    assert_timeouts_hold();
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("gateways");
    tcase_add_unchecked_fixture(tests, setup, teardown);
    tcase_add_loop_test(tests, test_gateway_enforces_tls_and_csrf_header, 0, 2);
    tcase_add_test(tests, test_read_only_gateway_serves_reads_and_denies_writes);
    tcase_add_test(tests, test_gateways_share_load_and_scanner_stays_pinned);
    tcase_add_test(tests, test_stalled_gateway_fails_no_read_and_one_write);
    tcase_add_test(tests, test_timeouts_hold_while_hbase_is_paused);
    /* These two leave servers dead. */
    tcase_add_test(tests, test_dead_gateway_is_marked_down_probed_and_restored);
    tcase_add_test(tests, test_timeouts_hold_while_hbase_is_dead);
    Suite *suite = suite_create("gateways");
    suite_add_tcase(suite, tests);
    return suite;
}
