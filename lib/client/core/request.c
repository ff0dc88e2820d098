/*
 * An operation's own request, and the diagnosis of a failed read. The gateway answers with the same
 * bare 500 for an unknown table or family, a disabled table and denied access. The diagnosis
 * distinguishes them with requests that need no special permission.
 */
#include "client/core/op.h"

#include "loop/admission.h"

#include <stdlib.h>

enum {
    MAX_DIAGNOSED_FAMILIES = 16
};

static const hbr_op_kind DIAGNOSIS_KIND;

static void fail_request(hbr_op *op, const hbr_error *failure)
{
    const hbr_error copy = *failure; /* The request may own `failure`. */
    hbr_op_drop_request(op);
    (op->handler->handle_failure ? op->handler->handle_failure : hbr_op_fail_as)(op, &copy);
}

static bool build_request(hbr_http_request *request)
{
    hbr_op *op = request->arg;
    op->was_too_late = hbr_http_request_is_write(request) && !request->is_outcome_unknown &&
                       hbr_op_is_too_late(op);
    if (op->was_too_late) {
        fail_request(op, &hbr_error_too_late);
        return false;
    }
    op->sent_at = hbr_now();
    return op->handler->build(op, request);
}

/*
 * In JSON, HBase 1 returns the same body for a failed stateless scan as for an empty one. In XML
 * they differ, so an empty scan is sent again for XML. Returns true if it was.
 */
static bool resend_empty_scan(hbr_http_request *request)
{
    static const char no_rows[] = "{\"Row\":[]}";
    hbr_http_response *response = &request->response;
    const hbr_bytes body = hbr_buffer_get_bytes(&response->body);
    if (request->accepts_xml) {
        request->accepts_xml = false;
        request->pinned = NULL;
        if (response->code == 200) {
            response->code = hbr_bytes_contain(body, "<CellSet/>") ? 200 : 503;
            response->media = HBR_MEDIA_JSON;
            response->body.size = 0;
            hbr_buffer_add_text(&response->body, no_rows);
        }
        return false;
    }
    if (!hbr_gateway_get_features(request->gateway)->is_hbase_1 || response->code != 200 ||
        !hbr_bytes_equal(body, hbr_str(no_rows)) ||
        !hbr_bytes_contain(hbr_buffer_get_bytes(&request->target), "/*?"))
        return false;
    request->accepts_xml = true;
    request->pinned = request->gateway;
    request->sent = false;
    hbr_http_request_send(request->http, request);
    return true;
}

static void handle_request_done(hbr_http_request *request, const hbr_error *failure)
{
    hbr_op *op = request->arg;
    op->elapsed_us = request->response.elapsed_us;
    if (!failure && hbr_http_request_is_write(request) && !op->kind->uses_admin_timeout)
        hbr_admission_record_write(op->client->loop, op->elapsed_us, request->response.code == 200);
    if (failure)
        fail_request(op, failure);
    else if (!resend_empty_scan(request))
        op->handler->handle_response(op, request);
}

void hbr_op_send_request(hbr_op *op, const hbr_request_handler *handler, hbr_gateway *pinned)
{
    hbr_op_drop_request(op);
    op->handler = handler;
    op->request = malloc(sizeof *op->request);
    if (!op->request) {
        hbr_op_fail_as(op, &hbr_error_no_memory);
        return;
    }
    *op->request = (hbr_http_request){.build = build_request,
                                      .done = handle_request_done,
                                      .arg = op,
                                      .idempotency = handler->idempotency,
                                      .pinned = pinned,
                                      .fast_failover = op->fast_failover};
    hbr_http_request_send(op->client->http, op->request);
}

static void handle_diagnosis(hbr_op *op, hbr_op *diagnosis)
{
    hbr_error failure = *hbr_op_error(diagnosis);
    hbr_op_free(diagnosis);
    if (failure.status == HBR_OK) {
        hbr_classify_response(op->request, op->table, &failure);
        if (hbr_http_request_retry(op->request, &failure))
            return;
    }
    fail_request(op, &failure);
}

void hbr_op_reject_response_as(hbr_op *op, const hbr_error *failure)
{
    hbr_http_request *request = op->request;
    if (request->response.code == 500 && op->table && !hbr_http_request_is_write(request) &&
        !request->failure_count && op->kind != &DIAGNOSIS_KIND)
        hbr_op_spawn(op, hbr_op_new_diagnosis(op), handle_diagnosis);
    else if (!hbr_http_request_retry(request, failure))
        fail_request(op, failure);
}

void hbr_op_reject_response(hbr_op *op)
{
    hbr_error failure;
    hbr_classify_response(op->request, op->table, &failure);
    hbr_op_reject_response_as(op, &failure);
}

/* A diagnosis's state counts its probes: the whole table first, and then each family. */
static const hbr_bytes *get_probed_family(const hbr_op *op)
{
    const size_t *probe_count = op->state;
    return *probe_count ? &op->cells[*probe_count - 1].column : NULL;
}

static bool build_probe(const hbr_op *op, hbr_http_request *request, const char *path,
                        const char *family_prefix)
{
    const hbr_bytes *family = get_probed_family(op);
    hbr_url_add_table(&request->target, op->table);
    hbr_buffer_add_text(&request->target, path);
    if (family) {
        hbr_buffer_add_text(&request->target, family_prefix);
        hbr_url_add_escaped(&request->target, *family);
    }
    return true;
}

static bool build_get_probe(hbr_op *op, hbr_http_request *request)
{
    return build_probe(op, request, "/multiget?row=_hbr", "/");
}

static void handle_get_probe(hbr_op *op, hbr_http_request *request)
{
    const hbr_http_response *response = &request->response;
    const hbr_bytes *family = get_probed_family(op);
    if (response->code == 200 ||
        (hbr_response_is_bare_404(response, "No rows found.") &&
         hbr_gateway_get_features(request->gateway)->multiget_reports_errors)) {
        hbr_op_finish(op, HBR_OK); /* The scan's failure was transient. */
        return;
    }
    hbr_error error;
    if (response->code != 500 && response->code != 404)
        hbr_classify_response(request, op->table, &error);
    else if (family)
        hbr_fail_no_family(&error, op->table, *family);
    else
        hbr_fail_disabled(&error, op->table);
    hbr_op_fail_as(op, &error);
}

static bool build_scan_probe(hbr_op *op, hbr_http_request *request)
{
    return build_probe(op, request, "/*?startrow=_hbr%21&endrow=_hbr%21%00&limit=1", "&column=");
}

static void handle_scan_probe(hbr_op *op, hbr_http_request *request)
{
    static const hbr_request_handler get = {HBR_REQUEST_READ, build_get_probe, handle_get_probe,
                                            NULL};
    size_t *probe_count = op->state;
    if (request->response.code == 500)
        hbr_op_send_request(op, &get, NULL);
    else if (request->response.code != 200)
        hbr_op_reject_response(op);
    else if (++*probe_count > op->cell_count)
        hbr_op_finish(op, HBR_OK);
    else
        hbr_op_send_request(op, op->handler, NULL);
}

static bool build_exists_probe(hbr_op *op, hbr_http_request *request)
{
    return build_probe(op, request, "/exists", "");
}

static void handle_exists_probe(hbr_op *op, hbr_http_request *request)
{
    static const hbr_request_handler scan = {HBR_REQUEST_READ, build_scan_probe, handle_scan_probe,
                                             NULL};
    if (hbr_response_is_ack(&request->response, 200)) {
        hbr_op_send_request(op, &scan, NULL);
    } else if (hbr_response_is_bare_404(&request->response, "Not found")) {
        hbr_error error;
        hbr_fail_no_table(&error, op->table);
        hbr_op_fail_as(op, &error);
    } else {
        hbr_op_reject_response(op);
    }
}

static void start_diagnosis(hbr_op *op)
{
    static const hbr_request_handler exists = {HBR_REQUEST_READ, build_exists_probe,
                                               handle_exists_probe, NULL};
    *(size_t *)op->state = 0;
    hbr_op_send_request(op, &exists, NULL);
}

static const hbr_op_kind DIAGNOSIS_KIND = {
    .name = "diagnosis", .state_size = sizeof(size_t), .start = start_diagnosis};

hbr_op *hbr_op_new_diagnosis(const hbr_op *read)
{
    hbr_op *op = hbr_op_new(&DIAGNOSIS_KIND, read->table);
    for (size_t i = 0; op && i < read->cell_count && op->cell_count < MAX_DIAGNOSED_FAMILIES; i++)
        hbr_op_add_family(op, read->cells[i].column);
    return op;
}
