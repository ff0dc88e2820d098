/*
 * A prefork server: the parent opens the cache, and each child gets connections of its own. The
 * requests here are bytes on a pipe, which the children share as they would a listening socket.
 *
 *     cc prefork.c $(pkg-config --cflags --libs hbrest) -o prefork
 *     ./prefork http://localhost:8080 TABLE
 */
#include <hbrest/hbrest.h>

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WORKER_COUNT = 4,
    REQUEST_COUNT = 100
};

static int serve_requests(hbr_cache *cache, const char *table, int request_fd)
{
    hbr_error error = {HBR_OK, HBR_CAUSE_NONE, ""};
    for (char request; !error.status && read(request_fd, &request, 1) == 1;)
        hbr_cache_incrby(cache, table, hbr_str("served"), 1, NULL, &error);
    if (error.status)
        fprintf(stderr, "%s\n", error.message);
    return error.status != HBR_OK;
}

int main(int argc, char **argv)
{
    hbr_cache *cache;
    hbr_error error = {.message = "usage: prefork URL TABLE"};
    int queue[2];
    if (argc != 3 || pipe(queue) || hbr_cache_open(&cache, argv[1], NULL, &error) != HBR_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    const char requests[REQUEST_COUNT] = {0};
    int failed = write(queue[1], requests, sizeof requests) != sizeof requests;
    close(queue[1]);
    for (int i = 0; i < WORKER_COUNT; i++) {
        if (fork() == 0)
            _exit(serve_requests(cache, argv[2], queue[0]));
    }
    for (int status; wait(&status) > 0;)
        failed |= status != 0;

    hbr_reply *total = hbr_cache_command(cache, argv[2], "GETDEL served");
    printf("served %s requests\n", hbr_reply_text(total));
    hbr_reply_free(total);
    hbr_cache_close(cache);
    return failed;
}
