/* Declares the functions that commands.def names. */
#ifndef HBR_CACHE_COMMAND_EVALUATORS_H
#define HBR_CACHE_COMMAND_EVALUATORS_H

#include "cache/command/command.h"

#define HEADER
#define PLAN(function) hbr_plan_fn hbr_plan_##function;
#define FIELDS(first, last, step) PLAN(fields)
#define KEY_COMMAND(name, arity, group, type, keys, reads, flags, function, usage, help) \
    reads hbr_eval_fn hbr_eval_##function;
#define KEYLESS_COMMAND(...)
#include "cache/command/commands.def"
#undef HEADER
#undef PLAN
#undef FIELDS
#undef KEY_COMMAND
#undef KEYLESS_COMMAND

/* Whether `key` exists with a type other than `type`. */
static inline bool hbr_key_has_other_type(const hbr_key *key, hbr_key_type type)
{
    return key->type != HBR_KEY_NONE && key->type != type;
}

#endif
