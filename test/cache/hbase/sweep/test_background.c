/* The background sweep: its schedule, its lease and its rate limit. */
#include "cache/hbase/fixture.h"
#include "support/process.h"
#include "util/bytes.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#define SWEEP_OPTIONS(interval, share) \
    TEST_ARGS("sweep", "yes", "sweep_grace", "0", "sweep_interval", interval, "sweep_share", share)

/* A lease's owner and expiry come before its position. */
enum {
    LEASE_PREFIX_SIZE = 16
};

static cache_fixture open_with_expired_keys(int key_count)
{
    const cache_fixture fixture = fixture_open_shared();
    put_raw_keys(fixture.table, "k", key_count, RAW_EXPIRED_STRING);
    return fixture;
}

START_TEST(test_background_sweep_repeats)
{
    const cache_fixture direct = open_with_expired_keys(300);
    const cache_fixture fixture = fixture_open(NULL, direct.table, SWEEP_OPTIONS("50ms", "100"));
    EXPECT(fixture, "OK", "SET kept v");
    WAIT_UNTIL(get_info_number(direct, "last_sweep_ms"));
    ck_assert_uint_eq(count_visible_cells(fixture.table), 1);
    EXPECT(direct, "1", "DEL kept");
    WAIT_UNTIL(get_info_number(fixture, "swept_keys") == 301);
    ck_assert_uint_eq(count_visible_cells(fixture.table), 0);
    fixture_close(fixture);
    fixture_close(direct);
}
END_TEST

START_TEST(test_new_or_disabled_sweep_sends_nothing)
{
    const cache_fixture direct = open_with_expired_keys(1);
    struct fault_server *proxy = fault_server_start(test_get_gateway_url(), NULL, NULL);
    const char *url = fault_server_get_url(proxy);
    const cache_fixture new_handle =
        fixture_open(url, direct.table, TEST_ARGS("sweep", "yes", "sweep_grace", "0"));
    const cache_fixture disabled =
        fixture_open(url, direct.table, TEST_ARGS("sweep_interval", "10ms"));
    EXPECT(new_handle, "PONG", "PING");
    EXPECT(disabled, "PONG", "PING");
    const unsigned request_count = fault_server_count_requests(proxy);
    test_sleep_ms(300);
    fixture_close(new_handle);
    fixture_close(disabled);
    ck_assert_uint_eq(fault_server_count_requests(proxy), request_count);
    fault_server_stop(proxy);
    fixture_close(direct);
}
END_TEST

static void record_scan_time(const struct fault_request *request, struct fault_plan *plan,
                             void *scanned_at)
{
    (void)plan;
    if (strstr(request->target, "/scanner") && !*(_Atomic int64_t *)scanned_at)
        *(_Atomic int64_t *)scanned_at = get_wall_time_ms();
}

START_TEST(test_sweep_waits_for_interval_and_lease)
{
    const cache_fixture direct = open_with_expired_keys(1);
    const int64_t expire_at_ms = get_wall_time_ms() + 1000;
    char lease[LEASE_PREFIX_SIZE] = {1};
    hbr_store_be64(lease + 8, (uint64_t)expire_at_ms);
    char *time = test_format("%lld", (long long)expire_at_ms);
    put_raw_cell(direct.table, "_hbr", "hbr:lease",
                 _i ? hbr_mem(lease, sizeof lease) : hbr_str("garbled"), HBR_LATEST);
    put_raw_cell(direct.table, "_hbr", "hbr:swept", hbr_str(_i ? "garbled" : time), HBR_LATEST);
    _Atomic int64_t scanned_at = 0;
    struct fault_server *proxy =
        fault_server_start(test_get_gateway_url(), record_scan_time, &scanned_at);
    const cache_fixture fixture =
        fixture_open(fault_server_get_url(proxy), direct.table, SWEEP_OPTIONS("10ms", "100"));
    EXPECT(fixture, "PONG", "PING");
    WAIT_UNTIL(get_info_number(fixture, "swept_keys"));
    ck_assert_int_ge(scanned_at, expire_at_ms);
    fixture_close(fixture);
    fault_server_stop(proxy);
    free(time);
    fixture_close(direct);
}
END_TEST

static bool has_position(const char *table)
{
    char lease[64];
    size_t size = 0;
    get_raw_cell(table, "_hbr", "hbr:lease", lease, &size);
    return size > LEASE_PREFIX_SIZE;
}

/* The child inherits a handle that has not started sweeping, and sweeps with it. */
START_TEST(test_sweep_resumes_after_lease_owner_is_killed)
{
    const cache_fixture direct = open_with_expired_keys(1100);
    const cache_fixture inherited = fixture_open(NULL, direct.table, SWEEP_OPTIONS("10ms", "50"));
    char *table = test_format("%s", direct.table);
    fixture_close(direct);
    const pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (!child) {
        hbr_reply_free(hbr_cache_command(inherited.cache, table, "PING"));
        sleep(100);
        _exit(1);
    }
    WAIT_UNTIL(has_position(table));
    ck_assert_int_eq(test_kill(child, SIGKILL), 128 + SIGKILL);
    fixture_close(inherited);
    const cache_fixture observer = fixture_open(NULL, table, NULL);
    ck_assert_int_eq(get_info_number(observer, "last_sweep_ms"), 0);
    ck_assert_uint_gt(count_visible_cells(table), 0);

    /* The resumed pass starts after this row, and the next pass is an interval away. */
    EXPECT(observer, "OK", "SET before v PX 1");
    const cache_fixture successor = fixture_open(NULL, table, SWEEP_OPTIONS("2", "100"));
    EXPECT(successor, "PONG", "PING");
    WAIT_UNTIL(get_raw_cell(table, "_hbr", "hbr:swept", NULL, NULL) > 0);
    const int64_t ended_at = get_raw_cell(table, "_hbr", "hbr:swept", NULL, NULL);
    const size_t cell_count = count_visible_cells(table);
    ck_assert(cell_count == 1 || (cell_count == 0 && get_wall_time_ms() - ended_at > 1900));
    fixture_close(successor);
    fixture_close(observer);
    free(table);
}
END_TEST

typedef struct slice_times {
    _Atomic int64_t first_scan, renewal, next_scan;
    atomic_bool is_hanging;
} slice_times;

static void record_slice_times(const struct fault_request *request, struct fault_plan *plan,
                               void *context)
{
    slice_times *times = context;
    const bool scan = strstr(request->target, "/scanner") && strcmp(request->method, "PUT") == 0;
    if (scan && !times->first_scan)
        times->first_scan = test_get_time_ms();
    else if (times->first_scan && !times->renewal && strstr(request->target, "check=put"))
        times->renewal = test_get_time_ms();
    else if (scan && times->renewal && !times->next_scan)
        times->next_scan = test_get_time_ms();
    if (times->next_scan && is_cleanup_request(request) && !strstr(request->target, "check=put")) {
        plan->action = FAULT_HANG;
        times->is_hanging = true;
    }
}

START_TEST(test_sweep_sleeps_between_slices_and_does_not_block_close)
{
    const cache_fixture direct = open_with_expired_keys(600);
    slice_times observed = {0};
    struct fault_server *proxy =
        fault_server_start(test_get_gateway_url(), record_slice_times, &observed);
    const cache_fixture fixture =
        fixture_open(fault_server_get_url(proxy), direct.table, SWEEP_OPTIONS("10ms", "50"));
    EXPECT(fixture, "PONG", "PING");
    WAIT_UNTIL(observed.is_hanging);
    /* The delay equals the duration of the slice, whose end the proxy sees slightly late. */
    ck_assert_int_ge(observed.next_scan - observed.renewal,
                     (observed.renewal - observed.first_scan) / 2);
    const int64_t started_at = test_get_time_ms();
    fixture_close(fixture);
    ck_assert_int_lt(test_get_time_ms() - started_at, 30000);
    fault_server_stop(proxy);
    fixture_close(direct);
}
END_TEST

START_TEST(test_fork_during_pass_keeps_both_processes_working)
{
    const cache_fixture direct = open_with_expired_keys(600);
    const cache_fixture fixture = fixture_open(NULL, direct.table, SWEEP_OPTIONS("10ms", "100"));
    WAIT_UNTIL(get_info_number(fixture, "swept_keys"));
    const pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (!child) {
        hbr_reply *reply = hbr_cache_command(fixture.cache, fixture.table, "SET child v");
        hbr_cache_close(fixture.cache);
        _exit((int)hbr_reply_status(reply));
    }
    ck_assert_int_eq(test_wait(child), 0);
    WAIT_UNTIL(count_visible_cells(fixture.table) == 1);
    EXPECT(fixture, "v", "GET child");
    fixture_close(fixture);
    fixture_close(direct);
}
END_TEST

Suite *test_suite(void)
{
    TCase *background = tcase_create("background");
    fixture_add_shared_table(background);
    tcase_add_test(background, test_background_sweep_repeats);
    tcase_add_test(background, test_new_or_disabled_sweep_sends_nothing);
    tcase_add_loop_test(background, test_sweep_waits_for_interval_and_lease, 0, 2);
    tcase_add_test(background, test_sweep_resumes_after_lease_owner_is_killed);
    tcase_add_test(background, test_sweep_sleeps_between_slices_and_does_not_block_close);
    tcase_add_test(background, test_fork_during_pass_keeps_both_processes_working);
    Suite *suite = suite_create("background sweep");
    suite_add_tcase(suite, background);
    return suite;
}
