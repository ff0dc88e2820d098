/* hbrest row scan. */
#include "cells.h"
#include "connect.h"
#include "times.h"

static hbr_bytes get_key_option(const cli_invocation *invocation, const char *name)
{
    const hbr_bytes *values = cli_get_values(invocation, name, 0);
    return values ? values[0] : hbr_str("");
}

/* Warns of an empty range, which usually means that --reverse was given a forward scan's bounds. */
static void warn_if_range_is_empty(const cli_invocation *invocation)
{
    const hbr_bytes start = get_key_option(invocation, "start"),
                    stop = get_key_option(invocation, "stop");
    const bool reverse = cli_has_option(invocation, "reverse");
    const int order =
        memcmp(start.data, stop.data, start.size < stop.size ? start.size : stop.size);
    const bool is_ascending = order ? order < 0 : start.size < stop.size;
    if (start.size && stop.size && is_ascending == reverse)
        cli_fail(CLI_DONE, "the range is empty: --start must be %s --stop",
                 reverse ? "above, since --reverse reads down from it to" : "below");
}

static bool add_filters(const cli_invocation *invocation, hbr_scan *scan)
{
    const hbr_bytes *values = NULL;
    for (size_t i = 0; (values = cli_get_values(invocation, "filter", i)); i++) {
        hbr_filter *filter = hbr_filter_parse(values[0]);
        const hbr_error *error = hbr_filter_error(filter);
        const bool valid = !error || error->status != HBR_REFUSED;
        if (!valid)
            cli_fail_usage(invocation, "--filter: %s", error->message);
        hbr_scan_filter(scan, filter);
        if (!valid)
            return false;
    }
    return true;
}

static bool configure_scan(const cli_invocation *invocation, hbr_scan *scan)
{
    cli_times times;
    int64_t limit = INT64_MAX, batch = 0;
    if (!cli_read_times(invocation, &times) ||
        !cli_get_number(invocation, "limit", 0, INT64_MAX, &limit) ||
        !cli_get_number(invocation, "batch", 1, INT32_MAX, &batch))
        return false;
    hbr_scan_range(scan, get_key_option(invocation, "start"), get_key_option(invocation, "stop"));
    hbr_scan_prefix(scan, get_key_option(invocation, "prefix"));
    hbr_scan_versions(scan, times.versions);
    hbr_scan_time_range(scan, times.from, times.before);
    hbr_scan_limit(scan, limit);
    if (batch)
        hbr_scan_batch(scan, (int32_t)batch);
    if (cli_has_option(invocation, "reverse"))
        hbr_scan_reverse(scan);
    const hbr_bytes *values = NULL;
    for (size_t i = 0; (values = cli_get_values(invocation, "column", i)); i++)
        hbr_scan_column(scan, values[0]);
    return add_filters(invocation, scan);
}

static cli_exit print_rows(const cli_invocation *invocation, hbr_scan *scan)
{
    const bool json = cli_has_option(invocation, "json");
    warn_if_range_is_empty(invocation);
    for (const hbr_row *row; !cli_should_stop() && hbr_scan_next(scan, &row) == HBR_OK;)
        cli_print_row(row, json);
    return cli_fail_call(hbr_scan_error(scan));
}

static cli_exit run_scan(cli_invocation *invocation)
{
    hbr_client *client = cli_get_client(invocation);
    if (!client)
        return CLI_USAGE;
    hbr_scan *scan = hbr_scan_new(client, invocation->table);
    const cli_exit status =
        configure_scan(invocation, scan) ? print_rows(invocation, scan) : CLI_USAGE;
    hbr_scan_free(scan);
    return status;
}

const cli_command cli_scan_commands[] = {
    {"row scan", "", "Print the cells of many rows, in key order.",
     CLI_OPTIONS({"start", "ROW", "Begin at this key; with --reverse, the highest.", false},
                 {"stop", "ROW", "End just before this key.", false},
                 {"prefix", "P", "Only keys that start with P.", false},
                 {"column", "C", "Only this column or family.", true}, CLI_TIME_OPTIONS,
                 {"limit", "ROWS", "Print at most this many rows.", false},
                 {"batch", "CELLS", "Ask for about this many cells a request.", false},
                 {"reverse", "", "Read from the highest key down.", false},
                 {"filter", "F", "Only what passes F, in HBase shell's filter language.", true}),
     0, 0, true, run_scan},
    {0},
};
