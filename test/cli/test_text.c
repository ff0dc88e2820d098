/* Unit tests of the CLI's quoting, escapes, line reader and suggestions. */
#include "../../cli/argv.h"
#include "../../cli/escape.h"
#include "../../cli/lines.h"
#include "../../cli/suggest.h"

#include "support/main.h"
#include "support/random.h"
#include "support/require.h"

#include <fcntl.h>
#include <unistd.h>

static const struct {
    const char *line;
    const char *argv; /* Each argument is followed by '|'; NULL if the line is invalid. */
} SPLITS[] = {
    {" SET\tk  v ", "SET|k|v|"},
    {"a \"\" ''", "a|||"},
    {"\"a b\\n\\x41\\x4\\q\\\\\\\"\"", "a b\nAx4q\\\"|"},
    {"'a\\'b\\n\"'", "a'b\\n\"|"},
    {"a\\x41 b'c d'", "a\\x41|bc d|"},
    {"\va\vb \"\r\"", "a\vb|\r|"},
    {"a \"b", NULL},
    {"a \"b\\\"", NULL},
    {"a 'b'c", NULL},
    {"DEL a\rGET b", NULL},
};

START_TEST(test_split_returns_expected_arguments)
{
    char *line = strdup(SPLITS[_i].line);
    cli_argv argv = {0};
    const char *error = cli_argv_split(&argv, line, strlen(line));
    char joined[64] = "";
    for (size_t i = 0, size = 0; i < argv.count; i++)
        size += (size_t)snprintf(joined + size, sizeof joined - size, "%.*s|",
                                 (int)argv.items[i].size, argv.items[i].data);
    ck_assert_pstr_eq(error ? NULL : joined, SPLITS[_i].argv);
    cli_argv_release(&argv);
    free(line);
}
END_TEST

START_TEST(test_split_keeps_arguments_inside_line)
{
    static const char alphabet[] = "\"\"''\\\\x4F \t\r";
    struct test_random random = test_random_create(1);
    cli_argv argv = {0};
    for (int iteration = 0; iteration < 20000; iteration++) {
        const size_t size = 1 + test_random_below(&random, 12);
        char *line = malloc(size);
        for (size_t i = 0; i < size; i++)
            line[i] = alphabet[test_random_below(&random, sizeof alphabet)];
        cli_argv_split(&argv, line, size);
        const char *previous_end = line;
        for (size_t i = 0; i < argv.count; i++) {
            TEST_REQUIRE(argv.items[i].data >= previous_end, "arguments overlap");
            previous_end = argv.items[i].data + argv.items[i].size;
        }
        TEST_REQUIRE(previous_end <= line + size, "an argument extends past the line");
        free(line);
    }
    cli_argv_release(&argv);
}
END_TEST

static char *escape_bytes(hbr_bytes bytes)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    cli_print_escaped(out, bytes);
    TEST_REQUIRE_OS(fclose(out) == 0);
    return text;
}

START_TEST(test_escape_encodes_unprintable_bytes)
{
    char *text = escape_bytes(hbr_str("a\\\t\x7F\xC3\xA9\xF0\x9F\x98\x80 \xC0\x80\xED\xA0\x80"
                                      "\xF4\x90\x80\x80\xE2\x82"));
    ck_assert_str_eq(text, "a\\x5C\\x09\\x7F\xC3\xA9\xF0\x9F\x98\x80 \\xC0\\x80\\xED\\xA0\\x80"
                           "\\xF4\\x90\\x80\\x80\\xE2\\x82");
    free(text);
}
END_TEST

START_TEST(test_unescape_inverts_escape)
{
    struct test_random random = test_random_create(2);
    for (int iteration = 0; iteration < 5000; iteration++) {
        char bytes[24];
        const size_t count = test_random_below(&random, sizeof bytes);
        test_random_edge_case_bytes(&random, bytes, count);
        char *text = escape_bytes(hbr_mem(bytes, count));
        size_t size = strlen(text);
        TEST_REQUIRE(cli_is_utf8(hbr_str(text)) && !strpbrk(text, "\t\r\n"), "not plain: %s", text);
        TEST_REQUIRE(cli_unescape(text, &size) && size == count && !memcmp(text, bytes, size),
                     "iteration %d changed the bytes", iteration);
        free(text);
    }
}
END_TEST

START_TEST(test_lines_do_not_depend_on_read_sizes)
{
    static const char input[] =
        CLI_BYTE_ORDER_MARK "one\r\n\n \t\r\n two \n" CLI_BYTE_ORDER_MARK "3";
    struct test_random random = test_random_create((uint64_t)_i);
    int pipe_fds[2];
    ck_assert_int_eq(pipe2(pipe_fds, O_CLOEXEC), 0);
    cli_lines lines = {.fd = pipe_fds[0]};
    char actual[64] = "";
    size_t sent = 0;
    size_t size = 0;
    cli_line line;
    for (cli_lines_state state; (state = cli_lines_next(&lines, &line)) != CLI_LINES_END;) {
        if (state == CLI_LINES_LINE) {
            size += (size_t)snprintf(actual + size, sizeof actual - size, "%d=%s|",
                                     (int)lines.number, line.text);
            continue;
        }
        ck_assert_int_eq(state, CLI_LINES_WAIT);
        const size_t remaining = sizeof input - 1 - sent;
        if (remaining)
            sent += (size_t)write(pipe_fds[1], input + sent,
                                  1 + test_random_below(&random, remaining < 6 ? remaining : 6));
        else
            close(pipe_fds[1]);
        cli_lines_fill(&lines);
    }
    ck_assert_str_eq(actual, "1=one|4= two |5=3|");
    cli_lines_release(&lines);
}
END_TEST

START_TEST(test_suggestion_requires_close_match)
{
    static const char *const cases[][2] = {
        {"gte", "GET"}, {"HGETAL", "HGETALL"}, {"cahce", "cache"}, {"LPUSH", ""}, {"", ""}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const cli_suggestion suggestion = cli_suggest_command(hbr_str(cases[i][0]), true);
        ck_assert_str_eq(suggestion.best, cases[i][1]);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("cli text");
    TCase *tests = tcase_create("text");
    tcase_add_loop_test(tests, test_split_returns_expected_arguments, 0,
                        sizeof SPLITS / sizeof *SPLITS);
    tcase_add_test(tests, test_split_keeps_arguments_inside_line);
    tcase_add_test(tests, test_escape_encodes_unprintable_bytes);
    tcase_add_test(tests, test_unescape_inverts_escape);
    tcase_add_loop_test(tests, test_lines_do_not_depend_on_read_sizes, 0, 8);
    tcase_add_test(tests, test_suggestion_requires_close_match);
    suite_add_tcase(suite, tests);
    return suite;
}
