/* Replies on stdout, byte for byte as redis-cli 7.0 prints them. */
#ifndef CLI_PRINT_H
#define CLI_PRINT_H

#include <hbrest/reply.h>

typedef enum cli_style {
    CLI_STYLE_RAW,
    CLI_STYLE_DECORATED
} cli_style;

void cli_print_reply(const hbr_reply *reply, cli_style style);

/* Prints an error reply that the program generated itself. */
void cli_print_error(const char *text, cli_style style);

/* Prints a string reply verbatim, such as INFO's, and ensures a final newline. */
void cli_print_lines(const hbr_reply *reply);

#endif
