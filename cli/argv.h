/* Splitting a line into arguments with redis-cli's quoting. It does no I/O. */
#ifndef CLI_ARGV_H
#define CLI_ARGV_H

#include <hbrest/common.h>

/* Bounds the memory of a command with many short arguments. */
enum {
    CLI_MAX_ARGS = 4 * 1024 * 1024
};

#define CLI_TOO_MANY_ARGS_ERROR "the command has more arguments than the limit of 4194304"

/* Initialize it with zeros. It may be reused for any number of lines. */
typedef struct cli_argv {
    hbr_bytes *items;
    size_t count, capacity;
} cli_argv;

/*
 * Splits and unquotes `text` in place. The items of `argv` point into it. Returns NULL or a static
 * error message.
 */
const char *cli_argv_split(cli_argv *argv, char *text, size_t size);

/* Appends `argument` without copying its bytes. Returns NULL or a static error message. */
const char *cli_argv_add(cli_argv *argv, hbr_bytes argument);

void cli_argv_release(cli_argv *argv);

#endif
