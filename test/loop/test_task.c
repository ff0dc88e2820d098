/* Tasks on a loop without threads. Delays are hours, and each test passes the time to the queue. */
#include "support/main.h"
#include "support/random.h"
#include "support/require.h"

#include "loop/task.h"

#define HOUR_US (3600 * HBR_SECOND)

enum {
    MAX_TASKS = 200
};

typedef struct counting_task {
    hbr_task task;
    unsigned start_count, stop_count, step_count, progress_count, done_count, free_count;
} counting_task;

static const hbr_error FAILURE = {HBR_NOT_APPLIED, HBR_CAUSE_NETWORK, "injected failure"};
static hbr_loop loop;
static counting_task tasks[MAX_TASKS];
static hbr_task *const root = &tasks[0].task, *const child = &tasks[1].task,
                       *const grandchild = &tasks[2].task;
static bool is_queue_running;

#define DEFINE_COUNTER(event)                                         \
    static void count_##event(hbr_task *task)                         \
    {                                                                 \
        HBR_CONTAINER_OF(task, counting_task, task)->event##_count++; \
    }
DEFINE_COUNTER(start)
DEFINE_COUNTER(stop)
DEFINE_COUNTER(step)
DEFINE_COUNTER(progress)
DEFINE_COUNTER(free)

static const hbr_task_ops COUNTING_OPS = {.start = count_start,
                                          .stop = count_stop,
                                          .handle_progress = count_progress,
                                          .free = count_free};

static void count_done(hbr_task *task, void *arg)
{
    (void)arg;
    TEST_REQUIRE(is_queue_running, "`done` ran inside the call that caused it");
    TEST_REQUIRE(!hbr_task_is_pending(task), "`done` ran for a pending task");
    HBR_CONTAINER_OF(task, counting_task, task)->done_count++;
}

static void run_queue(int64_t now)
{
    is_queue_running = true;
    hbr_event_queue_run(&loop.run.events, now);
    is_queue_running = false;
}

static void reset_tasks(void)
{
    loop = (hbr_loop){.run.random.state = test_get_seed() | 1};
    for (size_t i = 0; i < MAX_TASKS; i++)
        tasks[i] = (counting_task){.task.ops = &COUNTING_OPS};
}

static void free_root(void)
{
    hbr_task_free(root);
    run_queue(HBR_NEVER - 1);
    for (size_t i = 0; i < MAX_TASKS; i++) {
        const counting_task *task = &tasks[i];
        TEST_REQUIRE(task->stop_count == task->start_count &&
                         (!task->start_count || task->free_count == 1),
                     "task %zu: %u starts, %u stops, %u frees", i, task->start_count,
                     task->stop_count, task->free_count);
    }
}

static void start_three_generations(void)
{
    hbr_task_start(root, &loop, count_done, NULL);
    hbr_task_spawn(root, child, count_done, NULL);
    hbr_task_spawn(child, grandchild, count_done, NULL);
}

START_TEST(test_task_finish_frees_descendants_and_defers_done)
{
    start_three_generations();
    hbr_task_sleep(grandchild, HOUR_US, count_step);
    hbr_task_finish(root, HBR_MISSING);
    ck_assert(hbr_task_is_pending(root) && tasks[1].free_count && tasks[2].free_count);
    run_queue(hbr_now() + 2 * HOUR_US);
    ck_assert_uint_eq(tasks[0].done_count, 1);
    ck_assert_uint_eq(tasks[1].done_count + tasks[2].done_count + tasks[2].step_count, 0);
    ck_assert_int_eq(hbr_task_get_error(root)->status, HBR_MISSING);
}
END_TEST

START_TEST(test_task_failure_is_unknown_only_after_possible_write)
{
    const bool is_write = _i & 1, is_notified = _i & 2, is_cleared = _i & 4;
    start_three_generations();
    grandchild->is_write = is_write;
    hbr_task_finish(grandchild, HBR_OK);
    if (is_notified)
        run_queue(0);
    if (is_cleared)
        child->wrote = false;
    hbr_task_fail(root, &FAILURE);
    const bool is_unknown = is_write && !(is_notified && is_cleared);
    ck_assert_int_eq(root->status, is_unknown ? HBR_UNKNOWN : HBR_NOT_APPLIED);
    ck_assert_str_eq(hbr_task_get_error(root)->message, FAILURE.message);
}
END_TEST

START_TEST(test_task_abort_skips_done_and_keeps_finished_result)
{
    start_three_generations();
    if (_i)
        hbr_task_finish(root, HBR_OK);
    hbr_task_abort(root, &FAILURE);
    run_queue(0);
    ck_assert_int_eq(root->status, _i ? HBR_OK : HBR_NOT_APPLIED);
    ck_assert(!tasks[0].done_count && !hbr_task_is_pending(root) && tasks[2].free_count);
}
END_TEST

static void finish_on_abort(hbr_task *task, hbr_error *error)
{
    (void)error;
    hbr_task_finish(task, HBR_OK);
}

START_TEST(test_task_abort_hook_may_finish_task)
{
    static const hbr_task_ops ops = {
        .start = count_start, .stop = count_stop, .abort = finish_on_abort, .free = count_free};
    hbr_timeout timeout = {.duration_us = HOUR_US};
    *root = (hbr_task){.ops = &ops, .timeout = &timeout};
    start_three_generations();
    run_queue(timeout.deadline);
    ck_assert_int_eq(root->status, HBR_OK);
    ck_assert_uint_eq(tasks[0].done_count, 1);
}
END_TEST

static void explain_wait(const hbr_task *task, hbr_error *error)
{
    (void)task;
    hbr_fail(error, error->status, error->cause, "%s in the grandchild", error->message);
}

START_TEST(test_timeout_is_renewed_by_progress_unless_fixed)
{
    static const hbr_task_ops ops = {
        .start = count_start, .stop = count_stop, .explain = explain_wait, .free = count_free};
    hbr_timeout timeout = {.duration_us = HOUR_US, .is_fixed = _i};
    root->timeout = &timeout;
    grandchild->ops = &ops;
    start_three_generations();
    const int64_t first_deadline = hbr_task_get_deadline(grandchild);
    while (hbr_now() + HOUR_US <= first_deadline)
        continue;
    hbr_task_report_progress(grandchild);
    ck_assert(tasks[0].progress_count == 1 && tasks[1].progress_count == 1);
    run_queue(first_deadline - 1);
    ck_assert(root->is_running);
    run_queue(first_deadline);
    ck_assert_int_eq(root->is_running, !timeout.is_fixed);
    run_queue(timeout.deadline);
    ck_assert(timeout.has_expired && tasks[0].done_count == 1);
    ck_assert_int_eq(hbr_task_get_error(root)->cause, HBR_CAUSE_TIMEOUT);
    ck_assert_str_eq(hbr_task_get_error(root)->message,
                     "timed out after 3600000 ms in the grandchild");
}
END_TEST

START_TEST(test_timeout_of_child_ends_only_child_which_may_restart)
{
    hbr_timeout timeout = {.duration_us = HOUR_US};
    child->timeout = &timeout;
    start_three_generations();
    ck_assert_int_eq(hbr_task_get_deadline(root), HBR_NEVER);
    run_queue(timeout.deadline);
    ck_assert(root->is_running && timeout.has_expired && tasks[1].done_count == 1);

    timeout.deadline = 0;
    hbr_task_spawn(root, child, count_done, NULL);
    hbr_task_finish(child, HBR_OK);
    run_queue(timeout.deadline);
    ck_assert(!timeout.has_expired && tasks[1].done_count == 2);
    ck_assert_int_eq(hbr_task_get_error(child)->cause, HBR_CAUSE_NONE);
}
END_TEST

START_TEST(test_task_retry_sleeps_until_attempts_are_exhausted)
{
    static const hbr_retry_policy policy = {
        .max_attempts = 4, .base_delay_us = HOUR_US, .max_delay_us = 2 * HOUR_US};
    unsigned failure_count = 0;
    hbr_task_start(root, &loop, count_done, NULL);
    while (hbr_task_retry(root, &policy, &failure_count, count_step)) {
        ck_assert_uint_eq(tasks[0].step_count, failure_count - 1);
        run_queue(hbr_now() + policy.max_delay_us);
    }
    ck_assert(tasks[0].step_count == 3 && !hbr_event_is_pending(&root->wake));
}
END_TEST

static void free_group_child(hbr_task *task, void *arg)
{
    count_done(task, NULL);
    if (task == arg)
        hbr_task_finish(root, HBR_OK);
    else
        hbr_task_free(task);
}

/* With `_i` odd, the `done` of the child in the middle ends the parent. */
START_TEST(test_group_limits_running_children_and_starts_them_in_order)
{
    struct test_random random = test_random_create((uint64_t)_i);
    hbr_task_group group = {.parent = root,
                            .max_running = 1 + test_random_below(&random, 8),
                            .done = free_group_child,
                            .arg = _i % 2 ? &tasks[MAX_TASKS / 2].task : NULL};
    hbr_task_start(root, &loop, count_done, NULL);
    for (size_t added_count = 1, done_count = 0; root->is_running && done_count < MAX_TASKS - 1;) {
        if (added_count < MAX_TASKS && test_random_one_in(&random, 2)) {
            hbr_task_group_add(&group, &tasks[added_count++].task);
        } else if (root->children.count) {
            hbr_link *link =
                test_random_one_in(&random, 2) ? root->children.first : root->children.last;
            hbr_task_finish(hbr_task_from_link(link), HBR_OK);
            run_queue(0);
            done_count++;
        }
        const size_t count = added_count - 1 - done_count;
        const size_t running_count = count < group.max_running ? count : group.max_running;
        TEST_REQUIRE(hbr_task_group_count(&group) == count, "expected %zu children", count);
        TEST_REQUIRE(root->children.count == (root->is_running ? running_count : 0),
                     "%zu are running", root->children.count);
        for (size_t i = 1; i < added_count; i++)
            TEST_REQUIRE(tasks[i].start_count <= tasks[i - 1].start_count,
                         "child %zu started early", i);
    }
    ck_assert_int_eq(root->is_running, _i % 2 == 0);
    hbr_task_free_all(&group.waiting);
}
END_TEST

/* The fixture checks that each task is stopped and freed exactly once. */
START_TEST(test_random_tree_notifies_each_task_at_most_once)
{
    struct test_random random = test_random_create((uint64_t)_i);
    static hbr_timeout timeouts[MAX_TASKS];
    hbr_task_start(root, &loop, count_done, NULL);
    for (size_t count = 1; count < MAX_TASKS;) {
        const size_t index = test_random_below(&random, count);
        hbr_task *task = &tasks[index].task;
        if (!task->is_running)
            continue;
        const size_t action = index ? test_random_below(&random, 12) : 0;
        if (action < 6) {
            timeouts[count] = (hbr_timeout){.duration_us = (int64_t)(1 + action) * HOUR_US};
            tasks[count].task.timeout = test_random_one_in(&random, 3) ? &timeouts[count] : NULL;
            hbr_task_spawn(task, &tasks[count++].task, count_done, NULL);
        } else if (action == 6) {
            hbr_task_finish(task, HBR_OK);
        } else if (action < 9) {
            (action == 7 ? hbr_task_fail : hbr_task_abort)(task, &FAILURE);
        } else if (action == 9) {
            hbr_task_free(task);
        } else if (action == 10) {
            hbr_task_sleep(task, HOUR_US, hbr_task_report_progress);
        } else {
            run_queue(hbr_now() + 3 * HOUR_US / 2);
        }
    }
    for (size_t i = 1; i < MAX_TASKS; i++) {
        const hbr_task *task = &tasks[i].task;
        TEST_REQUIRE(tasks[i].done_count <= !task->is_running, "task %zu: %u calls of `done`", i,
                     tasks[i].done_count);
        TEST_REQUIRE(!task->is_running || task->parent->is_running, "task %zu outlived its parent",
                     i);
    }
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("task");
    tcase_add_checked_fixture(tests, reset_tasks, free_root);
    tcase_add_test(tests, test_task_finish_frees_descendants_and_defers_done);
    tcase_add_loop_test(tests, test_task_failure_is_unknown_only_after_possible_write, 0, 8);
    tcase_add_loop_test(tests, test_task_abort_skips_done_and_keeps_finished_result, 0, 2);
    tcase_add_test(tests, test_task_abort_hook_may_finish_task);
    tcase_add_loop_test(tests, test_timeout_is_renewed_by_progress_unless_fixed, 0, 2);
    tcase_add_test(tests, test_timeout_of_child_ends_only_child_which_may_restart);
    tcase_add_test(tests, test_task_retry_sleeps_until_attempts_are_exhausted);
    tcase_add_loop_test(tests, test_group_limits_running_children_and_starts_them_in_order, 0, 4);
    tcase_add_loop_test(tests, test_random_tree_notifies_each_task_at_most_once, 0, 4);
    Suite *suite = suite_create("task");
    suite_add_tcase(suite, tests);
    return suite;
}
