/* The request queue: dispatching to gateways, starting handshakes, failover and retries. */
#include "http/engine.h"

#include "util/retry.h"

#include <stdlib.h>

static const hbr_retry_policy REQUEST_RETRY = {
    .max_attempts = 7, .base_delay_us = 4 * HBR_MS, .max_delay_us = 200 * HBR_MS};

static hbr_event_fn dispatch_requests, enqueue_request, start_pinned_attempt;

static hbr_event_queue *get_event_queue(const hbr_http_request *request)
{
    return &request->http->loop->run.events;
}

static void schedule_dispatch(hbr_http *http)
{
    if (http->run.waiting.count && !hbr_event_is_pending(&http->run.dispatch_event))
        hbr_event_schedule_soon(&http->loop->run.events, &http->run.dispatch_event,
                                dispatch_requests, http);
}

static void fail_request(hbr_http_request *request, const hbr_error *failure)
{
    hbr_error error = *failure;
    if (request->is_outcome_unknown)
        error.status = HBR_UNKNOWN;
    request->done(request, &error);
}

static void end_attempt(hbr_http_request *request, const hbr_error *failure)
{
    hbr_event_cancel(&request->timer);
    if (!failure)
        request->done(request, NULL);
    else if (!hbr_http_request_retry(request, failure))
        fail_request(request, failure);
}

static void retry_with_new_credentials(hbr_http_request *request)
{
    hbr_loop *loop = request->http->loop;
    hbr_log(loop->options, HBR_LOG_INFO, "retrying with new credentials for %s",
            request->gateway->name);
    loop->run.stats.retries++;
    request->has_renewed_credentials = true;
    request->sent = false;
    hbr_event_cancel(&request->timer);
    enqueue_request(request);
}

static void handle_transfer_end(void *arg, CURLcode result)
{
    hbr_transfer *transfer = arg;
    hbr_http_request *request = transfer->request;
    hbr_error error;
    const hbr_transfer_outcome outcome = hbr_transfer_finish(transfer, result, &error);
    schedule_dispatch(request->http);
    if (outcome == HBR_TRANSFER_NEW_CREDENTIALS && !request->has_renewed_credentials)
        retry_with_new_credentials(request);
    else
        end_attempt(request, outcome == HBR_TRANSFER_FAILED ? &error : NULL);
}

/* How long a gateway may leave a request unanswered before it is suspect. */
static int64_t get_failover_timeout(const hbr_http_request *request)
{
    return request->http->loop->options->timeout / 3;
}

static void handle_failover_timeout(void *arg)
{
    hbr_http_request *request = arg;
    if (request->response.code || hbr_gateways_count_ready(request->http) < 2 ||
        request->gateway->run.health != HBR_GATEWAY_READY)
        return;
    hbr_error error;
    hbr_fail(&error, hbr_http_request_may_have_written(request) ? HBR_UNKNOWN : HBR_NOT_APPLIED,
             HBR_CAUSE_TIMEOUT, "gateway %s does not respond", request->gateway->name);
    hbr_gateway_mark_down(request->gateway, &error);
    hbr_transfer_stop(request, false);
    schedule_dispatch(request->http);
    end_attempt(request, &error);
}

static void enqueue_request(void *arg)
{
    hbr_http_request *request = arg;
    if (request->pinned) {
        hbr_event_schedule_soon(get_event_queue(request), &request->timer, start_pinned_attempt,
                                request);
        return;
    }
    (request->has_priority ? hbr_list_prepend : hbr_list_append)(&request->http->run.waiting,
                                                                 &request->link);
    schedule_dispatch(request->http);
}

static void handle_login_end(hbr_gateway *gateway, const hbr_error *failure)
{
    hbr_list awaiting_login = {0};
    hbr_list_splice(&awaiting_login, &gateway->run.awaiting_login);
    for (hbr_link *link; (link = hbr_list_pop(&awaiting_login));) {
        hbr_http_request *request = HBR_CONTAINER_OF(link, hbr_http_request, link);
        if (failure)
            fail_request(request, failure);
        else
            enqueue_request(request);
    }
}

static void wait_for_login(hbr_http_request *request)
{
    hbr_error error;
    if (hbr_login_start(request->gateway, handle_login_end, &error) == HBR_OK)
        hbr_list_append(&request->gateway->run.awaiting_login, &request->link);
    else
        fail_request(request, &error);
}

static void start_attempt(hbr_http_request *request, hbr_gateway *gateway)
{
    request->gateway = gateway;
    if (request->http->loop->options->negotiate && !gateway->run.auth_session.is_open) {
        wait_for_login(request);
        return;
    }
    request->method = "GET";
    request->raw = hbr_mem(NULL, 0);
    request->sends_protobuf = request->accepts_raw = request->accepts_protobuf = false;
    hbr_buffer_clear(&request->target);
    hbr_buffer_clear(&request->body);
    if (!request->build(request))
        return;
    hbr_error error;
    if (hbr_transfer_start(request, handle_transfer_end, &error) != HBR_OK) {
        fail_request(request, &error);
    } else if (request->fast_failover && !request->failure_count &&
               request->http->gateway_count > 1) {
        hbr_event_schedule_at(get_event_queue(request), &request->timer,
                              hbr_now() + get_failover_timeout(request), handle_failover_timeout,
                              request);
    }
}

static void start_pinned_attempt(void *arg)
{
    hbr_http_request *request = arg;
    start_attempt(request, request->pinned);
}

void hbr_gateway_finish_handshake(hbr_gateway *gateway, const hbr_error *failure)
{
    if (failure)
        hbr_gateway_mark_down(gateway, failure);
    else
        hbr_gateway_mark_ready(gateway);
    hbr_event_cancel(&gateway->run.handshake_timer);
    hbr_http_request_release(&gateway->run.handshake);
    schedule_dispatch(gateway->http);
}

static void handle_handshake_timeout(void *arg)
{
    hbr_gateway *gateway = arg;
    hbr_error error;
    hbr_fail(&error, HBR_NOT_APPLIED, HBR_CAUSE_TIMEOUT, "gateway %s%s does not respond",
             gateway->name, gateway->run.auth_session.login ? ", or the Kerberos KDC," : "");
    hbr_gateway_finish_handshake(gateway, &error);
}

static void start_due_handshakes(hbr_http *http)
{
    const hbr_options *options = http->loop->options;
    for (size_t i = 0; i < http->gateway_count; i++) {
        hbr_gateway *gateway = &http->gateways[i];
        if (!hbr_gateway_is_handshake_due(gateway))
            continue;
        gateway->run.health = HBR_GATEWAY_HANDSHAKING;
        gateway->run.changed_at = hbr_now();
        hbr_event_schedule_at(&http->loop->run.events, &gateway->run.handshake_timer,
                              gateway->run.changed_at + options->connect_timeout + options->timeout,
                              handle_handshake_timeout, gateway);
        http->service->start_handshake(gateway);
    }
}

static void dispatch_requests(void *arg)
{
    hbr_http *http = arg;
    hbr_event_cancel(&http->run.wait_timer);
    if (!http->run.waiting.count)
        return;
    start_due_handshakes(http);
    for (hbr_gateway *gateway; http->run.waiting.count && (gateway = hbr_gateways_select(http));)
        start_attempt(HBR_CONTAINER_OF(hbr_list_pop(&http->run.waiting), hbr_http_request, link),
                      gateway);
    const hbr_error *failure = NULL;
    const int64_t deadline =
        http->run.waiting.count ? hbr_gateways_get_wait_deadline(http, &failure) : HBR_NEVER;
    if (deadline == HBR_NEVER)
        return;
    if (deadline > hbr_now()) {
        hbr_event_schedule_at(&http->loop->run.events, &http->run.wait_timer, deadline,
                              dispatch_requests, http);
        return;
    }
    hbr_list to_fail = {0};
    hbr_list_splice(&to_fail, &http->run.waiting);
    for (hbr_link *link; (link = hbr_list_pop(&to_fail));)
        fail_request(HBR_CONTAINER_OF(link, hbr_http_request, link), failure);
}

void hbr_http_request_send(hbr_http *http, hbr_http_request *request)
{
    request->http = http;
    enqueue_request(request);
}

static bool is_retriable(const hbr_http_request *request, const hbr_error *failure)
{
    /* A handshake is not retried: the gateway's next probe repeats it. */
    if (request == &request->gateway->run.handshake)
        return false;
    if (failure->cause != HBR_CAUSE_NETWORK && failure->cause != HBR_CAUSE_SERVER &&
        failure->cause != HBR_CAUSE_TLS && failure->cause != HBR_CAUSE_TIMEOUT)
        return false;
    if (request->idempotency == HBR_REQUEST_READ_ONCE)
        return false;
    return failure->status == HBR_NOT_APPLIED ||
           (failure->status == HBR_UNKNOWN && request->idempotency == HBR_REQUEST_IDEMPOTENT_WRITE);
}

bool hbr_http_request_retry(hbr_http_request *request, const hbr_error *failure)
{
    request->is_outcome_unknown = request->is_outcome_unknown || failure->status == HBR_UNKNOWN;
    request->sent = false;
    hbr_loop *loop = request->http->loop;
    int64_t delay_us;
    if (!is_retriable(request, failure) ||
        !hbr_retry_get_delay(&REQUEST_RETRY, &request->failure_count, &loop->run.random, &delay_us))
        return false;
    if (!request->last_error)
        request->last_error = malloc(sizeof *request->last_error);
    hbr_fail_as(request->last_error, failure);
    hbr_log(loop->options, HBR_LOG_INFO, "retrying: %s", failure->message);
    loop->run.stats.retries++;
    hbr_event_schedule_at(get_event_queue(request), &request->timer, hbr_now() + delay_us,
                          enqueue_request, request);
    return true;
}

/* A gateway that left `request` unanswered for long must pass a handshake before the next. */
static void abort_transfer(hbr_http_request *request)
{
    const int64_t sent_at = request->transfer->sent_at;
    if (!request->response.code && sent_at && hbr_now() - sent_at >= get_failover_timeout(request))
        hbr_gateway_mark_suspect(request->gateway);
    hbr_transfer_stop(request, false);
    schedule_dispatch(request->http);
}

void hbr_http_request_release(hbr_http_request *request)
{
    if (request->transfer)
        abort_transfer(request);
    hbr_list_remove(&request->link);
    hbr_event_cancel(&request->timer);
    hbr_buffer_release(&request->target);
    hbr_buffer_release(&request->body);
    hbr_buffer_release(&request->response.body);
    hbr_buffer_release(&request->response.location);
    free(request->last_error);
    *request = (hbr_http_request){0};
}

void hbr_http_request_explain(const hbr_http_request *request, hbr_error *error)
{
    if (error->cause != HBR_CAUSE_TIMEOUT || !request->http)
        return;
    if (request->last_error)
        hbr_fail(error, error->status, error->cause, "%s; last error: %s", error->message,
                 request->last_error->message);
    else if (request->sent)
        hbr_fail(error, error->status, error->cause,
                 "%s without a reply from gateway %s; check that the cluster is up and that the "
                 "table is enabled and not throttled, or raise the timeout",
                 error->message, request->gateway->name);
    else if (request->http->gateways[0].run.auth_session.login)
        hbr_fail(error, error->status, error->cause,
                 "%s during the Kerberos login; check the KDC and gateway %s", error->message,
                 request->http->gateways[0].name);
    else if (!hbr_gateways_count_ready(request->http))
        hbr_fail(error, error->status, error->cause,
                 "%s: gateway %s does not respond; check the URL and that the gateway is running",
                 error->message, request->http->gateways[0].name);
    else
        hbr_fail(error, error->status, error->cause, "%s while waiting for a connection",
                 error->message);
}
