/* One pass of an adoption: validates each row as a hash, and writes headers a batch at a time. */
#include "cache/hbase/setup/adopt.h"

#include <stdio.h>

enum {
    /* Puts are merged and check-and-puts are not, so these batches take about equally long. */
    MAX_BATCH_PUTS = 4096,
    MAX_BATCH_CHECKS = 512,
    MAX_BATCH_BYTES = 4 * 1024 * 1024,
    MAX_QUOTED_BYTES = 32,
    QUOTE_SIZE = 4 * MAX_QUOTED_BYTES + sizeof "..."
};
#define REPORT_INTERVAL_US (200 * HBR_MS)

typedef struct pass_state {
    hbr_adoption *adoption;
    hbr_adopt_pass pass;
    hbr_op *batch; /* The queued writes, or NULL. */
    size_t batch_bytes;
    int64_t report_at;
} pass_state;

typedef struct source_row {
    hbr_bytes key;
    const hbr_cell *header; /* From an earlier attempt, or NULL. */
    uint64_t field_count;
    int64_t min_timestamp, max_timestamp; /* Of the fields. */
} source_row;

int64_t hbr_adoption_get_time_ms(const hbr_adoption *adoption)
{
    const int64_t offset_us = adoption->clock_offset_us;
    return (offset_us ? hbr_now() + offset_us : hbr_get_wall_time()) / HBR_MS;
}

static source_row summarize_row(const hbr_table *table, const hbr_row *row)
{
    source_row source = {.key = row->key,
                         .header = hbr_row_find(row, hbr_str(table->header_column)),
                         .min_timestamp = INT64_MAX};
    for (const hbr_cell *cell = row->cells; cell < row->cells + row->count; cell++) {
        if (cell == source.header)
            continue;
        source.field_count++;
        source.min_timestamp = hbr_min(source.min_timestamp, cell->timestamp);
        source.max_timestamp = hbr_max(source.max_timestamp, cell->timestamp);
    }
    return source;
}

/* Writes the start of `bytes` to `text` in the notation of HBase shell, and returns `text`. */
static const char *quote_bytes(char text[QUOTE_SIZE], hbr_bytes bytes)
{
    char *end = text;
    for (size_t i = 0; i < bytes.size && i < MAX_QUOTED_BYTES; i++) {
        const unsigned char byte = (unsigned char)bytes.data[i];
        end += snprintf(end, 5, byte < ' ' || byte > '~' || byte == '\\' ? "\\x%02X" : "%c", byte);
    }
    (void)snprintf(end, sizeof "...", "%s", bytes.size > MAX_QUOTED_BYTES ? "..." : "");
    return text;
}

/* Returns the reason that `cell` cannot be adopted, or NULL. */
static const char *validate_cell(const hbr_adoption *adoption, const source_row *source,
                                 const hbr_cell *cell, int64_t now_ms)
{
    const hbr_bytes field =
        hbr_bytes_skip(cell->column, hbr_column_get_family(cell->column).size + 1);
    hbr_header header;
    if (hbr_is_reserved(source->key))
        return "its row key starts with " HBR_RESERVED;
    if (source->key.size > HBR_MAX_KEY)
        return "its row key is longer than a cache's keys may be";
    if (cell == source->header && hbr_header_decode(&header, cell->value) &&
        header.type == HBR_KEY_HASH && header.expire_at == HBR_NO_EXPIRY)
        return NULL;
    if (hbr_is_reserved(field))
        return "its qualifier starts with " HBR_RESERVED;
    if (hbr_is_reserved(cell->value))
        return "its value starts with " HBR_RESERVED;
    if (field.size > HBR_MAX_FIELD)
        return "its qualifier is longer than a cache's fields may be";
    if (cell->value.size > HBR_MAX_VALUE)
        return "its value is larger than a cache's values may be";
    if (cell->timestamp > now_ms)
        return adoption->clock_offset_us ? "its timestamp is in the future"
                                         : "its timestamp is in the future by this machine's clock";
    return NULL;
}

static hbr_status validate_row(const hbr_adoption *adoption, const source_row *source,
                               const hbr_row *row)
{
    const int64_t now_ms = hbr_adoption_get_time_ms(adoption);
    for (const hbr_cell *cell = row->cells; cell < row->cells + row->count; cell++) {
        const char *reason = validate_cell(adoption, source, cell, now_ms);
        char key[QUOTE_SIZE], column[QUOTE_SIZE];
        if (reason)
            return hbr_fail(&adoption->setup->error, HBR_REFUSED, HBR_CAUSE_FORMAT,
                            "the cell in row '%s', column '%s' cannot be adopted: %s",
                            quote_bytes(key, row->key), quote_bytes(column, cell->column), reason);
    }
    return HBR_OK;
}

/* `previous` is the header that the row has, or NULL. */
static void add_header(hbr_setup *setup, hbr_op *put, const source_row *source,
                       const hbr_header *previous)
{
    hbr_header header = {.type = HBR_KEY_HASH,
                         .expire_at = HBR_NO_EXPIRY,
                         .field_count = source->field_count,
                         .oldest_field_ms = source->min_timestamp};
    hbr_header_assign_ids(&header, previous, &setup->random);
    hbr_table_add_header(&setup->table, put, &header);
}

/* With the timestamp of its newest field, the header loses to every write of the cache. */
static hbr_op *build_bulk_put(hbr_setup *setup, const source_row *source)
{
    hbr_op *put = hbr_op_put(setup->table.name, source->key);
    add_header(setup, put, source, NULL);
    if (put && put->cell_count)
        put->cells[0].timestamp = source->max_timestamp;
    return put;
}

/* Another program may have changed or emptied the row since an earlier attempt. */
static hbr_op *build_repair(hbr_setup *setup, const source_row *source, const hbr_header *previous)
{
    hbr_op *op = (source->field_count ? hbr_op_new_check_put
                                      : hbr_op_new_check_delete)(setup->table.name, source->key);
    if (source->field_count)
        add_header(setup, op, source, previous);
    hbr_op_if_equals(op, hbr_str(setup->table.header_column),
                     source->header ? source->header->value : hbr_str(""));
    return op;
}

static hbr_status flush_batch(pass_state *state)
{
    if (!state->batch)
        return HBR_OK;
    const hbr_status status = hbr_setup_run(state->adoption->setup, state->batch);
    for (size_t i = 0; !hbr_is_failure(status) && i < hbr_op_batch_size(state->batch); i++)
        state->adoption->counts.written += hbr_op_batch_at(state->batch, i)->task.status == HBR_OK;
    hbr_op_free(state->batch);
    state->batch = NULL;
    state->batch_bytes = 0;
    state->report_at = 0;
    /* A condition fails if another process has written the row's header, which is no error. */
    return hbr_is_failure(status) ? status : HBR_OK;
}

static hbr_status queue_write(pass_state *state, hbr_op *write, size_t max_batch_size)
{
    if (!state->batch)
        state->batch = hbr_op_batch();
    state->batch_bytes += write ? write->byte_count : 0;
    hbr_op_batch_take(state->batch, write);
    const hbr_error *error = hbr_op_get_build_error(state->batch);
    if (error)
        return hbr_fail_as(&state->adoption->setup->error, error);
    const bool is_full =
        hbr_op_batch_size(state->batch) >= max_batch_size || state->batch_bytes >= MAX_BATCH_BYTES;
    return is_full ? flush_batch(state) : HBR_OK;
}

static hbr_status process_row(pass_state *state, const hbr_row *row)
{
    hbr_adoption *adoption = state->adoption;
    hbr_setup *setup = adoption->setup;
    const source_row source = summarize_row(&setup->table, row);
    if (state->pass == HBR_ADOPT_BULK_WRITE)
        return source.header ? HBR_OK
                             : queue_write(state, build_bulk_put(setup, &source), MAX_BATCH_PUTS);
    if (validate_row(adoption, &source, row) != HBR_OK)
        return HBR_REFUSED;
    hbr_header header;
    const bool has_header = source.header && hbr_header_decode(&header, source.header->value);
    const bool is_current = has_header && header.field_count == source.field_count;
    if (state->pass == HBR_ADOPT_CHECK) {
        adoption->counts.rows += source.field_count > 0;
        adoption->counts.fields += source.field_count;
        adoption->counts.resumed += is_current;
        adoption->max_timestamp = hbr_max(adoption->max_timestamp, source.max_timestamp);
        return HBR_OK;
    }
    adoption->counts.confirmed += source.field_count > 0;
    if (is_current)
        return HBR_OK;
    return queue_write(state, build_repair(setup, &source, has_header ? &header : NULL),
                       MAX_BATCH_CHECKS);
}

static hbr_status report_progress(pass_state *state)
{
    const hbr_adoption *adoption = state->adoption;
    state->report_at = hbr_now() + REPORT_INTERVAL_US;
    if (!adoption->progress || adoption->progress(&adoption->counts, adoption->arg))
        return HBR_OK;
    return hbr_fail(&adoption->setup->error, HBR_NOT_APPLIED, HBR_CAUSE_CANCELLED,
                    "the adoption of table '%s' was stopped; repeat it to resume",
                    adoption->setup->table.name);
}

static hbr_status process_rows(pass_state *state, hbr_scan *scan)
{
    hbr_status status = HBR_OK;
    const hbr_row *row = NULL;
    while (status == HBR_OK && hbr_scan_next(scan, &row) == HBR_OK) {
        status = process_row(state, row);
        if (status == HBR_OK && hbr_now() >= state->report_at)
            status = report_progress(state);
    }
    if (status != HBR_OK)
        return status;
    if (hbr_scan_error(scan)->status != HBR_MISSING)
        return hbr_fail_as(&state->adoption->setup->error, hbr_scan_error(scan));
    status = flush_batch(state);
    return status == HBR_OK ? report_progress(state) : status;
}

hbr_status hbr_adoption_run_pass(hbr_adoption *adoption, hbr_adopt_pass pass)
{
    pass_state state = {
        .adoption = adoption, .pass = pass, .report_at = hbr_now() + REPORT_INTERVAL_US};
    hbr_scan *scan = hbr_setup_new_scan(adoption->setup, adoption->settings.family);
    hbr_scan_bypass_cache(scan);
    if (pass == HBR_ADOPT_BULK_WRITE)
        hbr_scan_filter(scan, hbr_filter_key_only());
    const hbr_status status = process_rows(&state, scan);
    hbr_scan_free(scan);
    hbr_op_free(state.batch);
    return status;
}
