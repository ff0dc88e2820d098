/* One line of progress on standard error. The lock of stderr guards the state. */
#include "progress.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
    INITIAL_DELAY_MS = 500,
    INTERVAL_MS = 200
};

static int64_t due_ms; /* 0 before the first call */
static bool is_visible;

int64_t cli_get_time_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool is_due(void)
{
    const int64_t now_ms = cli_get_time_ms();
    if (!due_ms)
        due_ms = isatty(STDERR_FILENO) ? now_ms + INITIAL_DELAY_MS : INT64_MAX;
    if (now_ms < due_ms)
        return false;
    due_ms = now_ms + INTERVAL_MS;
    return true;
}

void cli_show_progress(const char *format, ...)
{
    flockfile(stderr);
    if (is_due()) {
        char line[80]; /* A line that wraps could not be replaced. */
        va_list args;
        va_start(args, format);
        (void)vsnprintf(line, sizeof line, format, args);
        va_end(args);
        (void)fprintf(stderr, "\r%s\033[K", line);
        (void)fflush(stderr);
        is_visible = true;
    }
    funlockfile(stderr);
}

void cli_clear_progress(void)
{
    flockfile(stderr);
    if (is_visible) {
        (void)fputs("\r\033[K", stderr);
        (void)fflush(stderr);
    }
    is_visible = false;
    funlockfile(stderr);
}
