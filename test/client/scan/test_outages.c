/* Failures that the gateway misreports, on a private HBase of the version under test. */
#include "client/scan/fixture.h"
#include "support/hbase.h"

#include <stdio.h>

enum {
    ROW_COUNT = 3000,
    VARIANT_COUNT = 5
};

static char *tables[2], *read_only_url, *unprivileged_url;

static void start_hbase(void)
{
    char *response_body, version[16] = "";
    test_send_gateway_request("GET", "/version/cluster", NULL, &response_body);
    ck_assert_int_eq(sscanf(response_body, "%*[^0-9]%15[0-9.]", version), 1);
    free(response_body);
#define ACCESS ".classes=org.apache.hadoop.hbase.security.access.AccessController"
    hbase_start(TEST_ARGS("--version", version, "--set", "hbase.security.authorization=true",
                          "--set", "hbase.coprocessor.master" ACCESS, "--set",
                          "hbase.coprocessor.region" ACCESS));
    read_only_url =
        hbase_run_script(TEST_ARGS("gateway", "readonly", "--set", "hbase.rest.readonly=true"));
    /* Few retries, so that the gateway fails on a dead HBase in seconds rather than in a minute. */
    unprivileged_url = hbase_run_script(TEST_ARGS("gateway", "unprivileged", "--java-option",
                                                  "-DHADOOP_USER_NAME=unprivileged", "--set",
                                                  "hbase.client.retries.number=1"));
    for (size_t is_binary = 0; is_binary < 2; is_binary++) {
        tables[is_binary] = test_create_table("outages", "f", 1);
        put_numbered_rows(tables[is_binary], ROW_COUNT, 1000, is_binary);
    }
}

/* Each variant takes a different path to its first request or to its end check. */
static hbr_scan *new_scan_variant(hbr_client *client, const char *table, int variant)
{
    hbr_scan *scan = hbr_scan_new(client, table);
    if (variant == 1)
        hbr_scan_reverse(scan);
    if (variant == 2)
        hbr_scan_limit(scan, 1);
    if (variant == 3)
        hbr_scan_prefix(scan, B("\x90"));
    if (variant == 4)
        hbr_scan_filter(scan, hbr_filter_random_rows(1));
    return scan;
}

static void assert_all_variants_fail(const char *url, const char *table, const char *column,
                                     hbr_status status, hbr_cause cause)
{
    hbr_client *client = open_client(url, NULL, NULL);
    for (int variant = 0; variant < VARIANT_COUNT; variant++) {
        hbr_scan *scan = new_scan_variant(client, table, variant);
        hbr_scan_column(scan, hbr_str(column));
        assert_scan_fails(scan, status, cause, "");
    }
    hbr_client_close(client);
}

START_TEST(test_scan_of_absent_column_is_empty)
{
    hbr_client *client = open_client(test_get_gateway_url(), NULL, NULL);
    for (int variant = 0; variant < VARIANT_COUNT; variant++) {
        hbr_scan *scan = new_scan_variant(client, tables[0], variant);
        hbr_scan_column(scan, B("f:absent"));
        assert_scan_rows(scan, "");
    }
    hbr_client_close(client);
}
END_TEST

START_TEST(test_scan_fails_on_unknown_table_or_family)
{
    assert_all_variants_fail(test_get_gateway_url(), "absent", "f", HBR_REFUSED,
                             HBR_CAUSE_NO_TABLE);
    assert_all_variants_fail(test_get_gateway_url(), tables[0], "g:a", HBR_REFUSED,
                             HBR_CAUSE_NO_FAMILY);
}
END_TEST

START_TEST(test_scan_fails_on_disabled_table)
{
    char *table = test_create_table("disabled", "f", 1);
    HBASE_RUN_ADMIN("disable", table);
    assert_all_variants_fail(test_get_gateway_url(), table, "f", HBR_NOT_APPLIED,
                             HBR_CAUSE_DISABLED);
    free(table);
}
END_TEST

START_TEST(test_scan_fails_on_denied_access)
{
    assert_all_variants_fail(unprivileged_url, tables[0], "f", HBR_REFUSED, HBR_CAUSE_DENIED);
}
END_TEST

static hbr_scan *start_scan(hbr_client *client, bool is_binary, size_t row_count)
{
    hbr_scan *scan = hbr_scan_new(client, tables[is_binary]);
    hbr_scan_prefetch(scan, 0);
    const hbr_row *row;
    for (size_t i = 0; i < row_count; i++)
        TEST_REQUIRE(hbr_scan_next(scan, &row) == HBR_OK, "%s", hbr_scan_error(scan)->message);
    return scan;
}

START_TEST(test_read_only_gateway_serves_scans)
{
    hbr_client *client = open_client(read_only_url, NULL, NULL);
    assert_numbered_rows(hbr_scan_new(client, tables[_i]), 0, ROW_COUNT - 1, _i);
    hbr_client_close(client);
}
END_TEST

START_TEST(test_scan_fails_over_when_gateway_is_killed)
{
    HBASE_RUN_ADMIN("grant", tables[0], "unprivileged", "R");
    HBASE_RUN_ADMIN("grant", tables[1], "unprivileged", "R");
    char *urls = test_format("%s,%s", read_only_url, unprivileged_url);
    hbr_client *client = open_client(urls, NULL, NULL);
    hbr_scan *scans[] = {start_scan(client, false, 5), start_scan(client, true, 5)};
    HBASE_RUN("kill", "readonly");
    for (size_t is_binary = 0; is_binary < 2; is_binary++)
        assert_numbered_rows(scans[is_binary], 5, ROW_COUNT - 1, is_binary);
    hbr_client_close(client);
    free(urls);
}
END_TEST

/* The gateway buffers 2 MiB of each table. It serves those rows, and then reports the end. */
START_TEST(test_scan_fails_when_hbase_is_killed)
{
    hbr_client *client = open_client(unprivileged_url, "timeout", "4");
    hbr_scan *scans[] = {start_scan(client, false, 5), start_scan(client, true, 5)};
    HBASE_RUN("kill", "hbase");
    for (size_t is_binary = 0; is_binary < 2; is_binary++) {
        hbr_error end;
        free(format_scan_rows(scans[is_binary], &end));
        ck_assert_msg(end.status == HBR_NOT_APPLIED, "%s", end.message);
    }
    hbr_client_close(client);
}
END_TEST

Suite *test_suite(void)
{
    TCase *outages = tcase_create("outages");
    tcase_add_unchecked_fixture(outages, start_hbase, hbase_stop);
    tcase_add_test(outages, test_scan_of_absent_column_is_empty);
    tcase_add_test(outages, test_scan_fails_on_unknown_table_or_family);
    tcase_add_test(outages, test_scan_fails_on_disabled_table);
    tcase_add_test(outages, test_scan_fails_on_denied_access);
    tcase_add_loop_test(outages, test_read_only_gateway_serves_scans, 0, 2);
    tcase_add_test(outages, test_scan_fails_over_when_gateway_is_killed);
    tcase_add_test(outages, test_scan_fails_when_hbase_is_killed);
    Suite *suite = suite_create("scan outages");
    suite_add_tcase(suite, outages);
    return suite;
}
