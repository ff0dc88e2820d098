/* The connections behind WATCH. Jobs go directly to the backend, without a session's ordering. */
#include "fixture.h"

#include "cache/api/api.h"
#include "cache/command/child_job.h"
#include "support/clock.h"

#include <unistd.h>

enum {
    MAX_JOBS = 20,
    MAX_ARGS = 3
};

typedef struct job_request {
    const char *argv[MAX_ARGS + 1];
    hbr_watch *watch; /* Makes it a transaction. A WATCH sets it. */
    hbr_reply *reply;
} job_request;

typedef struct job_runner {
    hbr_task task;
    job_request *requests;
    size_t count, finished_count;
    hbr_bytes argv[MAX_JOBS][MAX_ARGS];
    hbr_command commands[MAX_JOBS];
    hbr_child_job jobs[MAX_JOBS];
} job_runner;

static void handle_job(hbr_task *task, void *arg)
{
    job_runner *runner = arg;
    hbr_child_job *child = HBR_CONTAINER_OF(task, hbr_child_job, job.task);
    job_request *request = &runner->requests[child - runner->jobs];
    request->reply = hbr_job_take_reply(&child->job);
    request->watch = child->job.watch;
    if (++runner->finished_count == runner->count)
        hbr_task_finish(&runner->task, HBR_OK);
}

static void start_jobs(hbr_task *task)
{
    job_runner *runner = HBR_CONTAINER_OF(task, job_runner, task);
    for (size_t i = 0; i < runner->count; i++) {
        const job_request *request = &runner->requests[i];
        size_t argc = 0;
        for (; request->argv[argc]; argc++)
            runner->argv[i][argc] = hbr_str(request->argv[argc]);
        TEST_REQUIRE(!hbr_command_parse(&runner->commands[i], argc, runner->argv[i]), "invalid");
        const hbr_job job = {.commands = &runner->commands[i],
                             .count = 1,
                             .is_atomic = request->watch != NULL,
                             .watch = request->watch};
        hbr_child_job_spawn(task, &runner->jobs[i],
                            (hbr_table_ref){hbr_cache_get_admin_backend(shared_cache), "t"}, job,
                            handle_job, runner);
    }
}

/* Starts all the jobs in one iteration of the loop, and waits for them. */
static void run_jobs(job_request *requests, size_t count)
{
    static const hbr_task_ops ops = {.start = start_jobs};
    job_runner runner = {.task.ops = &ops, .requests = requests, .count = count};
    hbr_loop_run(hbr_cache_get_loop(shared_cache), &(hbr_call){.task = &runner.task});
    TEST_REQUIRE(runner.finished_count == count, "%s", hbr_task_get_error(&runner.task)->message);
}

static void free_watch_on_loop(void *arg)
{
    hbr_watch *watch = arg;
    watch->free(watch);
}

static void free_watch(hbr_watch *watch)
{
    hbr_run_on_loop(hbr_cache_get_loop(shared_cache), free_watch_on_loop, watch);
}

static hbr_watch *watch_key(const char *key)
{
    job_request request = {.argv = {"WATCH", key}};
    run_jobs(&request, 1);
    ck_assert_str_eq(format_reply(request.reply), "OK");
    return request.watch;
}

/* Increments `key` in a transaction under `watch`, which it frees. */
static hbr_reply *increment_watched(hbr_watch *watch, const char *key)
{
    job_request request = {.argv = {"INCR", key}, .watch = watch};
    run_jobs(&request, 1);
    free_watch(watch);
    return request.reply;
}

START_TEST(test_write_aborts_only_watch_of_its_key)
{
    hbr_watch *first = watch_key("a"), *second = watch_key("b");
    run_command(shared_cache, "t", "SET a 5");
    ck_assert_str_eq(format_reply(increment_watched(first, "a")), "nil");
    ck_assert_str_eq(format_reply(increment_watched(second, "b")), "[1]");
    ASSERT_REPLY(shared_cache, "t", "[5 1]", "MGET a b");
}
END_TEST

START_TEST(test_reused_connection_forgets_its_key)
{
    free_watch(watch_key("a"));
    hbr_watch *watch = watch_key("b");
    run_command(shared_cache, "t", "SET a 5");
    ck_assert_str_eq(format_reply(increment_watched(watch, "b")), "[1]");
}
END_TEST

START_TEST(test_lost_connection_fails_transaction)
{
    hbr_watch *watch = watch_key("k");
    REDIS(&shared_server, "CLIENT", "KILL", "TYPE", "normal");
    assert_failure(increment_watched(watch, "k"), HBR_NOT_APPLIED, HBR_CAUSE_NETWORK, "WATCH");
    ck_assert_str_eq(format_reply(increment_watched(watch_key("k"), "k")), "[1]");
}
END_TEST

/* The watch's connection is open and the shared one is not, so the SET would arrive later. */
START_TEST(test_jobs_on_one_key_keep_their_order)
{
    free_watch(watch_key("k"));
    job_request before[] = {{.argv = {"SET", "k", "5"}}, {.argv = {"WATCH", "k"}}};
    run_jobs(before, HBR_COUNT(before));
    job_request after[] = {{.argv = {"INCR", "k"}, .watch = before[1].watch},
                           {.argv = {"MGET", "j", "k"}},
                           {.argv = {"SET", "j", "1"}}};
    run_jobs(after, HBR_COUNT(after));
    free_watch(before[1].watch);
    ck_assert_str_eq(format_reply(before[0].reply), "OK");
    ck_assert_str_eq(format_reply(before[1].reply), "OK");
    ck_assert_str_eq(format_reply(after[0].reply), "[6]");
    ck_assert_str_eq(format_reply(after[1].reply), "[nil 6]");
    ck_assert_str_eq(format_reply(after[2].reply), "OK");
}
END_TEST

START_TEST(test_idle_connections_are_limited)
{
    hbr_watch *watches[MAX_JOBS];
    for (size_t i = 0; i < MAX_JOBS; i++)
        watches[i] = watch_key("k");
    for (size_t i = 0; i < MAX_JOBS; i++)
        free_watch(watches[i]);
    /* Eight idle connections, and that of redis-cli. */
    while (!strstr(REDIS(&shared_server, "INFO", "clients"), "connected_clients:9\r"))
        test_sleep_ms(2);
}
END_TEST

START_TEST(test_fork_leaves_watch_to_parent)
{
    hbr_watch *watch = watch_key("k");
    const pid_t child = fork();
    if (!child)
        _exit(hbr_reply_status(increment_watched(watch, "k")) != HBR_NOT_APPLIED);
    ck_assert_int_eq(test_wait(child), 0);
    ck_assert_str_eq(format_reply(increment_watched(watch, "k")), "[1]");
}
END_TEST

Suite *test_suite(void)
{
    TCase *watch = tcase_create("watch");
    tcase_add_unchecked_fixture(watch, start_shared_server, stop_shared_server);
    tcase_add_checked_fixture(watch, open_shared_cache, close_shared_cache);
    tcase_add_test(watch, test_write_aborts_only_watch_of_its_key);
    tcase_add_test(watch, test_reused_connection_forgets_its_key);
    tcase_add_test(watch, test_lost_connection_fails_transaction);
    tcase_add_test(watch, test_jobs_on_one_key_keep_their_order);
    tcase_add_test(watch, test_idle_connections_are_limited);
    tcase_add_test(watch, test_fork_leaves_watch_to_parent);
    Suite *suite = suite_create("redis watch");
    suite_add_tcase(suite, watch);
    return suite;
}
