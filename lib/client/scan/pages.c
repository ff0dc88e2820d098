/* The prefetch queue between the reader, which has no timeout, and the page operations. */
#include "client/scan/scan.h"

#include <unistd.h>

static hbr_scan **get_scan_slot(const hbr_op *op)
{
    return op->state;
}

static void deliver_page(hbr_scan *scan, hbr_op *op)
{
    const hbr_page page = scan->unread_page.row_count ? scan->unread_page : scan->pages[0];
    if (!scan->unread_page.row_count)
        memmove(scan->pages, scan->pages + 1, --scan->page_count * sizeof page);
    else
        scan->unread_page = (hbr_page){0};
    hbr_op_set_rows(op, page.rowset, page.rows, page.row_count);
    hbr_rowset_unref(page.rowset);
    hbr_op_finish(op, HBR_OK);
}

static void start_reader(hbr_scan *scan);

/* A failure without a waiting operation is dropped, because the next one retries the read. */
static void handle_reader_done(hbr_op *reader, void *arg)
{
    hbr_scan *scan = arg;
    if (reader->task.status != HBR_OK) {
        hbr_scan_close_scanner(scan);
        if (scan->waiting_op)
            hbr_op_finish_as(scan->waiting_op, reader);
        return;
    }
    scan->pages[scan->page_count++] =
        (hbr_page){hbr_rowset_ref(reader->rowset), reader->rows, reader->row_count};
    hbr_op_set_rows(reader, NULL, NULL, 0);
    if (scan->waiting_op)
        deliver_page(scan, scan->waiting_op);
    start_reader(scan);
}

static void start_reader(hbr_scan *scan)
{
    if (hbr_task_is_pending(&scan->reader->task) ||
        (!scan->waiting_op && scan->page_count >= scan->prefetch_count))
        return;
    hbr_op_start(scan->client, scan->reader, handle_reader_done, scan);
}

static void cancel_reads(hbr_scan *scan)
{
    static const hbr_error cancelled = {HBR_NOT_APPLIED, HBR_CAUSE_CANCELLED, "the scan was freed"};
    if (scan->waiting_op)
        hbr_op_fail_as(scan->waiting_op, &cancelled);
    hbr_scanner_abandon(scan);
    hbr_task_abort(&scan->reader->task, &cancelled);
    while (scan->page_count)
        hbr_rowset_unref(scan->pages[--scan->page_count].rowset);
    hbr_list_remove(&scan->close_hook.link);
}

void hbr_scan_unref(hbr_scan *scan)
{
    if (atomic_exchange(&scan->has_one_ref, true))
        hbr_op_free(scan->reader);
}

static void handle_client_close(hbr_close_hook *close_hook)
{
    hbr_scan *scan = HBR_CONTAINER_OF(close_hook, hbr_scan, close_hook);
    cancel_reads(scan);
    hbr_scan_unref(scan);
}

void hbr_scan_destroy(hbr_scan *scan)
{
    if (!scan || (scan->pid && scan->pid != getpid()))
        return;
    if (scan->close_hook.link.list)
        cancel_reads(scan);
    hbr_op_free(scan->reader);
}

static void register_close_hook(hbr_scan *scan)
{
    scan->pid = getpid();
    scan->close_hook.handle_close = handle_client_close;
    hbr_list_append(&scan->client->run.close_hooks, &scan->close_hook.link);
}

static void start_page_op(hbr_op *op)
{
    hbr_scan *scan = *get_scan_slot(op);
    if (!scan->pid)
        register_close_hook(scan);
    if (scan->pid != getpid() || scan->waiting_op) {
        hbr_op_fail(op, HBR_REFUSED, HBR_CAUSE_ARGUMENT,
                    "a scan allows one read at a time, in the process that started it");
        return;
    }
    scan->waiting_op = op;
    if (scan->unread_page.row_count || scan->page_count)
        deliver_page(scan, op);
    start_reader(scan);
}

static void stop_page_op(hbr_op *op)
{
    hbr_scan *scan = *get_scan_slot(op);
    if (scan->waiting_op == op)
        scan->waiting_op = NULL;
}

static void explain_page_op(const hbr_op *op, hbr_error *error)
{
    hbr_task_explain(&(*get_scan_slot(op))->reader->task, error);
}

/* After a timeout the request may never complete, so the next read starts a smaller new one. */
static void handle_abort(hbr_op *op, hbr_error *error)
{
    hbr_scan *scan = *get_scan_slot(op);
    if (error->cause != HBR_CAUSE_TIMEOUT || !scan->reader->task.is_running)
        return;
    hbr_scanner_abandon(scan);
    hbr_task_abort(&scan->reader->task, error);
    hbr_scan_shrink_page(scan);
}

hbr_op *hbr_op_read_scan_page(hbr_scan *scan)
{
    static const hbr_op_kind kind = {.name = "scan",
                                     .state_size = sizeof(hbr_scan *),
                                     .start = start_page_op,
                                     .stop = stop_page_op,
                                     .explain = explain_page_op,
                                     .abort = handle_abort};
    hbr_op *op = scan ? hbr_op_new_global(&kind) : NULL;
    if (!op)
        return NULL;
    hbr_scan_prepare(scan);
    *get_scan_slot(op) = scan;
    op->timeout_us = scan->reader->timeout_us;
    return op;
}
