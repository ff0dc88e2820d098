/* libhbrest: a client for the HBase REST gateway, and a cache on it that behaves like Redis. */
#ifndef HBREST_HBREST_H
#define HBREST_HBREST_H

#include <hbrest/admin.h>
#include <hbrest/cache.h>
#include <hbrest/client.h>
#include <hbrest/common.h>
#include <hbrest/filter.h>
#include <hbrest/migration.h>
#include <hbrest/options.h>
#include <hbrest/reply.h>
#include <hbrest/rows.h>
#include <hbrest/scan.h>
#include <hbrest/session.h>
#include <hbrest/stats.h>
#include <hbrest/tables.h>
#include <hbrest/typed.h>
#include <hbrest/upkeep.h>

#endif
