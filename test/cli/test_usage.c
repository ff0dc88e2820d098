/* The command line, help, completion and the manual, with no gateway. */
#include "harness.h"

#include "support/clock.h"
#include "support/fault_server.h"
#include "support/files.h"
#include "support/main.h"
#include "support/net.h"
#include "support/text.h"

#include <hbrest/cache.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* No case may reach a gateway that the environment names, or the default one. */
static void isolate_environment(void)
{
    char *url = test_format("http://127.0.0.1:%u", test_find_free_port());
    setenv("HBREST_URL", url, 1);
    unsetenv("HBREST_TABLE");
    free(url);
}

static const struct {
    const char *args[9];
    const char *message;
} USAGE_ERRORS[] = {
    {{"GET", "k"}, "name a table with -t or HBREST_TABLE"},
    {{"cahce", "info"}, "did you mean cache?"},
    {{"-tt", "cache", "craete"}, "did you mean 'cache create'?"},
    {{"-tt", "cache"}, "see 'hbrest help cache'"},
    {{"--timeuot=1", "GET", "k"}, "unknown option --timeuot; did you mean --timeout?"},
    {{"-t"}, "--table needs TABLE"},
    {{"-tt", "--timeout", "soon", "GET", "k"}, "not 'soon'"},
    {{"-tt", "cache", "create", "--max-ttl", "1h"}, "--max-ttl takes a whole number"},
    {{"-tt", "cache", "create", "--strict=no"}, "--strict takes no value"},
    {{"--max-ttl", "1", "-tt", "cache", "create", "--max-ttl", "2"}, "only once"},
    {{"-tt", "--strict", "GET", "k"}, "unknown option --strict"},
    {{"-tt", "cache", "inspect"}, "too few arguments"},
    {{"-tt", "cache", "inspect", "-k"}, "put -- before"},
    {{"-tt", "--escaped", "GET", "a\\n"}, "a backslash must start"},
    {{"-tt", "-u", "ftp://127.0.0.1", "GET", "k"}, "http"},
    {{"-tt", "--user-file", "/nonexistent", "GET", "k"}, "cannot open /nonexistent"},
    {{"-tt", "-x"}, "-x needs a command"},
};

START_TEST(test_usage_error_is_reported)
{
    assert_hbrest_output(USAGE_ERRORS[_i].args, "",
                         (struct expected){2, "", USAGE_ERRORS[_i].message});
}
END_TEST

static void assert_output_contains(const char *const *args, const char *text)
{
    struct test_output output = hbrest_run(args, NULL, 0);
    ck_assert_msg(strstr(output.out, text), "no '%s' in '%.900s'", text, output.out);
    assert_output(output, (struct expected){0, NULL, NULL}, text);
}

START_TEST(test_help_covers_every_command_kind)
{
    assert_output_contains(TEST_ARGS("--help"), "--connect-timeout SECONDS");
    assert_output_contains(TEST_ARGS("help", "hset"), "HSET key field value");
    assert_output_contains(TEST_ARGS("help", "@hash"), "HGETALL key");
    assert_output_contains(TEST_ARGS("cache", "--help"), "cache inspect KEY");
    assert_output_contains(TEST_ARGS("cache", "create", "-h"), "--max-ttl SECONDS");
    assert_output_contains(TEST_ARGS("--version"), "hbrest " PACKAGE_VERSION "\n");
}
END_TEST

static const char *const COMPLETIONS[][2] = {
    {"-u http://a:1 hgeta", "hgetall"},
    {"cache -t x cr", "create"},
    {"cache create --max-t", "--max-ttl"},
    {"help cache insp", "inspect"},
    {"--user-f", "--user-file"},
    {"--cacert ", ""},
    {"SET k --r", ""},
};

START_TEST(test_bash_completes_commands_and_options)
{
    char *path = test_get_source_path("cli/hbrest.bash");
    char *script = test_format("source '%s'; COMP_LINE='hbrest %s'; COMP_POINT=${#COMP_LINE};"
                               "_hbrest \"$0\"; printf %%s \"${COMPREPLY[*]}\"",
                               path, COMPLETIONS[_i][0]);
    assert_script_output(script, (struct expected){0, COMPLETIONS[_i][1], NULL});
    free(script);
    free(path);
}
END_TEST

START_TEST(test_manual_has_current_tables)
{
    char *path = test_get_source_path(_i ? "doc/commands.md" : "doc/cli.md");
    char *program = test_get_build_path("cli/fill-tables");
    char *page = test_file_read(path, NULL);
    struct test_output output = test_run(TEST_ARGS(program, "markdown"), page, strlen(page));
    ck_assert_msg(output.status == 0 && strcmp(output.out, page) == 0,
                  "%s is out of date; run: make update-cli-doc", path);
    for (size_t i = 0; _i && hbr_command_at(i); i++)
        ck_assert_msg(strstr(page, hbr_command_at(i)->help), "%s has no table for the group %s",
                      path, hbr_command_at(i)->group);
    test_output_free(&output);
    free(page);
    free(program);
    free(path);
}
END_TEST

START_TEST(test_unreachable_gateway_fails_each_line)
{
    struct test_output output = hbrest_run(TEST_ARGS("-tt", "--no-raw"), "GET a\n\nSET b 1\n", 15);
    ck_assert_msg(strncmp(output.out, "(error) ", 8) == 0 && strstr(output.out, "\n(error) "), "%s",
                  output.out);
    assert_output(output, (struct expected){3, NULL, "hbrest: line 3: "}, "no gateway");
}
END_TEST

START_TEST(test_stdout_write_error_exits_with_3)
{
    assert_script_output("\"$0\" help >/dev/full",
                         (struct expected){3, "", "No space left on device"});
}
END_TEST

/* Responds 403 (exit status 1) to the correct password, and drops any other request. */
static void require_password(const struct fault_request *request, struct fault_plan *plan,
                             void *arg)
{
    (void)arg;
    plan->action = FAULT_DROP_REQUEST;
    if (strstr(request->headers, "Basic YW5uOmh1bnRlcjI="))
        fault_set_response(plan, 403, "", "Forbidden");
}

static const char *const SECRET_SOURCES[] = {
    "HBREST_USER=ann:wrong \"$0\" --user ann:hunter2",
    "HBREST_USER=ann:hunter2 \"$0\"",
    "\"$0\" --user-file <(printf '\\xEF\\xBB\\xBFann:hunter2\\r\\n\\r\\n')",
    "printf ann:hunter2 | HBREST_USER_FILE=/dev/stdin \"$0\"",
};

START_TEST(test_secret_is_sent_but_not_printed)
{
    struct fault_server *server = fault_server_start(NULL, require_password, NULL);
    char *script = test_format("out=$(%s -u %s -t t --verbose GET k 2>&1); status=$?;"
                               "grep -cE 'hunter2|YW5uOmh1' <<<\"$out\"; exit $status",
                               SECRET_SOURCES[_i], fault_server_get_url(server));
    assert_script_output(script, (struct expected){1, "0\n", NULL});
    free(script);
    fault_server_stop(server);
}
END_TEST

static void hang_request(const struct fault_request *request, struct fault_plan *plan, void *arg)
{
    (void)request;
    (void)arg;
    plan->action = FAULT_HANG;
}

START_TEST(test_sigint_cancels_pending_call)
{
    struct fault_server *server = fault_server_start(NULL, hang_request, NULL);
    const struct peer peer = peer_start(TEST_ARGS("-tt", "-u", fault_server_get_url(server), "-v",
                                                  "--timeout=100", "--user=a:hunter2", "GET", "k"));
    peer_wait_for_output(&peer, "hbrest: ");
    char *script = test_format("grep -ac hunter2 /proc/%d/cmdline", peer.pid);
    assert_script_output(script, (struct expected){1, "0\n", NULL});
    kill(peer.pid, SIGINT);
    peer_wait_for_output(&peer, "cancel");
    ck_assert_int_eq(peer_finish(&peer), 128 + SIGINT);
    free(script);
    fault_server_stop(server);
}
END_TEST

/* The test shares the file offset with the program, so it shows how much the program has read. */
START_TEST(test_pipe_applies_backpressure_to_input)
{
    struct fault_server *server = fault_server_start(NULL, hang_request, NULL);
    FILE *input = tmpfile();
    for (int i = 0; i < 1000000; i++)
        (void)fputs("GET k\n", input);
    ck_assert_int_eq(fseek(input, 0, SEEK_SET), 0);
    const pid_t pid = test_spawn(
        TEST_ARGS(hbrest_get_path(), "-tt", "-u", fault_server_get_url(server), "--timeout=100"),
        fileno(input), -1, -1);
    while (!fault_server_count_requests(server))
        test_sleep_ms(10);
    test_sleep_ms(300);
    const off_t offset = lseek(fileno(input), 0, SEEK_CUR);
    ck_assert(offset > 0 && offset <= 128 * 1024);
    test_kill(pid, SIGKILL);
    (void)fclose(input);
    fault_server_stop(server);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("cli usage");
    TCase *tests = tcase_create("usage");
    tcase_add_checked_fixture(tests, isolate_environment, NULL);
    tcase_add_loop_test(tests, test_usage_error_is_reported, 0,
                        sizeof USAGE_ERRORS / sizeof *USAGE_ERRORS);
    tcase_add_test(tests, test_help_covers_every_command_kind);
    tcase_add_loop_test(tests, test_bash_completes_commands_and_options, 0,
                        sizeof COMPLETIONS / sizeof *COMPLETIONS);
    tcase_add_loop_test(tests, test_manual_has_current_tables, 0, 2);
    tcase_add_test(tests, test_unreachable_gateway_fails_each_line);
    tcase_add_test(tests, test_stdout_write_error_exits_with_3);
    tcase_add_loop_test(tests, test_secret_is_sent_but_not_printed, 0,
                        sizeof SECRET_SOURCES / sizeof *SECRET_SOURCES);
    tcase_add_test(tests, test_sigint_cancels_pending_call);
    tcase_add_test(tests, test_pipe_applies_backpressure_to_input);
    suite_add_tcase(suite, tests);
    return suite;
}
