/*
 * A task is a unit of asynchronous work on the loop: a client operation, a cache job, a sweep. It
 * advances in steps, each of which starts child tasks or I/O, sleeps, or finishes it. No callback
 * runs inside the call that caused it. Finishing, aborting or freeing a task stops its I/O and
 * frees its children, which is how timeouts and cancellation work. Loop owner only.
 */
#ifndef HBR_LOOP_TASK_H
#define HBR_LOOP_TASK_H

#include "loop/loop.h"
#include "util/error.h"
#include "util/retry.h"

typedef struct hbr_task hbr_task;
typedef void hbr_task_fn(hbr_task *task);
typedef void hbr_task_done_fn(hbr_task *task, void *arg);

/* All but `start` are optional. */
typedef struct hbr_task_ops {
    hbr_task_fn *start;
    /* Stops the work that is not a child or a sleep, whenever a running task ends. */
    hbr_task_fn *stop;
    /* Runs first when a running task is aborted. It may add to `error`, or finish the task. */
    void (*abort)(hbr_task *task, hbr_error *error);
    /* Whether the work that is not a child may have changed data. */
    bool (*may_have_written)(const hbr_task *task);
    /* Adds to a timeout's `error` what the task waits for. Without it, the last child does. */
    void (*explain)(const hbr_task *task, hbr_error *error);
    /* Follows each hbr_task_report_progress of the task or a descendant. It must end no task. */
    hbr_task_fn *handle_progress;
    /* Frees the struct that holds a stopped task. Any thread. */
    hbr_task_fn *free;
} hbr_task_ops;

/* Aborts a task that runs for too long. Set the first two members, and zero the rest. */
typedef struct hbr_timeout {
    int64_t duration_us;
    bool is_fixed; /* Progress does not renew it. */

    bool has_expired;
    int64_t deadline; /* By hbr_now(). If set at the start, it is used instead of `duration_us`. */
    hbr_event timer;
} hbr_timeout;

/*
 * Set the members above the blank line, and zero the rest. A task that has ended may start again;
 * its timeout then keeps the previous deadline, unless `deadline` is reset to 0.
 */
struct hbr_task {
    const hbr_task_ops *ops;
    hbr_timeout *timeout; /* NULL to run under the nearest ancestor's, or without any. */
    bool is_write;        /* Its success changes data that users see. */

    bool is_running;
    bool wrote; /* Data may have changed, so a failure is now HBR_UNKNOWN. A task may clear it. */
    hbr_status status;
    hbr_error *error; /* Read it with hbr_task_get_error. */
    hbr_loop *loop;
    hbr_task *parent;
    hbr_link sibling; /* In the parent's `children`. Until it starts, its owner may use it. */
    hbr_list children;
    hbr_event wake;
    hbr_task_fn *step;
    hbr_task_done_fn *done;
    void *arg;
};

static inline hbr_task *hbr_task_from_link(hbr_link *sibling)
{
    return HBR_CONTAINER_OF(sibling, hbr_task, sibling);
}

/* For a task's owner. */

/* Starts a task without a parent. `done` runs when it finishes or its timeout expires. */
void hbr_task_start(hbr_task *task, hbr_loop *loop, hbr_task_done_fn *done, void *arg);

/*
 * Starts `child`, which `parent` owns until it frees it or ends. If the child may have written,
 * that sets the parent's `wrote` before `done` runs.
 */
void hbr_task_spawn(hbr_task *parent, hbr_task *child, hbr_task_done_fn *done, void *arg);

/*
 * Ends a started task now with `error`, without `done`, and so without setting the parent's
 * `wrote`. If it had finished, its result stays.
 */
void hbr_task_abort(hbr_task *task, const hbr_error *error);

/* Stops a task at any stage, without `done`, and frees it. Does nothing for NULL. */
void hbr_task_free(hbr_task *task);

/* Frees every task in a list of `sibling` links. */
void hbr_task_free_all(hbr_list *tasks);

/* Whether a started task is still running, or has yet to call `done`. */
static inline bool hbr_task_is_pending(const hbr_task *task)
{
    return task->is_running || hbr_event_is_pending(&task->wake);
}

/* How the task ended, also if it did not fail. Never NULL. Any thread. */
const hbr_error *hbr_task_get_error(const hbr_task *task);

/* Records a result without stopping anything. Any thread, for a task that is not running. */
void hbr_task_set_result(hbr_task *task, const hbr_error *result);

/* Whether a started task may have changed data so far. */
bool hbr_task_may_have_written(const hbr_task *task);

/* Adds to a timeout's `error` what a running task is waiting for. */
void hbr_task_explain(const hbr_task *task, hbr_error *error);

/* For a task's own steps. */

/* Finishes with `status`, without an error message. */
void hbr_task_finish(hbr_task *task, hbr_status status);

/* Finishes with `error`, as HBR_UNKNOWN if the task may have written. */
void hbr_task_fail(hbr_task *task, const hbr_error *error);

/* Runs `step` after `delay_us`, in place of any earlier sleep. */
void hbr_task_sleep(hbr_task *task, int64_t delay_us, hbr_task_fn *step);

/* Counts a failure. Sleeps before `step` if `policy` allows another attempt; else returns false. */
bool hbr_task_retry(hbr_task *task, const hbr_retry_policy *policy, unsigned *failure_count,
                    hbr_task_fn *step);

/* Renews the timeouts of the task and its ancestors, except fixed ones. */
void hbr_task_report_progress(hbr_task *task);

/* Returns the task's own timeout or the nearest ancestor's, or NULL if there is none. */
const hbr_timeout *hbr_task_get_timeout(const hbr_task *task);

/* When that timeout expires, or HBR_NEVER. */
static inline int64_t hbr_task_get_deadline(const hbr_task *task)
{
    const hbr_timeout *timeout = hbr_task_get_timeout(task);
    return timeout ? timeout->deadline : HBR_NEVER;
}

/*
 * Children of `parent` of which at most `max_running` run at once. Set the first four members. A
 * running child leaves the group only through `done`, so only the parent's end may abort it.
 */
typedef struct hbr_task_group {
    hbr_task *parent;
    size_t max_running;
    /* Gets each child that has ended, and `arg`. It may free the child, and end the parent. */
    hbr_task_done_fn *done;
    void *arg;

    hbr_list waiting; /* The parent frees these with hbr_task_free_all when it stops. */
    size_t running_count;
} hbr_task_group;

/* Starts `child` now, or once fewer than `max_running` children of the group are running. */
void hbr_task_group_add(hbr_task_group *group, hbr_task *child);

/* The number of children that are waiting or running. */
static inline size_t hbr_task_group_count(const hbr_task_group *group)
{
    return group->waiting.count + group->running_count;
}

#endif
