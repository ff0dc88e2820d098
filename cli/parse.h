/* The command-line parser, and the parts of it that completion uses. */
#ifndef CLI_PARSE_H
#define CLI_PARSE_H

#include "settings.h"

/* The command that a command line names. */
typedef struct cli_command_name {
    const char *word;           /* The first argument that is not an option, or NULL. */
    const char *verb;           /* The second, if `word` names a group; otherwise NULL. */
    const cli_command *command; /* The subcommand that they name, or NULL. */
} cli_command_name;

/* Finds the command name among the `count` arguments of `argv`, skipping options. */
cli_command_name cli_find_command_name(char *const *argv, size_t count);

/* Returns how many of the next arguments are values of the option `word`. `command` may be NULL. */
size_t cli_count_option_values(const char *word, const cli_command *command);

/* Calls `visit` with the name of each option that `command`, which may be NULL, accepts. */
void cli_visit_options(const cli_command *command, void (*visit)(const char *name, void *arg),
                       void *arg);

/* Parses `argv` into a zeroed `invocation` and masks its secrets. Always call
 * cli_release_invocation(). */
cli_exit cli_parse_command_line(cli_invocation *invocation, int argc, char **argv);

#endif
