/*
 * Reads the whole state of one key from one table, and writes it to another. Each operation is
 * atomic, and is one run of the task. Freeing the task frees the value, but keeps the other
 * members, and it can be used again. Loop owner only.
 */
#ifndef HBR_CACHE_MIGRATE_KEY_COPY_H
#define HBR_CACHE_MIGRATE_KEY_COPY_H

#include "cache/command/child_job.h"

/* Enough of a key's state to compare it with another. */
typedef struct hbr_fingerprint {
    hbr_key_type type;   /* HBR_KEY_NONE if it is absent or unsupported. */
    bool is_unsupported; /* Its type is not the cache's, or it is a hash with field TTLs. */
    int64_t expire_at;   /* By its own backend's clock, or HBR_NO_EXPIRY. */
    uint64_t digest;     /* Of the value or the elements. */
} hbr_fingerprint;

static inline bool hbr_fingerprint_exists(const hbr_fingerprint *fingerprint)
{
    return fingerprint->type != HBR_KEY_NONE || fingerprint->is_unsupported;
}

bool hbr_fingerprint_equal(const hbr_fingerprint *a, const hbr_fingerprint *b);

typedef enum hbr_write_mode {
    HBR_WRITE_REPLACE,        /* Unless the existing key is unsupported. */
    HBR_WRITE_IF_NEW,         /* See hbr_job's if_never_written. */
    HBR_WRITE_DRY_RUN,        /* Only check the limits. */
    HBR_WRITE_DRY_RUN_REPLACE /* Also check that the existing key is supported. */
} hbr_write_mode;

/* Set the members above the blank line, and zero the rest. */
typedef struct hbr_key_copy {
    hbr_bytes key;
    bool may_have_columns; /* A prediction that saves a request. */

    hbr_fingerprint state;   /* Of the last read. */
    hbr_table_limits limits; /* Of the table that was read. */
    size_t size, max_size;   /* Roughly the memory of the last read, and of the largest. */
    bool is_kept;            /* HBR_WRITE_IF_NEW did not write. */
    char unsupported_type[32];

    hbr_task task;
    hbr_child_job child;
    hbr_table_ref table;
    hbr_write_mode mode;
    hbr_reply *reply;
    const hbr_reply *content; /* The value or the elements, within `reply`. */
    hbr_arena arena;
    hbr_bytes initial_memory[14];
} hbr_key_copy;

/* Each of these spawns the task under `parent`. */

void hbr_key_copy_read(hbr_key_copy *copy, hbr_task *parent, hbr_table_ref table,
                       hbr_task_done_fn *done, void *arg);

/* Sets only `state.type` and `state.is_unsupported`, without reading the value or field TTLs. */
void hbr_key_copy_read_type(hbr_key_copy *copy, hbr_task *parent, hbr_table_ref table,
                            hbr_task_done_fn *done, void *arg);

/*
 * Writes what was last read, which must be supported, and frees the value. If that would replace
 * an unsupported key, it writes nothing and sets `state.is_unsupported`.
 */
void hbr_key_copy_write(hbr_key_copy *copy, hbr_task *parent, hbr_table_ref table,
                        hbr_write_mode mode, hbr_task_done_fn *done, void *arg);

/* Converts `expire_at` from the clock of the table `from` to that of `to`. */
int64_t hbr_convert_expire_at(int64_t expire_at, const hbr_table_limits *from,
                              const hbr_table_limits *to);

/* Unlike hbr_task_fail, this keeps the status after a write, which is safe to repeat here. */
static inline void hbr_task_finish_as(hbr_task *task, const hbr_error *result)
{
    hbr_task_set_result(task, result);
    hbr_task_finish(task, task->status);
}

#endif
