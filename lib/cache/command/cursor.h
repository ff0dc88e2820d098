/*
 * The arguments and replies of SCAN and HSCAN. A cursor is "0" at the start and the end, and in
 * between "1-" and the next name in hexadecimal, which atoi does not take for 0.
 */
#ifndef HBR_CACHE_COMMAND_CURSOR_H
#define HBR_CACHE_COMMAND_CURSOR_H

#include "cache/command/command.h"

typedef struct hbr_scan_args {
    hbr_bytes from;        /* The first name to return; empty at the start. */
    hbr_bytes pattern;     /* "*" without MATCH. */
    size_t count;          /* From 1 to INT32_MAX; 10 without COUNT. */
    const hbr_bytes *type; /* SCAN's TYPE, which may name no type at all; or NULL. */
} hbr_scan_args;

bool hbr_cursor_is_valid(hbr_bytes cursor);

/*
 * Parses a SCAN or an HSCAN. `from` is allocated in `arena`, and the rest is borrowed from
 * `command`. Returns NULL on success, or the error reply.
 */
hbr_reply *hbr_scan_args_parse(hbr_scan_args *args, const hbr_command *command, hbr_arena *arena);

/* Whether a key or field passes MATCH and TYPE. */
bool hbr_scan_args_match(const hbr_scan_args *args, hbr_bytes name, hbr_key_type type);

/*
 * The reply for one page. `next` is the name at which the next starts, or NULL after the last.
 * It takes ownership of the array `items`. NULL if that is NULL or memory ran out.
 */
hbr_reply *hbr_reply_new_scan_page(const hbr_bytes *next, hbr_reply *items);

#endif
