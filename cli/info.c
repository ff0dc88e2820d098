/* Attribute parsing and description printing for the administrative subcommands. */
#include "info.h"

#include "connect.h"
#include "escape.h"
#include "json.h"

#include <stdlib.h>

static hbr_bytes get_name(const hbr_info *info, const char *fallback)
{
    const hbr_bytes name = hbr_info_name(info);
    return name.size || !fallback ? name : hbr_str(fallback);
}

static void print_line(const hbr_info *info, const char *name, int indent)
{
    size_t count = 0;
    const hbr_attribute *attributes = hbr_info_attributes(info, &count);
    printf("%*s", indent, "");
    cli_print_escaped(stdout, get_name(info, name));
    for (size_t i = 0; i < count; i++) {
        putchar('\t');
        cli_print_escaped(stdout, hbr_str(attributes[i].name));
        putchar('=');
        cli_print_escaped(stdout, attributes[i].value);
    }
    putchar('\n');
}

static void print_text(const hbr_info *info, const cli_info_layout *layout)
{
    print_line(info, layout->name, 0);
    for (size_t i = 0; layout->parts && i < hbr_info_count(info); i++) {
        const hbr_info *part = hbr_info_part(info, i);
        print_line(part, NULL, 2);
        for (size_t j = 0; layout->subparts && j < hbr_info_count(part); j++)
            print_line(hbr_info_part(part, j), NULL, 4);
    }
}

/* Prints a JSON object without its closing brace. */
static void begin_object(const hbr_info *info, const char *name, bool is_first)
{
    size_t count = 0;
    const hbr_attribute *attributes = hbr_info_attributes(info, &count);
    printf(is_first ? "{" : ",{");
    cli_print_json_member("name", get_name(info, name));
    printf(",\"attributes\":{");
    for (size_t i = 0; i < count; i++) {
        if (i)
            putchar(',');
        cli_print_json_member(attributes[i].name, attributes[i].value);
    }
    putchar('}');
}

static void print_json_part(const hbr_info *part, const char *subparts, bool is_first)
{
    begin_object(part, NULL, is_first);
    if (subparts) {
        printf(",\"%s\":[", subparts);
        for (size_t i = 0; i < hbr_info_count(part); i++) {
            begin_object(hbr_info_part(part, i), NULL, i == 0);
            putchar('}');
        }
        putchar(']');
    }
    putchar('}');
}

static void print_json(const hbr_info *info, const cli_info_layout *layout)
{
    begin_object(info, layout->name, true);
    if (layout->parts) {
        printf(",\"%s\":[", layout->parts);
        for (size_t i = 0; i < hbr_info_count(info); i++)
            print_json_part(hbr_info_part(info, i), layout->subparts, i == 0);
        putchar(']');
    }
    puts("}");
}

static void print_info(const hbr_info *info, const cli_info_layout *layout, bool json)
{
    void (*print)(const hbr_info *, const cli_info_layout *) = json ? print_json : print_text;
    if (!layout->list)
        print(info, layout);
    for (size_t i = 0; layout->list && i < hbr_info_count(info); i++)
        print(hbr_info_part(info, i), layout);
}

cli_exit cli_run_admin(const cli_invocation *invocation, hbr_op *op, const cli_info_layout *layout)
{
    hbr_client *client = cli_validate_text_args(invocation) ? cli_get_client(invocation) : NULL;
    cli_exit result = CLI_USAGE;
    if (client) {
        const hbr_status status = hbr_client_run(client, op);
        result = cli_get_exit_status(status, hbr_op_error(op)->cause);
        if (status != HBR_OK && status != HBR_CONDITION_FAILED)
            cli_fail_call(hbr_op_error(op));
        else if (layout)
            print_info(hbr_op_info(op), layout, cli_has_option(invocation, "json"));
        else
            puts(cli_has_option(invocation, "json") ? "{\"ok\":true}" : "OK");
    }
    hbr_op_free(op);
    return result;
}

bool cli_validate_text_args(const cli_invocation *invocation)
{
    for (size_t i = 0; i < invocation->arg_count; i++) {
        if (strlen(invocation->args[i].data) != invocation->args[i].size) {
            cli_fail_usage(invocation, "a name or an attribute cannot hold the byte 00");
            return false;
        }
    }
    return true;
}

cli_exit cli_add_attribute(const cli_invocation *invocation, hbr_op *op, const char *family,
                           const char *text)
{
    const char *equals = strchr(text, '=');
    if (!equals)
        return cli_fail_usage(invocation, "'%s' is not ATTRIBUTE=VALUE", text);
    char *name = strndup(text, (size_t)(equals - text));
    if (!name)
        return cli_fail_memory();
    if (family)
        hbr_op_family_attribute(op, family, name, equals + 1);
    else
        hbr_op_attribute(op, name, equals + 1);
    free(name);
    return CLI_DONE;
}
