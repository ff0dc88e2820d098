#include "cache/api/open_backend.h"

#include "cache/hbase/backend.h"
#include "cache/migrate/mirror.h"
#include "cache/redis/backend.h"

bool hbr_is_redis_url(const char *url)
{
    const char *start = url + strspn(url, " \t\r\n");
    const hbr_bytes scheme = hbr_mem(start, strcspn(start, ":"));
    return (hbr_bytes_equal_ignore_case(scheme, "redis") ||
            hbr_bytes_equal_ignore_case(scheme, "rediss")) &&
           strncmp(start + scheme.size, ":/", 2) == 0;
}

hbr_backend *hbr_backend_open(hbr_loop *loop, const char *url, hbr_error *error)
{
    return hbr_is_redis_url(url) ? hbr_redis_open(loop, url, NULL, error)
                                 : hbr_hbase_open(loop, url, error);
}

hbr_backend *hbr_mirror_open(hbr_loop *loop, hbr_backend *primary, const char *primary_url,
                             hbr_error *error)
{
    hbr_error reason;
    hbr_backend *secondary = NULL;
    /* A mirror to the primary itself would write old states over new ones. */
    if (strcmp(primary_url, loop->options->mirror) == 0)
        hbr_fail(&reason, HBR_REFUSED, HBR_CAUSE_ARGUMENT, "it is the cache's own URL");
    else
        secondary = hbr_backend_open(loop, loop->options->mirror, &reason);
    if (!secondary) {
        hbr_fail(error, reason.status, reason.cause, "option mirror: %s", reason.message);
        return NULL;
    }
    hbr_backend *mirror = hbr_mirror_new(loop, primary, secondary);
    if (!mirror) {
        secondary->ops->free(secondary);
        hbr_fail_memory(error);
    }
    return mirror;
}
