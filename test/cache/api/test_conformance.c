/* The behaviour that every backend must have. The tests are the same for each; only the URL
 * differs. */
#include "cache/harness.h"
#include "conformance.h"

#include "support/gateway.h"
#include "support/main.h"
#include "support/redis.h"

static const char *url;
static struct test_redis redis;

static void create_hbase_table(void)
{
    url = test_get_gateway_url();
    table_create();
}

static void start_redis(void)
{
    redis = test_redis_start(NULL);
    url = redis.url;
    table = "conformance";
}

static void stop_redis(void)
{
    test_redis_stop(&redis);
}

static void open_empty_cache(void)
{
    cache = cache_open(url, TEST_ARGS("max_pending", "100"));
    EXPECT("OK", "FLUSHDB");
}

static void close_cache(void)
{
    hbr_cache_close(cache);
}

static TCase *create_backend_case(const char *name, SFun setup, SFun teardown)
{
    TCase *tests = tcase_create(name);
    tcase_add_unchecked_fixture(tests, setup, teardown);
    tcase_add_checked_fixture(tests, open_empty_cache, close_cache);
    conformance_add_commands(tests);
    conformance_add_batches(tests);
    conformance_add_typed(tests);
    conformance_add_watch(tests);
    return tests;
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("conformance");
    suite_add_tcase(suite, create_backend_case("hbase", create_hbase_table, table_free_name));
    suite_add_tcase(suite, create_backend_case("redis", start_redis, stop_redis));
    return suite;
}
