/* The lifecycle and the result of an operation. */
#include "client/core/op.h"

#include "loop/admission.h"

#include <stdlib.h>

enum {
    ITEMS_PER_PROGRESS_REPORT = 1000
};

static const hbr_op *get_op(const hbr_task *task)
{
    _Static_assert(offsetof(hbr_op, task) == 0, "task must be the first member of hbr_op");
    return (const hbr_op *)task;
}

static void start_op(hbr_task *task)
{
    hbr_op *op = hbr_op_from_task(task);
    op->progress_count = 0;
    op->was_too_late = false;
    hbr_op_set_rows(op, NULL, NULL, 0);
    const hbr_error *build_error = hbr_op_get_build_error(op);
    if (build_error)
        hbr_op_fail_as(op, build_error);
    else
        op->kind->start(op);
}

void hbr_op_drop_request(hbr_op *op)
{
    if (!op->request)
        return;
    hbr_http_request_release(op->request);
    free(op->request);
    op->request = NULL;
}

static void stop_op(hbr_task *task)
{
    hbr_op *op = hbr_op_from_task(task);
    if (op->kind->stop)
        op->kind->stop(op);
    hbr_op_drop_request(op);
}

static void abort_op(hbr_task *task, hbr_error *error)
{
    hbr_op *op = hbr_op_from_task(task);
    if (op->kind->abort)
        op->kind->abort(op, error);
    hbr_op_set_rows(op, NULL, NULL, 0);
}

static bool may_have_written(const hbr_task *task)
{
    const hbr_op *op = get_op(task);
    return (op->request && hbr_http_request_may_have_written(op->request)) ||
           (op->kind->may_have_written && op->kind->may_have_written(op));
}

static void explain_op(const hbr_task *task, hbr_error *error)
{
    const hbr_op *op = get_op(task);
    if (op->request)
        hbr_http_request_explain(op->request, error);
    else if (task->children.last && !op->kind->explains_on_abort)
        hbr_task_explain(hbr_task_from_link(task->children.last), error);
    else if (op->kind->explain)
        op->kind->explain(op, error);
}

static void free_op(hbr_task *task)
{
    hbr_op *op = hbr_op_from_task(task);
    if (op->kind->release)
        op->kind->release(op);
    hbr_rowset_unref(op->rowset);
    hbr_arena_release(&op->arena);
    free(op);
}

const hbr_task_ops hbr_op_task_ops = {.start = start_op,
                                      .stop = stop_op,
                                      .abort = abort_op,
                                      .may_have_written = may_have_written,
                                      .explain = explain_op,
                                      .free = free_op};

void hbr_op_free(hbr_op *op)
{
    if (op)
        hbr_task_free(&op->task);
}

void hbr_op_set_rows(hbr_op *op, hbr_rowset *rowset, const hbr_row *rows, size_t count)
{
    hbr_rowset *previous = op->rowset;
    op->rowset = hbr_rowset_ref(rowset);
    op->rows = rows;
    op->row_count = count;
    hbr_rowset_unref(previous);
}

hbr_status hbr_op_status(const hbr_op *op)
{
    return op ? op->task.status : HBR_NOT_APPLIED;
}

const hbr_error *hbr_op_error(const hbr_op *op)
{
    return op ? hbr_task_get_error(&op->task) : hbr_error_for_status(hbr_op_status(op));
}

const hbr_row *hbr_op_row(const hbr_op *op)
{
    return op && op->row_count ? op->rows : NULL;
}

void hbr_op_set_outcome(hbr_op *op, const hbr_error *error)
{
    hbr_task_set_result(&op->task, error);
    hbr_op_set_rows(op, NULL, NULL, 0);
}

void hbr_op_finish(hbr_op *op, hbr_status status)
{
    hbr_task_finish(&op->task, status);
}

void hbr_op_fail_as(hbr_op *op, const hbr_error *error)
{
    if (op->request)
        op->request->sent = false;
    hbr_task_fail(&op->task, error);
    hbr_op_set_rows(op, NULL, NULL, 0);
}

void hbr_op_fail(hbr_op *op, hbr_status status, hbr_cause cause, const char *format, ...)
{
    hbr_error error;
    va_list args;
    va_start(args, format);
    hbr_vfail(&error, status, cause, format, args);
    va_end(args);
    hbr_op_fail_as(op, &error);
}

void hbr_op_finish_as(hbr_op *op, hbr_op *child)
{
    if (hbr_is_failure(child->task.status)) {
        hbr_op_fail_as(op, hbr_op_error(child));
        return;
    }
    if (child->rowset)
        hbr_op_set_rows(op, child->rowset, child->rows, child->row_count);
    hbr_op_finish(op, child->task.status);
}

static void call_done(hbr_task *task, void *arg)
{
    hbr_op *op = hbr_op_from_task(task);
    op->done(op, arg);
}

void hbr_op_start(hbr_client *client, hbr_op *op, hbr_op_fn *done, void *arg)
{
    op->done = done;
    hbr_task_start(hbr_op_bind(op, client), client->loop, call_done, arg);
}

static void call_parent(hbr_task *task, void *parent)
{
    hbr_op *child = hbr_op_from_task(task);
    child->notify_parent(parent, child);
}

bool hbr_op_spawn(hbr_op *parent, hbr_op *child, hbr_child_fn *done)
{
    if (!child) {
        hbr_op_fail_as(parent, &hbr_error_no_memory);
        return false;
    }
    child->notify_parent = done;
    hbr_task_spawn(&parent->task, hbr_op_bind(child, parent->client), call_parent, parent);
    return true;
}

bool hbr_op_is_too_late(const hbr_op *op)
{
    while (op->task.parent && op->task.parent->ops == &hbr_op_task_ops)
        op = get_op(op->task.parent);
    return op->is_too_late ? op->is_too_late(op) : hbr_admission_is_too_late(&op->task);
}

void hbr_op_count_progress(hbr_op *op)
{
    if (++op->progress_count % ITEMS_PER_PROGRESS_REPORT == 0)
        hbr_task_report_progress(&op->task);
}

static void call_step(hbr_task *task)
{
    hbr_op *op = hbr_op_from_task(task);
    op->step(op);
}

void hbr_op_sleep(hbr_op *op, int64_t delay_us, hbr_step_fn *step)
{
    op->step = step;
    hbr_task_sleep(&op->task, delay_us, call_step);
}

bool hbr_op_retry(hbr_op *op, const hbr_retry_policy *policy, unsigned *failure_count,
                  hbr_step_fn *step)
{
    op->step = step;
    return hbr_task_retry(&op->task, policy, failure_count, call_step);
}
