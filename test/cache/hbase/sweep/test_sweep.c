/* What a pass of the sweep removes and what it leaves. HBREST_SWEEP_KEYS sizes the largest test. */
#include "cache/hbase/fixture.h"
#include "cache/hbase/format/filters.h"
#include "cache/hbase/table/table.h"
#include "cli/harness.h"
#include "support/hbase.h"
#include "util/bytes.h"
#include "util/list.h"

#include <stdatomic.h>

#define VISIBILITY_DELAY_MS 2100

static const hbr_bytes NAMES[] = {
    HBR_LITERAL("plain"), HBR_LITERAL(""),         HBR_LITERAL("_hbr"), HBR_LITERAL("schema"),
    HBR_LITERAL("a*"),    HBR_LITERAL("a,b/c+d%"), HBR_LITERAL(".."),   HBR_LITERAL("\0\xFF\xEE")};

#define BYTES(name) (name)->data, (name)->size

static void assert_counts(hbr_sweep_counts actual, uint64_t expired, uint64_t deleted,
                          uint64_t fields)
{
    ck_assert_uint_eq(actual.expired, expired);
    ck_assert_uint_eq(actual.deleted, deleted);
    ck_assert_uint_eq(actual.fields, fields);
    ck_assert_uint_eq(actual.skipped, 0);
}

/* Writes seven rows with `name` in their keys and as a field. The deleted key is `name` itself. */
static void write_rows(cache_fixture fixture, const hbr_bytes *name)
{
    EXPECT(fixture, "2", "HSET %b kept 1 %b 2", BYTES(name), BYTES(name));
    EXPECT(fixture, "1", "DEL %b", BYTES(name));
    EXPECT(fixture, "OK", "SET s%b v PX 1", BYTES(name));
    EXPECT(fixture, "1", "HSET h%b %b 1", BYTES(name), BYTES(name));
    EXPECT(fixture, "1", "PEXPIRE h%b 1", BYTES(name));
    EXPECT(fixture, "OK", "SET live%b v EX 999", BYTES(name));
    EXPECT(fixture, "2", "HSET replaced%b A 1 %b 2", BYTES(name), BYTES(name));
    EXPECT(fixture, "OK", "SET replaced%b v", BYTES(name));
    EXPECT(fixture, "2", "HSET trimmed%b kept 1 %b old", BYTES(name), BYTES(name));
    EXPECT(fixture, "0", "HSET trimmed%b %b new", BYTES(name), BYTES(name));
    EXPECT(fixture, "1", "HDEL trimmed%b %b", BYTES(name), BYTES(name));
    EXPECT(fixture, "2", "HSET restored%b kept _hbr %b old", BYTES(name), BYTES(name));
    EXPECT(fixture, "1", "HDEL restored%b %b", BYTES(name), BYTES(name));
    EXPECT(fixture, "1", "HSET restored%b %b new", BYTES(name), BYTES(name));
}

static void assert_rows(cache_fixture fixture, const hbr_bytes *name)
{
    EXPECT(fixture, "[nil nil v v]", "MGET %b s%b live%b replaced%b", BYTES(name), BYTES(name),
           BYTES(name), BYTES(name));
    EXPECT(fixture, "[]", "HGETALL h%b", BYTES(name));
    EXPECT(fixture, "[kept 1]", "HGETALL trimmed%b", BYTES(name));
    EXPECT(fixture, "[_hbr new]", "HMGET restored%b kept %b", BYTES(name), BYTES(name));
}

/* Half the rows are recent when they are swept and half are not. A flush keeps old versions. */
START_TEST(test_pass_leaves_only_live_cells)
{
    const cache_fixture fixture = fixture_create((enum test_profile)_i);
    const uint64_t name_count = HBR_COUNT(NAMES);
    for (const hbr_bytes *name = NAMES; name < NAMES + name_count; name++) {
        if ((name - NAMES + _i) % 2)
            write_rows(fixture, name);
    }
    const int64_t visible_at = test_get_time_ms() + VISIBILITY_DELAY_MS;
    HBASE_RUN_ADMIN("flush", fixture.table);
    assert_counts(run_sweep(fixture, HBR_DEFAULT_GRACE), 0, 0, 0);
    WAIT_UNTIL(test_get_time_ms() > visible_at);
    for (const hbr_bytes *name = NAMES; name < NAMES + name_count; name++) {
        if (!((name - NAMES + _i) % 2))
            write_rows(fixture, name);
    }
    const bool keeps_markers = _i == TEST_NO_TIMESTAMPS;
    assert_counts(run_sweep(fixture, 0), 2 * name_count, name_count,
                  (keeps_markers ? 2 : 3) * name_count);
    for (const hbr_bytes *name = NAMES; name < NAMES + name_count; name++)
        assert_rows(fixture, name);
    if (_i != TEST_THREE_VERSIONS)
        ck_assert_uint_eq(count_visible_cells(fixture.table),
                          (keeps_markers ? 10 : 7) * name_count);
    if (!keeps_markers)
        assert_counts(run_sweep(fixture, 0), 0, 0, 0);
    ck_assert_int_le(get_wall_time_ms() - get_info_number(fixture, "last_sweep_ms"), 60000);
    fixture_close(fixture);
}
END_TEST

static void put_header(cache_fixture fixture, const char *row, char type, int64_t expire_at,
                       int64_t timestamp)
{
    char header[34] = {1, type};
    hbr_store_be64(header + 2, (uint64_t)expire_at);
    put_raw_cell(fixture.table, row, "d:_hbr", hbr_mem(header, sizeof header), timestamp);
}

START_TEST(test_grace_starts_at_later_of_expiry_and_timestamp)
{
    const cache_fixture fixture = fixture_open_shared();
    const int64_t minute = 60000, recent = get_wall_time_ms() - 25 * minute,
                  old = recent - 10 * minute;
    put_header(fixture, "deleted earlier", 0, 0, old);
    put_header(fixture, "deleted recently", 0, 0, recent);
    put_header(fixture, "expired earlier", 1, old, old);
    put_header(fixture, "expired recently", 1, recent, old);
    put_header(fixture, "written recently", 1, old, recent);
    put_header(fixture, "replaced", 1, INT64_MAX, recent + 1);
    put_raw_cell(fixture.table, "replaced", "d:old", hbr_str("v"), old);
    put_raw_cell(fixture.table, "replaced", "d:recent", hbr_str("v"), recent);
    assert_counts(run_sweep(fixture, HBR_DEFAULT_GRACE), 1, 1, 1);
    ck_assert_uint_eq(count_visible_cells(fixture.table), 5);
    assert_counts(run_sweep(fixture, INT64_MAX), 0, 0, 0);
    CHECK_RUN(0, "expired_keys:2\ndeleted_keys:1\nfields:1\nskipped_rows:0\n", NULL, "-t",
              fixture.table, "--timeout", "60", "cache", "sweep", "--grace", "1200");
    CHECK_RUN(0, "replaced\n", NULL, "-t", fixture.table, "--timeout", "60", "cache", "alive", "x",
              "replaced");
    CHECK_RUN(2, "", "--grace", "-t", fixture.table, "cache", "sweep", "--grace", "soon");
    CHECK_RUN(1, "", "cache create", "-t", "upkeep_absent", "--timeout", "60", "cache", "sweep");
    fixture_close(fixture);
}
END_TEST

START_TEST(test_pass_ignores_non_cache_cells)
{
    const cache_fixture fixture = fixture_open_shared();
    put_raw_cell(fixture.table, "no header", "d:a", hbr_str("v"), 1);
    put_raw_cell(fixture.table, "no header", "d:b", hbr_str("_hbr"), 1);
    put_raw_cell(fixture.table, "empty header", "d:_hbr", hbr_str(""), 1);
    put_raw_cell(fixture.table, "empty header", "d:a", hbr_str("_hbr"), 1);
    put_raw_cell(fixture.table, "short header", "d:_hbr", hbr_mem("\1\0\0", 3), 1);
    put_raw_cell(fixture.table, "later format", "d:_hbr", hbr_mem((char[34]){2}, 34), 1);
    put_header(fixture, "later type", 3, 1, 1);
    put_header(fixture, "shared", 0, 0, 2);
    put_raw_cell(fixture.table, "shared", "hbr:other", hbr_str("v"), 1);
    EXPECT(fixture, "0", "DBSIZE");
    EXPECT(fixture, "OK", "FLUSHDB");
    assert_counts(run_sweep(fixture, 0), 0, 1, 0);
    ck_assert_uint_eq(count_visible_cells(fixture.table), 7);
    ck_assert_int_eq(get_raw_cell(fixture.table, "shared", "hbr:other", NULL, NULL), 1);
    fixture_close(fixture);
}
END_TEST

/* A scan for few rows sends its filter as text, in which the bytes of the cutoff must be quoted. */
START_TEST(test_filter_selects_expired_strings_for_any_cutoff)
{
    static const int64_t cutoffs[] = {0x272727272727, 0x27292C282027, 0x5C2700272929,
                                      0x7FFF80FF2727};
    const cache_fixture fixture = fixture_open_shared();
    const hbr_table table = {.settings.client_timestamps = true};
    hbr_client *client = open_raw_client();
    for (size_t i = 0; i < HBR_COUNT(cutoffs); i++) {
        put_header(fixture, "alive", 1, cutoffs[i], HBR_LATEST);
        put_header(fixture, "expired", 1, cutoffs[i] - 1, HBR_LATEST);
        hbr_scan *scan = hbr_scan_new(client, fixture.table);
        hbr_scan_column(scan, hbr_str("d"));
        hbr_scan_filter(scan, hbr_filter_sweepable(&table.settings, cutoffs[i]));
        hbr_scan_limit(scan, 3);
        const hbr_row *row = NULL;
        ck_assert_msg(hbr_scan_next(scan, &row) == HBR_OK, "%s", hbr_scan_error(scan)->message);
        ck_assert_str_eq(hbr_row_key(row).data, "expired");
        ck_assert_uint_eq(row->cells->value.size, 0);
        ck_assert_int_eq(hbr_scan_next(scan, &row), HBR_MISSING);
        hbr_scan_free(scan);
    }
    hbr_client_close(client);
    fixture_close(fixture);
}
END_TEST

START_TEST(test_pass_removes_all_cells_of_many_keys)
{
    const char *size_text = getenv("HBREST_SWEEP_KEYS");
    const int tenth = (size_text ? (int)strtol(size_text, NULL, 10) : 2000) / 10;
    const cache_fixture fixture = fixture_create(TEST_PLAIN);
    put_raw_keys(fixture.table, "gone/d", 2 * tenth, RAW_DELETED_STRING);
    put_raw_keys(fixture.table, "gone/h", tenth / 2, RAW_DELETED_HASH);
    put_raw_keys(fixture.table, "gone/e", tenth / 2, RAW_EXPIRED_HASH);
    put_raw_keys(fixture.table, "gone/s", 7 * tenth, RAW_EXPIRED_STRING);
    put_raw_keys(fixture.table, "kept/", tenth, RAW_LIVE_STRING);
    const uint64_t half = (uint64_t)tenth / 2;
    assert_counts(run_sweep(fixture, 0), 15 * half, 5 * half, 0);
    ck_assert_uint_eq(count_visible_cells(fixture.table), (size_t)tenth);
    HBASE_RUN_ADMIN("major-compact", fixture.table);
    ck_assert_uint_eq(hbase_count_raw_cells(fixture.table, "gone/"), 0);
    ck_assert_uint_eq(hbase_count_raw_cells(fixture.table, "kept/"), (size_t)tenth);
    fixture_close(fixture);
}
END_TEST

/* A 2.4 gateway cannot name the second key or its fields in a URL. */
START_TEST(test_hash_with_changing_fields_stays_bounded)
{
    const cache_fixture fixture = fixture_create(TEST_THREE_VERSIONS);
    const char *key = _i ? "\xFF" : "queue";
    EXPECT(fixture, "1", "HSET %s first 1", key);
    for (int iteration = 0; iteration < 3; iteration++) {
        char *add = test_format("HSET %s %s%d/%%d v", key, key, iteration);
        char *remove = test_format("HDEL %s %s%d/%%d", key, key, iteration);
        run_for_each(fixture, add, 2500);
        run_for_each(fixture, remove, 2500);
        assert_counts(run_sweep(fixture, 0), 0, 0, 2500);
        ck_assert_uint_le(count_visible_cells(fixture.table), 4);
        EXPECT(fixture, "[first 1]", "HGETALL %s", key);
        free(add);
        free(remove);
    }
    fixture_close(fixture);
}
END_TEST

START_TEST(test_rejected_clock_stops_sweep)
{
    const cache_fixture fixture = fixture_create(TEST_PLAIN);
    EXPECT(fixture, "OK", "SET k v EX 600");
    put_header(fixture, "deleted", 0, 0, 1);
    put_raw_cell(fixture.table, "_hbr", "hbr:clock", hbr_str("x"), get_wall_time_ms() + 86400000);
    hbr_error error;
    ck_assert_int_eq(hbr_cache_sweep(fixture.cache, fixture.table, 0, NULL, NULL, NULL, &error),
                     HBR_REFUSED);
    ck_assert_msg(strstr(error.message, "hbr:clock"), "%s", error.message);
    const cache_fixture sweeper =
        fixture_open(NULL, fixture.table,
                     TEST_ARGS("sweep", "yes", "sweep_interval", "10ms", "sweep_grace", "0"));
    EXPECT(sweeper, "v", "GET k");
    test_sleep_ms(500);
    char *info = take_reply_text(hbr_cache_command(sweeper.cache, sweeper.table, "INFO"));
    ck_assert(strstr(info, "clock_source:rejected") && strstr(info, "last_sweep:never"));
    ck_assert_uint_eq(count_visible_cells(fixture.table), 2);
    free(info);
    fixture_close(sweeper);
    fixture_close(fixture);
}
END_TEST

typedef struct fault_injector {
    atomic_int remaining_count; /* The number of cleanups still to fail. */
    enum fault_action action;
} fault_injector;

static void inject_fault(const struct fault_request *request, struct fault_plan *plan,
                         void *context)
{
    fault_injector *injector = context;
    if (!is_cleanup_request(request) || injector->remaining_count-- <= 0)
        return;
    if (injector->action == FAULT_RESPOND)
        fault_set_response(plan, 403, "Content-Type: text/plain\r\n", "Forbidden\r\n");
    else
        plan->action = injector->action;
}

static bool stop_after_first_fault(const hbr_sweep_counts *counts, void *context)
{
    (void)counts;
    return ((fault_injector *)context)->remaining_count == INT32_MAX;
}

static bool cancel_from_progress(const hbr_sweep_counts *counts, void *cache)
{
    (void)counts;
    hbr_cache_cancel_all(cache);
    return true;
}

static void assert_sweep_result(cache_fixture fixture, hbr_sweep_fn *progress, void *arg,
                                hbr_status status, hbr_cause cause)
{
    hbr_error error = {0};
    hbr_cache_sweep(fixture.cache, fixture.table, 0, progress, arg, NULL, &error);
    ck_assert_msg(error.status == status && error.cause == cause, "%s", error.message);
}

START_TEST(test_pass_handles_cancellation_and_lost_replies)
{
    const cache_fixture direct = fixture_open_shared();
    put_raw_keys(direct.table, "k", 20, RAW_EXPIRED_HASH);
    fault_injector injector = {INT32_MAX, FAULT_HANG};
    struct fault_server *proxy =
        fault_server_start(test_get_gateway_url(), inject_fault, &injector);
    const cache_fixture fixture = fixture_open(fault_server_get_url(proxy), direct.table, NULL);
    const cache_fixture short_timeout =
        fixture_open(fault_server_get_url(proxy), fixture.table, TEST_ARGS("timeout", "0.3"));
    assert_sweep_result(fixture, stop_after_first_fault, &injector, HBR_NOT_APPLIED,
                        HBR_CAUSE_CANCELLED);
    assert_sweep_result(fixture, cancel_from_progress, fixture.cache, HBR_NOT_APPLIED,
                        HBR_CAUSE_CANCELLED);
    assert_sweep_result(short_timeout, NULL, NULL, HBR_NOT_APPLIED, HBR_CAUSE_TIMEOUT);
    fixture_close(short_timeout);
    fixture_close(fixture);
    fault_server_stop(proxy);

    static const enum fault_action actions[] = {FAULT_RESPOND, FAULT_DROP_REPLY};
    for (size_t i = 0; i < HBR_COUNT(actions); i++) {
        fault_injector next_injector = {i ? 4 : INT32_MAX, actions[i]};
        proxy = fault_server_start(test_get_gateway_url(), inject_fault, &next_injector);
        const cache_fixture proxied = fixture_open(fault_server_get_url(proxy), direct.table, NULL);
        ck_assert_int_eq(get_info_number(direct, "last_sweep_ms"), 0);
        assert_sweep_result(proxied, NULL, NULL, i ? HBR_OK : HBR_REFUSED,
                            i ? HBR_CAUSE_NONE : HBR_CAUSE_DENIED);
        fixture_close(proxied);
        fault_server_stop(proxy);
    }
    ck_assert_uint_eq(count_visible_cells(direct.table), 0);
    ck_assert_int_eq(hbr_cache_sweep(direct.cache, "t", -2, NULL, NULL, NULL, NULL), HBR_REFUSED);
    ck_assert_int_eq(hbr_cache_sweep(direct.cache, NULL, 0, NULL, NULL, NULL, NULL), HBR_REFUSED);
    ck_assert_int_eq(hbr_cache_sweep(NULL, "t", 0, NULL, NULL, NULL, NULL), HBR_REFUSED);
    fixture_close(direct);
}
END_TEST

Suite *test_suite(void)
{
    TCase *rules = tcase_create("rules");
    fixture_add_shared_table(rules);
    tcase_add_loop_test(rules, test_pass_leaves_only_live_cells, 0, TEST_PROFILES);
    tcase_add_test(rules, test_grace_starts_at_later_of_expiry_and_timestamp);
    tcase_add_test(rules, test_pass_ignores_non_cache_cells);
    tcase_add_loop_test(rules, test_hash_with_changing_fields_stays_bounded, 0, 2);
    tcase_add_test(rules, test_rejected_clock_stops_sweep);
    tcase_add_test(rules, test_pass_handles_cancellation_and_lost_replies);
    tcase_add_test(rules, test_filter_selects_expired_strings_for_any_cutoff);
    TCase *bulk = tcase_create("bulk");
    tcase_set_timeout(bulk, 1200);
    tcase_add_test(bulk, test_pass_removes_all_cells_of_many_keys);
    Suite *suite = suite_create("sweep");
    suite_add_tcase(suite, rules);
    suite_add_tcase(suite, bulk);
    return suite;
}
