#include "cache/hbase/setup/setup.h"

#include <stdio.h>
#include <stdlib.h>

#define PROBE_COLUMN HBR_METADATA_FAMILY ":probe"

enum {
    PROBE_TIMESTAMP = 1
};

/* About twelve seconds in total. */
static const hbr_retry_policy RETRY_POLICY = {
    .max_attempts = 49, .base_delay_us = 500 * HBR_MS, .max_delay_us = 500 * HBR_MS};

void hbr_setup_init(hbr_setup *setup, hbr_hbase_backend *hbase, const char *name,
                    const hbr_settings *settings)
{
    *setup = (hbr_setup){.table = {.hbase = hbase, .name = name, .settings = *settings}};
    (void)snprintf(setup->table.header_column, sizeof setup->table.header_column,
                   "%s:" HBR_RESERVED, settings->family);
}

bool hbr_setup_wait_for_retry(hbr_setup *setup)
{
    int64_t delay_us = 0;
    if (!hbr_retry_get_delay(&RETRY_POLICY, &setup->failure_count, &setup->random, &delay_us))
        return false;
    nanosleep(&(struct timespec){.tv_nsec = (long)delay_us * 1000}, NULL);
    return true;
}

/* Every step gets the longer timeout, because a table that has just changed responds slowly. */
static int64_t get_timeout_ms(const hbr_setup *setup)
{
    return setup->table.hbase->loop->options->admin_timeout / HBR_MS;
}

hbr_status hbr_setup_run(hbr_setup *setup, hbr_op *op)
{
    hbr_op_timeout(op, get_timeout_ms(setup));
    hbr_client_run(setup->table.hbase->client, op);
    return hbr_fail_as(&setup->error, hbr_op_error(op));
}

hbr_status hbr_setup_run_and_free(hbr_setup *setup, hbr_op *op)
{
    const hbr_status status = hbr_setup_run(setup, op);
    hbr_op_free(op);
    return status;
}

hbr_scan *hbr_setup_new_scan(const hbr_setup *setup, const char *family)
{
    hbr_scan *scan = hbr_scan_new(setup->table.hbase->client, setup->table.name);
    hbr_scan_column(scan, hbr_str(family));
    hbr_scan_timeout(scan, get_timeout_ms(setup));
    return scan;
}

static hbr_op *new_metadata_get(const hbr_setup *setup, const char *column)
{
    hbr_op *get = hbr_op_get(setup->table.name, hbr_str(HBR_METADATA_ROW));
    hbr_op_column(get, hbr_str(column));
    return get;
}

static hbr_status put_probe(hbr_setup *setup, int64_t timestamp)
{
    hbr_op *put = hbr_op_put(setup->table.name, hbr_str(HBR_METADATA_ROW));
    hbr_op_cell_at(put, hbr_str(PROBE_COLUMN), hbr_str(""), timestamp);
    return hbr_setup_run_and_free(setup, put);
}

hbr_status hbr_setup_read_settings(hbr_setup *setup, hbr_settings *settings)
{
    hbr_op *get = new_metadata_get(setup, HBR_SETTINGS_COLUMN);
    hbr_status status = hbr_setup_run(setup, get);
    if (status == HBR_OK) {
        const hbr_cell *cell = hbr_row_find(hbr_op_row(get), hbr_str(HBR_SETTINGS_COLUMN));
        status = hbr_settings_decode(settings, cell ? cell->value : hbr_str(""), setup->table.name,
                                     &setup->error);
    }
    hbr_op_free(get);
    return status;
}

hbr_status hbr_setup_probe_timestamps(hbr_setup *setup, hbr_settings *settings)
{
    const hbr_status status = put_probe(setup, PROBE_TIMESTAMP);
    if (status != HBR_OK && status != HBR_IMMUTABLE)
        return status;
    settings->client_timestamps = status == HBR_OK;
    settings->strict = settings->strict || !settings->client_timestamps;
    return HBR_OK;
}

/* Adds the settings cell to `put`, a write to the metadata row, and runs and frees it. */
static hbr_status put_settings(hbr_setup *setup, hbr_op *put, const hbr_settings *settings)
{
    hbr_buffer cell = {0};
    hbr_settings_encode(&cell, settings);
    hbr_op_cell(put, hbr_str(HBR_SETTINGS_COLUMN), hbr_buffer_get_bytes(&cell));
    const hbr_status status = hbr_setup_run(setup, cell.failed ? NULL : put);
    hbr_buffer_release(&cell);
    hbr_op_free(put);
    return status;
}

hbr_status hbr_setup_insert_settings(hbr_setup *setup, hbr_settings *settings)
{
    hbr_op *put = hbr_op_new_check_put(setup->table.name, hbr_str(HBR_METADATA_ROW));
    hbr_op_if_absent(put, hbr_str(HBR_SETTINGS_COLUMN));
    hbr_status status = put_settings(setup, put, settings);
    if (status == HBR_CONDITION_FAILED)
        status = hbr_setup_read_settings(setup, settings);
    if (status == HBR_MISSING)
        return hbr_fail(&setup->error, HBR_NOT_APPLIED, HBR_CAUSE_NOT_CACHE,
                        "the settings of table '%s' were deleted concurrently", setup->table.name);
    return status;
}

hbr_status hbr_setup_replace_settings(hbr_setup *setup, const hbr_settings *settings)
{
    return put_settings(setup, hbr_op_put(setup->table.name, hbr_str(HBR_METADATA_ROW)), settings);
}

hbr_status hbr_setup_refuse_settings(hbr_setup *setup, const hbr_settings *actual)
{
    char ttl[48] = "no maximum TTL";
    if (actual->max_ttl_seconds)
        (void)snprintf(ttl, sizeof ttl, "a maximum TTL of %lld s",
                       (long long)actual->max_ttl_seconds);
    return hbr_fail(&setup->error, HBR_REFUSED, HBR_CAUSE_EXISTS,
                    "table '%s' is a cache with other settings (family '%s', %s, %s), which "
                    "cannot be changed",
                    setup->table.name, actual->family, actual->strict ? "strict" : "not strict",
                    ttl);
}

hbr_status hbr_setup_read_clock(hbr_setup *setup, int64_t *time_ms)
{
    hbr_status status = put_probe(setup, HBR_LATEST);
    if (status != HBR_OK)
        return status;
    hbr_op *get = new_metadata_get(setup, PROBE_COLUMN);
    status = hbr_setup_run(setup, get);
    const hbr_cell *cell = hbr_row_find(hbr_op_row(get), hbr_str(PROBE_COLUMN));
    if (cell && cell->timestamp > 0 && cell->timestamp < INT64_MAX / HBR_MS / 2)
        *time_ms = cell->timestamp;
    else if (!hbr_is_failure(status))
        status = hbr_fail(&setup->error, HBR_NOT_APPLIED, HBR_CAUSE_SERVER,
                          "table '%s' did not return the cell " PROBE_COLUMN " after a put",
                          setup->table.name);
    hbr_op_free(get);
    return status;
}

/* HBR_OK if a row of `family` passes `filter`, which it takes over, and HBR_MISSING if not. */
static hbr_status find_row(hbr_setup *setup, const char *family, hbr_filter *filter)
{
    hbr_scan *scan = hbr_setup_new_scan(setup, family);
    hbr_scan_filter(scan, filter);
    hbr_scan_limit(scan, 2);
    const hbr_row *row = NULL;
    hbr_status status = hbr_scan_next(scan, &row);
    if (status == HBR_OK && strcmp(family, HBR_METADATA_FAMILY) == 0 &&
        hbr_bytes_equal(row->key, hbr_str(HBR_METADATA_ROW)))
        status = hbr_scan_next(scan, &row);
    hbr_fail_as(&setup->error, hbr_scan_error(scan));
    hbr_scan_free(scan);
    return status;
}

hbr_status hbr_setup_find_data(hbr_setup *setup, const char *family)
{
    return find_row(setup, family, hbr_filter_key_only());
}

hbr_status hbr_setup_check_orphaned_keys(hbr_setup *setup)
{
    static const char format[] = {HBR_FORMAT};
    /* Only an adoption's hbr_setup_read_clock writes the probe cell with a later timestamp. */
    hbr_op *get = new_metadata_get(setup, PROBE_COLUMN);
    hbr_op_time_range(get, PROBE_TIMESTAMP + 1, HBR_LATEST);
    hbr_status status = hbr_setup_run_and_free(setup, get);
    if (status == HBR_MISSING) {
        hbr_filter *lacks_header = hbr_filter_column_value(
            hbr_str(setup->table.header_column), HBR_NOT_EQUAL, HBR_BY_PREFIX,
            hbr_mem(format, sizeof format), HBR_KEEP_IF_MISSING);
        status = find_row(setup, setup->table.settings.family,
                          hbr_filter_and(lacks_header, hbr_filter_key_only()));
    }
    if (hbr_is_failure(status))
        return status;
    return status == HBR_MISSING ? HBR_OK : HBR_MISSING;
}

int64_t hbr_family_get_ttl(const hbr_info *family)
{
    const char *text = hbr_info_get(family, "TTL").data;
    const int64_t ttl = text ? strtoll(text, NULL, 10) : 0;
    return ttl == INT32_MAX ? 0 : ttl;
}
