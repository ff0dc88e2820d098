#include "cache/hbase/format/header.h"

enum {
    FIXED_SIZE = HBR_HEADER_PREFIX_SIZE + 8 * HBR_HEADER_ID_COUNT
};

bool hbr_header_decode(hbr_header *header, hbr_bytes cell)
{
    if (cell.size < FIXED_SIZE || cell.data[0] != HBR_FORMAT ||
        (unsigned char)cell.data[1] >= HBR_KEY_TYPE_COUNT)
        return false;
    *header = (hbr_header){.type = (hbr_key_type)cell.data[1],
                           .expire_at = (int64_t)hbr_load_be64(cell.data + 2)};
    const hbr_type *type = &hbr_types[header->type];
    const size_t value_offset = FIXED_SIZE + type->metadata_size;
    if (cell.size < value_offset || (cell.size > value_offset && !type->has_value))
        return false;
    for (size_t i = 0; i < HBR_HEADER_ID_COUNT; i++)
        header->ids[i] = hbr_load_be64(cell.data + HBR_HEADER_PREFIX_SIZE + 8 * i);
    if (type->has_columns) {
        header->field_count = hbr_load_be64(cell.data + FIXED_SIZE);
        header->oldest_field_ms = (int64_t)hbr_load_be64(cell.data + FIXED_SIZE + 8);
    }
    header->value = hbr_bytes_skip(cell, value_offset);
    return header->expire_at >= 0 && header->oldest_field_ms >= 0 &&
           header->field_count <= INT64_MAX;
}

size_t hbr_header_get_size(const hbr_header *header)
{
    const hbr_type *type = &hbr_types[header->type];
    return FIXED_SIZE + type->metadata_size + (type->has_value ? header->value.size : 0);
}

void hbr_header_encode_prefix(char cell[HBR_HEADER_PREFIX_SIZE], hbr_key_type type,
                              int64_t expire_at)
{
    cell[0] = HBR_FORMAT;
    cell[1] = (char)type;
    hbr_store_be64(cell + 2, (uint64_t)expire_at);
}

void hbr_header_encode(char *cell, const hbr_header *header)
{
    const hbr_type *type = &hbr_types[header->type];
    hbr_header_encode_prefix(cell, header->type, header->expire_at);
    for (size_t i = 0; i < HBR_HEADER_ID_COUNT; i++)
        hbr_store_be64(cell + HBR_HEADER_PREFIX_SIZE + 8 * i, header->ids[i]);
    if (type->has_columns) {
        hbr_store_be64(cell + FIXED_SIZE, header->field_count);
        hbr_store_be64(cell + FIXED_SIZE + 8, (uint64_t)header->oldest_field_ms);
    }
    if (type->has_value && header->value.size)
        memcpy(cell + FIXED_SIZE + type->metadata_size, header->value.data, header->value.size);
}

void hbr_header_assign_ids(hbr_header *header, const hbr_header *previous, hbr_random *random)
{
    header->ids[2] = previous ? previous->ids[1] : 0;
    header->ids[1] = previous ? previous->ids[0] : HBR_ID_NO_HEADER;
    do
        header->ids[0] = hbr_random_next(random);
    while (header->ids[0] <= HBR_ID_NO_HEADER);
}

void hbr_add_escaped(hbr_buffer *buffer, hbr_bytes bytes)
{
    if (hbr_is_reserved(bytes))
        hbr_buffer_add_text(buffer, HBR_ESCAPE);
    hbr_buffer_add(buffer, bytes);
}

void hbr_add_row_key(hbr_buffer *buffer, hbr_bytes key)
{
    if (key.size)
        hbr_add_escaped(buffer, key);
    else
        hbr_buffer_add_text(buffer, HBR_ESCAPE);
}

hbr_bytes hbr_unescape(hbr_bytes stored)
{
    const hbr_bytes escape = HBR_LITERAL(HBR_ESCAPE);
    return hbr_bytes_starts_with(stored, escape) ? hbr_bytes_skip(stored, escape.size) : stored;
}

bool hbr_decode_qualifier(hbr_bytes *field, hbr_bytes qualifier)
{
    *field = hbr_unescape(qualifier);
    return hbr_is_reserved(*field) == (field->size != qualifier.size);
}

bool hbr_decode_row_key(hbr_bytes *key, hbr_bytes row)
{
    return hbr_decode_qualifier(key, row) || !key->size;
}
