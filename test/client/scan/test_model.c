/* Random scans of a table with edge-case keys in several regions, compared with a model. */
#include "client/scan/fixture.h"
#include "support/hbase.h"
#include "support/random.h"

#include "util/arena.h"
#include "wire/url.h"

enum {
    KEY_COUNT = 150,
    VERSION_COUNT = 3,
    SCAN_COUNT = 60
};

static const hbr_bytes COLUMNS[] = {HBR_LITERAL("f:"),     HBR_LITERAL("f:a"),
                                    HBR_LITERAL("f:a "),   HBR_LITERAL("f:b,+&'"),
                                    HBR_LITERAL("f:\xEE"), HBR_LITERAL("g:a")};

typedef struct model_row {
    hbr_bytes key;
    hbr_cell cells[HBR_COUNT(COLUMNS) * VERSION_COUNT];
    size_t count;
} model_row;

typedef struct query {
    hbr_bytes start, stop, prefix, excluded_key, columns[2];
    bool reverse;
    int64_t limit, from, before;
    int32_t versions;
} query;

static char *table;
static hbr_arena arena;
static model_row rows[KEY_COUNT];
static size_t row_count;

/* Few pieces, so that keys are often each other's prefixes and neighbours. */
static hbr_bytes generate_key(struct test_random *random)
{
    static const hbr_bytes pieces[] = {
        HBR_LITERAL("\0"),       HBR_LITERAL("a"),    HBR_LITERAL("'"),
        HBR_LITERAL("\x7F"),     HBR_LITERAL("\x80"), HBR_LITERAL("\xC3"),
        HBR_LITERAL("\xC3\xA9"), HBR_LITERAL("\xFF"), HBR_LITERAL("\xF4\x8F\xBF\xBF")};
    hbr_bytes key = {0};
    for (size_t remaining_count = 1 + test_random_below(random, 3); remaining_count;
         remaining_count--) {
        char byte;
        test_random_edge_case_bytes(random, &byte, 1);
        const size_t piece_index = test_random_below(random, HBR_COUNT(pieces) + 4);
        key = hbr_arena_join(
            &arena, key, piece_index < HBR_COUNT(pieces) ? pieces[piece_index] : hbr_mem(&byte, 1));
    }
    return key;
}

static int compare_keys(const void *a, const void *b)
{
    return hbr_bytes_compare(*(const hbr_bytes *)a, *(const hbr_bytes *)b);
}

static void add_row(hbr_client *client, hbr_bytes key, struct test_random *random)
{
    model_row *row = &rows[row_count++];
    hbr_op *put = hbr_op_put(table, key);
    row->key = key;
    for (size_t i = 0; i < HBR_COUNT(row->cells); i++) {
        if (!test_random_one_in(random, 4) && (row->count || i + 1 < HBR_COUNT(row->cells)))
            continue;
        const hbr_cell cell = {COLUMNS[i / VERSION_COUNT], generate_key(random),
                               (int64_t)(VERSION_COUNT - i % VERSION_COUNT)};
        row->cells[row->count++] = cell;
        hbr_op_cell_at(put, cell.column, cell.value, cell.timestamp);
    }
    submit_put(client, put);
}

static void create_table(void)
{
    static const char *const special_keys[] = {
        "schema", "scanner", "multigetx", "a*", "a,b", "a+b", "a;b", "a/b", "..", "%41", "\xEE"};
    struct test_random random = test_random_create(0);
    hbr_bytes keys[KEY_COUNT];
    for (size_t i = 0; i < KEY_COUNT; i++)
        keys[i] = i < HBR_COUNT(special_keys) ? hbr_str(special_keys[i]) : generate_key(&random);
    qsort(keys, KEY_COUNT, sizeof *keys, compare_keys);
    table = test_create_table_from_schema("scan",
                                          "{\"ColumnSchema\":[{\"name\":\"f\",\"VERSIONS\":\"3\"},"
                                          "{\"name\":\"g\",\"VERSIONS\":\"3\"}]}");
    hbr_client *client = open_client(test_get_gateway_url(), NULL, NULL);
    for (size_t i = 0; i < KEY_COUNT; i++) {
        if (!i || !hbr_bytes_equal(keys[i], keys[i - 1]))
            add_row(client, keys[i], &random);
    }
    hbr_client_close(client);
    HBASE_RUN_ADMIN("split", table, "a+");
}

static hbr_bytes generate_optional_key(struct test_random *random, size_t one_in)
{
    if (!test_random_one_in(random, one_in))
        return B("");
    return test_random_one_in(random, 2) ? generate_key(random)
                                         : rows[test_random_below(random, row_count)].key;
}

static query generate_query(struct test_random *random)
{
    query generated = {.limit = INT64_MAX, .before = HBR_LATEST};
    generated.start = generate_optional_key(random, 2);
    generated.stop = generate_optional_key(random, 2);
    generated.prefix = generate_optional_key(random, 4);
    generated.prefix.size =
        (size_t)hbr_min((int64_t)generated.prefix.size, 1 + test_random_one_in(random, 3));
    generated.excluded_key = generate_optional_key(random, 3);
    generated.reverse = test_random_one_in(random, 3);
    generated.versions = 1 + (int32_t)test_random_below(random, 4);
    for (size_t i = 0; i < HBR_COUNT(generated.columns) && test_random_one_in(random, 2); i++) {
        const hbr_bytes column = COLUMNS[test_random_below(random, HBR_COUNT(COLUMNS))];
        generated.columns[i] =
            test_random_one_in(random, 3) ? hbr_column_get_family(column) : column;
    }
    if (test_random_one_in(random, 3))
        generated.limit = (int64_t)test_random_below(random, 60);
    if (test_random_one_in(random, 4)) {
        generated.from = (int64_t)test_random_below(random, 4);
        generated.before = generated.from + 1 + (int64_t)test_random_below(random, 2);
    }
    return generated;
}

static bool selects_key(const query *spec, hbr_bytes key)
{
    const int direction = spec->reverse ? -1 : 1;
    return (!spec->start.size || direction * hbr_bytes_compare(key, spec->start) >= 0) &&
           (!spec->stop.size || direction * hbr_bytes_compare(key, spec->stop) < 0) &&
           hbr_bytes_starts_with(key, spec->prefix) && !hbr_bytes_equal(key, spec->excluded_key);
}

static bool selects_cell(const query *spec, const hbr_cell *cell)
{
    bool is_selected = !spec->columns[0].size;
    for (size_t i = 0; i < HBR_COUNT(spec->columns); i++)
        is_selected = is_selected || hbr_bytes_equal(spec->columns[i], cell->column) ||
                      hbr_bytes_equal(spec->columns[i], hbr_column_get_family(cell->column));
    return is_selected && cell->timestamp >= spec->from && cell->timestamp < spec->before;
}

static char *format_expected_rows(const query *spec)
{
    hbr_buffer text = {0};
    int64_t remaining_count = spec->limit;
    for (size_t i = 0; i < row_count && remaining_count; i++) {
        const model_row *row = &rows[spec->reverse ? row_count - 1 - i : i];
        model_row kept = {0};
        for (const hbr_cell *cell = row->cells; cell < row->cells + row->count; cell++) {
            const size_t versions = (size_t)spec->versions;
            if (selects_cell(spec, cell) &&
                (kept.count < versions ||
                 !hbr_bytes_equal(kept.cells[kept.count - versions].column, cell->column)))
                kept.cells[kept.count++] = *cell;
        }
        if (kept.count && selects_key(spec, row->key)) {
            add_row_text(&text, row->key, kept.cells, kept.count);
            remaining_count--;
        }
    }
    hbr_buffer_get_text(&text);
    return text.data;
}

static hbr_scan *new_scan(hbr_client *client, const query *spec, struct test_random *random)
{
    hbr_scan *scan = hbr_scan_new(client, table);
    hbr_scan_range(scan, spec->start, spec->stop);
    hbr_scan_prefix(scan, spec->prefix);
    hbr_scan_limit(scan, spec->limit);
    hbr_scan_time_range(scan, spec->from, spec->before);
    hbr_scan_versions(scan, spec->versions);
    hbr_scan_prefetch(scan, (int)test_random_below(random, 3));
    for (size_t i = 0; i < HBR_COUNT(spec->columns) && spec->columns[i].size; i++)
        hbr_scan_column(scan, spec->columns[i]);
    if (spec->excluded_key.size)
        hbr_scan_filter(scan, hbr_filter_row(HBR_NOT_EQUAL, HBR_BY_BYTES, spec->excluded_key));
    if (spec->reverse)
        hbr_scan_reverse(scan);
    if (test_random_one_in(random, 3))
        hbr_scan_batch(scan, 10 + (int32_t)test_random_below(random, 60));
    if (test_random_one_in(random, 4))
        hbr_scan_bypass_cache(scan);
    return scan;
}

/* A stateless scan may be refused only for a column or filter that a URL cannot hold. */
static bool may_refuse(const query *spec, bool is_2_6)
{
    bool exceeds_url = !is_2_6 && !hbr_bytes_are_utf8(spec->excluded_key);
    for (size_t i = 0; i < HBR_COUNT(spec->columns); i++)
        exceeds_url = exceeds_url || hbr_bytes_equal(spec->columns[i], B("f:a ")) ||
                      !hbr_bytes_are_utf8(spec->columns[i]);
    return exceeds_url;
}

/* Injects a fault into every fifth request, cycling through four faults. */
static void inject_periodic_faults(const struct fault_request *request, struct fault_plan *plan,
                                   void *context)
{
    (void)context;
    const unsigned fault_index = request->number % 5 ? 0 : 1 + request->number / 5 % 4;
    if (!fault_index || !(is_next_request(request) || is_stateless_request(request)))
        return;
    if (fault_index == 1 || (fault_index > 2 && !is_next_request(request)))
        plan->action = FAULT_DROP_REPLY;
    else if (fault_index == 2)
        plan->action = FAULT_CUT_REPLY;
    else if (fault_index == 3)
        fault_set_response(plan, 404, "Content-Type: text/plain\r\n", "Not found\r\n");
    else
        fault_set_response(plan, 503, "", "");
}

START_TEST(test_scans_match_model)
{
    static fault_script *const scripts[] = {NULL, forbid_scanners, inject_periodic_faults};
    struct fault_server *proxy = fault_server_start(test_get_gateway_url(), scripts[_i], NULL);
    hbr_client *client = open_client(fault_server_get_url(proxy), NULL, NULL);
    struct test_random random = test_random_create(1 + (uint64_t)_i);
    const bool is_2_6 = is_gateway_2_6();
    for (int i = 0; i < SCAN_COUNT; i++) {
        const query spec = generate_query(&random);
        hbr_error end;
        char *actual = format_scan_rows(new_scan(client, &spec, &random), &end);
        char *expected = format_expected_rows(&spec);
        const bool is_refused = end.cause == HBR_CAUSE_UNSUPPORTED && !*actual &&
                                (spec.reverse || _i == 1) && may_refuse(&spec, is_2_6);
        size_t common_size = 0;
        while (actual[common_size] && actual[common_size] == expected[common_size])
            common_size++;
        TEST_REQUIRE(is_refused || (end.status == HBR_MISSING &&
                                    actual[common_size] == expected[common_size]),
                     "scan %d (%s): from byte %zu got '%.200s', expected '%.200s'", i, end.message,
                     common_size, actual + common_size, expected + common_size);
        free(actual);
        free(expected);
    }
    hbr_client_close(client);
    fault_server_stop(proxy);
}
END_TEST

Suite *test_suite(void)
{
    TCase *model = tcase_create("model");
    tcase_add_unchecked_fixture(model, create_table, NULL);
    tcase_set_timeout(model, 600);
    tcase_add_loop_test(model, test_scans_match_model, 0, 3);
    Suite *suite = suite_create("scan model");
    suite_add_tcase(suite, model);
    return suite;
}
