#include "wire/base64.h"

#include <b64/cdecode.h>
#include <b64/cencode.h>
#include <limits.h>

/* libb64 1.2 always inserts a line break after 54 input bytes, so it gets smaller chunks. */
enum {
    MAX_CHUNK_BYTES = 51
};

void hbr_base64_add(hbr_buffer *out, hbr_bytes bytes)
{
    const size_t size = (bytes.size + 2) / 3 * 4;
    /* libb64 1.2 appends a newline, which goes into the byte that is reserved for the NUL. */
    char *cursor = hbr_buffer_reserve(out, size);
    if (!cursor)
        return;
    while (bytes.size) {
        const uint8_t chunk_size =
            bytes.size < MAX_CHUNK_BYTES ? (uint8_t)bytes.size : MAX_CHUNK_BYTES;
        base64_encodestate state;
        base64_init_encodestate(&state);
        cursor += base64_encode_block(bytes.data, chunk_size, cursor, &state);
        if (chunk_size % 3)
            base64_encode_blockend(cursor, &state);
        bytes = hbr_bytes_skip(bytes, chunk_size);
    }
    out->size += size;
}

void hbr_base64_add_url(hbr_buffer *out, hbr_bytes bytes)
{
    const size_t start = out->size;
    hbr_base64_add(out, bytes);
    while (out->size > start && out->data[out->size - 1] == '=')
        out->size--;
    for (size_t i = start; i < out->size; i++) {
        if (out->data[i] == '+')
            out->data[i] = '-';
        else if (out->data[i] == '/')
            out->data[i] = '_';
    }
}

bool hbr_base64_decode(hbr_bytes text, char *out, size_t *size)
{
    if (text.size % 4 || text.size > INT_MAX)
        return false;
    size_t padding = 0;
    while (padding < 2 && padding < text.size && text.data[text.size - 1 - padding] == '=')
        padding++;
    *size = text.size / 4 * 3 - padding;
    base64_decodestate state;
    base64_init_decodestate(&state);
    out[0] = out[*size] = '\0';
    /* libb64 skips what is not base64, so any such character leaves the result short. */
    const bool is_complete =
        (size_t)base64_decode_block(text.data, (int)(text.size - padding), out, &state) == *size;
    out[*size] = '\0';
    return is_complete;
}
