/* Setting library options from the command line, the environment and secret files. */
#include "settings.h"

#include "lines.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

bool cli_setting_is_flag(const hbr_option_info *setting)
{
    return strcmp(setting->kind, "flag") == 0;
}

bool cli_setting_format_name(const hbr_option_info *setting, cli_form form,
                             char name[CLI_NAME_SIZE])
{
    (void)snprintf(name, CLI_NAME_SIZE, "%s%s%s", form == CLI_FORM_NEGATED ? "no-" : "",
                   setting->name, form == CLI_FORM_FILE ? "-file" : "");
    for (char *next = name; (next = strchr(next, '_'));)
        *next = '-';
    if (form == CLI_FORM_FILE)
        return setting->secret;
    return form == CLI_FORM_PLAIN || cli_setting_is_flag(setting);
}

const hbr_option_info *cli_setting_find(const char *name, cli_form *form)
{
    for (*form = CLI_FORM_PLAIN; *form <= CLI_FORM_NEGATED; (*form)++) {
        const hbr_option_info *setting = NULL;
        for (size_t i = 0; (setting = hbr_option_at(i)); i++) {
            char candidate[CLI_NAME_SIZE];
            if (cli_setting_format_name(setting, *form, candidate) && strcmp(candidate, name) == 0)
                return setting;
            if (*form == CLI_FORM_PLAIN && strcmp(setting->name, name) == 0)
                return setting;
        }
    }
    return NULL;
}

static cli_exit set_option(hbr_options *options, const hbr_option_info *setting, const char *value,
                           const char *source)
{
    hbr_error error;
    hbr_status status = hbr_options_set(options, setting->name, value, &error);
    /* --timeout bounds every call. admin_timeout is applied after it, so its own value wins. */
    if (status == HBR_OK && strcmp(setting->name, "timeout") == 0)
        status = hbr_options_set(options, "admin_timeout", value, &error);
    if (status == HBR_OK)
        return CLI_DONE;
    return cli_fail(error.status == HBR_REFUSED ? CLI_USAGE : CLI_FAILED, "%s%s%s", source,
                    *source ? ": " : "", error.message);
}

/* A list option takes every line of the file. For other options it must have exactly one line. */
static cli_exit set_lines(hbr_options *options, const hbr_option_info *setting, cli_lines *lines,
                          const char *path)
{
    for (size_t count = 0;;) {
        cli_line line;
        const cli_lines_state state = cli_lines_next(lines, &line);
        if (state == CLI_LINES_END)
            return count ? CLI_DONE : cli_fail(CLI_USAGE, "%s is empty", path);
        if (state == CLI_LINES_WAIT) {
            cli_lines_fill(lines);
            continue;
        }
        if (state != CLI_LINES_LINE)
            return cli_fail(CLI_USAGE, "%s: %s", path, lines->error);
        if (count++ && strcmp(setting->kind, "list") != 0)
            return cli_fail(CLI_USAGE, "%s must hold one line only", path);
        const cli_exit status = set_option(options, setting, line.text, path);
        if (status)
            return status;
    }
}

static cli_exit set_from_file(hbr_options *options, const hbr_option_info *setting,
                              const char *path)
{
    cli_lines lines = {.fd = open(path, O_RDONLY | O_CLOEXEC)};
    if (lines.fd < 0)
        return cli_fail(CLI_USAGE, "cannot open %s: %s", path, strerror(errno));
    const cli_exit status = set_lines(options, setting, &lines, path);
    close(lines.fd);
    cli_lines_release(&lines);
    return status;
}

static cli_exit set_from_variable(hbr_options *options, const hbr_option_info *setting,
                                  cli_form form)
{
    char name[CLI_NAME_SIZE];
    cli_form found = form;
    if (!cli_setting_format_name(setting, form, name) || cli_setting_find(name, &found) != setting)
        return CLI_DONE;
    char variable[sizeof "HBREST_" + CLI_NAME_SIZE];
    (void)snprintf(variable, sizeof variable, "HBREST_%s", name);
    for (char *next = variable; *next; next++)
        *next = (char)(*next == '-' ? '_' : toupper((unsigned char)*next));
    const char *value = getenv(variable);
    if (!value || !*value)
        return CLI_DONE;
    return form == CLI_FORM_FILE ? set_from_file(options, setting, value)
                                 : set_option(options, setting, value, variable);
}

static cli_exit apply_setting(const cli_invocation *invocation, hbr_options *options,
                              const hbr_option_info *setting)
{
    cli_exit status = CLI_DONE;
    bool is_on_command_line = false;
    for (size_t i = 0; i < invocation->parsed_option_count && !status; i++) {
        const cli_parsed_option *parsed_option = &invocation->parsed_options[i];
        if (parsed_option->setting != setting)
            continue;
        is_on_command_line = true;
        status = parsed_option->from_file
                     ? set_from_file(options, setting, parsed_option->values[0].data)
                     : set_option(options, setting, parsed_option->values[0].data, "");
    }
    if (is_on_command_line)
        return status;
    status = set_from_variable(options, setting, CLI_FORM_FILE);
    return status ? status : set_from_variable(options, setting, CLI_FORM_PLAIN);
}

cli_exit cli_settings_apply(const cli_invocation *invocation, hbr_options *options)
{
    cli_exit status = CLI_DONE;
    const hbr_option_info *setting = NULL;
    for (size_t i = 0; !status && (setting = hbr_option_at(i)); i++)
        status = apply_setting(invocation, options, setting);
    return status;
}
