/* The Redis backend of a build without hiredis, which refuses every URL. */
#include "cache/redis/backend.h"

#include "util/error.h"

hbr_backend *hbr_redis_open(hbr_loop *loop, const char *url, const hbr_bytes *extra,
                            hbr_error *error)
{
    (void)loop, (void)url, (void)extra;
    hbr_fail(error, HBR_REFUSED, HBR_CAUSE_UNSUPPORTED,
             "this libhbrest was built without hiredis, so it cannot reach Redis");
    return NULL;
}

const hbr_command_spec *hbr_redis_get_type_check(const hbr_backend *backend)
{
    (void)backend;
    return NULL;
}

const uint64_t *hbr_redis_get_connection_count(const hbr_backend *backend)
{
    (void)backend;
    return NULL;
}
