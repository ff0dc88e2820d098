/* hbrest namespace, version and status. */
#include "info.h"

#include <stdio.h>

static cli_exit run_with_attributes(const cli_invocation *invocation, hbr_op *op)
{
    cli_exit status = CLI_DONE;
    for (size_t i = 1; i < invocation->arg_count && !status; i++)
        status = cli_add_attribute(invocation, op, NULL, invocation->args[i].data);
    if (!status)
        return cli_run_admin(invocation, op, NULL);
    hbr_op_free(op);
    return status;
}

static cli_exit run_create(cli_invocation *invocation)
{
    return run_with_attributes(invocation, hbr_op_namespace_create(invocation->args[0].data));
}

static cli_exit run_alter(cli_invocation *invocation)
{
    return run_with_attributes(invocation, hbr_op_namespace_alter(invocation->args[0].data));
}

static cli_exit run_drop(cli_invocation *invocation)
{
    return cli_run_admin(invocation, hbr_op_namespace_drop(invocation->args[0].data), NULL);
}

static cli_exit run_describe(cli_invocation *invocation)
{
    return cli_run_admin(invocation, hbr_op_namespace_describe(invocation->args[0].data),
                         &(cli_info_layout){0});
}

static cli_exit run_list(cli_invocation *invocation)
{
    return cli_run_admin(invocation, hbr_op_namespace_list(), &(cli_info_layout){.list = true});
}

static cli_exit run_version(cli_invocation *invocation)
{
    printf(cli_has_option(invocation, "json")
               ? "{\"name\":\"hbrest\",\"attributes\":{\"Version\":\"%s\"}}\n"
               : "hbrest\tVersion=%s\n",
           hbr_version());
    const cli_exit status =
        cli_run_admin(invocation, hbr_op_gateway_version(), &(cli_info_layout){.name = "gateway"});
    return status ? status
                  : cli_run_admin(invocation, hbr_op_cluster_version(),
                                  &(cli_info_layout){.name = "cluster"});
}

static cli_exit run_status(cli_invocation *invocation)
{
    const cli_info_layout layout = {.name = "cluster",
                                    .parts = "servers",
                                    .subparts =
                                        cli_has_option(invocation, "regions") ? "regions" : NULL};
    return cli_run_admin(invocation, hbr_op_cluster_status(), &layout);
}

const cli_command cli_cluster_commands[] = {
    {"namespace list", "", "List the namespaces.", NULL, 0, 0, false, run_list},
    {"namespace create", "NAME [ATTRIBUTE=VALUE...]", "Create a namespace.", NULL, 1,
     CLI_UNLIMITED_ARGS, false, run_create},
    {"namespace alter", "NAME ATTRIBUTE=VALUE...",
     "Change a namespace's attributes, and keep the rest. An empty value removes one.", NULL, 2,
     CLI_UNLIMITED_ARGS, false, run_alter},
    {"namespace describe", "NAME", "Show a namespace's attributes.", NULL, 1, 1, false,
     run_describe},
    {"namespace drop", "NAME", "Drop a namespace that has no tables.", NULL, 1, 1, false, run_drop},
    {"version", "", "Show the versions of hbrest, a gateway and HBase.", NULL, 0, 0, false,
     run_version},
    {"status", "", "Show the cluster's load and its region servers.",
     CLI_OPTIONS({"regions", "", "Show each server's regions too.", false}), 0, 0, false,
     run_status},
    {0},
};
