/* Parsing the Java stack trace in an error reply of the gateway. */
#ifndef HBR_WIRE_TRACE_H
#define HBR_WIRE_TRACE_H

#include "util/bytes.h"

typedef enum hbr_exception {
    HBR_EXCEPTION_OTHER,
    HBR_EXCEPTION_NOT_SERVED,   /* The region server rejected an attempt without running it. */
    HBR_EXCEPTION_DO_NOT_RETRY, /* A final refusal that is none of those below. */
    HBR_EXCEPTION_NO_TABLE,
    HBR_EXCEPTION_NO_FAMILY,
    HBR_EXCEPTION_DISABLED,
    HBR_EXCEPTION_QUOTA,
    HBR_EXCEPTION_THROTTLED,
    HBR_EXCEPTION_REQUEST_TOO_BIG,
    HBR_EXCEPTION_ROW_TOO_BIG
} hbr_exception;

/* What a trace says about the gateway's own attempts. */
typedef enum hbr_attempts {
    HBR_ATTEMPTS_UNLISTED, /* It does not list them all. */
    HBR_ATTEMPTS_REJECTED, /* It lists them all, and HBase rejected each. */
    HBR_ATTEMPTS_UNCERTAIN /* It lists one that may have been applied. */
} hbr_attempts;

/* The bytes are views of the reply's body. */
typedef struct hbr_trace {
    hbr_bytes first_line;    /* Empty if the body is not one of the gateway's traces. */
    hbr_bytes root_cause;    /* The line of the last attempt or cause, if there is one. */
    hbr_exception exception; /* The most specific one in the chain of causes. */
    hbr_bytes message;       /* That exception's, without class names. */
    bool is_wrapped;         /* That exception is not on the first line. */
    hbr_attempts attempts;
} hbr_trace;

/* Only class names before a message count, since a message may quote a row key. */
hbr_trace hbr_trace_parse(hbr_bytes body);

/* What follows `marker` in `text`, up to `end` or the end of the line; empty without `marker`. */
hbr_bytes hbr_trace_find_field(hbr_bytes text, const char *marker, char end);

/* The decimal number that follows `marker` in `text`, or 0. */
size_t hbr_trace_find_number(hbr_bytes text, const char *marker);

#endif
