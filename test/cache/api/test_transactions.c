/* The size limit of transactions and atomic batches, and which table names they treat as equal. */
#include "support/cache_table.h"
#include "support/gateway.h"
#include "support/heap.h"
#include "support/main.h"
#include "support/require.h"
#include "support/text.h"

#include <hbrest/hbrest.h>

enum {
    /* By the rule in cache.h, for INCR k. */
    MAX_INCREMENTS = HBR_MAX_COMMAND / (128 + 2 * sizeof(hbr_bytes) + sizeof "INCRk" - 1),
    MAX_RETAINED_BYTES = 64 * 1024
};

static const hbr_bytes INCREMENT[] = {{"INCR", 4}, {"k", 1}};
static hbr_cache *cache;
static char *table;

static void create_table(void)
{
    table = test_create_cache_table("transactions", TEST_PLAIN);
}

static void open_cache(void)
{
    hbr_options *options = hbr_options_new();
    ck_assert_int_eq(hbr_options_set(options, "timeout", "60", NULL), HBR_OK);
    ck_assert_int_eq(hbr_cache_open(&cache, test_get_gateway_url(), options, NULL), HBR_OK);
    hbr_options_free(options);
}

static void close_cache(void)
{
    hbr_cache_close(cache);
}

static void assert_reply_prefix(hbr_reply *reply, const char *expected)
{
    TEST_REQUIRE(strncmp(hbr_reply_text(reply), expected, strlen(expected)) == 0,
                 "expected '%s', got '%s'", expected, hbr_reply_text(reply));
    hbr_reply_free(reply);
}

static void queue_increments(size_t count, const char *expected)
{
    for (size_t i = 0; i < count; i++)
        assert_reply_prefix(hbr_cache_command_argv(cache, table, 2, INCREMENT), expected);
}

START_TEST(test_transaction_over_limit_aborts_and_frees_memory)
{
    const size_t baseline = test_get_heap_bytes();
    assert_reply_prefix(hbr_cache_command(cache, table, "MULTI"), "OK");
    queue_increments(MAX_INCREMENTS, "QUEUED");
    ck_assert_uint_le(test_get_heap_bytes(), baseline + HBR_MAX_COMMAND);
    queue_increments(1, "ERR a transaction of");
    queue_increments(10000, "QUEUED");
    ck_assert_uint_le(test_get_heap_bytes(), baseline + MAX_RETAINED_BYTES);
    assert_reply_prefix(hbr_cache_command(cache, table, "EXEC"), "EXECABORT");
}
END_TEST

START_TEST(test_atomic_batch_over_limit_fails_and_frees_memory)
{
    const size_t baseline = test_get_heap_bytes();
    hbr_batch *batch = hbr_batch_new(table, HBR_BATCH_ATOMIC);
    for (size_t i = 0; i < MAX_INCREMENTS + 10000; i++)
        hbr_batch_add_argv(batch, 2, INCREMENT);
    hbr_batch_add_argv(batch, 0, NULL);
    ck_assert_uint_le(test_get_heap_bytes(), baseline + MAX_RETAINED_BYTES);
    hbr_reply *reply = hbr_cache_run(cache, batch);
    ck_assert_int_eq(hbr_reply_cause(reply), HBR_CAUSE_LIMIT);
    assert_reply_prefix(reply, "ERR a transaction of");
    hbr_batch_free(batch);
}
END_TEST

START_TEST(test_transaction_accepts_default_namespace_alias)
{
    char *qualified = test_format("default:%s", table);
    assert_reply_prefix(hbr_cache_command(cache, table, "MULTI"), "OK");
    assert_reply_prefix(hbr_cache_command(cache, qualified, "INCR n"), "QUEUED");
    assert_reply_prefix(hbr_cache_command(cache, table, "INCR n"), "QUEUED");
    hbr_reply *replies = hbr_cache_command(cache, table, "EXEC");
    ck_assert_int_eq(hbr_reply_integer(hbr_reply_at(replies, 1)), 2);
    hbr_reply_free(replies);
    free(qualified);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("transactions");
    TCase *tests = tcase_create("transactions");
    tcase_add_unchecked_fixture(tests, create_table, NULL);
    tcase_add_checked_fixture(tests, open_cache, close_cache);
    tcase_add_test(tests, test_transaction_over_limit_aborts_and_frees_memory);
    tcase_add_test(tests, test_atomic_batch_over_limit_fails_and_frees_memory);
    tcase_add_test(tests, test_transaction_accepts_default_namespace_alias);
    suite_add_tcase(suite, tests);
    return suite;
}
