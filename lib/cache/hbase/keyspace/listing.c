/*
 * SCAN, KEYS and DBSIZE. Keys come in the order of their rows. A cursor holds a row key, because an
 * escaped key does not sort where its own bytes would.
 */
#include "cache/command/cursor.h"
#include "cache/command/glob.h"
#include "cache/hbase/keyspace/table_command.h"

/* A SCAN with MATCH may read this many rows beyond its COUNT, since a request costs more. */
enum {
    MAX_EXTRA_ROWS = 1000
};

typedef struct listing_state {
    hbr_table_command base;
    hbr_scan_args args;
    uint64_t key_count, max_keys, row_count, max_rows;
    hbr_buffer replies; /* An array of `hbr_reply *`, one for each key. DBSIZE leaves it empty. */
} listing_state;

/* Empties `replies` into an array reply. Returns NULL, after freeing them, if memory ran out. */
static hbr_reply *take_keys(listing_state *state)
{
    hbr_reply **replies = (hbr_reply **)(void *)state->replies.data;
    const size_t count = state->replies.size / sizeof(hbr_reply *);
    hbr_reply *array = hbr_reply_new_array(count);
    for (size_t i = 0; i < count; i++) {
        if (array)
            hbr_reply_set(array, i, replies[i]);
        else
            hbr_reply_free(replies[i]);
    }
    hbr_buffer_release(&state->replies);
    return array;
}

/* `next_row` is the first row that was not examined, or NULL at the end of the range. */
static void finish_listing(hbr_op *op, const hbr_bytes *next_row)
{
    listing_state *state = op->state;
    const hbr_command_id id = state->base.command->spec->id;
    hbr_reply *reply =
        id == HBR_CMD_DBSIZE ? hbr_reply_new_integer((int64_t)state->key_count) : take_keys(state);
    hbr_table_command_finish(op,
                             id == HBR_CMD_SCAN ? hbr_reply_new_scan_page(next_row, reply) : reply);
}

/* Returns false if memory ran out. */
static bool add_row(listing_state *state, const hbr_row *row)
{
    hbr_bytes key;
    state->row_count++;
    if (!hbr_table_command_get_key(&state->base, row, &key) ||
        !hbr_glob_match(state->args.pattern, key))
        return true;
    state->key_count++;
    if (state->base.command->spec->id == HBR_CMD_DBSIZE)
        return true;
    const bool has_capacity = hbr_buffer_reserve(&state->replies, sizeof(hbr_reply *)) != NULL;
    hbr_reply *reply = has_capacity ? hbr_reply_new_string(key) : NULL;
    if (reply)
        hbr_buffer_add(&state->replies, hbr_mem((const void *)&reply, sizeof(hbr_reply *)));
    return reply != NULL;
}

static void handle_page(hbr_op *op, const hbr_row *rows, size_t row_count)
{
    listing_state *state = op->state;
    for (size_t i = 0; i < row_count; i++) {
        if (state->key_count == state->max_keys || state->row_count == state->max_rows) {
            finish_listing(op, &rows[i].key);
            return;
        }
        if (!add_row(state, &rows[i])) {
            hbr_table_command_finish(op, NULL);
            return;
        }
    }
    if (row_count)
        hbr_row_iterator_fetch(&state->base.iterator);
    else
        finish_listing(op, NULL);
}

/* Returns the common prefix of the row keys of all keys that match `pattern`. */
static hbr_bytes get_row_prefix(hbr_arena *arena, hbr_bytes pattern)
{
    /* A part of the escape, such as `_h`, is also a prefix of the escaped keys. */
    const hbr_bytes prefix = hbr_glob_get_prefix(arena, pattern);
    return hbr_is_reserved(prefix) ? hbr_arena_join(arena, hbr_str(HBR_ESCAPE), prefix) : prefix;
}

static void handle_table(hbr_op *op)
{
    listing_state *state = op->state;
    hbr_table_command *base = &state->base;
    const hbr_bytes pattern = state->args.pattern, prefix = get_row_prefix(&op->arena, pattern);
    base->handle_page = handle_page;
    base->row_prefix = prefix;
    base->start_row = state->args.from;
    state->max_keys = state->max_rows = UINT64_MAX;
    if (base->command->spec->id == HBR_CMD_SCAN) {
        /* Every key in the range of a plain prefix matches, so COUNT rows fill a page. */
        const bool is_plain_prefix =
            pattern.size == prefix.size + 1 && pattern.data[prefix.size] == '*';
        state->max_keys = state->args.count;
        state->max_rows = state->max_keys + (is_plain_prefix ? 0 : MAX_EXTRA_ROWS);
        base->row_limit = (int64_t)state->max_rows + 1;
    }
    if (state->args.type)
        (void)hbr_type_find(*state->args.type, &base->type);
    if (prefix.size > HBR_MAX_ROW_BYTES || (state->args.type && base->type == HBR_KEY_NONE))
        finish_listing(op, NULL);
    else
        hbr_table_command_scan_keys(op);
}

static void start_listing(hbr_op *op)
{
    listing_state *state = op->state;
    const hbr_command *command = state->base.command;
    hbr_reply *error = NULL;
    if (command->spec->id == HBR_CMD_SCAN)
        error = hbr_scan_args_parse(&state->args, command, &op->arena);
    else
        state->args.pattern = command->count ? command->args[0] : hbr_str("*");
    if (error)
        hbr_table_command_finish(op, error);
    else
        hbr_table_command_load(op, handle_table);
}

static void stop_listing(hbr_op *op)
{
    listing_state *state = op->state;
    hbr_row_iterator_close(&state->base.iterator);
    if (state->replies.data)
        hbr_reply_free(take_keys(state));
}

const hbr_op_kind hbr_listing_kind = {.name = "key listing",
                                      .state_size = sizeof(listing_state),
                                      .start = start_listing,
                                      .stop = stop_listing};
