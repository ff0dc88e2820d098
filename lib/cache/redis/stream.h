/* A non-blocking byte stream to Redis, plain or TLS, on libcurl's CONNECT_ONLY. Loop owner only. */
#ifndef HBR_CACHE_REDIS_STREAM_H
#define HBR_CACHE_REDIS_STREAM_H

#include "cache/redis/url.h"
#include "net/multi.h"

#include <sys/types.h>

/* `failure` is NULL once the stream is connected. */
typedef void hbr_stream_connect_fn(void *arg, const hbr_error *failure);

/* All zeros initially, and in the child of a fork. */
typedef struct hbr_stream {
    hbr_multi multi;
    CURL *easy; /* NULL while disconnected. Removing it from `multi` closes the connection. */
    bool is_connecting;
    int fd; /* To poll, once connected. */
    hbr_stream_connect_fn *done;
    void *arg;
    char detail[CURL_ERROR_SIZE];
} hbr_stream;

/* Resolves the host, connects and completes any TLS handshake. It may call `done` from here. */
void hbr_stream_connect(hbr_stream *stream, hbr_loop *loop, const hbr_redis_url *url,
                        hbr_stream_connect_fn *done, void *arg);

/*
 * These return the byte count, 0 if they would block, or -1 with the reason in `error`. TLS buffers
 * input, so poll is reliable only after a read of 0. A write of 0 must be repeated with the same
 * bytes. Neither raises SIGPIPE.
 */
ssize_t hbr_stream_read(hbr_stream *stream, char *buffer, size_t capacity, hbr_error *error);
ssize_t hbr_stream_write(hbr_stream *stream, hbr_bytes bytes, hbr_error *error);

/* Closes the connection, or cancels the attempt to open it. The stream can connect again. */
void hbr_stream_disconnect(hbr_stream *stream);

/* Disconnects, and frees what the stream keeps between connections. */
void hbr_stream_release(hbr_stream *stream);

#endif
