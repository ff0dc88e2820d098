/* Reading cache commands from a descriptor, one per line or in RESP. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "lines.h"
#include "resp.h"

/* Initialize it with only `lines.fd` set. */
typedef struct cli_input {
    cli_lines lines;
    cli_argv argv;
    cli_resp_parser resp;
    bool is_resp; /* From the first array on, the input is in Redis's protocol. */
} cli_input;

typedef enum cli_input_status {
    CLI_INPUT_COMMAND,
    CLI_INPUT_WAIT, /* Call cli_lines_fill on `lines`. */
    CLI_INPUT_END,
    CLI_INPUT_ERROR /* Stop reading: the following bytes may be part of a value. */
} cli_input_status;

/* A command or an error. It is valid until the next read or fill. */
typedef struct cli_input_record {
    const cli_argv *args;
    size_t size;        /* The approximate bytes of the arguments. */
    uint64_t line;      /* Where the command starts, or 0 for an error of the input as a whole. */
    uint64_t last_line; /* Where the command ends. */
    const char *error;
} cli_input_record;

/* Parses the next command in the buffered input. It never blocks. */
cli_input_status cli_input_read(cli_input *input, cli_input_record *record);

void cli_input_release(cli_input *input);

#endif
