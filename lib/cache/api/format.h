/* Parses hiredis's format strings into a command's arguments. No I/O; any thread. */
#ifndef HBR_CACHE_API_FORMAT_H
#define HBR_CACHE_API_FORMAT_H

#include "util/arena.h"

#include <stdarg.h>

/* A command's name and arguments. */
typedef struct hbr_argv {
    const hbr_bytes *items;
    size_t count;
} hbr_argv;

/* A command as the caller gave it. With an `error` it is unusable, and `argv` is at most a name. */
typedef struct hbr_command_input {
    hbr_argv argv;
    const hbr_error *error;
} hbr_command_input;

/* A parsed format string. `input` points into the other members, so the struct must not move. */
typedef struct hbr_formatted_command {
    hbr_command_input input;
    hbr_arena arena; /* The caller releases it. */
    hbr_error error;
    hbr_bytes scratch[64]; /* Enough for most formats, so that parsing allocates nothing. */
} hbr_formatted_command;

void hbr_formatted_command_init(hbr_formatted_command *command, const char *format, va_list args);

/*
 * `argv` borrows from `format`, from what `args` point to and from `arena`. Returns HBR_OK,
 * HBR_REFUSED for a bad conversion or an oversized argument, or HBR_NOT_APPLIED without memory.
 */
hbr_status hbr_format_argv(hbr_argv *argv, hbr_arena *arena, const char *format, va_list args,
                           hbr_error *error);

/* Returns HBR_REFUSED if `argv` is empty, or has an argument with a size and NULL data. */
hbr_status hbr_argv_validate(hbr_argv argv, hbr_error *error);

/* The bytes that a copy of `argv` needs, or SIZE_MAX on overflow. */
size_t hbr_argv_get_size(hbr_argv argv);

/* Copies `argv` and its bytes to `memory`, which has hbr_argv_get_size bytes. */
const hbr_bytes *hbr_argv_copy(void *memory, hbr_argv argv);

#endif
