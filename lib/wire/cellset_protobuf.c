/*
 * A CellSet in protobuf, which costs the gateway less than JSON and needs no base64:
 * CellSet {1: Row...}, Row {1: key, 2: Cell...}, Cell {2: column, 3: timestamp, 4: value}.
 */
#include "wire/cellset.h"

/* Tags: a field's number and wire type. */
enum {
    VARINT = 0,
    DELIMITED = 2,
    SET_ROW = 1 << 3 | DELIMITED,
    ROW_KEY = 1 << 3 | DELIMITED,
    ROW_CELL = 2 << 3 | DELIMITED,
    CELL_COLUMN = 2 << 3 | DELIMITED,
    CELL_TIMESTAMP = 3 << 3 | VARINT,
    CELL_VALUE = 4 << 3 | DELIMITED
};

typedef struct field {
    uint64_t tag, number;
    hbr_bytes bytes;
} field;

static inline bool read_varint(hbr_bytes *input, uint64_t *number)
{
    *number = 0;
    for (size_t i = 0; i < input->size && i < 10; i++) {
        *number |= (uint64_t)(input->data[i] & 0x7F) << 7 * i;
        if (!(input->data[i] & 0x80)) {
            *input = hbr_bytes_skip(*input, i + 1);
            return true;
        }
    }
    return false;
}

/* The gateway's messages have only these two wire types. */
static bool read_field(hbr_bytes *input, field *next)
{
    if (!read_varint(input, &next->tag) || !read_varint(input, &next->number))
        return false;
    if (next->tag % 8 == VARINT)
        return true;
    if (next->tag % 8 != DELIMITED || next->number > input->size)
        return false;
    next->bytes = hbr_mem(input->data, next->number);
    *input = hbr_bytes_skip(*input, next->number);
    return true;
}

/* A copy with its NUL is smaller than the field that it came in, so it fits the storage. */
static bool read_cell(hbr_rowset_builder *builder, hbr_bytes input)
{
    hbr_cell cell = {.timestamp = -1};
    for (field next = {0}; input.size;) {
        if (!read_field(&input, &next))
            return false;
        if (next.tag == CELL_COLUMN)
            cell.column = hbr_copy_terminated(&builder->next, next.bytes);
        else if (next.tag == CELL_VALUE)
            cell.value = hbr_copy_terminated(&builder->next, next.bytes);
        else if (next.tag == CELL_TIMESTAMP)
            cell.timestamp = next.number <= INT64_MAX ? (int64_t)next.number : -1;
    }
    return hbr_rowset_builder_add_cell(builder, &cell);
}

static bool read_row(hbr_rowset_builder *builder, hbr_bytes input)
{
    hbr_row row = {0};
    for (field next = {0}; input.size;) {
        if (!read_field(&input, &next) || (next.tag == ROW_CELL && !read_cell(builder, next.bytes)))
            return false;
        row.count += next.tag == ROW_CELL;
        if (next.tag == ROW_KEY)
            row.key = hbr_copy_terminated(&builder->next, next.bytes);
    }
    return hbr_rowset_builder_add_row(builder, &row);
}

hbr_rowset *hbr_cellset_read_protobuf(hbr_bytes message, hbr_cause *cause)
{
    hbr_rowset_builder builder;
    bool is_complete = hbr_rowset_builder_init(&builder, message.size);
    for (field next = {0}; is_complete && message.size;)
        is_complete =
            read_field(&message, &next) && (next.tag != SET_ROW || read_row(&builder, next.bytes));
    return hbr_rowset_builder_finish(&builder, is_complete && builder.rows.size, cause);
}

/* Returns the encoded size of a tag followed by the varint `number`. */
static size_t get_prefix_size(uint64_t number)
{
    return 2 + (size_t)(63 - __builtin_clzll(number | 1)) / 7;
}

static size_t get_field_size(size_t size)
{
    return get_prefix_size(size) + size;
}

static size_t get_cell_size(const hbr_cell *cell)
{
    return get_field_size(cell->column.size) + get_field_size(cell->value.size) +
           (cell->timestamp == HBR_LATEST ? 0 : get_prefix_size((uint64_t)cell->timestamp));
}

static char *write_prefix(char *cursor, char tag, uint64_t number)
{
    *cursor++ = tag;
    for (; number > 0x7F; number >>= 7)
        *cursor++ = (char)(number | 0x80);
    *cursor++ = (char)number;
    return cursor;
}

static char *write_field(char *cursor, char tag, hbr_bytes bytes)
{
    cursor = write_prefix(cursor, tag, bytes.size);
    return bytes.size ? mempcpy(cursor, bytes.data, bytes.size) : cursor;
}

static char *write_cell(char *cursor, const hbr_cell *cell)
{
    cursor =
        write_field(write_prefix(cursor, ROW_CELL, get_cell_size(cell)), CELL_COLUMN, cell->column);
    if (cell->timestamp != HBR_LATEST)
        cursor = write_prefix(cursor, CELL_TIMESTAMP, (uint64_t)cell->timestamp);
    return write_field(cursor, CELL_VALUE, cell->value);
}

void hbr_cellset_add_row(hbr_buffer *message, const hbr_row *row, const hbr_cell *last)
{
    size_t size = get_field_size(row->key.size) + (last ? get_field_size(get_cell_size(last)) : 0);
    for (size_t i = 0; i < row->count; i++)
        size += get_field_size(get_cell_size(&row->cells[i]));
    char *cursor = hbr_buffer_reserve(message, get_field_size(size));
    if (!cursor)
        return;
    cursor = write_field(write_prefix(cursor, SET_ROW, size), ROW_KEY, row->key);
    for (size_t i = 0; i < row->count; i++)
        cursor = write_cell(cursor, &row->cells[i]);
    if (last)
        write_cell(cursor, last);
    message->size += get_field_size(size);
}
