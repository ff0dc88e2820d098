/*
 * A task group for keys, whose concurrency limit adapts: high enough for requests to be batched,
 * and low enough to keep latency and memory small. Loop owner only.
 */
#ifndef HBR_CACHE_MIGRATE_ADAPTIVE_GROUP_H
#define HBR_CACHE_MIGRATE_ADAPTIVE_GROUP_H

#include "loop/task.h"

/* Zero it, set the members of `tasks` other than `max_running`, and update it once. */
typedef struct hbr_adaptive_group {
    hbr_task_group tasks;
    size_t extra_count; /* By how much the limit exceeds the initial one. */
    size_t sample_count, mean_size;
} hbr_adaptive_group;

/* Sets the limit from the samples so far, to at most `max_running`. */
void hbr_adaptive_group_update(hbr_adaptive_group *group, size_t max_running);

/* Records a child that has ended. `size` is the memory that its key took, or 0 if unknown. */
void hbr_adaptive_group_add_sample(hbr_adaptive_group *group, int64_t started_at, size_t size,
                                   bool has_failed);

static inline bool hbr_adaptive_group_is_full(const hbr_adaptive_group *group)
{
    return hbr_task_group_count(&group->tasks) >= group->tasks.max_running;
}

#endif
