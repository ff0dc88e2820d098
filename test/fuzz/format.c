/*
 * Format strings, against printf. C cannot build a va_list, so only formats whose conversions all
 * take the same type are tried.
 */
#include "targets.h"

#include "cache/api/format.h"
#include "util/buffer.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_CONVERSIONS = 3,
    MAX_NUMBER_BYTES = 2048
};

/* An argument is data: it must neither be split nor start a conversion. */
#define TEXT "a %s b"
#define INTEGER (-1234567890)
#define WIDE_INTEGER (-1234567890123456789)
#define REAL (-1.5e300)

enum type {
    NO_CONVERSION,
    INVALID,
    STRING,
    BYTES,
    INT,
    LONG,
    LONG_LONG,
    MAX,
    SIZE,
    DOUBLE
};

static enum type get_number_type(hbr_bytes length, char letter)
{
    static const struct {
        const char *length;
        enum type type;
    } integers[] = {{"", INT},         {"h", INT}, {"hh", INT}, {"l", LONG},
                    {"ll", LONG_LONG}, {"j", MAX}, {"z", SIZE}, {"t", SIZE}};
    for (size_t i = 0; letter && i < sizeof integers / sizeof *integers; i++) {
        if (!hbr_bytes_equal(length, hbr_str(integers[i].length)))
            continue;
        if (strchr("diouxX", letter))
            return integers[i].type;
        if (strchr("aAeEfFgG", letter) && (!length.size || integers[i].type == LONG))
            return DOUBLE;
    }
    return INVALID;
}

/* Returns the type of the conversion at `start`, and stores its length in `*size`. */
static enum type get_conversion_type(const char *start, size_t *size)
{
    *size = 2;
    if (start[1] == 's' || start[1] == 'b')
        return start[1] == 's' ? STRING : BYTES;
    const char *width = start + 1 + strspn(start + 1, " #+-0");
    const char *point = width + strspn(width, "0123456789");
    const char *length = *point == '.' ? point + 1 + strspn(point + 1, "0123456789") : point;
    const char *letter = length + strspn(length, "hjltz");
    *size = (size_t)(letter - start) + 1;
    if (point - width > 3 || length - point > 4 || length - start > 32)
        return INVALID;
    return get_number_type(hbr_mem(length, (size_t)(letter - length)), *letter);
}

#define REPEAT_3(...) __VA_ARGS__, __VA_ARGS__, __VA_ARGS__

/* Calls `formatter` with the format and enough arguments of the type. */
static void call_with_arguments(void (*formatter)(void *out, const char *format, ...), void *out,
                                const char *format, enum type type)
{
    if (type == STRING)
        formatter(out, format, REPEAT_3(TEXT));
    else if (type == BYTES)
        formatter(out, format, REPEAT_3(TEXT, strlen(TEXT)));
    else if (type == INT)
        formatter(out, format, REPEAT_3(INTEGER));
    else if (type == LONG)
        formatter(out, format, REPEAT_3((long)WIDE_INTEGER));
    else if (type == LONG_LONG)
        formatter(out, format, REPEAT_3((long long)WIDE_INTEGER));
    else if (type == MAX)
        formatter(out, format, REPEAT_3((intmax_t)WIDE_INTEGER));
    else if (type == SIZE)
        formatter(out, format, REPEAT_3((ptrdiff_t)WIDE_INTEGER));
    else
        formatter(out, format, REPEAT_3(REAL));
}

__attribute__((format(printf, 2, 3))) static void format_with_printf(void *out, const char *format,
                                                                     ...)
{
    char text[MAX_NUMBER_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    hbr_buffer_add_text(out, text);
}

/* The result's format is each argument followed by a NUL, or "refused". */
static void format_with_library(void *out, const char *format, ...)
{
    hbr_arena arena = {0};
    hbr_argv argv;
    hbr_error error;
    va_list args;
    va_start(args, format);
    const hbr_status status = hbr_format_argv(&argv, &arena, format, args, &error);
    va_end(args);
    if (status != HBR_OK) {
        fuzz_require_failure(&error);
        hbr_buffer_add_text(out, hbr_status_name(status));
    }
    for (size_t i = 0; status == HBR_OK && i < argv.count; i++) {
        hbr_buffer_add(out, argv.items[i]);
        hbr_buffer_add(out, hbr_mem("", 1));
    }
    hbr_arena_release(&arena);
}

static void add_expected_conversion(hbr_buffer *expected, hbr_bytes conversion, enum type type)
{
    char *single_format = fuzz_copy(conversion);
    call_with_arguments(format_with_printf, expected, type == BYTES ? "%s" : single_format, type);
    free(single_format);
}

/* Returns the conversions' type, or INVALID if the format cannot be tried. */
static enum type build_expected(hbr_buffer *expected, const char *next)
{
    enum type common = NO_CONVERSION;
    size_t conversions = 0;
    for (next += strspn(next, " "); *next;) {
        size_t size = next[0] == '%' && next[1] == '%' ? 2 : 1;
        const enum type type = next[0] == '%' && next[1] && next[1] != '%'
                                   ? get_conversion_type(next, &size)
                                   : NO_CONVERSION;
        if (type == INVALID) {
            hbr_buffer_clear(expected);
            hbr_buffer_add_text(expected, "refused");
            break;
        }
        if (type == NO_CONVERSION) {
            hbr_buffer_add(expected, hbr_mem(next, 1));
        } else if (++conversions > MAX_CONVERSIONS || (common != NO_CONVERSION && common != type)) {
            return INVALID;
        } else {
            add_expected_conversion(expected, hbr_mem(next, size), type);
            common = type;
        }
        next += size;
        if (!*next || *next == ' ')
            hbr_buffer_add(expected, hbr_mem("", 1));
        next += strspn(next, " ");
    }
    return common;
}

void fuzz_format(hbr_bytes input)
{
    char *format = fuzz_copy(input);
    hbr_buffer expected = {0}, actual = {0};
    const enum type type = build_expected(&expected, format);
    if (type != INVALID) {
        call_with_arguments(format_with_library, &actual, format, type);
        FUZZ_REQUIRE(
            hbr_bytes_equal(hbr_buffer_get_bytes(&actual), hbr_buffer_get_bytes(&expected)));
    }
    hbr_buffer_release(&actual);
    hbr_buffer_release(&expected);
    free(format);
}
