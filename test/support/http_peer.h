/* HTTP/1.1 messages on a socket, for the fault server and for requests to the gateway. */
#ifndef TEST_SUPPORT_HTTP_PEER_H
#define TEST_SUPPORT_HTTP_PEER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

/* One connection. Every wait on it fails once `stop_fd` is readable; -1 disables that. */
struct http_peer {
    int fd;
    int stop_fd;
    FILE *input;
};

/* Each member is NUL-terminated. */
struct http_message {
    char *raw; /* the bytes as received */
    size_t raw_size;
    char *headers; /* the first line and the headers */
    char *body;    /* without chunk framing */
    size_t body_size;
};

/* Takes ownership of `fd`. `*peer` must not move until it is closed. */
void http_peer_open(struct http_peer *peer, int fd, int stop_fd);
void http_peer_close(struct http_peer *peer);

/* These return false if the connection ended first. Free the message in either case. */
bool http_peer_send(const struct http_peer *peer, const void *bytes, size_t size);
bool http_peer_read_request(struct http_peer *peer, struct http_message *request);
bool http_peer_read_reply(struct http_peer *peer, bool is_head_request, struct http_message *reply);

/* Discards input until the other side closes. */
void http_peer_drain(struct http_peer *peer);

/* Returns the value of header `name`, ignoring case, or NULL. The value ends at the next CRLF. */
const char *http_find_header(const char *headers, const char *name);

/* Whether header `name` has `value`, ignoring case. */
bool http_header_equals(const char *headers, const char *name, const char *value);

void http_message_free(struct http_message *message);

#endif
