/* A real redis-server, reached through hiredis, that gives the expected replies. */
#ifndef TEST_CACHE_ORACLE_H
#define TEST_CACHE_ORACLE_H

#include "cache/api/format.h"

#include <hbrest/reply.h>

/* Starts the server and connects to it. A process has one at a time. */
void oracle_start(void);
void oracle_stop(void);

/* Runs a command. The caller frees the reply. */
hbr_reply *oracle_run(hbr_argv command);

#endif
