/*
 * The parsed command line. Every value is NUL-terminated and valid until cli_release_invocation().
 */
#ifndef CLI_INVOCATION_H
#define CLI_INVOCATION_H

#include "command.h"

#include <stdio.h>

/* One occurrence of an option. */
typedef struct cli_parsed_option {
    const char *name;
    const hbr_option_info *setting; /* Non-NULL for a library option. */
    bool from_file;                 /* The value is the path of a file that contains the setting. */
    hbr_bytes values[2];
} cli_parsed_option;

struct cli_invocation {
    const cli_command *command; /* NULL for a cache command, or for none. */
    hbr_bytes *args;            /* Excludes a subcommand's name, but includes a cache command's. */
    size_t arg_count;
    const char *url;
    const char *table; /* NULL if none was named. */

    /* Subcommands do not use the members below. */
    cli_parsed_option *parsed_options;
    size_t parsed_option_count;
    char *text;  /* A copy of the command line, in which values are unescaped. */
    char *input; /* The argument that -x read from standard input. */
};

/* Whether the subcommand option or general option `name`, such as "json", was given. */
bool cli_has_option(const cli_invocation *invocation, const char *name);

/* Returns the values of occurrence `index` (from 0) of option `name`, or NULL. */
const hbr_bytes *cli_get_values(const cli_invocation *invocation, const char *name, size_t index);

/* Returns the last value of option `name`, or `fallback` if it is absent. */
const char *cli_get_text(const cli_invocation *invocation, const char *name, const char *fallback);

/*
 * Parses option `name` into `*number`, which is unchanged if the option is absent. If the value is
 * not an integer from `min` to `max`, reports that and returns false; exit with CLI_USAGE.
 */
bool cli_get_number(const cli_invocation *invocation, const char *name, int64_t min, int64_t max,
                    int64_t *number);

/* Parses `text`, which must be a decimal integer and nothing else. Reports no error. */
bool cli_parse_number(hbr_bytes text, int64_t *number);

/* Prints the synopsis of `command`, or of the program if `command` is NULL. */
void cli_print_synopsis(FILE *out, const cli_command *command);

/* Reports a usage error followed by the synopsis, and returns CLI_USAGE. */
cli_exit cli_fail_usage(const cli_invocation *invocation, const char *format, ...) CLI_PRINTF(2);

void cli_release_invocation(cli_invocation *invocation);

#endif
