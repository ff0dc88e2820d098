/* The status of each operation when the table, the network or the gateway fails. */
#include "fixture.h"

#include "support/hbase.h"

#include <stdatomic.h>

START_TEST(test_error_names_unknown_table_or_family)
{
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        ASSERT_FAILURE(new_op(kind, "no_such_table", new_key(_i), "f:a"), HBR_REFUSED,
                       HBR_CAUSE_NO_TABLE, "'no_such_table' does not exist");
        ASSERT_FAILURE(new_op(kind, table, new_key(_i), "nosuch:a"), HBR_REFUSED,
                       HBR_CAUSE_NO_FAMILY, "'nosuch'");
    }
    ASSERT_FAILURE(hbr_op_delete("no_such_table", new_key(_i)), HBR_REFUSED, HBR_CAUSE_NO_TABLE,
                   "exist");
    ASSERT_FAILURE(hbr_op_get("no_such:table", new_key(_i)), HBR_REFUSED, HBR_CAUSE_NO_TABLE,
                   "exist");
}
END_TEST

/* The gateway blocks a plain put until the table is enabled, and a multiget of several rows too. */
START_TEST(test_error_names_disabled_table)
{
    char *name = test_create_table("disabled", "f", 1);
    ASSERT_SUCCESS(new_op(PUT, name, S("r"), "f:a"));
    HBASE_RUN_ADMIN("disable", name);
    hbr_op *ops[2 * KIND_COUNT];
    for (int i = 0; i < 2 * KIND_COUNT; i++) {
        const bool hangs = i / 2 == PUT || i / 2 == MULTIGET;
        ops[i] = with_timeout(new_op(i / 2, name, new_key(i), "f:a"), hangs ? 5000 : 60000);
    }
    for (int i = 0; i < 2 * KIND_COUNT; i++) {
        if (i / 2 != PUT && i / 2 != MULTIGET)
            hbr_client_run(client, ops[i]);
    }
    run_together(&ops[2 * MULTIGET], 4);
    HBASE_RUN_ADMIN("enable", name);
    for (int i = 0; i < 2 * KIND_COUNT; i++) {
        ASSERT_ERROR(ops[i], i / 2 == PUT ? HBR_UNKNOWN : HBR_NOT_APPLIED, HBR_CAUSE_DISABLED,
                     "is disabled");
        hbr_op_free(ops[i]);
    }
    free(name);
}
END_TEST

static void use_indexed_table(const char *mutability)
{
    char *schema =
        test_format("{\"MUTABILITY\":\"%s\",\"ColumnSchema\":[{\"name\":\"f\"}]}", mutability);
    free(table);
    table = test_create_table_from_schema("indexed", schema);
    free(schema);
}

static void assert_immutable(hbr_op *op)
{
    hbr_client_run(client, op);
    ASSERT_ERROR(op, HBR_IMMUTABLE, HBR_CAUSE_UNSUPPORTED, "MUTABILITY");
    ASSERT_FAILURE(op, HBR_IMMUTABLE, HBR_CAUSE_UNSUPPORTED, "MUTABLE_ALL");
}

static void assert_timestamps_refused(hbr_bytes row)
{
    ASSERT_SUCCESS(new_cell_put(row, "f:a", "1"));
    assert_immutable(new_cell_put_at(row, "f:a", "2", HBR_LATEST - 1));
    assert_immutable(with_condition(new_cell_put_at(row, "f:a", "2", HBR_LATEST - 1), "f:a", "1"));
    assert_immutable(with_condition(new_cell_put(row, "f:b", "2"), "f:a", "1"));
    for (const char *const *column = TEST_ARGS("f", "f:a"); *column; column++) {
        assert_immutable(
            with_up_to(with_column(hbr_op_delete(table, row), *column), HBR_LATEST - 1));
        assert_immutable(with_condition(
            with_up_to(with_column(hbr_op_delete(table, row), *column), HBR_LATEST - 1), "f:a",
            "1"));
    }
    assert_immutable(with_up_to(hbr_op_delete(table, row), 100));
    assert_immutable(hbr_op_delete_version(table, row, S("f:a"), HBR_LATEST));
    hbr_op *batch = hbr_op_batch();
    for (int i = 0; i < 4; i++)
        hbr_op_batch_take(batch, new_cell_put_at(new_key(i), "f:a", "2", 100));
    assert_immutable(batch);
}

START_TEST(test_mutable_latest_refuses_only_timestamps)
{
    use_indexed_table("MUTABLE_LATEST");
    for (int kind = 0; kind < 2; kind++) {
        const hbr_bytes row = kind ? S("\xEE") : S("r");
        assert_timestamps_refused(row);
        ASSERT_SUCCESS(with_condition(hbr_op_replace(table, row, S("f:a"), S("2")), "f:a", "1"));
        ASSERT_READ(hbr_op_append(table, row, S("f:a"), S("3")), "f:a=23");
        ASSERT_SUCCESS(hbr_op_increment(table, row, S("f:n"), 1));
        ASSERT_SUCCESS(with_column(hbr_op_delete(table, row), "f:n"));
        ASSERT_READ(hbr_op_get(table, row), "f:a=23");
        ASSERT_SUCCESS(with_condition(hbr_op_delete(table, row), "f:a", "23"));
        ASSERT_READ(hbr_op_get(table, row), "");
    }
}
END_TEST

START_TEST(test_mutable_all_refuses_only_version_delete)
{
    use_indexed_table("MUTABLE_ALL");
    const hbr_bytes row = new_key(0);
    ASSERT_SUCCESS(new_cell_put_at(row, "f:a", "1", 100));
    assert_immutable(hbr_op_delete_version(table, row, S("f:a"), 100));
    ASSERT_SUCCESS(with_up_to(with_column(hbr_op_delete(table, row), "f:a"), 100));
    ASSERT_READ(hbr_op_get(table, row), "");
}
END_TEST

/* The fault to inject into write number `target`, counting from 1. */
static struct {
    atomic_uint write_count;
    unsigned target;
    enum fault_action action;
    unsigned delay_ms;
} fault_injector;

static void inject_write_fault(const struct fault_request *request, struct fault_plan *plan,
                               void *context)
{
    (void)context;
    if (strcmp(request->method, "GET") != 0 && !strstr(request->target, "/scanner") &&
        ++fault_injector.write_count == fault_injector.target) {
        plan->action = fault_injector.action;
        plan->delay_ms = fault_injector.delay_ms;
    }
}

static void use_fault_injector(unsigned target, enum fault_action action,
                               const char *const *settings)
{
    fault_injector.write_count = 0;
    fault_injector.target = target;
    fault_injector.action = action;
    use_proxy(inject_write_fault, NULL, settings);
}

START_TEST(test_write_with_lost_response_is_unknown_without_retry)
{
    for (int kind = PUT; kind < KIND_COUNT; kind++) {
        use_fault_injector(1, FAULT_DROP_REPLY, NULL);
        ASSERT_FAILURE(new_op(kind, table, new_key(_i), "f:a"), HBR_UNKNOWN, HBR_CAUSE_NETWORK, "");
        ck_assert_uint_eq(fault_injector.write_count, 1);
    }
}
END_TEST

START_TEST(test_delete_with_timestamp_is_retried)
{
    const hbr_bytes row = new_key(0);
    ASSERT_SUCCESS(new_cell_put_at(row, "f:a", "1", 100));
    use_fault_injector(1, FAULT_DROP_REQUEST, NULL);
    ASSERT_SUCCESS(with_up_to(hbr_op_delete(table, row), 100));
    ASSERT_READ(hbr_op_get(table, row), "");
}
END_TEST

static void forbid_deletes(const struct fault_request *request, struct fault_plan *plan,
                           void *context)
{
    (void)context;
    if (strcmp(request->method, "DELETE") == 0)
        fault_set_response(plan, 403, "", "");
}

START_TEST(test_incomplete_replace_is_unknown)
{
    const hbr_bytes row = new_key(0);
    ASSERT_SUCCESS(new_cell_put_at(row, "g:a", "1", 100));
    use_proxy(forbid_deletes, NULL, NULL);
    ASSERT_FAILURE(hbr_op_replace(table, row, S("g:a"), S("2")), HBR_UNKNOWN, HBR_CAUSE_DENIED,
                   "older versions may remain");
    ASSERT_CELLS(row, "g:a=2 g:a=1");
}
END_TEST

/* The gateway applies the write, retries it after a delay, and reports the second result. */
START_TEST(test_slow_304_is_unknown)
{
    const hbr_bytes row = new_key(_i);
    hbr_op *const ops[] = {
        with_condition(new_cell_put(row, "f:a", "1"), "f:a", ""),
        with_condition(hbr_op_replace(table, row, S("f:a"), S("2")), "f:a", "1"),
        with_condition(hbr_op_delete(table, row), "f:a", "2"),
        hbr_op_increment(table, row, S("f:n"), 0x3131313131313131),
    };
    const char *const *expected_cells = TEST_ARGS("f:a=1", "f:a=2", "", "f:n=11111111");
    fault_injector.delay_ms = 100;
    for (size_t i = 0; i < HBR_COUNT(ops); i++) {
        use_fault_injector(1, FAULT_PASS_TWICE, TEST_ARGS("conflict_window", "0.1"));
        ASSERT_FAILURE(ops[i], HBR_UNKNOWN, HBR_CAUSE_SERVER, "so late");
        ASSERT_READ(hbr_op_get(table, row), expected_cells[i]);
    }
}
END_TEST

START_TEST(test_slow_gateway_reports_failed_condition)
{
    const hbr_bytes row = new_key(0);
    use_client(test_get_gateway_url(), TEST_ARGS("conflict_window", "0"));
    ASSERT_SUCCESS(with_condition(new_cell_put(row, "f:a", "1"), "f:a", ""));
    ASSERT_STATUS(with_condition(new_cell_put(row, "f:a", "2"), "f:a", ""), HBR_CONDITION_FAILED);
    ASSERT_STATUS(with_condition(with_column(hbr_op_delete(table, row), "f"), "f:a", "2"),
                  HBR_CONDITION_FAILED);
}
END_TEST

static void respond_with_wrong_row(const struct fault_request *request, struct fault_plan *plan,
                                   void *context)
{
    (void)context;
    if (strstr(request->target, table))
        fault_set_response(
            plan, 200, "Content-Type: application/json\r\n",
            "{\"Row\":[{\"key\":\"eA==\",\"Cell\":[{\"column\":\"Zjph\",\"timestamp\":1,"
            "\"$\":\"\"}]}]}");
}

START_TEST(test_response_with_wrong_row_is_rejected)
{
    use_proxy(respond_with_wrong_row, NULL, NULL);
    ASSERT_FAILURE(hbr_op_get(table, S("r")), HBR_NOT_APPLIED, HBR_CAUSE_PROTOCOL, "");
    ASSERT_FAILURE(hbr_op_append(table, S("r"), S("f:a"), S("1")), HBR_UNKNOWN, HBR_CAUSE_PROTOCOL,
                   "");
}
END_TEST

static void throttle_puts(const struct fault_request *request, struct fault_plan *plan,
                          void *context)
{
    (void)context;
    if (strcmp(request->method, "POST") != 0)
        return;
    fault_set_response(plan, 503, "Content-Type: text/plain\r\n",
                       "Unavailable\r\nRpcThrottlingException: number of requests exceeded\r\n");
    plan->delay_ms = 100;
}

/* The first puts are sent at once. The others wait for those responses, and share a request. */
START_TEST(test_throttled_merged_put_is_unknown)
{
    use_proxy(throttle_puts, NULL, NULL);
    ASSERT_FAILURE(new_cell_put(new_key(0), "f:a", "1"), HBR_NOT_APPLIED, HBR_CAUSE_THROTTLED,
                   "throttled");
    hbr_op *puts[32];
    for (size_t i = 0; i < HBR_COUNT(puts); i++)
        puts[i] = new_cell_put(new_key(0), "f:a", "1");
    run_together(puts, HBR_COUNT(puts));
    size_t unknown_count = 0;
    for (size_t i = 0; i < HBR_COUNT(puts); i++) {
        unknown_count += hbr_op_status(puts[i]) == HBR_UNKNOWN;
        ck_assert_int_eq(hbr_op_error(puts[i])->cause, HBR_CAUSE_THROTTLED);
        hbr_op_free(puts[i]);
    }
    ck_assert_uint_ge(unknown_count, 2);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("failures");
    TCase *tables = add_row_case(suite, "tables");
    tcase_add_loop_test(tables, test_error_names_unknown_table_or_family, 0, 2);
    tcase_add_test(tables, test_error_names_disabled_table);
    TCase *mutability = add_row_case(suite, "mutability");
    tcase_add_test(mutability, test_mutable_latest_refuses_only_timestamps);
    tcase_add_test(mutability, test_mutable_all_refuses_only_version_delete);
    TCase *replies = add_row_case(suite, "replies");
    tcase_add_loop_test(replies, test_write_with_lost_response_is_unknown_without_retry, 0, 2);
    tcase_add_test(replies, test_delete_with_timestamp_is_retried);
    tcase_add_test(replies, test_incomplete_replace_is_unknown);
    tcase_add_loop_test(replies, test_slow_304_is_unknown, 0, 2);
    tcase_add_test(replies, test_slow_gateway_reports_failed_condition);
    tcase_add_test(replies, test_response_with_wrong_row_is_rejected);
    tcase_add_test(replies, test_throttled_merged_put_is_unknown);
    return suite;
}
