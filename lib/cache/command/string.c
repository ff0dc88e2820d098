/* The commands on strings. */
#include "cache/command/counter.h"
#include "cache/command/errors.h"
#include "cache/command/evaluators.h"
#include "cache/command/expiry.h"
#include "cache/command/number.h"
#include "cache/command/set_options.h"

/* Makes `key` a string, keeping its expiry. */
static void set_value(hbr_key *key, hbr_bytes value)
{
    hbr_key_reset(key, HBR_KEY_STRING);
    key->value = value;
    key->change_count++;
}

/*
 * Overwrites part of a string or an absent key, padding it with zeros up to `offset`. It works in
 * place, so that many small writes to a large value do not each copy it.
 */
static void write_value(hbr_key *key, size_t offset, hbr_bytes bytes)
{
    hbr_buffer *edited = &key->edited;
    if (!edited->data || key->value.data != edited->data) {
        hbr_buffer_clear(edited);
        hbr_buffer_add(edited, key->value);
    }
    const size_t end = offset + bytes.size;
    const size_t growth = end > edited->size ? end - edited->size : 0;
    char *added = hbr_buffer_reserve(edited, growth);
    if (!added) {
        key->arena.failed = true;
        return;
    }
    memset(added, 0, growth);
    edited->size += growth;
    if (bytes.size)
        memcpy(edited->data + offset, bytes.data, bytes.size);
    set_value(key, hbr_buffer_get_bytes(edited));
}

hbr_reply *hbr_eval_get(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    (void)command, (void)env;
    return key->type == HBR_KEY_STRING ? hbr_reply_new_string(key->value) : hbr_reply_new_nil();
}

hbr_reply *hbr_eval_strlen(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    (void)command, (void)env;
    return hbr_reply_new_integer((int64_t)key->value.size);
}

static int64_t resolve_offset(int64_t offset, int64_t size)
{
    return offset < 0 ? hbr_max(size + offset, 0) : offset;
}

hbr_reply *hbr_eval_getrange(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    (void)env;
    int64_t start = 0;
    int64_t end = 0;
    if (!hbr_number_parse(command->args[1], &start) || !hbr_number_parse(command->args[2], &end))
        return hbr_reply_new_not_integer_error();
    if (hbr_key_has_other_type(key, HBR_KEY_STRING))
        return hbr_reply_new_wrong_type_error();
    const int64_t size = (int64_t)key->value.size;
    const int64_t first = resolve_offset(start, size);
    const int64_t last = hbr_min(resolve_offset(end, size), size - 1);
    if (first > last || (start < 0 && start > end))
        return hbr_reply_new_string(hbr_str(""));
    return hbr_reply_new_string(hbr_mem(key->value.data + first, (size_t)(last - first + 1)));
}

static hbr_reply *write_range(hbr_key *key, uint64_t offset, hbr_bytes bytes)
{
    if (offset + bytes.size > HBR_MAX_VALUE)
        return hbr_reply_new_too_large_error("value", offset + bytes.size, HBR_MAX_VALUE);
    write_value(key, (size_t)offset, bytes);
    return hbr_reply_new_integer((int64_t)key->value.size);
}

hbr_reply *hbr_eval_append(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    (void)env;
    return write_range(key, key->value.size, command->args[1]);
}

hbr_reply *hbr_eval_setrange(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    int64_t offset = 0;
    if (!hbr_number_parse(command->args[1], &offset))
        return hbr_reply_new_not_integer_error();
    if (offset < 0)
        return hbr_reply_new_error("ERR offset is out of range");
    if (hbr_key_has_other_type(key, HBR_KEY_STRING))
        return hbr_reply_new_wrong_type_error();
    if (!command->args[2].size)
        return hbr_eval_strlen(key, command, env);
    return write_range(key, (uint64_t)offset, command->args[2]);
}

/* Consumes EX, PX, EXAT or PXAT at `*index` with its argument. Only the same one may repeat. */
static bool parse_time_option(hbr_set_options *options, const hbr_command *command, size_t *index)
{
    static const struct {
        const char *name;
        unsigned flags;
    } forms[] = {{"EX", 0},
                 {"PX", HBR_FLAG_MILLISECONDS},
                 {"EXAT", HBR_FLAG_UNIX_TIME},
                 {"PXAT", HBR_FLAG_UNIX_TIME | HBR_FLAG_MILLISECONDS}};
    for (size_t i = 0; i < HBR_COUNT(forms) && *index + 1 < command->count; i++) {
        if (hbr_bytes_equal_ignore_case(command->args[*index], forms[i].name) &&
            (!options->time || options->time_flags == forms[i].flags)) {
            options->time = &command->args[++*index];
            options->time_flags = forms[i].flags;
            return true;
        }
    }
    return false;
}

static bool parse_condition_option(hbr_set_options *options, const hbr_command *command,
                                   size_t *index)
{
    const hbr_set_condition previous = options->condition;
    const hbr_bytes option = command->args[*index];
    if (hbr_bytes_equal_ignore_case(option, "NX")) {
        options->condition = HBR_SET_IF_ABSENT;
    } else if (hbr_bytes_equal_ignore_case(option, "XX")) {
        options->condition = HBR_SET_IF_PRESENT;
    } else if (hbr_bytes_equal_ignore_case(option, "IFEQ") && !options->expected &&
               *index + 1 < command->count) {
        options->condition = HBR_SET_IF_EQUAL;
        options->expected = &command->args[++*index];
    } else {
        return false;
    }
    return previous == HBR_SET_ALWAYS || previous == options->condition;
}

bool hbr_set_options_parse(hbr_set_options *options, const hbr_command *command)
{
    *options = (hbr_set_options){0};
    for (size_t index = 2; index < command->count; index++) {
        if (hbr_bytes_equal_ignore_case(command->args[index], "GET"))
            options->get = true;
        else if (hbr_bytes_equal_ignore_case(command->args[index], "KEEPTTL"))
            options->keep_ttl = true;
        else if (!parse_time_option(options, command, &index) &&
                 !parse_condition_option(options, command, &index))
            return false;
    }
    return !(options->keep_ttl && options->time);
}

static bool is_condition_met(const hbr_key *key, const hbr_set_options *options)
{
    if (options->condition == HBR_SET_ALWAYS)
        return true;
    if (key->type == HBR_KEY_NONE)
        return options->condition == HBR_SET_IF_ABSENT;
    return options->expected ? hbr_bytes_equal(key->value, *options->expected)
                             : options->condition == HBR_SET_IF_PRESENT;
}

static hbr_reply *apply_set(hbr_key *key, hbr_bytes value, const hbr_set_options *options,
                            const hbr_command *command, const hbr_eval_env *env)
{
    int64_t expire_at = options->keep_ttl ? key->expire_at : HBR_NO_EXPIRY;
    hbr_reply *reply = NULL;
    if (options->time)
        reply = hbr_expiry_parse(&expire_at, *options->time, options->time_flags, command, env);
    if (reply)
        return reply;
    if ((options->get || options->expected) && hbr_key_has_other_type(key, HBR_KEY_STRING))
        return hbr_reply_new_wrong_type_error();

    const bool applies = is_condition_met(key, options);
    if (options->get)
        reply = hbr_eval_get(key, command, env);
    else
        reply = applies ? hbr_reply_new_ok() : hbr_reply_new_nil();
    if (applies) {
        set_value(key, value);
        key->expire_at = expire_at;
        hbr_key_expire(key, env->now_ms);
    }
    return reply;
}

hbr_reply *hbr_eval_set(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    hbr_set_options options;
    if (!hbr_set_options_parse(&options, command))
        return hbr_reply_new_syntax_error();
    return apply_set(key, command->args[1], &options, command, env);
}

hbr_reply *hbr_eval_setex(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    const hbr_set_options options = {.time = &command->args[1], .time_flags = command->spec->flags};
    return apply_set(key, command->args[2], &options, command, env);
}

hbr_reply *hbr_eval_getset(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    return apply_set(key, command->args[1], &(hbr_set_options){.get = true}, command, env);
}

hbr_reply *hbr_eval_mset(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    if (command->count != 2)
        return hbr_reply_new_arity_error(command);
    return apply_set(key, command->args[1], &(hbr_set_options){0}, command, env);
}

hbr_reply *hbr_eval_setnx(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    (void)env;
    const bool applies = key->type == HBR_KEY_NONE;
    if (applies)
        set_value(key, command->args[1]);
    return hbr_reply_new_integer(applies);
}

static bool parse_getex(hbr_set_options *options, bool *persist, const hbr_command *command)
{
    for (size_t index = 1; index < command->count; index++) {
        if (hbr_bytes_equal_ignore_case(command->args[index], "PERSIST"))
            *persist = true;
        else if (!parse_time_option(options, command, &index))
            return false;
    }
    return !(*persist && options->time);
}

hbr_reply *hbr_eval_getex(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    hbr_set_options options = {0};
    bool persist = false;
    if (!parse_getex(&options, &persist, command))
        return hbr_reply_new_syntax_error();
    if (key->type != HBR_KEY_STRING)
        return key->type == HBR_KEY_NONE ? hbr_reply_new_nil() : hbr_reply_new_wrong_type_error();
    if (persist && env->max_ttl_ms)
        return hbr_reply_new_max_ttl_error(env);

    int64_t expire_at = persist ? HBR_NO_EXPIRY : key->expire_at;
    hbr_reply *reply = NULL;
    if (options.time)
        reply = hbr_expiry_parse(&expire_at, *options.time, options.time_flags, command, env);
    if (reply)
        return reply;
    reply = hbr_reply_new_string(key->value);
    if (options.time || expire_at != key->expire_at)
        hbr_expiry_apply(key, expire_at, env);
    return reply;
}

hbr_reply *hbr_eval_delifeq(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    if (!hbr_bytes_equal(key->value, command->args[1]))
        return hbr_reply_new_integer(0);
    return hbr_eval_del(key, command, env);
}

hbr_reply *hbr_eval_getdel(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    hbr_reply *reply = hbr_eval_get(key, command, env);
    if (key->type != HBR_KEY_NONE)
        hbr_key_remove(key);
    return reply;
}

static hbr_counter get_counter(hbr_key *key)
{
    return (hbr_counter){.text = key->type == HBR_KEY_NONE ? NULL : &key->value,
                         .arena = &key->arena};
}

hbr_reply *hbr_eval_incrby(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    (void)env;
    int64_t increment = 1;
    if (command->count > 1 && !hbr_number_parse(command->args[1], &increment))
        return hbr_reply_new_not_integer_error();
    if (hbr_command_has_flag(command, HBR_FLAG_NEGATES) &&
        __builtin_sub_overflow(0, increment, &increment))
        return hbr_reply_new_error("ERR decrement would overflow");
    if (hbr_key_has_other_type(key, HBR_KEY_STRING))
        return hbr_reply_new_wrong_type_error();
    hbr_counter counter = get_counter(key);
    hbr_reply *reply = hbr_counter_add_integer(&counter, increment, HBR_NOT_INTEGER_ERROR);
    if (counter.sum.size)
        set_value(key, counter.sum);
    return reply;
}

hbr_reply *hbr_eval_incrbyfloat(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    (void)env;
    long double increment = 0;
    if (!hbr_number_parse_float(command->args[1], &increment))
        return hbr_reply_new_error(HBR_NOT_FLOAT_ERROR);
    hbr_counter counter = get_counter(key);
    hbr_reply *reply = hbr_counter_add_float(&counter, increment, HBR_NOT_FLOAT_ERROR);
    if (counter.sum.size)
        set_value(key, counter.sum);
    return reply;
}
