/* Constructing replies. A constructor returns NULL if memory ran out, unless it says otherwise. */
#ifndef HBR_CACHE_CORE_REPLY_H
#define HBR_CACHE_CORE_REPLY_H

#include <hbrest/reply.h>

hbr_reply *hbr_reply_new_string(hbr_bytes bytes);
hbr_reply *hbr_reply_new_status(hbr_bytes text);
hbr_reply *hbr_reply_new_integer(int64_t number);

/* These need no memory and are never NULL, nor are the integers 0 and 1. */
hbr_reply *hbr_reply_new_nil(void);
hbr_reply *hbr_reply_new_ok(void);
hbr_reply *hbr_reply_new_queued(void);

/* An array whose elements are unset. It can be freed at any stage. */
hbr_reply *hbr_reply_new_array(size_t count);

/* Sets an element, which `array` then owns, and frees the previous one. */
void hbr_reply_set(hbr_reply *array, size_t index, hbr_reply *element);

/* Removes an element, which becomes the caller's, and leaves it unset. */
hbr_reply *hbr_reply_take(hbr_reply *array, size_t index);

/* The array if every element is set. Otherwise, or for NULL, it frees the array and gives NULL. */
hbr_reply *hbr_reply_complete_array(hbr_reply *array);

/* One of Redis's errors, starting with its code, as in "ERR syntax error". */
hbr_reply *hbr_reply_new_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/*
 * A failure of the call, keeping its status and cause. Never NULL, and the status is never lost.
 * Its text is the message after a code: ERR if refused, TRYAGAIN if not applied, else UNKNOWN.
 */
hbr_reply *hbr_reply_new_failure(const hbr_error *error);

/* The same for HBR_REFUSED, from a message without a code. */
hbr_reply *hbr_reply_new_refusal(hbr_cause cause, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* `reply`, or for NULL a failure with HBR_NOT_APPLIED and HBR_CAUSE_MEMORY. */
hbr_reply *hbr_reply_or_no_memory(hbr_reply *reply);

/* Returns a nil or 0 marked for hbr_reply_condition_failed, and any other `reply` unchanged. */
hbr_reply *hbr_reply_as_condition_failed(hbr_reply *reply);

static inline hbr_bytes hbr_reply_get_bytes(const hbr_reply *reply)
{
    return hbr_mem(hbr_reply_text(reply), hbr_reply_size(reply));
}

/* The reply's status. An error is also copied to `error`, with its code if it is one of Redis's. */
hbr_status hbr_reply_get_error(const hbr_reply *reply, hbr_error *error);

#endif
