/* Execution of cache commands, shared by the single-command mode, the pipe and the prompt. */
#ifndef CLI_SESSION_H
#define CLI_SESSION_H

#include "invocation.h"
#include "print.h"

typedef struct cli_session {
    hbr_cache *cache;
    const char *table;
    cli_style style;
    bool confirmed;      /* --yes was given. */
    bool in_transaction; /* A MULTI has succeeded, and no EXEC or DISCARD has followed. */
    bool summary_only;   /* --pipe was given: replies are counted and not printed. */
    bool quit;
    uint64_t stop_line; /* The line whose failure stops a piped run, or 0. */
    uint64_t reply_count, error_count;
    cli_exit status; /* The highest exit status so far. */
} cli_session;

/* A parsed command. */
typedef struct cli_request {
    const hbr_bytes *args;
    size_t count;
    const hbr_command_info *info; /* NULL for an unknown command. */
    const char *error;            /* The parse error, or NULL. */
    uint64_t line;                /* 0 if it does not come from a file or a pipe. */
    bool unconfirmed;             /* FLUSHDB without --yes. */
} cli_request;

/* Returns a request that borrows `args`, from which it removes FLUSHDB's --yes. */
cli_request cli_session_prepare(const cli_session *session, hbr_bytes *args, size_t count,
                                uint64_t line);

/* Whether later commands may be submitted before this request's reply has arrived. */
bool cli_request_is_pipelined(const cli_request *request);

/* Runs `request` synchronously and prints its reply. Also handles help, quit and parse errors. */
void cli_session_run(cli_session *session, const cli_request *request);

/* Prints and frees `reply`, reports an error on standard error, and updates the exit status. */
void cli_session_handle_reply(cli_session *session, hbr_reply *reply, const hbr_command_info *info,
                              uint64_t line);

#endif
