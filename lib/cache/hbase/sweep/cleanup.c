#include "cache/hbase/sweep/cleanup.h"

static const hbr_retry_policy RETRY_POLICY = {
    .max_attempts = 6, .base_delay_us = 40 * HBR_MS, .max_delay_us = HBR_SECOND};

hbr_op *hbr_cleanup_new(const hbr_op_kind *kind, const hbr_scanned_header *scanned, hbr_bytes row)
{
    hbr_op *op = hbr_op_new_on_row(kind, scanned->table->name, row);
    if (op) {
        hbr_cleanup *cleanup = op->state;
        cleanup->scanned = *scanned;
        cleanup->scanned.cell = hbr_arena_copy(&op->arena, scanned->cell);
    }
    return op;
}

bool hbr_cleanup_retry_if_failed(hbr_op *op, hbr_op *child)
{
    hbr_cleanup *cleanup = op->state;
    if (!hbr_is_failure(child->task.status))
        return false;
    hbr_error error = *hbr_op_error(child);
    hbr_op_free(child);
    /* No key depends on whether a cleanup's write was applied, and repeating it is harmless. */
    op->task.wrote = false;
    if (error.status == HBR_UNKNOWN)
        error.status = HBR_NOT_APPLIED;
    if (error.status != HBR_NOT_APPLIED ||
        !hbr_op_retry(op, &RETRY_POLICY, &cleanup->failure_count, op->kind->start))
        hbr_op_fail_as(op, &error);
    return true;
}

hbr_op *hbr_cleanup_new_header_get(const hbr_op *op)
{
    hbr_op *get = hbr_op_get(op->table, op->row);
    hbr_op_column(get, hbr_str(hbr_cleanup_get_scanned(op)->table->header_column));
    return get;
}

hbr_op *hbr_cleanup_new_family_delete(const hbr_op *op, int64_t max_timestamp)
{
    hbr_op *delete = hbr_op_delete(op->table, op->row);
    hbr_op_column(delete, hbr_str(hbr_cleanup_get_scanned(op)->table->settings.family));
    hbr_op_up_to(delete, max_timestamp);
    return delete;
}

const hbr_cell *hbr_cleanup_find_unchanged_header(const hbr_op *op, const hbr_op *get,
                                                  hbr_header *header)
{
    const hbr_scanned_header *scanned = hbr_cleanup_get_scanned(op);
    const hbr_cell *cell = hbr_row_find(hbr_op_row(get), hbr_str(scanned->table->header_column));
    if (!cell || cell->timestamp != scanned->timestamp || !hbr_header_decode(header, cell->value))
        return NULL;
    const bool is_unchanged = scanned->cell.size ? hbr_bytes_equal(cell->value, scanned->cell)
                                                 : hbr_types[header->type].has_value;
    return is_unchanged ? cell : NULL;
}
