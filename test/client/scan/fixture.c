#include "client/scan/fixture.h"

#include "wire/base64.h"

#include <stdio.h>

hbr_client *open_client(const char *urls, const char *name, const char *value)
{
    hbr_options *options = hbr_options_new();
    hbr_client *client;
    hbr_error error;
    TEST_REQUIRE(hbr_options_set(options, "timeout", "60", &error) == HBR_OK &&
                     (!name || hbr_options_set(options, name, value, &error) == HBR_OK) &&
                     hbr_client_open(&client, urls, options, &error) == HBR_OK,
                 "%s", error.message);
    hbr_options_free(options);
    return client;
}

static void handle_put(hbr_op *put, void *arg)
{
    (void)arg;
    TEST_REQUIRE(hbr_op_status(put) == HBR_OK, "%s", hbr_op_error(put)->message);
    hbr_op_free(put);
}

void submit_put(hbr_client *client, hbr_op *put)
{
    while (hbr_client_submit(client, put, handle_put, NULL) != HBR_OK) {
        TEST_REQUIRE(hbr_op_error(put)->cause == HBR_CAUSE_QUEUE_FULL, "%s",
                     hbr_op_error(put)->message);
        hbr_client_dispatch(client, -1);
    }
}

void wait_for_puts(hbr_client *client)
{
    while (hbr_client_dispatch(client, -1))
        continue;
}

hbr_bytes format_numbered_key(size_t index, bool is_binary, char storage[16])
{
    snprintf(storage, 16, "%c%07u", is_binary ? '\x90' : 'r', (unsigned)index);
    return hbr_str(storage);
}

/* Each request carries many rows, which costs HBase far less than one put per row. */
void put_numbered_rows(const char *table, size_t row_count, size_t value_size, bool is_binary)
{
    char *value = malloc(value_size), *target = test_format("/%s/row", table);
    memset(value, 'v', value_size);
    hbr_buffer body = {0};
    for (size_t i = 0; i < row_count; i++) {
        char storage[16];
        hbr_buffer_add_text(&body, body.size ? ",{\"key\":\"" : "{\"Row\":[{\"key\":\"");
        hbr_base64_add(&body, format_numbered_key(i, is_binary, storage));
        hbr_buffer_add_text(&body, "\",\"Cell\":[{\"column\":\"Zjph\",\"$\":\"");
        hbr_base64_add(&body, hbr_mem(value, value_size));
        hbr_buffer_add_text(&body, "\"}]}");
        if (body.size < 900000 && i + 1 < row_count)
            continue;
        hbr_buffer_add_text(&body, "]}");
        TEST_REQUIRE(test_send_gateway_request("PUT", target, hbr_buffer_get_text(&body), NULL) ==
                         200,
                     "the put that ends with row %zu failed", i);
        hbr_buffer_clear(&body);
    }
    hbr_buffer_release(&body);
    free(target);
    free(value);
}

void assert_numbered_rows(hbr_scan *scan, size_t first, size_t last, bool is_binary)
{
    const hbr_row *row;
    for (size_t i = first;; i = first < last ? i + 1 : i - 1) {
        char storage[16];
        TEST_REQUIRE(hbr_scan_next(scan, &row) == HBR_OK, "at row %zu: %s", i,
                     hbr_scan_error(scan)->message);
        TEST_REQUIRE(hbr_bytes_equal(hbr_row_key(row), format_numbered_key(i, is_binary, storage)),
                     "row %zu is %s", i, hbr_row_key(row).data + 1);
        if (i == last)
            break;
    }
    TEST_REQUIRE(hbr_scan_next(scan, &row) == HBR_MISSING && !row, "at the end: %s",
                 hbr_scan_error(scan)->message);
    hbr_scan_free(scan);
}

static void add_escaped(hbr_buffer *text, hbr_bytes bytes)
{
    for (size_t i = 0; i < bytes.size; i++) {
        const unsigned char byte = (unsigned char)bytes.data[i];
        if (byte > ' ' && byte < 0x7F && byte != '\\')
            hbr_buffer_add(text, hbr_mem(&byte, 1));
        else
            hbr_buffer_printf(text, "\\x%02X", byte);
    }
}

void add_row_text(hbr_buffer *text, hbr_bytes key, const hbr_cell *cells, size_t count)
{
    add_escaped(text, key);
    for (size_t i = 0; i < count; i++) {
        hbr_buffer_add_text(text, " ");
        add_escaped(text, cells[i].column);
        hbr_buffer_printf(text, "@%lld=", (long long)cells[i].timestamp);
        add_escaped(text, cells[i].value);
    }
    hbr_buffer_add_text(text, ";");
}

char *format_scan_rows(hbr_scan *scan, hbr_error *end)
{
    hbr_buffer text = {0};
    for (const hbr_row *row; hbr_scan_next(scan, &row) == HBR_OK;) {
        size_t count;
        const hbr_cell *cells = hbr_row_cells(row, &count);
        add_row_text(&text, hbr_row_key(row), cells, count);
    }
    *end = *hbr_scan_error(scan);
    hbr_scan_free(scan);
    TEST_REQUIRE(hbr_buffer_get_text(&text), "out of memory");
    return text.data;
}

void assert_scan_rows(hbr_scan *scan, const char *rows)
{
    hbr_error end;
    char *actual = format_scan_rows(scan, &end);
    TEST_REQUIRE(end.status == HBR_MISSING && !strcmp(actual, rows), "got '%s' (%s), expected '%s'",
                 actual, end.message, rows);
    free(actual);
}

void assert_scan_fails(hbr_scan *scan, hbr_status status, hbr_cause cause, const char *message_part)
{
    hbr_error end;
    free(format_scan_rows(scan, &end));
    TEST_REQUIRE(end.status == status && end.cause == cause && strstr(end.message, message_part),
                 "expected '%s', got status %d, cause %d: %s", message_part, end.status, end.cause,
                 end.message);
}

bool is_gateway_2_6(void)
{
    char *response_body;
    test_send_gateway_request("GET", "/version/rest", NULL, &response_body);
    const bool is_2_6 = strstr(response_body, "Revision");
    free(response_body);
    return is_2_6;
}

bool is_open_request(const struct fault_request *request)
{
    return !strcmp(request->method, "PUT") && strstr(request->target, "/scanner");
}

bool is_next_request(const struct fault_request *request)
{
    return !strcmp(request->method, "GET") && strstr(request->target, "/scanner/");
}

bool is_stateless_request(const struct fault_request *request)
{
    return strstr(request->target, "/*?");
}

void forbid_scanners(const struct fault_request *request, struct fault_plan *plan, void *context)
{
    (void)context;
    if (is_open_request(request))
        fault_set_response(plan, 403, "Content-Type: text/plain\r\n", "Forbidden\r\n");
}
