/* Waiting for a table's settings and clock, as a step of an operation. */
#ifndef HBR_CACHE_HBASE_TABLE_AWAIT_H
#define HBR_CACHE_HBASE_TABLE_AWAIT_H

#include "cache/hbase/table/table.h"

/* Ends as HBR_OK once the table `name` can be used. NULL without memory. */
hbr_op *hbr_op_await_table(hbr_hbase_backend *hbase, const char *name);

/* The table that `await` has found, which lasts as long as its backend. */
hbr_table *hbr_await_get_table(const hbr_op *await);

#endif
