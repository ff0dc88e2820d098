#include "loop/task.h"

#include <stdlib.h>

static hbr_event_queue *get_event_queue(const hbr_task *task)
{
    return &task->loop->run.events;
}

static void stop_task(hbr_task *task)
{
    hbr_event_cancel(&task->wake);
    if (task->is_running) {
        task->is_running = false;
        if (task->timeout)
            hbr_event_cancel(&task->timeout->timer);
        if (task->ops->stop)
            task->ops->stop(task);
    }
    hbr_task_free_all(&task->children);
}

void hbr_task_free(hbr_task *task)
{
    if (!task)
        return;
    stop_task(task);
    hbr_list_remove(&task->sibling);
    free(task->error);
    task->error = NULL;
    if (task->ops->free)
        task->ops->free(task);
}

void hbr_task_free_all(hbr_list *tasks)
{
    for (hbr_link *link; (link = hbr_list_pop(tasks));)
        hbr_task_free(hbr_task_from_link(link));
}

void hbr_task_set_result(hbr_task *task, const hbr_error *result)
{
    hbr_error *copy = hbr_is_failure(result->status) ? malloc(sizeof *copy) : NULL;
    task->status = hbr_fail_as(copy, result);
    free(task->error);
    task->error = copy;
}

const hbr_error *hbr_task_get_error(const hbr_task *task)
{
    return task->error ? task->error : hbr_error_for_status(task->status);
}

bool hbr_task_may_have_written(const hbr_task *task)
{
    if (!task->is_running)
        return task->status == HBR_UNKNOWN || (task->status == HBR_OK && task->is_write);
    if (task->wrote)
        return true;
    /* A child that has called `done` is in `wrote` already, which the task may have cleared. */
    HBR_LIST_EACH (link, &task->children) {
        const hbr_task *child = hbr_task_from_link(link);
        if (hbr_task_is_pending(child) && hbr_task_may_have_written(child))
            return true;
    }
    return task->ops->may_have_written && task->ops->may_have_written(task);
}

void hbr_task_explain(const hbr_task *task, hbr_error *error)
{
    if (task->is_running && task->ops->explain)
        task->ops->explain(task, error);
    else if (task->children.last)
        hbr_task_explain(hbr_task_from_link(task->children.last), error);
}

static void notify_owner(void *arg)
{
    hbr_task *task = arg;
    if (task->parent && hbr_task_may_have_written(task))
        task->parent->wrote = true;
    task->done(task, task->arg);
}

void hbr_task_finish(hbr_task *task, hbr_status status)
{
    task->status = status;
    stop_task(task);
    hbr_event_schedule_soon(get_event_queue(task), &task->wake, notify_owner, task);
}

void hbr_task_fail(hbr_task *task, const hbr_error *error)
{
    hbr_error failure = *error;
    if (hbr_task_may_have_written(task))
        failure.status = HBR_UNKNOWN;
    hbr_task_set_result(task, &failure);
    hbr_task_finish(task, task->status);
}

void hbr_task_abort(hbr_task *task, const hbr_error *error)
{
    if (task->is_running) {
        hbr_error explained = *error;
        hbr_task_explain(task, &explained);
        if (task->ops->abort)
            task->ops->abort(task, &explained);
        if (task->is_running)
            hbr_task_fail(task, &explained);
    }
    stop_task(task);
}

static void handle_timeout(void *arg)
{
    hbr_task *task = arg;
    hbr_error error;
    hbr_fail(&error, HBR_NOT_APPLIED, HBR_CAUSE_TIMEOUT, "timed out after %lld ms",
             (long long)(task->timeout->duration_us / HBR_MS));
    task->timeout->has_expired = true;
    hbr_task_abort(task, &error);
    notify_owner(task);
}

static void schedule_timeout(hbr_task *task, int64_t deadline)
{
    task->timeout->deadline = deadline;
    hbr_event_schedule_deadline(get_event_queue(task), &task->timeout->timer, deadline,
                                handle_timeout, task);
}

static void start_task(hbr_task *task, hbr_loop *loop, hbr_task_done_fn *done, void *arg)
{
    task->loop = loop;
    task->done = done;
    task->arg = arg;
    task->is_running = true;
    task->wrote = false;
    free(task->error);
    task->error = NULL;
    hbr_timeout *timeout = task->timeout;
    if (timeout) {
        timeout->has_expired = false;
        schedule_timeout(task,
                         timeout->deadline ? timeout->deadline : hbr_now() + timeout->duration_us);
    }
    task->ops->start(task);
}

void hbr_task_start(hbr_task *task, hbr_loop *loop, hbr_task_done_fn *done, void *arg)
{
    task->parent = NULL;
    start_task(task, loop, done, arg);
}

void hbr_task_spawn(hbr_task *parent, hbr_task *child, hbr_task_done_fn *done, void *arg)
{
    child->parent = parent;
    hbr_list_append(&parent->children, &child->sibling);
    start_task(child, parent->loop, done, arg);
}

static void run_step(void *arg)
{
    hbr_task *task = arg;
    task->step(task);
}

void hbr_task_sleep(hbr_task *task, int64_t delay_us, hbr_task_fn *step)
{
    task->step = step;
    hbr_event_schedule_at(get_event_queue(task), &task->wake, hbr_now() + delay_us, run_step, task);
}

bool hbr_task_retry(hbr_task *task, const hbr_retry_policy *policy, unsigned *failure_count,
                    hbr_task_fn *step)
{
    int64_t delay_us;
    if (!hbr_retry_get_delay(policy, failure_count, &task->loop->run.random, &delay_us))
        return false;
    hbr_task_sleep(task, delay_us, step);
    return true;
}

void hbr_task_report_progress(hbr_task *task)
{
    for (; task && task->is_running; task = task->parent) {
        if (task->timeout && !task->timeout->is_fixed)
            schedule_timeout(task, hbr_now() + task->timeout->duration_us);
        if (task->ops->handle_progress)
            task->ops->handle_progress(task);
    }
}

const hbr_timeout *hbr_task_get_timeout(const hbr_task *task)
{
    while (task->parent && !task->timeout)
        task = task->parent;
    return task->timeout;
}

static void start_waiting_children(hbr_task_group *group);

static void handle_group_child(hbr_task *child, void *arg)
{
    hbr_task_group *group = arg;
    group->running_count--;
    /* A parent that ends in `done` stays valid until its own owner is notified. */
    group->done(child, group->arg);
    start_waiting_children(group);
}

static void start_waiting_children(hbr_task_group *group)
{
    while (group->parent->is_running && group->waiting.first &&
           group->running_count < group->max_running) {
        group->running_count++;
        hbr_task_spawn(group->parent, hbr_task_from_link(group->waiting.first), handle_group_child,
                       group);
    }
}

void hbr_task_group_add(hbr_task_group *group, hbr_task *child)
{
    hbr_list_append(&group->waiting, &child->sibling);
    start_waiting_children(group);
}
