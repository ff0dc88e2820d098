/* HBase with Kerberos and access control: alice is a superuser, bob writes, carol only reads. */
#include "harness.h"

#include "support/hbase.h"
#include "support/net.h"

#include <signal.h>
#include <unistd.h>

static pid_t kdc;
static const char *plain_url, *url;

static void obtain_ticket(const char *user)
{
    setenv("KRB5CCNAME", format_text("FILE:%s.%d", get_temp_path("tickets"), (int)getpid()), 1);
    free(test_run_ok(TEST_ARGS("kinit", "-k", "-t", get_temp_path("keytab"), user)));
}

static void start_kdc(void)
{
    const uint16_t port = test_find_free_port();
    char *script = test_get_source_path("test/http/make-realm");
    free(test_run_ok(TEST_ARGS(script, get_temp_path(""), format_text("%d", port))));
    free(script);
    setenv("KRB5_CONFIG", get_temp_path("krb5.conf"), 1);
    setenv("KRB5_KDC_PROFILE", get_temp_path("krb5.conf"), 1);
    kdc = test_spawn(TEST_ARGS("/usr/sbin/krb5kdc", "-n"), -1, -1, -1);
    test_wait_for_port(port, kdc);
}

static void start_hbase(void)
{
    const char *keytab = get_temp_path("keytab");
    const char *control = "org.apache.hadoop.hbase.security.access.AccessController";
#define SET(...) "--set", format_text(__VA_ARGS__)
#define ROLE(name)                                                         \
    SET("hbase.%s.kerberos.principal=hbase/localhost@EXAMPLE.TEST", name), \
        SET("hbase.%s.keytab.file=%s", name, keytab)
    hbase_start(TEST_ARGS(
        "--java-option", format_text("-Djava.security.krb5.conf=%s", get_temp_path("krb5.conf")),
        SET("hadoop.security.authentication=kerberos"),
        SET("hbase.security.authentication=kerberos"), ROLE("master"), ROLE("regionserver"),
        ROLE("rest"), SET("hbase.rest.authentication.type=kerberos"),
        SET("hbase.rest.authentication.kerberos.principal=HTTP/localhost@EXAMPLE.TEST"),
        SET("hbase.rest.authentication.kerberos.keytab=%s", keytab),
        SET("hbase.security.authorization=true"), SET("hbase.superuser=alice"),
        SET("hbase.coprocessor.master.classes=%s", control),
        SET("hbase.coprocessor.region.classes=%s", control),
        SET("hbase.coprocessor.regionserver.classes=%s", control),
        SET("hbase.rest.support.proxyuser=true"), SET("hadoop.proxyuser.hbase.hosts=*"),
        SET("hadoop.proxyuser.hbase.users=*"), SET("hadoop.proxyuser.alice.hosts=*"),
        SET("hadoop.proxyuser.alice.users=*")));
    plain_url = format_text("%s", test_get_gateway_url());
    url = format_text("http://localhost%s", strrchr(plain_url, ':'));
}

static void fill_tables(void)
{
    table = test_make_unique_name("secured");
    cache_table = test_make_unique_name("secured");
    obtain_ticket("alice");
    hbr_client *client = open_client(url, OPTIONS("negotiate", "yes"));
    hbr_op *create = hbr_op_table_create(table);
    hbr_op_family(create, "f");
    ASSERT_OK(run_op(client, create));
    ASSERT_OK(run_op(client, create_put("present", "value")));
    hbr_client_close(client);
    hbr_cache *cache = open_cache(url, OPTIONS("negotiate", "yes"));
    hbr_error error;
    TEST_REQUIRE(!hbr_cache_create(cache, cache_table, 0, 0, &error), "%s", error.message);
    ASSERT_OK(consume_reply(hbr_cache_command(cache, cache_table, "SET key value EX 3600")));
    hbr_cache_close(cache);
}

static void setup(void)
{
    start_kdc();
    start_hbase();
    fill_tables();
    HBASE_RUN_ADMIN("grant", table, "bob", "RW");
    HBASE_RUN_ADMIN("grant", cache_table, "bob", "RW");
    HBASE_RUN_ADMIN("grant", cache_table, "carol", "R");
}

static void teardown(void)
{
    hbase_stop();
    test_kill(kdc, SIGKILL);
    teardown_tables();
}

/* The counters and switches of a proxy in front of the gateway. */
static struct {
    atomic_uint tickets, cookies, both;
    atomic_bool expire_cookie, always_refuse;
} proxy_state;

static void count_credentials(const struct fault_request *request, struct fault_plan *plan,
                              void *context)
{
    (void)context;
    const bool ticket = strstr(request->headers, "Authorization: Negotiate ") != NULL;
    const bool cookie = strstr(request->headers, "Cookie: hadoop.auth=") != NULL;
    proxy_state.tickets += ticket;
    proxy_state.cookies += cookie;
    proxy_state.both += ticket && cookie;
    if (cookie && (proxy_state.always_refuse || atomic_exchange(&proxy_state.expire_cookie, false)))
        fault_set_response(plan, 401, "WWW-Authenticate: Negotiate\r\n", "");
}

static const char *get_proxy_url(const struct fault_server *proxy)
{
    return format_text("http://localhost:%d", fault_server_get_port(proxy));
}

START_TEST(test_one_ticket_serves_every_request)
{
    obtain_ticket("bob");
    struct fault_server *proxy = fault_server_start(plain_url, count_credentials, NULL);
    hbr_client *client =
        open_client(get_proxy_url(proxy), OPTIONS("negotiate", "yes", "user", ":"));
    for (int i = 0; i < 10; i++) {
        ASSERT_OK(run_op(client, create_put("bob", format_text("%d", i))));
        assert_row_value(client, "bob", format_text("%d", i));
    }
    ASSERT_OUTCOME(run_scan(client, table, NULL), HBR_MISSING, NONE, "");
    ck_assert_uint_eq(proxy_state.tickets, 1);
    ck_assert_uint_ge(proxy_state.cookies, 20);
    ck_assert_uint_eq(proxy_state.both, 0);
    hbr_client_close(client);
    fault_server_stop(proxy);
}
END_TEST

START_TEST(test_expired_cookie_is_renewed_transparently)
{
    obtain_ticket("bob");
    struct fault_server *proxy = fault_server_start(plain_url, count_credentials, NULL);
    hbr_client *client = open_client(get_proxy_url(proxy), OPTIONS("negotiate", "yes"));
    assert_row_value(client, "present", "value");
    proxy_state.expire_cookie = true;
    ASSERT_OK(run_op(client, create_put("renewed", "yes")));
    assert_row_value(client, "renewed", "yes");
    ck_assert_uint_eq(proxy_state.tickets, 2);

    hbr_scan *scan = hbr_scan_new(client, table);
    hbr_scan_batch(scan, 1);
    hbr_scan_prefetch(scan, 0);
    const hbr_row *row;
    ck_assert_int_eq(hbr_scan_next(scan, &row), HBR_OK);
    proxy_state.expire_cookie = true;
    while (hbr_scan_next(scan, &row) == HBR_OK)
        continue;
    ASSERT_OUTCOME(*hbr_scan_error(scan), HBR_MISSING, NONE, "");
    hbr_scan_free(scan);

    proxy_state.always_refuse = true;
    ASSERT_OUTCOME(run_op(client, create_put("renewed", "no")), HBR_REFUSED, AUTH, "401");
    hbr_client_close(client);
    fault_server_stop(proxy);
}
END_TEST

/* A proxy that requires a ticket with each request, and sets no cookie. */
static void require_tickets(const struct fault_request *request, struct fault_plan *plan,
                            void *context)
{
    count_credentials(request, plan, context);
    if (strstr(request->headers, "Authorization: Negotiate ") && proxy_state.tickets == 1)
        fault_set_response(plan, 200, "", "");
}

START_TEST(test_requests_carry_ticket_without_cookie)
{
    obtain_ticket("bob");
    struct fault_server *proxy = fault_server_start(plain_url, require_tickets, NULL);
    hbr_client *client = open_client(get_proxy_url(proxy), OPTIONS("negotiate", "yes"));
    ASSERT_OK(run_op(client, create_put("each", "time")));
    assert_row_value(client, "each", "time");
    ck_assert_uint_eq(proxy_state.cookies, 0);
    ck_assert_uint_eq(proxy_state.tickets, fault_server_count_requests(proxy) - 1);
    hbr_client_close(client);
    fault_server_stop(proxy);
}
END_TEST

START_TEST(test_missing_ticket_is_reported_and_later_one_is_used)
{
    ASSERT_OUTCOME(open_and_get(url, DEFAULT_OPTIONS), HBR_REFUSED, AUTH, "wants credentials");
    setenv("KRB5CCNAME", format_text("FILE:%s.%d", get_temp_path("tickets"), (int)getpid()), 1);
    hbr_client *client = open_client(url, OPTIONS("negotiate", "yes"));
    ASSERT_OUTCOME(run_op(client, create_put("row", "x")), HBR_REFUSED, AUTH, "No credentials");
    obtain_ticket("bob");
    WAIT_UNTIL(run_op(client, create_get("present")).status == HBR_OK);
    hbr_client_close(client);
}
END_TEST

static hbr_error get_with_short_timeout(void *client)
{
    hbr_op *op = create_get("present");
    hbr_op_timeout(op, 300);
    return run_op(client, op);
}

START_TEST(test_unresponsive_kdc_blocks_neither_call_nor_close)
{
    obtain_ticket("bob");
    hbr_client *waiting = open_client(url, OPTIONS("negotiate", "yes"));
    hbr_client *closed = open_client(url, OPTIONS("negotiate", "yes"));
    TEST_REQUIRE_OS(kill(kdc, SIGSTOP) == 0);
    assert_timeout_is_prompt(300, get_with_short_timeout, waiting);
    const hbr_error outcome = get_with_short_timeout(closed);
    hbr_client_close(closed);
    TEST_REQUIRE_OS(kill(kdc, SIGCONT) == 0);
    ASSERT_OUTCOME(outcome, HBR_NOT_APPLIED, TIMEOUT, "Kerberos login");
    WAIT_UNTIL(run_op(waiting, create_get("present")).status == HBR_OK);
    hbr_client_close(waiting);
    WAIT_UNTIL(count_entries("/proc/self/task") == 1);
}
END_TEST

static void assert_all_denied(hbr_options *options)
{
    hbr_cache *cache;
    ck_assert_int_eq(hbr_cache_open(&cache, url, options, NULL), HBR_OK);
    static const char *const commands[] = {"GET key",  "GET absent", "SET key x", "INCR n",
                                           "DEL key",  "HGETALL h",  "SCAN 0",    "DBSIZE",
                                           "MGET a b", "EXISTS key"};
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        ASSERT_OUTCOME(consume_reply(hbr_cache_command(cache, cache_table, commands[i])),
                       HBR_REFUSED, DENIED, "");
    hbr_cache_close(cache);

    hbr_client *client = open_client(url, options);
    hbr_op *conditional = create_put("present", "x");
    hbr_op_if_equals(conditional, hbr_str("f:q"), hbr_str("value"));
    hbr_op *const ops[] = {create_get("present"),
                           create_get("absent"),
                           create_put("present", "x"),
                           conditional,
                           hbr_op_delete(table, hbr_str("present")),
                           hbr_op_table_describe(table)};
    for (size_t i = 0; i < sizeof ops / sizeof *ops; i++)
        ASSERT_OUTCOME(run_op(client, ops[i]), HBR_REFUSED, DENIED, "");
    /* The gateway reports these two as the end of the scan and as a bare 500. */
    ASSERT_OUTCOME(run_scan(client, table, NULL), HBR_REFUSED, DENIED, "");
    hbr_scan *reverse = hbr_scan_new(client, table);
    hbr_scan_reverse(reverse);
    const hbr_row *row;
    hbr_scan_next(reverse, &row);
    ASSERT_OUTCOME(*hbr_scan_error(reverse), HBR_REFUSED, DENIED, "");
    hbr_scan_free(reverse);

    struct counters counters = {0};
    for (int i = 0; i < 50; i++)
        ck_assert(
            !hbr_client_submit(client, create_get(format_text("%d", i)), count_outcome, &counters));
    ASSERT_OK(run_op(client, hbr_op_table_exists(table)));
    hbr_client_close(client);
    ck_assert_uint_eq(counters.causes[HBR_CAUSE_DENIED], 50);
}

START_TEST(test_user_without_grants_gets_denial_and_never_miss)
{
    obtain_ticket("mallory");
    assert_all_denied(OPTIONS("negotiate", "yes"));
}
END_TEST

START_TEST(test_do_as_applies_other_users_permissions)
{
    obtain_ticket("alice");
    assert_all_denied(OPTIONS("negotiate", "yes", "do_as", "mallory"));
    hbr_client *client = open_client(url, OPTIONS("negotiate", "yes", "do_as", "bob"));
    ASSERT_OK(run_op(client, create_put("as", "bob")));
    assert_row_value(client, "as", "bob");
    ASSERT_OUTCOME(run_scan(client, table, NULL), HBR_MISSING, NONE, "");
    hbr_client_close(client);
    ASSERT_OUTCOME(open_and_get(url, OPTIONS("negotiate", "yes", "do_as", "bob&x=1")), HBR_REFUSED,
                   DENIED, "bob&x=1");

    obtain_ticket("bob");
    ASSERT_OUTCOME(open_and_get(url, OPTIONS("negotiate", "yes", "do_as", "alice")), HBR_REFUSED,
                   DENIED, "act as 'alice'");
}
END_TEST

START_TEST(test_read_only_user_samples_gateway_clock)
{
    obtain_ticket(_i ? "carol" : "bob");
    hbr_cache *cache = open_cache(url, OPTIONS("negotiate", "yes"));
    ASSERT_OUTCOME(consume_reply(hbr_cache_command(cache, cache_table, "GET key")), HBR_OK, NONE,
                   "value");
    const char *source = _i ? "gateway" : "cluster";
    ck_assert_str_eq(take_statistic_text(hbr_cache_statistics(cache), "last_clock_source"), source);
    hbr_reply *info = hbr_cache_command(cache, cache_table, "INFO");
    ck_assert_ptr_nonnull(strstr(hbr_reply_text(info), format_text("\nclock_source:%s", source)));
    hbr_reply_free(info);
    const hbr_error write = consume_reply(hbr_cache_command(cache, cache_table, "INCR n"));
    ck_assert_int_eq(write.cause, _i ? HBR_CAUSE_DENIED : HBR_CAUSE_NONE);
    hbr_cache_close(cache);
}
END_TEST

START_TEST(test_cli_logs_in_and_hides_cookie)
{
    obtain_ticket("alice");
    char *program = test_get_build_path("cli/hbrest");
    struct test_output output = test_run(TEST_ARGS(program, "-u", url, "-t", cache_table, "-v",
                                                   "--negotiate", "--do-as", "bob", "GET", "key"),
                                         NULL, 0);
    ck_assert_str_eq(output.out, "value\n");
    ck_assert(strstr(output.err, "Kerberos login") && !strstr(output.err, "hadoop.auth"));
    test_output_free(&output);
    free(program);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("kerberos");
    tcase_add_unchecked_fixture(tests, setup, teardown);
    tcase_add_test(tests, test_one_ticket_serves_every_request);
    tcase_add_test(tests, test_expired_cookie_is_renewed_transparently);
    tcase_add_test(tests, test_requests_carry_ticket_without_cookie);
    tcase_add_test(tests, test_missing_ticket_is_reported_and_later_one_is_used);
    tcase_add_test(tests, test_user_without_grants_gets_denial_and_never_miss);
    tcase_add_test(tests, test_do_as_applies_other_users_permissions);
    tcase_add_loop_test(tests, test_read_only_user_samples_gateway_clock, 0, 2);
    tcase_add_test(tests, test_cli_logs_in_and_hides_cookie);
    tcase_add_test(tests, test_unresponsive_kdc_blocks_neither_call_nor_close);
    Suite *suite = suite_create("kerberos");
    suite_add_tcase(suite, tests);
    return suite;
}
