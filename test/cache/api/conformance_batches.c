/* Conformance of transactions, batches and asynchronous calls. */
#include "cache/harness.h"
#include "conformance.h"

#include "support/require.h"

#include <poll.h>
#include <pthread.h>

#define EXECABORT "-EXECABORT Transaction discarded because of previous errors."

static hbr_batch *new_batch(hbr_batch_mode mode, const char *const *commands)
{
    hbr_batch *batch = hbr_batch_new(table, mode);
    for (; *commands; commands++)
        hbr_batch_add(batch, *commands);
    return batch;
}

static void check_batch(hbr_batch *batch, const char *expected)
{
    assert_reply(hbr_cache_run(cache, batch), expected, "a batch");
    hbr_batch_free(batch);
}

#define EXPECT_BATCH(expected, mode, ...) \
    check_batch(new_batch(mode, TEST_ARGS(__VA_ARGS__)), expected)

START_TEST(test_transaction_refuses_second_key)
{
    static const char *const invalid_commands[] = {"GET other", "DEL k other", "DBSIZE", "SELECT 0",
                                                   "GET %q"};
    for (size_t i = 0; i < sizeof invalid_commands / sizeof *invalid_commands; i++) {
        EXPECT("OK", "MULTI");
        EXPECT("QUEUED", "SET k v");
        EXPECT("-ERR *", invalid_commands[i]);
        EXPECT(EXECABORT, "EXEC");
    }
    EXPECT("OK", "MULTI");
    EXPECT("QUEUED", "SET k v");
    assert_failure(hbr_cache_command(cache, "other", "GET k"), HBR_REFUSED, HBR_CAUSE_COMMAND,
                   TEST_ARGS("second table"));
    EXPECT(EXECABORT, "EXEC");
    EXPECT("0", "EXISTS k");
    EXPECT("OK", "MULTI"); /* Closing the cache frees it. */
}
END_TEST

static void *set_outside_transaction(void *unused)
{
    EXPECT("OK", "SET k 10");
    EXPECT("-ERR EXEC without MULTI", "EXEC");
    return unused;
}

START_TEST(test_transaction_belongs_to_its_thread)
{
    pthread_t thread;
    EXPECT("OK", "MULTI");
    EXPECT("QUEUED", "INCR k");
    ck_assert_int_eq(pthread_create(&thread, NULL, set_outside_transaction, NULL), 0);
    pthread_join(thread, NULL);
    EXPECT("[11]", "EXEC");
}
END_TEST

START_TEST(test_atomic_batch_runs_as_transaction)
{
    EXPECT_BATCH("[2 1 -WRONGTYPE*", HBR_BATCH_ATOMIC, "HSET k a 1 b 2", "EXPIRE k 10000",
                 "INCR k");
    EXPECT_BATCH("[1 1 -1 [\"c\" \"3\"]]", HBR_BATCH_ATOMIC, "DEL k", "HSET k c 3", "TTL k",
                 "HGETALL k");
    EXPECT_BATCH("-ERR a transaction acts on one key*", HBR_BATCH_ATOMIC, "DEL k", "DEL other");
    EXPECT_BATCH("-ERR wrong number of arguments*", HBR_BATCH_ATOMIC, "DEL k", "GET");
    EXPECT_BATCH("-ERR an atomic batch cannot hold EXEC", HBR_BATCH_ATOMIC, "DEL k", "EXEC");
    EXPECT_BATCH("-ERR bad conversion*", HBR_BATCH_ATOMIC, "DEL k", "GET %q");
    EXPECT_BATCH("[[\"c\" \"3\"] 1 OK OK 1]", HBR_BATCH_ATOMIC, "HGETALL k", "DEL k", "SET k a",
                 "SET k b IFEQ a", "DELIFEQ k b");
    EXPECT_BATCH("[OK [\"b\" \"b\"] [\"b\"] 2 1]", HBR_BATCH_ATOMIC, "MSET k a k b", "MGET k k",
                 "MGET k", "EXISTS k k", "DEL k k");
    check_batch(hbr_batch_new(table, HBR_BATCH_ATOMIC), "[]");
}
END_TEST

START_TEST(test_pipeline_replies_to_each_command)
{
    EXPECT_BATCH("[OK -ERR the command is empty 1 OK QUEUED [2] OK nil]", HBR_BATCH_PIPELINE,
                 "SET a 1", "", "DBSIZE", "MULTI", "INCR a", "EXEC", "FLUSHDB", "GET a");
    EXPECT_BATCH("-ERR the batch has a MULTI without*", HBR_BATCH_PIPELINE, "SET a 1", "MULTI");
    EXPECT("nil", "GET a");
    check_batch(hbr_batch_new(table, HBR_BATCH_PIPELINE), "[]");

    hbr_batch *batch = new_batch(HBR_BATCH_PIPELINE, TEST_ARGS("INCR a"));
    hbr_batch_timeout(batch, 0);
    assert_reply(hbr_cache_run(cache, batch), "-ERR a batch's timeout*", "a timeout of 0");
    hbr_batch_timeout(batch, INT64_MAX);
    assert_reply(hbr_cache_run(cache, batch), "[1]", "a first run");
    check_batch(batch, "[2]");
}
END_TEST

START_TEST(test_long_batch_keeps_order_after_free)
{
    enum {
        COMMAND_COUNT = 5000
    };
    hbr_reply *replies = NULL;
    hbr_batch *batch = hbr_batch_new(table, HBR_BATCH_PIPELINE);
    for (int i = 0; i < COMMAND_COUNT; i++)
        hbr_batch_add(batch, "INCR n%d", i % 5);
    ck_assert_int_eq(hbr_cache_submit_batch(cache, batch, store_reply, &replies), HBR_OK);
    hbr_batch_free(batch);
    EXPECT("\"1000\"", "GET n4");
    cache_drain(cache);
    for (int i = 0; i < COMMAND_COUNT; i++)
        TEST_REQUIRE(hbr_reply_integer(hbr_reply_at(replies, (size_t)i)) == i / 5 + 1, "reply %d",
                     i);
    hbr_reply_free(replies);
}
END_TEST

START_TEST(test_fd_signals_ready_callbacks)
{
    hbr_reply *replies[2] = {0};
    ck_assert(!hbr_cache_submit(cache, table, store_reply, &replies[0], "SET k %d", 7));
    ck_assert(!hbr_cache_submit(cache, table, store_reply, &replies[1], "NOSUCH"));
    EXPECT("1", "DBSIZE");
    struct pollfd ready = {hbr_cache_fd(cache), POLLIN, 0};
    while (!replies[0] || !replies[1]) {
        ck_assert_int_eq(poll(&ready, 1, 60000), 1);
        hbr_cache_dispatch(cache, 0);
    }
    assert_reply(replies[0], "OK", "SET");
    assert_reply(replies[1], "-ERR unknown command*", "NOSUCH");
}
END_TEST

START_TEST(test_rejected_submit_leaves_transaction_unchanged)
{
    int accepted_count = 0;
    ck_assert(!hbr_cache_submit(cache, table, NULL, NULL, "MULTI"));
    while (hbr_cache_submit(cache, table, NULL, NULL, "INCR n") == HBR_OK)
        accepted_count++;
    ck_assert_int_eq(accepted_count, 99);
    ck_assert_int_eq(hbr_cache_submit(cache, table, NULL, NULL, "EXEC"), HBR_NOT_APPLIED);
    hbr_batch *batch = new_batch(HBR_BATCH_PIPELINE, TEST_ARGS("INCR n"));
    ck_assert_int_eq(hbr_cache_submit_batch(cache, batch, NULL, NULL), HBR_NOT_APPLIED);
    hbr_batch_free(batch);
    cache_drain(cache);
    ck_assert(!hbr_cache_submit(cache, table, NULL, NULL, "EXEC"));
    EXPECT("\"99\"", "GET n");
}
END_TEST

START_TEST(test_close_finishes_accepted_commands)
{
    hbr_reply *reply = NULL;
    ck_assert(!hbr_cache_submit(cache, table, store_reply, &reply, "INCRBY n 5"));
    hbr_cache_close(cache);
    cache = NULL;
    assert_reply(reply, "5", "INCRBY");
    EXPECT("-ERR the cache is not open", "GET n");
}
END_TEST

void conformance_add_batches(TCase *tests)
{
    tcase_add_test(tests, test_transaction_refuses_second_key);
    tcase_add_test(tests, test_transaction_belongs_to_its_thread);
    tcase_add_test(tests, test_atomic_batch_runs_as_transaction);
    tcase_add_test(tests, test_pipeline_replies_to_each_command);
    tcase_add_test(tests, test_long_batch_keeps_order_after_free);
    tcase_add_test(tests, test_fd_signals_ready_callbacks);
    tcase_add_test(tests, test_rejected_submit_leaves_transaction_unchanged);
    tcase_add_test(tests, test_close_finishes_accepted_commands);
}
