/*
 * Codecs for the gateway's CellSets. Every row passes through them, so they build no generic tree,
 * which would take most of the client's CPU time.
 */
#ifndef HBR_WIRE_CELLSET_H
#define HBR_WIRE_CELLSET_H

#include "util/buffer.h"

#include <hbrest/client.h>

#include <stdatomic.h>

/* The maximum nesting depth of JSON values in a response. */
enum {
    HBR_MAX_NESTING_DEPTH = 32
};

struct hbr_row {
    hbr_bytes key;
    const hbr_cell *cells;
    size_t count;
};

/* Appends `row` to the protobuf CellSet `message`. `last` is an additional cell, or NULL. */
void hbr_cellset_add_row(hbr_buffer *message, const hbr_row *row, const hbr_cell *last);

/* The rows of one response, shared by the operations that it answers. */
typedef struct hbr_rowset {
    atomic_size_t references;
    hbr_row *rows;
    size_t count;
    hbr_cell *cells;
    char *bytes;
} hbr_rowset;

/*
 * Parses a JSON CellSet, which may have no rows. On failure returns NULL and sets `*cause` to
 * HBR_CAUSE_MEMORY, HBR_CAUSE_LIMIT or HBR_CAUSE_PROTOCOL.
 */
hbr_rowset *hbr_cellset_read_json(hbr_bytes json, hbr_cause *cause);

/* The same for protobuf, which must have a row. Truncation between two rows is undetectable. */
hbr_rowset *hbr_cellset_read_protobuf(hbr_bytes message, hbr_cause *cause);

/* A rowset under construction. */
typedef struct hbr_rowset_builder {
    char *bytes, *next; /* Storage for keys, columns and values, and its first free byte. */
    hbr_buffer rows, cells;
} hbr_rowset_builder;

/* Allocates storage for a response of `size` bytes. Returns false if `size` is 0 or on failure. */
bool hbr_rowset_builder_init(hbr_rowset_builder *builder, size_t size);

/* Copies `bytes` and a NUL to `*cursor`, advances `*cursor` and returns the copy. */
static inline hbr_bytes hbr_copy_terminated(char **cursor, hbr_bytes bytes)
{
    const hbr_bytes copy = hbr_mem(*cursor, bytes.size);
    *cursor = mempcpy(*cursor, bytes.data, bytes.size);
    *(*cursor)++ = 0;
    return copy;
}

/* Add a row after its cells. These return false if a member is missing or out of memory. */
bool hbr_rowset_builder_add_cell(hbr_rowset_builder *builder, const hbr_cell *cell);
bool hbr_rowset_builder_add_row(hbr_rowset_builder *builder, const hbr_row *row);

/* Returns the rowset if `is_complete`. Otherwise frees it, sets `*cause` and returns NULL. */
hbr_rowset *hbr_rowset_builder_finish(hbr_rowset_builder *builder, bool is_complete,
                                      hbr_cause *cause);

/* Returns a row of one cell that takes ownership of the memory of `value`, or NULL on failure. */
hbr_rowset *hbr_rowset_from_value(hbr_bytes key, hbr_bytes column, hbr_buffer *value,
                                  int64_t timestamp);

/* Returns a copy of `row`, or NULL if out of memory. */
hbr_rowset *hbr_rowset_from_row(const hbr_row *row);

/* Reference counting. Both accept NULL, on any thread; the first returns `rowset`. */
hbr_rowset *hbr_rowset_ref(hbr_rowset *rowset);
void hbr_rowset_unref(hbr_rowset *rowset);

#endif
