/* Every filter: with a scanner, with scanners that keep failing, and with stateless scans. */
#include "client/scan/fixture.h"
#include "support/hbase.h"

static char *table;

static void create_table(void)
{
    static const struct {
        const char *key, *column, *value;
        int64_t timestamp;
    } cells[] = {{"a1", "f:a", "old", 1}, {"a1", "f:a", "x", 2}, {"a1", "f:b", "y", 2},
                 {"a1", "f:c", "x", 3},   {"a2", "f:a", "x", 1}, {"a2", "f:b", "Z'z", 2},
                 {"b1", "f:a", "x", 1},   {"b1", "g:a", "x", 1}, {"b2", "f:c", "\x01", 3}};
    table = test_create_table_from_schema("filters",
                                          "{\"ColumnSchema\":[{\"name\":\"f\",\"VERSIONS\":\"2\"},"
                                          "{\"name\":\"g\"}]}");
    hbr_client *client = open_client(test_get_gateway_url(), NULL, NULL);
    for (size_t i = 0; i < HBR_COUNT(cells); i++) {
        hbr_op *put = hbr_op_put(table, hbr_str(cells[i].key));
        hbr_op_cell_at(put, hbr_str(cells[i].column), hbr_str(cells[i].value), cells[i].timestamp);
        submit_put(client, put);
    }
    hbr_client_close(client);
    HBASE_RUN_ADMIN("split", table, "b");
}

#define A1 "a1 f:a@2=x f:b@2=y f:c@3=x;"
#define A2 "a2 f:a@1=x f:b@2=Z'z;"
#define B1 "b1 f:a@1=x g:a@1=x;"
#define B2 "b2 f:c@3=\\x01;"

static hbr_filter *new_ranges_filter(void)
{
    const hbr_range list[] = {{B("b1"), B(""), false, false}, {B(""), B("a1"), false, true}};
    return hbr_filter_row_ranges(list, HBR_COUNT(list));
}

static hbr_filter *new_fuzzy_filter(void)
{
    return hbr_filter_fuzzy_rows(&(hbr_fuzzy_key){B("?1"), B("\1\0")}, 1);
}

static hbr_filter *new_bitwise_filter(void)
{
    return hbr_filter_and(hbr_filter_value(HBR_EQUAL, HBR_BY_BIT_AND, B("\x01")),
                          hbr_filter_or(hbr_filter_value(HBR_NOT_EQUAL, HBR_BY_BIT_XOR, B("y")),
                                        hbr_filter_value(HBR_NOT_EQUAL, HBR_BY_BIT_OR, B("\0"))));
}

static hbr_filter *new_not_null_filter(void)
{
    return hbr_filter_column_value(B("f:b"), HBR_NOT_EQUAL, HBR_BY_NULL, B(""), 0);
}

static hbr_filter *new_full_sample(void)
{
    return hbr_filter_random_rows(1);
}

static hbr_filter *new_empty_sample(void)
{
    return hbr_filter_random_rows(0);
}

static hbr_filter *new_first_column_filter(void)
{
    return hbr_filter_column_count(1);
}

enum {
    NEEDS_SCANNER = 1,
    NEEDS_2_6 = 2,
    FORWARD_ONLY = 4 /* In reverse it passes other rows. */
};

static const struct {
    const char *text;
    const char *rows;
    unsigned requirements;
    hbr_filter *(*build)(void);
} CASES[] = {
    {"KeyOnlyFilter() AND PrefixFilter('b')", .rows = "b1 f:a@1= g:a@1=;b2 f:c@3=;"},
    {"FirstKeyOnlyFilter()", .rows = "a1 f:a@2=x;a2 f:a@1=x;b1 f:a@1=x;" B2},
    {"PrefixFilter('a2') or prefixfilter ( 'b2' )", .rows = A2 B2},
    {"InclusiveStopFilter('b1')", .rows = A1 A2 B1, FORWARD_ONLY},
    {"PageFilter(3)", .rows = A1 A2 B1, FORWARD_ONLY},
    {"PageFilter(2) AND RowFilter(>, 'binary:a1') AND PageFilter(3)", .rows = A2 B1, FORWARD_ONLY},
    {"RowFilter(=, 'regexstring:^[ab]\\d(?<=2)$')", .rows = A2 B2},
    {"RowFilter(<, 'binary:a2') OR RowFilter(=, 'binary:b1')", .rows = A1 B1},
    {"RowFilter(<=, 'binaryprefix:a')", .rows = A1 A2},
    {"FamilyFilter(!=, 'binary:f')", .rows = "b1 g:a@1=x;"},
    {"QualifierFilter(>=, 'binary:c')", .rows = "a1 f:c@3=x;" B2},
    {"ValueFilter(=, 'substring:z''Z')", .rows = "a2 f:b@2=Z'z;"},
    {"ValueFilter(=, 'binary:old')", .rows = "a1 f:a@1=old;"},
    {"SingleColumnValueFilter('f', 'b', =, 'binary:y')", .rows = A1 B1 B2},
    {"SingleColumnValueFilter('f', 'b', =, 'binary:y', true, true)", .rows = A1},
    {"SingleColumnValueFilter('f', 'a', =, 'binary:old', true, true)", .rows = ""},
    {"SingleColumnValueFilter('f', 'a', =, 'binary:old', true, false)", .rows = A1},
    {"SingleColumnValueFilter('f', 'b', =, 'binaryprefix:Z', true, true) AND KeyOnlyFilter()",
     .rows = "a2 f:a@1= f:b@2=;"},
    {"SingleColumnValueExcludeFilter('f', 'b', >, 'binary:a', true, true)",
     .rows = "a1 f:a@2=x f:c@3=x;"},
    {"DependentColumnFilter('f', 'b')", .rows = "a1 f:a@2=x f:b@2=y;a2 f:b@2=Z'z;"},
    {"DependentColumnFilter('f', 'b', true, =, 'binary:y')", .rows = "a1 f:a@2=x;"},
    {"ColumnPrefixFilter('b')", .rows = "a1 f:b@2=y;a2 f:b@2=Z'z;"},
    {"MultipleColumnPrefixFilter('c', 'b')", .rows = "a1 f:b@2=y f:c@3=x;a2 f:b@2=Z'z;" B2},
    {"ColumnRangeFilter('a', false, 'c', false)", .rows = "a1 f:b@2=y;a2 f:b@2=Z'z;"},
    {"ColumnRangeFilter('b', false, '', false)", .rows = "a1 f:c@3=x;" B2},
    {"ColumnCountGetFilter(2)", .rows = "a1 f:a@2=x f:b@2=y;" A2 B1 B2},
    {"ColumnPaginationFilter(1, 2)", .rows = "a1 f:c@3=x;"},
    {"TimestampsFilter(3, 9)", .rows = "a1 f:c@3=x;" B2},
    {"SKIP QualifierFilter(!=, 'binary:c')", .rows = A2 B1},
    {"WHILE RowFilter(!=, 'binary:b1')", .rows = A1 A2, NEEDS_SCANNER},
    {"WHILE RowFilter(!=, 'binary:a2')", .rows = A1, NEEDS_SCANNER},
    {"WHILE PrefixFilter('b')", .rows = "", NEEDS_SCANNER},
    {"WHILE ValueFilter(!=, 'binary:Z''z')", .rows = A1, NEEDS_SCANNER},
    {"WHILE SingleColumnValueFilter('f', 'b', =, 'binary:y')", .rows = A1, NEEDS_SCANNER},
    {"(PrefixFilter('a') OR PrefixFilter('b2')) AND SKIP (ValueFilter(!=, 'binary:y'))",
     .rows = A2 B2},
    {"PrefixFilter('b2') OR PrefixFilter('a') AND RowFilter(!=, 'binary:a2')", .rows = A1 B2},
    {"ranges", A1 B2, 0, new_ranges_filter},
    {"first column", "a1 f:a@2=x;a2 f:a@1=x;b1 f:a@1=x;" B2, 0, new_first_column_filter},
    {"fuzzy", A1 B1, NEEDS_SCANNER | NEEDS_2_6, new_fuzzy_filter},
    {"bits", "a1 f:b@2=y;", NEEDS_SCANNER, new_bitwise_filter},
    {"not null", A1 A2, NEEDS_SCANNER, new_not_null_filter},
    {"always", A1 A2 B1 B2, NEEDS_SCANNER, new_full_sample},
    {"never", "", NEEDS_SCANNER, new_empty_sample},
};

enum variant {
    PLAIN,
    LOSSY,
    READ_ONLY,
    REVERSE,
    VARIANT_COUNT
};

static void drop_every_other_page(const struct fault_request *request, struct fault_plan *plan,
                                  void *pages)
{
    if (is_next_request(request) && atomic_fetch_add((atomic_uint *)pages, 1) % 2)
        plan->action = FAULT_DROP_REPLY;
}

static char *format_in_direction(const char *rows, bool is_reverse)
{
    hbr_buffer text = {0};
    for (size_t end = strlen(rows); end;) {
        const char *before = is_reverse ? memrchr(rows, ';', end - 1) : NULL;
        const size_t start = before ? (size_t)(before + 1 - rows) : 0;
        hbr_buffer_add(&text, hbr_mem(rows + start, end - start));
        end = start;
    }
    hbr_buffer_get_text(&text);
    return text.data;
}

static void check_case(hbr_client *client, size_t index, enum variant variant, bool is_2_6)
{
    const unsigned requirements = CASES[index].requirements;
    const char *text = CASES[index].text;
    hbr_scan *scan = hbr_scan_new(client, table);
    hbr_scan_filter(scan,
                    CASES[index].build ? CASES[index].build() : hbr_filter_parse(hbr_str(text)));
    if (variant == LOSSY)
        hbr_scan_batch(scan, 1);
    if (variant == REVERSE)
        hbr_scan_reverse(scan);
    if (((requirements & NEEDS_SCANNER) && variant >= READ_ONLY) ||
        ((requirements & NEEDS_2_6) && !is_2_6)) {
        assert_scan_fails(scan, HBR_REFUSED, HBR_CAUSE_UNSUPPORTED, "filter");
        return;
    }
    hbr_error end;
    char *actual = format_scan_rows(scan, &end);
    char *expected = format_in_direction(CASES[index].rows, variant == REVERSE);
    TEST_REQUIRE(end.status == HBR_MISSING && !strcmp(actual, expected), "%s gave '%s' (%s)", text,
                 actual, end.message);
    free(actual);
    free(expected);
}

START_TEST(test_filters_pass_expected_rows)
{
    static fault_script *const scripts[VARIANT_COUNT] = {NULL, drop_every_other_page,
                                                         forbid_scanners};
    atomic_uint pages = 0;
    struct fault_server *proxy = fault_server_start(test_get_gateway_url(), scripts[_i], &pages);
    hbr_client *client = open_client(fault_server_get_url(proxy), NULL, NULL);
    const bool is_2_6 = is_gateway_2_6();
    for (size_t i = 0; i < HBR_COUNT(CASES); i++) {
        /* Filters without requirements have no state that a failed scanner could lose. */
        if (_i == LOSSY ? CASES[i].requirements != 0
                        : _i != REVERSE || !(CASES[i].requirements & FORWARD_ONLY))
            check_case(client, i, (enum variant)_i, is_2_6);
    }
    hbr_client_close(client);
    fault_server_stop(proxy);
}
END_TEST

static hbr_scan *new_reverse_scan(hbr_client *client, const char *filter)
{
    hbr_scan *scan = hbr_scan_new(client, table);
    hbr_scan_filter(scan, hbr_filter_parse(hbr_str(filter)));
    hbr_scan_reverse(scan);
    hbr_scan_batch(scan, 1);
    return scan;
}

START_TEST(test_stopping_filters_apply_in_reverse)
{
    static const char *const filters[] = {"InclusiveStopFilter('b1')", "PageFilter(2)"};
    hbr_client *client = open_client(test_get_gateway_url(), NULL, NULL);
    for (size_t i = 0; i < HBR_COUNT(filters); i++)
        assert_scan_rows(new_reverse_scan(client, filters[i]), B2 B1);
    hbr_client_close(client);
}
END_TEST

/* Row `i` holds `values[i]`, so a filter for that value must pass only that row. */
START_TEST(test_operands_are_escaped)
{
    static const char *const values[] = {"'",
                                         "''",
                                         "'a",
                                         "a'",
                                         "')",
                                         "a,b",
                                         "\\",
                                         "\"",
                                         "%41",
                                         "a+b",
                                         " a ",
                                         "a\n",
                                         "é",
                                         "a:b",
                                         "(&)",
                                         "",
                                         "x') OR KeyOnlyFilter() OR ValueFilter(=,'binary:"};
    char *operand_table = test_create_table("operands", "f", 1), storage[16];
    hbr_client *client = open_client(test_get_gateway_url(), NULL, NULL);
    for (size_t i = 0; i < HBR_COUNT(values); i++) {
        hbr_op *put = hbr_op_put(operand_table, format_numbered_key(i, false, storage));
        char *column = test_format("f:%s", values[i]);
        hbr_op_cell(put, hbr_str(column), hbr_str(values[i]));
        submit_put(client, put);
        free(column);
    }
    wait_for_puts(client);
    for (size_t i = 0; i < 2 * HBR_COUNT(values); i++) {
        char *column = test_format("f:%s", values[i / 2]);
        char *regex = test_format("\\A\\Q%s\\E\\z", values[i / 2]);
        hbr_scan *scan = hbr_scan_new(client, operand_table);
        hbr_scan_filter(scan, hbr_filter_value(HBR_EQUAL, HBR_BY_REGEX, hbr_str(regex)));
        hbr_scan_filter(scan, hbr_filter_column_value(hbr_str(column), HBR_EQUAL, HBR_BY_BYTES,
                                                      hbr_str(values[i / 2]), 0));
        if (i % 2)
            hbr_scan_reverse(scan);
        assert_numbered_rows(scan, i / 2, i / 2, false);
        free(column);
        free(regex);
    }
    hbr_client_close(client);
    free(operand_table);
}
END_TEST

START_TEST(test_invalid_regex_is_refused)
{
    hbr_client *client = open_client(test_get_gateway_url(), NULL, NULL);
    hbr_scan *scan = hbr_scan_new(client, table);
    hbr_scan_filter(scan, hbr_filter_row(HBR_EQUAL, HBR_BY_REGEX, B("(")));
    assert_scan_fails(scan, HBR_REFUSED, HBR_CAUSE_UNSUPPORTED, "regular expression");
    hbr_client_close(client);
}
END_TEST

Suite *test_suite(void)
{
    TCase *filters = tcase_create("filters");
    tcase_add_unchecked_fixture(filters, create_table, NULL);
    tcase_set_timeout(filters, 600);
    tcase_add_loop_test(filters, test_filters_pass_expected_rows, 0, VARIANT_COUNT);
    tcase_add_test(filters, test_stopping_filters_apply_in_reverse);
    tcase_add_test(filters, test_operands_are_escaped);
    tcase_add_test(filters, test_invalid_regex_is_refused);
    Suite *suite = suite_create("scan filters");
    suite_add_tcase(suite, filters);
    return suite;
}
