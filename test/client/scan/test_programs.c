/* `hbrest row scan` and the example. HBREST_SCAN_ROWS sets the size of the long scan. */
#include "cli/harness.h"
#include "client/scan/fixture.h"
#include "support/files.h"
#include "support/random.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define SCHEMA "{\"ColumnSchema\":[{\"name\":\"info\",\"VERSIONS\":\"9\"},{\"name\":\"f\"}]}"
#define ANN "eu/1\tinfo:city\t2\tL'Aquila\neu/1\tinfo:name\t2\tAnn\n"
#define BO "eu/2\tinfo:city\t2\tOslo\neu/2\tinfo:name\t2\tBo\n"
#define CY "us/\\xFF\tinfo:city\t2\tL'Aquila\n"
#define OLD "eu/1\tinfo:name\t1\tAnna\n"

static char *table;

static void create_table(void)
{
    table = test_create_table_from_schema("users", SCHEMA);
    CHECK_INPUT(ANN OLD BO CY, 0, NULL, "", "-t", table, "row", "load");
}

#define SCAN(status, out, err, ...) CHECK_RUN(status, out, err, "-t", table, "row", __VA_ARGS__)

START_TEST(test_options_select_rows_and_cells)
{
    SCAN(0, ANN BO CY, NULL, "scan");
    SCAN(0, BO, NULL, "scan", "--escaped", "--start", "eu/2", "--stop", "us/\\xFF");
    SCAN(0, BO ANN, NULL, "scan", "--prefix", "eu/", "--reverse", "--batch", "1");
    SCAN(0, ANN OLD, NULL, "scan", "--versions", "all", "--limit", "1");
    SCAN(0, "{\"row\":\"eu/1\",\"column\":\"info:name\",\"timestamp\":1,\"value\":\"Anna\"}\n",
         NULL, "scan", "--column", "f", "--column", "info:name", "--before", "2", "--json");
    SCAN(0, ANN CY, NULL, "scan", "--filter",
         "SingleColumnValueFilter('info', 'city', =, 'binary:L''Aquila')");
    SCAN(0, "", "range is empty", "scan", "--start", "a", "--stop", "z", "--reverse");
}
END_TEST

START_TEST(test_failures_set_exit_status)
{
    SCAN(2, "", "no filter named 'Nope'", "scan", "--filter", "Nope()");
    SCAN(2, "", "batch", "scan", "--batch", "0");
    SCAN(1, "", "no column family 'g'", "scan", "--column", "g");
}
END_TEST

static void drop_later_pages(const struct fault_request *request, struct fault_plan *plan,
                             void *pages)
{
    if ((is_next_request(request) || is_stateless_request(request)) &&
        atomic_fetch_add((atomic_uint *)pages, 1))
        plan->action = FAULT_DROP_REQUEST;
}

START_TEST(test_interrupted_scan_sets_exit_status)
{
    atomic_uint pages = 0;
    struct fault_server *proxy =
        fault_server_start(test_get_gateway_url(), drop_later_pages, &pages);
    SCAN(3, ANN, "connection", "scan", "--batch", "1", "-u", fault_server_get_url(proxy));
    fault_server_stop(proxy);
}
END_TEST

static char *format_all_versions(hbr_client *client, const char *name)
{
    hbr_scan *scan = hbr_scan_new(client, name);
    hbr_scan_versions(scan, HBR_ALL_VERSIONS);
    hbr_error end;
    char *text = format_scan_rows(scan, &end);
    ck_assert_msg(end.status == HBR_MISSING, "%s", end.message);
    return text;
}

static void put_edge_case_row(hbr_client *client, const char *name, struct test_random *random)
{
    char key[8], column[12] = "info:", value[20];
    test_random_edge_case_bytes(random, key, sizeof key);
    hbr_op *put = hbr_op_put(name, hbr_mem(key, 1 + test_random_below(random, sizeof key)));
    for (int64_t i = 0; i < 6; i++) {
        if (i % 3 == 0)
            test_random_edge_case_bytes(random, column + 5, sizeof column - 5);
        test_random_edge_case_bytes(random, value, sizeof value);
        hbr_op_cell_at(put, hbr_mem(column, i < 3 ? 5 : sizeof column),
                       hbr_mem(value, test_random_below(random, sizeof value)), i);
    }
    submit_put(client, put);
}

START_TEST(test_scan_piped_to_load_copies_table)
{
    char *from = test_create_table_from_schema("from", SCHEMA),
         *to = test_create_table_from_schema("to", SCHEMA);
    hbr_client *client = open_client(test_get_gateway_url(), NULL, NULL);
    struct test_random random = test_random_create(0);
    for (int i = 0; i < 300; i++)
        put_edge_case_row(client, from, &random);
    wait_for_puts(client);
    char *script = test_format("set -o pipefail; \"$0\" -t %s row scan --versions all | "
                               "\"$0\" -t %s row load",
                               from, to);
    assert_script_output(script, (struct expected){0, NULL, ""});
    char *original = format_all_versions(client, from), *copy = format_all_versions(client, to);
    ck_assert(strlen(original) > 30000 && !strcmp(original, copy));
    hbr_client_close(client);
    free(original), free(copy), free(script), free(from), free(to);
}
END_TEST

static long get_peak_rss_kib(pid_t process)
{
    char *path = test_format("/proc/%d/status", (int)process), line[200];
    FILE *status = fopen(path, "r");
    TEST_REQUIRE_OS(status);
    while (fgets(line, sizeof line, status) && strncmp(line, "VmHWM:", 6) != 0)
        continue;
    fclose(status);
    free(path);
    return strtol(line + 6, NULL, 10);
}

/* The peak is read while the last rows, which the pipe cannot hold, keep the program alive. */
START_TEST(test_memory_does_not_grow_with_table)
{
    const char *setting = getenv("HBREST_SCAN_ROWS");
    const size_t row_count = setting ? strtoul(setting, NULL, 10) : 150000;
    char *large_table = test_create_table("long", "f", 1), line[200];
    put_numbered_rows(large_table, row_count, 100, false);
    int pipe_fds[2];
    TEST_REQUIRE_OS(pipe2(pipe_fds, O_CLOEXEC) == 0);
    const pid_t child = test_spawn(TEST_ARGS("env", "ASAN_OPTIONS=quarantine_size_mb=0",
                                             hbrest_get_path(), "-t", large_table, "row", "scan"),
                                   -1, pipe_fds[1], -1);
    close(pipe_fds[1]);
    FILE *lines = fdopen(pipe_fds[0], "r");
    long early_peak = 0, peak = 0;
    size_t count = 0;
    for (; fgets(line, sizeof line, lines); count++) {
        TEST_REQUIRE(strtoul(line + 1, NULL, 10) == count, "line %zu is %s", count, line);
        if (count == row_count / 4)
            early_peak = get_peak_rss_kib(child);
        if (count == row_count - 2000)
            peak = get_peak_rss_kib(child);
    }
    ck_assert(test_wait(child) == 0 && count == row_count);
    printf("%zu rows: %ld KiB resident at most, %ld after a quarter\n", row_count, peak,
           early_peak);
    ck_assert(early_peak > 0 && peak - early_peak < 12 * 1024);
#ifndef __SANITIZE_ADDRESS__
    ck_assert_int_lt(peak, 32 * 1024);
#endif
    fclose(lines);
    free(large_table);
}
END_TEST

START_TEST(test_example_prints_matching_users)
{
    char *path = test_get_build_path("examples/scan_filter");
    assert_output(test_run(TEST_ARGS(path, test_get_gateway_url(), table, "L'Aquila"), NULL, 0),
                  (struct expected){0, "Blocking:\neu/1 Ann\nAsynchronous:\neu/1 Ann\n", NULL},
                  path);
    assert_output(test_run(TEST_ARGS(path, test_get_gateway_url(), "absent", "Oslo"), NULL, 0),
                  (struct expected){1, NULL, "does not exist"}, path);
    free(path);
}
END_TEST

Suite *test_suite(void)
{
    TCase *programs = tcase_create("programs"), *memory = tcase_create("memory");
    tcase_add_unchecked_fixture(programs, create_table, NULL);
    tcase_add_test(programs, test_options_select_rows_and_cells);
    tcase_add_test(programs, test_failures_set_exit_status);
    tcase_add_test(programs, test_interrupted_scan_sets_exit_status);
    tcase_add_test(programs, test_scan_piped_to_load_copies_table);
    tcase_add_test(programs, test_example_prints_matching_users);
    tcase_add_test(memory, test_memory_does_not_grow_with_table);
    tcase_set_timeout(memory, 600);
    Suite *suite = suite_create("scan programs");
    suite_add_tcase(suite, programs);
    suite_add_tcase(suite, memory);
    return suite;
}
