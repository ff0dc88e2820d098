/*
 * HBase operations that REST lacks; see `scripts/hbase --help`. Each call acts on the instance in
 * HBREST_HBASE_DIR, and blocks until it is complete.
 */
#ifndef TEST_SUPPORT_HBASE_H
#define TEST_SUPPORT_HBASE_H

#include "process.h"

#include <stdint.h>

/* Runs scripts/hbase and returns its output as test_run_ok() does; the caller frees it. Examples:
 *     hbase_run_script(TEST_ARGS("admin", "raw-scan", table))
 *     hbase_run_script(TEST_ARGS("gateway", "second", "--set", "hbase.rest.readonly=true"))
 * The second returns the new gateway's URL. */
char *hbase_run_script(const char *const *arguments);

/* These discard the output: HBASE_RUN("kill", "second"), HBASE_RUN("pause", "hbase"). */
#define HBASE_RUN(...) hbase_run_script_quiet(TEST_ARGS(__VA_ARGS__))
void hbase_run_script_quiet(const char *const *arguments);

/* HBASE_RUN_ADMIN("disable" | "enable" | "flush" | "major-compact", table)
 * HBASE_RUN_ADMIN("split", table, row)
 * HBASE_RUN_ADMIN("grant", table, user, "RW") */
#define HBASE_RUN_ADMIN(...) HBASE_RUN("admin", __VA_ARGS__)

/*
 * Counts the cells, including old versions and tombstones, in the rows that start with `prefix` (""
 * for all; \xNN escapes a byte). Cells past their family's TTL are not counted.
 */
uint64_t hbase_count_raw_cells(const char *table, const char *prefix);

/* Returns the size of the store files of `table`, including cells past their family's TTL. */
uint64_t hbase_get_file_bytes(const char *table);

/*
 * Acquires an inter-process lock on the fixed name `table`. Closing the returned descriptor, or
 * exiting, releases it.
 */
int hbase_lock_table_name(const char *table);

/*
 * Starts a private instance, which takes several seconds, and sets HBREST_URL and HBREST_HBASE_DIR.
 * `options` is NULL or options of `scripts/hbase start`. The instance stops when the calling
 * process exits, at the latest. Call this and hbase_stop() while the process has one thread.
 */
void hbase_start(const char *const *options);

/* Stops the instance of hbase_start() and unsets both variables. */
void hbase_stop(void);

#endif
