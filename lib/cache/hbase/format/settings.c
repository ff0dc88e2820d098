#include "cache/hbase/format/settings.h"

#include "util/error.h"

#include <jansson.h>
#include <stdlib.h>

/* Far above any real settings, and too short for nesting that would strain jansson's stack. */
enum {
    MAX_CELL_BYTES = 512
};

static bool unpack_settings(hbr_settings *settings, json_t *json)
{
    const char *family = NULL;
    int strict = 0, client_timestamps = 0;
    json_int_t max_ttl = 0;
    if (json_unpack(json, "{s:s s:b s:I s:b}", "family", &family, "strict", &strict, "max_ttl",
                    &max_ttl, "client_timestamps", &client_timestamps))
        return false;
    const size_t size = strlen(family);
    if (!size || size > HBR_MAX_FAMILY_BYTES || strchr(family, ':') || max_ttl < 0 ||
        max_ttl > HBR_MAX_TTL_LIMIT_SECONDS)
        return false;
    *settings = (hbr_settings){.strict = strict || !client_timestamps,
                               .client_timestamps = client_timestamps,
                               .max_ttl_seconds = max_ttl};
    memcpy(settings->family, family, size + 1);
    return true;
}

hbr_status hbr_settings_decode(hbr_settings *settings, hbr_bytes cell, const char *table,
                               hbr_error *error)
{
    json_t *json = cell.size <= MAX_CELL_BYTES ? json_loadb(cell.data, cell.size, 0, NULL) : NULL;
    const json_int_t format = json_integer_value(json_object_get(json, "format"));
    const bool valid = format == HBR_FORMAT && unpack_settings(settings, json);
    json_decref(json);
    if (valid)
        return HBR_OK;
    if (format > HBR_FORMAT)
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_FORMAT,
                        "table '%s' has storage format %lld and this release knows format %d; "
                        "upgrade libhbrest",
                        table, format, HBR_FORMAT);
    return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_FORMAT,
                    "the settings of table '%s' cannot be read; examine row " HBR_METADATA_ROW
                    ", column " HBR_SETTINGS_COLUMN,
                    table);
}

void hbr_settings_encode(hbr_buffer *cell, const hbr_settings *settings)
{
    char text[MAX_CELL_BYTES];
    json_t *json = json_pack(
        "{s:i s:s s:b s:I s:b}", "format", HBR_FORMAT, "family", settings->family, "strict",
        settings->strict || !settings->client_timestamps, "max_ttl",
        (json_int_t)settings->max_ttl_seconds, "client_timestamps", settings->client_timestamps);
    const size_t size = json ? json_dumpb(json, text, sizeof text, JSON_COMPACT) : 0;
    json_decref(json);
    if (size && size <= sizeof text)
        hbr_buffer_add(cell, hbr_mem(text, size));
    else
        cell->failed = true;
}
