/*
 * The commands that wait on one key. They run in batches: a command batch takes the oldest, reads
 * what they need, evaluates them together, and stores the result with one write.
 */
#ifndef HBR_CACHE_HBASE_KEY_KEY_QUEUE_H
#define HBR_CACHE_HBASE_KEY_KEY_QUEUE_H

#include "cache/hbase/key/row_snapshot.h"

typedef struct hbr_key_queue hbr_key_queue;

/* Starts a batch with the oldest waiting commands of `queue`, whose table has been loaded. */
typedef void hbr_batch_start_fn(hbr_key_queue *queue);

/* A job's work on one key: one part of a command, or a whole transaction. */
typedef struct hbr_key_command {
    hbr_link link;
    hbr_key_queue *queue; /* NULL once it has ended. */
    hbr_job *job;
    hbr_command part;
    hbr_reply *reply; /* Provisional while its batch is running. */
    bool has_effect;  /* That batch's write includes a change by this command. */
    bool is_unbatched;
} hbr_key_command;

/* The version of a key that WATCH has seen. */
typedef struct hbr_key_watch {
    hbr_watch watch;
    uint64_t write_id; /* Of the header, or HBR_ID_NO_HEADER. */
    bool was_alive;
    bool is_invalidated; /* WATCH saw a state that its own batch then overwrote. */
} hbr_key_watch;

struct hbr_key_queue {
    hbr_map_entry entry;
    hbr_list waiting;
    hbr_table_waiter waiter;
    hbr_event event;
    hbr_batch_start_fn *start_batch;
    unsigned conflict_count; /* Since the last successful write. */
    bool is_write_refused;   /* Deleting the expired header was refused, so reads skip that. */

    /* The running batch. */
    hbr_list active;
    hbr_read_plan plan;
    _Alignas(max_align_t) char plan_memory[128]; /* Saves an allocation for one short field. */
    hbr_row_snapshot snapshot;
    int64_t read_at_ms, evaluated_at_ms; /* In the cluster's time. */
    hbr_list writes;
    bool starts_rewrite; /* Once `writes` have succeeded. */
};

/* As hbr_backend_ops's `start` and `abort`, for a job of HBR_SCOPE_KEY. */
void hbr_key_job_start(hbr_hbase_backend *hbase, hbr_job *job, hbr_batch_start_fn *start_batch);
void hbr_key_job_abort(hbr_job *job, const hbr_error *error);

void hbr_table_free_queues(hbr_table *table);

/* The rest is for a running batch. */

/* Ends the batch, puts its commands back in `waiting`, and starts the next after `delay_us`. */
void hbr_key_queue_restart(hbr_key_queue *queue, int64_t delay_us);

/* Adds to a timeout's `error` what `queue` is waiting for. */
void hbr_key_queue_explain(const hbr_key_queue *queue, hbr_error *error);

/* Replaces the reply of `command` by `failure`, and moves it to `ended`. */
void hbr_key_command_fail(hbr_key_command *command, const hbr_error *failure, hbr_list *ended);

/* Delivers the replies of the commands in `ended`. Their jobs' owners may act on the queue. */
void hbr_key_commands_finish(hbr_list *ended);

/* NULL for NULL. */
static inline hbr_key_command *hbr_key_command_from_link(hbr_link *link)
{
    return link ? HBR_CONTAINER_OF(link, hbr_key_command, link) : NULL;
}

/* What the job of `command` records if it is a WATCH, or checks if it is a transaction; or NULL. */
static inline hbr_key_watch *hbr_key_command_get_watch(const hbr_key_command *command)
{
    hbr_watch *watch = command->job->watch;
    return watch ? HBR_CONTAINER_OF(watch, hbr_key_watch, watch) : NULL;
}

static inline bool hbr_job_is_watch(const hbr_job *job)
{
    return !job->is_atomic && job->commands->spec->id == HBR_CMD_WATCH;
}

static inline hbr_loop *hbr_key_queue_get_loop(const hbr_key_queue *queue)
{
    return queue->snapshot.table->hbase->loop;
}

/* The write that `link` of `writes` belongs to. */
static inline hbr_op *hbr_write_from_link(hbr_link *link)
{
    return hbr_op_from_task(hbr_task_from_link(link));
}

#endif
