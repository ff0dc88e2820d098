/* The wire formats, without any I/O. */
#include "client/core/response.h"
#include "support/main.h"
#include "support/random.h"
#include "support/require.h"
#include "wire/base64.h"
#include "wire/url.h"

#define S hbr_str

static void assert_buffer_text(hbr_buffer *buffer, const char *expected)
{
    ck_assert_str_eq(hbr_buffer_get_text(buffer), expected);
    hbr_buffer_release(buffer);
}

START_TEST(test_base64_matches_rfc_4648_vectors)
{
    static const char *const texts[] = {"",         "Zg==",     "Zm8=",    "Zm9v",
                                        "Zm9vYg==", "Zm9vYmE=", "Zm9vYmFy"};
    hbr_buffer out = {0};
    for (size_t i = 0; i < HBR_COUNT(texts); i++) {
        hbr_base64_add(&out, hbr_mem("foobar", i));
        assert_buffer_text(&out, texts[i]);
    }
    hbr_buffer_add_text(&out, "a=");
    hbr_base64_add_url(&out, S(""));
    hbr_base64_add_url(&out, S("\xFB\xFF"));
    assert_buffer_text(&out, "a=-_8");
}
END_TEST

START_TEST(test_base64_round_trips_any_bytes)
{
    struct test_random random = test_random_create(0);
    for (size_t size = 0; size < 400; size++) {
        char bytes[400];
        test_random_bytes(&random, bytes, size);
        hbr_buffer text = {0};
        hbr_base64_add(&text, hbr_mem(bytes, size));
        char *decoded = malloc(text.size / 4 * 3 + 1);
        size_t decoded_size = 0;
        TEST_REQUIRE(text.size == (size + 2) / 3 * 4 &&
                         hbr_base64_decode(hbr_buffer_get_bytes(&text), decoded, &decoded_size) &&
                         hbr_bytes_equal(hbr_mem(decoded, decoded_size), hbr_mem(bytes, size)),
                     "size %zu", size);
        free(decoded);
        hbr_buffer_release(&text);
    }
}
END_TEST

START_TEST(test_base64_rejects_invalid_text)
{
    static const char *const texts[] = {
        "Zg", "Zg=", "Z===", "====", "Zg==Zg==", "Zm-_", "Zm 9", "Zm9\xEE", "Zm9\n", "Zm9{"};
    for (size_t i = 0; i < HBR_COUNT(texts); i++) {
        char out[8];
        size_t size = 0;
        ck_assert_msg(!hbr_base64_decode(S(texts[i]), out, &size), "accepted '%s'", texts[i]);
    }
}
END_TEST

START_TEST(test_names_follow_hbase_rules)
{
    static const char *const valid[] = {"t", "_1", "a.b-c", "ns:t", "\xC3\xA9"};
    static const char *const invalid[] = {
        "", ".", "-t", ":t", "n:", "n.s:t", "a:b:c", "a/b", "a b", "\xEE"};
    for (size_t i = 0; i < HBR_COUNT(valid); i++)
        ck_assert_msg(hbr_table_is_valid(S(valid[i])), "refused '%s'", valid[i]);
    for (size_t i = 0; i < HBR_COUNT(invalid); i++)
        ck_assert_msg(!hbr_table_is_valid(S(invalid[i])), "accepted '%s'", invalid[i]);
    ck_assert(hbr_family_is_valid(S("a b,c")) && !hbr_family_is_valid(S(".f")) &&
              !hbr_family_is_valid(S("a/b")) && !hbr_family_is_valid(S("")));
}
END_TEST

START_TEST(test_urls_escape_keys)
{
    hbr_buffer url = {0};
    hbr_url_add_base64_cell(&url, "version", S("\xAD\xE8\x22\xA2\x7B"), S("f:a"));
    assert_buffer_text(&url, "/default:version/%72egions/Zjph?e=b64");
    const hbr_cell columns[] = {{.column = S("f:a+")}, {.column = S("g")}};
    hbr_row_spec spec = {S("a,b/"), columns, 2, 0, HBR_LATEST};
    hbr_url_add_row_spec(&url, &spec, false);
    assert_buffer_text(&url, "a%252Cb%252F/f:a%252B,g");
    ck_assert(hbr_row_spec_is_text(&spec));
    spec = (hbr_row_spec){S("a*"), NULL, 0, 0, 5};
    hbr_url_add_row_spec(&url, &spec, true);
    assert_buffer_text(&url, "YSo//0,5");
    ck_assert(!hbr_row_spec_is_text(&spec));
}
END_TEST

static hbr_bytes generate_bytes(struct test_random *random, char storage[64], size_t min_size)
{
    const size_t size = min_size + test_random_below(random, 64 - min_size);
    test_random_edge_case_bytes(random, storage, size);
    return hbr_mem(storage, size);
}

static void add_json(hbr_buffer *json, const hbr_row *row)
{
    hbr_buffer_add_text(json, json->size ? ",{\"key\":\"" : "{\"Row\":[{\"key\":\"");
    hbr_base64_add(json, row->key);
    for (size_t i = 0; i < row->count; i++) {
        hbr_buffer_printf(json, "%s{\"timestamp\":%lld,\"column\":\"", i ? "\"}," : "\",\"Cell\":[",
                          (long long)row->cells[i].timestamp);
        hbr_base64_add(json, row->cells[i].column);
        hbr_buffer_add_text(json, "\",\"$\":\"");
        hbr_base64_add(json, row->cells[i].value);
    }
    hbr_buffer_add_text(json, "\"}]}");
}

static void assert_rows_equal(const hbr_row *actual, const hbr_row *row)
{
    TEST_REQUIRE(hbr_bytes_equal(actual->key, row->key) && actual->count == row->count,
                 "the key or the cell count differs");
    for (size_t i = 0; i < row->count; i++)
        TEST_REQUIRE(hbr_bytes_equal(actual->cells[i].column, row->cells[i].column) &&
                         hbr_bytes_equal(actual->cells[i].value, row->cells[i].value) &&
                         actual->cells[i].timestamp == row->cells[i].timestamp,
                     "cell %zu", i);
}

/* Writes the stream's rows in both forms, or compares them with `read`. */
static void visit_rows(uint64_t stream, hbr_buffer *json, hbr_buffer *protobuf,
                       const hbr_rowset *read)
{
    struct test_random random = test_random_create(stream);
    const size_t rows = 1 + test_random_below(&random, 4);
    TEST_REQUIRE(!read || read->count == rows, "number of rows");
    for (size_t i = 0; i < rows; i++) {
        char storage[9][64];
        hbr_cell cells[4];
        hbr_row row = {generate_bytes(&random, storage[8], 1), cells, 0};
        for (const size_t count = 1 + test_random_below(&random, 4); row.count < count;
             row.count++) {
            hbr_cell *cell = &cells[row.count];
            cell->column = generate_bytes(&random, storage[2 * row.count], 1);
            cell->value = generate_bytes(&random, storage[2 * row.count + 1], 0);
            cell->timestamp = (int64_t)(test_random_next(&random) >> (1 + row.count * 20));
        }
        if (read) {
            assert_rows_equal(&read->rows[i], &row);
            continue;
        }
        add_json(json, &row);
        row.count -= i % 2;
        hbr_cellset_add_row(protobuf, &row, i % 2 ? &cells[row.count] : NULL);
    }
}

START_TEST(test_cellset_round_trips_and_rejects_truncation)
{
    for (uint64_t stream = 0; stream < 40; stream++) {
        hbr_buffer json = {0}, protobuf = {0};
        hbr_cause cause = HBR_CAUSE_NONE;
        visit_rows(stream, &json, &protobuf, NULL);
        hbr_buffer_add_text(&json, "]}");
        hbr_rowset *reads[] = {hbr_cellset_read_json(hbr_buffer_get_bytes(&json), &cause),
                               hbr_cellset_read_protobuf(hbr_buffer_get_bytes(&protobuf), &cause)};
        for (size_t i = 0; i < HBR_COUNT(reads); i++) {
            TEST_REQUIRE(reads[i], "form %zu of %s is refused", i, hbr_buffer_get_text(&json));
            visit_rows(stream, NULL, NULL, reads[i]);
            hbr_rowset_unref(reads[i]);
        }
        for (size_t size = 0; size < json.size; size += 1 + size / 100)
            TEST_REQUIRE(!hbr_cellset_read_json(hbr_mem(json.data, size), &cause) &&
                             cause == HBR_CAUSE_PROTOCOL,
                         "accepted %zu bytes", size);
        hbr_buffer_release(&json);
        hbr_buffer_release(&protobuf);
    }
}
END_TEST

#define ONE_CELL(members) "{\"Row\":[{\"key\":\"cg==\",\"Cell\":[{" members "}]}]}"

START_TEST(test_cellset_allows_unknown_but_not_missing_members)
{
    static const char *const invalid[] = {
        "{}",
        "[]",
        "{\"Row\":[]}x",
        "{\"Row\":[{\"key\":\"cg==\",\"Cell\":[]}]}",
        ONE_CELL("\"column\":\"Zjph\",\"$\":\"\""),
        ONE_CELL("\"column\":\"Zjph\",\"timestamp\":1"),
        ONE_CELL("\"column\":\"Zjp\",\"timestamp\":1,\"$\":\"\""),
        ONE_CELL("\"column\":\"Zjph\",\"timestamp\":9223372036854775808,\"$\":\"\""),
    };
    hbr_cause cause = HBR_CAUSE_NONE;
    for (size_t i = 0; i < HBR_COUNT(invalid); i++)
        ck_assert_msg(!hbr_cellset_read_json(S(invalid[i]), &cause) && cause == HBR_CAUSE_PROTOCOL,
                      "accepted %s", invalid[i]);
    ck_assert(!hbr_cellset_read_json(S("{\"x\":[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[["), &cause));
    ck_assert_int_eq(cause, HBR_CAUSE_LIMIT);
    hbr_rowset *set = hbr_cellset_read_json(
        S(ONE_CELL(" \"$\" : \"dg==\",\r\n\"x\":[{\"y\":\"\\\"]\"},null,-1.5e3],\"timestamp\":7,"
                   "\"column\":\"Zjph\"")),
        &cause);
    ck_assert_ptr_nonnull(set);
    ck_assert_str_eq(hbr_row_find(set->rows, S("f:a"))->value.data, "v");
    hbr_rowset_unref(set);
}
END_TEST

/* As RetriesExhaustedException of HBase 3 writes its attempts. */
#define RETRIES(count)                                                                        \
    "org.apache.hadoop.hbase.client.RetriesExhaustedException: Failed after attempts=" #count \
    ", exceptions:\n"
#define ATTEMPT(exception) "2026-01-08T11:44:38.018Z, rs1,16020,179, org.apache." exception "\n"
#define THROTTLED "hadoop.hbase.quotas.RpcThrottlingException: number of requests exceeded"
#define TIMED_OUT "hadoop.hbase.ipc.CallTimeoutException: Call[id=5], waitTime=60001"

static const struct {
    long code;
    const char *body;
    hbr_status read, write;
    hbr_cause cause;
} CLASSIFICATIONS[] = {
    {404, "Not found\r\nTableNotFoundException: t", HBR_REFUSED, HBR_REFUSED, HBR_CAUSE_NO_TABLE},
    {404, "Not found\r\nNoSuchColumnFamilyException: Column family g does not exist", HBR_REFUSED,
     HBR_REFUSED, HBR_CAUSE_NO_FAMILY},
    {503, "Unavailable\r\nTableNotEnabledException: t", HBR_NOT_APPLIED, HBR_NOT_APPLIED,
     HBR_CAUSE_DISABLED},
    {503, "Unavailable\r\nDoNotRetryIOException: User defined timestamp is not allowed",
     HBR_IMMUTABLE, HBR_IMMUTABLE, HBR_CAUSE_UNSUPPORTED},
    {503, "Unavailable\r\nDoNotRetryIOException: no", HBR_REFUSED, HBR_REFUSED, HBR_CAUSE_SERVER},
    {503, "Unavailable\r\nRetriesExhaustedException", HBR_NOT_APPLIED, HBR_UNKNOWN,
     HBR_CAUSE_SERVER},
    {404, "Not found\r\n" RETRIES(1) ATTEMPT("hadoop.hbase.TableNotFoundException: t"), HBR_REFUSED,
     HBR_REFUSED, HBR_CAUSE_NO_TABLE},
    {503, "Unavailable\r\n" RETRIES(2) ATTEMPT(THROTTLED) ATTEMPT(THROTTLED), HBR_NOT_APPLIED,
     HBR_NOT_APPLIED, HBR_CAUSE_THROTTLED},
    {503, "Unavailable\r\n" RETRIES(2) ATTEMPT(TIMED_OUT) ATTEMPT(THROTTLED), HBR_NOT_APPLIED,
     HBR_UNKNOWN, HBR_CAUSE_THROTTLED},
    {503, "Unavailable\r\n" RETRIES(2) ATTEMPT(THROTTLED) ATTEMPT(TIMED_OUT), HBR_NOT_APPLIED,
     HBR_UNKNOWN, HBR_CAUSE_SERVER},
    {503, "Unavailable\r\njava.io.IOException: x\n\tat A.b\nCaused by: a.SpaceLimitingException: x",
     HBR_REFUSED, HBR_REFUSED, HBR_CAUSE_QUOTA},
    {503, "Unavailable\r\njava.net.SocketTimeoutException: row 'DoNotRetryIOException' on table",
     HBR_NOT_APPLIED, HBR_UNKNOWN, HBR_CAUSE_SERVER},
    {400, "Bad request\r\nKeyValue size too large", HBR_REFUSED, HBR_REFUSED, HBR_CAUSE_LIMIT},
    {403, "Forbidden\r\nAccessDeniedException", HBR_REFUSED, HBR_REFUSED, HBR_CAUSE_DENIED},
    {403, "Forbidden\r\n", HBR_REFUSED, HBR_REFUSED, HBR_CAUSE_DENIED},
    {401, "", HBR_REFUSED, HBR_REFUSED, HBR_CAUSE_AUTH},
    {414, "", HBR_REFUSED, HBR_REFUSED, HBR_CAUSE_LIMIT},
    {429, "", HBR_NOT_APPLIED, HBR_NOT_APPLIED, HBR_CAUSE_SERVER},
    {502, "TableNotFoundException", HBR_NOT_APPLIED, HBR_UNKNOWN, HBR_CAUSE_SERVER},
    {404, "<html>", HBR_NOT_APPLIED, HBR_NOT_APPLIED, HBR_CAUSE_PROTOCOL},
    {200, "<html>", HBR_NOT_APPLIED, HBR_UNKNOWN, HBR_CAUSE_PROTOCOL},
};

START_TEST(test_response_classification_matches_table)
{
    char name[] = "gateway";
    hbr_gateway gateway = {.name = name};
    hbr_options options = {.conflict_window = HBR_SECOND};
    hbr_loop loop = {.options = &options};
    hbr_http http = {.loop = &loop};
    for (size_t i = 0; i < HBR_COUNT(CLASSIFICATIONS); i++) {
        hbr_http_request request = {
            .http = &http, .gateway = &gateway, .response.code = CLASSIFICATIONS[i].code};
        hbr_buffer_add_text(&request.response.body, CLASSIFICATIONS[i].body);
        hbr_error error;
        const hbr_status read = hbr_classify_response(&request, "t", &error);
        request.idempotency = HBR_REQUEST_WRITE;
        const hbr_status write = hbr_classify_response(&request, "t", &error);
        ck_assert_msg(read == CLASSIFICATIONS[i].read && write == CLASSIFICATIONS[i].write &&
                          error.cause == CLASSIFICATIONS[i].cause,
                      "reply %zu: %s", i, error.message);
        ck_assert_ptr_null(strstr(error.message, "exceptions:"));
        request.is_outcome_unknown = true;
        ck_assert_int_eq(hbr_classify_response(&request, "t", &error), HBR_UNKNOWN);
        hbr_buffer_release(&request.response.body);
    }
}
END_TEST

Suite *test_suite(void)
{
    TCase *formats = tcase_create("formats");
    tcase_add_test(formats, test_base64_matches_rfc_4648_vectors);
    tcase_add_test(formats, test_base64_round_trips_any_bytes);
    tcase_add_test(formats, test_base64_rejects_invalid_text);
    tcase_add_test(formats, test_names_follow_hbase_rules);
    tcase_add_test(formats, test_urls_escape_keys);
    tcase_add_test(formats, test_cellset_round_trips_and_rejects_truncation);
    tcase_add_test(formats, test_cellset_allows_unknown_but_not_missing_members);
    tcase_add_test(formats, test_response_classification_matches_table);
    Suite *suite = suite_create("wire");
    suite_add_tcase(suite, formats);
    return suite;
}
