#include "written.h"

#include "require.h"

static size_t read_varint(const char **next)
{
    size_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        const unsigned char byte = (unsigned char)*(*next)++;
        number |= (size_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return number;
    }
}

/*
 * Returns occurrence `index` of field `number` in a protobuf `message`; `data` is NULL if absent.
 */
static hbr_bytes get_field(hbr_bytes message, size_t number, size_t index)
{
    for (const char *next = message.data; next < message.data + message.size;) {
        const size_t tag = read_varint(&next), size = read_varint(&next);
        if (tag == (number << 3 | 2) && !index--)
            return (hbr_bytes){next, size};
        next += tag % 8 == 2 ? size : 0;
    }
    return (hbr_bytes){NULL, 0};
}

static hbr_bytes get_first_row(const struct fault_request *request)
{
    TEST_REQUIRE(strstr(request->headers, "Content-Type: application/x-protobuf"), "not a CellSet");
    return get_field(hbr_mem(request->body, request->body_size), 1, 0);
}

size_t request_count_cells(const struct fault_request *request)
{
    size_t count = 0;
    hbr_bytes remaining = get_first_row(request);
    for (hbr_bytes cell; (cell = get_field(remaining, 2, 0)).data; count++) {
        const char *end = cell.data + cell.size;
        remaining = hbr_mem(end, (size_t)(remaining.data + remaining.size - end));
    }
    return count;
}

struct request_cell request_get_cell(const struct fault_request *request, size_t index)
{
    const hbr_bytes row = get_first_row(request), cell = get_field(row, 2, index);
    TEST_REQUIRE(cell.data, "the row has no cell %zu", index);
    return (struct request_cell){get_field(row, 1, 0), get_field(cell, 2, 0),
                                 get_field(cell, 4, 0)};
}

/* A single cell is named in the path, where the first character of its row is percent-encoded. */
bool request_writes_to(const struct fault_request *request, const char *name, const char *base64)
{
    return strcmp(request->method, "POST") == 0 &&
           (strstr(request->target, base64 + 1) ||
            memmem(request->body, request->body_size, name, strlen(name)));
}
