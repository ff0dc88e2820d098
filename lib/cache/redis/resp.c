#include "cache/redis/resp.h"

#include "util/error.h"
#include "util/list.h"

#include <hiredis.h>

enum {
    MAX_DEPTH = 4, /* A page of HSCAN inside a transaction is three arrays deep. */
    MAX_HEADER_BYTES = 24
};

static char *write_header(char *position, char kind, size_t number)
{
    char digits[MAX_HEADER_BYTES];
    char *first = digits + sizeof digits;
    do {
        *--first = (char)('0' + number % 10);
        number /= 10;
    } while (number);
    *position++ = kind;
    while (first < digits + sizeof digits)
        *position++ = *first++;
    return mempcpy(position, "\r\n", 2);
}

void hbr_resp_begin_command(hbr_buffer *out, size_t count, const char *name)
{
    char *position = hbr_buffer_reserve(out, MAX_HEADER_BYTES);
    if (position)
        out->size = (size_t)(write_header(position, '*', count) - out->data);
    hbr_resp_add_text(out, name);
}

void hbr_resp_add_joined(hbr_buffer *out, hbr_bytes first, hbr_bytes second)
{
    char *position = hbr_buffer_reserve(out, MAX_HEADER_BYTES + first.size + second.size + 2);
    if (!position)
        return;
    position = write_header(position, '$', first.size + second.size);
    if (first.size)
        position = mempcpy(position, first.data, first.size);
    if (second.size)
        position = mempcpy(position, second.data, second.size);
    out->size = (size_t)((char *)mempcpy(position, "\r\n", 2) - out->data);
}

void hbr_resp_add_args(hbr_buffer *out, const hbr_bytes *args, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hbr_resp_add_arg(out, args[i]);
}

void hbr_resp_add_number(hbr_buffer *out, int64_t number)
{
    char text[MAX_HEADER_BYTES];
    (void)snprintf(text, sizeof text, "%lld", (long long)number);
    hbr_resp_add_text(out, text);
}

static hbr_reply *convert_error(const char *text, const char *server)
{
    static const struct {
        const char *start;
        hbr_status status;
        hbr_cause cause;
        const char *meaning;
    } error_kinds[] = {
        {"NOAUTH ", HBR_REFUSED, HBR_CAUSE_AUTH, "needs a password"},
        {"NOPERM ", HBR_REFUSED, HBR_CAUSE_DENIED, "denied the command"},
        {"DENIED ", HBR_REFUSED, HBR_CAUSE_DENIED, "denied the connection"},
        {"READONLY ", HBR_REFUSED, HBR_CAUSE_DENIED, "is read-only"},
        {"MOVED ", HBR_REFUSED, HBR_CAUSE_UNSUPPORTED, "is in a cluster, which is not supported"},
        {"ASK ", HBR_REFUSED, HBR_CAUSE_UNSUPPORTED, "is in a cluster, which is not supported"},
        {"ERR unknown command ", HBR_REFUSED, HBR_CAUSE_UNSUPPORTED,
         "lacks a command of Redis 7.0"},
        {"ERR max number of clients", HBR_NOT_APPLIED, HBR_CAUSE_SERVER, "is full"},
        {"OOM ", HBR_NOT_APPLIED, HBR_CAUSE_SERVER, "is full"},
        {"LOADING ", HBR_NOT_APPLIED, HBR_CAUSE_SERVER, "is not ready"},
        {"BUSY ", HBR_NOT_APPLIED, HBR_CAUSE_SERVER, "is not ready"},
        {"TRYAGAIN ", HBR_NOT_APPLIED, HBR_CAUSE_SERVER, "is not ready"},
        {"MASTERDOWN ", HBR_NOT_APPLIED, HBR_CAUSE_SERVER, "is not ready"},
        {"CLUSTERDOWN ", HBR_NOT_APPLIED, HBR_CAUSE_SERVER, "is not ready"},
        {"NOREPLICAS ", HBR_NOT_APPLIED, HBR_CAUSE_SERVER, "takes no writes"},
        {"MISCONF ", HBR_NOT_APPLIED, HBR_CAUSE_SERVER, "takes no writes"},
    };
    for (size_t i = 0; i < HBR_COUNT(error_kinds); i++) {
        if (!hbr_bytes_starts_with(hbr_str(text), hbr_str(error_kinds[i].start)))
            continue;
        /* Redis repeats the arguments of a command that it does not know. */
        const char *arguments = strstr(text, ", with args");
        hbr_error error;
        hbr_fail(&error, error_kinds[i].status, error_kinds[i].cause, "Redis at %s %s: %.*s",
                 server, error_kinds[i].meaning,
                 (int)(arguments ? (size_t)(arguments - text) : strlen(text)), text);
        return hbr_reply_new_failure(&error);
    }
    return hbr_reply_new_error("%s", text);
}

static hbr_reply *convert_reply(const redisReply *raw, const char *server, unsigned depth)
{
    switch (raw->type) {
    case REDIS_REPLY_STRING:
        return hbr_reply_new_string(hbr_mem(raw->str, raw->len));
    case REDIS_REPLY_STATUS:
        return hbr_reply_new_status(hbr_mem(raw->str, raw->len));
    case REDIS_REPLY_INTEGER:
        return hbr_reply_new_integer(raw->integer);
    case REDIS_REPLY_NIL:
        return hbr_reply_new_nil();
    case REDIS_REPLY_ERROR:
        return convert_error(raw->str, server);
    }
    if (raw->type != REDIS_REPLY_ARRAY || depth == MAX_DEPTH)
        return NULL;
    hbr_reply *array = hbr_reply_new_array(raw->elements);
    for (size_t i = 0; array && i < raw->elements; i++)
        hbr_reply_set(array, i, convert_reply(raw->element[i], server, depth + 1));
    return hbr_reply_complete_array(array);
}

hbr_reply *hbr_resp_convert_reply(const redisReply *raw, const char *server)
{
    return convert_reply(raw, server, 0);
}
