/* The isolation and the lifetime of explicit and implicit sessions. */
#include "cache/harness.h"

#include "support/clock.h"
#include "support/fault_server.h"
#include "support/gateway.h"
#include "support/heap.h"
#include "support/main.h"
#include "support/require.h"

#include <hbrest/hbrest.h>

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#ifdef __SANITIZE_THREAD__
#define HAS_THREAD_SANITIZER true
#else
#define HAS_THREAD_SANITIZER false
#endif

#define EXPECT_IN(session, expected, ...) \
    assert_reply(hbr_session_command(session, table, __VA_ARGS__), expected, #__VA_ARGS__)
#define SUBMIT(session, reply, ...) \
    ck_assert(!hbr_session_submit(session, table, store_reply, reply, __VA_ARGS__))

/* Which requests the proxy holds, until this changes. */
static _Atomic enum {
    HOLD_NONE,
    HOLD_SCANS,
    HOLD_ALL
} hold_mode;
static atomic_bool is_holding;
static struct fault_server *proxy;
static hbr_session *session;

static void hold_request(const struct fault_request *request, struct fault_plan *plan, void *unused)
{
    (void)plan, (void)unused;
    const bool is_scan = strstr(request->target, "scanner") || strchr(request->target, '*');
    while (hold_mode == HOLD_ALL || (hold_mode == HOLD_SCANS && is_scan)) {
        is_holding = true;
        test_sleep_ms(1);
    }
}

static void wait_until_holding(void)
{
    while (!is_holding)
        test_sleep_ms(1);
}

static void wait_for_reply(hbr_reply *const *reply)
{
    while (!*reply)
        hbr_cache_dispatch(cache, -1);
}

static void open_session(void)
{
    hold_mode = HOLD_NONE;
    is_holding = false;
    proxy = fault_server_start(test_get_gateway_url(), hold_request, NULL);
    cache = cache_open(fault_server_get_url(proxy), NULL);
    session = hbr_session_new(cache);
    hbr_reply_free(COMMAND("DEL k other"));
}

static void close_session(void)
{
    hold_mode = HOLD_NONE;
    hbr_session_free(session);
    hbr_cache_close(cache);
    fault_server_stop(proxy);
}

static void run_thread(void *(*function)(void *), void *arg)
{
    pthread_t thread;
    TEST_REQUIRE(pthread_create(&thread, NULL, function, arg) == 0, "cannot start a thread");
    pthread_join(thread, NULL);
}

static void *submit_increment(void *reply)
{
    ck_assert(!hbr_cache_submit(cache, table, store_reply, reply, "INCR other"));
    return NULL;
}

/* The loop index selects the session that scans: an explicit one, or this thread's. */
START_TEST(test_scan_delays_only_its_session)
{
    hbr_reply *keys = NULL, *later = NULL, *explicit_reply = NULL, *implicit_reply = NULL;
    hold_mode = HOLD_SCANS;
    if (_i) {
        ck_assert(!hbr_cache_submit(cache, table, store_reply, &keys, "KEYS k*"));
        ck_assert(!hbr_cache_submit(cache, table, store_reply, &later, "SET k later"));
    } else {
        SUBMIT(session, &keys, "KEYS k*");
        SUBMIT(session, &later, "SET k later");
    }
    wait_until_holding();

    hbr_session *other = hbr_session_new(cache);
    SUBMIT(other, &explicit_reply, "INCR other");
    wait_for_reply(&explicit_reply);
    run_thread(submit_increment, &implicit_reply);
    wait_for_reply(&implicit_reply);
    EXPECT_IN(other, "nil", "GET k");
    ck_assert(!keys && !later);

    hold_mode = HOLD_NONE;
    cache_drain(cache);
    assert_reply(explicit_reply, "1", "another session");
    assert_reply(implicit_reply, "2", "another thread");
    assert_reply(keys, "[]", "KEYS");
    assert_reply(later, "OK", "the SET after KEYS");
    hbr_session_free(other);
}
END_TEST

START_TEST(test_sessions_have_separate_transactions)
{
    hbr_session *other = hbr_session_new(cache);
    EXPECT_IN(session, "OK", "WATCH k");
    EXPECT_IN(session, "OK", "MULTI");
    EXPECT_IN(other, "OK", "MULTI");
    EXPECT_IN(session, "QUEUED", "INCR k");
    EXPECT_IN(other, "QUEUED", "INCRBY k 10");
    EXPECT("-ERR EXEC without MULTI", "EXEC");
    EXPECT_IN(other, "[10]", "EXEC");
    EXPECT_IN(session, "nil", "EXEC");
    hbr_session_free(other);
}
END_TEST

/* The loop index selects whether the WATCH is cancelled in flight, or before it starts. */
START_TEST(test_exec_fails_after_cancelled_watch)
{
    hbr_reply *watch = NULL, *exec = NULL;
    hold_mode = HOLD_ALL;
    if (_i)
        ck_assert(!hbr_session_submit(session, table, NULL, NULL, "GET other"));
    SUBMIT(session, &watch, "WATCH k");
    ck_assert(!hbr_session_submit(session, table, NULL, NULL, "MULTI"));
    ck_assert(!hbr_session_submit(session, table, NULL, NULL, "SET k unguarded"));
    SUBMIT(session, &exec, "EXEC");
    wait_until_holding();
    hbr_cache_cancel(cache, &watch);
    hold_mode = HOLD_NONE;
    cache_drain(cache);
    assert_failure(watch, HBR_NOT_APPLIED, HBR_CAUSE_CANCELLED, TEST_ARGS("cancelled"));
    assert_failure(exec, HBR_REFUSED, HBR_CAUSE_CANCELLED, TEST_ARGS("WATCH failed"));
    EXPECT_IN(session, "nil", "GET k");
}
END_TEST

START_TEST(test_repeated_watch_replaces_failed_one)
{
    hbr_reply *watch = NULL;
    hold_mode = HOLD_ALL;
    SUBMIT(session, &watch, "WATCH k");
    wait_until_holding();
    hbr_cache_cancel(cache, &watch);
    hold_mode = HOLD_NONE;
    cache_drain(cache);
    assert_failure(watch, HBR_NOT_APPLIED, HBR_CAUSE_CANCELLED, TEST_ARGS("cancelled"));
    EXPECT_IN(session, "OK", "WATCH k");
    if (_i)
        EXPECT("1", "INCR k");
    EXPECT_IN(session, "OK", "MULTI");
    EXPECT_IN(session, "QUEUED", "INCR k");
    EXPECT_IN(session, _i ? "nil" : "[1]", "EXEC");
}
END_TEST

START_TEST(test_guarded_batch_failure_does_not_invite_repetition)
{
    EXPECT_IN(session, "OK", "WATCH k");
    hbr_batch *batch = hbr_batch_new(table, HBR_BATCH_ATOMIC);
    hbr_batch_add(batch, "SET k v");
    hbr_batch_timeout(batch, 50);
    hold_mode = HOLD_ALL;
    assert_failure(hbr_session_run(session, batch), HBR_REFUSED, HBR_CAUSE_TIMEOUT,
                   TEST_ARGS("start again from WATCH"));
    hbr_batch_free(batch);
}
END_TEST

START_TEST(test_free_lets_pending_commands_finish)
{
    hbr_reply *first = NULL, *watch = NULL, *second = NULL;
    hold_mode = HOLD_ALL;
    SUBMIT(session, &first, "INCR k");
    SUBMIT(session, &watch, "WATCH k");
    SUBMIT(session, &second, "INCR k");
    hbr_session_free(session);
    session = NULL;
    hold_mode = HOLD_NONE;
    cache_drain(cache);
    assert_reply(first, "1", "the first INCR");
    assert_reply(watch, "OK", "WATCH");
    assert_reply(second, "2", "the second INCR");
}
END_TEST

static void free_session_in_callback(hbr_reply *reply, void *unused)
{
    (void)unused;
    assert_reply(reply, "OK", "WATCH");
    hbr_session_free(session);
    session = NULL;
}

/* The loop index selects whether the callback runs in a dispatch, or while the cache closes. */
START_TEST(test_callback_frees_watching_session)
{
    ck_assert(!hbr_session_submit(session, table, free_session_in_callback, NULL, "WATCH k"));
    if (!_i)
        cache_drain(cache);
    hbr_cache_close(cache);
    cache = NULL;
    ck_assert_ptr_null(session);
}
END_TEST

START_TEST(test_session_outlives_cache)
{
    EXPECT_IN(session, "OK", "WATCH k");
    EXPECT_IN(session, "OK", "MULTI");
    hbr_cache_close(cache);
    cache = NULL;
    EXPECT_IN(session, "-ERR the cache is not open", "EXEC");
    ck_assert_int_eq(hbr_session_submit(session, table, NULL, NULL, "PING"), HBR_NOT_APPLIED);
}
END_TEST

START_TEST(test_session_is_small_and_does_no_io)
{
    enum {
        SESSION_COUNT = 10000,
        MAX_SESSION_BYTES = 256
    };
    static hbr_session *sessions[SESSION_COUNT];
    hold_mode = HOLD_ALL; /* A call that waited for a request would never return. */
    const size_t baseline = test_get_heap_bytes();
    for (size_t i = 0; i < SESSION_COUNT; i++)
        TEST_REQUIRE((sessions[i] = hbr_session_new(cache)), "no session %zu", i);
    ck_assert_uint_le(test_get_heap_bytes(), baseline + (size_t)SESSION_COUNT * MAX_SESSION_BYTES);
    for (size_t i = 0; i < SESSION_COUNT; i++)
        hbr_session_free(sessions[i]);
}
END_TEST

enum {
    QUEUED_VALUE_BYTES = 1024 * 1024
};

static void *leave_transaction_open(void *value)
{
    EXPECT("OK", "WATCH k");
    EXPECT("OK", "MULTI");
    EXPECT("QUEUED", "SET k %b", value, (size_t)QUEUED_VALUE_BYTES);
    return NULL;
}

START_TEST(test_thread_exit_frees_implicit_session)
{
    static char value[QUEUED_VALUE_BYTES];
    const size_t baseline = test_get_heap_bytes();
    for (int i = 0; i < 10; i++)
        run_thread(leave_transaction_open, value);
    ck_assert_uint_lt(test_get_heap_bytes(), baseline + QUEUED_VALUE_BYTES);
    EXPECT("nil", "GET k");
}
END_TEST

static void *use_cache_across_reopen(void *barrier)
{
    EXPECT("OK", "WATCH k");
    EXPECT("OK", "MULTI");
    pthread_barrier_wait(barrier);
    pthread_barrier_wait(barrier);
    EXPECT("-ERR EXEC without MULTI", "EXEC");
    EXPECT("OK", "MULTI");
    return NULL;
}

START_TEST(test_close_ends_other_threads_sessions)
{
    pthread_barrier_t barrier;
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    ck_assert_int_eq(pthread_create(&thread, NULL, use_cache_across_reopen, &barrier), 0);
    pthread_barrier_wait(&barrier);
    hbr_cache_close(cache);
    cache = cache_open(fault_server_get_url(proxy), NULL);
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
    pthread_barrier_destroy(&barrier);
}
END_TEST

static bool has_reply_prefix(const char *command, const char *expected)
{
    hbr_reply *reply = hbr_session_command(session, table, command);
    const bool matches = strncmp(hbr_reply_text(reply), expected, strlen(expected)) == 0;
    hbr_reply_free(reply);
    return matches;
}

START_TEST(test_fork_leaves_pending_state_with_parent)
{
    hbr_reply *keys = NULL;
    EXPECT_IN(session, "OK", "WATCH k");
    hold_mode = HOLD_SCANS;
    SUBMIT(session, &keys, "KEYS k*");
    EXPECT_IN(session, "OK", "MULTI");
    EXPECT_IN(session, "QUEUED", "INCR k");
    wait_until_holding();
    const pid_t child = fork();
    TEST_REQUIRE_OS(child >= 0);
    if (!child) {
        const bool succeeded =
            has_reply_prefix("SET other child", "OK") && has_reply_prefix("MULTI", "OK") &&
            has_reply_prefix("INCR k", "QUEUED") && has_reply_prefix("EXEC", "EXECABORT");
        hbr_session_free(session);
        hbr_cache_close(cache);
        _exit(succeeded && !keys ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    ck_assert_int_eq(test_wait(child), EXIT_SUCCESS);
    hold_mode = HOLD_NONE;
    EXPECT_IN(session, "[1]", "EXEC");
    EXPECT_IN(session, "\"child\"", "GET other");
    cache_drain(cache);
    assert_reply(keys, "[]", "KEYS");
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("sessions");
    tcase_add_unchecked_fixture(tests, table_create, table_free_name);
    tcase_add_checked_fixture(tests, open_session, close_session);
    tcase_add_loop_test(tests, test_scan_delays_only_its_session, 0, 2);
    tcase_add_test(tests, test_sessions_have_separate_transactions);
    tcase_add_loop_test(tests, test_exec_fails_after_cancelled_watch, 0, 2);
    tcase_add_loop_test(tests, test_repeated_watch_replaces_failed_one, 0, 2);
    tcase_add_test(tests, test_guarded_batch_failure_does_not_invite_repetition);
    tcase_add_test(tests, test_free_lets_pending_commands_finish);
    tcase_add_loop_test(tests, test_callback_frees_watching_session, 0, 2);
    tcase_add_test(tests, test_session_outlives_cache);
    tcase_add_test(tests, test_session_is_small_and_does_no_io);
    tcase_add_test(tests, test_thread_exit_frees_implicit_session);
    tcase_add_test(tests, test_close_ends_other_threads_sessions);
    /* ThreadSanitizer aborts if a child's thread reuses the id of one of the parent's. */
    if (!HAS_THREAD_SANITIZER)
        tcase_add_test(tests, test_fork_leaves_pending_state_with_parent);
    Suite *suite = suite_create("sessions");
    suite_add_tcase(suite, tests);
    return suite;
}
