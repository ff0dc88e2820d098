/* Scans whose end no stateless scan can confirm, with scanners that end early. */
#include "cache/hbase/format/filters.h"
#include "client/scan/fixture.h"
#include "support/hbase.h"

enum {
    ROW_COUNT = 12,
    /* Every scan here passes the rows before this index, and no others. */
    MATCH_COUNT = 6,
    UNREADABLE_INDEX = 3
};

typedef enum scan_kind {
    WHILE_KEY,
    WHILE_VALUE,
    WHILE_CELL,
    INCLUSIVE_STOP,
    STOP_OR_RANGES,
    RANGES_WITH_VALUE,
    RANGES_WITH_BINARY_COLUMN,
    BINARY_COLUMN,
    SAMPLE,
    SAMPLE_OF_BINARY_COLUMN,
    RANDOM_OR_VALUE,
    /* For the kinds below, the end check cannot tell whether the scan would return a candidate. */
    RANGES_WITH_DEPENDENT_COLUMN,
    RANGES_WITH_OMITTED_COLUMN,
    WHILE_WITH_OMITTED_COLUMN,
    KIND_COUNT
} scan_kind;

static char *table, *unreadable_table;

static char *create_table(bool has_unreadable_row)
{
    static const char large[2000];
    char *name = test_create_table_from_schema(
        "end_check", "{\"hbase.table.max.rowsize\":\"1000\",\"ColumnSchema\":[{\"name\":\"f\"}]}");
    hbr_client *client = open_client(test_get_gateway_url(), NULL, NULL);
    for (size_t index = 0; index < ROW_COUNT; index++) {
        char key[16];
        hbr_op *put = hbr_op_put(name, format_numbered_key(index, true, key));
        const bool is_large = has_unreadable_row && index == UNREADABLE_INDEX;
        hbr_op_cell(put, B("f:0"), B("first"));
        hbr_op_cell(put, B("f:a"), index < MATCH_COUNT ? B("yes") : B("no"));
        if (index < MATCH_COUNT)
            hbr_op_cell(put, B("f:\xFF"), hbr_mem(large, is_large ? sizeof large : 1));
        submit_put(client, put);
    }
    hbr_client_close(client);
    return name;
}

static void create_tables(void)
{
    table = create_table(false);
    unreadable_table = create_table(true);
}

static hbr_filter *new_value_filter(unsigned flags)
{
    return hbr_filter_column_value(B("f:a"), HBR_EQUAL, HBR_BY_BYTES, B("yes"), flags);
}

static hbr_filter *new_range_filter(hbr_bytes high)
{
    return hbr_filter_row_ranges(&(hbr_range){B("\x90"), high, true, true}, 1);
}

static hbr_filter *new_filter(scan_kind kind)
{
    char key[16];
    const hbr_bytes last_match = format_numbered_key(MATCH_COUNT - 1, true, key);
    switch (kind) {
    case WHILE_KEY:
        return hbr_filter_while(hbr_filter_row(HBR_NOT_EQUAL, HBR_BY_BYTES, B("\2200000006")));
    case WHILE_VALUE:
        return hbr_filter_while(new_value_filter(0));
    case WHILE_CELL:
        return hbr_filter_while(hbr_filter_value(HBR_NOT_EQUAL, HBR_BY_BYTES, B("no")));
    case INCLUSIVE_STOP:
        return hbr_filter_inclusive_stop(last_match);
    case STOP_OR_RANGES:
        return hbr_filter_or(hbr_filter_inclusive_stop(B("\x80")), new_range_filter(last_match));
    case RANGES_WITH_VALUE:
        return hbr_filter_and(new_range_filter(B("")), new_value_filter(0));
    case RANGES_WITH_BINARY_COLUMN:
        return new_range_filter(B(""));
    case SAMPLE:
        return hbr_filter_and(hbr_filter_random_rows(1), new_value_filter(0));
    case SAMPLE_OF_BINARY_COLUMN:
        return hbr_filter_random_rows(1);
    case RANDOM_OR_VALUE:
        return hbr_filter_or(hbr_filter_random_rows(0), new_value_filter(0));
    case RANGES_WITH_DEPENDENT_COLUMN:
        return hbr_filter_and(
            new_range_filter(B("")),
            hbr_filter_dependent_column(B("f:a"), HBR_EQUAL, HBR_BY_BYTES, B("yes"), 0));
    case RANGES_WITH_OMITTED_COLUMN:
        return hbr_filter_and(new_range_filter(B("")), new_value_filter(HBR_OMIT_COLUMN));
    default:
        return hbr_filter_and(hbr_filter_while(hbr_filter_prefix(B("\x90"))),
                              new_value_filter(HBR_OMIT_COLUMN));
    }
}

/* A page has one row, so that a scanner can fail after any of them. */
static hbr_scan *new_scan(hbr_client *client, const char *table_name, scan_kind kind)
{
    hbr_scan *scan = hbr_scan_new(client, table_name);
    hbr_scan_batch(scan, 1);
    if (kind == RANGES_WITH_BINARY_COLUMN || kind == BINARY_COLUMN ||
        kind == SAMPLE_OF_BINARY_COLUMN)
        hbr_scan_column(scan, B("f:\xFF"));
    if (kind != BINARY_COLUMN)
        hbr_scan_filter(scan, new_filter(kind));
    return scan;
}

START_TEST(test_scan_fails_on_unreadable_row)
{
    hbr_client *client = open_client(test_get_gateway_url(), NULL, NULL);
    hbr_error end;
    free(format_scan_rows(new_scan(client, unreadable_table, (scan_kind)_i), &end));
    ck_assert_msg(end.status == HBR_NOT_APPLIED, "status %d: %s", end.status, end.message);
    hbr_client_close(client);
}
END_TEST

/* Responds with 204 to two page requests: the third, and number `second_number`. */
typedef struct early_ends {
    unsigned second_number;
    atomic_uint page_count;
} early_ends;

static void end_scanners_early(const struct fault_request *request, struct fault_plan *plan,
                               void *context)
{
    static const char no_content[] = "HTTP/1.1 204 No Content\r\n\r\n";
    early_ends *ends = context;
    const unsigned number = is_next_request(request) ? ++ends->page_count : 0;
    if (number == 3 || number == ends->second_number)
        fault_set_raw_response(plan, no_content, sizeof no_content - 1);
}

START_TEST(test_scan_completes_after_early_ends)
{
    const unsigned last_number = _i < RANGES_WITH_DEPENDENT_COLUMN ? 6 : 4;
    for (unsigned number = 3; number <= last_number; number++) {
        early_ends ends = {.second_number = number};
        struct fault_server *proxy =
            fault_server_start(test_get_gateway_url(), end_scanners_early, &ends);
        hbr_client *client = open_client(fault_server_get_url(proxy), NULL, NULL);
        assert_numbered_rows(new_scan(client, table, (scan_kind)_i), 0, MATCH_COUNT - 1, true);
        hbr_client_close(client);
        fault_server_stop(proxy);
    }
}
END_TEST

/* The scanners that would return the row fail, and those of the end check work. */
static void end_unfiltered_scanners(const struct fault_request *request, struct fault_plan *plan,
                                    void *context)
{
    static const char no_content[] = "HTTP/1.1 204 No Content\r\n\r\n";
    atomic_bool *is_unfiltered = context;
    if (is_open_request(request))
        *is_unfiltered = !strstr(request->body, "\"filter\"");
    else if (is_next_request(request) && *is_unfiltered)
        fault_set_raw_response(plan, no_content, sizeof no_content - 1);
}

/* The column makes the URL too long, so every gateway reads it through a scanner. */
START_TEST(test_get_fails_when_its_scanners_fail)
{
    atomic_bool is_unfiltered = false;
    struct fault_server *proxy =
        fault_server_start(test_get_gateway_url(), end_unfiltered_scanners, &is_unfiltered);
    hbr_client *client = open_client(fault_server_get_url(proxy), "max_url", "2000");
    char key[16], long_column[3000] = "f:";
    memset(long_column + 2, 'q', sizeof long_column - 2);
    hbr_op *get = hbr_op_get(table, format_numbered_key(_i ? MATCH_COUNT : 0, true, key));
    hbr_op_column(get, B("f:\xFF"));
    hbr_op_column(get, hbr_mem(long_column, sizeof long_column));
    ck_assert_int_eq(hbr_client_run(client, get), _i ? HBR_MISSING : HBR_NOT_APPLIED);
    hbr_op_free(get);
    hbr_client_close(client);
    fault_server_stop(proxy);
}
END_TEST

/* HBase restarts the WHILE in the second region, so the end check finds rows that pass it. */
START_TEST(test_while_filter_stops_before_later_region)
{
    char *split_table = create_table(false);
    HBASE_RUN_ADMIN("split", split_table, "\\x900000008");
    hbr_client *client = open_client(test_get_gateway_url(), NULL, NULL);
    assert_numbered_rows(new_scan(client, split_table, WHILE_KEY), 0, MATCH_COUNT - 1, true);
    hbr_client_close(client);
    free(split_table);
}
END_TEST

static size_t count_rows(hbr_scan *scan)
{
    size_t row_count = 0;
    for (const hbr_row *row; hbr_scan_next(scan, &row) == HBR_OK;)
        row_count++;
    TEST_REQUIRE(hbr_scan_error(scan)->status == HBR_MISSING, "%s", hbr_scan_error(scan)->message);
    hbr_scan_free(scan);
    return row_count;
}

/* 25 samples of 6 rows at 0.25 have 37.5 rows, with a standard deviation of 5.3. */
START_TEST(test_sample_multiplies_probabilities)
{
    hbr_client *client = open_client(test_get_gateway_url(), NULL, NULL);
    size_t row_count = 0;
    for (int i = 0; i < 25; i++) {
        hbr_scan *scan = hbr_scan_new(client, table);
        hbr_scan_range(scan, B(""), B("\2200000006"));
        hbr_scan_column(scan, _i ? B("f:\xFF") : B("f:a"));
        hbr_scan_filter(scan, hbr_filter_random_rows(0.5));
        hbr_scan_filter(scan, hbr_filter_random_rows(0.5));
        row_count += count_rows(scan);
    }
    ck_assert_uint_gt(row_count, 13);
    ck_assert_uint_lt(row_count, 63);
    hbr_client_close(client);
}
END_TEST

static void count_retry(hbr_log_level level, const char *message, void *context)
{
    (void)level;
    atomic_uint *retry_count = context;
    *retry_count += strstr(message, "resuming a scan") != NULL;
}

/* The cache's filter passes 1 in 256 of these deleted keys, so end checks often find one. */
START_TEST(test_sampled_cache_key_causes_no_retry)
{
    char *cache_table = test_create_table("sampled", "f", 1);
    atomic_uint retry_count = 0;
    hbr_options *options = hbr_options_new();
    hbr_options_set(options, "timeout", "60", NULL);
    hbr_options_set_log(options, HBR_LOG_INFO, count_retry, &retry_count);
    hbr_client *client;
    ck_assert_int_eq(hbr_client_open(&client, test_get_gateway_url(), options, NULL), HBR_OK);
    hbr_options_free(options);
    char header[HBR_HEADER_PREFIX_SIZE], key[16];
    hbr_header_encode_prefix(header, HBR_KEY_NONE, 0);
    for (size_t index = 0; index < 400; index++) {
        hbr_op *put = hbr_op_put(cache_table, format_numbered_key(index, true, key));
        hbr_op_cell(put, B("f:" HBR_RESERVED), hbr_mem(header, sizeof header));
        submit_put(client, put);
    }
    wait_for_puts(client);
    for (int i = 0; i < 15; i++) {
        hbr_scan *scan = hbr_scan_new(client, cache_table);
        hbr_scan_filter(scan, hbr_filter_live_headers(HBR_KEY_NONE, 1, true));
        count_rows(scan);
    }
    hbr_client_close(client);
    ck_assert_uint_le(retry_count, 3);
    free(cache_table);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("end check");
    tcase_add_unchecked_fixture(tests, create_tables, NULL);
    tcase_add_loop_test(tests, test_scan_fails_on_unreadable_row, 0, KIND_COUNT);
    tcase_add_loop_test(tests, test_scan_completes_after_early_ends, 0, KIND_COUNT);
    tcase_add_loop_test(tests, test_get_fails_when_its_scanners_fail, 0, 2);
    tcase_add_test(tests, test_while_filter_stops_before_later_region);
    tcase_add_loop_test(tests, test_sample_multiplies_probabilities, 0, 2);
    tcase_add_test(tests, test_sampled_cache_key_causes_no_retry);
    Suite *suite = suite_create("scan end check");
    suite_add_tcase(suite, tests);
    return suite;
}
