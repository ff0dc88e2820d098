/* Conformance of the typed calls and of locks. */
#include "cache/harness.h"
#include "conformance.h"

#include "util/bytes.h"

#include <hbrest/typed.h>

static const hbr_bytes key = HBR_LITERAL("a key\0"), field = HBR_LITERAL("a field"),
                       one = HBR_LITERAL("1");
static hbr_error error;

enum {
    HOUR_MS = 3600000
};

#define ASSERT_STATUS(status, call, ...) \
    ck_assert_int_eq(hbr_cache_##call(cache, table, key, __VA_ARGS__), status)

START_TEST(test_typed_calls_access_strings)
{
    hbr_reply *value = NULL;
    int64_t number = -1;
    ASSERT_STATUS(HBR_MISSING, get, &value, NULL);
    ASSERT_STATUS(HBR_MISSING, exists, NULL);
    ASSERT_STATUS(HBR_CONDITION_FAILED, set, one, HBR_NO_TTL, HBR_IF_PRESENT, NULL);
    ASSERT_STATUS(HBR_OK, set, hbr_str(""), HBR_NO_TTL, HBR_IF_MISSING, NULL);
    ASSERT_STATUS(HBR_OK, get, &value, NULL);
    assert_reply(value, "\"\"", "an empty value");
    ASSERT_STATUS(HBR_CONDITION_FAILED, set, one, HBR_NO_TTL, HBR_IF_MISSING, NULL);
    ASSERT_STATUS(HBR_REFUSED, set, one, 0, HBR_ALWAYS, NULL);
    ASSERT_STATUS(HBR_REFUSED, set, one, 1, (hbr_when)3, NULL);
    ASSERT_STATUS(HBR_REFUSED, incrby, 1, &number, &error);
    ck_assert_str_eq(error.message, "ERR value is not an integer or out of range");
    ck_assert_int_eq(number, 0);
    ASSERT_STATUS(HBR_OK, set, one, HOUR_MS, HBR_ALWAYS, NULL);
    ASSERT_STATUS(HBR_OK, incrby, -1, &number, NULL);
    ASSERT_STATUS(HBR_OK, incrby, INT64_MIN, &number, NULL);
    ck_assert_int_eq(number, INT64_MIN);
    ASSERT_STATUS(HBR_OK, exists, NULL);
    ASSERT_STATUS(HBR_OK, del, NULL);
    ASSERT_STATUS(HBR_MISSING, del, NULL);
}
END_TEST

START_TEST(test_typed_calls_access_hashes)
{
    hbr_reply *value = NULL;
    int64_t number = 0;
    ASSERT_STATUS(HBR_MISSING, hgetall, &value, NULL);
    ASSERT_STATUS(HBR_OK, hset, field, one, NULL);
    ASSERT_STATUS(HBR_OK, hset, field, one, NULL);
    ASSERT_STATUS(HBR_OK, hincrby, field, 4, &number, NULL);
    ck_assert_int_eq(number, 5);
    ASSERT_STATUS(HBR_OK, hget, field, &value, NULL);
    assert_reply(value, "\"5\"", "a field");
    ASSERT_STATUS(HBR_MISSING, hget, one, &value, NULL);
    ck_assert_ptr_null(value);
    ASSERT_STATUS(HBR_OK, hgetall, &value, NULL);
    assert_reply(value, "[\"a field\" \"5\"]", "a hash");
    ASSERT_STATUS(HBR_REFUSED, get, NULL, &error);
    ck_assert_int_eq(error.cause, HBR_CAUSE_COMMAND);
    ASSERT_STATUS(HBR_OK, hdel, field, NULL);
    ASSERT_STATUS(HBR_MISSING, hdel, field, NULL);
}
END_TEST

START_TEST(test_typed_ttl_calls_bypass_transaction)
{
    int64_t ttl = 0;
    EXPECT("OK", "MULTI");
    ASSERT_STATUS(HBR_MISSING, ttl, &ttl, NULL);
    ASSERT_STATUS(HBR_MISSING, expire, HOUR_MS, NULL);
    ASSERT_STATUS(HBR_MISSING, expire, HBR_NO_TTL, NULL);
    ASSERT_STATUS(HBR_OK, set, one, HBR_NO_TTL, HBR_ALWAYS, NULL);
    ASSERT_STATUS(HBR_OK, expire, HBR_NO_TTL, NULL);
    ASSERT_STATUS(HBR_OK, expire, HOUR_MS, NULL);
    ASSERT_STATUS(HBR_OK, ttl, &ttl, NULL);
    ck_assert(ttl > HOUR_MS - 100000 && ttl <= HOUR_MS);
    ASSERT_STATUS(HBR_OK, expire, HBR_NO_TTL, NULL);
    ASSERT_STATUS(HBR_OK, ttl, &ttl, NULL);
    ck_assert_int_eq(ttl, HBR_NO_TTL);
    ASSERT_STATUS(HBR_OK, expire, 0, NULL);
    ASSERT_STATUS(HBR_MISSING, exists, NULL);
    EXPECT("[]", "EXEC");
}
END_TEST

START_TEST(test_lock_accepts_only_its_holder)
{
    hbr_lock_token first, second;
    ASSERT_STATUS(HBR_OK, lock_acquire, HOUR_MS, &first, NULL);
    ASSERT_STATUS(HBR_CONDITION_FAILED, lock_acquire, HOUR_MS, &second, NULL);
    ASSERT_STATUS(HBR_CONDITION_FAILED, lock_extend, HOUR_MS, &second, NULL);
    ASSERT_STATUS(HBR_CONDITION_FAILED, lock_release, &second, NULL);
    ASSERT_STATUS(HBR_OK, lock_extend, 30, &first, NULL);
    wait_for_expiry(key);
    ASSERT_STATUS(HBR_CONDITION_FAILED, lock_extend, HOUR_MS, &first, NULL);
    ASSERT_STATUS(HBR_OK, lock_acquire, HOUR_MS, &second, NULL);
    ASSERT_STATUS(HBR_CONDITION_FAILED, lock_release, &first, NULL);
    ASSERT_STATUS(HBR_OK, lock_release, &second, NULL);
    ASSERT_STATUS(HBR_MISSING, exists, NULL);
    ASSERT_STATUS(HBR_REFUSED, lock_acquire, HOUR_MS, NULL, NULL);
    ASSERT_STATUS(HBR_REFUSED, lock_extend, HOUR_MS, NULL, NULL);
    ASSERT_STATUS(HBR_REFUSED, lock_release, NULL, NULL);
}
END_TEST

void conformance_add_typed(TCase *tests)
{
    tcase_add_test(tests, test_typed_calls_access_strings);
    tcase_add_test(tests, test_typed_calls_access_hashes);
    tcase_add_test(tests, test_typed_ttl_calls_bypass_transaction);
    tcase_add_test(tests, test_lock_accepts_only_its_holder);
}
