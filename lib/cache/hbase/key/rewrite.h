/*
 * On a table with a maximum TTL, compaction removes a cell twice that maximum after its timestamp.
 * A hash that is kept alive therefore has its old fields written again, a page at a time.
 */
#ifndef HBR_CACHE_HBASE_KEY_REWRITE_H
#define HBR_CACHE_HBASE_KEY_REWRITE_H

#include "cache/hbase/table/table.h"

typedef enum hbr_rewrite_urgency {
    HBR_REWRITE_NOT_NEEDED,
    HBR_REWRITE_SOON,    /* In the background, so that no later extension has to wait. */
    HBR_REWRITE_REQUIRED /* Before the new expiry may be stored. */
} hbr_rewrite_urgency;

/* For a hash whose stored header is `header`, and whose expiry is to become `expire_at`. */
hbr_rewrite_urgency hbr_rewrite_get_urgency(const hbr_settings *settings, const hbr_header *header,
                                            int64_t expire_at);

/*
 * Starts a rewrite of the hash in `row_key`, unless one is running. `waiter` is notified of its
 * progress and its end, never from this call. If `waiter` is NULL the rewrite may be left out.
 * Returns false if no rewrite is running, which with a waiter means that memory ran out.
 */
bool hbr_rewrite_start(hbr_table *table, hbr_bytes row_key, hbr_table_waiter *waiter);

void hbr_table_free_rewrites(hbr_table *table);

#endif
