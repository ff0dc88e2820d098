/* Conformance of WATCH and UNWATCH. */
#include "cache/harness.h"
#include "cache/oracle.h"
#include "conformance.h"

#include "support/require.h"
#include "util/list.h"

#include <hbrest/session.h>
#include <hbrest/typed.h>

#include <pthread.h>

#define EXECABORT "-EXECABORT*"

/* Commands are separated by semicolons. Another session sends those that start with `!`. */
static const char *const SCENARIOS[] = {
    "WATCH k;GET k;MULTI;INCR k;EXEC",
    "SET k 1;WATCH k;GET k;MULTI;INCR k;GET k;EXEC",
    "WATCH k;!SET k 5;MULTI;INCR k;EXEC;MULTI;INCR k;EXEC",
    "SET k 1;WATCH k;!SET k 1;MULTI;INCR k;EXEC",
    "SET k 1;WATCH k;INCR k;MULTI;INCR k;EXEC",
    "SET k 1;WATCH k;!DEL k;MULTI;GET k;EXEC",
    "WATCH k;!SET k 1;!DEL k;MULTI;INCR k;EXEC",
    "SET k 1;WATCH k;!EXPIRE k 10000;MULTI;SET k 2;EXEC",
    "HSET k a 1;WATCH k;!HSET k b 2;MULTI;HSET k a 3;EXEC;HGET k a;DEL k",
    "HSET k a 1;WATCH k;MULTI;HINCRBY k a 1;INCR k;EXEC;DEL k",
    "SET k 1;WATCH k;!GET k;!SETNX k 2;!SET other 1;MULTI;INCR k;EXEC",
    "WATCH k;!DEL k;MULTI;INCR k;EXEC",
    "WATCH k;!SET k 5;UNWATCH;MULTI;INCR k;EXEC;UNWATCH",
    "WATCH k;!SET k 5;MULTI;DISCARD;MULTI;INCR k;EXEC",
    "WATCH k;MULTI;EXEC;WATCH k;!SET k 5;MULTI;EXEC",
    "WATCH k k;!SET k 5;WATCH k;MULTI;INCR k;EXEC",
    "WATCH k;EXEC;DISCARD;!SET k 5;MULTI;INCR k;EXEC",
    "WATCH k;!SET k 5;EXEC now;MULTI;INCR k;EXEC",
    "WATCH k;!SET k 5;MULTI;INCR;EXEC;MULTI;INCR k;EXEC",
    "MULTI;WATCH k;INCR k;EXEC",
    "WATCH k;MULTI;UNWATCH;INCR k;UNWATCH;INCR k;EXEC;MULTI;UNWATCH;EXEC",
    "WATCH k;!SET k 5;MULTI;UNWATCH;INCR k;EXEC;WATCH k;MULTI;UNWATCH;EXEC",
    "WATCH other;UNWATCH;WATCH k;MULTI;INCR k;EXEC;WATCH k;MULTI;INCR k;EXEC",
    "WATCH;UNWATCH now;UNWATCH",
};

enum {
    MAX_COMMANDS = 16,
    MAX_ARGS = 8
};

enum submission {
    SUBMIT_BLOCKING,
    SUBMIT_ASYNC,
    SUBMIT_BATCH,
    SUBMISSION_COUNT
};

/* The commands of one scenario so far. Those from `checked_count` on may be pending. */
struct scenario_run {
    const char *scenario;
    hbr_session *session;
    hbr_batch *batch;
    hbr_reply *actual[MAX_COMMANDS];
    char *expected[MAX_COMMANDS];
    size_t count, checked_count;
};

static void check_pending_replies(struct scenario_run *run)
{
    hbr_reply *replies = run->batch ? hbr_session_run(run->session, run->batch) : NULL;
    hbr_batch_free(run->batch);
    run->batch = NULL;
    cache_drain(cache);
    for (size_t first = run->checked_count; run->checked_count < run->count; run->checked_count++) {
        const size_t index = run->checked_count;
        char *actual =
            format_reply(replies ? hbr_reply_at(replies, index - first) : run->actual[index]);
        TEST_REQUIRE(strcmp(actual, run->expected[index]) == 0, "'%s', reply %zu: %s instead of %s",
                     run->scenario, index, actual, run->expected[index]);
        free(actual);
        free(run->expected[index]);
        hbr_reply_free(run->actual[index]);
    }
    hbr_reply_free(replies);
}

static void send_command(struct scenario_run *run, enum submission submission, char *command)
{
    hbr_bytes argv[MAX_ARGS];
    size_t argc = 0;
    const bool is_other_session = *command == '!';
    command += is_other_session;
    for (const char *arg; (arg = strsep(&command, " "));)
        argv[argc++] = hbr_str(arg);
    if (is_other_session)
        check_pending_replies(run);
    hbr_reply *expected = oracle_run((hbr_argv){argv, argc});
    run->expected[run->count] = format_reply(expected);
    hbr_reply_free(expected);
    hbr_reply **actual = &run->actual[run->count++];
    if (is_other_session) {
        *actual = hbr_cache_command_argv(cache, table, argc, argv);
        check_pending_replies(run);
    } else if (submission == SUBMIT_BLOCKING) {
        *actual = hbr_session_command_argv(run->session, table, argc, argv);
    } else if (submission == SUBMIT_ASYNC) {
        ck_assert(!hbr_session_submit_argv(run->session, table, store_reply, actual, argc, argv));
    } else {
        run->batch = run->batch ? run->batch : hbr_batch_new(table, HBR_BATCH_PIPELINE);
        hbr_batch_add_argv(run->batch, argc, argv);
    }
}

START_TEST(test_watch_replies_match_redis)
{
    hbr_session *session = hbr_session_new(cache);
    oracle_start();
    for (size_t i = 0; i < HBR_COUNT(SCENARIOS); i++) {
        struct scenario_run run = {.scenario = SCENARIOS[i], .session = session};
        char commands[256];
        snprintf(commands, sizeof commands, "%s;GET k;DEL k", SCENARIOS[i]);
        for (char *remaining = commands, *command; (command = strsep(&remaining, ";"));)
            send_command(&run, (enum submission)_i, command);
        check_pending_replies(&run);
    }
    oracle_stop();
    hbr_session_free(session);
}
END_TEST

START_TEST(test_watch_detects_write_after_multi)
{
    EXPECT("OK", "WATCH k");
    EXPECT("OK", "MULTI");
    EXPECT("QUEUED", "SET k transaction");
    ck_assert(
        !hbr_cache_set(cache, table, hbr_str("k"), hbr_str("typed"), HBR_NO_TTL, HBR_ALWAYS, NULL));
    hbr_reply *reply = COMMAND("EXEC");
    ck_assert(hbr_reply_condition_failed(reply));
    assert_reply(reply, "nil", "EXEC");
    EXPECT("\"typed\"", "GET k");
    EXPECT("OK", "WATCH k"); /* Closing the cache frees it. */
}
END_TEST

START_TEST(test_watch_treats_expiry_as_change)
{
    /* On a busy machine the key can expire before WATCH reads it. */
    for (int ttl_ms = 200; !take_integer_reply(COMMAND("EXISTS k")); ttl_ms *= 2) {
        EXPECT("OK", "UNWATCH");
        EXPECT("OK", "SET k 1 PX %d", ttl_ms);
        EXPECT("OK", "WATCH k");
    }
    wait_for_expiry(hbr_str("k"));
    EXPECT("OK", "MULTI");
    EXPECT("QUEUED", "INCR k");
    EXPECT("nil", "EXEC");

    EXPECT("OK", "WATCH k");
    EXPECT("OK", "MULTI");
    EXPECT("QUEUED", "INCR k");
    EXPECT("[1]", "EXEC");
}
END_TEST

static void assert_exec_aborts(void)
{
    EXPECT("OK", "MULTI");
    EXPECT("QUEUED", "SET k unguarded");
    EXPECT("-EXECABORT Transaction discarded because WATCH failed.", "EXEC");
    EXPECT("nil", "GET k");
}

START_TEST(test_watch_refuses_second_key)
{
    static const char second_key[] =
        "-ERR a transaction acts on one key, and WATCH names a second*";
    EXPECT(second_key, "WATCH k other");
    assert_exec_aborts();
    EXPECT("OK", "WATCH k");
    EXPECT(second_key, "WATCH other");
    assert_exec_aborts();
    EXPECT("OK", "WATCH k");
    assert_reply(hbr_cache_command(cache, "other", "WATCH k"), second_key, "a second table");
    assert_exec_aborts();

    EXPECT("OK", "WATCH other");
    EXPECT("OK", "MULTI");
    EXPECT("-ERR a transaction acts on one key, and this command names another key than WATCH did; "
           "UNWATCH ends the watch",
           "SET k v");
    EXPECT(EXECABORT, "EXEC");
    EXPECT("nil", "GET k");
}
END_TEST

static hbr_reply *run_batch(hbr_batch_mode mode, const char *const *commands)
{
    hbr_batch *batch = hbr_batch_new(table, mode);
    for (; *commands; commands++)
        hbr_batch_add(batch, *commands);
    hbr_reply *reply = hbr_cache_run(cache, batch);
    hbr_batch_free(batch);
    return reply;
}

#define EXPECT_BATCH(expected, mode, ...) \
    assert_reply(run_batch(mode, TEST_ARGS(__VA_ARGS__)), expected, #__VA_ARGS__)

START_TEST(test_exec_aborts_after_invalid_or_unsent_watch)
{
    EXPECT("-ERR *", "WATCH %s", NULL);
    assert_exec_aborts();
    EXPECT_BATCH("[-ERR bad conversion*", HBR_BATCH_PIPELINE, "WATCH %q");
    assert_exec_aborts();
    EXPECT_BATCH("-ERR the batch has a MULTI without*", HBR_BATCH_PIPELINE, "WATCH k", "MULTI");
    assert_exec_aborts();

    for (int is_resubmitted = 0; is_resubmitted < 2; is_resubmitted++) {
        while (hbr_cache_submit(cache, table, NULL, NULL, "SELECT 0") == HBR_OK)
            continue;
        ck_assert_int_eq(hbr_cache_submit(cache, table, NULL, NULL, "WATCH k"), HBR_NOT_APPLIED);
        cache_drain(cache);
        if (is_resubmitted)
            ck_assert(!hbr_cache_submit(cache, table, NULL, NULL, "WATCH k"));
        EXPECT_BATCH(is_resubmitted ? "[1]" : EXECABORT, HBR_BATCH_ATOMIC, "INCR k");
    }
}
END_TEST

START_TEST(test_watch_guards_batches_but_not_typed_calls)
{
    EXPECT("OK", "SET k 1 EX 10000");
    EXPECT_BATCH("[OK \"1\"]", HBR_BATCH_PIPELINE, "WATCH k", "GET k");
    ck_assert(!hbr_cache_expire(cache, table, hbr_str("k"), HBR_NO_TTL, NULL));
    EXPECT_BATCH("-ERR a transaction acts on one key*", HBR_BATCH_ATOMIC, "INCR other");
    EXPECT_BATCH("nil", HBR_BATCH_ATOMIC, "INCR k");
    EXPECT("OK", "WATCH k");
    EXPECT_BATCH("[2]", HBR_BATCH_ATOMIC, "INCR k");
    EXPECT_BATCH("-ERR an atomic batch cannot hold WATCH", HBR_BATCH_ATOMIC, "WATCH k");
    EXPECT("OK", "UNWATCH");

    /* While MULTI is open, the watch belongs to that transaction. */
    EXPECT("OK", "WATCH k");
    EXPECT("OK", "MULTI");
    EXPECT_BATCH("-ERR WATCH inside MULTI is not allowed", HBR_BATCH_PIPELINE, "WATCH k");
    EXPECT_BATCH("[3]", HBR_BATCH_ATOMIC, "INCR k");
    EXPECT("nil", "EXEC");
}
END_TEST

enum {
    THREAD_COUNT = 4,
    INCREMENTS_PER_THREAD = 8
};

static void *increment_optimistically(void *unused)
{
    for (int applied_count = 0; applied_count < INCREMENTS_PER_THREAD;) {
        EXPECT("OK", "WATCH counter");
        hbr_reply *value = COMMAND("GET counter");
        TEST_REQUIRE(!hbr_reply_status(value), "%s", hbr_reply_text(value));
        EXPECT("OK", "MULTI");
        EXPECT("QUEUED", "SET counter %ld", strtol(hbr_reply_text(value), NULL, 10) + 1);
        hbr_reply *reply = COMMAND("EXEC");
        TEST_REQUIRE(!hbr_reply_status(reply), "%s", hbr_reply_text(reply));
        applied_count += hbr_reply_type(reply) == HBR_REPLY_ARRAY;
        hbr_reply_free(reply);
        hbr_reply_free(value);
    }
    return unused;
}

START_TEST(test_optimistic_counter_loses_no_increment)
{
    pthread_t threads[THREAD_COUNT];
    for (size_t i = 0; i < THREAD_COUNT; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, increment_optimistically, NULL), 0);
    for (size_t i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(take_integer_reply(COMMAND("INCRBY counter 0")),
                     (int64_t)THREAD_COUNT * INCREMENTS_PER_THREAD);
}
END_TEST

void conformance_add_watch(TCase *tests)
{
    tcase_add_loop_test(tests, test_watch_replies_match_redis, 0, SUBMISSION_COUNT);
    tcase_add_test(tests, test_watch_detects_write_after_multi);
    tcase_add_test(tests, test_watch_treats_expiry_as_change);
    tcase_add_test(tests, test_watch_refuses_second_key);
    tcase_add_test(tests, test_exec_aborts_after_invalid_or_unsent_watch);
    tcase_add_test(tests, test_watch_guards_batches_but_not_typed_calls);
    tcase_add_test(tests, test_optimistic_counter_loses_no_increment);
}
