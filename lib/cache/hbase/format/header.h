/* Storage format 1: a key's header, and the escaping of names and values. See
 * doc/internals/storage.md. */
#ifndef HBR_CACHE_HBASE_FORMAT_HEADER_H
#define HBR_CACHE_HBASE_FORMAT_HEADER_H

#include "cache/core/key.h"
#include "util/random.h"

/*
 * The header's qualifier, the key of the metadata row, the value of a deleted field, and the
 * start of everything that is escaped.
 */
#define HBR_RESERVED "_hbr"
#define HBR_ESCAPE HBR_RESERVED "="

enum {
    HBR_FORMAT = 1,
    HBR_HEADER_ID_COUNT = 3,
    /* Format, type and expiry: what a server-side prefix comparison needs. */
    HBR_HEADER_PREFIX_SIZE = 1 + 1 + 8,
    /* The previous id of a header that was written to a row without one. */
    HBR_ID_NO_HEADER = 1
};

typedef struct hbr_header {
    hbr_key_type type; /* HBR_KEY_NONE for a deleted header, whose `expire_at` is 0. */
    int64_t expire_at; /* Unix milliseconds, or HBR_NO_EXPIRY. */
    uint64_t ids[HBR_HEADER_ID_COUNT]; /* Of the last writes, newest first; 0 for none. */
    hbr_bytes value;                   /* Of a type with a value. */
    uint64_t field_count;              /* Of a type with columns. */
    int64_t oldest_field_ms;           /* No field was written before these Unix milliseconds. */
} hbr_header;

/* Decodes `cell`, whose bytes `header` borrows. False if it is not a header of this format. */
bool hbr_header_decode(hbr_header *header, hbr_bytes cell);

size_t hbr_header_get_size(const hbr_header *header);
void hbr_header_encode(char *cell, const hbr_header *header);

/* Writes the first bytes of a header, for comparisons on the server. */
void hbr_header_encode_prefix(char cell[HBR_HEADER_PREFIX_SIZE], hbr_key_type type,
                              int64_t expire_at);

/* Gives `header` a new id as the successor of `previous`, which is NULL if the row has none. */
void hbr_header_assign_ids(hbr_header *header, const hbr_header *previous, hbr_random *random);

static inline bool hbr_header_is_alive(const hbr_header *header, int64_t now)
{
    return header->type != HBR_KEY_NONE && now <= header->expire_at;
}

static inline bool hbr_is_reserved(hbr_bytes bytes)
{
    return hbr_bytes_starts_with(bytes, hbr_str(HBR_RESERVED));
}

static inline bool hbr_is_deleted_field_marker(hbr_bytes value)
{
    return hbr_bytes_equal(value, hbr_str(HBR_RESERVED));
}

/* Adds the stored form of a field's name or value. */
void hbr_add_escaped(hbr_buffer *buffer, hbr_bytes bytes);

/* Adds a key's row key. The empty key is escaped too, so its row is not the table's first. */
void hbr_add_row_key(hbr_buffer *buffer, hbr_bytes key);

/* A stored field value without its escape. */
hbr_bytes hbr_unescape(hbr_bytes stored);

/* Sets the `field` of `qualifier`. False for the header, and for an invalid escape. */
bool hbr_decode_qualifier(hbr_bytes *field, hbr_bytes qualifier);

/* Sets the `key` of `row`. False for the metadata row, and for an invalid escape. */
bool hbr_decode_row_key(hbr_bytes *key, hbr_bytes row);

#endif
