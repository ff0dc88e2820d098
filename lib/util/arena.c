#include "util/arena.h"

#include <stdlib.h>

enum {
    ALIGNMENT_BYTES = 8,
    MIN_CHUNK_BYTES = 1000,
    MAX_CHUNK_BYTES = 256 * 1024
};

struct hbr_chunk {
    struct hbr_chunk *next;
    char memory[];
};

void hbr_arena_init_with_buffer(hbr_arena *arena, void *memory, size_t size)
{
    *arena = (hbr_arena){.next = memory, .free_size = size};
}

static char *add_chunk(hbr_arena *arena, size_t size)
{
    struct hbr_chunk *chunk = malloc(sizeof *chunk + size);
    if (!chunk) {
        arena->failed = true;
        return NULL;
    }
    chunk->next = arena->chunks;
    arena->chunks = chunk;
    arena->total_size += size;
    return chunk->memory;
}

void *hbr_arena_alloc(hbr_arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2) {
        arena->failed = true;
        return NULL;
    }
    size = size ? (size + ALIGNMENT_BYTES - 1) & ~(size_t)(ALIGNMENT_BYTES - 1) : ALIGNMENT_BYTES;
    if (size > arena->free_size) {
        const size_t chunk_size = arena->total_size < MAX_CHUNK_BYTES
                                      ? arena->total_size + MIN_CHUNK_BYTES
                                      : MAX_CHUNK_BYTES;
        if (size > chunk_size / 2)
            return add_chunk(arena, size);
        char *memory = add_chunk(arena, chunk_size);
        if (!memory)
            return NULL;
        arena->next = memory;
        arena->free_size = chunk_size;
    }
    char *memory = arena->next;
    arena->next += size;
    arena->free_size -= size;
    return memory;
}

hbr_bytes hbr_arena_join(hbr_arena *arena, hbr_bytes first, hbr_bytes second)
{
    const size_t size = first.size + second.size;
    char *copy = hbr_arena_alloc(arena, size + 1);
    if (!copy)
        return hbr_str("");
    if (first.size)
        memcpy(copy, first.data, first.size);
    if (second.size)
        memcpy(copy + first.size, second.data, second.size);
    copy[size] = '\0';
    return hbr_mem(copy, size);
}

void hbr_arena_release(hbr_arena *arena)
{
    for (struct hbr_chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
    *arena = (hbr_arena){0};
}
