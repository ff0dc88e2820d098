/* Queries about the cluster: a table's regions, versions and status. */
#include "client/admin/admin.h"

static bool parse_region(hbr_op *op, hbr_info *info, json_t *object)
{
    bool is_valid = hbr_info_parse(op, info, object);
    for (size_t i = 0; is_valid && i < info->attribute_count; i++) {
        hbr_attribute *attribute = &info->attributes[i];
        if (strcmp(attribute->name, "startKey") == 0 || strcmp(attribute->name, "endKey") == 0)
            is_valid = hbr_info_decode_base64(op, &attribute->value);
    }
    return is_valid;
}

static bool parse_regions(hbr_op *op, hbr_info *info, json_t *object)
{
    json_t *regions = json_object_get(object, "Region");
    return regions && hbr_info_parse(op, info, object) &&
           hbr_info_add_parts(op, info, regions, parse_region);
}

static void handle_regions_response(hbr_op *op, hbr_http_request *request)
{
    if (hbr_response_is_bare_404(&request->response, "Not found")) {
        hbr_error error;
        hbr_fail_no_table(&error, op->table);
        hbr_op_fail_as(op, &error);
    } else {
        hbr_admin_handle_info(op, request);
    }
}

hbr_op *hbr_op_table_regions(const char *table)
{
    static const hbr_admin_kind kind = {HBR_ADMIN_READ("region listing", hbr_admin_start), "GET",
                                        "/regions", handle_regions_response, parse_regions};
    return hbr_admin_new_on_table(&kind, table);
}

static bool parse_version(hbr_op *op, hbr_info *info, json_t *object)
{
    return hbr_info_parse(op, info, object) &&
           (hbr_info_get(info, "Version").size || hbr_info_get(info, "REST").size);
}

hbr_op *hbr_op_gateway_version(void)
{
    static const hbr_admin_kind kind = {HBR_ADMIN_READ("version query", hbr_admin_start), "GET",
                                        "/version/rest", hbr_admin_handle_info, parse_version};
    return hbr_op_new_global(&kind.base);
}

hbr_op *hbr_op_cluster_version(void)
{
    static const hbr_admin_kind kind = {HBR_ADMIN_READ("version query", hbr_admin_start), "GET",
                                        "/version/cluster", hbr_admin_handle_info, parse_version};
    return hbr_op_new_global(&kind.base);
}

static bool parse_region_load(hbr_op *op, hbr_info *info, json_t *object)
{
    return hbr_info_parse(op, info, object) && hbr_info_decode_base64(op, &info->name);
}

static bool parse_live_server(hbr_op *op, hbr_info *info, json_t *object)
{
    if (!hbr_info_parse(op, info, object))
        return false;
    info->attributes[info->attribute_count++] = (hbr_attribute){"state", hbr_str("live")};
    return hbr_info_add_parts(op, info, json_object_get(object, "Region"), parse_region_load);
}

static bool parse_dead_server(hbr_op *op, hbr_info *info, json_t *name)
{
    info->attributes =
        hbr_arena_alloc(&hbr_admin_get_state(op)->result_arena, sizeof *info->attributes);
    if (info->attributes)
        info->attributes[info->attribute_count++] = (hbr_attribute){"state", hbr_str("dead")};
    return info->attributes && json_is_string(name);
}

static bool parse_status(hbr_op *op, hbr_info *info, json_t *object)
{
    json_t *live_nodes = json_object_get(object, "LiveNodes");
    return live_nodes && hbr_info_parse(op, info, object) &&
           hbr_info_add_parts(op, info, live_nodes, parse_live_server) &&
           hbr_info_add_parts(op, info, json_object_get(object, "DeadNodes"), parse_dead_server);
}

hbr_op *hbr_op_cluster_status(void)
{
    static const hbr_admin_kind kind = {HBR_ADMIN_READ("status query", hbr_admin_start), "GET",
                                        "/status/cluster", hbr_admin_handle_info, parse_status};
    return hbr_op_new_global(&kind.base);
}
