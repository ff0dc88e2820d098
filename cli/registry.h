/* Lookup in the tables of subcommands and general options. */
#ifndef CLI_REGISTRY_H
#define CLI_REGISTRY_H

#include "command.h"

/* The table with the one entry `help`. Its `invocation` is NULL, because main() runs it. */
extern const cli_command cli_help_commands[];

/* The options that every command accepts, other than the library options. */
extern const cli_option cli_general_options[];

/* Returns the subcommand at `index` (from 0), or NULL past the last. */
const cli_command *cli_get_command(size_t index);

/* Whether the first word of the name of `command` is `word`, ignoring case. */
bool cli_command_starts_with(const cli_command *command, const char *word);

/* Returns the second word of the name of `command`, or "". */
const char *cli_command_get_verb(const cli_command *command);

/*
 * Returns the subcommand `word` `verb`, ignoring case, or NULL. `verb` is "" for a one-word name.
 */
const cli_command *cli_find_command(const char *word, const char *verb);

/* Whether `word` starts a two-word subcommand name, as "row" does. */
bool cli_is_command_group(const char *word);

/* Returns the long name of the short option `letter`, or NULL. */
const char *cli_get_long_option(char letter);

/* Returns the short option for the long option `name`, or 0. */
char cli_get_short_option(const char *name);

#endif
