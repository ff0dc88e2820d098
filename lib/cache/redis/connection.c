#include "cache/redis/connection.h"

#include "util/error.h"
#include "util/retry.h"

#include <hiredis.h>
#include <poll.h>

enum {
    READ_BYTES = 16 * 1024, /* hiredis moves the unparsed rest after each reply. */
    MAX_READS = 64,         /* In one iteration of the loop. */
    WRITE_BYTES = 64 * 1024
};

/* Keeps callers that retry at once from flooding a server that rejects connections. */
static const hbr_retry_policy RECONNECT_POLICY = {
    .max_attempts = HBR_UNLIMITED_ATTEMPTS, .base_delay_us = HBR_MS, .max_delay_us = 32 * HBR_MS};

static hbr_redis_request *get_request(hbr_link *link)
{
    return link ? HBR_CONTAINER_OF(link, hbr_redis_request, link) : NULL;
}

static hbr_event_fn flush_requests;

static void schedule_flush(hbr_connection *connection)
{
    if (!hbr_event_is_pending(&connection->run.flush))
        hbr_event_schedule_last(&connection->loop->run.events, &connection->run.flush,
                                flush_requests, connection);
}

static void close_stream(hbr_connection *connection)
{
    hbr_event_cancel(&connection->run.handshake_timer);
    hbr_event_cancel(&connection->run.resume_reading);
    hbr_stream_disconnect(&connection->run.stream);
    if (connection->run.reader)
        redisReaderFree(connection->run.reader);
    while (connection->run.internal.first)
        hbr_redis_request_free(get_request(connection->run.internal.first));
    hbr_buffer_release(&connection->run.out);
    connection->run.stage = HBR_CONNECTION_DOWN;
    connection->run.reader = NULL;
    connection->run.written_size = connection->run.unparsed_size = 0;
}

/* A read is retried once, unless a write that followed it may have been applied. */
static void requeue_reads(hbr_connection *connection)
{
    for (hbr_link *link = connection->run.sent.last, *previous; link; link = previous) {
        hbr_redis_request *request = get_request(link);
        previous = link->prev;
        if (request->writes)
            break;
        if (request->done && !request->is_retried) {
            hbr_redis_request_rewind(request);
            request->is_retried = true;
            hbr_list_prepend(&connection->run.waiting, link);
            connection->loop->run.stats.retries++;
        }
    }
}

static void fail_requests(hbr_list *requests, const hbr_error *reason)
{
    /* A request's `done` may add to `requests`. */
    hbr_list to_fail = {0};
    hbr_list_splice(&to_fail, requests);
    while (to_fail.first)
        hbr_redis_request_fail(get_request(to_fail.first), reason);
}

static void handle_reconnect_timer(void *connection)
{
    schedule_flush(connection);
}

static void delay_reconnect(hbr_connection *connection)
{
    int64_t delay_us;
    hbr_retry_get_delay(&RECONNECT_POLICY, &connection->run.connect_failure_count,
                        &connection->loop->run.random, &delay_us);
    hbr_event_schedule_at(&connection->loop->run.events, &connection->run.reconnect_timer,
                          hbr_now() + delay_us, handle_reconnect_timer, connection);
}

/* Closes the connection. If it was never ready, the requests that waited for it fail too. */
static void fail_connection(hbr_connection *connection, const hbr_error *reason)
{
    const bool was_ready = connection->run.stage == HBR_CONNECTION_READY;
    hbr_log(connection->loop->options, HBR_LOG_TRACE, "%s", reason->message);
    close_stream(connection);
    requeue_reads(connection);
    if (was_ready) {
        connection->run.connect_failure_count = 0;
    } else {
        hbr_list_splice(&connection->run.sent, &connection->run.waiting);
        delay_reconnect(connection);
    }
    fail_requests(&connection->run.sent, reason);
    schedule_flush(connection);
}

/* Fails the connection with `reason`. Always returns false. */
static bool handle_stream_error(hbr_connection *connection, const hbr_error *reason)
{
    hbr_error error;
    hbr_fail(&error, reason->status, reason->cause, "%s Redis at %s: %s",
             connection->run.stage == HBR_CONNECTION_READY ? "lost the connection to"
                                                           : "cannot connect to",
             connection->url->server, reason->message);
    fail_connection(connection, &error);
    return false;
}

static bool parse_replies(hbr_connection *connection, const char *bytes, size_t size)
{
    static const hbr_error PROTOCOL_ERROR = {HBR_NOT_APPLIED, HBR_CAUSE_PROTOCOL,
                                             "what the server sent is not a reply of Redis's"};
    static const hbr_error TOO_LARGE = {HBR_REFUSED, HBR_CAUSE_LIMIT,
                                        "the reply from Redis is larger than max_reply"};
    static const hbr_error OTHER_TOO_LARGE = {HBR_NOT_APPLIED, HBR_CAUSE_NETWORK,
                                              "another reply was too large"};
    redisReader *reader = connection->run.reader;
    void *raw = NULL;
    connection->run.unparsed_size += size;
    redisReaderFeed(reader, bytes, size);
    while (redisReaderGetReply(reader, &raw) == REDIS_OK && raw) {
        hbr_redis_request *request = get_request(connection->run.sent.first);
        if (request)
            hbr_redis_request_handle_reply(request, raw, connection->url->server);
        freeReplyObject(raw);
        connection->run.unparsed_size = 0;
        if (!request)
            return handle_stream_error(connection, &PROTOCOL_ERROR);
        if (connection->run.is_rejected) {
            const hbr_error rejection = connection->run.rejection;
            fail_connection(connection, &rejection);
            return false;
        }
    }
    if (reader->err)
        return handle_stream_error(connection, reader->err == REDIS_ERR_OOM ? &hbr_error_no_memory
                                                                            : &PROTOCOL_ERROR);
    if (connection->run.unparsed_size <= (size_t)connection->loop->options->max_reply)
        return true;
    if (connection->run.sent.first)
        hbr_redis_request_fail(get_request(connection->run.sent.first), &TOO_LARGE);
    return handle_stream_error(connection, &OTHER_TOO_LARGE);
}

static hbr_event_fn handle_input;

/* Returns false if the connection has closed. */
static bool read_replies(hbr_connection *connection)
{
    char bytes[READ_BYTES];
    hbr_error error;
    for (int read_count = 0; read_count < MAX_READS; read_count++) {
        const ssize_t size = hbr_stream_read(&connection->run.stream, bytes, sizeof bytes, &error);
        if (size <= 0)
            return size == 0 || handle_stream_error(connection, &error);
        connection->run.last_read_at = hbr_now();
        if (!parse_replies(connection, bytes, (size_t)size))
            return false;
    }
    /* The remaining input may be in a TLS buffer, where poll does not see it. */
    hbr_event_schedule_at(&connection->loop->run.events, &connection->run.resume_reading,
                          hbr_now() + 1, handle_input, connection);
    return true;
}

static void handle_input(void *arg)
{
    if (read_replies(arg))
        schedule_flush(arg);
}

/* Whether the oldest request has no waiter, and nothing was read for `connect_timeout`. */
static bool is_stalled(const hbr_connection *connection)
{
    const hbr_redis_request *oldest = get_request(connection->run.sent.first);
    return oldest && (!oldest->done || oldest->arg == connection) &&
           hbr_now() - connection->run.last_read_at > connection->loop->options->connect_timeout;
}

static bool has_waiter(const hbr_connection *connection)
{
    for (hbr_link *link = connection->run.sent.last; link; link = link->prev) {
        if (get_request(link)->done && get_request(link)->arg != connection)
            return true;
    }
    return false;
}

/* Returns the request to send next, having made it the last of `sent`, or NULL. */
static hbr_redis_request *get_next_request(hbr_connection *connection)
{
    hbr_redis_request *request = get_request(connection->run.sent.last);
    if (request && request->sent_size < request->bytes.size)
        return request;
    request = get_request(connection->run.internal.first);
    if (!request && connection->run.stage == HBR_CONNECTION_READY && !is_stalled(connection))
        request = get_request(connection->run.waiting.first);
    if (!request)
        return NULL;
    if (!connection->run.sent.first)
        connection->run.last_read_at = hbr_now();
    hbr_list_append(&connection->run.sent, &request->link);
    connection->loop->run.stats.requests++;
    return request;
}

static bool fill_output(hbr_connection *connection)
{
    hbr_buffer *out = &connection->run.out;
    hbr_redis_request *request = NULL;
    out->size = connection->run.written_size = 0;
    while (out->size < WRITE_BYTES && (request = get_next_request(connection))) {
        hbr_bytes part = hbr_bytes_skip(hbr_buffer_get_bytes(&request->bytes), request->sent_size);
        part.size = (size_t)hbr_min((int64_t)part.size, (int64_t)(WRITE_BYTES - out->size));
        hbr_buffer_add(out, part);
        request->sent_size += part.size;
        if (request->writes && request->sent_size == request->bytes.size)
            hbr_buffer_release(&request->bytes);
    }
    return out->size;
}

static void handle_poll(int fd, short revents, void *arg)
{
    (void)fd, (void)revents;
    handle_input(arg);
}

static void write_requests(hbr_connection *connection)
{
    hbr_stream *stream = &connection->run.stream;
    hbr_error error;
    ssize_t count = 1;
    while (count &&
           (connection->run.written_size < connection->run.out.size || fill_output(connection))) {
        count = hbr_stream_write(stream,
                                 hbr_bytes_skip(hbr_buffer_get_bytes(&connection->run.out),
                                                connection->run.written_size),
                                 &error);
        if (count < 0) {
            /* A server that rejects the connection sends the reason first. */
            if (read_replies(connection))
                handle_stream_error(connection, &error);
            return;
        }
        connection->run.written_size += (size_t)count;
    }
    hbr_loop_poll_fd(connection->loop, stream->fd, count ? POLLIN : POLLIN | POLLOUT, handle_poll,
                     connection);
}

static void handle_handshake_timeout(void *arg)
{
    static const hbr_error TIMED_OUT = {HBR_NOT_APPLIED, HBR_CAUSE_TIMEOUT,
                                        "it did not answer within connect_timeout"};
    handle_stream_error(arg, &TIMED_OUT);
}

static hbr_status start_handshake(hbr_connection *connection, hbr_error *error)
{
    connection->run.reader = redisReaderCreate();
    if (!connection->run.reader || !hbr_buffer_reserve(&connection->run.out, WRITE_BYTES) ||
        !hbr_connection_start_handshake(connection))
        return hbr_fail_memory(error);
    hbr_event_schedule_at(&connection->loop->run.events, &connection->run.handshake_timer,
                          hbr_now() + connection->loop->options->connect_timeout,
                          handle_handshake_timeout, connection);
    return HBR_OK;
}

static void handle_connect(void *arg, const hbr_error *failure)
{
    hbr_connection *connection = arg;
    hbr_error error;
    if (failure) {
        handle_stream_error(connection, failure);
        return;
    }
    hbr_log(connection->loop->options, HBR_LOG_TRACE, "connected to Redis at %s",
            connection->url->server);
    connection->run.stage = HBR_CONNECTION_HANDSHAKE;
    connection->run.connection_count++;
    if (start_handshake(connection, &error))
        handle_stream_error(connection, &error);
    else
        write_requests(connection);
}

static void open_connection(hbr_connection *connection)
{
    if (connection->run.is_pinned) {
        hbr_error error;
        hbr_fail(&error, HBR_NOT_APPLIED, HBR_CAUSE_NETWORK,
                 "lost the connection to Redis at %s after WATCH", connection->url->server);
        fail_requests(&connection->run.waiting, &error);
        return;
    }
    if (hbr_event_is_pending(&connection->run.reconnect_timer))
        return;
    connection->run.stage = HBR_CONNECTION_CONNECTING;
    connection->run.is_rejected = false;
    hbr_stream_connect(&connection->run.stream, connection->loop, connection->url, handle_connect,
                       connection);
}

/* An idle connection is not polled, so check that it is open before sending a write on it. */
static bool check_health(hbr_connection *connection)
{
    static const hbr_error TIMED_OUT = {HBR_NOT_APPLIED, HBR_CAUSE_TIMEOUT, "it stopped answering"};
    if (!has_waiter(connection) && !read_replies(connection))
        return false;
    if (is_stalled(connection) && !has_waiter(connection))
        return handle_stream_error(connection, &TIMED_OUT);
    if (hbr_now() >= connection->run.next_sample_at)
        (void)hbr_connection_sample_clock(connection);
    return true;
}

static void flush_requests(void *arg)
{
    hbr_connection *connection = arg;
    const bool has_requests = connection->run.waiting.count;
    if (connection->run.stage == HBR_CONNECTION_DOWN && has_requests)
        open_connection(connection);
    else if (connection->run.stage == HBR_CONNECTION_HANDSHAKE ||
             (connection->run.stage == HBR_CONNECTION_READY &&
              (!has_requests || check_health(connection))))
        write_requests(connection);
}

bool hbr_connection_send(hbr_connection *connection, hbr_redis_request *request)
{
    if (!request || request->bytes.failed) {
        if (request)
            hbr_redis_request_free(request);
        return false;
    }
    hbr_list_append(&connection->run.waiting, &request->link);
    schedule_flush(connection);
    return true;
}

hbr_reply *hbr_connection_abandon(hbr_connection *connection, hbr_redis_request *request,
                                  const hbr_error *reason)
{
    hbr_error error;
    hbr_fail(&error, reason->status, reason->cause, "%s, waiting for Redis at %s", reason->message,
             connection->url->server);
    hbr_reply *failure = hbr_redis_request_get_failure(request, &error);
    if (request->sent_size)
        request->done = NULL;
    else
        hbr_redis_request_free(request);
    schedule_flush(connection);
    return failure;
}

void hbr_connection_release(hbr_connection *connection)
{
    close_stream(connection);
    hbr_stream_release(&connection->run.stream);
    hbr_event_cancel(&connection->run.flush);
    hbr_event_cancel(&connection->run.reconnect_timer);
    hbr_list_splice(&connection->run.sent, &connection->run.waiting);
    while (connection->run.sent.first)
        hbr_redis_request_free(get_request(connection->run.sent.first));
}
