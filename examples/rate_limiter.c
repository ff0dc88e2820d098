/*
 * A rate limiter: three requests for each user in a minute that starts with the first of them.
 *
 *     cc rate_limiter.c $(pkg-config --cflags --libs hbrest) -o rate_limiter
 *     ./rate_limiter http://localhost:8080 TABLE
 */
#include <hbrest/hbrest.h>

#include <stdio.h>

enum {
    MAX_REQUESTS = 3,
    WINDOW_SECONDS = 60
};

/* Counts a request. Returns the number of `user`'s requests in this window, or 0 on failure. */
static int64_t count_request(hbr_cache *cache, const char *table, const char *user)
{
    hbr_batch *batch = hbr_batch_new(table, HBR_BATCH_ATOMIC);
    hbr_batch_add(batch, "INCR rate:%s", user);
    hbr_batch_add(batch, "EXPIRE rate:%s %d NX", user, WINDOW_SECONDS);
    hbr_reply *replies = hbr_cache_run(cache, batch);
    hbr_batch_free(batch);
    int64_t count = 0;
    if (hbr_reply_status(replies) == HBR_OK)
        count = hbr_reply_integer(hbr_reply_at(replies, 0));
    else
        fprintf(stderr, "%s\n", hbr_reply_text(replies));
    hbr_reply_free(replies);
    return count;
}

int main(int argc, char **argv)
{
    hbr_cache *cache;
    hbr_error error = {.message = "usage: rate_limiter URL TABLE"};
    if (argc != 3 || hbr_cache_open(&cache, argv[1], NULL, &error) != HBR_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    int64_t count = 1;
    for (int i = 0; i < 5 && (count = count_request(cache, argv[2], "u42")); i++)
        puts(count <= MAX_REQUESTS ? "allowed" : "too many requests");
    hbr_cache_close(cache);
    return !count;
}
