/* Strict base64 without line breaks, over libb64. */
#ifndef HBR_WIRE_BASE64_H
#define HBR_WIRE_BASE64_H

#include "util/buffer.h"

/* Appends standard padded text, as JSON bodies need. */
void hbr_base64_add(hbr_buffer *out, hbr_bytes bytes);

/* Appends URL-safe text without padding. */
void hbr_base64_add_url(hbr_buffer *out, hbr_bytes bytes);

/*
 * Decodes padded `text` into `out` and appends a NUL. `out` must not overlap `text`, and needs a
 * capacity of `text.size / 4 * 3 + 1`. Returns false if `text` is not valid.
 */
bool hbr_base64_decode(hbr_bytes text, char *out, size_t *size);

#endif
