/* Configuring a scan. These functions touch no state that is shared with the loop owner. */
#include "client/scan/scan.h"

hbr_scan *hbr_scan_new(hbr_client *client, const char *table)
{
    hbr_op *reader = hbr_op_new(&hbr_reader_kind, table);
    if (!reader)
        return NULL;
    hbr_scan *scan = reader->state;
    scan->client = client;
    scan->reader = reader;
    scan->rows_to_limit = INT64_MAX;
    scan->prefetch_count = 2;
    atomic_init(&scan->has_one_ref, false);
    return scan;
}

/* Returns the reader, or NULL once the loop owner has it. The error then goes to `page_op`. */
static hbr_op *get_mutable_reader(hbr_scan *scan)
{
    if (scan && scan->is_prepared)
        hbr_op_invalidate(scan->page_op, HBR_CAUSE_ARGUMENT,
                          "configure a scan before its first read");
    return scan && !scan->is_prepared ? scan->reader : NULL;
}

/* Whether `scan` can be configured and the argument `name` is from `min` to `max`. */
static bool validate_number(hbr_scan *scan, const char *name, int64_t number, int64_t min,
                            int64_t max)
{
    hbr_op *reader = get_mutable_reader(scan);
    if (number >= min && number <= max)
        return reader != NULL;
    hbr_op_invalidate(reader, HBR_CAUSE_ARGUMENT, "a scan's %s must be from %lld to %lld, not %lld",
                      name, (long long)min, (long long)max, (long long)number);
    return false;
}

static bool validate_key(hbr_scan *scan, hbr_bytes key)
{
    hbr_op *reader = get_mutable_reader(scan);
    if (key.size > HBR_MAX_ROW_BYTES)
        hbr_op_invalidate(reader, HBR_CAUSE_LIMIT, "a row key has at most %d bytes, not %zu",
                          HBR_MAX_ROW_BYTES, key.size);
    return !hbr_op_get_build_error(reader);
}

void hbr_scan_range(hbr_scan *scan, hbr_bytes start, hbr_bytes stop)
{
    if (validate_key(scan, start) && validate_key(scan, stop)) {
        scan->start = hbr_arena_copy(&scan->reader->arena, start);
        scan->stop = hbr_arena_copy(&scan->reader->arena, stop);
    }
}

void hbr_scan_prefix(hbr_scan *scan, hbr_bytes prefix)
{
    if (validate_key(scan, prefix))
        scan->prefix = hbr_arena_copy(&scan->reader->arena, prefix);
}

void hbr_scan_set_single_row(hbr_scan *scan, hbr_bytes row)
{
    if (!validate_key(scan, row))
        return;
    hbr_key_range_start_at(&scan->remaining, row);
    hbr_key_range_end_at(&scan->remaining, row);
    scan->is_get = true;
    scan->rows_to_limit = 1;
    scan->max_page_cells = 1;
    scan->prefetch_count = 0;
}

void hbr_scan_column(hbr_scan *scan, hbr_bytes column)
{
    hbr_op_column(get_mutable_reader(scan), column);
}

void hbr_scan_time_range(hbr_scan *scan, int64_t from, int64_t before)
{
    hbr_op_time_range(get_mutable_reader(scan), from, before);
}

void hbr_scan_versions(hbr_scan *scan, int32_t versions)
{
    hbr_op_versions(get_mutable_reader(scan), versions);
}

void hbr_scan_timeout(hbr_scan *scan, int64_t milliseconds)
{
    hbr_op_timeout(get_mutable_reader(scan), milliseconds);
}

void hbr_scan_limit(hbr_scan *scan, int64_t rows)
{
    if (validate_number(scan, "limit", rows, 0, INT64_MAX))
        scan->rows_to_limit = rows;
}

void hbr_scan_batch(hbr_scan *scan, int32_t cells)
{
    if (validate_number(scan, "batch", cells, 1, INT32_MAX))
        scan->max_page_cells = (size_t)cells;
}

void hbr_scan_prefetch(hbr_scan *scan, int pages)
{
    if (validate_number(scan, "prefetch", pages, 0, HBR_MAX_PREFETCH_PAGES))
        scan->prefetch_count = (size_t)pages;
}

void hbr_scan_reverse(hbr_scan *scan)
{
    if (get_mutable_reader(scan))
        scan->is_reverse = true;
}

void hbr_scan_bypass_cache(hbr_scan *scan)
{
    if (get_mutable_reader(scan))
        scan->bypasses_cache = true;
}

void hbr_scan_filter(hbr_scan *scan, hbr_filter *filter)
{
    hbr_op *reader = get_mutable_reader(scan);
    if (!reader) {
        hbr_filter_free(filter);
        return;
    }
    scan->filter = scan->filter ? hbr_filter_and(scan->filter, filter) : filter;
    const hbr_error *error = hbr_filter_error(scan->filter);
    if (error && error->cause == HBR_CAUSE_MEMORY)
        reader->arena.failed = true;
    else if (error)
        hbr_op_invalidate(reader, error->cause, "%s", error->message);
}
