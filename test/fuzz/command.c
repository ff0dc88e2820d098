/* Commands on one key, a line each: their numbers, options and cursors. */
#include "targets.h"

#include "cache/command/command.h"

enum {
    MAX_ARGUMENTS = 12
};

static void require_consistent(const hbr_key *key, const hbr_eval_env *env)
{
    uint64_t present = 0;
    HBR_LIST_EACH (link, &key->fields)
        present += HBR_CONTAINER_OF(link, hbr_field, link)->is_present;
    if (key->type == HBR_KEY_HASH)
        FUZZ_REQUIRE(present > 0 && key->field_count == present);
    if (key->type == HBR_KEY_STRING)
        FUZZ_REQUIRE(key->value.size <= HBR_MAX_VALUE);
    if (key->type != HBR_KEY_NONE && env->max_ttl_ms)
        FUZZ_REQUIRE(key->expire_at <= env->now_ms + env->max_ttl_ms);
}

static void evaluate_command(hbr_key *key, const hbr_command *part, const hbr_eval_env *env)
{
    const size_t changes = key->change_count;
    hbr_reply *reply = hbr_eval(key, part, env);
    FUZZ_REQUIRE(reply);
    const bool refused = hbr_reply_type(reply) == HBR_REPLY_ERROR;
    if (refused)
        FUZZ_REQUIRE(hbr_reply_status(reply) == HBR_REFUSED &&
                     !strpbrk(hbr_reply_text(reply), "\r\n"));
    if (refused || !part->spec->info.writes)
        FUZZ_REQUIRE(key->change_count == changes);
    require_consistent(key, env);
    hbr_reply_free(reply);
}

static void run_line(hbr_key *key, hbr_bytes line, const hbr_eval_env *env)
{
    hbr_bytes argv[MAX_ARGUMENTS];
    size_t count = 0;
    while (line.size && count < MAX_ARGUMENTS)
        argv[count++] = fuzz_take_until(&line, ' ');
    if (!count)
        return;
    hbr_command command;
    hbr_reply *error = hbr_command_parse(&command, count, argv);
    FUZZ_REQUIRE(!error || hbr_reply_status(error) == HBR_REFUSED);
    for (size_t i = 0; !error && i < hbr_command_count_parts(&command); i++) {
        const hbr_command part = hbr_command_get_part(&command, i);
        evaluate_command(key, &part, env);
    }
    hbr_reply_free(error);
}

void fuzz_command(hbr_bytes input)
{
    hbr_key key = {.expire_at = HBR_NO_EXPIRY};
    hbr_eval_env env = {.now_ms = 1700000000000, .max_ttl_ms = input.size % 2 ? 60000 : 0};
    for (; input.size; env.now_ms += 400)
        run_line(&key, fuzz_take_until(&input, '\n'), &env);
    hbr_key_release(&key);
}
