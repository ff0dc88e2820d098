/* Import, export and verify, through the program and the library. */
#include "cache/redis/fixture.h"

#include "cli/harness.h"
#include "support/cache_table.h"
#include "support/clock.h"
#include "support/gateway.h"
#include "support/net.h"
#include "support/random.h"

#define HOUR_MS INT64_C(3600000)
#define RUN_CACHE(status, out, err, ...)                                                   \
    CHECK_RUN(status, out, err, "-t", table, "--timeout", "60", "--connect-timeout", "30", \
              "cache", __VA_ARGS__)
#define RUN_LUA(script) REDIS(&server, "EVAL", script, "0")

static char *table, *redis_url;
static struct test_redis server;
static hbr_cache *hbase, *redis;
static hbr_migration *migration;
static hbr_error error;

static void connect_redis(struct test_redis started)
{
    server = started;
    redis_url = test_format("%s?prefix=", server.url);
    hbr_options *options = make_options(NULL);
    redis = open_cache(redis_url, NULL);
    migration = hbr_migration_new(test_get_gateway_url(), table, redis_url, options);
    hbr_options_free(options);
}

static void disconnect_redis(void)
{
    hbr_migration_free(migration);
    hbr_cache_close(redis);
    test_redis_stop(&server);
    free(redis_url);
}

static void set_up(void)
{
    table = test_create_cache_table("migration", TEST_PLAIN);
    hbase = open_cache(test_get_gateway_url(), NULL);
    connect_redis(test_redis_start(NULL));
}

static void tear_down(void)
{
    disconnect_redis();
    hbr_cache_close(hbase);
    free(table);
}

static void assert_status(hbr_status actual, hbr_status expected)
{
    ck_assert_msg(actual == expected, "%s: %s", hbr_status_name(actual), error.message);
}

START_TEST(test_import_keeps_existing_and_deleted_keys)
{
    run_command(redis, table, "MSET new 1 held 2 deleted 3 raced 4 same 5");
    run_command(redis, table, "HSET hash a 1 b 2");
    run_command(redis, table, "HSET held_hash a 1");
    run_command(redis, table, "PEXPIREAT hash 9999999999999");
    RUN_LUA("redis.call('RPUSH', 'queue\\n', 1) redis.call('SADD', 'set', 1)");
    run_command(hbase, table, "MSET held mine deleted mine held_hash mine same 5");
    run_command(hbase, table, "DEL deleted");
    /* As when a key is deleted between the import's read and its write. */
    hbr_cache *mirror = open_cache(server.url, TEST_ARGS("mirror", test_get_gateway_url()));
    run_command(mirror, table, "DEL raced");
    hbr_cache_close(mirror);

    RUN_CACHE(1, "copied: 0\nskipped list: 1 (such as queue\\x0A)\n", "skipped 1 key", "import",
              redis_url, "--match", "q*");
    RUN_CACHE(0, "fit to copy: 3\n", NULL, "import", redis_url, "--dry-run", "--match", "h*");
    ASSERT_REPLY(hbase, table, "0", "EXISTS hash");
    RUN_CACHE(1, NULL, "4 keys differ", "import", redis_url, "--match", "[^q]*",
              "--conflict-window", "0");
    RUN_CACHE(0, "copied: 0\nkept as they were: 1\n", NULL, "import", redis_url, "--match", "same");
    ASSERT_REPLY(hbase, table, "[1 mine nil nil mine]", "MGET new held deleted raced held_hash");
    ASSERT_REPLY(hbase, table, "[a 1 b 2]", "HGETALL hash");
    ck_assert_int_le(llabs(run_command(hbase, table, "PEXPIRETIME hash") - 9999999999999), 50);

    RUN_CACHE(0, "copied: 6\n", NULL, "import", redis_url, "--bulk", "--match", "[^qs]*");
    ASSERT_REPLY(hbase, table, "[1 2 3 4 nil]", "MGET new held deleted raced held_hash");
}
END_TEST

START_TEST(test_bulk_import_uses_check_and_put)
{
    run_command(redis, table, "SET k new");
    run_command(hbase, table, "SET k old");
    RUN_CACHE(0, "copied: 1\n", "check=put", "import", redis_url, "--bulk", "--verbose");
    ASSERT_REPLY(hbase, table, "new", "GET k");
}
END_TEST

START_TEST(test_prefixes_and_patterns_select_keys)
{
    char *url = test_format("%s?prefix=v1:{table}:", server.url);
    run_command(redis, table, "MSET a*:1 x a*:2 y ab:3 z");
    RUN_CACHE(0, "copied: 1\n", NULL, "import", server.url, "--strip-prefix", "a*:", "--match",
              "?*:[13]");
    RUN_CACHE(0, "equal: 1\ndifferent: 0\n", NULL, "verify", server.url, "--strip-prefix",
              "a*:", "--match", "a\\*:1");
    RUN_CACHE(0, "copied: 1\nkept as they were: 1\n", NULL, "import", server.url, "--strip-prefix",
              "a*:");
    ASSERT_REPLY(hbase, table, "[1 2]", "KEYS *");

    run_command(hbase, table, "HSET h f v");
    run_command(redis, table, "MSET b:1 existing");
    RUN_CACHE(1, "different\t1\tthe values differ\ncopied: 1\ndifferent: 1\n", "1 key differs",
              "export", server.url, "--add-prefix", "b:", "--match", "[1h]");
    ASSERT_REPLY(redis, table, "[existing nil]", "MGET b:1 b:2");
    ASSERT_REPLY(redis, table, "[f v]", "HGETALL b:h");
    RUN_CACHE(0, "copied: 3\n", NULL, "export", server.url, "--add-prefix", "b:", "--overwrite");
    ASSERT_REPLY(redis, table, "[x y]", "MGET b:1 b:2");
    RUN_CACHE(0, "copied: 3\n", NULL, "export", url, "--add-prefix", "c");
    ASSERT_REPLY(redis, table, "x", "GET v1:%s:c1", table);
    free(url);
}
END_TEST

static void write_edge_case_keys(void)
{
    struct test_random random = test_random_create(0);
    for (int i = 0; i < 150; i++) {
        char bytes[40];
        test_random_edge_case_bytes(&random, bytes, sizeof bytes);
        const size_t key = test_random_below(&random, 12), value = test_random_below(&random, 20);
        run_command(redis, table, "DEL %b", bytes, key);
        run_command(redis, table, i % 2 ? "SET %b %b" : "HSET %b %b _hbr", bytes, key, bytes + 20,
                    value);
        if (i % 3)
            run_command(redis, table, "EXPIRE %b %d", bytes, key, 1000 + i);
    }
    run_command(redis, table, "MSET _hbr _hbr schema %s", "");
    RUN_LUA(
        "for i = 1, 12000 do redis.call('HSET', 'large', i, i) end redis.call('EXPIRE', 'large', "
        "900)");
}

START_TEST(test_round_trip_preserves_binary_keys_and_large_hash)
{
    disconnect_redis();
    connect_redis(start_redis_with_clock_offset());
    write_edge_case_keys();
    const int64_t count = run_command(redis, table, "DBSIZE");
    const int64_t expire_at = run_command(redis, table, "PEXPIRETIME large");
    RUN_LUA(
        "for _, key in ipairs(redis.call('KEYS', '*')) do redis.call('COPY', key, key, 'DB', 1) "
        "end");

    assert_status(hbr_migration_import(migration, 0, &error), HBR_OK);
    ck_assert_int_eq((int64_t)hbr_migration_result(migration)->copied, count);
    ck_assert_int_le(llabs(run_command(hbase, table, "PEXPIRETIME large") + HOUR_MS - expire_at),
                     2000);
    ASSERT_REPLY(hbase, table, "12000", "HLEN large");
    hbr_migration_tolerance(migration, 2000);
    assert_status(hbr_migration_verify(migration, HBR_REPAIR_NOTHING, &error), HBR_OK);
    ck_assert_int_eq((int64_t)hbr_migration_result(migration)->equal, count);

    REDIS(&server, "FLUSHDB");
    assert_status(hbr_migration_export(migration, 0, &error), HBR_OK);
    ck_assert_int_le(llabs(run_command(redis, table, "PEXPIRETIME large") - expire_at), 2000);
    ck_assert_str_eq(
        RUN_LUA("local function describe(db) redis.call('SELECT', db) local all = {} "
                "for _, key in ipairs(redis.call('KEYS', '*')) do "
                "local words = redis.pcall('HGETALL', key) "
                "if words.err then words = {redis.call('GET', key)} end table.sort(words) "
                "all[#all + 1] = key .. table.concat(words, ',') .. "
                "tostring(redis.call('TTL', key) < 0) "
                "end table.sort(all) return table.concat(all, ';') end "
                "return describe(0) == describe(1) and 'same' or 'not the same'"),
        "same");
}
END_TEST

START_TEST(test_verify_finds_and_repairs_each_difference)
{
    run_command(redis, table, "MSET same 1 value 1 type 1 redis 1 ttl 1 late 1 near 1");
    run_command(hbase, table, "MSET same 1 value 2 table 1 ttl 1 late 1 near 1");
    run_command(redis, table, "HSET fields a b c d");
    run_command(hbase, table, "HSET fields a d c b");
    run_command(hbase, table, "HSET type a b");
    run_command(redis, table, "EXPIRE ttl 1000");
    run_command(redis, table, "PEXPIREAT late 9000000000000");
    run_command(hbase, table, "PEXPIREAT late 9000000005000");
    run_command(redis, table, "PEXPIREAT near 9000000000000");
    run_command(hbase, table, "PEXPIREAT near 9000000000500");
    REDIS(&server, "RPUSH", "list", "1");

    struct test_output output = hbrest_run(
        TEST_ARGS("-t", table, "--timeout", "60", "cache", "verify", redis_url), NULL, 0);
    static const char *const lines[] = {
        "different\tvalue\tthe values differ\n",    "different\ttype\tthe types differ\n",
        "different\tredis\tonly in Redis\n",        "different\ttable\tonly in the table\n",
        "different\tfields\tthe fields differ\n",   "different\tttl\tonly one side has a TTL\n",
        "different\tlate\tthe deadlines differ by", "equal: 2\ndifferent: 7\nskipped list: 1"};
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++)
        ck_assert_msg(strstr(output.out, lines[i]), "no '%s' in %s", lines[i], output.out);
    assert_output(output, (struct expected){1, NULL, "7 keys differ"}, "verify");

    RUN_CACHE(1, NULL, "skipped 1 key, 'list'", "verify", redis_url,
              _i ? "--repair" : "--repair-redis", "--tolerance", "100");
    assert_status(hbr_migration_verify(migration, HBR_REPAIR_NOTHING, &error), HBR_REFUSED);
    ck_assert_int_eq(error.cause, HBR_CAUSE_UNSUPPORTED);
    ck_assert_str_eq(REDIS(&server, "LPOP", "list"), "1");
    hbr_migration_tolerance(migration, 100);
    assert_status(hbr_migration_verify(migration, HBR_REPAIR_NOTHING, &error), HBR_OK);
    ASSERT_REPLY(redis, table, _i ? "[1 1 nil]" : "[2 nil 1]", "MGET value redis table");
}
END_TEST

/* Repairs one difference late, keeps one key changing on both sides, and one on one side. */
static bool write_concurrently(const hbr_migration_counts *counts, void *arg)
{
    (void)counts, (void)arg;
    run_command(hbase, table, "SET late 1");
    run_command(hbase, table, "DECR both");
    run_command(redis, table, "INCR both");
    run_command(redis, table, "INCR one");
    return true;
}

START_TEST(test_verify_rechecks_before_reporting)
{
    run_command(redis, table, "MSET late 1 both 1 one 1");
    hbr_migration_watch(migration, write_concurrently, NULL, NULL);
    assert_status(hbr_migration_verify(migration, HBR_REPAIR_NOTHING, &error),
                  HBR_CONDITION_FAILED);
    const hbr_migration_counts *counts = hbr_migration_result(migration);
    ck_assert_uint_eq(counts->equal, 1);
    ck_assert_uint_eq(counts->busy, 1);
    ck_assert_uint_eq(counts->different, 1);
}
END_TEST

START_TEST(test_verify_fails_for_busy_key)
{
    run_command(redis, table, "SET both 1");
    hbr_migration_match(migration, hbr_str("both"));
    hbr_migration_watch(migration, write_concurrently, NULL, NULL);
    assert_status(hbr_migration_verify(migration, HBR_REPAIR_NOTHING, &error), HBR_NOT_APPLIED);
    ck_assert_uint_eq(hbr_migration_result(migration)->busy, 1);
}
END_TEST

static bool stop_after_five_keys(const hbr_migration_counts *counts, void *arg)
{
    (void)arg;
    return counts->copied < 5;
}

START_TEST(test_import_supports_rate_limit_stop_and_repeat)
{
    RUN_LUA("for i = 1, 1200 do redis.call('SET', i, i) end");
    const int64_t started_at = test_get_time_ms();
    hbr_migration_rate(migration, 20);
    hbr_migration_watch(migration, stop_after_five_keys, NULL, NULL);
    assert_status(hbr_migration_import(migration, 0, &error), HBR_NOT_APPLIED);
    ck_assert_int_eq(error.cause, HBR_CAUSE_CANCELLED);
    ck_assert_int_le((int64_t)hbr_migration_result(migration)->keys,
                     2 + (test_get_time_ms() - started_at) / 50);

    hbr_migration_rate(migration, 0);
    hbr_migration_watch(migration, NULL, NULL, NULL);
    assert_status(hbr_migration_import(migration, 0, &error), HBR_OK);
    ck_assert_uint_ge(hbr_migration_result(migration)->kept, 5);
    RUN_CACHE(0, "equal: 1200\ndifferent: 0\n", NULL, "verify", redis_url);

    /* The wrong database. */
    char *url = test_format("%s/1?prefix=", server.url);
    RUN_CACHE(2, "", "would delete 1200 of 1200 keys in the table", "verify", url, "--repair");
    ASSERT_REPLY(hbase, table, "1200", "DBSIZE");
    free(url);
}
END_TEST

START_TEST(test_import_names_and_skips_oversized_keys)
{
    char *limited = test_make_unique_name("limited");
    RUN_LUA("redis.call('SETRANGE', 'big', 9000000, 'x') redis.call('SET', 'fine', 1) "
            "redis.call('HSET', 'wide', 'a', 1, string.rep('f', 5000), 1) "
            "redis.call('HSET', 'deep', 'a', 1, 'b', string.rep('v', 9000000)) "
            "redis.call('SET', string.rep('k', 20000), 1) "
            "redis.call('HSET', 'long', 'a', 1) redis.call('EXPIRE', 'long', 5000)");
    RUN_CACHE(1,
              "refused\tbig\ta value of 9000001 bytes exceeds the limit of 8 MiB (8388608 bytes)\n"
              "copied: 0\nrefused: 1\n",
              "skipped 1 key, 'big'", "import", redis_url, "--match", "big");
    RUN_CACHE(1, NULL, "skipped 4 keys", "import", redis_url, "--bulk");
    ASSERT_REPLY(hbase, table, "[fine long]", "KEYS *");
    RUN_CACHE(1, NULL, "skipped 1 key, 'big'", "verify", redis_url, "--match", "[bf]*");

    assert_status(hbr_cache_create(hbase, limited, 1000, 0, &error), HBR_OK);
    free(table);
    table = limited;
    RUN_CACHE(1, NULL, "'long': this table's maximum TTL", "import", redis_url, "--match", "[fl]*");
    ASSERT_REPLY(hbase, table, "[fine]", "KEYS *");
    RUN_CACHE(0, "equal: 1\ndifferent: 0\n", NULL, "verify", redis_url, "--match", "fine");
}
END_TEST

START_TEST(test_failure_names_its_cause)
{
    char *unreachable_url = test_format("redis://127.0.0.1:%d?prefix=", test_find_free_port());
    char *wrong_password_url = test_format("redis://:wrong@127.0.0.1:%d?prefix=", server.port);
    RUN_CACHE(3, "", "Connection refused", "import", unreachable_url);
    RUN_CACHE(3, "", "Connection refused", "export", unreachable_url);
    RUN_CACHE(2, "", "must start with redis://", "import", "127.0.0.1:1");
    RUN_CACHE(2, "", "exclude each other", "verify", redis_url, "--repair", "--repair-redis");
    CHECK_RUN(1, "", "no_such_table", "-t", "no_such_table", "--timeout", "60", "cache", "import",
              redis_url);

    run_command(hbase, table, "SET k v");
    REDIS(&server, "CONFIG", "SET", "maxmemory", "1");
    RUN_CACHE(3, "", "stopped at the key 'k'", "export", redis_url);
    REDIS(&server, "CONFIG", "SET", "maxmemory", "0", "requirepass", "right");
    RUN_CACHE(1, "", "wrong password", "import", wrong_password_url);
    RUN_CACHE(0, "copied: 1\n", NULL, "export", redis_url, "--redis-password", "right");

    assert_status(hbr_migration_import(migration, 99, &error), HBR_REFUSED);
    assert_status(hbr_migration_verify(migration, (hbr_repair)3, &error), HBR_REFUSED);
    assert_status(hbr_migration_export(NULL, 0, &error), HBR_NOT_APPLIED);
    free(wrong_password_url);
    free(unreachable_url);
}
END_TEST

Suite *test_suite(void)
{
    TCase *copying = tcase_create("copying");
    tcase_add_checked_fixture(copying, set_up, tear_down);
    tcase_add_test(copying, test_import_keeps_existing_and_deleted_keys);
    tcase_add_test(copying, test_bulk_import_uses_check_and_put);
    tcase_add_test(copying, test_prefixes_and_patterns_select_keys);
    tcase_add_test(copying, test_round_trip_preserves_binary_keys_and_large_hash);
    tcase_add_test(copying, test_import_supports_rate_limit_stop_and_repeat);
    tcase_add_test(copying, test_import_names_and_skips_oversized_keys);
    tcase_add_test(copying, test_failure_names_its_cause);
    TCase *verifying = tcase_create("verifying");
    tcase_add_checked_fixture(verifying, set_up, tear_down);
    tcase_add_loop_test(verifying, test_verify_finds_and_repairs_each_difference, 0, 2);
    tcase_add_test(verifying, test_verify_rechecks_before_reporting);
    tcase_add_test(verifying, test_verify_fails_for_busy_key);
    Suite *suite = suite_create("migration");
    suite_add_tcase(suite, copying);
    suite_add_tcase(suite, verifying);
    return suite;
}
