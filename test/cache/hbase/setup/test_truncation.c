/* A table that is dropped and created again while a handle, which knows the old one, writes. */
#include "cache/hbase/fixture.h"

static void drop_table(const char *table)
{
    char *target = test_format("/%s/schema", table);
    ck_assert_int_eq(test_send_gateway_request("DELETE", target, NULL, NULL), 200);
    free(target);
}

/* Does what `truncate` does in HBase shell. */
static void truncate_table(const char *table)
{
    char *target = test_format("/%s/schema", table), *schema = NULL;
    ck_assert_int_eq(test_send_gateway_request("GET", target, NULL, &schema), 200);
    drop_table(table);
    ck_assert_int_eq(test_send_gateway_request("PUT", target, schema, NULL), 201);
    free(schema);
    free(target);
}

static void write_keys(cache_fixture fixture)
{
    EXPECT(fixture, "OK", "SET string v");
    EXPECT(fixture, "2", "HSET hash a 1 b 2");
    EXPECT(fixture, "1", "HDEL hash b");
    EXPECT(fixture, "OK", "SET deleted v");
    EXPECT(fixture, "1", "DEL deleted");
}

static void assert_keys(cache_fixture fixture)
{
    EXPECT(fixture, "[hash string]", "KEYS *");
    EXPECT(fixture, "v", "GET string");
    EXPECT(fixture, "[a 1]", "HGETALL hash");
}

START_TEST(test_create_restores_truncated_table)
{
    char *table = test_make_unique_name("truncated");
    const cache_fixture old = fixture_open(NULL, table, NULL),
                        new = fixture_open(NULL, table, NULL);
    hbr_error error;
    ck_assert_int_eq(hbr_cache_create(old.cache, table, 600, 0, NULL), HBR_OK);
    EXPECT(old, "OK", "SET before v");
    truncate_table(table);
    write_keys(old);

    ck_assert_int_eq(hbr_cache_create(new.cache, table, 0, 0, &error), HBR_REFUSED);
    ck_assert_ptr_nonnull(strstr(error.message, "with --max-ttl 600"));
    ck_assert_msg(!hbr_cache_create(new.cache, table, 600, 0, &error), "%s", error.message);
    assert_keys(new);
    fixture_close(new);
    fixture_close(old);
    free(table);
}
END_TEST

START_TEST(test_adopt_restores_truncated_table_without_foreign_rows)
{
    char *table = test_create_table("truncated", "info", 1);
    const cache_fixture old = fixture_open(NULL, table, NULL),
                        new = fixture_open(NULL, table, NULL);
    hbr_error error;
    ck_assert_int_eq(hbr_cache_adopt(old.cache, table, "info", 0, NULL, NULL, NULL, NULL), HBR_OK);
    EXPECT(old, "OK", "SET before v");
    truncate_table(table);
    write_keys(old);

    put_raw_cell(table, "foreign", "info:a", hbr_str("1"), HBR_LATEST);
    ck_assert_int_eq(hbr_cache_adopt(new.cache, table, "info", 0, NULL, NULL, NULL, NULL),
                     HBR_REFUSED);
    char *target = test_format("/%s/foreign", table);
    ck_assert_int_eq(test_send_gateway_request("DELETE", target, NULL, NULL), 200);
    ck_assert_msg(!hbr_cache_adopt(new.cache, table, "info", 0, NULL, NULL, NULL, &error), "%s",
                  error.message);
    assert_keys(new);
    fixture_close(new);
    fixture_close(old);
    free(target);
    free(table);
}
END_TEST

START_TEST(test_old_handles_keys_obey_new_max_ttl)
{
    const cache_fixture old = fixture_create(TEST_PLAIN), new = fixture_open(NULL, old.table, NULL);
    EXPECT(old, "OK", "SET before v");
    drop_table(old.table);
    ck_assert_int_eq(hbr_cache_create(new.cache, new.table, 2, 0, NULL), HBR_OK);
    write_keys(old);
    EXPECT(old, "OK", "SET long v EX 600");
    hbr_reply *ttl = hbr_cache_command(new.cache, new.table, "PTTL long");
    ck_assert(hbr_reply_integer(ttl) != -1 && hbr_reply_integer(ttl) <= 2000);
    hbr_reply_free(ttl);

    test_sleep_ms(2100);
    EXPECT(new, "0", "DBSIZE");
    EXPECT(new, "[0 []]", "SCAN 0 TYPE hash");
    EXPECT(new, "0", "EXISTS string hash long");
    EXPECT(old, "0", "EXISTS string hash long");
    fixture_close(new);
    fixture_close(old);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("truncation");
    tcase_add_test(tests, test_create_restores_truncated_table);
    tcase_add_test(tests, test_adopt_restores_truncated_table_without_foreign_rows);
    tcase_add_test(tests, test_old_handles_keys_obey_new_max_ttl);
    Suite *suite = suite_create("truncation");
    suite_add_tcase(suite, tests);
    return suite;
}
