/* The fault server. Each connection has a thread, which executes the script's plans. */
#include "fault_server.h"

#include "http_peer.h"
#include "net.h"
#include "require.h"
#include "text.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

struct connection {
    struct connection *next;
    struct fault_server *server;
    struct http_peer client;
    unsigned number;
    pthread_t thread;
    atomic_bool finished;
};

struct fault_server {
    fault_script *script;
    void *context;
    char *url;
    uint16_t port;
    uint16_t upstream_port; /* 0 for a standalone server */
    int listener;
    int stop_fd;
    pthread_t acceptor;
    struct connection *connection_list; /* only the acceptor touches the list */
    atomic_uint request_count;
    atomic_uint connection_count;
    atomic_size_t bytes;
};

void fault_set_raw_response(struct fault_plan *plan, const void *bytes, size_t size)
{
    free(plan->response);
    plan->response = malloc(size + 1);
    TEST_REQUIRE_OS(plan->response);
    memcpy(plan->response, bytes, size);
    plan->response_size = size;
    plan->action = FAULT_RESPOND;
}

void fault_set_response(struct fault_plan *plan, int status, const char *headers, const char *body)
{
    char *reply = test_format("HTTP/1.1 %d Scripted\r\nContent-Length: %zu\r\n%s\r\n%s", status,
                              strlen(body), headers, body);
    fault_set_raw_response(plan, reply, strlen(reply));
    free(reply);
}

char *fault_copy_header(const struct fault_request *request, const char *name)
{
    const char *value = http_find_header(request->headers, name);
    return value ? test_format("%.*s", (int)strcspn(value, "\r\n"), value) : NULL;
}

/* Each request gets a new connection, so none can have gone stale. */
static bool forward_request(const struct fault_server *server, const struct http_message *request,
                            struct http_message *reply)
{
    TEST_REQUIRE(server->upstream_port, "no upstream to forward to: %.200s", request->headers);
    http_message_free(reply);
    const int fd = test_connect(server->upstream_port);
    if (fd < 0)
        return false;

    test_reset_on_close(fd);
    struct http_peer upstream;
    http_peer_open(&upstream, fd, server->stop_fd);
    /*
     * The gateway may respond before it has read the whole request, so a failed send is no error.
     */
    (void)http_peer_send(&upstream, request->raw, request->raw_size);
    const bool replied =
        http_peer_read_reply(&upstream, strncmp(request->headers, "HEAD ", 5) == 0, reply);
    http_peer_close(&upstream);
    return replied;
}

static unsigned count_forwards(enum fault_action action)
{
    if (action == FAULT_RESPOND || action == FAULT_DROP_REQUEST || action == FAULT_HANG)
        return 0;
    return action == FAULT_PASS_TWICE ? 2 : 1;
}

static size_t get_truncated_size(const struct http_message *reply, size_t cut_bytes)
{
    const size_t cut = cut_bytes ? cut_bytes : (reply->raw_size - strlen(reply->headers)) / 2 + 1;
    return cut < reply->raw_size ? reply->raw_size - cut : 0;
}

/* Returns whether the connection stays open. */
static bool send_response(struct http_peer *client, const struct fault_plan *plan,
                          const struct http_message *reply)
{
    struct pollfd stop = {client->stop_fd, POLLIN, 0};
    if (plan->delay_ms > 0 && poll(&stop, 1, (int)plan->delay_ms) > 0)
        return false;

    switch (plan->action) {
    case FAULT_PASS:
    case FAULT_PASS_TWICE:
        return http_peer_send(client, reply->raw, reply->raw_size) &&
               !http_header_equals(reply->headers, "Connection", "close");
    case FAULT_RESPOND:
    case FAULT_REPLACE_REPLY:
        return http_peer_send(client, plan->response, plan->response_size);
    case FAULT_CUT_REPLY:
        (void)http_peer_send(client, reply->raw, get_truncated_size(reply, plan->cut_bytes));
        break;
    case FAULT_HANG:
        http_peer_drain(client);
        break;
    case FAULT_DROP_REPLY:
    case FAULT_DROP_REQUEST:
        break;
    }
    return false;
}

/* Returns whether the connection stays open. */
static bool run_script(struct connection *connection, const struct fault_request *request,
                       const struct http_message *message)
{
    struct fault_server *server = connection->server;
    struct fault_plan plan = {0};
    if (server->script)
        server->script(request, &plan, server->context);

    struct http_message reply = {0};
    bool is_open = true;
    for (unsigned remaining = count_forwards(plan.action); is_open && remaining > 0; remaining--) {
        if (reply.raw && plan.before_repeat)
            plan.before_repeat(request, server->context);
        is_open = forward_request(server, message, &reply);
    }
    server->bytes += message->raw_size + reply.raw_size;
    if (is_open && reply.raw && plan.after_forward)
        plan.after_forward(request, server->context);
    is_open = is_open && send_response(&connection->client, &plan, &reply) && !plan.close;

    http_message_free(&reply);
    free(plan.response);
    return is_open;
}

static bool serve_request(struct connection *connection, const struct http_message *message)
{
    char *request_line = test_format("%s", message->headers);
    char *remaining = request_line;
    struct fault_request request = {.number = ++connection->server->request_count,
                                    .connection = connection->number,
                                    .headers = message->headers,
                                    .body = message->body,
                                    .body_size = message->body_size};
    request.method = strsep(&remaining, " ");
    request.target = strsep(&remaining, " ");
    const bool is_open = request.target && run_script(connection, &request, message);
    free(request_line);
    return is_open;
}

static void *serve_connection(void *argument)
{
    struct connection *connection = argument;
    for (bool is_open = true; is_open;) {
        struct http_message message;
        is_open = http_peer_read_request(&connection->client, &message) &&
                  serve_request(connection, &message);
        http_message_free(&message);
    }
    http_peer_close(&connection->client);
    connection->finished = true;
    return NULL;
}

static void add_connection(struct fault_server *server, int fd)
{
    struct connection *connection = malloc(sizeof *connection);
    TEST_REQUIRE_OS(connection);
    *connection = (struct connection){
        .next = server->connection_list, .server = server, .number = ++server->connection_count};
    server->connection_list = connection;
    http_peer_open(&connection->client, fd, server->stop_fd);
    TEST_REQUIRE(pthread_create(&connection->thread, NULL, serve_connection, connection) == 0,
                 "cannot start a connection's thread");
}

static void join_connections(struct fault_server *server, bool join_all)
{
    for (struct connection **link = &server->connection_list; *link;) {
        struct connection *connection = *link;
        if (join_all || connection->finished) {
            *link = connection->next;
            pthread_join(connection->thread, NULL);
            free(connection);
        } else {
            link = &connection->next;
        }
    }
}

static void *accept_connections(void *argument)
{
    struct fault_server *server = argument;
    for (;;) {
        const int fd = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC);
        if (fd >= 0)
            add_connection(server, fd);
        else if (errno == EINVAL) /* the listener was shut down */
            break;
        else
            TEST_REQUIRE_OS(errno == EINTR || errno == ECONNABORTED);
        join_connections(server, false);
    }
    join_connections(server, true);
    return NULL;
}

struct fault_server *fault_server_start_on(uint16_t port, const char *upstream,
                                           fault_script *script, void *context)
{
    struct fault_server *server = malloc(sizeof *server);
    TEST_REQUIRE_OS(server);
    const int listener = test_listen(&port);
    *server = (struct fault_server){.script = script,
                                    .context = context,
                                    .url = test_format("http://127.0.0.1:%d", port),
                                    .port = port,
                                    .upstream_port = upstream ? test_parse_port(upstream) : 0,
                                    .listener = listener,
                                    .stop_fd = eventfd(0, EFD_CLOEXEC)};
    TEST_REQUIRE_OS(server->stop_fd >= 0);
    TEST_REQUIRE(pthread_create(&server->acceptor, NULL, accept_connections, server) == 0,
                 "cannot start the fault server's thread");
    return server;
}

struct fault_server *fault_server_start(const char *upstream, fault_script *script, void *context)
{
    return fault_server_start_on(0, upstream, script, context);
}

void fault_server_stop(struct fault_server *server)
{
    TEST_REQUIRE_OS(eventfd_write(server->stop_fd, 1) == 0);
    shutdown(server->listener, SHUT_RDWR);
    pthread_join(server->acceptor, NULL);
    close(server->listener);
    close(server->stop_fd);
    free(server->url);
    free(server);
}

const char *fault_server_get_url(const struct fault_server *server)
{
    return server->url;
}

uint16_t fault_server_get_port(const struct fault_server *server)
{
    return server->port;
}

unsigned fault_server_count_requests(const struct fault_server *server)
{
    return server->request_count;
}

size_t fault_server_count_bytes(const struct fault_server *server)
{
    return server->bytes;
}

unsigned fault_server_count_connections(const struct fault_server *server)
{
    return server->connection_count;
}
