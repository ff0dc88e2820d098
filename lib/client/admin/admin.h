/* What the administrative operations share: their state, their requests and their results. */
#ifndef HBR_CLIENT_ADMIN_ADMIN_H
#define HBR_CLIENT_ADMIN_ADMIN_H

#include "client/core/op.h"
#include "wire/json.h"

#include <hbrest/admin.h>

/* The TTL of a family that has none. */
#define HBR_TTL_FOREVER INT32_MAX

struct hbr_info {
    hbr_bytes name;
    hbr_attribute *attributes;
    size_t attribute_count;
    hbr_info *parts;
    size_t part_count;
};

/* One change to a schema or to a namespace. */
typedef struct hbr_edit {
    struct hbr_edit *next;
    const char *family; /* NULL for the table or namespace itself. */
    const char *name;   /* NULL for the family as a whole. */
    const char *value;  /* NULL to remove the attribute. */
    bool is_drop;
} hbr_edit;

typedef struct hbr_admin_state {
    const char *name_space; /* NULL if the operation is on a table or on the cluster. */
    hbr_edit *edits, *last_edit;

    hbr_request_handler handler;
    const char *method, *path;
    json_t *body;
    json_t *old_schema; /* The schema before an alter. */

    hbr_arena result_arena;
    const hbr_info *info;
} hbr_admin_state;

static inline hbr_admin_state *hbr_admin_get_state(const hbr_op *op)
{
    return op->state;
}

/* info.c. These allocate in `result_arena`, and fail without memory or for unexpected JSON. */

/* Returns an empty hbr_info, and frees the operation's previous one. */
hbr_info *hbr_info_new(hbr_op *op);

typedef bool hbr_info_parse_fn(hbr_op *op, hbr_info *info, json_t *json);

/* Takes the member "name", and the other scalars as attributes. Leaves capacity for one more. */
hbr_info_parse_fn hbr_info_parse;

/* The same with the attributes sorted by name, for maps whose order depends on the gateway. */
hbr_info_parse_fn hbr_info_parse_sorted;

/* Adds a part for each element of `array`, which may be absent. A string is its part's name. */
bool hbr_info_add_parts(hbr_op *op, hbr_info *info, json_t *array, hbr_info_parse_fn *parse);

/* Replaces the base64 `text` with its bytes. */
bool hbr_info_decode_base64(hbr_op *op, hbr_bytes *text);

/* request.c */

typedef void hbr_admin_response_fn(hbr_op *op, hbr_http_request *request);

/* An operation kind, and the first request that hbr_admin_start sends for it. */
typedef struct hbr_admin_kind {
    hbr_op_kind base;
    const char *method, *path;
    hbr_admin_response_fn *handle_response;
    hbr_info_parse_fn *parse; /* For hbr_admin_handle_info. */
} hbr_admin_kind;

hbr_step_fn hbr_admin_start, hbr_admin_release;

/* Finishes the operation with the hbr_info that its kind's `parse` builds from the response. */
hbr_admin_response_fn hbr_admin_handle_info;

/* Initializers of `base`, for a kind that only reads and for one that writes. */
#define HBR_ADMIN_READ(kind_name, first_step) \
    {.name = (kind_name),                     \
     .state_size = sizeof(hbr_admin_state),   \
     .start = (first_step),                   \
     .release = hbr_admin_release}
#define HBR_ADMIN_WRITE(kind_name, first_step, setters) \
    {.name = (kind_name),                               \
     .state_size = sizeof(hbr_admin_state),             \
     .start = (first_step),                             \
     .release = hbr_admin_release,                      \
     .accepts = (setters),                              \
     .is_write = true,                                  \
     .uses_admin_timeout = true}

/* Each returns a new operation. One that writes to a table of namespace `hbase` is invalid. */
hbr_op *hbr_admin_new_on_table(const hbr_admin_kind *kind, const char *table);
hbr_op *hbr_admin_new_on_namespace(const hbr_admin_kind *kind, const char *name);

/* Sends a request to `path` under the table, the namespace or the root. It frees `body`. */
void hbr_admin_send(hbr_op *op, const char *method, const char *path, json_t *body,
                    hbr_admin_response_fn *handle_response);

/* Returns a new reference to the object in a 200. Otherwise retries or fails, and returns NULL. */
json_t *hbr_admin_parse_object(hbr_op *op, hbr_http_request *request);

/* The same for a table's schema, whose "ColumnSchema" is then an array of named objects. */
json_t *hbr_admin_parse_schema(hbr_op *op, hbr_http_request *request);

/* Whether `schema` has at least one family, and each has a name. */
bool hbr_schema_is_valid(const json_t *schema);

/* Whether the response has the status `code`, and `text` in its body. */
bool hbr_admin_response_contains(const hbr_http_request *request, long code, const char *text);

/* As hbr_op_reject_response, but it recognizes the exceptions with which HBase refuses a change. */
void hbr_admin_reject(hbr_op *op, hbr_http_request *request);

void hbr_admin_fail_bad_response(hbr_op *op);
void hbr_admin_fail_no_namespace(hbr_op *op, hbr_bytes name);

/* Finishes `op` with `status` and `info`, or fails it if `info` is NULL. */
void hbr_admin_finish(hbr_op *op, hbr_status status, const hbr_info *info);

/* edits.c */

/* Returns the family called `name` in `schema`, or NULL. */
json_t *hbr_schema_find_family(const json_t *schema, const char *name);

/* Applies the edits of `op` to a schema or to a namespace's attributes, and validates the result.
 */
hbr_status hbr_edits_apply(const hbr_op *op, json_t *schema, hbr_error *error);

/* attributes.c */

/*
 * Validates the edit of an attribute and normalizes its spelling, or invalidates `op`. With
 * `is_alter` it also refuses values that only the cluster can validate.
 */
void hbr_attribute_validate(hbr_op *op, hbr_edit *edit, bool is_alter);

/* Returns `value` as a non-negative integer, or `fallback` if it is not one. */
int64_t hbr_attribute_parse_integer(const char *value, int64_t fallback);

/* directives.c */

/* Returns the alternative to a directive of HBase shell, or NULL if `name` is not a directive. */
const char *hbr_directive_get_advice(hbr_bytes name, bool on_namespace);

/* Returns `name` without the brace, quotes and spaces around a key in HBase shell's syntax. */
hbr_bytes hbr_directive_strip_syntax(const char *name);

#endif
