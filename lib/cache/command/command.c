/* The command table, and what is common to all commands: checks, splitting by key and merging. */
#include "cache/command/errors.h"
#include "cache/command/evaluators.h"
#include "cache/command/glob.h"
#include "cache/command/set_options.h"
#include "util/error.h"

enum {
    NO_FLAGS = 0,
    WRITES = HBR_FLAG_WRITES,
    WHOLE_TABLE = HBR_FLAG_WHOLE_TABLE,
    LOOKUP = HBR_FLAG_LOOKUP,
    CHECKS_TYPE = HBR_FLAG_CHECKS_TYPE,
    BLIND = HBR_FLAG_BLIND,
    CONDITIONAL = HBR_FLAG_CONDITIONAL,
    SET_OPTIONS = HBR_FLAG_SET_OPTIONS,
    MILLISECONDS = HBR_FLAG_MILLISECONDS,
    UNIX_TIME = HBR_FLAG_UNIX_TIME,
    NEGATES = HBR_FLAG_NEGATES,
    NAMES = HBR_FLAG_NAMES,
    VALUES = HBR_FLAG_VALUES,
    ADOPTS = HBR_FLAG_ADOPTS,
    PAGED = HBR_FLAG_PAGED
};

#define HBR_KEY_ANY HBR_KEY_NONE
#define ONE_KEY .keys = {0, 0, 1}
#define EACH_KEY(step, rule) .keys = {0, -1, step}, .merge = HBR_MERGE_##rule
#define HEADER .plan_read = NULL
#define PLAN(function) .plan_read = hbr_plan_##function
#define FIELDS(first, last, step) .fields = {first, last, step}, PLAN(fields)
#define ROW(name, count, group, bits, usage, help, ...)                                         \
    {.info = {#name, #group, usage, help, ((bits) & WRITES) != 0, ((bits) & WHOLE_TABLE) != 0}, \
     .name_size = sizeof #name - 1,                                                             \
     .id = HBR_CMD_##name,                                                                      \
     .arity = (count),                                                                          \
     .flags = (bits),                                                                           \
     __VA_ARGS__},
#define KEY_COMMAND(name, arity, group, key_type, keys, reads, flags, function, usage, help) \
    ROW(name, arity, group, flags, usage, help, .scope = HBR_SCOPE_KEY,                      \
        .type = HBR_KEY_##key_type, keys, reads, .eval = hbr_eval_##function)
#define KEYLESS_COMMAND(name, arity, group, kind, flags, usage, help) \
    ROW(name, arity, group, flags, usage, help, .scope = HBR_SCOPE_##kind)

static const hbr_command_spec specs[] = {
#include "cache/command/commands.def"
};

const hbr_command_spec *hbr_command_lookup(hbr_bytes name)
{
    const int initial = name.size ? name.data[0] & ~('a' - 'A') : 0;
    for (size_t i = 0; i < HBR_COUNT(specs); i++) {
        const hbr_command_spec *spec = &specs[i];
        if (spec->name_size == name.size && spec->info.name[0] == initial &&
            hbr_bytes_equal_ignore_case(name, spec->info.name))
            return spec;
    }
    return NULL;
}

const hbr_command_spec *hbr_command_get_spec(hbr_command_id id)
{
    return &specs[id - 1];
}

const hbr_command_info *hbr_command_at(size_t index)
{
    return index < HBR_COUNT(specs) ? &specs[index].info : NULL;
}

const hbr_command_info *hbr_command_find(hbr_bytes name)
{
    const hbr_command_spec *spec = hbr_command_lookup(name);
    return spec ? &spec->info : NULL;
}

static bool is_single_part(const hbr_command *command)
{
    const hbr_arg_range keys = command->spec->keys;
    return keys.step && (keys.last == keys.first || command->count % (size_t)keys.step);
}

size_t hbr_command_count_parts(const hbr_command *command)
{
    return is_single_part(command) ? 1 : hbr_command_count_args(command, command->spec->keys);
}

hbr_command hbr_command_get_part(const hbr_command *command, size_t index)
{
    if (is_single_part(command))
        return *command;
    const size_t step = (size_t)command->spec->keys.step;
    return (hbr_command){command->spec, command->args + index * step, step};
}

static hbr_reply *check_size(const char *subject, size_t size, size_t limit)
{
    return size > limit ? hbr_reply_new_too_large_error(subject, size, limit) : NULL;
}

static hbr_reply *check_limits(const hbr_command *command)
{
    hbr_reply *error = NULL;
    for (size_t i = 0, count = hbr_command_count_parts(command); !error && i < count; i++)
        error = check_size("key", hbr_command_get_part(command, i).args[0].size, HBR_MAX_KEY);
    for (size_t i = 0, count = hbr_command_count_fields(command); !error && i < count; i++)
        error = check_size("field", hbr_command_get_field(command, i).size, HBR_MAX_FIELD);

    const bool has_cursor =
        command->spec->info.whole_table || hbr_command_has_flag(command, HBR_FLAG_PAGED);
    size_t total = 0;
    for (size_t i = 0; !error && i < command->count; i++) {
        const size_t size = command->args[i].size;
        error = has_cursor ? check_size("pattern or cursor", size, HBR_MAX_PATTERN_BYTES)
                           : check_size("value", size, HBR_MAX_VALUE);
        total += size;
    }
    return error ? error : check_size("command", total, HBR_MAX_COMMAND);
}

hbr_reply *hbr_command_parse(hbr_command *command, size_t argc, const hbr_bytes *argv)
{
    *command = (hbr_command){0};
    if (!argc)
        return hbr_reply_new_refusal(HBR_CAUSE_ARGUMENT, "the command is empty");
    *command = (hbr_command){hbr_command_lookup(argv[0]), argv + 1, argc - 1};
    if (!command->spec)
        return hbr_reply_new_unknown_command_error(argc, argv);
    const int arity = command->spec->arity;
    if (arity < 0 ? argc < (size_t)-arity : argc != (size_t)arity)
        return hbr_reply_new_arity_error(command);
    return check_limits(command);
}

bool hbr_command_is_blind(const hbr_command *part)
{
    if (!hbr_command_has_flag(part, HBR_FLAG_SET_OPTIONS))
        return hbr_command_has_flag(part, HBR_FLAG_BLIND);
    hbr_set_options options;
    return !hbr_set_options_parse(&options, part) ||
           (options.condition == HBR_SET_ALWAYS && !options.get && !options.keep_ttl);
}

hbr_reply *hbr_command_mark_condition_failed(const hbr_command *command, hbr_reply *reply)
{
    bool conditional = hbr_command_has_flag(command, HBR_FLAG_CONDITIONAL);
    hbr_set_options options;
    if (hbr_command_has_flag(command, HBR_FLAG_SET_OPTIONS) &&
        hbr_set_options_parse(&options, command)) {
        /* With GET, nil is a missing key, which is the condition of NX. */
        conditional = options.condition != HBR_SET_ALWAYS &&
                      !(options.get && options.condition == HBR_SET_IF_ABSENT);
    }
    return conditional ? hbr_reply_as_condition_failed(reply) : reply;
}

static hbr_reply *discard_if_out_of_memory(const hbr_key *key, hbr_reply *reply)
{
    if (reply && (key->arena.failed || hbr_reply_cause(reply) == HBR_CAUSE_MEMORY)) {
        hbr_reply_free(reply);
        return NULL;
    }
    return reply;
}

hbr_reply *hbr_eval(hbr_key *key, const hbr_command *part, const hbr_eval_env *env)
{
    hbr_key_expire(key, env->now_ms);
    const size_t changes = key->change_count;
    const bool wrong_type = part->spec->type && !hbr_command_has_flag(part, HBR_FLAG_CHECKS_TYPE) &&
                            hbr_key_has_other_type(key, part->spec->type);
    hbr_reply *reply =
        wrong_type ? hbr_reply_new_wrong_type_error() : part->spec->eval(key, part, env);

    if (env->max_ttl_ms && key->change_count != changes && key->type != HBR_KEY_NONE &&
        key->expire_at == HBR_NO_EXPIRY)
        key->expire_at = env->now_ms + hbr_min(env->max_ttl_ms, HBR_NO_EXPIRY - 1 - env->now_ms);
    return discard_if_out_of_memory(key, reply);
}

/* The part with the highest severity decides the status of the command. */
static int get_severity(const hbr_reply *reply)
{
    static const int ranks[] = {[HBR_NOT_APPLIED] = 1, [HBR_REFUSED] = 2, [HBR_UNKNOWN] = 3};
    return ranks[hbr_reply_status(reply)];
}

/* DEL's 0 is the one success that has changed nothing. */
static bool has_written(const hbr_command *command, const hbr_reply *reply)
{
    return command->spec->info.writes && hbr_reply_status(reply) == HBR_OK &&
           (hbr_reply_type(reply) != HBR_REPLY_INTEGER || hbr_reply_integer(reply) != 0);
}

static hbr_reply *new_partial_failure(hbr_reply *failure)
{
    hbr_error error;
    hbr_reply_get_error(failure, &error);
    hbr_reply_free(failure);
    hbr_fail(&error, HBR_UNKNOWN, error.cause, "only some of the keys were written: %s",
             error.message);
    return hbr_reply_new_failure(&error);
}

static hbr_reply *take_part(hbr_reply **parts, size_t index)
{
    hbr_reply *part = parts[index];
    parts[index] = NULL;
    return part;
}

static hbr_reply *merge_successes(hbr_merge rule, hbr_reply **parts, size_t count)
{
    if (rule == HBR_MERGE_ALL_OK)
        return take_part(parts, 0);
    if (rule == HBR_MERGE_SUM) {
        int64_t sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += hbr_reply_integer(parts[i]);
        return hbr_reply_new_integer(sum);
    }
    hbr_reply *array = hbr_reply_new_array(count);
    for (size_t i = 0; array && i < count; i++)
        hbr_reply_set(array, i, take_part(parts, i));
    return array;
}

hbr_reply *hbr_command_merge_replies(const hbr_command *command, hbr_reply **parts, size_t count)
{
    if (is_single_part(command))
        return hbr_reply_or_no_memory(take_part(parts, 0));

    size_t worst_index = 0;
    bool has_any_written = false;
    for (size_t i = 0; i < count; i++) {
        parts[i] = hbr_reply_or_no_memory(parts[i]);
        has_any_written = has_any_written || has_written(command, parts[i]);
        if (get_severity(parts[i]) > get_severity(parts[worst_index]))
            worst_index = i;
    }
    hbr_reply *merged =
        get_severity(parts[worst_index])
            ? take_part(parts, worst_index)
            : hbr_reply_or_no_memory(merge_successes(command->spec->merge, parts, count));
    for (size_t i = 0; i < count; i++)
        hbr_reply_free(take_part(parts, i));

    const hbr_status status = hbr_reply_status(merged);
    return has_any_written && status != HBR_OK && status != HBR_UNKNOWN
               ? new_partial_failure(merged)
               : merged;
}

hbr_reply *hbr_eval_all_parts(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    if (is_single_part(command))
        return hbr_eval(key, command, env);
    const size_t count = hbr_command_count_parts(command);
    hbr_reply **parts = hbr_arena_alloc(&key->arena, count * sizeof(hbr_reply *));
    if (!parts)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        const hbr_command part = hbr_command_get_part(command, i);
        parts[i] = hbr_eval(key, &part, env);
    }
    return discard_if_out_of_memory(key, hbr_command_merge_replies(command, parts, count));
}
