/* Passwords, servers that fail, threads, forks and TLS. */
#include "fixture.h"

#include "support/clock.h"
#include "support/files.h"
#include "support/net.h"

#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

static struct test_redis server;
static hbr_cache *cache;

static void set_up(void)
{
    server = test_redis_start(NULL);
}

static void tear_down(void)
{
    hbr_cache_close(cache);
    test_redis_stop(&server);
}

static void assert_no_password(hbr_log_level level, const char *line, void *arg)
{
    (void)level, (void)arg;
    TEST_REQUIRE(!strstr(line, "hunter"), "the password is in: %s", line);
}

/* Opens the server's URL with `credentials` before its host and `suffix` after its port. */
static void connect_as(const char *credentials, const char *suffix, const char *const *settings)
{
    char *url = test_format("redis://%s127.0.0.1:%d%s", credentials, server.port, suffix);
    hbr_options *options = make_options(settings);
    hbr_options_set_log(options, HBR_LOG_TRACE, assert_no_password, NULL);
    hbr_cache_close(cache);
    ck_assert_int_eq(hbr_cache_open(&cache, url, options, NULL), HBR_OK);
    hbr_options_free(options);
    free(url);
}

static void assert_set_fails(hbr_status status, hbr_cause cause, const char *part)
{
    hbr_reply *reply = hbr_cache_command(cache, "t", "SET k failed");
    assert_no_password(HBR_LOG_TRACE, hbr_reply_text(reply), NULL);
    assert_failure(reply, status, cause, part);
}

START_TEST(test_auth_checks_password_without_logging_it)
{
    connect_as(":hunter2@", "", NULL);
    assert_set_fails(HBR_REFUSED, HBR_CAUSE_AUTH, "not set up to take a password");
    REDIS(&server, "ACL", "SETUSER", "app", "on", ">hunter@3", "~*", "+@all");
    REDIS(&server, "CONFIG", "SET", "requirepass", "hunter2");
    connect_as("", "", NULL);
    assert_set_fails(HBR_REFUSED, HBR_CAUSE_AUTH, "needs a password");
    connect_as("app:hunter2@", "/1", NULL);
    assert_set_fails(HBR_REFUSED, HBR_CAUSE_AUTH, "wrong password");
    connect_as(":hunter2@", "/99", NULL);
    assert_set_fails(HBR_REFUSED, HBR_CAUSE_ARGUMENT, "refused the database 99");

    connect_as("hunter2@", "", NULL);
    ASSERT_REPLY(cache, "t", "1", "INCR k");
    connect_as("app:hunter%403@", "", NULL);
    ASSERT_REPLY(cache, "t", "2", "INCR k");
    connect_as("app@", "", TEST_ARGS("redis_password", "hunter@3"));
    ASSERT_REPLY(cache, "t", "3", "INCR k");
}
END_TEST

START_TEST(test_unknown_auth_error_omits_password)
{
    test_redis_stop(&server);
    server = test_redis_start(TEST_ARGS("--rename-command", "AUTH", ""));
    connect_as(":hunter2@", "", NULL);
    assert_set_fails(HBR_REFUSED, HBR_CAUSE_AUTH, "refused AUTH");
}
END_TEST

static hbr_reply *run_transaction(void)
{
    run_command(cache, "t", "MULTI");
    run_command(cache, "t", "INCR n");
    return hbr_cache_command(cache, "t", "EXEC");
}

START_TEST(test_server_errors_map_to_statuses)
{
    cache = open_cache(server.url, NULL);
    REDIS(&server, "CONFIG", "SET", "maxmemory", "1");
    assert_set_fails(HBR_NOT_APPLIED, HBR_CAUSE_SERVER, "OOM");
    assert_failure(run_transaction(), HBR_NOT_APPLIED, HBR_CAUSE_SERVER, "OOM");
    assert_failure(hbr_cache_command(cache, "t", "APPEND k v"), HBR_NOT_APPLIED, HBR_CAUSE_SERVER,
                   "OOM");
    REDIS(&server, "CONFIG", "SET", "maxmemory", "0");
    REDIS(&server, "ACL", "SETUSER", "default", "-set", "-multi", "-time", "-unlink");
    connect_as("", "", NULL);
    assert_set_fails(HBR_REFUSED, HBR_CAUSE_DENIED, "NOPERM");
    assert_failure(run_transaction(), HBR_UNKNOWN, HBR_CAUSE_DENIED, "'multi'");
    assert_failure(hbr_cache_command(cache, "t", "WATCH n"), HBR_REFUSED, HBR_CAUSE_DENIED,
                   "'multi'");
    assert_failure(run_transaction(), HBR_REFUSED, HBR_CAUSE_DENIED, "WATCH failed");
    assert_failure(hbr_cache_command(cache, "t", "FLUSHDB"), HBR_REFUSED, HBR_CAUSE_DENIED,
                   "'unlink'");
    ASSERT_REPLY(cache, "t", "1", "GET n");
    ck_assert_ptr_nonnull(
        strstr(format_reply(hbr_cache_command(cache, "t", "INFO")), "source:local"));
}
END_TEST

START_TEST(test_connect_error_names_server)
{
    const uint16_t port = test_find_free_port();
    char *url = test_format("redis://localhost:%d", port);
    char *message = test_format("cannot connect to Redis at localhost:%d", port);
    cache = open_cache(url, NULL);
    assert_set_fails(HBR_NOT_APPLIED, HBR_CAUSE_NETWORK, message);
    assert_failure(hbr_cache_command(cache, "t", "DBSIZE"), HBR_NOT_APPLIED, HBR_CAUSE_NETWORK,
                   message);
    free(message);
    free(url);
}
END_TEST

START_TEST(test_write_succeeds_after_idle_disconnect)
{
    char *url = test_format("redis://localhost:%d/2", server.port);
    cache = open_cache(url, NULL);
    for (int count = 1; count <= 3; count++) {
        ck_assert_int_eq(run_command(cache, "t", "INCR n"), count);
        ck_assert_str_eq(REDIS(&server, "CLIENT", "KILL", "TYPE", "normal"), "1");
    }
    free(url);
}
END_TEST

static void store_reply(hbr_reply *reply, void *slot)
{
    *(hbr_reply **)slot = reply;
}

START_TEST(test_disconnect_retries_read_but_not_write)
{
    hbr_reply *write = NULL, *read = NULL;
    hbr_batch *batch = hbr_batch_new("t", HBR_BATCH_PIPELINE);
    cache = open_cache(server.url, NULL);
    run_command(cache, "t", "SET n 5");
    REDIS(&server, "CLIENT", "PAUSE", "60000", "WRITE");
    hbr_batch_add(batch, "INCR n");
    hbr_batch_add(batch, "GET n");
    ck_assert_int_eq(hbr_cache_submit_batch(cache, batch, store_reply, &write), HBR_OK);
    while (!strstr(REDIS(&server, "INFO", "clients"), "blocked_clients:1"))
        test_sleep_ms(5);
    REDIS(&server, "CLIENT", "KILL", "TYPE", "normal");
    REDIS(&server, "CLIENT", "UNPAUSE");
    hbr_cache_dispatch(cache, -1);
    ck_assert_int_eq(hbr_reply_status(hbr_reply_at(write, 0)), HBR_UNKNOWN);
    ck_assert_str_eq(hbr_reply_text(hbr_reply_at(write, 1)), "5");
    hbr_cache_submit(cache, "t", store_reply, &read, "GET n");
    hbr_cache_dispatch(cache, -1);
    ck_assert_str_eq(format_reply(read), "5");
    hbr_reply_free(write);
    hbr_batch_free(batch);
}
END_TEST

static hbr_reply *run_with_short_timeout(const char *command)
{
    hbr_batch *batch = hbr_batch_new("t", HBR_BATCH_PIPELINE);
    hbr_batch_add(batch, command);
    hbr_batch_timeout(batch, 300);
    hbr_reply *replies = hbr_cache_run(cache, batch);
    hbr_batch_free(batch);
    return replies;
}

static void assert_timeout(const char *command, hbr_status status)
{
    hbr_reply *replies = run_with_short_timeout(command);
    ck_assert_int_eq(hbr_reply_status(hbr_reply_at(replies, 0)), status);
    ck_assert_int_eq(hbr_reply_cause(hbr_reply_at(replies, 0)), HBR_CAUSE_TIMEOUT);
    hbr_reply_free(replies);
}

START_TEST(test_late_replies_are_discarded)
{
    hbr_reply *pending_reply = NULL;
    cache = open_cache(server.url, NULL);
    run_command(cache, "t", "SET k v");
    kill(server.pid, SIGSTOP);
    assert_timeout("INCR n", HBR_UNKNOWN);
    hbr_cache_submit(cache, "t", store_reply, &pending_reply, "GET k");
    assert_timeout("GET n", HBR_NOT_APPLIED);
    assert_timeout("INFO", HBR_NOT_APPLIED);
    hbr_cache_dispatch(cache, 0);
    ck_assert_ptr_null(pending_reply);
    kill(server.pid, SIGCONT);
    hbr_cache_dispatch(cache, -1);
    ck_assert_str_eq(format_reply(pending_reply), "v");
    ASSERT_REPLY(cache, "t", "1", "GET n");
}
END_TEST

START_TEST(test_stalled_connection_is_closed)
{
    cache = open_cache(server.url, TEST_ARGS("connect_timeout", "1"));
    while (strcmp(format_reply(hbr_cache_command(cache, "t", "PING")), "PONG") != 0)
        continue;
    kill(server.pid, SIGSTOP);
    assert_timeout("KEYS *", HBR_NOT_APPLIED);
    test_sleep_ms(800);
    assert_set_fails(HBR_NOT_APPLIED, HBR_CAUSE_TIMEOUT, "within connect_timeout");
    kill(server.pid, SIGCONT);
    ck_assert_str_eq(REDIS(&server, "DBSIZE"), "0");
}
END_TEST

START_TEST(test_server_crash_during_write_raises_no_signal)
{
    hbr_reply *reply = NULL;
    char *value = calloc(1, HBR_MAX_VALUE);
    cache = open_cache(server.url, NULL);
    run_command(cache, "t", "PING");
    kill(server.pid, SIGSTOP);
    hbr_cache_submit(cache, "t", store_reply, &reply, "SET k %b", value, (size_t)HBR_MAX_VALUE);
    assert_timeout("SET behind it", HBR_NOT_APPLIED);
    kill(server.pid, SIGKILL);
    hbr_cache_dispatch(cache, -1);
    assert_failure(reply, HBR_UNKNOWN, HBR_CAUSE_NETWORK, "lost the connection");
    free(value);
}
END_TEST

START_TEST(test_oversized_reply_fails_only_its_command)
{
    hbr_batch *batch = hbr_batch_new("t", HBR_BATCH_PIPELINE);
    cache = open_cache(server.url, TEST_ARGS("max_reply", "100k"));
    run_command(cache, "t", "SETRANGE big 1000000 x");
    hbr_batch_add(batch, "GET big");
    hbr_batch_add(batch, "STRLEN big");
    ck_assert_str_eq(format_reply(hbr_cache_run(cache, batch)),
                     "[ERR the reply from Redis is larger than max_reply 1000001]");
    hbr_batch_free(batch);
}
END_TEST

START_TEST(test_http_server_causes_protocol_error)
{
    static const char response[] = "HTTP/1.1 400 Bad Request\r\n\r\n";
    uint16_t port = 0;
    const int listener = test_listen(&port);
    char *url = test_format("redis://127.0.0.1:%d", port);
    hbr_reply *reply = NULL;
    cache = open_cache(url, NULL);
    hbr_cache_submit(cache, "t", store_reply, &reply, "SET k v");
    const int peer = accept(listener, NULL, NULL);
    ck_assert_int_gt(write(peer, response, sizeof response - 1), 0);
    hbr_cache_dispatch(cache, -1);
    assert_failure(reply, HBR_NOT_APPLIED, HBR_CAUSE_PROTOCOL, "not a reply of Redis's");
    free(url);
}
END_TEST

static void *increment_counters(void *name)
{
    for (int i = 1; i <= 300; i++) {
        TEST_REQUIRE(run_command(cache, "t", "INCR %s", name) == i,
                     "INCR got another command's reply");
        run_command(cache, "t", "INCR all");
    }
    return NULL;
}

START_TEST(test_threads_share_connection)
{
    static char names[][2] = {"a", "b", "c", "d"};
    pthread_t threads[4];
    char *url = test_format("redis://localhost:%d", server.port);
    cache = open_cache(url, NULL);
    for (size_t i = 0; i < 4; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, increment_counters, names[i]), 0);
    for (size_t i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    ASSERT_REPLY(cache, "t", "1200", "GET all");
    free(url);
}
END_TEST

START_TEST(test_connection_is_not_inherited_by_fork_or_exec)
{
    static char names[][2] = {"p", "c"};
    const char *const *list = TEST_ARGS("ls", "/proc/self/fd");
    char *before = test_run_ok(list);
    cache = open_cache(server.url, NULL);
    run_command(cache, "t", "PING");
    char *after = test_run_ok(list);
    ck_assert_str_eq(before, after);
    const pid_t child = fork();
    increment_counters(names[!child]);
    if (!child)
        _exit(0);
    ck_assert_int_eq(test_wait(child), 0);
    ASSERT_REPLY(cache, "t", "600", "GET all");
    free(before);
    free(after);
}
END_TEST

static atomic_uint lookup_count;

/* Replaces the C library's, so no query is sent. libcurl resolves localhost by itself. */
__attribute__((visibility("default"))) int getaddrinfo(const char *name, const char *service,
                                                       const struct addrinfo *req,
                                                       struct addrinfo **pai)
{
    (void)name, (void)service, (void)req, (void)pai;
    lookup_count++;
    for (;;)
        pause();
}

START_TEST(test_pending_lookup_blocks_neither_call_nor_close)
{
    cache = open_cache("redis://slow.invalid", TEST_ARGS("connect_timeout", "0.5"));
    assert_set_fails(HBR_NOT_APPLIED, HBR_CAUSE_NETWORK, "cannot connect to Redis at slow");
    assert_timeout("GET k", HBR_NOT_APPLIED);
    hbr_cache_close(cache);
    cache = NULL;
    ck_assert_uint_gt(lookup_count, 0);
}
END_TEST

static char *certificate_directory;
static uint16_t tls_port;

/* The tests run in the directory of the certificates, and name them by relative paths. */
static void create_certificates(void)
{
    char *script = test_get_source_path("test/http/make-certificates");
    certificate_directory = test_directory_create();
    free(test_run_ok(TEST_ARGS(script, certificate_directory)));
    free(script);
}

static void remove_certificates(void)
{
    test_directory_remove(certificate_directory);
}

/* The server requires a client certificate. */
static void start_tls_server(void)
{
    TEST_REQUIRE_OS(chdir(certificate_directory) == 0);
    tls_port = test_find_free_port();
    char *port = test_format("%d", tls_port);
    server = test_redis_start(TEST_ARGS("--dir", certificate_directory, "--tls-port", port,
                                        "--tls-cert-file", "server.pem", "--tls-key-file",
                                        "server.key", "--tls-ca-cert-file", "authority.pem"));
    test_wait_for_port(tls_port, server.pid);
    free(port);
}

static void connect_with_tls(const char *host, const char *query, const char *const *settings)
{
    char *url = test_format("rediss://%s:%d?%s", host, tls_port, query);
    hbr_cache_close(cache);
    cache = open_cache(url, settings);
    free(url);
}

#define CLIENT_FILES "cert=client.pem&key=client.key"
#define ALL_FILES "cacert=authority.pem&" CLIENT_FILES

/* An `expected_error` of NULL means that the connection works. */
static const struct {
    const char *host, *query, *settings[7], *expected_error;
} TLS_CASES[] = {
    {"127.0.0.1", ALL_FILES, {NULL}, NULL},
    {"127.0.0.1", CLIENT_FILES, {NULL}, "not trusted"},
    {"localhost", ALL_FILES, {NULL}, "localhost"},
    {"127.0.0.1", "cacert=absent.pem", {NULL}, "absent.pem"},
    {"127.0.0.1", CLIENT_FILES, {"cacert", "untrusted.pem"}, "not trusted"},
    {"127.0.0.1", ALL_FILES, {"cacert", "untrusted.pem"}, NULL},
    {"127.0.0.1", CLIENT_FILES, {"capath", "authorities"}, NULL},
    {"localhost", CLIENT_FILES, {"insecure", "yes"}, NULL},
    {"127.0.0.1", ALL_FILES, {"pinnedpubkey", "server.pub"}, NULL},
    {"127.0.0.1", ALL_FILES, {"pinnedpubkey", "untrusted.pub"}, "pinned"},
    {"127.0.0.1", CLIENT_FILES, {"insecure", "yes", "pinnedpubkey", "untrusted.pub"}, "pinned"},
    {"127.0.0.1", ALL_FILES "&key=locked.key", {"pass", "phrase"}, NULL},
    {"127.0.0.1", ALL_FILES "&key=locked.key", {NULL}, "locked.key"},
    {"127.0.0.1", ALL_FILES "&key=untrusted.key", {NULL}, "key"},
    {"127.0.0.1",
     "cacert=authority.pem",
     {"cert", "client.p12", "cert_type", "P12", "pass", "phrase"},
     NULL},
    {"127.0.0.1", ALL_FILES, {"cert", "client.p12", "cert_type", "P12"}, NULL},
};

START_TEST(test_tls_applies_options)
{
    connect_with_tls(TLS_CASES[_i].host, TLS_CASES[_i].query, TLS_CASES[_i].settings);
    if (TLS_CASES[_i].expected_error)
        assert_set_fails(HBR_REFUSED, HBR_CAUSE_TLS, TLS_CASES[_i].expected_error);
    else
        ASSERT_REPLY(cache, "t", "OK", "SET k v");
    ck_assert_str_eq(REDIS(&server, "DBSIZE"), TLS_CASES[_i].expected_error ? "0" : "1");
}
END_TEST

/* The server's alert races with the client's first write, so this tries many times. */
START_TEST(test_tls_reports_missing_client_certificate)
{
    connect_with_tls("127.0.0.1", "cacert=authority.pem", NULL);
    for (int i = 0; i < 40; i++)
        assert_set_fails(HBR_REFUSED, HBR_CAUSE_TLS, "certificate required");
}
END_TEST

START_TEST(test_tls_transfers_large_values_and_reconnects)
{
    char *value = malloc(HBR_MAX_VALUE);
    for (size_t i = 0; i < HBR_MAX_VALUE; i++)
        value[i] = (char)(i % 251);
    connect_with_tls("127.0.0.1", ALL_FILES, NULL);
    run_command(cache, "t", "SET k %b", value, (size_t)HBR_MAX_VALUE);
    hbr_reply *copy = hbr_cache_command(cache, "t", "GET k");
    ck_assert_uint_eq(hbr_reply_size(copy), HBR_MAX_VALUE);
    ck_assert(memcmp(hbr_reply_text(copy), value, HBR_MAX_VALUE) == 0);
    hbr_reply_free(copy);
    free(value);
    for (int count = 1; count <= 3; count++) {
        ck_assert_str_eq(REDIS(&server, "CLIENT", "KILL", "TYPE", "normal"), "1");
        ck_assert_int_eq(run_command(cache, "t", "INCR n"), count);
    }
}
END_TEST

START_TEST(test_fork_keeps_parent_tls_connection)
{
    connect_with_tls("127.0.0.1", ALL_FILES, NULL);
    run_command(cache, "t", "INCR n");
    const pid_t child = fork();
    if (!child) {
        const int64_t count = run_command(cache, "t", "INCR n");
        hbr_cache_close(cache);
        _exit(count != 2);
    }
    ck_assert_int_eq(test_wait(child), 0);
    ASSERT_REPLY(cache, "t", "3", "INCR n");
}
END_TEST

START_TEST(test_connection_ignores_proxy_settings)
{
    char *proxy = test_format("http://127.0.0.1:%d", test_find_free_port());
    setenv("all_proxy", proxy, 1);
    unsetenv("no_proxy");
    unsetenv("NO_PROXY");
    connect_with_tls("127.0.0.1", ALL_FILES, TEST_ARGS("proxy", proxy));
    ASSERT_REPLY(cache, "t", "OK", "SET k v");
    free(proxy);
}
END_TEST

Suite *test_suite(void)
{
    TCase *connection = tcase_create("connection");
    tcase_add_checked_fixture(connection, set_up, tear_down);
    tcase_add_test(connection, test_auth_checks_password_without_logging_it);
    tcase_add_test(connection, test_unknown_auth_error_omits_password);
    tcase_add_test(connection, test_server_errors_map_to_statuses);
    tcase_add_test(connection, test_connect_error_names_server);
    tcase_add_test(connection, test_write_succeeds_after_idle_disconnect);
    tcase_add_test(connection, test_disconnect_retries_read_but_not_write);
    tcase_add_test(connection, test_late_replies_are_discarded);
    tcase_add_test(connection, test_stalled_connection_is_closed);
    tcase_add_test(connection, test_server_crash_during_write_raises_no_signal);
    tcase_add_test(connection, test_oversized_reply_fails_only_its_command);
    tcase_add_test(connection, test_http_server_causes_protocol_error);
    tcase_add_test(connection, test_threads_share_connection);
    tcase_add_test(connection, test_connection_is_not_inherited_by_fork_or_exec);
    tcase_add_test(connection, test_pending_lookup_blocks_neither_call_nor_close);
    TCase *tls = tcase_create("tls");
    tcase_add_unchecked_fixture(tls, create_certificates, remove_certificates);
    tcase_add_checked_fixture(tls, start_tls_server, tear_down);
    tcase_add_loop_test(tls, test_tls_applies_options, 0, sizeof TLS_CASES / sizeof *TLS_CASES);
    tcase_add_test(tls, test_tls_reports_missing_client_certificate);
    tcase_add_test(tls, test_tls_transfers_large_values_and_reconnects);
    tcase_add_test(tls, test_fork_keeps_parent_tls_connection);
    tcase_add_test(tls, test_connection_ignores_proxy_settings);
    Suite *suite = suite_create("redis connection");
    suite_add_tcase(suite, connection);
    suite_add_tcase(suite, tls);
    return suite;
}
