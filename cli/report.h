/* Exit statuses, and messages on standard error. Results go to stdout through stdio. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include <hbrest/hbrest.h>

#define CLI_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

typedef enum cli_exit {
    CLI_DONE = 0, /* Includes a cache miss. */
    CLI_REFUSED,  /* The command was refused, or a condition failed. */
    CLI_USAGE,
    CLI_FAILED, /* The gateway could not be reached, or failed. */
    CLI_UNKNOWN /* The outcome of a write is unknown. */
} cli_exit;

/* A sequence of commands exits with the highest of their statuses. */
static inline cli_exit cli_max_exit_status(cli_exit a, cli_exit b)
{
    return a > b ? a : b;
}

/* Maps a library call's `status` and `cause` to an exit status. */
cli_exit cli_get_exit_status(hbr_status status, hbr_cause cause);

/* Flushes stdout, prints "hbrest: " and the message, and returns `status`. Thread-safe. */
cli_exit cli_fail(cli_exit status, const char *format, ...) CLI_PRINTF(2);

/* Like cli_fail(), with the prefix "line N: " unless `line` is 0. */
cli_exit cli_fail_at(uint64_t line, cli_exit status, const char *format, ...) CLI_PRINTF(3);

/* Prints a failed call's message and returns its exit status. Silent for HBR_OK and HBR_MISSING. */
cli_exit cli_fail_call(const hbr_error *error);

cli_exit cli_fail_memory(void);

/* Whether a write to stdout has failed. Call it right after writing, while errno is valid. */
bool cli_output_failed(void);

/* Whether a signal was caught or stdout has failed, so that no new work may start. Thread-safe. */
bool cli_should_stop(void);

/* Flushes stdout and returns the final exit status. After EPIPE it terminates by SIGPIPE. */
cli_exit cli_finish_output(cli_exit status);

#endif
