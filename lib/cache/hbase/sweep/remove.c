/*
 * Removes the row of a deleted or expired key, up to its header's timestamp so that any later write
 * survives. Where the timestamp alone is not enough, the delete is conditional on the header.
 */
#include "cache/hbase/sweep/cleanup.h"

static void handle_delete(hbr_op *op, hbr_op *delete)
{
    const hbr_scanned_header *scanned = hbr_cleanup_get_scanned(op);
    if (hbr_cleanup_retry_if_failed(op, delete))
        return;
    if (delete->task.status == HBR_OK)
        ++*(scanned->is_deleted ? &scanned->counts->deleted : &scanned->counts->expired);
    hbr_op_finish(op, delete->task.status);
}

static void delete_if_header_equals(hbr_op *op, hbr_bytes expected)
{
    const hbr_scanned_header *scanned = hbr_cleanup_get_scanned(op);
    const hbr_settings *settings = &scanned->table->settings;
    hbr_op *delete = hbr_op_new_check_delete(op->table, op->row);
    hbr_op_add_raw_cell(delete, hbr_str(settings->family), hbr_str(""),
                        settings->client_timestamps ? scanned->timestamp : HBR_LATEST);
    hbr_op_if_equals(delete, hbr_str(scanned->table->header_column), expected);
    hbr_op_spawn(op, delete, handle_delete);
}

static void handle_header(hbr_op *op, hbr_op *get)
{
    if (hbr_cleanup_retry_if_failed(op, get))
        return;
    hbr_header header;
    const hbr_cell *cell = hbr_cleanup_find_unchanged_header(op, get, &header);
    /* Detached from `op`, so that it can be freed even if `op` ends below. */
    hbr_list_remove(&get->task.sibling);
    if (cell && header.expire_at < hbr_cleanup_get_scanned(op)->cutoff_ms)
        delete_if_header_equals(op, cell->value);
    else
        hbr_op_finish(op, HBR_CONDITION_FAILED);
    hbr_op_free(get);
}

static void start_removal(hbr_op *op)
{
    const hbr_scanned_header *scanned = hbr_cleanup_get_scanned(op);
    /* A delayed EXPIRE rewrites only the header, so columns are deleted only together with it. */
    if (!scanned->has_columns && !scanned->is_recent && scanned->table->settings.client_timestamps)
        hbr_op_spawn(op, hbr_cleanup_new_family_delete(op, scanned->timestamp), handle_delete);
    else if (scanned->cell.size)
        delete_if_header_equals(op, scanned->cell);
    else
        hbr_op_spawn(op, hbr_cleanup_new_header_get(op), handle_header);
}

hbr_op *hbr_op_remove_row(const hbr_scanned_header *scanned, hbr_bytes row)
{
    static const hbr_op_kind kind = {
        .name = "row removal", .state_size = sizeof(hbr_cleanup), .start = start_removal};
    return hbr_cleanup_new(&kind, scanned, row);
}
