/* hbr_cache_create and hbr_cache_adopt on Redis, which has no tables. */
#include "support/main.h"
#include "support/redis.h"

#include <hbrest/hbrest.h>

START_TEST(test_redis_accepts_create_and_refuses_adopt)
{
    struct test_redis redis = test_redis_start(NULL);
    hbr_cache *cache = NULL;
    hbr_error error;
    ck_assert_int_eq(hbr_cache_open(&cache, redis.url, NULL, NULL), HBR_OK);
    ck_assert_int_eq(hbr_cache_create(cache, "t", 0, HBR_TABLE_STRICT, &error), HBR_OK);
    ck_assert_int_eq(hbr_cache_create(cache, "t", -1, 0, &error), HBR_REFUSED);
    ck_assert_int_eq(hbr_cache_adopt(cache, "t", "f", 0, NULL, NULL, NULL, &error), HBR_REFUSED);
    ck_assert_int_eq(error.cause, HBR_CAUSE_UNSUPPORTED);
    hbr_cache_close(cache);
    test_redis_stop(&redis);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("cache tables on Redis");
    TCase *tests = tcase_create("redis");
    tcase_add_test(tests, test_redis_accepts_create_and_refuses_adopt);
    suite_add_tcase(suite, tests);
    return suite;
}
