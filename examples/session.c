/*
 * A web session as a hash with a sliding expiry: each visit gives all its fields another half hour.
 *
 *     cc session.c $(pkg-config --cflags --libs hbrest) -o session
 *     ./session http://localhost:8080 TABLE
 */
#include <hbrest/hbrest.h>

#include <stdio.h>

/* The batch is atomic, so no crash can leave a session that never expires. */
static bool record_visit(hbr_cache *cache, const char *table, const char *id, const char *page)
{
    hbr_batch *batch = hbr_batch_new(table, HBR_BATCH_ATOMIC);
    hbr_batch_add(batch, "HINCRBY session:%s visits 1", id);
    hbr_batch_add(batch, "HSET session:%s page %s", id, page);
    hbr_batch_add(batch, "EXPIRE session:%s %d", id, 30 * 60);
    hbr_reply *replies = hbr_cache_run(cache, batch);
    const bool succeeded = hbr_reply_status(replies) == HBR_OK;
    if (succeeded)
        printf("visit %lld: %s\n", (long long)hbr_reply_integer(hbr_reply_at(replies, 0)), page);
    else
        fprintf(stderr, "%s\n", hbr_reply_text(replies));
    hbr_reply_free(replies);
    hbr_batch_free(batch);
    return succeeded;
}

int main(int argc, char **argv)
{
    hbr_cache *cache;
    hbr_error error = {.message = "usage: session URL TABLE"};
    if (argc != 3 || hbr_cache_open(&cache, argv[1], NULL, &error) != HBR_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    const bool succeeded = record_visit(cache, argv[2], "f81d4fae", "/") &&
                           record_visit(cache, argv[2], "f81d4fae", "/my basket");
    hbr_cache_close(cache);
    return !succeeded;
}
