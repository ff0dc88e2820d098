/* Describing a table, and checking it against the rules of a Search index. */
#include "client/admin/admin.h"

static bool parse_schema(hbr_op *op, hbr_info *info, json_t *schema)
{
    return hbr_schema_is_valid(schema) && hbr_info_parse_sorted(op, info, schema) &&
           hbr_info_add_parts(op, info, json_object_get(schema, "ColumnSchema"),
                              hbr_info_parse_sorted);
}

hbr_op *hbr_op_table_describe(const char *table)
{
    static const hbr_admin_kind kind = {HBR_ADMIN_READ("table description", hbr_admin_start), "GET",
                                        "/schema", hbr_admin_handle_info, parse_schema};
    return hbr_admin_new_on_table(&kind, table);
}

static const struct {
    const char *attribute;
    int64_t required;
    const char *problem;
} SEARCH_RULES[] = {
    {"VERSIONS", 1, "a table with an index must keep one version"},
    {"MIN_VERSIONS", 0, "it keeps cells past their TTL, which the index does not"},
    {"TTL", HBR_TTL_FOREVER,
     "the index will not follow it: cells expire one by one, and documents whole, on the index's "
     "own schedule"},
};

/* Appends the rules that `family` violates to `problems`. Returns false without memory. */
static bool add_problems(json_t *problems, const json_t *family)
{
    for (size_t i = 0; i < HBR_COUNT(SEARCH_RULES); i++) {
        const char *attribute = SEARCH_RULES[i].attribute;
        const char *value = json_string_value(json_object_get(family, attribute));
        if (!value || hbr_attribute_parse_integer(value, -1) == SEARCH_RULES[i].required)
            continue;
        json_t *problem =
            json_pack("{sOssssss}", "name", json_object_get(family, "name"), "attribute", attribute,
                      "value", value, "problem", SEARCH_RULES[i].problem);
        if (json_array_append_new(problems, problem) != 0)
            return false;
    }
    return true;
}

static void handle_search_schema(hbr_op *op, hbr_http_request *request)
{
    json_t *schema = hbr_admin_parse_schema(op, request);
    if (!schema)
        return;
    const json_t *families = json_object_get(schema, "ColumnSchema");
    json_t *problems = json_array();
    bool has_memory = true;
    for (size_t i = 0; has_memory && i < json_array_size(families); i++)
        has_memory = add_problems(problems, json_array_get(families, i));
    hbr_info *info = hbr_info_new(op);
    if (has_memory && hbr_info_add_parts(op, info, problems, hbr_info_parse))
        hbr_admin_finish(op, info->part_count ? HBR_CONDITION_FAILED : HBR_OK, info);
    else
        hbr_op_fail_as(op, &hbr_error_no_memory);
    json_decref(problems);
    json_decref(schema);
}

hbr_op *hbr_op_table_check_search(const char *table)
{
    static const hbr_admin_kind kind = {HBR_ADMIN_READ("Search index check", hbr_admin_start),
                                        "GET", "/schema", handle_search_schema, NULL};
    return hbr_admin_new_on_table(&kind, table);
}
