/*
 * Loads a table: reads its settings, puts a random token in the clock cell, and reads that cell's
 * timestamp. Without a usable cell the time comes from a scanner's id, which starts with its
 * gateway's Unix milliseconds.
 */
#include "cache/command/number.h"
#include "cache/hbase/table/table.h"
#include "client/scan/scanner_ref.h"

enum {
    MAX_SAMPLES = 3,
    /* Of Unix milliseconds until the year 2286. A hash code in hexadecimal follows them. */
    SCANNER_TIME_DIGITS = 13
};

/* A sample is repeated if its width exceeds two round trips to the gateway by more than this. */
#define MAX_EXCESS_WIDTH_US (20 * HBR_MS)

static const hbr_retry_policy PUT_RETRY = {
    .max_attempts = 4, .base_delay_us = 8 * HBR_MS, .max_delay_us = 200 * HBR_MS};

typedef struct load_state {
    hbr_table_info info;
    char token[8];
    uint64_t clock_digest; /* Of the clock cell, to detect whether a put has changed it. */
    int64_t put_sent_at, put_acknowledged_at;
    int64_t request_started_at;
    hbr_offset_range range; /* What the samples so far allow. */
    bool may_write;
    unsigned sample_count, failure_count;
} load_state;

static void put_token(hbr_op *op);

static uint64_t compute_digest(const hbr_cell *cell)
{
    return cell ? hbr_hash_bytes(cell->value) ^ hbr_mix_bits((uint64_t)cell->timestamp) : 0;
}

static bool has_valid_timestamp(const hbr_cell *cell)
{
    return cell && cell->timestamp > 0 && cell->timestamp <= INT64_MAX / HBR_MS / 2;
}

static void start_request(hbr_op *op, hbr_op *request, void (*done)(hbr_op *parent, hbr_op *child))
{
    ((load_state *)op->state)->request_started_at = hbr_now();
    hbr_task_report_progress(&op->task);
    hbr_op_spawn(op, request, done);
}

static void read_metadata(hbr_op *op, void (*done)(hbr_op *parent, hbr_op *child))
{
    hbr_op *get = hbr_op_get(op->table, hbr_str(HBR_METADATA_ROW));
    hbr_op_column(get, hbr_str(HBR_SETTINGS_COLUMN));
    hbr_op_column(get, hbr_str(HBR_CLOCK_COLUMN));
    start_request(op, get, done);
}

/* Returns false after failing the operation. */
static bool decode_settings(hbr_op *op, const hbr_op *get)
{
    load_state *state = op->state;
    const hbr_cell *cell = hbr_row_find(hbr_op_row(get), hbr_str(HBR_SETTINGS_COLUMN));
    hbr_error error = *hbr_op_error(get);
    if (cell && !hbr_settings_decode(&state->info.settings, cell->value, op->table, &error))
        return true;
    if (error.cause == HBR_CAUSE_NO_TABLE)
        hbr_fail(&error, HBR_REFUSED, error.cause,
                 "table '%s' does not exist; create it with `hbrest -t %s cache create`", op->table,
                 op->table);
    else if (!hbr_is_failure(error.status) || error.cause == HBR_CAUSE_NO_FAMILY)
        hbr_fail(&error, HBR_REFUSED, HBR_CAUSE_NOT_CACHE,
                 "table '%s' is not set up as a cache; adopt its rows with `hbrest -t %s cache "
                 "adopt --family F`, or use `cache create` for a new or a truncated table",
                 op->table, op->table);
    /* The clock cell is not the user's data, so this is never an unknown outcome. */
    op->task.wrote = false;
    hbr_op_fail_as(op, &error);
    return false;
}

static bool build_scanner_request(hbr_op *op, hbr_http_request *request)
{
    request->method = "POST";
    hbr_url_add_table(&request->target, op->table);
    hbr_buffer_add_text(&request->target, "/scanner");
    hbr_buffer_add_text(&request->body, "{}");
    return true;
}

/* Sets the range of the parent load. Ends as HBR_MISSING if the id holds no time. */
static void handle_scanner(hbr_op *op, hbr_http_request *request)
{
    load_state *state = hbr_op_from_task(op->task.parent)->state;
    hbr_scanner_ref scanner;
    if (!hbr_scanner_parse_location(&scanner, request)) {
        hbr_op_reject_response(op);
        return;
    }
    int64_t time_ms = 0;
    const bool has_time = strlen(scanner.id) > SCANNER_TIME_DIGITS &&
                          hbr_number_parse(hbr_mem(scanner.id, SCANNER_TIME_DIGITS), &time_ms);
    const int64_t min_offset = time_ms * HBR_MS - hbr_now();
    state->range = (hbr_offset_range){min_offset, min_offset + HBR_MS + op->elapsed_us};
    hbr_scanner_close(op->client, op->table, &scanner);
    hbr_op_finish(op, has_time ? HBR_OK : HBR_MISSING);
}

static void open_scanner(hbr_op *op)
{
    static const hbr_request_handler handler = {HBR_REQUEST_READ, build_scanner_request,
                                                handle_scanner, NULL};
    hbr_op_send_request(op, &handler, NULL);
}

static void handle_gateway_sample(hbr_op *op, hbr_op *sample)
{
    load_state *state = op->state;
    hbr_server_clock *clock = &state->info.clock;
    if (sample->task.status == HBR_NOT_APPLIED) {
        hbr_op_finish_as(op, sample);
        return;
    }
    if (sample->task.status == HBR_OK) {
        hbr_server_clock_add_sample(clock, state->range.min, state->range.max);
        clock->source = state->may_write ? HBR_CLOCK_REJECTED : HBR_CLOCK_GATEWAY;
    } else {
        hbr_server_clock_skip_sample(clock,
                                     state->may_write ? HBR_CLOCK_REJECTED : HBR_CLOCK_LOCAL);
    }
    hbr_op_finish(op, HBR_OK);
}

static void sample_gateway_clock(hbr_op *op, bool may_write)
{
    static const hbr_op_kind kind = {.name = "clock sample", .start = open_scanner};
    load_state *state = op->state;
    state->may_write = may_write;
    start_request(op, hbr_op_new(&kind, op->table), handle_gateway_sample);
}

static void narrow_range(load_state *state, int64_t min_offset, int64_t max_offset)
{
    hbr_offset_range *range = &state->range;
    const bool overlaps =
        state->sample_count++ && min_offset <= range->max && max_offset >= range->min;
    range->min = overlaps ? hbr_max(min_offset, range->min) : min_offset;
    range->max = overlaps ? hbr_min(max_offset, range->max) : max_offset;
}

static void handle_clock_cell(hbr_op *op, hbr_op *get)
{
    load_state *state = op->state;
    if (!decode_settings(op, get))
        return;
    const hbr_cell *cell = hbr_row_find(hbr_op_row(get), hbr_str(HBR_CLOCK_COLUMN));
    if (!has_valid_timestamp(cell) || compute_digest(cell) == state->clock_digest) {
        sample_gateway_clock(op, true);
        return;
    }
    /* Another client's value was put after this one's, and before now. */
    const bool is_own_token =
        hbr_bytes_equal(cell->value, hbr_mem(state->token, sizeof state->token));
    const int64_t stamped_at_us = cell->timestamp * HBR_MS;
    narrow_range(state, stamped_at_us - (is_own_token ? state->put_acknowledged_at : hbr_now()),
                 stamped_at_us + HBR_MS - state->put_sent_at);
    state->clock_digest = compute_digest(cell);
    const int64_t max_width = 2 * hbr_client_get_min_latency(op->client) + MAX_EXCESS_WIDTH_US;
    if (state->range.max - state->range.min > max_width && state->sample_count < MAX_SAMPLES) {
        put_token(op);
        return;
    }
    hbr_server_clock_add_sample(&state->info.clock, state->range.min, state->range.max);
    hbr_op_finish(op, HBR_OK);
}

static void handle_token_put(hbr_op *op, hbr_op *put)
{
    load_state *state = op->state;
    hbr_error error = *hbr_op_error(put);
    hbr_op_free(put);
    op->task.wrote = false;
    state->put_acknowledged_at = hbr_now();
    if (error.status == HBR_OK) {
        read_metadata(op, handle_clock_cell);
    } else if (error.cause == HBR_CAUSE_DENIED || error.cause == HBR_CAUSE_QUOTA) {
        sample_gateway_clock(op, false);
    } else if (error.status != HBR_UNKNOWN ||
               !hbr_op_retry(op, &PUT_RETRY, &state->failure_count, put_token)) {
        error.status = error.status == HBR_UNKNOWN ? HBR_NOT_APPLIED : error.status;
        hbr_op_fail_as(op, &error);
    }
}

static void put_token(hbr_op *op)
{
    load_state *state = op->state;
    hbr_store_be64(state->token, hbr_random_next(&op->client->loop->run.random));
    hbr_op *put = hbr_op_put(op->table, hbr_str(HBR_METADATA_ROW));
    hbr_op_cell(put, hbr_str(HBR_CLOCK_COLUMN), hbr_mem(state->token, sizeof state->token));
    state->put_sent_at = hbr_now();
    start_request(op, put, handle_token_put);
}

static void handle_settings(hbr_op *op, hbr_op *get)
{
    load_state *state = op->state;
    if (!decode_settings(op, get))
        return;
    const hbr_cell *cell = hbr_row_find(hbr_op_row(get), hbr_str(HBR_CLOCK_COLUMN));
    state->clock_digest = compute_digest(cell);
    if (has_valid_timestamp(cell))
        hbr_server_clock_observe_cell(&state->info.clock, cell->timestamp,
                                      state->request_started_at);
    put_token(op);
}

static void start_load(hbr_op *op)
{
    read_metadata(op, handle_settings);
}

hbr_op *hbr_op_load(const char *table, const hbr_server_clock *clock)
{
    static const hbr_op_kind kind = {
        .name = "load", .state_size = sizeof(load_state), .start = start_load};
    hbr_op *op = hbr_op_new(&kind, table);
    if (op && clock)
        ((load_state *)op->state)->info.clock = *clock;
    return op;
}

const hbr_table_info *hbr_load_get_info(const hbr_op *load)
{
    return &((const load_state *)load->state)->info;
}
