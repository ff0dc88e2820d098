/* Completion for shells, from the tables of commands and options. */
#include "complete.h"

#include "parse.h"
#include "registry.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

/* Prints the first word of `name` if `typed` is its prefix, in lower case if `typed` starts so. */
static void print_completion(const char *name, const char *typed)
{
    const size_t size = strcspn(name, " ");
    if (strlen(typed) > size || strncasecmp(name, typed, strlen(typed)) != 0)
        return;
    if (isupper((unsigned char)*typed) && !isupper((unsigned char)*name))
        return;
    for (size_t i = 0; i < size; i++)
        putchar(islower((unsigned char)*typed) ? tolower((unsigned char)name[i]) : name[i]);
    putchar('\n');
}

static void complete_option(const char *name, void *typed)
{
    char option[CLI_NAME_SIZE + 2];
    (void)snprintf(option, sizeof option, "--%s", name);
    print_completion(option, typed);
}

/* Completes a command name, or a verb of `group`. The shell removes duplicates. */
static void complete_command(const char *group, const char *typed)
{
    for (size_t i = 0; cli_get_command(i); i++) {
        if (!group)
            print_completion(cli_get_command(i)->name, typed);
        else if (cli_command_starts_with(cli_get_command(i), group))
            print_completion(cli_command_get_verb(cli_get_command(i)), typed);
    }
    for (size_t i = 0; !group && hbr_command_at(i); i++)
        print_completion(hbr_command_at(i)->name, typed);
}

void cli_print_completions(char *const *argv, size_t count)
{
    if (!count--)
        return;
    char *typed = argv[count];
    cli_command_name command_name = cli_find_command_name(argv, count);
    if (command_name.command == cli_help_commands) {
        const size_t skip = strcasecmp(argv[count - 1], "help") == 0 ? 0 : 1;
        command_name = cli_find_command_name(argv + count - skip, skip);
    }
    const bool group = command_name.word && cli_is_command_group(command_name.word);
    const bool is_cache_command = command_name.word && !command_name.command && !group;
    if (is_cache_command ||
        (count && cli_count_option_values(argv[count - 1], command_name.command)))
        return;
    if (*typed == '-')
        cli_visit_options(command_name.command, complete_option, typed);
    else if (!command_name.word || (group && !command_name.verb))
        complete_command(command_name.word, typed);
}
