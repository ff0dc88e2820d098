/* Evaluation without HBase: compared with a real Redis, and with a fixed clock. */
#include "cache/differential.h"
#include "cache/harness.h"
#include "cache/oracle.h"
#include "memory.h"

#include "cache/command/cursor.h"
#include "cache/command/glob.h"
#include "support/main.h"
#include "support/require.h"

static void open_cache(void)
{
    cache = memory_cache_open(0);
}

static void close_cache(void)
{
    hbr_cache_close(cache);
}

START_TEST(test_random_commands_match_redis)
{
    struct script script = {.random = test_random_create((uint64_t)_i)};
    for (size_t iteration = differential_scale_count(40); iteration; iteration--)
        differential_run_script(&script, 200, (enum delivery)_i);
    script_release(&script);
}
END_TEST

static hbr_bytes generate_text(struct test_random *random, char *text, size_t max_size,
                               const char *alphabet)
{
    const size_t size = test_random_below(random, max_size + 1);
    for (size_t i = 0; i < size; i++)
        text[i] = alphabet[test_random_below(random, strlen(alphabet))];
    return hbr_mem(text, size);
}

static void compare_with_redis(hbr_argv command)
{
    hbr_reply *expected_reply = oracle_run(command);
    char *expected = format_reply(expected_reply);
    char context[64];
    const hbr_bytes last = command.items[command.count - 1];
    snprintf(context, sizeof context, "%s with '%.*s'", command.items[0].data, (int)last.size,
             last.data);
    assert_reply(hbr_cache_command_argv(cache, table, command.count, command.items), expected,
                 context);
    free(expected);
    hbr_reply_free(expected_reply);
}

#define COMPARE_WITH_REDIS(name, ...)                                        \
    compare_with_redis((hbr_argv){(hbr_bytes[]){hbr_str(name), __VA_ARGS__}, \
                                  1 + HBR_COUNT(((hbr_bytes[]){__VA_ARGS__}))})

START_TEST(test_number_parsing_matches_redis)
{
    struct test_random random = test_random_create(0);
    char text[24];
    for (size_t iteration = differential_scale_count(2000); iteration; iteration--) {
        const char *alphabet = iteration % 2 ? "0123456789999-" : "00112789..--+eExp ";
        const hbr_bytes number = generate_text(&random, text, iteration % 2 ? 20 : 6, alphabet);
        COMPARE_WITH_REDIS("INCRBY", hbr_str("integer"), number);
        COMPARE_WITH_REDIS("INCRBYFLOAT", hbr_str("float"), number);
        if (test_random_one_in(&random, 5))
            COMPARE_WITH_REDIS("DEL", hbr_str("float"));
    }
}
END_TEST

/* The hash lists its fields in the order of their creation, which here is byte order. */
START_TEST(test_glob_matches_redis)
{
    static const char *const fields[] = {"",   "*",  "-",  "[",  "\\",  "\\a",  "]", "^",  "a",
                                         "a*", "a-", "aa", "ab", "aba", "abab", "b", "ba", "c"};
    struct test_random random = test_random_create(0);
    for (size_t i = 0; i < HBR_COUNT(fields); i++)
        COMPARE_WITH_REDIS("HSET", hbr_str("h"), hbr_str(fields[i]), hbr_str(""));
    for (size_t iteration = differential_scale_count(4000); iteration; iteration--) {
        char text[8];
        hbr_arena arena = {0};
        const hbr_bytes pattern = generate_text(&random, text, sizeof text, "aabc***?[[]]^-\\");
        COMPARE_WITH_REDIS("HSCAN", hbr_str("h"), hbr_str("0"), hbr_str("MATCH"), pattern);
        const hbr_bytes prefix = hbr_glob_get_prefix(&arena, pattern);
        for (size_t i = 0; i < HBR_COUNT(fields); i++)
            TEST_REQUIRE(!hbr_glob_match(pattern, hbr_str(fields[i])) ||
                             hbr_bytes_starts_with(hbr_str(fields[i]), prefix),
                         "'%s' matches '%.*s' without its prefix", fields[i], (int)pattern.size,
                         text);
        hbr_arena_release(&arena);
    }
}
END_TEST

START_TEST(test_glob_with_many_stars_terminates)
{
    char pattern[201], text[4000];
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = i % 2 ? 'a' : '*';
    pattern[200] = 'b';
    memset(text, 'a', sizeof text);
    ck_assert(!hbr_glob_match(hbr_mem(pattern, sizeof pattern), hbr_mem(text, sizeof text)));
    ck_assert(hbr_glob_match(hbr_mem(pattern, sizeof pattern - 1), hbr_mem(text, sizeof text)));
}
END_TEST

START_TEST(test_cursor_decodes_to_its_name)
{
    struct test_random random = test_random_create(0);
    for (int iteration = 0; iteration < 1000; iteration++) {
        char bytes[20];
        const hbr_bytes name = hbr_mem(bytes, test_random_below(&random, sizeof bytes));
        test_random_bytes(&random, bytes, name.size);
        hbr_reply *page = hbr_reply_new_scan_page(&name, hbr_reply_new_array(0));
        const hbr_bytes cursor = hbr_str(hbr_reply_text(hbr_reply_at(page, 0)));
        const hbr_command scan = {hbr_command_lookup(hbr_str("scan")), &cursor, 1};
        hbr_arena arena = {0};
        hbr_scan_args args;
        TEST_REQUIRE(strtol(cursor.data, NULL, 10) != 0 &&
                         !hbr_scan_args_parse(&args, &scan, &arena) &&
                         hbr_bytes_equal(args.from, name),
                     "cursor %s", cursor.data);
        hbr_arena_release(&arena);
        hbr_reply_free(page);
    }
    for (const char *const *cursor_text = TEST_ARGS("", "1", "00", "1-a", "1-zz", "2-aa");
         *cursor_text; cursor_text++)
        EXPECT("-ERR invalid cursor", "HSCAN h %s", *cursor_text);
}
END_TEST

START_TEST(test_key_lives_through_last_millisecond)
{
    memory_set_time(1000000);
    EXPECT("OK", "SET k v PX 1500");
    EXPECT("2", "TTL k");
    EXPECT("1002", "EXPIRETIME k");
    memory_set_time(1000001);
    EXPECT("1", "TTL k");
    memory_set_time(1001500);
    EXPECT("0", "PTTL k");
    EXPECT("\"v\"", "GET k");
    memory_set_time(1001501);
    EXPECT("nil", "GET k");
    EXPECT("1", "APPEND k w");
    EXPECT("-1", "TTL k");
    EXPECT("1", "PEXPIREAT k 9223372036854775807");
    EXPECT("9223372036854775806", "PEXPIRETIME k");
}
END_TEST

START_TEST(test_max_ttl_limits_every_write)
{
    hbr_cache_close(cache);
    cache = memory_cache_open(60000);
    memory_set_time(1000000);
    for (const char *const *write = TEST_ARGS("HSET k f v", "INCR k", "SETNX k v", "MSET k v");
         *write; write++) {
        hbr_reply_free(COMMAND("DEL k"));
        hbr_reply_free(COMMAND(*write));
        EXPECT("60", "TTL k");
    }
    EXPECT("1", "EXPIRE k 10");
    for (const char *const *longer = TEST_ARGS("PERSIST k", "GETEX k PERSIST", "PEXPIRE k 60001",
                                               "SET k w EX 61", "EXPIREAT k 1061");
         *longer; longer++)
        assert_failure(COMMAND(*longer), HBR_REFUSED, HBR_CAUSE_LIMIT,
                       TEST_ARGS("maximum TTL is 60 seconds"));
    EXPECT("2", "APPEND k w");
    EXPECT("10", "TTL k");
    EXPECT("\"vw\"", "GETEX k EX 60");
}
END_TEST

START_TEST(test_failed_part_fails_command)
{
    static const hbr_error busy = {HBR_NOT_APPLIED, HBR_CAUSE_TIMEOUT, "late"};
    const hbr_bytes keys[] = {hbr_str("a"), hbr_str("b")};
    const hbr_command mget = {hbr_command_lookup(hbr_str("MGET")), keys, 2};
    const hbr_command del = {hbr_command_lookup(hbr_str("DEL")), keys, 2};
    hbr_reply *read[] = {hbr_reply_new_string(keys[0]), hbr_reply_new_failure(&busy)};
    hbr_reply *none[] = {hbr_reply_new_integer(0), hbr_reply_new_failure(&busy)};
    hbr_reply *some[] = {hbr_reply_new_integer(1), hbr_reply_new_failure(&busy)};
    assert_reply(hbr_command_merge_replies(&mget, read, 2), "-TRYAGAIN late", "MGET");
    assert_reply(hbr_command_merge_replies(&del, none, 2), "-TRYAGAIN late", "DEL of none");
    assert_failure(hbr_command_merge_replies(&del, some, 2), HBR_UNKNOWN, HBR_CAUSE_TIMEOUT,
                   TEST_ARGS("only some of the keys", "late"));
}
END_TEST

Suite *test_suite(void)
{
    TCase *with_redis = tcase_create("with redis");
    tcase_add_checked_fixture(with_redis, oracle_start, oracle_stop);
    tcase_add_checked_fixture(with_redis, open_cache, close_cache);
    tcase_add_loop_test(with_redis, test_random_commands_match_redis, 0, DELIVERY_COUNT);
    tcase_add_test(with_redis, test_number_parsing_matches_redis);
    tcase_add_test(with_redis, test_glob_matches_redis);

    TCase *without_redis = tcase_create("without redis");
    tcase_add_checked_fixture(without_redis, open_cache, close_cache);
    tcase_add_test(without_redis, test_glob_with_many_stars_terminates);
    tcase_add_test(without_redis, test_cursor_decodes_to_its_name);
    tcase_add_test(without_redis, test_key_lives_through_last_millisecond);
    tcase_add_test(without_redis, test_max_ttl_limits_every_write);
    tcase_add_test(without_redis, test_failed_part_fails_command);

    Suite *suite = suite_create("evaluation");
    suite_add_tcase(suite, with_redis);
    suite_add_tcase(suite, without_redis);
    return suite;
}
