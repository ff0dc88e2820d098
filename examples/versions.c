/*
 * Versions in HBase: how an old value reappears, how a replace prevents that, and how the cache
 * lets a row expire.
 *
 *     cc versions.c $(pkg-config --cflags --libs hbrest) -o versions
 *     ./versions http://localhost:8080 [SECONDS]
 *
 * It creates the tables Test:user and Test:user_cache if they are missing, and changes only r14.
 */
#include <hbrest/hbrest.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static const char TABLE[] = "Test:user";
static const char CACHE_TABLE[] = "Test:user_cache";
static const char ROW[] = "r14";
static const char COLUMN[] = "info:name";

static void exit_on_error(hbr_status status, const hbr_error *error)
{
    if (status == HBR_OK || status == HBR_MISSING || error->cause == HBR_CAUSE_EXISTS)
        return;
    (void)fprintf(stderr, "versions: %s\n", error->message);
    exit(EXIT_FAILURE);
}

/* Runs an operation and prints the cells that it read, if any. */
static void run_op(hbr_client *client, hbr_op *op)
{
    const hbr_status status = hbr_client_run(client, op);
    exit_on_error(status, hbr_op_error(op));
    if (status == HBR_MISSING)
        puts("    nothing");
    size_t count = 0;
    const hbr_cell *cells = hbr_row_cells(hbr_op_row(op), &count);
    for (size_t i = 0; i < count; i++)
        printf("    %s = \"%s\" at %lld\n", cells[i].column.data, cells[i].value.data,
               (long long)cells[i].timestamp);
    hbr_op_free(op);
}

static void show_versions(hbr_client *client, const char *heading)
{
    puts(heading);
    hbr_op *get = hbr_op_get(TABLE, hbr_str(ROW));
    hbr_op_column(get, hbr_str(COLUMN));
    hbr_op_versions(get, HBR_ALL_VERSIONS);
    run_op(client, get);
}

static void put_value(hbr_client *client, const char *value)
{
    hbr_op *op = hbr_op_put(TABLE, hbr_str(ROW));
    hbr_op_cell(op, hbr_str(COLUMN), hbr_str(value));
    run_op(client, op);
    /* Two puts in one millisecond would make one version. */
    nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
}

static void delete_newest(hbr_client *client)
{
    run_op(client, hbr_op_delete_version(TABLE, hbr_str(ROW), hbr_str(COLUMN), HBR_LATEST));
}

static void prepare_table(hbr_client *client)
{
    run_op(client, hbr_op_namespace_create("Test"));
    hbr_op *create = hbr_op_table_create(TABLE);
    hbr_op_family_attribute(create, "info", "VERSIONS", "3");
    run_op(client, create);
    run_op(client, hbr_op_delete(TABLE, hbr_str(ROW)));
}

static void show_reappearance(hbr_client *client)
{
    put_value(client, "hello world");
    put_value(client, "hello again");
    show_versions(client, "After two puts:");
    delete_newest(client);
    show_versions(client, "After deleting only the newest version, the old value is back:");
}

static void show_replace(hbr_client *client)
{
    hbr_op *replace = hbr_op_replace(TABLE, hbr_str(ROW), hbr_str(COLUMN), hbr_str("hello again"));
    hbr_op_if_equals(replace, hbr_str(COLUMN), hbr_str("hello world"));
    run_op(client, replace);
    show_versions(client, "After a replace:");
    delete_newest(client);
    show_versions(client, "After deleting only the newest version, no old value is left:");
}

static void show_expiry(const char *url, long seconds)
{
    hbr_cache *cache = NULL;
    hbr_error error;
    const hbr_bytes key = hbr_str(ROW), field = hbr_str("name");
    exit_on_error(hbr_cache_open(&cache, url, NULL, &error), &error);
    exit_on_error(hbr_cache_create(cache, CACHE_TABLE, 0, 0, &error), &error);
    exit_on_error(hbr_cache_hset(cache, CACHE_TABLE, key, field, hbr_str("hello world"), &error),
                  &error);
    exit_on_error(hbr_cache_expire(cache, CACHE_TABLE, key, seconds * 1000, &error), &error);
    printf("In the cache, with a TTL of %ld s:\n", seconds);
    for (int second = 0;; second++) {
        hbr_reply *value = NULL;
        exit_on_error(hbr_cache_hget(cache, CACHE_TABLE, key, field, &value, &error), &error);
        printf("    %d s: %s\n", second, value ? hbr_reply_text(value) : "gone");
        if (!value)
            break;
        hbr_reply_free(value);
        nanosleep(&(struct timespec){.tv_sec = 1}, NULL);
    }
    hbr_cache_close(cache);
}

int main(int argc, char **argv)
{
    const long seconds = argc == 3 ? strtol(argv[2], NULL, 10) : 5;
    if (argc < 2 || argc > 3 || seconds < 1 || seconds > 3600) {
        (void)fputs("usage: versions URL [SECONDS], with 1 to 3600 seconds\n", stderr);
        return 2;
    }
    hbr_client *client = NULL;
    hbr_error error;
    exit_on_error(hbr_client_open(&client, argv[1], NULL, &error), &error);
    prepare_table(client);
    show_reappearance(client);
    show_replace(client);
    hbr_client_close(client);
    show_expiry(argv[1], seconds);
    return EXIT_SUCCESS;
}
