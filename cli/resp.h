/* An incremental parser of commands in Redis's protocol, RESP. It does no I/O. */
#ifndef CLI_RESP_H
#define CLI_RESP_H

#include "argv.h"

typedef enum cli_resp_status {
    CLI_RESP_COMMAND,    /* `args` holds a command, which is valid until the next call. */
    CLI_RESP_INCOMPLETE, /* All of the input has been consumed. */
    CLI_RESP_ERROR       /* `error` describes it. Every later call fails too. */
} cli_resp_status;

/* Initialize it with zeros. Its memory is bounded by the limits on one command. */
typedef struct cli_resp_parser {
    cli_argv args;
    uint64_t line_count;   /* The line feeds consumed, including those inside arguments. */
    uint64_t command_line; /* The line on which the current command starts, counting from 1. */
    const char *error;     /* Static text, or NULL. */

    enum {
        CLI_RESP_EXPECT_ARRAY,
        CLI_RESP_EXPECT_COUNT,
        CLI_RESP_EXPECT_COUNT_LF,
        CLI_RESP_EXPECT_BULK,
        CLI_RESP_EXPECT_LENGTH,
        CLI_RESP_EXPECT_LENGTH_LF,
        CLI_RESP_EXPECT_DATA,
        CLI_RESP_EXPECT_DATA_CR,
        CLI_RESP_EXPECT_DATA_LF
    } state;
    size_t remaining_args, remaining_bytes;
    bool has_digit;
    char *data; /* The bytes of the arguments, concatenated. */
    size_t size, capacity;
} cli_resp_parser;

/* Consumes `*input` up to the end of the next command. The input may be split at any byte. */
cli_resp_status cli_resp_parse(cli_resp_parser *parser, hbr_bytes *input);

/* Call it at the end of the input. Returns false, with `error` set, if a command is truncated. */
bool cli_resp_finish(cli_resp_parser *parser);

void cli_resp_release(cli_resp_parser *parser);

#endif
