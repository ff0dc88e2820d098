/* Reads and writes HTTP/1.1 messages, keeping their exact bytes. */
#include "http_peer.h"

#include "require.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdint.h>
#include <strings.h>
#include <sys/socket.h>
#include <unistd.h>

/* The state of reading one message. */
struct reader {
    FILE *input;
    FILE *raw;
    FILE *body;
    char *line;
    size_t line_capacity;
};

static bool wait_for_event(const struct http_peer *peer, short event)
{
    struct pollfd descriptors[] = {{peer->stop_fd, POLLIN, 0}, {peer->fd, event, 0}};
    while (poll(descriptors, 2, -1) < 0)
        TEST_REQUIRE_OS(errno == EINTR);
    return descriptors[0].revents == 0;
}

static ssize_t receive_bytes(void *cookie, char *bytes, size_t size)
{
    const struct http_peer *peer = cookie;
    return wait_for_event(peer, POLLIN) ? recv(peer->fd, bytes, size, 0) : -1;
}

void http_peer_open(struct http_peer *peer, int fd, int stop_fd)
{
    const int on = 1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    *peer = (struct http_peer){fd, stop_fd, NULL};
    peer->input = fopencookie(peer, "r", (cookie_io_functions_t){.read = receive_bytes});
    TEST_REQUIRE_OS(peer->input);
}

void http_peer_close(struct http_peer *peer)
{
    fclose(peer->input);
    shutdown(peer->fd, SHUT_RDWR); /* a forked child may hold a copy of the descriptor */
    close(peer->fd);
}

bool http_peer_send(const struct http_peer *peer, const void *bytes, size_t size)
{
    for (size_t sent = 0; sent < size;) {
        if (!wait_for_event(peer, POLLOUT))
            return false;
        const ssize_t count =
            send(peer->fd, (const char *)bytes + sent, size - sent, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (count >= 0)
            sent += (size_t)count;
        else if (errno != EAGAIN)
            return false;
    }
    return true;
}

void http_peer_drain(struct http_peer *peer)
{
    char ignored[BUFSIZ];
    while (receive_bytes(peer, ignored, sizeof ignored) > 0)
        continue;
}

const char *http_find_header(const char *headers, const char *name)
{
    const size_t length = strlen(name);
    for (const char *line = strchr(headers, '\n'); line; line = strchr(line, '\n')) {
        line++;
        if (strncasecmp(line, name, length) == 0 && line[length] == ':')
            return line + length + 1 + strspn(line + length + 1, " \t");
    }
    return NULL;
}

bool http_header_equals(const char *headers, const char *name, const char *value)
{
    const char *found = http_find_header(headers, name);
    return found && strcspn(found, "\r\n") == strlen(value) &&
           strncasecmp(found, value, strlen(value)) == 0;
}

static bool read_line(struct reader *reader)
{
    const ssize_t length = getline(&reader->line, &reader->line_capacity, reader->input);
    if (length <= 0)
        return false;
    fwrite(reader->line, 1, (size_t)length, reader->raw);
    return reader->line[length - 1] == '\n';
}

static bool read_through_empty_line(struct reader *reader)
{
    while (read_line(reader))
        if (strcmp(reader->line, "\r\n") == 0)
            return true;
    return false;
}

static bool read_bytes(struct reader *reader, size_t size)
{
    while (size > 0) {
        char block[BUFSIZ];
        const size_t chunk_size = size < sizeof block ? size : sizeof block;
        const size_t count = fread(block, 1, chunk_size, reader->input);
        fwrite(block, 1, count, reader->raw);
        fwrite(block, 1, count, reader->body);
        if (count < chunk_size)
            return false;
        size -= count;
    }
    return true;
}

static bool read_chunks(struct reader *reader)
{
    while (read_line(reader)) {
        const size_t size = strtoul(reader->line, NULL, 16);
        if (size == 0)
            return read_through_empty_line(reader);
        if (!read_bytes(reader, size) || !read_line(reader))
            return false;
    }
    return false;
}

/* Without a length, a request has no body, and a response's body ends with the connection. */
static bool read_body(struct reader *reader, const char *headers, bool is_reply)
{
    const char *length = http_find_header(headers, "Content-Length");
    if (http_header_equals(headers, "Transfer-Encoding", "chunked"))
        return read_chunks(reader);
    if (length)
        return read_bytes(reader, strtoul(length, NULL, 10));
    return !is_reply || read_bytes(reader, SIZE_MAX) || feof(reader->input);
}

/* Opens `reader`, which the caller must close even on failure. */
static bool read_headers(struct reader *reader, FILE *input, struct http_message *message)
{
    *message = (struct http_message){0};
    *reader = (struct reader){.input = input,
                              .raw = open_memstream(&message->raw, &message->raw_size),
                              .body = open_memstream(&message->body, &message->body_size)};
    TEST_REQUIRE_OS(reader->raw && reader->body);
    const bool is_complete = read_through_empty_line(reader);
    fflush(reader->raw);
    message->headers = strdup(message->raw);
    TEST_REQUIRE_OS(message->headers);
    return is_complete;
}

static void close_reader(struct reader *reader)
{
    fclose(reader->raw);
    fclose(reader->body);
    free(reader->line);
}

bool http_peer_read_request(struct http_peer *peer, struct http_message *request)
{
    static const char continue_response[] = "HTTP/1.1 100 Continue\r\n\r\n";
    struct reader reader;
    bool is_complete = read_headers(&reader, peer->input, request);
    if (is_complete && http_header_equals(request->headers, "Expect", "100-continue"))
        is_complete = http_peer_send(peer, continue_response, sizeof continue_response - 1);
    is_complete = is_complete && read_body(&reader, request->headers, false);
    close_reader(&reader);
    return is_complete;
}

bool http_peer_read_reply(struct http_peer *peer, bool is_head_request, struct http_message *reply)
{
    for (;;) {
        struct reader reader;
        bool is_complete = read_headers(&reader, peer->input, reply);
        const long status = strtol(reply->headers + strcspn(reply->headers, " "), NULL, 10);
        const bool interim = is_complete && status < 200;
        if (is_complete && !interim && !is_head_request && status != 204 && status != 304)
            is_complete = read_body(&reader, reply->headers, true);
        close_reader(&reader);
        if (!interim)
            return is_complete;
        http_message_free(reply);
    }
}

void http_message_free(struct http_message *message)
{
    free(message->raw);
    free(message->headers);
    free(message->body);
    *message = (struct http_message){0};
}
