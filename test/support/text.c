/* Formatted and unique strings. */
#include "text.h"

#include "random.h"
#include "require.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

char *test_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    TEST_REQUIRE_OS(length >= 0);
    return text;
}

char *test_make_unique_name(const char *prefix)
{
    return test_format("%s_%016" PRIx64, prefix, test_get_entropy());
}
