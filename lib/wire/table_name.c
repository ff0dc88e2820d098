#include "wire/table_name.h"

#include "util/error.h"
#include "wire/url.h"

hbr_status hbr_table_validate_name(const char *table, hbr_error *error)
{
    if (hbr_table_is_valid(hbr_str(table)))
        return HBR_OK;
    return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_ARGUMENT,
                    "'%.100s' is not a table name: use name or namespace:name, made of letters, "
                    "digits and _ (a name also takes - and . after its first character)",
                    table);
}

const char *hbr_table_get_short_name(const char *table)
{
    const hbr_bytes default_prefix = HBR_LITERAL("default:");
    const bool is_default = hbr_bytes_starts_with(hbr_str(table), default_prefix) &&
                            !strchr(table + default_prefix.size, ':');
    return is_default ? table + default_prefix.size : table;
}
