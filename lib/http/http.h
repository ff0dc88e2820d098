/*
 * The HTTP engine: requests to a pool of gateways over libcurl's multi interface. It selects the
 * gateway, tracks each one's health and decides what may be retried. Once created, loop owner only.
 */
#ifndef HBR_HTTP_HTTP_H
#define HBR_HTTP_HTTP_H

#include "loop/loop.h"
#include "net/multi.h"
#include "util/error.h"

typedef struct hbr_http hbr_http;
typedef struct hbr_gateway hbr_gateway;
typedef struct hbr_http_request hbr_http_request;

typedef enum hbr_media {
    HBR_MEDIA_NONE,
    HBR_MEDIA_JSON,
    HBR_MEDIA_TEXT,
    HBR_MEDIA_RAW,
    HBR_MEDIA_PROTOBUF,
    HBR_MEDIA_OTHER
} hbr_media;

/* A complete response. A truncated one is a failure of the request. */
typedef struct hbr_http_response {
    long code;
    hbr_media media;
    hbr_buffer body;
    hbr_buffer location;
    int64_t timestamp;  /* The service's timestamp header, or -1. */
    int64_t elapsed_us; /* Microseconds from sending to the end of the response. */
} hbr_http_response;

typedef enum hbr_idempotency {
    HBR_REQUEST_READ,            /* May be sent any number of times. */
    HBR_REQUEST_READ_ONCE,       /* Changes no data, but a repeat would differ: a scanner's next. */
    HBR_REQUEST_WRITE,           /* Never retried once it may have arrived. */
    HBR_REQUEST_IDEMPOTENT_WRITE /* A repeat does no harm. */
} hbr_idempotency;

/* Zero the struct, set the first group of members, and send it. */
struct hbr_http_request {
    /*
     * Sets the second group of members for `gateway`, before each attempt. Returns false if it has
     * released the request instead, which the engine then no longer accesses.
     */
    bool (*build)(hbr_http_request *request);
    /* `failure` is NULL if `response` is set. Never called from the send. May release `request`. */
    void (*done)(hbr_http_request *request, const hbr_error *failure);
    void *arg;
    hbr_idempotency idempotency;
    hbr_gateway *pinned; /* The gateway to use whatever its health, or NULL for any. */
    bool has_priority;   /* Queued before other requests, because it carries many calls. */
    bool omits_do_as;    /* Omit the option do_as. */
    bool fast_failover;  /* Fail over early from a silent gateway if another is ready. */

    const char *method;
    hbr_buffer target;     /* The path, from its slash, and the query. */
    hbr_buffer body;       /* JSON, */
    bool sends_protobuf;   /* or else application/x-protobuf. */
    hbr_bytes raw;         /* Borrowed bytes to send as application/octet-stream instead. */
    bool accepts_protobuf; /* Ask for application/x-protobuf instead of JSON. */
    bool accepts_raw;      /* Ask for application/octet-stream instead of JSON. */
    bool accepts_xml;      /* Ask for XML. Unlike the others, it persists across attempts. */
    int64_t max_reply;     /* A limit below the option's, or 0. */

    hbr_gateway *gateway; /* Of the latest attempt. */
    hbr_http_response response;
    unsigned failure_count;
    bool sent;                    /* Bytes of the current attempt may have been sent. */
    bool is_outcome_unknown;      /* An earlier attempt of this write may have been applied. */
    bool has_renewed_credentials; /* It has been retried with new credentials. */

    hbr_http *http;
    struct hbr_transfer *transfer;
    hbr_error *last_error; /* The error of the last failed attempt, or NULL. */
    hbr_link link;
    hbr_event timer;
};

/* A gateway's Kerberos session. */
typedef struct hbr_auth_session {
    bool is_open;
    bool requires_ticket;    /* The gateway asked for a ticket. */
    char *cookie;            /* Replaces the ticket in later requests, or NULL. */
    unsigned version;        /* Counts the sessions that have expired. */
    struct hbr_login *login; /* In progress, or NULL. */
} hbr_auth_session;

struct hbr_gateway {
    hbr_http *http;
    char *url;        /* Without a final slash. It may hold credentials. */
    char *name;       /* The same without them, for messages. */
    const char *path; /* The end of `name`, which may be empty. */
    void *context;    /* For the layer above, which implements the handshake. */
    hbr_fork_state fork_state;
    struct {
        enum {
            HBR_GATEWAY_UNTRIED,
            HBR_GATEWAY_HANDSHAKING,
            HBR_GATEWAY_READY,
            HBR_GATEWAY_DOWN
        } health;
        size_t active_count;
        uint64_t requests, outage_count;
        int64_t min_latency;    /* Estimates the round-trip time; 0 before any response. */
        unsigned failure_count; /* Consecutive. */
        int64_t changed_at;     /* When the handshake began, or when it was marked down. */
        int64_t probe_delay_us; /* From being marked down to the next handshake. */
        hbr_error error;        /* Why it is down. */
        hbr_auth_session auth_session;
        hbr_list awaiting_login;
        hbr_http_request handshake;
        hbr_event handshake_timer;
    } run;
};

/*
 * Determines whether a gateway works and what it supports, using `run.handshake` pinned to it, and
 * ends with hbr_gateway_finish_handshake. It runs before the first use and after each failure.
 */
typedef void hbr_handshake_fn(hbr_gateway *gateway);
void hbr_gateway_finish_handshake(hbr_gateway *gateway, const hbr_error *failure);

/* What the engine needs to know about the service behind the gateways. */
typedef struct hbr_http_service {
    hbr_handshake_fn *start_handshake;
    const char *login_path;              /* A cheap GET, for the Kerberos login. */
    const char *timestamp_header;        /* The response header for `timestamp`. */
    const char *const *reserved_headers; /* That the option `header` must not set. NULL ends it. */
} hbr_http_service;

/* The combinations of Accept and Content-Type that requests use. */
typedef enum hbr_header_set {
    HBR_ACCEPT_JSON,
    HBR_ACCEPT_RAW,
    HBR_ACCEPT_XML,
    HBR_ACCEPT_PROTOBUF,
    HBR_SEND_JSON,
    HBR_SEND_RAW,
    HBR_SEND_PROTOBUF,
    HBR_HEADER_SET_COUNT
} hbr_header_set;

struct hbr_http {
    hbr_loop *loop;
    const hbr_http_service *service;
    hbr_gateway *gateways;
    size_t gateway_count;
    char *do_as; /* That option, escaped for a URL. */
    hbr_fork_state fork_state;
    struct {
        hbr_multi multi;
        struct curl_slist *headers[HBR_HEADER_SET_COUNT];
        hbr_list waiting, idle_transfers;
        hbr_event dispatch_event, wait_timer;
        size_t next_index;
        char *token;
        unsigned token_version;    /* Counts its changes. */
        int64_t secrets_expire_at; /* When to reload the token. */
    } run;
};

/* Returns an engine for the comma-separated `urls`, or NULL on failure. It does no I/O. */
hbr_http *hbr_http_new(hbr_loop *loop, const char *urls, const hbr_http_service *service,
                       hbr_error *error);

/* Frees an engine whose requests have all been released. */
void hbr_http_free(hbr_http *http);

/* A request has no timeout of its own: its owner releases it when no call waits for it. */
void hbr_http_request_send(hbr_http *http, hbr_http_request *request);

/*
 * From `done`: schedules a retry and returns true, if the request's idempotency and `failure` allow
 * one. A write's `failure` must be HBR_UNKNOWN unless it was certainly not applied.
 */
bool hbr_http_request_retry(hbr_http_request *request, const hbr_error *failure);

/* Stops `request` at any stage, frees its buffers and zeroes it. */
void hbr_http_request_release(hbr_http_request *request);

static inline bool hbr_http_request_is_write(const hbr_http_request *request)
{
    return request->idempotency >= HBR_REQUEST_WRITE;
}

static inline int64_t hbr_http_request_get_max_reply(const hbr_http_request *request)
{
    const int64_t max_bytes = request->http->loop->options->max_reply;
    return request->max_reply ? hbr_min(request->max_reply, max_bytes) : max_bytes;
}

/* Whether an unfinished request may have changed data. */
static inline bool hbr_http_request_may_have_written(const hbr_http_request *request)
{
    return hbr_http_request_is_write(request) && (request->sent || request->is_outcome_unknown);
}

/* Adds to a timeout's `error` what the unfinished `request` was waiting for. */
void hbr_http_request_explain(const hbr_http_request *request, hbr_error *error);

#endif
