/*
 * SIGINT and SIGTERM. Long-running commands poll cli_should_stop(). Calls that are still pending
 * 500 ms after the signal are cancelled, and after closing its handles the process terminates by
 * the signal. A second signal, or a timeout of 5 s, terminates it immediately.
 */
#ifndef CLI_INTERRUPT_H
#define CLI_INTERRUPT_H

#include <stdbool.h>

/* Returns the number of the signal that was caught, or 0. Thread-safe. */
int cli_get_caught_signal(void);

/* Returns a descriptor that becomes readable when a signal is caught. */
int cli_get_signal_fd(void);

/* Installs the handlers. After a signal, `cancel` runs repeatedly on a separate thread. */
bool cli_install_signal_handlers(void (*cancel)(void));

/* Sets whether a signal makes a blocked read() fail with EINTR. The default is false. */
void cli_set_reads_interruptible(bool interrupt);

/* Clears the caught signal, so that the prompt can run more commands. */
void cli_clear_signal(void);

/* Terminates the process by `signal_number`, so that the parent shell sees the cause. */
_Noreturn void cli_exit_by_signal(int signal_number);

#endif
