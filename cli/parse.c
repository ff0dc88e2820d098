/*
 * The command-line parser. getopt_long() is unsuitable: an option may take two values, a negative
 * number is an argument, and everything after a cache command's name is data.
 */
#include "parse.h"

#include "escape.h"
#include "registry.h"
#include "suggest.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

/* The classification of an argument that starts with a dash. */
typedef struct option_match {
    char name[CLI_NAME_SIZE];
    size_t value_offset;            /* The offset of a value in the same argument, or 0. */
    size_t value_count;             /* The number of values that the option takes. */
    const cli_option *option;       /* Non-NULL for a general or subcommand option. */
    const hbr_option_info *setting; /* Non-NULL for a library option. Both NULL: unknown. */
    cli_form form;
    bool is_single_use; /* A subcommand option that takes a value and may not be repeated. */
} option_match;

typedef struct argv_parser {
    cli_invocation *invocation;
    char **process_argv; /* The process's own argv, which `ps` shows. */
    char **argv;
    size_t count, next;
} argv_parser;

static bool is_option(const char *word)
{
    return word[0] == '-' && word[1] && !isdigit((unsigned char)word[1]);
}

static const cli_option *find_option(const cli_option *options, const char *name)
{
    while (options && options->name && strcmp(options->name, name) != 0)
        options++;
    return options && options->name ? options : NULL;
}

static size_t count_values(const cli_option *option)
{
    if (!*option->values)
        return 0;
    return strchr(option->values, ' ') ? 2 : 1;
}

static option_match classify_argument(const char *word, const cli_command *command)
{
    option_match match = {0};
    if (word[1] == '-') {
        const size_t size = strcspn(word, "=");
        (void)snprintf(match.name, sizeof match.name, "%.*s", (int)size - 2, word + 2);
        match.value_offset = word[size] ? size + 1 : 0;
    } else if (cli_get_long_option(word[1])) {
        (void)snprintf(match.name, sizeof match.name, "%s", cli_get_long_option(word[1]));
        match.value_offset = word[2] ? 2 : 0;
    }
    match.option = find_option(command ? command->options : NULL, match.name);
    match.is_single_use = match.option && *match.option->values && !match.option->repeats;
    if (!match.option)
        match.option = find_option(cli_general_options, match.name);
    if (match.option)
        match.value_count = count_values(match.option);
    else if ((match.setting = cli_setting_find(match.name, &match.form)))
        match.value_count = cli_setting_is_flag(match.setting) ? 0 : 1;
    return match;
}

size_t cli_count_option_values(const char *word, const cli_command *command)
{
    if (!is_option(word))
        return 0;
    option_match match = classify_argument(word, command);
    /* Before the subcommand's name, the option may be any subcommand's. */
    for (size_t i = 0; !command && !match.option && !match.setting && cli_get_command(i); i++)
        match = classify_argument(word, cli_get_command(i));
    return match.value_count && match.value_offset ? match.value_count - 1 : match.value_count;
}

cli_command_name cli_find_command_name(char *const *argv, size_t count)
{
    cli_command_name command_name = {0};
    bool accepts_options = true;
    for (size_t i = 0; i < count; i++) {
        if (accepts_options && is_option(argv[i])) {
            accepts_options = strcmp(argv[i], "--") != 0;
            i += cli_count_option_values(argv[i], NULL);
            continue;
        }
        *(command_name.word ? &command_name.verb : &command_name.word) = argv[i];
        if (command_name.verb || !cli_is_command_group(command_name.word))
            break;
    }
    if (command_name.word)
        command_name.command =
            cli_find_command(command_name.word, command_name.verb ? command_name.verb : "");
    return command_name;
}

void cli_visit_options(const cli_command *command, void (*visit)(const char *name, void *arg),
                       void *arg)
{
    for (const cli_option *option = command ? command->options : NULL; option && option->name;
         option++)
        visit(option->name, arg);
    for (const cli_option *general = cli_general_options; general->name; general++)
        visit(general->name, arg);
    for (size_t i = 0; hbr_option_at(i); i++) {
        char name[CLI_NAME_SIZE];
        for (cli_form form = CLI_FORM_PLAIN; form <= CLI_FORM_FILE; form++) {
            if (cli_setting_format_name(hbr_option_at(i), form, name))
                visit(name, arg);
        }
    }
}

static void add_candidate(const char *name, void *suggestion)
{
    cli_suggestion_add_candidate(suggestion, name);
}

/* Prints only the option's name, because an attached value may be a secret. */
static cli_exit report_unknown_option(const cli_invocation *invocation, const char *word,
                                      const option_match *match)
{
    cli_suggestion suggestion = {.typed = hbr_str(match->name)};
    cli_visit_options(invocation->command, add_candidate, &suggestion);
    if (*suggestion.best)
        return cli_fail_usage(invocation, "unknown option --%s; did you mean --%s?", match->name,
                              suggestion.best);
    return cli_fail_usage(
        invocation, "unknown option %.*s%s", word[1] == '-' ? (int)strcspn(word, "=") : 2, word,
        invocation->command ? "; put -- before an argument that starts with -" : "");
}

static cli_exit parse_option_values(argv_parser *parser, const option_match *match,
                                    cli_parsed_option *parsed_option)
{
    size_t index = parser->next - 1;
    for (size_t i = 0; i < match->value_count || (i == 0 && match->value_offset); i++) {
        const size_t offset = i == 0 ? match->value_offset : 0;
        if (!offset && parser->next == parser->count)
            return cli_fail_usage(parser->invocation, "--%s needs %s", match->name,
                                  match->option ? match->option->values : "a value");
        if (!offset)
            index = parser->next++;
        parsed_option->values[i] = hbr_str(parser->argv[index] + offset);
        const bool secret =
            match->setting ? match->setting->secret && !parsed_option->from_file
                           : strcmp(match->name, "url") == 0 && strchr(parser->argv[index], '@');
        if (secret)
            memset(parser->process_argv[index] + offset, '*', parsed_option->values[i].size);
    }
    return CLI_DONE;
}

static cli_exit parse_option(argv_parser *parser, const char *word)
{
    cli_invocation *invocation = parser->invocation;
    const option_match match = classify_argument(word, invocation->command);
    if (!match.option && !match.setting)
        return report_unknown_option(invocation, word, &match);
    if (match.value_offset && !match.value_count &&
        (match.option || match.form == CLI_FORM_NEGATED))
        return cli_fail_usage(invocation, "--%s takes no value", match.name);
    if (match.is_single_use && cli_has_option(invocation, match.name))
        return cli_fail_usage(invocation, "--%s may be given only once", match.name);
    cli_parsed_option *parsed_option =
        &invocation->parsed_options[invocation->parsed_option_count++];
    *parsed_option =
        (cli_parsed_option){.name = match.option ? match.option->name : match.setting->name,
                            .setting = match.setting,
                            .from_file = match.setting && match.form == CLI_FORM_FILE,
                            .values = {hbr_str(match.form == CLI_FORM_NEGATED ? "no" : "yes")}};
    return parse_option_values(parser, &match, parsed_option);
}

static cli_exit parse_arguments(argv_parser *parser, const cli_command_name *command_name)
{
    cli_invocation *invocation = parser->invocation;
    const bool subcommand =
        command_name->command || (command_name->word && cli_is_command_group(command_name->word));
    bool accepts_options = true;
    while (parser->next < parser->count) {
        const char *word = parser->argv[parser->next++];
        cli_exit status = CLI_DONE;
        if (accepts_options && strcmp(word, "--") == 0)
            accepts_options = false;
        else if (accepts_options && is_option(word))
            status = parse_option(parser, word);
        else if (!command_name->command ||
                 (word != command_name->word && word != command_name->verb))
            invocation->args[invocation->arg_count++] = hbr_str(word);
        if (status)
            return status;
        if (subcommand && strncasecmp(word, "redis", 5) == 0 && strchr(word, '@'))
            memset(parser->process_argv[parser->next - 1], '*', strlen(word));
        if (word == command_name->word && !subcommand)
            accepts_options = false;
    }
    return CLI_DONE;
}

static cli_exit unescape_value(cli_invocation *invocation, hbr_bytes *value)
{
    char *text = invocation->text + (value->data - invocation->text);
    if (!cli_unescape(text, &value->size))
        return cli_fail_usage(invocation, "with --escaped, %s", CLI_INVALID_ESCAPE_ERROR);
    text[value->size] = '\0';
    return CLI_DONE;
}

/* Unescapes the arguments and the values of the subcommand's options. */
static cli_exit unescape_all(cli_invocation *invocation)
{
    cli_exit status = CLI_DONE;
    for (size_t i = 0; i < invocation->arg_count && !status; i++)
        status = unescape_value(invocation, &invocation->args[i]);
    for (size_t i = 0; invocation->command && i < invocation->parsed_option_count; i++) {
        cli_parsed_option *parsed_option = &invocation->parsed_options[i];
        const cli_option *option =
            parsed_option->setting ? NULL
                                   : find_option(invocation->command->options, parsed_option->name);
        for (size_t j = 0; option && j < count_values(option) && !status; j++)
            status = unescape_value(invocation, &parsed_option->values[j]);
    }
    return status;
}

static bool copy_arguments(argv_parser *parser)
{
    size_t size = 1;
    for (size_t i = 0; i < parser->count; i++)
        size += strlen(parser->process_argv[i]) + 1;
    cli_invocation *invocation = parser->invocation;
    invocation->text = malloc(size);
    invocation->args =
        calloc(parser->count + 1, sizeof *invocation->args); /* One extra element for -x. */
    invocation->parsed_options = calloc(parser->count + 1, sizeof *invocation->parsed_options);
    parser->argv = (char **)calloc(parser->count + 1, sizeof *parser->argv);
    if (!invocation->text || !invocation->args || !invocation->parsed_options || !parser->argv)
        return false;
    char *next = invocation->text;
    for (size_t i = 0; i < parser->count; i++) {
        parser->argv[i] = next;
        next = stpcpy(next, parser->process_argv[i]) + 1;
    }
    return true;
}

static const char *get_environment_value(const char *name, const char *fallback)
{
    const char *value = getenv(name);
    return value && *value ? value : fallback;
}

static cli_exit parse_command_line(argv_parser *parser)
{
    cli_invocation *invocation = parser->invocation;
    const cli_command_name command_name = cli_find_command_name(parser->argv, parser->count);
    invocation->command = command_name.command;
    if (command_name.verb && !command_name.command)
        return cli_fail_unknown_subcommand(command_name.word, command_name.verb);
    const cli_exit status = parse_arguments(parser, &command_name);
    if (status)
        return status;
    invocation->url = cli_get_text(invocation, "url",
                                   get_environment_value("HBREST_URL", "http://localhost:8080"));
    invocation->table =
        cli_get_text(invocation, "table", get_environment_value("HBREST_TABLE", NULL));
    return cli_has_option(invocation, "escaped") ? unescape_all(invocation) : CLI_DONE;
}

cli_exit cli_parse_command_line(cli_invocation *invocation, int argc, char **argv)
{
    argv_parser parser = {.invocation = invocation,
                          .process_argv = argv + 1,
                          .count = argc > 1 ? (size_t)argc - 1 : 0};
    const cli_exit status =
        copy_arguments(&parser) ? parse_command_line(&parser) : cli_fail_memory();
    free((void *)parser.argv);
    return status;
}
