/* Table names, which every backend takes in HBase's form. */
#ifndef HBR_WIRE_TABLE_NAME_H
#define HBR_WIRE_TABLE_NAME_H

#include <hbrest/common.h>

/* Returns HBR_REFUSED and sets `error` if `table` is not a valid table name. */
hbr_status hbr_table_validate_name(const char *table, hbr_error *error);

/* A table's name without the default namespace. */
const char *hbr_table_get_short_name(const char *table);

#endif
