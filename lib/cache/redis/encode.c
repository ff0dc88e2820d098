/* Encodes commands with their key prefix. Scripts implement what Redis 7.0 lacks. */
#include "cache/redis/translate.h"

#include "cache/command/cursor.h"
#include "cache/command/glob.h"
#include "cache/command/number.h"
#include "cache/command/set_options.h"

/* ARGV: old value, new value, GET or "", the TTL options. A failed condition still checks them. */
static const char SET_IF_EQUAL[] =
    "local old = redis.pcall('GET', KEYS[1]) "
    "local guard = (old and old ~= ARGV[1]) and 'NX' or 'XX' "
    "local set = redis.pcall('SET', KEYS[1], ARGV[2], guard, unpack(ARGV, 4)) "
    "if type(set) == 'table' and set.err then return set end "
    "if type(old) == 'table' or ARGV[3] == 'GET' then return old end "
    "return set";

static const char DELETE_IF_EQUAL[] = "local old = redis.pcall('GET', KEYS[1]) "
                                      "if type(old) == 'table' then return old end "
                                      "return old == ARGV[1] and redis.pcall('DEL', KEYS[1]) or 0";

/* ARGV: the bytes and the maximum length. Above that, it returns the negated length. */
static const char APPEND_WITHIN_LIMIT[] =
    "local size = redis.pcall('STRLEN', KEYS[1]) "
    "if type(size) == 'table' then return size end "
    "size = size + #ARGV[1] "
    "return size > tonumber(ARGV[2]) and -size or redis.pcall('APPEND', KEYS[1], ARGV[1])";

/*
 * Returns the type's name if the cache cannot represent KEYS[1]. ARGV[1] lists the supported types.
 * A server without HPEXPIRETIME has no field TTLs.
 */
#define RETURN_UNSUPPORTED_TYPE                                             \
    "local kind = redis.call('TYPE', KEYS[1]).ok "                          \
    "if kind == 'hash' then "                                               \
    "local probe = redis.pcall('HPEXPIRETIME', KEYS[1], 'FIELDS', 1, '') "  \
    "if probe.err and not probe.err:find('Unknown') then return probe end " \
    "local fields = probe.err and {} or redis.call('HKEYS', KEYS[1]) "      \
    "for first = 1, #fields, 1000 do "                                      \
    "local last = math.min(first + 999, #fields) "                          \
    "for _, time in ipairs(redis.call('HPEXPIRETIME', KEYS[1], 'FIELDS', "  \
    "last - first + 1, unpack(fields, first, last))) do "                   \
    "if time >= 0 then return 'hash with field TTLs' end "                  \
    "end "                                                                  \
    "end "                                                                  \
    "elseif not ARGV[1]:find(' ' .. kind .. ' ', 1, true) then return kind end "

/*
 * From ARGV[2] on, each command has its argument count, name, and arguments after the key. As in a
 * transaction, no command runs unless the user may run all of them.
 */
#define RUN_COMMANDS                                                               \
    "local commands, at = {}, 2 "                                                  \
    "while at <= #ARGV do "                                                        \
    "local last = at + tonumber(ARGV[at]) "                                        \
    "local command = {ARGV[at + 1], KEYS[1], unpack(ARGV, at + 2, last)} "         \
    "if not redis.acl_check_cmd(unpack(command)) then "                            \
    "return redis.error_reply('NOPERM this user may not run ' .. command[1]) end " \
    "commands[#commands + 1] = command "                                           \
    "at = last + 1 "                                                               \
    "end "                                                                         \
    "for _, command in ipairs(commands) do "                                       \
    "local reply = redis.pcall(unpack(command)) "                                  \
    "if type(reply) == 'table' and reply.err then return reply end "               \
    "end "                                                                         \
    "return 1"

static const char CHECK_TYPE[] = RETURN_UNSUPPORTED_TYPE "return 0";

/* With the #!lua line, Redis checks maxmemory before the script starts. */
static const char RUN_IF_SUPPORTED[] = "#!lua\n" RETURN_UNSUPPORTED_TYPE RUN_COMMANDS;
static const char RUN_IF_ABSENT[] =
    "#!lua\nif redis.call('EXISTS', KEYS[1]) == 1 then return false end " RUN_COMMANDS;

enum {
    MAX_TYPE_NAME_BYTES = 16
};

const hbr_command_spec hbr_redis_type_check = {.info.name = "EVAL", .keys = {0, 0, 1}};

static void begin_script(hbr_buffer *out, const char *script, hbr_bytes prefix, hbr_bytes key,
                         size_t arg_count)
{
    hbr_resp_begin_command(out, 4 + arg_count, "EVAL");
    hbr_resp_add_text(out, script);
    hbr_resp_add_text(out, "1");
    hbr_resp_add_joined(out, prefix, key);
}

/* Adds the names in hbr_types as one argument, with a space on both sides of each. */
static void add_type_names(hbr_buffer *out)
{
    char names[HBR_KEY_TYPE_COUNT * MAX_TYPE_NAME_BYTES] = " ";
    char *end = names + 1;
    for (size_t i = 0; i < HBR_KEY_TYPE_COUNT; i++)
        end = stpcpy(stpcpy(end, hbr_types[i].name), " ");
    hbr_resp_add_text(out, names);
}

/* Adds the command `name` with the first `count` arguments of `command`. */
static void add_renamed(hbr_buffer *out, const char *name, hbr_bytes prefix,
                        const hbr_command *command, size_t count)
{
    hbr_resp_begin_command(out, 1 + count, name);
    for (size_t i = 0; i < count; i++) {
        const bool is_key = hbr_command_is_key_arg(command->spec, i);
        hbr_resp_add_joined(out, is_key ? prefix : hbr_str(""), command->args[i]);
    }
}

static void add_set_if_equal(hbr_buffer *out, hbr_bytes prefix, const hbr_command *command,
                             const hbr_set_options *options)
{
    const size_t time_arg_count = options->time ? 2 : 0;
    begin_script(out, SET_IF_EQUAL, prefix, command->args[0],
                 3 + time_arg_count + options->keep_ttl);
    hbr_resp_add_arg(out, *options->expected);
    hbr_resp_add_arg(out, command->args[1]);
    hbr_resp_add_text(out, options->get ? "GET" : "");
    if (options->time)
        hbr_resp_add_args(out, options->time - 1, time_arg_count);
    if (options->keep_ttl)
        hbr_resp_add_text(out, "KEEPTTL");
}

/* Redis 8 accepts options that the cache refuses; NX with XX is a syntax error in every version. */
static void add_invalid_set(hbr_buffer *out, hbr_bytes prefix, const hbr_command *command)
{
    hbr_resp_begin_command(out, 5, "SET");
    hbr_resp_add_joined(out, prefix, command->args[0]);
    hbr_resp_add_text(out, "");
    hbr_resp_add_text(out, "NX");
    hbr_resp_add_text(out, "XX");
}

/*
 * Redis validates the options, and gives its own error for a cursor that is not the cache's.
 * Redis 7.4 would accept NOVALUES, which the cache refuses.
 */
static void add_hscan(hbr_buffer *out, hbr_bytes prefix, const hbr_command *command)
{
    hbr_arena arena = {0};
    hbr_scan_args page;
    hbr_reply *invalid =
        hbr_scan_args_parse(&page, &(hbr_command){command->spec, command->args, 2}, &arena);
    hbr_resp_begin_command(out, 1 + command->count, "HSCAN");
    hbr_resp_add_joined(out, prefix, command->args[0]);
    hbr_resp_add_arg(out, page.from.size ? page.from : hbr_str(invalid ? "invalid" : "0"));
    for (size_t i = 2; i < command->count; i++) {
        const bool is_unsupported =
            i % 2 == 0 && hbr_bytes_equal_ignore_case(command->args[i], "NOVALUES");
        hbr_resp_add_arg(out, is_unsupported ? hbr_str("invalid") : command->args[i]);
    }
    out->failed |= arena.failed;
    hbr_reply_free(invalid);
    hbr_arena_release(&arena);
}

uint64_t hbr_redis_get_oversized_length(const hbr_command *command)
{
    int64_t offset = 0;
    if (command->spec->id != HBR_CMD_SETRANGE || !command->args[2].size ||
        !hbr_number_parse(command->args[1], &offset) || offset < 0)
        return 0;
    const uint64_t size = (uint64_t)offset + command->args[2].size;
    return size > HBR_MAX_VALUE ? size : 0;
}

static void add_command(hbr_buffer *out, hbr_bytes prefix, const hbr_command *command)
{
    const hbr_command_spec *spec = command->spec;
    hbr_set_options options = {0};
    if (spec == &hbr_redis_type_check) {
        begin_script(out, CHECK_TYPE, prefix, command->args[0], 1);
        add_type_names(out);
    } else if (spec->flags & HBR_FLAG_SET_OPTIONS && !hbr_set_options_parse(&options, command)) {
        add_invalid_set(out, prefix, command);
    } else if (options.expected) {
        add_set_if_equal(out, prefix, command, &options);
    } else if (spec->id == HBR_CMD_DELIFEQ) {
        begin_script(out, DELETE_IF_EQUAL, prefix, command->args[0], 1);
        hbr_resp_add_arg(out, command->args[1]);
    } else if (spec->id == HBR_CMD_APPEND) {
        begin_script(out, APPEND_WITHIN_LIMIT, prefix, command->args[0], 2);
        hbr_resp_add_arg(out, command->args[1]);
        hbr_resp_add_number(out, HBR_MAX_VALUE);
    } else if (spec->id == HBR_CMD_HSCAN) {
        add_hscan(out, prefix, command);
    } else if (spec->id == HBR_CMD_HVALS) {
        /* Values alone could not be sorted by field. */
        add_renamed(out, "HGETALL", prefix, command, 1);
    } else if (spec->id == HBR_CMD_INFO) {
        /* The backend builds the reply, once the server has answered. */
        hbr_resp_begin_command(out, 1, "PING");
    } else if (hbr_redis_get_oversized_length(command)) {
        /* It is refused in any case, but WRONGTYPE comes first. */
        add_renamed(out, "STRLEN", prefix, command, 1);
    } else {
        add_renamed(out, spec->info.name, prefix, command, command->count);
    }
}

bool hbr_redis_is_guarded(const hbr_job *job)
{
    return job->if_never_written ||
           (job->commands->spec == &hbr_redis_type_check && hbr_job_is_write(job));
}

/* Redis keeps no record of a deleted key, so for `if_never_written` it can check only absence. */
static void add_guarded(hbr_buffer *out, hbr_bytes prefix, const hbr_job *job)
{
    const size_t first = job->commands->spec == &hbr_redis_type_check ? 1 : 0;
    size_t arg_count = 1;
    for (size_t i = first; i < job->count; i++)
        arg_count += 1 + job->commands[i].count;
    begin_script(out, job->if_never_written ? RUN_IF_ABSENT : RUN_IF_SUPPORTED, prefix,
                 job->commands->args[0], arg_count);
    add_type_names(out);
    for (size_t i = first; i < job->count; i++) {
        const hbr_command *command = &job->commands[i];
        hbr_resp_add_number(out, (int64_t)command->count);
        hbr_resp_add_text(out, command->spec->info.name);
        hbr_resp_add_args(out, command->args + 1, command->count - 1);
    }
}

static hbr_reply *add_scan(hbr_buffer *out, hbr_bytes prefix, const hbr_command *command)
{
    hbr_arena arena = {0};
    hbr_scan_args args;
    hbr_reply *invalid = hbr_scan_args_parse(&args, command, &arena);
    hbr_resp_begin_command(out, args.type ? 8 : 6, "SCAN");
    hbr_resp_add_arg(out, args.from.size ? args.from : hbr_str("0"));
    hbr_resp_add_text(out, "MATCH");
    hbr_resp_add_joined(out, hbr_glob_escape(&arena, prefix), args.pattern);
    hbr_resp_add_text(out, "COUNT");
    hbr_resp_add_number(out, (int64_t)args.count);
    if (args.type) {
        hbr_resp_add_text(out, "TYPE");
        hbr_resp_add_arg(out, *args.type);
    }
    out->failed |= arena.failed;
    hbr_arena_release(&arena);
    return invalid;
}

hbr_reply *hbr_redis_encode(hbr_redis_request *request, hbr_bytes prefix, const hbr_job *job)
{
    hbr_buffer *out = &request->bytes;
    request->writes = hbr_job_is_write(job);
    if (job->commands->spec->id == HBR_CMD_SCAN)
        return add_scan(out, prefix, job->commands);
    if (hbr_redis_is_guarded(job)) {
        add_guarded(out, prefix, job);
    } else if (job->is_atomic) {
        request->command_count = job->count + 2;
        hbr_resp_begin_command(out, 1, "MULTI");
        for (size_t i = 0; i < job->count; i++)
            add_command(out, prefix, &job->commands[i]);
        hbr_resp_begin_command(out, 1, "EXEC");
    } else if (job->commands->spec->id == HBR_CMD_WATCH) {
        /* Fails the WATCH if an ACL denies MULTI: the transaction's writes would run unguarded. */
        request->command_count = 3;
        hbr_resp_begin_command(out, 1, "MULTI");
        hbr_resp_begin_command(out, 1, "EXEC");
        add_command(out, prefix, job->commands);
    } else {
        add_command(out, prefix, job->commands);
    }
    return NULL;
}
