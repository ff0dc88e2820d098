/*
 * The cache in a libuv loop: poll its descriptor, and dispatch when that is readable.
 *
 *     cc event_loop.c $(pkg-config --cflags --libs hbrest libuv) -o event_loop
 *     ./event_loop http://localhost:8080 TABLE
 */
#include <hbrest/hbrest.h>

#include <stdio.h>
#include <uv.h>

enum {
    KEY_COUNT = 1000
};

typedef struct service {
    hbr_cache *cache;
    uv_poll_t poll;
    int pending_count, stored_count;
} service;

/* It runs on the loop's thread, inside hbr_cache_dispatch. */
static void handle_reply(hbr_reply *reply, void *arg)
{
    service *state = arg;
    if (hbr_reply_status(reply) == HBR_OK)
        state->stored_count++;
    else
        fprintf(stderr, "%s\n", hbr_reply_text(reply));
    hbr_reply_free(reply);
    if (!--state->pending_count)
        uv_close((uv_handle_t *)&state->poll, NULL);
}

static void handle_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    hbr_cache_dispatch(((service *)poll->data)->cache, 0);
}

int main(int argc, char **argv)
{
    service state = {.poll.data = &state};
    hbr_error error = {.message = "usage: event_loop URL TABLE"};
    if (argc != 3 || hbr_cache_open(&state.cache, argv[1], NULL, &error) != HBR_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    /* Concurrent commands share a request. */
    for (int i = 0; i < KEY_COUNT; i++)
        state.pending_count += hbr_cache_submit(state.cache, argv[2], handle_reply, &state,
                                                "SET square:%d %d EX 60", i, i * i) == HBR_OK;
    uv_loop_t *loop = uv_default_loop();
    if (state.pending_count && uv_poll_init(loop, &state.poll, hbr_cache_fd(state.cache)) == 0) {
        uv_poll_start(&state.poll, UV_READABLE, handle_readable);
        uv_run(loop, UV_RUN_DEFAULT);
    }
    printf("stored %d keys\n", state.stored_count);
    uv_loop_close(loop);
    hbr_cache_close(state.cache);
    return state.stored_count != KEY_COUNT;
}
