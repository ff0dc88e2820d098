#include "cache/core/key.h"

hbr_field *hbr_key_find_field(const hbr_key *key, hbr_bytes name)
{
    hbr_map_entry *entry = hbr_map_find(&key->fields_by_name, name);
    return entry ? HBR_CONTAINER_OF(entry, hbr_field, entry) : NULL;
}

hbr_field *hbr_key_find_or_add_field(hbr_key *key, hbr_bytes name)
{
    hbr_field *field = hbr_key_find_field(key, name);
    if (field)
        return field;
    field = hbr_arena_alloc(&key->arena, sizeof *field);
    if (field) {
        *field = (hbr_field){.entry.key = name};
        hbr_map_add(&key->fields_by_name, &field->entry);
        hbr_list_append(&key->fields, &field->link);
    }
    return field;
}

void hbr_key_load_field(hbr_key *key, hbr_bytes name, hbr_bytes value)
{
    hbr_field *field = hbr_key_find_or_add_field(key, name);
    if (field) {
        field->value = value;
        field->is_present = true;
    }
}

void hbr_key_reset(hbr_key *key, hbr_key_type type)
{
    key->type = type;
    key->value = hbr_str("");
    key->field_count = 0;
    key->fields = (hbr_list){0};
    hbr_map_release(&key->fields_by_name, NULL);
    key->has_next_page = false;
    key->replaces_columns = hbr_types[type].has_columns;
}

static void clear_key(hbr_key *key)
{
    hbr_key_reset(key, HBR_KEY_NONE);
    key->expire_at = HBR_NO_EXPIRY;
}

void hbr_key_release(hbr_key *key)
{
    clear_key(key);
    hbr_buffer_release(&key->edited);
    hbr_arena_release(&key->arena);
}

void hbr_key_expire(hbr_key *key, int64_t now)
{
    if (key->type == HBR_KEY_NONE || key->expire_at < now)
        clear_key(key);
}

void hbr_key_remove(hbr_key *key)
{
    clear_key(key);
    key->change_count++;
}

void hbr_key_set_expiry(hbr_key *key, int64_t expire_at)
{
    key->expire_at = expire_at;
    key->change_count++;
}

const hbr_bytes *hbr_key_get_field(const hbr_key *key, hbr_bytes name)
{
    const hbr_field *field = hbr_key_find_field(key, name);
    return field && field->is_present ? &field->value : NULL;
}
