/* Help on stdout, from the tables of commands and options. */
#include "help.h"

#include "reference.h"
#include "registry.h"
#include "suggest.h"

enum {
    WIDTH = 80,
    HELP_COLUMN = 28,
    NAMES_COLUMN = 16
};

/* Prints `text` from `column` on, indenting wrapped lines by `indent`. Returns the new column. */
static int print_wrapped(const char *text, int column, int indent)
{
    while (*text) {
        const int size = (int)strcspn(text, " ");
        if (column > indent && column + 1 + size >= WIDTH) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%.*s", column < indent ? indent - column : column > 0, "", size, text);
        text += size;
        text += strspn(text, " ");
    }
    return column;
}

static void print_entry(const char *term, const char *help, bool nested)
{
    int column = printf("%*s%s", nested ? 4 : 2, "", term);
    if (column + 2 > HELP_COLUMN) {
        putchar('\n');
        column = 0;
    }
    print_wrapped(help, column, HELP_COLUMN);
    putchar('\n');
}

static bool is_first_in_group(size_t index)
{
    for (size_t i = 0; i < index; i++) {
        if (strcmp(hbr_command_at(i)->group, hbr_command_at(index)->group) == 0)
            return false;
    }
    return true;
}

static void print_cache_commands(void)
{
    puts("Cache commands, as in Redis:");
    for (size_t first = 0; hbr_command_at(first); first++) {
        if (!is_first_in_group(first))
            continue;
        const char *group = hbr_command_at(first)->group;
        int column = printf("  @%s", group);
        for (size_t i = first; hbr_command_at(i); i++) {
            if (strcmp(hbr_command_at(i)->group, group) == 0)
                column = print_wrapped(hbr_command_at(i)->name, column, NAMES_COLUMN);
        }
        putchar('\n');
    }
}

static void print_overview(void)
{
    cli_print_synopsis(stdout, NULL);
    puts("\nA cache that behaves like Redis, and HBase's own commands, through the HBase\n"
         "REST gateway. With no command, cache commands are read from standard input.\n");
    print_cache_commands();
    puts("\nOther commands:");
    cli_list_subcommands(print_entry, NULL, false);
    puts("\nOptions, which precede a cache command and may be anywhere in the others:");
    cli_list_general_options(print_entry);
    puts("\nConnection options, each also read from a variable such as HBREST_TIMEOUT:");
    cli_list_settings(print_entry);
    puts("\nExit status: 0 success or a miss, 1 refused or a condition failed, 2 usage\n"
         "error, 3 the gateway could not be reached or failed, 4 the outcome of a write\n"
         "is unknown.");
}

void cli_print_command_help(const cli_command *command)
{
    cli_print_synopsis(stdout, command);
    putchar('\n');
    print_wrapped(command->help, 0, 0);
    puts(command->options ? "\n\nOptions:" : "");
    cli_list_options(print_entry, command->options, false);
}

cli_exit cli_print_help(const hbr_bytes *topic, size_t count)
{
    char names[2][CLI_NAME_SIZE] = {"", ""};
    for (size_t i = 0; i < count && i < 2; i++)
        (void)snprintf(names[i], sizeof names[i], "%.*s", (int)topic[i].size, topic[i].data);
    const cli_command *command = cli_find_command(names[0], names[1]);
    if (!count)
        print_overview();
    else if (command)
        cli_print_command_help(command);
    else if (cli_is_command_group(names[0]) && count > 1)
        return cli_fail_unknown_subcommand(names[0], names[1]);
    else if (cli_is_command_group(names[0]))
        cli_list_subcommands(print_entry, names[0], true);
    else if (!cli_list_cache_commands(print_entry, names[0]))
        return cli_fail_unknown_command(topic[0]);
    return CLI_DONE;
}

cli_exit cli_print_session_help(const hbr_bytes *topic, size_t count)
{
    if (count)
        return cli_print_help(topic, count);
    print_cache_commands();
    puts("\nType 'help SET' or 'help @hash' for more, Tab to complete, and 'quit' to leave.");
    return CLI_DONE;
}
