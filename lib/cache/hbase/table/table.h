/* The HBase backend, and what it knows of each table. Loop owner only, unless stated otherwise. */
#ifndef HBR_CACHE_HBASE_TABLE_TABLE_H
#define HBR_CACHE_HBASE_TABLE_TABLE_H

#include "cache/command/command.h"
#include "cache/hbase/format/settings.h"
#include "client/row/row.h"
#include "util/server_clock.h"

typedef struct hbr_table hbr_table;

typedef struct hbr_hbase_backend {
    hbr_backend backend;
    hbr_loop *loop;
    hbr_client *client; /* On that loop, so other threads may use hbr_client_run with it. */
    /* Follows each successful load of a table: on first use, and once a minute while in use. */
    void (*on_load)(hbr_table *table);
    /* Frees what higher directories keep in a table that is about to be freed. */
    void (*on_free)(hbr_table *table);
    hbr_fork_state fork_state;
    struct {
        hbr_map tables;
        hbr_buffer scratch;
        size_t sweeps;                      /* The number of running background sweeps. */
        hbr_server_clock last_clock;        /* Of the table that was loaded last. */
        struct hbr_prediction *predictions; /* See key/prediction.h. */
    } run;
} hbr_hbase_backend;

/* A table that has been loaded once stays until the backend is freed. */
struct hbr_table {
    hbr_map_entry entry;
    hbr_hbase_backend *hbase;
    const char *name;

    /* Valid once `is_loaded`. */
    hbr_settings settings;
    char header_column[HBR_MAX_FAMILY_BYTES + sizeof ":" HBR_RESERVED];
    hbr_server_clock clock;

    /* The state of higher directories. */
    hbr_map queues;   /* Of the keys that have commands. A table with any is not freed. */
    hbr_map rewrites; /* See key/rewrite.h. */
    int64_t prediction_score;
    struct hbr_background_sweep *background_sweep; /* Or NULL. */

    bool is_loaded;
    int64_t refresh_at, stale_at; /* By hbr_now(). */
    hbr_op *load;                 /* NULL unless one is running. */
    hbr_timeout load_timeout;
    hbr_list waiters;
    hbr_event event;
};

/* Waits for a table's load, or for a rewrite. To stop waiting, remove `link` from its list. */
typedef struct hbr_table_waiter {
    hbr_link link;
    /* `failure` is NULL after success. After a failed load the table may be freed. */
    void (*done)(struct hbr_table_waiter *waiter, const hbr_error *failure);
    /* For a rewrite only: it has advanced, so the waiter should renew its timeouts. */
    void (*progress)(struct hbr_table_waiter *waiter);
} hbr_table_waiter;

/* Empties `waiters`, and passes `failure` to each one's `done`. */
void hbr_table_notify_waiters(hbr_list *waiters, const hbr_error *failure);

/* Adds the header cell to the write `op`, and returns its bytes; empty if memory ran out. */
hbr_bytes hbr_table_add_header(const hbr_table *table, hbr_op *op, const hbr_header *header);

/* NULL if `backend` is NULL or of another kind. Any thread. */
static inline hbr_hbase_backend *hbr_hbase_from_backend(hbr_backend *backend)
{
    return backend && backend->ops->is_hbase ? HBR_CONTAINER_OF(backend, hbr_hbase_backend, backend)
                                             : NULL;
}

/* The table `name`, which must be awaited in this iteration of the loop; NULL on failure. */
hbr_table *hbr_hbase_get_table(hbr_hbase_backend *hbase, const char *name, hbr_error *error);

/* Returns true if `table` can be used now. Otherwise the waiter's `done` is called later. */
bool hbr_table_await(hbr_table *table, hbr_table_waiter *waiter);

/* Adds to a timeout's `error` what the table's waiters are waiting for. */
void hbr_table_explain(const hbr_table *table, hbr_error *error);

/* Makes the next user wait for fresh settings and a fresh sample of the clock. */
static inline void hbr_table_invalidate(hbr_table *table)
{
    table->stale_at = 0;
}

void hbr_hbase_free_tables(hbr_hbase_backend *hbase);

/* The cluster's time in Unix milliseconds, for a table that has been loaded. */
static inline int64_t hbr_table_get_time(hbr_table *table)
{
    return hbr_server_clock_get_time(&table->clock);
}

/* Whether the last load of the table was allowed to write its clock cell. */
static inline bool hbr_table_is_writable(const hbr_table *table)
{
    return table->clock.source == HBR_CLOCK_CLUSTER || table->clock.source == HBR_CLOCK_REJECTED;
}

/* The result of a load, for use on any thread. */
typedef struct hbr_table_info {
    hbr_settings settings;
    hbr_server_clock clock;
} hbr_table_info;

/* Loads the table `name` into `info` and waits for that. Any thread but the loop's owner. */
hbr_status hbr_hbase_load_table(hbr_hbase_backend *hbase, const char *name, hbr_table_info *info,
                                hbr_error *error);

/*
 * Reads the settings of `table` and samples the clock, starting from `clock` unless that is NULL.
 * Each of its requests renews its timeout. NULL without memory.
 */
hbr_op *hbr_op_load(const char *table, const hbr_server_clock *clock);
const hbr_table_info *hbr_load_get_info(const hbr_op *load);

#endif
