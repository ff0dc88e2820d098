/* Tests without a gateway: invalid settings and filters, filter encodings, and text bounds. */
#include "client/scan/fixture.h"
#include "support/random.h"

#include "client/filter/filter.h"
#include "wire/url.h"

static struct fault_server *server;
static hbr_client *client;

static void start_server(void)
{
    server = fault_server_start(NULL, NULL, NULL);
    client = open_client(fault_server_get_url(server), NULL, NULL);
}

static void assert_no_request(void)
{
    hbr_client_close(client);
    ck_assert_uint_eq(fault_server_count_connections(server), 0);
    fault_server_stop(server);
}

static void assert_refused(hbr_scan *scan, const char *message_part)
{
    assert_scan_fails(scan, HBR_REFUSED, HBR_CAUSE_ARGUMENT, message_part);
}

static hbr_scan *new_filtered_scan(hbr_filter *filter)
{
    hbr_scan *scan = hbr_scan_new(client, "t");
    hbr_scan_filter(scan, filter);
    return scan;
}

START_TEST(test_builder_reports_invalid_arguments)
{
    static const char long_key[HBR_MAX_ROW_BYTES + 1];
    hbr_scan *scans[7];
    for (size_t i = 0; i < HBR_COUNT(scans); i++)
        scans[i] = hbr_scan_new(client, "t");
    hbr_scan_limit(scans[0], -1);
    assert_refused(scans[0], "limit");
    hbr_scan_batch(scans[1], 0);
    assert_refused(scans[1], "batch");
    hbr_scan_prefetch(scans[2], 17);
    assert_refused(scans[2], "prefetch");
    hbr_scan_column(scans[3], B(":a"));
    assert_refused(scans[3], "not a column");
    hbr_scan_prefix(scans[4], hbr_mem(long_key, sizeof long_key));
    assert_scan_fails(scans[4], HBR_REFUSED, HBR_CAUSE_LIMIT, "row key");
    hbr_scan_column(scans[5], B("f:a"));
    hbr_scan_filter(scans[5], hbr_filter_column_value(B("f:b"), HBR_EQUAL, HBR_BY_BYTES, B(""), 0));
    assert_refused(scans[5], "'f:b'");
    const hbr_row *row;
    hbr_scan_limit(scans[6], 0);
    ck_assert_int_eq(hbr_scan_error(scans[6])->status, HBR_OK);
    ck_assert_int_eq(hbr_scan_next(scans[6], &row), HBR_MISSING);
    hbr_scan_reverse(scans[6]);
    hbr_scan_filter(scans[6], hbr_filter_key_only());
    assert_refused(scans[6], "before its first read");
    assert_refused(hbr_scan_new(client, "a/b"), "table name");
}
END_TEST

START_TEST(test_null_scan_reports_no_memory)
{
    hbr_scan_range(NULL, B("a"), B("b"));
    hbr_scan_limit(NULL, 1);
    hbr_scan_filter(NULL, hbr_filter_key_only());
    ck_assert_int_eq(hbr_scan_submit(NULL, NULL, NULL), HBR_NOT_APPLIED);
    assert_scan_fails(NULL, HBR_NOT_APPLIED, HBR_CAUSE_MEMORY, "memory");
    assert_scan_fails(
        new_filtered_scan(hbr_filter_or(hbr_filter_key_only(), hbr_filter_while(NULL))),
        HBR_NOT_APPLIED, HBR_CAUSE_MEMORY, "memory");
}
END_TEST

START_TEST(test_filter_constructors_report_invalid_arguments)
{
    const hbr_range backwards = {B("b"), B("a"), true, true};
    assert_refused(new_filtered_scan(hbr_filter_row((hbr_compare)9, HBR_BY_BYTES, B(""))),
                   "unknown comparison");
    assert_refused(new_filtered_scan(hbr_filter_row(HBR_EQUAL, HBR_BY_REGEX, B("\xEE"))), "UTF-8");
    assert_refused(new_filtered_scan(hbr_filter_row_ranges(&backwards, 1)), "range is empty");
    assert_refused(new_filtered_scan(hbr_filter_row_ranges(NULL, 0)), "at least one");
    assert_refused(new_filtered_scan(hbr_filter_fuzzy_rows(&(hbr_fuzzy_key){B("a"), B("1")}, 1)),
                   "mask");
    assert_refused(new_filtered_scan(hbr_filter_random_rows(2)), "chance");
    assert_refused(new_filtered_scan(hbr_filter_while(hbr_filter_random_rows(1))),
                   "could not resume");
    assert_refused(new_filtered_scan(hbr_filter_page(-1)), "negative");
    assert_refused(new_filtered_scan(hbr_filter_column_page(1, -1)), "negative");
    assert_refused(new_filtered_scan(hbr_filter_timestamps((int64_t[]){-1}, 1)), "negative");
    assert_refused(
        new_filtered_scan(hbr_filter_column_value(B("f"), HBR_EQUAL, HBR_BY_NULL, B(""), 0)),
        "column");
    assert_refused(
        new_filtered_scan(hbr_filter_column_value(B("f:"), HBR_EQUAL, HBR_BY_NULL, B(""), 8)),
        "flag");
    assert_refused(new_filtered_scan(hbr_filter_all(NULL, 0)), "empty");
    hbr_filter *deep = hbr_filter_key_only();
    for (int i = 0; i < 33; i++)
        deep = hbr_filter_skip(deep);
    assert_scan_fails(new_filtered_scan(deep), HBR_REFUSED, HBR_CAUSE_LIMIT, "32 deep");
}
END_TEST

START_TEST(test_filter_parser_reports_syntax_errors)
{
    static const char *const cases[][2] = {
        {"", "name at byte 1"},
        {"{\"type\":\"KeyOnlyFilter\"}", "HBase shell"},
        {"KeyOnlyFilter", "needs ( at byte 14"},
        {"PrefixFilter('a)", "closing quote"},
        {"PrefixFilter('a' 'b')", ", or )"},
        {"PrefixFilter('a',)", "an argument"},
        {"(KeyOnlyFilter()", "AND, OR or )"},
        {"KeyOnlyFilter() KeyOnlyFilter()", "or the end"},
        {"KeyOnlyFilter() AND", "name"},
        {"Prefix('a')", "no filter named 'Prefix'"},
        {"PrefixFilter(a)", "write PrefixFilter('PREFIX')"},
        {"KeyOnlyFilter(true)", "wrong arguments"},
        {"PageFilter(9223372036854775808)", "wrong arguments"},
        {"ColumnCountGetFilter(2147483648)", "wrong arguments"},
        {"TimestampsFilter()", "wrong arguments"},
        {"RowFilter(==, 'binary:a')", "wrong arguments"},
        {"RowFilter(=, 'a')", "wrong arguments"},
        {"ColumnRangeFilter('a', yes, 'b', true)", "wrong arguments"},
        {"SingleColumnValueFilter('f', 'a', =, 'binary:', true)", "wrong arguments"},
        {"DependentColumnFilter('f:a', 'b')", "colon"},
        {"RowFilter(<, 'substring:a')", "= or !="},
        {"InclusiveStopFilter('')", "needs a key"},
        {"PageFilter(1) OR KeyOnlyFilter()", "alone or under AND"},
        {"SKIP PrefixFilter('a')", "filters on cells"},
        {"WHILE (PrefixFilter('a') AND ColumnPrefixFilter('a'))", "put SKIP"},
        {"WHILE PrefixFilter('a') OR KeyOnlyFilter()", "could not resume"},
    };
    for (size_t i = 0; i < HBR_COUNT(cases); i++)
        assert_refused(new_filtered_scan(hbr_filter_parse(hbr_str(cases[i][0]))), cases[i][1]);
    static char deep[100000];
    assert_refused(
        new_filtered_scan(hbr_filter_parse(hbr_mem(memset(deep, '(', sizeof deep), sizeof deep))),
        "nesting");
}
END_TEST

START_TEST(test_empty_range_sends_no_request)
{
    hbr_scan *scan = hbr_scan_new(client, "t");
    hbr_scan_range(scan, B("a"), B("a"));
    assert_scan_rows(scan, "");
    assert_scan_rows(
        new_filtered_scan(hbr_filter_parse(B("PrefixFilter('a') AND PrefixFilter('b')"))), "");
}
END_TEST

static void assert_encodings(hbr_filter *filter, const char *expected_json, hbr_bytes expected_text)
{
    hbr_buffer json = {0};
    ck_assert_ptr_null(hbr_filter_error(filter));
    hbr_json_dump(&json, filter->json);
    ck_assert_str_eq(hbr_buffer_get_text(&json), expected_json);
    ck_assert(hbr_bytes_equal(hbr_buffer_get_bytes(&filter->text), expected_text));
    hbr_buffer_release(&json);
    hbr_filter_free(filter);
}

START_TEST(test_filter_encodes_json_and_shell_text)
{
    assert_encodings(hbr_filter_skip(hbr_filter_timestamps((int64_t[]){0, INT64_MAX}, 2)),
                     "{\"type\":\"SkipFilter\",\"filters\":[{\"type\":\"TimestampsFilter\","
                     "\"timestamps\":[0,9223372036854775807]}]}",
                     B("(SKIP TimestampsFilter(0,9223372036854775807))"));
    assert_encodings(hbr_filter_value(HBR_EQUAL, HBR_BY_REGEX, B("'(\"\0")),
                     "{\"type\":\"ValueFilter\",\"op\":\"EQUAL\",\"comparator\":{\"type\":"
                     "\"RegexStringComparator\",\"value\":\"'(\\\"\\u0000\"}}",
                     B("ValueFilter(=,'regexstring:''(\"\0')"));
}
END_TEST

static size_t allocation_count, failing_allocation;

static void *allocate_or_fail(size_t size)
{
    return ++allocation_count == failing_allocation ? NULL : malloc(size);
}

/* Returns the dump of a filter that uses every JSON builder, or NULL after a memory error. */
static json_t *dump_composite_filter(void)
{
    hbr_filter *children[] = {
        hbr_filter_parse(B("SKIP TimestampsFilter(1, 2) OR DependentColumnFilter('f', 'a')")),
        hbr_filter_value(HBR_EQUAL, HBR_BY_REGEX, B("a")),
        hbr_filter_value(HBR_EQUAL, HBR_BY_BIT_OR, B("a")),
        hbr_filter_row_ranges(&(hbr_range){B("a"), B("b"), true, false}, 1),
        hbr_filter_fuzzy_rows(&(hbr_fuzzy_key){B("a"), B("\1")}, 1),
        hbr_filter_random_rows(0.5)};
    hbr_filter *filter = hbr_filter_any(children, HBR_COUNT(children));
    const hbr_error *error = hbr_filter_error(filter);
    TEST_REQUIRE(!error || error->cause == HBR_CAUSE_MEMORY, "%s", error->message);
    json_t *dump = error ? NULL : hbr_json_new_dump(filter->json);
    hbr_filter_free(filter);
    return dump;
}

START_TEST(test_filter_json_is_complete_or_reports_no_memory)
{
    json_set_alloc_funcs(allocate_or_fail, free);
    json_t *expected = dump_composite_filter();
    const size_t total_count = allocation_count;
    size_t error_count = 0;
    ck_assert_ptr_nonnull(expected);
    for (failing_allocation = 1; failing_allocation <= total_count; failing_allocation++) {
        allocation_count = 0;
        json_t *actual = dump_composite_filter();
        TEST_REQUIRE(!actual || json_equal(actual, expected), "allocation %zu: %s",
                     failing_allocation, json_string_value(actual));
        error_count += !actual;
        json_decref(actual);
    }
    json_set_alloc_funcs(malloc, free);
    json_decref(expected);
    ck_assert_uint_gt(error_count, 0);
}
END_TEST

static hbr_bytes generate_short_key(struct test_random *random, char storage[6])
{
    static const char bytes[] = "\0\1a\x7F\x80\x8F\x9F\xBF\xC2\xE0\xED\xF4\xFF";
    const size_t size = 1 + test_random_below(random, 6);
    for (size_t i = 0; i < size; i++)
        storage[i] = bytes[test_random_below(random, sizeof bytes - 1)];
    return hbr_mem(storage, size);
}

/* The tested keys include the bound and its text, where an off-by-one error would show. */
START_TEST(test_text_bounds_cover_key_range)
{
    struct test_random random = test_random_create(0);
    for (int iteration = 0; iteration < 40000; iteration++) {
        char storage[2][6];
        const bool is_high = iteration & 1, is_inclusive = iteration & 2;
        const hbr_bytes bound = generate_short_key(&random, storage[0]);
        hbr_key_range range = {0};
        hbr_buffer text = {0};
        (is_high ? hbr_key_range_end_before : hbr_key_range_start_at)(&range, bound);
        const bool is_exact = (is_high ? hbr_key_range_format_high : hbr_key_range_format_low)(
            &range, is_inclusive, 1 + test_random_below(&random, 8), &text);
        TEST_REQUIRE(hbr_bytes_are_utf8(hbr_buffer_get_bytes(&text)), "iteration %d: not UTF-8",
                     iteration);
        const hbr_bytes keys[] = {bound, hbr_mem(bound.data, bound.size - 1),
                                  hbr_buffer_get_bytes(&text),
                                  generate_short_key(&random, storage[1])};
        for (const hbr_bytes *key = keys; key < keys + HBR_COUNT(keys); key++) {
            const int order =
                hbr_bytes_compare(*key, hbr_buffer_get_bytes(&text)) * (is_high ? -1 : 1);
            const bool is_covered = !text.size || order > 0 || (order == 0 && is_inclusive);
            const bool is_inside = hbr_key_range_compare(&range, *key) == 0;
            TEST_REQUIRE(!key->size ||
                             (is_exact ? is_covered == is_inside : is_covered || !is_inside),
                         "iteration %d, key %td", iteration, key - keys);
        }
        hbr_buffer_release(&text);
        hbr_key_range_release(&range);
    }
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("builder");
    tcase_add_checked_fixture(tests, start_server, assert_no_request);
    tcase_add_test(tests, test_builder_reports_invalid_arguments);
    tcase_add_test(tests, test_null_scan_reports_no_memory);
    tcase_add_test(tests, test_filter_constructors_report_invalid_arguments);
    tcase_add_test(tests, test_filter_parser_reports_syntax_errors);
    tcase_add_test(tests, test_empty_range_sends_no_request);
    tcase_add_test(tests, test_filter_encodes_json_and_shell_text);
    tcase_add_test(tests, test_filter_json_is_complete_or_reports_no_memory);
    tcase_add_test(tests, test_text_bounds_cover_key_range);
    Suite *suite = suite_create("scan builder");
    suite_add_tcase(suite, tests);
    return suite;
}
