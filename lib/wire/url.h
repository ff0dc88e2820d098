/* Names, keys and columns in the gateway's URLs, escaped so that they are never URL syntax. */
#ifndef HBR_WIRE_URL_H
#define HBR_WIRE_URL_H

#include "util/buffer.h"

#include <hbrest/client.h>

enum {
    HBR_MAX_ROW_BYTES = 32767
};

bool hbr_namespace_is_valid(hbr_bytes name);

/* Whether HBase would accept "name" or "namespace:name". */
bool hbr_table_is_valid(hbr_bytes name);

bool hbr_family_is_valid(hbr_bytes name);

/* Returns the part of `column` before its colon, or all of it if it has none. */
hbr_bytes hbr_column_get_family(hbr_bytes column);

static inline bool hbr_column_is_family(hbr_bytes column)
{
    return hbr_column_get_family(column).size == column.size;
}

/* Appends bytes with all but letters, digits and `_-.:` as %XX. */
void hbr_url_add_escaped(hbr_buffer *url, hbr_bytes bytes);

/* Appends "/namespace:name". The namespace keeps `table` from matching another endpoint's path. */
void hbr_url_add_table(hbr_buffer *url, const char *table);

/* Appends "/KEY" in base64. Its first character is escaped, so that it matches no endpoint. */
void hbr_url_add_base64_row(hbr_buffer *url, hbr_bytes row);

/* Appends the whole target of one cell for a raw get or put, with e=b64. */
void hbr_url_add_base64_cell(hbr_buffer *url, const char *table, hbr_bytes row, hbr_bytes column);

/* What to read of one row. Only the columns of `cells` count. */
typedef struct hbr_row_spec {
    hbr_bytes row;
    const hbr_cell *cells;
    size_t count;
    int64_t from, before;
} hbr_row_spec;

/* Whether a multiget can express `spec` on a gateway without base64 keys. */
bool hbr_row_spec_is_text(const hbr_row_spec *spec);

/* Appends the value of a multiget's `row` parameter. */
void hbr_url_add_row_spec(hbr_buffer *url, const hbr_row_spec *spec, bool base64);

#endif
