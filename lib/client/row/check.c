/* Conditional writes: the gateway's two check requests, their outcomes, and the conditional put. */
#include "client/row/row.h"

static const hbr_op_kind CHECK_PUT_KIND;

static bool build_check(hbr_op *op, hbr_http_request *request)
{
    hbr_http_request_begin_write(request, op->table,
                                 op->kind == &CHECK_PUT_KIND ? "?check=put" : "?check=delete");
    hbr_http_request_add_row(request, op);
    return true;
}

static void handle_check_response(hbr_op *op, hbr_http_request *request)
{
    if (hbr_response_is_ack(&request->response, 200))
        hbr_op_finish(op, HBR_OK);
    else if (hbr_response_is_ack(&request->response, 304))
        hbr_op_finish(op, HBR_CONDITION_FAILED);
    else
        hbr_op_reject_response(op);
}

static void start_check(hbr_op *op)
{
    static const hbr_request_handler handler = {HBR_REQUEST_WRITE, build_check,
                                                handle_check_response, NULL};
    hbr_op_send_request(op, &handler, NULL);
}

static const hbr_op_kind CHECK_PUT_KIND = {.name = "check-and-put",
                                           .accepts = HBR_ACCEPTS_CELLS | HBR_ACCEPTS_CONDITION,
                                           .is_write = true,
                                           .start = start_check};

hbr_op *hbr_op_new_check_put(const char *table, hbr_bytes row)
{
    return hbr_op_new_on_row(&CHECK_PUT_KIND, table, row);
}

hbr_op *hbr_op_new_check_delete(const char *table, hbr_bytes row)
{
    static const hbr_op_kind kind = {.name = "check-and-delete",
                                     .accepts = HBR_ACCEPTS_COLUMNS | HBR_ACCEPTS_CONDITION,
                                     .is_write = true,
                                     .start = start_check};
    return hbr_op_new_on_row(&kind, table, row);
}

bool hbr_op_is_certain_conflict(const hbr_op *check)
{
    return check->task.status == HBR_CONDITION_FAILED &&
           check->elapsed_us < check->client->loop->options->conflict_window;
}

const hbr_error *hbr_check_classify_outcome(const hbr_op *check)
{
    static const hbr_error slow_conflict = {
        HBR_UNKNOWN, HBR_CAUSE_SERVER,
        "the condition failed so late that the gateway may have applied the write and then "
        "repeated it; see conflict_window"};
    hbr_client *client = check->client;
    client->run.checks_are_fast = !hbr_is_failure(check->task.status) &&
                                  check->elapsed_us < client->loop->options->conflict_window / 2;
    if (check->task.status == HBR_CONDITION_FAILED && !hbr_op_is_certain_conflict(check))
        return &slow_conflict;
    return hbr_op_error(check);
}

bool hbr_op_propagate_check_outcome(hbr_op *op, const hbr_op *check)
{
    const hbr_error *outcome = hbr_check_classify_outcome(check);
    const hbr_status status = outcome->status;
    if (hbr_is_failure(status))
        hbr_op_fail_as(op, outcome);
    else if (status != HBR_OK)
        hbr_op_finish(op, status);
    return status != HBR_OK;
}

bool hbr_op_end_if_condition_fails(hbr_op *op, const hbr_op *get)
{
    if (hbr_op_propagate_failure(op, get))
        return true;
    const hbr_cell *cell = hbr_row_find(hbr_op_row(get), op->condition.column);
    if (hbr_bytes_equal(cell ? cell->value : hbr_str(""), op->condition.value))
        return false;
    hbr_op_finish(op, HBR_CONDITION_FAILED);
    return true;
}

static void handle_check_put(hbr_op *put, hbr_op *check)
{
    if (!hbr_op_propagate_check_outcome(put, check))
        hbr_op_finish(put, HBR_OK);
}

/*
 * The gateway requires the condition's column among the written cells. Writing `condition_cell`
 * again, with its own value and timestamp, satisfies that without a visible change.
 */
static void spawn_check_put(hbr_op *put, const hbr_cell *condition_cell)
{
    hbr_op *check = hbr_op_new_check_put(put->table, put->row);
    hbr_op_copy_write(check, put);
    if (condition_cell && !hbr_op_covers_column(put, put->condition.column))
        hbr_op_add_cell(check, *condition_cell);
    hbr_op_spawn(put, check, handle_check_put);
}

static void handle_condition_get(hbr_op *put, hbr_op *get)
{
    if (!hbr_op_end_if_condition_fails(put, get))
        spawn_check_put(put, hbr_row_find(hbr_op_row(get), put->condition.column));
}

void hbr_put_start_conditional(hbr_op *put)
{
    const bool writes_condition_column = hbr_op_covers_column(put, put->condition.column);
    if (!hbr_column_supports_check_put(put->condition.column))
        hbr_op_fail(put, HBR_REFUSED, HBR_CAUSE_UNSUPPORTED,
                    "the gateway cannot make a put depend on a column with an empty qualifier");
    else if (!writes_condition_column && !put->condition.value.size)
        hbr_op_fail(put, HBR_REFUSED, HBR_CAUSE_UNSUPPORTED,
                    "the gateway can make a put depend on a column's absence only if the put "
                    "writes that column");
    else if (!writes_condition_column || hbr_op_should_read_condition(put))
        hbr_op_spawn(put, hbr_op_new_column_get(put, put->condition.column), handle_condition_get);
    else
        spawn_check_put(put, NULL);
}
