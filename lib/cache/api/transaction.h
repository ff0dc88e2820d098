/* A session's MULTI and WATCH, which turn each command into a reply or a step. No I/O. */
#ifndef HBR_CACHE_API_TRANSACTION_H
#define HBR_CACHE_API_TRANSACTION_H

#include "cache/api/format.h"
#include "cache/command/command.h"
#include "util/buffer.h"

/* The commands since MULTI, with copies of their arguments. */
typedef struct hbr_transaction {
    hbr_arena arena;
    hbr_buffer commands;        /* Of hbr_command: those that the backend runs. */
    hbr_buffer unwatch_indexes; /* Of size_t: where EXEC's reply has the OK of a queued UNWATCH. */
    const char *table;
    size_t reply_count; /* The number of elements in EXEC's reply. */
    size_t bytes;       /* The sum of hbr_argv_get_cost over the commands. */
    bool is_aborted;
} hbr_transaction;

typedef struct hbr_watched_key hbr_watched_key;

/* All zeros is a session without a transaction or a watch. */
typedef struct hbr_session_state {
    hbr_transaction *transaction;
    hbr_watched_key *watched_key;
    const hbr_watched_key *saved_key; /* The last savepoint refers to it, so it is not freed. */
    uint64_t watch_id;                /* Numbers the session's watches from 1. */
    bool has_failed_watch;            /* EXEC fails until the watch ends. */
    bool has_unsent_watch;            /* The same, or until a WATCH is accepted. */
} hbr_session_state;

/* The work that a command leaves for the loop. */
typedef struct hbr_step {
    enum {
        HBR_STEP_NONE,
        HBR_STEP_COMMAND,
        HBR_STEP_WATCH,
        HBR_STEP_EXEC,
        HBR_STEP_UNWATCH /* Frees the backend's watch. The command has its reply already. */
    } kind;
    hbr_command command;
    hbr_transaction *transaction; /* The one that the command ended. The step's owner frees it. */
    uint64_t watch_id;            /* The watch that it begins, is guarded by or ends; or 0. */
    size_t reply_index;           /* In a pipeline's reply. */
} hbr_step;

/* Advances `state` by one command and sets `step`. Returns the reply, or NULL if `step` gives it.
 */
hbr_reply *hbr_session_state_accept(hbr_session_state *state, const char *table,
                                    const hbr_command_input *input, hbr_step *step);

static inline bool hbr_session_state_has_watch(const hbr_session_state *state)
{
    return state->watched_key || state->has_failed_watch || state->has_unsent_watch;
}

/* Frees the transaction and the watched key. */
void hbr_session_state_release(hbr_session_state *state);

/* A copy of a session's state, for undoing a call that is not accepted. */
typedef struct hbr_savepoint {
    hbr_session_state state;
    size_t commands_size, unwatch_indexes_size, reply_count, bytes;
    bool is_aborted;
    bool has_watch_command; /* The call includes a WATCH. The call's builder sets it. */
} hbr_savepoint;

/* Begins a call, which ends by being restored or by freeing what is obsolete. */
void hbr_savepoint_init(hbr_savepoint *savepoint, hbr_session_state *state);

/* Undoes the call. A transaction that it ended is open again, and no longer its step's. */
void hbr_savepoint_restore(const hbr_savepoint *savepoint, hbr_session_state *state);

/* Returns the memory to free() once the call is accepted, or NULL. */
static inline void *hbr_savepoint_get_obsolete(const hbr_savepoint *savepoint,
                                               const hbr_session_state *state)
{
    return savepoint->state.watched_key == state->watched_key ? NULL : savepoint->state.watched_key;
}

/* Whether `argv` starts with the name WATCH. It need not be valid. */
bool hbr_argv_is_watch(hbr_argv argv);

/*
 * What a queued command counts against HBR_MAX_COMMAND and `max_pending_bytes`: its bytes, and the
 * memory of its bookkeeping and its reply.
 */
size_t hbr_argv_get_cost(hbr_argv argv);

const hbr_command *hbr_transaction_get_commands(const hbr_transaction *transaction, size_t *count);

/* Takes ownership of the backend's `reply` to `transaction`, and returns the reply to EXEC. */
hbr_reply *hbr_transaction_build_reply(const hbr_transaction *transaction, hbr_reply *reply);

/* Does nothing for NULL. */
void hbr_transaction_free(hbr_transaction *transaction);

#endif
