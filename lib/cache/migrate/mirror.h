/* A backend whose primary runs every job, and whose secondary gets a copy of each written key. */
#ifndef HBR_CACHE_MIGRATE_MIRROR_H
#define HBR_CACHE_MIGRATE_MIRROR_H

#include "cache/core/backend.h"

/* Takes ownership of both backends, unless it returns NULL because memory ran out. */
hbr_backend *hbr_mirror_new(hbr_loop *loop, hbr_backend *primary, hbr_backend *secondary);

hbr_backend *hbr_mirror_get_secondary(hbr_backend *backend);

#endif
