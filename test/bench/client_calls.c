/* Client operations: @NAME ROW [VALUE], or @multiget ROW... */
#include "bench/worker.h"

#define COLUMN hbr_str("d:v")

static bool is_call(const bench_caller *caller, const char *name)
{
    return strcmp(caller->plan->argv[0] + 1, name) == 0;
}

static hbr_op *create_op(const bench_caller *caller)
{
    const char *table = caller->plan->table;
    const hbr_bytes row = caller->argv[1], value = caller->argv[caller->plan->argc - 1];
    if (is_call(caller, "get"))
        return hbr_op_get(table, row);
    if (is_call(caller, "multiget"))
        return hbr_op_multiget(table, caller->argv + 1, caller->plan->argc - 1);
    if (is_call(caller, "delete"))
        return hbr_op_delete(table, row);
    if (is_call(caller, "replace"))
        return hbr_op_replace(table, row, COLUMN, value);
    if (is_call(caller, "append"))
        return hbr_op_append(table, row, hbr_str("d:appended"), value);
    if (is_call(caller, "increment"))
        return hbr_op_increment(table, row, hbr_str("d:counter"), 1);
    hbr_op *put = hbr_op_put(table, row);
    hbr_op_cell(put, COLUMN, value);
    if (is_call(caller, "check-and-put"))
        hbr_op_if_equals(put, COLUMN, value);
    else if (!is_call(caller, "put"))
        exit_with_error("unknown call", caller->plan->argv[0]);
    return put;
}

static void check_row(const bench_plan *plan, hbr_bytes key, const hbr_row *row)
{
    const hbr_cell *cell = hbr_row_find(row, COLUMN);
    check_value(plan, key, cell ? cell->value : hbr_str(""));
}

static void check_op(const bench_caller *caller, hbr_op *op)
{
    if (hbr_op_status(op) != HBR_OK)
        exit_with_error(caller->plan->argv[0], hbr_op_error(op)->message);
    if (is_call(caller, "get"))
        check_row(caller->plan, caller->argv[1], hbr_op_row(op));
    for (size_t i = 1; is_call(caller, "multiget") && i < caller->plan->argc; i++)
        check_row(caller->plan, caller->argv[i], hbr_op_row_at(op, i - 1));
    hbr_op_free(op);
}

static void run_op(bench_caller *caller)
{
    hbr_op *op = create_op(caller);
    hbr_client_run(caller->plan->client, op);
    check_op(caller, op);
}

static void handle_op_completion(hbr_op *op, void *caller)
{
    check_op(caller, op);
    handle_call_completion(caller);
}

static bool submit_op(bench_caller *caller)
{
    hbr_op *op = create_op(caller);
    if (hbr_client_submit(caller->plan->client, op, handle_op_completion, caller) == HBR_OK)
        return true;
    if (hbr_op_error(op)->cause == HBR_CAUSE_QUEUE_FULL)
        hbr_op_free(op);
    else
        check_op(caller, op);
    return false;
}

static void dispatch_ops(const bench_plan *plan)
{
    while (hbr_client_dispatch(plan->client, -1))
        continue;
}

const bench_interface client_interface = {run_op, submit_op, dispatch_ops};
