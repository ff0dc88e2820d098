/* The writes that store a key's new state. */
#ifndef HBR_CACHE_HBASE_KEY_COMMIT_H
#define HBR_CACHE_HBASE_KEY_COMMIT_H

#include "cache/hbase/key/row_snapshot.h"

typedef struct hbr_commit {
    const hbr_row_snapshot *snapshot; /* It has all columns if `key` replaces them. */
    const hbr_key *key;
    int64_t evaluated_at_ms, read_at_ms; /* In the cluster's time. */
    int64_t deadline;                    /* Of the commands' callers, by hbr_now(). */
} hbr_commit;

/*
 * Appends hbr_op_cas operations to `writes` by their `sibling`, to be run in order while they
 * succeed. Only the last changes what commands see. Returns false if memory ran out.
 */
bool hbr_commit_build_writes(const hbr_commit *commit, hbr_list *writes);

#endif
