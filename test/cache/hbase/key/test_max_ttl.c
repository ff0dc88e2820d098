/* A table with a maximum TTL, here with a second of grace in its family's TTL. */
#include "cache/command/number.h"
#include "cache/hbase/fixture.h"
#include "cache/hbase/format/header.h"
#include "support/hbase.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    MAX_TTL_MS = 2000,
    FAMILY_TTL_MS = 2 * MAX_TTL_MS + 1000,
    KEYS = 100,
    MIN_FILE_BYTES = 100000,
    BUSY_HASH_FIELDS = 2500 /* More than one page of a rewrite. */
};

/* The table itself accepts timestamps in either case, so that a test can write old cells. */
static cache_fixture open_max_ttl_table(int max_ttl_seconds, bool client_timestamps)
{
    char *schema =
        test_format("{\"ColumnSchema\":[{\"name\":\"d\",\"TTL\":\"%d\"},{\"name\":\"hbr\"}]}",
                    2 * max_ttl_seconds + 1);
    char *settings = test_format(
        "{\"format\":1,\"family\":\"d\",\"strict\":false,\"max_ttl\":%d,\"client_timestamps\":%s}",
        max_ttl_seconds, client_timestamps ? "true" : "false");
    char *table = test_create_table_from_schema("upkeep", schema);
    put_raw_cell(table, "_hbr", "hbr:settings", hbr_str(settings), HBR_LATEST);
    const cache_fixture fixture = fixture_open(NULL, table, NULL);
    free(table);
    free(settings);
    free(schema);
    return fixture;
}

/* False if this process stalled for so long that the hash expired, as it should. */
static bool renew_hash(cache_fixture fixture, int64_t duration_ms)
{
    int64_t renewed_at = test_get_time_ms();
    const int64_t end = renewed_at + duration_ms;
    hbr_reply_free(hbr_cache_command(fixture.cache, fixture.table, "HSET h a 1 b 2 c 3"));
    while (renewed_at < end) {
        test_sleep_ms(200);
        const int64_t sent_at = test_get_time_ms();
        hbr_reply_free(hbr_cache_command(fixture.cache, fixture.table, "EXPIRE h 2"));
        char *fields =
            take_reply_text(hbr_cache_command(fixture.cache, fixture.table, "HGETALL h"));
        const bool has_expired =
            strcmp(fields, "[]") == 0 && test_get_time_ms() - renewed_at >= MAX_TTL_MS;
        TEST_REQUIRE(has_expired || strcmp(fields, "[a 1 b 2 c 3]") == 0, "the hash is %s", fields);
        free(fields);
        if (has_expired)
            return false;
        renewed_at = sent_at;
    }
    return true;
}

START_TEST(test_compaction_removes_keys_and_keeps_renewed_hash)
{
    const cache_fixture fixture = open_max_ttl_table(MAX_TTL_MS / 1000, true);
    EXPECT(fixture, "OK", "SET swept v PX 1");
    ck_assert_uint_eq(run_sweep(fixture, 0).expired, 1);
    uint64_t file_bytes = 0;
    while (file_bytes < MIN_FILE_BYTES) {
        run_for_each(fixture, "SETRANGE k%d 1000 v", KEYS);
        HBASE_RUN_ADMIN("flush", fixture.table);
        file_bytes = hbase_get_file_bytes(fixture.table);
    }
    while (!renew_hash(fixture, INT64_C(3) * FAMILY_TTL_MS))
        continue;
    HBASE_RUN_ADMIN("major-compact", fixture.table);
    ck_assert_uint_eq(hbase_count_raw_cells(fixture.table, "k"), 0);
    ck_assert_uint_lt(hbase_get_file_bytes(fixture.table), file_bytes / 5);
    fixture_close(fixture);
}
END_TEST

/*
 * Creates the hash `h` on a table whose maximum TTL is 1,000 s, and dates its fields and its
 * header's `oldest_field` back by `age_ms`. It expires in 100 s.
 */
static void create_old_hash(cache_fixture fixture, int64_t age_ms)
{
    const int64_t request_get_cell = get_wall_time_ms() - age_ms;
    hbr_client *client = open_raw_client();
    hbr_op *put = hbr_op_put(fixture.table, hbr_str("h"));
    for (int i = 0; i < BUSY_HASH_FIELDS; i++) {
        char *column = test_format("d:f%d", i);
        hbr_op_cell_at(put, hbr_str(column), hbr_str("0"), request_get_cell);
        free(column);
    }
    hbr_header header = {.type = HBR_KEY_HASH,
                         .expire_at = get_wall_time_ms() + 100000,
                         .ids = {2},
                         .field_count = BUSY_HASH_FIELDS,
                         .oldest_field_ms = request_get_cell};
    char cell[64];
    hbr_header_encode(cell, &header);
    hbr_op_cell(put, hbr_str("d:_hbr"), hbr_mem(cell, hbr_header_get_size(&header)));
    ck_assert_int_eq(hbr_client_run(client, put), HBR_OK);
    hbr_op_free(put);
    hbr_client_close(client);
}

static int64_t get_oldest_field(cache_fixture fixture)
{
    char cell[64];
    size_t size = 0;
    hbr_header header;
    get_raw_cell(fixture.table, "h", "d:_hbr", cell, &size);
    ck_assert(hbr_header_decode(&header, hbr_mem(cell, size)));
    return header.oldest_field_ms;
}

/* Requires every field, none older than the header says, and returns the sum of their values. */
static int64_t check_fields(cache_fixture fixture)
{
    const int64_t oldest_field = get_oldest_field(fixture);
    hbr_client *client = open_raw_client();
    hbr_op *get = hbr_op_get(fixture.table, hbr_str("h"));
    ck_assert_int_eq(hbr_client_run(client, get), HBR_OK);
    size_t cell_count = 0;
    const hbr_cell *cells = hbr_row_cells(hbr_op_row(get), &cell_count);
    ck_assert_uint_eq(cell_count, BUSY_HASH_FIELDS + 1);
    int64_t sum = 0;
    for (size_t i = 1; i < cell_count; i++) {
        int64_t value = 0;
        TEST_REQUIRE(cells[i].timestamp >= oldest_field && hbr_number_parse(cells[i].value, &value),
                     "field %zu has the timestamp %lld", i, (long long)cells[i].timestamp);
        sum += value;
    }
    hbr_op_free(get);
    hbr_client_close(client);
    return sum;
}

typedef struct concurrent_client {
    cache_fixture fixture;
    atomic_bool stopping;
    atomic_int increments;
} concurrent_client;

static void *increment_fields(void *arg)
{
    concurrent_client *client = arg;
    while (!client->stopping) {
        hbr_reply *reply =
            hbr_cache_command(client->fixture.cache, client->fixture.table, "HINCRBY h f%d 1",
                              client->increments * 7919 % BUSY_HASH_FIELDS);
        TEST_REQUIRE(!hbr_reply_status(reply), "%s", hbr_reply_text(reply));
        hbr_reply_free(reply);
        client->increments++;
        test_sleep_ms(20);
    }
    return NULL;
}

/* Runs a command of another client before each large write, which therefore loses any condition. */
static void write_before_large_request(const struct fault_request *request, struct fault_plan *plan,
                                       void *context)
{
    (void)plan;
    const concurrent_client *other = context;
    const int increments = other->increments;
    if (request->body_size > 20000)
        WAIT_UNTIL(other->increments > increments + 1);
}

START_TEST(test_extension_of_busy_hash_rewrites_old_fields)
{
    concurrent_client other = {.fixture = open_max_ttl_table(1000, _i == 0)};
    create_old_hash(other.fixture, 1500000);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, increment_fields, &other), 0);
    struct fault_server *proxy =
        fault_server_start(test_get_gateway_url(), write_before_large_request, &other);
    const cache_fixture fixture =
        fixture_open(fault_server_get_url(proxy), other.fixture.table, NULL);
    EXPECT(fixture, "1", "EXPIRE h 1000");
    other.stopping = true;
    pthread_join(thread, NULL);
    ck_assert_int_gt(get_oldest_field(fixture), get_wall_time_ms() - 500000);
    ck_assert_int_eq(check_fields(fixture), other.increments);
    fixture_close(fixture);
    fault_server_stop(proxy);
    fixture_close(other.fixture);
}
END_TEST

START_TEST(test_fields_are_rewritten_ahead_of_need)
{
    const cache_fixture fixture = open_max_ttl_table(1000, true);
    create_old_hash(fixture, 900000);
    EXPECT(fixture, "1", "EXPIRE h 1000");
    WAIT_UNTIL(get_oldest_field(fixture) > get_wall_time_ms() - 500000);
    ck_assert_int_eq(check_fields(fixture), 0);
    fixture_close(fixture);
}
END_TEST

Suite *test_suite(void)
{
    TCase *compaction = tcase_create("compaction");
    tcase_set_timeout(compaction, 300);
    tcase_add_test(compaction, test_compaction_removes_keys_and_keeps_renewed_hash);
    Suite *suite = suite_create("maximum TTL");
    suite_add_tcase(suite, compaction);
    TCase *rewrites = tcase_create("rewrites");
    tcase_add_loop_test(rewrites, test_extension_of_busy_hash_rewrites_old_fields, 0, 2);
    tcase_add_test(rewrites, test_fields_are_rewritten_ahead_of_need);
    suite_add_tcase(suite, rewrites);
    return suite;
}
