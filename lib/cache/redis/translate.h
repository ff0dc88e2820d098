/* Translates jobs to commands of Redis 7.0, and its replies to those of every backend. */
#ifndef HBR_CACHE_REDIS_TRANSLATE_H
#define HBR_CACHE_REDIS_TRANSLATE_H

#include "cache/command/command.h"
#include "cache/redis/request.h"

/* The internal command that hbr_redis_get_type_check describes. */
extern const hbr_command_spec hbr_redis_type_check;

/* Whether `job` runs as one script that checks the key first, and so has a single reply. */
bool hbr_redis_is_guarded(const hbr_job *job);

/* Fills in `request` for `job`. Returns NULL, or the error reply for invalid arguments. */
hbr_reply *hbr_redis_encode(hbr_redis_request *request, hbr_bytes prefix, const hbr_job *job);

/* Takes ownership of the request's reply and returns the job's, which is never NULL. */
hbr_reply *hbr_redis_decode(const hbr_job *job, hbr_reply *reply);

/* The same for a SCAN, from whose keys it removes `prefix`. */
hbr_reply *hbr_redis_decode_scan(const hbr_command *command, hbr_bytes prefix, hbr_reply *reply);

/* The length, above the limit, that a SETRANGE would give its value; 0 for any other command. */
uint64_t hbr_redis_get_oversized_length(const hbr_command *command);

/* Sorts `keys`, a vector of hbr_bytes, and returns an array without SCAN's duplicates, or NULL. */
hbr_reply *hbr_redis_list_unique_keys(hbr_buffer *keys);

#endif
