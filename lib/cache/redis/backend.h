/* The Redis backend, and what migrations and the mirror need from it beyond hbr_backend_ops. */
#ifndef HBR_CACHE_REDIS_BACKEND_H
#define HBR_CACHE_REDIS_BACKEND_H

#include "cache/command/command.h"

/*
 * Returns NULL on failure. Keys have the URL's prefix and then `extra`, which may be NULL and must
 * outlive the backend. With neither of the two, they have the table's name and a colon.
 */
hbr_backend *hbr_redis_open(hbr_loop *loop, const char *url, const hbr_bytes *extra,
                            hbr_error *error);

/*
 * The spec of an internal command whose only argument is a key; NULL if `backend` is not Redis.
 * For a key that the cache cannot represent, the reply is the name of its type as a string, and
 * otherwise it is 0. As the first command of a job that writes, it guards the others atomically:
 * the job's reply is then that name if they did not run, and 1 if they did.
 */
const hbr_command_spec *hbr_redis_get_type_check(const hbr_backend *backend);

/*
 * The counter of the backend's connections; NULL if it is not Redis. A SCAN cursor is valid only
 * while it is unchanged, because a new connection may reach a restarted or promoted server.
 */
const uint64_t *hbr_redis_get_connection_count(const hbr_backend *backend);

#endif
