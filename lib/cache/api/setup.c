/* hbr_cache_create and hbr_cache_adopt. */
#include "cache/hbase/setup/setup.h"
#include "cache/api/api.h"

#include <stdio.h>

/* Validates the arguments of both calls. Sets `*hbase`, to NULL for another backend. */
static hbr_status begin_setup(const hbr_cache *cache, unsigned invalid_flags,
                              hbr_hbase_backend **hbase, hbr_error *error)
{
    if (!cache)
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_ARGUMENT, "the cache is not open");
    if (invalid_flags)
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_ARGUMENT,
                        "the flag 0x%x does not apply to this call", invalid_flags);
    *hbase = hbr_hbase_from_backend(hbr_cache_get_admin_backend(cache));
    return HBR_OK;
}

static void invalidate_table(void *arg)
{
    hbr_setup *setup = arg;
    hbr_table *table = hbr_hbase_get_table(setup->table.hbase, setup->table.name, &setup->error);
    if (table)
        hbr_table_invalidate(table);
}

/* After success the handle reloads the table, since it may know an older one of the same name. */
static hbr_status end_setup(hbr_setup *setup, hbr_status status, hbr_error *error)
{
    if (status != HBR_OK)
        return hbr_fail_as(error, &setup->error);
    hbr_run_on_loop(setup->table.hbase->loop, invalidate_table, setup);
    return HBR_OK;
}

hbr_status hbr_cache_create(hbr_cache *cache, const char *table, int64_t max_ttl_seconds,
                            unsigned flags, hbr_error *error)
{
    if (max_ttl_seconds < 0 || max_ttl_seconds > HBR_MAX_TTL_LIMIT_SECONDS)
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_ARGUMENT,
                        "a maximum TTL is 1 to %d seconds, or 0 for none",
                        HBR_MAX_TTL_LIMIT_SECONDS);
    hbr_hbase_backend *hbase = NULL;
    const hbr_status status =
        begin_setup(cache, flags & ~(unsigned)HBR_TABLE_STRICT, &hbase, error);
    if (!hbase)
        return status;
    const hbr_settings settings = {.family = HBR_DATA_FAMILY,
                                   .strict = flags & HBR_TABLE_STRICT,
                                   .max_ttl_seconds = max_ttl_seconds};
    hbr_setup setup;
    hbr_setup_init(&setup, hbase, table, &settings);
    return end_setup(&setup, hbr_setup_create(&setup), error);
}

hbr_status hbr_cache_adopt(hbr_cache *cache, const char *table, const char *family, unsigned flags,
                           hbr_adopt_fn *progress, void *arg, hbr_adopt_counts *counts,
                           hbr_error *error)
{
    if (counts)
        *counts = (hbr_adopt_counts){0};
    hbr_hbase_backend *hbase = NULL;
    if (begin_setup(cache, flags & ~(unsigned)(HBR_TABLE_STRICT | HBR_TABLE_DRY_RUN), &hbase,
                    error))
        return HBR_REFUSED;
    if (!hbase)
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_UNSUPPORTED,
                        "only a table on HBase can be adopted");
    if (!family || !hbr_family_is_valid(hbr_str(family)) ||
        strcmp(family, HBR_METADATA_FAMILY) == 0)
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_ARGUMENT,
                        "'%.130s' is not the name of a family that can be adopted",
                        family ? family : "");
    hbr_settings settings = {.strict = flags & HBR_TABLE_STRICT};
    (void)snprintf(settings.family, sizeof settings.family, "%s", family);
    hbr_setup setup;
    hbr_setup_init(&setup, hbase, table, &settings);
    return end_setup(
        &setup, hbr_setup_adopt(&setup, flags & HBR_TABLE_DRY_RUN, progress, arg, counts), error);
}
