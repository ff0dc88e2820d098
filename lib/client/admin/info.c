/* Building an hbr_info from the gateway's JSON, and its public accessors. */
#include "client/admin/admin.h"

#include "wire/base64.h"

#include <stdlib.h>

static const hbr_info EMPTY_INFO = {.name = HBR_LITERAL("")};

static hbr_arena *get_arena(const hbr_op *op)
{
    return &hbr_admin_get_state(op)->result_arena;
}

hbr_info *hbr_info_new(hbr_op *op)
{
    hbr_admin_get_state(op)->info = NULL;
    hbr_arena_release(get_arena(op));
    hbr_info *info = hbr_arena_alloc(get_arena(op), sizeof *info);
    if (info)
        *info = EMPTY_INFO;
    return info;
}

static hbr_bytes format_scalar(hbr_op *op, const json_t *scalar)
{
    if (json_is_string(scalar))
        return hbr_arena_copy(get_arena(op),
                              hbr_mem(json_string_value(scalar), json_string_length(scalar)));
    char text[64];
    const size_t size =
        json_dumpb(scalar, text, sizeof text, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    return hbr_arena_copy(get_arena(op), hbr_mem(text, size <= sizeof text ? size : 0));
}

bool hbr_info_parse(hbr_op *op, hbr_info *info, json_t *object)
{
    if (!info || !json_is_object(object))
        return false;
    info->attributes =
        hbr_arena_alloc(get_arena(op), (json_object_size(object) + 1) * sizeof(hbr_attribute));
    if (!info->attributes)
        return false;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (object, key, value) {
        if (json_is_array(value) || json_is_object(value) || json_is_null(value))
            continue;
        if (!info->name.size && strcmp(key, "name") == 0)
            info->name = format_scalar(op, value);
        else
            info->attributes[info->attribute_count++] = (hbr_attribute){
                hbr_arena_copy(get_arena(op), hbr_str(key)).data, format_scalar(op, value)};
    }
    return true;
}

static int compare_attribute_names(const void *first, const void *second)
{
    return strcmp(((const hbr_attribute *)first)->name, ((const hbr_attribute *)second)->name);
}

bool hbr_info_parse_sorted(hbr_op *op, hbr_info *info, json_t *object)
{
    if (!hbr_info_parse(op, info, object))
        return false;
    qsort(info->attributes, info->attribute_count, sizeof *info->attributes,
          compare_attribute_names);
    return true;
}

bool hbr_info_add_parts(hbr_op *op, hbr_info *info, json_t *array, hbr_info_parse_fn *parse)
{
    const size_t element_count = json_array_size(array);
    if (!info || !element_count)
        return info && (!array || json_is_null(array) || json_is_array(array));
    hbr_info *parts =
        hbr_arena_alloc(get_arena(op), (info->part_count + element_count) * sizeof *parts);
    if (!parts)
        return false;
    info->parts =
        info->part_count ? memcpy(parts, info->parts, info->part_count * sizeof *parts) : parts;
    for (size_t i = 0; i < element_count; i++) {
        hbr_info *part = &parts[info->part_count++];
        json_t *element = json_array_get(array, i);
        *part = EMPTY_INFO;
        if (json_is_string(element))
            part->name = format_scalar(op, element);
        if (parse ? !parse(op, part, element) : !part->name.size)
            return false;
    }
    return true;
}

bool hbr_info_decode_base64(hbr_op *op, hbr_bytes *text)
{
    char *bytes = hbr_arena_alloc(get_arena(op), text->size + 1);
    size_t size = 0;
    if (!bytes || !hbr_base64_decode(*text, bytes, &size))
        return false;
    *text = hbr_mem(bytes, size);
    return true;
}

hbr_bytes hbr_info_name(const hbr_info *info)
{
    return (info ? info : &EMPTY_INFO)->name;
}

const hbr_attribute *hbr_info_attributes(const hbr_info *info, size_t *count)
{
    if (count)
        *count = info ? info->attribute_count : 0;
    return info ? info->attributes : NULL;
}

hbr_bytes hbr_info_get(const hbr_info *info, const char *name)
{
    for (size_t i = 0; info && name && i < info->attribute_count; i++) {
        if (strcmp(info->attributes[i].name, name) == 0)
            return info->attributes[i].value;
    }
    return hbr_mem(NULL, 0);
}

size_t hbr_info_count(const hbr_info *info)
{
    return info ? info->part_count : 0;
}

const hbr_info *hbr_info_part(const hbr_info *info, size_t index)
{
    return index < hbr_info_count(info) ? &info->parts[index] : NULL;
}

const hbr_info *hbr_info_find(const hbr_info *info, const char *name)
{
    for (size_t i = 0; name && i < hbr_info_count(info); i++) {
        if (hbr_bytes_equal(info->parts[i].name, hbr_str(name)))
            return &info->parts[i];
    }
    return NULL;
}
