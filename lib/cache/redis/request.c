#include "cache/redis/request.h"

#include "util/error.h"

#include <hiredis.h>
#include <stdlib.h>

hbr_redis_request *hbr_redis_request_new(hbr_redis_reply_fn *done, void *arg)
{
    hbr_redis_request *request = malloc(sizeof *request);
    if (request)
        *request = (hbr_redis_request){.command_count = 1, .done = done, .arg = arg};
    return request;
}

void hbr_redis_request_rewind(hbr_redis_request *request)
{
    hbr_reply_free(request->queue_error);
    request->queue_error = NULL;
    request->sent_size = request->reply_count = 0;
}

void hbr_redis_request_free(hbr_redis_request *request)
{
    hbr_list_remove(&request->link);
    hbr_reply_free(request->queue_error);
    hbr_buffer_release(&request->bytes);
    free(request);
}

static void finish_request(hbr_redis_request *request, hbr_reply *reply)
{
    hbr_redis_reply_fn *done = request->done;
    void *arg = request->arg;
    hbr_redis_request_free(request);
    if (done)
        done(arg, reply);
    else
        hbr_reply_free(reply);
}

hbr_reply *hbr_redis_request_get_failure(const hbr_redis_request *request, const hbr_error *reason)
{
    hbr_error error = *reason;
    if (request->writes && request->sent_size)
        error.status = HBR_UNKNOWN;
    return hbr_reply_new_failure(&error);
}

void hbr_redis_request_fail(hbr_redis_request *request, const hbr_error *reason)
{
    finish_request(request, hbr_redis_request_get_failure(request, reason));
}

static void handle_queue_reply(hbr_redis_request *request, const redisReply *raw,
                               const char *server)
{
    if (raw->type == REDIS_REPLY_ERROR && !request->queue_error)
        request->queue_error = hbr_reply_or_no_memory(hbr_resp_convert_reply(raw, server));
    else if (raw->type != REDIS_REPLY_ERROR && request->queue_error)
        request->ran_outside_multi |=
            raw->type != REDIS_REPLY_STATUS || strcmp(raw->str, "QUEUED") != 0;
}

/* EXECABORT would hide the cause. */
static void finish_with_queue_error(hbr_redis_request *request)
{
    hbr_reply *queue_error = request->queue_error;
    hbr_error error;
    if (request->ran_outside_multi) {
        hbr_reply_get_error(queue_error, &error);
        hbr_redis_request_fail(request, &error);
    } else {
        request->queue_error = NULL;
        finish_request(request, queue_error);
    }
}

void hbr_redis_request_handle_reply(hbr_redis_request *request, const redisReply *raw,
                                    const char *server)
{
    if (++request->reply_count < request->command_count) {
        handle_queue_reply(request, raw, server);
    } else if (request->queue_error) {
        finish_with_queue_error(request);
    } else {
        hbr_reply *reply = hbr_resp_convert_reply(raw, server);
        finish_request(
            request, reply ? reply : hbr_redis_request_get_failure(request, &hbr_error_no_memory));
    }
}
