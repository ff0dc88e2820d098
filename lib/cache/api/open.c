/* Opening and closing a cache, and the public functions that only forward to its loop. */
#include "cache/api/api.h"

#include "cache/api/open_backend.h"
#include "cache/migrate/mirror.h"
#include "loop/report.h"
#include "util/error.h"

#include <hbrest/stats.h>

#include <stdlib.h>

static void free_cache(void *arg)
{
    hbr_cache *cache = arg;
    hbr_sessions_detach(cache);
    if (cache->backend)
        cache->backend->ops->free(cache->backend);
    free(cache);
}

static bool open_backends(hbr_cache *cache, const char *url, hbr_error *error)
{
    cache->backend = cache->admin_backend = hbr_backend_open(cache->loop, url, error);
    if (!cache->admin_backend || !cache->loop->options->mirror)
        return cache->admin_backend != NULL;
    hbr_backend *mirror = hbr_mirror_open(cache->loop, cache->admin_backend, url, error);
    if (!mirror)
        return false;
    cache->backend = mirror;
    if (hbr_is_redis_url(url))
        cache->admin_backend = hbr_mirror_get_secondary(mirror);
    return true;
}

/* Returns NULL on failure. */
static hbr_cache *open_cache(const char *url, const hbr_options *options, hbr_error *error)
{
    hbr_cache *cache = calloc(1, sizeof *cache);
    if (!cache) {
        hbr_fail_memory(error);
        return NULL;
    }
    cache->loop = hbr_loop_new(options, error);
    if (!cache->loop) {
        free(cache);
        return NULL;
    }
    if (open_backends(cache, url, error))
        return cache;
    hbr_cache_close(cache);
    return NULL;
}

hbr_status hbr_cache_open(hbr_cache **cache, const char *url, const hbr_options *options,
                          hbr_error *error)
{
    hbr_error open_error;
    if (!cache)
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_ARGUMENT,
                        "the output parameter `cache` is NULL");
    *cache = open_cache(url ? url : "", options, &open_error);
    return *cache ? HBR_OK : hbr_fail_as(error, &open_error);
}

void hbr_cache_close(hbr_cache *cache)
{
    if (cache)
        hbr_loop_close(cache->loop, free_cache, cache);
}

hbr_loop *hbr_cache_get_loop(const hbr_cache *cache)
{
    return cache->loop;
}

hbr_backend *hbr_cache_get_admin_backend(const hbr_cache *cache)
{
    return cache->admin_backend;
}

int hbr_cache_fd(const hbr_cache *cache)
{
    return cache ? cache->loop->done_fd : -1;
}

size_t hbr_cache_dispatch(hbr_cache *cache, int wait_ms)
{
    return cache ? hbr_loop_dispatch(cache->loop, wait_ms) : 0;
}

void hbr_cache_cancel(hbr_cache *cache, const void *arg)
{
    if (cache)
        hbr_loop_cancel(cache->loop, arg);
}

void hbr_cache_cancel_all(hbr_cache *cache)
{
    if (cache)
        hbr_loop_cancel_all(cache->loop);
}

hbr_statistics *hbr_cache_statistics(hbr_cache *cache)
{
    return cache ? hbr_report_get_snapshot(cache->loop) : NULL;
}
