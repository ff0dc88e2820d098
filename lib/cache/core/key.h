/* The state of one key, as commands see and change it. It knows nothing of storage. */
#ifndef HBR_CACHE_CORE_KEY_H
#define HBR_CACHE_CORE_KEY_H

#include "cache/core/type.h"
#include "util/arena.h"
#include "util/buffer.h"
#include "util/list.h"
#include "util/map.h"

#define HBR_NO_EXPIRY INT64_MAX

typedef struct hbr_field {
    hbr_map_entry entry; /* Its key is the field's name. */
    hbr_link link;
    hbr_bytes value;
    bool is_present;
    bool is_dirty; /* A command set or removed it. */
} hbr_field;

/*
 * To evaluate commands, zero one, set the first four members and load the fields that they need.
 * Bytes are borrowed from the loader and from the commands' arguments, or live in the arena.
 */
typedef struct hbr_key {
    hbr_key_type type;
    int64_t expire_at; /* Unix milliseconds; the key is alive until that millisecond has passed. */
    hbr_bytes value;
    uint64_t field_count;

    /* The fields that were loaded or changed, in no order. Other planned ones are absent. */
    hbr_list fields;
    hbr_map fields_by_name;

    /* For HSCAN: when only a page of fields was loaded, the name at which the next page starts. */
    bool has_next_page;
    hbr_bytes next_page;

    /* The number of changes that commands have made. Expiry is not a change. */
    size_t change_count;
    /* A key with columns was created, so `fields` has all of them and stored ones are stale. */
    bool replaces_columns;

    hbr_arena arena;   /* If it has failed, the state must be discarded. */
    hbr_buffer edited; /* Holds `value` once it has been changed in place. */
} hbr_key;

void hbr_key_load_field(hbr_key *key, hbr_bytes name, hbr_bytes value);

/* The field's record, present or not; NULL if it was neither loaded nor changed. */
hbr_field *hbr_key_find_field(const hbr_key *key, hbr_bytes name);

void hbr_key_release(hbr_key *key);

/* The rest is for commands. If memory runs out, `arena` fails. */

/* Makes `key` absent if its `expire_at` is before `now`. */
void hbr_key_expire(hbr_key *key, int64_t now);

void hbr_key_remove(hbr_key *key);
void hbr_key_set_expiry(hbr_key *key, int64_t expire_at);

/* Makes `key` an empty one of `type`, keeping its expiry. The caller counts the change. */
void hbr_key_reset(hbr_key *key, hbr_key_type type);

/* The value of field `name` if it is present, or NULL. */
const hbr_bytes *hbr_key_get_field(const hbr_key *key, hbr_bytes name);

/* The record of field `name`, which is added as absent if necessary. NULL without memory. */
hbr_field *hbr_key_find_or_add_field(hbr_key *key, hbr_bytes name);

#endif
