/* The gateway behind nginx, for TLS, client certificates, Basic and a prefix, and tinyproxy. */
#include "harness.h"

#include "support/net.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

static pid_t nginx, tinyproxy;
/* TLS alone; TLS with a client certificate, a password and a prefix; a gateway that is gone. */
static const char *tls_url, *authenticated_url, *dead_url;
static const char *proxy_address, *ca_file;

static const char NGINX[] =
    "daemon off; master_process off; pid nginx.pid; error_log error.log; events {}\n"
    "http {\n"
    "  access_log off; client_max_body_size 1m; large_client_header_buffers 4 8k;\n"
    "  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;\n"
    "  uwsgi_temp_path uwsgi; scgi_temp_path scgi; proxy_http_version 1.1;\n"
    "  ssl_certificate server.pem; ssl_certificate_key server.key; ssl_protocols TLSv1.3;\n"
    "  server { listen 127.0.0.1:%d ssl;\n"
    "    location / { proxy_pass %s; }\n"
    "    location /dead/ { proxy_pass http://127.0.0.1:%d/; }\n"
    "    location ~ /x$ { client_max_body_size 64m; if ($content_length ~ ^[0-9]......) "
    "{ return 444; } proxy_pass %s; } }\n"
    "  server { listen 127.0.0.1:%d ssl;\n"
    "    ssl_client_certificate authority.pem; ssl_verify_client on;\n"
    "    auth_basic hbase; auth_basic_user_file users;\n"
    "    location /gateway/default/hbase/ { proxy_pass %s/; } }\n"
    "}\n";

static void start_nginx(void)
{
    const uint16_t open_port = test_find_free_port(), authenticated_port = test_find_free_port();
    const char *gateway = test_get_gateway_url();
    write_temp_file("users", "alice:{PLAIN}s3cret\n");
    const char *settings =
        write_temp_file("nginx.conf", format_text(NGINX, open_port, gateway, test_find_free_port(),
                                                  gateway, authenticated_port, gateway));
    nginx = test_spawn(
        TEST_ARGS("/usr/sbin/nginx", "-e", "stderr", "-p", get_temp_path(""), "-c", settings), -1,
        -1, -1);
    test_wait_for_port(authenticated_port, nginx);
    tls_url = format_text("https://127.0.0.1:%d", open_port);
    dead_url = format_text("%s/dead", tls_url);
    authenticated_url =
        format_text("https://127.0.0.1:%d/gateway/default/hbase/", authenticated_port);
}

static void start_servers(void)
{
    make_certificates();
    ca_file = get_temp_path("authority.pem");
    start_nginx();
    const uint16_t port = test_find_free_port();
    const char *settings = write_temp_file(
        "tinyproxy.conf",
        format_text("Port %d\nListen 127.0.0.1\nBasicAuth bob hidden\nLogLevel Critical\n", port));
    tinyproxy = test_spawn(TEST_ARGS("tinyproxy", "-d", "-c", settings), -1, -1, -1);
    test_wait_for_port(port, tinyproxy);
    proxy_address = format_text("127.0.0.1:%d", port);
}

static void stop_servers(void)
{
    test_kill(nginx, SIGKILL);
    test_kill(tinyproxy, SIGKILL);
}

START_TEST(test_tls_is_verified_unless_insecure)
{
    ASSERT_OUTCOME(open_and_get(tls_url, DEFAULT_OPTIONS), HBR_NOT_APPLIED, TLS, "certificate");
    ASSERT_OUTCOME(open_and_get(tls_url, OPTIONS("cacert", get_temp_path("untrusted.pem"))),
                   HBR_NOT_APPLIED, TLS, "certificate");
    ASSERT_OUTCOME(open_and_get(tls_url, OPTIONS("cacert", get_temp_path("absent"))),
                   HBR_NOT_APPLIED, TLS, "absent");
    const char *other_name = format_text("https://localhost%s", strrchr(tls_url, ':'));
    ASSERT_OUTCOME(open_and_get(other_name, OPTIONS("cacert", ca_file)), HBR_NOT_APPLIED, TLS,
                   "localhost");
    ASSERT_OK(open_and_get(tls_url, OPTIONS("cacert", ca_file)));
    ASSERT_OK(open_and_get(tls_url, OPTIONS("capath", get_temp_path("authorities"))));
    ASSERT_OK(open_and_get(other_name, OPTIONS("insecure", "yes")));
    ASSERT_OK(open_and_get(
        tls_url, OPTIONS("insecure", "yes", "pinnedpubkey", get_temp_path("server.pub"))));
    ASSERT_OUTCOME(open_and_get(tls_url, OPTIONS("cacert", ca_file, "pinnedpubkey",
                                                 get_temp_path("untrusted.pub"))),
                   HBR_NOT_APPLIED, TLS, "pinned");
    ASSERT_OUTCOME(open_and_get(format_text("https%s", test_get_gateway_url() + strlen("http")),
                                DEFAULT_OPTIONS),
                   HBR_NOT_APPLIED, TLS, "scheme");
}
END_TEST

#define AS_ALICE(...) OPTIONS("cacert", ca_file, "user", "alice:s3cret", __VA_ARGS__)
#define CLIENT_CERTIFICATE "cert", get_temp_path("client.pem"), "key", get_temp_path("client.key")

START_TEST(test_proxy_requires_certificate_and_password)
{
    ASSERT_OK(open_and_get(authenticated_url, AS_ALICE(CLIENT_CERTIFICATE)));
    ASSERT_OK(
        open_and_get(authenticated_url, AS_ALICE(CLIENT_CERTIFICATE, "key",
                                                 get_temp_path("locked.key"), "pass", "phrase")));
    ASSERT_OK(open_and_get(authenticated_url, AS_ALICE("cert", get_temp_path("client.p12"),
                                                       "cert_type", "P12", "pass", "phrase")));
    ASSERT_OUTCOME(open_and_get(authenticated_url, AS_ALICE("cert", "")), HBR_REFUSED, AUTH,
                   "certificate");
    ASSERT_OUTCOME(
        open_and_get(authenticated_url, AS_ALICE(CLIENT_CERTIFICATE, "user", "alice:wrong")),
        HBR_REFUSED, AUTH, "401");
    ASSERT_OUTCOME(open_and_get(authenticated_url, AS_ALICE(CLIENT_CERTIFICATE, "key",
                                                            get_temp_path("untrusted.key"))),
                   HBR_NOT_APPLIED, TLS, "key");
    ASSERT_OUTCOME(
        open_and_get(format_text("%swrong", authenticated_url), AS_ALICE(CLIENT_CERTIFICATE)),
        HBR_NOT_APPLIED, PROTOCOL, "404");
}
END_TEST

/* Behind a prefix nginx decodes and normalizes each path, and rejects a URL over 8 KiB. */
START_TEST(test_operations_work_behind_path_prefix)
{
    static const char *const rows[] = {"a/b",    "a//b", "..",      ".",         "a%41",
                                       "a?b",    "a,b",  "a;b",     "a+b",       "a*",
                                       "schema", "a b",  "scanner", "multigetx", "a"};
    const size_t count = sizeof rows / sizeof *rows;
    hbr_client *client = open_client(authenticated_url, AS_ALICE(CLIENT_CERTIFICATE));
    for (size_t i = 0; i < count; i++)
        ASSERT_OK(run_op(client, create_put(rows[i], rows[i])));
    size_t scanned;
    ASSERT_OUTCOME(run_scan(client, table, &scanned), HBR_MISSING, NONE, "");
    ck_assert_uint_gt(scanned, count);
    for (size_t i = 0; i < count; i++) {
        assert_row_value(client, rows[i], rows[i]);
        ASSERT_OK(run_op(client, hbr_op_delete(table, hbr_str(rows[i]))));
        assert_row_value(client, rows[i], NULL);
    }
    /* nginx merges the two slashes of this delete. */
    ASSERT_OK(run_op(client, create_put("dated", "v")));
    hbr_op *bounded_delete = hbr_op_delete(table, hbr_str("dated"));
    hbr_op_up_to(bounded_delete, 7258118400000);
    ASSERT_OK(run_op(client, bounded_delete));
    assert_row_value(client, "dated", NULL);
    struct counters counters = {0};
    for (int i = 0; i < 60; i++)
        hbr_client_submit(client, create_get(format_text("%0400d", i)), count_outcome, &counters);
    hbr_client_close(client);
    ck_assert_uint_eq(counters.statuses[HBR_MISSING], 60);

    hbr_cache *cache = open_cache(authenticated_url, AS_ALICE(CLIENT_CERTIFICATE));
    ASSERT_OK(consume_reply(hbr_cache_command(cache, cache_table, "HSET a/b f v")));
    ASSERT_OUTCOME(consume_reply(hbr_cache_command(cache, cache_table, "HGET a/b f")), HBR_OK, NONE,
                   "v");
    hbr_cache_close(cache);
}
END_TEST

/* Unless it tunnels, tinyproxy closes each connection after one response, unannounced. */
START_TEST(test_proxy_forwards_and_tunnels)
{
    setenv("no_proxy", "127.0.0.1", 1);
    const char *url = _i ? tls_url : test_get_gateway_url();
    ASSERT_OUTCOME(open_and_get(url, OPTIONS("cacert", ca_file, "proxy", proxy_address)),
                   HBR_REFUSED, AUTH, "the proxy for");
    ASSERT_OK(open_and_get(url, OPTIONS("cacert", ca_file, "proxy",
                                        format_text("http://bob:hidden@%s", proxy_address))));
    hbr_client *client =
        open_client(url, OPTIONS("cacert", ca_file, "proxy", proxy_address, "proxy_user",
                                 "bob:hidden", "max_idle", _i ? "20" : "0"));
    ASSERT_OK(run_op(client, create_put("proxied", url)));
    assert_row_value(client, "proxied", url);
    assert_row_value(client, "absent", NULL);
    hbr_client_close(client);

    const hbr_error outcome = open_and_get(
        url, OPTIONS("proxy", format_text("bob:hidden@127.0.0.1:%d", test_find_free_port())));
    ASSERT_OUTCOME(outcome, HBR_NOT_APPLIED, NETWORK, "through the proxy");
    ck_assert_ptr_null(strstr(outcome.message, "hidden"));
}
END_TEST

START_TEST(test_proxy_without_gateway_is_marked_down)
{
    hbr_client *client =
        open_client(format_text("%s,%s", dead_url, tls_url), OPTIONS("cacert", ca_file));
    for (int i = 0; i < 10; i++)
        ASSERT_OK(run_op(client, create_put("failover", "value")));
    WAIT_UNTIL(GET_STATISTIC(client, "gateway0_outages") == 1);
    hbr_client_close(client);
}
END_TEST

/* nginx closes the connection on a large put, and SIGPIPE would end this process. */
START_TEST(test_tls_failure_raises_no_signal_and_prints_nothing)
{
    const int output = memfd_create("output", MFD_CLOEXEC), out = dup(1), err = dup(2);
    TEST_REQUIRE_OS(signal(SIGPIPE, SIG_DFL) != SIG_ERR && dup2(output, 1) == 1 &&
                    dup2(output, 2) == 2);
    const char *large = format_text("%*s", 4 << 20, "");
    hbr_client *client = open_client(tls_url, OPTIONS("cacert", ca_file));
    for (int i = 0; i < 3; i++) {
        hbr_op *op = create_put("broken", large);
        hbr_op_cell(op, hbr_str("f:second"), hbr_str(""));
        ASSERT_OUTCOME(run_op(client, op), HBR_UNKNOWN, NETWORK, "");
    }
    hbr_client_close(client);
    /* OpenSSL would ask for this key's pass phrase. */
    ASSERT_OUTCOME(open_and_get(authenticated_url,
                                AS_ALICE(CLIENT_CERTIFICATE, "key", get_temp_path("locked.key"))),
                   HBR_NOT_APPLIED, TLS, "locked.key");
    TEST_REQUIRE_OS(dup2(out, 1) == 1 && dup2(err, 2) == 2);
    ck_assert_int_eq(lseek(output, 0, SEEK_END), 0);
    ck_assert(signal(SIGPIPE, SIG_DFL) == SIG_DFL);
}
END_TEST

START_TEST(test_forked_child_preserves_parent_tls_connection)
{
    hbr_client *client = open_client(tls_url, OPTIONS("cacert", ca_file));
    assert_row_value(client, "present", "value");
    const pid_t child = fork();
    if (child == 0) {
        const hbr_status status = run_op(client, create_get("present")).status;
        hbr_client_close(client);
        _exit((int)status);
    }
    ck_assert_int_eq(test_wait(child), 0);
    ASSERT_OK(run_op(client, create_put("parent", "value")));
    ck_assert_int_eq(GET_STATISTIC(client, "retries"), 0);
    hbr_client_close(client);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("proxies");
    TCase *tests = add_case_with_tables(suite, "proxies");
    tcase_add_unchecked_fixture(tests, start_servers, stop_servers);
    tcase_add_test(tests, test_tls_is_verified_unless_insecure);
    tcase_add_test(tests, test_proxy_requires_certificate_and_password);
    tcase_add_test(tests, test_operations_work_behind_path_prefix);
    tcase_add_loop_test(tests, test_proxy_forwards_and_tunnels, 0, 2);
    tcase_add_test(tests, test_proxy_without_gateway_is_marked_down);
    tcase_add_test(tests, test_tls_failure_raises_no_signal_and_prints_nothing);
    tcase_add_test(tests, test_forked_child_preserves_parent_tls_connection);
    return suite;
}
