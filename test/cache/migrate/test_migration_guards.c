/*
 * What keeps a migration from deleting unrelated keys or reporting a false success. None of it
 * depends on the table's backend, so a second Redis holds the table, which makes these tests fast.
 */
#include "cache/redis/fixture.h"

#include "cli/harness.h"
#include "support/clock.h"
#include "support/net.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#define RUN_CACHE(status, out, err, ...) \
    CHECK_RUN(status, out, err, "-u", table_server.url, "-t", "t", "cache", __VA_ARGS__)

static struct test_redis server, table_server;
static char *redis_url; /* The keys t:* of `server`. */
static hbr_migration *migration;

static void set_up(void)
{
    server = test_redis_start(NULL);
    table_server = test_redis_start(NULL);
    redis_url = test_format("%s?prefix={table}:", server.url);
    hbr_options *options = make_options(NULL);
    migration = hbr_migration_new(table_server.url, "t", redis_url, options);
    hbr_options_free(options);
}

static void tear_down(void)
{
    hbr_migration_free(migration);
    free(redis_url);
    test_redis_stop(&table_server);
    test_redis_stop(&server);
}

START_TEST(test_migration_refuses_url_without_prefix)
{
    static const char hint[] =
        "add ?prefix=t: for the keys that a cache on this URL uses, or ?prefix= for every key";
    char *secret_url = test_format("redis://:hunter2@127.0.0.1:%d", server.port);
    REDIS(&server, "MSET", "t:k", "v", "other:k", "v");
    REDIS(&table_server, "SET", "t:k", "v");
    RUN_CACHE(2, "", hint, "import", server.url);
    RUN_CACHE(2, "", hint, "export", server.url);
    RUN_CACHE(2, "", hint, "verify", server.url, "--repair-redis", "--yes");
    RUN_CACHE(0, "equal: 1\ndifferent: 0\n", NULL, "verify", redis_url, "--repair-redis");
    RUN_CACHE(0, "equal: 1\ndifferent: 0\n", NULL, "verify", server.url, "--strip-prefix", "t:");
    ck_assert_str_eq(REDIS(&server, "DBSIZE"), "2");

    hbr_migration *namespaced = hbr_migration_new(table_server.url, "shop:t", secret_url, NULL);
    hbr_error error;
    ck_assert_int_eq(hbr_migration_import(namespaced, 0, &error), HBR_REFUSED);
    ck_assert_ptr_nonnull(strstr(error.message, "?prefix=shop/t: "));
    ck_assert_ptr_null(strstr(error.message, "hunter2"));
    hbr_migration_free(namespaced);
    free(secret_url);
}
END_TEST

START_TEST(test_repair_needs_confirmation_above_five_percent)
{
    const char *flag = _i ? "--repair" : "--repair-redis";
    const struct test_redis *source = _i ? &server : &table_server;
    const struct test_redis *target = _i ? &table_server : &server;
    set_numbered_keys(target, 100);
    REDIS(source, "MSET", "t:1", "1", "t:new", "v");
    RUN_CACHE(2, "", "would delete 99 of 100 keys", "verify", redis_url, flag);
    RUN_CACHE(2, "", "would delete 1 of 1 keys", "verify", redis_url, flag, "--match", "2");
    set_numbered_keys(source, 94);
    RUN_CACHE(2, "", "would delete 6 of 100 keys", "verify", redis_url, flag);
    ck_assert_str_eq(REDIS(target, "DBSIZE"), "100");

    set_numbered_keys(source, _i ? 95 : 94);
    RUN_CACHE(0, NULL, NULL, "verify", redis_url, flag, _i ? NULL : "--yes");
    ck_assert_str_eq(REDIS(target, "DBSIZE"), _i ? "96" : "95");
}
END_TEST

static void flush_source(hbr_migration_note note, hbr_bytes key, const char *detail, void *cache)
{
    (void)note, (void)key, (void)detail;
    run_command(cache, "t", "FLUSHDB");
}

START_TEST(test_repair_stops_if_source_is_emptied_after_count)
{
    hbr_error error;
    set_numbered_keys(&server, 100);
    set_numbered_keys(&table_server, 100);
    /* Its note comes after the count, and before the pass over the table. */
    REDIS(&server, "RPUSH", "t:list", "v");
    hbr_cache *source = open_cache(redis_url, NULL);
    hbr_migration_watch(migration, NULL, flush_source, source);
    ck_assert_int_eq(hbr_migration_verify(migration, HBR_REPAIR_TABLE, &error), HBR_REFUSED);
    ck_assert_msg(strstr(error.message, "more than 5 of 100 keys"), "%s", error.message);
    ck_assert_int_ge(strtol(REDIS(&table_server, "DBSIZE"), NULL, 10), 95);
    hbr_cache_close(source);
}
END_TEST

START_TEST(test_unsupported_type_fails_run_and_is_kept)
{
    static const char error[] = "skipped 1 key, 'k': in Redis it is a list";
    REDIS(&server, "RPUSH", "t:k", "a", "b");
    RUN_CACHE(1, "copied: 0\nskipped list: 1 (such as k)\n", error, "import", redis_url);
    RUN_CACHE(1, NULL, error, "verify", redis_url);
    REDIS(&table_server, "SET", "t:k", "v");
    RUN_CACHE(1, NULL, error, "export", redis_url);
    RUN_CACHE(1, NULL, error, "export", redis_url, "--overwrite", "--dry-run");
    RUN_CACHE(1, NULL, error, "export", redis_url, "--overwrite");
    RUN_CACHE(1, NULL, error, "verify", redis_url, "--repair-redis");
    ck_assert_str_eq(REDIS(&server, "LLEN", "t:k"), "2");
}
END_TEST

START_TEST(test_mirror_counts_unsupported_type_as_missed)
{
    REDIS(_i ? &server : &table_server, "RPUSH", "t:k", "a", "b");
    hbr_cache *mirror = open_cache(server.url, TEST_ARGS("mirror", table_server.url));
    run_command(mirror, "t", _i ? "EXPIRE k 1000" : "SET k v");
    wait_for_mirror(mirror);
    ck_assert_int_eq(get_statistic(mirror, "mirror_missed"), 1);
    ck_assert_str_eq(REDIS(&table_server, "LLEN", "t:k"), _i ? "0" : "2");
    hbr_cache_close(mirror);
}
END_TEST

START_TEST(test_oversized_key_fails_repair_of_redis)
{
    REDIS(&server, "EVAL", "redis.call('SET', 't:' .. string.rep('k', 20000), 1)", "0");
    RUN_CACHE(1, NULL, "skipped 1 key", "verify", redis_url, "--repair-redis");
}
END_TEST

START_TEST(test_denied_command_leaves_hash_unchanged)
{
    REDIS(&server, "HSET", "t:h", "old", "1");
    REDIS(&table_server, "HSET", "t:h", "new", "1");
    REDIS(&server, "ACL", "SETUSER", "default", "-hset");
    RUN_CACHE(1, "", "NOPERM", "export", redis_url, "--overwrite");
    ck_assert_str_eq(REDIS(&server, "HKEYS", "t:h"), "old");
}
END_TEST

/* The new process has another hash seed, so a cursor from the old one selects other keys. */
static void restart_source(void)
{
    char *port = test_format("%d", server.port);
    REDIS(&server, "SAVE");
    test_kill(server.pid, SIGKILL);
    server.pid = test_spawn(TEST_ARGS("redis-server", "--bind", "127.0.0.1", "--port", port,
                                      "--dir", server.directory, "--logfile", "log"),
                            -1, -1, -1);
    test_wait_for_port(server.port, server.pid);
    while (strcmp(REDIS(&server, "PING"), "PONG") != 0)
        test_sleep_ms(2);
    free(port);
}

START_TEST(test_import_misses_no_key_when_redis_restarts)
{
    set_numbered_keys(&server, 1200);
    const struct peer import =
        peer_start(TEST_ARGS("-u", table_server.url, "-t", "t", "--timeout", "60", "cache",
                             "import", redis_url, "--rate", "3000"));
    while (strcmp(REDIS(&table_server, "DBSIZE"), "0") == 0)
        test_sleep_ms(2);
    kill(import.pid, SIGSTOP);
    restart_source();
    kill(import.pid, SIGCONT);
    ck_assert_int_eq(peer_finish(&import), 0);
    ck_assert_str_eq(REDIS(&table_server, "DBSIZE"), "1200");
}
END_TEST

static pid_t child = -1;

static bool fork_in_progress(const hbr_migration_counts *counts, void *arg)
{
    (void)counts, (void)arg;
    if (child < 0)
        TEST_REQUIRE_OS((child = fork()) >= 0);
    return true;
}

static void fork_in_note(hbr_migration_note note, hbr_bytes key, const char *detail, void *arg)
{
    (void)note, (void)key, (void)detail;
    fork_in_progress(NULL, arg);
}

/* A callback forks during the pass for `_i` 0 and 1, and for 2 most likely after its end. */
START_TEST(test_fork_in_callback_fails_run_only_in_child)
{
    hbr_error error;
    set_numbered_keys(&server, 50);
    REDIS(&server, "EVAL", "for i = 1, 50 do redis.call('RPUSH', 't:list' .. i, i) end", "0");
    hbr_migration_rate(migration, _i < 2 ? 250 : 0);
    hbr_migration_watch(migration, _i ? NULL : fork_in_progress, _i ? fork_in_note : NULL, NULL);
    const hbr_status status = hbr_migration_import(migration, 0, &error);
    if (!child)
        _exit(status != HBR_NOT_APPLIED || error.cause != HBR_CAUSE_CANCELLED);
    ck_assert_int_gt(child, 0);
    ck_assert_int_eq(test_wait(child), 0);
    ck_assert_int_eq(error.cause, HBR_CAUSE_UNSUPPORTED);
    ck_assert_uint_eq(hbr_migration_result(migration)->copied, 50);
}
END_TEST

typedef struct note_log {
    pthread_t thread;
    long count, last_number;
} note_log;

/* The 500 keys take 4 MB, so the first delivery of notes cannot have them all. */
static void log_note(hbr_migration_note note, hbr_bytes key, const char *detail, void *arg)
{
    note_log *log = arg;
    const long number = strtol(key.data, NULL, 10);
    if (!log->count++)
        TEST_REQUIRE(hbr_migration_result(migration)->keys < 500, "the notes are not bounded");
    TEST_REQUIRE(pthread_equal(log->thread, pthread_self()), "a note came on another thread");
    TEST_REQUIRE(note == HBR_NOTE_OTHER_TYPE && strcmp(detail, "list") == 0, "%s", detail);
    TEST_REQUIRE(number > log->last_number, "key %ld came after %ld", number, log->last_number);
    log->last_number = number;
}

/* The keys fit in one page, which is sorted, and one connection reads them in that order. */
START_TEST(test_notes_arrive_in_order_on_calling_thread)
{
    note_log log = {.thread = pthread_self()};
    REDIS(&server, "EVAL",
          "for i = 1001, 1500 do redis.call('RPUSH', 't:' .. i .. string.rep('k', 8000), i) end",
          "0");
    hbr_migration_watch(migration, NULL, log_note, &log);
    ck_assert_int_eq(hbr_migration_import(migration, 0, NULL), HBR_REFUSED);
    ck_assert_int_eq(log.count, 500);
}
END_TEST

/* Starts a one-node cluster that serves every slot, so that no reply is MOVED. */
static struct test_redis start_cluster(bool has_hello)
{
    char *bus_port = test_format("%d", test_find_free_port());
    const struct test_redis node =
        test_redis_start(TEST_ARGS("--cluster-enabled", "yes", "--cluster-port", bus_port,
                                   has_hello ? NULL : "--rename-command", "HELLO", ""));
    ck_assert_str_eq(REDIS(&node, "CLUSTER", "ADDSLOTSRANGE", "0", "16383"), "OK");
    free(bus_port);
    return node;
}

START_TEST(test_migration_refuses_cluster)
{
    static const char error[] = "runs in cluster mode, which is not supported";
    struct test_redis node = start_cluster(_i);
    char *url = test_format("%s?prefix=", node.url);
    if (_i)
        REDIS(&node, "ACL", "SETUSER", "default", "-@admin", "-@dangerous", "-@connection");
    RUN_CACHE(1, "", error, "import", url);
    RUN_CACHE(1, "", error, "export", url);
    RUN_CACHE(1, "", error, "verify", url);
    hbr_cache *cache = open_cache(url, NULL);
    assert_failure(hbr_cache_command(cache, "t", "DBSIZE"), HBR_REFUSED, HBR_CAUSE_UNSUPPORTED,
                   error);
    hbr_cache_close(cache);
    test_redis_stop(&node);
    free(url);
}
END_TEST

Suite *test_suite(void)
{
    TCase *guards = tcase_create("guards");
    tcase_add_checked_fixture(guards, set_up, tear_down);
    tcase_add_test(guards, test_migration_refuses_url_without_prefix);
    tcase_add_loop_test(guards, test_repair_needs_confirmation_above_five_percent, 0, 2);
    tcase_add_test(guards, test_repair_stops_if_source_is_emptied_after_count);
    tcase_add_test(guards, test_unsupported_type_fails_run_and_is_kept);
    tcase_add_loop_test(guards, test_mirror_counts_unsupported_type_as_missed, 0, 2);
    tcase_add_test(guards, test_oversized_key_fails_repair_of_redis);
    tcase_add_test(guards, test_denied_command_leaves_hash_unchanged);
    tcase_add_test(guards, test_import_misses_no_key_when_redis_restarts);
    tcase_add_loop_test(guards, test_migration_refuses_cluster, 0, 2);
    tcase_add_loop_test(guards, test_fork_in_callback_fails_run_only_in_child, 0, 3);
    tcase_add_test(guards, test_notes_arrive_in_order_on_calling_thread);
    Suite *suite = suite_create("migration guards");
    suite_add_tcase(suite, guards);
    return suite;
}
