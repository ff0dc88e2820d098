/* Several processes keep each key linearizable while requests, gateways and HBase fail. */
#include "chaos.h"
#include "handles.h"
#include "workload.h"

#include "support/cache_table.h"
#include "support/clock.h"
#include "support/gateway.h"
#include "support/hbase.h"
#include "support/main.h"
#include "support/text.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    DEFAULT_OPERATION_COUNT = 3000,
    /* Each cycle has one outage of each kind. */
    OPERATIONS_PER_CYCLE = 50000,
    STALL_MS = 1200
};

#define TIMEOUT_SECONDS "1"

static char *second_url, *strict_table, *plain_table;

static void start_hbase(void)
{
    hbase_start(TEST_ARGS("--separate"));
    second_url = hbase_run_script(TEST_ARGS("gateway", "second"));
    strict_table = test_create_cache_table("faults", TEST_STRICT);
    plain_table = test_create_cache_table("faults", TEST_PLAIN);
}

static void stop_hbase(void)
{
    free(plain_table);
    free(strict_table);
    free(second_url);
    hbase_stop();
}

static void start_on_two_gateways(struct workload *workload, const char *first, const char *second)
{
    char *urls = test_format("%s,%s", first, second);
    workload_start(workload, urls);
    free(urls);
}

static void assert_only_unknown_failures(const struct counters *counters)
{
    ck_assert_uint_gt(counters->writes, 0);
    ck_assert_uint_eq(counters->failed_reads, 0);
    ck_assert_uint_eq(counters->failed_writes, 0);
    ck_assert_uint_eq(counters->violations, 0);
}

START_TEST(test_gateway_failover_causes_only_unknown_writes)
{
    struct workload *workload = workload_new(strict_table, plain_table, NULL);
    start_on_two_gateways(workload, test_get_gateway_url(), second_url);
    for (unsigned i = 0; i < get_run_size("HBREST_TEST_KILLS", 1); i++) {
        const char *gateway = i % 2 ? "gateway" : "second";
        workload_wait(workload, 1000);
        HBASE_RUN("kill", gateway);
        workload_wait(workload, 500);
        workload_restart_server(workload, gateway);
    }
    workload_wait(workload, 500);
    const struct report report = workload_finish(workload);
    assert_only_unknown_failures(&report.strict);
    assert_only_unknown_failures(&report.plain);
}
END_TEST

/* Waits for `operation_count` completions, which shows recovery from the previous outage. */
static void wait_before_outage(const struct workload *workload, unsigned operation_count,
                               const char *outage)
{
    const int64_t start = test_get_time_ms();
    workload_wait(workload, operation_count);
    printf("%u operations in %.1f s, then %s\n", operation_count,
           (double)(test_get_time_ms() - start) / 1000, outage);
}

static void cause_outages(struct workload *workload, const char *gateway, unsigned operation_count)
{
    wait_before_outage(workload, operation_count, "a gateway is killed");
    HBASE_RUN("kill", gateway);
    workload_restart_server(workload, gateway);
    wait_before_outage(workload, operation_count, "HBase is paused");
    HBASE_RUN("pause", "hbase");
    test_sleep_ms(2 * STALL_MS);
    HBASE_RUN("resume", "hbase");
    wait_before_outage(workload, operation_count, "HBase is killed");
    HBASE_RUN("kill", "hbase");
    workload_restart_server(workload, "hbase");
    wait_before_outage(workload, operation_count, "the cycle ends");
}

START_TEST(test_keys_stay_linearizable_during_outages)
{
    const unsigned operations = get_run_size("HBREST_TEST_OPERATIONS", DEFAULT_OPERATION_COUNT);
    const unsigned cycle_count = 1 + (operations - 1) / OPERATIONS_PER_CYCLE;
    struct workload *workload =
        workload_new(strict_table, plain_table, TEST_ARGS("timeout", TIMEOUT_SECONDS));
    struct chaos chaos = {.one_in = 12, .stall_ms = STALL_MS};
    struct fault_server *first =
        fault_server_start(test_get_gateway_url(), inject_random_fault, &chaos);
    struct fault_server *second = fault_server_start(second_url, inject_random_fault, &chaos);
    start_on_two_gateways(workload, fault_server_get_url(first), fault_server_get_url(second));
    for (unsigned i = 0; i < cycle_count; i++)
        cause_outages(workload, i % 2 ? "second" : "gateway", operations / cycle_count / 4);
    const struct report report = workload_finish(workload);
    fault_server_stop(second);
    fault_server_stop(first);

    printf("%u of %u requests had a fault, and there were %u outages\n", chaos.faults,
           chaos.requests, 3 * cycle_count);
    ck_assert_uint_ge(chaos.faults, operations / 100);
    ck_assert_uint_gt(report.strict.unknown + report.plain.unknown, 0);
    ck_assert_uint_eq(report.strict.violations, 0);
    ck_assert_uint_eq(report.plain.violations, 0);
}
END_TEST

Suite *test_suite(void)
{
    TCase *outages = tcase_create("outages");
    tcase_add_unchecked_fixture(outages, start_hbase, stop_hbase);
    /* Each wait has its own limit, and a run may be of any size. */
    tcase_set_timeout(outages, 0);
    tcase_add_test(outages, test_gateway_failover_causes_only_unknown_writes);
    tcase_add_test(outages, test_keys_stay_linearizable_during_outages);
    Suite *suite = suite_create("outages");
    suite_add_tcase(suite, outages);
    return suite;
}
