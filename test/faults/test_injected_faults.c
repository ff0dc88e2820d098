/* The checker detects a proxy that violates a guarantee, and accepts a correct one. */
#include "handles.h"
#include "workload.h"

#include "support/cache_table.h"
#include "support/fault_server.h"
#include "support/gateway.h"
#include "support/main.h"
#include "support/text.h"
#include "support/written.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    /* A single fault may be unobservable, as when the next write overwrites its effect. */
    FAULT_COUNT = 40
};

static char *strict_table, *plain_table;
static atomic_uint injected_count;

static void create_tables(void)
{
    strict_table = test_create_cache_table("faults", TEST_STRICT);
    plain_table = test_create_cache_table("faults", TEST_PLAIN);
}

static void free_tables(void)
{
    free(plain_table);
    free(strict_table);
}

/*
 * With a conflict_window longer than the test, a 304 counts as a conflict even on a loaded machine.
 */
static struct report run_workload(fault_script *script, unsigned min_fault_count)
{
    struct workload *workload =
        workload_new(strict_table, plain_table, TEST_ARGS("conflict_window", "60"));
    struct fault_server *proxy = fault_server_start(test_get_gateway_url(), script, NULL);
    workload_start(workload, fault_server_get_url(proxy));
    do
        workload_wait(workload, 200);
    while (injected_count < min_fault_count);
    const struct report report = workload_finish(workload);
    fault_server_stop(proxy);
    return report;
}

static bool should_inject(const struct fault_request *request, const char *target_part)
{
    if (!strstr(request->target, target_part) || request->number < 50 || request->number % 2 ||
        injected_count >= FAULT_COUNT)
        return false;
    injected_count++;
    return true;
}

static void drop_write(const struct fault_request *request, struct fault_plan *plan, void *context)
{
    (void)context;
    if (should_inject(request, "check=put"))
        fault_set_response(plan, 200, "", "");
}

/* Reports a failed condition for a write that was applied, so that the client applies it twice. */
static void report_false_conflict(const struct fault_request *request, struct fault_plan *plan,
                                  void *context)
{
    (void)context;
    if (should_inject(request, "check=put")) {
        fault_set_response(plan, 304, "", "");
        plan->action = FAULT_REPLACE_REPLY;
    }
}

static hbr_status forward_put(hbr_client *client, const struct fault_request *request,
                              bool conditional)
{
    const size_t last = request_count_cells(request) - 1;
    const struct request_cell condition = request_get_cell(request, last);
    hbr_op *put = hbr_op_put(strstr(request->target, strict_table) ? strict_table : plain_table,
                             condition.row);
    for (size_t i = 0; i < last; i++)
        hbr_op_cell(put, request_get_cell(request, i).column, request_get_cell(request, i).value);
    if (conditional)
        hbr_op_if_equals(put, condition.column, condition.value);
    const hbr_status status = hbr_client_run(client, put);
    hbr_op_free(put);
    return status;
}

/* Drops the last cell, which is the condition, of writes whose condition has failed. */
static void strip_condition(const struct fault_request *request, struct fault_plan *plan,
                            void *context)
{
    (void)context;
    if (!strstr(request->target, "check=put") || injected_count >= FAULT_COUNT)
        return;
    fault_set_response(plan, 200, "", "");
    hbr_client *client = NULL;
    ck_assert_int_eq(hbr_client_open(&client, test_get_gateway_url(), NULL, NULL), HBR_OK);
    if (forward_put(client, request, true) != HBR_OK)
        injected_count += forward_put(client, request, false) == HBR_OK;
    hbr_client_close(client);
}

/* Each connection caches one response, and serves it once when the same read is repeated. */
static void serve_stale_read(const struct fault_request *request, struct fault_plan *plan,
                             void *context)
{
    (void)context;
    static _Thread_local char target[512], rows[2048];
    if (strcmp(request->target, target) == 0) {
        fault_set_response(plan, 200, "Content-Type: application/json\r\n", rows);
        target[0] = '\0';
        injected_count++;
    } else if (strstr(request->target, "multiget") && request->number % 4 == 0) {
        char *reply = NULL;
        if (test_send_gateway_request("GET", request->target, NULL, &reply) == 200 &&
            snprintf(rows, sizeof rows, "%s", reply) < (int)sizeof rows)
            snprintf(target, sizeof target, "%s", request->target);
        free(reply);
    }
}

START_TEST(test_checker_detects_injected_bug)
{
    static fault_script *const bugs[] = {drop_write, report_false_conflict, strip_condition,
                                         serve_stale_read};
    const struct report report = run_workload(bugs[_i], FAULT_COUNT);
    ck_assert_uint_gt(report.strict.violations + report.plain.violations, 0);
}
END_TEST

START_TEST(test_checker_accepts_correct_proxy)
{
    const struct report report = run_workload(NULL, 0);
    ck_assert_uint_eq(report.strict.violations + report.plain.violations, 0);
}
END_TEST

Suite *test_suite(void)
{
    TCase *bugs = tcase_create("bugs");
    tcase_add_unchecked_fixture(bugs, create_tables, free_tables);
    tcase_add_test(bugs, test_checker_accepts_correct_proxy);
    tcase_add_loop_test(bugs, test_checker_detects_injected_bug, 0, 4);
    Suite *suite = suite_create("injected faults");
    suite_add_tcase(suite, bugs);
    return suite;
}
