#include "harness.h"

#include <dirent.h>
#include <stdio.h>

char *table, *cache_table;
static char *temp_directory;

void setup_tables(void)
{
    table = test_create_table("http", "f", 1);
    cache_table = test_create_cache_table("http", TEST_PLAIN);
    const char *row = "{\"Row\":[{\"key\":\"cHJlc2VudA==\",\"Cell\":[{\"column\":\"Zjpx\",\"$\":"
                      "\"dmFsdWU=\"}]}]}";
    ck_assert_int_eq(test_send_gateway_request("PUT", format_text("/%s/x", table), row, NULL), 200);
}

void teardown_tables(void)
{
    free(table);
    free(cache_table);
    if (temp_directory)
        test_directory_remove(temp_directory);
    temp_directory = NULL;
}

static void setup_with_temp_directory(void)
{
    get_temp_path("");
    setup_tables();
}

TCase *add_case_with_tables(Suite *suite, const char *name)
{
    TCase *tests = tcase_create(name);
    tcase_add_unchecked_fixture(tests, setup_with_temp_directory, teardown_tables);
    suite_add_tcase(suite, tests);
    return tests;
}

const char *format_text(const char *format, ...)
{
    static struct text_node {
        struct text_node *next;
        char *text;
    } *texts;
    struct text_node *text_node = malloc(sizeof *text_node);
    va_list args;
    va_start(args, format);
    TEST_REQUIRE_OS(text_node && vasprintf(&text_node->text, format, args) >= 0);
    va_end(args);
    text_node->next = texts;
    texts = text_node;
    return text_node->text;
}

const char *get_temp_path(const char *name)
{
    if (!temp_directory)
        temp_directory = test_directory_create();
    return format_text("%s/%s", temp_directory, name);
}

const char *write_temp_file(const char *name, const char *content)
{
    const char *path = get_temp_path(name);
    test_file_write(path, content, strlen(content));
    return path;
}

void make_certificates(void)
{
    char *script = test_get_source_path("test/http/make-certificates");
    free(test_run_ok(TEST_ARGS(script, get_temp_path(""))));
    free(script);
}

hbr_options *create_options(const char *const *pairs)
{
    const char **all =
        test_args_join(TEST_ARGS("timeout", "60", "connect_timeout", "60", "sweep", "no"), pairs);
    hbr_options *options = hbr_options_new();
    hbr_error error;
    for (size_t i = 0; all[i]; i += 2)
        TEST_REQUIRE(!hbr_options_set(options, all[i], all[i + 1], &error), "%s", error.message);
    free((void *)all);
    return options;
}

hbr_client *open_client(const char *urls, hbr_options *options)
{
    hbr_client *client;
    hbr_error error;
    TEST_REQUIRE(!hbr_client_open(&client, urls, options, &error), "%s", error.message);
    hbr_options_free(options);
    return client;
}

hbr_cache *open_cache(const char *urls, hbr_options *options)
{
    hbr_cache *cache;
    hbr_error error;
    TEST_REQUIRE(!hbr_cache_open(&cache, urls, options, &error), "%s", error.message);
    hbr_options_free(options);
    return cache;
}

hbr_op *create_get(const char *row)
{
    return hbr_op_get(table, hbr_str(row));
}

hbr_op *create_put(const char *row, const char *value)
{
    hbr_op *op = hbr_op_put(table, hbr_str(row));
    hbr_op_cell(op, hbr_str("f:q"), hbr_str(value));
    return op;
}

hbr_error run_op(hbr_client *client, hbr_op *op)
{
    const hbr_status status = hbr_client_run(client, op);
    const hbr_error outcome = *hbr_op_error(op);
    TEST_REQUIRE(status == outcome.status, "status %d, but %d in the error", status,
                 outcome.status);
    hbr_op_free(op);
    return outcome;
}

hbr_error consume_reply(hbr_reply *reply)
{
    hbr_error outcome = {hbr_reply_status(reply), hbr_reply_cause(reply), ""};
    snprintf(outcome.message, sizeof outcome.message, "%s", hbr_reply_text(reply));
    hbr_reply_free(reply);
    return outcome;
}

hbr_error run_scan(hbr_client *client, const char *name, size_t *rows)
{
    hbr_scan *scan = hbr_scan_new(client, name);
    hbr_scan_batch(scan, 2);
    size_t row_count = 0;
    for (const hbr_row *row; hbr_scan_next(scan, &row) == HBR_OK;)
        row_count++;
    const hbr_error outcome = *hbr_scan_error(scan);
    hbr_scan_free(scan);
    if (rows)
        *rows = row_count;
    return outcome;
}

hbr_error open_and_get(const char *urls, hbr_options *options)
{
    hbr_client *client;
    hbr_error outcome;
    if (hbr_client_open(&client, urls, options, &outcome) == HBR_OK)
        outcome = run_op(client, create_get("present"));
    hbr_client_close(client);
    hbr_options_free(options);
    return outcome;
}

void assert_outcome_at(const char *file, int line, hbr_error outcome, hbr_status status,
                       hbr_cause cause, const char *substring)
{
    TEST_REQUIRE(outcome.status == status && outcome.cause == cause &&
                     strstr(outcome.message, substring),
                 "%s:%d: expected %s, cause %d, '%s'; got %s, cause %d, '%s'", file, line,
                 hbr_status_name(status), cause, substring, hbr_status_name(outcome.status),
                 outcome.cause, outcome.message);
}

void assert_row_value(hbr_client *client, const char *row, const char *value)
{
    hbr_op *op = create_get(row);
    const hbr_status status = hbr_client_run(client, op);
    TEST_REQUIRE(status == (value ? HBR_OK : HBR_MISSING), "row %s: %s: %s", row,
                 hbr_status_name(status), hbr_op_error(op)->message);
    const hbr_cell *cell = hbr_row_find(hbr_op_row(op), hbr_str("f:q"));
    TEST_REQUIRE(!value || (cell && strcmp(cell->value.data, value) == 0), "row %s is wrong", row);
    hbr_op_free(op);
}

static const hbr_statistic *find_statistic(const hbr_statistics *statistics, const char *name)
{
    const hbr_statistic *statistic = hbr_statistics_find(statistics, name);
    TEST_REQUIRE(statistic, "there is no statistic %s", name);
    return statistic;
}

int64_t take_statistic(hbr_statistics *statistics, const char *name)
{
    const hbr_statistic statistic = *find_statistic(statistics, name);
    TEST_REQUIRE(statistic.is_number, "%s is not a number", name);
    hbr_statistics_free(statistics);
    return statistic.number;
}

const char *take_statistic_text(hbr_statistics *statistics, const char *name)
{
    const char *text = format_text("%s", find_statistic(statistics, name)->text);
    hbr_statistics_free(statistics);
    return text;
}

static void count_result(struct counters *counters, hbr_status status, hbr_cause cause)
{
    counters->statuses[status]++;
    counters->causes[cause]++;
    counters->calls++;
}

void count_outcome(hbr_op *op, void *arg)
{
    count_result(arg, hbr_op_status(op), hbr_op_error(op)->cause);
    hbr_op_free(op);
}

void count_reply(hbr_reply *reply, void *arg)
{
    count_result(arg, hbr_reply_status(reply), hbr_reply_cause(reply));
    hbr_reply_free(reply);
}

size_t count_entries(const char *path)
{
    DIR *directory = opendir(path);
    TEST_REQUIRE_OS(directory);
    size_t entries = 0;
    for (const struct dirent *entry; (entry = readdir(directory));)
        entries += entry->d_name[0] != '.';
    closedir(directory);
    return entries;
}

bool is_handshake(const struct fault_request *request)
{
    return strstr(request->target, "/version/rest") || strstr(request->target, "hbrest_probe");
}

void inject_fault(const struct fault_request *request, struct fault_plan *plan, void *context)
{
    struct fault_injector *injector = context;
    if (!injector->is_enabled || is_handshake(request) ||
        (injector->skips_reads && request->method[0] == 'G'))
        return;
    *plan = injector->plan;
    if (injector->response.data)
        fault_set_raw_response(plan, injector->response.data, injector->response.size);
    injector->fault_count++;
}

void collect_log(hbr_log_level level, const char *line, void *arg)
{
    struct log *log = arg;
    const size_t used = strlen(log->text);
    snprintf(log->text + used, sizeof log->text - used, "%d %s\n", level, line);
}

/* Returns the delay that load adds to ten short bursts of work, about what ending a call takes. */
static int64_t measure_scheduling_delay(void)
{
    const int64_t started_at = test_get_time_ms();
    for (int i = 0; i < 10; i++) {
        for (const int64_t deadline = test_get_time_ms() + 2; test_get_time_ms() < deadline;)
            continue;
        test_sleep_ms(1);
    }
    const int64_t delay = test_get_time_ms() - started_at - 30;
    return delay > 0 ? delay : 0;
}

void assert_timeout_is_prompt(int64_t timeout_ms, hbr_error (*call)(void *arg), void *arg)
{
    int64_t min_lateness_ms = INT64_MAX;
    for (int i = 0; i < 20 && min_lateness_ms > 100; i++) {
        const int64_t started_at = test_get_time_ms();
        const hbr_error outcome = call(arg);
        int64_t lateness_ms = test_get_time_ms() - started_at - timeout_ms;
        TEST_REQUIRE(outcome.cause == HBR_CAUSE_TIMEOUT, "not a timeout: %s", outcome.message);
        TEST_REQUIRE(lateness_ms >= -1, "%lld ms early: %s", (long long)-lateness_ms,
                     outcome.message);
        if (lateness_ms > 100)
            lateness_ms -= measure_scheduling_delay();
        min_lateness_ms = lateness_ms < min_lateness_ms ? lateness_ms : min_lateness_ms;
    }
    TEST_REQUIRE(min_lateness_ms <= 100, "at best %lld ms late", (long long)min_lateness_ms);
    printf("ended %lld ms after its deadline\n", (long long)min_lateness_ms);
}
