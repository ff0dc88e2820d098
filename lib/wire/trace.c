#include "wire/trace.h"

#include "util/list.h"

static const struct {
    const char *class_name;
    hbr_exception exception;
} CLASSES[] = {
    {"NotServingRegionException", HBR_EXCEPTION_NOT_SERVED},
    {"RegionMovedException", HBR_EXCEPTION_NOT_SERVED},
    {"RegionOpeningException", HBR_EXCEPTION_NOT_SERVED},
    {"CallQueueTooBigException", HBR_EXCEPTION_NOT_SERVED},
    {"DoNotRetryIOException", HBR_EXCEPTION_DO_NOT_RETRY},
    {"FailedSanityCheckException", HBR_EXCEPTION_DO_NOT_RETRY},
    {"ConstraintException", HBR_EXCEPTION_DO_NOT_RETRY},
    {"TableNotFoundException", HBR_EXCEPTION_NO_TABLE},
    {"NoSuchColumnFamilyException", HBR_EXCEPTION_NO_FAMILY},
    {"TableNotEnabledException", HBR_EXCEPTION_DISABLED},
    {"SpaceLimitingException", HBR_EXCEPTION_QUOTA},
    {"QuotaExceededException", HBR_EXCEPTION_QUOTA},
    {"RpcThrottlingException", HBR_EXCEPTION_THROTTLED},
    {"ThrottlingException", HBR_EXCEPTION_THROTTLED},
    {"RequestTooBigException", HBR_EXCEPTION_REQUEST_TOO_BIG},
    {"RowTooBigException", HBR_EXCEPTION_ROW_TOO_BIG},
};

static bool is_in_set(char byte, const char *set)
{
    return byte && strchr(set, byte);
}

/* The start of `text` that has no byte of `delimiters`. */
static hbr_bytes get_token(hbr_bytes text, const char *delimiters)
{
    size_t size = 0;
    while (size < text.size && !is_in_set(text.data[size], delimiters))
        size++;
    return hbr_mem(text.data, size);
}

static hbr_bytes skip_delimiters(hbr_bytes text, const char *delimiters)
{
    while (text.size && is_in_set(text.data[0], delimiters))
        text = hbr_bytes_skip(text, 1);
    return text;
}

/* What follows the first `marker` in `text`; empty if there is none. */
static hbr_bytes skip_past(hbr_bytes text, const char *marker)
{
    const char *found = text.size ? memmem(text.data, text.size, marker, strlen(marker)) : NULL;
    return found ? hbr_bytes_skip(text, (size_t)(found - text.data) + strlen(marker)) : hbr_str("");
}

hbr_bytes hbr_trace_find_field(hbr_bytes text, const char *marker, char end)
{
    return get_token(skip_past(text, marker), (const char[]){'\r', '\n', end, '\0'});
}

size_t hbr_trace_find_number(hbr_bytes text, const char *marker)
{
    const hbr_bytes digits = skip_past(text, marker);
    size_t number = 0;
    for (size_t i = 0; i < digits.size && i < 9 && is_in_set(digits.data[i], "0123456789"); i++)
        number = number * 10 + (size_t)(digits.data[i] - '0');
    return number;
}

/* The name of the exception class at the start of `text`, with its package; or empty. */
static hbr_bytes get_class_name(hbr_bytes text)
{
    const hbr_bytes name = get_token(text, " :(),'");
    return hbr_bytes_contain(name, "Exception") || hbr_bytes_contain(name, "Error") ? name
                                                                                    : hbr_str("");
}

static hbr_exception classify_class(hbr_bytes name)
{
    while (hbr_bytes_contain(name, "."))
        name = skip_past(name, ".");
    for (size_t i = 0; i < HBR_COUNT(CLASSES); i++) {
        if (hbr_bytes_equal(name, hbr_str(CLASSES[i].class_name)))
            return CLASSES[i].exception;
    }
    return HBR_EXCEPTION_OTHER;
}

static bool is_more_specific(hbr_exception exception, hbr_exception current)
{
    return exception > current && current <= HBR_EXCEPTION_DO_NOT_RETRY;
}

/* Classifies the class names at the start of `line`, and leaves their message in it. */
static hbr_exception take_class_names(hbr_bytes *line)
{
    hbr_exception exception = HBR_EXCEPTION_OTHER;
    for (hbr_bytes name; (name = get_class_name(*line)).size;) {
        if (is_more_specific(classify_class(name), exception))
            exception = classify_class(name);
        *line = skip_delimiters(hbr_bytes_skip(*line, name.size), " :()");
        /* A batch's exception goes on with "Failed 2 actions: " and the first action's. */
        if (hbr_bytes_contain(name, "WithDetailsException"))
            *line = skip_past(*line, ": ");
    }
    return exception;
}

static hbr_exception add_cause(hbr_trace *trace, hbr_bytes line)
{
    const bool is_wrapped = line.data != trace->first_line.data;
    if (is_wrapped)
        trace->root_cause = line;
    const hbr_exception exception = take_class_names(&line);
    if (is_more_specific(exception, trace->exception)) {
        trace->exception = exception;
        trace->message = line;
        trace->is_wrapped = is_wrapped;
    }
    return exception;
}

/* The exception in an attempt's line, which is "TIME, CONTEXT, EXCEPTION"; or empty. */
static hbr_bytes find_attempt(hbr_bytes line)
{
    if (!get_token(line, " \t").size)
        return hbr_str("");
    do
        line = skip_past(line, ", ");
    while (line.size && !get_class_name(line).size);
    return line;
}

static hbr_bytes take_line(hbr_bytes *text)
{
    const hbr_bytes line = get_token(*text, "\r\n");
    *text = skip_past(*text, "\n");
    return line;
}

static hbr_bytes skip_status_line(hbr_bytes body)
{
    static const char *const status_lines[] = {"Not found\r\n", "Forbidden\r\n", "Bad request\r\n",
                                               "Unavailable\r\n"};
    for (size_t i = 0; i < HBR_COUNT(status_lines); i++) {
        if (hbr_bytes_starts_with(body, hbr_str(status_lines[i])))
            return hbr_bytes_skip(body, strlen(status_lines[i]));
    }
    return hbr_str("");
}

hbr_trace hbr_trace_parse(hbr_bytes body)
{
    hbr_bytes text = skip_status_line(body);
    hbr_trace trace = {.first_line = take_line(&text)};
    add_cause(&trace, trace.first_line);
    const size_t attempt_count = hbr_trace_find_number(trace.first_line, "Failed after attempts=");
    size_t rejected_count = 0;
    while (text.size) {
        const hbr_bytes line = take_line(&text);
        const hbr_bytes attempt = attempt_count ? find_attempt(line) : hbr_str("");
        if (hbr_bytes_starts_with(line, hbr_str("Caused by: "))) {
            add_cause(&trace, skip_past(line, ": "));
        } else if (attempt.size) {
            /* Only the last attempt gives the cause of the failure. */
            trace.exception = HBR_EXCEPTION_OTHER;
            if (add_cause(&trace, attempt) == HBR_EXCEPTION_OTHER)
                trace.attempts = HBR_ATTEMPTS_UNCERTAIN;
            else
                rejected_count++;
        }
    }
    if (trace.attempts == HBR_ATTEMPTS_UNLISTED && attempt_count && rejected_count >= attempt_count)
        trace.attempts = HBR_ATTEMPTS_REJECTED;
    return trace;
}
