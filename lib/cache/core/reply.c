/* Replies: each takes one allocation, and the most common ones are static. */
#include "cache/core/reply.h"

#include "util/bytes.h"
#include "util/error.h"

#include <stdio.h>
#include <stdlib.h>

struct hbr_reply {
    hbr_reply_kind kind;
    hbr_status status;
    hbr_cause cause;
    bool condition_failed;
    bool is_static; /* It is never written or freed. */
    int64_t integer;
    hbr_bytes text;
    size_t count;
    hbr_reply **elements;
};

#define STATIC_REPLY(type, literal) .kind = (type), .is_static = true, .text = HBR_LITERAL(literal)
#define STATIC_FAILURE(failure_status, literal) \
    {STATIC_REPLY(HBR_REPLY_ERROR, literal), .status = (failure_status), .cause = HBR_CAUSE_MEMORY}

static hbr_reply ok = {STATIC_REPLY(HBR_REPLY_STATUS, "OK")};
static hbr_reply queued = {STATIC_REPLY(HBR_REPLY_STATUS, "QUEUED")};
static hbr_reply nil = {STATIC_REPLY(HBR_REPLY_NIL, "")};
static hbr_reply zero = {STATIC_REPLY(HBR_REPLY_INTEGER, "")};
static hbr_reply one = {STATIC_REPLY(HBR_REPLY_INTEGER, ""), .integer = 1};
static hbr_reply condition_failed_nil = {STATIC_REPLY(HBR_REPLY_NIL, ""), .condition_failed = true};
static hbr_reply condition_failed_zero = {STATIC_REPLY(HBR_REPLY_INTEGER, ""),
                                          .condition_failed = true};

static hbr_reply no_memory = STATIC_FAILURE(HBR_NOT_APPLIED, "TRYAGAIN out of memory");
static hbr_reply static_refusal =
    STATIC_FAILURE(HBR_REFUSED, "ERR refused; no memory for the message");
static hbr_reply static_unknown =
    STATIC_FAILURE(HBR_UNKNOWN, "UNKNOWN outcome unknown; no memory for the message");

/* A reply whose text is `size` bytes that the caller writes at `*text`. */
static hbr_reply *allocate_reply(hbr_reply_kind kind, size_t size, char **text)
{
    hbr_reply *reply = size < SIZE_MAX / 2 ? malloc(sizeof *reply + size + 1) : NULL;
    if (!reply)
        return NULL;
    *text = (char *)(reply + 1);
    (*text)[size] = '\0';
    *reply = (hbr_reply){.kind = kind, .text = {*text, size}};
    return reply;
}

static hbr_reply *new_text(hbr_reply_kind kind, hbr_bytes prefix, hbr_bytes bytes)
{
    char *text = NULL;
    hbr_reply *reply = allocate_reply(kind, prefix.size + bytes.size, &text);
    if (reply && prefix.size)
        memcpy(text, prefix.data, prefix.size);
    if (reply && bytes.size)
        memcpy(text + prefix.size, bytes.data, bytes.size);
    return reply;
}

hbr_reply *hbr_reply_new_string(hbr_bytes bytes)
{
    return new_text(HBR_REPLY_STRING, hbr_str(""), bytes);
}

hbr_reply *hbr_reply_new_status(hbr_bytes text)
{
    return hbr_bytes_equal(text, ok.text) ? &ok : new_text(HBR_REPLY_STATUS, hbr_str(""), text);
}

hbr_reply *hbr_reply_new_ok(void)
{
    return &ok;
}

hbr_reply *hbr_reply_new_queued(void)
{
    return &queued;
}

hbr_reply *hbr_reply_new_integer(int64_t number)
{
    if (number == 0 || number == 1)
        return number ? &one : &zero;
    hbr_reply *reply = new_text(HBR_REPLY_INTEGER, hbr_str(""), hbr_str(""));
    if (reply)
        reply->integer = number;
    return reply;
}

hbr_reply *hbr_reply_new_nil(void)
{
    return &nil;
}

hbr_reply *hbr_reply_new_array(size_t count)
{
    const size_t pointer_size = sizeof(hbr_reply *);
    hbr_reply *reply = count < SIZE_MAX / 2 / pointer_size
                           ? calloc(1, sizeof *reply + count * pointer_size)
                           : NULL;
    if (reply) {
        *reply = (hbr_reply){.kind = HBR_REPLY_ARRAY,
                             .text = HBR_LITERAL(""),
                             .count = count,
                             .elements = (hbr_reply **)(reply + 1)};
    }
    return reply;
}

hbr_reply *hbr_reply_take(hbr_reply *array, size_t index)
{
    hbr_reply *element = array->elements[index];
    array->elements[index] = NULL;
    return element;
}

void hbr_reply_set(hbr_reply *array, size_t index, hbr_reply *element)
{
    hbr_reply_free(array->elements[index]);
    array->elements[index] = element;
}

hbr_reply *hbr_reply_complete_array(hbr_reply *array)
{
    for (size_t i = 0; array && i < array->count; i++) {
        if (!array->elements[i]) {
            hbr_reply_free(array);
            return NULL;
        }
    }
    return array;
}

static hbr_reply *set_error(hbr_reply *reply, hbr_status status, hbr_cause cause)
{
    if (reply) {
        reply->status = status;
        reply->cause = cause;
    }
    return reply;
}

hbr_reply *hbr_reply_new_error(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const int size = vsnprintf(NULL, 0, format, args);
    va_end(args);

    char *text = NULL;
    hbr_reply *reply = size < 0 ? NULL : allocate_reply(HBR_REPLY_ERROR, (size_t)size, &text);
    if (!reply)
        return NULL;
    va_start(args, format);
    (void)vsnprintf(text, (size_t)size + 1, format, args);
    va_end(args);
    while ((text = strpbrk(text, "\r\n")))
        *text = ' ';
    return set_error(reply, HBR_REFUSED, HBR_CAUSE_COMMAND);
}

hbr_reply *hbr_reply_new_failure(const hbr_error *error)
{
    hbr_reply *fallback = &static_refusal;
    if (error->status == HBR_NOT_APPLIED)
        fallback = &no_memory;
    else if (error->status == HBR_UNKNOWN)
        fallback = &static_unknown;
    const hbr_bytes code = hbr_mem(fallback->text.data, strcspn(fallback->text.data, " ") + 1);
    hbr_reply *reply = new_text(HBR_REPLY_ERROR, code, hbr_str(error->message));
    return reply ? set_error(reply, fallback->status, error->cause) : fallback;
}

hbr_reply *hbr_reply_new_refusal(hbr_cause cause, const char *format, ...)
{
    hbr_error error;
    va_list args;
    va_start(args, format);
    hbr_vfail(&error, HBR_REFUSED, cause, format, args);
    va_end(args);
    return hbr_reply_new_failure(&error);
}

hbr_reply *hbr_reply_or_no_memory(hbr_reply *reply)
{
    return reply ? reply : &no_memory;
}

hbr_reply *hbr_reply_as_condition_failed(hbr_reply *reply)
{
    if (reply == &nil)
        return &condition_failed_nil;
    return reply == &zero ? &condition_failed_zero : reply;
}

hbr_status hbr_reply_get_error(const hbr_reply *reply, hbr_error *error)
{
    if (reply->kind != HBR_REPLY_ERROR)
        return HBR_OK;
    const char *code_end = strchr(reply->text.data, ' ');
    const bool keep_code = reply->cause == HBR_CAUSE_COMMAND || !code_end;
    return hbr_fail(error, reply->status, reply->cause, "%s",
                    keep_code ? reply->text.data : code_end + 1);
}

/* NULL reads as an error, so that a missing element is never taken for a value or a miss. */
static const hbr_reply *resolve_null(const hbr_reply *reply)
{
    static const hbr_reply null_reply = {STATIC_REPLY(HBR_REPLY_ERROR, "ERR the reply is NULL"),
                                         .status = HBR_REFUSED, .cause = HBR_CAUSE_ARGUMENT};
    return reply ? reply : &null_reply;
}

hbr_reply_kind hbr_reply_type(const hbr_reply *reply)
{
    return resolve_null(reply)->kind;
}

const char *hbr_reply_text(const hbr_reply *reply)
{
    return resolve_null(reply)->text.data;
}

size_t hbr_reply_size(const hbr_reply *reply)
{
    return resolve_null(reply)->text.size;
}

int64_t hbr_reply_integer(const hbr_reply *reply)
{
    return resolve_null(reply)->integer;
}

size_t hbr_reply_count(const hbr_reply *reply)
{
    return resolve_null(reply)->count;
}

const hbr_reply *hbr_reply_at(const hbr_reply *reply, size_t index)
{
    return index < hbr_reply_count(reply) ? reply->elements[index] : NULL;
}

hbr_status hbr_reply_status(const hbr_reply *reply)
{
    return resolve_null(reply)->status;
}

hbr_cause hbr_reply_cause(const hbr_reply *reply)
{
    return resolve_null(reply)->cause;
}

bool hbr_reply_condition_failed(const hbr_reply *reply)
{
    return resolve_null(reply)->condition_failed;
}

/* NOLINTNEXTLINE(misc-no-recursion): whatever builds a reply bounds its depth. */
void hbr_reply_free(hbr_reply *reply)
{
    if (!reply || reply->is_static)
        return;
    for (size_t i = 0; i < reply->count; i++)
        hbr_reply_free(reply->elements[i]);
    free(reply);
}
