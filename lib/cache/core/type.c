#include "cache/core/type.h"

const hbr_type hbr_types[HBR_KEY_TYPE_COUNT] = {
    [HBR_KEY_NONE] = {.name = "none"},
    [HBR_KEY_STRING] = {.name = "string",
                        .has_value = true,
                        .dump_command = "GET",
                        .restore_command = "SET",
                        .element_width = 1},
    [HBR_KEY_HASH] = {.name = "hash",
                      .has_columns = true,
                      .metadata_size = 16,
                      .dump_command = "HGETALL",
                      .restore_command = "HSET",
                      .element_width = 2},
};

bool hbr_type_find(hbr_bytes name, hbr_key_type *type)
{
    for (size_t i = 0; i < HBR_KEY_TYPE_COUNT; i++) {
        if (hbr_bytes_equal_ignore_case(name, hbr_types[i].name)) {
            *type = (hbr_key_type)i;
            return true;
        }
    }
    return false;
}
