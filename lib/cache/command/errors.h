/* The error replies that several commands share. None is ever NULL. */
#ifndef HBR_CACHE_COMMAND_ERRORS_H
#define HBR_CACHE_COMMAND_ERRORS_H

#include "cache/command/command.h"

#define HBR_NOT_INTEGER_ERROR "ERR value is not an integer or out of range"
#define HBR_NOT_FLOAT_ERROR "ERR value is not a valid float"

hbr_reply *hbr_reply_new_syntax_error(void);
hbr_reply *hbr_reply_new_wrong_type_error(void);
hbr_reply *hbr_reply_new_not_integer_error(void);
hbr_reply *hbr_reply_new_cursor_error(void);
hbr_reply *hbr_reply_new_arity_error(const hbr_command *command);
hbr_reply *hbr_reply_new_expire_time_error(const hbr_command *command);

/* For a name that is not in the table, quoting the first arguments. */
hbr_reply *hbr_reply_new_unknown_command_error(size_t argc, const hbr_bytes *argv);

/* `subject` is a noun such as "key", and `limit` is a whole number of KiB or MiB. */
hbr_reply *hbr_reply_new_too_large_error(const char *subject, uint64_t size, size_t limit);

/* For a TTL beyond the table's maximum, or for none at all. */
hbr_reply *hbr_reply_new_max_ttl_error(const hbr_eval_env *env);

#endif
