/* The engine's lifetime. */
#include "http/engine.h"

#include <stdlib.h>

static hbr_status apply_options(hbr_http *http, const char *urls, hbr_error *error)
{
    const hbr_options *options = http->loop->options;
    if (options->do_as && !(http->do_as = curl_easy_escape(NULL, options->do_as, 0)))
        return hbr_fail_memory(error);
    const hbr_status status = hbr_http_validate_options(http, error);
    return status == HBR_OK ? hbr_gateways_parse(http, urls, error) : status;
}

hbr_http *hbr_http_new(hbr_loop *loop, const char *urls, const hbr_http_service *service,
                       hbr_error *error)
{
    hbr_http *http = hbr_net_init() ? calloc(1, sizeof *http) : NULL;
    if (!http) {
        hbr_fail_memory(error);
        return NULL;
    }
    http->loop = loop;
    http->service = service;
    if (apply_options(http, urls ? urls : "", error) != HBR_OK) {
        hbr_http_free(http);
        return NULL;
    }
    hbr_loop_add_fork_state(loop, &http->fork_state, &http->run, sizeof http->run);
    http->fork_state.report = hbr_gateways_report;
    return http;
}

static void free_gateways(hbr_http *http)
{
    for (size_t i = 0; i < http->gateway_count; i++) {
        hbr_event_cancel(&http->gateways[i].run.handshake_timer);
        hbr_http_request_release(&http->gateways[i].run.handshake);
        hbr_auth_session_free(&http->gateways[i]);
        curl_free(http->gateways[i].url);
        curl_free(http->gateways[i].name);
    }
    free(http->gateways);
}

void hbr_http_free(hbr_http *http)
{
    free_gateways(http);
    for (hbr_link *link; (link = hbr_list_pop(&http->run.idle_transfers));)
        hbr_transfer_free(HBR_CONTAINER_OF(link, hbr_transfer, link));
    hbr_multi_close(&http->run.multi);
    for (size_t i = 0; i < HBR_HEADER_SET_COUNT; i++)
        curl_slist_free_all(http->run.headers[i]);
    hbr_event_cancel(&http->run.dispatch_event);
    hbr_event_cancel(&http->run.wait_timer);
    hbr_secrets_free(http);
    curl_free(http->do_as);
    free(http);
}
