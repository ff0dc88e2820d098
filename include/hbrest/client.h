/*
 * The gateway's API. Build an operation with the hbr_op_ functions, run it with hbr_client_run or
 * hbr_client_submit, read its result, and free it.
 *
 * A client may be shared between threads. An operation belongs to one thread at a time, and to the
 * library while it runs. Write a table as "name" or "namespace:name", and a column as
 * "family:qualifier"; "family" alone selects all its columns where an operation accepts several.
 * Timestamps are Unix milliseconds.
 *
 * Besides the statuses that it names, any operation may end as HBR_OK, HBR_REFUSED or
 * HBR_NOT_APPLIED, and one that writes as HBR_IMMUTABLE or HBR_UNKNOWN.
 *
 * Every call accepts the NULL client that a failed open leaves: operations are HBR_REFUSED, the
 * descriptor is -1, and the other calls do nothing.
 */
#ifndef HBREST_CLIENT_H
#define HBREST_CLIENT_H

#include <hbrest/options.h>

HBR_BEGIN_DECLS

typedef struct hbr_client hbr_client;
typedef struct hbr_op hbr_op;
typedef struct hbr_row hbr_row;

/* As a cell's timestamp: the server assigns it. As the end of a time range: unbounded. */
#define HBR_LATEST INT64_MAX

/* As a number of versions: all of them. */
#define HBR_ALL_VERSIONS INT32_MAX

/* One version of one column. In a result, a NUL byte follows the column and the value. */
typedef struct hbr_cell {
    hbr_bytes column;
    hbr_bytes value;
    int64_t timestamp;
} hbr_cell;

/*
 * Opens a client on one or more gateway URLs separated by commas; `options` may be NULL.
 * It connects only when first used. The caller closes `*client`, which is NULL after a failure.
 * Returns HBR_OK, HBR_REFUSED for a bad URL or options, or HBR_NOT_APPLIED without memory.
 */
HBR_API hbr_status hbr_client_open(hbr_client **client, const char *urls,
                                   const hbr_options *options, hbr_error *error);

/*
 * Waits for every accepted operation, runs the remaining callbacks on this thread and frees the
 * client, or does nothing for NULL. Inside a callback it takes effect when dispatching ends.
 * No other thread may start a call on the client afterwards.
 */
HBR_API void hbr_client_close(hbr_client *client);

/* Runs `op` and returns its status. The caller still owns it, and may run it again. */
HBR_API hbr_status hbr_client_run(hbr_client *client, hbr_op *op);

/* Receives a finished operation, inside hbr_client_dispatch or hbr_client_close. */
typedef void hbr_op_fn(hbr_op *op, void *arg);

/*
 * Starts an operation without waiting. On HBR_OK `done` is called exactly once. Otherwise it is
 * never called, and hbr_op_error has the reason: HBR_REFUSED for an invalid operation or a NULL
 * `done`, or HBR_NOT_APPLIED for a full queue. Concurrent operations are unordered; use a batch to
 * order them.
 */
HBR_API hbr_status hbr_client_submit(hbr_client *client, hbr_op *op, hbr_op_fn *done, void *arg);

/* A descriptor that is readable while callbacks are ready. Poll it; do not read or close it. */
HBR_API int hbr_client_fd(const hbr_client *client);

/*
 * Runs the callbacks that are ready on this thread, and returns their number. If there are none it
 * first waits up to `wait_ms`, or if that is negative until one is ready or nothing is pending.
 */
HBR_API size_t hbr_client_dispatch(hbr_client *client, int wait_ms);

/*
 * Cancels the pending operations that were submitted with `arg`. They end as HBR_NOT_APPLIED or,
 * once a write has been sent, HBR_UNKNOWN. Their callbacks still run. Thread-safe.
 */
HBR_API void hbr_client_cancel(hbr_client *client, const void *arg);

/* The same for every pending operation, blocking ones on other threads included. */
HBR_API void hbr_client_cancel_all(hbr_client *client);

/*
 * Constructors return an operation for the caller to free. Constructors and setters copy their
 * arguments and need no error checks: an invalid argument is reported when the operation is run,
 * and so is the NULL that is returned when memory is exhausted.
 */

/*
 * Reads the newest cells of a row: HBR_OK with hbr_op_row, or HBR_MISSING. Accepts hbr_op_column,
 * hbr_op_time_range and hbr_op_versions. Concurrent reads share a request.
 */
HBR_API hbr_op *hbr_op_get(const char *table, hbr_bytes row);

/*
 * Writes the cells given by hbr_op_cell and hbr_op_cell_at to a row, atomically. With
 * hbr_op_if_equals or hbr_op_if_absent it may end as HBR_CONDITION_FAILED. Concurrent unconditional
 * puts share a request.
 */
HBR_API hbr_op *hbr_op_put(const char *table, hbr_bytes row);

/* Limits `op` to a column or a family. Call it again to add more. */
HBR_API void hbr_op_column(hbr_op *op, hbr_bytes column);

/* Adds a cell whose timestamp the server assigns. */
HBR_API void hbr_op_cell(hbr_op *op, hbr_bytes column, hbr_bytes value);

/* Adds a cell with the caller's timestamp. A table may refuse that, as HBR_IMMUTABLE. */
HBR_API void hbr_op_cell_at(hbr_op *op, hbr_bytes column, hbr_bytes value, int64_t timestamp);

/* Reads only cells with `from` <= timestamp < `before`. */
HBR_API void hbr_op_time_range(hbr_op *op, int64_t from, int64_t before);

/* Reads up to `versions` versions of each column, newest first. The default is one. */
HBR_API void hbr_op_versions(hbr_op *op, int32_t versions);

/* Writes only if the column's newest value is `value`. HBase treats an absent cell as empty. */
HBR_API void hbr_op_if_equals(hbr_op *op, hbr_bytes column, hbr_bytes value);

/* Writes only if the column has no cell. HBase treats an empty cell as absent. */
HBR_API void hbr_op_if_absent(hbr_op *op, hbr_bytes column);

/* Replaces the client's `timeout` option for this operation. */
HBR_API void hbr_op_timeout(hbr_op *op, int64_t milliseconds);

/* Frees an operation that is not running, with its results; does nothing for NULL. */
HBR_API void hbr_op_free(hbr_op *op);

/* The operation owns its results, which are valid until it is freed or run again. */

/* The operation's status. */
HBR_API hbr_status hbr_op_status(const hbr_op *op);

/* The same with cause and message. Never NULL. */
HBR_API const hbr_error *hbr_op_error(const hbr_op *op);

/* The row that was read, or NULL. */
HBR_API const hbr_row *hbr_op_row(const hbr_op *op);

/* A row's key, followed by a NUL byte. It is empty for NULL. */
HBR_API hbr_bytes hbr_row_key(const hbr_row *row);

/*
 * A row's cells, by family, then qualifier, then newest first. Their number is stored in `*count`
 * unless `count` is NULL.
 */
HBR_API const hbr_cell *hbr_row_cells(const hbr_row *row, size_t *count);

/* The newest cell of a column; NULL if there is none or `row` is NULL. */
HBR_API const hbr_cell *hbr_row_find(const hbr_row *row, hbr_bytes column);

HBR_END_DECLS

#endif
