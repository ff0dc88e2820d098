/* URLs, prefixes, and the commands that Redis 7.0 does not take as they are. */
#include "fixture.h"

#include "support/net.h"
#include "support/random.h"

#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#define WRONG_TYPE "WRONGTYPE Operation against a key holding the wrong kind of value"

static void reopen_cache(const char *suffix)
{
    char *url = test_format("%s%s", shared_server.url, suffix);
    hbr_cache_close(shared_cache);
    shared_cache = open_cache(url, NULL);
    free(url);
}

static const struct {
    const char *url, *expected_error;
} INVALID_URLS[] = {
    {"redis://", "not valid"},
    {"redis://:hunter2@127.0.0.1:99999", "not valid"},
    {"redis://:hunter2/x@127.0.0.1", "not valid"},
    {"redis://127.0.0.1:1/hunter2", "database's number"},
    {"redis://127.0.0.1:1/-1", "database's number"},
    {"redis://127.0.0.1:1?password=hunter2", "only parameters"},
    {"redis://127.0.0.1:1?hunter2", "has no ="},
    {"redis://127.0.0.1:1#hunter2", "has a #"},
    {"redis://127.0.0.1:1?prefix={table}", "must follow {table}"},
    {"redis://127.0.0.1:1?prefix={table}_", "must follow {table}"},
    {"redis://127.0.0.1:1?cacert=file", "need rediss://"},
};

START_TEST(test_open_refuses_invalid_url_without_quoting_it)
{
    hbr_cache *opened = NULL;
    hbr_error error;
    ck_assert_int_eq(hbr_cache_open(&opened, INVALID_URLS[_i].url, NULL, &error), HBR_REFUSED);
    ck_assert_msg(strstr(error.message, INVALID_URLS[_i].expected_error), "%s", error.message);
    ck_assert_ptr_null(strstr(error.message, "hunter2"));
}
END_TEST

static const struct {
    const char *suffix, *table, *database, *key;
} PREFIXES[] = {
    {"", "users", "0", "users:k"},
    {"/", "default:users", "0", "users:k"},
    {"/3\r\n", "shop:users", "3", "shop/users:k"},
    {"?prefix=", "users", "0", "k"},
    {"/2?prefix=a%20*%26", "users", "2", "a *&k"},
    {"?PREFIX=v1:{table}|", "users", "0", "v1:users|k"},
};

START_TEST(test_url_selects_database_and_prefix)
{
    const char *table = PREFIXES[_i].table;
    reopen_cache(PREFIXES[_i].suffix);
    ASSERT_REPLY(shared_cache, table, "OK", "MSET k v");
    ck_assert_str_eq(REDIS(&shared_server, "-n", PREFIXES[_i].database, "KEYS", "*"),
                     PREFIXES[_i].key);
    ASSERT_REPLY(shared_cache, table, "[v nil]", "MGET k v");
    ASSERT_REPLY(shared_cache, table, "[k]", "KEYS *");
    ASSERT_REPLY(shared_cache, table, "[0 [k]]", "SCAN 0 MATCH ? COUNT 1000 TYPE string");
    ASSERT_REPLY(shared_cache, table, "k", "PING k");
}
END_TEST

START_TEST(test_fixed_prefix_refuses_second_table)
{
    reopen_cache("?prefix=app:");
    ASSERT_REPLY(shared_cache, "a", "OK", "SET k v");
    ASSERT_REPLY(shared_cache, "default:a", "v", "GET k");
    assert_failure(hbr_cache_command(shared_cache, "b", "FLUSHDB"), HBR_REFUSED, HBR_CAUSE_ARGUMENT,
                   "would share their keys");
    assert_failure(hbr_cache_command(shared_cache, "*", "FLUSHDB"), HBR_REFUSED, HBR_CAUSE_ARGUMENT,
                   "not a table name");
    ASSERT_REPLY(shared_cache, "a", "v", "GET k");
}
END_TEST

START_TEST(test_flushdb_keeps_other_tables)
{
    static const char *const tables[] = {"a", "ab", "a:b", "a:a", "b:a", "a.b", "a_"};
    const size_t count = sizeof tables / sizeof *tables;
    for (size_t i = 0; i < count; i++)
        run_command(shared_cache, tables[i], "MSET k %d b:k %d", (int)i, (int)i);
    for (size_t i = 0; i < count; i++) {
        ASSERT_REPLY(shared_cache, tables[i], "[b:k k]", "KEYS *");
        ck_assert_int_eq(run_command(shared_cache, tables[i], "INCRBY b:k 0"), (int64_t)i);
        ASSERT_REPLY(shared_cache, tables[i], "ERR syntax error", "FLUSHDB NOW");
        ASSERT_REPLY(shared_cache, tables[i], "OK", "FLUSHDB async");
        ASSERT_REPLY(shared_cache, tables[i], "0", "DBSIZE");
    }
}
END_TEST

START_TEST(test_prefix_matches_literally)
{
    struct test_random random = test_random_create((uint64_t)_i);
    unsigned char bytes[2];
    test_random_edge_case_bytes(&random, bytes, sizeof bytes);
    char *suffix = test_format("?prefix=%%%02X%%%02X%%%02X", "*?[\\"[_i % 4], bytes[0], bytes[1]);
    run_command(shared_cache, "other", "SET k v");
    reopen_cache(suffix);
    run_command(shared_cache, "t", "MSET k v %s v", "");
    ASSERT_REPLY(shared_cache, "t", "[ k]", "KEYS *");
    ASSERT_REPLY(shared_cache, "t", "[k]", "KEYS **");
    ASSERT_REPLY(shared_cache, "t", "OK", "FLUSHDB");
    ck_assert_str_eq(REDIS(&shared_server, "KEYS", "*"), "other:k");
    free(suffix);
}
END_TEST

/* Follows the cursors of SCAN or HSCAN to the end, and counts the items. */
static size_t count_scanned_items(const char *format)
{
    size_t count = 0, page_count = 0;
    char cursor[100] = "0";
    do {
        hbr_reply *page = hbr_cache_command(shared_cache, "t", format, cursor);
        TEST_REQUIRE(hbr_reply_count(page) == 2, "%s", hbr_reply_text(page));
        snprintf(cursor, sizeof cursor, "%s", hbr_reply_text(hbr_reply_at(page, 0)));
        count += hbr_reply_count(hbr_reply_at(page, 1));
        page_count++;
        hbr_reply_free(page);
    } while (strtol(cursor, NULL, 10));
    ck_assert_str_eq(cursor, "0");
    ck_assert_uint_gt(page_count, 1);
    return count;
}

START_TEST(test_scans_span_many_pages)
{
    REDIS(&shared_server, "EVAL",
          "for i = 1, 5000 do redis.call('MSET', 't:' .. i, i, 'u:' .. i, i) "
          "redis.call('HSET', 't:h', i, i) end",
          "0");
    ck_assert_uint_eq(count_scanned_items("SCAN %s COUNT 500"), 5001);
    ck_assert_uint_eq(count_scanned_items("HSCAN h %s COUNT 500"), 10000);
    ASSERT_REPLY(shared_cache, "t", "ERR invalid cursor", "SCAN 17");
    ASSERT_REPLY(shared_cache, "t", "ERR invalid cursor", "HSCAN h 17");
    ASSERT_REPLY(shared_cache, "t", "5001", "DBSIZE");
    ASSERT_REPLY(shared_cache, "t", "[1999 2999 3999 4999]", "KEYS ?999");
    ASSERT_REPLY(shared_cache, "t", "OK", "FLUSHDB");
    ck_assert_str_eq(REDIS(&shared_server, "DBSIZE"), "5000");
}
END_TEST

/* Relays one connection to `port`, until `shared_cache` has a reply or sends more than `max_scans`
 * SCANs.
 */
static void relay_scans(int listener, uint16_t port, unsigned max_scans)
{
    struct pollfd fds[] = {{.fd = accept(listener, NULL, NULL), .events = POLLIN},
                           {.fd = test_connect(port), .events = POLLIN},
                           {.fd = hbr_cache_fd(shared_cache), .events = POLLIN}};
    for (unsigned scan_count = 0; poll(fds, 3, -1) > 0 && !fds[2].revents;) {
        char bytes[4096];
        const size_t from = fds[0].revents ? 0 : 1;
        const ssize_t size = read(fds[from].fd, bytes, sizeof bytes);
        TEST_REQUIRE_OS(size > 0);
        if (memmem(bytes, (size_t)size, "SCAN", 4) && ++scan_count > max_scans)
            break;
        TEST_REQUIRE_OS(write(fds[1 - from].fd, bytes, (size_t)size) == size);
    }
    close(fds[0].fd);
    close(fds[1].fd);
}

static void store_integer(hbr_reply *reply, void *integer)
{
    *(int64_t *)integer = hbr_reply_integer(reply);
    hbr_reply_free(reply);
}

START_TEST(test_dbsize_counts_every_key_across_failover)
{
    struct test_redis promoted = test_redis_start(NULL);
    uint16_t port = 0;
    const int listener = test_listen(&port);
    char *url = test_format("redis://127.0.0.1:%d", port);
    int64_t key_count = 0;
    set_numbered_keys(&shared_server, 3000);
    set_numbered_keys(&promoted, 3000);
    hbr_cache_close(shared_cache);
    shared_cache = open_cache(url, NULL);
    ck_assert_int_ge(hbr_cache_fd(shared_cache), 0);
    hbr_cache_submit(shared_cache, "t", store_integer, &key_count, "DBSIZE");
    relay_scans(listener, shared_server.port, 1);
    relay_scans(listener, promoted.port, 100);
    hbr_cache_dispatch(shared_cache, -1);
    ck_assert_int_eq(key_count, 3000);
    close(listener);
    test_redis_stop(&promoted);
    free(url);
}
END_TEST

START_TEST(test_fields_sort_in_byte_order)
{
    run_command(shared_cache, "t", "HSET h c 1 a 3 b 2");
    ASSERT_REPLY(shared_cache, "t", "[a 3 b 2 c 1]", "HGETALL h");
    ASSERT_REPLY(shared_cache, "t", "[a b c]", "HKEYS h");
    ASSERT_REPLY(shared_cache, "t", "[]", "HVALS none");
    run_command(shared_cache, "t", "MULTI");
    run_command(shared_cache, "t", "HVALS h");
    run_command(shared_cache, "t", "GET h");
    run_command(shared_cache, "t", "HSCAN h 0");
    ASSERT_REPLY(shared_cache, "t", "[[3 2 1] " WRONG_TYPE " [0 [a 3 b 2 c 1]]]", "EXEC");
}
END_TEST

START_TEST(test_ifeq_commands_compare_value)
{
    ASSERT_REPLY(shared_cache, "t", "nil", "SET lock a IFEQ a");
    ASSERT_REPLY(shared_cache, "t", "OK", "SET lock a NX EX 100");
    ASSERT_REPLY(shared_cache, "t", "nil", "SET lock b IFEQ x");
    ASSERT_REPLY(shared_cache, "t", "a", "SET lock b IFEQ x GET");
    ASSERT_REPLY(shared_cache, "t", "ERR invalid expire time in 'set' command",
                 "SET lock b IFEQ x EX 0");
    ASSERT_REPLY(shared_cache, "t", "OK", "SET lock b IFEQ a KEEPTTL");
    ck_assert_int_gt(run_command(shared_cache, "t", "TTL lock"), 0);
    ASSERT_REPLY(shared_cache, "t", "b", "SET lock c GET PXAT 9999999999999 IFEQ b");
    ASSERT_REPLY(shared_cache, "t", "9999999999999", "PEXPIRETIME lock");
    ASSERT_REPLY(shared_cache, "t", "0", "DELIFEQ lock b");
    ASSERT_REPLY(shared_cache, "t", "1", "DELIFEQ lock c");
    ASSERT_REPLY(shared_cache, "t", "0", "DELIFEQ lock c");
    run_command(shared_cache, "t", "HSET lock f v");
    ASSERT_REPLY(shared_cache, "t", WRONG_TYPE, "SET lock a IFEQ a");
    ASSERT_REPLY(shared_cache, "t", WRONG_TYPE, "DELIFEQ lock a");
    ASSERT_REPLY(shared_cache, "t", "[f v]", "HGETALL lock");
}
END_TEST

START_TEST(test_value_cannot_grow_past_limit)
{
    ck_assert_int_eq(run_command(shared_cache, "t", "SETRANGE k %d x", HBR_MAX_VALUE - 2),
                     HBR_MAX_VALUE - 1);
    ck_assert_int_eq(run_command(shared_cache, "t", "APPEND k y"), HBR_MAX_VALUE);
    assert_failure(hbr_cache_command(shared_cache, "t", "APPEND k z"), HBR_REFUSED, HBR_CAUSE_LIMIT,
                   "8388609 bytes");
    assert_failure(hbr_cache_command(shared_cache, "t", "SETRANGE k %d zz", HBR_MAX_VALUE),
                   HBR_REFUSED, HBR_CAUSE_LIMIT, "8388610 bytes");
    hbr_reply *value = hbr_cache_command(shared_cache, "t", "GET k");
    ck_assert_uint_eq(hbr_reply_size(value), HBR_MAX_VALUE);
    run_command(shared_cache, "t", "SET copy %b", hbr_reply_text(value), hbr_reply_size(value));
    ASSERT_REPLY(shared_cache, "t", "xy", "GETRANGE copy -2 -1");
    hbr_reply_free(value);
    run_command(shared_cache, "t", "HSET h f v");
    ASSERT_REPLY(shared_cache, "t", WRONG_TYPE, "APPEND h z");
    ASSERT_REPLY(shared_cache, "t", WRONG_TYPE, "SETRANGE h %d z", HBR_MAX_VALUE);
}
END_TEST

START_TEST(test_info_describes_table)
{
    const char *info = format_reply(hbr_cache_command(shared_cache, "shop:users", "INFO"));
    ck_assert_ptr_nonnull(strstr(info, "backend:redis\r\n"));
    ck_assert_ptr_nonnull(strstr(info, "prefix:shop/users:\r\n"));
    ck_assert_ptr_nonnull(strstr(info, "clock_offset_ms:0\r\n"));
    ASSERT_REPLY(shared_cache, "t", "# Table\r\ntable:t\r\nprefix:t:\r\n", "INFO table");
}
END_TEST

Suite *test_suite(void)
{
    TCase *urls = tcase_create("urls");
    tcase_add_loop_test(urls, test_open_refuses_invalid_url_without_quoting_it, 0,
                        sizeof INVALID_URLS / sizeof *INVALID_URLS);
    TCase *commands = tcase_create("commands");
    tcase_add_unchecked_fixture(commands, start_shared_server, stop_shared_server);
    tcase_add_checked_fixture(commands, open_shared_cache, close_shared_cache);
    tcase_add_loop_test(commands, test_url_selects_database_and_prefix, 0,
                        sizeof PREFIXES / sizeof *PREFIXES);
    tcase_add_test(commands, test_fixed_prefix_refuses_second_table);
    tcase_add_test(commands, test_flushdb_keeps_other_tables);
    tcase_add_loop_test(commands, test_prefix_matches_literally, 0, 8);
    tcase_add_test(commands, test_scans_span_many_pages);
    tcase_add_test(commands, test_dbsize_counts_every_key_across_failover);
    tcase_add_test(commands, test_fields_sort_in_byte_order);
    tcase_add_test(commands, test_ifeq_commands_compare_value);
    tcase_add_test(commands, test_value_cannot_grow_past_limit);
    tcase_add_test(commands, test_info_describes_table);
    Suite *suite = suite_create("redis backend");
    suite_add_tcase(suite, urls);
    suite_add_tcase(suite, commands);
    return suite;
}
