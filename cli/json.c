#include "json.h"

#include "escape.h"

static void print_hex(unsigned char byte)
{
    static const char digits[] = "0123456789ABCDEF";
    putchar_unlocked(digits[byte >> 4]);
    putchar_unlocked(digits[byte & 15]);
}

static void print_character(unsigned char byte)
{
    if (byte < ' ') {
        (void)fputs("\\u00", stdout);
        print_hex(byte);
        return;
    }
    if (byte == '"' || byte == '\\')
        putchar_unlocked('\\');
    putchar_unlocked(byte);
}

void cli_print_json_member(const char *name, hbr_bytes value)
{
    const bool is_utf8 = cli_is_utf8(value);
    putchar_unlocked('"');
    while (*name)
        print_character((unsigned char)*name++);
    (void)fputs(is_utf8 ? "\":\"" : "_hex\":\"", stdout);
    for (size_t i = 0; i < value.size; i++)
        (is_utf8 ? print_character : print_hex)((unsigned char)value.data[i]);
    putchar_unlocked('"');
}
