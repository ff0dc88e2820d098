/* A connection's internal requests: AUTH, the server's mode, SELECT and the server's time. */
#include "cache/redis/connection.h"

#include "cache/command/number.h"
#include "util/error.h"

#define SAMPLE_INTERVAL_US (60 * HBR_SECOND)
#define MAX_PRECISE_SAMPLE_US (10 * HBR_MS) /* A slower sample is repeated after a second. */

static void reject_connection(hbr_connection *connection, const hbr_error *error)
{
    if (!connection->run.is_rejected)
        connection->run.rejection = *error;
    connection->run.is_rejected = true;
}

static void handle_auth(void *arg, hbr_reply *reply)
{
    hbr_connection *connection = arg;
    hbr_error error;
    if (hbr_reply_get_error(reply, &error)) {
        /* The server's message could contain the password. */
        if (error.cause == HBR_CAUSE_COMMAND || error.cause == HBR_CAUSE_UNSUPPORTED)
            hbr_fail(&error, HBR_REFUSED, HBR_CAUSE_AUTH, "Redis at %s refused AUTH: %s",
                     connection->url->server,
                     hbr_bytes_starts_with(hbr_reply_get_bytes(reply), hbr_str("WRONGPASS"))
                         ? "wrong password or user name (WRONGPASS)"
                         : "it is not set up to take a password");
        reject_connection(connection, &error);
    }
    hbr_reply_free(reply);
}

static void handle_select(void *arg, hbr_reply *reply)
{
    hbr_connection *connection = arg;
    hbr_error error;
    if (hbr_reply_get_error(reply, &error)) {
        if (error.cause == HBR_CAUSE_COMMAND)
            hbr_fail(&error, HBR_REFUSED, HBR_CAUSE_ARGUMENT,
                     "Redis at %s refused the database %s: %s", connection->url->server,
                     connection->url->database, error.message);
        reject_connection(connection, &error);
    }
    hbr_reply_free(reply);
}

static bool parse_time(const hbr_reply *reply, int64_t *time)
{
    int64_t seconds = 0, microseconds = 0;
    if (hbr_reply_count(reply) != 2 ||
        !hbr_number_parse(hbr_reply_get_bytes(hbr_reply_at(reply, 0)), &seconds) ||
        !hbr_number_parse(hbr_reply_get_bytes(hbr_reply_at(reply, 1)), &microseconds) ||
        seconds < 0 || seconds > INT64_MAX / 4 / HBR_SECOND || microseconds < 0 ||
        microseconds >= HBR_SECOND)
        return false;
    *time = seconds * HBR_SECOND + microseconds;
    return true;
}

/* TIME ends the handshake. Without permission to run it, the local clock is used. */
static void handle_time(void *arg, hbr_reply *reply)
{
    hbr_connection *connection = arg;
    const int64_t now = hbr_now();
    int64_t time = 0;
    hbr_error error;
    const bool has_time = parse_time(reply, &time);
    if (has_time)
        hbr_server_clock_add_sample(&connection->run.clock, time - now,
                                    time - connection->run.sample_started_at);
    else if (!connection->run.clock.source)
        hbr_server_clock_skip_sample(&connection->run.clock, HBR_CLOCK_LOCAL);
    const bool is_imprecise =
        has_time && now - connection->run.sample_started_at > MAX_PRECISE_SAMPLE_US;
    connection->run.next_sample_at = now + (is_imprecise ? HBR_SECOND : SAMPLE_INTERVAL_US);

    if (connection->run.stage == HBR_CONNECTION_HANDSHAKE) {
        if (hbr_reply_get_error(reply, &error) == HBR_NOT_APPLIED ||
            hbr_reply_cause(reply) == HBR_CAUSE_AUTH)
            reject_connection(connection, &error);
        if (!connection->run.is_rejected) {
            hbr_event_cancel(&connection->run.handshake_timer);
            connection->run.stage = HBR_CONNECTION_READY;
        }
    }
    hbr_reply_free(reply);
}

/* Queues a command with those of its arguments that are not NULL. */
static bool queue_command(hbr_connection *connection, hbr_redis_reply_fn *done, const char *name,
                          const char *first, const char *second)
{
    hbr_redis_request *request = hbr_redis_request_new(done, connection);
    if (!request)
        return false;
    hbr_resp_begin_command(&request->bytes, 1U + (first != NULL) + (second != NULL), name);
    if (first)
        hbr_resp_add_text(&request->bytes, first);
    if (second)
        hbr_resp_add_text(&request->bytes, second);
    request->is_retried = true;
    if (request->bytes.failed) {
        hbr_redis_request_free(request);
        return false;
    }
    hbr_list_append(&connection->run.internal, &request->link);
    return true;
}

/* One node of a cluster has only some of the keys, and its SCAN does not say so. */
static void reject_mode(hbr_connection *connection, const char *mode)
{
    hbr_error error;
    hbr_fail(&error, HBR_REFUSED, HBR_CAUSE_UNSUPPORTED,
             "Redis at %s runs in %s mode, which is not supported: use a standalone server",
             connection->url->server, mode);
    reject_connection(connection, &error);
}

static void handle_cluster_info(void *arg, hbr_reply *reply)
{
    if (hbr_reply_type(reply) == HBR_REPLY_STRING &&
        strstr(hbr_reply_text(reply), "cluster_enabled:1"))
        reject_mode(arg, "cluster");
    hbr_reply_free(reply);
}

/* No ACL denies HELLO. On a server that has it disabled, INFO precedes the callers' requests. */
static void handle_hello(void *arg, hbr_reply *reply)
{
    hbr_connection *connection = arg;
    for (size_t i = 0; i + 1 < hbr_reply_count(reply); i += 2) {
        const hbr_bytes value = hbr_reply_get_bytes(hbr_reply_at(reply, i + 1));
        if (hbr_bytes_equal_ignore_case(hbr_reply_get_bytes(hbr_reply_at(reply, i)), "mode") &&
            !hbr_bytes_equal_ignore_case(value, "standalone"))
            reject_mode(connection,
                        hbr_bytes_equal_ignore_case(value, "sentinel") ? "sentinel" : "cluster");
    }
    if (hbr_reply_cause(reply) == HBR_CAUSE_UNSUPPORTED &&
        connection->run.stage == HBR_CONNECTION_HANDSHAKE &&
        !queue_command(connection, handle_cluster_info, "INFO", "cluster", NULL))
        reject_connection(connection, &hbr_error_no_memory);
    hbr_reply_free(reply);
}

bool hbr_connection_sample_clock(hbr_connection *connection)
{
    if (!queue_command(connection, handle_time, "TIME", NULL, NULL))
        return false;
    connection->run.sample_started_at = hbr_now();
    connection->run.next_sample_at = HBR_NEVER;
    return true;
}

bool hbr_connection_start_handshake(hbr_connection *connection)
{
    const hbr_redis_url *url = connection->url;
    return (!url->password ||
            queue_command(connection, handle_auth, "AUTH", url->user, url->password)) &&
           queue_command(connection, handle_hello, "HELLO", "2", NULL) &&
           (!url->database ||
            queue_command(connection, handle_select, "SELECT", url->database, NULL)) &&
           hbr_connection_sample_clock(connection);
}
