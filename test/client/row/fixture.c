#include "fixture.h"

#include "support/random.h"
#include "util/buffer.h"

#include <stdio.h>

char *table;
hbr_client *client;
struct fault_server *proxy;

void create_table(const char *name)
{
    char *target = test_format("/default:%s/schema", name);
    const int code =
        test_send_gateway_request("POST", target,
                                  "{\"ColumnSchema\":[{\"name\":\"f\",\"VERSIONS\":\"1\"},{"
                                  "\"name\":\"g\",\"VERSIONS\":\"5\"}]}",
                                  NULL);
    TEST_REQUIRE(code == 201, "creating %s gave %d", name, code);
    free(target);
}

static void create_shared_table(void)
{
    if (table)
        return;
    table = test_make_unique_name("rows");
    create_table(table);
}

hbr_client *open_client(const char *url, const char *const *settings)
{
    hbr_options *options = hbr_options_new();
    const char **pairs =
        test_args_join(TEST_ARGS("timeout", "60", "conflict_window", "60"), settings);
    hbr_error error;
    for (const char **pair = pairs; *pair; pair += 2)
        TEST_REQUIRE(hbr_options_set(options, pair[0], pair[1], &error) == HBR_OK, "%s",
                     error.message);
    free((void *)pairs);
    hbr_client *new_client = NULL;
    TEST_REQUIRE(hbr_client_open(&new_client, url, options, &error) == HBR_OK, "%s", error.message);
    hbr_options_free(options);
    return new_client;
}

void use_client(const char *url, const char *const *settings)
{
    hbr_client_close(client);
    client = open_client(url, settings);
}

static void connect_client(void)
{
    use_client(test_get_gateway_url(), NULL);
}

static void disconnect_client(void)
{
    hbr_client_close(client);
    client = NULL;
    if (proxy)
        fault_server_stop(proxy);
    proxy = NULL;
}

void use_proxy(fault_script *script, void *context, const char *const *settings)
{
    disconnect_client();
    proxy = fault_server_start(test_get_gateway_url(), script, context);
    use_client(fault_server_get_url(proxy), settings);
}

void add_row_fixtures(TCase *tests)
{
    tcase_add_unchecked_fixture(tests, create_shared_table, NULL);
    tcase_add_checked_fixture(tests, connect_client, disconnect_client);
}

TCase *add_row_case(Suite *suite, const char *name)
{
    TCase *tests = tcase_create(name);
    add_row_fixtures(tests);
    suite_add_tcase(suite, tests);
    return tests;
}

bool is_gateway_before_2_6(void)
{
    return test_send_gateway_request("GET", "/default:nosuch/AA?e=x", NULL, NULL) != 500;
}

hbr_bytes new_key(int kind)
{
    static char keys[8][32];
    static size_t call_count;
    char *key = keys[call_count++ % HBR_COUNT(keys)];
    (void)snprintf(key, sizeof keys[0], "%016llx%s", (unsigned long long)test_get_entropy(),
                   kind % 2 ? "\xEE" : "");
    return S(key);
}

hbr_op *with_column(hbr_op *op, const char *column)
{
    hbr_op_column(op, S(column));
    return op;
}

hbr_op *with_up_to(hbr_op *op, int64_t timestamp)
{
    hbr_op_up_to(op, timestamp);
    return op;
}

hbr_op *with_condition(hbr_op *op, const char *column, const char *value)
{
    hbr_op_if_equals(op, S(column), S(value));
    return op;
}

hbr_op *with_timeout(hbr_op *op, int64_t milliseconds)
{
    hbr_op_timeout(op, milliseconds);
    return op;
}

hbr_op *new_cell_put_at(hbr_bytes row, const char *column, const char *value, int64_t timestamp)
{
    hbr_op *put = hbr_op_put(table, row);
    hbr_op_cell_at(put, S(column), S(value), timestamp);
    return put;
}

hbr_op *new_batch(hbr_op *const *members)
{
    hbr_op *batch = hbr_op_batch();
    for (; *members; members++)
        hbr_op_batch_take(batch, *members);
    return batch;
}

hbr_op *new_op(int kind, const char *table_name, hbr_bytes row, const char *column)
{
    hbr_op *op = NULL;
    switch (kind) {
    case GET:
        return with_column(hbr_op_get(table_name, row), column);
    case MULTIGET:
        return with_column(hbr_op_multiget(table_name, (hbr_bytes[]){row, S("other")}, 2), column);
    case PUT:
    case PUT_IF:
        op = hbr_op_put(table_name, row);
        hbr_op_cell(op, S(column), S("1"));
        return kind == PUT ? op : with_condition(op, column, "");
    case DELETE:
        return with_column(hbr_op_delete(table_name, row), column);
    case DELETE_FAMILY_IF:
        op = hbr_op_delete(table_name, row);
        hbr_op_column(op, hbr_mem(column, strcspn(column, ":")));
        return with_condition(op, column, "");
    case DELETE_VERSION:
        return hbr_op_delete_version(table_name, row, S(column), HBR_LATEST);
    case REPLACE:
        return hbr_op_replace(table_name, row, S(column), S("1"));
    case APPEND:
        return hbr_op_append(table_name, row, S(column), S("1"));
    default:
        return hbr_op_increment(table_name, row, S(column), 1);
    }
}

void assert_outcome(int line, const hbr_op *op, hbr_status status, hbr_cause cause,
                    const char *message_part)
{
    const hbr_error *error = hbr_op_error(op);
    TEST_REQUIRE(
        hbr_op_status(op) == status && error->status == status &&
            (!message_part || (error->cause == cause && strstr(error->message, message_part))),
        "line %d: expected %s, cause %d, '%s'; got %s, cause %d, '%s'", line,
        hbr_status_name(status), (int)cause, message_part ? message_part : "",
        hbr_status_name(hbr_op_status(op)), (int)error->cause, error->message);
}

void assert_run(int line, hbr_op *op, hbr_status status, hbr_cause cause, const char *message_part)
{
    const hbr_status returned = hbr_client_run(client, op);
    assert_outcome(line, op, status, cause, message_part);
    TEST_REQUIRE(returned == status, "line %d: returned %s", line, hbr_status_name(returned));
    hbr_op_free(op);
}

/* Runs and frees `get`, and appends its cells to `text`. Returns their oldest timestamp, or 0. */
static int64_t format_cells(int line, hbr_op *get, hbr_buffer *text)
{
    hbr_client_run(client, get);
    size_t count = 0;
    const hbr_cell *cells = hbr_row_cells(hbr_op_row(get), &count);
    assert_outcome(line, get, count ? HBR_OK : HBR_MISSING, HBR_CAUSE_NONE, NULL);
    for (size_t i = 0; i < count; i++)
        hbr_buffer_printf(text, "%s%s=%s", text->size ? " " : "", cells[i].column.data,
                          cells[i].value.data);
    const int64_t oldest = count ? cells[count - 1].timestamp : 0;
    hbr_op_free(get);
    return oldest;
}

static void assert_text(int line, hbr_buffer *text, const char *cells)
{
    TEST_REQUIRE(strcmp(hbr_buffer_get_text(text), cells) == 0,
                 "line %d: expected '%s', got '%.900s'", line, cells, text->data);
    hbr_buffer_release(text);
}

void assert_read(int line, hbr_op *get, const char *cells)
{
    hbr_buffer text = {0};
    format_cells(line, get, &text);
    assert_text(line, &text, cells);
}

void assert_stored_cells(int line, hbr_bytes row, const char *cells)
{
    hbr_buffer text = {0};
    hbr_op *newest = hbr_op_get(table, row);
    TEST_REQUIRE(hbr_client_run(client, newest) <= HBR_MISSING, "line %d: %s", line,
                 hbr_op_error(newest)->message);
    size_t count = 0;
    const hbr_cell *columns = hbr_row_cells(hbr_op_row(newest), &count);
    for (size_t i = 0; i < count; i++) {
        for (int64_t before = HBR_LATEST; before;) {
            hbr_op *get = hbr_op_get(table, row);
            hbr_op_column(get, columns[i].column);
            hbr_op_time_range(get, 0, before);
            before = format_cells(line, get, &text);
        }
    }
    hbr_op_free(newest);
    assert_text(line, &text, cells);
}

static void handle_completion(hbr_op *op, void *pending_count)
{
    (void)op;
    --*(size_t *)pending_count;
}

void run_together(hbr_op *const *ops, size_t count)
{
    size_t pending_count = 0;
    for (size_t i = 0; i < count; i++)
        pending_count +=
            hbr_client_submit(client, ops[i], handle_completion, &pending_count) == HBR_OK;
    while (pending_count)
        hbr_client_dispatch(client, -1);
}

static size_t detached_count;

void submit_detached(hbr_op *op)
{
    ck_assert_int_eq(hbr_client_submit(client, op, handle_completion, &detached_count), HBR_OK);
    detached_count++;
}

void cancel_and_wait(hbr_op *op)
{
    hbr_client_cancel(client, &detached_count);
    while (detached_count)
        hbr_client_dispatch(client, -1);
    ck_assert_int_eq(hbr_op_error(op)->cause, HBR_CAUSE_CANCELLED);
}
