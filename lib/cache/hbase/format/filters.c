/*
 * A list of alternatives empties a cell only if the alternative with the key-only filter passed
 * it, which lets one scan return some cells whole and others empty.
 */
#include "cache/hbase/format/filters.h"

#include <stdio.h>

#define LIST(combine, ...) \
    combine((hbr_filter *const[]){__VA_ARGS__}, HBR_COUNT(((hbr_filter *const[]){__VA_ARGS__})))
#define ALL(...) LIST(hbr_filter_all, __VA_ARGS__)
#define ANY(...) LIST(hbr_filter_any, __VA_ARGS__)

enum {
    TYPE_PREFIX_SIZE = 2,
    ROWS_PER_SAMPLE = 256
};

/* Without this, a value filter goes on to older versions when the newest fails it. */
static hbr_filter *match_newest_version(void)
{
    return hbr_filter_column_page(INT32_MAX, 0);
}

static hbr_filter *match_header_column(hbr_compare compare)
{
    return hbr_filter_qualifier(compare, HBR_BY_BYTES, hbr_str(HBR_RESERVED));
}

static hbr_filter *match_deleted_field_marker(hbr_compare compare)
{
    return hbr_filter_value(compare, HBR_BY_BYTES, hbr_str(HBR_RESERVED));
}

static hbr_filter *match_type(hbr_key_type type)
{
    const char prefix[TYPE_PREFIX_SIZE] = {HBR_FORMAT, (char)type};
    return hbr_filter_value(HBR_EQUAL, HBR_BY_PREFIX, hbr_mem(prefix, sizeof prefix));
}

static hbr_filter *match_expiry(hbr_key_type type, hbr_compare compare, int64_t time_ms)
{
    char prefix[HBR_HEADER_PREFIX_SIZE];
    hbr_header_encode_prefix(prefix, type, time_ms);
    return hbr_filter_and(match_type(type),
                          hbr_filter_value(compare, HBR_BY_PREFIX, hbr_mem(prefix, sizeof prefix)));
}

static hbr_filter *match_any(hbr_filter *const *filters, size_t count)
{
    return count == 1 ? filters[0] : hbr_filter_any(filters, count);
}

/* A live value never passes whole: it is left out, or emptied if `empties_values`. */
static hbr_filter *match_sample(bool empties_values, int64_t now)
{
    hbr_filter *headers[HBR_KEY_TYPE_COUNT];
    for (hbr_key_type type = HBR_KEY_NONE; type < HBR_KEY_TYPE_COUNT; type++) {
        if (!hbr_types[type].has_value)
            headers[type] = match_type(type);
        else if (empties_values)
            headers[type] = ALL(match_type(type), hbr_filter_key_only());
        else
            headers[type] = match_expiry(type, HBR_LESS, now);
    }
    return ALL(hbr_filter_random_rows(1.0 / (double)ROWS_PER_SAMPLE),
               match_any(headers, HBR_COUNT(headers)));
}

hbr_filter *hbr_filter_live_headers(hbr_key_type type, int64_t now, bool sample)
{
    hbr_filter *headers[HBR_KEY_TYPE_COUNT];
    size_t count = 0;
    for (hbr_key_type each = HBR_KEY_NONE + 1; each < HBR_KEY_TYPE_COUNT; each++) {
        if (type == HBR_KEY_NONE || type == each)
            headers[count++] = match_expiry(each, HBR_GREATER_OR_EQUAL, now);
    }
    const bool keeps_headers = hbr_types[type].has_columns;
    hbr_filter *alive = match_any(headers, count);
    if (!keeps_headers)
        alive = ALL(alive, hbr_filter_key_only());
    return ALL(hbr_filter_first_key_only(),
               sample ? ANY(alive, match_sample(keeps_headers, now)) : alive);
}

hbr_filter *hbr_filter_split_keys(uint32_t row_interval)
{
    return ALL(hbr_filter_random_rows(1.0 / row_interval), hbr_filter_first_key_only(),
               hbr_filter_key_only());
}

hbr_filter *hbr_filter_sweepable(const hbr_settings *settings, int64_t cutoff)
{
    hbr_filter *headers[HBR_KEY_TYPE_COUNT];
    for (hbr_key_type type = HBR_KEY_NONE; type < HBR_KEY_TYPE_COUNT; type++) {
        headers[type] = hbr_types[type].has_value
                            ? ALL(match_expiry(type, HBR_LESS, cutoff), hbr_filter_key_only())
                            : match_type(type);
    }
    hbr_filter *others = ALL(match_deleted_field_marker(HBR_NOT_EQUAL), hbr_filter_first_key_only(),
                             hbr_filter_key_only());
    if (settings->client_timestamps)
        others = ANY(match_deleted_field_marker(HBR_EQUAL), others);
    return ALL(match_newest_version(),
               ANY(ALL(match_header_column(HBR_EQUAL), match_any(headers, HBR_COUNT(headers))),
                   ALL(match_header_column(HBR_NOT_EQUAL), others)));
}

static hbr_filter *match_live_row(hbr_bytes header_column, hbr_key_type type, int64_t cutoff)
{
    char prefix[HBR_HEADER_PREFIX_SIZE];
    hbr_header_encode_prefix(prefix, type, cutoff);
    return ALL(hbr_filter_column_value(header_column, HBR_EQUAL, HBR_BY_PREFIX,
                                       hbr_mem(prefix, TYPE_PREFIX_SIZE), 0),
               hbr_filter_column_value(header_column, HBR_GREATER_OR_EQUAL, HBR_BY_PREFIX,
                                       hbr_mem(prefix, sizeof prefix), 0));
}

hbr_filter *hbr_filter_columnless_rows(const hbr_settings *settings, int64_t cutoff)
{
    char header_column[sizeof settings->family + sizeof HBR_RESERVED];
    (void)snprintf(header_column, sizeof header_column, "%s:" HBR_RESERVED, settings->family);
    hbr_filter *rows[HBR_KEY_TYPE_COUNT];
    size_t count = 0;
    for (hbr_key_type type = HBR_KEY_NONE + 1; type < HBR_KEY_TYPE_COUNT; type++) {
        if (!hbr_types[type].has_columns)
            rows[count++] = match_live_row(hbr_str(header_column), type, cutoff);
    }
    if (settings->client_timestamps)
        return ALL(match_any(rows, count), hbr_filter_key_only());
    return ALL(match_any(rows, count), match_newest_version(),
               match_deleted_field_marker(HBR_NOT_EQUAL), hbr_filter_key_only());
}
