/* Shared fixture of the administration tests, on top of the row fixture. */
#ifndef TEST_CLIENT_ADMIN_FIXTURE_H
#define TEST_CLIENT_ADMIN_FIXTURE_H

#include "client/row/fixture.h"
#include "support/hbase.h"

/* Each sets `table`: to an unused name, or to a new table with `schema`. */
void use_new_name(void);
void use_new_table(const char *schema);

/* Each returns `op` after the edit. A NULL `family` is the table or namespace itself. */
hbr_op *with_family(hbr_op *op, const char *family);
hbr_op *with_attribute(hbr_op *op, const char *family, const char *name, const char *value);
hbr_op *without_family(hbr_op *op, const char *family);

/* Runs an operation that must succeed, and returns it. */
hbr_op *run_successfully(hbr_op *op);

/* Returns the gateway's JSON for the schema of `table`, for the caller to free. */
char *get_schema_json(void);

/* Asserts that the schema equals `expected`, and frees `expected`. */
void assert_schema_equals(char *expected);

/* Asserts an attribute of `table` or of its `family`. A NULL `value` means absent. */
void assert_table_attribute(int line, const char *family, const char *name, const char *value);
#define ASSERT_ATTRIBUTE(family, name, value) assert_table_attribute(__LINE__, family, name, value)

/* A script that fails the test if anything but a read passes. Opening a scanner is a read. */
fault_script forbid_writes;

bool is_schema_write(const struct fault_request *request);

/* Opens a cache with a 60 s timeout and no sweep, for the caller to close. */
hbr_cache *open_cache(const char *url);

/* Asserts a command's reply on `table`, with an array's elements separated by spaces. */
void assert_cache_reply(int line, hbr_reply *reply, const char *text);
#define ASSERT_TABLE_REPLY(cache, text, ...) \
    assert_cache_reply(__LINE__, hbr_cache_command(cache, table, __VA_ARGS__), text)

/* Asserts a call's result. `message_part` is NULL for HBR_OK. */
void assert_call_result(int line, hbr_status actual, const hbr_error *error, hbr_status status,
                        hbr_cause cause, const char *message_part);

/* Asserts the settings cell of `table`. */
void assert_table_settings(int line, const char *family, bool strict, int max_ttl, bool timestamps);
#define SETTINGS(...) assert_table_settings(__LINE__, __VA_ARGS__)

#endif
