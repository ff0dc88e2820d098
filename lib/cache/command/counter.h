/* The arithmetic of INCRBY and INCRBYFLOAT, for a number in any type of key. */
#ifndef HBR_CACHE_COMMAND_COUNTER_H
#define HBR_CACHE_COMMAND_COUNTER_H

#include "cache/core/reply.h"
#include "util/arena.h"

typedef struct hbr_counter {
    const hbr_bytes *text; /* The stored number; NULL counts as 0. */
    hbr_arena *arena;
    hbr_bytes sum; /* The text to store, in `arena`. It stays empty after an error. */
} hbr_counter;

/* Each sets `sum` and returns the command's reply, which is `parse_error` if `text` is invalid. */
hbr_reply *hbr_counter_add_integer(hbr_counter *counter, int64_t increment,
                                   const char *parse_error);
hbr_reply *hbr_counter_add_float(hbr_counter *counter, long double increment,
                                 const char *parse_error);

#endif
