/* The handler records the signal, and a watchdog thread cancels the calls that stay pending. */
#include "interrupt.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    TICK_MS = 100,
    CANCEL_TICKS = 5,
    TIMEOUT_TICKS = 50
};

static atomic_int caught_signal;
static atomic_uint clear_count; /* Incremented by cli_clear_signal(). */
static int event_fd = -1;
static void (*cancel_calls)(void);

void cli_exit_by_signal(int signal_number)
{
    (void)signal(signal_number, SIG_DFL);
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, signal_number);
    pthread_sigmask(SIG_UNBLOCK, &mask, NULL);
    (void)raise(signal_number);
    _exit(128 + signal_number);
}

static void handle_signal(int signal_number)
{
    const int saved_errno = errno;
    if (atomic_exchange(&caught_signal, signal_number))
        cli_exit_by_signal(signal_number);
    (void)eventfd_write(event_fd, 1);
    errno = saved_errno;
}

static void *run_watchdog(void *unused)
{
    struct pollfd event = {event_fd, POLLIN, 0};
    while (poll(&event, 1, -1) >= 0 || errno == EINTR) {
        const unsigned initial_clear_count = clear_count;
        for (int tick = 0; caught_signal && initial_clear_count == clear_count; tick++) {
            if (tick == TIMEOUT_TICKS)
                cli_exit_by_signal(caught_signal);
            if (tick >= CANCEL_TICKS)
                cancel_calls();
            (void)poll(NULL, 0, TICK_MS);
        }
    }
    return unused;
}

/* An inherited SIG_IGN, which a shell sets for a background job, is preserved. */
static void install_handler(int signal_number, int flags)
{
    struct sigaction action;
    if (sigaction(signal_number, NULL, &action) != 0 || action.sa_handler == SIG_IGN)
        return;
    action = (struct sigaction){.sa_handler = handle_signal, .sa_flags = flags};
    (void)sigaction(signal_number, &action, NULL);
}

void cli_set_reads_interruptible(bool interrupt)
{
    install_handler(SIGINT, interrupt ? 0 : SA_RESTART);
    install_handler(SIGTERM, interrupt ? 0 : SA_RESTART);
}

bool cli_install_signal_handlers(void (*cancel)(void))
{
    cancel_calls = cancel;
    event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (event_fd < 0)
        return false;
    sigset_t all_signals;
    sigset_t saved_mask;
    sigfillset(&all_signals);
    pthread_sigmask(SIG_BLOCK, &all_signals, &saved_mask);
    pthread_t thread;
    const int error_number = pthread_create(&thread, NULL, run_watchdog, NULL);
    pthread_sigmask(SIG_SETMASK, &saved_mask, NULL);
    if (error_number) {
        errno = error_number;
        return false;
    }
    pthread_detach(thread);
    (void)signal(SIGPIPE, SIG_IGN);
    cli_set_reads_interruptible(false);
    return true;
}

void cli_clear_signal(void)
{
    eventfd_t count = 0;
    (void)eventfd_read(event_fd, &count);
    caught_signal = 0;
    clear_count++;
}

int cli_get_caught_signal(void)
{
    return caught_signal;
}

int cli_get_signal_fd(void)
{
    return event_fd;
}
