/* One attempt of a request: starting it, collecting its response and classifying its result. */
#include "http/engine.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

/*
 * With this many requests in flight, waking for each response is much of the client's CPU time. So
 * after a response, polling is deferred by a fraction of its latency to handle several at once.
 */
enum {
    MIN_TRANSFERS_TO_DEFER = 16,
    DEFER_DIVISOR = 16
};
#define MAX_DEFER_US HBR_MS

static void reset_response(hbr_transfer *transfer)
{
    hbr_http_response *response = &transfer->request->response;
    hbr_buffer_clear(&response->body);
    hbr_buffer_clear(&response->location);
    *response = (hbr_http_response){
        .body = response->body, .location = response->location, .timestamp = -1};
    transfer->sent_at = 0;
    transfer->is_challenged = transfer->has_all_headers = false;
    transfer->is_framed = transfer->is_too_large = false;
}

/*
 * libcurl 8.22 and 8.23 reuse a connection within a second without checking it. If the peer has
 * closed it or sent unsolicited bytes, this shuts it down. No byte of the request can then be sent,
 * and libcurl repeats the attempt on another connection.
 */
static bool shut_down_stale_connection(CURL *easy)
{
    if (!hbr_net_has_version(8, 22) || hbr_net_has_version(8, 24))
        return false;
    long new_connection_count = 0;
    struct pollfd connection = {.fd = -1, .events = POLLIN};
    curl_easy_getinfo(easy, CURLINFO_NUM_CONNECTS, &new_connection_count);
    curl_easy_getinfo(easy, CURLINFO_ACTIVESOCKET, &connection.fd);
    if (new_connection_count || poll(&connection, 1, 0) <= 0)
        return false;
    /* This fails only after a reset, which prevents sending too. */
    (void)shutdown(connection.fd, SHUT_RDWR);
    return true;
}

/*
 * libcurl silently retries a request whose reused connection closes, even a write that arrived.
 * This aborts every second attempt except one that answers an authentication challenge. A handshake
 * is exempt: it only reads and has no retry of its own, and a closed idle connection is no outage.
 */
/* NOLINTNEXTLINE(readability-non-const-parameter): the type is libcurl's. */
static int handle_prerequest(void *arg, char *remote, char *local, int remote_port, int local_port)
{
    (void)remote, (void)local, (void)remote_port, (void)local_port;
    hbr_transfer *transfer = arg;
    hbr_http_request *request = transfer->request;
    if (transfer->is_challenged)
        reset_response(transfer);
    else if (request->sent && request != &request->gateway->run.handshake)
        return CURL_PREREQFUNC_ABORT;
    if (!shut_down_stale_connection(transfer->easy))
        request->sent = true;
    transfer->sent_at = hbr_now();
    return CURL_PREREQFUNC_OK;
}

static hbr_media parse_media_type(hbr_bytes value)
{
    const hbr_bytes type = hbr_bytes_trim(hbr_bytes_split(&value, ';'));
    if (hbr_bytes_equal_ignore_case(type, "application/json"))
        return HBR_MEDIA_JSON;
    if (hbr_bytes_equal_ignore_case(type, "application/octet-stream"))
        return HBR_MEDIA_RAW;
    if (hbr_bytes_equal_ignore_case(type, "application/x-protobuf"))
        return HBR_MEDIA_PROTOBUF;
    return hbr_bytes_equal_ignore_case(type, "text/plain") ? HBR_MEDIA_TEXT : HBR_MEDIA_OTHER;
}

/* A header's value is followed by its line ending, at which strtoll stops. */
static int64_t parse_header_number(hbr_bytes value)
{
    return value.size ? strtoll(value.data, NULL, 10) : -1;
}

static bool record_header(hbr_transfer *transfer, hbr_bytes name, hbr_bytes value)
{
    hbr_http_response *response = &transfer->request->response;
    if (hbr_bytes_equal_ignore_case(name, "content-type")) {
        response->media = parse_media_type(value);
    } else if (hbr_bytes_equal_ignore_case(name, "content-length")) {
        const int64_t size = parse_header_number(value);
        transfer->is_framed = true;
        transfer->is_too_large = size > hbr_http_request_get_max_reply(transfer->request);
        if (size > 0 && !transfer->is_too_large)
            hbr_buffer_reserve(&response->body, (size_t)size);
    } else if (hbr_bytes_equal_ignore_case(name, "transfer-encoding")) {
        transfer->is_framed = true;
    } else if (hbr_bytes_equal_ignore_case(name, transfer->http->service->timestamp_header)) {
        response->timestamp = parse_header_number(value);
    } else if (hbr_bytes_equal_ignore_case(name, "location")) {
        hbr_buffer_clear(&response->location);
        hbr_buffer_add(&response->location, value);
    }
    return !transfer->is_too_large && !response->location.failed;
}

static void end_headers(hbr_transfer *transfer)
{
    hbr_http_response *response = &transfer->request->response;
    curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &response->code);
    transfer->has_all_headers = response->code >= 200;
    transfer->is_challenged = response->code == 401 || response->code == 407;
    /* Truncation of a binary body that is delimited by the connection's close is undetectable. */
    const bool is_binary =
        response->media == HBR_MEDIA_RAW || response->media == HBR_MEDIA_PROTOBUF;
    if (is_binary && !transfer->is_framed)
        response->media = HBR_MEDIA_OTHER;
}

static size_t handle_header(const char *data, size_t item_size, size_t size, void *arg)
{
    (void)item_size;
    hbr_transfer *transfer = arg;
    if (transfer->has_all_headers || !size || data[size - 1] != '\n')
        return size;
    hbr_bytes name, value;
    if (data[0] == '\r' || data[0] == '\n')
        end_headers(transfer);
    else if (hbr_header_split(hbr_mem(data, size), &name, &value))
        return record_header(transfer, name, value) ? size : 0;
    return size;
}

static size_t handle_body(const char *data, size_t item_size, size_t size, void *arg)
{
    (void)item_size;
    hbr_transfer *transfer = arg;
    hbr_buffer *body = &transfer->request->response.body;
    transfer->is_too_large =
        body->size + size > (size_t)hbr_http_request_get_max_reply(transfer->request);
    if (!transfer->is_too_large)
        hbr_buffer_add(body, hbr_mem(data, size));
    return transfer->is_too_large || body->failed ? 0 : size;
}

static CURLcode configure_transfer(hbr_transfer *transfer)
{
    CURL *easy = transfer->easy;
    CURLcode result = hbr_easy_configure(transfer);
    HBR_SET(CURLOPT_PREREQFUNCTION, handle_prerequest);
    HBR_SET(CURLOPT_PREREQDATA, (void *)transfer);
    HBR_SET(CURLOPT_HEADERFUNCTION, handle_header);
    HBR_SET(CURLOPT_HEADERDATA, (void *)transfer);
    HBR_SET(CURLOPT_WRITEFUNCTION, handle_body);
    HBR_SET(CURLOPT_WRITEDATA, (void *)transfer);
    return result;
}

void hbr_transfer_free(hbr_transfer *transfer)
{
    curl_easy_cleanup(transfer->easy);
    hbr_buffer_release(&transfer->url);
    free(transfer);
}

static hbr_transfer *acquire_transfer(hbr_http *http, CURLcode *result)
{
    hbr_link *link = hbr_list_pop(&http->run.idle_transfers);
    if (link)
        return HBR_CONTAINER_OF(link, hbr_transfer, link);
    hbr_transfer *transfer = calloc(1, sizeof *transfer);
    if (!transfer)
        return NULL;
    transfer->http = http;
    transfer->easy = curl_easy_init();
    *result = transfer->easy ? configure_transfer(transfer) : CURLE_OUT_OF_MEMORY;
    if (*result == CURLE_OK)
        return transfer;
    hbr_transfer_free(transfer);
    return NULL;
}

static bool add_to_multi(hbr_transfer *transfer, hbr_multi_done_fn *done)
{
    hbr_http *http = transfer->http;
    const long max_connections =
        (long)http->gateway_count * (long)http->loop->options->max_connections;
    return hbr_multi_open(&http->run.multi, http->loop, max_connections, done) &&
           hbr_multi_add(&http->run.multi, transfer->easy);
}

hbr_status hbr_transfer_start(hbr_http_request *request, hbr_multi_done_fn *done, hbr_error *error)
{
    hbr_http *http = request->http;
    const hbr_options *options = http->loop->options;
    if (!hbr_buffer_get_text(&request->target) || request->body.failed)
        return hbr_fail_memory(error);
    if (request->target.size > (size_t)options->max_url)
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_LIMIT,
                        "the request needs a URL of %zu bytes, and max_url is %lld",
                        request->target.size, (long long)options->max_url);
    const hbr_status status = hbr_secrets_load(http, error);
    if (status != HBR_OK)
        return status;
    CURLcode result = CURLE_OUT_OF_MEMORY;
    hbr_transfer *transfer = acquire_transfer(http, &result);
    if (transfer) {
        transfer->request = request;
        reset_response(transfer);
        result = hbr_easy_prepare(transfer);
        if (result == CURLE_OK && add_to_multi(transfer, done)) {
            request->transfer = transfer;
            request->gateway->run.active_count++;
            request->gateway->run.requests++;
            http->loop->run.transfers++;
            http->loop->run.stats.requests++;
            hbr_log(options, HBR_LOG_TRACE, "> %s %s%.300s (%zu bytes)", request->method,
                    request->gateway->name, request->target.data,
                    request->body.size + request->raw.size);
            return HBR_OK;
        }
        hbr_transfer_free(transfer);
    }
    return hbr_fail_setup(error, result ? result : CURLE_OUT_OF_MEMORY);
}

/* An easy handle of libcurl 7.88 keeps state from failed attempts and rejected credentials. */
void hbr_transfer_stop(hbr_http_request *request, bool is_reusable)
{
    hbr_http *http = request->http;
    hbr_transfer *transfer = request->transfer;
    curl_multi_remove_handle(http->run.multi.handle, transfer->easy);
    request->transfer = NULL;
    request->gateway->run.active_count--;
    http->loop->run.transfers--;
    if (is_reusable)
        hbr_list_prepend(&http->run.idle_transfers, &transfer->link);
    else
        hbr_transfer_free(transfer);
}

static void describe_failure(const hbr_transfer *transfer, CURLcode result, hbr_error *error)
{
    const hbr_http_request *request = transfer->request;
    hbr_curl_result curl_result = hbr_curl_get_result(transfer->easy, result, transfer->detail);
    curl_result.sent = request->sent;
    if (transfer->is_too_large)
        hbr_fail(error, HBR_REFUSED, HBR_CAUSE_LIMIT,
                 "the reply from %s is larger than max_reply (%lld bytes)", request->gateway->name,
                 (long long)hbr_http_request_get_max_reply(request));
    else if (request->response.body.failed || request->response.location.failed)
        hbr_fail_memory(error);
    else
        hbr_fail_transport(error, request->gateway, &curl_result);
    if (hbr_http_request_may_have_written(request))
        error->status = HBR_UNKNOWN;
}

/* After a 401: whether a new attempt would carry other credentials. */
static bool renew_credentials(const hbr_transfer *transfer)
{
    if (!transfer->http->loop->options->negotiate)
        return hbr_token_renew(transfer->http, transfer->credentials_version);
    hbr_auth_session_expire(transfer->request->gateway, transfer->credentials_version);
    return true;
}

static void record_latency(hbr_gateway *gateway, int64_t elapsed)
{
    hbr_loop *loop = gateway->http->loop;
    if (loop->run.transfers >= MIN_TRANSFERS_TO_DEFER)
        loop->run.defer_poll_until = hbr_now() + hbr_min(elapsed / DEFER_DIVISOR, MAX_DEFER_US);
    if (!gateway->run.min_latency || elapsed < gateway->run.min_latency)
        gateway->run.min_latency = elapsed;
}

static hbr_transfer_outcome finish_response(hbr_transfer *transfer)
{
    hbr_http_request *request = transfer->request;
    hbr_http_response *response = &request->response;
    response->elapsed_us = hbr_now() - transfer->sent_at;
    record_latency(request->gateway, response->elapsed_us);
    hbr_log(transfer->http->loop->options, HBR_LOG_TRACE,
            "< %ld for %s %.100s (%zu bytes, %lld us)", response->code, request->method,
            request->target.data, response->body.size, (long long)response->elapsed_us);
    /* A proxy reports an unreachable gateway this way. Failing fast, it would attract most
     * requests. */
    if (response->code >= 502 && response->code <= 504 && transfer->http->gateway_count > 1)
        hbr_gateway_mark_suspect(request->gateway);
    const bool has_new_credentials = response->code == 401 && renew_credentials(transfer);
    hbr_transfer_stop(request, !transfer->is_challenged);
    return has_new_credentials ? HBR_TRANSFER_NEW_CREDENTIALS : HBR_TRANSFER_COMPLETE;
}

hbr_transfer_outcome hbr_transfer_finish(hbr_transfer *transfer, CURLcode result, hbr_error *error)
{
    /*
     * libcurl reports success for a connection that closes in the middle of the headers, and
     * failure if a server that sends a challenge does not read the rest of the request.
     */
    if ((result == CURLE_OK && transfer->has_all_headers) || transfer->is_challenged)
        return finish_response(transfer);
    hbr_http_request *request = transfer->request;
    describe_failure(transfer, result, error);
    hbr_log(transfer->http->loop->options, HBR_LOG_TRACE, "< %s", error->message);
    if (error->cause != HBR_CAUSE_LIMIT && error->cause != HBR_CAUSE_MEMORY)
        hbr_gateway_mark_suspect(request->gateway);
    hbr_transfer_stop(request, false);
    return HBR_TRANSFER_FAILED;
}
