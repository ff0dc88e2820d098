#include "cache/migrate/adaptive_group.h"

enum {
    INITIAL_LIMIT = 2,
    MIN_SLOW_LIMIT = 64,         /* A distant server is slow at any concurrency. */
    MAX_BYTES = 4 * 1024 * 1024, /* Several copies of each value are in memory at once. */
    MAX_SAMPLES = 64
};
#define MAX_LATENCY_US (500 * HBR_MS)

void hbr_adaptive_group_update(hbr_adaptive_group *group, size_t max_running)
{
    int64_t limit = hbr_min((int64_t)max_running, INITIAL_LIMIT + (int64_t)group->extra_count);
    if (group->mean_size)
        limit = hbr_min(limit, MAX_BYTES / (int64_t)group->mean_size);
    group->tasks.max_running = (size_t)hbr_max(1, limit);
}

void hbr_adaptive_group_add_sample(hbr_adaptive_group *group, int64_t started_at, size_t size,
                                   bool has_failed)
{
    const int64_t timeout_us = group->tasks.parent->loop->options->timeout;
    const bool is_slow = hbr_now() - started_at > hbr_min(timeout_us / 8, MAX_LATENCY_US);
    if (has_failed)
        group->extra_count /= 2;
    else if (is_slow && group->extra_count > MIN_SLOW_LIMIT)
        group->extra_count--;
    else if (group->extra_count < 2 * (group->tasks.running_count + 1))
        group->extra_count++;
    if (size) {
        group->sample_count += group->sample_count < MAX_SAMPLES;
        group->mean_size =
            (group->mean_size * (group->sample_count - 1) + size) / group->sample_count;
    }
}
