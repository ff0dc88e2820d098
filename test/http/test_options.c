/* Options as text, their manual, and what opening a handle refuses. Nothing here connects. */
#include "harness.h"

#include "util/options.h"

static hbr_error set_option(hbr_options *options, const char *name, const char *value)
{
    hbr_error outcome = {0};
    hbr_options_set(options, name, value, &outcome);
    return outcome;
}

START_TEST(test_numbers_accept_units)
{
    static const struct {
        const char *text;
        int64_t microseconds;
    } times[] = {{"2", 2000000},    {"0.25", 250000},   {".5s", 500000},    {"250ms", 250000},
                 {"2m", 120000000}, {"1H", 3600000000}, {"3\r\n", 3000000}, {" 4 s\t", 4000000}};
    hbr_options *options = hbr_options_new();
    for (size_t i = 0; i < sizeof times / sizeof *times; i++) {
        ASSERT_OK(set_option(options, "Connect-Timeout", times[i].text));
        ck_assert_int_eq(options->connect_timeout, times[i].microseconds);
    }
    ASSERT_OK(set_option(options, "max_reply", "1.5M"));
    ck_assert_int_eq(options->max_reply, 1572864);

    static const char *const bad[] = {"",    "0",     "-1",  "1,5", "1e3",
                                      "5kg", "1.2.3", "nan", "25h", "99999999999999999999999"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        ASSERT_OUTCOME(set_option(options, "timeout", bad[i]), HBR_REFUSED, ARGUMENT,
                       "from 0.001 to 86400");
    ASSERT_OUTCOME(set_option(options, "max_pending", "1.5"), HBR_REFUSED, ARGUMENT, "a count");
    ck_assert_int_eq(options->timeout, 5000000);
    hbr_options_free(options);
}
END_TEST

START_TEST(test_flags_text_and_lists_are_parsed_and_copied)
{
    hbr_options *options = hbr_options_new();
    ck_assert(!options->insecure && !options->negotiate && !options->proxy);
    ASSERT_OK(set_option(options, "insecure", "TRUE"));
    ASSERT_OUTCOME(set_option(options, "insecure", "maybe"), HBR_REFUSED, ARGUMENT, "yes or no");
    ASSERT_OK(set_option(options, "header", "A: 1"));
    ASSERT_OK(set_option(options, "header", "B: 2\r\n"));
    ASSERT_OUTCOME(set_option(options, "header", "C: 3\r\nD: 4"), HBR_REFUSED, ARGUMENT,
                   "line break");
    ASSERT_OK(set_option(options, "password", " spaces count "));
    hbr_options *copy = hbr_options_copy(options);
    ASSERT_OK(set_option(options, "header", ""));
    ck_assert_ptr_null(options->header);
    hbr_options_free(options);
    ck_assert(copy->insecure);
    ck_assert_str_eq(copy->header, "A: 1\nB: 2");
    ck_assert_str_eq(copy->password, " spaces count ");

    ASSERT_OUTCOME(set_option(copy, "time_out", "1"), HBR_REFUSED, ARGUMENT,
                   "unknown option 'time_out'");
    ASSERT_OUTCOME(set_option(copy, format_text("timeout%100s", ""), "1"), HBR_REFUSED, ARGUMENT,
                   "unknown");
    ASSERT_OUTCOME(set_option(copy, NULL, "1"), HBR_REFUSED, ARGUMENT, "unknown");
    ASSERT_OUTCOME(set_option(NULL, "timeout", "1"), HBR_NOT_APPLIED, MEMORY, "");
    hbr_options_free(copy);
}
END_TEST

START_TEST(test_every_option_is_settable_by_name)
{
    hbr_options *options = hbr_options_new();
    const hbr_option_info *info;
    for (size_t i = 0; (info = hbr_option_at(i)); i++) {
        ASSERT_OK(set_option(options, info->name, info->fallback ? info->fallback : ""));
        ck_assert_int_eq(info->help[strlen(info->help) - 1], '.');
        for (size_t j = 0; j < i; j++)
            ck_assert_str_ne(hbr_option_at(j)->name, info->name);
    }
    hbr_options_free(options);
}
END_TEST

static void assert_open_is_refused(const char *urls, hbr_options *options, const char *substring)
{
    hbr_client *client;
    hbr_error outcome = {0};
    hbr_client_open(&client, urls, options, &outcome);
    ASSERT_OUTCOME(outcome, HBR_REFUSED, ARGUMENT, substring);
    TEST_REQUIRE(!client && !strstr(outcome.message, "s3cret"), "%s", outcome.message);
    hbr_options_free(options);
}

START_TEST(test_invalid_url_is_refused_without_quoting_it)
{
    static const char *const cases[][2] = {
        {"", "must start with"},
        {"alice:s3cret@host", "must start with"},
        {"ftp://host", "must start with"},
        {"http://host,", "URL 2"},
        {"http://", "URL 1"},
        {"http://alice:s3cret@host:99999", "Port"},
        {"http://host?token=s3cret", "query"},
        {"http://alice:12#s3cret@host", "%23"},
        {"http://alice:12/s3cret@host", "%2F"},
        {"http://alice:s3cret@ho st", "URL 1"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_open_is_refused(cases[i][0], NULL, cases[i][1]);
    assert_open_is_refused("http://alice:s3cret@host", OPTIONS("user", "bob:s3cret"), "only one");
}
END_TEST

START_TEST(test_conflicting_and_unsafe_options_are_refused)
{
    static const char *const cases[][6] = {
        {"'Name: value'", "header", "s3cret"},
        {"'Name: value'", "header", "Bearer s3cret: x"},
        {"'Name: value'", "header", ": s3cret"},
        {"cannot be set", "header", "content-length: 0"},
        {"cannot be set", "header", "Encoding: b64"},
        {"cannot be set", "header", "X-Row: other"},
        {"Cookie", "header", "Cookie: s3cret", "negotiate", "yes"},
        {"name of a header", "csrf_header", "X-Token: s3cret"},
        {"user and oauth2_bearer", "user", "alice:s3cret", "oauth2_bearer", "s3cret"},
        {"netrc and negotiate", "netrc", "yes", "negotiate", "yes"},
        {"Authorization", "user", "alice", "header", "authorization: s3cret"},
        {"needs option user", "password", "s3cret"},
        {"needs option user", "password", "s3cret", "user", "alice:s3cret"},
        {"needs option cert", "key", "file"},
        {"option proxy", "proxy", "ftp://alice:s3cret@host"},
        {"option proxy", "proxy", "http://alice:s3cret@host:port"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_open_is_refused("http://host", create_options(cases[i] + 1), cases[i][0]);
}
END_TEST

START_TEST(test_manual_has_current_option_table)
{
    char *path = test_get_source_path("doc/options.md"),
         *generator = test_get_build_path("cli/fill-tables");
    size_t size;
    char *manual = test_file_read(path, &size);
    struct test_output generated = test_run(TEST_ARGS(generator, "markdown"), manual, size);
    ck_assert_ptr_nonnull(strstr(generated.out, "| `connect_timeout` | seconds | `2` |"));
    ck_assert_msg(strcmp(generated.out, manual) == 0, "run: make update-cli-doc");
    test_output_free(&generated);
    free(manual);
    free(generator);
    free(path);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("options");
    tcase_add_test(tests, test_numbers_accept_units);
    tcase_add_test(tests, test_flags_text_and_lists_are_parsed_and_copied);
    tcase_add_test(tests, test_every_option_is_settable_by_name);
    tcase_add_test(tests, test_invalid_url_is_refused_without_quoting_it);
    tcase_add_test(tests, test_conflicting_and_unsafe_options_are_refused);
    tcase_add_test(tests, test_manual_has_current_option_table);
    Suite *suite = suite_create("options");
    suite_add_tcase(suite, tests);
    return suite;
}
