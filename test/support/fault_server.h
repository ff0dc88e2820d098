/* A scriptable HTTP server on loopback, standalone or as a proxy in front of the real gateway.
 *
 *     static void lose_first_reply(const struct fault_request *request, struct fault_plan *plan,
 *                                  void *context)
 *     {
 *         if (request->number == 1)
 *             plan->action = FAULT_DROP_REPLY;
 *     }
 *
 *     struct fault_server *proxy = fault_server_start(test_get_gateway_url(), lose_first_reply,
 * NULL);
 *     ... use fault_server_get_url(proxy) ...
 *     fault_server_stop(proxy);
 *
 * It runs on threads, so start it in the test or in a checked fixture, after Check's fork. */
#ifndef TEST_SUPPORT_FAULT_SERVER_H
#define TEST_SUPPORT_FAULT_SERVER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Valid only during the callback. Every string is NUL-terminated. */
struct fault_request {
    unsigned number;     /* 1 for the server's first request */
    unsigned connection; /* 1 for the server's first connection */
    const char *method;
    const char *target;  /* the path and query, as sent */
    const char *headers; /* the request line and the headers, as sent */
    const char *body;
    size_t body_size;
};

enum fault_action {
    FAULT_PASS,          /* forward, and relay the reply */
    FAULT_PASS_TWICE,    /* forward twice, and relay the second reply, as a retrying gateway does */
    FAULT_CUT_REPLY,     /* forward, relay all but the last cut_bytes bytes, and close */
    FAULT_DROP_REPLY,    /* forward, wait for the reply, and close without relaying it */
    FAULT_REPLACE_REPLY, /* forward, but send the scripted response; set after fault_set_response()
                          */
    FAULT_RESPOND, /* send the scripted response without forwarding; fault_set_response() sets it */
    FAULT_DROP_REQUEST, /* close without forwarding */
    FAULT_HANG          /* neither forward nor respond, until the client disconnects */
};

/*
 * The handling of one request. It is initially zero, which means FAULT_PASS. If forwarding fails,
 * the client's connection is closed.
 */
struct fault_plan {
    enum fault_action action;
    unsigned delay_ms; /* wait this long, after any forwarding, before replying or closing */
    size_t cut_bytes;  /* for FAULT_CUT_REPLY; 0 means half of the reply's body, at least 1 byte */
    bool close;        /* close the connection after the reply */

    /* If set, runs after the gateway has replied and before the client receives the reply. */
    void (*after_forward)(const struct fault_request *request, void *context);
    /* If set, runs between the two sends of FAULT_PASS_TWICE. */
    void (*before_repeat)(const struct fault_request *request, void *context);

    char *response; /* private: see fault_set_response() */
    size_t response_size;
};

/*
 * Runs for each complete request before it is forwarded. It may block, and may send its own
 * requests. It runs on the connection's thread, concurrently with other connections, so shared
 * state must be atomic or locked.
 */
typedef void fault_script(const struct fault_request *request, struct fault_plan *plan,
                          void *context);

/* Scripts a well-formed response. `headers` is "" or lines that end in CRLF. Copies the strings. */
void fault_set_response(struct fault_plan *plan, int status, const char *headers, const char *body);

/* Scripts a copy of `bytes` as the response. Set plan->close if it is incomplete. */
void fault_set_raw_response(struct fault_plan *plan, const void *bytes, size_t size);

/* Returns a copy of the value of header `name`, which the caller frees, or NULL if it is absent. */
char *fault_copy_header(const struct fault_request *request, const char *name);

struct fault_server;

/*
 * `upstream` is the gateway, http://127.0.0.1:PORT, or NULL for a standalone server. A NULL
 * `script` forwards every request. The Host header is preserved, so a Location header points to
 * this server.
 */
struct fault_server *fault_server_start(const char *upstream, fault_script *script, void *context);

/* Like fault_server_start(), on `port`, such as one from test_find_free_port(). */
struct fault_server *fault_server_start_on(uint16_t port, const char *upstream,
                                           fault_script *script, void *context);

/* Closes every connection, waits for running callbacks, and frees the server. */
void fault_server_stop(struct fault_server *server);

/* These are thread-safe. The URL is valid until the server stops. */
const char *fault_server_get_url(const struct fault_server *server);
uint16_t fault_server_get_port(const struct fault_server *server);
unsigned fault_server_count_requests(const struct fault_server *server);
size_t
fault_server_count_bytes(const struct fault_server *server); /* of requests and real replies */
unsigned fault_server_count_connections(const struct fault_server *server);

#endif
