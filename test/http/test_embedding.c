/* The library in a host program: threads, descriptors, signals, queues, closing and timeouts. */
#include "harness.h"

#include "support/net.h"

#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static struct fault_injector injector;
static struct fault_server *proxy;
static const char *url;

static void start_proxy(void)
{
    injector.plan.action = FAULT_HANG;
    proxy = fault_server_start(test_get_gateway_url(), inject_fault, &injector);
    url = fault_server_get_url(proxy);
}

static void stop_proxy(void)
{
    fault_server_stop(proxy);
}

static size_t count_inheritable(void)
{
    size_t count = 0;
    for (int fd = 0; fd < 1024; fd++)
        count += fcntl(fd, F_GETFD) == 0;
    return count;
}

START_TEST(test_open_starts_nothing_and_close_leaks_nothing)
{
    const size_t threads = count_entries("/proc/self/task"), fds = count_entries("/proc/self/fd");
    const size_t inheritable = count_inheritable();
    hbr_cache_close(open_cache(url, DEFAULT_OPTIONS));
    hbr_cache *cache = open_cache(test_get_gateway_url(), DEFAULT_OPTIONS);
    ck_assert_uint_eq(count_entries("/proc/self/task"), threads);
    ck_assert_int_eq(take_statistic(hbr_cache_statistics(cache), "requests"), 0);
    ck_assert_uint_eq(fault_server_count_connections(proxy), 0);

    struct counters counters = {0};
    for (int i = 0; i < 8; i++)
        hbr_cache_submit(cache, cache_table, count_reply, &counters, "INCR fd%d", i);
    while (hbr_cache_dispatch(cache, -1))
        continue;
    ck_assert_uint_eq(counters.statuses[HBR_OK], 8);
    ck_assert_uint_eq(count_inheritable(), inheritable);
    hbr_cache_close(cache);
    ck_assert_uint_eq(count_entries("/proc/self/fd"), fds);
    WAIT_UNTIL(count_entries("/proc/self/task") == threads);
}
END_TEST

static atomic_uint signals_handled;

static void handle_signal(int number)
{
    (void)number;
    signals_handled++;
}

static void *send_signals(void *arg)
{
    for (int i = 0; i < 200; i++, test_sleep_ms(1))
        pthread_kill(*(const pthread_t *)arg, SIGUSR1);
    return NULL;
}

START_TEST(test_signals_neither_interrupt_calls_nor_reach_loop_thread)
{
    TEST_REQUIRE_OS(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle_signal}, NULL) ==
                    0);
    hbr_client *client = open_client(test_get_gateway_url(), DEFAULT_OPTIONS);
    pthread_t main_thread = pthread_self(), other;
    ck_assert_int_eq(pthread_create(&other, NULL, send_signals, &main_thread), 0);
    struct counters counters = {0};
    while (pthread_tryjoin_np(other, NULL) != 0) {
        hbr_client_submit(client, create_get("present"), count_outcome, &counters);
        assert_row_value(client, "present", "value");
    }
    ck_assert_uint_gt(signals_handled, 0);

    /* Blocked here, this signal would end the process on any thread that took it. */
    stop_proxy();
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    kill(getpid(), SIGUSR2);
    assert_row_value(client, "present", "value");
    hbr_client_close(client);
    ck_assert_int_eq(sigwaitinfo(&set, NULL), SIGUSR2);
    ck_assert_uint_eq(counters.statuses[HBR_OK], counters.calls);
    start_proxy();
}
END_TEST

START_TEST(test_queue_is_bounded_by_calls_and_bytes)
{
    injector.is_enabled = true;
    hbr_client *client = open_client(url, OPTIONS("max_pending", "5", "max_pending_bytes", "10k"));
    struct counters counters = {0};
    const char *value = _i ? format_text("%*s", 4000, "") : "small";
    const unsigned capacity = _i ? 2 : 5;
    for (unsigned iteration = 1; iteration <= 2; iteration++) {
        for (unsigned i = 0; i < capacity; i++)
            ck_assert(
                !hbr_client_submit(client, create_put("row", value), count_outcome, &counters));
        hbr_op *op = create_put("row", value);
        ck_assert_int_eq(hbr_client_submit(client, op, count_outcome, &counters), HBR_NOT_APPLIED);
        ASSERT_OUTCOME(*hbr_op_error(op), HBR_NOT_APPLIED, QUEUE_FULL, "max_pending");
        hbr_op_free(op);
        ck_assert_int_eq(GET_STATISTIC(client, "queue_depth"), capacity);
        ck_assert_int_eq(GET_STATISTIC(client, "running_calls"), capacity);
        hbr_client_cancel_all(client);
        while (hbr_client_dispatch(client, -1))
            continue;
        ck_assert_uint_eq(counters.calls, iteration * capacity);
    }
    hbr_client_close(client);
}
END_TEST

START_TEST(test_cancel_distinguishes_sent_from_unsent_write)
{
    injector.is_enabled = true;
    hbr_client *client = open_client(url, OPTIONS("max_connections", "1"));
    struct counters sent = {0}, waiting = {0}, uncancelled = {0};
    hbr_client_submit(client, create_put("sent", "value"), count_outcome, &sent);
    WAIT_UNTIL(injector.fault_count == 1);
    injector.is_enabled = false;
    hbr_client_submit(client, create_put("waiting", "value"), count_outcome, &waiting);
    hbr_client_submit(client, create_put("spared", "value"), count_outcome, &uncancelled);
    hbr_client_cancel(client, &waiting);
    struct pollfd ready = {.fd = hbr_client_fd(client), .events = POLLIN};
    ck_assert_int_eq(poll(&ready, 1, 60000), 1);
    ck_assert_uint_eq(hbr_client_dispatch(client, 0), 1);
    ck_assert_int_eq(poll(&ready, 1, 0), 0);
    ck_assert_uint_eq(waiting.statuses[HBR_NOT_APPLIED] * waiting.causes[HBR_CAUSE_CANCELLED], 1);

    hbr_client_cancel(client, &sent);
    while (hbr_client_dispatch(client, -1))
        continue;
    ck_assert_uint_eq(sent.statuses[HBR_UNKNOWN], 1);
    ck_assert_uint_eq(uncancelled.statuses[HBR_OK], 1);
    assert_row_value(client, "waiting", NULL);
    hbr_client_close(client);
}
END_TEST

static struct counters blocked;

static void *block_on_get(void *cache)
{
    count_reply(hbr_cache_command(cache, cache_table, "GET key"), &blocked);
    return NULL;
}

START_TEST(test_close_waits_for_blocked_threads_unless_cancelled)
{
    injector.plan = _i ? (struct fault_plan){.action = FAULT_HANG} : (struct fault_plan){0};
    injector.is_enabled = true;
    hbr_cache *cache = open_cache(url, DEFAULT_OPTIONS);
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, block_on_get, cache), 0);
    for (int64_t accepted = 0; accepted < 4; test_sleep_ms(1)) {
        hbr_statistics *statistics = hbr_cache_statistics(cache);
        accepted = hbr_statistics_find(statistics, "calls")->number;
        accepted += take_statistic(statistics, "running_calls");
    }
    if (_i)
        hbr_cache_cancel_all(cache);
    hbr_cache_close(cache);
    for (size_t i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    ck_assert_uint_eq(blocked.causes[_i ? HBR_CAUSE_CANCELLED : HBR_CAUSE_NONE], 4);
}
END_TEST

static struct {
    hbr_cache *cache;
    bool close;
    unsigned calls[200], refused;
} closing;

static void handle_reply(hbr_reply *reply, void *arg)
{
    TEST_REQUIRE(hbr_reply_status(reply) == HBR_OK, "%s", hbr_reply_text(reply));
    hbr_reply_free(reply);
    ++*(unsigned *)arg;
    if (closing.close)
        hbr_cache_close(closing.cache);
    closing.close = false;
    closing.refused +=
        hbr_cache_submit(closing.cache, cache_table, handle_reply, NULL, "PING") != 0;
}

START_TEST(test_close_finishes_each_accepted_call_once)
{
    closing.cache = open_cache(url, DEFAULT_OPTIONS);
    closing.close = _i;
    for (int i = 0; i < 200; i++)
        ck_assert(!hbr_cache_submit(closing.cache, cache_table, handle_reply, &closing.calls[i],
                                    "INCR closing%d.%d", _i, i % 5));
    if (_i)
        hbr_cache_dispatch(closing.cache, -1);
    else
        hbr_cache_close(closing.cache);
    for (int i = 0; i < 200; i++)
        TEST_REQUIRE(closing.calls[i] == 1, "call %d ended %u times", i, closing.calls[i]);
    ck_assert_uint_eq(closing.refused, 200);
    hbr_cache *cache = open_cache(url, DEFAULT_OPTIONS);
    ASSERT_OUTCOME(consume_reply(hbr_cache_command(cache, cache_table, "GET closing%d.4", _i)),
                   HBR_OK, NONE, "40");
    hbr_cache_close(cache);
}
END_TEST

static struct {
    hbr_client *client;
    struct counters counters;
    atomic_uint accepted;
} shared_state;

static void *run_mixed_calls(void *arg)
{
    for (int i = 0; i < 60; i++) {
        shared_state.accepted += !hbr_client_submit(shared_state.client, create_get("present"),
                                                    count_outcome, &shared_state.counters);
        if (i % 3 == 0)
            assert_row_value(shared_state.client, "present", "value");
        if (i % 7 == 0)
            hbr_client_cancel(shared_state.client, &shared_state.counters);
        hbr_statistics_free(hbr_client_statistics(shared_state.client));
        hbr_client_dispatch(shared_state.client, i % 2);
    }
    return arg;
}

START_TEST(test_threads_submit_block_cancel_and_dispatch_concurrently)
{
    shared_state.client = open_client(test_get_gateway_url(), DEFAULT_OPTIONS);
    pthread_t threads[6];
    for (size_t i = 0; i < 6; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, run_mixed_calls, NULL), 0);
    for (size_t i = 0; i < 6; i++)
        pthread_join(threads[i], NULL);
    hbr_client_close(shared_state.client);
    ck_assert_uint_eq(shared_state.accepted, 360);
    ck_assert_uint_eq(shared_state.counters.calls, 360);
    ck_assert_uint_eq(shared_state.counters.statuses[HBR_OK] +
                          shared_state.counters.causes[HBR_CAUSE_CANCELLED],
                      360);
}
END_TEST

static atomic_uint lookups;
static atomic_bool lookups_may_end;

/* Replaces the C library's, which libcurl calls for any name but localhost. */
__attribute__((visibility("default"))) int getaddrinfo(const char *name, const char *service,
                                                       const struct addrinfo *req,
                                                       struct addrinfo **pai)
{
    (void)name, (void)service, (void)req, (void)pai;
    lookups++;
    while (!lookups_may_end)
        test_sleep_ms(5);
    return EAI_NONAME;
}

static hbr_error get_once(void *urls)
{
    return open_and_get(urls, OPTIONS("timeout", "0.2", "insecure", "yes"));
}

static hbr_error submit_once(void *urls)
{
    hbr_cache *cache = open_cache(urls, OPTIONS("timeout", "0.2", "insecure", "yes"));
    struct counters counters = {0};
    for (int i = 0; i < 100; i++)
        hbr_cache_submit(cache, cache_table, count_reply, &counters,
                         i % 2 ? "GET key%d" : "INCR key%d", i % 3);
    hbr_cache_close(cache);
    const bool all = counters.causes[HBR_CAUSE_TIMEOUT] == 100;
    return (hbr_error){HBR_NOT_APPLIED, all ? HBR_CAUSE_TIMEOUT : HBR_CAUSE_NONE, "100 commands"};
}

START_TEST(test_timeouts_hold_against_unresponsive_servers)
{
    /* A gateway that hangs, a socket that nobody accepts on, the same for TLS, and a lookup. */
    uint16_t port = 0;
    const int listener = test_listen(&port);
    injector.is_enabled = true;
    const char *const cases[] = {url, format_text("http://127.0.0.1:%d", port),
                                 format_text("https://127.0.0.1:%d", port), "http://slow.invalid"};
    char *urls = test_format("%s", cases[_i]);
    const size_t threads = count_entries("/proc/self/task");
    assert_timeout_is_prompt(200, get_once, urls);
    assert_timeout_is_prompt(200, submit_once, urls);
    ck_assert_int_eq(lookups > 0, _i == 3);
    lookups_may_end = true;
    WAIT_UNTIL(count_entries("/proc/self/task") <= threads);
    free(urls);
    close(listener);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("embedding");
    TCase *tests = add_case_with_tables(suite, "embedding");
    tcase_add_checked_fixture(tests, start_proxy, stop_proxy);
    tcase_add_test(tests, test_open_starts_nothing_and_close_leaks_nothing);
    tcase_add_test(tests, test_signals_neither_interrupt_calls_nor_reach_loop_thread);
    tcase_add_loop_test(tests, test_queue_is_bounded_by_calls_and_bytes, 0, 2);
    tcase_add_test(tests, test_cancel_distinguishes_sent_from_unsent_write);
    tcase_add_loop_test(tests, test_close_waits_for_blocked_threads_unless_cancelled, 0, 2);
    tcase_add_loop_test(tests, test_close_finishes_each_accepted_call_once, 0, 2);
    tcase_add_test(tests, test_threads_submit_block_cancel_and_dispatch_concurrently);
    tcase_add_loop_test(tests, test_timeouts_hold_against_unresponsive_servers, 0, 4);
    return suite;
}
