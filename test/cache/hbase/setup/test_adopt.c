/* Adopting tables. HBREST_ADOPT_ROWS sets the size of the large one. */
#include "client/admin/fixture.h"

#include "support/clock.h"
#include "support/random.h"
#include "support/written.h"
#include "util/clock.h"

#include <stdatomic.h>
#include <stdio.h>

#define FAMILIES "\"ColumnSchema\":[{\"name\":\"f\",\"VERSIONS\":\"3\"},{\"name\":\"g\"}]}"
#define PLAIN "{" FAMILIES
#define NO_TIMESTAMPS "{\"MUTABILITY\":\"MUTABLE_LATEST\"," FAMILIES

/* The schema after an earlier attempt, which saves a test the slow alter. */
#define METADATA_FAMILIES "\"ColumnSchema\":[{\"name\":\"f\"},{\"name\":\"hbr\"}]}"
#define WITH_METADATA "{" METADATA_FAMILIES
#define WITH_METADATA_NO_TIMESTAMPS "{\"MUTABILITY\":\"MUTABLE_LATEST\"," METADATA_FAMILIES

static hbr_adopt_counts assert_adopt_result(int line, const char *family, unsigned flags,
                                            hbr_adopt_fn *progress, hbr_status status,
                                            hbr_cause cause, const char *message_part)
{
    hbr_cache *cache = open_cache(proxy ? fault_server_get_url(proxy) : test_get_gateway_url());
    hbr_adopt_counts counts;
    hbr_error error;
    assert_call_result(
        line, hbr_cache_adopt(cache, table, family, flags, progress, NULL, &counts, &error), &error,
        status, cause, message_part);
    hbr_cache_close(cache);
    return counts;
}

#define ASSERT_ADOPTED(flags) \
    assert_adopt_result(__LINE__, "f", flags, NULL, HBR_OK, HBR_CAUSE_NONE, NULL)
#define ASSERT_ADOPT_REFUSED(family, cause, message_part) \
    assert_adopt_result(__LINE__, family, 0, NULL, HBR_REFUSED, cause, message_part)
#define ASSERT_ADOPT_STOPPED(progress)                                                    \
    assert_adopt_result(__LINE__, "f", 0, progress, HBR_NOT_APPLIED, HBR_CAUSE_CANCELLED, \
                        "repeat it")

static void put_numbered_rows(size_t count)
{
    for (size_t first = 0; first < count; first += 10000) {
        hbr_op *batch = hbr_op_batch();
        for (size_t i = first; i < count && i < first + 10000; i++) {
            char key[24];
            (void)snprintf(key, sizeof key, "row%07zu", i);
            hbr_op_batch_take(batch, new_cell_put(S(key), "f:a", key));
        }
        ASSERT_SUCCESS(batch);
    }
}

/* Returns the table's cells except those that adoption adds. The caller frees the result. */
static char *dump_source_cells(void)
{
    char *cells = hbase_run_script(TEST_ARGS("admin", "raw-scan", table));
    char *kept = test_format("%s\n", cells);
    char *end = kept;
    for (char *remaining = cells, *line; (line = strsep(&remaining, "\n"));) {
        if (!strstr(line, "\tf:_hbr\t") && strncmp(line, "_hbr\thbr:", 9) != 0)
            end = stpcpy(stpcpy(end, line), "\n");
    }
    free(cells);
    return kept;
}

static hbr_bytes make_random_name(char bytes[8], size_t number, struct test_random *random)
{
    test_random_edge_case_bytes(random, bytes, 8);
    bytes[1] = (char)number;
    return hbr_mem(bytes, 2 + test_random_below(random, 7));
}

START_TEST(test_adopt_converts_rows_without_changing_cells)
{
    enum {
        ROW_COUNT = 60
    };
    use_new_table(_i ? NO_TIMESTAMPS : PLAIN);
    struct test_random random = test_random_create(0);
    char keys[ROW_COUNT][8], column[10] = "f:", value[8];
    hbr_bytes rows[ROW_COUNT];
    hbr_op *batch = hbr_op_batch();
    for (size_t i = 0; i < ROW_COUNT; i++) {
        rows[i] = make_random_name(keys[i], i, &random);
        hbr_op *put = hbr_op_put(table, rows[i]);
        for (size_t j = 0; j <= i % 4; j++)
            hbr_op_cell(put, hbr_mem(column, 2 + make_random_name(column + 2, j, &random).size),
                        make_random_name(value, j, &random));
        hbr_op_batch_take(batch, put);
    }
    ASSERT_SUCCESS(batch);
    ASSERT_SUCCESS(new_cell_put(S("r"), "f:a", "old"));
    test_sleep_ms(2);
    ASSERT_SUCCESS(new_cell_put(S("r"), "f:a", "1"));
    ASSERT_SUCCESS(new_cell_put(S("r"), "f:empty", ""));
    ASSERT_SUCCESS(new_cell_put(S("r"), "f:", "nameless"));
    ASSERT_SUCCESS(new_cell_put(S("r"), "g:_hbr", "_hbr"));
    ASSERT_SUCCESS(new_cell_put(S("_hbr elsewhere"), "g:a", "1"));
    char *before = dump_source_cells();

    const hbr_adopt_counts counts = ASSERT_ADOPTED(0);
    ck_assert_uint_eq(counts.rows, ROW_COUNT + 1);
    ck_assert_uint_eq(counts.fields, ROW_COUNT / 4 * 10 + 3);
    ck_assert_uint_eq(counts.written, ROW_COUNT + 1);
    ck_assert_uint_eq(counts.confirmed, ROW_COUNT + 1);
    char *after = dump_source_cells();
    ck_assert(strcmp(after, before) == 0);
    SETTINGS("f", _i, 0, !_i);
    ASSERT_ATTRIBUTE("f", "VERSIONS", "3");
    ASSERT_ATTRIBUTE(NULL, "MUTABILITY", _i ? "MUTABLE_LATEST" : NULL);

    hbr_cache *cache = open_cache(test_get_gateway_url());
    for (size_t i = 0; i < ROW_COUNT; i++) {
        const char fields[] = {(char)('1' + i % 4), '\0'};
        ASSERT_TABLE_REPLY(cache, fields, "HLEN %b", rows[i].data, rows[i].size);
    }
    ASSERT_TABLE_REPLY(cache, " nameless a 1 empty ", "HGETALL r");
    ASSERT_TABLE_REPLY(cache, "-1", "TTL r");
    ASSERT_TABLE_REPLY(cache, "1", "PEXPIRE r 1");
    test_sleep_ms(300);
    ASSERT_TABLE_REPLY(cache, "0", "EXISTS r");
    ASSERT_TABLE_REPLY(cache, "1", "HSET r b 2");
    ck_assert(ASSERT_ADOPTED(0).was_cache);
    ASSERT_ADOPT_REFUSED("g", HBR_CAUSE_EXISTS, "family 'f'");
    ASSERT_TABLE_REPLY(cache, "b 2", "HGETALL r");
    ASSERT_READ(with_column(hbr_op_get(table, S("r")), "g"), "g:_hbr=_hbr");
    hbr_cache_close(cache);
    free(after);
    free(before);
}
END_TEST

static char *make_long_name(size_t size)
{
    return test_format("f:%0*d", (int)size, 0);
}

START_TEST(test_adopt_refuses_invalid_cells_before_writing)
{
    use_new_table(PLAIN);
    put_numbered_rows(20);
    char *long_key = make_long_name(HBR_MAX_KEY), *long_field = make_long_name(HBR_MAX_FIELD + 1);
    char *long_value = make_long_name(HBR_MAX_VALUE);
    const struct {
        const char *row, *column, *value;
        int64_t timestamp;
        const char *message_part;
    } cells[] = {
        {"_hbr", "f:a", "1", 1, "row key starts with _hbr"},
        {"z1\xEE", "f:_hbr", "1", 1, "row 'z1\\xEE', column 'f:_hbr'"},
        {"z2", "f:_hbr=a", "1", 1, "qualifier starts with _hbr"},
        {"z3", "f:a", "_hbr", 1, "value starts with _hbr"},
        {"z4", "f:a", "1", hbr_get_wall_time() / HBR_MS + 600000, "in the future"},
        {long_key, "f:a", "1", 1, "row key is longer"},
        {"z5", long_field, "1", 1, "qualifier is longer"},
        {"z6", "f:a", long_value, 1, "value is larger"},
    };
    use_proxy(forbid_writes, NULL, NULL);
    use_client(test_get_gateway_url(), NULL); /* Only the cache is behind the proxy. */
    for (size_t i = 0; i < HBR_COUNT(cells); i++) {
        ASSERT_SUCCESS(
            new_cell_put_at(S(cells[i].row), cells[i].column, cells[i].value, cells[i].timestamp));
        ASSERT_ADOPT_REFUSED("f", HBR_CAUSE_FORMAT, cells[i].message_part);
        ASSERT_SUCCESS(with_up_to(hbr_op_delete(table, S(cells[i].row)), cells[i].timestamp));
    }
    const hbr_adopt_counts counts = ASSERT_ADOPTED(HBR_TABLE_DRY_RUN);
    ck_assert(counts.rows == 20 && counts.fields == 20 && !counts.written);
    free(long_value);
    free(long_field);
    free(long_key);
}
END_TEST

START_TEST(test_adopt_refuses_unsuitable_schema)
{
    use_proxy(forbid_writes, NULL, NULL);
    ASSERT_ADOPT_REFUSED("h", HBR_CAUSE_NO_FAMILY, "no column family 'h'");
    ASSERT_ADOPT_REFUSED("hbr", HBR_CAUSE_ARGUMENT, "can be adopted");
    ASSERT_ADOPT_REFUSED("f:", HBR_CAUSE_ARGUMENT, "can be adopted");
    ASSERT_ADOPT_REFUSED(NULL, HBR_CAUSE_ARGUMENT, "can be adopted");
    use_new_name();
    ASSERT_ADOPT_REFUSED("f", HBR_CAUSE_NO_TABLE, "does not exist");
    use_new_table("{\"READONLY\":\"true\",\"ColumnSchema\":[{\"name\":\"f\"},"
                  "{\"name\":\"g\",\"TTL\":\"60\"}]}");
    ASSERT_ADOPT_REFUSED("g", HBR_CAUSE_UNSUPPORTED, "has a TTL");
    ASSERT_ADOPT_REFUSED("f", HBR_CAUSE_DENIED, "read-only");
    use_new_table(WITH_METADATA);
    use_client(test_get_gateway_url(), NULL);
    ASSERT_SUCCESS(new_cell_put(S("r"), "hbr:a", "1"));
    ASSERT_ADOPT_REFUSED("f", HBR_CAUSE_EXISTS, "of its own");
}
END_TEST

static size_t count_headers(void)
{
    hbr_scan *scan = hbr_scan_new(client, table);
    hbr_scan_column(scan, S("f:_hbr"));
    size_t count = 0;
    for (const hbr_row *row; hbr_scan_next(scan, &row) == HBR_OK;)
        count++;
    ck_assert_int_eq(hbr_scan_error(scan)->status, HBR_MISSING);
    hbr_scan_free(scan);
    return count;
}

static bool stop_after_first_write(const hbr_adopt_counts *counts, void *arg)
{
    (void)arg;
    return !counts->written;
}

START_TEST(test_adopt_resumes_after_cancellation)
{
    const char *size_text = getenv("HBREST_ADOPT_ROWS");
    const size_t count = size_text ? strtoul(size_text, NULL, 10) : _i ? 700 : 5000;
    use_new_table(_i ? WITH_METADATA_NO_TIMESTAMPS : WITH_METADATA);
    put_numbered_rows(count);
    const uint64_t first = ASSERT_ADOPT_STOPPED(stop_after_first_write).written;
    ck_assert(first > 3 && first < count);
    hbr_cache *cache = open_cache(test_get_gateway_url());
    hbr_reply *reply = hbr_cache_command(cache, table, "EXISTS row0000000");
    ck_assert_int_eq(hbr_reply_cause(reply), HBR_CAUSE_NOT_CACHE);
    hbr_reply_free(reply);

    /* It is not a cache yet, so the application may have continued to write. */
    ASSERT_SUCCESS(new_cell_put(S("row0000001"), "f:b", "2"));
    ASSERT_SUCCESS(with_column(hbr_op_delete(table, S("row0000002")), "f:a"));
    ASSERT_SUCCESS(with_column(hbr_op_delete(table, S("row0000003")), "f:_hbr"));
    const hbr_adopt_counts counts = ASSERT_ADOPTED(0);
    ck_assert_uint_eq(counts.rows, count - 1);
    ck_assert_uint_eq(counts.resumed, first - 3);
    ASSERT_TABLE_REPLY(cache, "2", "HLEN row0000001");
    ASSERT_TABLE_REPLY(cache, "0", "EXISTS row0000002");
    ASSERT_TABLE_REPLY(cache, "a row0000003", "HGETALL row0000003");
    ck_assert_uint_eq(counts.confirmed, count - 1);
    ck_assert_uint_eq(count_headers(), count - 1);
    hbr_cache_close(cache);
}
END_TEST

/* Before the first header is written, another process adopts the table and uses it as a cache. */
static void adopt_concurrently(const struct fault_request *request, struct fault_plan *plan,
                               void *context)
{
    (void)plan, (void)context;
    static atomic_bool done;
    if (!request_writes_to(request, "f:_hbr", "ZjpfaGJy") || atomic_exchange(&done, true))
        return;
    hbr_cache *cache = open_cache(test_get_gateway_url());
    ck_assert_int_eq(hbr_cache_adopt(cache, table, "f", 0, NULL, NULL, NULL, NULL), HBR_OK);
    ASSERT_TABLE_REPLY(cache, "OK", "SET row0000000 text");
    ASSERT_TABLE_REPLY(cache, "1", "DEL row0000001");
    ASSERT_TABLE_REPLY(cache, "1", "HSET row0000002 b 2");
    hbr_cache_close(cache);
}

START_TEST(test_delayed_headers_keep_cache_writes)
{
    use_new_table(_i ? WITH_METADATA_NO_TIMESTAMPS : WITH_METADATA);
    put_numbered_rows(3);
    use_proxy(adopt_concurrently, NULL, NULL);
    ASSERT_ADOPTED(0);
    hbr_cache *cache = open_cache(test_get_gateway_url());
    ASSERT_TABLE_REPLY(cache, "text", "GET row0000000");
    ASSERT_TABLE_REPLY(cache, "0", "EXISTS row0000001");
    ASSERT_TABLE_REPLY(cache, "2", "HLEN row0000002");
    hbr_cache_close(cache);
}
END_TEST

static void drop_first_header_write(const struct fault_request *request, struct fault_plan *plan,
                                    void *context)
{
    (void)context;
    static atomic_bool done;
    if (request_writes_to(request, "f:_hbr", "ZjpfaGJy") && !atomic_exchange(&done, true))
        plan->action = FAULT_DROP_REQUEST;
}

START_TEST(test_adopt_resumes_after_lost_write_and_detects_index)
{
    use_new_table(WITH_METADATA);
    put_numbered_rows(3);
    use_proxy(drop_first_header_write, NULL, NULL);
    assert_adopt_result(__LINE__, "f", 0, NULL, HBR_UNKNOWN, HBR_CAUSE_NONE, NULL);
    ck_assert_uint_eq(ASSERT_ADOPTED(0).confirmed, 3);
    assert_adopt_result(__LINE__, "f", HBR_TABLE_STRICT, NULL, HBR_REFUSED, HBR_CAUSE_EXISTS,
                        "not strict");

    ASSERT_SUCCESS(with_attribute(hbr_op_table_alter(table), NULL, "MUTABILITY", "MUTABLE_LATEST"));
    ASSERT_ADOPTED(HBR_TABLE_DRY_RUN);
    SETTINGS("f", false, 0, true);
    ASSERT_ADOPTED(0);
    SETTINGS("f", true, 0, false);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("cache adopt");
    TCase *tests = add_row_case(suite, "adopt");
    tcase_add_loop_test(tests, test_adopt_converts_rows_without_changing_cells, 0, 2);
    tcase_add_test(tests, test_adopt_refuses_invalid_cells_before_writing);
    tcase_add_test(tests, test_adopt_refuses_unsuitable_schema);
    tcase_add_loop_test(tests, test_delayed_headers_keep_cache_writes, 0, 2);
    tcase_add_test(tests, test_adopt_resumes_after_lost_write_and_detects_index);
    tcase_add_loop_test(add_row_case(suite, "large"), test_adopt_resumes_after_cancellation, 0, 2);
    return suite;
}
