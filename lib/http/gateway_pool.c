/* The health of the gateways, and the selection of one for the next request. */
#include "http/engine.h"

#include "loop/report.h"
#include "util/retry.h"

/* A gateway that is down is probed after this delay plus that of PROBE_RETRY. */
#define MIN_PROBE_DELAY_US (50 * HBR_MS)
static const hbr_retry_policy PROBE_RETRY = {.max_attempts = HBR_UNLIMITED_ATTEMPTS,
                                             .base_delay_us = 50 * HBR_MS,
                                             .max_delay_us = HBR_SECOND - MIN_PROBE_DELAY_US,
                                             .fixed_delay_us = MIN_PROBE_DELAY_US};

/* While every gateway is down, a request waits this long for a probe before it fails. */
#define MAX_PROBE_WAIT_US (250 * HBR_MS)

size_t hbr_gateways_count_ready(const hbr_http *http)
{
    size_t ready_count = 0;
    for (size_t i = 0; i < http->gateway_count; i++)
        ready_count += http->gateways[i].run.health == HBR_GATEWAY_READY;
    return ready_count;
}

/* A stalled gateway may still pass the handshake, so it stays down longer while others serve. */
bool hbr_gateway_is_handshake_due(const hbr_gateway *gateway)
{
    if (gateway->run.health != HBR_GATEWAY_DOWN)
        return gateway->run.health == HBR_GATEWAY_UNTRIED;
    const hbr_http *http = gateway->http;
    const bool is_stalled =
        gateway->run.error.cause == HBR_CAUSE_TIMEOUT && hbr_gateways_count_ready(http);

    return hbr_now() - gateway->run.changed_at >=
           (is_stalled ? 2 * http->loop->options->timeout : gateway->run.probe_delay_us);
}

void hbr_gateway_mark_down(hbr_gateway *gateway, const hbr_error *error)
{
    hbr_loop *loop = gateway->http->loop;
    if (!gateway->run.failure_count) {
        gateway->run.outage_count++;
        hbr_log(loop->options, HBR_LOG_WARNING, "marked down: %s", error->message);
    }
    hbr_retry_get_delay(&PROBE_RETRY, &gateway->run.failure_count, &loop->run.random,
                        &gateway->run.probe_delay_us);
    gateway->run.health = HBR_GATEWAY_DOWN;
    gateway->run.changed_at = hbr_now();
    gateway->run.error = *error;
    if (!hbr_is_failure(error->status) || error->status == HBR_UNKNOWN)
        gateway->run.error.status = HBR_NOT_APPLIED;
}

void hbr_gateway_mark_ready(hbr_gateway *gateway)
{
    if (gateway->run.failure_count)
        hbr_log(gateway->http->loop->options, HBR_LOG_INFO, "gateway %s is up again",
                gateway->name);
    gateway->run.health = HBR_GATEWAY_READY;
    gateway->run.failure_count = 0;
}

void hbr_gateway_mark_suspect(hbr_gateway *gateway)
{
    if (gateway->run.health == HBR_GATEWAY_READY)
        gateway->run.health = HBR_GATEWAY_UNTRIED;
}

hbr_gateway *hbr_gateways_select(hbr_http *http)
{
    hbr_gateway *best = NULL;
    size_t min_count = (size_t)http->loop->options->max_connections;
    for (size_t i = 0; i < http->gateway_count; i++) {
        hbr_gateway *gateway = &http->gateways[(http->run.next_index + i) % http->gateway_count];
        if (gateway->run.health == HBR_GATEWAY_READY && gateway->run.active_count < min_count) {
            best = gateway;
            min_count = gateway->run.active_count;
        }
    }
    http->run.next_index += best != NULL;
    return best;
}

int64_t hbr_gateways_get_wait_deadline(const hbr_http *http, const hbr_error **failure)
{
    int64_t deadline = 0;
    for (size_t i = 0; i < http->gateway_count; i++) {
        const hbr_gateway *gateway = &http->gateways[i];
        if (!gateway->run.failure_count)
            return HBR_NEVER;
        if (gateway->run.health == HBR_GATEWAY_HANDSHAKING)
            deadline = hbr_max(deadline, gateway->run.changed_at + MAX_PROBE_WAIT_US);
    }
    *failure = &http->gateways[0].run.error;
    return deadline;
}

static const char *get_state_name(const hbr_gateway *gateway)
{
    if (gateway->run.health == HBR_GATEWAY_READY)
        return "up";
    return gateway->run.failure_count ? "down" : "untried";
}

void hbr_gateways_report(hbr_fork_state *fork_state, hbr_buffer *lines)
{
    const hbr_http *http = HBR_CONTAINER_OF(fork_state, hbr_http, fork_state);
    hbr_report_add_number(lines, "waiting_requests", (int64_t)http->run.waiting.count);
    hbr_report_add_number(lines, "gateways", (int64_t)http->gateway_count);
    hbr_report_add_number(lines, "gateways_up", (int64_t)hbr_gateways_count_ready(http));
    for (size_t i = 0; i < http->gateway_count; i++) {
        const hbr_gateway *gateway = &http->gateways[i];
        hbr_buffer_printf(lines, "gateway%zu_url:%s\r\n", i, gateway->name);
        hbr_buffer_printf(lines, "gateway%zu_state:%s\r\n", i, get_state_name(gateway));
        hbr_buffer_printf(lines, "gateway%zu_in_flight:%zu\r\n", i, gateway->run.active_count);
        hbr_buffer_printf(lines, "gateway%zu_requests:%llu\r\n", i,
                          (unsigned long long)gateway->run.requests);
        hbr_buffer_printf(lines, "gateway%zu_outages:%llu\r\n", i,
                          (unsigned long long)gateway->run.outage_count);
    }
}
