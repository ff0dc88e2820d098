/* A row above HBase's size limit ends the gateway's scanner as if the scan were complete. */
#include "client/scan/fixture.h"

enum {
    ROW_COUNT = 40,
    FILTER_COUNT = 6,
    POSITION_COUNT = 3
};

#define SMALL_ROW_SCHEMA \
    "{\"hbase.table.max.rowsize\":\"1000\",\"ColumnSchema\":[{\"name\":\"f\"}]}"

/* The index of the oversized row in each table: early, late and last. */
static const size_t OVERSIZED_INDEXES[POSITION_COUNT] = {3, 30, ROW_COUNT - 1};
static char *tables[POSITION_COUNT + 1];

/* Keys are not UTF-8, so no stateless scan can resume. The last table has no oversized row. */
static void create_tables(void)
{
    static const char large[2000];
    hbr_client *client = open_client(test_get_gateway_url(), NULL, NULL);
    for (size_t i = 0; i <= POSITION_COUNT; i++) {
        tables[i] = test_create_table_from_schema("ends", SMALL_ROW_SCHEMA);
        for (size_t row = 0; row < ROW_COUNT; row++) {
            char storage[16];
            hbr_op *put = hbr_op_put(tables[i], format_numbered_key(row, true, storage));
            const bool is_oversized = i < POSITION_COUNT && row == OVERSIZED_INDEXES[i];
            hbr_op_cell(put, B("f:a"), is_oversized || row < 2 ? B("yes") : B("no"));
            if (is_oversized || row < 2)
                hbr_op_cell(put, B("f:\xFF"), hbr_mem(large, is_oversized ? sizeof large : 1));
            submit_put(client, put);
        }
    }
    wait_for_puts(client);
    hbr_client_close(client);
}

static hbr_filter *new_value_filter(void)
{
    return hbr_filter_column_value(B("f:a"), HBR_EQUAL, HBR_BY_BYTES, B("yes"), 0);
}

/* Each `kind` passes the first two rows and the oversized row, and no others. */
static hbr_scan *new_scan(hbr_client *client, const char *table, int kind)
{
    static const hbr_range all = {{"\x90", 1}, {"\x91", 1}, true, false};
    hbr_scan *scan = hbr_scan_new(client, table);
    hbr_scan_batch(scan, 2);
    if (kind == 0)
        hbr_scan_column(scan, B("f:\xFF"));
    else if (kind == 4)
        hbr_scan_filter(
            scan, hbr_filter_dependent_column(B("f:a"), HBR_EQUAL, HBR_BY_BYTES, B("yes"), 0));
    else
        hbr_scan_filter(scan, new_value_filter());
    if (kind == 2)
        hbr_scan_filter(scan, hbr_filter_random_rows(1));
    else if (kind == 3)
        hbr_scan_filter(scan, hbr_filter_row_ranges(&all, 1));
    else if (kind == 5)
        hbr_scan_filter(scan, hbr_filter_value(HBR_NOT_EQUAL, HBR_BY_NULL, B("")));
    return scan;
}

START_TEST(test_scan_fails_on_oversized_row)
{
    hbr_client *client = open_client(test_get_gateway_url(), NULL, NULL);
    hbr_error end;
    free(format_scan_rows(new_scan(client, tables[_i / FILTER_COUNT], _i % FILTER_COUNT), &end));
    ck_assert_msg(end.status == HBR_NOT_APPLIED || end.status == HBR_REFUSED, "%s", end.message);
    hbr_client_close(client);
}
END_TEST

START_TEST(test_scan_ends_after_rejected_rows)
{
    hbr_client *client = open_client(test_get_gateway_url(), NULL, NULL);
    assert_numbered_rows(new_scan(client, tables[POSITION_COUNT], _i), 0, 1, true);
    hbr_client_close(client);
}
END_TEST

/* With keys that are text, a stateless scan confirms even the end of a WHILE. */
START_TEST(test_while_filter_fails_on_oversized_row)
{
    static const char large[2000];
    hbr_client *client = open_client(test_get_gateway_url(), NULL, NULL);
    char *table = test_create_table_from_schema("ends", SMALL_ROW_SCHEMA);
    for (size_t row = 0; row < 4; row++) {
        char storage[16];
        hbr_op *put = hbr_op_put(table, format_numbered_key(row, false, storage));
        hbr_op_cell(put, B("f:a"), hbr_mem(large, row == 2 ? sizeof large : 1));
        submit_put(client, put);
    }
    wait_for_puts(client);
    hbr_scan *scan = hbr_scan_new(client, table);
    hbr_scan_filter(scan, hbr_filter_while(hbr_filter_prefix(B("r"))));
    hbr_error end;
    free(format_scan_rows(scan, &end));
    ck_assert_msg(end.status == HBR_NOT_APPLIED || end.status == HBR_REFUSED, "%s", end.message);
    hbr_client_close(client);
    free(table);
}
END_TEST

/* The nearest UTF-8 above these keys lies beyond the oversized row. */
START_TEST(test_scan_ignores_oversized_row_beyond_range)
{
    hbr_client *client = open_client(test_get_gateway_url(), NULL, NULL);
    hbr_scan *scan = new_scan(client, tables[1], _i % FILTER_COUNT);
    char storage[16];
    if (_i < FILTER_COUNT)
        hbr_scan_range(scan, B(""), format_numbered_key(10, true, storage));
    else
        hbr_scan_filter(scan, hbr_filter_inclusive_stop(format_numbered_key(10, true, storage)));
    assert_numbered_rows(scan, 0, 1, true);
    hbr_client_close(client);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("ends");
    tcase_add_unchecked_fixture(tests, create_tables, NULL);
    tcase_add_loop_test(tests, test_scan_fails_on_oversized_row, 0, POSITION_COUNT * FILTER_COUNT);
    tcase_add_loop_test(tests, test_scan_ends_after_rejected_rows, 0, FILTER_COUNT);
    tcase_add_test(tests, test_while_filter_fails_on_oversized_row);
    tcase_add_loop_test(tests, test_scan_ignores_oversized_row_beyond_range, 0, 2 * FILTER_COUNT);
    Suite *suite = suite_create("scan ends");
    suite_add_tcase(suite, tests);
    return suite;
}
