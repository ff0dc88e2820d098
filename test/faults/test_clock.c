/* Expiry times use the cluster's clock, despite local clock skew and faults in clock sampling. */
#include "handles.h"

#include "cache/api/api.h"
#include "cache/hbase/table/table.h"
#include "support/cache_table.h"
#include "support/clock.h"
#include "support/fault_server.h"
#include "support/gateway.h"
#include "support/main.h"
#include "support/text.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    SECONDS_PER_HOUR = 3600,
    /* The TTL of each test's key, and how much of it may elapse on a slow machine. */
    TTL_SECONDS = 600,
    TOLERANCE_SECONDS = 40
};

/* The linker's --wrap option routes the library's clock reads through this function. */
static _Atomic time_t wall_shift, monotonic_shift;
int __real_clock_gettime(clockid_t clock, struct timespec *now);
int __wrap_clock_gettime(clockid_t clock, struct timespec *now);

int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
    const int result = __real_clock_gettime(clock, now);
    now->tv_sec += clock == CLOCK_REALTIME ? wall_shift : monotonic_shift;
    return result;
}

static char *table;
static hbr_cache *cache;
static struct fault_server *proxy;
static atomic_uint write_count;

static void create_table(void)
{
    table = test_create_cache_table("clock", TEST_PLAIN);
}

static void free_table(void)
{
    free(table);
}

static void put_metadata_cell(const char *column, const char *value, int64_t timestamp)
{
    hbr_client *client = open_client(test_get_gateway_url(), NULL);
    hbr_op *put = hbr_op_put(table, hbr_str("_hbr"));
    hbr_op_cell_at(put, hbr_str(column), hbr_str(value), timestamp);
    ck_assert_int_eq(hbr_client_run(client, put), HBR_OK);
    hbr_op_free(put);
    hbr_client_close(client);
}

static void set_key(void)
{
    hbr_cache *direct = open_cache(test_get_gateway_url(), NULL);
    assert_reply(direct, table, "SET key v EX 600", "OK");
    hbr_cache_close(direct);
}

static void open_proxied_cache(fault_script *script)
{
    proxy = fault_server_start(test_get_gateway_url(), script, NULL);
    cache = open_cache(fault_server_get_url(proxy), TEST_ARGS("sweep", "no"));
}

static void close_proxied_cache(void)
{
    hbr_cache_close(cache);
    fault_server_stop(proxy);
}

static int64_t get_ttl(void)
{
    hbr_reply *reply = hbr_cache_command(cache, table, "TTL key");
    ck_assert_msg(hbr_reply_status(reply) == HBR_OK, "%s", hbr_reply_text(reply));
    const int64_t seconds = hbr_reply_integer(reply);
    hbr_reply_free(reply);
    return seconds;
}

static void assert_clock_source(const char *source)
{
    ck_assert_int_lt(llabs(get_ttl() - TTL_SECONDS), TOLERANCE_SECONDS);
    char *info = format_reply(hbr_cache_command(cache, table, "INFO"));
    char *line = test_format("clock_source:%s\r\n", source);
    ck_assert_msg(strstr(info, line), "no %s in %.900s", line, info);
    free(line);
    free(info);
}

/* Counts a write. Until a command writes, each is a sample of the clock. */
static bool is_write(const struct fault_request *request)
{
    return strcmp(request->method, "GET") != 0 && ++write_count;
}

static void count_writes(const struct fault_request *request, struct fault_plan *plan,
                         void *context)
{
    (void)plan, (void)context;
    is_write(request);
}

START_TEST(test_client_with_clock_skew_agrees_with_others)
{
    wall_shift = _i ? SECONDS_PER_HOUR : -SECONDS_PER_HOUR;
    open_proxied_cache(NULL);
    assert_clock_source("cluster");
    assert_reply(cache, table, "SET key v EX 600", "OK");
    close_proxied_cache();
    wall_shift = 0;
    open_proxied_cache(NULL);
    assert_clock_source("cluster");
}
END_TEST

START_TEST(test_wall_clock_step_does_not_change_ttl)
{
    open_proxied_cache(NULL);
    assert_clock_source("cluster");
    wall_shift = _i ? SECONDS_PER_HOUR : -SECONDS_PER_HOUR;
    assert_clock_source("cluster");
}
END_TEST

static void drop_sample_reply(const struct fault_request *request, struct fault_plan *plan,
                              void *context)
{
    (void)context;
    if (is_write(request) && write_count == 1)
        plan->action = FAULT_DROP_REPLY;
}

static void write_concurrent_sample(const struct fault_request *request, void *context)
{
    (void)request, (void)context;
    put_metadata_cell("hbr:clock", "concurrent client", HBR_LATEST);
}

static void overwrite_sample(const struct fault_request *request, struct fault_plan *plan,
                             void *context)
{
    (void)context;
    if (is_write(request))
        plan->after_forward = write_concurrent_sample;
}

static void delay_sample(const struct fault_request *request, struct fault_plan *plan,
                         void *context)
{
    (void)context;
    plan->delay_ms = is_write(request) ? 100 : 0;
}

START_TEST(test_clock_sample_tolerates_fault)
{
    static fault_script *const scripts[] = {drop_sample_reply, overwrite_sample, delay_sample};
    wall_shift = SECONDS_PER_HOUR;
    open_proxied_cache(scripts[_i]);
    assert_clock_source("cluster");
}
END_TEST

static void forbid_writes(const struct fault_request *request, struct fault_plan *plan,
                          void *context)
{
    (void)context;
    if (is_write(request))
        fault_set_response(plan, 403, "Content-Type: text/plain\r\n", "Forbidden\r\n");
}

static void forbid_puts(const struct fault_request *request, struct fault_plan *plan, void *context)
{
    if (!strstr(request->target, "/scanner"))
        forbid_writes(request, plan, context);
}

START_TEST(test_client_without_write_access_uses_gateway_clock)
{
    wall_shift = _i ? SECONDS_PER_HOUR : -SECONDS_PER_HOUR;
    open_proxied_cache(forbid_puts);
    assert_clock_source("gateway");
}
END_TEST

START_TEST(test_client_without_scanners_is_never_behind_clock_cell)
{
    wall_shift = _i ? 0 : -SECONDS_PER_HOUR;
    open_proxied_cache(forbid_writes);
    assert_clock_source("local");
}
END_TEST

static void invalidate_table(void *arg)
{
    (void)arg;
    hbr_table_invalidate(hbr_hbase_get_table(
        hbr_hbase_from_backend(hbr_cache_get_admin_backend(cache)), table, NULL));
}

START_TEST(test_client_without_scanners_is_corrected_when_clock_cell_changes)
{
    wall_shift = SECONDS_PER_HOUR;
    open_proxied_cache(forbid_writes);
    assert_reply(cache, table, "EXISTS other", "0");
    put_metadata_cell("hbr:clock", "other client", HBR_LATEST);
    hbr_run_on_loop(hbr_cache_get_loop(cache), invalidate_table, NULL);
    assert_clock_source("local");
}
END_TEST

/*
 * Only the local clock advances, so the key appears to age until a new sample corrects the offset.
 */
START_TEST(test_clock_and_settings_reload_after_one_minute)
{
    open_proxied_cache(count_writes);
    assert_clock_source("cluster");
    const unsigned samples = write_count;
    put_metadata_cell("hbr:settings",
                      "{\"format\":1,\"family\":\"d\",\"strict\":true,\"max_ttl\":0,"
                      "\"client_timestamps\":true}",
                      HBR_LATEST);
    assert_clock_source("cluster");
    ck_assert_uint_eq(write_count, samples);

    monotonic_shift = 61;
    while (get_ttl() <= TTL_SECONDS - TOLERANCE_SECONDS)
        test_sleep_ms(10);
    ck_assert_uint_gt(write_count, samples);
    char *info = format_reply(hbr_cache_command(cache, table, "INFO"));
    ck_assert_ptr_nonnull(strstr(info, "strict:1"));
    free(info);
}
END_TEST

static void delay_every_reply(const struct fault_request *request, struct fault_plan *plan,
                              void *context)
{
    (void)request, (void)context;
    plan->delay_ms = 300;
}

/* The load takes longer than one timeout, so it must go on after its first caller has failed. */
START_TEST(test_load_completes_on_distant_gateway)
{
    proxy = fault_server_start(test_get_gateway_url(), delay_every_reply, NULL);
    cache = open_cache(fault_server_get_url(proxy), TEST_ARGS("sweep", "no", "timeout", "1.1"));
    hbr_status status = HBR_NOT_APPLIED;
    for (unsigned attempts = 0; status == HBR_NOT_APPLIED && attempts < 10; attempts++) {
        hbr_reply *reply = hbr_cache_command(cache, table, "GET key");
        status = hbr_reply_status(reply);
        hbr_reply_free(reply);
    }
    ck_assert_int_eq(status, HBR_OK);
}
END_TEST

/* The cell's future timestamp hides every put, and by that time the key would have expired. */
START_TEST(test_future_clock_cell_is_rejected_and_stops_sweep)
{
    put_metadata_cell("hbr:clock", "stuck", (time(NULL) + 24 * SECONDS_PER_HOUR) * 1000);
    wall_shift = SECONDS_PER_HOUR;
    open_proxied_cache(NULL);
    assert_clock_source("rejected");
    ck_assert_int_eq(hbr_cache_sweep(cache, table, 0, NULL, NULL, NULL, NULL), HBR_REFUSED);
    assert_reply(cache, table, "GET key", "v");
}
END_TEST

static TCase *add_case(Suite *suite, const char *name)
{
    TCase *tests = tcase_create(name);
    tcase_add_unchecked_fixture(tests, create_table, free_table);
    tcase_add_checked_fixture(tests, set_key, close_proxied_cache);
    suite_add_tcase(suite, tests);
    return tests;
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("clock");
    TCase *samples = add_case(suite, "samples");
    tcase_add_loop_test(samples, test_client_with_clock_skew_agrees_with_others, 0, 2);
    tcase_add_loop_test(samples, test_wall_clock_step_does_not_change_ttl, 0, 2);
    tcase_add_loop_test(samples, test_clock_sample_tolerates_fault, 0, 3);
    tcase_add_loop_test(samples, test_client_without_write_access_uses_gateway_clock, 0, 2);
    tcase_add_loop_test(samples, test_client_without_scanners_is_never_behind_clock_cell, 0, 2);
    tcase_add_test(samples, test_client_without_scanners_is_corrected_when_clock_cell_changes);
    tcase_add_test(samples, test_load_completes_on_distant_gateway);
    tcase_add_test(samples, test_clock_and_settings_reload_after_one_minute);
    tcase_add_test(add_case(suite, "future cell"),
                   test_future_clock_cell_is_rejected_and_stops_sweep);
    return suite;
}
