#include "cache/hbase/keyspace/table_command.h"

#include "cache/hbase/format/filters.h"
#include "cache/hbase/table/await.h"

static void handle_table(hbr_op *op, hbr_op *await)
{
    hbr_table_command *state = op->state;
    if (await->task.status != HBR_OK) {
        hbr_op_finish_as(op, await);
        return;
    }
    state->table = hbr_await_get_table(await);
    hbr_op_free(await);
    state->next_step(op);
}

void hbr_table_command_load(hbr_op *op, hbr_step_fn *next_step)
{
    hbr_table_command *state = op->state;
    state->next_step = next_step;
    hbr_op_spawn(op, hbr_op_await_table(state->hbase, op->table), handle_table);
}

static bool retry_with_simpler_filter(hbr_op *op)
{
    hbr_table_command *state = op->state;
    if (state->scan_mode == HBR_KEY_SCAN_UNFILTERED)
        return false;
    state->scan_mode++;
    hbr_table_command_scan_keys(op);
    return true;
}

void hbr_table_command_scan_keys(hbr_op *op)
{
    hbr_table_command *state = op->state;
    state->now_ms = hbr_table_get_time(state->table);
    state->iterator.handle_unsupported = retry_with_simpler_filter;
    hbr_scan *scan = hbr_row_iterator_open(&state->iterator, op, state->table->header_column,
                                           state->handle_page);
    hbr_scan_prefix(scan, state->row_prefix);
    hbr_scan_range(scan, state->start_row, hbr_str(""));
    if (state->scan_mode != HBR_KEY_SCAN_UNFILTERED)
        hbr_scan_filter(scan, hbr_filter_live_headers(state->type, state->now_ms,
                                                      state->scan_mode == HBR_KEY_SCAN_SAMPLED));
    if (state->row_limit) {
        hbr_scan_limit(scan, state->row_limit);
        hbr_scan_prefetch(scan, 0);
    } else {
        hbr_scan_bypass_cache(scan);
    }
    hbr_row_iterator_fetch(&state->iterator);
}

bool hbr_table_command_get_key(const hbr_table_command *state, const hbr_row *row, hbr_bytes *key)
{
    if (!row->count || !hbr_decode_row_key(key, row->key))
        return false;
    const hbr_settings *settings = &state->table->settings;
    const int64_t now_ms = state->now_ms;
    /* The filter empties live headers, but does not apply the table's maximum TTL. */
    if (!row->cells->value.size)
        return state->scan_mode != HBR_KEY_SCAN_UNFILTERED && !hbr_types[state->type].has_columns &&
               hbr_settings_limit_expiry(settings, now_ms, row->cells->timestamp) == now_ms;
    hbr_header header;
    return hbr_settings_decode_header(settings, row->cells, &header) &&
           hbr_header_is_alive(&header, now_ms) && (!state->type || header.type == state->type);
}

void hbr_table_command_finish(hbr_op *op, hbr_reply *reply)
{
    hbr_table_command *state = op->state;
    state->reply = hbr_reply_or_no_memory(reply);
    hbr_op_finish(op, HBR_OK);
}
