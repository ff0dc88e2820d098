/* Hashes with field TTLs, which need a redis-server of release 7.4 or later on PATH. */
#include "cache/redis/fixture.h"

#include "cli/harness.h"
#include "support/cache_table.h"
#include "support/gateway.h"

#define SKIPPED_LINE "skipped hash with field TTLs: 1 (such as expiring)\n"
#define SKIPPED_ERROR "skipped 1 key, 'expiring': in Redis it is a hash with field TTLs"
#define RUN_CACHE(status, out, err, ...) \
    CHECK_RUN(status, out, err, "-t", table, "--timeout", "60", "cache", __VA_ARGS__)

static char *table, *redis_url;
static struct test_redis server;
static hbr_cache *hbase;

static void set_up(void)
{
    server = test_redis_start(NULL);
    ck_assert_msg(strstr(REDIS(&server, "COMMAND", "INFO", "HEXPIRE"), "hexpire"),
                  "the redis-server on PATH lacks HEXPIRE: Redis 7.4 or later is required");
    redis_url = test_format("%s?prefix=", server.url);
    table = test_create_cache_table("field_ttl", TEST_PLAIN);
    hbase = open_cache(test_get_gateway_url(), NULL);
    REDIS(&server, "HSET", "expiring", "permanent", "1", "temporary", "2");
    REDIS(&server, "HEXPIREAT", "expiring", "9000000000", "FIELDS", "1", "temporary");
}

static void tear_down(void)
{
    hbr_cache_close(hbase);
    test_redis_stop(&server);
    free(redis_url);
    free(table);
}

static void assert_field_ttl_is_unchanged(void)
{
    ck_assert_str_eq(REDIS(&server, "HEXPIRETIME", "expiring", "FIELDS", "1", "temporary"),
                     "9000000000");
}

START_TEST(test_import_skips_only_hashes_with_field_ttls)
{
    /* The script checks 1,000 fields at a time. */
    REDIS(&server, "EVAL", "for i = 1, 2500 do redis.call('HSET', 'large', i, i) end", "0");
    REDIS(&server, "EVAL",
          "local fields = redis.call('HKEYS', 'large') "
          "redis.call('HEXPIRE', 'large', 1000, 'FIELDS', 1, fields[#fields])",
          "0");
    REDIS(&server, "COPY", "expiring", "persisted");
    REDIS(&server, "HPERSIST", "persisted", "FIELDS", "1", "temporary");
    RUN_CACHE(1, NULL, "skipped 2 keys", "import", redis_url);
    ASSERT_REPLY(hbase, table, "[persisted]", "KEYS *");
    RUN_CACHE(1, "fit to copy: 0\n" SKIPPED_LINE, SKIPPED_ERROR, "import", redis_url, "--dry-run",
              "--match", "e*");
}
END_TEST

START_TEST(test_export_and_repair_preserve_field_ttls)
{
    run_command(hbase, table, "HSET expiring permanent 1 temporary 2");
    RUN_CACHE(1, "equal: 0\ndifferent: 0\n" SKIPPED_LINE, SKIPPED_ERROR, "verify", redis_url);
    RUN_CACHE(1, "copied: 0\n" SKIPPED_LINE, SKIPPED_ERROR, "export", redis_url, "--overwrite");
    run_command(hbase, table, "HSET expiring permanent changed");
    RUN_CACHE(1, NULL, SKIPPED_ERROR, "verify", redis_url, "--repair-redis");
    run_command(hbase, table, "DEL expiring");
    RUN_CACHE(1, NULL, SKIPPED_ERROR, "verify", redis_url, "--repair-redis", "--yes");
    assert_field_ttl_is_unchanged();
}
END_TEST

START_TEST(test_mirror_counts_hash_with_field_ttls_as_missed)
{
    const char *const urls[] = {redis_url, test_get_gateway_url()};
    for (size_t primary = 0; primary < 2; primary++) {
        hbr_cache *mirror = open_cache(urls[primary], TEST_ARGS("mirror", urls[1 - primary]));
        ASSERT_REPLY(hbase, table, "0", "EXISTS expiring");
        run_command(mirror, table, "HSET expiring added 3");
        wait_for_mirror(mirror);
        ck_assert_int_eq(get_statistic(mirror, "mirror_missed"), 1);
        hbr_cache_close(mirror);
    }
    assert_field_ttl_is_unchanged();
}
END_TEST

START_TEST(test_import_stops_without_permission_for_field_ttls)
{
    REDIS(&server, "ACL", "SETUSER", "default", "-hpexpiretime");
    RUN_CACHE(1, "", "stopped at the key 'expiring'", "import", redis_url);
    ASSERT_REPLY(hbase, table, "0", "EXISTS expiring");
}
END_TEST

Suite *test_suite(void)
{
    TCase *field_ttls = tcase_create("field_ttls");
    tcase_add_checked_fixture(field_ttls, set_up, tear_down);
    tcase_add_test(field_ttls, test_import_skips_only_hashes_with_field_ttls);
    tcase_add_test(field_ttls, test_export_and_repair_preserve_field_ttls);
    tcase_add_test(field_ttls, test_mirror_counts_hash_with_field_ttls_as_missed);
    tcase_add_test(field_ttls, test_import_stops_without_permission_for_field_ttls);
    Suite *suite = suite_create("latest redis");
    suite_add_tcase(suite, field_ttls);
    return suite;
}
