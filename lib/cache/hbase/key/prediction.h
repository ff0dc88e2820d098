/*
 * Predicts the result of a read from this handle's last write to the row. A batch that uses a
 * prediction gives no reply until its check-and-put has confirmed it.
 */
#ifndef HBR_CACHE_HBASE_KEY_PREDICTION_H
#define HBR_CACHE_HBASE_KEY_PREDICTION_H

#include "cache/hbase/key/row_snapshot.h"

/* Copies the `cells` of a write to the snapshot's `written_cells`, if they are worth keeping. */
void hbr_prediction_prepare(hbr_row_snapshot *snapshot, const hbr_row *cells);

/* Keeps those once the write has succeeded. `since_ms` is a cluster time before that write. */
void hbr_prediction_save(hbr_row_snapshot *snapshot, int64_t since_ms);

/*
 * Fills a snapshot whose `read` has not started from its row's prediction, which is used up, and
 * sets `*since_ms`. Returns false if that lacks a column, or too few predictions have been correct.
 */
bool hbr_prediction_apply(hbr_row_snapshot *snapshot, int64_t *since_ms);

/* Scores the row's prediction against a snapshot that was really read. */
void hbr_prediction_compare(const hbr_row_snapshot *snapshot);

void hbr_prediction_update_score(hbr_table *table, bool was_correct);

void hbr_hbase_free_predictions(hbr_hbase_backend *hbase);

#endif
