/* Creating, altering and dropping tables. */
#include "fixture.h"

#include "support/random.h"

#include <unistd.h>

#define CREATE hbr_op_table_create(table)
#define ALTER hbr_op_table_alter(table)
#define RICH_SCHEMA                                                                                \
    "{\"MUTABILITY\":\"MUTABLE_ALL\",\"owner\":\"caf\xC3\xA9\",\"ColumnSchema\":[{\"name\":\"f\"," \
    "\"VERSIONS\":\"3\",\"BLOCKSIZE\":\"8192\",\"note\":\"x\"},{\"name\":\"g\",\"TTL\":\"900\"}]}"

static void put_test_row(void)
{
    ASSERT_SUCCESS(new_cell_put(S("r"), "f:a", "1"));
    ASSERT_SUCCESS(new_cell_put(S("r"), "g:b", "2"));
}

START_TEST(test_table_is_created_described_listed_and_dropped)
{
    use_new_name();
    ASSERT_STATUS(hbr_op_table_exists(table), HBR_MISSING);
    hbr_op *create = with_family(with_attribute(CREATE, "f", "versions", "3"), "a \"b\",c");
    hbr_op_family_attribute(create, "f", "Compression", "gz");
    hbr_op_family_attribute(create, "f", "TTL", "forever");
    ASSERT_SUCCESS(with_attribute(create, NULL, "\"k\\", "v\n\t}"));
    ASSERT_SUCCESS(hbr_op_table_exists(table));
    ASSERT_ATTRIBUTE("f", "VERSIONS", "3");
    ASSERT_ATTRIBUTE("f", "COMPRESSION", "GZ");
    ASSERT_ATTRIBUTE("a \"b\",c", "VERSIONS", "1");
    ASSERT_ATTRIBUTE(NULL, "\"k\\", "v\n\t}");

    for (int all = 0; all < 2; all++) {
        hbr_op *list = run_successfully(hbr_op_table_list(all ? NULL : "default"));
        ck_assert_ptr_nonnull(hbr_info_find(hbr_op_info(list), table));
        hbr_op_free(list);
    }
    ASSERT_SUCCESS(hbr_op_table_drop(table));
    ASSERT_STATUS(hbr_op_table_exists(table), HBR_MISSING);
    hbr_op *(*const needs_table[])(const char *) = {hbr_op_table_drop, hbr_op_table_describe,
                                                    hbr_op_table_regions, hbr_op_table_alter,
                                                    hbr_op_table_check_search};
    for (size_t i = 0; i < HBR_COUNT(needs_table); i++)
        ASSERT_FAILURE(needs_table[i](table), HBR_REFUSED, HBR_CAUSE_NO_TABLE, "does not exist");
}
END_TEST

START_TEST(test_create_keeps_existing_table)
{
    use_proxy(forbid_writes, NULL, NULL);
    ASSERT_FAILURE(with_family(CREATE, "f"), HBR_REFUSED, HBR_CAUSE_EXISTS, "exists already");
}
END_TEST

static void create_table_concurrently(const struct fault_request *request, struct fault_plan *plan,
                                      void *arg)
{
    (void)plan, (void)arg;
    if (is_schema_write(request))
        create_table(table);
}

START_TEST(test_create_reports_concurrent_creation)
{
    use_new_name();
    use_proxy(create_table_concurrently, NULL, NULL);
    ASSERT_FAILURE(with_family(CREATE, "h"), HBR_UNKNOWN, HBR_CAUSE_EXISTS, "by another client");
    ASSERT_ATTRIBUTE("g", "VERSIONS", "5");
}
END_TEST

START_TEST(test_concurrent_creates_succeed_once)
{
    use_new_name();
    hbr_op *ops[4];
    for (size_t i = 0; i < HBR_COUNT(ops); i++)
        ops[i] = with_family(CREATE, "f");
    run_together(ops, HBR_COUNT(ops));
    int success_count = 0;
    for (size_t i = 0; i < HBR_COUNT(ops); i++) {
        const hbr_error *error = hbr_op_error(ops[i]);
        success_count += error->status == HBR_OK;
        TEST_REQUIRE(error->status == HBR_OK || error->cause == HBR_CAUSE_EXISTS, "%s",
                     error->message);
        hbr_op_free(ops[i]);
    }
    ck_assert_int_eq(success_count, 1);
}
END_TEST

START_TEST(test_alter_keeps_other_attributes)
{
    use_new_table(RICH_SCHEMA);
    put_test_row();
    char *before = get_schema_json();
    hbr_op *alter = with_attribute(with_family(ALTER, "h"), "f", "TTL", "7200");
    ASSERT_SUCCESS(with_attribute(alter, NULL, "MAX_FILESIZE", "4194304"));
    ASSERT_ATTRIBUTE("f", "TTL", "7200");
    ASSERT_ATTRIBUTE("f", "VERSIONS", "3");
    ASSERT_ATTRIBUTE("h", "VERSIONS", "1");
    ASSERT_ATTRIBUTE(NULL, "MAX_FILESIZE", "4194304");
    ASSERT_ATTRIBUTE(NULL, "MUTABILITY", "MUTABLE_ALL");

    alter = with_attribute(without_family(ALTER, "h"), "f", "TTL", NULL);
    ASSERT_SUCCESS(with_attribute(alter, NULL, "MAX_FILESIZE", ""));
    assert_schema_equals(before);
    ASSERT_READ(hbr_op_get(table, S("r")), "f:a=1 g:b=2");

    use_proxy(forbid_writes, NULL, NULL);
    alter = with_attribute(with_family(ALTER, "g"), "f", "versions", "3");
    ASSERT_SUCCESS(with_attribute(with_attribute(alter, NULL, "none", NULL), NULL, "mutability",
                                  "mutable_all"));
}
END_TEST

static const struct {
    const char *family, *name, *value;
    hbr_cause cause;
    const char *message_part;
} INVALID_EDITS[] = {
    {"f", "VERSIONS", "0", HBR_CAUSE_ARGUMENT, "from 1 to"},
    {"f", "VERSIONS", "3x", HBR_CAUSE_ARGUMENT, "an integer"},
    {"f", "VERSIONS", " 3", HBR_CAUSE_ARGUMENT, "an integer"},
    {"f", "ttl", "99999999999999999999", HBR_CAUSE_ARGUMENT, "FOREVER"},
    {"f", "TTL", "-1", HBR_CAUSE_ARGUMENT, "seconds"},
    {"f", "MIN_VERSIONS", "2", HBR_CAUSE_ARGUMENT, "above its VERSIONS"},
    {"f", "BLOCKSIZE", "5", HBR_CAUSE_ARGUMENT, "from 1024"},
    {"f", "COMPRESSION", "ZIP", HBR_CAUSE_ARGUMENT, "one of: NONE GZ"},
    {"f", "COMPRESSION", "brotli", HBR_CAUSE_UNSUPPORTED, "HBase shell"},
    {"f", "IN_MEMORY", "yes", HBR_CAUSE_ARGUMENT, "true false"},
    {"f", "MUTABILITY", "MUTABLE_ALL", HBR_CAUSE_ARGUMENT, "of a table, not"},
    {"f", "NAME", "g", HBR_CAUSE_ARGUMENT, "NAME is a directive"},
    {"f", "", "v", HBR_CAUSE_ARGUMENT, "needs a name"},
    {"f", "k", "\xEE", HBR_CAUSE_ARGUMENT, "UTF-8"},
    {"f", "hbase.hstore.blockingStoreFiles", "x", HBR_CAUSE_UNSUPPORTED, "HBase shell"},
    {"a:b", "TTL", "5", HBR_CAUSE_ARGUMENT, "family's name"},
    {"", "TTL", "5", HBR_CAUSE_ARGUMENT, "family's name"},
    {"\xEE", "TTL", "5", HBR_CAUSE_ARGUMENT, "family's name"},
    {NULL, "VERSIONS", "3", HBR_CAUSE_ARGUMENT, "of a family, not"},
    {NULL, "ColumnSchema", "x", HBR_CAUSE_ARGUMENT, "attribute's name"},
    {NULL, "MAX_FILESIZE", "1", HBR_CAUSE_ARGUMENT, "from 2097152"},
    {NULL, "MEMSTORE_FLUSHSIZE", "9223372036854775807", HBR_CAUSE_ARGUMENT, "to 1099511627776"},
    {NULL, "MUTABILITY", "MUTABLE", HBR_CAUSE_ARGUMENT, "MUTABLE_ALL"},
    {NULL, "SPLIT_POLICY", "no.Such", HBR_CAUSE_UNSUPPORTED, "HBase shell"},
    {NULL, "COPROCESSOR$1", "|no.Such|1|", HBR_CAUSE_UNSUPPORTED, "HBase shell"},
};

START_TEST(test_invalid_alter_sends_no_write)
{
    use_proxy(forbid_writes, NULL, NULL);
    for (size_t i = 0; i < HBR_COUNT(INVALID_EDITS); i++)
        ASSERT_FAILURE(with_attribute(ALTER, INVALID_EDITS[i].family, INVALID_EDITS[i].name,
                                      INVALID_EDITS[i].value),
                       HBR_REFUSED, INVALID_EDITS[i].cause, INVALID_EDITS[i].message_part);
    ASSERT_FAILURE(without_family(ALTER, "h"), HBR_REFUSED, HBR_CAUSE_NO_FAMILY,
                   "no column family 'h'");
    ASSERT_FAILURE(without_family(without_family(ALTER, "f"), "g"), HBR_REFUSED, HBR_CAUSE_ARGUMENT,
                   "at least one");
    ASSERT_FAILURE(with_family(without_family(ALTER, "f"), "f"), HBR_REFUSED, HBR_CAUSE_ARGUMENT,
                   "both");
    ASSERT_FAILURE(CREATE, HBR_REFUSED, HBR_CAUSE_ARGUMENT, "at least one");
    ASSERT_FAILURE(without_family(CREATE, "f"), HBR_REFUSED, HBR_CAUSE_ARGUMENT, "does not apply");
    ASSERT_FAILURE(with_family(hbr_op_get(table, S("r")), "f"), HBR_REFUSED, HBR_CAUSE_ARGUMENT,
                   "does not apply");
    ASSERT_FAILURE(hbr_op_table_drop("hbase:nosuch"), HBR_REFUSED, HBR_CAUSE_ARGUMENT,
                   "HBase's own");
    ASSERT_FAILURE(hbr_op_table_drop("a/schema"), HBR_REFUSED, HBR_CAUSE_ARGUMENT,
                   "not a table name");
    ASSERT_FAILURE(hbr_op_table_drop(NULL), HBR_REFUSED, HBR_CAUSE_ARGUMENT, "not a table name");
    ASSERT_STATUS(with_attribute(with_family(NULL, "f"), NULL, "k", "v"), HBR_NOT_APPLIED);
}
END_TEST

START_TEST(test_rejected_alter_leaves_table_enabled)
{
    use_new_table(RICH_SCHEMA);
    char *before = get_schema_json();
    ASSERT_FAILURE(with_attribute(with_attribute(ALTER, "f", "COMPRESSION", "LZO"), NULL, "k", "v"),
                   HBR_REFUSED, HBR_CAUSE_SERVER, "rejected the changes");
    assert_schema_equals(before);
    ASSERT_FAILURE(
        with_attribute(with_attribute(ALTER, "f", "TTL", "900"), "g", "ENCRYPTION", "none"),
        HBR_UNKNOWN, HBR_CAUSE_SERVER, "some of the changes");
    put_test_row();

    HBASE_RUN_ADMIN("disable", table);
    ASSERT_SUCCESS(hbr_op_table_exists(table));
    ASSERT_FAILURE(with_family(ALTER, "h"), HBR_NOT_APPLIED, HBR_CAUSE_DISABLED, "is disabled");
    ASSERT_FAILURE(with_attribute(ALTER, NULL, "k", "v"), HBR_NOT_APPLIED, HBR_CAUSE_DISABLED,
                   "disabled");
    ASSERT_SUCCESS(hbr_op_table_drop(table));

    ASSERT_FAILURE(with_attribute(CREATE, "f", "COMPRESSION", "LZO"), HBR_REFUSED, HBR_CAUSE_SERVER,
                   "HBase refused");
    ASSERT_STATUS(hbr_op_table_exists(table), HBR_MISSING);
}
END_TEST

START_TEST(test_alter_refuses_binary_attribute)
{
    use_new_table("{\"ColumnSchema\":[{\"name\":\"f\",\"key\":\"\\uFFFD\"}]}");
    use_proxy(forbid_writes, NULL, NULL);
    ASSERT_FAILURE(with_attribute(ALTER, "f", "TTL", "5"), HBR_REFUSED, HBR_CAUSE_UNSUPPORTED,
                   "damage");
    ASSERT_FAILURE(with_attribute(with_family(ALTER, "g"), NULL, "k", "v"), HBR_REFUSED,
                   HBR_CAUSE_UNSUPPORTED, "damage");
}
END_TEST

START_TEST(test_attributes_preserve_any_text)
{
    static const char *const pieces[] = {"\"",
                                         "\\",
                                         "/",
                                         "{",
                                         "}",
                                         ",",
                                         ":",
                                         " ",
                                         "\n",
                                         "\x01",
                                         "%",
                                         "&",
                                         "<",
                                         "=",
                                         "a",
                                         "\xC3\xA9",
                                         "\xF0\x9F\x98\x80"};
    struct test_random random = test_random_create(0);
    char *texts[20];
    use_new_name();
    hbr_op *create = with_family(CREATE, "f");
    for (size_t i = 0; i < HBR_COUNT(texts); i++) {
        const size_t count = HBR_COUNT(pieces);
        texts[i] = test_format("%s%zu%s%s", pieces[test_random_below(&random, count)], i,
                               pieces[test_random_below(&random, count)],
                               pieces[test_random_below(&random, count)]);
        with_attribute(create, i % 2 ? "f" : NULL, texts[i], texts[i]);
    }
    ASSERT_SUCCESS(create);
    ASSERT_SUCCESS(with_attribute(ALTER, NULL, "k", "v"));
    for (size_t i = 0; i < HBR_COUNT(texts); i++) {
        ASSERT_ATTRIBUTE(i % 2 ? "f" : NULL, texts[i], texts[i]);
        free(texts[i]);
    }
}
END_TEST

START_TEST(test_table_accepts_endpoint_name)
{
    free(table);
    table = test_format("%s", TEST_ARGS("version", "namespaces", "status")[_i]);
    const int claim = hbase_lock_table_name(table);
    hbr_op *drop = hbr_op_table_drop(table);
    hbr_client_run(client, drop);
    ASSERT_STATUS(hbr_op_table_exists(table), HBR_MISSING);
    ASSERT_SUCCESS(with_family(CREATE, "f"));
    ASSERT_SUCCESS(hbr_op_table_exists(table));
    ASSERT_ATTRIBUTE("f", "VERSIONS", "1");
    ASSERT_SUCCESS(hbr_op_table_regions(table));
    ASSERT_SUCCESS(drop);
    ASSERT_STATUS(hbr_op_table_exists(table), HBR_MISSING);
    close(claim);
}
END_TEST

START_TEST(test_row_named_schema_keeps_table)
{
    char *before = get_schema_json();
    ASSERT_SUCCESS(new_cell_put(S("schema"), "f:a", "1"));
    ASSERT_READ(hbr_op_get(table, S("schema")), "f:a=1");
    ASSERT_SUCCESS(hbr_op_delete(table, S("schema")));
    ASSERT_READ(hbr_op_get(table, S("schema")), "");
    assert_schema_equals(before);
}
END_TEST

static void assert_attributes_sorted(const hbr_info *info)
{
    size_t count = 0;
    const hbr_attribute *attributes = hbr_info_attributes(info, &count);
    ck_assert_uint_ge(count, 2);
    for (size_t i = 1; i < count; i++)
        ck_assert_str_lt(attributes[i - 1].name, attributes[i].name);
}

START_TEST(test_table_reports_sorted_attributes_and_region_keys)
{
    use_new_table(RICH_SCHEMA);
    hbr_op *schema = run_successfully(hbr_op_table_describe(table));
    assert_attributes_sorted(hbr_op_info(schema));
    assert_attributes_sorted(hbr_info_part(hbr_op_info(schema), 0));
    hbr_op_free(schema);

    put_test_row();
    HBASE_RUN_ADMIN("split", table, "m\\x00\\xEE");
    hbr_op *op = run_successfully(hbr_op_table_regions(table));
    const hbr_info *regions = hbr_op_info(op);
    const hbr_bytes middle = hbr_mem("m\0\xEE", 3);
    ck_assert_uint_eq(hbr_info_count(regions), 2);
    ck_assert_str_eq(hbr_info_get(hbr_info_part(regions, 0), "startKey").data, "");
    ck_assert(hbr_bytes_equal(hbr_info_get(hbr_info_part(regions, 0), "endKey"), middle));
    ck_assert(hbr_bytes_equal(hbr_info_get(hbr_info_part(regions, 1), "startKey"), middle));
    ck_assert_ptr_null(hbr_info_part(regions, 2));
    hbr_op_free(op);
}
END_TEST

START_TEST(test_search_check_reports_each_violation)
{
    use_new_table("{\"ColumnSchema\":[{\"name\":\"f\",\"VERSIONS\":\"2\",\"MIN_VERSIONS\":\"1\"},"
                  "{\"name\":\"g\",\"TTL\":\"60\"},{\"name\":\"h\"}]}");
    static const char *const expected[][3] = {
        {"f", "VERSIONS", "2"}, {"f", "MIN_VERSIONS", "1"}, {"g", "TTL", "60"}};
    hbr_op *check = hbr_op_table_check_search(table);
    ck_assert_int_eq(hbr_client_run(client, check), HBR_CONDITION_FAILED);
    ck_assert_uint_eq(hbr_info_count(hbr_op_info(check)), HBR_COUNT(expected));
    for (size_t i = 0; i < HBR_COUNT(expected); i++) {
        const hbr_info *problem = hbr_info_part(hbr_op_info(check), i);
        ck_assert_str_eq(hbr_info_name(problem).data, expected[i][0]);
        ck_assert_str_eq(hbr_info_get(problem, "attribute").data, expected[i][1]);
        ck_assert_str_eq(hbr_info_get(problem, "value").data, expected[i][2]);
    }
    ASSERT_SUCCESS(without_family(without_family(ALTER, "f"), "g"));
    ck_assert_uint_eq(hbr_info_count(hbr_op_info(run_successfully(check))), 0);
    hbr_op_free(check);
}
END_TEST

START_TEST(test_mutability_restricts_writes)
{
    use_new_table("{\"MUTABILITY\":\"MUTABLE_LATEST\",\"ColumnSchema\":[{\"name\":\"f\"}]}");
    ASSERT_SUCCESS(new_cell_put(S("r"), "f:a", "1"));
    ASSERT_SUCCESS(with_condition(new_cell_put(S("r"), "f:a", "2"), "f:a", "1"));
    ASSERT_FAILURE(new_cell_put_at(S("r"), "f:a", "3", 5), HBR_IMMUTABLE, HBR_CAUSE_UNSUPPORTED,
                   "MUTABLE_ALL");
    ASSERT_FAILURE(with_condition(new_cell_put_at(S("r"), "f:a", "3", 5), "f:a", "2"),
                   HBR_IMMUTABLE, HBR_CAUSE_UNSUPPORTED, "MUTABILITY");
    ASSERT_STATUS(with_up_to(hbr_op_delete(table, S("r")), 5), HBR_IMMUTABLE);

    ASSERT_SUCCESS(with_attribute(ALTER, NULL, "MUTABILITY", "MUTABLE_ALL"));
    ASSERT_SUCCESS(new_cell_put_at(S("s"), "f:a", "3", 5));
    ASSERT_FAILURE(hbr_op_delete_version(table, S("s"), S("f:a"), 5), HBR_IMMUTABLE,
                   HBR_CAUSE_UNSUPPORTED, "single versions");
    ASSERT_SUCCESS(with_up_to(hbr_op_delete(table, S("s")), 5));
}
END_TEST

START_TEST(test_shell_directives_are_refused)
{
    static const char *const names[] = {"SPLITS",      "splits_file",    "NumRegions",
                                        "SPLITALGO",   "METHOD",         "delete",
                                        "NAME",        "METADATA",       "CONFIGURATION",
                                        "coprocessor", "REOPEN_REGIONS", "DEFERRED_LOG_FLUSH",
                                        "SPLITS ",     "{'delete' "};
    use_new_name();
    use_proxy(forbid_writes, NULL, NULL);
    for (size_t i = 0; i < 2 * HBR_COUNT(names); i++) {
        const char *family = i % 2 ? "f" : NULL;
        ASSERT_FAILURE(with_attribute(with_family(CREATE, "f"), family, names[i / 2], "4"),
                       HBR_REFUSED, HBR_CAUSE_ARGUMENT, "directive of HBase shell");
        ASSERT_FAILURE(with_attribute(ALTER, family, names[i / 2], "4"), HBR_REFUSED,
                       HBR_CAUSE_ARGUMENT, "directive of HBase shell");
    }
}
END_TEST

START_TEST(test_alter_removes_stored_directive)
{
    use_new_table("{\"SPLITS\":\"h\",\"ColumnSchema\":[{\"name\":\"f\"}]}");
    ASSERT_SUCCESS(with_attribute(ALTER, NULL, "SPLITS", ""));
    ASSERT_ATTRIBUTE(NULL, "SPLITS", NULL);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("tables");
    TCase *tests = add_row_case(suite, "tables");
    tcase_add_test(tests, test_table_is_created_described_listed_and_dropped);
    tcase_add_test(tests, test_create_keeps_existing_table);
    tcase_add_test(tests, test_create_reports_concurrent_creation);
    tcase_add_test(tests, test_concurrent_creates_succeed_once);
    tcase_add_test(tests, test_alter_keeps_other_attributes);
    tcase_add_test(tests, test_invalid_alter_sends_no_write);
    tcase_add_test(tests, test_rejected_alter_leaves_table_enabled);
    tcase_add_test(tests, test_alter_refuses_binary_attribute);
    tcase_add_test(tests, test_attributes_preserve_any_text);
    tcase_add_loop_test(tests, test_table_accepts_endpoint_name, 0, 3);
    tcase_add_test(tests, test_row_named_schema_keeps_table);
    tcase_add_test(tests, test_shell_directives_are_refused);
    tcase_add_test(tests, test_alter_removes_stored_directive);
    tcase_add_test(tests, test_table_reports_sorted_attributes_and_region_keys);
    tcase_add_test(tests, test_search_check_reports_each_violation);
    tcase_add_test(tests, test_mutability_restricts_writes);
    return suite;
}
