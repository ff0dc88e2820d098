/*
 * hbr_op_batch. Its members form one chain for each row. A chain runs one member at a time, as a
 * child of the batch, and chains run concurrently up to a total weight.
 */
#include "client/row/row.h"

/* Mergeable members need high concurrency to fill requests. Each other one takes a connection. */
enum {
    MAX_RUNNING_WEIGHT = 8192,
    UNMERGED_WEIGHT = 256,
    BYTES_PER_WEIGHT = 2048
};

typedef struct batch_member {
    hbr_op *op;
    struct batch_member *next;            /* In its chain. */
    struct batch_member *previous_delete; /* The last delete before it in its chain. */
    int64_t *tombstones;                  /* For hbr_op_new_put_above, or NULL if not needed. */
    size_t weight;                        /* While it runs. */
    bool has_outcome;
} batch_member;

typedef struct row_chain {
    hbr_map_entry map_entry;
    struct row_chain *next;
    batch_member *first, *last, *last_delete;
    bool has_hidden_write; /* One of its deletes would hide a later write, so it is refused. */
} row_chain;

typedef struct batch_state {
    hbr_buffer members; /* An array of pointers, in the order of hbr_op_batch_take. */
    hbr_map by_row;
    row_chain *first, *last, *next_to_start;
    size_t running_weight;
} batch_state;

static batch_member *get_member(const hbr_op *batch, size_t index)
{
    const batch_state *state = batch->state;
    return ((batch_member *const *)(const void *)state->members.data)[index];
}

/* Running. */

static size_t get_weight(const hbr_client *client, const hbr_op *op)
{
    const size_t size_weight = op->byte_count / BYTES_PER_WEIGHT;
    if (!op->kind->is_mergeable || op->is_conditional)
        return size_weight + UNMERGED_WEIGHT;
    return size_weight + (op->kind->is_write ? 1 : hbr_client_get_read_weight(client));
}

/* Sets the outcome of `first` and of the rest of its chain. */
static void skip_members(batch_member *first, const hbr_error *error)
{
    for (batch_member *member = first; member; member = member->next) {
        hbr_op_set_outcome(member->op, error);
        member->has_outcome = true;
    }
}

/* Records the outcome of an ended `child` and detaches it, so that its member outlives the run. */
static void collect_child(hbr_op *batch, hbr_task *child)
{
    batch_state *state = batch->state;
    batch_member *member = child->arg;
    batch->task.wrote |= hbr_task_may_have_written(child);
    state->running_weight -= member->weight;
    member->has_outcome = true;
    hbr_list_remove(&child->sibling);
    if (child != &member->op->task) {
        hbr_op_set_outcome(member->op, hbr_task_get_error(child));
        hbr_task_free(child);
    }
}

static hbr_task_done_fn handle_child;

static void start_member(hbr_op *batch, batch_member *member)
{
    batch_state *state = batch->state;
    hbr_op *child =
        member->tombstones ? hbr_op_new_put_above(member->op, member->tombstones) : member->op;
    if (!child) {
        skip_members(member, &hbr_error_no_memory);
        return;
    }
    member->weight = get_weight(batch->client, member->op);
    state->running_weight += member->weight;
    hbr_task_spawn(&batch->task, hbr_op_bind(child, batch->client), handle_child, member);
}

static void finish_batch(hbr_op *batch)
{
    const size_t count = hbr_op_batch_size(batch);
    const hbr_error *first_error = NULL;
    size_t failure_count = 0;
    hbr_status status = HBR_OK;
    for (size_t i = count; i--;) {
        const hbr_op *op = get_member(batch, i)->op;
        if (hbr_is_failure(op->task.status)) {
            first_error = hbr_op_error(op);
            failure_count++;
        } else if (op->task.status == HBR_CONDITION_FAILED) {
            status = op->task.status;
        }
    }
    if (first_error)
        hbr_op_fail(batch, first_error->status, first_error->cause,
                    "%zu of the batch's %zu operations failed; the first: %s", failure_count, count,
                    first_error->message);
    else
        hbr_op_finish(batch, status);
}

static void start_chains(hbr_op *batch)
{
    static const hbr_error hidden_write = {
        HBR_REFUSED, HBR_CAUSE_ARGUMENT,
        "a delete in this batch would hide a later write to the same row; give the delete a "
        "timestamp below the write's, or let the server stamp a put"};
    batch_state *state = batch->state;
    while (state->next_to_start && state->running_weight < MAX_RUNNING_WEIGHT) {
        const row_chain *chain = state->next_to_start;
        state->next_to_start = chain->next;
        if (chain->has_hidden_write)
            skip_members(chain->first, &hidden_write);
        else
            start_member(batch, chain->first);
    }
    if (!batch->task.children.count)
        finish_batch(batch);
}

static void handle_child(hbr_task *child, void *arg)
{
    static const hbr_error skipped = {HBR_NOT_APPLIED, HBR_CAUSE_CANCELLED,
                                      "not run: an earlier operation on the row failed"};
    const batch_member *member = arg;
    hbr_op *batch = hbr_op_from_task(child->parent);
    collect_child(batch, child);
    /* Writes that are withheld near the deadline must not renew it. */
    if (hbr_op_error(member->op)->cause != HBR_CAUSE_TIMEOUT)
        hbr_op_count_progress(batch);
    if (hbr_is_failure(member->op->task.status))
        skip_members(member->next, &skipped);
    else if (member->next)
        start_member(batch, member->next);
    start_chains(batch);
}

static void start_batch(hbr_op *batch)
{
    batch_state *state = batch->state;
    for (size_t i = 0; i < hbr_op_batch_size(batch); i++)
        get_member(batch, i)->has_outcome = false;
    state->next_to_start = state->first;
    start_chains(batch);
}

static void abort_children(hbr_op *batch, const hbr_error *error)
{
    while (batch->task.children.last) {
        hbr_task *child = hbr_task_from_link(batch->task.children.last);
        hbr_task_abort(child, error);
        collect_child(batch, child);
    }
}

/* Each member explains its own copy of `error`, and the oldest one also explains the batch's. */
static void abort_batch(hbr_op *batch, hbr_error *error)
{
    const hbr_error unexplained = *error;
    if (batch->task.children.first)
        hbr_task_explain(hbr_task_from_link(batch->task.children.first), error);
    abort_children(batch, &unexplained);
}

static void stop_batch(hbr_op *batch)
{
    static const hbr_error stopped = {HBR_NOT_APPLIED, HBR_CAUSE_CANCELLED,
                                      "the batch was stopped"};
    abort_children(batch, &stopped);
}

static void release_batch(hbr_op *batch)
{
    batch_state *state = batch->state;
    for (size_t i = 0; i < hbr_op_batch_size(batch); i++)
        hbr_op_free(get_member(batch, i)->op);
    hbr_buffer_release(&state->members);
    hbr_map_release(&state->by_row, NULL);
}

static const hbr_op_kind BATCH_KIND = {.name = "batch",
                                       .is_write = true,
                                       .explains_on_abort = true,
                                       .state_size = sizeof(batch_state),
                                       .start = start_batch,
                                       .stop = stop_batch,
                                       .abort = abort_batch,
                                       .release = release_batch};

/* Building, which finds the writes that the batch's own deletes would hide. */

/* The newest timestamp at which the deletes before `member` hide its `cell`, or -1. */
static int64_t find_tombstone(const batch_member *member, const hbr_cell *cell)
{
    const bool has_timestamp = cell->timestamp != HBR_LATEST;
    int64_t newest = -1;
    while ((member = member->previous_delete)) {
        const hbr_op *delete = member->op;
        if (!hbr_op_covers_column(delete, cell->column))
            continue;
        if (delete->kind == &hbr_delete_version_kind) {
            if (has_timestamp && delete->cells[0].timestamp == cell->timestamp)
                newest = hbr_max(newest, cell->timestamp);
        } else if (has_timestamp || delete->up_to != HBR_LATEST) {
            /* If neither has a timestamp, hbr_delete_finish makes the write the newer one. */
            newest = hbr_max(newest, delete->up_to);
        }
    }
    return newest;
}

static void record_tombstone(hbr_op *batch, batch_member *member, size_t index, int64_t tombstone)
{
    const size_t size = member->op->cell_count * sizeof *member->tombstones;
    if (!member->tombstones) {
        member->tombstones = hbr_arena_alloc(&batch->arena, size);
        if (!member->tombstones)
            return;
        memset(member->tombstones, -1, size);
    }
    member->tombstones[index] = tombstone;
}

/* Only a put's cell without a timestamp can be written again above a tombstone. */
static void validate_write(hbr_op *batch, row_chain *chain, batch_member *member)
{
    const hbr_op *op = member->op;
    for (size_t i = 0; i < op->cell_count; i++) {
        const int64_t timestamp = op->cells[i].timestamp;
        const int64_t tombstone = find_tombstone(member, &op->cells[i]);
        if (tombstone < 0)
            continue;
        if (timestamp != HBR_LATEST)
            chain->has_hidden_write |= timestamp <= tombstone;
        else if (op->kind == &hbr_put_kind)
            record_tombstone(batch, member, i, tombstone);
        else
            chain->has_hidden_write |= hbr_get_wall_time() / HBR_MS < tombstone;
    }
}

static row_chain *find_or_add_chain(hbr_op *batch, const hbr_op *op)
{
    batch_state *state = batch->state;
    const char *table = hbr_table_get_short_name(op->table);
    const hbr_bytes key = hbr_arena_join(&batch->arena, hbr_mem(table, strlen(table) + 1), op->row);
    hbr_map_entry *found = hbr_map_find(&state->by_row, key);
    if (found)
        return HBR_CONTAINER_OF(found, row_chain, map_entry);
    row_chain *chain = hbr_arena_alloc(&batch->arena, sizeof *chain);
    if (!chain)
        return NULL;
    *chain = (row_chain){.map_entry.key = key};
    hbr_map_add(&state->by_row, &chain->map_entry);
    *(state->last ? &state->last->next : &state->first) = chain;
    state->last = chain;
    return chain;
}

static bool add_member(hbr_op *batch, hbr_op *op)
{
    batch_state *state = batch->state;
    batch_member *member = op ? hbr_arena_alloc(&batch->arena, sizeof *member) : NULL;
    row_chain *chain = member ? find_or_add_chain(batch, op) : NULL;
    if (chain)
        hbr_buffer_add(&state->members, hbr_mem((const void *)&member, sizeof(batch_member *)));
    if (!chain || state->members.failed) {
        batch->arena.failed = true;
        return false;
    }
    *member = (batch_member){.op = op, .previous_delete = chain->last_delete};
    *(chain->last ? &chain->last->next : &chain->first) = member;
    chain->last = member;
    batch->byte_count += op->byte_count;
    if (hbr_op_get_build_error(op))
        return true;
    if (op->kind == &hbr_delete_kind || op->kind == &hbr_delete_version_kind)
        chain->last_delete = member;
    else if (member->previous_delete && op->kind->is_write)
        validate_write(batch, chain, member);
    return true;
}

void hbr_op_batch_take(hbr_op *batch, hbr_op *member)
{
    if (!batch || batch->kind != &BATCH_KIND)
        hbr_op_invalidate(batch, HBR_CAUSE_ARGUMENT, "hbr_op_batch_take needs a batch");
    else if (member && (!member->table || (!member->row.size && !hbr_op_get_build_error(member))))
        hbr_op_invalidate(batch, HBR_CAUSE_ARGUMENT,
                          "a batch takes operations on one row, not a %s", member->kind->name);
    else if (add_member(batch, member))
        return;
    hbr_op_free(member);
}

hbr_op *hbr_op_batch(void)
{
    return hbr_op_new_global(&BATCH_KIND);
}

size_t hbr_op_batch_size(const hbr_op *batch)
{
    if (!batch || batch->kind != &BATCH_KIND)
        return 0;
    return ((const batch_state *)batch->state)->members.size / sizeof(batch_member *);
}

const hbr_op *hbr_op_batch_at(const hbr_op *batch, size_t index)
{
    static const hbr_error not_run = {HBR_NOT_APPLIED, HBR_CAUSE_CANCELLED,
                                      "not run: the batch ended first"};
    if (index >= hbr_op_batch_size(batch))
        return NULL;
    batch_member *member = get_member(batch, index);
    if (!member->has_outcome)
        hbr_op_set_outcome(member->op, &not_run);
    member->has_outcome = true;
    return member->op;
}
