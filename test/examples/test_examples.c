/* The output of the cache's example programs. */
#include "cli/harness.h"
#include "support/cache_table.h"
#include "support/files.h"
#include "support/gateway.h"
#include "support/main.h"

#include <stdlib.h>

static const struct {
    const char *program, *output;
} EXAMPLES[] = {
    {"examples/look_aside", "teapot costs 6.99 (computed)\nteapot costs 6.99 (cached)\n"},
    {"examples/session", "visit 1: /\nvisit 2: /my basket\n"},
    {"examples/rate_limiter", "allowed\nallowed\nallowed\ntoo many requests\ntoo many requests\n"},
    {"examples/lock", "a second client: condition failed\nits release: condition failed\n"
                      "released by its holder\n"},
    {"examples/optimistic_update",
     "read a balance of 0\nthe balance changed; retrying\nread a balance of 100\nwithdrew 30\n"},
    {"examples/event_loop", "stored 1000 keys\n"},
    {"examples/prefork", "served 100 requests\n"},
};

static char *table;

static void create_table(void)
{
    table = test_create_cache_table("examples", TEST_PLAIN);
}

static void free_table_name(void)
{
    free(table);
}

START_TEST(test_example_prints_expected_output)
{
    char *program = test_get_build_path(EXAMPLES[_i].program);
    assert_output(test_run(TEST_ARGS(program, test_get_gateway_url(), table), NULL, 0),
                  (struct expected){0, EXAMPLES[_i].output, NULL}, program);
    free(program);
}
END_TEST

Suite *test_suite(void)
{
    TCase *examples = tcase_create("examples");
    tcase_add_unchecked_fixture(examples, create_table, free_table_name);
    tcase_add_loop_test(examples, test_example_prints_expected_output, 0,
                        sizeof EXAMPLES / sizeof *EXAMPLES);
    Suite *suite = suite_create("examples");
    suite_add_tcase(suite, examples);
    return suite;
}
