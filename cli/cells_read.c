/* Parsing a cell from a line. */
#include "cells.h"

#include "escape.h"
#include "invocation.h"

#include <jansson.h>

enum {
    FIELD_COUNT = 4
};

static const char *const BAD_TIMESTAMP =
    "the timestamp must be a whole number of milliseconds, or empty for the server's time";

static const char *read_timestamp(hbr_bytes text, int64_t *timestamp)
{
    *timestamp = HBR_LATEST;
    return !text.size || (cli_parse_number(text, timestamp) && *timestamp >= 0) ? NULL
                                                                                : BAD_TIMESTAMP;
}

static const char *read_text(cli_line line, hbr_bytes *key, hbr_cell *cell)
{
    if (memchr(line.text, '\r', line.size))
        return CLI_EMBEDDED_CR_ERROR;
    hbr_bytes fields[FIELD_COUNT];
    char *next = line.text;
    const char *end = next + line.size;
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        char *tab = memchr(next, '\t', (size_t)(end - next));
        if ((tab != NULL) != (i + 1 < FIELD_COUNT))
            return "expected four fields between tabs: row, column, timestamp and value; write a "
                   "tab inside one as \\x09";
        size_t size = (size_t)((tab ? tab : end) - next);
        if (!cli_unescape(next, &size))
            return CLI_INVALID_ESCAPE_ERROR;
        fields[i] = hbr_mem(next, size);
        next = tab ? tab + 1 : next;
    }
    *key = fields[0];
    cell->column = fields[1];
    cell->value = fields[3];
    return read_timestamp(fields[2], &cell->timestamp);
}

static bool decode_hex(const json_t *string, char *out)
{
    const char *digits = json_string_value(string);
    const size_t size = json_string_length(string);
    for (size_t i = 0; i + 1 < size; i += 2) {
        const int byte =
            cli_parse_hex_escape((const char[]){'\\', 'x', digits[i], digits[i + 1]}, 4);
        if (byte < 0)
            return false;
        out[i / 2] = (char)byte;
    }
    return size % 2 == 0;
}

/*
 * Copies a string member to `*output` and advances it. The output is the line's own buffer, which
 * is large enough because it held the member's JSON.
 */
static bool copy_member(const json_t *object, const char *name, const char *hex_name, char **output,
                        hbr_bytes *bytes)
{
    const json_t *text = json_object_get(object, name), *hex = json_object_get(object, hex_name);
    if (json_is_string(text) && !hex)
        *bytes = hbr_mem(memcpy(*output, json_string_value(text), json_string_length(text)),
                         json_string_length(text));
    else if (json_is_string(hex) && !text && decode_hex(hex, *output))
        *bytes = hbr_mem(*output, json_string_length(hex) / 2);
    else
        return false;
    *output += bytes->size;
    return true;
}

static const char *read_object(const json_t *object, char *output, hbr_bytes *key, hbr_cell *cell)
{
    const json_t *timestamp = json_object_get(object, "timestamp");
    if (!copy_member(object, "row", "row_hex", &output, key) ||
        !copy_member(object, "column", "column_hex", &output, &cell->column) ||
        !copy_member(object, "value", "value_hex", &output, &cell->value) ||
        json_object_size(object) != (timestamp ? FIELD_COUNT : FIELD_COUNT - 1))
        return "expected the strings row, column and value, or row_hex and so on in hexadecimal, "
               "and no other member but timestamp";
    const bool has_timestamp = timestamp && !json_is_null(timestamp);
    cell->timestamp = has_timestamp ? json_integer_value(timestamp) : HBR_LATEST;
    return has_timestamp && (!json_is_integer(timestamp) || cell->timestamp < 0) ? BAD_TIMESTAMP
                                                                                 : NULL;
}

static const char *read_json(cli_line line, hbr_bytes *key, hbr_cell *cell)
{
    json_t *object =
        json_loadb(line.text, line.size, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, NULL);
    const char *error = object ? read_object(object, line.text, key, cell)
                               : "this is neither valid JSON nor four fields between tabs";
    json_decref(object);
    return error;
}

/* The library validates columns too, but would reject all lines of the row together. */
static bool is_column(hbr_bytes column)
{
    const char *colon = memchr(column.data, ':', column.size);
    return colon && colon > column.data;
}

const char *cli_read_cell(cli_line line, hbr_bytes *key, hbr_cell *cell)
{
    const bool json =
        line.text[strspn(line.text, " ")] == '{' && !memchr(line.text, '\t', line.size);
    const char *error = (json ? read_json : read_text)(line, key, cell);
    if (!error && !is_column(cell->column))
        return "the column must be family:qualifier";
    return error;
}
