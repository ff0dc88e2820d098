#include "cache/migrate/migration.h"

#include "cache/migrate/compare.h"
#include "cache/migrate/deletion_limit.h"

#include <inttypes.h>

/* A key that the target keeps counts as copied only if the two sides are equal. */
static void handle_write(hbr_task *write, void *arg)
{
    hbr_item *item = arg;
    if (hbr_item_handle_failure(item, write))
        return;
    if (item->copy.is_kept)
        hbr_compare_pass.start_attempt(item);
    else
        hbr_item_finish(item, &item->run->counts.copied);
}

static void handle_read(hbr_task *read, void *arg)
{
    hbr_item *item = arg;
    hbr_migration_run *run = item->run;
    if (hbr_item_handle_failure(item, read))
        return;
    if (item->copy.state.type == HBR_KEY_NONE)
        hbr_item_finish(item, &run->counts.vanished);
    else
        hbr_key_copy_write(&item->copy, &item->task, run->target, run->mode, handle_write, item);
}

/* A retry reads again, so that no state that is written is older than the sweep's grace. */
static void start_copy(hbr_item *item)
{
    if (item->copy.is_kept)
        hbr_compare_pass.start_attempt(item);
    else
        hbr_key_copy_read(&item->copy, &item->task, item->run->source, handle_read, item);
}

/* Detects an unusable target even if the source has no keys. */
static hbr_status probe_target(const hbr_migration_run *run, hbr_error *error)
{
    static const hbr_bytes key = HBR_LITERAL("probe");
    const hbr_command command = {hbr_command_get_spec(HBR_CMD_EXISTS), &key, 1};
    hbr_job job = {.task.ops = &hbr_job_ops,
                   .backend = run->target.backend,
                   .table = run->target.name,
                   .commands = &command,
                   .count = 1};
    const hbr_error *refusal = hbr_loop_run(run->loop, &(hbr_call){.task = &job.task});
    const hbr_status status =
        refusal ? hbr_fail_as(error, refusal) : hbr_reply_get_error(job.reply, error);
    hbr_task_free(&job.task);
    return status;
}

/* The status of a run whose passes have all completed. */
static hbr_status get_result(const hbr_migration_run *run, hbr_error *error)
{
    const hbr_migration_counts *counts = &run->counts;
    if (counts->different)
        return hbr_fail(error, HBR_CONDITION_FAILED, HBR_CAUSE_NONE, "%" PRIu64 " %s",
                        counts->different, counts->different == 1 ? "key differs" : "keys differ");
    const uint64_t skipped_count = counts->refused + counts->other_types;
    if (skipped_count)
        return hbr_fail(error, HBR_REFUSED,
                        counts->refused ? HBR_CAUSE_LIMIT : HBR_CAUSE_UNSUPPORTED,
                        "skipped %" PRIu64 " %s %s", skipped_count,
                        skipped_count == 1 ? "key," : "keys, among them", run->first_skip.message);
    if (counts->busy)
        return hbr_fail(error, HBR_NOT_APPLIED, HBR_CAUSE_TIMEOUT,
                        "%" PRIu64 " %s changing on both sides, and could not be compared",
                        counts->busy, counts->busy == 1 ? "key kept" : "keys kept");
    return HBR_OK;
}

hbr_status hbr_migration_run_copy(hbr_migration_run *run, hbr_error *error)
{
    const hbr_pass_spec copy_pass = {hbr_compare_pass.item_size, start_copy};
    run->matches_table_names = run->is_from_table;
    if (probe_target(run, error) || hbr_pass_run(run, &copy_pass, false, error))
        return error->status;
    return get_result(run, error);
}

hbr_status hbr_migration_run_verify(hbr_migration_run *run, hbr_error *error)
{
    /* The second comparison finds the keys that only the target has. */
    if (probe_target(run, error) || (run->repairs && hbr_deletion_limit_check(run, error)) ||
        hbr_pass_run(run, &hbr_compare_pass, false, error) ||
        hbr_pass_run(run, &hbr_compare_pass, true, error))
        return error->status;
    return get_result(run, error);
}
