#include "cache/command/counter.h"

#include "cache/command/number.h"

#include <math.h>

hbr_reply *hbr_counter_add_integer(hbr_counter *counter, int64_t increment, const char *parse_error)
{
    int64_t number = 0;
    if (counter->text && !hbr_number_parse(*counter->text, &number))
        return hbr_reply_new_error("%s", parse_error);
    if (__builtin_add_overflow(number, increment, &number))
        return hbr_reply_new_error("ERR increment or decrement would overflow");
    counter->sum = hbr_number_format(counter->arena, number);
    return hbr_reply_new_integer(number);
}

hbr_reply *hbr_counter_add_float(hbr_counter *counter, long double increment,
                                 const char *parse_error)
{
    long double number = 0;
    if (counter->text && !hbr_number_parse_float(*counter->text, &number))
        return hbr_reply_new_error("%s", parse_error);
    number += increment;
    if (!isfinite(number))
        return hbr_reply_new_error("ERR increment would produce NaN or Infinity");
    counter->sum = hbr_number_format_float(counter->arena, number);
    return hbr_reply_new_string(counter->sum);
}
