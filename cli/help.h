/* Help on stdout. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "command.h"

/* Prints the help of `command`. */
void cli_print_command_help(const cli_command *command);

/* Prints the help for `topic` (at most two arguments), or the overview if `count` is 0. */
cli_exit cli_print_help(const hbr_bytes *topic, size_t count);

/* Like cli_print_help(), but the overview lists only cache commands. */
cli_exit cli_print_session_help(const hbr_bytes *topic, size_t count);

#endif
