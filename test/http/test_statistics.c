/* What a handle counts. */
#include "harness.h"

START_TEST(test_client_counts_calls_rows_and_requests)
{
    hbr_client *client = open_client(test_get_gateway_url(), OPTIONS("max_connections", "1"));
    ck_assert_str_eq(take_statistic_text(hbr_client_statistics(client), "gateway0_state"),
                     "untried");
    const int64_t started_at = test_get_time_ms();
    assert_row_value(client, "present", "value");
    assert_row_value(client, "absent", NULL);
    struct counters counters = {0};
    for (int i = 0; i < 98; i++)
        hbr_client_submit(client, create_put(format_text("row%d", i), "value"), count_outcome,
                          &counters);
    while (hbr_client_dispatch(client, -1))
        continue;
    const int64_t elapsed_us = (test_get_time_ms() - started_at + 1) * 1000;

    static const struct {
        const char *name;
        int64_t number;
    } expected[] = {{"calls", 100},       {"keyspace_hits", 1},         {"keyspace_misses", 1},
                    {"read_batches", 2},  {"read_batch_rows_max", 1},   {"queue_depth", 0},
                    {"gateways_up", 1},   {"write_batch_rows_sum", 98}, {"timeouts", 0},
                    {"running_calls", 0}, {"gateway0_in_flight", 0},    {"unknown_outcomes", 0}};
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++)
        TEST_REQUIRE(GET_STATISTIC(client, expected[i].name) == expected[i].number, "%s",
                     expected[i].name);
    ck_assert_int_eq(GET_STATISTIC(client, "requests"), GET_STATISTIC(client, "gateway0_requests"));
    ck_assert_int_gt(GET_STATISTIC(client, "latency_us_p50"), 0);
    ck_assert_int_le(GET_STATISTIC(client, "latency_us_p50"),
                     GET_STATISTIC(client, "latency_us_p99"));
    ck_assert_int_le(GET_STATISTIC(client, "latency_us_p99"),
                     GET_STATISTIC(client, "latency_us_max"));
    ck_assert_int_le(GET_STATISTIC(client, "latency_us_max"), elapsed_us);

    hbr_statistics *statistics = hbr_client_statistics(client);
    hbr_client_close(client);
    ck_assert_ptr_null(hbr_statistics_find(statistics, "nothing"));
    ck_assert(!hbr_statistics_find(statistics, "gateway0_url")->is_number);
    ck_assert_str_eq(take_statistic_text(statistics, "gateway0_state"), "up");
    ck_assert(!hbr_client_statistics(NULL) && !hbr_statistics_at(NULL, 0));
}
END_TEST

static hbr_cache *concurrent_client;

/* Runs another client's write between a command's read and its check-and-put, once. */
static void inject_conflict(const struct fault_request *request, struct fault_plan *plan,
                            void *is_enabled)
{
    (void)plan;
    if (strstr(request->target, "check=put") && atomic_exchange((atomic_bool *)is_enabled, false))
        hbr_reply_free(hbr_cache_command(concurrent_client, cache_table, "INCR counter"));
}

START_TEST(test_cache_statistics_match_info_and_manual)
{
    atomic_bool is_enabled = true;
    concurrent_client = open_cache(test_get_gateway_url(), DEFAULT_OPTIONS);
    struct fault_server *proxy =
        fault_server_start(test_get_gateway_url(), inject_conflict, &is_enabled);
    hbr_cache *cache = open_cache(fault_server_get_url(proxy), DEFAULT_OPTIONS);
    ASSERT_OK(consume_reply(hbr_cache_command(cache, cache_table, "INCR counter")));
    ASSERT_OK(consume_reply(hbr_cache_command(cache, cache_table, "MGET counter a b")));
    ck_assert_int_eq(take_statistic(hbr_cache_statistics(cache), "conflicts"), 1);
    ck_assert_int_lt(llabs(take_statistic(hbr_cache_statistics(cache), "last_clock_offset_ms")),
                     1000);

    hbr_statistics *statistics = hbr_cache_statistics(cache);
    hbr_reply *info = hbr_cache_command(cache, cache_table, "INFO");
    ck_assert_ptr_nonnull(strstr(hbr_reply_text(info), "keyspace_hits:1\r\nkeyspace_misses:2\r\n"));
    char *path = test_get_source_path("doc/threads.md"), *manual = test_file_read(path, NULL);
    const hbr_statistic *statistic;
    for (size_t i = 0; (statistic = hbr_statistics_at(statistics, i)); i++) {
        TEST_REQUIRE(strstr(hbr_reply_text(info), format_text("\n%s:", statistic->name)),
                     "INFO lacks %s", statistic->name);
        TEST_REQUIRE(strstr(manual, format_text("`%s`", statistic->name)) ||
                         strstr(manual, format_text("`%s`", strchr(statistic->name, '_'))) ||
                         strstr(manual, format_text("`%s`", strrchr(statistic->name, '_'))),
                     "the manual lacks %s", statistic->name);
    }
    free(manual);
    free(path);
    hbr_reply_free(info);
    hbr_statistics_free(statistics);
    hbr_cache_close(cache);
    fault_server_stop(proxy);
    hbr_cache_close(concurrent_client);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("statistics");
    TCase *tests = add_case_with_tables(suite, "statistics");
    tcase_add_test(tests, test_client_counts_calls_rows_and_requests);
    tcase_add_test(tests, test_cache_statistics_match_info_and_manual);
    return suite;
}
