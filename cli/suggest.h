/* Suggestions for mistyped names. */
#ifndef CLI_SUGGEST_H
#define CLI_SUGGEST_H

#include "settings.h"

/* Initialize it with only `typed` set. */
typedef struct cli_suggestion {
    hbr_bytes typed;
    char best[CLI_NAME_SIZE]; /* "" until a candidate is close enough. */
    size_t distance;
} cli_suggestion;

/* Stores the first word of `name` in `best` if it is the closest candidate so far. */
void cli_suggestion_add_candidate(cli_suggestion *suggestion, const char *name);

/* Finds the closest cache command or, if `subcommands`, also first word of a subcommand. */
cli_suggestion cli_suggest_command(hbr_bytes typed, bool subcommands);

/* Reports that `group`, such as "row", has no subcommand `verb`, and returns CLI_USAGE. */
cli_exit cli_fail_unknown_subcommand(const char *group, const char *verb);

/* Reports the unknown command `typed`, and returns CLI_USAGE. */
cli_exit cli_fail_unknown_command(hbr_bytes typed);

#endif
