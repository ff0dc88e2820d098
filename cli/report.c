/* Exit statuses, and messages on standard error. */
#include "report.h"

#include "interrupt.h"
#include "progress.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>

/* The errno of the first failed write to stdout, or 0. */
static atomic_int output_errno;

cli_exit cli_get_exit_status(hbr_status status, hbr_cause cause)
{
    if (status == HBR_OK || status == HBR_MISSING)
        return CLI_DONE;
    if (status == HBR_UNKNOWN)
        return CLI_UNKNOWN;
    const bool is_unreachable =
        cause == HBR_CAUSE_NETWORK || cause == HBR_CAUSE_TLS || cause == HBR_CAUSE_PROTOCOL;
    return status == HBR_NOT_APPLIED || is_unreachable ? CLI_FAILED : CLI_REFUSED;
}

__attribute__((format(printf, 2, 0))) static void print_message(uint64_t line, const char *format,
                                                                va_list args)
{
    /* A library thread must not block here while the main thread is blocked on a full pipe. */
    if (ftrylockfile(stdout) == 0) {
        (void)fflush(stdout);
        (void)cli_output_failed();
        funlockfile(stdout);
    }
    flockfile(stderr);
    cli_clear_progress();
    (void)fputs("hbrest: ", stderr);
    if (line)
        (void)fprintf(stderr, "line %" PRIu64 ": ", line);
    (void)vfprintf(stderr, format, args);
    (void)fputc('\n', stderr);
    funlockfile(stderr);
}

cli_exit cli_fail(cli_exit status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_message(0, format, args);
    va_end(args);
    return status;
}

cli_exit cli_fail_at(uint64_t line, cli_exit status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_message(line, format, args);
    va_end(args);
    return status;
}

cli_exit cli_fail_call(const hbr_error *error)
{
    const cli_exit status = cli_get_exit_status(error->status, error->cause);
    return status ? cli_fail(status, "%s", error->message) : status;
}

cli_exit cli_fail_memory(void)
{
    return cli_fail(CLI_FAILED, "out of memory");
}

bool cli_output_failed(void)
{
    if (!output_errno && ferror_unlocked(stdout))
        output_errno = errno ? errno : EIO;
    return output_errno != 0;
}

bool cli_should_stop(void)
{
    return cli_output_failed() || cli_get_caught_signal();
}

cli_exit cli_finish_output(cli_exit status)
{
    cli_clear_progress();
    (void)fflush(stdout);
    if (!cli_output_failed())
        return status;
    if (output_errno == EPIPE)
        cli_exit_by_signal(SIGPIPE);
    return cli_fail(cli_max_exit_status(status, CLI_FAILED), "cannot write to standard output: %s",
                    strerror(output_errno));
}
