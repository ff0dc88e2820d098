/* The setters that record edits of a schema or a namespace, and applying those edits. */
#include "client/admin/admin.h"

static const char *copy_text(hbr_op *op, const char *text)
{
    return hbr_arena_copy(&op->arena, hbr_str(text ? text : "")).data;
}

static hbr_edit *add_edit(hbr_op *op)
{
    hbr_admin_state *state = hbr_admin_get_state(op);
    hbr_edit *edit = hbr_arena_alloc(&op->arena, sizeof *edit);
    if (!edit)
        return NULL;
    *edit = (hbr_edit){0};
    *(state->last_edit ? &state->last_edit->next : &state->edits) = edit;
    state->last_edit = edit;
    return edit;
}

static hbr_edit *add_family_edit(hbr_op *op, const char *family, unsigned setter_flag,
                                 const char *function_name)
{
    hbr_edit *edit = hbr_op_validate_setter(op, setter_flag, function_name) ? add_edit(op) : NULL;
    if (!edit)
        return NULL;
    edit->family = copy_text(op, family);
    const hbr_bytes name = hbr_str(edit->family);
    if (!hbr_family_is_valid(name) || !hbr_bytes_are_utf8(name) ||
        strcmp(edit->family, "recovered.edits") == 0)
        hbr_op_invalidate(
            op, HBR_CAUSE_ARGUMENT,
            "'%.130s' is not a family's name: use up to 127 bytes of text without : / "
            "or \\, and no . at the start",
            edit->family);
    return edit;
}

static void set_attribute(hbr_op *op, hbr_edit *edit, const char *name, const char *value)
{
    if (!edit)
        return;
    edit->name = copy_text(op, name);
    edit->value = value && *value ? copy_text(op, value) : NULL;
    hbr_attribute_validate(op, edit, op->kind->accepts & HBR_ACCEPTS_DROPS);
}

void hbr_op_family(hbr_op *op, const char *family)
{
    add_family_edit(op, family, HBR_ACCEPTS_FAMILIES, "hbr_op_family");
}

void hbr_op_family_attribute(hbr_op *op, const char *family, const char *name, const char *value)
{
    set_attribute(op, add_family_edit(op, family, HBR_ACCEPTS_FAMILIES, "hbr_op_family_attribute"),
                  name, value);
}

void hbr_op_attribute(hbr_op *op, const char *name, const char *value)
{
    if (hbr_op_validate_setter(op, HBR_ACCEPTS_ATTRIBUTES, "hbr_op_attribute"))
        set_attribute(op, add_edit(op), name, value);
}

void hbr_op_drop_family(hbr_op *op, const char *family)
{
    hbr_edit *edit = add_family_edit(op, family, HBR_ACCEPTS_DROPS, "hbr_op_drop_family");
    if (edit)
        edit->is_drop = true;
}

static size_t find_family_index(const json_t *families, const char *name)
{
    size_t i = 0;
    while (i < json_array_size(families) &&
           strcmp(json_string_value(json_object_get(json_array_get(families, i), "name")), name) !=
               0)
        i++;
    return i;
}

json_t *hbr_schema_find_family(const json_t *schema, const char *name)
{
    const json_t *families = json_object_get(schema, "ColumnSchema");
    return json_array_get(families, find_family_index(families, name));
}

/* Returns false without memory. */
static bool apply_edit(const hbr_edit *edit, json_t *schema)
{
    json_t *target = edit->family ? hbr_schema_find_family(schema, edit->family) : schema;
    if (!target) {
        target = json_pack("{ss}", "name", edit->family);
        if (json_array_append_new(json_object_get(schema, "ColumnSchema"), target) != 0)
            return false;
    }
    if (edit->value)
        return json_object_set_new(target, edit->name, json_string(edit->value)) == 0;
    if (edit->name)
        json_object_del(target, edit->name);
    return true;
}

static hbr_status drop_family(const hbr_op *op, const char *family, json_t *schema,
                              hbr_error *error)
{
    for (const hbr_edit *edit = hbr_admin_get_state(op)->edits; edit; edit = edit->next) {
        if (!edit->is_drop && edit->family && strcmp(edit->family, family) == 0)
            return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_ARGUMENT,
                            "family '%s' cannot be both dropped and kept", family);
    }
    json_t *families = json_object_get(schema, "ColumnSchema");
    if (json_array_remove(families, find_family_index(families, family)) != 0)
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_NO_FAMILY,
                        "table '%s' has no column family '%s' to drop", op->table, family);
    return HBR_OK;
}

static int64_t get_integer_attribute(const json_t *family, const char *name, int64_t fallback)
{
    return hbr_attribute_parse_integer(json_string_value(json_object_get(family, name)), fallback);
}

static hbr_status validate_families(const json_t *families, hbr_error *error)
{
    if (!json_array_size(families))
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_ARGUMENT,
                        "a table needs at least one column family");
    for (size_t i = 0; i < json_array_size(families); i++) {
        const json_t *family = json_array_get(families, i);
        if (get_integer_attribute(family, "MIN_VERSIONS", 0) >
            get_integer_attribute(family, "VERSIONS", 1))
            return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_ARGUMENT,
                            "MIN_VERSIONS of family '%s' must not be above its VERSIONS",
                            json_string_value(json_object_get(family, "name")));
    }
    return HBR_OK;
}

hbr_status hbr_edits_apply(const hbr_op *op, json_t *schema, hbr_error *error)
{
    if (!schema)
        return hbr_fail_memory(error);
    for (const hbr_edit *edit = hbr_admin_get_state(op)->edits; edit; edit = edit->next) {
        if (edit->is_drop && drop_family(op, edit->family, schema, error) != HBR_OK)
            return error->status;
        if (!edit->is_drop && !apply_edit(edit, schema))
            return hbr_fail_memory(error);
    }
    return op->table ? validate_families(json_object_get(schema, "ColumnSchema"), error) : HBR_OK;
}
