#include "wire/url.h"

#include "wire/base64.h"

enum {
    MAX_NAME_BYTES = 255,
    MAX_FAMILY_BYTES = 127
};

static bool is_word_byte(char byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
           (byte >= '0' && byte <= '9') || byte == '_';
}

/* HBase accepts letters of any script, so non-ASCII characters are left for it to validate. */
static bool is_valid_name(hbr_bytes name, bool allows_punctuation)
{
    bool is_ascii = true;
    for (size_t i = 0; i < name.size; i++) {
        const char byte = name.data[i];
        if ((unsigned char)byte >= 0x80)
            is_ascii = false;
        else if (!is_word_byte(byte) &&
                 !(allows_punctuation && i > 0 && (byte == '-' || byte == '.')))
            return false;
    }
    return name.size && name.size <= MAX_NAME_BYTES && (is_ascii || hbr_bytes_are_utf8(name));
}

bool hbr_namespace_is_valid(hbr_bytes name)
{
    return is_valid_name(name, false);
}

bool hbr_table_is_valid(hbr_bytes name)
{
    const hbr_bytes namespace_name = hbr_column_get_family(name);
    if (namespace_name.size == name.size)
        return is_valid_name(name, true);
    return is_valid_name(namespace_name, false) &&
           is_valid_name(hbr_bytes_skip(name, namespace_name.size + 1), true);
}

bool hbr_family_is_valid(hbr_bytes name)
{
    for (size_t i = 0; i < name.size; i++) {
        const unsigned char byte = (unsigned char)name.data[i];
        if (byte < ' ' || byte == 0x7F || byte == ':' || byte == '/' || byte == '\\')
            return false;
    }
    return name.size && name.size <= MAX_FAMILY_BYTES && name.data[0] != '.';
}

hbr_bytes hbr_column_get_family(hbr_bytes column)
{
    const char *colon = column.size ? memchr(column.data, ':', column.size) : NULL;
    return colon ? hbr_mem(column.data, (size_t)(colon - column.data)) : column;
}

static char *write_escape(char *cursor, hbr_bytes percent, char byte)
{
    static const char digits[] = "0123456789ABCDEF";
    cursor = mempcpy(cursor, percent.data, percent.size);
    *cursor++ = digits[(unsigned char)byte >> 4];
    *cursor++ = digits[(unsigned char)byte & 15];
    return cursor;
}

static void add_escaped(hbr_buffer *url, hbr_bytes bytes, hbr_bytes percent)
{
    char *cursor = hbr_buffer_reserve(url, bytes.size * (percent.size + 2));
    if (!cursor)
        return;
    for (size_t i = 0; i < bytes.size; i++) {
        const char byte = bytes.data[i];
        if (is_word_byte(byte) || byte == '-' || byte == '.' || byte == ':')
            *cursor++ = byte;
        else
            cursor = write_escape(cursor, percent, byte);
    }
    url->size = (size_t)(cursor - url->data);
}

void hbr_url_add_escaped(hbr_buffer *url, hbr_bytes bytes)
{
    add_escaped(url, bytes, hbr_str("%"));
}

void hbr_url_add_table(hbr_buffer *url, const char *table)
{
    hbr_buffer_add_text(url, strchr(table, ':') ? "/" : "/default:");
    hbr_url_add_escaped(url, hbr_str(table));
}

void hbr_url_add_base64_row(hbr_buffer *url, hbr_bytes row)
{
    hbr_buffer_add_text(url, "/%0");
    const size_t first = url->size;
    hbr_base64_add_url(url, row);
    if (url->size > first)
        write_escape(url->data + first - 2, hbr_str("%"), url->data[first]);
}

void hbr_url_add_base64_cell(hbr_buffer *url, const char *table, hbr_bytes row, hbr_bytes column)
{
    hbr_url_add_table(url, table);
    hbr_url_add_base64_row(url, row);
    hbr_buffer_add_text(url, "/");
    hbr_base64_add_url(url, column);
    hbr_buffer_add_text(url, "?e=b64");
}

bool hbr_row_spec_is_text(const hbr_row_spec *spec)
{
    for (size_t i = 0; i < spec->count; i++) {
        if (!hbr_bytes_are_utf8(spec->cells[i].column))
            return false;
    }
    return hbr_bytes_are_utf8(spec->row) && spec->row.data[spec->row.size - 1] != '*';
}

/* The gateway decodes this parameter twice. */
static void add_spec_part(hbr_buffer *url, hbr_bytes bytes, bool base64)
{
    if (base64)
        hbr_base64_add_url(url, bytes);
    else
        add_escaped(url, bytes, hbr_str("%25"));
}

void hbr_url_add_row_spec(hbr_buffer *url, const hbr_row_spec *spec, bool base64)
{
    add_spec_part(url, spec->row, base64);
    for (size_t i = 0; i < spec->count; i++) {
        hbr_buffer_add_text(url, i ? "," : "/");
        add_spec_part(url, spec->cells[i].column, base64);
    }
    if (spec->from != 0 || spec->before != HBR_LATEST)
        hbr_buffer_printf(url, "%s%lld,%lld", spec->count ? "/" : "//", (long long)spec->from,
                          (long long)spec->before);
}
