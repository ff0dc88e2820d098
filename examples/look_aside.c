/*
 * A look-aside cache: read the cache, and on a miss compute the value and store it for a minute.
 *
 *     cc look_aside.c $(pkg-config --cflags --libs hbrest) -o look_aside
 *     ./look_aside http://localhost:8080 TABLE
 */
#include <hbrest/hbrest.h>

#include <stdio.h>

static void print_price(hbr_cache *cache, const char *table, const char *product)
{
    hbr_reply *cached;
    hbr_error error;
    const hbr_status status = hbr_cache_get(cache, table, hbr_str(product), &cached, &error);
    if (status == HBR_OK) {
        printf("%s costs %s (cached)\n", product, hbr_reply_text(cached));
        hbr_reply_free(cached);
        return;
    }
    char price[32];
    snprintf(price, sizeof price, "%zu.99", strlen(product));
    printf("%s costs %s (computed)\n", product, price);

    /* A failure is never a miss, so a cache that is down is not also written to. */
    if (status != HBR_MISSING || hbr_cache_set(cache, table, hbr_str(product), hbr_str(price),
                                               60 * 1000, HBR_ALWAYS, &error) != HBR_OK)
        fprintf(stderr, "continuing without the cache: %s\n", error.message);
}

int main(int argc, char **argv)
{
    hbr_cache *cache;
    hbr_error error = {.message = "usage: look_aside URL TABLE"};
    if (argc != 3 || hbr_cache_open(&cache, argv[1], NULL, &error) != HBR_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    print_price(cache, argv[2], "teapot");
    print_price(cache, argv[2], "teapot");
    hbr_cache_close(cache);
    return 0;
}
