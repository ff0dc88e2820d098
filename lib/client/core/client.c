/* The public handle: opening, closing, and running operations as calls on its loop. */
#include "client/core/op.h"

#include "loop/report.h"

#include <hbrest/stats.h>

#include <stdlib.h>

typedef struct op_call {
    hbr_call call;
    hbr_op_fn *done;
    void *arg;
} op_call;

hbr_client *hbr_client_new(hbr_loop *loop, const char *urls, hbr_error *error)
{
    hbr_client *client = calloc(1, sizeof *client);
    if (!client) {
        hbr_fail_memory(error);
        return NULL;
    }
    client->loop = loop;
    /* The gateway would take these headers in place of a request's key, column or timestamp. */
    static const char *const reserved[] = {"Encoding", "X-Column", "X-Row", "X-Timestamp", NULL};
    static const hbr_http_service service = {hbr_handshake_start, "/version/rest", "X-Timestamp",
                                             reserved};
    client->http = hbr_http_new(loop, urls, &service, error);
    if (!client->http) {
        free(client);
        return NULL;
    }
    client->features = calloc(client->http->gateway_count, sizeof *client->features);
    if (!client->features) {
        hbr_client_free(client);
        hbr_fail_memory(error);
        return NULL;
    }
    for (size_t i = 0; i < client->http->gateway_count; i++)
        client->http->gateways[i].context = &client->features[i];
    hbr_loop_add_fork_state(loop, &client->fork_state, &client->run, sizeof client->run);
    return client;
}

void hbr_client_free(hbr_client *client)
{
    if (!client)
        return;
    for (hbr_link *link; (link = hbr_list_pop(&client->run.close_hooks));) {
        hbr_close_hook *hook = HBR_CONTAINER_OF(link, hbr_close_hook, link);
        hook->handle_close(hook);
    }
    hbr_map_release(&client->run.batch_queues, client->run.free_batch_queue);
    hbr_buffer_release(&client->run.map_key);
    hbr_http_free(client->http);
    free(client->features);
    free(client);
}

int64_t hbr_client_get_min_latency(const hbr_client *client)
{
    int64_t latency = 0;
    for (size_t i = 0; i < client->http->gateway_count; i++)
        latency = hbr_max(latency, client->http->gateways[i].run.min_latency);
    return latency;
}

static void free_client(void *client)
{
    hbr_client_free(client);
}

hbr_status hbr_client_open(hbr_client **client, const char *urls, const hbr_options *options,
                           hbr_error *error)
{
    hbr_error failure;
    if (!client)
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_ARGUMENT, "the client parameter is NULL");
    hbr_loop *loop = hbr_loop_new(options, &failure);
    *client = loop ? hbr_client_new(loop, urls ? urls : "", &failure) : NULL;
    if (*client)
        return HBR_OK;
    if (loop)
        hbr_loop_close(loop, free_client, NULL);
    return hbr_fail_as(error, &failure);
}

void hbr_client_close(hbr_client *client)
{
    if (client)
        hbr_loop_close(client->loop, free_client, client);
}

static void count_lookup(hbr_call *call)
{
    const hbr_op *op = hbr_op_from_task(call->task);
    hbr_stats *stats = &op->client->loop->run.stats;
    stats->hits += op->kind->is_lookup && op->task.status == HBR_OK;
    stats->misses += op->kind->is_lookup && op->task.status == HBR_MISSING;
}

static void deliver_call(hbr_call *call)
{
    op_call *wrapper = HBR_CONTAINER_OF(call, op_call, call);
    hbr_op *op = hbr_op_from_task(call->task);
    hbr_op_fn *done = wrapper->done;
    void *arg = wrapper->arg;
    free(wrapper);
    done(op, arg);
}

static op_call make_call(hbr_client *client, hbr_op *op, hbr_op_fn *done, void *arg)
{
    const int64_t timeout = !op->timeout_us && op->kind->uses_admin_timeout
                                ? client->loop->options->admin_timeout
                                : op->timeout_us;
    const hbr_call call = {.task = hbr_op_bind(op, client),
                           .timeout = {.duration_us = timeout, .is_fixed = op->timeout_us != 0},
                           .bytes = op->byte_count,
                           .write_count = op->kind->is_write &&
                                          (!op->kind->is_mergeable || op->is_conditional),
                           .tag = arg,
                           .handle_end = count_lookup,
                           .deliver = deliver_call};
    return (op_call){call, done, arg};
}

static hbr_status refuse_call(hbr_op *op, const hbr_error *error)
{
    if (op)
        hbr_op_set_outcome(op, error);
    return error->status;
}

/* Returns the error that prevents starting `op` on `client`, or NULL. */
static const hbr_error *validate_call(const hbr_client *client, const hbr_op *op)
{
    static const hbr_error no_client = {HBR_REFUSED, HBR_CAUSE_ARGUMENT, "the client is not open"};
    return client || !op ? hbr_op_get_build_error(op) : &no_client;
}

hbr_status hbr_client_run(hbr_client *client, hbr_op *op)
{
    const hbr_error *refusal = validate_call(client, op);
    if (refusal)
        return refuse_call(op, refusal);
    op_call wrapper = make_call(client, op, NULL, NULL);
    refusal = hbr_loop_run(client->loop, &wrapper.call);
    return refusal ? refuse_call(op, refusal) : op->task.status;
}

hbr_status hbr_client_submit(hbr_client *client, hbr_op *op, hbr_op_fn *done, void *arg)
{
    static const hbr_error no_callback = {HBR_REFUSED, HBR_CAUSE_ARGUMENT,
                                          "the completion callback is NULL"};
    const hbr_error *refusal = validate_call(client, op);
    if (refusal || !done)
        return refuse_call(op, refusal ? refusal : &no_callback);
    op_call *wrapper = malloc(sizeof *wrapper);
    if (!wrapper)
        return refuse_call(op, &hbr_error_no_memory);
    *wrapper = make_call(client, op, done, arg);
    refusal = hbr_loop_submit(client->loop, &wrapper->call);
    if (!refusal)
        return HBR_OK;
    free(wrapper);
    return refuse_call(op, refusal);
}

int hbr_client_fd(const hbr_client *client)
{
    return client ? client->loop->done_fd : -1;
}

size_t hbr_client_dispatch(hbr_client *client, int wait_ms)
{
    return client ? hbr_loop_dispatch(client->loop, wait_ms) : 0;
}

void hbr_client_cancel(hbr_client *client, const void *arg)
{
    if (client)
        hbr_loop_cancel(client->loop, arg);
}

void hbr_client_cancel_all(hbr_client *client)
{
    if (client)
        hbr_loop_cancel_all(client->loop);
}

hbr_statistics *hbr_client_statistics(hbr_client *client)
{
    return client ? hbr_report_get_snapshot(client->loop) : NULL;
}
