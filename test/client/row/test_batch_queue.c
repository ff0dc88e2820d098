/* How gets and puts are sent: in how many requests, and in which format. */
#include "client/row/batch_queue.h"
#include "client/row/fixture.h"

#include <stdatomic.h>
#include <stdio.h>

static atomic_uint multiget_count;

static void count_multigets(const struct fault_request *request, struct fault_plan *plan,
                            void *context)
{
    (void)plan, (void)context;
    multiget_count += strstr(request->target, "/multiget") != NULL;
}

static hbr_bytes get_key(size_t index)
{
    static char keys[1000][16];
    snprintf(keys[index], sizeof keys[index], "merged%zu", index);
    return S(keys[index]);
}

static void put_rows(size_t row_count)
{
    hbr_op *batch = hbr_op_batch();
    for (size_t i = 0; i < row_count; i++)
        hbr_op_batch_take(batch, new_cell_put(get_key(i), "f:a", "v"));
    ASSERT_SUCCESS(batch);
}

static unsigned count_multiget_requests(size_t row_count)
{
    hbr_bytes keys[1000];
    for (size_t i = 0; i < row_count; i++)
        keys[i] = get_key(i);
    multiget_count = 0;
    hbr_op *get = hbr_op_multiget(table, keys, row_count);
    ck_assert_int_eq(hbr_client_run(client, get), HBR_OK);
    ck_assert_ptr_nonnull(hbr_op_row_at(get, row_count - 1));
    hbr_op_free(get);
    return multiget_count;
}

START_TEST(test_queue_merges_few_gets_and_splits_many)
{
    put_rows(1000);
    use_proxy(count_multigets, NULL, NULL);
    /* The queue learns that its rows are small. */
    for (int i = 0; i < 8; i++)
        ck_assert_uint_eq(count_multiget_requests(1), 1);
    /* A gateway before 2.6 reads the rows of a multiget one at a time. */
    ck_assert_uint_eq(count_multiget_requests(32), is_gateway_before_2_6() ? 8 : 1);
    const unsigned request_count = count_multiget_requests(1000);
    ck_assert_msg(is_gateway_before_2_6() ? request_count >= 16 : request_count == 4, "%u requests",
                  request_count);
}
END_TEST

/* A queue with requests of `batch_size` entries each, and how many waiting entries it sends. */
static const struct {
    size_t request_count, batch_size, waiting, expected_count;
    int64_t min_latency_us;
    bool is_overdue;
} POLICY_CASES[] = {
    {.request_count = 0, .waiting = 1, .expected_count = 1},
    {.request_count = 1, .batch_size = 1, .waiting = 1, .expected_count = 1},
    {.request_count = 1, .batch_size = 28, .waiting = 4, .expected_count = 0},
    {.request_count = 1, .batch_size = 28, .waiting = 4, .expected_count = 4, .is_overdue = true},
    {.request_count = 2, .batch_size = 1, .waiting = 2, .expected_count = 0},
    {.request_count = 2,
     .batch_size = 1,
     .waiting = 2,
     .expected_count = 2,
     .min_latency_us = 2 * HBR_MS},
    {.request_count = 8,
     .batch_size = 1,
     .waiting = 2,
     .expected_count = 0,
     .min_latency_us = HBR_SECOND},
    {.request_count = 3, .batch_size = 500, .waiting = 50, .expected_count = 0},
    {.request_count = 3, .batch_size = 500, .waiting = 500, .expected_count = 500},
    {.request_count = 3, .batch_size = 1000, .waiting = 9000, .expected_count = 1000},
    {.request_count = 4, .batch_size = 1000, .waiting = 9000, .expected_count = 0},
};

START_TEST(test_policy_counts_ready_entries)
{
    hbr_http http = {.gateway_count = 1};
    hbr_client owner = {.http = &http};
    hbr_batch_queue queue = {.client = &owner,
                             .waiting.count = POLICY_CASES[_i].waiting,
                             .min_latency_us = POLICY_CASES[_i].min_latency_us};
    static hbr_batch_request requests[8];
    for (size_t i = 0; i < POLICY_CASES[_i].request_count; i++) {
        requests[i] = (hbr_batch_request){
            .entries.count = POLICY_CASES[_i].batch_size,
            .is_merged = true,
            .sent_at = hbr_now() + (POLICY_CASES[_i].is_overdue ? -1 : 100) * HBR_SECOND};
        hbr_list_append(&queue.requests, &requests[i].link);
    }
    int64_t retry_at_us = 0;
    const size_t row_count = hbr_batch_queue_count_ready(&queue, &retry_at_us);
    ck_assert_uint_eq(row_count < queue.waiting.count ? row_count : queue.waiting.count,
                      POLICY_CASES[_i].expected_count);
    ck_assert(row_count || (retry_at_us > requests[0].sent_at && retry_at_us < HBR_NEVER));
}
END_TEST

static atomic_uint write_count;

static void refuse_first_write(const struct fault_request *request, struct fault_plan *plan,
                               void *context)
{
    (void)context;
    if (strcmp(request->method, "POST") == 0 && !write_count++)
        fault_set_response(plan, 413, "", "");
}

START_TEST(test_puts_merge_again_after_413)
{
    use_proxy(refuse_first_write, NULL, NULL);
    put_rows(8);
    put_rows(500);
    ck_assert_uint_lt(write_count, 100);
}
END_TEST

static void record_path(const struct fault_request *request, struct fault_plan *plan,
                        void *is_escaped)
{
    *(atomic_bool *)is_escaped = strncasecmp(request->target, "/%C3%A9/a%20b/version", 21) == 0;
    fault_set_response(plan, 403, "", "");
}

START_TEST(test_url_prefix_is_escaped)
{
    atomic_bool is_escaped = false;
    use_proxy(record_path, &is_escaped, NULL);
    char *url = test_format("%s/\xC3\xA9/a%%20b/", fault_server_get_url(proxy));
    use_client(url, NULL);
    ASSERT_STATUS(hbr_op_get(table, get_key(0)), HBR_REFUSED);
    ck_assert(is_escaped);
    free(url);
}
END_TEST

START_TEST(test_single_put_stores_any_value)
{
    static const hbr_bytes values[] = {HBR_LITERAL(""), HBR_LITERAL("\0\r\n\xFF")};
    const hbr_bytes row = new_key(_i / 2);
    hbr_op *put = hbr_op_put(table, row), *get = hbr_op_get(table, row);
    hbr_op_cell(put, S("f:"), values[_i % 2]);
    ASSERT_SUCCESS(put);
    ck_assert_int_eq(hbr_client_run(client, get), HBR_OK);
    ck_assert(hbr_bytes_equal(hbr_row_find(hbr_op_row(get), S("f:"))->value, values[_i % 2]));
    hbr_op_free(get);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("batch queue");
    TCase *requests = add_row_case(suite, "requests");
    tcase_add_test(requests, test_queue_merges_few_gets_and_splits_many);
    tcase_add_loop_test(requests, test_policy_counts_ready_entries, 0, HBR_COUNT(POLICY_CASES));
    tcase_add_test(requests, test_puts_merge_again_after_413);
    tcase_add_test(requests, test_url_prefix_is_escaped);
    tcase_add_loop_test(requests, test_single_put_stores_any_value, 0, 4);
    return suite;
}
