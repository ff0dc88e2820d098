/* The sweep's cells in a table's metadata row. Times are the cluster's, in Unix milliseconds. */
#ifndef HBR_CACHE_HBASE_SWEEP_LEASE_H
#define HBR_CACHE_HBASE_SWEEP_LEASE_H

#include "cache/hbase/table/table.h"

#define HBR_LEASE_COLUMN HBR_METADATA_FAMILY ":lease"

typedef struct hbr_lease {
    uint64_t owner;
    int64_t expire_at_ms;
    hbr_bytes next_row; /* Where the pass resumes; empty between passes. */
} hbr_lease;

/* A cell that is absent or malformed reads as zeros. */
typedef struct hbr_sweep_record {
    hbr_lease lease;
    hbr_bytes lease_cell;
    int64_t last_sweep_ms; /* When the last pass ended. */
} hbr_sweep_record;

/* A get of the record and the settings. NULL without memory. */
hbr_op *hbr_op_get_sweep_record(const hbr_table *table);

/* Decodes the result of that `get`, whose bytes it borrows. False if there are no settings. */
bool hbr_sweep_record_decode(hbr_sweep_record *record, const hbr_op *get);

/* These add a cell to `put`, a write to the metadata row or NULL. */
void hbr_sweep_record_add_lease(hbr_op *put, const hbr_lease *lease);
void hbr_sweep_record_add_last_sweep(hbr_op *put, int64_t time_ms);

#endif
