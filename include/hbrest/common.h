/* Byte strings, statuses and errors. Everything here is thread-safe. */
#ifndef HBREST_COMMON_H
#define HBREST_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define HBR_API __attribute__((visibility("default")))

#ifdef __cplusplus
#define HBR_BEGIN_DECLS extern "C" {
#define HBR_END_DECLS }
#else
#define HBR_BEGIN_DECLS
#define HBR_END_DECLS
#endif

HBR_BEGIN_DECLS

/* A view of arbitrary bytes. It owns nothing; a function that keeps the bytes copies them. */
typedef struct hbr_bytes {
    const char *data;
    size_t size;
} hbr_bytes;

/* A view of `size` bytes at `data`. */
static inline hbr_bytes hbr_mem(const void *data, size_t size)
{
    const hbr_bytes bytes = {(const char *)data, size};
    return bytes;
}

/* A view of a C string without its terminator. */
static inline hbr_bytes hbr_str(const char *text)
{
    return hbr_mem(text, strlen(text));
}

/* The outcome of a call, which tells the caller whether it may be retried. */
typedef enum hbr_status {
    HBR_OK = 0,           /* Success. */
    HBR_MISSING,          /* There is no such key or row. A failure is never reported as this. */
    HBR_CONDITION_FAILED, /* The condition did not hold, and nothing changed. */
    HBR_REFUSED,          /* Nothing changed, and the same call would fail again. */
    HBR_IMMUTABLE,        /* Refused by the table's MUTABILITY attribute. */
    HBR_NOT_APPLIED,      /* Nothing changed; the call may be retried. */
    HBR_UNKNOWN           /* A write may have been applied, or may still be. */
} hbr_status;

/* Why a call failed. Later releases may add causes. */
typedef enum hbr_cause {
    HBR_CAUSE_NONE = 0,
    HBR_CAUSE_ARGUMENT,    /* An argument or option is not valid. */
    HBR_CAUSE_LIMIT,       /* A documented limit on size or nesting was exceeded. */
    HBR_CAUSE_COMMAND,     /* A cache command gave an error reply, such as WRONGTYPE. */
    HBR_CAUSE_MEMORY,      /* Memory, descriptors or threads ran out. */
    HBR_CAUSE_QUEUE_FULL,  /* Too many asynchronous calls are pending. */
    HBR_CAUSE_TIMEOUT,     /* The timeout expired. */
    HBR_CAUSE_CANCELLED,   /* The call was cancelled, or the handle is closing. */
    HBR_CAUSE_NETWORK,     /* A connection could not be established, or was lost. */
    HBR_CAUSE_TLS,         /* The TLS handshake or a certificate failed. */
    HBR_CAUSE_AUTH,        /* The server did not accept the credentials. */
    HBR_CAUSE_DENIED,      /* The user may not do this, or the gateway is read-only. */
    HBR_CAUSE_PROTOCOL,    /* The response is malformed or unexpected. */
    HBR_CAUSE_SERVER,      /* The server reported a failure. */
    HBR_CAUSE_NO_TABLE,    /* The table or namespace does not exist. */
    HBR_CAUSE_NO_FAMILY,   /* The table has no such column family. */
    HBR_CAUSE_DISABLED,    /* The table is disabled. */
    HBR_CAUSE_EXISTS,      /* The table or namespace exists already. */
    HBR_CAUSE_NOT_CACHE,   /* The table has not been created or adopted as a cache. */
    HBR_CAUSE_FORMAT,      /* Stored data is not in a format that this release supports. */
    HBR_CAUSE_UNSUPPORTED, /* This server cannot perform the operation safely. */
    HBR_CAUSE_QUOTA,       /* An HBase quota on space, tables or regions is exceeded. */
    HBR_CAUSE_THROTTLED    /* An HBase quota on the rate of requests is exceeded. */
} hbr_cause;

enum {
    HBR_MESSAGE_SIZE = 504
};

/*
 * The details of a failure. A function that takes an `hbr_error *` fills it in unless it returns
 * HBR_OK, and accepts NULL. The message is one human-readable line, and never contains credentials.
 */
typedef struct hbr_error {
    hbr_status status;
    hbr_cause cause;
    char message[HBR_MESSAGE_SIZE];
} hbr_error;

/* A short static description of `status`, such as "outcome unknown". */
HBR_API const char *hbr_status_name(hbr_status status);

/* The library's version as a static string, such as "0.1.0". */
HBR_API const char *hbr_version(void);

HBR_END_DECLS

#endif
