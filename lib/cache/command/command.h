/* The command table, and pure evaluation: a key's state and a command give a reply and a state. */
#ifndef HBR_CACHE_COMMAND_COMMAND_H
#define HBR_CACHE_COMMAND_COMMAND_H

#include "cache/core/backend.h"
#include "cache/core/key.h"
#include "cache/core/read_plan.h"
#include "cache/core/reply.h"

#include <hbrest/cache.h>

typedef struct hbr_command_spec hbr_command_spec;

/* A command and its arguments, which exclude its name. */
typedef struct hbr_command {
    const hbr_command_spec *spec;
    const hbr_bytes *args;
    size_t count;
} hbr_command;

typedef struct hbr_eval_env {
    int64_t now_ms;     /* Unix milliseconds. */
    int64_t max_ttl_ms; /* The table's maximum in milliseconds, or 0 for none. */
} hbr_eval_env;

/* HBR_CMD_GET and so on, for each row of commands.def. */
typedef enum hbr_command_id {
    HBR_CMD_INTERNAL, /* A backend's own command, which is not in the table. */
#define KEY_COMMAND(name, ...) HBR_CMD_##name,
#define KEYLESS_COMMAND(name, ...) HBR_CMD_##name,
#include "cache/command/commands.def"
#undef KEY_COMMAND
#undef KEYLESS_COMMAND
} hbr_command_id;

typedef enum hbr_scope {
    HBR_SCOPE_KEY,       /* It acts on the keys that its spec's `keys` selects. */
    HBR_SCOPE_TABLE,     /* Each backend implements it: SCAN, KEYS, DBSIZE, FLUSHDB, PING, INFO. */
    HBR_SCOPE_CONNECTION /* The session implements it: MULTI, EXEC, DISCARD, UNWATCH, SELECT. */
} hbr_scope;

/* The arguments at `first`, `first + step` and so on up to `last`. All zeros selects none. */
typedef struct hbr_arg_range {
    int first;
    int last; /* -1 for the command's last argument. */
    int step;
} hbr_arg_range;

/* How the replies for each key of a command become its reply. */
typedef enum hbr_merge {
    HBR_MERGE_NONE, /* It has one key. */
    HBR_MERGE_SUM,
    HBR_MERGE_ARRAY,
    HBR_MERGE_ALL_OK
} hbr_merge;

typedef enum hbr_command_flag {
    HBR_FLAG_WRITES = 1 << 0,
    HBR_FLAG_WHOLE_TABLE = 1 << 1,
    HBR_FLAG_LOOKUP = 1 << 2,       /* Its reply counts as a hit or a miss for each key. */
    HBR_FLAG_CHECKS_TYPE = 1 << 3,  /* Its `eval` gives WRONGTYPE itself, after other checks. */
    HBR_FLAG_BLIND = 1 << 4,        /* See hbr_command_is_blind. */
    HBR_FLAG_CONDITIONAL = 1 << 5,  /* Its reply is 0 if it did not act. */
    HBR_FLAG_SET_OPTIONS = 1 << 6,  /* Its options say whether it is blind or conditional. */
    HBR_FLAG_MILLISECONDS = 1 << 7, /* Its time is not in seconds. */
    HBR_FLAG_UNIX_TIME = 1 << 8,    /* Its time counts from 1970, not from now. */
    HBR_FLAG_NEGATES = 1 << 9,      /* It subtracts its argument. */
    HBR_FLAG_NAMES = 1 << 10,       /* It lists the names of fields. */
    HBR_FLAG_VALUES = 1 << 11,      /* It lists their values. */
    HBR_FLAG_ADOPTS = 1 << 12,      /* It adopts a row without a header as a key of its `type`. */
    HBR_FLAG_PAGED = 1 << 13        /* It takes a cursor, and may read a page of the columns. */
} hbr_command_flag;

/*
 * Adds to `plan` the columns that `command` needs. `loaded` is NULL before the first read, and then
 * the key as the plan so far has read it. The plan is read again until no call adds to it.
 */
typedef void hbr_plan_fn(const hbr_command *command, const hbr_key *loaded, hbr_read_plan *plan);

/* Gets a key that is alive or absent, and makes all its checks before its first change. */
typedef hbr_reply *hbr_eval_fn(hbr_key *key, const hbr_command *command, const hbr_eval_env *env);

struct hbr_command_spec {
    hbr_command_info info;
    size_t name_size;
    hbr_command_id id;
    int arity; /* As Redis counts it: with the name, and negative for "at least". */
    hbr_scope scope;
    unsigned flags;
    hbr_key_type type; /* A key of another type is WRONGTYPE. HBR_KEY_NONE accepts any. */
    hbr_arg_range keys, fields;
    hbr_merge merge;
    hbr_plan_fn *plan_read; /* NULL if the header is enough. */
    hbr_eval_fn *eval;
};

/* The row of the command table for `name` in any letter case, or NULL. */
const hbr_command_spec *hbr_command_lookup(hbr_bytes name);

/* The row for `id`, which is not HBR_CMD_INTERNAL. */
const hbr_command_spec *hbr_command_get_spec(hbr_command_id id);

static inline bool hbr_command_has_flag(const hbr_command *command, hbr_command_flag flag)
{
    return (command->spec->flags & (unsigned)flag) != 0;
}

/* Whether `args[index]` of a command with `spec` is a key. */
static inline bool hbr_command_is_key_arg(const hbr_command_spec *spec, size_t index)
{
    const hbr_arg_range keys = spec->keys;
    return keys.step && index >= (size_t)keys.first &&
           (keys.last < 0 || index <= (size_t)keys.last) &&
           (index - (size_t)keys.first) % (size_t)keys.step == 0;
}

static inline bool hbr_job_is_write(const hbr_job *job)
{
    bool writes = false;
    for (size_t i = 0; i < job->count && !writes; i++)
        writes = job->commands[i].spec->info.writes;
    return writes;
}

/*
 * Looks up `argv[0]`, and checks the arity and the size limits. `command` borrows `argv`. Returns
 * NULL on success, or the error reply.
 */
hbr_reply *hbr_command_parse(hbr_command *command, size_t argc, const hbr_bytes *argv);

/*
 * A command on keys splits into one part for each key, which is the part's `args[0]`. Other
 * commands have no parts. An MSET that lacks a value is a single part, which evaluates to the
 * error.
 */
size_t hbr_command_count_parts(const hbr_command *command);
hbr_command hbr_command_get_part(const hbr_command *command, size_t index);

/*
 * Merges `parts`, which it takes ownership of, into the command's reply. If a part failed, so does
 * the command, as HBR_UNKNOWN if another part may have written. Never NULL.
 */
hbr_reply *hbr_command_merge_replies(const hbr_command *command, hbr_reply **parts, size_t count);

/*
 * Takes ownership of `reply`, from any backend, and returns it marked for
 * hbr_reply_condition_failed if it says that `command` did not act. Allocates nothing.
 */
hbr_reply *hbr_command_mark_condition_failed(const hbr_command *command, hbr_reply *reply);

/* The number of complete steps of `range` in a command's arguments. */
static inline size_t hbr_command_count_args(const hbr_command *command, hbr_arg_range range)
{
    const size_t end = range.last < 0 ? command->count : (size_t)range.last + 1;
    return range.step ? (end - (size_t)range.first) / (size_t)range.step : 0;
}

static inline size_t hbr_command_count_fields(const hbr_command *command)
{
    return hbr_command_count_args(command, command->spec->fields);
}

static inline hbr_bytes hbr_command_get_field(const hbr_command *command, size_t index)
{
    const hbr_arg_range fields = command->spec->fields;
    return command->args[(size_t)fields.first + index * (size_t)fields.step];
}

/*
 * Whether the reply and effect of `part` never depend on the key's state: a SET without NX, XX,
 * IFEQ, GET or KEEPTTL, and SETEX, PSETEX and MSET. An invalid one changes nothing.
 */
bool hbr_command_is_blind(const hbr_command *part);

/*
 * Applies `part` to `key`, after expiring the key if it is due. A command that replies with an
 * error changes nothing. Returns NULL if memory ran out, and then `key` must be discarded.
 */
hbr_reply *hbr_eval(hbr_key *key, const hbr_command *part, const hbr_eval_env *env);

/* The same for a command of a transaction, which may name the key many times, as MGET k k does. */
hbr_reply *hbr_eval_all_parts(hbr_key *key, const hbr_command *command, const hbr_eval_env *env);

#endif
