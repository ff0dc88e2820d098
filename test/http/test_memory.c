/*
 * Fails each of the library's allocations in turn, through the linker's --wrap. Those inside
 * jansson and libcurl are left alone: jansson's parser corrupts data if a single one fails.
 */
#include "harness.h"

#include <pthread.h>
#include <stdio.h>

static atomic_long countdown;
static atomic_bool is_persistent, has_failed;

static bool should_fail(void)
{
    if (countdown > 0 && atomic_fetch_sub(&countdown, 1) == 1)
        return has_failed = true;
    return has_failed && is_persistent;
}

#define WRAP(type, name, failure, parameters, arguments)            \
    type __real_##name parameters;                                  \
    type __wrap_##name parameters;                                  \
    type __wrap_##name parameters                                   \
    {                                                               \
        return should_fail() ? (failure) : __real_##name arguments; \
    }

WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, NULL, (void *old, size_t size), (old, size))
WRAP(char *, strdup, NULL, (const char *text), (text))
WRAP(char *, strndup, NULL, (const char *text, size_t size), (text, size))
WRAP(int, eventfd, -1, (unsigned count, int flags), (count, flags))
WRAP(int, pthread_create, EAGAIN,
     (pthread_t * thread, const pthread_attr_t *attributes, void *(*run)(void *), void *arg),
     (thread, attributes, run, arg))

/* Check allocates too, so it is called only for a failure, after the faults are disabled. */
static bool disable_faults(void)
{
    countdown = 0;
    return is_persistent = false;
}

#define REQUIRE(condition) TEST_REQUIRE((condition) || disable_faults(), "%s: %s", name, #condition)

/* Set while no allocation fails. */
static hbr_client *client;
static hbr_cache *cache;
static const char *name;

/* Returns whether the call succeeded. A failure must be due to the injected fault. */
static bool check_success(hbr_error outcome)
{
    const bool failed = outcome.status >= HBR_REFUSED;
    TEST_REQUIRE(!failed || (has_failed && outcome.cause == HBR_CAUSE_MEMORY) || disable_faults(),
                 "%s: %s: %s", name, hbr_status_name(outcome.status), outcome.message);
    return !failed;
}

static void open_and_close(void)
{
    static const char *const settings[][2] = {
        {"timeout", "60"}, {"header", "A: 1"}, {"header", "B: 2"}, {"oauth2_bearer", "token"}};
    hbr_options *options = hbr_options_new();
    hbr_error error = {0};
    for (size_t i = 0; i < 4 && check_success(error); i++)
        hbr_options_set(options, settings[i][0], settings[i][1], &error);
    hbr_cache *opened = NULL;
    if (check_success(error))
        hbr_cache_open(&opened, test_get_gateway_url(), options, &error);
    REQUIRE(check_success(error) == (opened != NULL));
    hbr_statistics_free(hbr_cache_statistics(opened));
    hbr_cache_close(opened);
    hbr_client *new_handle = NULL;
    if (check_success(error))
        hbr_client_open(&new_handle, test_get_gateway_url(), options, &error);
    if (check_success(error) && check_success(error = run_op(new_handle, create_get("present"))))
        REQUIRE(error.status == HBR_OK);
    hbr_client_close(new_handle);
    hbr_options_free(options);
}

static void log_in(void)
{
    hbr_options *options = hbr_options_new();
    if (!hbr_options_set(options, "negotiate", "yes", NULL) &&
        !hbr_options_set(options, "timeout", "60", NULL))
        check_success(open_and_get(test_get_gateway_url(), options));
    else
        hbr_options_free(options);
}

static void put_and_get(void)
{
    const hbr_error put = run_op(client, create_put(name, "value"));
    hbr_op *get = create_get(name);
    hbr_client_run(client, get);
    if (check_success(*hbr_op_error(get)) && put.status != HBR_UNKNOWN)
        REQUIRE(hbr_op_status(get) == (check_success(put) ? HBR_OK : HBR_MISSING));
    hbr_op_free(get);
    hbr_op *conditional = create_put("present", "other");
    hbr_op_if_absent(conditional, hbr_str("f:q"));
    const hbr_error outcome = run_op(client, conditional);
    REQUIRE(!check_success(outcome) || outcome.status == HBR_CONDITION_FAILED);
    check_success(run_op(client, hbr_op_delete(table, hbr_str(name))));
}

static void submit_gets(void)
{
    struct counters counters = {0};
    unsigned accepted = 0;
    for (int i = 0; i < 3; i++) {
        hbr_op *op = create_get("present");
        if (hbr_client_submit(client, op, count_outcome, &counters) == HBR_OK) {
            accepted++;
        } else {
            REQUIRE(!check_success(*hbr_op_error(op)));
            hbr_op_free(op);
        }
    }
    while (hbr_client_dispatch(client, -1))
        continue;
    REQUIRE(counters.statuses[HBR_OK] + counters.causes[HBR_CAUSE_MEMORY] == accepted);
}

static void scan_and_describe(void)
{
    size_t rows;
    if (check_success(run_scan(client, table, &rows)))
        REQUIRE(rows > 0);
    check_success(run_op(client, hbr_op_table_describe(table)));
}

/* A write that failed must have done what its status says. */
static void check_write(hbr_reply *reply, const char *read, const char *written)
{
    const hbr_error write = consume_reply(reply);
    const bool done = check_success(write);
    const hbr_error found = consume_reply(hbr_cache_command(cache, cache_table, read, name));
    if (check_success(found) && write.status != HBR_UNKNOWN)
        REQUIRE(strcmp(found.message, done ? written : "") == 0);
}

static void set_string(void)
{
    check_write(hbr_cache_command(cache, cache_table, "SET %s value EX 600", name), "GET %s",
                "value");
}

static void count_in_transaction(void)
{
    hbr_batch *batch = hbr_batch_new(cache_table, HBR_BATCH_ATOMIC);
    hbr_batch_add(batch, "HINCRBY %s field 7", name);
    hbr_batch_add(batch, "EXPIRE %s 600", name);
    check_write(hbr_cache_run(cache, batch), "HGET %s field", "7");
    hbr_batch_free(batch);
}

static void submit_commands(void)
{
    static const char *const formats[] = {"MGET %s other", "APPEND %s x", "HGETALL h%s", "DEL %s"};
    struct counters counters = {0};
    unsigned accepted = 0;
    for (size_t i = 0; i < 4; i++)
        accepted += !hbr_cache_submit(cache, cache_table, count_reply, &counters, formats[i], name);
    while (hbr_cache_dispatch(cache, -1))
        continue;
    REQUIRE(counters.statuses[HBR_OK] + counters.causes[HBR_CAUSE_MEMORY] == accepted);
}

static void load_table(void)
{
    hbr_options *options = hbr_options_new();
    hbr_cache *new_handle = NULL;
    if (!hbr_options_set(options, "timeout", "60", NULL))
        hbr_cache_open(&new_handle, test_get_gateway_url(), options, NULL);
    hbr_options_free(options);
    if (new_handle)
        check_success(consume_reply(hbr_cache_command(new_handle, cache_table, "GET %s", name)));
    hbr_cache_close(new_handle);
}

static void (*const SCENARIOS[])(void) = {
    open_and_close, log_in,     put_and_get,          submit_gets,     scan_and_describe,
    load_table,     set_string, count_in_transaction, submit_commands,
};

/* An even `_i` fails one allocation, and an odd one every allocation from there on. */
START_TEST(test_allocation_failure_causes_only_memory_error)
{
    client = open_client(test_get_gateway_url(), DEFAULT_OPTIONS);
    cache = open_cache(test_get_gateway_url(), DEFAULT_OPTIONS);
    assert_row_value(client, "present", "value");
    ASSERT_OK(consume_reply(hbr_cache_command(cache, cache_table, "GET key")));
    is_persistent = _i % 2;
    const int64_t started_at = test_get_time_ms();
    long allocation_number = 0;
    for (bool has_more = true; has_more; has_more = atomic_exchange(&has_failed, false)) {
        name = format_text("memory%d.%ld", _i, allocation_number);
        countdown = ++allocation_number;
        SCENARIOS[_i / 2]();
        countdown = 0;
    }
    ck_assert_int_gt(allocation_number, 3);
    printf("scenario %d: %ld allocations, %lld ms\n", _i, allocation_number - 1,
           (long long)(test_get_time_ms() - started_at));
    assert_row_value(client, "present", "value");
    ASSERT_OK(consume_reply(hbr_cache_command(cache, cache_table, "INCR key")));
    hbr_client_close(client);
    hbr_cache_close(cache);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("memory");
    tcase_add_loop_test(add_case_with_tables(suite, "memory"),
                        test_allocation_failure_causes_only_memory_error, 0,
                        2 * sizeof SCENARIOS / sizeof *SCENARIOS);
    return suite;
}
