/* Expiry times, and the commands that set and report them. */
#include "cache/command/expiry.h"

#include "cache/command/errors.h"
#include "cache/command/evaluators.h"
#include "cache/command/number.h"

enum {
    NX = 1 << 0,
    XX = 1 << 1,
    GT = 1 << 2,
    LT = 1 << 3
};

hbr_reply *hbr_expiry_parse(int64_t *expire_at, hbr_bytes time, unsigned flags,
                            const hbr_command *command, const hbr_eval_env *env)
{
    int64_t time_ms = 0;
    if (!hbr_number_parse(time, &time_ms))
        return hbr_reply_new_not_integer_error();
    if ((time_ms <= 0 && command->spec->eval != hbr_eval_expire) ||
        __builtin_mul_overflow(time_ms, flags & HBR_FLAG_MILLISECONDS ? 1 : 1000, &time_ms) ||
        __builtin_add_overflow(time_ms, flags & HBR_FLAG_UNIX_TIME ? 0 : env->now_ms, &time_ms))
        return hbr_reply_new_expire_time_error(command);
    if (env->max_ttl_ms && time_ms > env->now_ms && time_ms - env->now_ms > env->max_ttl_ms)
        return hbr_reply_new_max_ttl_error(env);
    *expire_at = hbr_min(time_ms, HBR_NO_EXPIRY - 1);
    return NULL;
}

void hbr_expiry_apply(hbr_key *key, int64_t expire_at, const hbr_eval_env *env)
{
    if (expire_at <= env->now_ms)
        hbr_key_remove(key);
    else
        hbr_key_set_expiry(key, expire_at);
}

static unsigned parse_condition(hbr_bytes option)
{
    static const char *const names[] = {"NX", "XX", "GT", "LT"};
    for (unsigned i = 0; i < HBR_COUNT(names); i++) {
        if (hbr_bytes_equal_ignore_case(option, names[i]))
            return 1U << i;
    }
    return 0;
}

/* Redis quotes `option` up to a NUL byte, and trims line ends off its message. */
static hbr_reply *new_unsupported_option_error(hbr_bytes option)
{
    size_t size = option.size ? strnlen(option.data, option.size) : 0;
    while (size && (option.data[size - 1] == '\r' || option.data[size - 1] == '\n'))
        size--;
    return hbr_reply_new_error("ERR Unsupported option %.*s", (int)size, size ? option.data : "");
}

static bool are_conditions_met(unsigned conditions, int64_t old_expiry, int64_t new_expiry)
{
    return !((conditions & NX && old_expiry != HBR_NO_EXPIRY) ||
             (conditions & XX && old_expiry == HBR_NO_EXPIRY) ||
             (conditions & GT && new_expiry <= old_expiry) ||
             (conditions & LT && new_expiry >= old_expiry));
}

hbr_reply *hbr_eval_expire(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    unsigned conditions = 0;
    for (size_t i = 2; i < command->count; i++) {
        const unsigned condition = parse_condition(command->args[i]);
        if (!condition)
            return new_unsupported_option_error(command->args[i]);
        conditions |= condition;
    }
    if (conditions & NX && conditions != NX)
        return hbr_reply_new_error(
            "ERR NX and XX, GT or LT options at the same time are not compatible");
    if (conditions & GT && conditions & LT)
        return hbr_reply_new_error("ERR GT and LT options at the same time are not compatible");

    int64_t expire_at = 0;
    hbr_reply *error =
        hbr_expiry_parse(&expire_at, command->args[1], command->spec->flags, command, env);
    if (error)
        return error;
    const bool applies =
        key->type != HBR_KEY_NONE && are_conditions_met(conditions, key->expire_at, expire_at);
    if (applies)
        hbr_expiry_apply(key, expire_at, env);
    return hbr_reply_new_integer(applies);
}

hbr_reply *hbr_eval_persist(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    (void)command;
    if (env->max_ttl_ms)
        return hbr_reply_new_max_ttl_error(env);
    const bool applies = key->expire_at != HBR_NO_EXPIRY;
    if (applies)
        hbr_key_set_expiry(key, HBR_NO_EXPIRY);
    return hbr_reply_new_integer(applies);
}

hbr_reply *hbr_eval_ttl(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    if (key->expire_at == HBR_NO_EXPIRY)
        return hbr_reply_new_integer(key->type == HBR_KEY_NONE ? -2 : -1);
    const int64_t time =
        key->expire_at - (hbr_command_has_flag(command, HBR_FLAG_UNIX_TIME) ? 0 : env->now_ms);
    if (hbr_command_has_flag(command, HBR_FLAG_MILLISECONDS))
        return hbr_reply_new_integer(time);
    return hbr_reply_new_integer(time / 1000 + (time % 1000 >= 500));
}
