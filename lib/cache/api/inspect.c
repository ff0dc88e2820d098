/* hbr_cache_inspect: describes how a key is stored. */
#include "cache/api/api.h"
#include "cache/hbase/table/table.h"

#include <hbrest/tables.h>

#include <stdio.h>

/* A longer value is truncated, and followed by its size. */
enum {
    MAX_PRINTED_BYTES = 256
};

static void add_escaped_bytes(hbr_buffer *text, hbr_bytes bytes, size_t max_size)
{
    for (size_t i = 0; i < bytes.size && i < max_size; i++) {
        const unsigned char byte = (unsigned char)bytes.data[i];
        hbr_buffer_printf(text, byte >= ' ' && byte <= '~' && byte != '\\' ? "%c" : "\\x%02X",
                          byte);
    }
    if (bytes.size > max_size)
        hbr_buffer_printf(text, "... (%zu bytes)", bytes.size);
}

static const char *get_key_state(const hbr_header *header, int64_t now_ms)
{
    if (header->type == HBR_KEY_NONE)
        return "deleted";
    return hbr_header_is_alive(header, now_ms) ? "alive" : "expired";
}

static void add_header(hbr_buffer *text, const hbr_header *header, int64_t timestamp,
                       int64_t now_ms)
{
    hbr_buffer_printf(text, "state:%s\nformat:%d\ntype:%s\nwritten:%lld\n",
                      get_key_state(header, now_ms), HBR_FORMAT,
                      hbr_key_type_get_name(header->type), (long long)timestamp);
    if (header->expire_at == HBR_NO_EXPIRY)
        hbr_buffer_add_text(text, "deadline:none\n");
    else if (header->type != HBR_KEY_NONE)
        hbr_buffer_printf(text, "deadline:%lld\nttl_ms:%lld\n", (long long)header->expire_at,
                          (long long)hbr_max(0, header->expire_at - now_ms));
    hbr_buffer_printf(text, "write_ids:%016llx %016llx %016llx\n",
                      (unsigned long long)header->ids[0], (unsigned long long)header->ids[1],
                      (unsigned long long)header->ids[2]);
    if (hbr_types[header->type].has_columns) {
        hbr_buffer_printf(text, "fields:%llu\noldest_field:%lld\n",
                          (unsigned long long)header->field_count,
                          (long long)header->oldest_field_ms);
    } else if (hbr_types[header->type].has_value) {
        hbr_buffer_add_text(text, "value:");
        add_escaped_bytes(text, header->value, MAX_PRINTED_BYTES);
        hbr_buffer_add_text(text, "\n");
    }
}

static void add_row(hbr_buffer *text, const hbr_row *row, hbr_table_info *info)
{
    char column[HBR_MAX_FAMILY_BYTES + sizeof ":" HBR_RESERVED];
    snprintf(column, sizeof column, "%s:" HBR_RESERVED, info->settings.family);
    const hbr_cell *stored = hbr_row_find(row, hbr_str(column));
    hbr_header header;
    if (stored && hbr_settings_decode_header(&info->settings, stored, &header))
        add_header(text, &header, stored->timestamp, hbr_server_clock_get_time(&info->clock));
    else
        hbr_buffer_printf(text, "state:%s\n", stored ? "unknown format" : "no head");
    size_t count = 0;
    const hbr_cell *cells = row ? hbr_row_cells(row, &count) : NULL;
    for (size_t i = 0; i < count; i++) {
        hbr_buffer_add_text(text, "cell:");
        add_escaped_bytes(text, cells[i].column, SIZE_MAX);
        hbr_buffer_printf(text, "\t%lld\t", (long long)cells[i].timestamp);
        add_escaped_bytes(text, cells[i].value, MAX_PRINTED_BYTES);
        hbr_buffer_add_text(text,
                            hbr_is_deleted_field_marker(cells[i].value) ? "\t(blank)\n" : "\n");
    }
}

static hbr_reply *describe_row(hbr_client *client, const char *table, hbr_bytes row_key,
                               hbr_table_info *info)
{
    hbr_op *get = hbr_op_get(table, row_key);
    hbr_op_column(get, hbr_str(info->settings.family));
    hbr_reply *reply = NULL;
    if (hbr_is_failure(hbr_client_run(client, get))) {
        reply = hbr_reply_new_failure(hbr_op_error(get));
    } else {
        hbr_buffer text = {0};
        hbr_buffer_add_text(&text, "row:");
        add_escaped_bytes(&text, row_key, SIZE_MAX);
        hbr_buffer_add_text(&text, "\n");
        add_row(&text, hbr_op_row(get), info);
        reply = text.failed ? NULL : hbr_reply_new_string(hbr_buffer_get_bytes(&text));
        hbr_buffer_release(&text);
    }
    hbr_op_free(get);
    return reply;
}

hbr_reply *hbr_cache_inspect(hbr_cache *cache, const char *table, hbr_bytes key)
{
    hbr_hbase_backend *hbase =
        cache ? hbr_hbase_from_backend(hbr_cache_get_admin_backend(cache)) : NULL;
    if (!hbase)
        return hbr_reply_new_refusal(HBR_CAUSE_UNSUPPORTED, "only a key in HBase can be inspected");
    if (key.size > HBR_MAX_KEY)
        return hbr_reply_new_refusal(HBR_CAUSE_LIMIT, "a key has at most %d bytes", HBR_MAX_KEY);
    hbr_table_info info;
    hbr_error error;
    if (hbr_hbase_load_table(hbase, table, &info, &error) != HBR_OK)
        return hbr_reply_new_failure(&error);
    hbr_buffer row_key = {0};
    hbr_add_row_key(&row_key, key);
    hbr_reply *reply =
        row_key.failed ? NULL
                       : describe_row(hbase->client, table, hbr_buffer_get_bytes(&row_key), &info);
    hbr_buffer_release(&row_key);
    return hbr_reply_or_no_memory(reply);
}
