/* A progress line on standard error, if that is a terminal. Thread-safe. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <stdint.h>

/*
 * Replaces the line, at most every 200 ms and not in the first 500 ms, so frequent calls are cheap.
 * Error messages and program exit clear the line.
 */
void cli_show_progress(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Removes the line. Call it before printing a result that may go to the same terminal. */
void cli_clear_progress(void);

/* Returns the time of the coarse monotonic clock. */
int64_t cli_get_time_ms(void);

#endif
