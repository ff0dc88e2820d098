/* Starts and stops redis-server. */
#include "redis.h"

#include "files.h"
#include "net.h"
#include "process.h"
#include "text.h"

#include <signal.h>
#include <stdlib.h>

struct test_redis test_redis_start(const char *const *extra)
{
    struct test_redis redis = {.port = test_find_free_port(), .directory = test_directory_create()};
    char *port = test_format("%d", redis.port);
    const char **argv =
        test_args_join(TEST_ARGS("redis-server", "--bind", "127.0.0.1", "--port", port, "--dir",
                                 redis.directory, "--save", "", "--logfile", "log"),
                       extra);
    redis.pid = test_spawn(argv, -1, -1, -1);
    redis.url = test_format("redis://127.0.0.1:%s", port);
    free((void *)argv);
    free(port);
    test_wait_for_port(redis.port, redis.pid);
    return redis;
}

void test_redis_stop(struct test_redis *redis)
{
    test_kill(redis->pid, SIGKILL);
    test_directory_remove(redis->directory);
    free(redis->url);
    *redis = (struct test_redis){0};
}
