/* hbrest table. */
#include "connect.h"
#include "info.h"

#include <stdio.h>
#include <stdlib.h>

static const cli_info_layout LIST = {.list = true};

/* Reads FAMILY[,ATTRIBUTE=VALUE...], or the table's own ATTRIBUTE=VALUE. */
static cli_exit add_argument(const cli_invocation *invocation, hbr_op *op, const char *argument)
{
    if (argument[strcspn(argument, ",=")] == '=')
        return cli_add_attribute(invocation, op, NULL, argument);
    char *copy = strdup(argument);
    if (!copy)
        return cli_fail_memory();
    char *remaining = copy;
    const char *family = strsep(&remaining, ",");
    cli_exit status = CLI_DONE;
    hbr_op_family(op, family);
    while (remaining && !status)
        status = cli_add_attribute(invocation, op, family, strsep(&remaining, ","));
    free(copy);
    return status;
}

static cli_exit run_with_schema(const cli_invocation *invocation, hbr_op *op)
{
    cli_exit status = CLI_DONE;
    for (size_t i = 0; i < invocation->arg_count && !status; i++)
        status = add_argument(invocation, op, invocation->args[i].data);
    if (!status)
        return cli_run_admin(invocation, op, NULL);
    hbr_op_free(op);
    return status;
}

static cli_exit run_create(cli_invocation *invocation)
{
    return run_with_schema(invocation, hbr_op_table_create(invocation->table));
}

static cli_exit run_alter(cli_invocation *invocation)
{
    const bool drops_family = cli_has_option(invocation, "drop-family");
    if (!drops_family && !invocation->arg_count)
        return cli_fail_usage(invocation, "name a family or an attribute to change");
    if (drops_family && !cli_has_option(invocation, "yes"))
        return cli_fail_usage(invocation,
                              "dropping a family deletes its data; add --yes to do that");
    hbr_op *op = hbr_op_table_alter(invocation->table);
    const hbr_bytes *family = NULL;
    for (size_t i = 0; (family = cli_get_values(invocation, "drop-family", i)); i++)
        hbr_op_drop_family(op, strlen(family->data) == family->size ? family->data : "");
    return run_with_schema(invocation, op);
}

static cli_exit run_drop(cli_invocation *invocation)
{
    if (!cli_has_option(invocation, "yes"))
        return cli_fail_usage(invocation,
                              "dropping table '%s' deletes its data; add --yes to do that",
                              invocation->table);
    return cli_run_admin(invocation, hbr_op_table_drop(invocation->table), NULL);
}

static cli_exit run_exists(cli_invocation *invocation)
{
    hbr_client *client = cli_get_client(invocation);
    if (!client)
        return CLI_USAGE;
    hbr_op *op = hbr_op_table_exists(invocation->table);
    const char *result = hbr_client_run(client, op) == HBR_OK ? "true" : "false";
    const cli_exit status = cli_fail_call(hbr_op_error(op));
    if (!status)
        printf(cli_has_option(invocation, "json") ? "{\"exists\":%s}\n" : "%s\n", result);
    hbr_op_free(op);
    return status;
}

static cli_exit run_describe(cli_invocation *invocation)
{
    return cli_run_admin(invocation, hbr_op_table_describe(invocation->table),
                         &(cli_info_layout){.parts = "families"});
}

static cli_exit run_regions(cli_invocation *invocation)
{
    return cli_run_admin(invocation, hbr_op_table_regions(invocation->table), &LIST);
}

static cli_exit run_list(cli_invocation *invocation)
{
    return cli_run_admin(invocation,
                         hbr_op_table_list(invocation->arg_count ? invocation->args[0].data : NULL),
                         &LIST);
}

static cli_exit run_check_search(cli_invocation *invocation)
{
    const cli_exit status =
        cli_run_admin(invocation, hbr_op_table_check_search(invocation->table), &LIST);
    if (!status && !cli_has_option(invocation, "json"))
        puts("OK");
    return status;
}

const cli_command cli_table_commands[] = {
    {"table create", "FAMILY[,ATTRIBUTE=VALUE...]... [ATTRIBUTE=VALUE...]",
     "Create a table, unless it exists. An attribute on its own is the table's.", NULL, 1,
     CLI_UNLIMITED_ARGS, true, run_create},
    {"table alter", "[FAMILY[,ATTRIBUTE=VALUE...]...] [ATTRIBUTE=VALUE...]",
     "Add or change families and attributes, and keep the rest. An empty value is the default.",
     CLI_OPTIONS({"drop-family", "FAMILY", "Remove a family with its data. Needs --yes.", true}), 0,
     CLI_UNLIMITED_ARGS, true, run_alter},
    {"table drop", "", "Drop a table with its data. Needs --yes.", NULL, 0, 0, true, run_drop},
    {"table exists", "", "Print true or false.", NULL, 0, 0, true, run_exists},
    {"table describe", "", "Show a table's attributes and families.", NULL, 0, 0, true,
     run_describe},
    {"table regions", "", "Show a table's regions.", NULL, 0, 0, true, run_regions},
    {"table check-search", "", "Show what in a table breaks the rules of a Search index.", NULL, 0,
     0, true, run_check_search},
    {"table list", "[NAMESPACE]", "List all tables, or those of a namespace.", NULL, 0, 1, false,
     run_list},
    {0},
};
