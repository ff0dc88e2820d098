/* hbr_cache_sweep: one pass over a table, with progress reports on the caller's thread. */
#include "cache/hbase/sweep/sweep.h"
#include "cache/api/api.h"

#include "cache/hbase/sweep/lease.h"
#include "cache/hbase/table/await.h"
#include "loop/progress.h"

enum {
    MAX_SCAN_ROWS = 4096
};
#define REPORT_INTERVAL_US (200 * HBR_MS)
#define MAX_CLOCK_WAIT_US HBR_SECOND

typedef struct sweep_state {
    hbr_hbase_backend *hbase;
    hbr_sweep sweep;
    int64_t pass_start_at;

    hbr_sweep_fn *progress;
    void *arg;
    hbr_sweep_counts reported_counts;
} sweep_state;

static void handle_pass(hbr_op *op, hbr_op *pass)
{
    const sweep_state *state = op->state;
    if (pass->task.status != HBR_OK) {
        hbr_op_finish_as(op, pass);
        return;
    }
    hbr_op *put = hbr_op_put(op->table, hbr_str(HBR_METADATA_ROW));
    hbr_sweep_record_add_last_sweep(put, hbr_table_get_time(state->sweep.table));
    hbr_op_spawn(op, put, hbr_op_finish_as);
}

/* The wait may be longer than the timeout, so it renews the timeout as it goes. */
static void start_pass_when_due(hbr_op *op)
{
    sweep_state *state = op->state;
    const int64_t delay_us = state->pass_start_at - hbr_now();
    hbr_task_report_progress(&op->task);
    if (delay_us > 0)
        hbr_op_sleep(op, hbr_min(delay_us, op->task.timeout->duration_us / 2), start_pass_when_due);
    else
        hbr_op_spawn(op, hbr_op_sweep_pass(&state->sweep, SIZE_MAX), handle_pass);
}

/*
 * Delays the pass by the clock's uncertainty and by any extra grace that the table requires, so
 * that it removes every key that was past the requested grace period at the time of the call.
 */
static void handle_table(hbr_op *op, hbr_op *await)
{
    sweep_state *state = op->state;
    if (await->task.status != HBR_OK) {
        hbr_op_finish_as(op, await);
        return;
    }
    hbr_sweep *sweep = &state->sweep;
    sweep->table = hbr_await_get_table(await);
    state->pass_start_at = hbr_now() + hbr_min(sweep->table->clock.uncertainty, MAX_CLOCK_WAIT_US) +
                           (hbr_sweep_get_grace_ms(sweep) - sweep->grace_ms + 1) * HBR_MS;
    start_pass_when_due(op);
}

static void reload_table(hbr_op *op)
{
    const sweep_state *state = op->state;
    hbr_table *table = hbr_hbase_get_table(state->hbase, op->table, NULL);
    if (table)
        hbr_table_invalidate(table);
    hbr_op_spawn(op, hbr_op_await_table(state->hbase, op->table), handle_table);
}

static void collect_counts(void *arg)
{
    sweep_state *state = arg;
    state->reported_counts = state->sweep.counts;
}

static bool report_counts(void *arg)
{
    const sweep_state *state = arg;
    return !state->progress || state->progress(&state->reported_counts, state->arg);
}

hbr_status hbr_cache_sweep(hbr_cache *cache, const char *table, int64_t grace_ms,
                           hbr_sweep_fn *progress, void *arg, hbr_sweep_counts *counts,
                           hbr_error *error)
{
    static const hbr_op_kind kind = {
        .name = "sweep", .state_size = sizeof(sweep_state), .start = reload_table};
    hbr_hbase_backend *hbase =
        cache ? hbr_hbase_from_backend(hbr_cache_get_admin_backend(cache)) : NULL;
    if (counts)
        *counts = (hbr_sweep_counts){0};
    if (!hbase)
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_UNSUPPORTED,
                        "only an open cache on HBase can be swept");
    if (grace_ms < 0 && grace_ms != HBR_DEFAULT_GRACE)
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_ARGUMENT,
                        "grace_ms must be at least 0 or HBR_DEFAULT_GRACE, not %lld",
                        (long long)grace_ms);
    hbr_op *op = hbr_op_new(&kind, table ? table : "");
    if (!op)
        return hbr_fail_memory(error);
    const hbr_options *options = hbase->loop->options;
    sweep_state *state = op->state;
    *state =
        (sweep_state){.hbase = hbase,
                      .sweep = {.grace_ms = grace_ms < 0 ? options->sweep_grace / HBR_MS : grace_ms,
                                .max_running_cleanups = (size_t)options->max_connections *
                                                        hbase->client->http->gateway_count,
                                .max_scan_rows = MAX_SCAN_ROWS},
                      .progress = progress,
                      .arg = arg};
    const hbr_error *rejection = hbr_loop_run_with_progress(
        hbase->loop, hbr_op_bind(op, hbase->client), (hbr_timeout){0},
        &(hbr_progress){REPORT_INTERVAL_US, collect_counts, report_counts, state});
    hbr_error result = rejection ? *rejection : *hbr_op_error(op);
    if (counts)
        *counts = rejection ? state->reported_counts : state->sweep.counts;
    /* An operation that started and was then rejected belongs to the parent of a fork. */
    if (!rejection || !op->task.loop) {
        hbr_sweep_position_reset(&state->sweep.position);
        hbr_op_free(op);
    }
    /* No key depends on whether a sweep's write was applied. */
    if (result.status == HBR_UNKNOWN)
        result.status = HBR_NOT_APPLIED;
    return result.status ? hbr_fail_as(error, &result) : HBR_OK;
}
