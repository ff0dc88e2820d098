/* Shared fixture of the scan and filter tests. */
#ifndef TEST_CLIENT_SCAN_FIXTURE_H
#define TEST_CLIENT_SCAN_FIXTURE_H

#include "support/fault_server.h"
#include "support/gateway.h"
#include "support/main.h"
#include "support/require.h"
#include "support/text.h"
#include "util/buffer.h"
#include "util/list.h"

#include <hbrest/scan.h>

#include <stdatomic.h>

#define B(literal) hbr_mem(literal, sizeof(literal) - 1)

/* Opens a client with a 60 s timeout, and with the option `name` unless that is NULL. */
hbr_client *open_client(const char *urls, const char *name, const char *value);

/* Submits `put`, asserts that it ends as HBR_OK, and frees it. */
void submit_put(hbr_client *client, hbr_op *put);

/* Waits for every put. */
void wait_for_puts(hbr_client *client);

/* Formats key `index`, such as "r0000007". With `is_binary` the byte 0x90 replaces the r. */
hbr_bytes format_numbered_key(size_t index, bool is_binary, char storage[16]);

/* Writes rows with those keys, each with `value_size` bytes in f:a. */
void put_numbered_rows(const char *table, size_t row_count, size_t value_size, bool is_binary);

/* Reads and frees a scan, whose rows must be those numbered `first` to `last`, in that order. */
void assert_numbered_rows(hbr_scan *scan, size_t first, size_t last, bool is_binary);

/* Appends "KEY COLUMN@TIME=VALUE ...;" with the bytes outside printable ASCII as \xNN. */
void add_row_text(hbr_buffer *text, hbr_bytes key, const hbr_cell *cells, size_t count);

/* Reads and frees a scan. Returns the text of its rows, for the caller to free. */
char *format_scan_rows(hbr_scan *scan, hbr_error *end);

/* Reads and frees a scan, which must end after rows with this text. */
void assert_scan_rows(hbr_scan *scan, const char *rows);

/* Reads and frees a scan, which must fail with `status`, `cause` and `message_part`. */
void assert_scan_fails(hbr_scan *scan, hbr_status status, hbr_cause cause,
                       const char *message_part);

/* Whether the gateway under test is 2.6 or later. */
bool is_gateway_2_6(void);

bool is_open_request(const struct fault_request *request);
bool is_next_request(const struct fault_request *request);
bool is_stateless_request(const struct fault_request *request);

/* Responds like a read-only gateway, which makes every scan stateless. */
fault_script forbid_scanners;

#endif
