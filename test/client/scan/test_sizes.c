/* Long keys, wide rows and large values. */
#include "client/scan/fixture.h"

#include "wire/url.h"

enum {
    MIB = 1 << 20
};

static char *table;
static hbr_client *client;

static void create_table(void)
{
    table = test_create_table("sizes", "f", 1);
}

static void open_default_client(void)
{
    client = open_client(test_get_gateway_url(), NULL, NULL);
}

static void close_client(void)
{
    hbr_client_close(client);
}

/* Writes a row of `cell_count` columns with `size` bytes in each. */
static void put_row(hbr_bytes key, size_t cell_count, size_t size)
{
    char *value = calloc(1, size + 1);
    hbr_op *put = hbr_op_put(table, key);
    for (size_t i = 0; i < cell_count; i++) {
        char *column = test_format("f:%zx", i);
        hbr_op_cell(put, hbr_str(column), hbr_mem(value, size));
        free(column);
    }
    submit_put(client, put);
    free(value);
}

/* Reads and frees a scan, which must have this many rows, cells and bytes of values. */
static void assert_totals(hbr_scan *scan, size_t row_count, size_t cell_count, size_t byte_count)
{
    for (const hbr_row *row; hbr_scan_next(scan, &row) == HBR_OK; row_count--) {
        size_t count;
        const hbr_cell *cell = hbr_row_cells(row, &count);
        for (cell_count -= count; count; count--)
            byte_count -= cell++->value.size;
    }
    ck_assert_msg(hbr_scan_error(scan)->status == HBR_MISSING, "%s", hbr_scan_error(scan)->message);
    ck_assert(row_count == 0 && cell_count == 0 && byte_count == 0);
    hbr_scan_free(scan);
}

static hbr_scan *new_prefix_scan(const char *prefix, bool is_reverse)
{
    hbr_scan *scan = hbr_scan_new(client, table);
    hbr_scan_prefix(scan, hbr_str(prefix));
    if (is_reverse)
        hbr_scan_reverse(scan);
    return scan;
}

START_TEST(test_scan_reads_keys_of_max_size)
{
    static char key[HBR_MAX_ROW_BYTES];
    memset(key, 'k', sizeof key);
    /* HBase cannot look up the region of such a key, so the gateway must know it already. */
    put_row(B("a"), 1, 1);
    wait_for_puts(client);
    for (size_t i = 0; i < 3; i++) {
        key[sizeof key - 1] = "\0a\xFF"[i];
        put_row(hbr_mem(key, sizeof key), 1, 1);
    }
    wait_for_puts(client);
    for (int variant = 0; variant < 4; variant++) {
        hbr_scan *scan = new_prefix_scan("k", variant & 1);
        hbr_scan_batch(scan, 1);
        hbr_scan_range(scan, variant & 2 ? hbr_mem(key, sizeof key) : B(""), B(""));
        const size_t row_count = variant == 2 ? 1 : 3;
        assert_totals(scan, row_count, row_count, row_count);
    }
}
END_TEST

/* The wide row comes second in a page, and then first. */
START_TEST(test_scan_returns_wide_row_whole)
{
    put_row(B("w1"), 1, 0);
    put_row(B("w2"), 66000, 0);
    put_row(B("w3"), 1, 0);
    wait_for_puts(client);
    assert_totals(new_prefix_scan("w", false), 3, 66002, 0);
}
END_TEST

START_TEST(test_pages_shrink_for_large_values)
{
    for (size_t i = 0; i < 90; i++) {
        char *key = test_format("v%02zu", i);
        put_row(hbr_str(key), 1, i >= 30 && i < 60 ? 40000 : 1);
        free(key);
    }
    close_client();
    client = open_client(test_get_gateway_url(), "max_reply", "256K");
    assert_totals(new_prefix_scan("v", false), 90, 90, 30 * 40000 + 60);
    assert_totals(new_prefix_scan("v", true), 90, 90, 30 * 40000 + 60);
}
END_TEST

START_TEST(test_only_max_reply_limits_row_size)
{
    put_row(B("x1"), 1, 1);
    put_row(B("x2"), 1, 7 * MIB);
    wait_for_puts(client);
    assert_totals(new_prefix_scan("x", false), 2, 2, 7 * MIB + 1);
    close_client();
    client = open_client(test_get_gateway_url(), "max_reply", "64K");
    assert_scan_fails(new_prefix_scan("x", false), HBR_REFUSED, HBR_CAUSE_LIMIT, "max_reply");
}
END_TEST

/* Before 2.6, each page rereads such keys from the nearest UTF-8 key, up to a size limit. */
START_TEST(test_reverse_scan_reads_or_refuses_binary_keys)
{
    for (size_t i = 0; i < 200; i++) {
        char storage[16];
        put_row(format_numbered_key(i, true, storage), 1, 1000);
    }
    wait_for_puts(client);
    assert_totals(new_prefix_scan("\x90", true), 200, 200, 200000);
    close_client();
    client = open_client(test_get_gateway_url(), "max_reply", "128K");
    if (is_gateway_2_6())
        assert_totals(new_prefix_scan("\x90", true), 200, 200, 200000);
    else
        assert_scan_fails(new_prefix_scan("\x90", true), HBR_REFUSED, HBR_CAUSE_UNSUPPORTED,
                          "UTF-8");
}
END_TEST

Suite *test_suite(void)
{
    TCase *sizes = tcase_create("sizes");
    tcase_add_unchecked_fixture(sizes, create_table, NULL);
    tcase_set_timeout(sizes, 600);
    tcase_add_checked_fixture(sizes, open_default_client, close_client);
    tcase_add_test(sizes, test_scan_reads_keys_of_max_size);
    tcase_add_test(sizes, test_scan_returns_wide_row_whole);
    tcase_add_test(sizes, test_pages_shrink_for_large_values);
    tcase_add_test(sizes, test_only_max_reply_limits_row_size);
    tcase_add_test(sizes, test_reverse_scan_reads_or_refuses_binary_keys);
    Suite *suite = suite_create("scan sizes");
    suite_add_tcase(suite, sizes);
    return suite;
}
