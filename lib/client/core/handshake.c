/* Verifies that a URL is an HBase REST gateway, and detects its features. It needs no table. */
#include "client/core/client.h"

#include "client/core/response.h"

typedef struct hbr_handshake_probe {
    const char *target;
    /* Returns false if the response is unexpected, which fails the handshake. */
    bool (*handle_response)(hbr_gateway *gateway, const hbr_http_response *response);
    bool accepts_raw, omits_do_as;
} probe;

static bool build_probe(hbr_http_request *request)
{
    const probe *current = hbr_gateway_get_features(request->pinned)->current_probe;
    hbr_buffer_add_text(&request->target, current->target);
    request->accepts_raw = current->accepts_raw;
    request->omits_do_as = current->omits_do_as;
    return true;
}

static void handle_probe(hbr_http_request *request, const hbr_error *failure)
{
    const probe *current = hbr_gateway_get_features(request->pinned)->current_probe;
    hbr_gateway *gateway = request->pinned;
    hbr_error error;
    if (failure) {
        hbr_gateway_finish_handshake(gateway, failure);
    } else if (!current->handle_response(gateway, &request->response)) {
        hbr_classify_response(request, NULL, &error);
        hbr_gateway_finish_handshake(gateway, &error);
    }
}

static void send_probe(hbr_gateway *gateway, const probe *next)
{
    hbr_http_request *request = &gateway->run.handshake;
    hbr_gateway_get_features(gateway)->current_probe = next;
    hbr_http_request_release(request);
    *request = (hbr_http_request){.build = build_probe, .done = handle_probe, .pinned = gateway};
    hbr_http_request_send(gateway->http, request);
}

/*
 * A gateway that supports key encodings answers an unknown one with 500 while it parses the path.
 * Otherwise it answers 400, for a raw read without a column. Neither involves HBase.
 */
#define ENCODING_TARGET "/default:hbrest_probe/AA?e="

static bool handle_encoding_result(hbr_gateway *gateway, const hbr_http_response *response)
{
    hbr_gateway_get_features(gateway)->base64_keys = response->code == 500;
    if (response->code != 500 && response->code != 400)
        return false;
    hbr_gateway_finish_handshake(gateway, NULL);
    return true;
}

static bool handle_valid_encoding(hbr_gateway *gateway, const hbr_http_response *response)
{
    static const probe repeat = {ENCODING_TARGET "x", handle_encoding_result, .accepts_raw = true};
    if (response->code != 400)
        return false;
    send_probe(gateway, &repeat);
    return true;
}

/*
 * Mistaking an unrelated 500 for base64 support would delete wrong rows. So a valid encoding must
 * then give 400, and the unknown one 500 again.
 */
static bool handle_unknown_encoding(hbr_gateway *gateway, const hbr_http_response *response)
{
    static const probe valid = {ENCODING_TARGET "b64", handle_valid_encoding, .accepts_raw = true};
    if (response->code != 500)
        return handle_encoding_result(gateway, response);
    send_probe(gateway, &valid);
    return true;
}

static void detect_base64_keys(hbr_gateway *gateway)
{
    static const probe unknown = {ENCODING_TARGET "x", handle_unknown_encoding,
                                  .accepts_raw = true};
    if (hbr_gateway_get_features(gateway)->multiget_reports_errors)
        hbr_gateway_finish_handshake(gateway, NULL);
    else
        send_probe(gateway, &unknown);
}

/* A gateway that honours doAs fails on an empty name. One without Kerberos ignores it. */
static bool handle_empty_do_as(hbr_gateway *gateway, const hbr_http_response *response)
{
    hbr_error error;
    if (response->code == 500) {
        detect_base64_keys(gateway);
    } else if (response->code == 200) {
        hbr_fail(&error, HBR_REFUSED, HBR_CAUSE_UNSUPPORTED,
                 "gateway %s would ignore do_as and act as another user; it needs Kerberos and "
                 "hbase.rest.support.proxyuser",
                 gateway->name);
        hbr_gateway_finish_handshake(gateway, &error);
    } else {
        return false;
    }
    return true;
}

static bool handle_version(hbr_gateway *gateway, const hbr_http_response *response)
{
    static const probe empty_do_as = {"/version/rest?doAs=", handle_empty_do_as,
                                      .omits_do_as = true};
    const hbr_bytes body = hbr_buffer_get_bytes(&response->body);
    const char *do_as = gateway->http->loop->options->do_as;
    if (do_as && response->code == 500) {
        hbr_error error;
        hbr_fail(&error, HBR_REFUSED, HBR_CAUSE_DENIED,
                 "gateway %s does not let this user act as '%s' (HTTP 500); check "
                 "hbase.rest.support.proxyuser and hadoop.proxyuser",
                 gateway->name, do_as);
        hbr_gateway_finish_handshake(gateway, &error);
        return true;
    }
    if (response->code != 200 || response->media != HBR_MEDIA_JSON ||
        !hbr_bytes_contain(body, "\"REST\""))
        return false;
    /* HBase added the field Revision later than base64 keys and the batched multiget. */
    hbr_gateway_features *features = hbr_gateway_get_features(gateway);
    features->multiget_reports_errors = hbr_bytes_contain(body, "\"Revision\"");
    features->base64_keys |= features->multiget_reports_errors;
    features->is_hbase_1 = hbr_bytes_contain(body, "\"jetty/6.");
    if (do_as)
        send_probe(gateway, &empty_do_as);
    else
        detect_base64_keys(gateway);
    return true;
}

void hbr_handshake_start(hbr_gateway *gateway)
{
    static const probe version = {.target = "/version/rest", .handle_response = handle_version};
    send_probe(gateway, &version);
}
