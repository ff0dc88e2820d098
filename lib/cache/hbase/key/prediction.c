#include "cache/hbase/key/prediction.h"

#include <stdlib.h>

enum {
    SLOT_COUNT = 256,
    MAX_PREDICTION_BYTES = 512,
    /* With more active keys, a prediction would be evicted before it is needed. */
    MAX_QUEUES = 64,
    /* The more writes by others intervene, the harder it is to resolve a lost response. */
    MAX_AGE_MS = 1000,
    /*
     * The consecutive correct predictions that are required before one is used: initially, and
     * after a wrong one. A wrong one costs a check-and-put, whose outcome may be unknown if its
     * response is late or lost.
     */
    MIN_SCORE = 8,
    RECOVERY_COUNT = 256
};

typedef struct hbr_prediction {
    const hbr_table *table;
    int64_t since_ms;
    hbr_rowset *cells; /* NULL if the slot is free. */
} hbr_prediction;

static hbr_prediction *get_slot(const hbr_row_snapshot *snapshot)
{
    hbr_prediction *predictions = snapshot->table->hbase->run.predictions;
    return predictions ? &predictions[hbr_hash_bytes(snapshot->row_key) % SLOT_COUNT] : NULL;
}

static void clear_prediction(hbr_prediction *prediction)
{
    hbr_rowset_unref(prediction->cells);
    prediction->cells = NULL;
}

void hbr_hbase_free_predictions(hbr_hbase_backend *hbase)
{
    for (size_t i = 0; hbase->run.predictions && i < SLOT_COUNT; i++)
        clear_prediction(&hbase->run.predictions[i]);
    free(hbase->run.predictions);
}

static bool is_small(const hbr_row *row)
{
    size_t size = row->key.size;
    for (size_t i = 0; i < row->count && size <= MAX_PREDICTION_BYTES; i++)
        size += sizeof(hbr_cell) + row->cells[i].column.size + row->cells[i].value.size;
    return size <= MAX_PREDICTION_BYTES;
}

void hbr_prediction_prepare(hbr_row_snapshot *snapshot, const hbr_row *cells)
{
    hbr_hbase_backend *hbase = snapshot->table->hbase;
    if (!hbase->run.predictions)
        hbase->run.predictions = calloc(SLOT_COUNT, sizeof *hbase->run.predictions);
    if (hbase->run.predictions && snapshot->table->queues.count <= MAX_QUEUES && is_small(cells))
        snapshot->written_cells = hbr_rowset_from_row(cells);
}

void hbr_prediction_save(hbr_row_snapshot *snapshot, int64_t since_ms)
{
    hbr_prediction *prediction = get_slot(snapshot);
    if (!prediction)
        return;
    clear_prediction(prediction);
    /* After so slow a write, the 304 to a wrong prediction might be too late to be trusted. */
    const int64_t elapsed_us = snapshot->written_cells
                                   ? (hbr_table_get_time(snapshot->table) - since_ms) * HBR_MS
                                   : HBR_NEVER;
    if (elapsed_us >= snapshot->table->hbase->loop->options->conflict_window / 4)
        return;
    for (size_t i = 0; i < snapshot->written_cells->rows->count; i++)
        snapshot->written_cells->cells[i].timestamp = since_ms;
    *prediction = (hbr_prediction){snapshot->table, since_ms, snapshot->written_cells};
    snapshot->written_cells = NULL;
}

/* The prediction for the snapshot's row, or NULL if it has none within MAX_AGE_MS. */
static hbr_prediction *find_prediction(const hbr_row_snapshot *snapshot)
{
    hbr_prediction *prediction = get_slot(snapshot);
    const bool found = prediction && prediction->cells && prediction->table == snapshot->table &&
                       hbr_bytes_equal(prediction->cells->rows->key, snapshot->row_key) &&
                       hbr_table_get_time(snapshot->table) - prediction->since_ms <= MAX_AGE_MS;
    return found ? prediction : NULL;
}

bool hbr_prediction_apply(hbr_row_snapshot *snapshot, int64_t *since_ms)
{
    hbr_op *read = snapshot->read;
    hbr_prediction *prediction =
        snapshot->table->prediction_score >= MIN_SCORE && !hbr_op_get_build_error(read)
            ? find_prediction(snapshot)
            : NULL;
    for (size_t i = 0; prediction && i < read->cell_count; i++) {
        if (!hbr_row_find(prediction->cells->rows, read->cells[i].column))
            return false;
    }
    if (!prediction)
        return false;
    hbr_op_set_rows(read, prediction->cells, prediction->cells->rows, 1);
    *since_ms = prediction->since_ms;
    clear_prediction(prediction);
    snapshot->is_predicted = hbr_snapshot_decode_header(snapshot, NULL) == HBR_OK;
    return snapshot->is_predicted;
}

void hbr_prediction_compare(const hbr_row_snapshot *snapshot)
{
    hbr_prediction *prediction = find_prediction(snapshot);
    if (!prediction)
        return;
    const hbr_cell *header =
        hbr_row_find(prediction->cells->rows, hbr_str(snapshot->table->header_column));
    const bool was_correct = header && snapshot->header_cell &&
                             hbr_bytes_equal(header->value, snapshot->header_cell->value);
    hbr_prediction_update_score(snapshot->table, was_correct);
    clear_prediction(prediction);
}

void hbr_prediction_update_score(hbr_table *table, bool was_correct)
{
    table->prediction_score =
        was_correct ? table->prediction_score + 1 : MIN_SCORE - RECOVERY_COUNT;
}
