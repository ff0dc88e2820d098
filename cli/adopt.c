/* hbrest cache adopt. */
#include "connect.h"
#include "progress.h"

#include <inttypes.h>
#include <stdio.h>

static bool handle_progress(const hbr_adopt_counts *counts, void *arg)
{
    (void)arg;
    if (counts->confirmed)
        cli_show_progress("confirmed %" PRIu64 " of %" PRIu64 " rows", counts->confirmed,
                          counts->rows);
    else if (counts->written)
        cli_show_progress("adopted %" PRIu64 " of %" PRIu64 " rows",
                          counts->resumed + counts->written, counts->rows);
    else
        cli_show_progress("checked %" PRIu64 " rows", counts->rows);
    return !cli_should_stop();
}

static void print_summary(const cli_invocation *invocation, const hbr_adopt_counts *counts)
{
    if (cli_has_option(invocation, "json")) {
        printf("{\"rows\":%" PRIu64 ",\"fields\":%" PRIu64 ",\"resumed\":%" PRIu64
               ",\"written\":%" PRIu64 ",\"was_cache\":%s}\n",
               counts->rows, counts->fields, counts->resumed, counts->written,
               counts->was_cache ? "true" : "false");
        return;
    }
    if (counts->was_cache) {
        puts("the table is a cache already");
        return;
    }
    printf("%s %" PRIu64 " rows with %" PRIu64 " fields",
           cli_has_option(invocation, "dry-run") ? "would adopt" : "adopted", counts->rows,
           counts->fields);
    if (counts->resumed)
        printf(", %" PRIu64 " of the rows in an earlier run", counts->resumed);
    putchar('\n');
}

static cli_exit run_adopt(cli_invocation *invocation)
{
    const hbr_bytes *family = cli_get_values(invocation, "family", 0);
    if (!family || strlen(family->data) != family->size)
        return cli_fail_usage(invocation, "name the family that holds the rows, with --family");
    hbr_cache *cache = cli_get_cache(invocation);
    if (!cache)
        return CLI_USAGE;
    const unsigned flags = (cli_has_option(invocation, "strict") ? HBR_TABLE_STRICT : 0U) |
                           (cli_has_option(invocation, "dry-run") ? HBR_TABLE_DRY_RUN : 0U);
    hbr_adopt_counts counts;
    hbr_error error;
    if (hbr_cache_adopt(cache, invocation->table, family->data, flags, handle_progress, NULL,
                        &counts, &error) != HBR_OK)
        return cli_fail_call(&error);
    cli_clear_progress();
    print_summary(invocation, &counts);
    return CLI_DONE;
}

const cli_command cli_adopt_commands[] = {
    {"cache adopt", "",
     "Make an existing table a cache: each row becomes a hash. Repeat it after an interruption.",
     CLI_OPTIONS({"family", "FAMILY", "The family whose columns become fields. Required.", false},
                 {"dry-run", "", "Check and count the rows, but change nothing.", false},
                 {"strict", "",
                  "Record the table as strict. SET is a check-and-put on every table.", false}),
     0, 0, true, run_adopt},
    {0},
};
