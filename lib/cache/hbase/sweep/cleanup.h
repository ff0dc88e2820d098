/*
 * A cleanup is the sweep's operation on one row. It ends as HBR_OK, as HBR_CONDITION_FAILED if the
 * row is left for a later pass, or with a failure that persisted through its retries. Functions
 * that return an operation return NULL without memory.
 */
#ifndef HBR_CACHE_HBASE_SWEEP_CLEANUP_H
#define HBR_CACHE_HBASE_SWEEP_CLEANUP_H

#include "cache/hbase/table/table.h"

#include <hbrest/upkeep.h>

/* A row's header as a scan returned it, at least a millisecond before the cleanup starts. */
typedef struct hbr_scanned_header {
    hbr_table *table;
    hbr_sweep_counts *counts; /* Where the cleanup counts what it has removed. */
    int64_t cutoff_ms; /* What was written or expired before this is past the grace period. */
    hbr_bytes cell;    /* Empty for a type with a value, which the scan's filter omits. */
    int64_t timestamp;
    bool is_deleted, has_columns;
    bool is_recent; /* Another write with the same timestamp may not have been visible yet. */
} hbr_scanned_header;

/* Removes the row of a deleted or expired key. */
hbr_op *hbr_op_remove_row(const hbr_scanned_header *scanned, hbr_bytes row);

/* Clears stale cells from a live key's row. List them, with their timestamps, with
 * hbr_op_add_raw_cell. */
hbr_op *hbr_op_trim_row(const hbr_scanned_header *scanned, hbr_bytes row);

/* Clears the stale cells with timestamps up to `max_timestamp`, without naming their columns. */
hbr_op *hbr_op_rewrite_row(const hbr_scanned_header *scanned, hbr_bytes row, int64_t max_timestamp);

/* The rest is for implementing those three, whose state starts with this struct. */
typedef struct hbr_cleanup {
    hbr_scanned_header scanned;
    unsigned failure_count;
} hbr_cleanup;

hbr_op *hbr_cleanup_new(const hbr_op_kind *kind, const hbr_scanned_header *scanned, hbr_bytes row);

static inline const hbr_scanned_header *hbr_cleanup_get_scanned(const hbr_op *op)
{
    return &((const hbr_cleanup *)op->state)->scanned;
}

/* If `child` has failed: frees it, restarts or fails `op`, and returns true. */
bool hbr_cleanup_retry_if_failed(hbr_op *op, hbr_op *child);

/* Requests on the row of `op`: a get of its header, and a delete of its data family. */
hbr_op *hbr_cleanup_new_header_get(const hbr_op *op);
hbr_op *hbr_cleanup_new_family_delete(const hbr_op *op, int64_t max_timestamp);

/* Returns the header cell that `get` read, decoded in `*header`, or NULL if it has changed. */
const hbr_cell *hbr_cleanup_find_unchanged_header(const hbr_op *op, const hbr_op *get,
                                                  hbr_header *header);

#endif
