/* Cache commands through the CLI on the real gateway, compared with redis-cli. */
#include "harness.h"

#include "../../cli/argv.h"
#include "support/fault_server.h"
#include "support/files.h"
#include "support/gateway.h"
#include "support/main.h"
#include "support/random.h"
#include "support/redis.h"
#include "support/require.h"
#include "support/text.h"
#include "support/written.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>

static void create_cache(void)
{
    char *table = test_make_unique_name("cli");
    setenv("HBREST_URL", test_get_gateway_url(), 1);
    setenv("HBREST_TABLE", table, 1);
    setenv("HBREST_TIMEOUT", "60", 1);
    free(table);
    CHECK_RUN(0, "OK\n", NULL, "cache", "create");
}

/* Replies of every shape; the fields are in byte order, which is how the cache returns them. */
static const char REPLY_TYPE_COMMANDS[] =
    "GET none\nSET s \"a\\x00\\xff\\a\\b\\t\\r\\n\\\"\\\\ \xC3\xA9\"\nGET s\nINCR s\nDECR n\n"
    "HSET h a 1 b 2 c 3 d 4 e 5 f ''\nHGETALL h\nHSCAN h 0\nHSCAN none 0\nHGETALL none\n"
    "MGET s none n\nKEYS nothing*\nTYPE h\nNOSUCH a b\nGET\nSET n 1 NX\n"
    "MULTI\nHGETALL h\nGET h\nHMGET h a z\nHLEN h\nEXEC\n"
    "WATCH n\nMULTI\nINCR n\nEXEC\nWATCH n\nINCR n\nMULTI\nINCR n\nEXEC\n"
    "WATCH n\nINCR n\nUNWATCH\nMULTI\nINCR n\nEXEC\nDEL s n h\n";

static bool is_parsable(const char *line)
{
    cli_argv argv = {0};
    char *copy = test_format("%s", line);
    const bool parsable = !cli_argv_split(&argv, copy, strlen(copy));
    cli_argv_release(&argv);
    free(copy);
    return parsable;
}

/* Writes random lines of quotes and escapes, which PING echoes if they form one argument. */
static void write_quoted_lines(FILE *out, FILE *unparsable, struct test_random *random)
{
    static const char *const pieces[] = {"\\", "\\\\", "\\x", "\\n", "\\'", "\\\"", "4",   "e",
                                         "F",  " ",    "\t",  "\v",  "'",   "\"",   "\xC3"};
    static const char *const quotes[] = {"", "'", "\"", "\""};
    for (int line = 0; line < 400; line++) {
        const char *quote = quotes[test_random_below(random, 4)];
        char text[32];
        char *end = stpcpy(stpcpy(text, "PING "), quote);
        for (size_t remaining = test_random_below(random, 6); remaining; remaining--)
            end = stpcpy(end, pieces[test_random_below(random, sizeof pieces / sizeof *pieces)]);
        (void)stpcpy(end, quote);
        (void)fprintf(is_parsable(text) ? out : unparsable, "%s\n", text);
    }
}

START_TEST(test_output_matches_redis_cli)
{
    const char *mode = _i ? "--raw" : "--no-raw";
    struct test_random random = test_random_create((uint64_t)_i);
    char *input = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&input, &size);
    (void)fputs(REPLY_TYPE_COMMANDS, out);
    char *bad_input = NULL;
    size_t bad_size = 0;
    FILE *unparsable = open_memstream(&bad_input, &bad_size);
    write_quoted_lines(out, unparsable, &random);
    (void)fputs("SET a 'b\n", out);
    ck_assert_int_eq(fclose(out), 0);
    ck_assert_int_eq(fclose(unparsable), 0);
    struct test_redis redis = test_redis_start(NULL);
    assert_output(
        test_run(TEST_ARGS("sh", "-c", "redis-cli -u $0 | uniq", redis.url), bad_input, bad_size),
        (struct expected){0, "Invalid argument(s)\n", NULL}, "unparsable lines");
    free(bad_input);
    struct test_output expected =
        test_run(TEST_ARGS("redis-cli", "-u", redis.url, mode), input, size);
    struct test_output actual = hbrest_run(TEST_ARGS(mode), input, size);
    size_t offset = 0;
    while (offset < actual.out_size && offset < expected.out_size &&
           actual.out[offset] == expected.out[offset])
        offset++;
    ck_assert_msg(offset == actual.out_size && offset == expected.out_size,
                  "at byte %zu: '%.200s' instead of '%.200s'", offset, actual.out + offset,
                  expected.out + offset);
    assert_output(actual, (struct expected){1, NULL, ": a quote is not closed"}, mode);
    test_output_free(&expected);
    test_redis_stop(&redis);
    free(input);
}
END_TEST

START_TEST(test_arguments_after_command_are_data)
{
    CHECK_RUN(0, "OK\n", NULL, "mset", "-1", "--raw", "--", "-t");
    CHECK_RUN(0, "1) \"--raw\"\n2) \"-t\"\n3) (nil)\n", NULL, "--no-raw", "MGET", "-1", "--", "-h");
    CHECK_RUN(1, "\n", NULL, "SET", "-1", "again", "NX");
    CHECK_RUN(1, NULL, "did you mean GET?", "GTE", "k");
    assert_output(hbrest_run(TEST_ARGS("-x", "SET", "\t"), "a\0\r\n", 4),
                  (struct expected){0, "OK\n", NULL}, "-x");
    CHECK_RUN(0, "\"a\\x00\\r\\n\"\n", NULL, "--escaped", "--no-raw", "GET", "\\x09");
}
END_TEST

START_TEST(test_flushdb_requires_yes)
{
    CHECK_INPUT("SET f 1\nFLUSHDB\n", 2, NULL, "line 2: ERR FLUSHDB deletes every key", "--raw");
    CHECK_RUN(2, NULL, "add --yes", "flushdb");
    CHECK_RUN(0, "1\n", NULL, "GET", "f");
    CHECK_RUN(0, "OK\n", NULL, "FLUSHDB", "--yes");
    CHECK_INPUT("GET f\nSET f 2\nDBSIZE\nFLUSHDB\nSET g 3\nKEYS *\n", 0, "\nOK\n1\nOK\nOK\ng\n",
                NULL, "--yes");
}
END_TEST

START_TEST(test_info_and_inspect_describe_table_and_key)
{
    assert_script_output("\"$0\" cache create && \"$0\" SET seen 'its value' &&"
                         "\"$0\" cache inspect seen | grep -c -m1 'its value' &&"
                         "\"$0\" cache info | grep -c -m1 strict",
                         (struct expected){0, "OK\nOK\n1\n1\n", NULL});
    CHECK_RUN(1, NULL, "cache create", "-t", "cli_no_such_table", "GET", "k");
}
END_TEST

START_TEST(test_pipe_handles_line_endings_and_encodings)
{
    CHECK_INPUT("\xEF\xBB\xBFset w 1\r\n\r\n \t\r\nINCR w\r\nGET w", 0, "OK\n2\n2\n", NULL,
                "--raw");
    CHECK_INPUT("DEL x\rGET w\r\nDEL w\n", 1, "Invalid argument(s)\n", "line 1: a carriage return",
                "--raw");
    CHECK_INPUT("GET w\nquit\nDEL w\n", 0, "2\n", NULL, "--raw");
    CHECK_INPUT("MULTI\nINCR w\n", 1, "OK\nQUEUED\n", "MULTI had no EXEC", "--raw");
    assert_script_output("echo 'GET w' | iconv -t UTF-16 | \"$0\"",
                         (struct expected){1, "", "UTF-16"});
    assert_script_output(
        "{ echo PING; head -c 70M /dev/zero | tr '\\0' x; printf '\\nGET w'; } | \"$0\"",
        (struct expected){1, "PONG\nInvalid argument(s)\n", "line 2: the line is long"});
}
END_TEST

/* More commands than the window holds, and then more than the library's queue does. */
START_TEST(test_pipe_prints_replies_in_order)
{
    char *script = test_format(
        "cmp <(seq %d | awk '{print \"SET o\" $1 %% 700, $1; print \"GET o\" $1 %% 700}' |"
        "\"$0\" --max-pending %d) <(seq %d | sed 'i OK')",
        _i ? 100 : 3000, _i ? 7 : 16384, _i ? 100 : 3000);
    assert_script_output(script, (struct expected){0, "", NULL});
    free(script);
}
END_TEST

START_TEST(test_parse_error_discards_transaction)
{
    CHECK_INPUT("MULTI\nHSET m a 1\nEXPIRE m '60\nEXEC\n", 1, "OK\nQUEUED\nInvalid argument(s)\n",
                "line 3: a quote is not closed", "--raw");
    CHECK_RUN(0, "0\n", NULL, "EXISTS", "m");
}
END_TEST

START_TEST(test_pipe_applies_watched_transaction)
{
    CHECK_INPUT("SET guarded 1\nWATCH guarded\nGET guarded\nMULTI\nINCR guarded\nEXEC\n", 0,
                "OK\nOK\n1\nOK\nQUEUED\n2\n", NULL, "--raw");
}
END_TEST

/* The run continues after the nil, which is a failed condition and so exit status 1. */
START_TEST(test_pipe_prints_nil_exec_after_concurrent_write)
{
    const struct peer peer = peer_start(TEST_ARGS("--no-raw"));
    peer_send(&peer, "WATCH watched\n");
    peer_wait_for_output(&peer, "OK\n");
    CHECK_RUN(0, "OK\n", NULL, "SET", "watched", "concurrent");
    peer_send(&peer, "MULTI\nSET watched stale\nEXEC\nGET watched\nquit\n");
    peer_wait_for_output(&peer, "OK\nQUEUED\n(nil)\n\"concurrent\"\n");
    ck_assert_int_eq(peer_finish(&peer), 1);
}
END_TEST

START_TEST(test_resp_input_matches_redis_cli_pipe)
{
    static const char input[] = "SET other 1\r\n"
                                "*2\r\n$6\r\nSELECT\r\n$1\r\n0\r\n"
                                "*3\r\n$3\r\nSET\r\n$2\r\nr1\r\n$9\r\nDEL other\r\n"
                                "*3\r\n$3\r\nset\r\n$2\r\nr2\r\n$10\r\n\0\xFF\r\n*1\r\n\"\r\r\n"
                                "*0\r\n\r\n"
                                "*2\r\n$4\r\nINCR\r\n$2\r\nr1\r\n"
                                "*3\r\n$3\r\nSET\r\n$2\r\nr3\r\n$0\r\n\r\n";
    struct test_redis redis = test_redis_start(NULL);
    struct test_output loaded =
        test_run(TEST_ARGS("redis-cli", "-u", redis.url, "--pipe"), input, sizeof input - 1);
    ck_assert_ptr_nonnull(strstr(loaded.out, "errors: 1, replies: 6\n"));
    assert_output(hbrest_run(TEST_ARGS("--pipe"), input, sizeof input - 1),
                  (struct expected){1, "errors: 1, replies: 6\n", "line 25: ERR value is not"},
                  "--pipe");
    struct test_output values = test_run(
        TEST_ARGS("redis-cli", "-u", redis.url, "--no-raw", "MGET", "other", "r1", "r2", "r3"),
        NULL, 0);
    CHECK_RUN(0, values.out, NULL, "--no-raw", "MGET", "other", "r1", "r2", "r3");
    CHECK_RUN(2, "", "takes no command", "--pipe", "GET", "other");
    test_output_free(&values);
    test_output_free(&loaded);
    test_redis_stop(&redis);
}
END_TEST

START_TEST(test_resp_input_may_exceed_read_buffer)
{
    assert_script_output(
        "value() { yes 'DEL big' 2>/dev/null | head -c 300000; echo $1; };"
        "{ printf '*3\\r\\n$3\\r\\nSET\\r\\n$3\\r\\nbig\\r\\n$300000\\r\\n'; value $'\\r'; } |"
        "\"$0\" && cmp <(\"$0\" GET big) <(value)",
        (struct expected){0, "OK\n", NULL});
}
END_TEST

START_TEST(test_pipe_stops_before_changing_wrong_data)
{
    static const char *const cases[][2] = {
        {"SELECT 7\nDEL kept\n", "line 1: stopped here"},
        {"PING\nselect\nDEL kept\n", "line 2: stopped here"},
        {"SELCET 7\nDEL kept\n", "did you mean SELECT?"},
        {"MULTI\nSELECT 7\nEXEC\nDEL kept\n", "line 2: stopped here"},
        {"*2\r\n$6\r\nSELECT\r\n$1\r\n7\r\n*2\r\n$3\r\nDEL\r\n$4\r\nkept\r\n",
         "line 1: stopped here"},
        {"SWAPDB 0 1\nDEL kept\n", "line 1: stopped here"},
        {"connect other 6379\nDEL kept\n", "line 1: stopped here"},
        {"FLUSHALL\nDEL kept\n", "line 1: stopped here"},
        {"MULTI now\nDEL kept\nDISCARD\n", "line 1: stopped here"},
        {"WATCH\nMULTI\nDEL kept\nEXEC\n", "line 1: stopped here"},
        {"WATCH kept other\nDEL kept\n", "line 1: stopped here"},
        {"WATHC kept\nMULTI\nDEL kept\nEXEC\n", "did you mean WATCH?"},
        {"SET text \"first\nDEL kept\nlast\"\n", "line 1: a quote is not closed"},
        {"$8\r\nDEL kept\r\n", "line 1: this is an argument in Redis's protocol"},
        {"REDIS0010\xFA\nDEL kept\n", "line 1: this is an RDB file"},
        {"*1\r\n$4\r\nPING\r\n$8\r\nDEL kept\r\n", "line 4: the previous command has more"},
        {"*2\r\n$4\r\nPING\r\n$1\r\na\r\nDEL kept\r\n", "line 6: expected '*'"},
        {"*2\n$3\nDEL\n$4\nkept\n", "must end with CRLF"},
        {"*3\r\n$3\r\nDEL\r\n$4\r\nkept\r\n", "line 1: the input ends inside a command"},
    };
    CHECK_RUN(0, "OK\n", NULL, "SET", "kept", "1");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        CHECK_INPUT(cases[i][0], 1, NULL, cases[i][1], "--raw");
    CHECK_INPUT("FLUSHDB\nDEL kept\n", 2, NULL, "line 1: stopped here", "--raw");
    CHECK_INPUT("SELECT 0\nNOSUCH\nGET kept\n", 1,
                "OK\nERR unknown command 'NOSUCH', with args beginning with: \n\n1\n",
                "line 2: ", "--raw");
}
END_TEST

static void delay_multigets(const struct fault_request *request, struct fault_plan *plan, void *arg)
{
    (void)arg;
    int row_count = 0;
    for (const char *next = request->target; (next = strstr(next, "row=")); next++)
        row_count++;
    TEST_REQUIRE(row_count <= 32, "%d commands are in flight", row_count);
    plan->delay_ms = row_count > 1 ? 300 : 0;
}

/* With a larger window, commands would time out in the queue. */
START_TEST(test_slow_gateway_limits_window)
{
    struct fault_server *proxy = fault_server_start(test_get_gateway_url(), delay_multigets, NULL);
    char *script =
        test_format("seq 130 | sed 's/^/EXISTS slow/' | \"$0\" -u %s --max-connections 1 | uniq",
                    fault_server_get_url(proxy));
    assert_script_output(script, (struct expected){0, "0\n", NULL});
    free(script);
    fault_server_stop(proxy);
}
END_TEST

/* Each client sees the TTL that the other set, and `date` shows that the clock is offset. */
START_TEST(test_clock_skew_does_not_change_ttl)
{
    char *script = test_format(
        "off() { FAKETIME_DONT_FAKE_MONOTONIC=1 faketime -f %s \"$@\"; };"
        "{ echo $(($(off date +%%s) - $(date +%%s))) | tr -d -;"
        "off \"$0\" SET skewed v EX 600; \"$0\" SET exact v EX 600;"
        "\"$0\" TTL skewed; off \"$0\" TTL exact; } | awk '/OK/ || $0 = int($0 / 100 + 0.5)'",
        _i ? "+1h" : "-1h");
    assert_script_output(script, (struct expected){0, "36\nOK\nOK\n6\n6\n", NULL});
    free(script);
}
END_TEST

START_TEST(test_coprocess_replies_until_sigint)
{
    const struct peer peer = peer_start(NULL);
    peer_send(&peer, "SET c 41\nINC");
    peer_wait_for_output(&peer, "OK\n");
    peer_send(&peer, "R c\n");
    peer_wait_for_output(&peer, "42\n");
    kill(peer.pid, SIGINT);
    peer_wait_for_output(&peer, "nothing after line 2 was run");
    ck_assert_int_eq(peer_finish(&peer), 128 + SIGINT);
}
END_TEST

START_TEST(test_closed_pipe_prints_no_error)
{
    assert_script_output("yes PING 2>/dev/null | \"$0\" | head -1; echo \"${PIPESTATUS[1]}\"",
                         (struct expected){0, "PONG\n141\n", NULL});
}
END_TEST

/* Drops the write's reply, and refuses the reads that would determine its outcome. */
static void drop_write_reply(const struct fault_request *request, struct fault_plan *plan,
                             void *arg)
{
    atomic_bool *is_written = arg;
    if (*is_written) {
        fault_set_response(plan, 403, "", "Forbidden");
    } else if (request_writes_to(request, "lost", "bG9zdA")) {
        plan->action = FAULT_DROP_REPLY;
        *is_written = true;
    }
}

START_TEST(test_unknown_outcome_has_highest_exit_status)
{
    atomic_bool is_written = false;
    struct fault_server *proxy =
        fault_server_start(test_get_gateway_url(), drop_write_reply, &is_written);
    CHECK_INPUT("GET\nSET lost 1\nPING\n", 4, NULL, "line 2: ", "-u", fault_server_get_url(proxy));
    fault_server_stop(proxy);
}
END_TEST

/* Waits until the program's main thread blocks, which at a prompt is in read(). */
static void wait_until_blocked(pid_t pid)
{
    char *script = test_format("until grep -q '^State:.S' /proc/%d/status; do :; done", pid);
    assert_script_output(script, (struct expected){0, "", NULL});
    free(script);
}

/* Sets the environment of a prompt whose temporary files go in `directory`. */
static void configure_prompt(const char *directory)
{
    /* libedit never frees its copies of the names that EL_ADDFN is given. */
    char *leaks = test_format("suppressions=%s/leaks", directory);
    test_file_write(strchr(leaks, '=') + 1, "leak:wcsdup\n", 12);
    setenv("LSAN_OPTIONS", leaks, 1);
    free(leaks);
    setenv("EDITRC", "/dev/null", 1);
    setenv("TERM", "dumb", 1);
}

/* For each step, types `steps[i][0]` at the next prompt and waits for the output `steps[i][1]`. */
static void run_prompt_steps(const struct peer *peer, const char *const (*steps)[2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        peer_wait_for_output(peer, "> ");
        peer_send(peer, steps[i][0]);
        peer_wait_for_output(peer, steps[i][1]);
    }
}

START_TEST(test_prompt_runs_watched_transactions)
{
    static const char *const steps[][2] = {
        {"WATCH typed\n", "OK"},      {"MULTI\n", "(TX)"},        {"INCR typed\n", "QUEUED"},
        {"EXEC\n", "1) (integer) 1"}, {"WATCH typed\n", "OK"},    {"INCR typed\n", "(integer) 2"},
        {"MULTI\n", "(TX)"},          {"INCR typed\n", "QUEUED"}, {"EXEC\n", "(nil)"},
        {"GET typed\n", "\"2\""},     {"quit\n", "quit"}};
    char *directory = test_directory_create();
    configure_prompt(directory);
    setenv("HBREST_HISTFILE", "", 1);
    const struct peer peer = peer_start_terminal(NULL);
    run_prompt_steps(&peer, steps, sizeof steps / sizeof *steps);
    ck_assert_int_eq(peer_finish(&peer), 1);
    test_directory_remove(directory);
}
END_TEST

START_TEST(test_prompt_completes_and_saves_history)
{
    char *directory = test_directory_create();
    char *path = test_format("%s/history", directory);
    setenv("HBREST_HISTFILE", path, 1);
    configure_prompt(directory);
    const char *const steps[][2] = {{"incrbyf\tp 1.5\n", "\"1.5\""},
                                    {"\020\n", "\"3\""},
                                    {" multi\n", "(TX)"},
                                    {" discard\n", "OK"}};
    const struct peer peer = peer_start_terminal(NULL);
    run_prompt_steps(&peer, steps, sizeof steps / sizeof *steps);
    peer_wait_for_output(&peer, "> ");
    peer_send(&peer, "DEL p");
    peer_wait_for_output(&peer, "DEL p");
    wait_until_blocked(peer.pid);
    peer_send(&peer, "\003");
    peer_wait_for_output(&peer, "> ");
    peer_send(&peer, "GET p\n");
    peer_wait_for_output(&peer, "\"3\"");
    peer_wait_for_output(&peer, "> ");
    peer_send(&peer, "quit\n");
    ck_assert_int_eq(peer_finish(&peer), 0);
    char *history = test_file_read(path, NULL);
    ck_assert_msg(strstr(history, "INCRBYFLOAT") && !strstr(history, "multi"), "%s", history);
    free(history);
    free(path);
    test_directory_remove(directory);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("cli cache");
    TCase *tests = tcase_create("cache");
    tcase_add_unchecked_fixture(tests, create_cache, NULL);
    tcase_add_loop_test(tests, test_output_matches_redis_cli, 0, 2);
    tcase_add_test(tests, test_arguments_after_command_are_data);
    tcase_add_test(tests, test_flushdb_requires_yes);
    tcase_add_test(tests, test_info_and_inspect_describe_table_and_key);
    tcase_add_test(tests, test_pipe_handles_line_endings_and_encodings);
    tcase_add_loop_test(tests, test_pipe_prints_replies_in_order, 0, 2);
    tcase_add_test(tests, test_parse_error_discards_transaction);
    tcase_add_test(tests, test_pipe_applies_watched_transaction);
    tcase_add_test(tests, test_pipe_prints_nil_exec_after_concurrent_write);
    tcase_add_test(tests, test_resp_input_matches_redis_cli_pipe);
    tcase_add_test(tests, test_resp_input_may_exceed_read_buffer);
    tcase_add_test(tests, test_pipe_stops_before_changing_wrong_data);
    tcase_add_test(tests, test_slow_gateway_limits_window);
    tcase_add_loop_test(tests, test_clock_skew_does_not_change_ttl, 0, 2);
    tcase_add_test(tests, test_coprocess_replies_until_sigint);
    tcase_add_test(tests, test_closed_pipe_prints_no_error);
    tcase_add_test(tests, test_unknown_outcome_has_highest_exit_status);
    tcase_add_test(tests, test_prompt_runs_watched_transactions);
    tcase_add_test(tests, test_prompt_completes_and_saves_history);
    suite_add_tcase(suite, tests);
    return suite;
}
