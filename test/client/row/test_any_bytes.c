/* Keys and qualifiers of any bytes address their own cell, and no other. */
#include "fixture.h"

#include "support/hbase.h"
#include "support/random.h"

#include <unistd.h>

enum {
    MAX_KEYS = 4096,
    MAX_KEY_BYTES = 32767
};

/* Keys with special meaning in a URL, and the keys that wrong escaping would address instead. */
static const hbr_bytes SEEDS[] = {
    HBR_LITERAL("schema"),
    HBR_LITERAL("scanner"),
    HBR_LITERAL("multigetx"),
    HBR_LITERAL("a*"),
    HBR_LITERAL("a,b"),
    HBR_LITERAL("a+b"),
    HBR_LITERAL("a;b"),
    HBR_LITERAL("a/b"),
    HBR_LITERAL(".."),
    HBR_LITERAL("%41"),
    HBR_LITERAL("\0"),
    HBR_LITERAL("\xEE"),
    HBR_LITERAL("."),
    HBR_LITERAL("*"),
    HBR_LITERAL("a**"),
    HBR_LITERAL("a*/b"),
    HBR_LITERAL("a?b"),
    HBR_LITERAL("/a"),
    HBR_LITERAL("%"),
    HBR_LITERAL("schema/"),
    HBR_LITERAL("schema;x"),
    HBR_LITERAL("regions"),
    HBR_LITERAL("exists"),
    HBR_LITERAL("cluster"),
    HBR_LITERAL("a\0"),
    HBR_LITERAL(" a "),
    HBR_LITERAL("a\r\n"),
    HBR_LITERAL("{a}"),
    HBR_LITERAL("a/b/1/?m=1"),
    HBR_LITERAL("../x"),
    HBR_LITERAL("\xC3\xA9\xF0\x9F\x98\x80"),
    HBR_LITERAL("\xAD\xE8\x22\xA2\x7B"),
    HBR_LITERAL("\x9A\xE9\x6D\x8A\x07\xAD!"),
    HBR_LITERAL("\xFF\xFF"),
    HBR_LITERAL("a"),
    HBR_LITERAL("b"),
    HBR_LITERAL("A"),
    HBR_LITERAL("x"),
    HBR_LITERAL("a b"),
    HBR_LITERAL("\xEF\xBF\xBD"),
    HBR_LITERAL("YQ"),
};

/* Each row has the column "f:" + its own key, and f:keep. Both hold the key. */
static struct model {
    hbr_bytes keys[MAX_KEYS], columns[MAX_KEYS];
    size_t cells[MAX_KEYS];
    size_t count;
} model;

static size_t find_key_index(hbr_bytes key)
{
    size_t i = 0;
    while (i < model.count && !hbr_bytes_equal(model.keys[i], key))
        i++;
    return i;
}

static void add_key(hbr_bytes key)
{
    if (find_key_index(key) < model.count)
        return;
    char *column = malloc(key.size + 2);
    memcpy(mempcpy(column, "f:", 2), key.data, key.size);
    model.columns[model.count] = hbr_mem(column, key.size + 2);
    model.keys[model.count++] = hbr_mem(column + 2, key.size);
}

/* HBREST_TEST_KEYS sets how many random keys join the seeds. */
static void choose_keys(size_t seed_count, size_t random_key_count, uint64_t stream)
{
    const char *configured_count = getenv("HBREST_TEST_KEYS");
    struct test_random random = test_random_create(stream);
    for (size_t i = 0; i < seed_count; i++)
        add_key(SEEDS[i]);
    for (size_t i = configured_count && random_key_count ? strtoul(configured_count, NULL, 10)
                                                         : random_key_count;
         i; i--) {
        char key[12];
        const size_t size = 1 + test_random_below(&random, test_random_one_in(&random, 2) ? 3 : 12);
        test_random_edge_case_bytes(&random, key, size);
        add_key(hbr_mem(key, size));
    }
}

static void assert_row(size_t index, const hbr_row *row, size_t expected)
{
    size_t count = 0;
    const hbr_cell *cells = hbr_row_cells(row, &count);
    TEST_REQUIRE(count == expected, "key %zu has %zu cells, not %zu", index, count, expected);
    TEST_REQUIRE(!row || hbr_bytes_equal(hbr_row_key(row), model.keys[index]), "key %zu", index);
    for (size_t i = 0; i < count; i++)
        TEST_REQUIRE(hbr_bytes_equal(cells[i].value, model.keys[index]), "value of key %zu", index);
    TEST_REQUIRE(!row || !hbr_row_find(row, model.columns[index]) == (model.cells[index] < 2),
                 "column of key %zu", index);
}

static void assert_multiget(const char *name)
{
    hbr_op *all = hbr_op_multiget(name, model.keys, model.count);
    hbr_client_run(client, all);
    ASSERT_OUTCOME(all, HBR_OK);
    for (size_t i = 0; i < model.count; i++)
        assert_row(i, hbr_op_row_at(all, i), model.cells[i]);
    hbr_op_free(all);
}

static void assert_gets(const char *name)
{
    static hbr_op *gets[MAX_KEYS];
    for (size_t i = 0; i < model.count; i++) {
        gets[i] = hbr_op_get(name, model.keys[i]);
        hbr_op_column(gets[i], model.columns[i]);
    }
    run_together(gets, model.count);
    for (size_t i = 0; i < model.count; i++) {
        ASSERT_OUTCOME(gets[i], model.cells[i] == 2 ? HBR_OK : HBR_MISSING);
        assert_row(i, hbr_op_row(gets[i]), model.cells[i] == 2);
        hbr_op_free(gets[i]);
    }
}

static void assert_scan(const char *name)
{
    size_t remaining_count = 0;
    for (size_t i = 0; i < model.count; i++)
        remaining_count += model.cells[i] > 0;
    hbr_scan *scan = hbr_scan_new(client, name);
    for (const hbr_row *row = NULL; hbr_scan_next(scan, &row) == HBR_OK; remaining_count--) {
        const size_t index = find_key_index(hbr_row_key(row));
        TEST_REQUIRE(index < model.count, "the table has an unexpected row");
        assert_row(index, row, model.cells[index]);
    }
    TEST_REQUIRE(hbr_scan_error(scan)->status == HBR_MISSING && !remaining_count,
                 "%zu rows are missing: %s", remaining_count, hbr_scan_error(scan)->message);
    hbr_scan_free(scan);
}

static void assert_table(const char *name)
{
    assert_multiget(name);
    assert_gets(name);
    assert_scan(name);
}

static void fill_table(const char *name)
{
    hbr_op *batch = hbr_op_batch();
    for (size_t i = 0; i < model.count; i++) {
        hbr_op *put = hbr_op_put(name, model.keys[i]);
        hbr_op_cell(put, model.columns[i], model.keys[i]);
        hbr_op_cell(put, S("f:keep"), model.keys[i]);
        hbr_op_batch_take(batch, put);
        model.cells[i] = 2;
    }
    ASSERT_SUCCESS(batch);
}

/* In every row, or a random half, deletes the column if it exists and otherwise the row. */
static void delete_cells(const char *name, struct test_random *random, bool all)
{
    hbr_op *batch = hbr_op_batch();
    for (size_t i = 0; i < model.count; i++) {
        if (!model.cells[i] || (!all && test_random_one_in(random, 2)))
            continue;
        hbr_op *delete = hbr_op_delete(name, model.keys[i]);
        if (--model.cells[i])
            hbr_op_column(delete, model.columns[i]);
        else if (test_random_one_in(random, 2))
            hbr_op_column(delete, S("f"));
        if (test_random_one_in(random, 2))
            hbr_op_up_to(delete, HBR_LATEST - 1);
        hbr_op_batch_take(batch, delete);
    }
    ASSERT_SUCCESS(batch);
}

static void run_scenario(const char *name, uint64_t stream)
{
    struct test_random random = test_random_create(stream);
    fill_table(name);
    assert_table(name);
    for (int iteration = 0; iteration < 4; iteration++) {
        delete_cells(name, &random, iteration >= 2);
        assert_table(name);
    }
}

START_TEST(test_any_key_and_qualifier_address_own_cell)
{
    choose_keys(HBR_COUNT(SEEDS), 30, 1);
    const hbr_bytes sentinel_row = S("schema");
    ASSERT_SUCCESS(new_cell_put(sentinel_row, "f:a", "untouched"));
    char *name = test_make_unique_name("bytes");
    create_table(name);
    run_scenario(name, 2);
    ASSERT_READ(hbr_op_get(table, sentinel_row), "f:a=untouched");
    free(name);
}
END_TEST

/* The row is named like an empty namespace, which DELETE /namespaces/ROW would drop. */
START_TEST(test_table_named_like_endpoint_works)
{
    const char *name = TEST_ARGS("version", "namespaces", "status")[_i];
    const int lock_fd = hbase_lock_table_name(name);
    char *namespace_name = test_make_unique_name("namespace");
    char *namespace_url = test_format("/namespaces/%s", namespace_name);
    char *schema_url = test_format("/default:%s/schema", name);
    ck_assert_int_eq(test_send_gateway_request("POST", namespace_url, "{}", NULL), 201);
    test_send_gateway_request("DELETE", schema_url, NULL, NULL);
    create_table(name);
    choose_keys(4, 0, 0);
    add_key(S(namespace_name));
    add_key(S("cluster"));
    add_key(S("rest"));
    run_scenario(name, 3);
    ck_assert_int_eq(test_send_gateway_request("DELETE", namespace_url, NULL, NULL), 200);
    close(lock_fd);
    free(schema_url);
    free(namespace_url);
    free(namespace_name);
}
END_TEST

START_TEST(test_key_size_limit_is_enforced)
{
    static char key[MAX_KEY_BYTES + 1];
    memset(key, "k%\xEE"[_i], sizeof key);
    const hbr_bytes row = hbr_mem(key, MAX_KEY_BYTES), shorter = hbr_mem(key, MAX_KEY_BYTES - 1);
    ASSERT_SUCCESS(new_cell_put(shorter, "f:a", "shorter"));
    ASSERT_READ(hbr_op_get(table, row), "");
    ASSERT_SUCCESS(new_cell_put(row, "f:a", "1"));
    ASSERT_READ(hbr_op_get(table, row), "f:a=1");
    ASSERT_SUCCESS(hbr_op_delete(table, row));
    ASSERT_READ(hbr_op_get(table, row), "");
    ASSERT_READ(hbr_op_get(table, shorter), "f:a=shorter");
    ASSERT_FAILURE(hbr_op_get(table, hbr_mem(key, sizeof key)), HBR_REFUSED, HBR_CAUSE_LIMIT,
                   "32767");
    ASSERT_FAILURE(hbr_op_delete(table, S("")), HBR_REFUSED, HBR_CAUSE_ARGUMENT, "row key");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("any bytes");
    TCase *keys = add_row_case(suite, "keys");
    tcase_add_test(keys, test_any_key_and_qualifier_address_own_cell);
    tcase_add_loop_test(keys, test_table_named_like_endpoint_works, 0, 3);
    tcase_add_loop_test(keys, test_key_size_limit_is_enforced, 0, 3);
    return suite;
}
