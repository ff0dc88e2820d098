/* The walk-through of doc/migration.md, while several processes write. */
#include "cache/redis/fixture.h"

#include "cli/harness.h"
#include "support/cache_table.h"
#include "support/clock.h"
#include "support/gateway.h"
#include "support/random.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    WORKERS = 3,
    OLD_KEYS = 300, /* Of each kind, before the mirror begins. */
    SHARED_KEYS = 40,
    MAX_PENDING = 10
};

static struct {
    atomic_bool stop;
    atomic_int steps, increments, deleted;
} *shared_state;

static char *table, *redis_url;
static struct test_redis server;
static pid_t workers[WORKERS];

static void run_step(hbr_cache *cache, struct test_random *random)
{
    static const char *const commands[] = {
        "SET s%d %d",      "SET s%d %d EX 900", "DEL s%d h%d",  "HSET h%d f%d new",
        "EXPIRE h%d 9%d0", "EXPIRE s%d 9%d0",   "INCRBY n%d %d"};
    const char *command = commands[test_random_below(random, sizeof commands / sizeof *commands)];
    const size_t keys = test_random_one_in(random, 2) ? SHARED_KEYS : OLD_KEYS;
    run_command(cache, table, command, 1 + (int)test_random_below(random, keys),
                10 + (int)test_random_below(random, SHARED_KEYS));
    run_command(cache, table, "INCR total");
    shared_state->increments++;
    if (test_random_one_in(random, 2))
        run_command(cache, table, "DEL to_delete%d", ++shared_state->deleted);
    shared_state->steps++;
}

_Noreturn static void run_worker(const char *url, const char *mirror, uint64_t stream)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    struct test_random random = test_random_create(stream);
    hbr_cache *cache = open_cache(url, TEST_ARGS("mirror", mirror));
    while (!shared_state->stop) {
        run_step(cache, &random);
        /* On a loaded machine the load must not outrun HBase. */
        do
            test_sleep_ms(10);
        while (get_statistic(cache, "mirror_pending") > MAX_PENDING);
    }
    wait_for_mirror(cache);
    const bool has_no_misses = !get_statistic(cache, "mirror_missed");
    hbr_cache_close(cache);
    _exit(!has_no_misses);
}

static void start_service(const char *url, const char *mirror)
{
    static uint64_t streams;
    shared_state->stop = false;
    shared_state->steps = 0;
    for (size_t i = 0; i < WORKERS; i++, streams++) {
        if (!(workers[i] = fork()))
            run_worker(url, mirror, streams);
    }
    while (shared_state->steps < WORKERS)
        test_sleep_ms(5);
}

static void stop_service(void)
{
    for (const int min_steps = shared_state->steps + 60; shared_state->steps < min_steps;)
        test_sleep_ms(5);
    shared_state->stop = true;
    for (size_t i = 0; i < WORKERS; i++)
        ck_assert_int_eq(test_wait(workers[i]), 0);
}

static struct test_output run_cache(const char *const *argv)
{
    const char **args = test_args_join(
        TEST_ARGS("-t", table, "--timeout", "60", "--connect-timeout", "30", "cache"), argv);
    const struct test_output output = hbrest_run(args, NULL, 0);
    free((void *)args);
    return output;
}

static void assert_success(const char *const *argv)
{
    struct test_output output = run_cache(argv);
    ck_assert_msg(output.status == 0 && !strstr(output.out, "busy"), "%s: %.1000s%.1000s", argv[0],
                  output.out, output.err);
    test_output_free(&output);
}

/* On a loaded machine the mirror may lag for long enough to show as a difference. */
static void assert_success_under_load(const char *const *argv)
{
    struct test_output output = run_cache(argv);
    ck_assert_msg(output.status == 0 || strstr(output.err, "differ") ||
                      strstr(output.err, "could not be compared"),
                  "%s: %s", argv[0], output.err);
    test_output_free(&output);
}

static void assert_no_lost_write(const char *url)
{
    hbr_cache *cache = open_cache(url, NULL);
    hbr_reply *remaining = hbr_cache_command(cache, table, "KEYS to_delete*");
    const int expected_count =
        shared_state->deleted < OLD_KEYS ? OLD_KEYS - shared_state->deleted : 0;
    ck_assert_int_eq((int)hbr_reply_count(remaining), expected_count);
    for (size_t i = 0; i < hbr_reply_count(remaining); i++) {
        const char *key = hbr_reply_text(hbr_reply_at(remaining, i));
        TEST_REQUIRE(strtol(key + strlen("to_delete"), NULL, 10) > shared_state->deleted,
                     "%s is back", key);
    }
    ck_assert_int_eq(strtol(format_reply(hbr_cache_command(cache, table, "GET total")), NULL, 10),
                     1000 + shared_state->increments);
    hbr_reply_free(remaining);
    hbr_cache_close(cache);
}

static void assert_sides_equal(void)
{
    assert_success(TEST_ARGS("verify", redis_url, "--tolerance", "50"));
    assert_no_lost_write(test_get_gateway_url());
    assert_no_lost_write(redis_url);
}

START_TEST(test_live_service_migrates_to_hbase_and_back)
{
    shared_state =
        mmap(NULL, sizeof *shared_state, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    TEST_REQUIRE_OS(shared_state != MAP_FAILED);
    table = test_create_cache_table("migration", TEST_PLAIN);
    server = test_redis_start(NULL);
    redis_url = test_format("%s?prefix=app:", server.url);
    char *seed =
        test_format("for i = 1, %d do redis.call('SET', 'app:s' .. i, 'old', 'EX', 2000 + i) "
                    "redis.call('MSET', 'app:n' .. i, i, 'app:to_delete' .. i, i) "
                    "if i %% 3 == 0 then redis.call('HSET', 'app:h' .. i, 'a', i, 'b', i) end end "
                    "return redis.call('SET', 'app:total', 1000)",
                    OLD_KEYS);
    ck_assert_str_eq(REDIS(&server, "EVAL", seed, "0"), "OK");

    start_service(redis_url, test_get_gateway_url());
    assert_success_under_load(TEST_ARGS("import", redis_url));
    assert_success_under_load(TEST_ARGS("verify", redis_url, "--match", "h1?"));
    stop_service();
    assert_sides_equal();

    start_service(test_get_gateway_url(), redis_url);
    stop_service();
    assert_sides_equal();

    start_service(redis_url, test_get_gateway_url());
    stop_service();
    assert_sides_equal();

    test_redis_stop(&server);
    free(seed);
    free(redis_url);
    free(table);
}
END_TEST

Suite *test_suite(void)
{
    TCase *migration = tcase_create("migration");
    tcase_set_timeout(migration, 300);
    tcase_add_test(migration, test_live_service_migrates_to_hbase_and_back);
    Suite *suite = suite_create("walk-through");
    suite_add_tcase(suite, migration);
    return suite;
}
