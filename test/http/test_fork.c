/* Handles across fork. Not for ThreadSanitizer, which forbids new threads in such a child. */
#include "harness.h"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

/* A child reports only through its exit status, and skips the leak check. */
static void exit_child(bool passed)
{
    _exit(passed ? 0 : 1);
}

static bool increment_ten_times(hbr_cache *cache, const char *key)
{
    struct counters counters = {0};
    struct pollfd ready = {.fd = hbr_cache_fd(cache), .events = POLLIN};
    for (int i = 0; i < 5; i++) {
        count_reply(hbr_cache_command(cache, cache_table, "INCR %s", key), &counters);
        hbr_cache_submit(cache, cache_table, count_reply, &counters, "INCR %s", key);
        if (poll(&ready, 1, 60000) != 1 || hbr_cache_dispatch(cache, -1) != 1)
            return false;
    }
    return counters.statuses[HBR_OK] == 10;
}

/* With shared write ids, one process would mistake another's write for its own. */
START_TEST(test_parent_and_children_increment_one_counter)
{
    const char *key = format_text("counter%d", _i);
    hbr_cache *cache = open_cache(test_get_gateway_url(), DEFAULT_OPTIONS);
    if (_i)
        ck_assert(increment_ten_times(cache, "warm"));
    pid_t children[3];
    for (size_t i = 0; i < 3; i++) {
        if ((children[i] = fork()) == 0) {
            const bool has_no_calls = take_statistic(hbr_cache_statistics(cache), "calls") == 0;
            const bool counted = increment_ten_times(cache, key);
            hbr_cache_close(cache);
            exit_child(has_no_calls && counted);
        }
    }
    ck_assert(increment_ten_times(cache, key));
    for (size_t i = 0; i < 3; i++)
        ck_assert_int_eq(test_wait(children[i]), 0);
    ASSERT_OUTCOME(consume_reply(hbr_cache_command(cache, cache_table, "GET %s", key)), HBR_OK,
                   NONE, "40");
    hbr_cache_close(cache);
}
END_TEST

START_TEST(test_pending_calls_stay_with_parent)
{
    const size_t fds = count_entries("/proc/self/fd");
    hbr_cache *cache = open_cache(test_get_gateway_url(), DEFAULT_OPTIONS);
    struct counters counters = {0};
    ck_assert(increment_ten_times(cache, "warm"));
    for (int i = 0; i < 50; i++)
        hbr_cache_submit(cache, cache_table, count_reply, &counters, "INCR pending");
    const pid_t child = fork();
    hbr_cache_close(cache);
    if (child == 0)
        exit_child(counters.calls == 0 && count_entries("/proc/self/fd") == fds);
    ck_assert_int_eq(test_wait(child), 0);
    ck_assert_uint_eq(counters.statuses[HBR_OK], 50);
    cache = open_cache(test_get_gateway_url(), DEFAULT_OPTIONS);
    ASSERT_OUTCOME(consume_reply(hbr_cache_command(cache, cache_table, "GET pending")), HBR_OK,
                   NONE, "50");
    hbr_cache_close(cache);
}
END_TEST

static hbr_client *shared_client;
static atomic_uint reads[3];
static atomic_bool should_stop;

/* Reuses one operation, because a sanitizer's allocator must be idle during a fork. */
static void *read_until_stopped(void *count)
{
    hbr_op *op = create_get("present");
    while (!should_stop) {
        TEST_REQUIRE(hbr_client_run(shared_client, op) == HBR_OK, "%s", hbr_op_error(op)->message);
        ++*(atomic_uint *)count;
    }
    hbr_op_free(op);
    return NULL;
}

START_TEST(test_fork_does_not_disturb_busy_threads)
{
    shared_client = open_client(test_get_gateway_url(), DEFAULT_OPTIONS);
    pthread_t threads[3];
    for (size_t i = 0; i < 3; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, read_until_stopped, &reads[i]), 0);
    WAIT_UNTIL(reads[0] > 5 && reads[1] > 5 && reads[2] > 5);
    for (int i = 0; i < 15; i++) {
        const pid_t child = fork();
        if (child == 0) {
            const hbr_status status = run_op(shared_client, create_get("present")).status;
            hbr_client_close(shared_client);
            exit_child(status == HBR_OK);
        }
        ck_assert_int_eq(test_wait(child), 0);
    }
    should_stop = true;
    for (size_t i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(GET_STATISTIC(shared_client, "retries"), 0);
    hbr_client_close(shared_client);
}
END_TEST

static pid_t child_pid = -1;

static void fork_once(hbr_op *op, void *counters)
{
    count_outcome(op, counters);
    if (child_pid < 0)
        child_pid = fork();
}

START_TEST(test_callback_may_fork)
{
    const size_t fds = count_entries("/proc/self/fd");
    hbr_client *client = open_client(test_get_gateway_url(), DEFAULT_OPTIONS);
    struct counters counters = {0};
    for (int i = 0; i < 5; i++)
        hbr_client_submit(client, create_get("present"), fork_once, &counters);
    WAIT_UNTIL(GET_STATISTIC(client, "calls") == 5);
    hbr_client_dispatch(client, -1);
    const hbr_status status = run_op(client, create_get("present")).status;
    hbr_client_close(client);
    if (child_pid == 0)
        exit_child(!status && counters.calls == 1 && count_entries("/proc/self/fd") == fds);
    ck_assert_int_eq(test_wait(child_pid), 0);
    ck_assert_uint_eq(counters.statuses[HBR_OK], 5);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("fork");
    TCase *tests = add_case_with_tables(suite, "fork");
    tcase_add_loop_test(tests, test_parent_and_children_increment_one_counter, 0, 2);
    tcase_add_test(tests, test_pending_calls_stay_with_parent);
    tcase_add_test(tests, test_fork_does_not_disturb_busy_threads);
    tcase_add_test(tests, test_callback_may_fork);
    return suite;
}
