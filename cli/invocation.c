/* Accessors of the parsed command line, and usage errors. */
#include "invocation.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

const hbr_bytes *cli_get_values(const cli_invocation *invocation, const char *name, size_t index)
{
    for (size_t i = 0; i < invocation->parsed_option_count; i++) {
        const cli_parsed_option *parsed_option = &invocation->parsed_options[i];
        if (!parsed_option->setting && strcmp(parsed_option->name, name) == 0 && index-- == 0)
            return parsed_option->values;
    }
    return NULL;
}

bool cli_has_option(const cli_invocation *invocation, const char *name)
{
    return cli_get_values(invocation, name, 0) != NULL;
}

/* The last occurrence wins, so that an option in a shell alias can be overridden. */
static const hbr_bytes *get_last_value(const cli_invocation *invocation, const char *name)
{
    const hbr_bytes *last = NULL;
    for (size_t i = 0; cli_get_values(invocation, name, i); i++)
        last = cli_get_values(invocation, name, i);
    return last;
}

const char *cli_get_text(const cli_invocation *invocation, const char *name, const char *fallback)
{
    const hbr_bytes *value = get_last_value(invocation, name);
    return value ? value->data : fallback;
}

bool cli_parse_number(hbr_bytes text, int64_t *number)
{
    char digits[24];
    if (!text.size || text.size >= sizeof digits)
        return false;
    memcpy(digits, text.data, text.size);
    digits[text.size] = '\0';
    char *end = NULL;
    errno = 0;
    *number = strtoll(digits, &end, 10);
    return !errno && end == digits + text.size;
}

bool cli_get_number(const cli_invocation *invocation, const char *name, int64_t min, int64_t max,
                    int64_t *number)
{
    const hbr_bytes *value = get_last_value(invocation, name);
    if (!value || (cli_parse_number(*value, number) && *number >= min && *number <= max))
        return true;
    cli_fail(CLI_USAGE, "--%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'", name,
             min, max, value->data);
    return false;
}

void cli_print_synopsis(FILE *out, const cli_command *command)
{
    if (!command) {
        (void)fputs("Usage: hbrest [-u URL[,URL...]] [-t TABLE] [OPTION...] [COMMAND [ARG...]]\n",
                    out);
    } else {
        (void)fprintf(out, "Usage: hbrest %s%s%s%s%s\n", command->needs_table ? "-t TABLE " : "",
                      command->name, *command->usage ? " " : "", command->usage,
                      command->options ? " [OPTION...]" : "");
    }
    if (out == stderr)
        (void)fprintf(out, "See 'hbrest help%s%s'.\n", command ? " " : "",
                      command ? command->name : "");
}

cli_exit cli_fail_usage(const cli_invocation *invocation, const char *format, ...)
{
    char message[HBR_MESSAGE_SIZE];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(message, sizeof message, format, args);
    va_end(args);
    cli_fail(CLI_USAGE, "%s", message);
    cli_print_synopsis(stderr, invocation->command);
    return CLI_USAGE;
}

void cli_release_invocation(cli_invocation *invocation)
{
    free(invocation->args);
    free(invocation->parsed_options);
    free(invocation->text);
    free(invocation->input);
}
