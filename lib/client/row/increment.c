/*
 * Counters. The gateway's own increment does not return the sum, so this reads the cell and writes
 * it with a check-and-put. A client's increments of one cell wait at a shared counter operation,
 * whose children make one read and one write for all of them.
 */
#include "client/row/row.h"

enum {
    COUNTER_BYTES = 8
};

static const hbr_retry_policy CONFLICT_POLICY = {.max_attempts = HBR_UNLIMITED_ATTEMPTS,
                                                 .base_delay_us = 2 * HBR_MS,
                                                 .max_delay_us = 100 * HBR_MS};

/* A counter exists while it has increments, and has at most one child. */
typedef struct counter_state {
    hbr_map_entry map_entry;
    hbr_op *op;
    hbr_list waiting, in_flight; /* The second has the increments of the current write. */
    unsigned conflict_count;
    bool has_value;
    char value[COUNTER_BYTES]; /* As last read or written. */
} counter_state;

typedef struct increment_state {
    hbr_link link;
    hbr_op *op;
    counter_state *counter;
    uint64_t amount, sum;
} increment_state;

static increment_state *get_increment(hbr_link *link)
{
    return HBR_CONTAINER_OF(link, increment_state, link);
}

/* Returns whether it freed `counter`. */
static bool free_counter_if_idle(counter_state *counter)
{
    if (counter->waiting.count || counter->in_flight.count)
        return false;
    hbr_map *counters = &counter->op->client->run.counters;
    hbr_map_remove(counters, &counter->map_entry);
    if (!counters->count)
        hbr_map_release(counters, NULL);
    hbr_op_free(counter->op);
    return true;
}

static void end_increment(increment_state *increment, const hbr_error *outcome)
{
    increment->counter = NULL;
    hbr_list_remove(&increment->link);
    if (outcome->status == HBR_OK)
        hbr_op_finish(increment->op, HBR_OK);
    else
        hbr_op_fail_as(increment->op, outcome);
}

static void end_increments(hbr_list *increments, const hbr_error *outcome)
{
    while (increments->first)
        end_increment(get_increment(increments->first), outcome);
}

/* Moves the increments of a write that was not applied to the front of the waiting ones. */
static void requeue_increments(counter_state *counter)
{
    hbr_list_splice(&counter->in_flight, &counter->waiting);
    hbr_list_splice(&counter->waiting, &counter->in_flight);
}

static hbr_child_fn handle_write;

static void write_sum(hbr_op *op)
{
    counter_state *counter = op->state;
    const hbr_bytes column = op->cells[0].column;
    hbr_op *check = hbr_op_new_check_put(op->table, op->row);
    hbr_op_if_equals(check, column,
                     hbr_mem(counter->value, counter->has_value ? COUNTER_BYTES : 0));
    uint64_t sum = counter->has_value ? hbr_load_be64(counter->value) : 0;
    HBR_LIST_EACH (link, &counter->waiting) {
        sum += get_increment(link)->amount;
        get_increment(link)->sum = sum;
    }
    hbr_store_be64(counter->value, sum);
    counter->has_value = true;
    hbr_op_cell(check, column, hbr_mem(counter->value, COUNTER_BYTES));
    if (hbr_op_spawn(op, check, handle_write))
        hbr_list_splice(&counter->in_flight, &counter->waiting);
}

static void handle_read(hbr_op *op, hbr_op *get)
{
    counter_state *counter = op->state;
    const hbr_cell *cell = hbr_row_find(hbr_op_row(get), op->cells[0].column);
    if (hbr_op_propagate_failure(op, get))
        return;
    if (cell && cell->value.size != COUNTER_BYTES) {
        hbr_op_fail(op, HBR_REFUSED, HBR_CAUSE_FORMAT,
                    "the cell is not a counter: it has %zu bytes instead of 8", cell->value.size);
        return;
    }
    counter->has_value = cell != NULL;
    if (cell)
        memcpy(counter->value, cell->value.data, COUNTER_BYTES);
    hbr_op_free(get);
    write_sum(op);
}

static void read_value(hbr_op *op)
{
    hbr_op_spawn(op, hbr_op_new_column_get(op, op->cells[0].column), handle_read);
}

static void handle_write(hbr_op *op, hbr_op *check)
{
    counter_state *counter = op->state;
    const hbr_error *outcome = hbr_check_classify_outcome(check);
    const hbr_status status = outcome->status;
    op->task.wrote = false; /* This outcome applies only to the increments of this write. */
    HBR_LIST_EACH (link, &counter->in_flight) {
        increment_state *increment = get_increment(link);
        if (check->was_too_late ? hbr_op_is_too_late(increment->op)
                                : status != HBR_CONDITION_FAILED)
            end_increment(increment, outcome);
    }
    requeue_increments(counter);
    hbr_op_free(check);
    if (free_counter_if_idle(counter))
        return;
    if (status == HBR_CONDITION_FAILED &&
        hbr_op_retry(op, &CONFLICT_POLICY, &counter->conflict_count, read_value))
        return;
    counter->conflict_count = 0;
    (status == HBR_OK ? write_sum : read_value)(op);
}

/* Withholds a write if any of its increments is near its deadline. The others are sent again. */
static bool is_write_too_late(const hbr_op *op)
{
    const counter_state *counter = op->state;
    HBR_LIST_EACH (link, &counter->in_flight) {
        if (hbr_op_is_too_late(get_increment(link)->op))
            return true;
    }
    return false;
}

/* A counter ends only by failing, at a time when no write is in flight. */
static void handle_counter_failure(hbr_op *op, void *arg)
{
    counter_state *counter = arg;
    end_increments(&counter->waiting, hbr_op_error(op));
    free_counter_if_idle(counter);
}

/* Returns the running counter for the cell of `op`, or NULL if memory runs out. */
static counter_state *find_or_start_counter(const hbr_op *op)
{
    static const hbr_op_kind kind = {
        .name = "counter", .state_size = sizeof(counter_state), .start = read_value};
    hbr_client *client = op->client;
    hbr_buffer *key = &client->run.map_key;
    hbr_buffer_clear(key);
    hbr_buffer_printf(key, "%s/%zu/", op->table, op->row.size);
    hbr_buffer_add(key, op->row);
    hbr_buffer_add(key, op->cells[0].column);
    if (key->failed)
        return NULL;
    hbr_map_entry *found = hbr_map_find(&client->run.counters, hbr_buffer_get_bytes(key));
    if (found)
        return HBR_CONTAINER_OF(found, counter_state, map_entry);
    hbr_op *counter_op = hbr_op_new_on_cell(&kind, op->table, op->row, op->cells[0]);
    if (!counter_op)
        return NULL;
    counter_state *counter = counter_op->state;
    counter->op = counter_op;
    counter->map_entry.key = hbr_arena_copy(&counter_op->arena, hbr_buffer_get_bytes(key));
    if (hbr_op_get_build_error(counter_op)) {
        hbr_op_free(counter_op);
        return NULL;
    }
    hbr_map_add(&client->run.counters, &counter->map_entry);
    counter_op->is_too_late = is_write_too_late;
    hbr_op_start(client, counter_op, handle_counter_failure, counter);
    return counter;
}

static void start_increment(hbr_op *op)
{
    increment_state *increment = op->state;
    increment->op = op;
    increment->counter = find_or_start_counter(op);
    if (increment->counter)
        hbr_list_append(&increment->counter->waiting, &increment->link);
    else
        hbr_op_fail_as(op, &hbr_error_no_memory);
}

static void stop_increment(hbr_op *op)
{
    increment_state *increment = op->state;
    hbr_list_remove(&increment->link);
    if (increment->counter)
        free_counter_if_idle(increment->counter);
    increment->counter = NULL;
}

static bool may_have_written(const hbr_op *op)
{
    const increment_state *increment = op->state;
    const counter_state *counter = increment->counter;
    if (!counter || increment->link.list != &counter->in_flight)
        return false;
    /* While the counter has other increments, a write that includes this amount is not cancelled.
     */
    return counter->in_flight.count + counter->waiting.count > 1 ||
           hbr_task_may_have_written(&counter->op->task);
}

static void explain_increment(const hbr_op *op, hbr_error *error)
{
    const increment_state *increment = op->state;
    if (increment->counter)
        hbr_task_explain(&increment->counter->op->task, error);
}

static const hbr_op_kind INCREMENT_KIND = {.name = "increment",
                                           .is_write = true,
                                           .state_size = sizeof(increment_state),
                                           .start = start_increment,
                                           .stop = stop_increment,
                                           .may_have_written = may_have_written,
                                           .explain = explain_increment};

hbr_op *hbr_op_increment(const char *table, hbr_bytes row, hbr_bytes column, int64_t amount)
{
    hbr_op *op = hbr_op_new_on_cell(&INCREMENT_KIND, table, row,
                                    (hbr_cell){column, hbr_mem(NULL, 0), HBR_LATEST});
    if (!hbr_column_supports_check_put(column))
        hbr_op_invalidate(op, HBR_CAUSE_UNSUPPORTED,
                          "the gateway cannot return the sum for a column with an empty qualifier");
    if (op)
        ((increment_state *)op->state)->amount = (uint64_t)amount;
    return op;
}

int64_t hbr_op_counter(const hbr_op *op)
{
    if (!op || op->kind != &INCREMENT_KIND || op->task.status != HBR_OK)
        return 0;
    return (int64_t)((const increment_state *)op->state)->sum;
}
