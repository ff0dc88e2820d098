/*
 * Copies a manual from stdin to stdout, and writes a table between each line that holds
 * "BEGIN TABLE name" and the next that holds "END TABLE". Usage: fill-tables markdown|roff
 */
#include "reference.h"

#include <stdlib.h>

static void print_cell(const char *text, bool code)
{
    for (; *text; text++) {
        if (*text == '|' || (!code && strchr("\\*<[", *text)))
            putchar('\\');
        putchar(*text);
    }
}

static void print_markdown_entry(const char *term, const char *help, bool nested)
{
    printf("| %s`", nested ? "&emsp;" : "");
    print_cell(term, true);
    printf("` | ");
    print_cell(help, false);
    puts(" |");
}

static void print_roff_line(const char *prefix, const char *text, const char *suffix)
{
    printf("%s", prefix);
    for (; *text; text++) {
        if (*text == '\\' || *text == '-')
            printf("\\%c", *text == '-' ? '-' : 'e');
        else
            putchar(*text);
    }
    puts(suffix);
}

static void print_roff_entry(const char *term, const char *help, bool nested)
{
    print_roff_line(nested ? ".RS\n.TP\n\\fB" : ".TP\n\\fB", term, "\\fR");
    print_roff_line("\\&", help, nested ? "\n.RE" : "");
}

/* Lists all cache commands, or the group that `line` names, as in "TABLE cache @hash". */
static bool print_cache_commands(const char *line, cli_entry_fn *entry)
{
    char group[32];
    const bool has_group = sscanf(line, "%*[^@]%31s", group) == 1;
    return cli_list_cache_commands(entry, has_group ? group : NULL) != 0;
}

/* Prints the options under their library names. */
static void print_library_options(void)
{
    puts("| Name | Kind | Default | Meaning |\n| --- | --- | --- | --- |");
    const hbr_option_info *option = NULL;
    for (size_t i = 0; (option = hbr_option_at(i)); i++) {
        printf("| `%s` | %s%s |", option->name, option->kind, option->secret ? ", secret" : "");
        if (option->fallback)
            printf(" `%s`", option->fallback);
        printf(" | ");
        print_cell(option->help, false);
        puts(" |");
    }
}

static bool print_table(const char *line, cli_entry_fn *entry)
{
    if (strstr(line, "TABLE library")) {
        print_library_options();
        return true;
    }
    if (entry == print_markdown_entry)
        puts("| Name | Meaning |\n| --- | --- |");
    if (strstr(line, "TABLE options"))
        cli_list_general_options(entry);
    else if (strstr(line, "TABLE settings"))
        cli_list_settings(entry);
    else if (strstr(line, "TABLE subcommands"))
        cli_list_subcommands(entry, NULL, true);
    else
        return strstr(line, "TABLE cache") && print_cache_commands(line, entry);
    return true;
}

int main(int argc, char **argv)
{
    cli_entry_fn *entry =
        argc > 1 && strcmp(argv[1], "roff") == 0 ? print_roff_entry : print_markdown_entry;
    char *line = NULL;
    size_t capacity = 0;
    bool in_table = false;
    bool is_known_table = true;
    while (is_known_table && getline(&line, &capacity, stdin) > 0) {
        in_table = in_table && !strstr(line, "END TABLE");
        if (in_table)
            continue;
        printf("%s", line);
        in_table = strstr(line, "BEGIN TABLE") != NULL;
        is_known_table = !in_table || print_table(line, entry);
    }
    free(line);
    if (in_table)
        return (int)cli_fail(CLI_REFUSED, "a table is unknown or has no end");
    return (int)cli_finish_output(CLI_DONE);
}
