#include "cache/hbase/table/await.h"

typedef struct await_state {
    hbr_hbase_backend *hbase;
    hbr_op *op;
    hbr_table *table;
    hbr_table_waiter waiter;
} await_state;

static void handle_table(hbr_table_waiter *waiter, const hbr_error *failure)
{
    hbr_op *op = HBR_CONTAINER_OF(waiter, await_state, waiter)->op;
    if (failure)
        hbr_op_fail_as(op, failure);
    else
        hbr_op_finish(op, HBR_OK);
}

static void start_wait(hbr_op *op)
{
    await_state *state = op->state;
    hbr_error failure;
    state->table = hbr_hbase_get_table(state->hbase, op->table, &failure);
    if (!state->table)
        handle_table(&state->waiter, &failure);
    else if (hbr_table_await(state->table, &state->waiter))
        handle_table(&state->waiter, NULL);
}

static void stop_wait(hbr_op *op)
{
    await_state *state = op->state;
    hbr_list_remove(&state->waiter.link);
}

static void explain_wait(const hbr_op *op, hbr_error *error)
{
    hbr_table_explain(hbr_await_get_table(op), error);
}

hbr_op *hbr_op_await_table(hbr_hbase_backend *hbase, const char *name)
{
    static const hbr_op_kind kind = {.name = "wait for a table",
                                     .state_size = sizeof(await_state),
                                     .start = start_wait,
                                     .stop = stop_wait,
                                     .explain = explain_wait};
    hbr_op *op = hbr_op_new(&kind, name);
    if (op)
        *(await_state *)op->state =
            (await_state){.hbase = hbase, .op = op, .waiter.done = handle_table};
    return op;
}

hbr_table *hbr_await_get_table(const hbr_op *await)
{
    const await_state *state = await->state;
    return state->table;
}
