#include "util/bytes.h"

#include <endian.h>

int hbr_bytes_compare(hbr_bytes a, hbr_bytes b)
{
    const size_t common = a.size < b.size ? a.size : b.size;
    const int order = common ? memcmp(a.data, b.data, common) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static int to_lowercase(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool hbr_bytes_equal_ignore_case(hbr_bytes bytes, const char *word)
{
    size_t i = 0;
    while (i < bytes.size && word[i] && to_lowercase(bytes.data[i]) == to_lowercase(word[i]))
        i++;
    return i == bytes.size && !word[i];
}

bool hbr_bytes_contain(hbr_bytes bytes, const char *text)
{
    return bytes.size && memmem(bytes.data, bytes.size, text, strlen(text));
}

hbr_bytes hbr_bytes_trim(hbr_bytes bytes)
{
    while (bytes.size && (unsigned char)bytes.data[bytes.size - 1] <= ' ')
        bytes.size--;
    while (bytes.size && (unsigned char)bytes.data[0] <= ' ')
        bytes = hbr_bytes_skip(bytes, 1);
    return bytes;
}

hbr_bytes hbr_bytes_split(hbr_bytes *rest, char separator)
{
    const char *found = rest->size ? memchr(rest->data, separator, rest->size) : NULL;
    const hbr_bytes first = found ? hbr_mem(rest->data, (size_t)(found - rest->data)) : *rest;
    *rest = hbr_bytes_skip(*rest, first.size + (found != NULL));
    return first;
}

/* Returns the length of the well-formed UTF-8 sequence at the start of `data`, or 0. */
static size_t get_utf8_length(const unsigned char *data, size_t size)
{
    static const uint32_t min_code_points[] = {0, 0, 0x80, 0x800, 0x10000};
    if (data[0] < 0x80)
        return 1;
    const size_t length = 2U + (data[0] >= 0xE0) + (data[0] >= 0xF0);
    if (data[0] < 0xC0 || data[0] > 0xF4 || length > size)
        return 0;
    uint32_t code = data[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((data[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (data[i] & 0x3FU);
    }
    const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code >= min_code_points[length] && code <= 0x10FFFF && !surrogate ? length : 0;
}

bool hbr_bytes_are_utf8(hbr_bytes bytes)
{
    while (bytes.size) {
        const size_t length = get_utf8_length((const unsigned char *)bytes.data, bytes.size);
        if (!length)
            return false;
        bytes = hbr_bytes_skip(bytes, length);
    }
    return true;
}

uint64_t hbr_load_be64(const char *from)
{
    uint64_t number;
    memcpy(&number, from, sizeof number);
    return be64toh(number);
}

void hbr_store_be64(char *to, uint64_t number)
{
    number = htobe64(number);
    memcpy(to, &number, sizeof number);
}
