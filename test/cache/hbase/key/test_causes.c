/* Each common failure is an error with its cause and its remedy, and never a miss. */
#include "cache/harness.h"

#include "support/fault_server.h"
#include "support/gateway.h"
#include "support/hbase.h"
#include "support/main.h"
#include "support/net.h"
#include "support/text.h"

#include <hbrest/typed.h>

#include <stdlib.h>

static void assert_all_commands_fail(hbr_status status, hbr_cause cause, const char *const *parts)
{
    for (const char *const *command =
             TEST_ARGS("GET k", "MGET a b", "HGETALL k", "SET k v", "DEL k", "KEYS *");
         *command; command++)
        assert_failure(COMMAND(*command), status, cause, parts);
    ck_assert_int_eq(hbr_cache_exists(cache, table, hbr_str("k"), NULL), status);
    hbr_cache_close(cache);
}

START_TEST(test_missing_table_reports_cause)
{
    cache = cache_open(test_get_gateway_url(), NULL);
    table = _i ? "no_such_namespace:users" : "no_such_table";
    assert_all_commands_fail(HBR_REFUSED, HBR_CAUSE_NO_TABLE,
                             TEST_ARGS(table, "does not exist", "cache create"));
}
END_TEST

/* With the family for the settings, and without. */
START_TEST(test_non_cache_table_reports_cause)
{
    char *name = test_create_table("causes", _i ? "hbr" : "f", 1);
    table = name;
    cache = cache_open(test_get_gateway_url(), NULL);
    assert_all_commands_fail(HBR_REFUSED, HBR_CAUSE_NOT_CACHE,
                             TEST_ARGS(table, "cache adopt", "cache create"));
    free(name);
}
END_TEST

START_TEST(test_disabled_table_reports_cause)
{
    table_create();
    hbr_cache *loaded_cache = cache_open(test_get_gateway_url(), NULL);
    assert_reply(hbr_cache_command(loaded_cache, table, "SET k v"), "OK", "SET");
    HBASE_RUN_ADMIN("disable", table);
    assert_failure(hbr_cache_command(loaded_cache, table, "GET k"), HBR_NOT_APPLIED,
                   HBR_CAUSE_DISABLED, TEST_ARGS(table, "enable"));
    cache = cache_open(test_get_gateway_url(), NULL);
    assert_all_commands_fail(HBR_NOT_APPLIED, HBR_CAUSE_DISABLED,
                             TEST_ARGS(table, "disabled", "enable"));
    HBASE_RUN_ADMIN("enable", table);
    assert_reply(hbr_cache_command(loaded_cache, table, "GET k"), "\"v\"", "GET");
    hbr_cache_close(loaded_cache);
    table_free_name();
}
END_TEST

START_TEST(test_refused_connection_reports_cause)
{
    char *url = test_format("http://127.0.0.1:%u", test_find_free_port());
    cache = cache_open(url, TEST_ARGS("timeout", "2"));
    table = "users";
    assert_all_commands_fail(HBR_NOT_APPLIED, HBR_CAUSE_NETWORK,
                             TEST_ARGS(url + strlen("http://"), "cannot connect", "running"));
    free(url);
}
END_TEST

static void respond_with_html(const struct fault_request *request, struct fault_plan *plan,
                              void *status)
{
    (void)request;
    fault_set_response(plan, *(const int *)status, "Content-Type: text/html\r\n",
                       "<html>Not found</html>");
}

START_TEST(test_non_gateway_response_reports_cause)
{
    int status = _i ? 404 : 200;
    struct fault_server *server = fault_server_start(NULL, respond_with_html, &status);
    cache = cache_open(fault_server_get_url(server), TEST_ARGS("timeout", "10"));
    table = "users";
    assert_all_commands_fail(HBR_NOT_APPLIED, HBR_CAUSE_PROTOCOL, TEST_ARGS("gateway", "URL"));
    fault_server_stop(server);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("causes");
    tcase_add_loop_test(tests, test_missing_table_reports_cause, 0, 2);
    tcase_add_loop_test(tests, test_non_cache_table_reports_cause, 0, 2);
    tcase_add_test(tests, test_disabled_table_reports_cause);
    tcase_add_test(tests, test_refused_connection_reports_cause);
    tcase_add_loop_test(tests, test_non_gateway_response_reports_cause, 0, 2);
    Suite *suite = suite_create("causes");
    suite_add_tcase(suite, tests);
    return suite;
}
