/* hbrest cache create, info and inspect. */
#include "connect.h"
#include "print.h"

#include <hbrest/tables.h>

#include <stdio.h>

static cli_exit run_create(cli_invocation *invocation)
{
    int64_t max_ttl = 0;
    hbr_cache *cache = cli_get_cache(invocation);
    if (!cache || !cli_get_number(invocation, "max-ttl", 1, INT32_MAX, &max_ttl))
        return CLI_USAGE;
    const unsigned flags = cli_has_option(invocation, "strict") ? HBR_TABLE_STRICT : 0;
    hbr_error error;
    if (hbr_cache_create(cache, invocation->table, max_ttl, flags, &error) != HBR_OK)
        return cli_fail_call(&error);
    puts("OK");
    return CLI_DONE;
}

static cli_exit print_lines(hbr_reply *reply)
{
    const cli_exit status = cli_get_exit_status(hbr_reply_status(reply), hbr_reply_cause(reply));
    if (status)
        cli_fail(status, "%s", hbr_reply_text(reply));
    else
        cli_print_lines(reply);
    hbr_reply_free(reply);
    return status;
}

static cli_exit run_info(cli_invocation *invocation)
{
    hbr_cache *cache = cli_get_cache(invocation);
    return cache ? print_lines(hbr_cache_command(cache, invocation->table, "INFO")) : CLI_USAGE;
}

static cli_exit run_inspect(cli_invocation *invocation)
{
    hbr_cache *cache = cli_get_cache(invocation);
    return cache ? print_lines(hbr_cache_inspect(cache, invocation->table, invocation->args[0]))
                 : CLI_USAGE;
}

const cli_command cli_cache_commands[] = {
    {"cache create", "", "Create a cache table, with its namespace. It is harmless to repeat.",
     CLI_OPTIONS({"max-ttl", "SECONDS",
                  "Let no key live longer, so that compaction removes expired keys.", false},
                 {"strict", "",
                  "Record the table as strict. SET is a check-and-put on every table.", false}),
     0, 0, true, run_create},
    {"cache info", "", "Show the table's settings, the clock's offset and the last sweep.", NULL, 0,
     0, true, run_info},
    {"cache inspect", "KEY", "Show a key's header, decoded, and the cells of its row.", NULL, 1, 1,
     true, run_inspect},
    {0},
};
