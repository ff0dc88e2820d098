/* The tables of subcommands and of general options. */
#include "registry.h"

#include <strings.h>

const cli_command cli_help_commands[] = {
    {"help", "[COMMAND]", "Describe a command, or a group of them such as row or @hash.", NULL, 0,
     2, false, NULL},
    {0},
};

static const cli_command *const TABLES[] = {
    cli_cache_commands, cli_adopt_commands,
    cli_table_commands, cli_cluster_commands,
    cli_row_commands,   cli_scan_commands,
    cli_sweep_commands, cli_migration_commands,
    cli_help_commands,  NULL,
};

const cli_option cli_general_options[] = {
    {"url", "URL[,URL...]", "The gateways. Default: HBREST_URL, or http://localhost:8080.", false},
    {"table", "TABLE", "The table, as name or namespace:name. Default: HBREST_TABLE.", false},
    {"stdin", "", "Take the last argument from standard input.", false},
    {"pipe", "", "Run the commands on standard input, and print only errors and totals.", false},
    {"raw", "", "Print replies as they are. This is the default in a pipe.", false},
    {"no-raw", "", "Print replies with types and quotes, as on a terminal.", false},
    {"escaped", "", "Read \\xNN in arguments as the byte NN.", false},
    {"json", "", "Print the results of HBase commands as JSON Lines.", false},
    {"yes", "", "Allow FLUSHDB, dropping a table or a family, and large repairs.", false},
    {"verbose", "", "Trace requests on standard error, with secrets hidden.", false},
    {"help", "", "Describe the program, or the command that follows.", false},
    {"version", "", "Print the release of hbrest.", false},
    {0},
};

static const struct {
    char letter;
    const char *name;
} SHORT_OPTIONS[] = {{'u', "url"},  {'t', "table"},   {'x', "stdin"},  {'v', "verbose"},
                     {'h', "help"}, {'V', "version"}, {'H', "header"}, {0, NULL}};

const cli_command *cli_get_command(size_t index)
{
    for (const cli_command *const *table = TABLES; *table; table++) {
        for (const cli_command *command = *table; command->name; command++) {
            if (index-- == 0)
                return command;
        }
    }
    return NULL;
}

bool cli_command_starts_with(const cli_command *command, const char *word)
{
    const size_t size = strcspn(command->name, " ");
    return strlen(word) == size && strncasecmp(command->name, word, size) == 0;
}

const char *cli_command_get_verb(const cli_command *command)
{
    const char *space = strchr(command->name, ' ');
    return space ? space + 1 : "";
}

const cli_command *cli_find_command(const char *word, const char *verb)
{
    const cli_command *command = NULL;
    for (size_t i = 0; (command = cli_get_command(i)); i++) {
        if (cli_command_starts_with(command, word) &&
            strcasecmp(cli_command_get_verb(command), verb) == 0)
            break;
    }
    return command;
}

bool cli_is_command_group(const char *word)
{
    const cli_command *command = NULL;
    for (size_t i = 0; (command = cli_get_command(i)); i++) {
        if (cli_command_starts_with(command, word))
            return *cli_command_get_verb(command) != '\0';
    }
    return false;
}

const char *cli_get_long_option(char letter)
{
    size_t i = 0;
    while (SHORT_OPTIONS[i].name && SHORT_OPTIONS[i].letter != letter)
        i++;
    return SHORT_OPTIONS[i].name;
}

char cli_get_short_option(const char *name)
{
    size_t i = 0;
    while (SHORT_OPTIONS[i].name && strcmp(SHORT_OPTIONS[i].name, name) != 0)
        i++;
    return SHORT_OPTIONS[i].letter;
}
