/*
 * One attempt to make a key in the target equal to its source: read the source, write the target,
 * and read the source again. Attempts of several processes may overtake each other, but the one
 * whose write is applied last then sees whether it is stale. Loop owner only.
 */
#ifndef HBR_CACHE_MIGRATE_SYNC_H
#define HBR_CACHE_MIGRATE_SYNC_H

#include "cache/migrate/key_copy.h"

/*
 * Set `task.ops` with hbr_sync_start as its `start`, and the next three members. For an unsupported
 * key on either side, the task succeeds with `copy->state.is_unsupported` set.
 */
typedef struct hbr_sync {
    hbr_task task;
    hbr_key_copy *copy;
    hbr_table_ref source, target;

    bool has_converged; /* Otherwise the target may be stale, and needs another attempt. */
    hbr_fingerprint last_state;
} hbr_sync;

void hbr_sync_start(hbr_task *task);

#endif
