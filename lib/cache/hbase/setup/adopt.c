/*
 * Adopts a table: checks it, adds the metadata family, gives each row a header, and writes the
 * settings. No cache uses the table before that last step, and a repeated call keeps the headers.
 */
#include "cache/hbase/setup/adopt.h"

static hbr_status check_schema(hbr_setup *setup, const hbr_info *schema)
{
    const char *name = setup->table.settings.family;
    const hbr_info *family = hbr_info_find(schema, name);
    if (!family)
        return hbr_fail_no_family(&setup->error, setup->table.name, hbr_str(name));
    if (hbr_family_get_ttl(family))
        return hbr_fail(&setup->error, HBR_REFUSED, HBR_CAUSE_UNSUPPORTED,
                        "family '%s' has a TTL, which would expire a hash field by field; remove "
                        "it with `hbrest table alter %s,TTL=FOREVER`",
                        name, name);
    if (hbr_bytes_equal_ignore_case(hbr_info_get(schema, "READONLY"), "true"))
        return hbr_fail(&setup->error, HBR_REFUSED, HBR_CAUSE_DENIED, "table '%s' is read-only",
                        setup->table.name);
    return HBR_OK;
}

/* A family of that name may be the application's, and not the result of an earlier attempt. */
static hbr_status check_metadata_family(hbr_setup *setup, const hbr_info *family)
{
    const hbr_status status =
        hbr_family_get_ttl(family) ? HBR_OK : hbr_setup_find_data(setup, HBR_METADATA_FAMILY);
    if (status != HBR_OK)
        return status == HBR_MISSING ? HBR_OK : status;
    return hbr_fail(&setup->error, HBR_REFUSED, HBR_CAUSE_EXISTS,
                    "table '%s' has a family '" HBR_METADATA_FAMILY "' of its own, with rows or a "
                    "TTL, and a cache needs that name",
                    setup->table.name);
}

/* HBR_OK with the `settings` of a table that is a cache, or HBR_MISSING if it can become one. */
static hbr_status examine_table(hbr_setup *setup, hbr_settings *settings)
{
    hbr_op *describe = hbr_op_table_describe(setup->table.name);
    hbr_status status = hbr_setup_run(setup, describe);
    const hbr_info *metadata = hbr_info_find(hbr_op_info(describe), HBR_METADATA_FAMILY);
    if (status == HBR_OK)
        status = metadata ? hbr_setup_read_settings(setup, settings) : HBR_MISSING;
    if (status == HBR_MISSING && (check_schema(setup, hbr_op_info(describe)) != HBR_OK ||
                                  (metadata && check_metadata_family(setup, metadata) != HBR_OK)))
        status = setup->error.status;
    hbr_op_free(describe);
    return status;
}

/* HBR_ADOPT_CHECK used this machine's clock, because reading the cluster's requires a write. */
static hbr_status check_cluster_clock(hbr_adoption *adoption)
{
    hbr_setup *setup = adoption->setup;
    const int64_t started_at = hbr_now();
    int64_t time_ms = 0;
    const hbr_status status = hbr_setup_read_clock(setup, &time_ms);
    if (status != HBR_OK)
        return status;
    adoption->clock_offset_us = (time_ms + 1) * HBR_MS - started_at;
    if (adoption->max_timestamp <= hbr_adoption_get_time_ms(adoption))
        return HBR_OK;
    return hbr_fail(&setup->error, HBR_REFUSED, HBR_CAUSE_FORMAT,
                    "table '%s' has a cell whose timestamp, %lld, is in the future by HBase's "
                    "clock, which is behind this machine's; only the family '" HBR_METADATA_FAMILY
                    "' was added",
                    setup->table.name, (long long)adoption->max_timestamp);
}

static hbr_status convert_table(hbr_adoption *adoption)
{
    hbr_setup *setup = adoption->setup;
    hbr_op *alter = hbr_op_table_alter(setup->table.name);
    hbr_op_family(alter, HBR_METADATA_FAMILY);
    hbr_status status = hbr_setup_run_and_free(setup, alter);
    if (status == HBR_OK)
        status = check_cluster_clock(adoption);
    if (status == HBR_OK)
        status = hbr_setup_probe_timestamps(setup, &adoption->settings);
    if (status == HBR_OK && adoption->settings.client_timestamps &&
        adoption->counts.resumed < adoption->counts.rows)
        status = hbr_adoption_run_pass(adoption, HBR_ADOPT_BULK_WRITE);
    return status == HBR_OK ? hbr_adoption_run_pass(adoption, HBR_ADOPT_REPAIR) : status;
}

/* A table that gains a Search index refuses client timestamps, which `settings` must record. */
static hbr_status update_settings(hbr_adoption *adoption, hbr_settings *settings)
{
    adoption->counts.was_cache = true;
    if (!settings->client_timestamps || adoption->is_dry_run)
        return HBR_OK;
    const hbr_status status = hbr_setup_probe_timestamps(adoption->setup, settings);
    if (status != HBR_OK || settings->client_timestamps)
        return status;
    return hbr_setup_replace_settings(adoption->setup, settings);
}

static hbr_status check_settings(hbr_setup *setup, const hbr_settings *actual)
{
    const hbr_settings *requested = &setup->table.settings;
    if (strcmp(actual->family, requested->family) == 0 && (actual->strict || !requested->strict))
        return HBR_OK;
    return hbr_setup_refuse_settings(setup, actual);
}

/*
 * Runs after a cell was refused, since the cache itself may have written it: another process may
 * have completed the adoption, or open handles may have written to a truncated table. Returns
 * HBR_OK with the table's `settings` in those cases, and otherwise the original error.
 */
static hbr_status restore_settings(hbr_adoption *adoption, hbr_settings *settings)
{
    hbr_setup *setup = adoption->setup;
    const hbr_error original_error = setup->error;
    hbr_status status = examine_table(setup, settings);
    if (status == HBR_OK)
        return HBR_OK;
    if (status != HBR_MISSING || hbr_setup_check_orphaned_keys(setup) != HBR_OK)
        return hbr_fail_as(&setup->error, &original_error);
    *settings = adoption->settings;
    adoption->counts.was_cache = true;
    if (adoption->is_dry_run)
        return HBR_OK;
    status = hbr_setup_probe_timestamps(setup, settings);
    return status == HBR_OK ? hbr_setup_insert_settings(setup, settings) : status;
}

static hbr_status attempt_adoption(hbr_adoption *adoption)
{
    hbr_setup *setup = adoption->setup;
    hbr_settings actual = {0};
    adoption->counts = (hbr_adopt_counts){.written = adoption->counts.written};
    hbr_status status = examine_table(setup, &actual);
    if (status == HBR_OK)
        return check_settings(setup, &actual) ? HBR_REFUSED : update_settings(adoption, &actual);
    if (status != HBR_MISSING)
        return status;
    status = hbr_adoption_run_pass(adoption, HBR_ADOPT_CHECK);
    if (status == HBR_OK && adoption->is_dry_run)
        return HBR_OK;
    if (status == HBR_OK)
        status = convert_table(adoption);
    if (status == HBR_OK) {
        actual = adoption->settings;
        status = hbr_setup_insert_settings(setup, &actual);
    } else if (setup->error.cause == HBR_CAUSE_FORMAT) {
        status = restore_settings(adoption, &actual);
    }
    return status == HBR_OK ? check_settings(setup, &actual) : status;
}

hbr_status hbr_setup_adopt(hbr_setup *setup, bool is_dry_run, hbr_adopt_fn *progress, void *arg,
                           hbr_adopt_counts *counts)
{
    hbr_adoption adoption = {.setup = setup,
                             .is_dry_run = is_dry_run,
                             .progress = progress,
                             .arg = arg,
                             .settings = setup->table.settings};
    hbr_status status = attempt_adoption(&adoption);
    while (hbr_is_failure(status) && setup->error.cause == HBR_CAUSE_DISABLED &&
           hbr_setup_wait_for_retry(setup))
        status = attempt_adoption(&adoption);
    if (counts)
        *counts = adoption.counts;
    return status;
}
