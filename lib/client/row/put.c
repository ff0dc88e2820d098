/* Puts and appends. Unconditional puts in the same batch queue are sent as one multi-row put. */
#include "client/row/batch_queue.h"

enum {
    MIN_UNBATCHED_BYTES = 32 * 1024,
    MAX_RAW_KEY_BYTES = 255 /* Of the row key and the column together. */
};

/* Queue variants. A table may refuse timestamps, so puts that have any get their own queue. */
enum {
    WITHOUT_TIMESTAMPS = -1,
    WITH_TIMESTAMPS = -2
};

/* Raw bytes are faster: the gateway writes them on the request's thread, not through a pool. */
static bool should_write_raw(const hbr_op *op)
{
    const hbr_cell *cell = &op->cells[0];
    return op->cell_count == 1 && cell->timestamp == HBR_LATEST &&
           op->byte_count - cell->value.size <= MAX_RAW_KEY_BYTES;
}

static void build_put(hbr_batch_request *batch)
{
    hbr_http_request *request = &batch->request;
    const hbr_op *first = hbr_batch_entry_from_link(batch->entries.first)->op;
    batch->row_count = batch->entries.count;
    hbr_histogram_add(&first->client->loop->run.stats.write_batch, batch->row_count);
    if (batch->row_count == 1 && hbr_gateway_get_features(request->gateway)->base64_keys &&
        should_write_raw(first)) {
        request->method = HBR_WRITE_METHOD;
        hbr_url_add_base64_cell(&request->target, first->table, first->row, first->cells[0].column);
        request->raw = first->cells[0].value;
    } else {
        hbr_http_request_begin_write(request, first->table, "");
        HBR_LIST_EACH (link, &batch->entries)
            hbr_http_request_add_row(request, hbr_batch_entry_from_link(link)->op);
    }
    if (batch->is_merged)
        hbr_batch_request_record_size(batch, request->body.size + request->raw.size);
}

/* Each region applies its rows separately, so HBase may refuse some rows and write the rest. */
static bool may_be_partial(const hbr_batch_request *batch, const hbr_error *failure)
{
    const hbr_http_response *response = &batch->request.response;
    const size_t failed_row_count = hbr_response_count_failed_rows(response);
    if (failed_row_count)
        return failed_row_count < batch->row_count;
    return batch->row_count > 1 && response->code == 503 &&
           (failure->status == HBR_REFUSED || failure->status == HBR_NOT_APPLIED);
}

static size_t count_timestamps(const hbr_op *op)
{
    size_t count = 0;
    for (size_t i = 0; i < op->cell_count; i++)
        count += op->cells[i].timestamp != HBR_LATEST;
    return count;
}

/* A put with a timestamp on every cell is idempotent. Unbatched, it gets its own outcome. */
static void retry_idempotent_puts(hbr_batch_request *batch)
{
    HBR_LIST_EACH (link, &batch->entries) {
        hbr_batch_entry *entry = hbr_batch_entry_from_link(link);
        if (count_timestamps(entry->op) == entry->op->cell_count) {
            entry->op->task.wrote = entry->is_unbatched = true;
            hbr_batch_entry_submit(entry);
        }
    }
}

static void classify_failure(hbr_batch_request *batch, hbr_error *failure)
{
    hbr_op *first = hbr_batch_entry_from_link(batch->entries.first)->op;
    hbr_classify_response(&batch->request, first->table, failure);
    /* A quota may refuse the retry of a put whose first attempt it allowed. */
    const bool is_permanent = failure->status == HBR_REFUSED && failure->cause != HBR_CAUSE_QUOTA;
    if (may_be_partial(batch, failure)) {
        failure->status = HBR_UNKNOWN;
        retry_idempotent_puts(batch);
    } else if (is_permanent && batch->request.response.code == 503) {
        /* If this is an unbatched retry, HBase also refused the put in the merged request. */
        first->task.wrote = false;
    }
}

static bool handle_put_response(hbr_batch_request *batch, hbr_error *failure)
{
    if (!hbr_response_is_ack(&batch->request.response, 200)) {
        classify_failure(batch, failure);
        return false;
    }
    HBR_LIST_EACH (link, &batch->entries) {
        hbr_batch_entry *entry = hbr_batch_entry_from_link(link);
        hbr_batch_entry_detach(entry);
        hbr_op_finish(entry->op, HBR_OK);
    }
    return true;
}

static void start_put(hbr_op *op)
{
    static const hbr_batch_ops ops = {HBR_REQUEST_WRITE, build_put, handle_put_response};
    if (!op->cell_count) {
        hbr_op_fail(op, HBR_REFUSED, HBR_CAUSE_ARGUMENT, "a put needs at least one cell");
        return;
    }
    if (op->is_conditional) {
        hbr_put_start_conditional(op);
        return;
    }
    hbr_batch_entry *entry =
        hbr_batch_entry_init(op, &ops, count_timestamps(op) ? WITH_TIMESTAMPS : WITHOUT_TIMESTAMPS);
    if (!entry)
        return;
    entry->is_unbatched = op->byte_count >= MIN_UNBATCHED_BYTES;
    hbr_batch_entry_submit(entry);
}

const hbr_op_kind hbr_put_kind = {.name = "put",
                                  .accepts = HBR_ACCEPTS_CELLS | HBR_ACCEPTS_CONDITION,
                                  .is_write = true,
                                  .is_mergeable = true,
                                  .state_size = sizeof(hbr_batch_entry),
                                  .start = start_put,
                                  .stop = hbr_batch_entry_stop,
                                  .may_have_written = hbr_batch_entry_may_have_written,
                                  .explain = hbr_batch_entry_explain};

hbr_op *hbr_op_put(const char *table, hbr_bytes row)
{
    return hbr_op_new_on_row(&hbr_put_kind, table, row);
}

static bool build_append(hbr_op *op, hbr_http_request *request)
{
    hbr_http_request_begin_write(request, op->table, "?check=append&rr=true");
    hbr_http_request_add_row(request, op);
    return true;
}

static void start_append(hbr_op *op)
{
    static const hbr_request_handler handler = {HBR_REQUEST_WRITE, build_append,
                                                hbr_op_finish_with_row, NULL};
    hbr_op_send_request(op, &handler, NULL);
}

hbr_op *hbr_op_append(const char *table, hbr_bytes row, hbr_bytes column, hbr_bytes value)
{
    static const hbr_op_kind kind = {.name = "append", .is_write = true, .start = start_append};
    return hbr_op_new_on_cell(&kind, table, row, (hbr_cell){column, value, HBR_LATEST});
}
