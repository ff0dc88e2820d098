/*
 * The sweep. A pass scans the table segment by segment, and runs the cleanups that it finds
 * concurrently. Loop owner only.
 */
#ifndef HBR_CACHE_HBASE_SWEEP_SWEEP_H
#define HBR_CACHE_HBASE_SWEEP_SWEEP_H

#include "cache/hbase/sweep/cleanup.h"

/* How far a pass has advanced. All zeros is the start of the table. */
typedef struct hbr_sweep_position {
    hbr_buffer next_row;  /* The first row that has not been scanned. */
    hbr_buffer split_key; /* The end of its segment; empty for the end of the table. */
    bool is_in_segment, is_at_end;
    uint32_t segment_rows; /* The target size of the next segment. */
} hbr_sweep_position;

/* Frees the memory of `position` and sets it to the start of the table. */
void hbr_sweep_position_reset(hbr_sweep_position *position);

/* It must outlive its operations. Set the members above the blank line, and zero the rest. */
typedef struct hbr_sweep {
    hbr_table *table;
    int64_t grace_ms;
    size_t max_running_cleanups;
    size_t max_scan_rows; /* For each hbr_op_sweep_scan. */

    hbr_sweep_counts counts;
    hbr_sweep_position position;
} hbr_sweep;

/* Returns `grace_ms`, or the longer minimum that the table requires. */
int64_t hbr_sweep_get_grace_ms(const hbr_sweep *sweep);

/* Refuses the sweep of a table whose clock is not the cluster's. */
hbr_status hbr_sweep_check_clock(const hbr_table *table, hbr_error *error);

/* Advances the sweep's position, and appends operations to `cleanups`. NULL without memory. */
hbr_op *hbr_op_sweep_scan(hbr_sweep *sweep, hbr_list *cleanups);

/* Sweeps on for `max_scans` scans, or to the end of the table. NULL without memory. */
hbr_op *hbr_op_sweep_pass(hbr_sweep *sweep, size_t max_scans);

/* Starts the background sweep unless it is running or disabled. Call it after each table load. */
void hbr_background_sweep_start(hbr_table *table);

/* Stops and frees the table's `background_sweep`, if it has one. */
void hbr_background_sweep_free(hbr_table *table);

/* Returns what this handle's background sweep has removed from `table`. */
hbr_sweep_counts hbr_background_sweep_get_counts(const hbr_table *table);

#endif
