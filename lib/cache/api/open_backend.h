/* Opens the backend that a URL names. The functions that open return NULL on failure. */
#ifndef HBR_CACHE_API_OPEN_BACKEND_H
#define HBR_CACHE_API_OPEN_BACKEND_H

#include "cache/core/backend.h"

bool hbr_is_redis_url(const char *url);

/* The HBase or Redis backend, according to `url`. */
hbr_backend *hbr_backend_open(hbr_loop *loop, const char *url, hbr_error *error);

/* A mirror of `primary`, which it owns unless it fails, to the `mirror` option's URL. */
hbr_backend *hbr_mirror_open(hbr_loop *loop, hbr_backend *primary, const char *primary_url,
                             hbr_error *error);

#endif
