/* The fixture and assertions for tests of the operations on rows. */
#ifndef TEST_CLIENT_ROW_FIXTURE_H
#define TEST_CLIENT_ROW_FIXTURE_H

#include "support/fault_server.h"
#include "support/gateway.h"
#include "support/main.h"
#include "support/process.h"
#include "support/require.h"
#include "support/text.h"
#include "util/bytes.h"
#include "util/list.h"

#include <hbrest/hbrest.h>

#define S hbr_str

/* The program's table: family f keeps one version, and g five. */
extern char *table;

/* The test's client, on the gateway or on the proxy of use_proxy(). */
extern hbr_client *client;
extern struct fault_server *proxy;

/* Adds a case whose tests have `table` and `client`. */
TCase *add_row_case(Suite *suite, const char *name);

/* The same for an existing case, whose own fixture runs first. */
void add_row_fixtures(TCase *tests);

/* Creates a table with those families. */
void create_table(const char *name);

/* Opens a client with long timeouts. `settings` is NULL, or pairs of an option and its value. */
hbr_client *open_client(const char *url, const char *const *settings);

/* These replace `client`. The second connects it through a fault server that runs `script`. */
void use_client(const char *url, const char *const *settings);
void use_proxy(fault_script *script, void *context, const char *const *settings);

/* Whether the gateway lacks base64 keys. */
bool is_gateway_before_2_6(void);

/*
 * A unique key, valid until the eighth next call. If `kind` is odd it is not UTF-8, so a gateway
 * before 2.6 cannot take it in a URL.
 */
hbr_bytes new_key(int kind);

/* These set one parameter of `op` and return `op`. */
hbr_op *with_column(hbr_op *op, const char *column);
hbr_op *with_up_to(hbr_op *op, int64_t timestamp);
hbr_op *with_condition(hbr_op *op, const char *column, const char *value);
hbr_op *with_timeout(hbr_op *op, int64_t milliseconds);

hbr_op *new_cell_put_at(hbr_bytes row, const char *column, const char *value, int64_t timestamp);
#define new_cell_put(row, column, value) new_cell_put_at(row, column, value, HBR_LATEST)

/* A batch of the given operations. */
#define BATCH(...) new_batch((hbr_op *const[]){__VA_ARGS__, NULL})
hbr_op *new_batch(hbr_op *const *members);

/* Every kind of operation, the reads first. Each write is sent if `column` has no cell. */
enum {
    GET,
    MULTIGET,
    PUT,
    PUT_IF,
    DELETE,
    DELETE_FAMILY_IF,
    DELETE_VERSION,
    REPLACE,
    APPEND,
    INCREMENT,
    KIND_COUNT
};
hbr_op *new_op(int kind, const char *table_name, hbr_bytes row, const char *column);

/* Asserts the outcome of `op`. If `message_part` is NULL, only `status` is compared. */
void assert_outcome(int line, const hbr_op *op, hbr_status status, hbr_cause cause,
                    const char *message_part);
#define ASSERT_OUTCOME(op, status) assert_outcome(__LINE__, op, status, HBR_CAUSE_NONE, NULL)
#define ASSERT_ERROR(op, status, cause, message_part) \
    assert_outcome(__LINE__, op, status, cause, message_part)

/* Runs an operation, asserts its outcome and frees it. */
void assert_run(int line, hbr_op *op, hbr_status status, hbr_cause cause, const char *message_part);
#define ASSERT_STATUS(op, status) assert_run(__LINE__, op, status, HBR_CAUSE_NONE, NULL)
#define ASSERT_SUCCESS(op) ASSERT_STATUS(op, HBR_OK)
#define ASSERT_FAILURE(op, status, cause, message_part) \
    assert_run(__LINE__, op, status, cause, message_part)

/* Runs and frees a get, which must find these cells, written as "f:a=1 g:b=2"; "" for none. */
void assert_read(int line, hbr_op *get, const char *cells);
#define ASSERT_READ(get, cells) assert_read(__LINE__, get, cells)

/* The same for every stored version of a row, hidden ones too. */
void assert_stored_cells(int line, hbr_bytes row, const char *cells);
#define ASSERT_CELLS(row, cells) assert_stored_cells(__LINE__, row, cells)

/* Submits the operations together and waits for them all. */
void run_together(hbr_op *const *ops, size_t count);

/* Submits an operation without waiting. cancel_and_wait cancels it and waits for its callback. */
void submit_detached(hbr_op *op);
void cancel_and_wait(hbr_op *op);

#endif
