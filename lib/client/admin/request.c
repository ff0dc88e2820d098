/* Creating an administrative operation, sending its requests and parsing their responses. */
#include "client/admin/admin.h"

void hbr_admin_release(hbr_op *op)
{
    hbr_admin_state *state = hbr_admin_get_state(op);
    json_decref(state->body);
    json_decref(state->old_schema);
    hbr_arena_release(&state->result_arena);
}

hbr_op *hbr_admin_new_on_table(const hbr_admin_kind *kind, const char *table)
{
    hbr_op *op = hbr_op_new(&kind->base, table);
    if (kind->base.is_write && table && hbr_bytes_starts_with(hbr_str(table), hbr_str("hbase:")))
        hbr_op_invalidate(op, HBR_CAUSE_ARGUMENT,
                          "the tables of namespace 'hbase' are HBase's own");
    return op;
}

hbr_op *hbr_admin_new_on_namespace(const hbr_admin_kind *kind, const char *name)
{
    hbr_op *op = hbr_op_new_global(&kind->base);
    if (!op)
        return NULL;
    const hbr_bytes copy = hbr_arena_copy(&op->arena, hbr_str(name ? name : ""));
    hbr_admin_get_state(op)->name_space = copy.data;
    if (!hbr_namespace_is_valid(copy))
        hbr_op_invalidate(op, HBR_CAUSE_ARGUMENT,
                          "'%.100s' is not a namespace's name: use letters, digits and _",
                          copy.data);
    return op;
}

static bool build_request(hbr_op *op, hbr_http_request *request)
{
    const hbr_admin_state *state = hbr_admin_get_state(op);
    request->method = state->method;
    if (op->table) {
        hbr_url_add_table(&request->target, op->table);
    } else if (state->name_space) {
        hbr_buffer_add_text(&request->target, "/namespaces/");
        hbr_url_add_escaped(&request->target, hbr_str(state->name_space));
    }
    hbr_buffer_add_text(&request->target, state->path);
    if (request->method[0] == 'P')
        hbr_json_dump(&request->body, state->body);
    return true;
}

void hbr_admin_send(hbr_op *op, const char *method, const char *path, json_t *body,
                    hbr_admin_response_fn *handle_response)
{
    hbr_admin_state *state = hbr_admin_get_state(op);
    const hbr_idempotency idempotency =
        strcmp(method, "GET") == 0 ? HBR_REQUEST_READ : HBR_REQUEST_WRITE;
    json_decref(state->body);
    state->body = body;
    state->method = method;
    state->path = path;
    state->handler = (hbr_request_handler){idempotency, build_request, handle_response, NULL};
    hbr_op_send_request(op, &state->handler, NULL);
}

json_t *hbr_admin_parse_object(hbr_op *op, hbr_http_request *request)
{
    const hbr_http_response *response = &request->response;
    json_t *json = NULL;
    if (response->code == 200 && response->media == HBR_MEDIA_JSON && response->body.size)
        json = json_loadb(response->body.data, response->body.size, JSON_ALLOW_NUL, NULL);
    if (json_is_object(json))
        return json;
    json_decref(json);
    hbr_op_reject_response(op);
    return NULL;
}

bool hbr_schema_is_valid(const json_t *schema)
{
    const json_t *families = json_object_get(schema, "ColumnSchema");
    for (size_t i = 0; i < json_array_size(families); i++) {
        if (!json_is_string(json_object_get(json_array_get(families, i), "name")))
            return false;
    }
    return json_array_size(families) > 0;
}

json_t *hbr_admin_parse_schema(hbr_op *op, hbr_http_request *request)
{
    json_t *schema = hbr_admin_parse_object(op, request);
    if (!schema || hbr_schema_is_valid(schema))
        return schema;
    json_decref(schema);
    hbr_admin_fail_bad_response(op);
    return NULL;
}

bool hbr_admin_response_contains(const hbr_http_request *request, long code, const char *text)
{
    return request->response.code == code &&
           hbr_bytes_contain(hbr_buffer_get_bytes(&request->response.body), text);
}

void hbr_admin_reject(hbr_op *op, hbr_http_request *request)
{
    hbr_error error;
    hbr_classify_response(request, op->table, &error);
    if (hbr_admin_response_contains(request, 503, "ConstraintException") ||
        hbr_admin_response_contains(request, 503, "QuotaExceededException"))
        error.status = HBR_REFUSED;
    hbr_op_reject_response_as(op, &error);
}

void hbr_admin_fail_bad_response(hbr_op *op)
{
    hbr_op_fail(op, HBR_NOT_APPLIED, HBR_CAUSE_PROTOCOL,
                "the response to a %s is not an HBase REST gateway's; check the URL and any proxy",
                op->kind->name);
}

void hbr_admin_fail_no_namespace(hbr_op *op, hbr_bytes name)
{
    hbr_op_fail(op, HBR_REFUSED, HBR_CAUSE_NO_TABLE,
                "namespace '%.*s' does not exist; check the name, or create it with `hbrest "
                "namespace create`",
                (int)name.size, name.data);
}

void hbr_admin_finish(hbr_op *op, hbr_status status, const hbr_info *info)
{
    hbr_admin_state *state = hbr_admin_get_state(op);
    if (state->result_arena.failed) {
        hbr_op_fail_as(op, &hbr_error_no_memory);
    } else if (!info) {
        hbr_admin_fail_bad_response(op);
    } else {
        state->info = info;
        hbr_op_finish(op, status);
    }
}

static const hbr_admin_kind *get_kind(const hbr_op *op)
{
    return (const hbr_admin_kind *)op->kind;
}

void hbr_admin_start(hbr_op *op)
{
    const hbr_admin_kind *kind = get_kind(op);
    hbr_admin_send(op, kind->method, kind->path, NULL, kind->handle_response);
}

void hbr_admin_handle_info(hbr_op *op, hbr_http_request *request)
{
    json_t *json = hbr_admin_parse_object(op, request);
    if (!json)
        return;
    hbr_info *info = hbr_info_new(op);
    hbr_admin_finish(op, HBR_OK, info && get_kind(op)->parse(op, info, json) ? info : NULL);
    json_decref(json);
}

const hbr_info *hbr_op_info(const hbr_op *op)
{
    const bool has_info =
        op && op->kind->release == hbr_admin_release && !hbr_is_failure(op->task.status);
    return has_info ? hbr_admin_get_state(op)->info : NULL;
}
