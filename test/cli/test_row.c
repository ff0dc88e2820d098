/* The row commands, and the example on versions, on the real gateway. */
#include "harness.h"

#include "support/fault_server.h"
#include "support/files.h"
#include "support/gateway.h"
#include "support/main.h"
#include "support/random.h"
#include "support/require.h"
#include "support/text.h"

#include <stdio.h>

static void create_tables(void)
{
    if (getenv("COPY"))
        return;
    const char *const variables[] = {"HBREST_TABLE", "ORIGINAL", "COPY"};
    for (size_t i = 0; i < 3; i++) {
        char *table = test_create_table("cli_row", "f", 5);
        setenv(variables[i], table, 1);
        free(table);
    }
    setenv("HBREST_TIMEOUT", "60", 1);
}

START_TEST(test_row_commands_put_get_and_delete)
{
    CHECK_RUN(0, "", NULL, "row", "put", "r", "f:a", "1", "f:b", "2", "--ts", "100");
    CHECK_RUN(0, "", NULL, "row", "put", "r", "f:a", "3", "--ts", "200");
    CHECK_RUN(0, "r\tf:a\t200\t3\nr\tf:b\t100\t2\n", NULL, "row", "get", "r");
    CHECK_RUN(0, "r\tf:a\t200\t3\nr\tf:a\t100\t1\n", NULL, "row", "get", "r", "f:a", "--versions",
              "all");
    CHECK_RUN(0, "r\tf:a\t100\t1\n", NULL, "row", "get", "r", "f:a", "--from", "100", "--before",
              "200", "--versions", "2");
    CHECK_RUN(0, "", NULL, "row", "delete-version", "r", "f:a");
    CHECK_RUN(0, "", NULL, "row", "delete", "r", "--up-to", "99");
    CHECK_RUN(0, "", NULL, "row", "delete", "r", "f:b");
    CHECK_RUN(0, "r\tf:a\t100\t1\n", NULL, "row", "get", "r");
    CHECK_RUN(0, "", NULL, "row", "delete", "r");
    CHECK_RUN(0, "", NULL, "row", "get", "r");
}
END_TEST

START_TEST(test_failed_condition_exits_with_1)
{
    CHECK_RUN(0, "", NULL, "row", "put", "c", "f:a", "1", "--if-absent", "f:a");
    CHECK_RUN(1, "", "condition", "row", "put", "c", "f:a", "2", "--if-absent", "f:a");
    CHECK_RUN(1, "", "condition", "row", "replace", "c", "f:a", "2", "--if", "f:a", "0");
    CHECK_RUN(0, "", NULL, "row", "replace", "c", "f:a", "2", "--if", "f:a", "1");
    assert_script_output("$0 row get c --versions 9 | cut -f4", (struct expected){0, "2\n", NULL});
    CHECK_RUN(1, "", "condition", "row", "delete", "c", "--if", "f:a", "1");
    CHECK_RUN(0, "", NULL, "row", "delete", "c", "--if", "f:a", "2");
    CHECK_RUN(0, "", NULL, "row", "get", "c");
}
END_TEST

START_TEST(test_incr_and_append_print_result)
{
    CHECK_RUN(0, "5\n", NULL, "row", "incr", "n", "f:n", "5");
    CHECK_RUN(0, "{\"value\":-2}\n", NULL, "row", "incr", "n", "f:n", "-7", "--json");
    assert_script_output("($0 row append n f:t ab && $0 row append n f:t c) | cut -f4",
                         (struct expected){0, "ab\nabc\n", NULL});
    CHECK_RUN(1, "", "not a counter", "row", "incr", "n", "f:t", "1");
}
END_TEST

START_TEST(test_special_bytes_are_escaped)
{
    const char *key = "\\xEF\\xBB\\xBF\\x00*";
    CHECK_RUN(0, "", NULL, "--escaped", "row", "put", key, "f:\\xEE", "\xC3\xA9\\x09\\x5C\"",
              "--ts", "1");
    CHECK_RUN(0, "\\xEF\\xBB\\xBF\\x00*\tf:\\xEE\t1\t\xC3\xA9\\x09\\x5C\"\n", NULL, "--escaped",
              "row", "get", key);
    CHECK_RUN(0,
              "{\"row\":\"\xEF\xBB\xBF\\u0000*\",\"column_hex\":\"663AEE\",\"timestamp\":1,"
              "\"value\":\"\xC3\xA9\\u0009\\\\\\\"\"}\n",
              NULL, "--escaped", "--json", "row", "get", key);
}
END_TEST

START_TEST(test_invalid_arguments_are_reported)
{
    CHECK_RUN(2, "", "no value", "row", "put", "r", "f:a", "1", "f:b");
    CHECK_RUN(2, "", "--ts", "row", "put", "r", "f:a", "1", "--ts", "-1");
    CHECK_RUN(2, "", "--before", "row", "get", "r", "--from", "5", "--before", "5");
    CHECK_RUN(2, "", "whole number", "row", "incr", "r", "f:n", "1.5");
    CHECK_RUN(1, "", "family:qualifier", "row", "put", "r", "f", "1");
    CHECK_RUN(1, "", "not a column", "row", "delete", "r", "");
    CHECK_RUN(1, "", "does not exist", "-t", "no_such_table", "row", "get", "r");
}
END_TEST

START_TEST(test_load_handles_line_endings_and_formats)
{
    CHECK_INPUT("\xEF\xBB\xBFs\tf:a\t1\tfirst\r\n\r\n  \nt\tf:a\t1\t\r\ns\tf:a\t1\t later \r\n"
                "{\"row\":\"s\",\"column\":\"f:b\",\"timestamp\":2,\"value_hex\":\"ff\"}\r\n"
                "s\tf:c\t3\tx\ns\tf:c\t3\ty\nu\tf:a\t\tstamped",
                0, "", NULL, "row", "load");
    CHECK_RUN(0, "s\tf:a\t1\t later \ns\tf:b\t2\t\\xFF\ns\tf:c\t3\ty\n", NULL, "row", "get", "s");
    CHECK_RUN(0, "t\tf:a\t1\t\n", NULL, "row", "get", "t");
    assert_script_output("$0 row get u --from 1000000000000 | cut -f4",
                         (struct expected){0, "stamped\n", NULL});
}
END_TEST

START_TEST(test_load_reports_invalid_lines_and_writes_others)
{
    static const char *const invalid_lines[][2] = {
        {"b\tf:a\t1", "line 2: expected four fields"},
        {"b\tf:a\t1\tx\ty", "line 3: expected four fields"},
        {"b\tf:a\tsoon\tx", "line 4: the timestamp"},
        {"b\tf\t1\tx", "line 5: the column"},
        {"b\tf:a\t1\tC:\\temp", "line 6: a backslash"},
        {"b\tf:a\t1\tx\rb", "line 7: a carriage return"},
        {"{\"row\":", "line 8: this is neither"},
        {"{\"row\":\"b\",\"column\":\"f:a\",\"value_hex\":\"f\"}", "line 9: expected the strings"},
        {"{\"row\":\"b\",\"column\":\"f:a\",\"value\":\"\",\"ts\":1}", "line 10: expected the"},
        {"{\"row\":\"b\",\"column\":\"f:a\",\"value\":\"\",\"timestamp\":1.5}",
         "line 11: the time"},
        {"\tf:a\t1\tx", "line 12: a row key"},
    };
    char *input = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&input, &size);
    (void)fputs("b\tf:first\t1\t1\n", out);
    for (size_t i = 0; i < sizeof invalid_lines / sizeof *invalid_lines; i++)
        (void)fprintf(out, "%s\n", invalid_lines[i][0]);
    (void)fputs("b\tf:last\t1\t2\n", out);
    (void)fclose(out);
    struct test_output output = hbrest_run(TEST_ARGS("row", "load"), input, size);
    for (size_t i = 0; i < sizeof invalid_lines / sizeof *invalid_lines; i++)
        ck_assert_msg(strstr(output.err, invalid_lines[i][1]), "no '%s' in: %s",
                      invalid_lines[i][1], output.err);
    assert_output(output, (struct expected){1, "", "line 2"}, "row load");
    CHECK_RUN(0, "b\tf:first\t1\t1\nb\tf:last\t1\t2\n", NULL, "row", "get", "b");
    free(input);
}
END_TEST

START_TEST(test_load_aborts_on_persistent_error)
{
    assert_script_output(
        "yes $'r\\tf:a\\t1\\tx\\ns\\tf:a\\t1\\tx' | $0 -t no_such_table row load",
        (struct expected){1, "", "0 cells written; to go on, load again from line 1\n"});
}
END_TEST

static void write_escaped(FILE *out, struct test_random *random, size_t size)
{
    unsigned char bytes[40];
    test_random_edge_case_bytes(random, bytes, size);
    for (size_t i = 0; i < size; i++)
        (void)fprintf(out, "\\x%02x", bytes[i]);
}

/* Returns lines for `row_count` rows, each with four versions of three columns. */
static char *generate_cells(size_t row_count, size_t *size)
{
    char *cells = NULL;
    FILE *out = open_memstream(&cells, size);
    struct test_random values = test_random_create(0);
    for (size_t i = 0; i < row_count * 12; i++) {
        struct test_random key = test_random_create(1 + i / 12), column = test_random_create(i / 4);
        write_escaped(out, &key, 4);
        (void)fprintf(out, "%zu\tf:%zu", i / 12, i / 4 % 3);
        write_escaped(out, &column, 3);
        (void)fprintf(out, "\t%zu\t", i % 4 * 1000);
        write_escaped(out, &values, test_random_below(&values, 40));
        (void)fputc('\n', out);
    }
    (void)fclose(out);
    return cells;
}

START_TEST(test_scan_piped_into_load_copies_table)
{
    size_t size = 0;
    char *cells = generate_cells(1000, &size);
    struct fault_server *proxy = fault_server_start(test_get_gateway_url(), NULL, NULL);
    assert_output(hbrest_run(TEST_ARGS("-u", fault_server_get_url(proxy), "-t", getenv("ORIGINAL"),
                                       "row", "load"),
                             cells, size),
                  (struct expected){0, "", NULL}, "row load");
    ck_assert_uint_lt(fault_server_count_requests(proxy), 1000);
    fault_server_stop(proxy);
    free(cells);
    assert_script_output("set -eo pipefail; all() { $0 -t $1 row scan --versions 9 $2; }\n"
                         "all $ORIGINAL | head -n 6000 | $0 -t $COPY row load || test $? = 141\n"
                         "all $ORIGINAL --json | tail -n 6000 | $0 -t $COPY row load\n"
                         "cmp <(all $ORIGINAL) <(all $COPY); all $COPY | wc -l",
                         (struct expected){0, "12000\n", NULL});
}
END_TEST

START_TEST(test_example_shows_versions_and_expiry)
{
    char *program = test_get_build_path("examples/versions");
    char *script = test_format("set -o pipefail; '%s' $HBREST_URL 2 | "
                               "sed -E 's/ at [0-9]+$//; s/[0-9]+ s: //' | uniq",
                               program);
    assert_script_output(
        script, (struct expected){0,
                                  "After two puts:\n"
                                  "    info:name = \"hello again\"\n"
                                  "    info:name = \"hello world\"\n"
                                  "After deleting only the newest version, the old value is back:\n"
                                  "    info:name = \"hello world\"\n"
                                  "After a replace:\n"
                                  "    info:name = \"hello again\"\n"
                                  "After deleting only the newest version, no old value is left:\n"
                                  "    nothing\n"
                                  "In the cache, with a TTL of 2 s:\n"
                                  "    hello world\n"
                                  "    gone\n",
                                  NULL});
    free(script);
    free(program);
}
END_TEST

Suite *test_suite(void)
{
    TCase *commands = tcase_create("commands");
    tcase_add_unchecked_fixture(commands, create_tables, NULL);
    tcase_add_test(commands, test_row_commands_put_get_and_delete);
    tcase_add_test(commands, test_failed_condition_exits_with_1);
    tcase_add_test(commands, test_incr_and_append_print_result);
    tcase_add_test(commands, test_special_bytes_are_escaped);
    tcase_add_test(commands, test_invalid_arguments_are_reported);
    tcase_add_test(commands, test_load_handles_line_endings_and_formats);
    tcase_add_test(commands, test_load_reports_invalid_lines_and_writes_others);
    tcase_add_test(commands, test_load_aborts_on_persistent_error);
    tcase_add_test(commands, test_scan_piped_into_load_copies_table);
    TCase *example = tcase_create("example");
    tcase_add_test(example, test_example_shows_versions_and_expiry);
    Suite *suite = suite_create("row commands");
    suite_add_tcase(suite, commands);
    suite_add_tcase(suite, example);
    return suite;
}
