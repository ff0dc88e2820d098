/* Reading a row. Gets that wait in the same batch queue are sent as one multiget. */
#include "client/row/batch_queue.h"

#include "wire/base64.h"

#include <stdlib.h>

enum {
    /* From this size a single cell is read as raw bytes, which saves a copy on both sides. */
    MIN_RAW_BYTES = 64 * 1024,
    MAX_RAW_KEY_BYTES = 255, /* Of the row key and the column together. */
    FALLBACK_WEIGHT = 16
};

static const hbr_gateway_features *get_features(const hbr_batch_request *batch)
{
    return hbr_gateway_get_features(batch->request.gateway);
}

static size_t get_max_url(const hbr_batch_request *batch)
{
    return (size_t)batch->queue->client->loop->options->max_url;
}

static bool has_same_selection(const hbr_op *a, const hbr_op *b)
{
    bool is_same = a->cell_count == b->cell_count && a->from == b->from && a->before == b->before;
    for (size_t i = 0; is_same && i < a->cell_count; i++)
        is_same = hbr_bytes_equal(a->cells[i].column, b->cells[i].column);
    return is_same;
}

static void start_fallback(hbr_batch_entry *entry)
{
    hbr_batch_entry_detach(entry);
    hbr_get_start_fallback(entry->op);
}

static bool should_read_raw(const hbr_batch_entry *entry)
{
    const hbr_op *op = entry->op;
    return entry->queue->row_bytes >= MIN_RAW_BYTES && !entry->needs_cellset &&
           op->cell_count == 1 && op->versions == 1 && !op->filter.size &&
           op->byte_count <= MAX_RAW_KEY_BYTES && !hbr_column_is_family(op->cells[0].column) &&
           op->from == 0 && op->before == HBR_LATEST;
}

static void begin_multiget(hbr_batch_request *batch, const hbr_op *op)
{
    hbr_buffer *url = &batch->request.target;
    batch->request.accepts_protobuf = true;
    hbr_url_add_table(url, op->table);
    hbr_buffer_add_text(url, get_features(batch)->base64_keys ? "/multiget?e=b64" : "/multiget?");
    if (op->versions != 1)
        hbr_buffer_printf(url, "&v=%d", (int)op->versions);
    if (op->filter.size && get_features(batch)->multiget_reports_errors) {
        hbr_buffer_add_text(url, "&filter_b64=");
        hbr_base64_add_url(url, op->filter);
    }
}

/* Appends a `row` parameter. If the URL would exceed max_url, leaves it and returns false. */
static bool add_row_parameter(hbr_batch_request *batch, const hbr_row_spec *spec)
{
    hbr_buffer *url = &batch->request.target;
    const size_t previous_size = url->size;
    hbr_buffer_add_text(url, "&row=");
    hbr_url_add_row_spec(url, spec, get_features(batch)->base64_keys);
    if (url->size <= get_max_url(batch))
        return true;
    url->size = previous_size;
    return false;
}

/* Adds the row of `entry` to the URL, or reads it separately. Returns false if the URL is full. */
static bool add_entry(hbr_batch_request *batch, hbr_batch_entry *entry, hbr_map *by_row)
{
    const hbr_op *op = entry->op;
    const hbr_row_spec spec = {op->row, op->cells, op->cell_count, op->from, op->before};
    hbr_map_entry *duplicate = hbr_map_find(by_row, op->row);
    if (duplicate) {
        /* A response does not identify which of two different reads of one row it answers. */
        entry->is_unbatched =
            !has_same_selection(op, HBR_CONTAINER_OF(duplicate, hbr_batch_entry, by_row)->op);
        if (entry->is_unbatched)
            hbr_batch_entry_submit(entry);
        return true;
    }
    const bool is_addressable = op->byte_count <= get_max_url(batch) &&
                                (get_features(batch)->base64_keys || hbr_row_spec_is_text(&spec));
    if (is_addressable && add_row_parameter(batch, &spec)) {
        entry->by_row.key = op->row;
        hbr_map_add(by_row, &entry->by_row);
        batch->row_count++;
    } else if (is_addressable && batch->row_count) {
        return false;
    } else {
        start_fallback(entry);
    }
    return true;
}

static void build_request(hbr_batch_request *batch)
{
    const hbr_batch_entry *first = hbr_batch_entry_from_link(batch->entries.first);
    if (batch->entries.count == 1 && get_features(batch)->base64_keys && should_read_raw(first)) {
        hbr_url_add_base64_cell(&batch->request.target, first->op->table, first->op->row,
                                first->op->cells[0].column);
        batch->request.accepts_raw = true;
        batch->row_count = 1;
        return;
    }
    begin_multiget(batch, first->op);
    const bool is_diagnosed = first->is_diagnosed;
    hbr_map by_row = {0};
    HBR_LIST_EACH (link, &batch->entries) {
        hbr_batch_entry *entry = hbr_batch_entry_from_link(link);
        if (!add_entry(batch, entry, &by_row)) {
            hbr_batch_entry_defer(entry);
            break;
        }
    }
    hbr_map_release(&by_row, NULL);
    /*
     * A 2.6 gateway reports the exception only for a multiget of several rows. So the retry after
     * an unexplained 500 gets a second row, with an empty time range.
     */
    if (batch->row_count == 1 && is_diagnosed && get_features(batch)->multiget_reports_errors)
        add_row_parameter(batch, &(hbr_row_spec){.row = hbr_str("_hbr"), .from = 1, .before = 1});
    if (batch->row_count)
        hbr_histogram_add(&batch->queue->client->loop->run.stats.read_batch, batch->row_count);
}

/* `rowset` and `row` are NULL for a miss. */
static void finish_entry(hbr_batch_entry *entry, hbr_rowset *rowset, const hbr_row *row)
{
    hbr_batch_entry_detach(entry);
    hbr_op_set_rows(entry->op, rowset, row, row != NULL);
    hbr_op_finish(entry->op, row ? HBR_OK : HBR_MISSING);
}

/* A raw get reports many failures as 404, so any response but the cell is retried as a multiget. */
static bool handle_raw_response(hbr_batch_request *batch, hbr_error *failure)
{
    hbr_http_response *response = &batch->request.response;
    hbr_batch_entry *entry = hbr_batch_entry_from_link(batch->entries.first);
    hbr_batch_request_record_size(batch, response->body.size);
    if (response->code != 200 || response->media != HBR_MEDIA_RAW || response->timestamp < 0) {
        entry->needs_cellset = true;
        entry->is_unbatched = false;
        hbr_batch_entry_submit(entry);
        return true;
    }
    hbr_rowset *rowset = hbr_rowset_from_value(entry->op->row, entry->op->cells[0].column,
                                               &response->body, response->timestamp);
    if (!rowset) {
        hbr_fail_memory(failure);
        return false;
    }
    finish_entry(entry, rowset, rowset->rows);
    hbr_rowset_unref(rowset);
    return true;
}

/* `map_entries` has an element for each row of `rowset`. Both are NULL if there are no rows. */
static void finish_entries(hbr_batch_request *batch, hbr_rowset *rowset, hbr_map_entry *map_entries)
{
    hbr_batch_request_record_size(batch, batch->request.response.body.size);
    hbr_map by_row = {0};
    for (size_t i = 0; rowset && i < rowset->count; i++) {
        map_entries[i].key = rowset->rows[i].key;
        hbr_map_add(&by_row, &map_entries[i]);
    }
    HBR_LIST_EACH (link, &batch->entries) {
        hbr_batch_entry *entry = hbr_batch_entry_from_link(link);
        const hbr_map_entry *found = rowset ? hbr_map_find(&by_row, entry->op->row) : NULL;
        if (found)
            finish_entry(entry, rowset, &rowset->rows[found - map_entries]);
        else if (get_features(batch)->multiget_reports_errors)
            finish_entry(entry, NULL, NULL);
        else
            start_fallback(entry);
    }
    hbr_map_release(&by_row, NULL);
}

/* Whether `rowset` has only requested rows, in request order. Otherwise its misses prove nothing.
 */
static bool matches_request(const hbr_batch_request *batch, const hbr_rowset *rowset)
{
    if (!rowset->count || rowset->count > batch->row_count)
        return false;
    if (batch->entries.count < batch->built_entry_count)
        return true;
    size_t index = 0;
    for (hbr_link *link = batch->entries.first; link && index < rowset->count; link = link->next)
        index += hbr_bytes_equal(hbr_batch_entry_from_link(link)->op->row, rowset->rows[index].key);
    return index == rowset->count;
}

static bool handle_response(hbr_batch_request *batch, hbr_error *failure)
{
    const hbr_http_request *request = &batch->request;
    const char *table = hbr_batch_entry_from_link(batch->entries.first)->op->table;
    if (request->accepts_raw)
        return handle_raw_response(batch, failure);
    if (hbr_response_is_bare_404(&request->response, "No rows found.")) {
        finish_entries(batch, NULL, NULL);
        return true;
    }
    hbr_rowset *rowset = hbr_response_parse_rows(request, table, failure);
    if (!rowset)
        return false;
    const bool is_valid = matches_request(batch, rowset);
    hbr_map_entry *map_entries = is_valid ? malloc(rowset->count * sizeof *map_entries) : NULL;
    const bool is_handled = map_entries != NULL;
    if (is_handled)
        finish_entries(batch, rowset, map_entries);
    else if (is_valid)
        hbr_fail_memory(failure);
    else
        hbr_classify_response(request, table, failure);
    hbr_rowset_unref(rowset);
    free(map_entries);
    return is_handled;
}

static void start_get(hbr_op *op)
{
    static const hbr_batch_ops ops = {HBR_REQUEST_READ, build_request, handle_response};
    hbr_op_drop_covered_columns(op);
    hbr_batch_entry *entry = hbr_batch_entry_init(op, &ops, op->versions);
    if (!entry)
        return;
    entry->is_unbatched = should_read_raw(entry);
    hbr_batch_entry_submit(entry);
}

hbr_op *hbr_op_get(const char *table, hbr_bytes row)
{
    static const hbr_op_kind kind = {.name = "get",
                                     .accepts = HBR_ACCEPTS_COLUMNS | HBR_ACCEPTS_TIMES,
                                     .is_lookup = true,
                                     .is_mergeable = true,
                                     .state_size = sizeof(hbr_batch_entry),
                                     .start = start_get,
                                     .stop = hbr_batch_entry_stop,
                                     .explain = hbr_batch_entry_explain};
    return hbr_op_new_on_row(&kind, table, row);
}

hbr_op *hbr_op_new_column_get(const hbr_op *op, hbr_bytes column)
{
    hbr_op *get = hbr_op_get(op->table, op->row);
    hbr_op_column(get, column);
    return get;
}

size_t hbr_client_get_read_weight(const hbr_client *client)
{
    for (size_t i = 0; i < client->http->gateway_count; i++) {
        if (!client->features[i].multiget_reports_errors)
            return FALLBACK_WEIGHT;
    }
    return 1;
}
