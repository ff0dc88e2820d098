/* The options that select cell versions, shared by `row get` and `row scan`. */
#ifndef CLI_TIMES_H
#define CLI_TIMES_H

#include "invocation.h"

#define CLI_TIME_OPTIONS                                                          \
    {"versions", "N", "Print up to N versions of each column, or `all`.", false}, \
        {"from", "TS", "Only cells of this time or later.", false},               \
    {                                                                             \
        "before", "TS", "Only cells older than this time.", false                 \
    }

typedef struct cli_times {
    int32_t versions;
    int64_t from, before;
} cli_times;

/* Returns false after reporting an invalid value; exit with CLI_USAGE. */
bool cli_read_times(const cli_invocation *invocation, cli_times *times);

#endif
