/* Conformance of single commands. */
#include "cache/differential.h"
#include "cache/harness.h"
#include "cache/oracle.h"
#include "conformance.h"

#include "support/require.h"

#include <time.h>

#define WRONGTYPE "-WRONGTYPE Operation against a key holding the wrong kind of value"

START_TEST(test_random_commands_match_redis)
{
    struct script script = {.random = test_random_create((uint64_t)_i), .table_commands = true};
    oracle_start();
    for (size_t remaining = differential_scale_count(2); remaining; remaining--)
        differential_run_script(&script, 50, (enum delivery)_i);
    oracle_stop();
    script_release(&script);
}
END_TEST

START_TEST(test_overwritten_value_stays_hidden_after_expiry)
{
    EXPECT("OK", "SET k old");
    EXPECT("OK", "SET k new PX 50");
    wait_for_expiry(hbr_str("k"));
    EXPECT("nil", "GET k");
    EXPECT("1", "INCR k");
    EXPECT("-1", "TTL k");
}
END_TEST

START_TEST(test_hash_expires_with_all_fields)
{
    EXPECT("2", "HSET h a 1 b 2");
    EXPECT("1", "EXPIRE h 10000");
    EXPECT("1", "HSET h c 3");
    ck_assert_int_gt(take_integer_reply(COMMAND("TTL h")), 9000);
    EXPECT("1", "PEXPIRE h 50");
    wait_for_expiry(hbr_str("h"));
    EXPECT("[nil nil nil]", "HMGET h a b c");
    EXPECT("1", "HSET h b 4");
    EXPECT("[\"b\" \"4\"]", "HGETALL h");
    EXPECT("-1", "TTL h");
}
END_TEST

/* The server shares this machine's clock, and the cache learns its time within one call. */
START_TEST(test_key_expires_on_time)
{
    EXPECT("OK", "SET k v PX 400");
    const int64_t expire_at = take_integer_reply(COMMAND("PEXPIRETIME k"));
    wait_for_expiry(hbr_str("k"));
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (expire_at != -2)
        ck_assert_int_lt(llabs(now.tv_sec * 1000 + now.tv_nsec / 1000000 - expire_at), 5000);
    EXPECT("0", "DBSIZE");
}
END_TEST

static void assert_condition_failed(hbr_reply *reply, const char *expected)
{
    ck_assert(hbr_reply_condition_failed(reply));
    assert_reply(reply, expected, "a condition");
}

START_TEST(test_lock_commands_compare_value)
{
    assert_condition_failed(COMMAND("SET k v IFEQ %s", ""), "nil");
    assert_condition_failed(COMMAND("DELIFEQ k %s", ""), "0");
    EXPECT("OK", "SET k %b", "a\0", (size_t)2);
    assert_condition_failed(COMMAND("SET k v IFEQ a"), "nil");
    EXPECT("OK", "SET k b ifeq %b PXAT 20000000000123", "a\0", (size_t)2);
    EXPECT("\"b\"", "SET k c IFEQ b GET KEEPTTL");
    EXPECT("20000000000123", "PEXPIRETIME k");
    EXPECT("\"c\"", "SET k d IFEQ b GET");
    EXPECT("-ERR syntax error", "SET k d IFEQ c NX");
    EXPECT("-ERR syntax error", "SET k d IFEQ c XX");
    EXPECT("-ERR syntax error", "SET k d IFNE x");
    EXPECT("-ERR syntax error", "SET k d IFEQ");
    EXPECT("-ERR invalid expire time in 'set' command", "SET k d IFEQ c EX 0");
    assert_condition_failed(COMMAND("DELIFEQ k d"), "0");
    EXPECT("1", "DELIFEQ k c");
    EXPECT("1", "HSET k f v");
    EXPECT("-ERR syntax error", "HSCAN k 0 NOVALUES");
    EXPECT(WRONGTYPE, "SET k v IFEQ v");
    EXPECT(WRONGTYPE, "DELIFEQ k v");
    assert_condition_failed(COMMAND("SETNX k v"), "0");
    assert_condition_failed(COMMAND("HSETNX k f v"), "0");
}
END_TEST

enum {
    NAME_COUNT = 600 /* More than Redis keeps in a hash's compact form, which it returns whole. */
};

/* Iterates with SCAN, or with HSCAN if `is_hash`, and returns the number of distinct names. */
static int count_scanned_names(bool is_hash, const char *pattern)
{
    bool seen[NAME_COUNT] = {0};
    int count = 0;
    char cursor[64] = "0";
    do {
        hbr_reply *page = COMMAND(is_hash ? "HSCAN h %s MATCH %s COUNT 70"
                                          : "SCAN %s MATCH %s COUNT 70 TYPE string",
                                  cursor, pattern);
        TEST_REQUIRE(hbr_reply_count(page) == 2, "%s", hbr_reply_text(page));
        const hbr_reply *items = hbr_reply_at(page, 1);
        /* COUNT is a hint, and a gateway of HBase 2.4 returns the whole hash. */
        ck_assert(is_hash || hbr_reply_count(items) < NAME_COUNT);
        for (size_t i = 0; i < hbr_reply_count(items); i += is_hash ? 2 : 1) {
            const long number = strtol(hbr_reply_text(hbr_reply_at(items, i)) + 4, NULL, 10);
            count += !seen[number];
            seen[number] = true;
        }
        snprintf(cursor, sizeof cursor, "%s", hbr_reply_text(hbr_reply_at(page, 0)));
        hbr_reply_free(page);
    } while (strtol(cursor, NULL, 10) != 0);
    return count;
}

START_TEST(test_cursor_returns_every_name)
{
    hbr_batch *batch = hbr_batch_new(table, HBR_BATCH_PIPELINE);
    for (int i = 0; i < NAME_COUNT; i++) {
        const char *prefix = (const char *const[]){"_hbr", "_hba", "name"}[i % 3];
        hbr_batch_add(batch, _i ? "HSET h %s%d v" : "SET %s%d v", prefix, i);
    }
    hbr_reply_free(hbr_cache_run(cache, batch));
    hbr_batch_free(batch);
    ck_assert_int_eq(count_scanned_names(_i, "*"), NAME_COUNT);
    ck_assert_int_eq(count_scanned_names(_i, "_hb*"), 2 * NAME_COUNT / 3);
    ck_assert_int_eq(count_scanned_names(_i, "????1?"), 10);
    EXPECT(_i ? "1" : "600", "DBSIZE");
}
END_TEST

START_TEST(test_cache_stores_largest_key_field_and_value)
{
    char *bytes = malloc(HBR_MAX_VALUE);
    struct test_random random = test_random_create(0);
    test_random_bytes(&random, bytes, HBR_MAX_VALUE);
    memcpy(bytes, "_hbr", 4); /* NOLINT(bugprone-not-null-terminated-result) */
    const size_t key = HBR_MAX_KEY, field = HBR_MAX_FIELD, value = HBR_MAX_VALUE;
    if (_i)
        EXPECT("1", "HSET %b %b %b", bytes, key, bytes, field, bytes, value);
    else
        EXPECT("OK", "SET %b %b", bytes, key, bytes, value);
    hbr_reply *reply = COMMAND(_i ? "HGET %b %b" : "GET %b", bytes, key, bytes, field);
    ck_assert_msg(hbr_reply_size(reply) == value && !memcmp(hbr_reply_text(reply), bytes, value),
                  "%.300s", hbr_reply_text(reply));
    hbr_reply_free(reply);
    EXPECT("1", "DEL %b", bytes, key);
    free(bytes);
}
END_TEST

START_TEST(test_setrange_refuses_value_over_limit)
{
    EXPECT("OK", "SET k old");
    assert_failure(COMMAND("SETRANGE k %d x", HBR_MAX_VALUE), HBR_REFUSED, HBR_CAUSE_LIMIT,
                   TEST_ARGS("8 MiB"));
    EXPECT("\"old\"", "GET k");
}
END_TEST

START_TEST(test_server_commands_reply)
{
    EXPECT("PONG", "PING");
    EXPECT("OK", "SELECT 0");
    EXPECT("-ERR DB index is out of range", "SELECT 1");
    EXPECT("[nil nil]", "MGET a b");
    hbr_reply *info = COMMAND("INFO");
    ck_assert_msg(strstr(hbr_reply_text(info), "misses:2\r\n"), "%s", hbr_reply_text(info));
    hbr_reply_free(info);
}
END_TEST

void conformance_add_commands(TCase *tests)
{
    tcase_add_loop_test(tests, test_random_commands_match_redis, 0, DELIVERY_COUNT);
    tcase_add_test(tests, test_overwritten_value_stays_hidden_after_expiry);
    tcase_add_test(tests, test_hash_expires_with_all_fields);
    tcase_add_test(tests, test_key_expires_on_time);
    tcase_add_test(tests, test_lock_commands_compare_value);
    tcase_add_loop_test(tests, test_cursor_returns_every_name, 0, 2);
    tcase_add_loop_test(tests, test_cache_stores_largest_key_field_and_value, 0, 2);
    tcase_add_test(tests, test_setrange_refuses_value_over_limit);
    tcase_add_test(tests, test_server_commands_reply);
}
