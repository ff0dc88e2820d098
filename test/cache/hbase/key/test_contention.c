/* Many processes and threads on one key. */
#include "cache/harness.h"

#include "support/gateway.h"
#include "support/main.h"
#include "support/require.h"

#include <hbrest/typed.h>

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PROCESSES = 8,
    THREADS = 8,
    INCREMENTS = 40,
    TOTAL = PROCESSES * THREADS * INCREMENTS,
    ACQUISITION_COUNT = 40
};

/* In memory that the processes share. */
static struct shared_state {
    atomic_bool seen[TOTAL + 1];
    atomic_int holder_count, acquisition_count;
} *shared_state;

/* The cache is opened before the fork, as a prefork server would. */
static void open_cache(void)
{
    shared_state =
        mmap(NULL, sizeof *shared_state, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    TEST_REQUIRE_OS(shared_state != MAP_FAILED);
    cache = cache_open(test_get_gateway_url(), NULL);
}

static void close_cache(void)
{
    hbr_cache_close(cache);
}

static void run_threads(void *(*work)(void *), int count)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < count; i++)
        TEST_REQUIRE(pthread_create(&threads[i], NULL, work, NULL) == 0, "no thread");
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void run_processes(void *(*work)(void *), int processes, int threads)
{
    pid_t children[PROCESSES];
    for (int i = 0; i < processes; i++) {
        children[i] = fork();
        TEST_REQUIRE_OS(children[i] >= 0);
        if (children[i] == 0) {
            run_threads(work, threads);
            hbr_cache_close(cache);
            _exit(0);
        }
    }
    for (int i = 0; i < processes; i++)
        TEST_REQUIRE(test_wait(children[i]) == 0, "a process failed");
}

static void *increment_counter(void *unused)
{
    for (int64_t i = 0, last = 0; i < INCREMENTS; i++) {
        const int64_t number = take_integer_reply(COMMAND("INCR counter"));
        TEST_REQUIRE(number > last && number <= TOTAL &&
                         !atomic_exchange(&shared_state->seen[number], true),
                     "%jd came twice or out of order", (intmax_t)number);
        last = number;
    }
    return unused;
}

START_TEST(test_concurrent_increments_count_once)
{
    run_processes(increment_counter, PROCESSES, THREADS);
    ck_assert_int_eq(take_integer_reply(COMMAND("INCRBY counter 0")), TOTAL);
}
END_TEST

/* Every other holder leaves the lock to expire, after shortening its TTL. */
static void *acquire_lock(void *unused)
{
    const hbr_bytes key = hbr_str("lock");
    hbr_lock_token token;
    hbr_error error;
    while (shared_state->acquisition_count < ACQUISITION_COUNT) {
        hbr_status status = hbr_cache_lock_acquire(cache, table, key, 600000, &token, &error);
        if (status == HBR_CONDITION_FAILED)
            continue;
        TEST_REQUIRE(status == HBR_OK, "%s", error.message);
        TEST_REQUIRE(++shared_state->holder_count == 1, "the lock has two holders");
        TEST_REQUIRE(!hbr_cache_lock_extend(cache, table, key, 600000, &token, &error), "%s",
                     error.message);
        shared_state->holder_count--;
        status = shared_state->acquisition_count++ % 2
                     ? hbr_cache_lock_release(cache, table, key, &token, &error)
                     : hbr_cache_lock_extend(cache, table, key, 5, &token, &error);
        TEST_REQUIRE(status == HBR_OK, "%s", error.message);
    }
    return unused;
}

START_TEST(test_lock_has_one_holder)
{
    run_processes(acquire_lock, 4, 3);
    ck_assert_int_ge(shared_state->acquisition_count, ACQUISITION_COUNT);
}
END_TEST

/* Replaces a hash with other fields that all hold one number, and checks what it then finds. */
static void *replace_hash(void *unused)
{
    for (int iteration = 0; iteration < 25; iteration++) {
        const int number = shared_state->acquisition_count++;
        hbr_batch *batch = hbr_batch_new(table, HBR_BATCH_ATOMIC);
        hbr_batch_add(batch, "DEL hash");
        hbr_batch_add(batch, "HSET hash a%d %d b%d %d", number % 3, number, number % 5, number);
        assert_reply(hbr_cache_run(cache, batch), "[*", "DEL and HSET");
        hbr_batch_free(batch);
        hbr_reply *values = COMMAND("HVALS hash");
        TEST_REQUIRE(hbr_reply_count(values) == 2 &&
                         strcmp(hbr_reply_text(hbr_reply_at(values, 0)),
                                hbr_reply_text(hbr_reply_at(values, 1))) == 0,
                     "a mixture: %s", format_reply(values));
        hbr_reply_free(values);
    }
    return unused;
}

START_TEST(test_hash_replacement_is_atomic)
{
    run_processes(replace_hash, 3, 2);
    EXPECT("2", "HLEN hash");
}
END_TEST

/* A tombstone would hide the put that follows it within a millisecond. Each DEL proves a SET. */
static void *delete_and_set(void *unused)
{
    const int key = shared_state->holder_count++;
    EXPECT("OK", "SET again%d first", key);
    for (int iteration = 0; iteration < 250; iteration++) {
        EXPECT("1", "DEL again%d", key);
        EXPECT("OK", "SET again%d %d", key, iteration);
    }
    EXPECT("\"249\"", "GET again%d", key);
    return unused;
}

START_TEST(test_set_after_del_is_kept)
{
    run_threads(delete_and_set, 4);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("contention");
    tcase_set_timeout(tests, 400);
    tcase_add_unchecked_fixture(tests, table_create, table_free_name);
    tcase_add_checked_fixture(tests, open_cache, close_cache);
    tcase_add_test(tests, test_concurrent_increments_count_once);
    tcase_add_test(tests, test_lock_has_one_holder);
    tcase_add_test(tests, test_hash_replacement_is_atomic);
    tcase_add_test(tests, test_set_after_del_is_kept);
    Suite *suite = suite_create("contention");
    suite_add_tcase(suite, tests);
    return suite;
}
