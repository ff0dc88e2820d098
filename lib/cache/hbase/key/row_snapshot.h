/* What a command batch reads of a key's row, and the key's state that follows from it. */
#ifndef HBR_CACHE_HBASE_KEY_ROW_SNAPSHOT_H
#define HBR_CACHE_HBASE_KEY_ROW_SNAPSHOT_H

#include "cache/hbase/table/table.h"

/* All zeros, with the first two members set, is the snapshot of a row that has no header. */
typedef struct hbr_row_snapshot {
    hbr_table *table;
    hbr_bytes row_key;

    hbr_op *read; /* Of the header and the planned columns. */
    bool has_all_columns;
    bool has_names_only; /* The values of those columns are empty: stale values may be huge. */
    bool is_predicted;   /* `read` has not run, and only a write can confirm its cells. */
    hbr_op *page;        /* The planned page, read after the header; or NULL. */
    size_t page_size;
    hbr_bytes page_start;

    const hbr_cell *header_cell; /* NULL if the row has none. */
    hbr_header header;

    hbr_rowset *written_cells; /* Of the batch's write, or NULL. See prediction.h. */
} hbr_row_snapshot;

/* Releases `snapshot` and builds a new `read` for `plan`. That is NULL if memory ran out. */
void hbr_snapshot_build_read(hbr_row_snapshot *snapshot, const hbr_read_plan *plan,
                             bool names_only);

/* Builds `page` for the page of `plan`. Returns false if memory ran out. */
bool hbr_snapshot_build_page(hbr_row_snapshot *snapshot, const hbr_read_plan *plan);

/* Decodes the header once `read` has its row. */
hbr_status hbr_snapshot_decode_header(hbr_row_snapshot *snapshot, hbr_error *error);

/* Whether the row has a header under which its other cells are stale at `now`. */
bool hbr_snapshot_has_only_stale_cells(const hbr_row_snapshot *snapshot, int64_t now);

/* Whether `page` is the last, or ends on a cell that a cursor can name. */
bool hbr_snapshot_is_page_valid(const hbr_row_snapshot *snapshot);

/* Fills a zeroed `key`, which borrows from `snapshot`. */
void hbr_snapshot_load_key(const hbr_row_snapshot *snapshot, hbr_key *key, int64_t now);

/* Makes the absent `key` one of `type` from the cells of a row without a header, if it has any. */
void hbr_snapshot_adopt_cells(const hbr_row_snapshot *snapshot, hbr_key *key, hbr_key_type type);

/* The cells that were read, including the header. */
const hbr_cell *hbr_snapshot_get_cells(const hbr_row_snapshot *snapshot, size_t *count);

/* Sets the `name` of the field in `cell`. False if it is deleted, or `cell` holds no field. */
bool hbr_decode_field_cell(const hbr_table *table, const hbr_cell *cell, hbr_bytes *name);

/* The column of field `name`, in the backend's `scratch`; empty if memory ran out. */
hbr_bytes hbr_encode_field_column(const hbr_table *table, hbr_bytes name);

/* A get of `page_size` cells from `start_column` on. An old gateway returns the whole row. */
hbr_op *hbr_op_get_field_page(const hbr_table *table, hbr_bytes row_key, hbr_bytes start_column,
                              size_t page_size);

/* Sets `next_column` to the last of such a get, where the next starts. False at the row's end. */
bool hbr_field_page_find_next(const hbr_op *page, hbr_bytes start_column, size_t page_size,
                              hbr_bytes *next_column);

/* Stops and frees the reads, and leaves the snapshot of a row that has no header. */
void hbr_snapshot_release(hbr_row_snapshot *snapshot);

#endif
