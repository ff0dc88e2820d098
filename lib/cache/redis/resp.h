/* The Redis protocol: encodes commands, and converts hiredis's replies to hbr_reply. */
#ifndef HBR_CACHE_REDIS_RESP_H
#define HBR_CACHE_REDIS_RESP_H

#include "cache/core/reply.h"
#include "util/buffer.h"

struct redisReply;

/* Begins a command of `count` arguments, including `name`. */
void hbr_resp_begin_command(hbr_buffer *out, size_t count, const char *name);

/* Adds one argument, the concatenation of `first` and `second`. */
void hbr_resp_add_joined(hbr_buffer *out, hbr_bytes first, hbr_bytes second);

static inline void hbr_resp_add_arg(hbr_buffer *out, hbr_bytes arg)
{
    hbr_resp_add_joined(out, hbr_mem(NULL, 0), arg);
}

static inline void hbr_resp_add_text(hbr_buffer *out, const char *text)
{
    hbr_resp_add_arg(out, hbr_str(text));
}

void hbr_resp_add_args(hbr_buffer *out, const hbr_bytes *args, size_t count);
void hbr_resp_add_number(hbr_buffer *out, int64_t number);

/*
 * An error about the server's state or the user's permissions becomes a failure with its status.
 * NULL if memory ran out, or for a reply that no supported command returns.
 */
hbr_reply *hbr_resp_convert_reply(const struct redisReply *raw, const char *server);

#endif
