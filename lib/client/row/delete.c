/* Deletes. One DELETE request is used if a URL can address the target, and otherwise a check. */
#include "client/row/row.h"
#include "wire/base64.h"

/* Whether `bytes` can be a path segment. A proxy may unescape a separator, changing the target. */
static bool is_safe_segment(hbr_bytes bytes)
{
    static const char unsafe[] = "/,;+*"; /* And its terminating NUL. */
    for (size_t i = 0; i < sizeof unsafe; i++) {
        if (memchr(bytes.data, unsafe[i], bytes.size))
            return false;
    }
    return hbr_bytes_are_utf8(bytes);
}

/* Escaping keeps the gateway from reading these keys as endpoints, but a proxy may undo it. */
static bool is_endpoint_name(hbr_bytes row)
{
    static const char *const names[] = {".", "..", "schema", "scanner", "exists", "regions"};
    for (size_t i = 0; i < HBR_COUNT(names); i++) {
        if (hbr_bytes_equal(row, hbr_str(names[i])))
            return true;
    }
    return hbr_bytes_starts_with(row, hbr_str("multiget"));
}

static bool has_safe_text_path(const hbr_op *op)
{
    for (size_t i = 0; i < op->cell_count; i++) {
        if (!is_safe_segment(op->cells[i].column))
            return false;
    }
    return is_safe_segment(op->row) && !is_endpoint_name(op->row);
}

/* Escapes the first byte, so that the segment cannot match an endpoint. */
static void add_text_row(hbr_buffer *url, hbr_bytes row)
{
    hbr_buffer_printf(url, "/%%%02X", (unsigned char)row.data[0]);
    hbr_url_add_escaped(url, hbr_bytes_skip(row, 1));
}

static void add_target(hbr_buffer *url, const hbr_op *op, bool uses_base64)
{
    hbr_url_add_table(url, op->table);
    (uses_base64 ? hbr_url_add_base64_row : add_text_row)(url, op->row);
    for (size_t i = 0; i < op->cell_count; i++) {
        hbr_buffer_add_text(url, i ? "," : "/");
        (uses_base64 ? hbr_base64_add_url : hbr_url_add_escaped)(url, op->cells[i].column);
    }
    if (op->up_to != HBR_LATEST)
        hbr_buffer_printf(url, "%s%lld", op->cell_count ? "/" : "//", (long long)op->up_to);
    if (uses_base64)
        hbr_buffer_add_text(url, "?e=b64");
}

static bool build_delete(hbr_op *op, hbr_http_request *request)
{
    const bool uses_base64 = hbr_gateway_get_features(request->gateway)->base64_keys;
    if (uses_base64 || has_safe_text_path(op)) {
        request->method = "DELETE";
        add_target(&request->target, op, uses_base64);
        if (request->target.size <= (size_t)op->client->loop->options->max_url)
            return true;
    }
    op->task.wrote = request->is_outcome_unknown;
    if (op->requires_url)
        hbr_op_fail(op, HBR_REFUSED, HBR_CAUSE_UNSUPPORTED, "no URL can address these columns");
    else
        hbr_delete_start_by_check(op);
    return false;
}

static void handle_delete_response(hbr_op *op, hbr_http_request *request)
{
    const long code = request->response.code;
    if (hbr_response_is_ack(&request->response, 200)) {
        hbr_delete_finish(op);
    } else if (!op->cell_count && op->up_to != HBR_LATEST && (code == 404 || code == 500)) {
        /* A proxy may have merged the two slashes before the timestamp, making it a family. */
        op->task.wrote = request->is_outcome_unknown || code == 500;
        hbr_delete_start_by_check(op);
    } else {
        hbr_op_reject_response(op);
    }
}

static void start_delete(hbr_op *op)
{
    /* Without a timestamp, a retry would also delete what was written after the first attempt. */
    static const hbr_request_handler without_timestamp = {HBR_REQUEST_WRITE, build_delete,
                                                          handle_delete_response, NULL};
    static const hbr_request_handler with_timestamp = {HBR_REQUEST_IDEMPOTENT_WRITE, build_delete,
                                                       handle_delete_response, NULL};
    if (op->is_conditional)
        hbr_delete_start_by_check(op);
    else
        hbr_op_send_request(op, op->up_to == HBR_LATEST ? &without_timestamp : &with_timestamp,
                            NULL);
}

const hbr_op_kind hbr_delete_kind = {.name = "delete",
                                     .accepts = HBR_ACCEPTS_COLUMNS | HBR_ACCEPTS_CONDITION |
                                                HBR_ACCEPTS_UP_TO,
                                     .is_write = true,
                                     .state_size = sizeof(hbr_delete_state),
                                     .start = start_delete};

hbr_op *hbr_op_delete(const char *table, hbr_bytes row)
{
    return hbr_op_new_on_row(&hbr_delete_kind, table, row);
}
