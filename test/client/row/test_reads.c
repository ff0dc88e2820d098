/* Gets and multigets. Loop tests run with a text key, then with one that is not UTF-8. */
#include "fixture.h"

#include <stdatomic.h>
#include <stdio.h>

static hbr_op *with_times(hbr_op *op, int64_t from, int64_t before, int32_t versions)
{
    hbr_op_time_range(op, from, before);
    hbr_op_versions(op, versions);
    return op;
}

START_TEST(test_get_selects_columns_families_times_and_versions)
{
    const hbr_bytes row = new_key(_i);
    ASSERT_READ(hbr_op_get(table, row), "");
    ASSERT_SUCCESS(new_cell_put_at(row, "f:", "e", 0));
    ASSERT_SUCCESS(new_cell_put_at(row, "f:a", "a", 10));
    ASSERT_SUCCESS(new_cell_put_at(row, "g:v", "1", 10));
    ASSERT_SUCCESS(new_cell_put_at(row, "g:v", "2", 20));
    ASSERT_SUCCESS(new_cell_put_at(row, "g:v", "", 30));
    ASSERT_READ(hbr_op_get(table, row), "f:=e f:a=a g:v=");
    ASSERT_READ(with_column(hbr_op_get(table, row), "f:"), "f:=e");
    ASSERT_READ(with_column(with_column(hbr_op_get(table, row), "g"), "f:a"), "f:a=a g:v=");
    ASSERT_READ(with_column(with_column(hbr_op_get(table, row), "f:a"), "f"), "f:=e f:a=a");
    ASSERT_READ(with_column(hbr_op_get(table, row), "g:none"), "");
    ASSERT_READ(with_times(hbr_op_get(table, row), 10, 30, HBR_ALL_VERSIONS), "f:a=a g:v=2 g:v=1");
    ASSERT_READ(with_times(with_column(hbr_op_get(table, row), "g"), 0, HBR_LATEST, 2),
                "g:v= g:v=2");
    ASSERT_READ(with_times(hbr_op_get(table, row), 0, 1, 1), "f:=e");
    ASSERT_READ(with_times(hbr_op_get(table, row), 31, 99, 1), "");
}
END_TEST

START_TEST(test_column_is_neither_trimmed_nor_split)
{
    const hbr_bytes row = new_key(0);
    ASSERT_SUCCESS(new_cell_put(row, "f:a", "neighbour"));
    const char *const *columns = TEST_ARGS("f:a ", "f:a\n", "f:a,f:b", "f:a:b", "f:a&column=f");
    for (; *columns; columns++) {
        ASSERT_READ(with_column(hbr_op_get(table, row), *columns), "");
        ASSERT_SUCCESS(new_cell_put(row, *columns, "1"));
        char *expected = test_format("%s=1", *columns);
        ASSERT_READ(with_column(hbr_op_get(table, row), *columns), expected);
        free(expected);
    }
}
END_TEST

static hbr_op *with_many_columns(hbr_op *op)
{
    for (int i = 0; i < 9000; i++) {
        char column[16];
        (void)snprintf(column, sizeof column, "f:%d", i * 2);
        hbr_op_column(op, S(column));
    }
    return op;
}

static struct {
    atomic_uint opened, closed, fetched;
} scanners;

static bool is_fetch(const struct fault_request *request)
{
    return strstr(request->target, "/scanner/") && strcmp(request->method, "GET") == 0;
}

static void count_scanners(const struct fault_request *request, struct fault_plan *plan,
                           void *context)
{
    (void)plan, (void)context;
    if (strstr(request->target, "/scanner")) {
        scanners.opened += strcmp(request->method, "PUT") == 0;
        scanners.closed += strcmp(request->method, "DELETE") == 0;
        scanners.fetched += is_fetch(request);
    }
}

START_TEST(test_get_beyond_max_url_uses_one_fetch)
{
    const hbr_bytes row = new_key(_i);
    ASSERT_SUCCESS(new_cell_put(row, "f:3", "odd"));
    ASSERT_READ(with_many_columns(hbr_op_get(table, row)), "");
    ASSERT_SUCCESS(new_cell_put(row, "f:0", "first"));
    ASSERT_SUCCESS(new_cell_put(row, "f:17998", "last"));
    use_proxy(count_scanners, NULL, NULL);
    ASSERT_READ(with_many_columns(hbr_op_get(table, row)), "f:0=first f:17998=last");
    use_client(test_get_gateway_url(), NULL);
    ck_assert(scanners.opened == 1 && scanners.fetched == 1 && scanners.closed == 1);
}
END_TEST

static void fail_fetches(const struct fault_request *request, struct fault_plan *plan,
                         void *context)
{
    const enum fault_action *action = context;
    count_scanners(request, plan, NULL);
    if (is_fetch(request) && (*action == FAULT_HANG || scanners.fetched == 1))
        plan->action = *action;
}

START_TEST(test_lost_fetch_opens_new_scanner)
{
    const hbr_bytes row = new_key(1);
    ASSERT_SUCCESS(new_cell_put(row, "f:0", "1"));
    static enum fault_action drop = FAULT_DROP_REPLY;
    use_proxy(fail_fetches, &drop, NULL);
    ASSERT_READ(with_many_columns(hbr_op_get(table, row)), "f:0=1");
    use_client(test_get_gateway_url(), NULL);
    ck_assert(scanners.opened == 2 && scanners.closed == 2);
}
END_TEST

START_TEST(test_cancelled_get_closes_scanner)
{
    static enum fault_action hang = FAULT_HANG;
    use_proxy(fail_fetches, &hang, NULL);
    hbr_op *get = with_many_columns(hbr_op_get(table, new_key(1)));
    submit_detached(get);
    while (!scanners.fetched)
        hbr_client_dispatch(client, 5);
    cancel_and_wait(get);
    use_client(test_get_gateway_url(), NULL);
    ASSERT_ERROR(get, HBR_NOT_APPLIED, HBR_CAUSE_CANCELLED, "cancelled");
    ck_assert_uint_eq(scanners.closed, 1);
    hbr_op_free(get);
}
END_TEST

static void fail_fetches_with_404(const struct fault_request *request, struct fault_plan *plan,
                                  void *context)
{
    (void)context;
    if (is_fetch(request))
        fault_set_response(plan, 404, "Content-Type: text/plain\r\n", "Not found\r\n");
}

START_TEST(test_repeatedly_lost_scanner_fails_get)
{
    const hbr_bytes row = new_key(1);
    ASSERT_SUCCESS(new_cell_put(row, "f:0", "1"));
    use_proxy(fail_fetches_with_404, NULL, NULL);
    ASSERT_FAILURE(with_many_columns(hbr_op_get(table, row)), HBR_NOT_APPLIED, HBR_CAUSE_SERVER,
                   "load balancer");
}
END_TEST

static void end_first_scanner_early(const struct fault_request *request, struct fault_plan *plan,
                                    void *context)
{
    count_scanners(request, plan, context);
    if (is_fetch(request) && scanners.fetched == 1)
        fault_set_response(plan, 204, "", "");
}

START_TEST(test_early_scanner_end_is_not_miss)
{
    const hbr_bytes row = new_key(1);
    ASSERT_SUCCESS(new_cell_put(row, "f:0", "1"));
    use_proxy(end_first_scanner_early, NULL, NULL);
    ASSERT_READ(with_many_columns(hbr_op_get(table, row)), "f:0=1");
}
END_TEST

/* HBase refuses the row at once, which the gateway's scanner reports as its end. */
START_TEST(test_unreadable_row_is_not_miss)
{
    char *limited_table = test_create_table_from_schema(
        "rows", "{\"hbase.table.max.rowsize\":\"1000\",\"ColumnSchema\":[{\"name\":\"f\"}]}");
    static const char large[2000];
    hbr_op *put = hbr_op_put(limited_table, S("k\xFF"));
    hbr_op_cell(put, S("f:0"), hbr_mem(large, sizeof large));
    ASSERT_SUCCESS(put);
    hbr_op *gets[] = {hbr_op_get(limited_table, S("k\xFF")),
                      with_many_columns(hbr_op_get(limited_table, S("k\xFF")))};
    for (size_t i = 0; i < HBR_COUNT(gets); i++) {
        const hbr_status status = hbr_client_run(client, gets[i]);
        ck_assert_msg(status == HBR_NOT_APPLIED || status == HBR_REFUSED, "get %zu: %s", i,
                      hbr_op_error(gets[i])->message);
        hbr_op_free(gets[i]);
    }
    ASSERT_READ(with_many_columns(hbr_op_get(limited_table, S("l\xFF"))), "");
    free(limited_table);
}
END_TEST

/* More keys than the concurrency limit, which is lower for a gateway before 2.6. */
START_TEST(test_large_multiget_keeps_key_order)
{
    static char text[9000][24];
    static hbr_bytes keys[HBR_COUNT(text)];
    const size_t count = is_gateway_before_2_6() ? 600 : HBR_COUNT(text),
                 present_count = count - 20;
    hbr_op *puts = hbr_op_batch();
    for (size_t i = 0; i < count; i++) {
        (void)snprintf(text[i], sizeof text[i], "multi/%d", i == 7 ? 0 : (int)(i * 7919 % count));
        keys[i] = S(text[i]);
        if (i < present_count)
            hbr_op_batch_take(puts, new_cell_put(keys[i], "g:k", text[i]));
    }
    ASSERT_SUCCESS(puts);
    use_proxy(NULL, NULL, TEST_ARGS("max_url", "4000"));
    hbr_op *multiget = with_column(hbr_op_multiget(table, keys, count), "g:k");
    hbr_client_run(client, multiget);
    ASSERT_OUTCOME(multiget, HBR_OK);
    for (size_t i = 0; i <= count; i++) {
        const hbr_cell *cell = hbr_row_find(hbr_op_row_at(multiget, i), S("g:k"));
        TEST_REQUIRE(i < present_count ? cell && hbr_bytes_equal(cell->value, keys[i]) : !cell,
                     "key %zu", i);
    }
    ck_assert_uint_lt(fault_server_count_requests(proxy), count / 4);
    hbr_op_free(multiget);
}
END_TEST

START_TEST(test_multiget_fails_as_whole_and_is_reusable)
{
    const hbr_bytes keys[] = {new_key(0), new_key(1), S("")};
    ASSERT_SUCCESS(hbr_op_multiget(table, NULL, 0));
    ASSERT_FAILURE(hbr_op_multiget(table, keys, 3), HBR_REFUSED, HBR_CAUSE_ARGUMENT, "row key");
    hbr_op *multiget = hbr_op_multiget(table, keys, 2);
    for (size_t i = 0; i < 2; i++) {
        ASSERT_SUCCESS(new_cell_put(keys[i], "f:a", "1"));
        ck_assert_int_eq(hbr_client_run(client, multiget), HBR_OK);
        ck_assert(hbr_op_row_at(multiget, 0) && !hbr_op_row_at(multiget, 1) == !i);
    }
    hbr_op_free(multiget);
}
END_TEST

/* After the first read has shown the size, the next ones may use raw bytes. */
START_TEST(test_get_returns_large_cell)
{
    static char value[300000];
    for (size_t i = 0; i < sizeof value; i++)
        value[i] = (char)(i * i >> 3);
    const hbr_bytes row = new_key(_i);
    hbr_op *put = hbr_op_put(table, row), *get = with_column(hbr_op_get(table, row), "f:\xEE/");
    hbr_op_cell(put, S("f:\xEE/"), hbr_mem(value, sizeof value));
    ASSERT_SUCCESS(put);
    for (int i = 0; i < 3; i++) {
        ck_assert_int_eq(hbr_client_run(client, get), HBR_OK);
        const hbr_cell *cell = hbr_row_find(hbr_op_row(get), S("f:\xEE/"));
        ck_assert(cell && hbr_bytes_equal(cell->value, hbr_mem(value, sizeof value)));
    }
    ASSERT_SUCCESS(hbr_op_delete(table, row));
    ASSERT_READ(get, "");
}
END_TEST

START_TEST(test_invalid_parameter_is_refused_without_request)
{
    const hbr_bytes row = S("r");
    const struct {
        hbr_op *op;
        const char *message_part;
    } cases[] = {
        {hbr_op_get("a/b", row), "not a table name"},
        {hbr_op_get(NULL, row), "not a table name"},
        {with_column(hbr_op_get(table, row), ":a"), "not a column"},
        {with_times(hbr_op_get(table, row), 5, 5, 1), "time range"},
        {with_times(hbr_op_get(table, row), 0, 5, 0), "versions"},
        {with_up_to(hbr_op_get(table, row), 1), "does not apply to a get"},
        {with_times(hbr_op_delete(table, row), 100, 200, 1), "does not apply to a delete"},
        {with_up_to(hbr_op_delete(table, row), -1), "negative"},
        {with_condition(with_condition(hbr_op_delete(table, row), "f:a", ""), "f:b", ""),
         "one condition"},
        {with_timeout(hbr_op_get(table, row), 0), "timeout"},
        {hbr_op_put(table, row), "at least one cell"},
        {new_cell_put_at(row, "f:a", "1", -1), "negative"},
        {hbr_op_replace(table, row, S("f"), row), "family:qualifier"},
        {hbr_op_delete_version(table, row, S("f"), 1), "family:qualifier"},
    };
    use_proxy(NULL, NULL, NULL);
    for (size_t i = 0; i < HBR_COUNT(cases); i++)
        ASSERT_FAILURE(cases[i].op, HBR_REFUSED, HBR_CAUSE_ARGUMENT, cases[i].message_part);
    ASSERT_FAILURE(NULL, HBR_NOT_APPLIED, HBR_CAUSE_MEMORY, "memory");
    ck_assert_uint_eq(fault_server_count_requests(proxy), 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("reads");
    TCase *gets = add_row_case(suite, "gets");
    tcase_add_loop_test(gets, test_get_selects_columns_families_times_and_versions, 0, 2);
    tcase_add_test(gets, test_column_is_neither_trimmed_nor_split);
    tcase_add_loop_test(gets, test_get_returns_large_cell, 0, 2);
    tcase_add_test(gets, test_invalid_parameter_is_refused_without_request);
    TCase *scanner = add_row_case(suite, "scanner");
    tcase_add_loop_test(scanner, test_get_beyond_max_url_uses_one_fetch, 0, 2);
    tcase_add_test(scanner, test_lost_fetch_opens_new_scanner);
    tcase_add_test(scanner, test_cancelled_get_closes_scanner);
    tcase_add_test(scanner, test_repeatedly_lost_scanner_fails_get);
    tcase_add_test(scanner, test_early_scanner_end_is_not_miss);
    tcase_add_test(scanner, test_unreadable_row_is_not_miss);
    TCase *multiget = add_row_case(suite, "multiget");
    tcase_add_test(multiget, test_large_multiget_keeps_key_order);
    tcase_add_test(multiget, test_multiget_fails_as_whole_and_is_reusable);
    return suite;
}
