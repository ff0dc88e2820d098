/*
 * The reply to a cache command. A reply is immutable, so any thread may read it. NULL reads as an
 * error reply with HBR_REFUSED and HBR_CAUSE_ARGUMENT.
 */
#ifndef HBREST_REPLY_H
#define HBREST_REPLY_H

#include <hbrest/common.h>

HBR_BEGIN_DECLS

typedef struct hbr_reply hbr_reply;

typedef enum hbr_reply_kind {
    HBR_REPLY_STRING = 1,
    HBR_REPLY_ARRAY,
    HBR_REPLY_INTEGER,
    HBR_REPLY_NIL,
    HBR_REPLY_STATUS, /* Such as OK or QUEUED. */
    HBR_REPLY_ERROR   /* Redis's error for the command, or a failure of the call. */
} hbr_reply_kind;

/* The type of `reply`. */
HBR_API hbr_reply_kind hbr_reply_type(const hbr_reply *reply);

/* The NUL-terminated bytes of a string, status or error, else "". The reply owns them. */
HBR_API const char *hbr_reply_text(const hbr_reply *reply);

/* The length of that text, which may itself contain NUL bytes. */
HBR_API size_t hbr_reply_size(const hbr_reply *reply);

/* The value of an integer, else 0. */
HBR_API int64_t hbr_reply_integer(const hbr_reply *reply);

/* The number of elements of an array, else 0. */
HBR_API size_t hbr_reply_count(const hbr_reply *reply);

/* The element at `index`, which the array owns; NULL past the end. */
HBR_API const hbr_reply *hbr_reply_at(const hbr_reply *reply, size_t index);

/* HBR_OK unless `reply` is an error, which is HBR_REFUSED, HBR_NOT_APPLIED or HBR_UNKNOWN. */
HBR_API hbr_status hbr_reply_status(const hbr_reply *reply);

/* The cause of an error, else HBR_CAUSE_NONE. Redis's own errors have HBR_CAUSE_COMMAND. */
HBR_API hbr_cause hbr_reply_cause(const hbr_reply *reply);

/*
 * Whether `reply` is the nil or 0 with which SET, SETNX, HSETNX, DELIFEQ or an EXEC after WATCH
 * reports that its condition failed.
 */
HBR_API bool hbr_reply_condition_failed(const hbr_reply *reply);

/* Frees a reply with its elements; does nothing for NULL. */
HBR_API void hbr_reply_free(hbr_reply *reply);

HBR_END_DECLS

#endif
