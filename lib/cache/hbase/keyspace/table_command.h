/* What the operations that run a command on a whole table share. */
#ifndef HBR_CACHE_HBASE_KEYSPACE_TABLE_COMMAND_H
#define HBR_CACHE_HBASE_KEYSPACE_TABLE_COMMAND_H

#include "cache/hbase/sweep/iterator.h"
#include "cache/hbase/table/table.h"

/* The first member of such an operation's state. */
typedef struct hbr_table_command {
    const hbr_command *command;
    hbr_hbase_backend *hbase;
    hbr_table *table; /* Set by hbr_table_command_load. */
    hbr_step_fn *next_step;
    hbr_reply *reply;

    /* Set these before hbr_table_command_scan_keys. */
    hbr_page_fn *handle_page;
    hbr_key_type type; /* HBR_KEY_NONE for any. */
    hbr_bytes row_prefix, start_row;
    int64_t row_limit; /* 0 for none. */

    hbr_row_iterator iterator;
    int64_t now_ms;
    /* A read-only gateway cannot sample rows, and an old one cannot compare expiry times either. */
    enum {
        HBR_KEY_SCAN_SAMPLED,
        HBR_KEY_SCAN_FILTERED,
        HBR_KEY_SCAN_UNFILTERED
    } scan_mode;
} hbr_table_command;

extern const hbr_op_kind hbr_listing_kind, hbr_flush_kind, hbr_info_kind;

/* Runs `next_step` once the table is loaded, or fails `op`. */
void hbr_table_command_load(hbr_op *op, hbr_step_fn *next_step);

/* Opens `iterator` on the headers of the live keys, and fetches the first page. */
hbr_step_fn hbr_table_command_scan_keys;

/* Sets `*key` from a scanned `row`. Returns false unless that is a live key of `type`. */
bool hbr_table_command_get_key(const hbr_table_command *state, const hbr_row *row, hbr_bytes *key);

/* Finishes `op` with `reply`, which is NULL if memory ran out. */
void hbr_table_command_finish(hbr_op *op, hbr_reply *reply);

#endif
