/* WATCH in the HBase backend, with jobs that start together and so share a command batch. */
#include "cache/harness.h"

#include "cache/api/api.h"
#include "support/clock.h"
#include "support/gateway.h"
#include "support/main.h"

enum {
    MAX_JOBS = 4,
    MAX_ARGS = 5
};

typedef struct test_job {
    hbr_job job;
    hbr_command command;
    hbr_bytes argv[MAX_ARGS];
} test_job;

typedef struct job_set {
    hbr_task task;
    test_job jobs[MAX_JOBS];
    size_t count, pending_count;
} job_set;

static hbr_cache *other_cache;
static char key[32];
static hbr_watch *watch;

static void handle_job(hbr_task *task, void *arg)
{
    job_set *set = arg;
    hbr_list_remove(&task->sibling); /* Otherwise the set's end would free its reply. */
    if (!--set->pending_count)
        hbr_task_finish(&set->task, HBR_OK);
}

static void start_jobs(hbr_task *task)
{
    job_set *set = HBR_CONTAINER_OF(task, job_set, task);
    set->pending_count = set->count;
    for (size_t i = 0; i < set->count; i++)
        hbr_task_spawn(task, &set->jobs[i].job.task, handle_job, set);
}

static void add_job(job_set *set, const char *text)
{
    test_job *added = &set->jobs[set->count++];
    const bool is_watched = text[0] == '!';
    size_t argc = 0;
    for (text += is_watched; *text; text += strspn(text, " ")) {
        const size_t size = strcspn(text, " ");
        added->argv[argc] = argc == 1 ? hbr_str(key) : hbr_mem(text, size);
        argc++;
        text += size;
    }
    ck_assert_ptr_null(hbr_command_parse(&added->command, argc, added->argv));
    added->job = (hbr_job){.task.ops = &hbr_job_ops,
                           .backend = hbr_cache_get_admin_backend(cache),
                           .table = table,
                           .commands = &added->command,
                           .count = 1,
                           .is_atomic = is_watched,
                           .watch = is_watched ? watch : NULL};
}

/*
 * Starts `commands` together on `key`, which replaces their first argument, and checks the array of
 * their replies. A WATCH sets `watch`, and a command after "!" is a transaction that is given it.
 */
static void run_together(const char *expected, const char *const *commands)
{
    static const hbr_task_ops ops = {.start = start_jobs};
    job_set set = {.task.ops = &ops};
    for (const char *const *text = commands; *text; text++)
        add_job(&set, *text);
    hbr_call call = {.task = &set.task};
    ck_assert_ptr_null(hbr_loop_run(hbr_cache_get_loop(cache), &call));
    hbr_reply *replies = hbr_reply_new_array(set.count);
    for (size_t i = 0; i < set.count; i++) {
        hbr_job *job = &set.jobs[i].job;
        hbr_reply_set(replies, i, hbr_job_take_reply(job));
        watch = job->watch ? job->watch : watch;
    }
    assert_reply(replies, expected, commands[0]);
}

#define RUN(expected, ...) run_together(expected, TEST_ARGS(__VA_ARGS__))

static void run_on_other_cache(const char *format)
{
    hbr_reply *reply = hbr_cache_command(other_cache, table, format, key);
    ck_assert_msg(!hbr_reply_status(reply), "%s", hbr_reply_text(reply));
    hbr_reply_free(reply);
}

static void open_caches(void)
{
    snprintf(key, sizeof key, "key%lld", (long long)hbr_now());
    cache = cache_open(test_get_gateway_url(), TEST_ARGS("conflict_window", "60"));
    other_cache = cache_open(test_get_gateway_url(), NULL);
}

static void close_caches(void)
{
    if (watch)
        watch->free(watch);
    hbr_cache_close(other_cache);
    hbr_cache_close(cache);
}

START_TEST(test_watch_detects_any_write)
{
    if (_i % 2)
        run_on_other_cache("SET %s 0");
    RUN("[OK]", "WATCH k");
    if (_i / 2) {
        run_on_other_cache("SET %s 0");
        run_on_other_cache(_i % 2 ? "GET %s" : "DEL %s");
    }
    RUN(_i / 2 ? "[nil]" : "[[1]]", "!INCR k");
    EXPECT(_i / 2 ? "1" : "2", "INCR %s", key);
}
END_TEST

START_TEST(test_watch_detects_expiry)
{
    run_on_other_cache("SET %s 1 PX 2000");
    RUN("[OK \"1\"]", "WATCH k", "GET k");
    test_sleep_ms(2100);
    RUN("[nil]", "!INCR k");
}
END_TEST

START_TEST(test_watch_survives_deleting_expired_header)
{
    run_on_other_cache("SET %s 1 PX 1");
    test_sleep_ms(100);
    RUN("[OK]", "WATCH k");
    RUN("[[1]]", "!INCR k");
}
END_TEST

START_TEST(test_watch_keeps_its_position_in_batch)
{
    if (_i == 0)
        RUN("[1 OK \"1\"]", "INCR k", "WATCH k", "GET k");
    else if (_i == 1)
        RUN("[OK 1]", "WATCH k", "INCR k");
    else
        RUN("[1 OK 2]", "INCR k", "WATCH k", "INCR k");
    RUN(_i ? "[nil]" : "[[2]]", "!INCR k");
}
END_TEST

START_TEST(test_transaction_sees_earlier_write_in_batch)
{
    RUN("[OK]", "WATCH k");
    if (_i)
        RUN("[1 nil \"1\"]", "INCR k", "!INCR k", "GET k");
    else
        RUN("[nil [1] 2]", "GET k", "!INCR k", "INCR k");
}
END_TEST

/* The prediction matches the watch if the other write follows WATCH, and else is older. */
START_TEST(test_transaction_does_not_trust_prediction)
{
    for (int i = 0; i < 12; i++)
        take_integer_reply(COMMAND("INCR %s", key));
    if (!_i)
        run_on_other_cache("SET %s 100");
    RUN("[OK]", "WATCH k");
    if (_i)
        run_on_other_cache("SET %s 100");
    RUN(_i ? "[nil]" : "[[101]]", "!INCR k");
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("watch");
    tcase_add_unchecked_fixture(tests, table_create, table_free_name);
    tcase_add_checked_fixture(tests, open_caches, close_caches);
    tcase_add_loop_test(tests, test_watch_detects_any_write, 0, 4);
    tcase_add_test(tests, test_watch_detects_expiry);
    tcase_add_test(tests, test_watch_survives_deleting_expired_header);
    tcase_add_loop_test(tests, test_watch_keeps_its_position_in_batch, 0, 3);
    tcase_add_loop_test(tests, test_transaction_sees_earlier_write_in_batch, 0, 2);
    tcase_add_loop_test(tests, test_transaction_does_not_trust_prediction, 0, 2);
    Suite *suite = suite_create("watch");
    suite_add_tcase(suite, tests);
    return suite;
}
