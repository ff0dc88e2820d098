/*
 * Creating, adopting and inspecting cache tables on HBase. Each function blocks, is thread-safe,
 * and keeps none of its arguments.
 */
#ifndef HBREST_TABLES_H
#define HBREST_TABLES_H

#include <hbrest/cache.h>

HBR_BEGIN_DECLS

enum {
    HBR_TABLE_STRICT = 1 << 0, /* No client may write a key unconditionally. */
    HBR_TABLE_DRY_RUN = 1 << 1 /* For adopting: check and count, but change nothing. */
};

/*
 * Creates a cache table, and its namespace if it is missing. `max_ttl_seconds` is 0 for no maximum.
 * Returns HBR_OK, also if the table exists with these settings; HBR_REFUSED if it exists as
 * anything else; or HBR_NOT_APPLIED or HBR_UNKNOWN, after which the call may be repeated. The
 * `admin_timeout` option bounds each step. On Redis there is nothing to do, and it returns HBR_OK.
 */
HBR_API hbr_status hbr_cache_create(hbr_cache *cache, const char *table, int64_t max_ttl_seconds,
                                    unsigned flags, hbr_error *error);

/* An adoption's progress counters. */
typedef struct hbr_adopt_counts {
    uint64_t rows;      /* Rows that have been validated. */
    uint64_t fields;    /* Columns in those rows. */
    uint64_t resumed;   /* Rows among them that an earlier attempt had adopted. */
    uint64_t written;   /* Headers that this call wrote. */
    uint64_t confirmed; /* Rows that the last pass has reached. */
    bool was_cache;     /* The table was a cache already, and no row was changed. */
} hbr_adopt_counts;

/*
 * Receives an adoption's progress several times a second, on the thread that called
 * hbr_cache_adopt. It returns false to stop the adoption.
 */
typedef bool hbr_adopt_fn(const hbr_adopt_counts *so_far, void *arg);

/*
 * Makes an HBase table a cache, in which each row of `family` is a hash. No cell of the table
 * changes. From this call on, other programs may read that family but must not write it.
 * `progress` may be NULL, and so may `counts`, which is also filled in after a failure. The
 * `admin_timeout` option bounds each step.
 * Returns HBR_OK, also if the table is a cache on that family; HBR_REFUSED, with HBR_CAUSE_FORMAT
 * for a cell that a hash cannot hold; or HBR_NOT_APPLIED or HBR_UNKNOWN if it failed or was
 * stopped, after which another call resumes with the remaining rows.
 */
HBR_API hbr_status hbr_cache_adopt(hbr_cache *cache, const char *table, const char *family,
                                   unsigned flags, hbr_adopt_fn *progress, void *arg,
                                   hbr_adopt_counts *counts, hbr_error *error);

/*
 * Describes how a key is stored: a string of lines with its decoded header and its row's cells, or
 * an error. The caller frees the reply, which is never NULL. On Redis it is HBR_REFUSED.
 */
HBR_API hbr_reply *hbr_cache_inspect(hbr_cache *cache, const char *table, hbr_bytes key);

HBR_END_DECLS

#endif
