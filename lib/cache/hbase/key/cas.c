#include "cache/hbase/key/cas.h"

enum {
    /* A larger request may be slow for its size alone, so it has no response timeout. */
    MAX_TIMED_REQUEST_BYTES = 256 * 1024,
    MAX_PROBES = 24
};
#define MIN_RESPONSE_TIMEOUT_US (200 * HBR_MS)

static const hbr_retry_policy RETRY = {.max_attempts = HBR_UNLIMITED_ATTEMPTS,
                                       .base_delay_us = 2 * HBR_MS,
                                       .max_delay_us = 250 * HBR_MS};

typedef struct cas_state {
    hbr_op *check;
    uint64_t own_id, expected_id;
    int64_t deadline;
    /* The range of timestamps in which to search for the expected header's successor. */
    int64_t earliest_ms, latest_ms;
    int64_t probed_ms;
    unsigned probe_count, retry_count;
    hbr_error *unknown_error; /* Why the outcome is unknown; NULL while it is known. */
} cas_state;

typedef enum cas_outcome {
    APPLIED,
    CONFLICT,
    UNCHANGED,
    UNDETERMINED
} cas_outcome;

static void send_check(hbr_op *op);
static void read_header(hbr_op *op);

/* A header has the ids of its two predecessors, so it can show which write followed the expected
 * one. */
static cas_outcome classify_header(const cas_state *state, const hbr_cell *cell)
{
    hbr_header header;
    if (hbr_bytes_equal(cell ? cell->value : hbr_str(""), state->check->condition.value))
        return UNCHANGED;
    if (!cell || !hbr_header_decode(&header, cell->value))
        return UNDETERMINED;
    for (size_t i = 0; i < HBR_HEADER_ID_COUNT; i++) {
        if (header.ids[i] == state->own_id)
            return APPLIED;
        if (header.ids[i] && header.ids[i] == state->expected_id)
            return CONFLICT;
    }
    return UNDETERMINED;
}

static void fail_unknown(hbr_op *op)
{
    const hbr_error *unknown_error = ((cas_state *)op->state)->unknown_error;
    hbr_op_fail(op, HBR_UNKNOWN, unknown_error->cause, "%s", unknown_error->message);
}

/*
 * HBase keeps overwritten headers until it flushes, and a time range shows them. Halving the range
 * finds the successor of the expected header however many writes have followed it.
 */
static void probe_history(hbr_op *op, cas_outcome outcome, int64_t timestamp)
{
    cas_state *state = op->state;
    if (outcome == UNCHANGED || timestamp < state->earliest_ms)
        state->earliest_ms = state->probed_ms + 1;
    else
        state->latest_ms = timestamp - 1;
    if (state->earliest_ms > state->latest_ms || ++state->probe_count > MAX_PROBES) {
        fail_unknown(op);
        return;
    }
    state->probed_ms = state->earliest_ms + (state->latest_ms - state->earliest_ms) / 2;
    read_header(op);
}

static void handle_header(hbr_op *op, hbr_op *get)
{
    cas_state *state = op->state;
    const hbr_cell *cell = hbr_row_find(hbr_op_row(get), state->check->condition.column);
    const hbr_status status = get->task.status;
    const cas_outcome outcome = classify_header(state, cell);
    const int64_t timestamp = cell ? cell->timestamp : -1;
    hbr_op_free(get);
    if (status == HBR_NOT_APPLIED)
        hbr_op_retry(op, &RETRY, &state->retry_count, read_header);
    else if (hbr_is_failure(status) ||
             (outcome == UNDETERMINED && !state->probe_count && timestamp < state->earliest_ms))
        fail_unknown(op);
    else if (outcome == APPLIED || outcome == CONFLICT)
        hbr_op_finish(op, outcome == APPLIED ? HBR_OK : HBR_CONDITION_FAILED);
    else if (outcome == UNCHANGED && !state->probe_count)
        hbr_op_retry(op, &RETRY, &state->retry_count, send_check);
    else
        probe_history(op, outcome, timestamp);
}

static void read_header(hbr_op *op)
{
    const cas_state *state = op->state;
    hbr_op *get = hbr_op_get(op->table, state->check->row);
    hbr_op_column(get, state->check->condition.column);
    if (state->probe_count)
        hbr_op_time_range(get, 0, state->probed_ms + 1);
    hbr_op_spawn(op, get, handle_header);
}

static void determine_outcome(hbr_op *op, const hbr_error *error)
{
    cas_state *state = op->state;
    if (!state->unknown_error)
        state->unknown_error = hbr_arena_alloc(&op->arena, sizeof *state->unknown_error);
    op->task.wrote = true;
    if (!state->unknown_error) {
        hbr_op_fail_as(op, &hbr_error_no_memory);
        return;
    }
    *state->unknown_error = *error;
    read_header(op);
}

static void handle_check(hbr_op *op, hbr_op *check)
{
    static const hbr_error late_response = {
        HBR_UNKNOWN, HBR_CAUSE_SERVER,
        "the gateway answered so late that it may have applied the write and then repeated it, "
        "and later writes have overwritten the headers that would show it"};
    const cas_state *state = op->state;
    hbr_event_cancel(&op->task.wake);
    if (check->task.status == HBR_OK)
        hbr_op_finish(op, HBR_OK);
    else if (check->task.status == HBR_CONDITION_FAILED &&
             (state->unknown_error || !hbr_op_is_certain_conflict(check)))
        determine_outcome(op, state->unknown_error ? state->unknown_error : &late_response);
    else if (check->task.status == HBR_UNKNOWN ||
             (check->task.status == HBR_NOT_APPLIED && state->unknown_error))
        determine_outcome(op, hbr_op_error(check));
    else
        hbr_op_finish_as(op, check);
}

/* When a request that was sent at `sent_at` and has no response is aborted. */
static int64_t get_response_deadline(const hbr_op *op, int64_t sent_at)
{
    const cas_state *state = op->state;
    const int64_t latency =
        hbr_max(hbr_client_get_min_latency(op->client), op->client->loop->run.write_latency);
    return sent_at +
           hbr_max(MIN_RESPONSE_TIMEOUT_US + 2 * latency, (state->deadline - sent_at) / 2);
}

/* Aborts an overdue check-and-put and reads the header to determine its outcome, while time
 * remains. */
static void check_response_timeout(hbr_op *op)
{
    static const hbr_error no_response = {HBR_UNKNOWN, HBR_CAUSE_TIMEOUT,
                                          "the write has no response"};
    hbr_op *check = ((cas_state *)op->state)->check;
    if (!check->task.is_running || check->byte_count > MAX_TIMED_REQUEST_BYTES)
        return;
    const int64_t now = hbr_now();
    const int64_t deadline =
        get_response_deadline(op, hbr_task_may_have_written(&check->task) ? check->sent_at : now);
    if (now < deadline) {
        hbr_op_sleep(op, deadline - now, check_response_timeout);
        return;
    }
    hbr_task_abort(&check->task, &no_response);
    determine_outcome(op, hbr_op_error(check));
}

static void send_check(hbr_op *op)
{
    hbr_op_spawn(op, ((cas_state *)op->state)->check, handle_check);
    check_response_timeout(op);
}

static const hbr_op_kind CAS_KIND = {.name = "check-and-put of a header",
                                     .is_write = true,
                                     .state_size = sizeof(cas_state),
                                     .start = send_check};

hbr_row hbr_cas_get_cells(const hbr_op *cas)
{
    return hbr_op_get_row_view(((const cas_state *)cas->state)->check);
}

uint64_t hbr_cas_get_write_id(const hbr_op *cas)
{
    return ((const cas_state *)cas->state)->own_id;
}

hbr_op *hbr_op_cas(hbr_op *check, const hbr_header *header, int64_t since_ms, int64_t deadline)
{
    hbr_op *op = check ? hbr_op_new(&CAS_KIND, check->table) : NULL;
    if (!op) {
        hbr_op_free(check);
        return NULL;
    }
    *(cas_state *)op->state = (cas_state){.check = check,
                                          .own_id = header->ids[0],
                                          .expected_id = header->ids[1],
                                          .deadline = deadline,
                                          .earliest_ms = since_ms};
    hbr_list_append(&op->task.children, &check->task.sibling);
    return op;
}
