/* The sweep with a grace period of 0, concurrent with writes to the keys that it removes. */
#include "cache/hbase/fixture.h"
#include "support/process.h"
#include "support/random.h"
#include "util/bytes.h"
#include "util/list.h"

#include <pthread.h>
#include <stdatomic.h>

/* Blocks every cleanup of a pass until `inject` has run once, after the first scan. */
typedef struct write_injector {
    cache_fixture direct;
    void (*inject)(struct write_injector *injector);
    pthread_mutex_t lock;
    bool has_injected;
    _Atomic int64_t scanned_at; /* When the first scan began. */
} write_injector;

static void inject_before_cleanup(const struct fault_request *request, struct fault_plan *plan,
                                  void *context)
{
    (void)plan;
    write_injector *injector = context;
    if (!injector->scanned_at && strstr(request->target, "/scanner"))
        injector->scanned_at = get_wall_time_ms();
    if (!is_cleanup_request(request))
        return;
    pthread_mutex_lock(&injector->lock);
    if (!injector->has_injected) {
        injector->has_injected = true;
        injector->inject(injector);
    }
    pthread_mutex_unlock(&injector->lock);
}

/* Returns the time of the first scan. */
static int64_t sweep_with_injection(cache_fixture direct, void (*inject)(write_injector *injector))
{
    write_injector injector = {direct, inject, PTHREAD_MUTEX_INITIALIZER, false, 0};
    struct fault_server *proxy =
        fault_server_start(test_get_gateway_url(), inject_before_cleanup, &injector);
    const cache_fixture fixture = fixture_open(fault_server_get_url(proxy), direct.table, NULL);
    run_sweep(fixture, 0);
    fixture_close(fixture);
    fault_server_stop(proxy);
    ck_assert(injector.has_injected);
    return injector.scanned_at;
}

/* A 2.4 gateway cannot name the last two in a URL. */
static const char *const GROUPS[] = {"old", "recent", "old\xFF", "recent\xFF"};

static void write_sweepable_keys(cache_fixture fixture, const char *group)
{
    EXPECT(fixture, "2", "HSET %s/deleted a 1 b 1", group);
    EXPECT(fixture, "1", "DEL %s/deleted", group);
    EXPECT(fixture, "OK", "SET %s/string 1 PX 1", group);
    EXPECT(fixture, "2", "HSET %s/hash a 1 b 1", group);
    EXPECT(fixture, "1", "PEXPIRE %s/hash 1", group);
    EXPECT(fixture, "3", "HSET %s/trimmed a 1 b 1 c 1", group);
    EXPECT(fixture, "2", "HDEL %s/trimmed a b", group);
    EXPECT(fixture, "2", "HSET %s/replaced a 1 b 1", group);
    EXPECT(fixture, "OK", "SET %s/replaced 1", group);
}

static void recreate_keys(write_injector *injector)
{
    const cache_fixture fixture = injector->direct;
    for (size_t i = 0; i < HBR_COUNT(GROUPS); i++) {
        EXPECT(fixture, "1", "HSET %s/deleted a 2", GROUPS[i]);
        EXPECT(fixture, "OK", "SET %s/string 2", GROUPS[i]);
        EXPECT(fixture, "1", "HSET %s/hash a 2", GROUPS[i]);
        EXPECT(fixture, "1", "HSET %s/trimmed a 2", GROUPS[i]);
        EXPECT(fixture, "1", "DEL %s/replaced", GROUPS[i]);
        EXPECT(fixture, "1", "HSET %s/replaced a 2", GROUPS[i]);
    }
}

START_TEST(test_write_between_scan_and_delete_survives)
{
    const cache_fixture fixture = fixture_create(_i ? TEST_NO_TIMESTAMPS : TEST_THREE_VERSIONS);
    write_sweepable_keys(fixture, GROUPS[0]);
    write_sweepable_keys(fixture, GROUPS[2]);
    test_sleep_ms(2100);
    write_sweepable_keys(fixture, GROUPS[1]);
    write_sweepable_keys(fixture, GROUPS[3]);
    sweep_with_injection(fixture, recreate_keys);
    for (size_t i = 0; i < HBR_COUNT(GROUPS); i++) {
        EXPECT(fixture, "[a 2]", "HGETALL %s/deleted", GROUPS[i]);
        EXPECT(fixture, "2", "GET %s/string", GROUPS[i]);
        EXPECT(fixture, "[a 2]", "HGETALL %s/hash", GROUPS[i]);
        EXPECT(fixture, "[a 2 c 1]", "HGETALL %s/trimmed", GROUPS[i]);
        EXPECT(fixture, "[a 2]", "HGETALL %s/replaced", GROUPS[i]);
    }
    fixture_close(fixture);
}
END_TEST

static void put_hash_header(cache_fixture fixture, int64_t expire_at, uint64_t field_count,
                            int64_t timestamp)
{
    char header[50] = {1, 2};
    hbr_store_be64(header + 2, (uint64_t)expire_at);
    hbr_store_be64(header + 10, test_get_entropy());
    hbr_store_be64(header + 34, field_count);
    put_raw_cell(fixture.table, "h", "d:_hbr", hbr_mem(header, sizeof header), timestamp);
}

/* Simulates an EXPIRE that read the hash before it expired. */
static void inject_delayed_expire(write_injector *injector)
{
    put_hash_header(injector->direct, INT64_MAX, 1, HBR_LATEST);
}

START_TEST(test_delayed_expire_keeps_hash_fields)
{
    const cache_fixture fixture = fixture_open_shared();
    put_raw_cell(fixture.table, "h", "d:a", hbr_str("1"), 1);
    put_hash_header(fixture, 2, 1, 1);
    sweep_with_injection(fixture, inject_delayed_expire);
    EXPECT(fixture, "[a 1]", "HGETALL h");
    fixture_close(fixture);
}
END_TEST

/* Simulates an HSET that has the header's timestamp and became visible late. */
static void inject_write_with_same_timestamp(write_injector *injector)
{
    const int64_t timestamp = get_raw_cell(injector->direct.table, "h", "d:_hbr", NULL, NULL);
    put_raw_cell(injector->direct.table, "h", "d:a", hbr_str("2"), timestamp);
    put_raw_cell(injector->direct.table, "h", "d:b", hbr_str("2"), timestamp);
    put_hash_header(injector->direct, INT64_MAX, 2, timestamp);
}

START_TEST(test_write_with_same_timestamp_survives)
{
    const cache_fixture fixture = fixture_open_shared();
    /* The guarantee covers writes visible within two seconds. A busy machine may need a retry. */
    for (int64_t delay = INT64_MAX; delay > 1900;) {
        hbr_reply_free(hbr_cache_command(fixture.cache, fixture.table, "DEL h"));
        EXPECT(fixture, "2", "HSET h a 1 b 1");
        const int64_t written = get_wall_time_ms();
        EXPECT(fixture, "1", _i ? "HDEL h a" : "DEL h");
        delay = sweep_with_injection(fixture, inject_write_with_same_timestamp) - written;
    }
    EXPECT(fixture, "[a 2 b 2]", "HGETALL h");
    fixture_close(fixture);
}
END_TEST

enum {
    WRITER_COUNT = 4,
    KEYS_PER_WRITER = 6,
    MIN_ITERATIONS = 10,
    MIN_SWEPT_KEYS = 5
};

typedef struct shared_state {
    cache_fixture fixture;
    atomic_bool is_stopped;
    atomic_int writer_count, iteration_count;
    _Atomic uint64_t swept_count;
    unsigned delay_ms; /* An occasional delay, for a table with a minimum grace period. */
} shared_state;

/* Creates and modifies the absent `key`, and then deletes it or lets it expire. */
static void run_key_lifecycle(cache_fixture fixture, const char *key, int value,
                              struct test_random *random)
{
    char *expected_hash = test_format("[a %d b %d c %d]", value, value, value);
    char *text = test_format("%d", value);
    if (test_random_one_in(random, 3)) {
        EXPECT(fixture, "OK", test_random_one_in(random, 2) ? "SET %s %d" : "SET %s %d NX", key,
               value);
        EXPECT(fixture, text, "GET %s", key);
    } else {
        EXPECT(fixture, "3", "HSET %s a 0 b %d c %d", key, value, value);
        EXPECT(fixture, "1", "HDEL %s a", key);
        test_sleep_ms((unsigned)test_random_below(random, 8));
        EXPECT(fixture, "1", "HSET %s a %d", key, value);
        EXPECT(fixture, expected_hash, "HGETALL %s", key);
        if (test_random_one_in(random, 3))
            EXPECT(fixture, "OK", "SET %s over", key);
    }
    EXPECT(fixture, "1", test_random_one_in(random, 2) ? "DEL %s" : "PEXPIRE %s 1", key);
    test_sleep_ms(2);
    free(text);
    free(expected_hash);
}

static void *write_keys(void *arg)
{
    shared_state *state = arg;
    const int writer = state->writer_count++;
    struct test_random random = test_random_create((uint64_t)writer);
    for (int iteration = 0; !state->is_stopped; iteration++, state->iteration_count++) {
        /* The range of keys advances, so that even a slow sweep removes some. */
        const size_t number = (size_t)iteration / 4 + test_random_below(&random, KEYS_PER_WRITER);
        char *key = test_format("%s%d/%zu", number % 3 ? "k" : "\xFF", writer, number);
        run_key_lifecycle(state->fixture, key, iteration, &random);
        free(key);
        if (iteration % 12 == 11)
            test_sleep_ms(state->delay_ms);
    }
    return NULL;
}

static void *sweep_until_stopped(void *arg)
{
    shared_state *state = arg;
    const cache_fixture fixture = fixture_open(NULL, state->fixture.table, NULL);
    while (!state->is_stopped) {
        const hbr_sweep_counts counts = run_sweep(fixture, 0);
        state->swept_count += counts.expired + counts.deleted;
    }
    fixture_close(fixture);
    return NULL;
}

START_TEST(test_concurrent_sweeps_lose_no_write)
{
    const cache_fixture direct = fixture_create((enum test_profile)_i);
    shared_state state = {.fixture =
                              fixture_open(NULL, direct.table,
                                           TEST_ARGS("sweep", "yes", "sweep_interval", "10ms",
                                                     "sweep_grace", "0", "sweep_share", "100")),
                          .delay_ms = _i == TEST_NO_TIMESTAMPS ? 1000 : 0};
    pthread_t threads[WRITER_COUNT + 1];
    for (size_t i = 0; i < HBR_COUNT(threads); i++)
        ck_assert_int_eq(
            pthread_create(&threads[i], NULL, i ? write_keys : sweep_until_stopped, &state), 0);
    const int64_t earliest_end = test_get_time_ms() + 1500;
    WAIT_UNTIL(test_get_time_ms() > earliest_end &&
               state.iteration_count >= WRITER_COUNT * MIN_ITERATIONS &&
               state.swept_count + (uint64_t)get_info_number(state.fixture, "swept_keys") >=
                   MIN_SWEPT_KEYS);
    state.is_stopped = true;
    for (size_t i = 0; i < HBR_COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    fixture_close(state.fixture);
    run_sweep(direct, 0);
    ck_assert_uint_eq(count_visible_cells(direct.table), 0);
    fixture_close(direct);
}
END_TEST

Suite *test_suite(void)
{
    TCase *injected = tcase_create("injected");
    fixture_add_shared_table(injected);
    tcase_add_loop_test(injected, test_write_between_scan_and_delete_survives, 0, 2);
    tcase_add_test(injected, test_delayed_expire_keeps_hash_fields);
    tcase_add_loop_test(injected, test_write_with_same_timestamp_survives, 0, 2);
    TCase *concurrent = tcase_create("concurrent");
    tcase_add_loop_test(concurrent, test_concurrent_sweeps_lose_no_write, 0, TEST_PROFILES);
    Suite *suite = suite_create("sweep races");
    suite_add_tcase(suite, injected);
    suite_add_tcase(suite, concurrent);
    return suite;
}
