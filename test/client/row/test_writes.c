/*
 * Deletes, conditions, replace, append and counters. Loop tests run with a text key, then with one
 * that is not UTF-8.
 */
#include "fixture.h"

#include "util/clock.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#define INITIAL_CELLS "f:a=2 f:a=1 f:b=2 f:b=1 g:a=2 g:a=1"

/* Two versions of three columns. Family f hides its older ones, but still has them. */
static hbr_bytes put_initial_row(int kind)
{
    const hbr_bytes row = new_key(kind);
    hbr_op *put = hbr_op_put(table, row);
    for (const char *const *column = TEST_ARGS("f:a", "f:b", "g:a"); *column; column++) {
        hbr_op_cell_at(put, S(*column), S("1"), 100);
        hbr_op_cell_at(put, S(*column), S("2"), 200);
    }
    ASSERT_SUCCESS(put);
    return row;
}

static hbr_op *new_delete(hbr_bytes row, const char *const *columns)
{
    hbr_op *delete = hbr_op_delete(table, row);
    for (; *columns; columns++)
        hbr_op_column(delete, S(*columns));
    return delete;
}

static const struct {
    const char *columns[3];
    int64_t up_to;
    const char *expected_cells;
} DELETES[] = {
    {{NULL}, HBR_LATEST, ""},
    {{NULL}, 100, "f:a=2 f:b=2 g:a=2"},
    {{NULL}, 0, INITIAL_CELLS},
    {{"f"}, HBR_LATEST, "g:a=2 g:a=1"},
    {{"f"}, 199, "f:a=2 f:b=2 g:a=2 g:a=1"},
    {{"f:a"}, HBR_LATEST, "f:b=2 f:b=1 g:a=2 g:a=1"},
    {{"f:b"}, HBR_LATEST, "f:a=2 f:a=1 g:a=2 g:a=1"},
    {{"f:a"}, 100, "f:a=2 f:b=2 f:b=1 g:a=2 g:a=1"},
    {{"f:a", "g:a"}, 200, "f:b=2 f:b=1"},
    {{"f:b", "g"}, HBR_LATEST, "f:a=2 f:a=1"},
    {{"f:none", "g:none"}, HBR_LATEST, INITIAL_CELLS},
};

START_TEST(test_delete_removes_all_versions_of_targets)
{
    for (size_t i = 0; i < HBR_COUNT(DELETES); i++) {
        const hbr_bytes row = put_initial_row(_i);
        hbr_op *delete = with_up_to(new_delete(row, DELETES[i].columns), DELETES[i].up_to);
        if (_i >= 2) {
            ASSERT_STATUS(with_condition(new_delete(row, DELETES[i].columns), "f:a", "1"),
                          HBR_CONDITION_FAILED);
            with_condition(delete, "f:a", "2");
        }
        ASSERT_SUCCESS(delete);
        ASSERT_CELLS(row, DELETES[i].expected_cells);
    }
}
END_TEST

START_TEST(test_delete_beyond_max_url_removes_columns)
{
    const hbr_bytes row = put_initial_row(0);
    use_client(test_get_gateway_url(), TEST_ARGS("max_url", "1024"));
    hbr_op *delete = new_delete(row, TEST_ARGS("f:a", "g:a"));
    for (int i = 0; i < 20; i++) {
        char column[80];
        (void)snprintf(column, sizeof column, "f:%070d", i);
        hbr_op_column(delete, S(column));
    }
    ASSERT_SUCCESS(delete);
    ASSERT_CELLS(row, "f:b=2 f:b=1");
}
END_TEST

START_TEST(test_version_delete_exposes_older_version)
{
    const hbr_bytes row = put_initial_row(_i);
    ASSERT_STATUS(with_condition(hbr_op_delete_version(table, row, S("f:a"), 200), "g:a", "1"),
                  HBR_CONDITION_FAILED);
    ASSERT_SUCCESS(
        with_condition(hbr_op_delete_version(table, row, S("f:a"), HBR_LATEST), "g:a", "2"));
    ASSERT_SUCCESS(hbr_op_delete_version(table, row, S("g:a"), 100));
    ASSERT_CELLS(row, "f:a=1 f:b=2 f:b=1 g:a=2");
}
END_TEST

/* Without the delete's delay, a warm gateway loses about one in six of these puts. */
START_TEST(test_put_immediately_after_delete_is_visible)
{
    const hbr_bytes row = new_key(0);
    for (int i = 0; i < 100; i++) {
        ASSERT_SUCCESS(hbr_op_delete(table, row));
        ASSERT_SUCCESS(new_cell_put(row, "f:a", "1"));
        ASSERT_READ(hbr_op_get(table, row), "f:a=1");
    }
}
END_TEST

START_TEST(test_put_applies_condition)
{
    const hbr_bytes row = new_key(_i);
    ASSERT_STATUS(with_condition(new_cell_put(row, "g:a", "0"), "g:a", "x"), HBR_CONDITION_FAILED);
    ASSERT_SUCCESS(with_condition(new_cell_put_at(row, "g:a", "1", 100), "g:a", ""));
    ASSERT_STATUS(with_condition(new_cell_put(row, "g:a", "0"), "g:a", ""), HBR_CONDITION_FAILED);
    ASSERT_SUCCESS(with_condition(new_cell_put_at(row, "g:a", "2", 200), "g:a", "1"));
    ASSERT_STATUS(with_condition(new_cell_put(row, "f:b", "0"), "g:a", "1"), HBR_CONDITION_FAILED);
    ASSERT_SUCCESS(with_condition(new_cell_put(row, "f:b", "3"), "g:a", "2"));
    ASSERT_FAILURE(with_condition(new_cell_put(row, "f:b", "0"), "g:none", ""), HBR_REFUSED,
                   HBR_CAUSE_UNSUPPORTED, "absence");
    ASSERT_FAILURE(with_condition(new_cell_put(row, "f:", "0"), "f:", ""), HBR_REFUSED,
                   HBR_CAUSE_UNSUPPORTED, "empty qualifier");
    ASSERT_CELLS(row, "f:b=3 g:a=2 g:a=1");
}
END_TEST

static hbr_op *new_replace(hbr_bytes row, const char *column, const char *value)
{
    return hbr_op_replace(table, row, S(column), S(value));
}

START_TEST(test_replace_leaves_one_version)
{
    const hbr_bytes row = put_initial_row(_i);
    ASSERT_STATUS(with_condition(new_replace(row, "f:a", "0"), "f:a", "1"), HBR_CONDITION_FAILED);
    ASSERT_CELLS(row, INITIAL_CELLS);
    ASSERT_SUCCESS(with_condition(new_replace(row, "f:a", "3"), "f:a", "2"));
    ASSERT_SUCCESS(with_condition(new_replace(row, "f:b", "1"), "g:a", "2"));
    ASSERT_SUCCESS(new_replace(row, "g:a", "2"));
    ASSERT_SUCCESS(with_condition(new_replace(row, "g:new", "4"), "g:new", ""));
    ASSERT_CELLS(row, "f:a=3 f:b=1 g:a=2 g:new=4");
}
END_TEST

START_TEST(test_replace_overwrites_future_timestamp)
{
    const hbr_bytes row = put_initial_row(_i);
    const int64_t tomorrow = hbr_get_wall_time() / HBR_MS + 86400000;
    ASSERT_SUCCESS(new_cell_put_at(row, "f:a", "future", tomorrow));
    ASSERT_SUCCESS(new_cell_put_at(row, "g:a", "future", tomorrow));
    ASSERT_SUCCESS(with_condition(new_replace(row, "f:a", "3"), "f:a", "future"));
    ASSERT_SUCCESS(new_replace(row, "g:a", "3"));
    ASSERT_CELLS(row, "f:a=3 f:b=2 f:b=1 g:a=3");
}
END_TEST

static struct {
    hbr_bytes row;
    hbr_client *reader;
    char values[32];
    size_t count;
} observer;

static void read_after_write(const struct fault_request *request, void *context)
{
    (void)request, (void)context;
    hbr_op *get = with_column(hbr_op_get(table, observer.row), "g:a");
    hbr_client_run(observer.reader, get);
    const hbr_cell *cell = hbr_row_find(hbr_op_row(get), S("g:a"));
    observer.values[observer.count++] = (char)(cell ? cell->value.data[0] : '-');
    hbr_op_free(get);
}

static void observe_writes(const struct fault_request *request, struct fault_plan *plan,
                           void *context)
{
    (void)context;
    if (strcmp(request->method, "GET") != 0 && !strstr(request->target, "/scanner"))
        plan->after_forward = read_after_write;
}

START_TEST(test_replace_never_exposes_empty_or_old_cell)
{
    observer.row = put_initial_row(_i);
    observer.reader = open_client(test_get_gateway_url(), NULL);
    use_proxy(observe_writes, NULL, NULL);
    ASSERT_SUCCESS(with_condition(new_replace(observer.row, "g:a", "3"), "g:a", "2"));
    ck_assert_str_eq(observer.values, "33");
    hbr_client_close(observer.reader);
}
END_TEST

START_TEST(test_append_returns_whole_cell)
{
    const hbr_bytes row = new_key(_i);
    ASSERT_READ(hbr_op_append(table, row, S("f:a"), S("")), "f:a=");
    ASSERT_READ(hbr_op_append(table, row, S("f:a"), S("ab")), "f:a=ab");
    ASSERT_READ(hbr_op_append(table, row, S("f:a"), S("c")), "f:a=abc");
    ASSERT_READ(hbr_op_get(table, row), "f:a=abc");
}
END_TEST

static int64_t increment_counter(hbr_client *target_client, hbr_bytes row, int64_t amount)
{
    hbr_op *op = hbr_op_increment(table, row, S("f:n"), amount);
    hbr_client_run(target_client, op);
    ASSERT_OUTCOME(op, HBR_OK);
    const int64_t sum = hbr_op_counter(op);
    hbr_op_free(op);
    return sum;
}

START_TEST(test_counter_uses_hbase_format)
{
    char *target = test_format("/%s/x?check=increment", table);
    ck_assert_int_eq(increment_counter(client, S("n"), -3), -3);
    const char *add_10 =
        "{\"Row\":[{\"key\":\"bg==\",\"Cell\":[{\"column\":\"Zjpu\",\"$\":\"MTA=\"}]}]}";
    ck_assert_int_eq(test_send_gateway_request("PUT", target, add_10, NULL), 200);
    ck_assert_int_eq(increment_counter(client, S("n"), 0), 7);
    ck_assert_int_eq(increment_counter(client, S("n"), INT64_MAX), INT64_MIN + 6);
    free(target);
    const hbr_bytes row = new_key(1);
    ck_assert_int_eq(increment_counter(client, row, 2), 2);
    ASSERT_SUCCESS(new_cell_put(row, "f:n", "12"));
    ASSERT_FAILURE(hbr_op_increment(table, row, S("f:n"), 1), HBR_REFUSED, HBR_CAUSE_FORMAT,
                   "2 bytes");
    ASSERT_FAILURE(hbr_op_increment(table, row, S("f:"), 1), HBR_REFUSED, HBR_CAUSE_UNSUPPORTED,
                   "qualifier");
    ASSERT_READ(hbr_op_get(table, row), "f:n=12");
}
END_TEST

enum {
    THREAD_COUNT = 6,
    ITERATION_COUNT = 25
};

static atomic_int sum_counts[THREAD_COUNT * ITERATION_COUNT + 1];
static hbr_bytes contended_row;

static void *run_increments(void *target_client)
{
    for (int i = 0; i < ITERATION_COUNT; i++) {
        const int64_t sum = increment_counter(target_client, contended_row, 1);
        TEST_REQUIRE(sum >= 1 && sum < (int64_t)HBR_COUNT(sum_counts), "sum %lld", (long long)sum);
        sum_counts[sum]++;
    }
    return NULL;
}

START_TEST(test_concurrent_increments_return_distinct_sums)
{
    contended_row = new_key(0);
    hbr_client *const clients[] = {client, open_client(test_get_gateway_url(), NULL)};
    pthread_t threads[THREAD_COUNT];
    for (size_t i = 0; i < THREAD_COUNT; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, run_increments, clients[i % 2]), 0);
    for (size_t i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], NULL);
    for (size_t sum = 1; sum < HBR_COUNT(sum_counts); sum++)
        TEST_REQUIRE(sum_counts[sum] == 1, "%zu came %d times", sum, sum_counts[sum]);
    hbr_client_close(clients[1]);
}
END_TEST

START_TEST(test_waiting_increments_share_write)
{
    const hbr_bytes row = new_key(0);
    hbr_op *ops[500];
    for (size_t i = 0; i < HBR_COUNT(ops); i++)
        ops[i] = hbr_op_increment(table, row, S("f:n"), 2);
    use_proxy(NULL, NULL, NULL);
    run_together(ops, HBR_COUNT(ops));
    for (size_t i = 0; i < HBR_COUNT(ops); i++) {
        TEST_REQUIRE(hbr_op_counter(ops[i]) == 2 * (int64_t)(i + 1), "increment %zu", i);
        hbr_op_free(ops[i]);
    }
    ck_assert_uint_lt(fault_server_count_requests(proxy), HBR_COUNT(ops) / 2);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("writes");
    TCase *deletes = add_row_case(suite, "deletes");
    tcase_add_loop_test(deletes, test_delete_removes_all_versions_of_targets, 0, 4);
    tcase_add_test(deletes, test_delete_beyond_max_url_removes_columns);
    tcase_add_loop_test(deletes, test_version_delete_exposes_older_version, 0, 2);
    tcase_add_test(deletes, test_put_immediately_after_delete_is_visible);
    TCase *puts = add_row_case(suite, "puts");
    tcase_add_loop_test(puts, test_put_applies_condition, 0, 2);
    tcase_add_loop_test(puts, test_replace_leaves_one_version, 0, 2);
    tcase_add_loop_test(puts, test_replace_overwrites_future_timestamp, 0, 2);
    tcase_add_loop_test(puts, test_replace_never_exposes_empty_or_old_cell, 0, 2);
    tcase_add_loop_test(puts, test_append_returns_whole_cell, 0, 2);
    TCase *counters = add_row_case(suite, "counters");
    tcase_add_test(counters, test_counter_uses_hbase_format);
    tcase_add_test(counters, test_concurrent_increments_return_distinct_sums);
    tcase_add_test(counters, test_waiting_increments_share_write);
    return suite;
}
