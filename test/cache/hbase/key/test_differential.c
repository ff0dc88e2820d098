/* The cache compared with a real Redis, on each kind of table, while HBase and the sweep work on
 * it. */
#include "cache/differential.h"
#include "cache/harness.h"
#include "cache/oracle.h"

#include "support/cache_table.h"
#include "support/gateway.h"
#include "support/hbase.h"
#include "support/main.h"
#include "support/require.h"

#include <hbrest/upkeep.h>

/* No request is in flight, so no grace period is needed. */
static uint64_t run_sweep(void)
{
    hbr_error error;
    hbr_sweep_counts counts;
    TEST_REQUIRE(!hbr_cache_sweep(cache, table, 0, NULL, NULL, &counts, &error), "%s",
                 error.message);
    return counts.expired + counts.deleted + counts.fields;
}

START_TEST(test_random_commands_match_redis)
{
    char *name = test_create_cache_table("differential", (enum test_profile)_i);
    table = name;
    /* On a busy machine a conflict with the sweep may be slow, but is never the gateway's retry. */
    cache = cache_open(test_get_gateway_url(),
                       TEST_ARGS("sweep_grace", "100ms", "sweep_interval", "100ms", "sweep_share",
                                 "30", "conflict_window", "100"));
    struct script script = {.random = test_random_create((uint64_t)_i), .table_commands = true};
    uint64_t swept_count = 0;
    /* The background sweep may leave nothing to the first explicit ones. */
    const size_t count = differential_scale_count(10);
    for (size_t iteration = 1; iteration <= (swept_count ? count : 10 * count); iteration++) {
        differential_run_script(&script, 45, (enum delivery)(iteration % DELIVERY_COUNT));
        if (iteration % 2 == 0)
            swept_count += run_sweep();
        /* Scripts follow both, and so read from files as well as from memory. */
        if (iteration % 30 == 4 || iteration % 30 == 7)
            HBASE_RUN_ADMIN(iteration % 30 == 4 ? "flush" : "major-compact", table);
    }
    ck_assert_uint_gt(swept_count, 0);
    script_release(&script);
    hbr_cache_close(cache);
    free(name);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("differential");
    tcase_set_timeout(tests, (double)differential_scale_count(400));
    tcase_add_checked_fixture(tests, oracle_start, oracle_stop);
    tcase_add_loop_test(tests, test_random_commands_match_redis, 0, TEST_PROFILES);
    Suite *suite = suite_create("differential");
    suite_add_tcase(suite, tests);
    return suite;
}
