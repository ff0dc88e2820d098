/* Converts a command's time argument to a key's expiry time. */
#ifndef HBR_CACHE_COMMAND_EXPIRY_H
#define HBR_CACHE_COMMAND_EXPIRY_H

#include "cache/command/command.h"

/*
 * Parses `time` in the unit and from the origin that `flags` give. Only the EXPIRE commands accept
 * one that is not positive. Returns NULL on success, or the error reply.
 */
hbr_reply *hbr_expiry_parse(int64_t *expire_at, hbr_bytes time, unsigned flags,
                            const hbr_command *command, const hbr_eval_env *env);

/* Sets the expiry of a `key` that exists, or removes the key if `expire_at` is not in the future.
 */
void hbr_expiry_apply(hbr_key *key, int64_t expire_at, const hbr_eval_env *env);

#endif
