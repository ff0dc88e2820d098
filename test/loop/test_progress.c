/* A blocking call that reports progress: its threads, and each way in which it can end. */
#include "support/clock.h"
#include "support/main.h"
#include "support/process.h"
#include "support/require.h"

#include "loop/progress.h"

#include <unistd.h>

enum {
    REPORT_COUNT = 3
};

static hbr_loop *loop;
static hbr_task task;
static pthread_t caller;
static atomic_uint step_count;
static atomic_bool should_finish;
/* Not atomic, so that ThreadSanitizer detects an overlap of `collect` and `report`. */
static unsigned collect_count, report_count;
/* Runs in the last report, and returns its result. */
static bool (*end_action)(void);

static void run_step(hbr_task *running)
{
    step_count++;
    if (should_finish)
        hbr_task_finish(running, HBR_OK);
    else
        hbr_task_sleep(running, 200, run_step);
}

static void collect_progress(void *arg)
{
    (void)arg;
    collect_count++;
}

static bool report_progress(void *arg)
{
    (void)arg;
    TEST_REQUIRE(pthread_equal(pthread_self(), caller), "`report` ran on another thread");
    TEST_REQUIRE(++report_count == collect_count, "`report` ran without its own `collect`");
    if (report_count > REPORT_COUNT || !end_action)
        return true;
    /* This hangs unless the task keeps running during a report. */
    for (const unsigned initial_count = step_count; step_count < initial_count + 2;)
        test_sleep_ms(1);
    return report_count < REPORT_COUNT || end_action();
}

static const hbr_error *run_task(int64_t timeout_us, bool (*action)(void))
{
    static const hbr_task_ops ops = {.start = run_step};
    static const hbr_progress progress = {HBR_MS, collect_progress, report_progress, NULL};
    loop = hbr_loop_new(NULL, NULL);
    task = (hbr_task){.ops = &ops};
    caller = pthread_self();
    end_action = action;
    return hbr_loop_run_with_progress(loop, &task, (hbr_timeout){.duration_us = timeout_us},
                                      &progress);
}

static void free_task(void *arg)
{
    hbr_task_free(arg);
}

static void close_loop(void)
{
    hbr_loop_close(loop, free_task, &task);
}

static bool finish_task(void)
{
    should_finish = true;
    return true;
}

static bool request_stop(void)
{
    return false;
}

static bool cancel_all_calls(void)
{
    hbr_loop_cancel_all(loop);
    return true;
}

START_TEST(test_progress_reports_until_task_finishes)
{
    ck_assert_ptr_null(run_task(HBR_NEVER, finish_task));
    ck_assert_int_eq(task.status, HBR_OK);
    ck_assert_uint_ge(report_count, REPORT_COUNT);
}
END_TEST

START_TEST(test_progress_report_cancels_call)
{
    ck_assert_ptr_null(run_task(3600 * HBR_SECOND, _i ? cancel_all_calls : request_stop));
    const hbr_error *error = hbr_task_get_error(&task);
    ck_assert_int_eq(error->cause, HBR_CAUSE_CANCELLED);
    ck_assert_int_eq(strstr(error->message, "progress callback") != NULL, !_i);
    ck_assert_uint_eq(report_count, REPORT_COUNT);
}
END_TEST

START_TEST(test_progress_call_times_out)
{
    ck_assert_ptr_null(run_task(5 * HBR_MS, NULL));
    ck_assert_int_eq(hbr_task_get_error(&task)->cause, HBR_CAUSE_TIMEOUT);
}
END_TEST

static pid_t child_pid;

static bool fork_and_finish(void)
{
    child_pid = fork();
    return finish_task();
}

START_TEST(test_progress_call_fails_only_in_forked_child)
{
    const hbr_error *error = run_task(HBR_NEVER, fork_and_finish);
    if (child_pid == 0)
        _exit(error && strstr(error->message, "forked") ? 0 : 1);
    ck_assert_int_eq(test_wait(child_pid), 0);
    ck_assert(!error && task.status == HBR_OK);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("progress");
    tcase_add_checked_fixture(tests, NULL, close_loop);
    tcase_add_test(tests, test_progress_reports_until_task_finishes);
    tcase_add_loop_test(tests, test_progress_report_cancels_call, 0, 2);
    tcase_add_test(tests, test_progress_call_times_out);
    tcase_add_test(tests, test_progress_call_fails_only_in_forked_child);
    Suite *suite = suite_create("progress");
    suite_add_tcase(suite, tests);
    return suite;
}
