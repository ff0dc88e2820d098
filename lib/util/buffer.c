#include "util/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    INITIAL_CAPACITY_BYTES = 256
};
static const size_t MAX_CAPACITY_BYTES = (size_t)1 << 31;

bool hbr_buffer_grow(hbr_buffer *buffer, size_t size)
{
    const size_t needed = buffer->size + size + 1;
    const size_t doubled = buffer->capacity ? buffer->capacity * 2 : INITIAL_CAPACITY_BYTES;
    const size_t capacity = needed > doubled               ? needed
                            : doubled < MAX_CAPACITY_BYTES ? doubled
                                                           : MAX_CAPACITY_BYTES;
    const bool allowed = !buffer->failed && size < MAX_CAPACITY_BYTES - buffer->size;
    char *data = allowed ? realloc(buffer->data, capacity) : NULL;
    buffer->failed = !data;
    if (!data)
        return false;
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void hbr_buffer_add_integer(hbr_buffer *buffer, int64_t number)
{
    hbr_buffer_printf(buffer, "%lld", (long long)number);
}

void hbr_buffer_printf(hbr_buffer *buffer, const char *format, ...)
{
    size_t size = 31;
    for (char *end; (end = hbr_buffer_reserve(buffer, size));) {
        va_list args;
        va_start(args, format);
        const size_t needed = (size_t)vsnprintf(end, size + 1, format, args);
        va_end(args);
        if (needed <= size) {
            buffer->size += needed;
            return;
        }
        size = needed;
    }
}

const char *hbr_buffer_get_text(hbr_buffer *buffer)
{
    char *end = hbr_buffer_reserve(buffer, 0);
    if (!end)
        return NULL;
    *end = '\0';
    return buffer->data;
}

void hbr_buffer_clear(hbr_buffer *buffer)
{
    buffer->size = 0;
    buffer->failed = false;
}

void hbr_buffer_release(hbr_buffer *buffer)
{
    free(buffer->data);
    *buffer = (hbr_buffer){0};
}
