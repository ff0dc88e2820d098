/*
 * Tables, rows and columns in URLs: read back as the gateway reads them, they are the same bytes.
 * The input is a table, a row and columns, a line each.
 */
#include "targets.h"

#include "wire/base64.h"
#include "wire/url.h"

#include <curl/curl.h>
#include <stdlib.h>

enum {
    MAX_COLUMNS = 4
};

#define BASE64URL_ALPHABET "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

/* Applies one pass of the gateway's percent-decoding, in place. */
static void percent_decode(hbr_buffer *text)
{
    int size = 0;
    FUZZ_REQUIRE(!strchr(hbr_buffer_get_text(text), '+'));
    char *plain = curl_easy_unescape(NULL, text->data, (int)text->size, &size);
    hbr_buffer_clear(text);
    hbr_buffer_add(text, hbr_mem(plain, (size_t)size));
    curl_free(plain);
}

static void decode_base64url(hbr_buffer *text)
{
    FUZZ_REQUIRE(strspn(hbr_buffer_get_text(text), BASE64URL_ALPHABET) == text->size);
    hbr_buffer_add(text, hbr_mem("==", -text->size % 4));
    char *digits = fuzz_copy(hbr_buffer_get_bytes(text));
    for (char *next = digits; (next = strpbrk(next, "-_"));)
        *next = *next == '-' ? '+' : '/';
    FUZZ_REQUIRE(hbr_base64_decode(hbr_str(digits), text->data, &text->size));
    free(digits);
}

static void require_part(hbr_bytes part, bool base64, hbr_bytes expected)
{
    hbr_buffer text = {0};
    hbr_buffer_add(&text, part);
    FUZZ_REQUIRE(strspn(hbr_buffer_get_text(&text), BASE64URL_ALPHABET "%.:") == text.size);
    percent_decode(&text);
    if (base64)
        decode_base64url(&text);
    FUZZ_REQUIRE(hbr_bytes_equal(hbr_buffer_get_bytes(&text), expected));
    hbr_buffer_release(&text);
}

static void require_spec(const hbr_row_spec *spec, bool base64)
{
    hbr_buffer url = {0};
    hbr_url_add_row_spec(&url, spec, base64);
    FUZZ_REQUIRE(strspn(hbr_buffer_get_text(&url), BASE64URL_ALPHABET "%.:/,") == url.size);
    percent_decode(&url);
    hbr_bytes remaining = hbr_buffer_get_bytes(&url);
    require_part(fuzz_take_until(&remaining, '/'), base64, spec->row);
    for (size_t i = 0; i < spec->count; i++)
        require_part(fuzz_take_until(&remaining, ','), base64, spec->cells[i].column);
    FUZZ_REQUIRE(!remaining.size);
    hbr_buffer_release(&url);
}

static void require_cell(const char *table, hbr_bytes row, hbr_bytes column)
{
    hbr_buffer url = {0}, name = {0};
    hbr_buffer_printf(&name, "%s%s", strchr(table, ':') ? "" : "default:", table);
    hbr_url_add_base64_cell(&url, table, row, column);
    hbr_bytes remaining = hbr_buffer_get_bytes(&url);
    FUZZ_REQUIRE(fuzz_take_byte(&remaining) == '/');
    require_part(fuzz_take_until(&remaining, '/'), false, hbr_buffer_get_bytes(&name));
    /* No endpoint's name starts with an escape. */
    FUZZ_REQUIRE(hbr_bytes_starts_with(remaining, hbr_str("%")));
    require_part(fuzz_take_until(&remaining, '/'), true, row);
    require_part(fuzz_take_until(&remaining, '?'), true, column);
    FUZZ_REQUIRE(hbr_bytes_equal_ignore_case(remaining, "e=b64"));
    hbr_buffer_release(&name);
    hbr_buffer_release(&url);
}

void fuzz_row_url(hbr_bytes input)
{
    const hbr_bytes table = fuzz_take_until(&input, '\n');
    hbr_cell cells[MAX_COLUMNS] = {0};
    hbr_row_spec spec = {fuzz_take_until(&input, '\n'), cells, .before = HBR_LATEST};
    while (spec.count < MAX_COLUMNS &&
           (cells[spec.count].column = fuzz_take_until(&input, '\n')).size)
        spec.count++;
    if (!spec.row.size)
        return;
    require_spec(&spec, true);
    if (hbr_row_spec_is_text(&spec))
        require_spec(&spec, false);
    if (spec.count && hbr_table_is_valid(table)) {
        char *name = fuzz_copy(table);
        FUZZ_REQUIRE(strlen(name) == table.size && !strpbrk(name, "/?#%*;, "));
        require_cell(name, spec.row, cells[0].column);
        free(name);
    }
}
