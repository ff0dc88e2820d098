/*
 * No component between the caller and the gateway applies a write twice or after its cancellation.
 */
#include "handles.h"

#include "support/cache_table.h"
#include "support/clock.h"
#include "support/fault_server.h"
#include "support/files.h"
#include "support/gateway.h"
#include "support/http_peer.h"
#include "support/main.h"
#include "support/net.h"
#include "support/require.h"
#include "support/text.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    /* Enough that some puts must share a request. */
    PAIR_COUNT = 50
};

static atomic_bool armed;

static void drop_one_write_reply(const struct fault_request *request, struct fault_plan *plan,
                                 void *context)
{
    (void)context;
    if (strcmp(request->method, "GET") != 0 && atomic_exchange(&armed, false))
        plan->action = FAULT_DROP_REPLY;
}

/* By default nginx retries a failed PUT on the next server immediately. */
static pid_t start_nginx(const char *directory, uint16_t port, uint16_t first)
{
    char *path = test_format("%s/nginx.conf", directory);
    char *text = test_format(
        "daemon off; master_process off; pid pid; error_log stderr crit; events {}\n"
        "http { access_log off; proxy_http_version 1.1;\n"
        "  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t;\n"
        "  uwsgi_temp_path t; scgi_temp_path t;\n"
        "  upstream gateways { server 127.0.0.1:%d max_fails=0; server %s backup; }\n"
        "  server { listen 127.0.0.1:%d; location / { proxy_pass http://gateways; } } }\n",
        first, test_get_gateway_url() + strlen("http://"), port);
    test_file_write(path, text, strlen(text));
    const pid_t nginx = test_spawn(
        TEST_ARGS("/usr/sbin/nginx", "-e", "stderr", "-p", directory, "-c", path), -1, -1, -1);
    test_wait_for_port(port, nginx);
    free(text);
    free(path);
    return nginx;
}

START_TEST(test_load_balancer_does_not_repeat_write)
{
    char *table = test_create_cache_table("balanced", TEST_PLAIN);
    char *directory = test_directory_create();
    struct fault_server *first =
        fault_server_start(test_get_gateway_url(), drop_one_write_reply, NULL);
    const uint16_t port = test_find_free_port();
    const pid_t nginx = start_nginx(directory, port, fault_server_get_port(first));
    char *url = test_format("http://127.0.0.1:%d", port);
    /* On an idle machine the retry's 304 would also arrive within the default window. */
    hbr_cache *cache = open_cache(url, TEST_ARGS("conflict_window", "50"));
    assert_reply(cache, table, "SET key 10", "OK");
    armed = true;
    assert_reply(cache, table, "INCR key", "11");
    armed = true;
    assert_reply(cache, table, "SET key 20", "OK");
    hbr_cache_close(cache);

    hbr_client *client = open_client(url, NULL);
    hbr_op *put = hbr_op_put(table, hbr_str("row"));
    hbr_op_cell(put, hbr_str("hbr:a"), hbr_str("v"));
    armed = true;
    ck_assert_int_eq(hbr_client_run(client, put), HBR_UNKNOWN);
    hbr_op_free(put);
    hbr_client_close(client);
    free(url);
    test_kill(nginx, SIGKILL);
    fault_server_stop(first);
    test_directory_remove(directory);
    free(table);
}
END_TEST

static void ignore_result(hbr_op *op, void *arg)
{
    (void)op, (void)arg;
}

/* With two cells, even an unbatched put has its row key in the body. */
static hbr_op *submit_put(hbr_client *client, const char *row)
{
    hbr_op *put = hbr_op_put("t", hbr_str(row));
    hbr_op_cell(put, hbr_str("f:"), hbr_str("v"));
    hbr_op_cell(put, hbr_str("f:a"), hbr_str("v"));
    ck_assert_int_eq(hbr_client_submit(client, put, ignore_result, put), HBR_OK);
    return put;
}

/* Accepts a connection, and returns the body of its first request or NULL. */
static char *receive_request(int listener, struct http_peer *peer)
{
    struct http_message request;
    http_peer_open(peer, accept4(listener, NULL, NULL, SOCK_CLOEXEC), -1);
    char *body = http_peer_read_request(peer, &request) ? test_format("%s", request.body) : NULL;
    http_message_free(&request);
    return body;
}

static void send_response(struct http_peer *peer, const char *json)
{
    char *reply = test_format("HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nConnection: "
                              "close\r\nContent-Length: %zu\r\n\r\n%s",
                              strlen(json), json);
    (void)http_peer_send(peer, reply, strlen(reply));
    http_peer_close(peer);
    free(reply);
}

/* A full backlog keeps merged puts connecting while half of them are cancelled. */
START_TEST(test_put_cancelled_while_connecting_is_not_sent)
{
    uint16_t port = 0;
    const int listener = test_listen(&port);
    TEST_REQUIRE_OS(listen(listener, 0) == 0);
    char *url = test_format("http://127.0.0.1:%d", port);
    hbr_client *client = open_client(url, TEST_ARGS("connect_timeout", "60"));

    hbr_op *cancelled[PAIR_COUNT], *retained[PAIR_COUNT];
    for (unsigned i = 0; i < PAIR_COUNT; i++) {
        cancelled[i] = submit_put(client, "aaa");
        retained[i] = submit_put(client, "bbb");
    }
    struct http_peer peer;
    free(receive_request(listener, &peer));
    const int filler = test_connect(port);
    send_response(&peer, "{\"REST\":\"0.0.3\",\"Revision\":\"\"}");
    test_sleep_ms(200);
    for (unsigned i = 0; i < PAIR_COUNT; i++)
        hbr_client_cancel(client, cancelled[i]);
    for (size_t done = 0; done < PAIR_COUNT;)
        done += hbr_client_dispatch(client, -1);
    TEST_REQUIRE_OS(listen(listener, 2 * PAIR_COUNT) == 0);
    close(filler);

    for (unsigned received_count = 0; received_count < PAIR_COUNT;) {
        char *body = receive_request(listener, &peer);
        ck_assert(!body || !strstr(body, "aaa"));
        for (const char *next = body; next && (next = strstr(next, "bbb")); next++)
            received_count++;
        send_response(&peer, "");
        free(body);
    }
    hbr_client_close(client);
    for (unsigned i = 0; i < PAIR_COUNT; i++) {
        ck_assert_int_eq(hbr_op_status(cancelled[i]), HBR_NOT_APPLIED);
        ck_assert_int_eq(hbr_op_status(retained[i]), HBR_OK);
        hbr_op_free(cancelled[i]);
        hbr_op_free(retained[i]);
    }
    free(url);
    close(listener);
}
END_TEST

Suite *test_suite(void)
{
    TCase *writes = tcase_create("writes");
    tcase_add_test(writes, test_load_balancer_does_not_repeat_write);
    tcase_add_test(writes, test_put_cancelled_while_connecting_is_not_sent);
    Suite *suite = suite_create("at most once");
    suite_add_tcase(suite, writes);
    return suite;
}
