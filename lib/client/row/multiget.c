/* Reading many rows with concurrent gets, which their batch queue merges into requests. */
#include "client/row/row.h"

enum {
    MAX_RUNNING_WEIGHT = 8192
};

typedef struct row_slot {
    hbr_bytes key;
    hbr_rowset *rowset;
    const hbr_row *row;
} row_slot;

typedef struct multiget_state {
    row_slot *slots;
    size_t slot_count, started_count;
} multiget_state;

static void release_rows(hbr_op *op)
{
    multiget_state *state = op->state;
    while (state->started_count) {
        row_slot *slot = &state->slots[--state->started_count];
        hbr_rowset_unref(slot->rowset);
        *slot = (row_slot){.key = slot->key};
    }
}

static hbr_task_done_fn handle_get;

/* Each get copies the columns, so it is created only when it can start. */
static void start_gets(hbr_op *op)
{
    multiget_state *state = op->state;
    const size_t max_running =
        8 + MAX_RUNNING_WEIGHT / (hbr_client_get_read_weight(op->client) + op->cell_count / 8);
    while (state->started_count < state->slot_count && op->task.children.count < max_running) {
        row_slot *slot = &state->slots[state->started_count++];
        hbr_op *get = hbr_op_get(op->table, slot->key);
        if (!get) {
            hbr_op_fail_as(op, &hbr_error_no_memory);
            return;
        }
        hbr_op_copy_selection(get, op);
        hbr_task_spawn(&op->task, hbr_op_bind(get, op->client), handle_get, slot);
    }
    if (!op->task.children.count)
        hbr_op_finish(op, HBR_OK);
}

static void handle_get(hbr_task *task, void *arg)
{
    hbr_op *op = hbr_op_from_task(task->parent), *get = hbr_op_from_task(task);
    row_slot *slot = arg;
    if (hbr_op_propagate_failure(op, get))
        return;
    slot->rowset = hbr_rowset_ref(get->rowset);
    slot->row = hbr_op_row(get);
    hbr_op_free(get);
    hbr_op_count_progress(op);
    start_gets(op);
}

static void start_multiget(hbr_op *op)
{
    release_rows(op);
    start_gets(op);
}

static const hbr_op_kind MULTIGET_KIND = {.name = "multiget",
                                          .accepts = HBR_ACCEPTS_COLUMNS | HBR_ACCEPTS_TIMES,
                                          .state_size = sizeof(multiget_state),
                                          .start = start_multiget,
                                          .release = release_rows};

hbr_op *hbr_op_multiget(const char *table, const hbr_bytes *rows, size_t count)
{
    hbr_op *op = hbr_op_new(&MULTIGET_KIND, table);
    if (count && !rows)
        hbr_op_invalidate(op, HBR_CAUSE_ARGUMENT, "rows is NULL, but count is %zu", count);
    if (!op || !count || !rows)
        return op;
    multiget_state *state = op->state;
    state->slots = hbr_arena_alloc(&op->arena, count * sizeof *state->slots);
    for (size_t i = 0; state->slots && i < count; i++) {
        state->slots[state->slot_count++] = (row_slot){.key = hbr_arena_copy(&op->arena, rows[i])};
        op->byte_count += rows[i].size;
    }
    return op;
}

const hbr_row *hbr_op_row_at(const hbr_op *op, size_t index)
{
    if (!op || op->kind != &MULTIGET_KIND || op->task.status != HBR_OK)
        return NULL;
    const multiget_state *state = op->state;
    return index < state->started_count ? state->slots[index].row : NULL;
}
