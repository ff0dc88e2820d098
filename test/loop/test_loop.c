/* The loop alone, with calls that only sleep: ownership, and that each call ends once. */
#include "support/clock.h"
#include "support/main.h"
#include "support/random.h"
#include "support/require.h"

#include "loop/call.h"
#include "loop/worker.h"

enum {
    THREAD_COUNT = 6,
    CALL_COUNT = 2000
};

typedef struct sleep_call {
    hbr_call call;
    hbr_task task;
    int64_t duration_us;
    unsigned end_count, delivery_count;
} sleep_call;

static hbr_loop *loop;
static sleep_call calls[THREAD_COUNT][CALL_COUNT];
/* Not atomic, so that ThreadSanitizer detects two owners at once. */
static size_t total_end_count;

static void count_end(hbr_call *call)
{
    const hbr_error *error = hbr_task_get_error(call->task);
    TEST_REQUIRE(error->cause != HBR_CAUSE_TIMEOUT || hbr_now() >= call->timeout.deadline,
                 "too early");
    HBR_CONTAINER_OF(call, sleep_call, call)->end_count++;
    total_end_count++;
    hbr_task_free(call->task);
}

static void finish_sleep(hbr_task *task)
{
    hbr_task_finish(task, HBR_OK);
}

static void start_sleep(hbr_task *task)
{
    const sleep_call *call = HBR_CONTAINER_OF(task, sleep_call, task);
    if (call->duration_us)
        hbr_task_sleep(task, call->duration_us, finish_sleep);
    else
        finish_sleep(task);
}

static void count_delivery(hbr_call *call)
{
    HBR_CONTAINER_OF(call, sleep_call, call)->delivery_count++;
}

static void *run_sleep_calls(void *arg)
{
    static const hbr_task_ops ops = {.start = start_sleep};
    sleep_call *thread_calls = arg;
    struct test_random random = test_random_create((uintptr_t)thread_calls - (uintptr_t)calls);
    for (sleep_call *next = thread_calls; next < thread_calls + CALL_COUNT; next++) {
        *next = (sleep_call){.call = {.task = &next->task,
                                      .timeout.duration_us = 200,
                                      .tag = thread_calls,
                                      .handle_end = count_end,
                                      .deliver = count_delivery},
                             .task.ops = &ops,
                             .duration_us = 100 * (int64_t)test_random_below(&random, 4)};
        const bool is_blocking = test_random_one_in(&random, 2);
        TEST_REQUIRE(!(is_blocking ? hbr_loop_run : hbr_loop_submit)(loop, &next->call), "refused");
        if (is_blocking)
            next->delivery_count = next->end_count;
        if (test_random_one_in(&random, 50))
            hbr_loop_cancel(loop, thread_calls);
        if (test_random_one_in(&random, 10))
            hbr_loop_dispatch(loop, 0);
    }
    return NULL;
}

static void do_nothing(void *arg)
{
    (void)arg;
}

START_TEST(test_calls_end_and_are_delivered_once)
{
    loop = hbr_loop_new(NULL, NULL);
    pthread_t threads[THREAD_COUNT];
    const size_t count = _i ? THREAD_COUNT : 1;
    for (size_t i = 0; i < count; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, run_sleep_calls, calls[i]), 0);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    hbr_loop_close(loop, do_nothing, NULL);
    ck_assert_uint_eq(total_end_count, count * CALL_COUNT);
    for (size_t i = 0; i < count * CALL_COUNT; i++) {
        const sleep_call *call = &calls[i / CALL_COUNT][i % CALL_COUNT];
        TEST_REQUIRE(call->end_count == 1 && call->delivery_count == 1, "call %zu", i);
    }
}
END_TEST

START_TEST(test_cancel_aborts_tagged_call_without_timeout)
{
    static const hbr_task_ops ops = {.start = start_sleep};
    sleep_call *call = calls[0];
    *call = (sleep_call){.call = {.task = &call->task,
                                  .timeout.duration_us = HBR_NEVER,
                                  .tag = call,
                                  .handle_end = count_end,
                                  .deliver = count_delivery},
                         .task.ops = &ops,
                         .duration_us = 3600 * HBR_SECOND};
    loop = hbr_loop_new(NULL, NULL);
    ck_assert_ptr_null(hbr_loop_submit(loop, &call->call));
    hbr_loop_cancel(loop, call);
    ck_assert_uint_eq(call->end_count, 1);
    ck_assert(!hbr_loop_is_closing(loop));
    hbr_loop_close(loop, do_nothing, NULL);
    ck_assert_uint_eq(call->delivery_count, 1);
}
END_TEST

static hbr_event timer;
static atomic_bool has_fired;

static void handle_timer(void *arg)
{
    (void)arg;
    has_fired = true;
}

static void schedule_timer(void *delay_us)
{
    hbr_event_schedule_at(&loop->run.events, &timer, hbr_now() + *(const int64_t *)delay_us,
                          handle_timer, NULL);
}

START_TEST(test_timer_fires_without_calls)
{
    loop = hbr_loop_new(NULL, NULL);
    /* The thread sleeps until the first time, and must be woken for the second. */
    hbr_run_on_loop(loop, schedule_timer, &(int64_t){3600 * HBR_SECOND});
    test_sleep_ms(20);
    ck_assert(!has_fired);
    hbr_run_on_loop(loop, schedule_timer, &(int64_t){10 * HBR_MS});
    while (!has_fired)
        test_sleep_ms(1);
    hbr_loop_close(loop, do_nothing, NULL);
}
END_TEST

static hbr_worker worker;
static atomic_bool may_finish, is_done, is_released;

static void block_until_allowed(hbr_worker *unused)
{
    (void)unused;
    while (!may_finish)
        test_sleep_ms(1);
}

static void handle_worker_done(hbr_worker *unused)
{
    (void)unused;
    is_done = true;
}

static void handle_worker_release(hbr_worker *unused)
{
    (void)unused;
    TEST_REQUIRE(may_finish, "released while running");
    is_released = true;
}

static void start_worker(void *arg)
{
    static const hbr_worker_ops ops = {block_until_allowed, handle_worker_done,
                                       handle_worker_release};
    TEST_REQUIRE(hbr_worker_start(arg, &worker, &ops), "cannot start");
}

static void abandon_worker(void *arg)
{
    hbr_worker_abandon(arg);
}

START_TEST(test_worker_completes_or_outlives_loop)
{
    loop = hbr_loop_new(NULL, NULL);
    hbr_run_on_loop(loop, start_worker, loop);
    if (_i)
        hbr_loop_close(loop, abandon_worker, &worker);
    may_finish = true;
    while (!is_released)
        test_sleep_ms(1);
    ck_assert_int_eq(is_done, !_i);
    if (!_i)
        hbr_loop_close(loop, do_nothing, NULL);
}
END_TEST

static void defer_polling(void *duration_us)
{
    loop->run.defer_poll_until = hbr_now() + *(const int64_t *)duration_us;
}

START_TEST(test_deferred_polling_delays_only_descriptors)
{
    loop = hbr_loop_new(NULL, NULL);
    may_finish = true;
    hbr_run_on_loop(loop, defer_polling, &(int64_t){3600 * HBR_SECOND});
    hbr_run_on_loop(loop, start_worker, loop);
    hbr_run_on_loop(loop, schedule_timer, &(int64_t){50 * HBR_MS});
    while (!has_fired)
        test_sleep_ms(1);
    ck_assert(!is_done);
    hbr_run_on_loop(loop, defer_polling, &(int64_t){HBR_MS});
    while (!is_released)
        test_sleep_ms(1);
    ck_assert(is_done);
    hbr_loop_close(loop, do_nothing, NULL);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("loop");
    tcase_add_loop_test(tests, test_calls_end_and_are_delivered_once, 0, 2);
    tcase_add_test(tests, test_cancel_aborts_tagged_call_without_timeout);
    tcase_add_test(tests, test_timer_fires_without_calls);
    tcase_add_loop_test(tests, test_worker_completes_or_outlives_loop, 0, 2);
    tcase_add_test(tests, test_deferred_polling_delays_only_descriptors);
    Suite *suite = suite_create("loop");
    suite_add_tcase(suite, tests);
    return suite;
}
