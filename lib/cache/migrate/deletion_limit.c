#include "cache/migrate/deletion_limit.h"

#include "cache/migrate/pass.h"

#include <inttypes.h>

enum {
    MAX_DELETED_PERCENT = 5
};

#define CONFIRMATION_HINT                                                                         \
    "check the Redis URL's database and prefix, or confirm the deletions with --yes (in C, with " \
    "hbr_migration_confirm_deletions)"

/* The percentage is rounded up, but the limit never covers all of the target's keys. */
static uint64_t get_deletion_limit(const hbr_migration_run *run)
{
    const uint64_t key_count = run->target_key_count;
    return key_count > 1 ? (key_count * MAX_DELETED_PERCENT + 99) / 100 : 0;
}

static const char *get_target_name(const hbr_migration_run *run)
{
    return run->is_from_table ? "Redis" : "the table";
}

/* A key whose name exceeds the limit is never deleted, and the comparison reports it. */
static bool handle_failure(hbr_item *item, const hbr_task *read)
{
    if (!read->status)
        return false;
    if (hbr_task_get_error(read)->cause != HBR_CAUSE_LIMIT)
        return hbr_item_handle_failure(item, read);
    hbr_item_finish(item, NULL);
    return true;
}

static void handle_source_type(hbr_task *read, void *arg)
{
    hbr_item *item = arg;
    if (handle_failure(item, read))
        return;
    item->run->target_key_count++;
    item->run->target_only_count += !hbr_fingerprint_exists(&item->copy.state);
    hbr_item_finish(item, NULL);
}

static void handle_target_type(hbr_task *read, void *arg)
{
    hbr_item *item = arg;
    if (handle_failure(item, read))
        return;
    if (item->copy.state.type == HBR_KEY_NONE)
        hbr_item_finish(item, NULL);
    else
        hbr_key_copy_read_type(&item->copy, &item->task, item->run->source, handle_source_type,
                               item);
}

static void count_key(hbr_item *item)
{
    hbr_key_copy_read_type(&item->copy, &item->task, item->run->target, handle_target_type, item);
}

hbr_status hbr_deletion_limit_check(hbr_migration_run *run, hbr_error *error)
{
    static const hbr_pass_spec pass = {sizeof(hbr_item), count_key};
    if (run->settings.are_deletions_confirmed)
        return HBR_OK;
    if (hbr_pass_run(run, &pass, true, error))
        return error->status;
    if (run->target_only_count <= get_deletion_limit(run))
        return HBR_OK;
    return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_ARGUMENT,
                    "the repair would delete %" PRIu64 " of %" PRIu64
                    " keys in %s, more than %d%%, so it changed nothing: " CONFIRMATION_HINT,
                    run->target_only_count, run->target_key_count, get_target_name(run),
                    MAX_DELETED_PERCENT);
}

hbr_status hbr_deletion_limit_add(hbr_migration_run *run, hbr_error *error)
{
    if (run->settings.are_deletions_confirmed || ++run->deletion_count <= get_deletion_limit(run))
        return HBR_OK;
    return hbr_fail(
        error, HBR_REFUSED, HBR_CAUSE_ARGUMENT,
        "the keys changed after they were counted, and the repair stopped before deleting "
        "more than %" PRIu64 " of %" PRIu64 " keys in %s: " CONFIRMATION_HINT,
        get_deletion_limit(run), run->target_key_count, get_target_name(run));
}
