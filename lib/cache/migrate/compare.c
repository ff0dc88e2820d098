#include "cache/migrate/compare.h"

#include "cache/migrate/deletion_limit.h"
#include "cache/migrate/sync.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MAX_REPAIR_ATTEMPTS = 20,
    DETAIL_BYTES = 64
};
#define MIN_STABLE_US HBR_SECOND /* No write takes longer to pass through a healthy mirror. */
#define MAX_COMPARISON_US (4 * HBR_SECOND)

static const hbr_retry_policy RECHECK_POLICY = {.max_attempts = HBR_UNLIMITED_ATTEMPTS,
                                                .base_delay_us = 200 * HBR_MS,
                                                .max_delay_us = 750 * HBR_MS};

typedef struct comparison {
    hbr_item item;
    hbr_fingerprint source, target; /* As last read. */
    hbr_table_limits source_limits;
    unsigned recheck_count, repair_count;
    int64_t first_compared_at, last_changed_at; /* 0 until both sides have been read. */
    bool has_target_changed;
    char detail[DETAIL_BYTES];
    hbr_sync sync;
} comparison;

/* Always returns true. */
static bool set_detail(comparison *key, const char *detail)
{
    (void)snprintf(key->detail, sizeof key->detail, "%s", detail);
    return true;
}

static bool do_expiries_differ(comparison *key, const hbr_table_limits *target_limits)
{
    const int64_t source =
        hbr_convert_expire_at(key->source.expire_at, &key->source_limits, target_limits);
    const int64_t target = key->target.expire_at;
    if (source == target)
        return false;
    /* In a table with a maximum TTL, a key without a TTL is given the maximum. */
    if (source == HBR_NO_EXPIRY)
        return !target_limits->max_ttl_ms && set_detail(key, "only one side has a TTL");
    if (target == HBR_NO_EXPIRY)
        return !key->source_limits.max_ttl_ms && set_detail(key, "only one side has a TTL");
    const int64_t difference_ms = imaxabs(source - target);
    (void)snprintf(key->detail, sizeof key->detail, "the deadlines differ by %" PRId64 " ms",
                   difference_ms);
    return difference_ms > key->item.run->settings.tolerance_ms;
}

/* If they differ, it sets `key->detail`. */
static bool do_sides_differ(comparison *key, const hbr_table_limits *target_limits)
{
    const hbr_fingerprint *source = &key->source, *target = &key->target;
    if (hbr_fingerprint_exists(source) != hbr_fingerprint_exists(target))
        return set_detail(key, hbr_fingerprint_exists(source) == key->item.run->is_from_table
                                   ? "only in the table"
                                   : "only in Redis");
    if (source->type != target->type)
        return set_detail(key, "the types differ");
    if (source->digest != target->digest)
        return set_detail(key, hbr_types[source->type].has_value ? "the values differ"
                                                                 : "the fields differ");
    return do_expiries_differ(key, target_limits);
}

static void finish_with_note(comparison *key, hbr_migration_note note, uint64_t *count)
{
    hbr_item_add_note(&key->item, note, key->detail);
    hbr_item_finish(&key->item, count);
}

static void handle_repair(hbr_task *sync, void *arg)
{
    comparison *key = arg;
    if (hbr_item_handle_failure(&key->item, sync))
        return;
    if (key->sync.has_converged)
        finish_with_note(key, HBR_NOTE_REPAIRED, &key->item.run->counts.repaired);
    else if (++key->repair_count < MAX_REPAIR_ATTEMPTS)
        hbr_task_spawn(&key->item.task, sync, handle_repair, key);
    else
        finish_with_note(key, HBR_NOTE_DIFFERENT, &key->item.run->counts.different);
}

static void report_or_repair(comparison *key)
{
    static const hbr_task_ops ops = {.start = hbr_sync_start};
    hbr_migration_run *run = key->item.run;
    hbr_error error;
    if (!run->repairs) {
        finish_with_note(key, HBR_NOTE_DIFFERENT, &run->counts.different);
    } else if (!hbr_fingerprint_exists(&key->source) && hbr_deletion_limit_add(run, &error)) {
        hbr_item_fail_pass(&key->item, &error);
    } else {
        key->sync = (hbr_sync){.task.ops = &ops,
                               .copy = &key->item.copy,
                               .source = run->source,
                               .target = run->target};
        hbr_task_spawn(&key->item.task, &key->sync.task, handle_repair, key);
    }
}

/* A difference counts once both sides have been stable, or if the target never follows. */
static void classify_difference(comparison *key)
{
    const int64_t now = hbr_now();
    const bool is_overdue = now - key->first_compared_at >= MAX_COMPARISON_US;
    if (now - key->last_changed_at >= MIN_STABLE_US || (is_overdue && !key->has_target_changed)) {
        report_or_repair(key);
    } else if (!is_overdue) {
        hbr_item_retry(&key->item, &RECHECK_POLICY, &key->recheck_count);
    } else if (key->item.copy.is_kept) {
        /* A mirror is writing the key to the target. */
        hbr_item_finish(&key->item, &key->item.run->counts.kept);
    } else {
        set_detail(key, "both sides keep changing");
        finish_with_note(key, HBR_NOTE_BUSY, &key->item.run->counts.busy);
    }
}

/* Stores the state just read in `*side`, and returns whether it differs from the previous one. */
static bool update_side(comparison *key, hbr_fingerprint *side)
{
    const bool has_changed =
        key->first_compared_at && !hbr_fingerprint_equal(side, &key->item.copy.state);
    if (has_changed)
        key->last_changed_at = hbr_now();
    *side = key->item.copy.state;
    return has_changed;
}

static void handle_target_read(hbr_task *read, void *arg)
{
    comparison *key = arg;
    if (hbr_item_handle_failure(&key->item, read))
        return;
    key->has_target_changed |= update_side(key, &key->target);
    if (!key->first_compared_at)
        key->first_compared_at = key->last_changed_at = hbr_now();
    hbr_migration_counts *counts = &key->item.run->counts;
    if (do_sides_differ(key, &key->item.copy.limits))
        classify_difference(key);
    else if (!hbr_fingerprint_exists(&key->source))
        hbr_item_finish(&key->item, &counts->vanished);
    else
        hbr_item_finish(&key->item, key->item.copy.is_kept ? &counts->kept : &counts->equal);
}

/* Whether a key of the target is also in the source, whose pass has therefore handled it. */
static bool is_already_handled(const comparison *key, const hbr_task *source_read)
{
    const hbr_item *item = &key->item;
    /* The table cannot have a key whose name exceeds the limit, so its pass has not seen one. */
    const bool fits_source = !item->run->is_from_table || item->copy.key.size <= HBR_MAX_KEY;
    return item->is_from_target && !key->first_compared_at && fits_source &&
           (source_read->status ? hbr_task_get_error(source_read)->cause == HBR_CAUSE_LIMIT
                                : hbr_fingerprint_exists(&item->copy.state));
}

static void handle_source_read(hbr_task *read, void *arg)
{
    comparison *key = arg;
    hbr_item *item = &key->item;
    if (is_already_handled(key, read)) {
        hbr_item_finish(item, NULL);
    } else if (!hbr_item_handle_failure(item, read)) {
        update_side(key, &key->source);
        key->source_limits = item->copy.limits;
        hbr_key_copy_read(&item->copy, &item->task, item->run->target, handle_target_read, key);
    }
}

static void start_comparison(hbr_item *item)
{
    hbr_key_copy_read(&item->copy, &item->task, item->run->source, handle_source_read, item);
}

const hbr_pass_spec hbr_compare_pass = {sizeof(comparison), start_comparison};
