#include "client/row/batch_queue.h"

#include <stdlib.h>

enum {
    MAX_IDLE_QUEUES = 256,
    INITIAL_ROW_BYTES = 8 * 1024,
    /* The approximate limits of one merged request, or of its response. */
    MAX_BATCH_BYTES = 1024 * 1024,
    MAX_BATCH_ROWS = 1000,

    /* The request counts below are for each gateway. */
    /* A split into n requests needs n * n * SPLIT_ROWS entries, or n * SPLIT_BYTES. */
    SPLIT_ROWS = 12,
    SPLIT_BYTES = 256 * 1024,
    MAX_SPLIT_REQUESTS = 4,
    /* For a gateway that reads the rows of a multiget one at a time. */
    SERIAL_SPLIT_ROWS = 4,
    MAX_SERIAL_SPLIT_REQUESTS = 16,
    /* Eager requests are sent with any number of entries. */
    MAX_EAGER_REQUESTS = 8
};

/* One eager request is allowed, and one more for each multiple of this in `min_latency_us`. */
#define EAGER_LATENCY_STEP_US (HBR_MS / 2)
/* A request that takes this much longer than 4 * `latency_us` no longer delays others. */
#define OVERDUE_MARGIN_US (20 * HBR_MS)
#define MAX_LATENCY_SAMPLE_US (200 * HBR_MS)
/* A request on a disabled table hangs, so after this long without a response a diagnosis starts. */
#define MAX_WATCHDOG_DELAY_US HBR_SECOND

/*
 * The merging policy. A request costs the gateway as much as twenty rows, so requests should be
 * few. But one thread serves each, so too few leave the gateway idle.
 */

/* The number of requests between which `entry_count` entries are best split. */
static int64_t get_split_count(const hbr_batch_queue *queue, int64_t entry_count)
{
    if (queue->is_serial)
        return hbr_max(1, hbr_min(entry_count / SERIAL_SPLIT_ROWS, MAX_SERIAL_SPLIT_REQUESTS));
    const int64_t count_by_size = entry_count * (int64_t)queue->row_bytes / SPLIT_BYTES;
    int64_t count = 1;
    while (count < MAX_SPLIT_REQUESTS &&
           (count < count_by_size || (count + 1) * (count + 1) * SPLIT_ROWS <= entry_count))
        count++;
    return count;
}

size_t hbr_batch_queue_count_ready(const hbr_batch_queue *queue, int64_t *retry_at_us)
{
    /* Only merged requests that are not overdue count as active. */
    const int64_t overdue_us = OVERDUE_MARGIN_US + 4 * queue->latency_us, now = hbr_now();
    int64_t active_requests = 0, active_entries = 0;
    *retry_at_us = HBR_NEVER;
    for (hbr_link *link = queue->requests.last; link; link = link->prev) {
        const hbr_batch_request *batch = HBR_CONTAINER_OF(link, hbr_batch_request, link);
        if (batch->sent_at + overdue_us <= now)
            break;
        if (batch->is_merged) {
            active_requests++;
            active_entries += (int64_t)batch->entries.count;
            *retry_at_us = batch->sent_at + overdue_us;
        }
    }
    const int64_t gateway_count = (int64_t)queue->client->http->gateway_count;
    const int64_t waiting_entries = (int64_t)queue->waiting.count;
    const int64_t entry_count = waiting_entries + active_entries;
    const int64_t eager_limit =
        gateway_count *
        hbr_min(1 + queue->min_latency_us / EAGER_LATENCY_STEP_US, MAX_EAGER_REQUESTS);
    const int64_t split_count = gateway_count * get_split_count(queue, entry_count / gateway_count);
    const int64_t min_rows = queue->is_serial ? SERIAL_SPLIT_ROWS : SPLIT_ROWS;
    const int64_t max_rows =
        hbr_min(MAX_BATCH_ROWS, 1 + MAX_BATCH_BYTES / ((int64_t)queue->row_bytes + 1));
    const int64_t rows = hbr_min(hbr_max(1 + (entry_count - 1) / split_count, min_rows), max_rows);
    const bool is_nearly_full = active_requests < split_count && 4 * waiting_entries >= 3 * rows;
    /* A minority waits, so that threads which call in lockstep stay in one request. */
    const bool is_majority = active_requests == eager_limit && waiting_entries >= active_entries;
    return active_requests < eager_limit || is_nearly_full || is_majority ? (size_t)rows : 0;
}

static void record_latency(hbr_batch_queue *queue, const hbr_http_request *request)
{
    queue->latency_us +=
        (hbr_min(request->response.elapsed_us, MAX_LATENCY_SAMPLE_US) - queue->latency_us) / 8;
    queue->min_latency_us = request->gateway->run.min_latency;
    queue->is_serial = queue->ops->idempotency == HBR_REQUEST_READ &&
                       !hbr_gateway_get_features(request->gateway)->multiget_reports_errors;
}

void hbr_batch_request_record_size(const hbr_batch_request *batch, size_t byte_count)
{
    batch->queue->row_bytes = (batch->queue->row_bytes + 3 * byte_count / batch->row_count) / 4;
}

/* The queue and its requests. */

static void flush_queue(void *arg);

static hbr_event_queue *get_event_queue(const hbr_batch_queue *queue)
{
    return &queue->client->loop->run.events;
}

static hbr_batch_entry *get_first_entry(const hbr_list *entries)
{
    return hbr_batch_entry_from_link(entries->first);
}

static const hbr_batch_request *get_oldest_batch(const hbr_batch_queue *queue)
{
    return HBR_CONTAINER_OF(queue->requests.first, hbr_batch_request, link);
}

static void schedule_flush(hbr_batch_queue *queue)
{
    if (queue->waiting.count && !queue->flush.link.list)
        hbr_event_schedule_last(get_event_queue(queue), &queue->flush, flush_queue, queue);
}

static void free_batch(hbr_batch_request *batch)
{
    hbr_batch_queue *queue = batch->queue;
    hbr_http_request_release(&batch->request);
    hbr_list_remove(&batch->link);
    free(batch);
    if (!queue->requests.count)
        hbr_event_cancel(&queue->watchdog);
    schedule_flush(queue);
}

static void free_queue(hbr_map_entry *map_entry)
{
    hbr_batch_queue *queue = HBR_CONTAINER_OF(map_entry, hbr_batch_queue, map_entry);
    hbr_event_cancel(&queue->flush);
    hbr_event_cancel(&queue->watchdog);
    hbr_op_free(queue->diagnosis);
    free(queue->diagnosed_error);
    free(queue);
}

void hbr_batch_entry_detach(hbr_batch_entry *entry)
{
    hbr_list_remove(&entry->link);
    entry->batch = NULL;
}

void hbr_batch_entry_defer(hbr_batch_entry *entry)
{
    const hbr_list *entries = &entry->batch->entries;
    while (entry->batch) {
        hbr_batch_entry *last = hbr_batch_entry_from_link(entries->last);
        hbr_batch_entry_detach(last);
        hbr_list_prepend(&entry->queue->waiting, &last->link);
    }
    schedule_flush(entry->queue);
}

static void fail_entries(hbr_list *entries, const hbr_error *failure)
{
    while (entries->count) {
        hbr_batch_entry *entry = get_first_entry(entries);
        hbr_batch_entry_detach(entry);
        hbr_op_fail_as(entry->op, failure);
    }
}

static void handle_diagnosis(hbr_op *diagnosis, void *arg)
{
    hbr_batch_queue *queue = arg;
    free(queue->diagnosed_error);
    queue->diagnosed_error = NULL;
    if (diagnosis->task.status != HBR_OK) {
        queue->diagnosed_error = malloc(sizeof *queue->diagnosed_error);
        hbr_fail_as(queue->diagnosed_error, hbr_op_error(diagnosis));
        fail_entries(&queue->awaiting_diagnosis, hbr_op_error(diagnosis));
    }
    while (queue->awaiting_diagnosis.count)
        hbr_batch_entry_submit(get_first_entry(&queue->awaiting_diagnosis));
    hbr_op_free(diagnosis);
    queue->diagnosis = NULL;
}

/* Replaces any earlier diagnosis, which may hang for as long as HBase is down. */
static void start_diagnosis(hbr_batch_queue *queue, const hbr_list *entries)
{
    hbr_op_free(queue->diagnosis);
    queue->diagnosis = hbr_op_new_diagnosis(get_first_entry(entries)->op);
    if (queue->diagnosis)
        hbr_op_start(queue->client, queue->diagnosis, handle_diagnosis, queue);
    else
        fail_entries(&queue->awaiting_diagnosis, &hbr_error_no_memory);
}

static int64_t get_watchdog_deadline(const hbr_batch_request *batch)
{
    return batch->sent_at +
           hbr_min(MAX_WATCHDOG_DELAY_US, batch->queue->client->loop->options->timeout / 2);
}

static void handle_watchdog(void *arg)
{
    hbr_batch_queue *queue = arg;
    const hbr_batch_request *oldest = get_oldest_batch(queue);
    const int64_t deadline = get_watchdog_deadline(oldest);
    if (deadline > hbr_now())
        hbr_event_schedule_at(get_event_queue(queue), &queue->watchdog, deadline, handle_watchdog,
                              queue);
    else if (oldest->request.sent && !queue->awaiting_diagnosis.count)
        start_diagnosis(queue, &oldest->entries);
}

/* Whether a single entry may have caused the `failure` of a request with several rows. */
static bool may_be_entry_error(const hbr_batch_request *batch, const hbr_error *failure)
{
    const bool is_refusal = failure->status == HBR_REFUSED || failure->status == HBR_IMMUTABLE;
    const bool is_bare_500 = batch->request.response.code == 500 && failure->status != HBR_UNKNOWN;
    const bool applies_to_all = failure->cause == HBR_CAUSE_NO_TABLE ||
                                failure->cause == HBR_CAUSE_NO_FAMILY ||
                                failure->cause == HBR_CAUSE_AUTH;
    return batch->row_count > 1 && (is_bare_500 || (is_refusal && !applies_to_all));
}

static void handle_failure(hbr_batch_request *batch, const hbr_error *failure, bool has_response)
{
    hbr_batch_queue *queue = batch->queue;
    if (has_response && batch->request.response.code == 500 &&
        queue->ops->idempotency == HBR_REQUEST_READ &&
        !get_first_entry(&batch->entries)->is_diagnosed) {
        const bool is_diagnosing = queue->awaiting_diagnosis.count > 0;
        HBR_LIST_EACH (link, &batch->entries) {
            hbr_batch_entry *entry = hbr_batch_entry_from_link(link);
            hbr_batch_entry_detach(entry);
            entry->is_diagnosed = true;
            hbr_list_append(&queue->awaiting_diagnosis, link);
        }
        if (!is_diagnosing)
            start_diagnosis(queue, &queue->awaiting_diagnosis);
    } else if (may_be_entry_error(batch, failure)) {
        if (failure->cause == HBR_CAUSE_LIMIT)
            queue->row_bytes = MAX_BATCH_BYTES;
        HBR_LIST_EACH (link, &batch->entries) {
            hbr_batch_entry *entry = hbr_batch_entry_from_link(link);
            entry->is_unbatched = true;
            hbr_batch_entry_submit(entry);
        }
    } else if (has_response && hbr_http_request_retry(&batch->request, failure)) {
        return;
    } else {
        fail_entries(&batch->entries, failure);
    }
    free_batch(batch);
}

static void handle_request_done(hbr_http_request *request, const hbr_error *failure)
{
    hbr_batch_request *batch = request->arg;
    hbr_batch_queue *queue = batch->queue;
    hbr_error response_error;
    if (failure || !queue->ops->handle_response(batch, &response_error)) {
        handle_failure(batch, failure ? failure : &response_error, !failure);
        return;
    }
    if (batch->is_merged)
        record_latency(queue, request);
    free(queue->diagnosed_error);
    queue->diagnosed_error = NULL;
    free_batch(batch);
}

static bool build_request(hbr_http_request *request)
{
    hbr_batch_request *batch = request->arg;
    batch->row_count = 0;
    batch->queue->ops->build(batch);
    batch->built_entry_count = batch->entries.count;
    if (batch->entries.count)
        return true;
    free_batch(batch);
    return false;
}

/* Sends up to `max_count` entries from the front of `entries` in one request. */
static void send_batch(hbr_batch_queue *queue, hbr_list *entries, size_t max_count, bool is_merged)
{
    hbr_batch_request *batch = calloc(1, sizeof *batch);
    if (!batch) {
        fail_entries(entries, &hbr_error_no_memory);
        return;
    }
    batch->queue = queue;
    batch->is_merged = is_merged;
    batch->sent_at = hbr_now();
    size_t byte_count = 0;
    while (entries->count && batch->entries.count < max_count && byte_count < MAX_BATCH_BYTES) {
        hbr_batch_entry *entry = get_first_entry(entries);
        hbr_list_append(&batch->entries, &entry->link);
        entry->batch = batch;
        byte_count += entry->op->byte_count;
    }
    hbr_list_append(&queue->requests, &batch->link);
    if (!hbr_event_is_pending(&queue->watchdog))
        hbr_event_schedule_at(get_event_queue(queue), &queue->watchdog,
                              get_watchdog_deadline(batch), handle_watchdog, queue);
    const hbr_idempotency idempotency = queue->ops->idempotency;
    batch->request =
        (hbr_http_request){.build = build_request,
                           .done = handle_request_done,
                           .arg = batch,
                           .idempotency = idempotency,
                           .has_priority = is_merged,
                           .fast_failover = is_merged && idempotency == HBR_REQUEST_READ};
    hbr_http_request_send(queue->client->http, &batch->request);
}

static void flush_queue(void *arg)
{
    hbr_batch_queue *queue = arg;
    while (queue->waiting.count) {
        int64_t retry_at_us;
        const size_t ready_count = hbr_batch_queue_count_ready(queue, &retry_at_us);
        if (!ready_count) {
            hbr_event_schedule_at(get_event_queue(queue), &queue->flush, retry_at_us, flush_queue,
                                  queue);
            return;
        }
        send_batch(queue, &queue->waiting, ready_count, true);
    }
}

void hbr_batch_entry_submit(hbr_batch_entry *entry)
{
    hbr_batch_entry_detach(entry);
    if (entry->is_unbatched) {
        hbr_list single = {0};
        hbr_list_append(&single, &entry->link);
        send_batch(entry->queue, &single, 1, false);
    } else {
        hbr_list_append(&entry->queue->waiting, &entry->link);
        schedule_flush(entry->queue);
    }
}

static void build_queue_key(hbr_buffer *key, const hbr_op *op, int32_t variant)
{
    hbr_buffer_clear(key);
    hbr_buffer_add(key, hbr_mem(&variant, sizeof variant));
    hbr_buffer_add_text(key, op->table);
    hbr_buffer_add_text(key, "/");
    hbr_bytes previous_family = {0};
    for (size_t i = 0; i < op->cell_count; i++) {
        const hbr_bytes family = hbr_column_get_family(op->cells[i].column);
        if (!hbr_bytes_equal(family, previous_family)) {
            hbr_buffer_add_text(key, "/");
            hbr_buffer_add(key, family);
        }
        previous_family = family;
    }
    hbr_buffer_add_text(key, ":");
    hbr_buffer_add(key, op->filter);
}

static hbr_batch_queue *find_or_add_queue(hbr_client *client, const hbr_batch_ops *ops,
                                          hbr_bytes key)
{
    hbr_map_entry *map_entry = hbr_map_find(&client->run.batch_queues, key);
    if (map_entry)
        return HBR_CONTAINER_OF(map_entry, hbr_batch_queue, map_entry);
    hbr_batch_queue *queue = malloc(sizeof *queue + key.size);
    if (!queue)
        return NULL;
    *queue = (hbr_batch_queue){.client = client,
                               .ops = ops,
                               .row_bytes =
                                   ops->idempotency == HBR_REQUEST_READ ? INITIAL_ROW_BYTES : 0};
    queue->map_entry.key = hbr_mem(memcpy(queue + 1, key.data, key.size), key.size);
    hbr_map_add(&client->run.batch_queues, &queue->map_entry);
    client->run.free_batch_queue = free_queue;
    return queue;
}

hbr_batch_entry *hbr_batch_entry_init(hbr_op *op, const hbr_batch_ops *ops, int32_t variant)
{
    hbr_buffer *key = &op->client->run.map_key;
    build_queue_key(key, op, variant);
    hbr_batch_queue *queue =
        key->failed ? NULL : find_or_add_queue(op->client, ops, hbr_buffer_get_bytes(key));
    hbr_batch_entry *entry = op->state;
    *entry = (hbr_batch_entry){.op = op, .queue = queue};
    if (!queue) {
        hbr_op_fail_as(op, &hbr_error_no_memory);
        return NULL;
    }
    queue->entry_count++;
    return entry;
}

static void remove_queue_if_idle(void *arg)
{
    hbr_batch_queue *queue = arg;
    if (queue->entry_count) {
        flush_queue(queue);
        return;
    }
    hbr_map_remove(&queue->client->run.batch_queues, &queue->map_entry);
    free_queue(&queue->map_entry);
}

void hbr_batch_entry_stop(hbr_op *op)
{
    hbr_batch_entry *entry = op->state;
    hbr_batch_queue *queue = entry->queue;
    hbr_batch_request *batch = entry->batch;
    if (!queue)
        return;
    hbr_batch_entry_detach(entry);
    entry->queue = NULL;
    /* A put that ends as HBR_NOT_APPLIED must not be sent later in a body that is already built. */
    if (batch && batch->entries.count && queue->ops->idempotency != HBR_REQUEST_READ &&
        batch->request.transfer && !hbr_http_request_may_have_written(&batch->request))
        hbr_batch_entry_defer(get_first_entry(&batch->entries));
    if (batch && !batch->entries.count)
        free_batch(batch);
    if (--queue->entry_count)
        return;
    hbr_event_cancel(&queue->flush);
    if (queue->client->run.batch_queues.count > MAX_IDLE_QUEUES)
        hbr_event_schedule_last(get_event_queue(queue), &queue->flush, remove_queue_if_idle, queue);
}

bool hbr_batch_entry_may_have_written(const hbr_op *op)
{
    const hbr_batch_entry *entry = op->state;
    return entry->batch && hbr_http_request_may_have_written(&entry->batch->request);
}

void hbr_batch_entry_explain(const hbr_op *op, hbr_error *error)
{
    const hbr_batch_entry *entry = op->state;
    const hbr_batch_queue *queue = entry->queue;
    if (!queue || error->cause != HBR_CAUSE_TIMEOUT)
        return;
    const hbr_error *diagnosed = queue->diagnosed_error;
    if (diagnosed)
        hbr_fail(error, error->status,
                 diagnosed->cause == HBR_CAUSE_DISABLED ? HBR_CAUSE_DISABLED : error->cause,
                 "%s: %s", error->message, diagnosed->message);
    else if (entry->batch)
        hbr_http_request_explain(&entry->batch->request, error);
    else if (queue->requests.count)
        hbr_http_request_explain(&get_oldest_batch(queue)->request, error);
}
