/* Import, export and verify between two open backends. Each blocks, and makes passes over keys. */
#ifndef HBR_CACHE_MIGRATE_MIGRATION_H
#define HBR_CACHE_MIGRATE_MIGRATION_H

#include "cache/migrate/key_copy.h"
#include "util/buffer.h"

#include <hbrest/migration.h>

/* What the setters of <hbrest/migration.h> set. */
typedef struct hbr_migration_settings {
    hbr_bytes prefix, pattern;
    bool are_deletions_confirmed;
    uint32_t keys_per_second, tolerance_ms;
    hbr_migration_progress_fn *progress;
    hbr_migration_note_fn *note;
    void *arg;
} hbr_migration_settings;

/* One import, export or verify. Set the members above the blank line, and zero the rest. */
typedef struct hbr_migration_run {
    hbr_migration_settings settings;
    hbr_migration_counts *reported_counts; /* Written only while no callback runs. */
    hbr_loop *loop;
    hbr_table_ref source, target;
    bool is_from_table;
    hbr_write_mode mode; /* For hbr_migration_run_copy. */
    bool repairs;        /* For hbr_migration_run_verify. */

    bool matches_table_names; /* The pattern is for names without the prefix. */
    hbr_migration_counts counts;
    uint64_t target_key_count, target_only_count; /* Before the repair. */
    uint64_t deletion_count;
    hbr_error first_skip; /* The first key that was skipped, and the reason. */
} hbr_migration_run;

hbr_status hbr_migration_run_copy(hbr_migration_run *run, hbr_error *error);
hbr_status hbr_migration_run_verify(hbr_migration_run *run, hbr_error *error);

#endif
