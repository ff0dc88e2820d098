/* Forking inside a progress callback. */
#include "support/cache_table.h"
#include "support/fault_server.h"
#include "support/gateway.h"
#include "support/main.h"
#include "support/process.h"
#include "support/require.h"

#include <hbrest/hbrest.h>

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    CHILD_TIMEOUT_S = 60
};

/* -1 before the fork, and 0 in the child. */
static pid_t child = -1;

static void fork_once(void)
{
    if (child >= 0)
        return;
    child = fork();
    TEST_REQUIRE_OS(child >= 0);
    if (!child) {
        (void)signal(SIGALRM, SIG_DFL);
        alarm(CHILD_TIMEOUT_S);
    }
}

/* Ends the child, or in the parent asserts that the child succeeded. */
static void join_child(bool child_succeeded)
{
    if (!child)
        _exit(child_succeeded ? EXIT_SUCCESS : EXIT_FAILURE);
    ck_assert_int_gt(child, 0);
    ck_assert_int_eq(test_wait(child), EXIT_SUCCESS);
}

static hbr_cache *open_cache(const char *url)
{
    hbr_cache *cache = NULL;
    hbr_options *options = hbr_options_new();
    ck_assert_int_eq(hbr_options_set(options, "timeout", "60", NULL), HBR_OK);
    ck_assert_int_eq(hbr_cache_open(&cache, url, options, NULL), HBR_OK);
    hbr_options_free(options);
    return cache;
}

/* Makes the call last until its first progress report. */
static void delay_first_request(const struct fault_request *request, struct fault_plan *plan,
                                void *is_delayed)
{
    (void)request;
    if (!atomic_exchange((atomic_bool *)is_delayed, true))
        plan->delay_ms = 500;
}

static bool fork_in_sweep(const hbr_sweep_counts *counts, void *arg)
{
    (void)counts, (void)arg;
    fork_once();
    return true;
}

START_TEST(test_sweep_continues_only_in_parent)
{
    atomic_bool is_delayed = false;
    char *table = test_create_cache_table("fork", TEST_PLAIN);
    struct fault_server *proxy =
        fault_server_start(test_get_gateway_url(), delay_first_request, &is_delayed);
    hbr_cache *cache = open_cache(fault_server_get_url(proxy));
    hbr_error error;
    const hbr_status status = hbr_cache_sweep(cache, table, 0, fork_in_sweep, NULL, NULL, &error);
    const hbr_status lookup = hbr_cache_exists(cache, table, hbr_str("k"), NULL);
    hbr_cache_close(cache);
    join_child(status == HBR_NOT_APPLIED && error.cause == HBR_CAUSE_CANCELLED &&
               lookup == HBR_MISSING);
    ck_assert_int_eq(status, HBR_OK);
    fault_server_stop(proxy);
    free(table);
}
END_TEST

static bool fork_in_adoption(const hbr_adopt_counts *counts, void *arg)
{
    (void)counts, (void)arg;
    fork_once();
    return true;
}

/* An adoption is a series of blocking calls, which the child may continue or fail. */
START_TEST(test_adoption_returns_in_both_processes)
{
    char *table = test_create_table("fork", "f", 1);
    hbr_cache *cache = open_cache(test_get_gateway_url());
    const hbr_status status =
        hbr_cache_adopt(cache, table, "f", HBR_TABLE_DRY_RUN, fork_in_adoption, NULL, NULL, NULL);
    hbr_cache_close(cache);
    join_child(status == HBR_OK);
    ck_assert_int_eq(status, HBR_OK);
    free(table);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("fork in callbacks");
    TCase *tests = tcase_create("progress");
    tcase_add_test(tests, test_sweep_continues_only_in_parent);
    tcase_add_test(tests, test_adoption_returns_in_both_processes);
    suite_add_tcase(suite, tests);
    return suite;
}
