/* Handles, single calls and their outcomes, for the tests of the engine. */
#ifndef TEST_HTTP_HARNESS_H
#define TEST_HTTP_HARNESS_H

#include "support/cache_table.h"
#include "support/clock.h"
#include "support/fault_server.h"
#include "support/files.h"
#include "support/gateway.h"
#include "support/main.h"
#include "support/process.h"
#include "support/require.h"
#include "support/text.h"

#include <hbrest/hbrest.h>

#include <stdatomic.h>

/* A table with the family f whose row "present" holds "value" in f:q, and a cache table. */
extern char *table, *cache_table;

/* An unchecked fixture that creates those two. add_case_with_tables adds a temporary directory. */
void setup_tables(void);
void teardown_tables(void);
TCase *add_case_with_tables(Suite *suite, const char *name);

/* Formats as printf() does. The text stays allocated until exit. Not thread-safe. */
const char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Returns the path of `name` in the temporary directory. The second also writes the file. */
const char *get_temp_path(const char *name);
const char *write_temp_file(const char *name, const char *content);

/* Runs test/http/make-certificates in the temporary directory. */
void make_certificates(void);

/* Options from `pairs` of names and values, or NULL, with timeouts that suit a loaded machine. */
hbr_options *create_options(const char *const *pairs);

/* These free the options. */
hbr_client *open_client(const char *urls, hbr_options *options);
hbr_cache *open_cache(const char *urls, hbr_options *options);

#define OPTIONS(...) create_options(TEST_ARGS(__VA_ARGS__))
#define DEFAULT_OPTIONS create_options(NULL)

/* Operations on `table`. */
hbr_op *create_get(const char *row);
hbr_op *create_put(const char *row, const char *value);

/* Runs and frees an operation. */
hbr_error run_op(hbr_client *client, hbr_op *op);

/* Frees `reply` and returns its outcome. The message is its text, whatever its type. */
hbr_error consume_reply(hbr_reply *reply);

/* Scans a whole table. The status is HBR_MISSING if it completes. `rows` may be NULL. */
hbr_error run_scan(hbr_client *client, const char *name, size_t *rows);

/* Opens a client, reads the row "present" and closes it again. */
hbr_error open_and_get(const char *urls, hbr_options *options);

/* Asserts an outcome's status and cause, and that its message contains `substring`. */
#define ASSERT_OUTCOME(outcome, status, cause, substring) \
    assert_outcome_at(__FILE__, __LINE__, outcome, status, HBR_CAUSE_##cause, substring)
#define ASSERT_OK(outcome) ASSERT_OUTCOME(outcome, HBR_OK, NONE, "")
void assert_outcome_at(const char *file, int line, hbr_error outcome, hbr_status status,
                       hbr_cause cause, const char *substring);

/* Checks that the row holds this value in f:q, or is missing for NULL. */
void assert_row_value(hbr_client *client, const char *row, const char *value);

/* Returns the statistic `name`, and frees `statistics`. */
int64_t take_statistic(hbr_statistics *statistics, const char *name);
const char *take_statistic_text(hbr_statistics *statistics, const char *name);
#define GET_STATISTIC(client, name) take_statistic(hbr_client_statistics(client), name)

/* Waits until a condition holds, and fails the test after a minute. */
#define WAIT_UNTIL(condition)                                                                 \
    for (const int64_t deadline = test_get_time_ms() + 60000; !(condition); test_sleep_ms(5)) \
    TEST_REQUIRE(test_get_time_ms() < deadline, "timed out waiting for %s", #condition)

/* Completion callbacks that count outcomes in a struct counters, and free what they get. */
struct counters {
    atomic_uint calls, statuses[HBR_UNKNOWN + 1], causes[HBR_CAUSE_UNSUPPORTED + 1];
};
hbr_op_fn count_outcome;
hbr_reply_fn count_reply;

/* The number of entries in a directory such as /proc/self/task. */
size_t count_entries(const char *path);

/* Whether `request` is part of the handshake that precedes a gateway's first use. */
bool is_handshake(const struct fault_request *request);

/* A script that applies `plan` or `response` to all but handshakes while `is_enabled` is set. */
struct fault_injector {
    atomic_bool is_enabled, skips_reads;
    atomic_uint fault_count;
    struct fault_plan plan;
    hbr_bytes response;
};
fault_script inject_fault;

/* A log callback that collects its lines in a struct log. */
struct log {
    char text[1 << 16];
};
hbr_log_fn collect_log;

/*
 * Asserts that a `call` which can only time out ends within 100 ms of its deadline. Load may delay
 * any one attempt, so it takes the best of up to twenty and subtracts the scheduling delay.
 */
void assert_timeout_is_prompt(int64_t timeout_ms, hbr_error (*call)(void *arg), void *arg);

#endif
