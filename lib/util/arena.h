/* An arena allocator. All zeros is an empty arena. A failed allocation sets `failed`. */
#ifndef HBR_UTIL_ARENA_H
#define HBR_UTIL_ARENA_H

#include "util/bytes.h"

typedef struct hbr_arena {
    struct hbr_chunk *chunks;
    char *next;
    size_t free_size, total_size;
    bool failed;
} hbr_arena;

/* Initializes `arena` to use `memory` first, which must be aligned for any type and outlive it. */
void hbr_arena_init_with_buffer(hbr_arena *arena, void *memory, size_t size);

/* Returns uninitialized memory that is aligned to 8 bytes, or NULL on failure. */
void *hbr_arena_alloc(hbr_arena *arena, size_t size);

/* Returns a NUL-terminated concatenation of `first` and `second`, or "" on failure. */
hbr_bytes hbr_arena_join(hbr_arena *arena, hbr_bytes first, hbr_bytes second);

static inline hbr_bytes hbr_arena_copy(hbr_arena *arena, hbr_bytes bytes)
{
    return hbr_arena_join(arena, bytes, hbr_mem(NULL, 0));
}

/* Frees everything and leaves an empty arena. */
void hbr_arena_release(hbr_arena *arena);

#endif
