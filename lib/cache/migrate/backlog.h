/* The keys that a mirror has yet to copy to its secondary, in the background. Loop owner only. */
#ifndef HBR_CACHE_MIGRATE_BACKLOG_H
#define HBR_CACHE_MIGRATE_BACKLOG_H

#include "cache/core/backend.h"
#include "cache/migrate/adaptive_group.h"
#include "util/map.h"

typedef struct hbr_backlog {
    hbr_loop *loop;
    hbr_backend *primary, *secondary;
    /* All zeros initially, and in the child of a fork. */
    struct {
        hbr_map keys;
        hbr_list waiting;
        hbr_list flushes; /* Tables whose keys in the secondary are being added. */
        size_t bytes;
        hbr_buffer name; /* Scratch. */
        hbr_task task;   /* Runs while there are keys or flushes. */
        hbr_call call;   /* Makes closing wait for `task`. */
        hbr_adaptive_group attempts;
        bool has_call, has_warned;
        unsigned retry_count;
        int64_t last_success_at;
        int64_t write_count, failure_count, missed_count;
    } run;
} hbr_backlog;

/* Records that `key` may have changed in the primary. It copies its arguments. */
void hbr_backlog_add(hbr_backlog *backlog, const char *table, hbr_bytes key, bool may_have_columns);

/*
 * The same for every key that the secondary has in `table`, after a FLUSHDB. Sending that command
 * to the secondary instead could delete a key that was written after it.
 */
void hbr_backlog_add_table(hbr_backlog *backlog, const char *table);

/* Counts a write to `table` that the secondary may lack. Warns once until the backlog drains. */
void hbr_backlog_count_missed(hbr_backlog *backlog, const char *table, const hbr_error *error);

/* Frees an empty backlog. */
void hbr_backlog_release(hbr_backlog *backlog);

#endif
