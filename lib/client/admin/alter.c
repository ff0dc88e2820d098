/*
 * Altering a table. The gateway has two requests, and both reset what their body omits. A POST
 * replaces the families that it lists, and re-enables the table even if HBase rejects them, so it
 * carries every change to a family. A PUT replaces the whole schema and leaves the table disabled
 * if HBase rejects it, so it carries only drops and table attributes that were validated here.
 */
#include "client/admin/admin.h"

#define REPLACEMENT_CHARACTER "\xEF\xBF\xBD"

/* The gateway returns attributes as text, so sending a binary one back would corrupt it. */
static const char *find_binary_attribute(json_t *object)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (object, key, value) {
        const hbr_bytes text = hbr_mem(json_string_value(value), json_string_length(value));
        if (strcmp(key, "ENCRYPTION_KEY") == 0 || hbr_bytes_contain(text, REPLACEMENT_CHARACTER))
            return key;
    }
    return NULL;
}

static hbr_status reject_binary_attributes(const hbr_op *op, json_t *body, hbr_error *error)
{
    const json_t *families = json_object_get(body, "ColumnSchema");
    const char *name = find_binary_attribute(body);
    for (size_t i = 0; !name && i < json_array_size(families); i++)
        name = find_binary_attribute(json_array_get(families, i));
    if (!name)
        return HBR_OK;
    return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_UNSUPPORTED,
                    "the gateway would damage the binary attribute %.100s of table '%s'; alter the "
                    "table in HBase shell",
                    name, op->table);
}

static void handle_put_response(hbr_op *op, hbr_http_request *request)
{
    if (hbr_response_is_ack(&request->response, 201)) {
        hbr_op_finish(op, HBR_OK);
        return;
    }
    hbr_error error;
    hbr_classify_response(request, op->table, &error);
    if (error.cause == HBR_CAUSE_SERVER && request->response.code >= 400)
        hbr_op_fail(op, HBR_UNKNOWN, error.cause,
                    "table '%s' may have been left disabled (enable it in HBase shell): %s",
                    op->table, error.message);
    else
        hbr_op_reject_response_as(op, &error);
}

/* The schema was read again, so it includes the POST's changes and HBase's defaults for them. */
static void handle_schema_before_put(hbr_op *op, hbr_http_request *request)
{
    json_t *schema = hbr_admin_parse_schema(op, request);
    hbr_error error;
    if (!schema)
        return;
    if (hbr_edits_apply(op, schema, &error) == HBR_OK &&
        reject_binary_attributes(op, schema, &error) == HBR_OK)
        hbr_admin_send(op, "PUT", "/schema", json_incref(schema), handle_put_response);
    else
        hbr_op_fail_as(op, &error);
    json_decref(schema);
}

static bool needs_put(const hbr_op *op)
{
    const hbr_admin_state *state = hbr_admin_get_state(op);
    for (const hbr_edit *edit = state->edits; edit; edit = edit->next) {
        if (edit->family && !edit->is_drop)
            continue;
        const char *old_value =
            edit->is_drop ? NULL
                          : json_string_value(json_object_get(state->old_schema, edit->name));
        if (edit->is_drop ||
            strcmp(old_value ? old_value : "", edit->value ? edit->value : "") != 0)
            return true;
    }
    return false;
}

static void finish_with_put(hbr_op *op)
{
    if (needs_put(op))
        hbr_admin_send(op, "GET", "/schema", NULL, handle_schema_before_put);
    else
        hbr_op_finish(op, HBR_OK);
}

static void handle_schema_after_rejection(hbr_op *op, hbr_http_request *request)
{
    json_t *schema = hbr_admin_parse_schema(op, request);
    if (!schema)
        return;
    op->task.wrote = !json_equal(schema, hbr_admin_get_state(op)->old_schema);
    json_decref(schema);
    hbr_op_fail(op, HBR_REFUSED, HBR_CAUSE_SERVER,
                "HBase rejected %s to table '%s', for a reason that only its master's log has; a "
                "codec or cipher that it lacks is a common cause",
                op->task.wrote ? "some of the changes" : "the changes", op->table);
}

static void handle_post_response(hbr_op *op, hbr_http_request *request)
{
    const hbr_bytes body = hbr_buffer_get_bytes(&request->response.body);
    if (hbr_response_is_ack(&request->response, 200)) {
        op->task.wrote = true;
        finish_with_put(op);
    } else if (hbr_response_is_ack(&request->response, 201)) {
        hbr_op_fail(op, HBR_UNKNOWN, HBR_CAUSE_NO_TABLE,
                    "table '%s' was dropped concurrently, and the gateway recreated it", op->table);
    } else if (request->response.code == 503 && hbr_bytes_equal(body, hbr_str("Unavailable\r\n"))) {
        op->task.wrote = true;
        hbr_admin_send(op, "GET", "/schema", NULL, handle_schema_after_rejection);
    } else {
        hbr_op_reject_response(op);
    }
}

/* Returns a body with the families that are new or changed, or NULL without memory. */
static json_t *collect_changed_families(const json_t *old_schema, const json_t *new_schema)
{
    const json_t *families = json_object_get(new_schema, "ColumnSchema");
    json_t *changed = json_array();
    for (size_t i = 0; i < json_array_size(families); i++) {
        json_t *family = json_array_get(families, i);
        const char *name = json_string_value(json_object_get(family, "name"));
        if (!json_equal(family, hbr_schema_find_family(old_schema, name)) &&
            json_array_append(changed, family) != 0) {
            json_decref(changed);
            return NULL;
        }
    }
    return json_pack("{so}", "ColumnSchema", changed);
}

/* Validates everything that the alter will send. Returns the POST's body, or NULL and `error`. */
static json_t *build_post_body(const hbr_op *op, hbr_error *error)
{
    const json_t *old_schema = hbr_admin_get_state(op)->old_schema;
    json_t *new_schema = json_deep_copy(old_schema);
    json_t *body = NULL;
    /* json_deep_copy can return an incomplete copy if an allocation fails. */
    if (!json_equal(new_schema, old_schema)) {
        hbr_fail_memory(error);
    } else if (hbr_edits_apply(op, new_schema, error) == HBR_OK) {
        body = collect_changed_families(old_schema, new_schema);
        if (body ? reject_binary_attributes(op, needs_put(op) ? new_schema : body, error)
                 : hbr_fail_memory(error)) {
            json_decref(body);
            body = NULL;
        }
    }
    json_decref(new_schema);
    return body;
}

static void handle_old_schema(hbr_op *op, hbr_http_request *request)
{
    hbr_admin_state *state = hbr_admin_get_state(op);
    json_t *schema = hbr_admin_parse_schema(op, request);
    if (!schema)
        return;
    json_decref(state->old_schema);
    state->old_schema = schema;
    hbr_error error;
    json_t *body = build_post_body(op, &error);
    if (!body)
        hbr_op_fail_as(op, &error);
    else if (json_array_size(json_object_get(body, "ColumnSchema")))
        hbr_admin_send(op, "POST", "/schema", json_incref(body), handle_post_response);
    else
        finish_with_put(op);
    json_decref(body);
}

hbr_op *hbr_op_table_alter(const char *table)
{
    static const hbr_admin_kind kind = {
        HBR_ADMIN_WRITE("table alter", hbr_admin_start,
                        HBR_ACCEPTS_FAMILIES | HBR_ACCEPTS_ATTRIBUTES | HBR_ACCEPTS_DROPS),
        "GET", "/schema", handle_old_schema, NULL};
    return hbr_admin_new_on_table(&kind, table);
}
