/* Decides from the scanned cells of a row which cleanup it needs. */
#ifndef HBR_CACHE_HBASE_SWEEP_CLASSIFY_H
#define HBR_CACHE_HBASE_SWEEP_CLASSIFY_H

#include "cache/hbase/sweep/cleanup.h"

typedef struct hbr_classifier {
    hbr_scanned_header defaults; /* Its `table`, `counts` and `cutoff_ms` apply to every row. */
    int64_t visible_before_ms;   /* Writes with earlier timestamps were visible to the scans. */
    hbr_list *cleanups;          /* Receives the results, through their tasks' `sibling`. */
    bool is_out_of_memory;
} hbr_classifier;

/*
 * Classifies a row that passed hbr_filter_sweepable. Returns false if the scan returned no header:
 * the row is then a live string with stale cells, or not a key.
 */
bool hbr_classify_row(hbr_classifier *classifier, const hbr_row *row);

/* Classifies a row that passed hbr_filter_columnless_rows. */
void hbr_classify_string_row(hbr_classifier *classifier, const hbr_row *row);

#endif
