/*
 * More operations on rows: deletes, read-modify-write, and many rows at once. They are built, run
 * and freed as client.h describes, accept any bytes as keys and qualifiers on any gateway, and
 * belong to one thread at a time.
 *
 * Any write may end as HBR_IMMUTABLE, if the table's MUTABILITY attribute forbids it, and as
 * HBR_UNKNOWN. A write with a condition may end as HBR_CONDITION_FAILED.
 */
#ifndef HBREST_ROWS_H
#define HBREST_ROWS_H

#include <hbrest/client.h>

HBR_BEGIN_DECLS

/*
 * Deletes every version in a row, or in the columns and families given by hbr_op_column,
 * atomically. It is HBR_OK also if there was nothing to delete. Accepts hbr_op_up_to and a
 * condition. It finishes only once its tombstone can no longer hide a put with a server-assigned
 * timestamp.
 */
HBR_API hbr_op *hbr_op_delete(const char *table, hbr_bytes row);

/*
 * Makes a delete keep the versions newer than `timestamp`. Until a major compaction, HBase also
 * hides later puts that are not newer than it.
 */
HBR_API void hbr_op_up_to(hbr_op *op, int64_t timestamp);

/*
 * Deletes one version of a column: the one at `timestamp`, or the newest for HBR_LATEST. An older
 * value may then become visible again, even in a family that keeps one version. Accepts a
 * condition.
 */
HBR_API hbr_op *hbr_op_delete_version(const char *table, hbr_bytes row, hbr_bytes column,
                                      int64_t timestamp);

/*
 * Writes a cell and removes the column's older versions. Readers see the old value until they see
 * the new one. Accepts a condition. After HBR_UNKNOWN the older versions may remain.
 */
HBR_API hbr_op *hbr_op_replace(const char *table, hbr_bytes row, hbr_bytes column, hbr_bytes value);

/* Appends `value` to a cell, atomically. hbr_op_row then holds the whole new cell. */
HBR_API hbr_op *hbr_op_append(const char *table, hbr_bytes row, hbr_bytes column, hbr_bytes value);

/*
 * Adds `amount` to an HBase counter: a cell of 8 bytes, big-endian, that starts at 0 and wraps on
 * overflow. A cell of another size is HBR_REFUSED, and so is an empty qualifier. Concurrent
 * increments of one cell share a write.
 */
HBR_API hbr_op *hbr_op_increment(const char *table, hbr_bytes row, hbr_bytes column,
                                 int64_t amount);

/* The counter's value just after this increment; 0 unless `op` is an increment that is HBR_OK. */
HBR_API int64_t hbr_op_counter(const hbr_op *op);

/*
 * Reads any number of rows, in parallel requests. Accepts the setters of hbr_op_get. It is HBR_OK
 * even if rows are missing, and fails as a whole if one cannot be read. Each row is read
 * atomically. The client's timeout restarts after each 1,000 rows; one from hbr_op_timeout covers
 * them all.
 */
HBR_API hbr_op *hbr_op_multiget(const char *table, const hbr_bytes *rows, size_t count);

/*
 * The row that a multiget read for its key at `index`; NULL if that row is missing, or after a
 * failure.
 */
HBR_API const hbr_row *hbr_op_row_at(const hbr_op *op, size_t index);

/*
 * A batch runs operations on single rows, of any tables: in order within a row, and in parallel
 * across rows. Its puts share requests, so it is also the way to put many rows. It is not atomic.
 *
 * Each member has its own outcome. After a member fails, the later ones on its row are
 * HBR_NOT_APPLIED; a failed condition stops nothing. A write after a delete is never hidden by it:
 * if its own timestamp is too old for that, the row's members are all HBR_REFUSED.
 *
 * The batch is HBR_OK, or HBR_CONDITION_FAILED if a member is, unless a member failed. Then it has
 * the first failure's status, or HBR_UNKNOWN if any member may have written. Its timeout works as a
 * multiget's does, and those of its members are not used.
 */
HBR_API hbr_op *hbr_op_batch(void);

/* Adds `member`, which must be fully built. The batch always takes ownership of it. */
HBR_API void hbr_op_batch_take(hbr_op *batch, hbr_op *member);

/* The number of a batch's members. */
HBR_API size_t hbr_op_batch_size(const hbr_op *batch);

/* The member at `index`, for reading its outcome. The batch owns it. NULL past the last. */
HBR_API const hbr_op *hbr_op_batch_at(const hbr_op *batch, size_t index);

HBR_END_DECLS

#endif
