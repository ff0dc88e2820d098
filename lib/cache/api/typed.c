/* The common commands as typed C functions. */
#include <hbrest/typed.h>

#include "cache/api/api.h"
#include "util/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>

typedef struct decimal_buffer {
    char text[24];
} decimal_buffer;

#define RUN_COMMAND(cache, table, name, ...)                  \
    hbr_cache_run_standalone(                                 \
        cache, table,                                         \
        (hbr_argv){(hbr_bytes[]){hbr_str(name), __VA_ARGS__}, \
                   1 + sizeof((hbr_bytes[]){__VA_ARGS__}) / sizeof(hbr_bytes)})

static hbr_bytes format_decimal(decimal_buffer *buffer, int64_t number)
{
    (void)snprintf(buffer->text, sizeof buffer->text, "%" PRId64, number);
    return hbr_str(buffer->text);
}

/* The status for `reply`. `is_missing` is whether it means that the key or field is absent. */
static hbr_status classify_reply(const hbr_reply *reply, bool is_missing, hbr_error *error)
{
    if (hbr_reply_status(reply))
        return hbr_reply_get_error(reply, error);
    if (hbr_reply_condition_failed(reply))
        return hbr_fail(error, HBR_CONDITION_FAILED, HBR_CAUSE_NONE, "the condition did not hold");
    return is_missing ? hbr_fail(error, HBR_MISSING, HBR_CAUSE_NONE, "no such key or field")
                      : HBR_OK;
}

/* The next four functions take ownership of `reply`. */

static hbr_status take_integer(hbr_reply *reply, bool is_missing, int64_t *number, hbr_error *error)
{
    const hbr_status status = classify_reply(reply, is_missing, error);
    if (number)
        *number = status ? 0 : hbr_reply_integer(reply);
    hbr_reply_free(reply);
    return status;
}

static hbr_status take_status(hbr_reply *reply, hbr_error *error)
{
    return take_integer(reply, false, NULL, error);
}

static hbr_status take_existence(hbr_reply *reply, hbr_error *error)
{
    return take_integer(reply, hbr_reply_integer(reply) == 0, NULL, error);
}

static hbr_status take_value(hbr_reply *reply, hbr_reply **value, hbr_error *error)
{
    const bool is_missing = hbr_reply_type(reply) != HBR_REPLY_STRING && !hbr_reply_count(reply);
    const hbr_status status = classify_reply(reply, is_missing, error);
    if (value)
        *value = status ? NULL : reply;
    if (status || !value)
        hbr_reply_free(reply);
    return status;
}

hbr_status hbr_cache_get(hbr_cache *cache, const char *table, hbr_bytes key, hbr_reply **value,
                         hbr_error *error)
{
    return take_value(RUN_COMMAND(cache, table, "GET", key), value, error);
}

/* Runs SET with `condition`, which has at most two arguments. */
static hbr_status set_with_condition(hbr_cache *cache, const char *table, hbr_bytes key,
                                     hbr_bytes value, int64_t ttl_ms, hbr_argv condition,
                                     hbr_error *error)
{
    decimal_buffer buffer;
    hbr_bytes argv[7] = {hbr_str("SET"), key, value};
    size_t count = 3;
    for (size_t i = 0; i < condition.count; i++)
        argv[count++] = condition.items[i];
    if (ttl_ms != HBR_NO_TTL) {
        argv[count++] = hbr_str("PX");
        argv[count++] = format_decimal(&buffer, ttl_ms);
    }
    return take_status(hbr_cache_run_standalone(cache, table, (hbr_argv){argv, count}), error);
}

hbr_status hbr_cache_set(hbr_cache *cache, const char *table, hbr_bytes key, hbr_bytes value,
                         int64_t ttl_ms, hbr_when when, hbr_error *error)
{
    if ((unsigned)when > HBR_IF_PRESENT)
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_ARGUMENT, "%d is not an hbr_when", (int)when);
    const hbr_bytes keyword = hbr_str(when == HBR_IF_MISSING ? "NX" : "XX");
    const hbr_argv condition = {&keyword, when != HBR_ALWAYS};
    return set_with_condition(cache, table, key, value, ttl_ms, condition, error);
}

hbr_status hbr_cache_del(hbr_cache *cache, const char *table, hbr_bytes key, hbr_error *error)
{
    return take_existence(RUN_COMMAND(cache, table, "DEL", key), error);
}

hbr_status hbr_cache_exists(hbr_cache *cache, const char *table, hbr_bytes key, hbr_error *error)
{
    return take_existence(RUN_COMMAND(cache, table, "EXISTS", key), error);
}

/* PERSIST alone replies 0 both for a missing key and for one without a TTL. */
static hbr_status remove_ttl(hbr_cache *cache, const char *table, hbr_bytes key, hbr_error *error)
{
    hbr_batch *batch = hbr_batch_new(table, HBR_BATCH_ATOMIC);
    hbr_batch_add(batch, "PERSIST %b", key.data, key.size);
    hbr_batch_add(batch, "EXISTS %b", key.data, key.size);
    hbr_reply *replies = hbr_cache_run_standalone_batch(cache, batch);
    const hbr_status status =
        hbr_reply_status(replies)
            ? classify_reply(replies, false, error)
            : classify_reply(hbr_reply_at(replies, 0), !hbr_reply_integer(hbr_reply_at(replies, 1)),
                             error);
    hbr_reply_free(replies);
    hbr_batch_free(batch);
    return status;
}

hbr_status hbr_cache_expire(hbr_cache *cache, const char *table, hbr_bytes key, int64_t ttl_ms,
                            hbr_error *error)
{
    decimal_buffer buffer;
    if (ttl_ms == HBR_NO_TTL)
        return remove_ttl(cache, table, key, error);
    return take_existence(
        RUN_COMMAND(cache, table, "PEXPIRE", key, format_decimal(&buffer, ttl_ms)), error);
}

hbr_status hbr_cache_ttl(hbr_cache *cache, const char *table, hbr_bytes key, int64_t *ttl_ms,
                         hbr_error *error)
{
    hbr_reply *reply = RUN_COMMAND(cache, table, "PTTL", key);
    const hbr_status status = take_integer(reply, hbr_reply_integer(reply) == -2, ttl_ms, error);
    if (ttl_ms && *ttl_ms == -1)
        *ttl_ms = HBR_NO_TTL;
    return status;
}

hbr_status hbr_cache_incrby(hbr_cache *cache, const char *table, hbr_bytes key, int64_t amount,
                            int64_t *value, hbr_error *error)
{
    decimal_buffer buffer;
    hbr_reply *reply = RUN_COMMAND(cache, table, "INCRBY", key, format_decimal(&buffer, amount));
    return take_integer(reply, false, value, error);
}

hbr_status hbr_cache_hget(hbr_cache *cache, const char *table, hbr_bytes key, hbr_bytes field,
                          hbr_reply **value, hbr_error *error)
{
    return take_value(RUN_COMMAND(cache, table, "HGET", key, field), value, error);
}

hbr_status hbr_cache_hset(hbr_cache *cache, const char *table, hbr_bytes key, hbr_bytes field,
                          hbr_bytes value, hbr_error *error)
{
    return take_status(RUN_COMMAND(cache, table, "HSET", key, field, value), error);
}

hbr_status hbr_cache_hdel(hbr_cache *cache, const char *table, hbr_bytes key, hbr_bytes field,
                          hbr_error *error)
{
    return take_existence(RUN_COMMAND(cache, table, "HDEL", key, field), error);
}

hbr_status hbr_cache_hincrby(hbr_cache *cache, const char *table, hbr_bytes key, hbr_bytes field,
                             int64_t amount, int64_t *value, hbr_error *error)
{
    decimal_buffer buffer;
    hbr_reply *reply =
        RUN_COMMAND(cache, table, "HINCRBY", key, field, format_decimal(&buffer, amount));
    return take_integer(reply, false, value, error);
}

hbr_status hbr_cache_hgetall(hbr_cache *cache, const char *table, hbr_bytes key, hbr_reply **pairs,
                             hbr_error *error)
{
    return take_value(RUN_COMMAND(cache, table, "HGETALL", key), pairs, error);
}

static hbr_status refuse_null_token(hbr_error *error)
{
    return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_ARGUMENT, "the lock's token is NULL");
}

static hbr_bytes get_token_bytes(const hbr_lock_token *token)
{
    return hbr_mem(token->text, strnlen(token->text, sizeof token->text));
}

hbr_status hbr_cache_lock_acquire(hbr_cache *cache, const char *table, hbr_bytes key,
                                  int64_t ttl_ms, hbr_lock_token *token, hbr_error *error)
{
    uint64_t bits[2];
    if (!token)
        return refuse_null_token(error);
    *token = (hbr_lock_token){0};
    if (getrandom(bits, sizeof bits, 0) != sizeof bits)
        return hbr_fail(error, HBR_NOT_APPLIED, HBR_CAUSE_MEMORY,
                        "the system has no random bytes for the lock's token");
    (void)snprintf(token->text, sizeof token->text, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
    return hbr_cache_set(cache, table, key, get_token_bytes(token), ttl_ms, HBR_IF_MISSING, error);
}

hbr_status hbr_cache_lock_extend(hbr_cache *cache, const char *table, hbr_bytes key, int64_t ttl_ms,
                                 const hbr_lock_token *token, hbr_error *error)
{
    if (!token)
        return refuse_null_token(error);
    const hbr_bytes condition[] = {hbr_str("IFEQ"), get_token_bytes(token)};
    return set_with_condition(cache, table, key, get_token_bytes(token), ttl_ms,
                              (hbr_argv){condition, 2}, error);
}

hbr_status hbr_cache_lock_release(hbr_cache *cache, const char *table, hbr_bytes key,
                                  const hbr_lock_token *token, hbr_error *error)
{
    if (!token)
        return refuse_null_token(error);
    return take_status(RUN_COMMAND(cache, table, "DELIFEQ", key, get_token_bytes(token)), error);
}
