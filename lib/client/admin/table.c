/* Creating and dropping a table, and testing whether it exists. */
#include "client/admin/admin.h"

static void handle_exists_response(hbr_op *op, hbr_http_request *request)
{
    if (hbr_response_is_ack(&request->response, 200))
        hbr_op_finish(op, HBR_OK);
    else if (hbr_response_is_bare_404(&request->response, "Not found"))
        hbr_op_finish(op, HBR_MISSING);
    else
        hbr_op_reject_response(op);
}

hbr_op *hbr_op_table_exists(const char *table)
{
    static const hbr_admin_kind kind = {HBR_ADMIN_READ("table lookup", hbr_admin_start), "GET",
                                        "/exists", handle_exists_response, NULL};
    return hbr_admin_new_on_table(&kind, table);
}

static void fail_exists(hbr_op *op)
{
    hbr_op_fail(op, HBR_REFUSED, HBR_CAUSE_EXISTS,
                "table '%s' exists already; change it with `hbrest table alter`", op->table);
}

static void handle_create_response(hbr_op *op, hbr_http_request *request)
{
    if (hbr_response_is_ack(&request->response, 201))
        hbr_op_finish(op, HBR_OK);
    else if (request->response.code == 304 ||
             hbr_admin_response_contains(request, 503, "TableNotEnabledException"))
        fail_exists(op);
    else if (hbr_response_is_ack(&request->response, 200))
        hbr_op_fail(op, HBR_UNKNOWN, HBR_CAUSE_EXISTS,
                    "table '%s' was created concurrently by another client, and the gateway "
                    "applied these families to it; check it with `hbrest table describe`",
                    op->table);
    else if (hbr_admin_response_contains(request, 503, "NamespaceNotFoundException"))
        hbr_admin_fail_no_namespace(op, hbr_column_get_family(hbr_str(op->table)));
    else
        hbr_admin_reject(op, request);
}

/*
 * The gateway has no create-only request. If the table exists, a POST removes nothing; a PUT would.
 */
static void handle_lookup(hbr_op *op, hbr_op *lookup)
{
    if (lookup->task.status == HBR_MISSING)
        hbr_admin_send(op, "POST", "/schema", json_incref(hbr_admin_get_state(op)->body),
                       handle_create_response);
    else if (lookup->task.status == HBR_OK)
        fail_exists(op);
    else
        hbr_op_finish_as(op, lookup);
}

static void start_create(hbr_op *op)
{
    hbr_admin_state *state = hbr_admin_get_state(op);
    hbr_error error;
    json_decref(state->body);
    state->body = json_pack("{s[]}", "ColumnSchema");
    if (hbr_edits_apply(op, state->body, &error) != HBR_OK)
        hbr_op_fail_as(op, &error);
    else
        hbr_op_spawn(op, hbr_op_table_exists(op->table), handle_lookup);
}

hbr_op *hbr_op_table_create(const char *table)
{
    static const hbr_admin_kind kind = {
        .base = HBR_ADMIN_WRITE("table creation", start_create,
                                HBR_ACCEPTS_FAMILIES | HBR_ACCEPTS_ATTRIBUTES)};
    return hbr_admin_new_on_table(&kind, table);
}

static void handle_drop_response(hbr_op *op, hbr_http_request *request)
{
    if (hbr_response_is_ack(&request->response, 200))
        hbr_op_finish(op, HBR_OK);
    else
        hbr_op_reject_response(op);
}

hbr_op *hbr_op_table_drop(const char *table)
{
    static const hbr_admin_kind kind = {HBR_ADMIN_WRITE("table drop", hbr_admin_start, 0), "DELETE",
                                        "/schema", handle_drop_response, NULL};
    return hbr_admin_new_on_table(&kind, table);
}
