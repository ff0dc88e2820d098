/*
 * Deleting with check=delete, whose body can hold any bytes. It removes whole families, single
 * versions, or else all versions of the condition's column.
 */
#include "client/row/row.h"

#include <hbrest/admin.h>

#include <stdio.h>

/* HBase's timestamps are milliseconds, so after this delay a put is newer than the tombstone. */
#define TOMBSTONE_DELAY_US (HBR_MS + 50)
/* How far a server's clock is assumed to lag behind the local one, at most. */
#define MAX_CLOCK_SKEW_US (60 * HBR_SECOND)

static const hbr_retry_policy CONFLICT_POLICY = {.max_attempts = HBR_UNLIMITED_ATTEMPTS,
                                                 .base_delay_us = 2 * HBR_MS,
                                                 .max_delay_us = 100 * HBR_MS};

static void finish_ok(hbr_op *op)
{
    hbr_op_finish(op, HBR_OK);
}

void hbr_delete_finish(hbr_op *op)
{
    hbr_op_drop_request(op);
    op->task.wrote = true;
    if (op->up_to < (hbr_get_wall_time() - MAX_CLOCK_SKEW_US) / HBR_MS)
        finish_ok(op);
    else
        hbr_op_sleep(op, TOMBSTONE_DELAY_US, finish_ok);
}

static void handle_check(hbr_op *op, hbr_op *check)
{
    if (!hbr_op_propagate_check_outcome(op, check))
        hbr_delete_finish(op);
}

/* The refused check is the previous sibling of `description`. */
static void handle_table_description(hbr_op *op, hbr_op *description)
{
    if (hbr_info_get(hbr_op_info(description), "MUTABILITY").size)
        hbr_op_fail(op, HBR_IMMUTABLE, HBR_CAUSE_UNSUPPORTED,
                    "table '%s' refuses to delete single versions because of its MUTABILITY "
                    "attribute, even MUTABLE_ALL; delete a whole row, family or column",
                    op->table);
    else
        handle_check(op, hbr_op_from_task(hbr_task_from_link(description->task.sibling.prev)));
}

/* The refusal to delete a version has no documented message, so the schema must explain it. */
static void handle_target_check(hbr_op *op, hbr_op *check)
{
    if (check->task.status == HBR_REFUSED && hbr_op_error(check)->cause == HBR_CAUSE_SERVER &&
        hbr_op_has_qualifier(check))
        hbr_op_spawn(op, hbr_op_table_describe(op->table), handle_table_description);
    else
        handle_check(op, check);
}

/* Deletes the cells of `targets`. Without a condition, it tests that a random column is absent. */
static void delete_targets(hbr_op *op, const hbr_op *targets)
{
    hbr_op *check = hbr_op_new_check_delete(op->table, op->row);
    for (size_t i = 0; i < targets->cell_count; i++)
        hbr_op_add_raw_cell(check, targets->cells[i].column, hbr_mem(NULL, 0),
                            targets->cells[i].timestamp);
    hbr_op_copy_condition(check, op);
    if (check && !op->is_conditional) {
        char qualifier[sizeof ":_hbr" + 16];
        (void)snprintf(qualifier, sizeof qualifier, ":_hbr%016llx",
                       (unsigned long long)hbr_random_next(&op->client->loop->run.random));
        const hbr_bytes family = hbr_column_get_family(targets->cells[0].column);
        hbr_op_if_absent(check, hbr_arena_join(&check->arena, family, hbr_str(qualifier)));
    }
    hbr_op_spawn(op, check, handle_target_check);
}

static void handle_target_listing(hbr_op *op, hbr_op *targets)
{
    if (hbr_op_propagate_failure(op, targets))
        return;
    if (targets->cell_count)
        delete_targets(op, targets);
    else
        hbr_delete_finish(op);
}

static void delete_column_if_equal(hbr_op *op, hbr_bytes value, hbr_child_fn *done)
{
    hbr_op *check = hbr_op_new_check_delete(op->table, op->row);
    hbr_op_if_equals(check, op->cells[0].column, value);
    hbr_op_spawn(op, check, done);
}

static void read_column(hbr_op *op);

static void handle_column_check(hbr_op *op, hbr_op *check)
{
    hbr_delete_state *state = op->state;
    if (hbr_op_is_certain_conflict(check) &&
        hbr_op_retry(op, &CONFLICT_POLICY, &state->conflict_count, read_column))
        hbr_op_free(check);
    else
        handle_check(op, check);
}

static void handle_column_get(hbr_op *op, hbr_op *get)
{
    if (hbr_op_propagate_failure(op, get))
        return;
    const hbr_cell *cell = hbr_row_find(hbr_op_row(get), op->cells[0].column);
    delete_column_if_equal(op, cell ? cell->value : hbr_str(""), handle_column_check);
    if (op->task.is_running)
        hbr_op_free(get);
}

/* One column needs no list of versions: its current value serves as the condition. */
static void read_column(hbr_op *op)
{
    hbr_op_spawn(op, hbr_op_new_column_get(op, op->cells[0].column), handle_column_get);
}

static bool deletes_one_whole_column(const hbr_op *op)
{
    return op->cell_count == 1 && op->up_to == HBR_LATEST &&
           !hbr_column_is_family(op->cells[0].column);
}

static bool deletes_only_condition_column(const hbr_op *op)
{
    return op->is_conditional && deletes_one_whole_column(op) &&
           hbr_bytes_equal(op->cells[0].column, op->condition.column);
}

static void send_delete(hbr_op *op)
{
    if (op->kind == &hbr_delete_version_kind) {
        delete_targets(op, op);
    } else if (deletes_only_condition_column(op)) {
        delete_column_if_equal(op, op->condition.value, handle_check);
    } else if (!op->is_conditional && deletes_one_whole_column(op)) {
        *(hbr_delete_state *)op->state = (hbr_delete_state){0};
        read_column(op);
    } else {
        hbr_op_drop_covered_columns(op);
        hbr_op_spawn(op, hbr_op_new_target_listing(op), handle_target_listing);
    }
}

static void handle_condition_get(hbr_op *op, hbr_op *get)
{
    if (!hbr_op_end_if_condition_fails(op, get))
        send_delete(op);
}

/* A listing made before the condition holds could lack versions that the delete must remove. */
static bool must_list_after_condition(const hbr_op *op)
{
    return op->kind != &hbr_delete_version_kind && (!op->cell_count || hbr_op_has_qualifier(op)) &&
           !deletes_only_condition_column(op);
}

void hbr_delete_start_by_check(hbr_op *op)
{
    hbr_op_drop_request(op);
    if (op->is_conditional && (must_list_after_condition(op) || hbr_op_should_read_condition(op)))
        hbr_op_spawn(op, hbr_op_new_column_get(op, op->condition.column), handle_condition_get);
    else
        send_delete(op);
}

const hbr_op_kind hbr_delete_version_kind = {.name = "delete of one version",
                                             .accepts = HBR_ACCEPTS_CONDITION,
                                             .is_write = true,
                                             .start = hbr_delete_start_by_check};

hbr_op *hbr_op_delete_version(const char *table, hbr_bytes row, hbr_bytes column, int64_t timestamp)
{
    hbr_op *op = hbr_op_new_on_cell(&hbr_delete_version_kind, table, row,
                                    (hbr_cell){column, hbr_mem(NULL, 0), timestamp});
    if (op)
        op->up_to = timestamp; /* For hbr_delete_finish. */
    return op;
}
