/* Loops that read a row and write it conditionally wait between conflicts. */
#include "cache/hbase/sweep/cleanup.h"
#include "fixture.h"
#include "support/clock.h"

#include <stdatomic.h>

typedef struct conflict_stats {
    _Atomic int64_t last_reply_ms;
    _Atomic int64_t delay_ms; /* The sum of the times from a 304 to the next request. */
    atomic_uint count;
} conflict_stats;

static void fail_conditions(const struct fault_request *request, struct fault_plan *plan,
                            void *context)
{
    static const char not_modified[] = "HTTP/1.1 304 Not Modified\r\n\r\n";
    conflict_stats *stats = context;
    /* A handshake or a health probe is not delayed by the backoff. */
    if (!strstr(request->target, table))
        return;
    const int64_t last_reply_ms = atomic_exchange(&stats->last_reply_ms, 0);
    if (last_reply_ms)
        stats->delay_ms += test_get_time_ms() - last_reply_ms;
    if (strstr(request->target, "check=") && ++stats->count <= 24) {
        fault_set_raw_response(plan, not_modified, sizeof not_modified - 1);
        stats->last_reply_ms = test_get_time_ms();
    }
}

/* This column exceeds max_url, so it is deleted by a check. 24 delays are 960 ms on average. */
START_TEST(test_delete_by_check_backs_off)
{
    static char column[3000] = "f:";
    memset(column + 2, 'q', sizeof column - 3);
    const hbr_bytes row = new_key(0);
    ASSERT_SUCCESS(new_cell_put(row, column, "1"));
    conflict_stats stats = {0};
    use_proxy(fail_conditions, &stats, TEST_ARGS("max_url", "2000"));
    ASSERT_SUCCESS(with_column(hbr_op_delete(table, row), column));
    ck_assert_uint_eq(stats.count, 25);
    ck_assert_int_gt(stats.delay_ms, 300);
}
END_TEST

/* Each of three runs stops at its eighth conflict. Their 21 delays are 490 ms on average. */
START_TEST(test_row_rewrite_backs_off)
{
    const hbr_bytes row = new_key(0);
    const hbr_header header = {.type = HBR_KEY_HASH, .expire_at = HBR_NO_EXPIRY, .ids = {2}};
    char value[128];
    hbr_header_encode(value, &header);
    hbr_op *put = hbr_op_put(table, row);
    hbr_op_cell(put, S("f:" HBR_RESERVED), hbr_mem(value, hbr_header_get_size(&header)));
    ASSERT_SUCCESS(put);
    hbr_table cache_table = {
        .name = table, .header_column = "f:" HBR_RESERVED, .settings.family = "f"};
    conflict_stats stats = {0};
    use_proxy(fail_conditions, &stats, NULL);
    for (int i = 0; i < 3; i++) {
        ASSERT_STATUS(
            hbr_op_rewrite_row(&(hbr_scanned_header){.table = &cache_table}, row, HBR_LATEST - 1),
            HBR_CONDITION_FAILED);
    }
    ck_assert_int_gt(stats.delay_ms, 150);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("backoff");
    TCase *tests = add_row_case(suite, "backoff");
    tcase_add_test(tests, test_delete_by_check_backs_off);
    tcase_add_test(tests, test_row_rewrite_backs_off);
    return suite;
}
