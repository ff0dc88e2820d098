#include "cache/hbase/fixture.h"

#include "cache/hbase/format/header.h"
#include "support/process.h"

#include <stdio.h>
#include <time.h>

static char *shared_table;

static hbr_options *create_options(const char *const *settings)
{
    hbr_options *options = hbr_options_new();
    const char **all = test_args_join(
        TEST_ARGS("timeout", "60", "connect_timeout", "30", "conflict_window", "60", "sweep", "no"),
        settings);
    hbr_error error;
    for (const char **pair = all; *pair; pair += 2)
        TEST_REQUIRE(!hbr_options_set(options, pair[0], pair[1], &error), "%s", error.message);
    free((void *)all);
    return options;
}

cache_fixture fixture_open(const char *url, const char *table, const char *const *settings)
{
    cache_fixture fixture = {.table = test_format("%s", table)};
    hbr_options *options = create_options(settings);
    hbr_error error;
    TEST_REQUIRE(
        !hbr_cache_open(&fixture.cache, url ? url : test_get_gateway_url(), options, &error), "%s",
        error.message);
    hbr_options_free(options);
    return fixture;
}

cache_fixture fixture_create(enum test_profile profile)
{
    char *table = test_create_cache_table("upkeep", profile);
    const cache_fixture fixture = fixture_open(NULL, table, NULL);
    free(table);
    return fixture;
}

void fixture_close(cache_fixture fixture)
{
    hbr_cache_close(fixture.cache);
    free(fixture.table);
}

void expect_reply(hbr_reply *reply, const char *expected, const char *file, int line)
{
    char *text = take_reply_text(reply);
    TEST_REQUIRE(strcmp(text, expected) == 0, "%s:%d: reply is '%.600s', expected '%.600s'", file,
                 line, text, expected);
    free(text);
}

void run_for_each(cache_fixture fixture, const char *format, int count)
{
    hbr_batch *batch = hbr_batch_new(fixture.table, HBR_BATCH_PIPELINE);
    hbr_batch_timeout(batch, 900000);
    for (int i = 0; i < count; i++)
        hbr_batch_add(batch, format, i);
    hbr_reply *replies = hbr_cache_run(fixture.cache, batch);
    TEST_REQUIRE(!hbr_reply_status(replies), "%s", hbr_reply_text(replies));
    for (size_t i = 0; i < hbr_reply_count(replies); i++) {
        const hbr_reply *reply = hbr_reply_at(replies, i);
        TEST_REQUIRE(!hbr_reply_status(reply), "%s: %s", format, hbr_reply_text(reply));
    }
    hbr_reply_free(replies);
    hbr_batch_free(batch);
}

hbr_sweep_counts run_sweep(cache_fixture fixture, int64_t grace_ms)
{
    hbr_sweep_counts counts;
    hbr_error error;
    TEST_REQUIRE(
        !hbr_cache_sweep(fixture.cache, fixture.table, grace_ms, NULL, NULL, &counts, &error), "%s",
        error.message);
    return counts;
}

int64_t get_info_number(cache_fixture fixture, const char *name)
{
    char *info = take_reply_text(hbr_cache_command(fixture.cache, fixture.table, "INFO"));
    char *start = test_format("\n%s:", name);
    const char *line = strstr(info, start);
    TEST_REQUIRE(line, "no %s in %.600s", name, info);
    const int64_t number = strtoll(line + strlen(start), NULL, 10);
    free(start);
    free(info);
    return number;
}

size_t count_visible_cells(const char *table)
{
    char *target = test_format("/%s/*?column=d&maxversions=100", table);
    char *body = NULL;
    TEST_REQUIRE(test_send_gateway_request("GET", target, NULL, &body) == 200, "cannot scan %s",
                 table);
    size_t count = 0;
    /* Base64 has no dollar sign, so each cell has exactly one. */
    for (const char *byte = body; *byte; byte++)
        count += *byte == '$';
    free(body);
    free(target);
    return count;
}

hbr_client *open_raw_client(void)
{
    hbr_client *client = NULL;
    hbr_options *options = create_options(NULL);
    TEST_REQUIRE(!hbr_client_open(&client, test_get_gateway_url(), options, NULL),
                 "cannot open a client");
    hbr_options_free(options);
    return client;
}

static void run_on_new_client(hbr_op *op)
{
    hbr_client *client = open_raw_client();
    TEST_REQUIRE(hbr_client_run(client, op) <= HBR_MISSING, "%s", hbr_op_error(op)->message);
    hbr_client_close(client);
}

void put_raw_keys(const char *table, const char *prefix, int count, raw_key_kind kind)
{
    static const hbr_header headers[] = {
        [RAW_LIVE_STRING] = {.type = HBR_KEY_STRING,
                             .expire_at = HBR_NO_EXPIRY,
                             .value = HBR_LITERAL("v")},
        [RAW_EXPIRED_STRING] = {.type = HBR_KEY_STRING, .expire_at = 1, .value = HBR_LITERAL("v")},
        [RAW_DELETED_STRING] = {.type = HBR_KEY_NONE},
        [RAW_EXPIRED_HASH] = {.type = HBR_KEY_HASH, .expire_at = 1, .field_count = 2},
        [RAW_DELETED_HASH] = {.type = HBR_KEY_NONE}};
    hbr_header header = headers[kind];
    hbr_header_assign_ids(&header, NULL, &(hbr_random){0});
    char cell[64];
    hbr_header_encode(cell, &header);
    hbr_op *batch = hbr_op_batch();
    for (int i = 0; i < count; i++) {
        char *key = test_format("%s%05d", prefix, i);
        hbr_op *put = hbr_op_put(table, hbr_str(key));
        hbr_op_cell(put, hbr_str("d:_hbr"), hbr_mem(cell, hbr_header_get_size(&header)));
        if (kind == RAW_EXPIRED_HASH || kind == RAW_DELETED_HASH) {
            hbr_op_cell(put, hbr_str("d:a"), hbr_str("1"));
            hbr_op_cell(put, hbr_str("d:b"), hbr_str("2"));
        }
        hbr_op_batch_take(batch, put);
        free(key);
    }
    run_on_new_client(batch);
    hbr_op_free(batch);
}

static void create_shared_table(void)
{
    shared_table = test_create_cache_table("upkeep", TEST_PLAIN);
}

static void free_shared_table(void)
{
    free(shared_table);
}

void fixture_add_shared_table(TCase *tests)
{
    tcase_add_unchecked_fixture(tests, create_shared_table, free_shared_table);
}

cache_fixture fixture_open_shared(void)
{
    hbr_client *client = open_raw_client();
    hbr_scan *scan = hbr_scan_new(client, shared_table);
    hbr_op *batch = hbr_op_batch();
    for (const hbr_row *row; hbr_scan_next(scan, &row) == HBR_OK;) {
        hbr_op *delete = hbr_op_delete(shared_table, hbr_row_key(row));
        if (hbr_bytes_equal(hbr_row_key(row), hbr_str(HBR_RESERVED))) {
            hbr_op_column(delete, hbr_str("hbr:lease"));
            hbr_op_column(delete, hbr_str("hbr:swept"));
        }
        hbr_op_batch_take(batch, delete);
    }
    TEST_REQUIRE(hbr_scan_error(scan)->status == HBR_MISSING, "%s", hbr_scan_error(scan)->message);
    TEST_REQUIRE(!hbr_client_run(client, batch), "%s", hbr_op_error(batch)->message);
    hbr_op_free(batch);
    hbr_scan_free(scan);
    hbr_client_close(client);
    /* A delete hides the puts of the same millisecond. */
    test_sleep_ms(2);
    return fixture_open(NULL, shared_table, NULL);
}

void put_raw_cell(const char *table, const char *row, const char *column, hbr_bytes value,
                  int64_t timestamp)
{
    hbr_op *put = hbr_op_put(table, hbr_str(row));
    hbr_op_cell_at(put, hbr_str(column), value, timestamp);
    run_on_new_client(put);
    hbr_op_free(put);
}

int64_t get_raw_cell(const char *table, const char *row, const char *column, char *value,
                     size_t *size)
{
    hbr_op *get = hbr_op_get(table, hbr_str(row));
    hbr_op_column(get, hbr_str(column));
    run_on_new_client(get);
    const hbr_cell *cell = hbr_row_find(hbr_op_row(get), hbr_str(column));
    const int64_t timestamp = cell ? cell->timestamp : -1;
    if (value) {
        *size = cell ? cell->value.size : 0;
        TEST_REQUIRE(*size <= 64, "%s is too long", column);
        memcpy(value, cell ? cell->value.data : "", *size);
    }
    hbr_op_free(get);
    return timestamp;
}

bool is_cleanup_request(const struct fault_request *request)
{
    return strstr(request->target, "?check=") ||
           (strcmp(request->method, "DELETE") == 0 && !strstr(request->target, "/scanner/"));
}

int64_t get_wall_time_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
