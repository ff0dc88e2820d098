#include "cache/api/transaction.h"

#include "cache/command/errors.h"
#include "cache/command/number.h"
#include "wire/table_name.h"

#include <stdlib.h>

enum {
    COMMAND_OVERHEAD_BYTES = 128
};

struct hbr_watched_key {
    hbr_bytes key; /* Its bytes follow `table`. */
    char table[];
};

size_t hbr_argv_get_cost(hbr_argv argv)
{
    return COMMAND_OVERHEAD_BYTES + hbr_argv_get_size(argv);
}

bool hbr_argv_is_watch(hbr_argv argv)
{
    return argv.count && argv.items && argv.items[0].data &&
           hbr_bytes_equal_ignore_case(argv.items[0], "WATCH");
}

static hbr_reply *new_error(const char *text)
{
    return hbr_reply_or_no_memory(hbr_reply_new_error("%s", text));
}

const hbr_command *hbr_transaction_get_commands(const hbr_transaction *transaction, size_t *count)
{
    *count = transaction->commands.size / sizeof(hbr_command);
    return (const hbr_command *)(const void *)transaction->commands.data;
}

static void release_commands(hbr_transaction *transaction)
{
    hbr_arena_release(&transaction->arena);
    hbr_buffer_release(&transaction->commands);
    hbr_buffer_release(&transaction->unwatch_indexes);
    *transaction = (hbr_transaction){.is_aborted = transaction->is_aborted};
}

void hbr_transaction_free(hbr_transaction *transaction)
{
    if (transaction)
        release_commands(transaction);
    free(transaction);
}

hbr_reply *hbr_transaction_build_reply(const hbr_transaction *transaction, hbr_reply *reply)
{
    static const hbr_error no_memory = {HBR_UNKNOWN, HBR_CAUSE_MEMORY,
                                        "out of memory for the reply to EXEC"};
    const size_t *unwatch = (const size_t *)(const void *)transaction->unwatch_indexes.data;
    size_t unwatch_count = transaction->unwatch_indexes.size / sizeof *unwatch;
    if (hbr_reply_status(reply) || hbr_reply_type(reply) == HBR_REPLY_NIL)
        return hbr_reply_as_condition_failed(reply);
    if (!unwatch_count && hbr_reply_count(reply) == transaction->reply_count)
        return reply;
    hbr_reply *array = hbr_reply_new_array(transaction->reply_count);
    for (size_t i = 0, next = 0; array && i < transaction->reply_count; i++) {
        if (unwatch_count && *unwatch == i) {
            hbr_reply_set(array, i, hbr_reply_new_ok());
            unwatch++;
            unwatch_count--;
        } else {
            hbr_reply_set(array, i, hbr_reply_take(reply, next++));
        }
    }
    hbr_reply_free(reply);
    return array ? array : hbr_reply_new_failure(&no_memory);
}

static hbr_bytes get_first_key(const hbr_command *command)
{
    return hbr_command_get_part(command, 0).args[0];
}

static bool has_only_key(const hbr_command *command, hbr_bytes key)
{
    for (size_t i = 0, count = hbr_command_count_parts(command); i < count; i++) {
        if (!hbr_bytes_equal(hbr_command_get_part(command, i).args[0], key))
            return false;
    }
    return true;
}

static bool is_same_table(const char *first, const char *second)
{
    return strcmp(hbr_table_get_short_name(first), hbr_table_get_short_name(second)) == 0;
}

static bool is_on_watched_key(const hbr_watched_key *watched, const char *table,
                              const hbr_command *command)
{
    return is_same_table(table, watched->table) && has_only_key(command, watched->key);
}

/* Returns the error that keeps `command` out of the open transaction, or NULL. */
static hbr_reply *validate_keys(const hbr_session_state *state, const char *table,
                                const hbr_command *command)
{
    size_t count;
    const hbr_command *queued = hbr_transaction_get_commands(state->transaction, &count);
    if (!hbr_command_count_parts(command))
        return hbr_reply_or_no_memory(
            hbr_reply_new_error("ERR %s is not allowed inside MULTI: a transaction acts on one key",
                                command->spec->info.name));
    if (count && !is_same_table(table, state->transaction->table))
        return new_error(
            "ERR a transaction acts on one key, and this command names a second table");
    if (!has_only_key(command, get_first_key(count ? queued : command)))
        return new_error("ERR a transaction acts on one key, and this command names a second key");
    if (state->watched_key && !is_on_watched_key(state->watched_key, table, command))
        return new_error("ERR a transaction acts on one key, and this command names another key "
                         "than WATCH did; UNWATCH ends the watch");
    return NULL;
}

/* Returns false if memory ran out. */
static bool copy_command(hbr_transaction *transaction, const char *table, hbr_command command)
{
    const hbr_argv args = {command.args, command.count};
    if (!transaction->commands.size)
        transaction->table = hbr_arena_copy(&transaction->arena, hbr_str(table)).data;
    void *memory = hbr_arena_alloc(&transaction->arena, hbr_argv_get_size(args));
    if (transaction->arena.failed)
        return false;
    command.args = hbr_argv_copy(memory, args);
    hbr_buffer_add(&transaction->commands, hbr_mem(&command, sizeof command));
    return !transaction->commands.failed;
}

static hbr_reply *queue_command(const hbr_session_state *state, const char *table,
                                const hbr_command *command, size_t cost)
{
    hbr_transaction *transaction = state->transaction;
    const bool is_unwatch = command->spec->id == HBR_CMD_UNWATCH;
    hbr_reply *error = is_unwatch ? NULL : validate_keys(state, table, command);
    if (error)
        return error;
    /* EXEC will fail, so the command is acknowledged, as in Redis, but not stored. */
    if (transaction->is_aborted)
        return hbr_reply_new_queued();
    if (transaction->bytes + cost > HBR_MAX_COMMAND)
        return hbr_reply_new_too_large_error("transaction", transaction->bytes + cost,
                                             HBR_MAX_COMMAND);
    if (is_unwatch)
        hbr_buffer_add(&transaction->unwatch_indexes,
                       hbr_mem(&transaction->reply_count, sizeof transaction->reply_count));
    if (is_unwatch ? transaction->unwatch_indexes.failed
                   : !copy_command(transaction, table, *command))
        return hbr_reply_or_no_memory(NULL);
    transaction->reply_count++;
    transaction->bytes += cost;
    return hbr_reply_new_queued();
}

/* Returns NULL if memory ran out. */
static hbr_watched_key *new_watched_key(const char *table, hbr_bytes key)
{
    const size_t table_size = strlen(table) + 1;
    hbr_watched_key *watched = malloc(sizeof *watched + table_size + key.size);
    if (!watched)
        return NULL;
    char *key_copy = mempcpy(watched->table, table, table_size);
    watched->key = hbr_mem(key.size ? memcpy(key_copy, key.data, key.size) : key_copy, key.size);
    return watched;
}

/* A repeated WATCH is a step too, because only the loop knows whether the first one succeeded. */
static hbr_reply *begin_watch(hbr_session_state *state, const char *table, hbr_step *step)
{
    const hbr_bytes key = get_first_key(&step->command);
    if (state->watched_key ? !is_on_watched_key(state->watched_key, table, &step->command)
                           : !has_only_key(&step->command, key))
        return new_error("ERR a transaction acts on one key, and WATCH names a second key");
    state->has_unsent_watch = false;
    if (!state->watched_key) {
        state->watched_key = new_watched_key(table, key);
        if (!state->watched_key)
            return hbr_reply_or_no_memory(NULL);
        state->watch_id++;
    }
    step->kind = HBR_STEP_WATCH;
    step->command = hbr_command_get_part(&step->command, 0);
    step->watch_id = state->watch_id;
    return NULL;
}

/* Ends the watch, and moves the open transaction, if any, to `step`. */
static void reset_state(hbr_session_state *state, hbr_step *step)
{
    if (state->watched_key) {
        step->kind = HBR_STEP_UNWATCH;
        step->watch_id = state->watch_id;
    }
    if (state->watched_key != state->saved_key)
        free(state->watched_key);
    step->transaction = state->transaction;
    *state = (hbr_session_state){.saved_key = state->saved_key, .watch_id = state->watch_id};
}

/* Returns the reply to EXEC, or NULL if the backend must run the transaction. */
static hbr_reply *prepare_exec(const hbr_session_state *state)
{
    hbr_transaction *transaction = state->transaction;
    const hbr_watched_key *watched = state->watched_key;
    if (transaction->is_aborted)
        return new_error("EXECABORT Transaction discarded because of previous errors.");
    if (state->has_failed_watch || state->has_unsent_watch)
        return new_error("EXECABORT Transaction discarded because WATCH failed.");
    if (transaction->commands.size)
        return NULL;
    if (!watched)
        return hbr_transaction_build_reply(transaction,
                                           hbr_reply_or_no_memory(hbr_reply_new_array(0)));
    /* The backend checks the watch only with a command to run, so add one and drop its reply. */
    const hbr_command probe = {hbr_command_get_spec(HBR_CMD_PTTL), &watched->key, 1};
    return copy_command(transaction, watched->table, probe) ? NULL : hbr_reply_or_no_memory(NULL);
}

static hbr_reply *select_database(hbr_bytes index)
{
    int64_t number;
    if (!hbr_number_parse(index, &number))
        return hbr_reply_new_not_integer_error();
    return number ? new_error("ERR DB index is out of range") : hbr_reply_new_ok();
}

/* If `reply` is an error for `argv`, makes the next EXEC fail where it must. Returns `reply`. */
static hbr_reply *record_error(hbr_session_state *state, hbr_argv argv, hbr_reply *reply)
{
    if (!reply || !hbr_reply_status(reply))
        return reply;
    if (state->transaction)
        state->transaction->is_aborted = true;
    else if (hbr_argv_is_watch(argv))
        state->has_failed_watch = true;
    return reply;
}

static hbr_reply *accept_inside_multi(hbr_session_state *state, const char *table, hbr_argv argv,
                                      hbr_step *step)
{
    hbr_reply *reply;
    switch (step->command.spec->id) {
    case HBR_CMD_MULTI:
        return new_error("ERR MULTI calls can not be nested");
    case HBR_CMD_WATCH:
        return new_error("ERR WATCH inside MULTI is not allowed");
    case HBR_CMD_DISCARD:
        reset_state(state, step);
        return hbr_reply_new_ok();
    case HBR_CMD_EXEC:
        reply = prepare_exec(state);
        reset_state(state, step);
        if (!reply)
            step->kind = HBR_STEP_EXEC;
        return reply;
    default:
        reply = queue_command(state, table, &step->command, hbr_argv_get_cost(argv));
        return record_error(state, argv, reply);
    }
}

static hbr_reply *accept_outside_multi(hbr_session_state *state, const char *table, hbr_argv argv,
                                       hbr_step *step)
{
    switch (step->command.spec->id) {
    case HBR_CMD_MULTI:
        state->transaction = calloc(1, sizeof *state->transaction);
        return hbr_reply_or_no_memory(state->transaction ? hbr_reply_new_ok() : NULL);
    case HBR_CMD_WATCH:
        return record_error(state, argv, begin_watch(state, table, step));
    case HBR_CMD_UNWATCH:
        reset_state(state, step);
        return hbr_reply_new_ok();
    case HBR_CMD_DISCARD:
        return new_error("ERR DISCARD without MULTI");
    case HBR_CMD_EXEC:
        return new_error("ERR EXEC without MULTI");
    case HBR_CMD_SELECT:
        return select_database(step->command.args[0]);
    default:
        step->kind = HBR_STEP_COMMAND;
        return NULL;
    }
}

hbr_reply *hbr_session_state_accept(hbr_session_state *state, const char *table,
                                    const hbr_command_input *input, hbr_step *step)
{
    const hbr_argv argv = input->argv;
    hbr_error error;
    *step = (hbr_step){0};
    if (input->error || hbr_argv_validate(argv, &error))
        return record_error(state, argv,
                            hbr_reply_new_failure(input->error ? input->error : &error));
    hbr_reply *invalid = hbr_command_parse(&step->command, argv.count, argv.items);
    if (!invalid)
        return state->transaction ? accept_inside_multi(state, table, argv, step)
                                  : accept_outside_multi(state, table, argv, step);
    if (!step->command.spec || step->command.spec->id != HBR_CMD_EXEC)
        return record_error(state, argv, invalid);
    hbr_reply_free(invalid);
    reset_state(state, step);
    return new_error("EXECABORT Transaction discarded because of: "
                     "wrong number of arguments for 'exec' command");
}

void hbr_session_state_release(hbr_session_state *state)
{
    hbr_transaction_free(state->transaction);
    free(state->watched_key);
    *state = (hbr_session_state){0};
}

void hbr_savepoint_init(hbr_savepoint *savepoint, hbr_session_state *state)
{
    hbr_transaction *transaction = state->transaction;
    state->saved_key = state->watched_key;
    *savepoint = (hbr_savepoint){.state = *state};
    if (!transaction)
        return;
    /* The command that aborted it can no longer be undone. */
    if (transaction->is_aborted)
        release_commands(transaction);
    savepoint->commands_size = transaction->commands.size;
    savepoint->unwatch_indexes_size = transaction->unwatch_indexes.size;
    savepoint->reply_count = transaction->reply_count;
    savepoint->bytes = transaction->bytes;
    savepoint->is_aborted = transaction->is_aborted;
}

void hbr_savepoint_restore(const hbr_savepoint *savepoint, hbr_session_state *state)
{
    hbr_transaction *transaction = savepoint->state.transaction;
    if (state->transaction != transaction)
        hbr_transaction_free(state->transaction);
    if (state->watched_key != savepoint->state.watched_key)
        free(state->watched_key);
    *state = savepoint->state;
    if (!transaction) {
        state->has_unsent_watch |= savepoint->has_watch_command;
        return;
    }
    transaction->commands.size = savepoint->commands_size;
    transaction->unwatch_indexes.size = savepoint->unwatch_indexes_size;
    transaction->reply_count = savepoint->reply_count;
    transaction->bytes = savepoint->bytes;
    transaction->is_aborted = savepoint->is_aborted;
}
