/* The tables of commands and options as terms with descriptions. */
#include "reference.h"

#include "registry.h"
#include "settings.h"

#include <ctype.h>
#include <strings.h>

enum {
    TERM_SIZE = 256,
    HELP_SIZE = 1024
};

static void list_option(cli_entry_fn *entry, const cli_option *option, bool nested)
{
    char term[TERM_SIZE];
    const char letter = cli_get_short_option(option->name);
    const char short_form[] = {'-', letter, ',', ' ', '\0'};
    (void)snprintf(term, sizeof term, "%s--%s%s%s", letter && !nested ? short_form : "",
                   option->name, *option->values ? " " : "", option->values);
    char help[HELP_SIZE];
    (void)snprintf(help, sizeof help, "%s%s", option->help,
                   option->repeats ? " May be repeated." : "");
    entry(term, help, nested);
}

void cli_list_options(cli_entry_fn *entry, const cli_option *options, bool nested)
{
    for (; options && options->name; options++)
        list_option(entry, options, nested);
}

void cli_list_general_options(cli_entry_fn *entry)
{
    cli_list_options(entry, cli_general_options, false);
}

static void list_setting(cli_entry_fn *entry, const hbr_option_info *setting)
{
    const bool list = strcmp(setting->kind, "list") == 0;
    const bool flag = cli_setting_is_flag(setting);
    const char *kind = list ? "text" : setting->kind;
    char values[CLI_NAME_SIZE] = "";
    for (size_t i = 0; !flag && kind[i] && i + 1 < sizeof values; i++)
        values[i] = (char)toupper((unsigned char)kind[i]);
    char help[HELP_SIZE];
    (void)snprintf(help, sizeof help, setting->fallback ? "%s Default: %s." : "%s", setting->help,
                   setting->fallback);
    char name[CLI_NAME_SIZE];
    cli_setting_format_name(setting, CLI_FORM_PLAIN, name);
    list_option(entry, &(cli_option){name, values, help, list}, false);
    cli_form form = CLI_FORM_FILE;
    if (cli_setting_format_name(setting, form, name) && cli_setting_find(name, &form) == setting)
        list_option(entry, &(cli_option){name, "FILE", "The same, read from a file.", false},
                    false);
}

void cli_list_settings(cli_entry_fn *entry)
{
    for (size_t i = 0; hbr_option_at(i); i++)
        list_setting(entry, hbr_option_at(i));
}

static void list_command(cli_entry_fn *entry, const char *name, const char *usage, const char *help)
{
    char term[TERM_SIZE];
    (void)snprintf(term, sizeof term, "%s%s%s", name, *usage ? " " : "", usage);
    entry(term, help, false);
}

void cli_list_subcommands(cli_entry_fn *entry, const char *group, bool options)
{
    const cli_command *command = NULL;
    for (size_t i = 0; (command = cli_get_command(i)); i++) {
        if (group && !cli_command_starts_with(command, group))
            continue;
        list_command(entry, command->name, command->usage, command->help);
        cli_list_options(entry, options ? command->options : NULL, true);
    }
}

size_t cli_list_cache_commands(cli_entry_fn *entry, const char *topic)
{
    size_t count = 0;
    const hbr_command_info *info = NULL;
    for (size_t i = 0; (info = hbr_command_at(i)); i++) {
        if (topic && strcasecmp(topic, info->name) != 0 &&
            (*topic != '@' || strcasecmp(topic + 1, info->group) != 0))
            continue;
        list_command(entry, info->name, info->usage, info->help);
        count++;
    }
    return count;
}
