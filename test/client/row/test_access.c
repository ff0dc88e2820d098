/*
 * A user without grants, a read-only gateway, quotas and a killed HBase. This starts a private
 * instance of the release that HBREST_URL serves. Without Kerberos a gateway acts as
 * HADOOP_USER_NAME.
 */
#include "fixture.h"

#include "support/clock.h"
#include "support/hbase.h"

#define CONTROLLER "org.apache.hadoop.hbase.security.access.AccessController"
#define SPACE_REFRESH "hbase.regionserver.quotas.policy.refresher.chore."

static char *owner_url, *read_only_url, *unprivileged_url;

static void start_servers(void)
{
    char *reply = NULL;
    ck_assert_int_eq(test_send_gateway_request("GET", "/version/cluster", NULL, &reply), 200);
    char *release = strpbrk(reply, "0123456789");
    release[strspn(release, "0123456789.")] = '\0';
    hbase_start(TEST_ARGS("--version", release, "--set", "hbase.security.authorization=true",
                          "--set", "hbase.coprocessor.master.classes=" CONTROLLER, "--set",
                          "hbase.coprocessor.region.classes=" CONTROLLER, "--set",
                          "hbase.quota.enabled=true", "--set", SPACE_REFRESH "period=200", "--set",
                          SPACE_REFRESH "delay=200", "--set", "hbase.ipc.max.request.size=200000"));
    free(reply);
    owner_url = test_format("%s", test_get_gateway_url());
    read_only_url =
        hbase_run_script(TEST_ARGS("gateway", "reader", "--set", "hbase.rest.readonly=true"));
    /* With few retries the gateway reports throttling at once, not after minutes. */
    unprivileged_url = hbase_run_script(TEST_ARGS("gateway", "unprivileged", "--java-option",
                                                  "-DHADOOP_USER_NAME=unprivileged", "--set",
                                                  "hbase.client.retries.number=1"));
}

static void stop_servers(void)
{
    hbase_stop();
    free(owner_url);
    free(read_only_url);
    free(unprivileged_url);
}

static hbr_bytes put_new_row(int kind)
{
    const hbr_bytes row = new_key(kind);
    use_client(owner_url, NULL);
    ASSERT_SUCCESS(new_cell_put(row, "f:b", "1"));
    return row;
}

static void use_granted_table(void)
{
    free(table);
    table = test_create_table("granted", "f", 1);
    HBASE_RUN_ADMIN("grant", table, "unprivileged", "RW");
}

START_TEST(test_user_without_grants_is_denied)
{
    const hbr_bytes row = put_new_row(_i);
    use_client(unprivileged_url, NULL);
    for (int kind = 0; kind < KIND_COUNT; kind++)
        ASSERT_FAILURE(new_op(kind, table, row, "f:a"), HBR_REFUSED, HBR_CAUSE_DENIED, "denied");
    ASSERT_FAILURE(hbr_op_delete(table, row), HBR_REFUSED, HBR_CAUSE_DENIED, "denied");
}
END_TEST

START_TEST(test_row_delete_needs_no_schema_permission)
{
    use_granted_table();
    const hbr_bytes row = put_new_row(1);
    use_client(unprivileged_url, NULL);
    ASSERT_SUCCESS(with_condition(hbr_op_delete(table, row), "f:b", "1"));
    ASSERT_READ(hbr_op_get(table, row), "");
    ASSERT_SUCCESS(hbr_op_delete(table, row));
}
END_TEST

START_TEST(test_read_only_gateway_serves_only_reads)
{
    const hbr_bytes row = put_new_row(0), binary = put_new_row(1);
    ASSERT_SUCCESS(new_cell_put(row, "f:\xEE", "2"));
    ASSERT_SUCCESS(new_cell_put(row, "g:a", "3"));
    use_client(read_only_url, TEST_ARGS("max_url", "1024"));
    for (int kind = PUT; kind < KIND_COUNT; kind++)
        ASSERT_FAILURE(new_op(kind, table, row, "f:a"), HBR_REFUSED, HBR_CAUSE_DENIED, "read-only");
    ASSERT_READ(hbr_op_get(table, new_key(0)), "");
    char *too_long = test_format("f:%02000d", 0);
    ASSERT_READ(with_column(hbr_op_get(table, row), too_long), "");
    ASSERT_READ(
        with_column(with_column(with_column(hbr_op_get(table, row), too_long), "f:\xEE"), "g"),
        "f:\xEE=2 g:a=3");
    free(too_long);
    if (is_gateway_before_2_6())
        ASSERT_FAILURE(hbr_op_get(table, binary), HBR_REFUSED, HBR_CAUSE_DENIED, "read-only");
    else
        ASSERT_READ(hbr_op_get(table, binary), "f:b=1");
}
END_TEST

/*
 * Creates the table `name` with a protobuf message in HBase's quota table, and waits until a put
 * fails. The message comes first, since a region server caches the absence of a throttle.
 */
static void enforce_quota(const char *name, const char *column, hbr_bytes message)
{
    char *row = test_format("t.%s", name), *path = test_format("/%s/schema", name);
    hbr_op *quota = hbr_op_put("hbase:quota", S(row));
    hbr_op_cell(quota, S(column), message);
    ASSERT_SUCCESS(quota);
    ck_assert_int_eq(
        test_send_gateway_request("PUT", path, "{\"ColumnSchema\":[{\"name\":\"f\"}]}", NULL), 201);
    free(row);
    free(path);
    free(table);
    table = test_format("%s", name);
    HBASE_RUN_ADMIN("grant", table, "unprivileged", "RW");
    use_client(unprivileged_url, NULL);
    for (hbr_status status = HBR_OK; status == HBR_OK; test_sleep_ms(50)) {
        hbr_op *put = new_cell_put(S("probe"), "f:a", "1");
        status = hbr_client_run(client, put);
        hbr_op_free(put);
    }
}

/* A SpaceQuotaSnapshot: the policy NO_WRITES, in violation, with 2 bytes used of 1. */
#define SPACE_VIOLATION S("\x0A\x04\x08\x03\x10\x01\x10\x02\x18\x01")

START_TEST(test_space_quota_refuses_writes)
{
    enforce_quota("full", "u:p", SPACE_VIOLATION);
    const int kinds[] = {PUT, PUT_IF, DELETE, APPEND, INCREMENT};
    for (size_t i = 0; i < HBR_COUNT(kinds); i++)
        ASSERT_FAILURE(new_op(kinds[i], table, S("r"), "f:a"), HBR_REFUSED, HBR_CAUSE_QUOTA,
                       "disallowed due to a space quota.");
    /* A reply after conflict_window may follow an attempt that the quota let pass. */
    use_client(unprivileged_url, TEST_ARGS("conflict_window", "0"));
    ASSERT_FAILURE(new_cell_put(S("r"), "f:a", "1"), HBR_UNKNOWN, HBR_CAUSE_QUOTA, "space quota");
}
END_TEST

START_TEST(test_throttling_error_includes_reason)
{
    /* A Quotas message: a throttle of one request an hour. */
    enforce_quota("throttled", "q:s", S("PBUF\x12\x06\x0A\x04\x08\x06\x10\x01"));
    const int kinds[] = {GET, MULTIGET, PUT, DELETE, APPEND};
    for (size_t i = 0; i < HBR_COUNT(kinds); i++)
        ASSERT_FAILURE(new_op(kinds[i], table, S("r"), "f:a"), HBR_NOT_APPLIED, HBR_CAUSE_THROTTLED,
                       "raise the quota: number of requests exceeded - wait");
    hbr_scan *scan = hbr_scan_new(client, table);
    const hbr_row *row;
    ck_assert_int_eq(hbr_scan_next(scan, &row), HBR_NOT_APPLIED);
    ck_assert_int_eq(hbr_scan_error(scan)->cause, HBR_CAUSE_THROTTLED);
    hbr_scan_free(scan);
}
END_TEST

START_TEST(test_oversized_request_or_row_is_refused)
{
    static const char large[300000];
    free(table);
    table = test_create_table_from_schema(
        "narrow", "{\"hbase.table.max.rowsize\":\"1000\",\"ColumnSchema\":[{\"name\":\"f\"}]}");
    hbr_op *put = hbr_op_put(table, S("r"));
    hbr_op_cell(put, S("f:a"), hbr_mem(large, 2000));
    ASSERT_SUCCESS(put);
    ASSERT_FAILURE(hbr_op_append(table, S("r"), S("f:a"), S("1")), HBR_REFUSED, HBR_CAUSE_LIMIT,
                   "hbase.table.max.rowsize");
    if (is_gateway_before_2_6())
        ASSERT_STATUS(hbr_op_get(table, S("r")), HBR_NOT_APPLIED);
    else
        ASSERT_FAILURE(hbr_op_get(table, S("r")), HBR_REFUSED, HBR_CAUSE_LIMIT,
                       "hbase.table.max.rowsize");
    put = hbr_op_put(table, S("other"));
    hbr_op_cell(put, S("f:a"), hbr_mem(large, sizeof large));
    ASSERT_FAILURE(put, HBR_REFUSED, HBR_CAUSE_LIMIT, "hbase.ipc.max.request.size");
}
END_TEST

START_TEST(test_killed_hbase_gives_errors_not_misses)
{
    use_granted_table();
    const hbr_bytes rows[] = {put_new_row(0), put_new_row(1)};
    use_client(unprivileged_url, NULL);
    ASSERT_READ(hbr_op_get(table, rows[0]), "f:b=1");
    HBASE_RUN("kill", "hbase");
    hbr_op *ops[2 * KIND_COUNT];
    for (int i = 0; i < 2 * KIND_COUNT; i++)
        ops[i] = with_timeout(new_op(i / 2, table, rows[i % 2], "f:b"), 1000);
    run_together(ops, HBR_COUNT(ops));
    for (int i = 0; i < 2 * KIND_COUNT; i++) {
        const hbr_status status = hbr_op_status(ops[i]);
        ck_assert_msg(status == HBR_NOT_APPLIED || (i / 2 >= PUT && status == HBR_UNKNOWN),
                      "operation %d: %s", i, hbr_op_error(ops[i])->message);
        hbr_op_free(ops[i]);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("access");
    TCase *access = tcase_create("access");
    tcase_add_unchecked_fixture(access, start_servers, stop_servers);
    add_row_fixtures(access);
    tcase_add_loop_test(access, test_user_without_grants_is_denied, 0, 2);
    tcase_add_test(access, test_row_delete_needs_no_schema_permission);
    tcase_add_test(access, test_read_only_gateway_serves_only_reads);
    tcase_add_test(access, test_space_quota_refuses_writes);
    tcase_add_test(access, test_throttling_error_includes_reason);
    tcase_add_test(access, test_oversized_request_or_row_is_refused);
    tcase_add_test(access, test_killed_hbase_gives_errors_not_misses);
    suite_add_tcase(suite, access);
    return suite;
}
