/* HBase shell's escaping of bytes as \xNN. */
#include "escape.h"

#include <ctype.h>

static int parse_hex_digit(char digit)
{
    return digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10;
}

int cli_parse_hex_escape(const char *text, size_t size)
{
    if (size < 4 || text[0] != '\\' || text[1] != 'x' || !isxdigit((unsigned char)text[2]) ||
        !isxdigit((unsigned char)text[3]))
        return -1;
    return parse_hex_digit(text[2]) * 16 + parse_hex_digit(text[3]);
}

bool cli_unescape(char *text, size_t *size)
{
    const char *end = text + *size;
    char *out = memchr(text, '\\', *size);
    if (!out)
        return true;
    for (const char *in = out; in < end;) {
        if (*in != '\\') {
            *out++ = *in++;
            continue;
        }
        const int byte = cli_parse_hex_escape(in, (size_t)(end - in));
        if (byte < 0)
            return false;
        *out++ = (char)byte;
        in += 4;
    }
    *size = (size_t)(out - text);
    return true;
}

/* Returns the size of the valid UTF-8 sequence at `next`, or 0. mbrtowc() depends on the locale. */
static size_t get_sequence_size(const unsigned char *next, size_t remaining)
{
    static const uint32_t min_code_points[] = {0, 0, 0x80, 0x800, 0x10000};
    if (next[0] < 0x80)
        return 1;
    const size_t size = 2 + (size_t)(next[0] >= 0xE0) + (size_t)(next[0] >= 0xF0);
    if (next[0] < 0xC0 || next[0] > 0xF4 || size > remaining)
        return 0;
    uint32_t code_point = next[0] & (0x7FU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((next[i] & 0xC0) != 0x80)
            return 0;
        code_point = code_point << 6 | (next[i] & 0x3FU);
    }
    const bool surrogate = code_point >= 0xD800 && code_point <= 0xDFFF;
    return code_point < min_code_points[size] || code_point > 0x10FFFF || surrogate ? 0 : size;
}

bool cli_is_utf8(hbr_bytes bytes)
{
    for (size_t offset = 0, size = 0; offset < bytes.size; offset += size) {
        size = get_sequence_size((const unsigned char *)bytes.data + offset, bytes.size - offset);
        if (!size)
            return false;
    }
    return true;
}

/* Returns the size of the longest prefix of `data` that needs no escaping. */
static size_t count_printable_bytes(const unsigned char *data, size_t size)
{
    size_t offset = 0;
    while (offset < size && data[offset] >= ' ' && data[offset] != '\\' && data[offset] != 0x7F) {
        const size_t step = get_sequence_size(data + offset, size - offset);
        if (!step)
            break;
        offset += step;
    }
    return offset;
}

void cli_print_escaped(FILE *out, hbr_bytes bytes)
{
    static const char digits[] = "0123456789ABCDEF";
    const unsigned char *data = (const unsigned char *)bytes.data;
    for (size_t offset = 0; offset < bytes.size; offset++) {
        const size_t printable_size = count_printable_bytes(data + offset, bytes.size - offset);
        if (printable_size)
            (void)fwrite(data + offset, 1, printable_size, out);
        offset += printable_size;
        if (offset < bytes.size) {
            const char escape[] = {'\\', 'x', digits[data[offset] >> 4], digits[data[offset] & 15]};
            (void)fwrite(escape, 1, sizeof escape, out);
        }
    }
}
