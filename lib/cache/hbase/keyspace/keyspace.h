/* The commands on a whole table: SCAN, KEYS, DBSIZE, FLUSHDB, PING and INFO. Loop owner only. */
#ifndef HBR_CACHE_HBASE_KEYSPACE_KEYSPACE_H
#define HBR_CACHE_HBASE_KEYSPACE_KEYSPACE_H

#include "cache/hbase/sweep/sweep.h"

/* The `start` and `abort` of hbr_backend_ops, for a job of HBR_SCOPE_TABLE. */
void hbr_table_command_start(hbr_hbase_backend *hbase, hbr_job *job);
void hbr_table_command_abort(hbr_hbase_backend *hbase, hbr_job *job, const hbr_error *error);

#endif
