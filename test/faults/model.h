/* A reference model of the commands on one key, independent of the library. */
#ifndef TEST_FAULTS_MODEL_H
#define TEST_FAULTS_MODEL_H

#include <stdbool.h>
#include <stdint.h>

enum {
    TOKEN_SIZE = 12,
    TEXT_SIZE = 160,
    /* Fields a to c take tokens, and the last is a counter. */
    FIELD_COUNT = 4,
    TTL_MS = 30
};

enum verb {
    GET,
    HGET,
    HGETALL,
    HLEN,
    SET,
    SETNX,
    SET_IFEQ,
    GETSET,
    GETDEL,
    APPEND,
    INCR,
    DEL,
    HSET, /* of two fields */
    HSETNX,
    HDEL, /* of two fields */
    HINCRBY,
    REPLACE, /* DEL and HSET in one transaction */
    PSETEX,  /* with a TTL of TTL_MS */
    PEXPIRE, /* with a TTL of TTL_MS */
    VERB_COUNT
};

struct command {
    enum verb verb;
    unsigned field;            /* below FIELDS - 1, for a verb that takes one */
    char token[TOKEN_SIZE];    /* the written value; unique, and of a fixed length */
    char expected[TOKEN_SIZE]; /* for SET_IFEQ: a token from an earlier reply */
};

/* A range of times in nanoseconds, both ends included. */
struct interval {
    int64_t start, end;
};

/* All zeros is an absent key, and equal states have equal bytes. No value is empty. */
struct state {
    char string[TEXT_SIZE];
    char fields[FIELD_COUNT][TOKEN_SIZE];
    struct interval expiry; /* The key expires within this interval. Zero if it has no TTL. */
};

static inline bool verb_writes(enum verb verb)
{
    return verb >= SET;
}

bool verb_takes_token(enum verb verb);
bool verb_takes_field(enum verb verb);

/* Formats `command` in Redis's syntax. A semicolon separates the commands of a transaction. */
void format_command(char text[TEXT_SIZE], const struct command *command, const char *key);

/*
 * Applies a command that ran at some time in `when`, after expiring the key if `expires`. Returns
 * false if the key's TTL contradicts `expires`. The reply is a string, a number, "nil", "OK", an
 * error's first word, or an array's elements, each with a space after it.
 */
bool model_apply(struct state *state, const struct command *command, struct interval when,
                 bool expires, char reply[TEXT_SIZE]);

#endif
