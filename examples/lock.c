/*
 * A lock that expires if its holder crashes, and that only its holder can extend or release.
 *
 *     cc lock.c $(pkg-config --cflags --libs hbrest) -o lock
 *     ./lock http://localhost:8080 TABLE
 */
#include <hbrest/hbrest.h>

#include <stdio.h>

enum {
    LEASE_MS = 30 * 1000
};

static hbr_status acquire_lock(hbr_cache *cache, const char *table, hbr_bytes name,
                               hbr_lock_token *token, hbr_error *error)
{
    const hbr_status status = hbr_cache_lock_acquire(cache, table, name, LEASE_MS, token, error);
    /* If the reply was lost, extending the lock tells whether it was acquired. */
    return status == HBR_UNKNOWN ? hbr_cache_lock_extend(cache, table, name, LEASE_MS, token, error)
                                 : status;
}

int main(int argc, char **argv)
{
    hbr_cache *cache;
    hbr_error error = {.message = "usage: lock URL TABLE"};
    if (argc != 3 || hbr_cache_open(&cache, argv[1], NULL, &error) != HBR_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    const hbr_bytes name = hbr_str("lock:nightly-report");
    hbr_lock_token token, other_token;
    hbr_status status = acquire_lock(cache, argv[2], name, &token, &error);
    if (status == HBR_OK) {
        printf("a second client: %s\n",
               hbr_status_name(acquire_lock(cache, argv[2], name, &other_token, NULL)));
        printf("its release: %s\n",
               hbr_status_name(hbr_cache_lock_release(cache, argv[2], name, &other_token, NULL)));
        status = hbr_cache_lock_release(cache, argv[2], name, &token, &error);
    }
    if (status == HBR_OK)
        puts("released by its holder");
    else
        fprintf(stderr, "%s\n", error.message);
    hbr_cache_close(cache);
    return status != HBR_OK;
}
