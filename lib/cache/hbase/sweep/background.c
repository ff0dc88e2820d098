/*
 * The background sweep: one task for each table, which never ends. It polls the sweep record, and
 * takes the lease if a pass is due and no other process holds it. It then repeats three steps:
 * sweep a slice of rows, renew the lease with the new position, and sleep in proportion to the
 * slice's duration. The lease only saves work, since concurrent sweeps are safe.
 */
#include "cache/hbase/sweep/lease.h"
#include "cache/hbase/sweep/sweep.h"
#include "cache/hbase/table/await.h"

#include <stdlib.h>

enum {
    MAX_RUNNING_CLEANUPS = 8,
    MAX_SLICE_ROWS = 256
};
/* A process that exits before this, and before the option `sweep_interval`, never sweeps. */
#define MAX_INITIAL_DELAY_US (60 * HBR_SECOND)
/* A lease allows `sweep_interval`, within these bounds, for the next slice. */
#define MIN_LEASE_PERIOD_US HBR_SECOND
#define MAX_LEASE_PERIOD_US (60 * HBR_SECOND)
#define MAX_SLICE_DELAY_US (600 * HBR_SECOND)
/* No caller waits for a step, so a shorter option `timeout` does not apply to it. */
#define MIN_STEP_TIMEOUT_US (60 * HBR_SECOND)

typedef struct hbr_background_sweep {
    hbr_task task;       /* Its only child is the current step. */
    hbr_timeout timeout; /* Of that step. */
    hbr_sweep sweep;
    uint64_t owner_id;
    hbr_buffer lease_cell; /* As last written. */
    bool holds_lease;
    int64_t slice_started_at, slice_delay_us;
} hbr_background_sweep;

static hbr_task_fn start_poll, start_slice;

static hbr_background_sweep *get_background(hbr_task *task)
{
    return HBR_CONTAINER_OF(task, hbr_background_sweep, task);
}

static void reset_pass(hbr_task *task)
{
    hbr_background_sweep *background = get_background(task);
    hbr_task_free_all(&task->children);
    background->sweep.table->hbase->run.sweeps -= background->holds_lease;
    background->holds_lease = false;
    hbr_sweep_position_reset(&background->sweep.position);
    hbr_buffer_release(&background->lease_cell);
}

/* Logs `result` if it is a failure, and polls again after `sweep_interval`. */
static void end_pass(hbr_background_sweep *background, const hbr_error *result)
{
    const hbr_options *options = background->task.loop->options;
    if (hbr_is_failure(result->status))
        hbr_log(options, result->cause == HBR_CAUSE_DENIED ? HBR_LOG_INFO : HBR_LOG_WARNING,
                "the background sweep of table '%s' failed and will be retried: %s",
                background->sweep.table->name, result->message);
    reset_pass(&background->task);
    hbr_task_sleep(&background->task, options->sweep_interval, start_poll);
}

/* Frees the previous step, and runs `op`, which is NULL if memory ran out. */
static void start_step(hbr_background_sweep *background, hbr_op *op, hbr_task_done_fn *done)
{
    hbr_task *task = &background->task;
    if (!op) {
        end_pass(background, &hbr_error_no_memory);
        return;
    }
    hbr_task_free_all(&task->children);
    background->timeout =
        (hbr_timeout){.duration_us = hbr_max(task->loop->options->timeout, MIN_STEP_TIMEOUT_US)};
    op->task.timeout = &background->timeout;
    hbr_task_spawn(task, hbr_op_bind(op, background->sweep.table->hbase->client), done, background);
}

static void handle_lease_write(hbr_task *put, void *arg)
{
    hbr_background_sweep *background = arg;
    if (put->status != HBR_OK || background->sweep.position.is_at_end) {
        end_pass(background, hbr_task_get_error(put));
        return;
    }
    background->lease_cell.size = 0;
    hbr_buffer_add(&background->lease_cell, hbr_op_from_task(put)->cells[0].value);
    background->sweep.table->hbase->run.sweeps += !background->holds_lease;
    background->holds_lease = true;
    hbr_task_sleep(&background->task, background->slice_delay_us, start_slice);
}

/* Takes or renews the lease, or releases it at the end of a pass, if its cell is `expected`. */
static void write_lease(hbr_background_sweep *background, hbr_bytes expected)
{
    hbr_table *table = background->sweep.table;
    const hbr_sweep_position *position = &background->sweep.position;
    const int64_t now_ms = hbr_table_get_time(table);
    const int64_t period_us =
        hbr_min(hbr_max(background->task.loop->options->sweep_interval, MIN_LEASE_PERIOD_US),
                MAX_LEASE_PERIOD_US);
    const int64_t expire_at_ms = now_ms + (background->slice_delay_us + period_us) / HBR_MS;
    const hbr_lease lease = {background->owner_id, position->is_at_end ? 0 : expire_at_ms,
                             hbr_buffer_get_bytes(&position->next_row)};
    hbr_op *put = hbr_op_new_check_put(table->name, hbr_str(HBR_METADATA_ROW));
    hbr_sweep_record_add_lease(put, &lease);
    if (position->is_at_end)
        hbr_sweep_record_add_last_sweep(put, now_ms);
    hbr_op_if_equals(put, hbr_str(HBR_LEASE_COLUMN), expected);
    start_step(background, put, handle_lease_write);
}

static void handle_slice(hbr_task *slice, void *arg)
{
    hbr_background_sweep *background = arg;
    if (slice->status != HBR_OK) {
        end_pass(background, hbr_task_get_error(slice));
        return;
    }
    /* The tables that a handle is sweeping divide its `sweep_share`, which is a percentage. */
    const int64_t busy_us = hbr_now() - background->slice_started_at;
    const int64_t table_count = (int64_t)background->sweep.table->hbase->run.sweeps;
    const int64_t cycle_us = busy_us * 100 * table_count / slice->loop->options->sweep_share;
    background->slice_delay_us = hbr_min(cycle_us - busy_us, MAX_SLICE_DELAY_US);
    write_lease(background, hbr_buffer_get_bytes(&background->lease_cell));
}

static void start_slice(hbr_task *task)
{
    hbr_background_sweep *background = get_background(task);
    background->slice_started_at = hbr_now();
    start_step(background, hbr_op_sweep_pass(&background->sweep, 1), handle_slice);
}

/* Returns the time until a pass is due. It ignores times further ahead than any sweeper writes. */
static int64_t get_pass_delay_us(const hbr_background_sweep *background,
                                 const hbr_sweep_record *record)
{
    const int64_t interval_us = background->task.loop->options->sweep_interval;
    const int64_t now_ms = hbr_table_get_time(background->sweep.table);
    const int64_t max_time_ms = now_ms + 2 * (MAX_SLICE_DELAY_US + MAX_LEASE_PERIOD_US) / HBR_MS;
    const hbr_lease *lease = &record->lease;
    if (lease->owner != background->owner_id && lease->expire_at_ms >= now_ms &&
        lease->expire_at_ms <= max_time_ms)
        return interval_us;
    if (lease->next_row.size || record->last_sweep_ms > max_time_ms)
        return 0;
    return interval_us - (now_ms - record->last_sweep_ms) * HBR_MS;
}

static void handle_record(hbr_task *get, void *arg)
{
    hbr_background_sweep *background = arg;
    hbr_sweep_record record;
    if (!hbr_sweep_record_decode(&record, hbr_op_from_task(get))) {
        end_pass(background, hbr_task_get_error(get));
        return;
    }
    const int64_t delay_us = get_pass_delay_us(background, &record);
    if (delay_us > 0) {
        hbr_task_sleep(&background->task, delay_us, start_poll);
        return;
    }
    hbr_buffer_add(&background->sweep.position.next_row, record.lease.next_row);
    background->slice_delay_us = 0;
    write_lease(background, record.lease_cell);
}

static void handle_table(hbr_task *await, void *arg)
{
    hbr_background_sweep *background = arg;
    hbr_error error = *hbr_task_get_error(await);
    if (error.status || hbr_sweep_check_clock(background->sweep.table, &error))
        end_pass(background, &error);
    else
        start_step(background, hbr_op_get_sweep_record(background->sweep.table), handle_record);
}

static void start_poll(hbr_task *task)
{
    const hbr_table *table = get_background(task)->sweep.table;
    start_step(get_background(task), hbr_op_await_table(table->hbase, table->name), handle_table);
}

static void schedule_first_poll(hbr_task *task)
{
    hbr_task_sleep(task, hbr_min(task->loop->options->sweep_interval, MAX_INITIAL_DELAY_US),
                   start_poll);
}

void hbr_background_sweep_start(hbr_table *table)
{
    static const hbr_task_ops ops = {.start = schedule_first_poll, .stop = reset_pass};
    hbr_loop *loop = table->hbase->loop;
    if (table->background_sweep || !loop->options->sweep)
        return;
    /* If this fails, the table's next load tries again. */
    table->background_sweep = malloc(sizeof *table->background_sweep);
    if (!table->background_sweep)
        return;
    *table->background_sweep =
        (hbr_background_sweep){.task.ops = &ops,
                               .sweep = {.table = table,
                                         .grace_ms = loop->options->sweep_grace / HBR_MS,
                                         .max_running_cleanups = MAX_RUNNING_CLEANUPS,
                                         .max_scan_rows = MAX_SLICE_ROWS},
                               .owner_id = hbr_random_next(&loop->run.random)};
    hbr_task_start(&table->background_sweep->task, loop, NULL, NULL);
}

void hbr_background_sweep_free(hbr_table *table)
{
    if (table->background_sweep)
        hbr_task_free(&table->background_sweep->task);
    free(table->background_sweep);
    table->background_sweep = NULL;
}

hbr_sweep_counts hbr_background_sweep_get_counts(const hbr_table *table)
{
    return table->background_sweep ? table->background_sweep->sweep.counts : (hbr_sweep_counts){0};
}
