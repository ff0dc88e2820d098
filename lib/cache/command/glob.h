/* Redis's patterns: *, ?, [a-z], [^a] and a backslash before a byte that means itself. */
#ifndef HBR_CACHE_COMMAND_GLOB_H
#define HBR_CACHE_COMMAND_GLOB_H

#include "util/arena.h"

enum {
    /* In bytes: more than the longest key with each byte escaped. */
    HBR_MAX_PATTERN_BYTES = 64 * 1024
};

/* Allocates nothing, and takes at most `pattern.size * text.size` steps. */
bool hbr_glob_match(hbr_bytes pattern, hbr_bytes text);

/* The bytes with which every match starts. They are allocated in `arena`; empty if that fails. */
hbr_bytes hbr_glob_get_prefix(hbr_arena *arena, hbr_bytes pattern);

/* A pattern that matches only `bytes`. It is allocated in `arena`; empty if that fails. */
hbr_bytes hbr_glob_escape(hbr_arena *arena, hbr_bytes bytes);

#endif
