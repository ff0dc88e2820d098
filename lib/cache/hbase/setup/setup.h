/* Creating and adopting a table. Every function blocks, so the loop owner must not call them. */
#ifndef HBR_CACHE_HBASE_SETUP_SETUP_H
#define HBR_CACHE_HBASE_SETUP_SETUP_H

#include "cache/hbase/table/table.h"

#include <hbrest/admin.h>
#include <hbrest/scan.h>
#include <hbrest/tables.h>

/* The state of one such call. */
typedef struct hbr_setup {
    /* Not one of the backend's tables: only the members that hbr_setup_init sets are valid. */
    hbr_table table;
    hbr_error error; /* The result of the last step. */
    unsigned failure_count;
    hbr_random random;
} hbr_setup;

/* Sets the table's `hbase`, `name`, `header_column` and requested `settings`. */
void hbr_setup_init(hbr_setup *setup, hbr_hbase_backend *hbase, const char *name,
                    const hbr_settings *settings);

/* These implement hbr_cache_create and hbr_cache_adopt. A failure is described in `error`. */
hbr_status hbr_setup_create(hbr_setup *setup);
hbr_status hbr_setup_adopt(hbr_setup *setup, bool is_dry_run, hbr_adopt_fn *progress, void *arg,
                           hbr_adopt_counts *counts);

/* The rest are the steps that those two share. */

/* Sleeps while another process changes the table. Returns false after the last attempt. */
bool hbr_setup_wait_for_retry(hbr_setup *setup);

/* Runs `op`, which may be NULL if memory ran out, under the option `admin_timeout`. */
hbr_status hbr_setup_run(hbr_setup *setup, hbr_op *op);
hbr_status hbr_setup_run_and_free(hbr_setup *setup, hbr_op *op);

/* Returns a scan of `family` with the same timeout, or NULL without memory. */
hbr_scan *hbr_setup_new_scan(const hbr_setup *setup, const char *family);

/* Reads the settings of a table that has the metadata family; HBR_MISSING if there are none. */
hbr_status hbr_setup_read_settings(hbr_setup *setup, hbr_settings *settings);

/* Tests whether the table accepts client timestamps, and updates `settings` with the result. */
hbr_status hbr_setup_probe_timestamps(hbr_setup *setup, hbr_settings *settings);

/* Writes `settings` if the table has none, and otherwise reads the table's into `settings`. */
hbr_status hbr_setup_insert_settings(hbr_setup *setup, hbr_settings *settings);

hbr_status hbr_setup_replace_settings(hbr_setup *setup, const hbr_settings *settings);

/* Refuses the call because the table is a cache whose settings, `actual`, were not requested. */
hbr_status hbr_setup_refuse_settings(hbr_setup *setup, const hbr_settings *actual);

/* Reads the cluster's Unix time by writing a cell to the metadata family. */
hbr_status hbr_setup_read_clock(hbr_setup *setup, int64_t *time_ms);

/* HBR_OK if `family` has any row but the metadata row, and HBR_MISSING if not. */
hbr_status hbr_setup_find_data(hbr_setup *setup, const char *family);

/*
 * HBR_OK if the data family holds only a cache's keys, as it does when open handles have written to
 * a truncated table. HBR_MISSING if a row has no header, or an adoption has begun.
 */
hbr_status hbr_setup_check_orphaned_keys(hbr_setup *setup);

/* Returns the TTL of `family` in seconds, or 0 if it has none. */
int64_t hbr_family_get_ttl(const hbr_info *family);

#endif
