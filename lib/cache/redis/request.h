/* One encoded command or transaction, and the state of its replies. */
#ifndef HBR_CACHE_REDIS_REQUEST_H
#define HBR_CACHE_REDIS_REQUEST_H

#include "cache/redis/resp.h"
#include "util/list.h"

/* Takes ownership of `reply`, which is never NULL. The request has been freed. */
typedef void hbr_redis_reply_fn(void *arg, hbr_reply *reply);

typedef struct hbr_redis_request {
    hbr_buffer bytes;
    size_t command_count;
    bool writes;
    hbr_redis_reply_fn *done; /* NULL if the reply is to be discarded. */
    void *arg;

    hbr_link link;
    size_t sent_size; /* The bytes that may have been sent. */
    size_t reply_count;
    bool is_retried;
    hbr_reply *queue_error; /* The first error among the replies before EXEC's. */
    bool ran_outside_multi; /* Redis refused MULTI, and ran the commands one by one. */
} hbr_redis_request;

/* A read-only request of one command, whose bytes the caller adds. NULL if memory ran out. */
hbr_redis_request *hbr_redis_request_new(hbr_redis_reply_fn *done, void *arg);

void hbr_redis_request_free(hbr_redis_request *request);

/* Handles the reply to its next command. After the last, frees the request and calls `done`. */
void hbr_redis_request_handle_reply(hbr_redis_request *request, const struct redisReply *raw,
                                    const char *server);

/* The reply for a request that ends early: `reason`, as HBR_UNKNOWN if a write may have arrived. */
hbr_reply *hbr_redis_request_get_failure(const hbr_redis_request *request, const hbr_error *reason);

/* Calls `done` with that reply, and frees the request. */
void hbr_redis_request_fail(hbr_redis_request *request, const hbr_error *reason);

/* Resets a request to its unsent state. */
void hbr_redis_request_rewind(hbr_redis_request *request);

#endif
