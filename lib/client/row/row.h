/* What the operations on rows share, and the conditional writes that the cache builds on. */
#ifndef HBR_CLIENT_ROW_ROW_H
#define HBR_CLIENT_ROW_ROW_H

#include "client/core/op.h"

#include <hbrest/rows.h>

extern const hbr_op_kind hbr_put_kind, hbr_delete_kind, hbr_delete_version_kind;

/* The gateway also accepts cells by PUT, but a proxy such as nginx may retry a PUT by itself. */
#define HBR_WRITE_METHOD "POST"

/* row.c. The functions that set a parameter accept a NULL `op`. */

/* Creates an operation on one cell. Returns NULL if memory runs out. */
hbr_op *hbr_op_new_on_cell(const hbr_op_kind *kind, const char *table, hbr_bytes row,
                           hbr_cell cell);

/* Copies the columns, the time range and the number of versions from `source`. */
void hbr_op_copy_selection(hbr_op *op, const hbr_op *source);

/* Copies the cells and any condition from `source`. */
void hbr_op_copy_write(hbr_op *op, const hbr_op *source);

/* Copies the condition from `source`, if it has one. */
void hbr_op_copy_condition(hbr_op *op, const hbr_op *source);

/* Whether any column of `op` is more than a bare family. */
bool hbr_op_has_qualifier(const hbr_op *op);

/* If `child` failed, fails `op` with the same error and returns true. */
bool hbr_op_propagate_failure(hbr_op *op, const hbr_op *child);

/* The same, but HBR_CONDITION_FAILED also ends `op`. */
bool hbr_op_propagate_rejection(hbr_op *op, hbr_op *child);

/* Sets the method and the target of a write of CellSet rows. `query` may be empty. */
void hbr_http_request_begin_write(hbr_http_request *request, const char *table, const char *query);

/* Adds the row of `op` to such a write, with its cells and then its condition. */
void hbr_http_request_add_row(hbr_http_request *request, const hbr_op *op);

/* Finishes as HBR_OK or HBR_MISSING with the one row of the response, or rejects the response. */
void hbr_op_finish_with_row(hbr_op *op, hbr_http_request *request);

/* get.c and get_fallback.c */

/* Creates a get of `column` in the row of `op`. */
hbr_op *hbr_op_new_column_get(const hbr_op *op, hbr_bytes column);

/* The cost of a get in a concurrency limit. It is above 1 if a get may need its own requests. */
size_t hbr_client_get_read_weight(const hbr_client *client);

/*
 * Continues a running get without a multiget, as one atomic read whose miss is reliable. It serves
 * keys and columns that a URL cannot hold, and confirms a miss on a gateway before 2.6.
 */
void hbr_get_start_fallback(hbr_op *get);

/* check.c */

/*
 * One check=put or check=delete request with the operation's cells and condition, never retried. A
 * 304 is HBR_CONDITION_FAILED even if it was so slow that the gateway may have retried the write.
 */
hbr_op *hbr_op_new_check_put(const char *table, hbr_bytes row);
hbr_op *hbr_op_new_check_delete(const char *table, hbr_bytes row);

/* Whether a finished `check` got a 304 too quickly to follow a retry by the gateway. */
bool hbr_op_is_certain_conflict(const hbr_op *check);

/* Returns the outcome of a finished `check`, with a slow 304 as HBR_UNKNOWN. Records its speed. */
const hbr_error *hbr_check_classify_outcome(const hbr_op *check);

/* Unless that outcome is HBR_OK, ends `op` with it and returns true. */
bool hbr_op_propagate_check_outcome(hbr_op *op, const hbr_op *check);

/* Ends `op` and returns true if `get` failed, or shows that the condition of `op` is false. */
bool hbr_op_end_if_condition_fails(hbr_op *op, const hbr_op *get);

/*
 * Whether a conditional write should read its condition's column first. A slow 304 leaves the
 * outcome unknown, so a read is the better test until the gateway has answered a check quickly.
 */
static inline bool hbr_op_should_read_condition(const hbr_op *op)
{
    return !op->client->run.checks_are_fast;
}

/* The gateway's check-and-put cannot test a column whose qualifier is empty. */
static inline bool hbr_column_supports_check_put(hbr_bytes column)
{
    return hbr_column_get_family(column).size + 1 < column.size;
}

/* Runs a put that has a condition. */
void hbr_put_start_conditional(hbr_op *put);

/* delete_by_check.c and delete_targets.c */

typedef struct hbr_delete_state {
    unsigned conflict_count;
} hbr_delete_state;

/* Continues a running delete with check=delete, which supports any bytes and a condition. */
void hbr_delete_start_by_check(hbr_op *op);

/* Finishes a delete as HBR_OK once a put without a timestamp would be newer than its tombstone. */
void hbr_delete_finish(hbr_op *op);

/*
 * Creates an operation whose cells become the targets of a check-and-delete equivalent to `delete`:
 * whole families, and every stored version of each column, including hidden ones. `delete` must
 * outlive it, and list no column together with its family.
 */
hbr_op *hbr_op_new_target_listing(const hbr_op *delete);

/* put_above.c */

/*
 * Creates a copy of `put` that writes a cell again just above a tombstone that has hidden it.
 * `tombstones` has that timestamp, or -1, for each cell, and must outlive the operation.
 */
hbr_op *hbr_op_new_put_above(const hbr_op *put, const int64_t *tombstones);

#endif
