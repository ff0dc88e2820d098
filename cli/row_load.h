/* The subcommand `row load`. */
#ifndef CLI_ROW_LOAD_H
#define CLI_ROW_LOAD_H

#include "invocation.h"

cli_exit cli_run_row_load(cli_invocation *invocation);

#endif
