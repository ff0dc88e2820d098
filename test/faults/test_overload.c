/* More writes than a healthy gateway can serve are refused at once, and do not end as unknown. */
#include "handles.h"

#include "support/cache_table.h"
#include "support/fault_server.h"
#include "support/gateway.h"
#include "support/main.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static char *table;
static struct fault_server *proxy;
static atomic_uint write_count;
static unsigned status_counts[HBR_UNKNOWN + 1];

static void create_table(void)
{
    table = test_create_cache_table("overload", TEST_PLAIN);
}

static void free_table(void)
{
    free(table);
}

static void stop_proxy(void)
{
    fault_server_stop(proxy);
}

static void count_status(hbr_reply *reply, void *arg)
{
    (void)arg;
    status_counts[hbr_reply_status(reply)]++;
    hbr_reply_free(reply);
}

static void count_op_status(hbr_op *op, void *arg)
{
    (void)arg;
    status_counts[hbr_op_status(op)]++;
    hbr_op_free(op);
}

/* The proxy acknowledges the writes itself, so that their rate does not depend on the machine. */
static void acknowledge_slowly(const struct fault_request *request, struct fault_plan *plan,
                               void *context)
{
    if (!strstr(request->target, "check=put"))
        return;
    write_count++;
    fault_set_response(plan, 200, "", "");
    plan->delay_ms = *(const unsigned *)context;
}

START_TEST(test_accepted_writes_finish_in_time)
{
    /* 32 connections then serve 800 writes a second, or 4,000 within the timeout. */
    static unsigned delay_ms = 40;
    proxy = fault_server_start(test_get_gateway_url(), acknowledge_slowly, &delay_ms);
    hbr_cache *cache = open_cache(fault_server_get_url(proxy), TEST_ARGS("timeout", "5"));
    assert_reply(cache, table, "PING", "PONG");
    unsigned accepted = 0, refused = 0;
    while (accepted < 5000) {
        if (hbr_cache_submit(cache, table, count_status, NULL, "SET k%u v", accepted) == HBR_OK) {
            accepted++;
        } else {
            refused++;
            ck_assert_uint_gt(hbr_cache_dispatch(cache, -1), 0);
        }
    }
    hbr_cache_close(cache);
    ck_assert_uint_gt(refused, 0);
    ck_assert_uint_eq(status_counts[HBR_OK], accepted);
}
END_TEST

/* One connection completes two writes of 1.4 s within the timeout of 3 s, but not a third. */
static unsigned long_delay_ms = 1400;
#define ONE_CONNECTION TEST_ARGS("timeout", "3", "max_connections", "1")

static void check_last_write_was_not_sent(void)
{
    ck_assert_uint_gt(status_counts[HBR_NOT_APPLIED], 0);
    ck_assert_uint_lt(write_count, 3);
    ck_assert_uint_eq(status_counts[HBR_OK] + status_counts[HBR_UNKNOWN], write_count);
}

START_TEST(test_command_is_not_sent_near_deadline)
{
    proxy = fault_server_start(test_get_gateway_url(), acknowledge_slowly, &long_delay_ms);
    hbr_cache *cache = open_cache(fault_server_get_url(proxy), ONE_CONNECTION);
    assert_reply(cache, table, "PING", "PONG");
    for (unsigned i = 0; i < 3; i++)
        ck_assert_int_eq(hbr_cache_submit(cache, table, count_status, NULL, "SET k%u v", i),
                         HBR_OK);
    hbr_cache_close(cache);
    check_last_write_was_not_sent();
}
END_TEST

START_TEST(test_conditional_put_is_not_sent_near_deadline)
{
    proxy = fault_server_start(test_get_gateway_url(), acknowledge_slowly, &long_delay_ms);
    hbr_client *client = open_client(fault_server_get_url(proxy), ONE_CONNECTION);
    for (unsigned i = 0; i < 3; i++) {
        hbr_op *put = hbr_op_put(table, hbr_str("row"));
        hbr_op_cell(put, hbr_str("hbr:a"), hbr_str("v"));
        hbr_op_if_absent(put, hbr_str("hbr:a"));
        ck_assert_int_eq(hbr_client_submit(client, put, count_op_status, NULL), HBR_OK);
    }
    hbr_client_close(client);
    check_last_write_was_not_sent();
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("overload");
    tcase_add_unchecked_fixture(tests, create_table, free_table);
    tcase_add_checked_fixture(tests, NULL, stop_proxy);
    tcase_add_test(tests, test_accepted_writes_finish_in_time);
    tcase_add_test(tests, test_command_is_not_sent_near_deadline);
    tcase_add_test(tests, test_conditional_put_is_not_sent_near_deadline);
    Suite *suite = suite_create("overload");
    suite_add_tcase(suite, tests);
    return suite;
}
