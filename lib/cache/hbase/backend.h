/* The cache backend on HBase. */
#ifndef HBR_CACHE_HBASE_BACKEND_H
#define HBR_CACHE_HBASE_BACKEND_H

#include "cache/core/backend.h"

/* Opens the backend on the gateways in `urls`; NULL on failure. */
hbr_backend *hbr_hbase_open(hbr_loop *loop, const char *urls, hbr_error *error);

#endif
