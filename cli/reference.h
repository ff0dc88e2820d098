/* The tables of commands and options as terms with descriptions, for help and for the manuals. */
#ifndef CLI_REFERENCE_H
#define CLI_REFERENCE_H

#include "command.h"

#include <stdio.h>

/* Called for each entry. A subcommand's options follow it, with `nested` set. */
typedef void cli_entry_fn(const char *term, const char *help, bool nested);

void cli_list_general_options(cli_entry_fn *entry);
void cli_list_settings(cli_entry_fn *entry);
void cli_list_options(cli_entry_fn *entry, const cli_option *options, bool nested);

/*
 * Lists the subcommands of `group`, or all if it is NULL, with their options if `options` is set.
 */
void cli_list_subcommands(cli_entry_fn *entry, const char *group, bool options);

/* Lists the cache commands of `topic` ("SET", "@hash"), or all if it is NULL. Returns the count. */
size_t cli_list_cache_commands(cli_entry_fn *entry, const char *topic);

#endif
