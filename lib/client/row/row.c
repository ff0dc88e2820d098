/* Steps that several operations on rows share. */
#include "client/row/row.h"

hbr_op *hbr_op_new_on_cell(const hbr_op_kind *kind, const char *table, hbr_bytes row, hbr_cell cell)
{
    hbr_op *op = hbr_op_new_on_row(kind, table, row);
    hbr_op_add_cell(op, cell);
    return op;
}

void hbr_op_copy_selection(hbr_op *op, const hbr_op *source)
{
    if (!op)
        return;
    for (size_t i = 0; i < source->cell_count; i++)
        hbr_op_add_raw_cell(op, source->cells[i].column, hbr_mem(NULL, 0), HBR_LATEST);
    op->from = source->from;
    op->before = source->before;
    op->versions = source->versions;
}

void hbr_op_copy_condition(hbr_op *op, const hbr_op *source)
{
    if (source->is_conditional)
        hbr_op_if_equals(op, source->condition.column, source->condition.value);
}

void hbr_op_copy_write(hbr_op *op, const hbr_op *source)
{
    for (size_t i = 0; i < source->cell_count; i++)
        hbr_op_add_cell(op, source->cells[i]);
    hbr_op_copy_condition(op, source);
}

bool hbr_op_has_qualifier(const hbr_op *op)
{
    for (size_t i = 0; i < op->cell_count; i++) {
        if (!hbr_column_is_family(op->cells[i].column))
            return true;
    }
    return false;
}

bool hbr_op_propagate_failure(hbr_op *op, const hbr_op *child)
{
    if (!hbr_is_failure(child->task.status))
        return false;
    hbr_op_fail_as(op, hbr_op_error(child));
    return true;
}

bool hbr_op_propagate_rejection(hbr_op *op, hbr_op *child)
{
    if (child->task.status == HBR_OK || child->task.status == HBR_MISSING)
        return false;
    hbr_op_finish_as(op, child);
    return true;
}

void hbr_http_request_begin_write(hbr_http_request *request, const char *table, const char *query)
{
    request->method = HBR_WRITE_METHOD;
    request->sends_protobuf = true;
    hbr_url_add_table(&request->target, table);
    hbr_buffer_add_text(&request->target, "/x"); /* A placeholder: the keys are in the body. */
    hbr_buffer_add_text(&request->target, query);
}

void hbr_http_request_add_row(hbr_http_request *request, const hbr_op *op)
{
    const hbr_row row = hbr_op_get_row_view(op);
    hbr_cellset_add_row(&request->body, &row, op->is_conditional ? &op->condition : NULL);
}

void hbr_op_finish_with_row(hbr_op *op, hbr_http_request *request)
{
    hbr_error failure;
    hbr_rowset *rowset = hbr_response_parse_rows(request, op->table, &failure);
    if (!rowset) {
        hbr_op_reject_response_as(op, &failure);
        return;
    }
    /* Only a stateless scan returns an empty CellSet, and only a read can miss. */
    const bool is_miss = !rowset->count && !hbr_http_request_is_write(request);
    if (is_miss || (rowset->count == 1 && hbr_bytes_equal(rowset->rows[0].key, op->row))) {
        hbr_op_set_rows(op, rowset, rowset->rows, rowset->count);
        hbr_op_finish(op, is_miss ? HBR_MISSING : HBR_OK);
    } else {
        hbr_op_reject_response(op);
    }
    hbr_rowset_unref(rowset);
}
