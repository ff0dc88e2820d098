/* Replies on stdout, byte for byte as redis-cli 7.0 prints them. */
#include "print.h"

#include <inttypes.h>
#include <stdio.h>

static void print_text(const hbr_reply *reply)
{
    (void)fwrite(hbr_reply_text(reply), 1, hbr_reply_size(reply), stdout);
}

/* NOLINTNEXTLINE(misc-no-recursion): a reply nests three deep at most. */
static void print_raw(const hbr_reply *reply)
{
    const hbr_reply_kind kind = hbr_reply_type(reply);
    if (kind == HBR_REPLY_INTEGER)
        printf("%" PRId64, hbr_reply_integer(reply));
    else
        print_text(reply);
    if (kind == HBR_REPLY_ERROR)
        putchar('\n');
    for (size_t i = 0; i < hbr_reply_count(reply); i++) {
        if (i)
            putchar('\n');
        print_raw(hbr_reply_at(reply, i));
    }
}

static void print_quoted(const char *text, size_t size)
{
    static const char bytes[] = {'\\', '"', '\n', '\r', '\t', '\a', '\b'};
    static const char letters[] = {'\\', '"', 'n', 'r', 't', 'a', 'b'};
    flockfile(stdout);
    putchar_unlocked('"');
    for (size_t i = 0; i < size; i++) {
        const unsigned char byte = (unsigned char)text[i];
        const char *match = NULL;
        if (byte >= ' ' && byte <= '~' && byte != '\\' && byte != '"')
            putchar_unlocked(byte);
        else if ((match = memchr(bytes, byte, sizeof bytes)))
            printf("\\%c", letters[match - bytes]);
        else
            printf("\\x%02x", byte);
    }
    putchar_unlocked('"');
    funlockfile(stdout);
}

static void print_decorated_scalar(const hbr_reply *reply)
{
    switch (hbr_reply_type(reply)) {
    case HBR_REPLY_STRING:
        print_quoted(hbr_reply_text(reply), hbr_reply_size(reply));
        break;
    case HBR_REPLY_INTEGER:
        printf("(integer) %" PRId64, hbr_reply_integer(reply));
        break;
    case HBR_REPLY_ERROR:
        printf("(error) %s", hbr_reply_text(reply));
        break;
    case HBR_REPLY_STATUS:
        print_text(reply);
        break;
    case HBR_REPLY_NIL:
        printf("(nil)");
        break;
    case HBR_REPLY_ARRAY:
        printf("(empty array)");
        break;
    }
    putchar('\n');
}

/* NOLINTNEXTLINE(misc-no-recursion): a reply nests three deep at most. */
static void print_decorated(const hbr_reply *reply, int indent)
{
    const size_t count = hbr_reply_count(reply);
    if (!count) {
        print_decorated_scalar(reply);
        return;
    }
    const int width = snprintf(NULL, 0, "%zu", count);
    for (size_t i = 0; i < count; i++) {
        /* The first element is on the same line as its parent's index. */
        printf("%*zu) ", i ? indent + width : width, i + 1);
        print_decorated(hbr_reply_at(reply, i), indent + width + 2);
    }
}

void cli_print_reply(const hbr_reply *reply, cli_style style)
{
    if (style == CLI_STYLE_DECORATED) {
        print_decorated(reply, 0);
        return;
    }
    print_raw(reply);
    putchar('\n');
}

void cli_print_error(const char *text, cli_style style)
{
    printf(style == CLI_STYLE_DECORATED ? "(error) %s\n" : "%s\n\n", text);
}

void cli_print_lines(const hbr_reply *reply)
{
    const size_t size = hbr_reply_size(reply);
    print_text(reply);
    if (size && hbr_reply_text(reply)[size - 1] != '\n')
        putchar('\n');
}
