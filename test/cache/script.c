/* Random commands from templates. */
#include "script.h"

#include "cache/command/number.h"
#include "util/list.h"

#define B HBR_LITERAL
#define PICK(script, list) ((list)[test_random_below(&(script)->random, HBR_COUNT(list))])

/* Keys, fields and values: what the storage format reserves, and what misleads the gateway. */
static const hbr_bytes NAMES[] = {
    B(""),       B("_hbr"),    B("_hbr="),    B("_hbr=_hbr"),
    B("_hbr=a"), B("_hb"),     B("a"),        B("a*"),
    B("*"),      B("a,b"),     B("a/b"),      B("a b"),
    B("a+b"),    B("%61"),     B(".."),       B("a:b"),
    B("\0"),     B("a\0"),     B("\xff\xfe"), B("\xc3\xa9"),
    B("schema"), B("scanner"), B("multiget"), B("\x9a\xe9\x6d\x8a\x07\xad")};

static const hbr_bytes INTEGERS[] = {B("0"),
                                     B("1"),
                                     B("-1"),
                                     B("2"),
                                     B("7"),
                                     B("-3"),
                                     B("10"),
                                     B("100"),
                                     B("-0"),
                                     B("+1"),
                                     B("01"),
                                     B(" 1"),
                                     B("1 "),
                                     B("1\0"),
                                     B("-"),
                                     B(""),
                                     B("4294967296"),
                                     B("9223372036854775806"),
                                     B("9223372036854775807"),
                                     B("9223372036854775808"),
                                     B("-9223372036854775807"),
                                     B("-9223372036854775808"),
                                     B("-9223372036854775809"),
                                     B("18446744073709551616")};

static const hbr_bytes DECIMALS[] = {B("0.1"),     B("-0.1"),
                                     B("1.5"),     B("-0.0"),
                                     B(".5"),      B("5."),
                                     B("5e3"),     B("1e-20"),
                                     B("-1e-20"),  B("1e30"),
                                     B("1e4932"),  B("1e5000"),
                                     B("1e-4940"), B("1e-5000"),
                                     B("0x1p4"),   B("inf"),
                                     B("-inf"),    B("nan"),
                                     B("1,5"),     B("1e"),
                                     B("\t1"),     B("3.14159265358979323846")};

static const char *const OFFSETS[] = {"0", "1", "3", "20", "300", "-1", "x"};
static const char *const INVALID_TIMES[] = {"0",   "-1", "-9223372036854775808", "",
                                            "1.5", "x",  "9223372036854775808"};
static const char *const PATTERNS[] = {"*", "a*",     "_hb*",  "_hbr=*", "_hbr",
                                       "?", "*[*,]*", "[^a]*", "a\\*",   ""};
static const char *const TYPES[] = {"string", "hash", "HASH", "list", "nonsense"};
static const char *const SET_OPTIONS[] = {"NX",   "XX",   "GET",    "get",    "KEEPTTL",
                                          "EX s", "PX m", "EXAT S", "pxat M", "PERSIST"};
static const char *const EXPIRE_OPTIONS[] = {"NX", "XX", "GT", "LT", "gt", "lt", "xx", "never"};
static const char *const SCAN_OPTIONS[] = {"MATCH p", "match p",  "MATCH p",
                                           "COUNT 0", "COUNT xx", "TYPE t"};

/*
 * An argument of one letter is replaced: k key, f field, v value, i integer, d decimal, o offset,
 * s and m a TTL in seconds and milliseconds, S and M a Unix time, p pattern, t type, and O, E and C
 * some options of SET, EXPIRE and SCAN.
 */
static const char *const KEY_COMMANDS[] = {"GET k",
                                           "SET k v",
                                           "SET k i",
                                           "set k v O",
                                           "SET k v O",
                                           "SET k i O",
                                           "SETEX k s v",
                                           "PSETEX k m v",
                                           "SETNX k v",
                                           "GETSET k v",
                                           "GETDEL k",
                                           "GETEX k O",
                                           "MGET k k k",
                                           "MSET k v k v",
                                           "APPEND k v",
                                           "STRLEN k",
                                           "GETRANGE k i i",
                                           "SETRANGE k o v",
                                           "INCR k",
                                           "INCRBY k i",
                                           "DECR k",
                                           "DECRBY k i",
                                           "INCRBYFLOAT k d",
                                           "HSET k f v",
                                           "HSET k f i",
                                           "hset k f v f v f v",
                                           "HMSET k f v f v",
                                           "HSETNX k f v",
                                           "HGET k f",
                                           "HMGET k f f f",
                                           "HGETALL k",
                                           "HKEYS k",
                                           "HVALS k",
                                           "HLEN k",
                                           "HSTRLEN k f",
                                           "HEXISTS k f",
                                           "HDEL k f",
                                           "HDEL k f f f f",
                                           "HINCRBY k f i",
                                           "HINCRBYFLOAT k f d",
                                           "HSCAN k 0 COUNT 1000 C",
                                           "HSCAN k nonsense",
                                           "DEL k",
                                           "DEL k",
                                           "DEL k k",
                                           "UNLINK k",
                                           "EXISTS k k k",
                                           "TYPE k",
                                           "EXPIRE k s E",
                                           "PEXPIRE k m E",
                                           "EXPIREAT k S E",
                                           "PEXPIREAT k M E",
                                           "TTL k",
                                           "PTTL k",
                                           "EXPIRETIME k",
                                           "PEXPIRETIME k",
                                           "PERSIST k",
                                           "NOSUCH k v"};

static const char *const SESSION_COMMANDS[] = {"EXEC",      "DISCARD",  "SELECT 0", "SELECT -1",
                                               "SELECT xx", "MULTI xx", "EXEC xx"};
static const char *const TABLE_COMMANDS[] = {"KEYS p",
                                             "KEYS p",
                                             "DBSIZE",
                                             "DBSIZE",
                                             "SCAN 0 COUNT 1000 C",
                                             "SCAN 0 COUNT 1000 C",
                                             "SCAN xx",
                                             "PING",
                                             "PING v",
                                             "PING v v",
                                             "FLUSHDB",
                                             "FLUSHDB async",
                                             "FLUSHDB xx"};
static const char *const FINAL_READS[] = {"TYPE k", "GET k", "HLEN k", "HGETALL k",
                                          "PEXPIRETIME k"};

enum {
    MAX_ARGS = 24,
    COMMON_FIELD_COUNT = 4
};

/* A command that is being built. */
struct builder {
    struct script *script;
    const hbr_bytes *key; /* NULL for any of the script's. */
    hbr_bytes args[MAX_ARGS];
    size_t count;
};

static bool is_one_in(struct script *script, size_t n)
{
    return test_random_one_in(&script->random, n);
}

static hbr_bytes pick_value(struct script *script)
{
    if (is_one_in(script, 2))
        return is_one_in(script, 4) ? PICK(script, DECIMALS) : PICK(script, NAMES);
    char bytes[100];
    const size_t size = test_random_below(&script->random, sizeof bytes);
    test_random_edge_case_bytes(&script->random, bytes, size);
    return hbr_arena_copy(&script->arena, hbr_mem(bytes, size));
}

/* Mostly the few that the script's first key picks, so that commands share fields. */
static hbr_bytes pick_field(struct script *script)
{
    const size_t index =
        script->keys[0].size + test_random_below(&script->random, COMMON_FIELD_COUNT);
    return is_one_in(script, 5) ? PICK(script, NAMES) : NAMES[index % HBR_COUNT(NAMES)];
}

static hbr_bytes pick_time(struct script *script, char letter)
{
    const bool seconds = letter == 's' || letter == 'S';
    const bool absolute = letter == 'S' || letter == 'M';
    if (is_one_in(script, 8))
        return hbr_str(PICK(script, INVALID_TIMES));
    if (letter != 'M' && is_one_in(script, 20))
        return hbr_number_format(&script->arena, letter == 's' ? INT64_MAX / 1000 : INT64_MAX);
    if (absolute && is_one_in(script, 6))
        return hbr_str("1000");
    const int64_t ms =
        absolute ? SCRIPT_FAR_SECONDS * 1000 + 250 * (int64_t)test_random_below(&script->random, 9)
                 : (int64_t)(10 + (script->ttl_count++ * 40503U & 0xffff)) * 1000000;
    return hbr_number_format(&script->arena, seconds ? ms / 1000 : ms);
}

static hbr_bytes expand_placeholder(struct builder *builder, hbr_bytes arg)
{
    struct script *script = builder->script;
    switch (arg.size == 1 ? arg.data[0] : 0) {
    case 'k':
        return builder->key ? *builder->key : PICK(script, script->keys);
    case 'f':
        return pick_field(script);
    case 'v':
        return pick_value(script);
    case 'i':
        return PICK(script, INTEGERS);
    case 'd':
        return is_one_in(script, 4) ? PICK(script, INTEGERS) : PICK(script, DECIMALS);
    case 'o':
        return hbr_str(PICK(script, OFFSETS));
    case 'p':
        return hbr_str(PICK(script, PATTERNS));
    case 't':
        return hbr_str(PICK(script, TYPES));
    case 's':
    case 'm':
    case 'S':
    case 'M':
        return pick_time(script, arg.data[0]);
    default:
        return arg;
    }
}

static const char *pick_option(struct script *script, char letter)
{
    if (letter == 'O')
        return PICK(script, SET_OPTIONS);
    return letter == 'E' ? PICK(script, EXPIRE_OPTIONS) : PICK(script, SCAN_OPTIONS);
}

static void expand_template(struct builder *builder, const char *template)
{
    while (*template) {
        const hbr_bytes arg = hbr_mem(template, strcspn(template, " "));
        template += arg.size + (template[arg.size] == ' ');
        if (arg.size > 1 || !strchr("OEC", arg.data[0])) {
            builder->args[builder->count++] = expand_placeholder(builder, arg);
            continue;
        }
        for (size_t remaining = test_random_below(&builder->script->random, 7); remaining;
             remaining /= 2)
            expand_template(builder, pick_option(builder->script, arg.data[0]));
    }
}

static void add_command(struct script *script, const char *template, const hbr_bytes *key)
{
    struct builder builder = {.script = script, .key = key};
    expand_template(&builder, template);
    const hbr_argv args = {builder.args, builder.count};
    void *memory = hbr_arena_alloc(&script->arena, hbr_argv_get_size(args));
    script->commands[script->count++] = (hbr_argv){hbr_argv_copy(memory, args), args.count};
}

/* Sometimes omits the last argument, to test the arity check. */
static void add_key_command(struct script *script, const hbr_bytes *key)
{
    add_command(script, PICK(script, KEY_COMMANDS), key);
    if (is_one_in(script, 30))
        script->commands[script->count - 1].count--;
}

static void add_transaction(struct script *script)
{
    const hbr_bytes *key = &PICK(script, script->keys);
    add_command(script, "MULTI", NULL);
    for (size_t remaining = test_random_below(&script->random, 7); remaining; remaining--) {
        if (is_one_in(script, 30))
            add_command(script, "MULTI", NULL);
        else
            add_key_command(script, key);
    }
    add_command(script, is_one_in(script, 10) ? "DISCARD" : "EXEC", NULL);
}

static void add_random_command(struct script *script)
{
    if (is_one_in(script, 15))
        add_transaction(script);
    else if (is_one_in(script, 100))
        add_command(script, PICK(script, SESSION_COMMANDS), NULL);
    else if (script->table_commands && is_one_in(script, 30))
        add_command(script, PICK(script, TABLE_COMMANDS), NULL);
    else
        add_key_command(script, NULL);
}

void script_generate(struct script *script, size_t count)
{
    script_release(script);
    for (size_t i = 0; i < SCRIPT_KEYS; i++) {
        if (!script->keys[i].data || is_one_in(script, 2))
            script->keys[i] = PICK(script, NAMES);
    }
    while (script->count < count)
        add_random_command(script);
    for (size_t i = 0; i < SCRIPT_KEYS * HBR_COUNT(FINAL_READS); i++)
        add_command(script, FINAL_READS[i % HBR_COUNT(FINAL_READS)],
                    &script->keys[i / HBR_COUNT(FINAL_READS)]);
    script->expires = is_one_in(script, 4);
    if (script->expires)
        add_command(script, is_one_in(script, 4) ? "SET k v PX 20" : "PEXPIRE k 20", script->keys);
}

void script_release(struct script *script)
{
    hbr_arena_release(&script->arena);
    script->count = 0;
}
