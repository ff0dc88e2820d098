/*
 * Creates a cache table: first the table, then its settings, which the first writer decides. A
 * table between those steps has exactly the two families and holds only a cache's keys, and any
 * process may complete it. Truncating a cache table leaves it in that state too.
 */
#include "cache/hbase/setup/setup.h"

#include <stdio.h>
#include <stdlib.h>

static int64_t compute_family_ttl(int64_t max_ttl)
{
    return max_ttl ? 2 * max_ttl + HBR_GRACE_SECONDS : 0;
}

/* Adds the families for `max_ttl` to `op`, a create or an alter, and runs and frees it. */
static hbr_status apply_schema(hbr_setup *setup, hbr_op *op, int64_t max_ttl)
{
    char ttl[24] = "FOREVER";
    if (max_ttl)
        (void)snprintf(ttl, sizeof ttl, "%lld", (long long)compute_family_ttl(max_ttl));
    hbr_op_family_attribute(op, HBR_DATA_FAMILY, "TTL", ttl);
    /* HBase searches a block linearly, which at the default 64 KiB is half of a read's cost. */
    hbr_op_family_attribute(op, HBR_DATA_FAMILY, "BLOCKSIZE", "8192");
    hbr_op_family(op, HBR_METADATA_FAMILY);
    return hbr_setup_run_and_free(setup, op);
}

static hbr_status create_table(hbr_setup *setup)
{
    const char *name = setup->table.name;
    const int64_t max_ttl = setup->table.settings.max_ttl_seconds;
    hbr_status status = apply_schema(setup, hbr_op_table_create(name), max_ttl);
    if (setup->error.cause != HBR_CAUSE_NO_TABLE)
        return status;
    char *name_space = strndup(name, strcspn(name, ":"));
    status = hbr_setup_run_and_free(setup, name_space ? hbr_op_namespace_create(name_space) : NULL);
    free(name_space);
    if (status != HBR_OK && setup->error.cause != HBR_CAUSE_EXISTS)
        return status;
    /* A namespace that another process is creating exists before it can be used. */
    do
        status = apply_schema(setup, hbr_op_table_create(name), max_ttl);
    while (setup->error.cause == HBR_CAUSE_NO_TABLE && hbr_setup_wait_for_retry(setup));
    return status;
}

static hbr_status refuse_non_cache_table(hbr_setup *setup)
{
    return hbr_fail(&setup->error, HBR_REFUSED, HBR_CAUSE_EXISTS,
                    "table '%s' exists and is not a cache; choose another name, or see `hbrest "
                    "cache adopt`",
                    setup->table.name);
}

/* HBR_OK if the two families hold only a cache's keys, and HBR_MISSING if not. */
static hbr_status check_rows(hbr_setup *setup)
{
    hbr_status status = hbr_setup_find_data(setup, HBR_METADATA_FAMILY);
    if (status != HBR_MISSING)
        return status == HBR_OK ? HBR_MISSING : status;
    status = hbr_setup_find_data(setup, HBR_DATA_FAMILY);
    if (status == HBR_OK)
        return hbr_setup_check_orphaned_keys(setup);
    return status == HBR_MISSING ? HBR_OK : status;
}

static hbr_status refuse_other_max_ttl(hbr_setup *setup, int64_t family_ttl)
{
    char remedy[64] = "after `table alter d,TTL=FOREVER`";
    const int64_t max_ttl = (family_ttl - HBR_GRACE_SECONDS) / 2;
    if (!family_ttl)
        (void)snprintf(remedy, sizeof remedy, "without --max-ttl");
    else if (max_ttl > 0 && family_ttl == compute_family_ttl(max_ttl))
        (void)snprintf(remedy, sizeof remedy, "with --max-ttl %lld", (long long)max_ttl);
    return hbr_fail(&setup->error, HBR_REFUSED, HBR_CAUSE_EXISTS,
                    "table '%s' has the schema for another maximum TTL; create it %s, or drop it",
                    setup->table.name, remedy);
}

/* HBR_OK with an existing table's `settings`, or HBR_MISSING if it lacks only its settings. */
static hbr_status classify_table(hbr_setup *setup, const hbr_info *schema, hbr_settings *settings)
{
    const hbr_info *metadata = hbr_info_find(schema, HBR_METADATA_FAMILY);
    const hbr_info *data = hbr_info_find(schema, HBR_DATA_FAMILY);
    if (!metadata)
        return refuse_non_cache_table(setup);
    hbr_status status = hbr_setup_read_settings(setup, settings);
    if (status != HBR_MISSING)
        return status;
    if (!data || hbr_info_count(schema) != 2 || hbr_family_get_ttl(metadata))
        return refuse_non_cache_table(setup);
    status = check_rows(setup);
    if (status == HBR_MISSING) {
        /* Another process may have completed the table meanwhile. */
        status = hbr_setup_read_settings(setup, settings);
        return status == HBR_MISSING ? refuse_non_cache_table(setup) : status;
    }
    if (status != HBR_OK)
        return status;
    return hbr_family_get_ttl(data) == compute_family_ttl(settings->max_ttl_seconds)
               ? HBR_MISSING
               : refuse_other_max_ttl(setup, hbr_family_get_ttl(data));
}

/* It retries because a table that another process is creating exists before it can be read. */
static hbr_status examine_table(hbr_setup *setup, hbr_settings *settings)
{
    for (;;) {
        hbr_op *describe = hbr_op_table_describe(setup->table.name);
        hbr_status status = hbr_setup_run(setup, describe);
        if (status == HBR_OK)
            status = classify_table(setup, hbr_op_info(describe), settings);
        hbr_op_free(describe);
        const hbr_cause cause = setup->error.cause;
        if ((cause != HBR_CAUSE_DISABLED && cause != HBR_CAUSE_NO_TABLE) ||
            !hbr_setup_wait_for_retry(setup))
            return status;
    }
}

/* It retries because a concurrent create may act as an alter, which briefly disables the table. */
static hbr_status write_settings(hbr_setup *setup, hbr_settings *settings)
{
    for (;;) {
        hbr_status status = hbr_setup_probe_timestamps(setup, settings);
        if (status == HBR_OK)
            status = hbr_setup_insert_settings(setup, settings);
        if (setup->error.cause != HBR_CAUSE_DISABLED || !hbr_setup_wait_for_retry(setup))
            return status;
    }
}

hbr_status hbr_setup_create(hbr_setup *setup)
{
    const hbr_settings *requested = &setup->table.settings;
    hbr_settings actual = *requested;
    hbr_status status = create_table(setup);
    const bool exists = setup->error.cause == HBR_CAUSE_EXISTS;
    const bool may_have_altered = exists && status == HBR_UNKNOWN;
    if (exists)
        status = examine_table(setup, &actual);
    else if (status == HBR_OK)
        status = HBR_MISSING;
    if (status == HBR_MISSING)
        status = write_settings(setup, &actual);
    /* The request reached a table that another process had just created, and changed its TTL. */
    if (status == HBR_OK && may_have_altered &&
        actual.max_ttl_seconds != requested->max_ttl_seconds)
        status = apply_schema(setup, hbr_op_table_alter(setup->table.name), actual.max_ttl_seconds);
    if (status == HBR_OK && (actual.max_ttl_seconds != requested->max_ttl_seconds ||
                             actual.strict != (requested->strict || !actual.client_timestamps)))
        return hbr_setup_refuse_settings(setup, &actual);
    return status;
}
