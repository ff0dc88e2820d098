/* hbrest row get, put, delete, delete-version, replace, incr, append and load. */
#include "cells.h"
#include "connect.h"
#include "row_load.h"
#include "times.h"

#include <inttypes.h>
#include <stdio.h>

#define IF_OPTION {"if", "COLUMN VALUE", "Only if the column's newest value is VALUE.", false}
#define IF_ABSENT_OPTION {"if-absent", "COLUMN", "Only if the column has no cell.", false}

static void add_conditions(const cli_invocation *invocation, hbr_op *op)
{
    const hbr_bytes *values = NULL;
    for (size_t i = 0; (values = cli_get_values(invocation, "if", i)); i++)
        hbr_op_if_equals(op, values[0], values[1]);
    for (size_t i = 0; (values = cli_get_values(invocation, "if-absent", i)); i++)
        hbr_op_if_absent(op, values[0]);
}

static void add_columns(const cli_invocation *invocation, hbr_op *op)
{
    for (size_t i = 1; i < invocation->arg_count; i++)
        hbr_op_column(op, invocation->args[i]);
}

static void print_cells(const cli_invocation *invocation, const hbr_op *op)
{
    cli_print_row(hbr_op_row(op), cli_has_option(invocation, "json"));
}

static void print_counter(const cli_invocation *invocation, const hbr_op *op)
{
    printf(cli_has_option(invocation, "json") ? "{\"value\":%" PRId64 "}\n" : "%" PRId64 "\n",
           hbr_op_counter(op));
}

/*
 * Adds the --if conditions to `op`, runs it, prints its result with `print` if set, and frees it.
 */
static cli_exit run_op(const cli_invocation *invocation, hbr_op *op,
                       void (*print)(const cli_invocation *invocation, const hbr_op *op))
{
    hbr_client *client = cli_get_client(invocation);
    cli_exit status = CLI_USAGE;
    add_conditions(invocation, op);
    if (client && hbr_client_run(client, op) == HBR_OK && print)
        print(invocation, op);
    if (client)
        status = cli_fail_call(hbr_op_error(op));
    hbr_op_free(op);
    return status;
}

static bool read_time(const cli_invocation *invocation, const char *name, int64_t *timestamp)
{
    return cli_get_number(invocation, name, 0, HBR_LATEST, timestamp);
}

static cli_exit run_get(cli_invocation *invocation)
{
    cli_times times;
    if (!cli_read_times(invocation, &times))
        return CLI_USAGE;
    hbr_op *op = hbr_op_get(invocation->table, invocation->args[0]);
    add_columns(invocation, op);
    hbr_op_versions(op, times.versions);
    hbr_op_time_range(op, times.from, times.before);
    return run_op(invocation, op, print_cells);
}

static cli_exit run_put(cli_invocation *invocation)
{
    int64_t timestamp = HBR_LATEST;
    if (invocation->arg_count % 2 == 0)
        return cli_fail_usage(invocation, "the last column has no value");
    if (!read_time(invocation, "ts", &timestamp))
        return CLI_USAGE;
    hbr_op *op = hbr_op_put(invocation->table, invocation->args[0]);
    for (size_t i = 1; i < invocation->arg_count; i += 2)
        hbr_op_cell_at(op, invocation->args[i], invocation->args[i + 1], timestamp);
    return run_op(invocation, op, NULL);
}

static cli_exit run_delete(cli_invocation *invocation)
{
    int64_t up_to = HBR_LATEST;
    if (!read_time(invocation, "up-to", &up_to))
        return CLI_USAGE;
    hbr_op *op = hbr_op_delete(invocation->table, invocation->args[0]);
    add_columns(invocation, op);
    hbr_op_up_to(op, up_to);
    return run_op(invocation, op, NULL);
}

static cli_exit run_delete_version(cli_invocation *invocation)
{
    int64_t timestamp = HBR_LATEST;
    if (!read_time(invocation, "ts", &timestamp))
        return CLI_USAGE;
    return run_op(invocation,
                  hbr_op_delete_version(invocation->table, invocation->args[0], invocation->args[1],
                                        timestamp),
                  NULL);
}

static cli_exit run_replace(cli_invocation *invocation)
{
    return run_op(invocation,
                  hbr_op_replace(invocation->table, invocation->args[0], invocation->args[1],
                                 invocation->args[2]),
                  NULL);
}

static cli_exit run_incr(cli_invocation *invocation)
{
    int64_t amount = 0;
    if (!cli_parse_number(invocation->args[2], &amount))
        return cli_fail_usage(invocation, "the amount must be a whole number that fits in 64 bits");
    return run_op(
        invocation,
        hbr_op_increment(invocation->table, invocation->args[0], invocation->args[1], amount),
        print_counter);
}

static cli_exit run_append(cli_invocation *invocation)
{
    return run_op(invocation,
                  hbr_op_append(invocation->table, invocation->args[0], invocation->args[1],
                                invocation->args[2]),
                  print_cells);
}

const cli_command cli_row_commands[] = {
    {"row get", "ROW [COLUMN...]", "Print the cells of a row, or of some columns and families.",
     CLI_OPTIONS(CLI_TIME_OPTIONS), 1, CLI_UNLIMITED_ARGS, true, run_get},
    {"row put", "ROW COLUMN VALUE [COLUMN VALUE...]", "Write cells to a row, atomically.",
     CLI_OPTIONS({"ts", "TS", "Their timestamp, in place of the server's time.", false}, IF_OPTION,
                 IF_ABSENT_OPTION),
     3, CLI_UNLIMITED_ARGS, true, run_put},
    {"row delete", "ROW [COLUMN...]",
     "Delete every version in a row, or in some columns and families.",
     CLI_OPTIONS({"up-to", "TS", "Spare the versions that are newer than this time.", false},
                 IF_OPTION, IF_ABSENT_OPTION),
     1, CLI_UNLIMITED_ARGS, true, run_delete},
    {"row delete-version", "ROW COLUMN",
     "Delete the newest version of a column. An older value may then show again.",
     CLI_OPTIONS({"ts", "TS", "Delete the version of this time instead.", false}, IF_OPTION,
                 IF_ABSENT_OPTION),
     2, 2, true, run_delete_version},
    {"row replace", "ROW COLUMN VALUE", "Write a cell and remove all older versions.",
     CLI_OPTIONS(IF_OPTION, IF_ABSENT_OPTION), 3, 3, true, run_replace},
    {"row incr", "ROW COLUMN AMOUNT", "Add to an 8-byte counter and print the sum.", NULL, 3, 3,
     true, run_incr},
    {"row append", "ROW COLUMN VALUE", "Add bytes to the end of a cell and print the cell.", NULL,
     3, 3, true, run_append},
    {"row load", "", "Write the cells on standard input, as row get and row scan print them.", NULL,
     0, 0, true, cli_run_row_load},
    {0},
};
