/* Batches, and independent calls that are merged into one request. */
#include "fixture.h"

#include "support/random.h"
#include "util/clock.h"

#include <stdio.h>

static int64_t get_future_timestamp(void)
{
    return hbr_get_wall_time() / HBR_MS + 3600000;
}

START_TEST(test_batch_member_has_own_outcome)
{
    const hbr_bytes a = new_key(0), b = new_key(1), c = new_key(0);
    hbr_op *batch =
        BATCH(hbr_op_get(table, a), new_cell_put(a, "f:a", "1"),
              with_condition(new_cell_put(a, "f:a", "2"), "f:a", "0"), hbr_op_get(table, a),
              new_cell_put(b, "nosuch:a", "1"), new_cell_put(b, "f:a", "1"),
              hbr_op_increment(table, c, S("f:n"), 4), hbr_op_get(table, S("")));
    hbr_client_run(client, batch);
    ASSERT_ERROR(batch, HBR_UNKNOWN, HBR_CAUSE_NO_FAMILY, "3 of the batch's 8 operations failed");
    const hbr_status expected[] = {HBR_MISSING, HBR_OK,      HBR_CONDITION_FAILED,
                                   HBR_OK,      HBR_REFUSED, HBR_NOT_APPLIED,
                                   HBR_OK,      HBR_REFUSED};
    ck_assert_uint_eq(hbr_op_batch_size(batch), HBR_COUNT(expected));
    for (size_t i = 0; i < HBR_COUNT(expected); i++)
        ASSERT_OUTCOME(hbr_op_batch_at(batch, i), expected[i]);
    ck_assert_ptr_null(hbr_op_batch_at(batch, HBR_COUNT(expected)));
    ck_assert_str_eq(hbr_row_find(hbr_op_row(hbr_op_batch_at(batch, 3)), S("f:a"))->value.data,
                     "1");
    ck_assert_int_eq(hbr_op_counter(hbr_op_batch_at(batch, 6)), 4);
    ASSERT_READ(hbr_op_get(table, b), "");
    hbr_client_run(client, batch);
    ASSERT_OUTCOME(hbr_op_batch_at(batch, 0), HBR_OK);
    ck_assert_int_eq(hbr_op_counter(hbr_op_batch_at(batch, 6)), 8);
    hbr_op_free(batch);
}
END_TEST

START_TEST(test_batch_status_summarizes_members)
{
    const hbr_bytes row = new_key(0);
    ASSERT_SUCCESS(hbr_op_batch());
    ASSERT_STATUS(BATCH(with_condition(new_cell_put(row, "f:a", "1"), "f:a", "0")),
                  HBR_CONDITION_FAILED);
    ASSERT_FAILURE(BATCH(hbr_op_get(table, row), hbr_op_delete("nosuch", row)), HBR_REFUSED,
                   HBR_CAUSE_NO_TABLE, "1 of");
    ASSERT_FAILURE(BATCH(hbr_op_batch()), HBR_REFUSED, HBR_CAUSE_ARGUMENT, "not a batch");
    ASSERT_FAILURE(BATCH(hbr_op_multiget(table, &row, 1)), HBR_REFUSED, HBR_CAUSE_ARGUMENT,
                   "one row");
    hbr_op *get = hbr_op_get(table, row), *batch = BATCH(new_cell_put(row, "f:a", "1"));
    hbr_op_batch_take(get, hbr_op_get(table, row));
    ASSERT_FAILURE(get, HBR_REFUSED, HBR_CAUSE_ARGUMENT, "needs a batch");
    hbr_op_batch_take(batch, NULL);
    ck_assert_int_eq(hbr_client_run(client, batch), HBR_NOT_APPLIED);
    ASSERT_OUTCOME(hbr_op_batch_at(batch, 0), HBR_NOT_APPLIED);
    hbr_op_free(batch);
    ASSERT_READ(hbr_op_get(table, row), "");
}
END_TEST

START_TEST(test_batch_put_after_delete_is_visible)
{
    const hbr_bytes row = new_key(_i);
    ASSERT_SUCCESS(
        BATCH(new_cell_put_at(row, "g:a", "old", 100), with_up_to(hbr_op_delete(table, row), 100),
              new_cell_put_at(row, "g:a", "stamped", 101), new_cell_put(row, "g:b", "plain")));
    ASSERT_CELLS(row, "g:a=stamped g:b=plain");
    ASSERT_SUCCESS(
        BATCH(with_up_to(with_column(hbr_op_delete(table, row), "g"), get_future_timestamp()),
              new_cell_put(row, "g:a", "first"), new_cell_put(row, "g:a", "second"),
              with_condition(new_cell_put(row, "g:b", "lock"), "g:b", ""),
              new_cell_put_at(row, "f:a", "apart", 101)));
    ASSERT_CELLS(row, "f:a=apart g:a=second g:b=lock");
}
END_TEST

START_TEST(test_batch_refuses_row_with_hidden_write)
{
    const hbr_bytes row = new_key(0);
    ASSERT_SUCCESS(new_cell_put_at(row, "g:a", "kept", 100));
    hbr_op *const batches[] = {
        BATCH(with_up_to(hbr_op_delete(table, row), 100), new_cell_put_at(row, "g:a", "1", 100)),
        BATCH(hbr_op_delete(table, row), new_cell_put_at(row, "g:b", "1", 200)),
        BATCH(hbr_op_delete_version(table, row, S("g:a"), 100),
              new_cell_put_at(row, "g:a", "1", 100)),
        BATCH(with_up_to(hbr_op_delete(table, row), get_future_timestamp()),
              hbr_op_append(table, row, S("g:a"), S("1"))),
    };
    for (size_t i = 0; i < HBR_COUNT(batches); i++)
        ASSERT_FAILURE(batches[i], HBR_REFUSED, HBR_CAUSE_ARGUMENT, "2 of the batch's 2");
    ASSERT_CELLS(row, "g:a=kept");
}
END_TEST

/* Returns a put, an append or a delete, and applies it to the expected text in `cell`. */
static hbr_op *new_random_write(struct test_random *random, hbr_bytes row, char *cell)
{
    const char digit[] = {(char)('0' + test_random_below(random, 10)), '\0'};
    char *alias = test_format("%s%s", test_random_one_in(random, 2) ? "default:" : "", table);
    const size_t choice = test_random_below(random, 3);
    if (choice < 2)
        *cell = '\0';
    if (choice > 0)
        (void)stpcpy(*cell ? strchr(cell, '\0') : stpcpy(cell, "f:a="), digit);
    hbr_op *op = choice == 0   ? hbr_op_delete(alias, row)
                 : choice == 1 ? new_cell_put(row, "f:a", digit)
                               : hbr_op_append(alias, row, S("f:a"), S(digit));
    free(alias);
    return op;
}

START_TEST(test_batch_runs_members_of_row_in_order)
{
    enum {
        ROW_COUNT = 8,
        STEP_COUNT = 160
    };
    hbr_bytes rows[ROW_COUNT];
    char cells[ROW_COUNT][STEP_COUNT + 8] = {""};
    for (size_t i = 0; i < ROW_COUNT; i++)
        rows[i] = new_key((int)i);
    struct test_random random = test_random_create(0);
    hbr_op *batch = hbr_op_batch();
    for (size_t step = 0; step < STEP_COUNT; step++) {
        const size_t i = test_random_below(&random, ROW_COUNT);
        hbr_op_batch_take(batch, new_random_write(&random, rows[i], cells[i]));
    }
    ASSERT_SUCCESS(batch);
    for (size_t i = 0; i < ROW_COUNT; i++)
        ASSERT_READ(hbr_op_get(table, rows[i]), cells[i]);
}
END_TEST

enum {
    OP_COUNT = 40
};

static hbr_bytes format_key(const char *prefix, size_t index)
{
    static char key[32];
    (void)snprintf(key, sizeof key, "%s%zu", prefix, index);
    return S(key);
}

START_TEST(test_invalid_call_fails_no_merged_call)
{
    static char too_large[10 * 1024 * 1024 + 1];
    hbr_op *ops[OP_COUNT];
    for (size_t i = 0; i < OP_COUNT; i++)
        ops[i] = new_cell_put(format_key("bad", i), i == 3 ? "nosuch:a" : "f:a", "1");
    hbr_op_cell(ops[5], S("f:b"), hbr_mem(too_large, sizeof too_large));
    hbr_op_cell(ops[7], S("nosuch:b"), S("1"));
    run_together(ops, OP_COUNT);
    ASSERT_ERROR(ops[5], HBR_REFUSED, HBR_CAUSE_LIMIT, "10 MiB");
    for (size_t i = 0; i < OP_COUNT; i++) {
        ASSERT_OUTCOME(ops[i], i == 3 || i == 5 || i == 7 ? HBR_REFUSED : HBR_OK);
        hbr_op_free(ops[i]);
        ops[i] = with_column(hbr_op_get(table, format_key("bad", i)), i == 9 ? "nosuch" : "f");
    }
    run_together(ops, OP_COUNT);
    for (size_t i = 0; i < OP_COUNT; i++) {
        ASSERT_OUTCOME(ops[i], i == 9                       ? HBR_REFUSED
                               : i == 3 || i == 5 || i == 7 ? HBR_MISSING
                                                            : HBR_OK);
        hbr_op_free(ops[i]);
    }
}
END_TEST

/* HBase refuses one row of the request and writes the others. */
START_TEST(test_partial_put_reports_outcome_of_each_row)
{
    free(table);
    table = test_create_table_from_schema("slop",
                                          "{\"hbase.hregion.keyvalue.timestamp.slop.millisecs\":"
                                          "\"60000\",\"ColumnSchema\":[{\"name\":\"f\"}]}");
    hbr_op *batch = hbr_op_batch();
    for (size_t i = 0; i < 8; i++) {
        hbr_op *put = new_cell_put_at(format_key("slop", i), "f:a", "1",
                                      i == 3 ? get_future_timestamp() : 100);
        if (i == 5)
            hbr_op_cell(put, S("f:b"), S("2"));
        hbr_op_batch_take(batch, put);
    }
    hbr_client_run(client, batch);
    for (size_t i = 0; i < 8; i++) {
        ASSERT_OUTCOME(hbr_op_batch_at(batch, i), i == 3   ? HBR_REFUSED
                                                  : i == 5 ? HBR_UNKNOWN
                                                           : HBR_OK);
        ASSERT_READ(with_column(hbr_op_get(table, format_key("slop", i)), "f:a"),
                    i == 3 ? "" : "f:a=1");
    }
    hbr_op_free(batch);
}
END_TEST

START_TEST(test_merged_gets_of_one_row_return_own_columns)
{
    const hbr_bytes row = new_key(0);
    ASSERT_SUCCESS(BATCH(new_cell_put(row, "f:a", "a"), new_cell_put(row, "f:b", "b")));
    const char *const *columns = TEST_ARGS("f:none", "f:a", "f:b", "f:a");
    hbr_op *gets[OP_COUNT];
    for (size_t i = 0; i < OP_COUNT; i++)
        gets[i] = with_column(hbr_op_get(table, row), columns[i % 4]);
    run_together(gets, OP_COUNT);
    for (size_t i = 0; i < OP_COUNT; i++) {
        size_t count = 0;
        const hbr_cell *cells = hbr_row_cells(hbr_op_row(gets[i]), &count);
        ASSERT_OUTCOME(gets[i], i % 4 ? HBR_OK : HBR_MISSING);
        ck_assert(!count || (count == 1 && hbr_bytes_equal(cells->column, S(columns[i % 4]))));
        hbr_op_free(gets[i]);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("batches");
    TCase *batches = add_row_case(suite, "batches");
    tcase_add_test(batches, test_batch_member_has_own_outcome);
    tcase_add_test(batches, test_batch_status_summarizes_members);
    tcase_add_loop_test(batches, test_batch_put_after_delete_is_visible, 0, 2);
    tcase_add_test(batches, test_batch_refuses_row_with_hidden_write);
    tcase_add_test(batches, test_batch_runs_members_of_row_in_order);
    TCase *merging = add_row_case(suite, "merging");
    tcase_add_test(merging, test_invalid_call_fails_no_merged_call);
    tcase_add_test(merging, test_partial_put_reports_outcome_of_each_row);
    tcase_add_test(merging, test_merged_gets_of_one_row_return_own_columns);
    return suite;
}
