/* A buffered line reader that accepts CRLF, byte-order marks and a missing final newline. */
#ifndef CLI_LINES_H
#define CLI_LINES_H

#include "report.h"

/* Enough for the largest value with every byte written as \xNN. */
enum {
    CLI_MAX_LINE_BYTES = 64 * 1024 * 1024
};

#define CLI_EMBEDDED_CR_ERROR \
    "a carriage return is inside the line; save the file with LF or CRLF line endings"

/* Initialize it with only `fd` set. */
typedef struct cli_lines {
    int fd;
    uint64_t number;   /* The number of the last line returned, from 1. */
    const char *error; /* The message for CLI_LINES_TOO_LONG or CLI_LINES_FAILED. */

    char *data;
    size_t capacity;
    size_t start, scanned, end; /* data[start, end) is unread, with no newline before `scanned`. */
    bool ended, failed, skipping, seen_text;
} cli_lines;

/* A line whose ending is replaced by a NUL. It is writable, and valid until the next fill. */
typedef struct cli_line {
    char *text;
    size_t size;
} cli_line;

typedef enum cli_lines_state {
    CLI_LINES_LINE,     /* A line was returned. Whitespace-only lines are skipped. */
    CLI_LINES_TOO_LONG, /* The line exceeds CLI_MAX_LINE_BYTES. Reading may continue. */
    CLI_LINES_WAIT,     /* Call cli_lines_fill. */
    CLI_LINES_END,      /* End of input. */
    CLI_LINES_FAILED    /* The remaining input cannot be read. */
} cli_lines_state;

/* Stores the next buffered line in `*line`. It never blocks. */
cli_lines_state cli_lines_next(cli_lines *lines, cli_line *line);

/* The buffered bytes after the last line, for input that is not made of lines. */
hbr_bytes cli_lines_get_unread(const cli_lines *lines);

/* Marks the first `size` of those bytes as read. */
void cli_lines_consume(cli_lines *lines, size_t size);

/* Calls read() once, which blocks unless the descriptor is readable. */
void cli_lines_fill(cli_lines *lines);

void cli_lines_release(cli_lines *lines);

/* Reads standard input to its end into `*data`, which the caller frees. Reports a failure. */
cli_exit cli_read_input(char **data, size_t *size);

/*
 * Waits until `fd` is readable or, if `poll_stdin`, until standard input is readable or a signal is
 * caught. Flushes stdout before blocking. Returns whether standard input is readable.
 */
bool cli_wait_readable(int fd, bool poll_stdin);

#endif
