/* A single-pass parser for JSON CellSets. It skips members that later gateways may add. */
#include "wire/cellset.h"

#include "wire/base64.h"

typedef struct json_parser {
    const char *cursor, *end;
    hbr_rowset_builder builder; /* Each decoded string is shorter than its JSON. */
    unsigned depth;
    bool is_too_deep;
} json_parser;

typedef bool member_fn(json_parser *parser, hbr_bytes name, void *output);

static char peek_token(json_parser *parser)
{
    while (parser->cursor < parser->end && (*parser->cursor == ' ' || *parser->cursor == '\n' ||
                                            *parser->cursor == '\r' || *parser->cursor == '\t'))
        parser->cursor++;
    return (char)(parser->cursor < parser->end ? *parser->cursor : '\0');
}

static bool accept_token(json_parser *parser, char expected)
{
    const bool is_present = peek_token(parser) == expected;
    parser->cursor += is_present;
    return is_present;
}

/* Sets `*text` to a string's content without unescaping: base64 and the known names need none. */
static bool read_string(json_parser *parser, hbr_bytes *text)
{
    if (!accept_token(parser, '"'))
        return false;
    const char *start = parser->cursor;
    for (const char *quote;
         (quote = memchr(parser->cursor, '"', (size_t)(parser->end - parser->cursor)));) {
        const char *escapes = quote;
        while (escapes > start && escapes[-1] == '\\')
            escapes--;
        parser->cursor = quote + 1;
        if ((quote - escapes) % 2 == 0) {
            *text = hbr_mem(start, (size_t)(quote - start));
            return true;
        }
    }
    return false;
}

static bool read_base64(json_parser *parser, hbr_bytes *bytes)
{
    hbr_bytes text;
    if (!read_string(parser, &text) || !hbr_base64_decode(text, parser->builder.next, &bytes->size))
        return false;
    bytes->data = parser->builder.next;
    parser->builder.next += bytes->size + 1;
    return true;
}

static bool read_timestamp(json_parser *parser, int64_t *timestamp)
{
    peek_token(parser);
    const char *start = parser->cursor;
    int64_t number = 0;
    for (; parser->cursor < parser->end && *parser->cursor >= '0' && *parser->cursor <= '9';
         parser->cursor++) {
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, *parser->cursor - '0', &number))
            return false;
    }
    *timestamp = number;
    return parser->cursor > start;
}

/* Reads an object, or for `[` an array, whose elements are then members without a name. */
static bool read_members(json_parser *parser, char opening, member_fn *read_member, void *output)
{
    const char closing = opening == '{' ? '}' : ']';
    if (!accept_token(parser, opening))
        return false;
    parser->is_too_deep = ++parser->depth > HBR_MAX_NESTING_DEPTH;
    for (bool is_first = true; !parser->is_too_deep && !accept_token(parser, closing);
         is_first = false) {
        hbr_bytes name = {0};
        if ((!is_first && !accept_token(parser, ',')) ||
            (opening == '{' && !(read_string(parser, &name) && accept_token(parser, ':'))) ||
            !read_member(parser, name, output))
            return false;
    }
    parser->depth--;
    return !parser->is_too_deep;
}

static bool skip_value(json_parser *parser, hbr_bytes name, void *output)
{
    const char next = peek_token(parser);
    if (next == '{' || next == '[')
        return read_members(parser, next, skip_value, output);
    if (next == '"')
        return read_string(parser, &name);
    const char *start = parser->cursor;
    while (parser->cursor < parser->end && *parser->cursor &&
           strchr("0123456789+-.Etruefalsn", *parser->cursor))
        parser->cursor++;
    return parser->cursor > start;
}

static bool read_cell_member(json_parser *parser, hbr_bytes name, void *output)
{
    hbr_cell *cell = output;
    if (hbr_bytes_equal(name, hbr_str("column")))
        return read_base64(parser, &cell->column);
    if (hbr_bytes_equal(name, hbr_str("$")))
        return read_base64(parser, &cell->value);
    if (hbr_bytes_equal(name, hbr_str("timestamp")))
        return read_timestamp(parser, &cell->timestamp);
    return skip_value(parser, name, NULL);
}

static bool read_cell(json_parser *parser, hbr_bytes name, void *output)
{
    (void)name;
    hbr_cell cell = {.timestamp = -1};
    ((hbr_row *)output)->count++;
    return read_members(parser, '{', read_cell_member, &cell) &&
           hbr_rowset_builder_add_cell(&parser->builder, &cell);
}

static bool read_row_member(json_parser *parser, hbr_bytes name, void *output)
{
    hbr_row *row = output;
    if (hbr_bytes_equal(name, hbr_str("key")))
        return read_base64(parser, &row->key);
    if (hbr_bytes_equal(name, hbr_str("Cell")))
        return read_members(parser, '[', read_cell, row);
    return skip_value(parser, name, NULL);
}

static bool read_row(json_parser *parser, hbr_bytes name, void *output)
{
    (void)name, (void)output;
    hbr_row row = {0};
    return read_members(parser, '{', read_row_member, &row) &&
           hbr_rowset_builder_add_row(&parser->builder, &row);
}

static bool read_set_member(json_parser *parser, hbr_bytes name, void *output)
{
    if (!hbr_bytes_equal(name, hbr_str("Row")))
        return skip_value(parser, name, NULL);
    *(bool *)output = true;
    return read_members(parser, '[', read_row, NULL);
}

hbr_rowset *hbr_cellset_read_json(hbr_bytes json, hbr_cause *cause)
{
    json_parser parser = {.cursor = json.data,
                          .end = json.size ? json.data + json.size : json.data};
    bool has_rows = false;
    const bool is_complete = hbr_rowset_builder_init(&parser.builder, json.size) &&
                             read_members(&parser, '{', read_set_member, &has_rows) && has_rows &&
                             !peek_token(&parser) && parser.cursor == parser.end;
    hbr_rowset *rowset = hbr_rowset_builder_finish(&parser.builder, is_complete, cause);
    if (parser.is_too_deep)
        *cause = HBR_CAUSE_LIMIT;
    return rowset;
}
