/* A real redis-server on loopback, empty and without persistence. */
#ifndef TEST_SUPPORT_REDIS_H
#define TEST_SUPPORT_REDIS_H

#include <stdint.h>
#include <sys/types.h>

struct test_redis {
    pid_t pid;
    uint16_t port;
    char *url; /* redis://127.0.0.1:PORT */
    char *directory;
};

/*
 * Starts a server and waits until it listens. `extra` is NULL or further arguments, such as
 * TEST_ARGS("--requirepass", "secret"). The server is killed when the calling thread exits.
 */
struct test_redis test_redis_start(const char *const *extra);

/* Kills the server and frees the members of `redis`. Call it in the process that started it. */
void test_redis_stop(struct test_redis *redis);

#endif
