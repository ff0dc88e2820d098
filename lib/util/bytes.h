/* Comparing and slicing byte strings. An empty string may have a NULL pointer. */
#ifndef HBR_UTIL_BYTES_H
#define HBR_UTIL_BYTES_H

#include <hbrest/common.h>

/* An initializer for the bytes of a string literal. */
#define HBR_LITERAL(text) {text, sizeof(text) - 1}

static inline bool hbr_bytes_starts_with(hbr_bytes bytes, hbr_bytes prefix)
{
    return bytes.size >= prefix.size &&
           (prefix.size == 0 || memcmp(bytes.data, prefix.data, prefix.size) == 0);
}

static inline bool hbr_bytes_equal(hbr_bytes a, hbr_bytes b)
{
    return a.size == b.size && hbr_bytes_starts_with(a, b);
}

/* Returns `bytes` without its first `count` bytes. `count` must not exceed its size. */
static inline hbr_bytes hbr_bytes_skip(hbr_bytes bytes, size_t count)
{
    return count ? hbr_mem(bytes.data + count, bytes.size - count) : bytes;
}

static inline int64_t hbr_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t hbr_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* Compares lexicographically as unsigned bytes, which is HBase's row order. */
int hbr_bytes_compare(hbr_bytes a, hbr_bytes b);

/* Whether `bytes` equals `word`, ignoring ASCII case. Unlike strncasecmp, it ignores the locale. */
bool hbr_bytes_equal_ignore_case(hbr_bytes bytes, const char *word);

bool hbr_bytes_contain(hbr_bytes bytes, const char *text);

/* Returns `bytes` without leading and trailing white space and control characters. */
hbr_bytes hbr_bytes_trim(hbr_bytes bytes);

/* Returns the part of `*rest` before the first `separator`, or all of it, and advances `*rest`. */
hbr_bytes hbr_bytes_split(hbr_bytes *rest, char separator);

/* Whether `bytes` is well-formed UTF-8. The gateway's URL decoding corrupts anything else. */
bool hbr_bytes_are_utf8(hbr_bytes bytes);

/* Big-endian 64-bit numbers. */
uint64_t hbr_load_be64(const char *from);
void hbr_store_be64(char *to, uint64_t number);

#endif
