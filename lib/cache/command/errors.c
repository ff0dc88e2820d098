/* The texts of shared errors, which are Redis's wherever Redis has one. */
#include "cache/command/errors.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    KIB = 1024,
    MIB = 1024 * KIB,
    MAX_QUOTED_BYTES = 128 /* How much of an unknown command Redis repeats. */
};

static hbr_reply *new_error(const char *text)
{
    return hbr_reply_or_no_memory(hbr_reply_new_error("%s", text));
}

hbr_reply *hbr_reply_new_syntax_error(void)
{
    return new_error("ERR syntax error");
}

hbr_reply *hbr_reply_new_wrong_type_error(void)
{
    return new_error("WRONGTYPE Operation against a key holding the wrong kind of value");
}

hbr_reply *hbr_reply_new_not_integer_error(void)
{
    return new_error(HBR_NOT_INTEGER_ERROR);
}

hbr_reply *hbr_reply_new_cursor_error(void)
{
    return new_error("ERR invalid cursor");
}

static hbr_reply *new_command_error(const char *problem, const hbr_command *command)
{
    char name[32] = "";
    for (size_t i = 0; i < command->spec->name_size && i < sizeof name - 1; i++)
        name[i] = (char)(command->spec->info.name[i] | ('a' - 'A'));
    return hbr_reply_or_no_memory(hbr_reply_new_error("ERR %s '%s' command", problem, name));
}

hbr_reply *hbr_reply_new_arity_error(const hbr_command *command)
{
    return new_command_error("wrong number of arguments for", command);
}

hbr_reply *hbr_reply_new_expire_time_error(const hbr_command *command)
{
    return new_command_error("invalid expire time in", command);
}

/* Writes at most `max_size` of `bytes` in quotes, then `suffix`. Returns the length written. */
static size_t write_quoted(char *output, hbr_bytes bytes, size_t max_size, const char *suffix)
{
    const int size = (int)(bytes.size < max_size ? bytes.size : max_size);
    return (size_t)snprintf(output, max_size + sizeof "'' ", "'%.*s'%s", size,
                            size ? bytes.data : "", suffix);
}

hbr_reply *hbr_reply_new_unknown_command_error(size_t argc, const hbr_bytes *argv)
{
    char name[MAX_QUOTED_BYTES + sizeof "'' "];
    char args[MAX_QUOTED_BYTES + sizeof "'' "] = "";
    write_quoted(name, argv[0], MAX_QUOTED_BYTES, "");
    for (size_t i = 1, used = 0; i < argc && used < MAX_QUOTED_BYTES; i++)
        used += write_quoted(args + used, argv[i], MAX_QUOTED_BYTES - used, " ");
    return hbr_reply_or_no_memory(
        hbr_reply_new_error("ERR unknown command %s, with args beginning with: %s", name, args));
}

hbr_reply *hbr_reply_new_too_large_error(const char *subject, uint64_t size, size_t limit)
{
    return hbr_reply_new_refusal(
        HBR_CAUSE_LIMIT, "a %s of %" PRIu64 " bytes exceeds the limit of %zu %s (%zu bytes)",
        subject, size, limit / (limit < MIB ? KIB : MIB), limit < MIB ? "KiB" : "MiB", limit);
}

hbr_reply *hbr_reply_new_max_ttl_error(const hbr_eval_env *env)
{
    const bool is_whole_seconds = env->max_ttl_ms % 1000 == 0;
    return hbr_reply_new_refusal(HBR_CAUSE_LIMIT,
                                 "this table's maximum TTL is %" PRId64 " %s: a key cannot live "
                                 "longer, unless its TTL is renewed",
                                 is_whole_seconds ? env->max_ttl_ms / 1000 : env->max_ttl_ms,
                                 is_whole_seconds ? "seconds" : "milliseconds");
}
