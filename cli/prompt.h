/* The interactive prompt. */
#ifndef CLI_PROMPT_H
#define CLI_PROMPT_H

#include "session.h"

/* Reads and runs commands from the terminal until `quit` or the end of input. */
void cli_run_prompt(cli_session *session);

#endif
