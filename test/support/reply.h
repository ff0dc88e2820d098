/* Cache replies as text. Any thread. */
#ifndef TEST_SUPPORT_REPLY_H
#define TEST_SUPPORT_REPLY_H

#include <hbrest/reply.h>

/* Frees `reply` and returns its text, which the caller frees: arrays in brackets, nil as "nil". */
char *take_reply_text(hbr_reply *reply);

#endif
