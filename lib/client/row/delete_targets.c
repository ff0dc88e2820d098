/*
 * Listing the targets of a check-and-delete. HBase keeps versions beyond a family's limit until it
 * compacts, and returns them to a read whose time range excludes the newer ones. So each column is
 * read backwards in time until no version is left.
 */
#include "client/row/row.h"

#include <jansson.h>

enum {
    MAX_CONCURRENT_READS = 8
};

typedef struct target_listing {
    const hbr_op *delete;
    hbr_task_group reads;
} target_listing;

static void finish_if_complete(hbr_op *op)
{
    const target_listing *listing = op->state;
    const hbr_error *build_error = hbr_op_get_build_error(op);
    if (build_error)
        hbr_op_fail_as(op, build_error);
    else if (!hbr_task_group_count(&listing->reads))
        hbr_op_finish(op, HBR_OK);
}

/* Reads the versions of `column` that are older than `before`. */
static void read_versions(hbr_op *op, hbr_bytes column, int64_t before)
{
    target_listing *listing = op->state;
    hbr_op *get = hbr_op_new_column_get(op, column);
    hbr_op_time_range(get, 0, before);
    hbr_op_versions(get, HBR_ALL_VERSIONS);
    if (get)
        hbr_task_group_add(&listing->reads, hbr_op_bind(get, op->client));
    else
        op->arena.failed = true;
}

static void handle_versions(hbr_task *task, void *arg)
{
    hbr_op *op = arg, *get = hbr_op_from_task(task);
    if (hbr_op_propagate_failure(op, get))
        return;
    size_t count = 0;
    const hbr_cell *cells = hbr_row_cells(hbr_op_row(get), &count);
    const hbr_bytes column = get->cells[0].column;
    for (size_t i = 0; i < count; i++)
        hbr_op_add_raw_cell(op, column, hbr_mem(NULL, 0), cells[i].timestamp);
    const int64_t oldest = count ? hbr_min(cells[count - 1].timestamp, get->before - 1) : 0;
    if (oldest)
        read_versions(op, column, oldest);
    hbr_op_free(get);
    finish_if_complete(op);
}

/* The targets of a whole row are its families. */
static void finish_families(hbr_op *op)
{
    const target_listing *listing = op->state;
    for (size_t i = 0; i < op->cell_count; i++)
        op->cells[i].timestamp = listing->delete->up_to;
    finish_if_complete(op);
}

static void handle_row(hbr_op *op, hbr_op *get)
{
    if (hbr_op_propagate_failure(op, get))
        return;
    size_t count = 0;
    const hbr_cell *cells = hbr_row_cells(hbr_op_row(get), &count);
    for (size_t i = 0; i < count; i++)
        hbr_op_add_family(op, cells[i].column);
    finish_families(op);
}

static bool build_schema_request(hbr_op *op, hbr_http_request *request)
{
    hbr_url_add_table(&request->target, op->table);
    hbr_buffer_add_text(&request->target, "/schema");
    return true;
}

/* Adds the families of the schema in `body`. Returns false if it is malformed. */
static bool parse_families(hbr_op *op, const hbr_buffer *body)
{
    json_t *schema = json_loadb(body->data, body->size, 0, NULL);
    const json_t *families = json_object_get(schema, "ColumnSchema");
    bool is_valid = json_array_size(families) > 0;
    for (size_t i = 0; is_valid && i < json_array_size(families); i++) {
        const char *name = json_string_value(json_object_get(json_array_get(families, i), "name"));
        is_valid = name != NULL;
        if (is_valid)
            hbr_op_add_family(op, hbr_str(name));
    }
    json_decref(schema);
    return is_valid;
}

/*
 * Reading the schema needs more permissions than deleting, so after a 403 the families come from
 * the row itself. That get also diagnoses a 404.
 */
static void handle_schema_response(hbr_op *op, hbr_http_request *request)
{
    const hbr_http_response *response = &request->response;
    if (response->code == 200 && parse_families(op, &response->body)) {
        finish_families(op);
    } else if (response->code == 403 || response->code == 404) {
        hbr_op_drop_request(op);
        hbr_op_spawn(op, hbr_op_get(op->table, op->row), handle_row);
    } else {
        hbr_op_reject_response(op);
    }
}

static void start_listing(hbr_op *op)
{
    static const hbr_request_handler schema = {HBR_REQUEST_READ, build_schema_request,
                                               handle_schema_response, NULL};
    const hbr_op *delete = ((const target_listing *)op->state)->delete;
    if (!delete->cell_count) {
        hbr_op_send_request(op, &schema, NULL);
        return;
    }
    for (size_t i = 0; i < delete->cell_count; i++) {
        const hbr_bytes column = delete->cells[i].column;
        if (hbr_column_is_family(column))
            hbr_op_add_raw_cell(op, column, hbr_mem(NULL, 0), delete->up_to);
        else
            read_versions(op, column, delete->up_to + (delete->up_to != HBR_LATEST));
    }
    finish_if_complete(op);
}

static void stop_listing(hbr_op *op)
{
    target_listing *listing = op->state;
    hbr_task_free_all(&listing->reads.waiting);
}

hbr_op *hbr_op_new_target_listing(const hbr_op *delete)
{
    static const hbr_op_kind kind = {.name = "delete",
                                     .state_size = sizeof(target_listing),
                                     .start = start_listing,
                                     .stop = stop_listing};
    hbr_op *op = hbr_op_new_on_row(&kind, delete->table, delete->row);
    if (op)
        *(target_listing *)op->state =
            (target_listing){delete, {&op->task, MAX_CONCURRENT_READS, handle_versions, .arg = op}};
    return op;
}
