/* A cache table's metadata, in row `_hbr` of the family `hbr`. See doc/internals/storage.md. */
#ifndef HBR_CACHE_HBASE_FORMAT_SETTINGS_H
#define HBR_CACHE_HBASE_FORMAT_SETTINGS_H

#include "cache/hbase/format/header.h"

#include <hbrest/client.h>

#define HBR_METADATA_ROW HBR_RESERVED
#define HBR_METADATA_FAMILY "hbr"
#define HBR_SETTINGS_COLUMN HBR_METADATA_FAMILY ":settings"
#define HBR_CLOCK_COLUMN HBR_METADATA_FAMILY ":clock"

/* The data family of a table that was created, and not adopted. */
#define HBR_DATA_FAMILY "d"

enum {
    HBR_MAX_FAMILY_BYTES = 127,
    /* No request outlives this: the gateway stops retrying after 20 minutes. */
    HBR_GRACE_SECONDS = 30 * 60,
    /* Twice this, plus the grace period, must fit a family's TTL, which is a Java int. */
    HBR_MAX_TTL_LIMIT_SECONDS = 1000 * 1000 * 1000
};

typedef struct hbr_settings {
    char family[HBR_MAX_FAMILY_BYTES + 1];
    bool strict;             /* No client may write a key unconditionally; this one never does. */
    bool client_timestamps;  /* The table accepts them. */
    int64_t max_ttl_seconds; /* In seconds, or 0 for none. */
} hbr_settings;

/*
 * When a key expires whose header was written at `timestamp` with `expire_at`, in Unix
 * milliseconds. A handle that knew the table before it was recreated may ignore `max_ttl`.
 */
static inline int64_t hbr_settings_limit_expiry(const hbr_settings *settings, int64_t expire_at,
                                                int64_t timestamp)
{
    const int64_t max_ttl_ms = settings->max_ttl_seconds * 1000;
    return max_ttl_ms && expire_at - max_ttl_ms > timestamp ? timestamp + max_ttl_ms : expire_at;
}

/* Decodes a header cell as the table's settings limit it. False if it is of another format. */
static inline bool hbr_settings_decode_header(const hbr_settings *settings, const hbr_cell *cell,
                                              hbr_header *header)
{
    if (!hbr_header_decode(header, cell->value))
        return false;
    header->expire_at = hbr_settings_limit_expiry(settings, header->expire_at, cell->timestamp);
    return true;
}

/* Decodes the settings cell of `table`. HBR_REFUSED with HBR_CAUSE_FORMAT if it is invalid. */
hbr_status hbr_settings_decode(hbr_settings *settings, hbr_bytes cell, const char *table,
                               hbr_error *error);

void hbr_settings_encode(hbr_buffer *cell, const hbr_settings *settings);

#endif
