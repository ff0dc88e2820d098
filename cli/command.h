/*
 * Subcommand definitions. Each is one table entry and one function. A file with new subcommands
 * defines a table that ends with {0}, declares it below and lists it in registry.c. Help, the
 * manual and completion are generated from these tables.
 */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "report.h"

/* The parsed command line; see invocation.h. */
typedef struct cli_invocation cli_invocation;

/* An option. A list of them ends with {0}. */
typedef struct cli_option {
    const char *name;   /* Without the dashes. */
    const char *values; /* "" for a flag, or a word for each value: "TS", "COLUMN VALUE". */
    const char *help;
    bool repeats;
} cli_option;

#define CLI_OPTIONS(...) ((const cli_option[]){__VA_ARGS__, {0}})

/* The `max_args` of a subcommand that accepts any number of arguments. */
#define CLI_UNLIMITED_ARGS SIZE_MAX

typedef struct cli_command {
    const char *name;  /* One word or two: "version", "row get". */
    const char *usage; /* The arguments without the options: "ROW [COLUMN...]". */
    const char *help;
    const cli_option *options; /* NULL for none. */
    size_t min_args, max_args; /* The range of the argument count. */
    bool needs_table;
    cli_exit (*run)(cli_invocation *invocation);
} cli_command;

extern const cli_command cli_cache_commands[];
extern const cli_command cli_adopt_commands[];
extern const cli_command cli_table_commands[];
extern const cli_command cli_cluster_commands[];
extern const cli_command cli_row_commands[];
extern const cli_command cli_scan_commands[];
extern const cli_command cli_sweep_commands[];
extern const cli_command cli_migration_commands[];

#endif
