/*
 * A connection to a Redis server, which opens on demand. Requests are sent in order, together at
 * the end of the loop's iteration, and a write is never sent twice. Loop owner only.
 */
#ifndef HBR_CACHE_REDIS_CONNECTION_H
#define HBR_CACHE_REDIS_CONNECTION_H

#include "cache/redis/request.h"
#include "cache/redis/stream.h"
#include "util/server_clock.h"

typedef struct hbr_connection {
    hbr_loop *loop;
    const hbr_redis_url *url;
    /* All zeros initially, and in the child of a fork. */
    struct {
        enum {
            HBR_CONNECTION_DOWN,
            HBR_CONNECTION_CONNECTING,
            HBR_CONNECTION_HANDSHAKE, /* No job's request is sent before AUTH and SELECT succeed. */
            HBR_CONNECTION_READY
        } stage;
        hbr_stream stream;
        struct redisReader *reader;
        hbr_list internal; /* The handshake's and the clock's requests, which are sent first. */
        hbr_list waiting, sent; /* The last of `sent` may be only partly sent. */
        hbr_buffer out;
        size_t written_size, unparsed_size;
        int64_t last_read_at;
        hbr_event flush, handshake_timer, resume_reading, reconnect_timer;
        uint64_t connection_count; /* Of the connections that have been established. */
        unsigned connect_failure_count;
        bool is_pinned; /* It holds a WATCH, so its requests fail rather than use a new connection.
                         */
        bool is_rejected; /* The handshake has failed with `rejection`. */
        hbr_error rejection;

        hbr_server_clock clock; /* The server's; set once the connection has been ready. */
        int64_t sample_started_at, next_sample_at;
    } run;
} hbr_connection;

/*
 * Takes ownership of `request`, and never calls its `done` from here. Returns false if it is NULL
 * or its buffer has failed.
 */
bool hbr_connection_send(hbr_connection *connection, hbr_redis_request *request);

/* Cancels `request` without calling its `done`, and returns the failure to report for it. */
hbr_reply *hbr_connection_abandon(hbr_connection *connection, hbr_redis_request *request,
                                  const hbr_error *reason);

/* Closes the connection and frees its requests, without calling their `done`. */
void hbr_connection_release(hbr_connection *connection);

/* For connection.c: these add to `internal`, and return false if memory ran out. */
bool hbr_connection_start_handshake(hbr_connection *connection);
bool hbr_connection_sample_clock(hbr_connection *connection);

#endif
