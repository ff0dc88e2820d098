/*
 * Merging of requests. Gets, or unconditional puts, that can share a request wait in one batch
 * queue, and are sent together in a batch request. All the operations of a queue have the same
 * table and families, so a wrong name in one operation does not fail any other.
 */
#ifndef HBR_CLIENT_ROW_BATCH_QUEUE_H
#define HBR_CLIENT_ROW_BATCH_QUEUE_H

#include "client/row/row.h"

typedef struct hbr_batch_queue hbr_batch_queue;

typedef struct hbr_batch_request {
    hbr_link link;
    hbr_batch_queue *queue;
    hbr_list entries;
    /* As last built. Entries may share a row, and some may have been removed since. */
    size_t row_count, built_entry_count;
    bool is_merged; /* It counts against the queue's concurrency limit. */
    int64_t sent_at;
    hbr_http_request request;
} hbr_batch_request;

/* The state of a get or put: its membership of a queue and of a request. */
typedef struct hbr_batch_entry {
    hbr_link link;
    hbr_op *op;
    hbr_batch_queue *queue;
    hbr_batch_request *batch; /* NULL unless it is in a request. */
    hbr_map_entry by_row;     /* Used while that request is built. */
    bool is_unbatched;        /* It must not share a request. */
    bool needs_cellset;       /* A raw read has not returned its cell. */
    bool is_diagnosed;
} hbr_batch_entry;

typedef struct hbr_batch_ops {
    hbr_idempotency idempotency;
    /* Builds the request. It passes the first entry that does not fit to hbr_batch_entry_defer. */
    void (*build)(hbr_batch_request *batch);
    /* Finishes or resubmits every entry, or else sets `failure` and returns false. */
    bool (*handle_response)(hbr_batch_request *batch, hbr_error *failure);
} hbr_batch_ops;

struct hbr_batch_queue {
    hbr_map_entry map_entry;
    hbr_client *client;
    const hbr_batch_ops *ops;
    hbr_list waiting, requests;
    size_t entry_count; /* Of the entries that point to it, in any list. */
    hbr_event flush, watchdog;

    /* Inputs of hbr_batch_queue_count_ready. */
    size_t row_bytes;       /* A moving average, of responses or of writes. */
    int64_t latency_us;     /* A moving average of the merged requests. */
    int64_t min_latency_us; /* Of the gateway that responded last. */
    bool is_serial;         /* That gateway reads the rows of a multiget one at a time. */

    hbr_op *diagnosis;
    hbr_list awaiting_diagnosis;
    hbr_error *diagnosed_error; /* From the last diagnosis, until a request succeeds. */
};

static inline hbr_batch_entry *hbr_batch_entry_from_link(hbr_link *link)
{
    return HBR_CONTAINER_OF(link, hbr_batch_entry, link);
}

/*
 * Attaches a starting get or put to its queue; operations that differ in `variant` get different
 * queues. If memory runs out, it fails `op` and returns NULL.
 */
hbr_batch_entry *hbr_batch_entry_init(hbr_op *op, const hbr_batch_ops *ops, int32_t variant);

/* Appends `entry` to its queue, or sends it at once if it is unbatched. */
void hbr_batch_entry_submit(hbr_batch_entry *entry);

/* For hbr_batch_ops: removes `entry` from its request. */
void hbr_batch_entry_detach(hbr_batch_entry *entry);

/* For `build`: moves `entry` and those after it back to the front of the queue. */
void hbr_batch_entry_defer(hbr_batch_entry *entry);

/* The functions of hbr_op_kind for an operation whose state is an entry. */
void hbr_batch_entry_stop(hbr_op *op);
bool hbr_batch_entry_may_have_written(const hbr_op *op);
void hbr_batch_entry_explain(const hbr_op *op, hbr_error *error);

/* Updates the queue's `row_bytes` from the total size of the rows of `batch`. */
void hbr_batch_request_record_size(const hbr_batch_request *batch, size_t byte_count);

/* Returns the maximum number of entries to send now. If 0, ask again at `*retry_at_us`. */
size_t hbr_batch_queue_count_ready(const hbr_batch_queue *queue, int64_t *retry_at_us);

#endif
