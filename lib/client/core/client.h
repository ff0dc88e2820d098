/* The client's internal state: its loop, its HTTP engine and what its operations share. */
#ifndef HBR_CLIENT_CORE_CLIENT_H
#define HBR_CLIENT_CORE_CLIENT_H

#include "http/http.h"
#include "loop/call.h"
#include "util/map.h"

#include <hbrest/client.h>

/* Stops work that may still be running when its client is freed, such as a scan's read-ahead. */
typedef struct hbr_close_hook {
    hbr_link link;
    void (*handle_close)(struct hbr_close_hook *hook);
} hbr_close_hook;

/* What the handshake has detected about a gateway. */
typedef struct hbr_gateway_features {
    bool base64_keys;             /* It supports e=b64. */
    bool multiget_reports_errors; /* A row that its multiget omits is therefore absent. */
    bool is_hbase_1; /* Its JSON hides a failed scan, and it ignores some filter flags. */
    const struct hbr_handshake_probe *current_probe; /* While the handshake runs. */
} hbr_gateway_features;

static inline hbr_gateway_features *hbr_gateway_get_features(const hbr_gateway *gateway)
{
    return gateway->context;
}

struct hbr_client {
    hbr_loop *loop;
    hbr_http *http;
    hbr_gateway_features *features; /* One for each gateway. */
    hbr_fork_state fork_state;
    struct {
        hbr_list close_hooks;
        /* The rest belongs to client/row. */
        hbr_map batch_queues, counters;
        void (*free_batch_queue)(hbr_map_entry *entry); /* Runs after the close hooks. */
        hbr_buffer map_key;                             /* Scratch space for both maps. */
        bool checks_are_fast; /* The last conditional write took under half of conflict_window. */
    } run;
};

/* Creates a client on a loop that the caller owns. Returns NULL on failure. */
hbr_client *hbr_client_new(hbr_loop *loop, const char *urls, hbr_error *error);

/* Frees such a client after its operations have been freed. Loop owner only. */
void hbr_client_free(hbr_client *client);

/* The largest of the gateways' minimum latencies in microseconds; 0 before any response. */
int64_t hbr_client_get_min_latency(const hbr_client *client);

hbr_handshake_fn hbr_handshake_start;

#endif
