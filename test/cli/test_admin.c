/* The commands table, namespace, version, status and cache adopt. */
#include "cli/harness.h"
#include "support/gateway.h"
#include "support/main.h"
#include "support/require.h"
#include "support/text.h"

static char *name;

static void set_environment(void)
{
    (void)test_get_gateway_url();
    name = test_make_unique_name("admin");
    TEST_REQUIRE_OS(setenv("HBREST_TABLE", name, 1) == 0);
    TEST_REQUIRE_OS(setenv("HBREST_TIMEOUT", "60", 1) == 0);
}

/*
 * Runs `commands`, in which $0 is the program, and expects `out` with the table name replaced by T.
 */
static void assert_commands_print(const char *commands, const char *out)
{
    char *script = test_format("set -eo pipefail; { %s; } | sed \"s/$HBREST_TABLE/T/g\"", commands);
    assert_script_output(script, (struct expected){0, out, NULL});
    free(script);
}

START_TEST(test_table_commands_manage_table)
{
    CHECK_RUN(0, "false\n", NULL, "table", "exists");
    CHECK_RUN(0, "OK\n", NULL, "table", "create", "f,versions=2,note=a=b", "g", "owner=x,\"y\"\t");
    CHECK_RUN(0, "{\"exists\":true}\n", NULL, "table", "exists", "--json");
    CHECK_RUN(1, "", "exists already", "table", "create", "h");
    assert_commands_print(
        "$0 table describe | grep -oP '^ *\\w+|(owner|note|\\tVERSIONS)=[^\\t]*'",
        "T\nowner=x,\"y\"\\x09\n  f\n\tVERSIONS=2\nnote=a=b\n  g\n\tVERSIONS=1\n");
    assert_commands_print(
        "$0 table describe --json | grep -oP '\"(name|owner)\":\".*?[^\\\\]\"|families'",
        "\"name\":\"T\"\n\"owner\":\"x,\\\"y\\\"\\u0009\"\nfamilies\n\"name\":\"f\"\n"
        "\"name\":\"g\"\n");
    assert_commands_print("$0 table regions | cut -f 3,4", "startKey=\tendKey=\n");
    assert_commands_print("$0 table list | grep $HBREST_TABLE; $0 table list default --json | grep "
                          "$HBREST_TABLE",
                          "T\n{\"name\":\"T\",\"attributes\":{}}\n");
    CHECK_RUN(1,
              "f\tattribute=VERSIONS\tvalue=2\tproblem=a table with an index must keep one "
              "version\n",
              NULL, "table", "check-search");

    CHECK_RUN(2, "", "--yes", "table", "alter", "--drop-family", "f");
    CHECK_RUN(0, "{\"ok\":true}\n", NULL, "table", "alter", "--drop-family", "f", "--yes",
              "--json");
    CHECK_RUN(0, "OK\n", NULL, "table", "check-search");
    CHECK_RUN(2, "", "--yes", "table", "drop");
    CHECK_RUN(0, "OK\n", NULL, "table", "drop", "--yes");
    CHECK_RUN(1, "", "does not exist", "table", "describe");
}
END_TEST

START_TEST(test_invalid_arguments_are_reported)
{
    CHECK_RUN(2, "", "'g' is not ATTRIBUTE=VALUE", "table", "create", "f,g");
    CHECK_RUN(1, "", "attribute of a family", "table", "create", "f", "VERSIONS=3");
    CHECK_RUN(1, "", "create the table in HBase shell", "table", "create", "f", "SPLITS=h,q,z");
    CHECK_RUN(1, "", "--drop-family", "table", "alter", "g,METHOD=delete");
    CHECK_RUN(1, "", "NAME is a directive", "table", "alter", "{NAME => 'f', VERSIONS => 3}");
    CHECK_RUN(1, "", "write MAX_FILESIZE=VALUE", "table", "alter", "MAX_FILESIZE => '134217728'");
    CHECK_RUN(1, "", "METHOD is a directive", "namespace", "alter", name, "METHOD=unset", "NAME=a");
    CHECK_RUN(2, "", "byte 00", "--escaped", "table", "create", "f\\x00g");
    CHECK_RUN(2, "", "name a family", "table", "alter");
    CHECK_RUN(2, "", "ATTRIBUTE=VALUE", "namespace", "create", name, "other");
    CHECK_RUN(2, "", "--family", "cache", "adopt");
    CHECK_RUN(0, "false\n", NULL, "table", "exists");
}
END_TEST

START_TEST(test_namespace_and_cluster_commands_print_descriptions)
{
    CHECK_RUN(0, "OK\n", NULL, "namespace", "create", name, "a=1", "b=2");
    CHECK_RUN(0, "OK\n", NULL, "namespace", "alter", name, "b=");
    assert_commands_print(
        "$0 namespace list | grep $HBREST_TABLE; $0 namespace describe $HBREST_TABLE;"
        "$0 namespace describe $HBREST_TABLE --json",
        "T\nT\ta=1\n{\"name\":\"T\",\"attributes\":{\"a\":\"1\"}}\n");
    CHECK_RUN(0, "OK\n", NULL, "namespace", "drop", name);
    CHECK_RUN(1, "", "does not exist", "namespace", "drop", name);
    assert_commands_print("$0 version | cut -f 1; $0 version --json | cut -d '\"' -f 4",
                          "hbrest\ngateway\ncluster\nhbrest\ngateway\ncluster\n");
    assert_commands_print(
        "$0 status | grep -oP '^cluster|state=\\w+|meta';"
        "$0 status --regions | grep -o '^    hbase:meta';"
        "$0 status --regions --json | grep -oP '\"(servers|regions)\":\\[{|}]}]}$'",
        "cluster\nstate=live\n    hbase:meta\n\"servers\":[{\n\"regions\":[{\n}]}]}\n");
}
END_TEST

START_TEST(test_adopt_converts_table)
{
    assert_commands_print(
        "$0 table create f hbr; $0 row put r f:a 1 f:b '' >/dev/null;"
        "$0 cache adopt --family f --dry-run; $0 cache adopt --family f --dry-run --json",
        "OK\nwould adopt 1 rows with 2 fields\n"
        "{\"rows\":1,\"fields\":2,\"resumed\":0,\"written\":0,\"was_cache\":false}\n");
    CHECK_RUN(1, NULL, "not set up as a cache", "HGETALL", "r");
    CHECK_RUN(0, "adopted 1 rows with 2 fields\n", NULL, "cache", "adopt", "--family", "f");
    CHECK_RUN(0, "a\n1\nb\n\n", NULL, "HGETALL", "r");
    CHECK_RUN(0, "the table is a cache already\n", NULL, "cache", "adopt", "--family", "f");
}
END_TEST

START_TEST(test_adopt_rejects_future_cell_despite_clock_skew)
{
    assert_script_output("$0 table create f hbr >/dev/null;"
                         "$0 row put r f:a 1 --ts $(($(date +%s) + 600))000 >/dev/null;"
                         "FAKETIME_DONT_FAKE_MONOTONIC=1 faketime -f +1h $0 cache adopt --family f",
                         (struct expected){1, "", "in the future by HBase's clock"});
    assert_commands_print("$0 row get r | cut -f 2", "f:a\n");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("cli administration");
    TCase *tests = tcase_create("commands");
    tcase_add_checked_fixture(tests, set_environment, NULL);
    tcase_add_test(tests, test_table_commands_manage_table);
    tcase_add_test(tests, test_invalid_arguments_are_reported);
    tcase_add_test(tests, test_namespace_and_cluster_commands_print_descriptions);
    tcase_add_test(tests, test_adopt_converts_table);
    tcase_add_test(tests, test_adopt_rejects_future_cell_despite_clock_skew);
    suite_add_tcase(suite, tests);
    return suite;
}
