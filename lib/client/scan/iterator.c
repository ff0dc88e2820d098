/* The public iterator. It returns the rows of one page operation, which it reruns for each page. */
#include "client/scan/scan.h"

#include <unistd.h>

const hbr_row *hbr_scan_take(hbr_scan *scan)
{
    if (!scan || !scan->page_op || scan->page_op->build_error ||
        scan->row_index >= scan->page_op->row_count)
        return NULL;
    return &scan->page_op->rows[scan->row_index++];
}

/* Returns the page operation without rows, or NULL without memory. */
static hbr_op *reset_page_op(hbr_scan *scan)
{
    if (!scan->page_op)
        scan->page_op = hbr_op_read_scan_page(scan);
    if (scan->page_op)
        hbr_op_set_rows(scan->page_op, NULL, NULL, 0);
    scan->row_index = 0;
    scan->has_been_read = true;
    return scan->page_op;
}

hbr_status hbr_scan_next(hbr_scan *scan, const hbr_row **row)
{
    const hbr_row *discarded;
    row = row ? row : &discarded;
    *row = hbr_scan_take(scan);
    if (*row || !scan)
        return *row ? HBR_OK : HBR_NOT_APPLIED;
    const hbr_status status = hbr_client_run(scan->client, reset_page_op(scan));
    *row = hbr_scan_take(scan);
    return status;
}

static void handle_page(hbr_op *page, void *arg)
{
    hbr_scan *scan = arg;
    scan->callback(scan, page->task.status, scan->callback_arg);
}

hbr_status hbr_scan_submit(hbr_scan *scan, hbr_scan_fn *ready, void *arg)
{
    if (!scan)
        return HBR_NOT_APPLIED;
    /* Rows that the caller has not taken are delivered again. */
    if (scan->page_op && scan->row_index < scan->page_op->row_count) {
        scan->unread_page =
            (hbr_page){hbr_rowset_ref(scan->page_op->rowset), scan->page_op->rows + scan->row_index,
                       scan->page_op->row_count - scan->row_index};
    }
    scan->callback = ready;
    scan->callback_arg = arg;
    return hbr_client_submit(scan->client, reset_page_op(scan), ready ? handle_page : NULL, scan);
}

const hbr_error *hbr_scan_error(const hbr_scan *scan)
{
    static const hbr_error no_error = {HBR_OK, HBR_CAUSE_NONE, "done"};
    return scan && !scan->has_been_read ? &no_error : hbr_op_error(scan ? scan->page_op : NULL);
}

static void destroy_on_loop(void *scan)
{
    hbr_scan_destroy(scan);
}

void hbr_scan_free(hbr_scan *scan)
{
    if (!scan || scan->pid != getpid())
        hbr_scan_destroy(scan);
    else if (atomic_load(&scan->has_one_ref) ||
             !hbr_run_on_loop(scan->client->loop, destroy_on_loop, scan))
        hbr_scan_unref(scan);
}
