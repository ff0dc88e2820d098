/* Namespaces, and the listing of their tables. */
#include "client/admin/admin.h"

static const char *get_namespace(const hbr_op *op)
{
    return hbr_admin_get_state(op)->name_space;
}

static bool parse_namespaces(hbr_op *op, hbr_info *info, json_t *object)
{
    json_t *names = json_object_get(object, "Namespace");
    return names && hbr_info_add_parts(op, info, names, NULL);
}

hbr_op *hbr_op_namespace_list(void)
{
    static const hbr_admin_kind kind = {HBR_ADMIN_READ("namespace listing", hbr_admin_start), "GET",
                                        "/namespaces", hbr_admin_handle_info, parse_namespaces};
    return hbr_op_new_global(&kind.base);
}

static void handle_namespace_list(hbr_op *op, hbr_op *list)
{
    if (list->task.status != HBR_OK)
        hbr_op_finish_as(op, list);
    else if (!hbr_info_find(hbr_op_info(list), get_namespace(op)))
        hbr_admin_fail_no_namespace(op, hbr_str(get_namespace(op)));
    else
        hbr_admin_start(op);
}

/* Sends the kind's request only if the namespace exists: otherwise the gateway gives a bare 500. */
static void check_namespace(hbr_op *op)
{
    hbr_op_spawn(op, hbr_op_namespace_list(), handle_namespace_list);
}

static bool parse_table(hbr_op *op, hbr_info *info, json_t *object)
{
    hbr_arena *arena = &hbr_admin_get_state(op)->result_arena;
    if (!hbr_info_parse(op, info, object) || !info->name.size)
        return false;
    /* The listing of one namespace omits its prefix. */
    if (get_namespace(op) && strcmp(get_namespace(op), "default") != 0) {
        const hbr_bytes prefix = hbr_arena_join(arena, hbr_str(get_namespace(op)), hbr_str(":"));
        info->name = hbr_arena_join(arena, prefix, info->name);
    }
    return true;
}

static bool parse_tables(hbr_op *op, hbr_info *info, json_t *object)
{
    json_t *tables = json_object_get(object, "table");
    return tables && hbr_info_add_parts(op, info, tables, parse_table);
}

hbr_op *hbr_op_table_list(const char *name_space)
{
    static const hbr_admin_kind all = {HBR_ADMIN_READ("table listing", hbr_admin_start), "GET", "/",
                                       hbr_admin_handle_info, parse_tables};
    static const hbr_admin_kind in_namespace = {HBR_ADMIN_READ("table listing", check_namespace),
                                                "GET", "/tables", hbr_admin_handle_info,
                                                parse_tables};
    return name_space ? hbr_admin_new_on_namespace(&in_namespace, name_space)
                      : hbr_op_new_global(&all.base);
}

static bool parse_properties(hbr_op *op, hbr_info *info, json_t *object)
{
    json_t *properties = json_object_get(object, "properties");
    info->name = hbr_str(get_namespace(op));
    return json_is_null(properties) || hbr_info_parse_sorted(op, info, properties);
}

hbr_op *hbr_op_namespace_describe(const char *name)
{
    static const hbr_admin_kind kind = {HBR_ADMIN_READ("namespace description", check_namespace),
                                        "GET", "", hbr_admin_handle_info, parse_properties};
    return hbr_admin_new_on_namespace(&kind, name);
}

static void handle_write_response(hbr_op *op, hbr_http_request *request)
{
    const hbr_http_response *response = &request->response;
    /* The response to an alter is the request's URL, as JSON. */
    if (hbr_response_is_ack(response, 200) || hbr_response_is_ack(response, 201) ||
        (response->media == HBR_MEDIA_JSON &&
         hbr_admin_response_contains(request, 200, "/namespaces/")))
        hbr_op_finish(op, HBR_OK);
    else if (hbr_admin_response_contains(request, 403, "' already exists.") ||
             hbr_admin_response_contains(request, 503, "NamespaceExistException"))
        hbr_op_fail(op, HBR_REFUSED, HBR_CAUSE_EXISTS, "namespace '%s' exists already",
                    get_namespace(op));
    else if (hbr_admin_response_contains(request, 403, "' does not exist") ||
             hbr_admin_response_contains(request, 404, "' does not exist") ||
             hbr_admin_response_contains(request, 503, "NamespaceNotFoundException"))
        hbr_admin_fail_no_namespace(op, hbr_str(get_namespace(op)));
    else if (hbr_admin_response_contains(request, 503, "Only empty namespaces can be removed"))
        hbr_op_fail(op, HBR_REFUSED, HBR_CAUSE_EXISTS,
                    "namespace '%s' still has tables; drop them first", get_namespace(op));
    else
        hbr_admin_reject(op, request);
}

/* Applies the edits to `properties`, sends the result and releases `properties`. */
static void send_properties(hbr_op *op, const char *method, json_t *properties)
{
    hbr_error error;
    if (hbr_edits_apply(op, properties, &error) == HBR_OK)
        hbr_admin_send(op, method, "", json_pack("{sO}", "properties", properties),
                       handle_write_response);
    else
        hbr_op_fail_as(op, &error);
    json_decref(properties);
}

static void start_create(hbr_op *op)
{
    send_properties(op, "POST", json_object());
}

hbr_op *hbr_op_namespace_create(const char *name)
{
    static const hbr_admin_kind kind = {
        .base = HBR_ADMIN_WRITE("namespace creation", start_create, HBR_ACCEPTS_ATTRIBUTES)};
    return hbr_admin_new_on_namespace(&kind, name);
}

static void handle_old_properties(hbr_op *op, hbr_http_request *request)
{
    json_t *json = hbr_admin_parse_object(op, request);
    json_t *properties = json_object_get(json, "properties");
    if (json_is_object(properties))
        send_properties(op, "PUT", json_incref(properties));
    else if (json_is_null(properties))
        send_properties(op, "PUT", json_object());
    else if (json)
        hbr_admin_fail_bad_response(op);
    json_decref(json);
}

hbr_op *hbr_op_namespace_alter(const char *name)
{
    static const hbr_admin_kind kind = {
        HBR_ADMIN_WRITE("namespace alter", check_namespace, HBR_ACCEPTS_ATTRIBUTES), "GET", "",
        handle_old_properties, NULL};
    return hbr_admin_new_on_namespace(&kind, name);
}

hbr_op *hbr_op_namespace_drop(const char *name)
{
    static const hbr_admin_kind kind = {HBR_ADMIN_WRITE("namespace drop", hbr_admin_start, 0),
                                        "DELETE", "", handle_write_response, NULL};
    return hbr_admin_new_on_namespace(&kind, name);
}
