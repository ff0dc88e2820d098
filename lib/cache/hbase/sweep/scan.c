/*
 * Finds the rows that need a cleanup. A filtered scan shows no progress over the rows that it
 * skips, so its work is bounded by a segment, which ends at a randomly sampled split key. No
 * scanner stays open after the operation.
 */
#include "cache/hbase/format/filters.h"
#include "cache/hbase/sweep/classify.h"
#include "cache/hbase/sweep/iterator.h"
#include "cache/hbase/sweep/sweep.h"
#include "cache/hbase/table/await.h"

enum {
    MIN_SEGMENT_ROWS = 16,
    INITIAL_SEGMENT_ROWS = 512,
    MAX_SEGMENT_ROWS = 16384,
    /* The assumed limit on the time from a write's timestamp until reads can see the write. */
    MAX_VISIBILITY_DELAY_MS = 2000,
    /*
     * Without client timestamps a tombstone hides the puts of the same millisecond. A writer waits
     * if it finds no header, but it may have read before the key was created, deleted and swept.
     */
    MIN_GRACE_WITHOUT_TIMESTAMPS_MS = 1000
};
/* Segments grow or shrink to keep the search for a split key between these durations. */
#define MIN_SPLIT_SEARCH_US (100 * HBR_MS)
#define MAX_SPLIT_SEARCH_US (400 * HBR_MS)
/* After this delay a region server's clock is past every timestamp that the scans returned. */
#define CLOCK_TICK_US (2 * HBR_MS)

typedef struct scan_state {
    hbr_sweep *sweep;
    hbr_classifier classifier;
    hbr_row_iterator iterator;
    int64_t started_at;
    size_t row_count;
    hbr_buffer first_string_row; /* The first row for which the scan returned no header. */
} scan_state;

void hbr_sweep_position_reset(hbr_sweep_position *position)
{
    hbr_buffer_release(&position->next_row);
    hbr_buffer_release(&position->split_key);
    *position = (hbr_sweep_position){0};
}

int64_t hbr_sweep_get_grace_ms(const hbr_sweep *sweep)
{
    const bool has_timestamps = sweep->table->settings.client_timestamps;
    return hbr_max(sweep->grace_ms, has_timestamps ? 0 : MIN_GRACE_WITHOUT_TIMESTAMPS_MS);
}

hbr_status hbr_sweep_check_clock(const hbr_table *table, hbr_error *error)
{
    if (table->clock.source == HBR_CLOCK_CLUSTER)
        return HBR_OK;
    if (!hbr_table_is_writable(table))
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_DENIED,
                        "cannot sweep table '%s': this client may not write to it", table->name);
    return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_FORMAT,
                    "cannot sweep table '%s': its clock cell, " HBR_CLOCK_COLUMN
                    " in row " HBR_METADATA_ROW ", has a timestamp in the future; check the region "
                    "servers' clocks",
                    table->name);
}

/* Copies `key` to `buffer`. Returns false after failing `op` if memory ran out. */
static bool store_key(hbr_op *op, hbr_buffer *buffer, hbr_bytes key)
{
    buffer->size = 0;
    hbr_buffer_add(buffer, key);
    if (buffer->failed)
        hbr_op_fail_as(op, &hbr_error_no_memory);
    return op->task.is_running;
}

/* Scans the data family from `start` to before `stop`. A `row_limit` of 0 is none. */
static void scan_range(hbr_op *op, const hbr_buffer *start, hbr_bytes stop, hbr_filter *filter,
                       size_t row_limit, hbr_page_fn *handle_page)
{
    scan_state *state = op->state;
    hbr_scan *scan = hbr_row_iterator_open(&state->iterator, op,
                                           state->sweep->table->settings.family, handle_page);
    hbr_scan_range(scan, hbr_buffer_get_bytes(start), stop);
    hbr_scan_filter(scan, filter);
    hbr_scan_bypass_cache(scan);
    hbr_scan_prefetch(scan, 0);
    if (row_limit)
        hbr_scan_limit(scan, (int64_t)row_limit);
    hbr_row_iterator_fetch(&state->iterator);
}

static void finish_scan(hbr_op *op)
{
    const scan_state *state = op->state;
    if (state->classifier.is_out_of_memory)
        hbr_op_fail_as(op, &hbr_error_no_memory);
    else
        hbr_op_finish(op, HBR_OK);
}

static void handle_string_page(hbr_op *op, const hbr_row *rows, size_t row_count)
{
    scan_state *state = op->state;
    for (size_t i = 0; i < row_count; i++)
        hbr_classify_string_row(&state->classifier, &rows[i]);
    if (row_count)
        hbr_row_iterator_fetch(&state->iterator);
    else
        hbr_op_sleep(op, CLOCK_TICK_US, finish_scan);
}

/* Moves the position to `next_row`, or to the end if that is empty, and rescans for strings. */
static void advance_position(hbr_op *op, hbr_bytes next_row)
{
    scan_state *state = op->state;
    hbr_sweep *sweep = state->sweep;
    if (!store_key(op, &sweep->position.next_row, next_row))
        return;
    sweep->position.is_at_end = !next_row.size;
    if (state->first_string_row.size) {
        hbr_filter *filter = hbr_filter_columnless_rows(&sweep->table->settings,
                                                        state->classifier.defaults.cutoff_ms);
        scan_range(op, &state->first_string_row, next_row, filter, 0, handle_string_page);
    } else {
        hbr_op_sleep(op, CLOCK_TICK_US, finish_scan);
    }
}

static void handle_segment_page(hbr_op *op, const hbr_row *rows, size_t row_count)
{
    scan_state *state = op->state;
    hbr_sweep_position *position = &state->sweep->position;
    for (size_t i = 0; i < row_count; i++) {
        if (state->row_count++ == state->sweep->max_scan_rows) {
            advance_position(op, rows[i].key);
            return;
        }
        if (!hbr_classify_row(&state->classifier, &rows[i]) && !state->first_string_row.size &&
            !store_key(op, &state->first_string_row, rows[i].key))
            return;
    }
    position->is_in_segment = row_count > 0;
    if (row_count)
        hbr_row_iterator_fetch(&state->iterator);
    else
        advance_position(op, hbr_buffer_get_bytes(&position->split_key));
}

static void scan_segment(hbr_op *op)
{
    const scan_state *state = op->state;
    const hbr_sweep *sweep = state->sweep;
    scan_range(op, &sweep->position.next_row, hbr_buffer_get_bytes(&sweep->position.split_key),
               hbr_filter_sweepable(&sweep->table->settings, state->classifier.defaults.cutoff_ms),
               sweep->max_scan_rows + 1, handle_segment_page);
}

static void handle_split_key(hbr_op *op, const hbr_row *rows, size_t row_count)
{
    const scan_state *state = op->state;
    hbr_sweep_position *position = &state->sweep->position;
    if (!store_key(op, &position->split_key, row_count ? rows->key : hbr_str("")))
        return;
    const int64_t elapsed_us = hbr_now() - state->started_at;
    if (elapsed_us < MIN_SPLIT_SEARCH_US && position->segment_rows < MAX_SEGMENT_ROWS)
        position->segment_rows *= 2;
    else if (elapsed_us > MAX_SPLIT_SEARCH_US && position->segment_rows > MIN_SEGMENT_ROWS)
        position->segment_rows /= 2;
    /* The sample may be `next_row` itself. The segment is then empty, and the next scan retries. */
    position->is_in_segment =
        !row_count || !hbr_bytes_equal(rows->key, hbr_buffer_get_bytes(&position->next_row));
    (position->is_in_segment ? scan_segment : finish_scan)(op);
}

static void handle_table(hbr_op *op, hbr_op *await)
{
    scan_state *state = op->state;
    hbr_table *table = state->sweep->table;
    hbr_sweep_position *position = &state->sweep->position;
    hbr_error error = position->next_row.failed ? hbr_error_no_memory : *hbr_op_error(await);
    if (error.status || hbr_sweep_check_clock(table, &error)) {
        hbr_op_fail_as(op, &error);
        return;
    }
    hbr_task_report_progress(&op->task);
    const int64_t now_ms = hbr_table_get_time(table);
    state->classifier.defaults = (hbr_scanned_header){
        .table = table,
        .counts = &state->sweep->counts,
        .cutoff_ms = hbr_max(0, now_ms - hbr_sweep_get_grace_ms(state->sweep))};
    state->classifier.visible_before_ms =
        now_ms - MAX_VISIBILITY_DELAY_MS - table->clock.uncertainty / HBR_MS;
    state->started_at = hbr_now();
    if (!position->segment_rows)
        position->segment_rows = INITIAL_SEGMENT_ROWS;
    if (position->is_in_segment)
        scan_segment(op);
    else
        scan_range(op, &position->next_row, hbr_str(""),
                   hbr_filter_split_keys(position->segment_rows), 1, handle_split_key);
}

static void start_scan(hbr_op *op)
{
    const scan_state *state = op->state;
    hbr_op_spawn(op, hbr_op_await_table(state->sweep->table->hbase, op->table), handle_table);
}

static void stop_scan(hbr_op *op)
{
    scan_state *state = op->state;
    hbr_row_iterator_close(&state->iterator);
    hbr_buffer_release(&state->first_string_row);
}

hbr_op *hbr_op_sweep_scan(hbr_sweep *sweep, hbr_list *cleanups)
{
    static const hbr_op_kind kind = {.name = "sweep scan",
                                     .state_size = sizeof(scan_state),
                                     .start = start_scan,
                                     .stop = stop_scan};
    hbr_op *op = hbr_op_new(&kind, sweep->table->name);
    if (op)
        *(scan_state *)op->state = (scan_state){.sweep = sweep, .classifier.cleanups = cleanups};
    return op;
}
