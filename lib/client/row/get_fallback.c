/*
 * Reading one row without a multiget. A stateless scan takes one request and reports its failures.
 * What its URL cannot hold is read through a scanner.
 */
#include "client/row/row.h"
#include "client/scan/pages.h"

#include <stdlib.h>

/* Appends to `selected` the cells of `row` that are in the columns or families of `op`. */
static void select_cells(const hbr_op *op, const hbr_row *row, hbr_buffer *selected)
{
    hbr_map_entry *entries = malloc(op->cell_count * sizeof *entries);
    hbr_map columns = {0};
    selected->failed = !entries;
    for (size_t i = 0; entries && i < op->cell_count; i++) {
        entries[i].key = op->cells[i].column;
        if (!hbr_map_find(&columns, entries[i].key))
            hbr_map_add(&columns, &entries[i]);
    }
    for (size_t i = 0; row && i < row->count; i++) {
        const hbr_cell *cell = &row->cells[i];
        if (hbr_map_find(&columns, cell->column) ||
            hbr_map_find(&columns, hbr_column_get_family(cell->column)))
            hbr_buffer_add(selected, hbr_mem(cell, sizeof *cell));
    }
    hbr_map_release(&columns, NULL);
    free(entries);
}

static void handle_family_get(hbr_op *op, hbr_op *family_get)
{
    if (hbr_op_propagate_failure(op, family_get))
        return;
    hbr_buffer selected = {0};
    select_cells(op, hbr_op_row(family_get), &selected);
    const hbr_row row = {op->row, (const void *)selected.data, selected.size / sizeof(hbr_cell)};
    hbr_rowset *copy = row.count && !selected.failed ? hbr_rowset_from_row(&row) : NULL;
    if (selected.failed || (row.count && !copy)) {
        hbr_op_fail_as(op, &hbr_error_no_memory);
    } else {
        hbr_op_set_rows(op, copy, copy ? copy->rows : NULL, copy != NULL);
        hbr_op_finish(op, copy ? HBR_OK : HBR_MISSING);
    }
    hbr_rowset_unref(copy);
    hbr_buffer_release(&selected);
}

/* A read-only gateway refuses to open a scanner, but a get of whole families may fit a URL. */
static void handle_scanner_get(hbr_op *op, hbr_op *scanner_get)
{
    if (hbr_op_error(scanner_get)->cause != HBR_CAUSE_DENIED || !hbr_op_has_qualifier(op)) {
        hbr_op_finish_as(op, scanner_get);
        return;
    }
    hbr_op *family_get = hbr_op_new_on_row(op->kind, op->table, op->row);
    for (size_t i = 0; i < op->cell_count; i++)
        hbr_op_add_family(family_get, op->cells[i].column);
    hbr_op_time_range(family_get, op->from, op->before);
    hbr_op_versions(family_get, op->versions);
    hbr_op_spawn(op, family_get, handle_family_get);
}

/* Reads the row of its parent with an hbr_scan, which verifies a scanner's empty result. */
static void start_scanner_get(hbr_op *op)
{
    const hbr_op *get = hbr_op_from_task(op->task.parent);
    hbr_scan *scan = *(hbr_scan **)op->state = hbr_scan_new(op->client, get->table);
    hbr_scan_set_single_row(scan, get->row);
    for (size_t i = 0; i < get->cell_count; i++)
        hbr_scan_column(scan, get->cells[i].column);
    hbr_scan_time_range(scan, get->from, get->before);
    hbr_scan_versions(scan, get->versions);
    hbr_op_spawn(op, hbr_op_read_scan_page(scan), hbr_op_finish_as);
}

static void stop_scanner_get(hbr_op *op)
{
    hbr_scan_destroy(*(hbr_scan **)op->state);
}

static void spawn_scanner_get(hbr_op *get)
{
    static const hbr_op_kind kind = {.name = "get",
                                     .state_size = sizeof(hbr_scan *),
                                     .start = start_scanner_get,
                                     .stop = stop_scanner_get};
    hbr_op_drop_request(get);
    hbr_op_spawn(get, hbr_op_new_global(&kind), handle_scanner_get);
}

/*
 * A scan that fails after its first row still ends as a 200. With limit=1 that cannot happen: the
 * gateway fetches the whole row, or fails, before it responds.
 */
static bool build_stateless_scan(hbr_op *op, hbr_http_request *request)
{
    hbr_buffer *url = &request->target;
    hbr_url_add_table(url, op->table);
    hbr_buffer_add_text(url, "/*?limit=1&startrow=");
    hbr_url_add_escaped(url, op->row);
    hbr_buffer_add_text(url, "&endrow=");
    hbr_url_add_escaped(url, op->row);
    hbr_buffer_printf(url, "%%00&starttime=%lld&endtime=%lld&maxversions=%d", (long long)op->from,
                      (long long)op->before, (int)op->versions);
    for (size_t i = 0; i < op->cell_count; i++) {
        hbr_buffer_add_text(url, "&column=");
        hbr_url_add_escaped(url, op->cells[i].column);
    }
    if (url->size <= (size_t)op->client->loop->options->max_url)
        return true;
    spawn_scanner_get(op);
    return false;
}

/* The gateway decodes `column=` as UTF-8, and trims spaces and control bytes from both ends. */
static bool is_valid_column_parameter(hbr_bytes column)
{
    return hbr_bytes_are_utf8(column) && (unsigned char)column.data[0] > ' ' &&
           (unsigned char)column.data[column.size - 1] > ' ';
}

void hbr_get_start_fallback(hbr_op *get)
{
    static const hbr_request_handler scan = {HBR_REQUEST_READ, build_stateless_scan,
                                             hbr_op_finish_with_row, NULL};
    bool is_text = get->row.size < HBR_MAX_ROW_BYTES && hbr_bytes_are_utf8(get->row);
    for (size_t i = 0; is_text && i < get->cell_count; i++)
        is_text = is_valid_column_parameter(get->cells[i].column);
    if (is_text)
        hbr_op_send_request(get, &scan, NULL);
    else
        spawn_scanner_get(get);
}
