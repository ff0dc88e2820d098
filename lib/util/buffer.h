/*
 * A growable byte buffer. A failed append sets `failed`, so one check at the end is enough. All
 * zeros is an empty buffer. Its memory is aligned for any type, so it also serves as a vector.
 */
#ifndef HBR_UTIL_BUFFER_H
#define HBR_UTIL_BUFFER_H

#include "util/bytes.h"

typedef struct hbr_buffer {
    char *data;
    size_t size, capacity;
    bool failed;
} hbr_buffer;

/* The slow path of hbr_buffer_ensure_capacity. Returns false if the buffer has failed. */
bool hbr_buffer_grow(hbr_buffer *buffer, size_t size);

static inline bool hbr_buffer_ensure_capacity(hbr_buffer *buffer, size_t size)
{
    return (!buffer->failed && size < buffer->capacity - buffer->size) ||
           hbr_buffer_grow(buffer, size);
}

/* Returns space for `size` more bytes and a NUL without changing the size, or NULL on failure. */
static inline char *hbr_buffer_reserve(hbr_buffer *buffer, size_t size)
{
    return hbr_buffer_ensure_capacity(buffer, size) ? buffer->data + buffer->size : NULL;
}

static inline void hbr_buffer_add(hbr_buffer *buffer, hbr_bytes bytes)
{
    if (hbr_buffer_ensure_capacity(buffer, bytes.size) && bytes.size) {
        memcpy(buffer->data + buffer->size, bytes.data, bytes.size);
        buffer->size += bytes.size;
    }
}

void hbr_buffer_add_integer(hbr_buffer *buffer, int64_t number);
void hbr_buffer_printf(hbr_buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline void hbr_buffer_add_text(hbr_buffer *buffer, const char *text)
{
    hbr_buffer_add(buffer, hbr_str(text));
}

static inline hbr_bytes hbr_buffer_get_bytes(const hbr_buffer *buffer)
{
    return hbr_mem(buffer->data, buffer->size);
}

/* Returns the NUL-terminated content, or NULL if the buffer has failed. */
const char *hbr_buffer_get_text(hbr_buffer *buffer);

/* Empties the buffer and clears `failed`, but keeps its memory. */
void hbr_buffer_clear(hbr_buffer *buffer);

/* Frees the memory and leaves an empty buffer. */
void hbr_buffer_release(hbr_buffer *buffer);

#endif
