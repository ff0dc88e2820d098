#include "cache/hbase/sweep/iterator.h"

/* Renewing a command's timeout visits every call that waits behind the command. */
#define MIN_PROGRESS_INTERVAL_US (20 * HBR_MS)

hbr_scan *hbr_row_iterator_open(hbr_row_iterator *iterator, hbr_op *op, const char *column,
                                hbr_page_fn *handle_page)
{
    hbr_row_iterator_close(iterator);
    iterator->op = op;
    iterator->handle_page = handle_page;
    iterator->scan = hbr_scan_new(op->client, op->table);
    hbr_scan_column(iterator->scan, hbr_str(column));
    return iterator->scan;
}

void hbr_row_iterator_report_progress(hbr_row_iterator *iterator)
{
    const int64_t now = hbr_now();
    if (now < iterator->next_progress_at)
        return;
    iterator->next_progress_at = now + MIN_PROGRESS_INTERVAL_US;
    hbr_task_report_progress(&iterator->op->task);
}

static void handle_response(hbr_task *task, void *arg)
{
    hbr_row_iterator *iterator = arg;
    hbr_op *page = hbr_op_from_task(task);
    /* Detached from the operation, so that the rows stay valid if a handler finishes it. */
    hbr_list_remove(&task->sibling);
    if (!hbr_is_failure(task->status)) {
        iterator->has_page = true;
        hbr_row_iterator_report_progress(iterator);
        iterator->handle_page(iterator->op, page->rows, page->row_count);
    } else if (iterator->has_page || hbr_op_error(page)->cause != HBR_CAUSE_UNSUPPORTED ||
               !iterator->handle_unsupported || !iterator->handle_unsupported(iterator->op)) {
        hbr_op_fail_as(iterator->op, hbr_op_error(page));
    }
    hbr_op_free(page);
}

void hbr_row_iterator_fetch(hbr_row_iterator *iterator)
{
    hbr_op *op = iterator->op, *page = hbr_op_read_scan_page(iterator->scan);
    if (page)
        hbr_task_spawn(&op->task, hbr_op_bind(page, op->client), handle_response, iterator);
    else
        hbr_op_fail_as(op, &hbr_error_no_memory);
}

void hbr_row_iterator_close(hbr_row_iterator *iterator)
{
    hbr_scan_destroy(iterator->scan);
    iterator->scan = NULL;
    iterator->has_page = false;
}
