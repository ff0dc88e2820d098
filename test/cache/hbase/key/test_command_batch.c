/* What a command batch reads, and what it does when its write's outcome is unknown. */
#include "cache/harness.h"

#include "support/fault_server.h"
#include "support/gateway.h"
#include "support/main.h"

#include <stdatomic.h>
#include <stdlib.h>

static atomic_bool drops_next_response, denies_next_read;

static void drop_one_write_response(const struct fault_request *request, struct fault_plan *plan,
                                    void *context)
{
    (void)context;
    if (strcmp(request->method, "POST") == 0 && atomic_exchange(&drops_next_response, false)) {
        plan->action = FAULT_DROP_REPLY;
        denies_next_read = true;
    } else if (strstr(request->target, table) && atomic_exchange(&denies_next_read, false)) {
        fault_set_response(plan, 403, "", "");
    }
}

START_TEST(test_read_ignores_later_write_of_unknown_outcome)
{
    struct fault_server *proxy =
        fault_server_start(test_get_gateway_url(), drop_one_write_response, NULL);
    cache = cache_open(fault_server_get_url(proxy), NULL);
    EXPECT("nil", "GET order");
    hbr_batch *batch = hbr_batch_new(table, HBR_BATCH_PIPELINE);
    hbr_batch_add(batch, "SET order 1");
    hbr_batch_add(batch, "GET order");
    hbr_batch_add(batch, "SET order 2");
    hbr_batch_add(batch, "GET order");
    drops_next_response = true;
    hbr_reply *replies = hbr_cache_run(cache, batch);
    ck_assert_int_eq(hbr_reply_status(hbr_reply_at(replies, 0)), HBR_UNKNOWN);
    ck_assert_int_eq(hbr_reply_status(hbr_reply_at(replies, 1)), HBR_NOT_APPLIED);
    ck_assert_int_eq(hbr_reply_status(hbr_reply_at(replies, 2)), HBR_UNKNOWN);
    ck_assert_str_eq(hbr_reply_text(hbr_reply_at(replies, 3)), "2");
    hbr_reply_free(replies);
    hbr_batch_free(batch);
    hbr_cache_close(cache);
    fault_server_stop(proxy);
}
END_TEST

static bool gateway_filters_gets(void)
{
    char *version = NULL;
    test_send_gateway_request("GET", "/version/rest", NULL, &version);
    const bool filters = strstr(version, "Revision") != NULL;
    free(version);
    return filters;
}

START_TEST(test_stale_values_are_not_read)
{
    enum {
        LARGE = 100000
    };
    cache = cache_open(test_get_gateway_url(),
                       TEST_ARGS("max_reply", gateway_filters_gets() ? "50k" : "1M"));
    char *large = calloc(1, LARGE);
    EXPECT("3", "HSET recreated large %b empty %s deleted 1", large, (size_t)LARGE, "");
    EXPECT("1", "HDEL recreated deleted");
    EXPECT("1", "DEL recreated");
    EXPECT("1", "HSET recreated new 1");
    EXPECT("[\"new\" \"1\"]", "HGETALL recreated");
    free(large);
    hbr_cache_close(cache);
}
END_TEST

START_TEST(test_hscan_pages_over_any_field_names)
{
    static const char *const names[] = {"",    "'",   "''",   "'a",     "(",  ")",   ",",
                                        "\\'", "_hb", "_hbr", "_hbr=x", "a'", "a'b", "\xFF"};
    const size_t count = sizeof names / sizeof *names;
    cache = cache_open(test_get_gateway_url(), NULL);
    for (size_t i = 0; i < count; i++)
        EXPECT("1", "HSET paged %s v", names[i]);
    char cursor[64] = "0";
    size_t seen = 0, pages = 0;
    do {
        hbr_reply *page = COMMAND("HSCAN paged %s COUNT 1", cursor);
        ck_assert_msg(hbr_reply_count(page) == 2, "%s: %s", cursor, hbr_reply_text(page));
        const hbr_reply *pairs = hbr_reply_at(page, 1);
        for (size_t i = 0; i < hbr_reply_count(pairs); i += 2) {
            ck_assert_uint_lt(seen, count);
            ck_assert_str_eq(hbr_reply_text(hbr_reply_at(pairs, i)), names[seen++]);
        }
        snprintf(cursor, sizeof cursor, "%s", hbr_reply_text(hbr_reply_at(page, 0)));
        hbr_reply_free(page);
        pages++;
    } while (strcmp(cursor, "0") != 0 && pages < 2 * count);
    ck_assert_uint_eq(seen, count);
    ck_assert_uint_ge(pages, gateway_filters_gets() ? count : 1);
    hbr_cache_close(cache);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("command batch");
    tcase_add_unchecked_fixture(tests, table_create, table_free_name);
    tcase_add_test(tests, test_read_ignores_later_write_of_unknown_outcome);
    tcase_add_test(tests, test_stale_values_are_not_read);
    tcase_add_test(tests, test_hscan_pages_over_any_field_names);
    Suite *suite = suite_create("command batch");
    suite_add_tcase(suite, tests);
    return suite;
}
