/* Scans through a proxy that drops, truncates and replaces responses. */
#include "client/scan/fixture.h"

#include <sys/wait.h>
#include <unistd.h>

enum {
    ROW_COUNT = 700
};

/* A proxy that calls `inject` for the matching requests numbered `first` to `last` (0: no end). */
typedef struct fault_injector {
    bool (*matches)(const struct fault_request *request);
    void (*inject)(struct fault_plan *plan);
    unsigned first, last;
    atomic_uint match_count, open_count, close_count;
    struct fault_server *proxy;
    hbr_client *client;
} fault_injector;

static char *tables[2];

static void create_tables(void)
{
    for (size_t is_binary = 0; is_binary < 2; is_binary++) {
        tables[is_binary] = test_create_table("faults", "f", 1);
        put_numbered_rows(tables[is_binary], ROW_COUNT, 10, is_binary);
    }
}

static void inject_faults(const struct fault_request *request, struct fault_plan *plan,
                          void *context)
{
    fault_injector *injector = context;
    injector->open_count += is_open_request(request);
    injector->close_count += !strcmp(request->method, "DELETE");
    const unsigned number =
        injector->matches && injector->matches(request) ? ++injector->match_count : 0;
    if (number && number >= injector->first && (!injector->last || number <= injector->last))
        injector->inject(plan);
}

static hbr_scan *start_injector(fault_injector *injector, bool is_binary)
{
    injector->proxy = fault_server_start(test_get_gateway_url(), inject_faults, injector);
    injector->client = open_client(fault_server_get_url(injector->proxy), NULL, NULL);
    return hbr_scan_new(injector->client, tables[is_binary]);
}

static void stop_injector(fault_injector *injector)
{
    hbr_client_close(injector->client);
    fault_server_stop(injector->proxy);
    ck_assert_uint_ge(injector->match_count, injector->first);
    ck_assert_uint_eq(injector->open_count, injector->close_count);
}

static void drop_response(struct fault_plan *plan)
{
    plan->action = FAULT_DROP_REPLY;
}

static void truncate_response(struct fault_plan *plan)
{
    plan->action = FAULT_CUT_REPLY;
}

static void withhold_response(struct fault_plan *plan)
{
    plan->action = FAULT_HANG;
}

static void respond_204(struct fault_plan *plan)
{
    fault_set_raw_response(plan, "HTTP/1.1 204 No Content\r\n\r\n", 27);
}

static void respond_404(struct fault_plan *plan)
{
    fault_set_response(plan, 404, "Content-Type: text/plain\r\n", "Not found\r\n");
}

static void respond_500(struct fault_plan *plan)
{
    fault_set_response(plan, 500, "", "");
}

static void respond_with_invalid_json(struct fault_plan *plan)
{
    fault_set_response(plan, 200, "Content-Type: application/json\r\n", "{\"Row\":[{");
    plan->action = FAULT_REPLACE_REPLY;
}

#define ROW(key) "{\"key\":\"" key "\",\"Cell\":[{\"column\":\"Zjph\",\"timestamp\":1,\"$\":\"\"}]}"

static void respond_with_first_row(struct fault_plan *plan)
{
    fault_set_response(plan, 200, "Content-Type: application/json\r\n",
                       "{\"Row\":[" ROW("cjAwMDAwMDA=") "]}");
}

static void respond_with_unsorted_rows(struct fault_plan *plan)
{
    fault_set_response(plan, 200, "Content-Type: application/json\r\n",
                       "{\"Row\":[" ROW("cw==") "," ROW("cg==") "]}");
}

/* Adds a filter that passes every row but that a stateless scan cannot express. */
static void add_scanner_only_filter(hbr_scan *scan)
{
    hbr_scan_filter(scan, hbr_filter_value(HBR_NOT_EQUAL, HBR_BY_NULL, B("")));
}

START_TEST(test_scan_resumes_after_failed_page)
{
    static void (*const faults_to_inject[])(struct fault_plan *) = {
        drop_response, truncate_response, respond_204,
        respond_404,   respond_500,       respond_with_invalid_json};
    fault_injector injector = {is_next_request, faults_to_inject[_i / 4], .first = 3, .last = 3};
    hbr_scan *scan = start_injector(&injector, _i % 2);
    if (_i % 4 >= 2)
        add_scanner_only_filter(scan);
    assert_numbered_rows(scan, 0, ROW_COUNT - 1, _i % 2);
    stop_injector(&injector);
}
END_TEST

START_TEST(test_sample_resumes_after_early_end)
{
    fault_injector injector = {is_next_request, respond_204, .first = 2, .last = 2};
    hbr_scan *scan = start_injector(&injector, false);
    hbr_scan_filter(scan, hbr_filter_random_rows(1));
    assert_numbered_rows(scan, 0, ROW_COUNT - 1, false);
    stop_injector(&injector);
}
END_TEST

START_TEST(test_random_filter_under_or_loses_no_row)
{
    fault_injector injector = {is_next_request, respond_204, .first = 2, .last = 2};
    hbr_scan *scan = start_injector(&injector, false);
    hbr_scan_filter(scan,
                    hbr_filter_or(hbr_filter_random_rows(0), hbr_filter_prefix(B("r000000"))));
    assert_numbered_rows(scan, 0, 9, false);
    stop_injector(&injector);
}
END_TEST

START_TEST(test_scan_falls_back_to_stateless)
{
    fault_injector injector = {is_next_request, _i % 2 ? respond_204 : respond_404, .first = 2};
    assert_numbered_rows(start_injector(&injector, _i / 2), 0, ROW_COUNT - 1, _i / 2);
    stop_injector(&injector);
}
END_TEST

START_TEST(test_scan_without_fallback_fails_and_resumes)
{
    fault_injector injector = {is_next_request, _i ? respond_204 : drop_response, .first = 2};
    hbr_scan *scan = start_injector(&injector, false);
    add_scanner_only_filter(scan);
    hbr_scan_prefetch(scan, 0);
    const hbr_row *row;
    size_t count = 0;
    while (hbr_scan_next(scan, &row) == HBR_OK)
        count++;
    ck_assert_int_eq(hbr_scan_error(scan)->status, HBR_NOT_APPLIED);
    injector.last = 1;
    assert_numbered_rows(scan, count, ROW_COUNT - 1, false);
    stop_injector(&injector);
}
END_TEST

START_TEST(test_scan_continues_after_short_stateless_response)
{
    fault_injector injector = {is_stateless_request, respond_with_first_row, .first = 1, .last = 2};
    hbr_scan *scan = start_injector(&injector, false);
    hbr_scan_limit(scan, 20);
    assert_numbered_rows(scan, 0, 19, false);
    stop_injector(&injector);
}
END_TEST

START_TEST(test_scan_fails_if_end_is_unconfirmed)
{
    fault_injector injector = {is_stateless_request, drop_response, .first = 1};
    assert_scan_fails(start_injector(&injector, _i), HBR_NOT_APPLIED, HBR_CAUSE_NETWORK,
                      "connection");
    stop_injector(&injector);
}
END_TEST

START_TEST(test_scan_fails_on_unsorted_rows)
{
    fault_injector injector = {is_next_request, respond_with_unsorted_rows, .first = 1};
    assert_scan_fails(start_injector(&injector, false), HBR_NOT_APPLIED, HBR_CAUSE_PROTOCOL,
                      "out of order");
    stop_injector(&injector);
}
END_TEST

START_TEST(test_scan_resumes_after_timeout)
{
    fault_injector injector = {is_next_request, withhold_response, .first = 1, .last = 1};
    hbr_scan *scan = start_injector(&injector, false);
    hbr_scan_timeout(scan, 1000);
    const hbr_row *row;
    size_t count = 0, timeout_count = 0;
    for (hbr_status status; (status = hbr_scan_next(scan, &row)) != HBR_MISSING;) {
        char storage[16];
        timeout_count += status != HBR_OK;
        TEST_REQUIRE(
            row ? hbr_bytes_equal(hbr_row_key(row), format_numbered_key(count++, false, storage))
                : hbr_scan_error(scan)->cause == HBR_CAUSE_TIMEOUT,
            "at row %zu: %s", count, hbr_scan_error(scan)->message);
    }
    ck_assert(count == ROW_COUNT && timeout_count > 0);
    hbr_scan_free(scan);
    stop_injector(&injector);
}
END_TEST

static bool is_any_request(const struct fault_request *request)
{
    return request->number > 0;
}

static void add_latency(struct fault_plan *plan)
{
    plan->delay_ms = 300;
}

/* Each response exceeds a page's target duration, but because of latency rather than size. */
START_TEST(test_pages_grow_despite_high_latency)
{
    fault_injector injector = {is_any_request, add_latency, .first = 1};
    hbr_scan *scan = start_injector(&injector, false);
    hbr_scan_timeout(scan, 2300);
    size_t count = 0;
    const hbr_row *row;
    for (hbr_status status;
         injector.match_count < 40 && (status = hbr_scan_next(scan, &row)) != HBR_MISSING;)
        count += status == HBR_OK;
    hbr_scan_free(scan);
    hbr_client_close(injector.client);
    fault_server_stop(injector.proxy);
    ck_assert_uint_eq(count, ROW_COUNT);
}
END_TEST

/* A scanner's id is valid only on the gateway that opened it. */
START_TEST(test_scan_keeps_gateway_until_it_fails)
{
    fault_injector injectors[2] = {{is_next_request, drop_response, .first = 1000},
                                   {is_next_request, drop_response, .first = 1000}};
    for (size_t i = 0; i < 2; i++)
        injectors[i].proxy =
            fault_server_start(test_get_gateway_url(), inject_faults, &injectors[i]);
    char *urls = test_format("%s,%s", fault_server_get_url(injectors[0].proxy),
                             fault_server_get_url(injectors[1].proxy));
    hbr_client *client = open_client(urls, NULL, NULL);
    hbr_scan *scan = hbr_scan_new(client, tables[0]);
    hbr_scan_batch(scan, 50);
    hbr_scan_prefetch(scan, 0);
    const hbr_row *row;
    for (size_t i = 0; i < 300; i++)
        TEST_REQUIRE(hbr_scan_next(scan, &row) == HBR_OK, "%s", hbr_scan_error(scan)->message);
    const size_t used_index = injectors[1].open_count;
    ck_assert(injectors[used_index].open_count == 1 && injectors[used_index].match_count > 6 &&
              injectors[!used_index].match_count == 0);
    fault_server_stop(injectors[used_index].proxy);
    assert_numbered_rows(scan, 300, ROW_COUNT - 1, false);
    hbr_client_close(client);
    fault_server_stop(injectors[!used_index].proxy);
    free(urls);
}
END_TEST

typedef struct location_override {
    const char *location;
    atomic_uint next_count;
} location_override;

static void override_location(const struct fault_request *request, struct fault_plan *plan,
                              void *context)
{
    location_override *override = context;
    if (is_open_request(request)) {
        fault_set_response(plan, 201, override->location, "");
    } else if (!strcmp(request->method, "DELETE")) {
        fault_set_response(plan, 200, "", "");
    } else if (is_next_request(request)) {
        override->next_count += strstr(request->target, "/scanner/12ab?") != NULL;
        respond_204(plan);
    }
}

START_TEST(test_scanner_uses_only_id_of_location)
{
    struct fault_server *other = fault_server_start(NULL, NULL, NULL);
    char *other_location =
        test_format("Location: %s/t/scanner/12ab\r\n", fault_server_get_url(other));
    location_override override = {.location = _i ? "Location: /t/scanner/..\r\n" : other_location};
    struct fault_server *proxy =
        fault_server_start(test_get_gateway_url(), override_location, &override);
    hbr_client *client = open_client(fault_server_get_url(proxy), NULL, NULL);
    if (_i)
        assert_scan_fails(hbr_scan_new(client, tables[0]), HBR_NOT_APPLIED, HBR_CAUSE_PROTOCOL,
                          "201");
    else
        assert_numbered_rows(hbr_scan_new(client, tables[0]), 0, ROW_COUNT - 1, false);
    hbr_client_close(client);
    ck_assert(fault_server_count_connections(other) == 0 && (override.next_count > 0) == !_i);
    fault_server_stop(proxy);
    fault_server_stop(other);
    free(other_location);
}
END_TEST

/* Responds like HBase 1 for a table whose scans fail or, with `context`, for an empty table. */
static void emulate_hbase_1(const struct fault_request *request, struct fault_plan *plan,
                            void *context)
{
    static const char json[] = "Content-Type: application/json\r\n";
    if (strstr(request->target, "/version/rest"))
        fault_set_response(plan, 200, json, "{\"Server\":\"jetty/6.1.26\",\"REST\":\"0.0.3\"}");
    else if (is_open_request(request))
        respond_500(plan);
    else if (is_stateless_request(request) && !strstr(request->headers, "text/xml"))
        fault_set_response(plan, 200, json, "{\"Row\":[]}");
    else if (is_stateless_request(request))
        fault_set_response(plan, context ? 200 : 500, "Content-Type: text/xml\r\n", "<CellSet/>");
}

START_TEST(test_scan_detects_errors_on_hbase_1)
{
    struct fault_server *proxy =
        fault_server_start(test_get_gateway_url(), emulate_hbase_1, _i ? tables : NULL);
    hbr_client *client = open_client(fault_server_get_url(proxy), NULL, NULL);
    hbr_scan *scan = hbr_scan_new(client, "absent");
    hbr_scan_filter(scan, hbr_filter_column_value(B("f:a"), HBR_EQUAL, HBR_BY_BYTES, B(""), 0));
    if (_i)
        assert_scan_rows(scan, "");
    else
        assert_scan_fails(scan, HBR_REFUSED, HBR_CAUSE_NO_TABLE, "absent");
    hbr_client_close(client);
    fault_server_stop(proxy);
}
END_TEST

START_TEST(test_scan_free_closes_scanner)
{
    fault_injector injector = {0};
    hbr_scan *scan = start_injector(&injector, false);
    const hbr_row *row;
    ck_assert_int_eq(hbr_scan_next(scan, &row), HBR_OK);
    hbr_scan_free(scan);
    stop_injector(&injector);
    ck_assert_uint_eq(injector.close_count, 1);
}
END_TEST

static void free_when_cancelled(hbr_scan *scan, hbr_status status, void *arg)
{
    (void)arg;
    ck_assert(status == HBR_NOT_APPLIED && hbr_scan_error(scan)->cause == HBR_CAUSE_CANCELLED);
    hbr_scan_free(scan);
}

static void delay_open(struct fault_plan *plan)
{
    plan->delay_ms = 700;
}

START_TEST(test_scan_free_during_open_closes_scanner)
{
    fault_injector injector = {is_open_request, delay_open, .first = 1};
    hbr_scan *scan = start_injector(&injector, false);
    ck_assert_int_eq(hbr_scan_submit(scan, free_when_cancelled, NULL), HBR_OK);
    while (!injector.open_count)
        usleep(1000);
    hbr_client_cancel(injector.client, scan);
    ck_assert_uint_eq(hbr_client_dispatch(injector.client, -1), 1);
    stop_injector(&injector);
}
END_TEST

/* Takes at most 100 rows per call, so that the others must be delivered again. */
static void take_rows(hbr_scan *scan, hbr_status status, void *count)
{
    const hbr_row *row = NULL;
    for (size_t i = 0; i < 100 && (row = hbr_scan_take(scan)); i++) {
        char storage[16];
        TEST_REQUIRE(hbr_bytes_equal(hbr_row_key(row),
                                     format_numbered_key((*(size_t *)count)++, false, storage)),
                     "a row has an unexpected key");
    }
    if (status == HBR_OK)
        ck_assert_int_eq(hbr_scan_submit(scan, take_rows, count), HBR_OK);
}

START_TEST(test_callbacks_receive_each_row_once)
{
    fault_injector injector = {is_next_request, drop_response, .first = 3, .last = 3};
    hbr_scan *scan = start_injector(&injector, false);
    size_t count = 0;
    ck_assert_int_eq(hbr_scan_submit(scan, take_rows, &count), HBR_OK);
    while (hbr_client_dispatch(injector.client, -1))
        continue;
    ck_assert(count == ROW_COUNT && hbr_scan_error(scan)->status == HBR_MISSING);
    hbr_scan_free(scan);
    stop_injector(&injector);
}
END_TEST

static void free_scan(hbr_scan *scan, hbr_status status, void *arg)
{
    (void)arg;
    ck_assert_int_eq(status, HBR_OK);
    hbr_scan_free(scan);
}

START_TEST(test_scan_outlives_client)
{
    hbr_client *client = open_client(test_get_gateway_url(), NULL, NULL);
    hbr_scan *scan = hbr_scan_new(client, tables[0]);
    const hbr_row *row;
    ck_assert_int_eq(hbr_scan_next(scan, &row), HBR_OK);
    ck_assert_int_eq(hbr_scan_submit(hbr_scan_new(client, tables[0]), free_scan, NULL), HBR_OK);
    hbr_client_close(client);
    ck_assert_str_eq(hbr_row_key(row).data, "r0000000");
    hbr_scan_free(scan);
}
END_TEST

START_TEST(test_forked_child_cannot_read_parent_scan)
{
    hbr_client *client = open_client(test_get_gateway_url(), NULL, NULL);
    hbr_scan *scan = hbr_scan_new(client, tables[0]);
    hbr_scan_batch(scan, 100);
    hbr_scan_prefetch(scan, 0);
    const hbr_row *row;
    ck_assert_int_eq(hbr_scan_next(scan, &row), HBR_OK);
    const pid_t child = fork();
    if (!child) {
        const hbr_status status = hbr_scan_next(scan, &row);
        hbr_scan_free(scan);
        _exit(status == HBR_REFUSED ? 0 : 1);
    }
    int status;
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
    assert_numbered_rows(scan, 1, ROW_COUNT - 1, false);
    hbr_client_close(client);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("faults");
    tcase_add_unchecked_fixture(tests, create_tables, NULL);
    tcase_add_loop_test(tests, test_scan_resumes_after_failed_page, 0, 24);
    tcase_add_test(tests, test_sample_resumes_after_early_end);
    tcase_add_test(tests, test_random_filter_under_or_loses_no_row);
    tcase_add_loop_test(tests, test_scan_falls_back_to_stateless, 0, 4);
    tcase_add_loop_test(tests, test_scan_without_fallback_fails_and_resumes, 0, 2);
    tcase_add_test(tests, test_scan_continues_after_short_stateless_response);
    tcase_add_loop_test(tests, test_scan_fails_if_end_is_unconfirmed, 0, 2);
    tcase_add_test(tests, test_scan_fails_on_unsorted_rows);
    tcase_add_test(tests, test_scan_resumes_after_timeout);
    tcase_add_test(tests, test_pages_grow_despite_high_latency);
    tcase_add_test(tests, test_scan_keeps_gateway_until_it_fails);
    tcase_add_loop_test(tests, test_scanner_uses_only_id_of_location, 0, 2);
    tcase_add_loop_test(tests, test_scan_detects_errors_on_hbase_1, 0, 2);
    tcase_add_test(tests, test_scan_free_closes_scanner);
    tcase_add_test(tests, test_scan_free_during_open_closes_scanner);
    tcase_add_test(tests, test_callbacks_receive_each_row_once);
    tcase_add_test(tests, test_scan_outlives_client);
    tcase_add_test(tests, test_forked_child_cannot_read_parent_scan);
    Suite *suite = suite_create("scan faults");
    suite_add_tcase(suite, tests);
    return suite;
}
