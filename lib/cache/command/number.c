/* Reading and writing the numbers of commands and counters. */
#include "cache/command/number.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    /* With its terminator. Redis refuses longer text, and the largest long double fits. */
    MAX_FLOAT_BYTES = 5 * 1024
};

bool hbr_number_parse(hbr_bytes text, int64_t *number)
{
    const bool negative = text.size && text.data[0] == '-';
    const hbr_bytes digits = hbr_bytes_skip(text, negative);
    if (!digits.size || (digits.data[0] == '0' && text.size > 1))
        return false;
    int64_t value = 0;
    for (size_t i = 0; i < digits.size; i++) {
        const int digit = digits.data[i] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, negative ? -digit : digit, &value))
            return false;
    }
    *number = value;
    return true;
}

hbr_bytes hbr_number_format(hbr_arena *arena, int64_t number)
{
    char text[sizeof "-9223372036854775808"];
    (void)snprintf(text, sizeof text, "%" PRId64, number);
    return hbr_arena_copy(arena, hbr_str(text));
}

locale_t hbr_c_locale_enter(void)
{
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

void hbr_c_locale_leave(locale_t previous)
{
    freelocale(uselocale(previous));
}

bool hbr_number_parse_float(hbr_bytes text, long double *number)
{
    char copy[MAX_FLOAT_BYTES];
    if (!text.size || text.size >= sizeof copy || strchr(" \t\n\v\f\r", text.data[0]))
        return false;
    memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';

    char *end = NULL;
    const locale_t previous = hbr_c_locale_enter();
    errno = 0;
    *number = strtold(copy, &end);
    const bool out_of_range = errno == ERANGE && (isinf(*number) || *number == 0);
    hbr_c_locale_leave(previous);
    return end == copy + text.size && !out_of_range && !isnan(*number);
}

hbr_bytes hbr_number_format_float(hbr_arena *arena, long double number)
{
    char text[MAX_FLOAT_BYTES];
    const locale_t previous = hbr_c_locale_enter();
    int size = snprintf(text, sizeof text, "%.17Lf", number);
    hbr_c_locale_leave(previous);
    if (size <= 0) {
        arena->failed = true;
        return hbr_str("");
    }
    while (text[size - 1] == '0')
        size--;
    text[text[size - 1] == '.' ? size - 1 : size] = '\0';
    return hbr_arena_copy(arena, hbr_str(strcmp(text, "-0") == 0 ? "0" : text));
}
