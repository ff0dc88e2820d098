#include "model.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    COUNTER_FIELD = FIELD_COUNT - 1,
    /* Expiry times are whole milliseconds of a sampled clock. */
    CLOCK_TOLERANCE_MS = 5,
    NS_PER_MS = 1000 * 1000
};

/* K is the key, $ the token, ? the expected token, and 1 and 2 the fields. */
static const char *const templates[] = {
    [GET] = "get K",
    [HGET] = "hget K 1",
    [HGETALL] = "hgetall K",
    [HLEN] = "hlen K",
    [SET] = "set K $",
    [SETNX] = "setnx K $",
    [SET_IFEQ] = "set K $ ifeq ?",
    [GETSET] = "getset K $",
    [GETDEL] = "getdel K",
    [APPEND] = "append K $",
    [INCR] = "incr K",
    [DEL] = "del K",
    [HSET] = "hset K 1 $ 2 $",
    [HSETNX] = "hsetnx K 1 $",
    [HDEL] = "hdel K 1 2",
    [HINCRBY] = "hincrby K d 7",
    [REPLACE] = "del K;hset K 1 $",
    [PSETEX] = "psetex K 30 $",
    [PEXPIRE] = "pexpire K 30",
};
_Static_assert(TTL_MS == 30, "the templates contain the TTL");

static const char *const field_names[FIELD_COUNT] = {"a", "b", "c", "d"};

bool verb_takes_token(enum verb verb)
{
    return strchr(templates[verb], '$');
}

bool verb_takes_field(enum verb verb)
{
    return strchr(templates[verb], '1');
}

/* Only HDEL reaches the counter. */
static unsigned get_second_field(const struct command *command)
{
    return (command->field + 1) % (command->verb == HDEL ? FIELD_COUNT : COUNTER_FIELD);
}

static void append_text(char text[TEXT_SIZE], const char *suffix)
{
    const size_t size = strlen(text);
    memcpy(text + size, suffix, strnlen(suffix, TEXT_SIZE - 1 - size));
}

void format_command(char text[TEXT_SIZE], const struct command *command, const char *key)
{
    static const char placeholders[] = "K$?12";
    const char *const parts[] = {key, command->token, command->expected,
                                 field_names[command->field],
                                 field_names[get_second_field(command)]};
    memset(text, 0, TEXT_SIZE);
    for (const char *next = templates[command->verb]; *next; next++) {
        const char *placeholder = strchr(placeholders, *next);
        append_text(text,
                    placeholder ? parts[placeholder - placeholders] : (const char[]){*next, '\0'});
    }
}

static void append_number(char text[TEXT_SIZE], long number)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%ld", number);
    append_text(text, digits);
}

static long count_fields(const struct state *state)
{
    long count = 0;
    for (unsigned i = 0; i < FIELD_COUNT; i++)
        count += state->fields[i][0] != '\0';
    return count;
}

static void set_string(struct state *state, const char *value)
{
    *state = (struct state){0};
    append_text(state->string, value);
}

/* Returns whether the field existed. An empty `value` removes it. */
static bool set_field(struct state *state, unsigned field, const char *value)
{
    const bool existed = state->fields[field][0];
    memset(state->fields[field], 0, TOKEN_SIZE);
    memcpy(state->fields[field], value, strnlen(value, TOKEN_SIZE - 1));
    return existed;
}

static void increment_string(struct state *state, char *reply)
{
    char *end = NULL;
    const long number = strtol(state->string, &end, 10);
    if (*end) {
        append_text(reply, "ERR");
    } else {
        const struct interval expiry = state->expiry;
        append_number(reply, number + 1);
        set_string(state, reply);
        state->expiry = expiry;
    }
}

static void apply_to_string(struct state *state, const struct command *command, char *reply)
{
    if (command->verb == INCR) {
        increment_string(state, reply);
    } else if (command->verb == APPEND) {
        append_text(state->string, command->token);
        append_number(reply, (long)strlen(state->string));
    } else if (command->verb == SET_IFEQ) {
        const bool equal = *state->string && strcmp(state->string, command->expected) == 0;
        append_text(reply, equal ? "OK" : "nil");
        if (equal)
            set_string(state, command->token);
    } else {
        append_text(reply, *state->string ? state->string : "nil");
        if (command->verb != GET)
            set_string(state, command->verb == GETSET ? command->token : "");
    }
}

static void list_fields(const struct state *state, char *reply)
{
    for (unsigned i = 0; i < FIELD_COUNT; i++) {
        const char *const parts[] = {field_names[i], " ", state->fields[i], " "};
        for (unsigned j = 0; *state->fields[i] && j < 4; j++)
            append_text(reply, parts[j]);
    }
}

static void apply_to_hash(struct state *state, const struct command *command, char *reply)
{
    const char *first = state->fields[command->field];
    if (command->verb == HGET) {
        append_text(reply, *first ? first : "nil");
    } else if (command->verb == HGETALL) {
        list_fields(state, reply);
    } else if (command->verb == HLEN) {
        append_number(reply, count_fields(state));
    } else if (command->verb == HSETNX) {
        append_number(reply, !*first && !set_field(state, command->field, command->token));
    } else if (command->verb == HINCRBY) {
        append_number(reply, strtol(state->fields[COUNTER_FIELD], NULL, 10) + 7);
        set_field(state, COUNTER_FIELD, reply);
    } else {
        const char *value = command->verb == HSET ? command->token : "";
        long existing_count = set_field(state, command->field, value);
        existing_count += set_field(state, get_second_field(command), value);
        append_number(reply, command->verb == HSET ? 2 - existing_count : existing_count);
    }
}

static struct interval get_expiry(struct interval when)
{
    const int64_t max_ttl = (TTL_MS + CLOCK_TOLERANCE_MS) * (int64_t)NS_PER_MS;
    return (struct interval){when.start + (TTL_MS - CLOCK_TOLERANCE_MS) * (int64_t)NS_PER_MS,
                             when.end == INT64_MAX ? INT64_MAX : when.end + max_ttl};
}

static void apply_command(struct state *state, const struct command *command, struct interval when,
                          char *reply)
{
    const bool is_hash = count_fields(state), exists = is_hash || *state->string;
    const bool is_hash_command = templates[command->verb][0] == 'h';
    if (command->verb == PSETEX || command->verb == PEXPIRE) {
        append_text(reply, command->verb == PSETEX ? "OK" : exists ? "1" : "0");
        if (command->verb == PSETEX)
            set_string(state, command->token);
        state->expiry = get_expiry(when);
    } else if (command->verb == SET || command->verb == SETNX) {
        append_text(reply, command->verb == SET ? "OK" : exists ? "0" : "1");
        if (command->verb == SET || !exists)
            set_string(state, command->token);
    } else if (command->verb == DEL || command->verb == REPLACE) {
        append_number(reply, exists);
        *state = (struct state){0};
        if (command->verb == REPLACE && !set_field(state, command->field, command->token))
            append_text(reply, " 1 ");
    } else if (exists && is_hash != is_hash_command) {
        append_text(reply, "WRONGTYPE");
    } else {
        (is_hash_command ? apply_to_hash : apply_to_string)(state, command, reply);
    }
}

bool model_apply(struct state *state, const struct command *command, struct interval when,
                 bool expires, char reply[TEXT_SIZE])
{
    const bool has_ttl = state->expiry.start != 0;
    if (expires ? !has_ttl || when.end < state->expiry.start
                : has_ttl && when.start > state->expiry.end)
        return false;
    if (expires)
        *state = (struct state){0};
    memset(reply, 0, TEXT_SIZE);
    apply_command(state, command, when, reply);
    if (!*state->string && !count_fields(state))
        *state = (struct state){0};
    return true;
}
