/* The commands on keys of any type, except those in expiry.c. */
#include "cache/command/evaluators.h"

/* The backend records the key's version. */
hbr_reply *hbr_eval_watch(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    (void)key, (void)command, (void)env;
    return hbr_reply_new_ok();
}

hbr_reply *hbr_eval_type(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    (void)command, (void)env;
    return hbr_reply_new_status(hbr_str(hbr_key_type_get_name(key->type)));
}

hbr_reply *hbr_eval_exists(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    (void)command, (void)env;
    return hbr_reply_new_integer(key->type != HBR_KEY_NONE);
}

hbr_reply *hbr_eval_del(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    (void)command, (void)env;
    const bool exists = key->type != HBR_KEY_NONE;
    if (exists)
        hbr_key_remove(key);
    return hbr_reply_new_integer(exists);
}
