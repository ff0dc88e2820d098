#include "client/scan/scanner_ref.h"

#include "wire/url.h"

#include <stdlib.h>

#define MAX_CLOSE_TIMEOUT_US (2 * HBR_SECOND)

/* A separate call, so that it outlives the scan and hbr_client_close waits for it. */
typedef struct close_task {
    hbr_task task;
    hbr_call call;
    hbr_close_hook close_hook;
    hbr_client *client;
    hbr_scanner_ref scanner;
    hbr_http_request *open_request;
    hbr_http_request request;
    char table[];
} close_task;

bool hbr_scanner_parse_location(hbr_scanner_ref *scanner, const hbr_http_request *request)
{
    const hbr_buffer *location = &request->response.location;
    const char *slash = location->size ? memrchr(location->data, '/', location->size) : NULL;
    if (request->response.code != 201 || !slash)
        return false;
    const hbr_bytes id =
        hbr_bytes_skip(hbr_buffer_get_bytes(location), (size_t)(slash + 1 - location->data));
    if (id.size >= sizeof scanner->id || !hbr_namespace_is_valid(id))
        return false;
    *scanner = (hbr_scanner_ref){.gateway = request->gateway};
    memcpy(scanner->id, id.data, id.size);
    return true;
}

void hbr_url_add_scanner(hbr_buffer *url, const char *table, const hbr_scanner_ref *scanner)
{
    hbr_url_add_table(url, table);
    hbr_buffer_add_text(url, "/scanner/");
    hbr_url_add_escaped(url, hbr_str(scanner->id));
}

static void drop_requests(hbr_task *task)
{
    close_task *closer = HBR_CONTAINER_OF(task, close_task, task);
    if (closer->open_request)
        hbr_http_request_release(closer->open_request);
    free(closer->open_request);
    closer->open_request = NULL;
    hbr_http_request_release(&closer->request);
}

static void free_closer(hbr_call *call)
{
    close_task *closer = HBR_CONTAINER_OF(call, close_task, call);
    hbr_task_free(&closer->task);
    hbr_list_remove(&call->link);
    hbr_list_remove(&closer->close_hook.link);
    free(closer);
}

static void handle_client_close(hbr_close_hook *close_hook)
{
    free_closer(&HBR_CONTAINER_OF(close_hook, close_task, close_hook)->call);
}

static bool build_close_request(hbr_http_request *request)
{
    const close_task *closer = request->arg;
    request->method = "DELETE";
    hbr_url_add_scanner(&request->target, closer->table, &closer->scanner);
    return true;
}

static void handle_close_response(hbr_http_request *request, const hbr_error *error)
{
    close_task *closer = request->arg;
    (void)error;
    hbr_task_finish(&closer->task, HBR_OK);
}

static void send_close_request(close_task *closer)
{
    closer->request = (hbr_http_request){.build = build_close_request,
                                         .done = handle_close_response,
                                         .arg = closer,
                                         .pinned = closer->scanner.gateway};
    hbr_http_request_send(closer->client->http, &closer->request);
}

static void handle_open_response(hbr_http_request *request, const hbr_error *error)
{
    close_task *closer = request->arg;
    if (!error && hbr_scanner_parse_location(&closer->scanner, request))
        send_close_request(closer);
    else
        hbr_task_finish(&closer->task, HBR_OK);
}

static void start_closer(hbr_task *task)
{
    close_task *closer = HBR_CONTAINER_OF(task, close_task, task);
    if (!closer->open_request) {
        send_close_request(closer);
        return;
    }
    closer->open_request->arg = closer;
    closer->open_request->done = handle_open_response;
    /* Its `build` callback belongs to the previous owner, so it must never be resent. */
    closer->open_request->idempotency = HBR_REQUEST_READ_ONCE;
    closer->open_request->has_renewed_credentials = true;
}

/* Returns false without memory. */
static bool submit_closer(hbr_client *client, const char *table, const hbr_scanner_ref *scanner,
                          hbr_http_request *open_request)
{
    static const hbr_task_ops ops = {.start = start_closer, .stop = drop_requests};
    const size_t size = strlen(table) + 1;
    close_task *closer = calloc(1, sizeof *closer + size);
    if (!closer)
        return false;
    closer->task.ops = &ops;
    closer->call = (hbr_call){.task = &closer->task,
                              .timeout.duration_us =
                                  hbr_min(client->loop->options->timeout, MAX_CLOSE_TIMEOUT_US),
                              .deliver = free_closer};
    closer->close_hook.handle_close = handle_client_close;
    closer->client = client;
    closer->scanner = *scanner;
    closer->open_request = open_request;
    memcpy(closer->table, table, size);
    hbr_list_append(&client->run.close_hooks, &closer->close_hook.link);
    hbr_loop_start(client->loop, &closer->call);
    return true;
}

void hbr_scanner_close(hbr_client *client, const char *table, hbr_scanner_ref *scanner)
{
    if (scanner->gateway)
        submit_closer(client, table, scanner, NULL);
    scanner->gateway = NULL;
}

void hbr_scanner_close_opening(hbr_client *client, const char *table,
                               hbr_http_request **open_request)
{
    if (*open_request && (*open_request)->transfer &&
        submit_closer(client, table, &(hbr_scanner_ref){0}, *open_request))
        *open_request = NULL;
}
