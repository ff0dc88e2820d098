/* hbrest cache sweep and alive. */
#include "connect.h"
#include "escape.h"
#include "progress.h"

#include <inttypes.h>
#include <stdio.h>

static bool handle_progress(const hbr_sweep_counts *counts, void *arg)
{
    (void)arg;
    cli_show_progress("removed %" PRIu64 " keys and %" PRIu64 " fields",
                      counts->expired + counts->deleted, counts->fields);
    return !cli_should_stop();
}

static cli_exit run_sweep(cli_invocation *invocation)
{
    int64_t grace = -1;
    hbr_cache *cache = cli_get_cache(invocation);
    if (!cache || !cli_get_number(invocation, "grace", 0, INT32_MAX, &grace))
        return CLI_USAGE;
    hbr_sweep_counts counts;
    hbr_error error;
    const hbr_status status =
        hbr_cache_sweep(cache, invocation->table, grace < 0 ? HBR_DEFAULT_GRACE : grace * 1000,
                        handle_progress, NULL, &counts, &error);
    cli_clear_progress();
    if (!status || counts.expired || counts.deleted || counts.fields)
        printf("expired_keys:%" PRIu64 "\ndeleted_keys:%" PRIu64 "\nfields:%" PRIu64
               "\nskipped_rows:%" PRIu64 "\n",
               counts.expired, counts.deleted, counts.fields, counts.skipped);
    return status ? cli_fail_call(&error) : CLI_DONE;
}

static cli_exit run_alive(cli_invocation *invocation)
{
    hbr_cache *cache = cli_get_cache(invocation);
    if (!cache)
        return CLI_USAGE;
    size_t count = invocation->arg_count;
    hbr_error error;
    if (hbr_cache_filter_alive(cache, invocation->table, invocation->args, &count, &error) !=
        HBR_OK)
        return cli_fail_call(&error);
    for (size_t i = 0; i < count; i++) {
        cli_print_escaped(stdout, invocation->args[i]);
        putchar('\n');
    }
    return CLI_DONE;
}

const cli_command cli_sweep_commands[] = {
    {"cache sweep", "", "Remove expired and deleted keys from storage, at full speed.",
     CLI_OPTIONS({"grace", "SECONDS",
                  "Leave what expired or was deleted less long ago. Default: 1800.", false}),
     0, 0, true, run_sweep},
    {"cache alive", "KEY...", "Print those of the keys, such as a search's hits, that exist.", NULL,
     1, CLI_UNLIMITED_ARGS, true, run_alive},
    {0},
};
