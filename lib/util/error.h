/* Filling in an hbr_error. Each call accepts NULL for it, and returns the status that it set. */
#ifndef HBR_UTIL_ERROR_H
#define HBR_UTIL_ERROR_H

#include <hbrest/common.h>

#include <stdarg.h>

extern const hbr_error hbr_error_no_memory;

/* Control characters in the message become `?`, so that it is one printable line. */
hbr_status hbr_fail(hbr_error *error, hbr_status status, hbr_cause cause, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
hbr_status hbr_vfail(hbr_error *error, hbr_status status, hbr_cause cause, const char *format,
                     va_list args) __attribute__((format(printf, 4, 0)));

/* Returns a static error for a non-failure, or for a failure whose message was not allocated. */
const hbr_error *hbr_error_for_status(hbr_status status);

/* Copies another error. */
hbr_status hbr_fail_as(hbr_error *error, const hbr_error *from);

static inline hbr_status hbr_fail_memory(hbr_error *error)
{
    return hbr_fail_as(error, &hbr_error_no_memory);
}

/* Whether `status` is a failure, and not a result such as HBR_MISSING. */
static inline bool hbr_is_failure(hbr_status status)
{
    return status >= HBR_REFUSED;
}

#endif
