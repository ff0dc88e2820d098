/*
 * An operation is a task (loop/task.h) on a client, which can also send a request and return rows.
 * Each kind is a sequence of steps that run on the loop's owner. A step sends a request, starts
 * child operations, sleeps, or finishes. Ending an operation stops all of these, so a kind rarely
 * needs cleanup code.
 */
#ifndef HBR_CLIENT_CORE_OP_H
#define HBR_CLIENT_CORE_OP_H

#include "client/core/client.h"
#include "client/core/response.h"
#include "loop/task.h"
#include "util/arena.h"
#include "wire/table_name.h"
#include "wire/url.h"

/* The setters that a kind accepts. Calling any other makes the operation invalid. */
enum {
    HBR_ACCEPTS_COLUMNS = 1 << 0,
    HBR_ACCEPTS_CELLS = 1 << 1,
    HBR_ACCEPTS_TIMES = 1 << 2, /* A time range and a number of versions. */
    HBR_ACCEPTS_CONDITION = 1 << 3,
    HBR_ACCEPTS_UP_TO = 1 << 4,
    HBR_ACCEPTS_FAMILIES = 1 << 5,
    HBR_ACCEPTS_ATTRIBUTES = 1 << 6,
    HBR_ACCEPTS_DROPS = 1 << 7
};

typedef void hbr_step_fn(hbr_op *op);
typedef void hbr_child_fn(hbr_op *parent, hbr_op *child);

/* Of the functions, only `start` is required. */
typedef struct hbr_op_kind {
    const char *name;
    unsigned accepts;
    bool is_write;
    bool uses_admin_timeout; /* Its default timeout is the option admin_timeout. */
    bool is_lookup;          /* It counts as a hit or a miss in the statistics. */
    bool is_mergeable;       /* Without a condition, it shares its request with others. */
    bool explains_on_abort;  /* Only `abort` explains a timeout, and its children do not. */
    size_t state_size;       /* Of `state`, which starts zeroed and persists across runs. */
    hbr_step_fn *start;
    /* As in hbr_task_ops, for work that is neither the request nor a child. */
    hbr_step_fn *stop;
    bool (*may_have_written)(const hbr_op *op);
    void (*explain)(const hbr_op *op, hbr_error *error);
    /* Runs first in an abort. It may add to `error` and set the task's `wrote`. */
    void (*abort)(hbr_op *op, hbr_error *error);
    /* Frees what `state` holds outside the arena. Any thread. */
    hbr_step_fn *release;
} hbr_op_kind;

/* How to build one kind of request and handle its result. */
typedef struct hbr_request_handler {
    hbr_idempotency idempotency;
    /* As hbr_http_request's `build`. Returns false after ending `op` or dropping the request. */
    bool (*build)(hbr_op *op, hbr_http_request *request);
    /* Gets every complete response, and passes an unexpected one to hbr_op_reject_response. */
    void (*handle_response)(hbr_op *op, hbr_http_request *request);
    /* Optional: gets the failure that would otherwise end the operation. */
    void (*handle_failure)(hbr_op *op, const hbr_error *failure);
} hbr_request_handler;

struct hbr_op {
    hbr_task task;

    /* The parameters. Their bytes are in the arena. */
    const hbr_op_kind *kind;
    const char *table; /* As the caller spelled it; NULL if the kind has none. */
    hbr_bytes row;
    hbr_cell *cells; /* The cells to write, or the columns to read or delete. */
    size_t cell_count, capacity;
    size_t byte_count; /* Of the row key, the cells and the condition. */
    bool is_conditional;
    hbr_cell condition; /* An empty value means absent. */
    int64_t from, before, up_to;
    int32_t versions;
    hbr_bytes filter;       /* For a get, in the shell's syntax. Gateways before 2.6 ignore it. */
    bool requires_url;      /* For a delete: fail if it would need a check-and-delete. */
    bool fast_failover;     /* As hbr_http_request's. */
    int64_t timeout_us;     /* 0 for the client's default. */
    hbr_error *build_error; /* The first error in the parameters, or NULL. */
    hbr_arena arena;
    void *state;

    /* The result. */
    hbr_rowset *rowset;
    const hbr_row *rows; /* Owned by `rowset`, the arena or `state`. */
    size_t row_count;
    int64_t sent_at;    /* When the last request got a connection. */
    int64_t elapsed_us; /* The gateway's response time for that request. */
    bool was_too_late;  /* Its write was not sent, because of hbr_op_is_too_late. */

    /* While it runs. */
    hbr_client *client;
    /* Optional: decides hbr_op_is_too_late if the callers' timeouts are not on its ancestors. */
    bool (*is_too_late)(const hbr_op *op);
    size_t progress_count;
    hbr_step_fn *step;
    hbr_op_fn *done;
    hbr_child_fn *notify_parent;
    const hbr_request_handler *handler;
    hbr_http_request *request;
};

extern const hbr_task_ops hbr_op_task_ops;

/* `task` must belong to an operation. */
static inline hbr_op *hbr_op_from_task(hbr_task *task)
{
    return HBR_CONTAINER_OF(task, hbr_op, task);
}

/* Returns the task of `op`, to be started on `owner` by any call of loop/task.h or loop/call.h. */
static inline hbr_task *hbr_op_bind(hbr_op *op, hbr_client *owner)
{
    op->client = owner;
    return &op->task;
}

/* Building, on any thread. The functions that set a parameter accept a NULL `op`. */

/* These return NULL if memory runs out. A NULL `table` is invalid: use hbr_op_new_global. */
hbr_op *hbr_op_new(const hbr_op_kind *kind, const char *table);
hbr_op *hbr_op_new_global(const hbr_op_kind *kind);
hbr_op *hbr_op_new_on_row(const hbr_op_kind *kind, const char *table, hbr_bytes row);

/* Sets the build error, unless there is one already. */
void hbr_op_invalidate(hbr_op *op, hbr_cause cause, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Invalidates `op` unless its kind accepts `flag`. Returns whether `op` is still valid. */
bool hbr_op_validate_setter(hbr_op *op, unsigned flag, const char *setter_name);

/* Adds a cell or column to an operation of any kind. Only the family is validated. */
void hbr_op_add_raw_cell(hbr_op *op, hbr_bytes column, hbr_bytes value, int64_t timestamp);

/* Adds a cell to an operation of any kind, and validates its column and timestamp. */
void hbr_op_add_cell(hbr_op *op, hbr_cell cell);

/* Adds the family of `column`, unless `op` has it already. */
void hbr_op_add_family(hbr_op *op, hbr_bytes column);

/* Adds a cell without a timestamp. Returns its value for the caller to fill in, or NULL. */
char *hbr_op_reserve_cell(hbr_op *op, hbr_bytes column, size_t size);

/* Removes each column whose family is also listed, since HBase would read only the column. */
void hbr_op_drop_covered_columns(hbr_op *op);

/* Whether `op` selects `column`: it lists that column, its family, or no column at all. */
bool hbr_op_covers_column(const hbr_op *op, hbr_bytes column);

/* The row key and the cells of `op`, without a copy. */
static inline hbr_row hbr_op_get_row_view(const hbr_op *op)
{
    return (hbr_row){op->row, op->cells, op->cell_count};
}

/* The error that prevents `op`, which may be NULL, from running. NULL if there is none. */
static inline const hbr_error *hbr_op_get_build_error(const hbr_op *op)
{
    return !op || op->arena.failed ? &hbr_error_no_memory : op->build_error;
}

/* Running, on the loop's owner. There hbr_op_free also stops an operation. */

/* Starts `op`, which is not NULL, without a parent or a timeout. */
void hbr_op_start(hbr_client *client, hbr_op *op, hbr_op_fn *done, void *arg);

/* As hbr_task_spawn. If `child` is NULL, it fails `parent` and returns false. */
bool hbr_op_spawn(hbr_op *parent, hbr_op *child, hbr_child_fn *done);

/* Whether too little of the caller's timeout remains for a running operation to send a write. */
bool hbr_op_is_too_late(const hbr_op *op);

/* Counts one finished item of a long operation. Every 1,000 call hbr_task_report_progress. */
void hbr_op_count_progress(hbr_op *op);

/* As hbr_task_sleep and hbr_task_retry. */
void hbr_op_sleep(hbr_op *op, int64_t delay_us, hbr_step_fn *step);
bool hbr_op_retry(hbr_op *op, const hbr_retry_policy *policy, unsigned *failure_count,
                  hbr_step_fn *step);

/* Finishes with HBR_OK, HBR_MISSING or HBR_CONDITION_FAILED. */
void hbr_op_finish(hbr_op *op, hbr_status status);

/* As hbr_task_fail, except that the given status decides the outcome of the op's own request. */
void hbr_op_fail_as(hbr_op *op, const hbr_error *error);
void hbr_op_fail(hbr_op *op, hbr_status status, hbr_cause cause, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* Finishes with the result of `child`, including its rows if a rowset owns them. */
void hbr_op_finish_as(hbr_op *op, hbr_op *child);

/* Sets the result's rows, adding a reference to `rowset`, which may be NULL. */
void hbr_op_set_rows(hbr_op *op, hbr_rowset *rowset, const hbr_row *rows, size_t count);

/* Replaces the result of an operation that is not running. Any thread. */
void hbr_op_set_outcome(hbr_op *op, const hbr_error *error);

/* The operation's own request. */

/* Sends a request in place of any earlier one; `pinned` is NULL for any gateway. */
void hbr_op_send_request(hbr_op *op, const hbr_request_handler *handler, hbr_gateway *pinned);

/* Cancels and frees the request. `build` must do this before it starts a child or sleeps. */
void hbr_op_drop_request(hbr_op *op);

/* For an unexpected response: retries if that is allowed, or fails with the diagnosed cause. */
void hbr_op_reject_response(hbr_op *op);

/* The same with a `failure` that the caller has, such as from hbr_response_parse_rows. */
void hbr_op_reject_response_as(hbr_op *op, const hbr_error *failure);

/*
 * Creates an operation that finds out why the table of `read`, or a family among its columns,
 * cannot be read. It fails with that cause, or ends as HBR_OK if they are all readable.
 */
hbr_op *hbr_op_new_diagnosis(const hbr_op *read);

#endif
