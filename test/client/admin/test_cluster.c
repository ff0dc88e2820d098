/* Namespaces, versions and status, and unexpected responses to administrative requests. */
#include "fixture.h"

#define JSON "Content-Type: application/json\r\n"
#define TEXT "Content-Type: text/plain\r\n"

START_TEST(test_namespace_is_created_altered_and_dropped)
{
    char *name_space = test_make_unique_name("admin");
    char *qualified_table = test_format("%s:tables", name_space);
    hbr_op *(*const constructors[])(const char *) = {hbr_op_namespace_describe,
                                                     hbr_op_namespace_alter, hbr_op_namespace_drop,
                                                     hbr_op_table_list};
    for (size_t i = 0; i < HBR_COUNT(constructors); i++) {
        ASSERT_FAILURE(constructors[i](name_space), HBR_REFUSED, HBR_CAUSE_NO_TABLE,
                       "does not exist");
        ASSERT_FAILURE(constructors[i]("a/b"), HBR_REFUSED, HBR_CAUSE_ARGUMENT, "namespace's name");
    }
    ASSERT_FAILURE(with_family(hbr_op_table_create(qualified_table), "f"), HBR_REFUSED,
                   HBR_CAUSE_NO_TABLE, "namespace create");

    ASSERT_SUCCESS(hbr_op_namespace_create(name_space));
    ASSERT_FAILURE(hbr_op_namespace_create(name_space), HBR_REFUSED, HBR_CAUSE_EXISTS,
                   "exists already");
    hbr_op *alter = with_attribute(hbr_op_namespace_alter(name_space), NULL, "name", "kept");
    ASSERT_SUCCESS(with_attribute(alter, NULL, "gone", "1"));
    alter = with_attribute(hbr_op_namespace_alter(name_space), NULL,
                           "hbase.namespace.quota.maxtables", "1");
    ASSERT_SUCCESS(with_attribute(alter, NULL, "gone", NULL));
    hbr_op *op = run_successfully(hbr_op_namespace_describe(name_space));
    size_t count = 0;
    ck_assert_ptr_nonnull(hbr_info_attributes(hbr_op_info(op), &count));
    ck_assert_uint_eq(count, 2);
    ck_assert_str_eq(hbr_info_name(hbr_op_info(op)).data, name_space);
    ck_assert_str_eq(hbr_info_get(hbr_op_info(op), "name").data, "kept");
    hbr_op_free(op);

    op = run_successfully(hbr_op_table_list(name_space));
    ck_assert_uint_eq(hbr_info_count(hbr_op_info(op)), 0);
    ASSERT_SUCCESS(with_family(hbr_op_table_create(qualified_table), "f"));
    ck_assert_str_eq(hbr_info_name(hbr_info_part(hbr_op_info(run_successfully(op)), 0)).data,
                     qualified_table);
    ASSERT_FAILURE(hbr_op_namespace_drop(name_space), HBR_REFUSED, HBR_CAUSE_EXISTS,
                   "still has tables");
    ASSERT_SUCCESS(hbr_op_table_drop(qualified_table));
    ASSERT_SUCCESS(hbr_op_namespace_drop(name_space));
    ck_assert_int_eq(hbr_client_run(client, op), HBR_REFUSED);
    ck_assert_ptr_null(hbr_op_info(op));
    hbr_op_free(op);
    ASSERT_FAILURE(hbr_op_namespace_drop("default"), HBR_REFUSED, HBR_CAUSE_SERVER, "Reserved");
    free(qualified_table);
    free(name_space);
}
END_TEST

START_TEST(test_cluster_reports_versions_and_status)
{
    hbr_op *gateway = hbr_op_gateway_version();
    hbr_op *cluster = hbr_op_cluster_version();
    hbr_op *status = hbr_op_cluster_status();
    hbr_op *ops[] = {gateway, cluster, status};
    ck_assert_ptr_null(hbr_op_info(status));
    run_together(ops, HBR_COUNT(ops));
    ck_assert_str_eq(hbr_info_get(hbr_op_info(gateway), "REST").data, "0.0.3");
    ck_assert_int_eq(hbr_info_get(hbr_op_info(cluster), "Version").data[1], '.');
    ck_assert_uint_eq(hbr_info_count(hbr_op_info(status)), 1);
    const hbr_info *server = hbr_info_part(hbr_op_info(status), 0);
    ck_assert_str_eq(hbr_info_get(server, "state").data, "live");
    ck_assert_ptr_nonnull(hbr_info_get(hbr_info_find(server, "hbase:meta,,1"), "stores").data);
    for (size_t i = 0; i < HBR_COUNT(ops); i++)
        hbr_op_free(ops[i]);
}
END_TEST

/* Replaces the response to one request. `status` 0 drops the request, and -1 never responds. */
typedef struct response_override {
    const char *method, *path_suffix;
    int status;
    const char *headers, *body;
    unsigned delay_ms;
} response_override;

static void override_response(const struct fault_request *request, struct fault_plan *plan,
                              void *context)
{
    const response_override *override = context;
    const char *path_suffix = strrchr(request->target, '/');
    if (strcmp(request->method, override->method) != 0 ||
        strcmp(path_suffix, override->path_suffix) != 0)
        return;
    plan->action = override->status ? FAULT_HANG : FAULT_DROP_REQUEST;
    plan->delay_ms = override->delay_ms;
    if (override->status > 0)
        fault_set_response(plan, override->status, override->headers, override->body);
}

static void use_override(response_override override, const char *const *settings)
{
    static response_override current;
    use_client(test_get_gateway_url(), NULL);
    current = override;
    use_proxy(override_response, &current, settings);
}

START_TEST(test_status_lists_dead_servers)
{
    use_override(
        (response_override){
            "GET", "/cluster", 200, JSON,
            "{\"LiveNodes\":[{\"name\":\"a:1\"}],\"DeadNodes\":[\"b,1,2\"],\"x\":0.1}", 0},
        NULL);
    hbr_op *op = run_successfully(hbr_op_cluster_status());
    ck_assert_str_eq(hbr_info_get(hbr_op_info(op), "x").data, "0.1");
    ck_assert_str_eq(hbr_info_get(hbr_info_find(hbr_op_info(op), "a:1"), "state").data, "live");
    ck_assert_str_eq(hbr_info_get(hbr_info_find(hbr_op_info(op), "b,1,2"), "state").data, "dead");
    hbr_op_free(op);
}
END_TEST

static hbr_op *new_family_alter(void)
{
    return with_family(hbr_op_table_alter(table), "h");
}

static hbr_op *new_table_alter(void)
{
    return with_attribute(hbr_op_table_alter(table), NULL, "k", "v");
}

static void assert_protocol_error(const char *path_suffix, const char *body, hbr_op *op)
{
    use_override((response_override){"GET", path_suffix, 200, JSON, body, 0}, NULL);
    ASSERT_FAILURE(op, HBR_NOT_APPLIED, HBR_CAUSE_PROTOCOL, "not an HBase REST gateway's");
}

START_TEST(test_unexpected_response_fails_query)
{
    static const char *const bodies[] = {"", "{}", "[]", "{\"table\":[", "{\"error\":\"log in\"}"};
    const char *body = bodies[_i];
    assert_protocol_error("/", body, hbr_op_table_list(NULL));
    assert_protocol_error("/namespaces", body, hbr_op_namespace_list());
    assert_protocol_error("/namespaces", body, hbr_op_namespace_describe("default"));
    assert_protocol_error("/default", body, hbr_op_namespace_describe("default"));
    assert_protocol_error("/default", body, hbr_op_namespace_alter("default"));
    assert_protocol_error("/cluster", body, hbr_op_cluster_version());
    assert_protocol_error("/cluster", body, hbr_op_cluster_status());
    assert_protocol_error("/regions", body, hbr_op_table_regions(table));
    assert_protocol_error("/schema", body, hbr_op_table_describe(table));
    assert_protocol_error("/schema", body, hbr_op_table_check_search(table));
    assert_protocol_error("/schema", body, new_table_alter());
}
END_TEST

START_TEST(test_unexpected_member_type_fails_query)
{
    assert_protocol_error("/", "{\"table\":[{}]}", hbr_op_table_list(NULL));
    assert_protocol_error("/", "{\"table\":7}", hbr_op_table_list(NULL));
    assert_protocol_error("/namespaces", "{\"Namespace\":[7]}", hbr_op_namespace_list());
    assert_protocol_error("/regions", "{\"Region\":[{\"endKey\":\"!\"}]}",
                          hbr_op_table_regions(table));
    assert_protocol_error("/schema", "{\"ColumnSchema\":[{\"name\":7}]}", new_family_alter());
    assert_protocol_error("/exists", "{}", with_family(hbr_op_table_create(table), "f"));
}
END_TEST

START_TEST(test_write_without_clear_response_is_unknown)
{
    use_override((response_override){.method = "DELETE", .path_suffix = "/schema"}, NULL);
    ASSERT_STATUS(hbr_op_table_drop(table), HBR_UNKNOWN);
    use_override((response_override){.method = "POST", .path_suffix = "/schema"}, NULL);
    ASSERT_STATUS(new_family_alter(), HBR_UNKNOWN);
    use_override((response_override){"POST", "/schema", 201, "", "", 0}, NULL);
    ASSERT_FAILURE(new_family_alter(), HBR_UNKNOWN, HBR_CAUSE_NO_TABLE, "recreated it");
    use_override((response_override){"PUT", "/schema", 503, TEXT,
                                     "Unavailable\r\nDoNotRetryIOException\r\n", 0},
                 NULL);
    ASSERT_FAILURE(new_table_alter(), HBR_UNKNOWN, HBR_CAUSE_SERVER, "left disabled");
    use_override((response_override){"PUT", "/schema", 403, TEXT, "Forbidden\r\n", 0}, NULL);
    ASSERT_FAILURE(new_table_alter(), HBR_REFUSED, HBR_CAUSE_DENIED, "read-only");
    use_override((response_override){"POST", "/n", 403, TEXT, "Forbidden\r\n", 0}, NULL);
    ASSERT_FAILURE(hbr_op_namespace_create("n"), HBR_REFUSED, HBR_CAUSE_DENIED, "read-only");
}
END_TEST

START_TEST(test_writes_use_admin_timeout)
{
    use_override((response_override){"DELETE", "/schema", 200, "", "", 400},
                 TEST_ARGS("timeout", "0.2"));
    ASSERT_SUCCESS(hbr_op_table_drop(table));
    use_override((response_override){.method = "DELETE", .path_suffix = "/schema", .status = -1},
                 TEST_ARGS("admin_timeout", "1"));
    ASSERT_SUCCESS(hbr_op_table_exists(table));
    ASSERT_FAILURE(hbr_op_table_drop(table), HBR_UNKNOWN, HBR_CAUSE_TIMEOUT, "1000 ms");
    ASSERT_FAILURE(with_timeout(hbr_op_table_drop(table), 700), HBR_UNKNOWN, HBR_CAUSE_TIMEOUT,
                   "700 ms");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("cluster");
    TCase *tests = add_row_case(suite, "cluster");
    tcase_add_test(tests, test_namespace_is_created_altered_and_dropped);
    tcase_add_test(tests, test_cluster_reports_versions_and_status);
    tcase_add_test(tests, test_status_lists_dead_servers);
    tcase_add_loop_test(tests, test_unexpected_response_fails_query, 0, 5);
    tcase_add_test(tests, test_unexpected_member_type_fails_query);
    tcase_add_test(tests, test_write_without_clear_response_is_unknown);
    tcase_add_test(tests, test_writes_use_admin_timeout);
    return suite;
}
