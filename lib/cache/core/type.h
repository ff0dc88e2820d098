/* The data types of keys. Code outside a type's own file in command/ asks this table about them. */
#ifndef HBR_CACHE_CORE_TYPE_H
#define HBR_CACHE_CORE_TYPE_H

#include "util/bytes.h"

/* The values are those of the header's type byte. */
typedef enum hbr_key_type {
    HBR_KEY_NONE = 0,
    HBR_KEY_STRING = 1,
    HBR_KEY_HASH = 2
} hbr_key_type;

#define HBR_KEY_TYPE_COUNT 3

typedef struct hbr_type {
    const char *name;     /* As TYPE replies it. */
    bool has_value;       /* The header ends with the key's value, so it can be large. */
    bool has_columns;     /* The row's other columns belong to the key. Otherwise they are stale. */
    size_t metadata_size; /* The bytes between the header's write ids and its value. */

    /*
     * For copying a whole key; NULL and 0 for HBR_KEY_NONE. `DUMP key` replies with the value if
     * `has_value`, and otherwise with an array of `element_width` strings for each element.
     * `RESTORE key strings...` sets that value, or adds any number of those elements.
     */
    const char *dump_command, *restore_command;
    size_t element_width;
} hbr_type;

/* Indexed by hbr_key_type. */
extern const hbr_type hbr_types[HBR_KEY_TYPE_COUNT];

/* Sets `*type` from a name in any letter case, "none" included. Returns false if it is unknown. */
bool hbr_type_find(hbr_bytes name, hbr_key_type *type);

static inline const char *hbr_key_type_get_name(hbr_key_type type)
{
    return hbr_types[type].name;
}

#endif
