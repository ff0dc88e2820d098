/*
 * Copying keys between a cache table and a Redis server, and comparing the two. Strings and hashes
 * are copied whole, with expiry times corrected for the clock offset, in memory that does not grow
 * with their number. One thread at a time may use a migration.
 */
#ifndef HBREST_MIGRATION_H
#define HBREST_MIGRATION_H

#include <hbrest/options.h>

HBR_BEGIN_DECLS

typedef struct hbr_migration hbr_migration;

/* The last run's counters, in keys. Later releases may add members at the end. */
typedef struct hbr_migration_counts {
    uint64_t keys;        /* Processed so far. */
    uint64_t copied;      /* In a dry run: would be copied. */
    uint64_t kept;        /* Not written, because the target has them and keeps them current. */
    uint64_t vanished;    /* Deleted or expired before they could be read. */
    uint64_t other_types; /* Skipped: in Redis, another type or a hash with field TTLs. */
    uint64_t refused;     /* Skipped: they exceed a size limit. */
    uint64_t equal;
    uint64_t different; /* Excludes those that were repaired. */
    uint64_t repaired;
    uint64_t busy; /* Changing on both sides too fast to be compared. */
} hbr_migration_counts;

typedef enum hbr_migration_note {
    HBR_NOTE_OTHER_TYPE, /* The detail is the type's name. */
    HBR_NOTE_REFUSED,    /* The detail is the reason. */
    HBR_NOTE_DIFFERENT,  /* The detail describes the difference. */
    HBR_NOTE_REPAIRED,   /* Likewise. */
    HBR_NOTE_BUSY
} hbr_migration_note;

/*
 * These run on the thread that started the run, which continues meanwhile. If one forks, the run
 * fails in the child. Their arguments last until they return. Notes come in order, all before the
 * run returns. Progress comes ten times a second; false stops the run within 100 ms.
 */
typedef bool hbr_migration_progress_fn(const hbr_migration_counts *so_far, void *arg);
typedef void hbr_migration_note_fn(hbr_migration_note note, hbr_bytes key, const char *detail,
                                   void *arg);

/*
 * Creates a migration between `table` of the cache at `url` and the Redis at `redis_url`. A run is
 * refused unless that URL has the parameter `prefix` or hbr_migration_prefix was called. It copies
 * its arguments, ignores the `mirror` option and does no I/O. The caller frees it. Calls on it need
 * no error checks: an invalid argument, or the NULL that is returned when memory is exhausted, is
 * reported by the run.
 */
HBR_API hbr_migration *hbr_migration_new(const char *url, const char *table, const char *redis_url,
                                         const hbr_options *options);

/* Frees a migration; does nothing for NULL. */
HBR_API void hbr_migration_free(hbr_migration *migration);

/* In Redis each key has the URL's prefix, if any, and then `prefix`. Other keys are ignored. */
HBR_API void hbr_migration_prefix(hbr_migration *migration, hbr_bytes prefix);

/*
 * Selects only the keys that match `pattern`. An export matches the names in the table; an import
 * and a verification match them with the prefix.
 */
HBR_API void hbr_migration_match(hbr_migration *migration, hbr_bytes pattern);

/* Processes at most `keys_per_second`; 0, the default, for no limit. */
HBR_API void hbr_migration_rate(hbr_migration *migration, uint32_t keys_per_second);

/* The largest difference between two expiry times that count as equal. The default is 1000. */
HBR_API void hbr_migration_tolerance(hbr_migration *migration, uint32_t milliseconds);

/* If `confirmed`, a repair may delete any number of keys. The default is false. */
HBR_API void hbr_migration_confirm_deletions(hbr_migration *migration, bool confirmed);

/* Sets the callbacks, either of which may be NULL. */
HBR_API void hbr_migration_watch(hbr_migration *migration, hbr_migration_progress_fn *progress,
                                 hbr_migration_note_fn *note, void *arg);

enum {
    /* Overwrite keys that the target has. A key that the cache cannot represent is skipped instead.
     */
    HBR_COPY_OVERWRITE = 1 << 0,
    HBR_COPY_DRY_RUN = 1 << 1
};

/*
 * Copies from Redis to the table, and blocks. By default it only compares each key that the table
 * has, or has deleted within the sweep's grace period. No key is written in part, so any run may be
 * repeated.
 * Returns HBR_OK if every selected key is in the target; HBR_CONDITION_FAILED if compared keys
 * differ; HBR_REFUSED, with HBR_CAUSE_LIMIT if keys were counted as `refused`, or else with
 * HBR_CAUSE_UNSUPPORTED for `other_types`; or HBR_NOT_APPLIED if it failed or was stopped.
 */
HBR_API hbr_status hbr_migration_import(hbr_migration *migration, unsigned flags, hbr_error *error);

/* The same from the table to Redis, which cannot tell a deleted key from one that it never had. */
HBR_API hbr_status hbr_migration_export(hbr_migration *migration, unsigned flags, hbr_error *error);

typedef enum hbr_repair {
    HBR_REPAIR_NOTHING,
    HBR_REPAIR_TABLE, /* Redis is authoritative: write and delete in the table. */
    HBR_REPAIR_REDIS  /* The table is authoritative. */
} hbr_repair;

/*
 * Compares the table and Redis in both directions, and blocks. A difference counts once it has
 * lasted for a second.
 * Returns HBR_CONDITION_FAILED if any remain, HBR_NOT_APPLIED if keys were `busy`, and otherwise as
 * hbr_migration_import does. A repair first counts its deletions. Without
 * hbr_migration_confirm_deletions, it is refused with HBR_CAUSE_ARGUMENT if it would delete over 5%
 * of the selected keys of the store that it repairs.
 */
HBR_API hbr_status hbr_migration_verify(hbr_migration *migration, hbr_repair repair,
                                        hbr_error *error);

/* The counters, also after a failure. The migration owns them. They are zeros for NULL. */
HBR_API const hbr_migration_counts *hbr_migration_result(const hbr_migration *migration);

HBR_END_DECLS

#endif
