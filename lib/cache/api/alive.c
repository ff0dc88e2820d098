/* Reduces a list of keys to those that exist, with pipelined EXISTS commands. */
#include "cache/core/reply.h"
#include "util/bytes.h"
#include "util/error.h"

#include <hbrest/upkeep.h>

#include <stdlib.h>

/* Each batch has its own timeout, so a list may be of any length. */
enum {
    MAX_BATCH_KEYS = 4096
};

static hbr_status check_existence(hbr_cache *cache, const char *table, const hbr_bytes *keys,
                                  size_t count, bool *exists, hbr_error *error)
{
    hbr_batch *batch = hbr_batch_new(table, HBR_BATCH_PIPELINE);
    for (size_t i = 0; i < count; i++)
        hbr_batch_add_argv(batch, 2, (const hbr_bytes[]){HBR_LITERAL("EXISTS"), keys[i]});
    hbr_reply *replies = hbr_cache_run(cache, batch);
    hbr_batch_free(batch);
    hbr_status status = hbr_reply_get_error(replies, error);
    for (size_t i = 0; !status && i < count; i++) {
        const hbr_reply *reply = hbr_reply_at(replies, i);
        exists[i] = hbr_reply_integer(reply) > 0;
        /* A search index may hold the id of a row that is too long to be a key. */
        if (keys[i].size <= HBR_MAX_KEY)
            status = hbr_reply_get_error(reply, error);
    }
    hbr_reply_free(replies);
    return status;
}

hbr_status hbr_cache_filter_alive(hbr_cache *cache, const char *table, hbr_bytes *keys,
                                  size_t *count, hbr_error *error)
{
    if (!count || (*count && !keys))
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_ARGUMENT, "keys and count must not be NULL");
    const size_t total = *count;
    if (!total)
        return HBR_OK;
    bool *exists = calloc(total, sizeof *exists);
    if (!exists)
        return hbr_fail_memory(error);
    hbr_status status = HBR_OK;
    for (size_t offset = 0; !status && offset < total; offset += MAX_BATCH_KEYS) {
        const size_t size = total - offset < MAX_BATCH_KEYS ? total - offset : MAX_BATCH_KEYS;
        status = check_existence(cache, table, keys + offset, size, exists + offset, error);
    }
    if (!status) {
        *count = 0;
        for (size_t i = 0; i < total; i++) {
            if (exists[i])
                keys[(*count)++] = keys[i];
        }
    }
    free(exists);
    return status;
}
