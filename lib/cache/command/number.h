/* Numbers as Redis reads and writes them, whatever the program's locale. */
#ifndef HBR_CACHE_COMMAND_NUMBER_H
#define HBR_CACHE_COMMAND_NUMBER_H

#include "util/arena.h"

#include <locale.h>

/* Between these the thread has the C locale. That is built in, so getting it takes no memory. */
locale_t hbr_c_locale_enter(void);
void hbr_c_locale_leave(locale_t previous);

/* Accepts only the shortest decimal form: no plus sign, spaces, leading zeros or "-0". */
bool hbr_number_parse(hbr_bytes text, int64_t *number);

/* Accepts what strtold does, except leading spaces, NaN and numbers out of range. */
bool hbr_number_parse_float(hbr_bytes text, long double *number);

/* The text is allocated in `arena`, and is empty if that fails. */
hbr_bytes hbr_number_format(hbr_arena *arena, int64_t number);

/* The same for a finite number, to 17 decimals without trailing zeros or an exponent. */
hbr_bytes hbr_number_format_float(hbr_arena *arena, long double number);

#endif
