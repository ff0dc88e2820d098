/* Pipelined cache commands from a file or a pipe. */
#ifndef CLI_PIPE_H
#define CLI_PIPE_H

#include "session.h"

/* Runs the commands on standard input, and prints their replies in input order. */
void cli_run_pipe(cli_session *session);

#endif
