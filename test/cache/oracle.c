/* A real redis-server, reached through hiredis. */
#include "oracle.h"

#include "cache/core/reply.h"
#include "support/process.h"
#include "support/redis.h"
#include "support/require.h"

#include <hiredis/hiredis.h>

enum {
    MAX_ARGS = 32
};

static struct test_redis server;
static redisContext *connection;

void oracle_start(void)
{
    server = test_redis_start(NULL);
    connection = redisConnect("127.0.0.1", server.port);
    TEST_REQUIRE(connection && !connection->err, "cannot connect to redis-server");
}

void oracle_stop(void)
{
    redisFree(connection);
    test_redis_stop(&server);
}

static hbr_reply *convert_reply(const redisReply *reply)
{
    switch (reply->type) {
    case REDIS_REPLY_STRING:
        return hbr_reply_new_string(hbr_mem(reply->str, reply->len));
    case REDIS_REPLY_STATUS:
        return hbr_reply_new_status(hbr_mem(reply->str, reply->len));
    case REDIS_REPLY_ERROR:
        return hbr_reply_new_error("%s", reply->str);
    case REDIS_REPLY_INTEGER:
        return hbr_reply_new_integer(reply->integer);
    case REDIS_REPLY_NIL:
        return hbr_reply_new_nil();
    }
    hbr_reply *array = hbr_reply_new_array(reply->elements);
    for (size_t i = 0; i < reply->elements; i++)
        hbr_reply_set(array, i, convert_reply(reply->element[i]));
    return array;
}

hbr_reply *oracle_run(hbr_argv command)
{
    const char *argv[MAX_ARGS];
    size_t sizes[MAX_ARGS];
    TEST_REQUIRE(command.count <= MAX_ARGS, "too many arguments");
    for (size_t i = 0; i < command.count; i++) {
        argv[i] = command.items[i].data;
        sizes[i] = command.items[i].size;
    }
    redisReply *reply = redisCommandArgv(connection, (int)command.count, argv, sizes);
    TEST_REQUIRE(reply, "redis-server: %s", connection->errstr);
    hbr_reply *converted = convert_reply(reply);
    freeReplyObject(reply);
    return converted;
}
