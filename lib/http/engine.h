/* Declarations that are private to lib/http. Each file calls only the files listed before it. */
#ifndef HBR_HTTP_ENGINE_H
#define HBR_HTTP_ENGINE_H

#include "http/http.h"

/* One attempt of a request, on an easy handle that later attempts reuse. */
typedef struct hbr_transfer {
    hbr_link link;
    hbr_http *http;
    CURL *easy;
    hbr_http_request *request;
    hbr_buffer url;
    int64_t sent_at;
    unsigned credentials_version; /* Of the token or the auth session that it carries. */
    bool is_challenged;           /* The last response was a 401 or 407, so nothing was applied. */
    bool has_all_headers, is_framed, is_too_large;
    char detail[CURL_ERROR_SIZE];
} hbr_transfer;

/* gateway_pool.c */
size_t hbr_gateways_count_ready(const hbr_http *http);
/* Returns the ready gateway with the fewest requests, or NULL if each has max_connections. */
hbr_gateway *hbr_gateways_select(hbr_http *http);
/* Returns until when a request should wait for a gateway. Unless HBR_NEVER, sets `*failure`. */
int64_t hbr_gateways_get_wait_deadline(const hbr_http *http, const hbr_error **failure);
bool hbr_gateway_is_handshake_due(const hbr_gateway *gateway);
void hbr_gateway_mark_ready(hbr_gateway *gateway);
/* Requires a new handshake before the next request. */
void hbr_gateway_mark_suspect(hbr_gateway *gateway);
void hbr_gateway_mark_down(hbr_gateway *gateway, const hbr_error *error);
/* Appends the statistics of the engine that owns `fork_state`. */
void hbr_gateways_report(hbr_fork_state *fork_state, hbr_buffer *lines);

/* failure.c: converts libcurl's result to an HBR_NOT_APPLIED or HBR_REFUSED error. */
typedef struct hbr_curl_result {
    CURLcode code;
    const char *detail;
    long tunnel_code; /* A proxy's response to CONNECT, or 0. */
    bool sent;
} hbr_curl_result;
hbr_curl_result hbr_curl_get_result(CURL *easy, CURLcode code, const char *detail);
hbr_status hbr_fail_transport(hbr_error *error, const hbr_gateway *gateway,
                              const hbr_curl_result *curl_result);

/* easy.c: the options of every connection, those that all transfers share, and those of one. */
CURLcode hbr_easy_set_connection(CURL *easy, const hbr_options *options);
CURLcode hbr_easy_configure(hbr_transfer *transfer);
CURLcode hbr_easy_prepare(hbr_transfer *transfer);
/* Splits a header `line` and trims its value. Returns false if it has no colon. */
bool hbr_header_split(hbr_bytes line, hbr_bytes *name, hbr_bytes *value);
/* Returns a new list of the headers of `set`, or NULL on failure. */
struct curl_slist *hbr_headers_new(const hbr_options *options, hbr_header_set set);

/* secrets.c */
/* Validates the netrc file, or refreshes `run.token`, if the options name one. */
hbr_status hbr_secrets_load(hbr_http *http, hbr_error *error);
/* After a 401 for the token with `version`: returns whether a different token is available. */
bool hbr_token_renew(hbr_http *http, unsigned version);
void hbr_secrets_free(hbr_http *http);

/* login.c */
typedef void hbr_login_done_fn(hbr_gateway *gateway, const hbr_error *failure);
/* Starts a login unless one is in progress. `done` gets a NULL `failure` on success. */
hbr_status hbr_login_start(hbr_gateway *gateway, hbr_login_done_fn *done, hbr_error *error);
/* After a 401 in the auth session with `version`: discards it, unless it was already replaced. */
void hbr_auth_session_expire(hbr_gateway *gateway, unsigned version);
void hbr_auth_session_free(hbr_gateway *gateway);

/* transfer.c */
typedef enum hbr_transfer_outcome {
    HBR_TRANSFER_COMPLETE,
    HBR_TRANSFER_NEW_CREDENTIALS, /* A 401, and another attempt would carry other credentials. */
    HBR_TRANSFER_FAILED
} hbr_transfer_outcome;
/* Starts an attempt. `done`, the same for every transfer, gets it and calls hbr_transfer_finish. */
hbr_status hbr_transfer_start(hbr_http_request *request, hbr_multi_done_fn *done, hbr_error *error);
/* Classifies `result` and stops the transfer. Sets `error` for HBR_TRANSFER_FAILED. */
hbr_transfer_outcome hbr_transfer_finish(hbr_transfer *transfer, CURLcode result, hbr_error *error);
/* Stops the transfer of `request`, and keeps its easy handle if `is_reusable`. */
void hbr_transfer_stop(hbr_http_request *request, bool is_reusable);
void hbr_transfer_free(hbr_transfer *transfer);

/* validate.c: rejects options that contradict each other, or that would break the protocol. */
hbr_status hbr_http_validate_options(const hbr_http *http, hbr_error *error);

/* address.c: creates `http->gateways` from the comma-separated `urls`. */
hbr_status hbr_gateways_parse(hbr_http *http, const char *urls, hbr_error *error);

#endif
