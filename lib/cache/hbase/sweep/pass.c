/* Runs cleanups in a task group while the next scan finds more. */
#include "cache/hbase/sweep/sweep.h"

typedef struct pass_state {
    hbr_sweep *sweep;
    size_t remaining_scans;
    bool is_scanning;
    hbr_list found; /* The running scan's cleanups, which must not start before it has ended. */
    hbr_task_group cleanups;
} pass_state;

static void advance_pass(hbr_op *op);

/* Frees `child`. If it failed, fails `op` (never as HBR_UNKNOWN) and returns false. */
static bool reap_child(hbr_op *op, hbr_task *child)
{
    const hbr_error error = *hbr_task_get_error(child);
    hbr_task_free(child);
    op->task.wrote = false;
    if (hbr_is_failure(error.status)) {
        hbr_task_free_all(&op->task.children);
        hbr_op_fail_as(op, &error);
    }
    hbr_task_report_progress(&op->task);
    return op->task.is_running;
}

static void handle_cleanup(hbr_task *cleanup, void *arg)
{
    hbr_op *op = arg;
    const pass_state *state = op->state;
    state->sweep->counts.skipped += cleanup->status == HBR_CONDITION_FAILED;
    if (reap_child(op, cleanup))
        advance_pass(op);
}

static void handle_scan(hbr_op *op, hbr_op *scan)
{
    pass_state *state = op->state;
    state->is_scanning = false;
    if (!reap_child(op, &scan->task))
        return;
    for (hbr_link *link; (link = hbr_list_pop(&state->found));) {
        hbr_op *cleanup = hbr_op_from_task(hbr_task_from_link(link));
        hbr_task_group_add(&state->cleanups, hbr_op_bind(cleanup, op->client));
    }
    advance_pass(op);
}

static void advance_pass(hbr_op *op)
{
    pass_state *state = op->state;
    if (state->is_scanning || state->cleanups.waiting.count >= state->sweep->max_scan_rows)
        return;
    if (state->remaining_scans && !state->sweep->position.is_at_end) {
        state->remaining_scans--;
        state->is_scanning = true;
        hbr_op_spawn(op, hbr_op_sweep_scan(state->sweep, &state->found), handle_scan);
    } else if (!hbr_task_group_count(&state->cleanups)) {
        hbr_op_finish(op, HBR_OK);
    }
}

static void stop_pass(hbr_op *op)
{
    pass_state *state = op->state;
    hbr_task_free_all(&state->found);
    hbr_task_free_all(&state->cleanups.waiting);
}

hbr_op *hbr_op_sweep_pass(hbr_sweep *sweep, size_t max_scans)
{
    static const hbr_op_kind kind = {.name = "sweep pass",
                                     .state_size = sizeof(pass_state),
                                     .start = advance_pass,
                                     .stop = stop_pass};
    hbr_op *op = hbr_op_new(&kind, sweep->table->name);
    if (op)
        *(pass_state *)op->state =
            (pass_state){.sweep = sweep,
                         .remaining_scans = max_scans,
                         .cleanups = {.parent = &op->task,
                                      .max_running = sweep->max_running_cleanups,
                                      .done = handle_cleanup,
                                      .arg = op}};
    return op;
}
