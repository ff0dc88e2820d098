#include "fixture.h"

#include "support/clock.h"
#include "support/reply.h"
#include "util/buffer.h"

#include <stdio.h>

hbr_options *make_options(const char *const *settings)
{
    hbr_options *options = hbr_options_new();
    const char **all =
        test_args_join(TEST_ARGS("timeout", "60", "connect_timeout", "30"), settings);
    hbr_error error;
    for (size_t i = 0; all[i]; i += 2)
        TEST_REQUIRE(!hbr_options_set(options, all[i], all[i + 1], &error), "%s", error.message);
    free((void *)all);
    return options;
}

hbr_cache *open_cache(const char *url, const char *const *settings)
{
    hbr_options *options = make_options(settings);
    hbr_cache *cache = NULL;
    hbr_error error;
    TEST_REQUIRE(!hbr_cache_open(&cache, url, options, &error), "%s", error.message);
    hbr_options_free(options);
    return cache;
}

const char *format_reply(hbr_reply *reply)
{
    static char *text;
    free(text);
    text = take_reply_text(reply);
    return text;
}

void assert_failure(hbr_reply *reply, hbr_status status, hbr_cause cause, const char *part)
{
    ck_assert_msg(hbr_reply_status(reply) == status && hbr_reply_cause(reply) == cause &&
                      strstr(hbr_reply_text(reply), part),
                  "expected status %d, cause %d and '%s', but got %d, %d and '%.500s'", status,
                  cause, part, hbr_reply_status(reply), hbr_reply_cause(reply),
                  hbr_reply_text(reply));
    hbr_reply_free(reply);
}

int64_t run_command(hbr_cache *cache, const char *table, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    hbr_reply *reply = hbr_cache_vcommand(cache, table, format, args);
    va_end(args);
    TEST_REQUIRE(!hbr_reply_status(reply), "%s: %s", format, hbr_reply_text(reply));
    const int64_t number = hbr_reply_integer(reply);
    hbr_reply_free(reply);
    return number;
}

const char *run_redis_cli(const struct test_redis *redis, const char *const *args)
{
    static char *output;
    const char **argv = test_args_join(TEST_ARGS("redis-cli", "-u", redis->url), args);
    free(output);
    output = test_run_ok(argv);
    free((void *)argv);
    return output;
}

void set_numbered_keys(const struct test_redis *redis, unsigned count)
{
    char *script = test_format("for i = 1, %u do redis.call('SET', 't:' .. i, i) end", count);
    REDIS(redis, "EVAL", script, "0");
    free(script);
}

int64_t get_statistic(hbr_cache *cache, const char *name)
{
    hbr_statistics *statistics = hbr_cache_statistics(cache);
    const hbr_statistic *found = hbr_statistics_find(statistics, name);
    TEST_REQUIRE(found, "there is no statistic %s", name);
    const int64_t number = found->number;
    hbr_statistics_free(statistics);
    return number;
}

void wait_for_mirror(hbr_cache *cache)
{
    while (get_statistic(cache, "mirror_pending"))
        test_sleep_ms(2);
}

struct test_redis start_redis_with_clock_offset(void)
{
    /* Not the faketime program, whose child would outlive it. */
    char *library = test_run_ok(TEST_ARGS("faketime", "now", "printenv", "LD_PRELOAD"));
    /* Redis's allocator reads the clock as it starts, which crashes libfaketime. */
    char *preload = test_format("%s:libc.so.6", library);
    setenv("LD_PRELOAD", preload, 1);
    setenv("FAKETIME", "+1h", 1);
    const struct test_redis redis = test_redis_start(NULL);
    unsetenv("LD_PRELOAD");
    unsetenv("FAKETIME");
    free(preload);
    free(library);
    return redis;
}

struct test_redis shared_server;
hbr_cache *shared_cache;

void start_shared_server(void)
{
    shared_server = test_redis_start(NULL);
}

void stop_shared_server(void)
{
    test_redis_stop(&shared_server);
}

void open_shared_cache(void)
{
    REDIS(&shared_server, "FLUSHALL");
    shared_cache = open_cache(shared_server.url, NULL);
}

void close_shared_cache(void)
{
    hbr_cache_close(shared_cache);
}
