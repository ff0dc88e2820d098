#include "util/error.h"

#include <stdio.h>

const hbr_error hbr_error_no_memory = {HBR_NOT_APPLIED, HBR_CAUSE_MEMORY, "out of memory"};

hbr_status hbr_vfail(hbr_error *error, hbr_status status, hbr_cause cause, const char *format,
                     va_list args)
{
    if (!error)
        return status;
    /* Formatted in a temporary, because `args` may point into `error->message`. */
    hbr_error formatted = {.status = status, .cause = cause};
    (void)vsnprintf(formatted.message, sizeof formatted.message, format, args);
    for (char *next = formatted.message; *next; next++) {
        if ((unsigned char)*next < ' ' || *next == '\x7F')
            *next = '?';
    }
    return hbr_fail_as(error, &formatted);
}

hbr_status hbr_fail(hbr_error *error, hbr_status status, hbr_cause cause, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    hbr_vfail(error, status, cause, format, args);
    va_end(args);
    return status;
}

hbr_status hbr_fail_as(hbr_error *error, const hbr_error *from)
{
    if (error)
        *error = *from;
    return from->status;
}

const char *hbr_status_name(hbr_status status)
{
    switch (status) {
    case HBR_OK:
        return "done";
    case HBR_MISSING:
        return "missing";
    case HBR_CONDITION_FAILED:
        return "condition failed";
    case HBR_REFUSED:
        return "refused";
    case HBR_IMMUTABLE:
        return "refused by the table's mutability";
    case HBR_NOT_APPLIED:
        return "not applied";
    case HBR_UNKNOWN:
        return "outcome unknown";
    }
    return "invalid status";
}

const char *hbr_version(void)
{
    return PACKAGE_VERSION;
}

const hbr_error *hbr_error_for_status(hbr_status status)
{
    static const hbr_error errors[] = {
        {HBR_OK, HBR_CAUSE_NONE, "done"},
        {HBR_MISSING, HBR_CAUSE_NONE, "not found"},
        {HBR_CONDITION_FAILED, HBR_CAUSE_NONE, "the condition does not hold"},
        {HBR_REFUSED, HBR_CAUSE_MEMORY, "refused, and out of memory"},
        {HBR_IMMUTABLE, HBR_CAUSE_MEMORY, "refused, and out of memory"},
        {HBR_NOT_APPLIED, HBR_CAUSE_MEMORY, "out of memory"},
        {HBR_UNKNOWN, HBR_CAUSE_MEMORY, "out of memory"},
    };
    return &errors[status];
}
