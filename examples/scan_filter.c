/*
 * A filtered scan, blocking and then asynchronous: the first ten European users who live in a city.
 *
 *     cc scan_filter.c $(pkg-config --cflags --libs hbrest) -o scan_filter
 *     ./scan_filter http://localhost:8080 TABLE CITY
 *
 * It reads rows such as eu/1042, with the columns info:name and info:city, and changes nothing.
 */
#include <hbrest/hbrest.h>

#include <stdio.h>
#include <stdlib.h>

/* `city` is never parsed as filter syntax, so it may be untrusted input. */
static hbr_scan *new_user_scan(hbr_client *client, const char *table, const char *city)
{
    hbr_scan *scan = hbr_scan_new(client, table);
    hbr_scan_prefix(scan, hbr_str("eu/"));
    hbr_scan_column(scan, hbr_str("info:name"));
    hbr_scan_column(scan, hbr_str("info:city"));
    hbr_scan_filter(scan, hbr_filter_column_value(hbr_str("info:city"), HBR_EQUAL, HBR_BY_BYTES,
                                                  hbr_str(city), 0));
    hbr_scan_limit(scan, 10);
    return scan;
}

static void print_user(const hbr_row *row)
{
    const hbr_cell *name = hbr_row_find(row, hbr_str("info:name"));
    printf("%s %s\n", hbr_row_key(row).data, name ? name->value.data : "(no name)");
}

/* Frees `scan`, and returns whether it read every row. */
static bool finish_scan(hbr_scan *scan)
{
    const hbr_error *error = hbr_scan_error(scan);
    const bool is_complete = error->status == HBR_MISSING;
    if (!is_complete)
        (void)fprintf(stderr, "scan_filter: %s\n", error->message);
    hbr_scan_free(scan);
    return is_complete;
}

static bool read_blocking(hbr_scan *scan)
{
    puts("Blocking:");
    const hbr_row *row = NULL;
    while (hbr_scan_next(scan, &row) == HBR_OK)
        print_user(row);
    return finish_scan(scan);
}

static void handle_rows(hbr_scan *scan, hbr_status status, void *arg)
{
    for (const hbr_row *row; (row = hbr_scan_take(scan));)
        print_user(row);
    if (status == HBR_OK)
        hbr_scan_submit(scan, handle_rows, arg);
}

/* A program with an event loop would dispatch whenever hbr_client_fd is readable. */
static bool read_asynchronously(hbr_client *client, hbr_scan *scan)
{
    puts("Asynchronous:");
    hbr_scan_submit(scan, handle_rows, NULL);
    while (hbr_client_dispatch(client, -1))
        continue;
    return finish_scan(scan);
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        (void)fputs("usage: scan_filter URL TABLE CITY\n", stderr);
        return 2;
    }
    hbr_client *client = NULL;
    hbr_error error;
    if (hbr_client_open(&client, argv[1], NULL, &error) != HBR_OK) {
        (void)fprintf(stderr, "scan_filter: %s\n", error.message);
        return EXIT_FAILURE;
    }
    const bool is_complete = read_blocking(new_user_scan(client, argv[2], argv[3])) &&
                             read_asynchronously(client, new_user_scan(client, argv[2], argv[3]));
    hbr_client_close(client);
    return is_complete ? EXIT_SUCCESS : EXIT_FAILURE;
}
