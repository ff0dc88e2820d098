/* Applies the cache's limits, cursors and field order to Redis's replies. */
#include "cache/redis/translate.h"

#include "cache/command/cursor.h"
#include "cache/command/errors.h"
#include "cache/command/glob.h"

#include <stdlib.h>

static hbr_reply *reject_malformed(hbr_reply *reply)
{
    static const hbr_error PROTOCOL_ERROR = {
        HBR_NOT_APPLIED, HBR_CAUSE_PROTOCOL,
        "the reply does not have the form that Redis gives it"};
    hbr_reply_free(reply);
    return hbr_reply_new_failure(&PROTOCOL_ERROR);
}

static int compare_names(const void *a, const void *b)
{
    return hbr_bytes_compare(hbr_reply_get_bytes(*(hbr_reply *const *)a),
                             hbr_reply_get_bytes(*(hbr_reply *const *)b));
}

/* Takes ownership of a list of names, or of names and values, and sorts it by name. */
static hbr_reply *sort_fields(hbr_reply *list, bool has_names, bool has_values)
{
    const size_t width = has_values ? 2 : 1, count = hbr_reply_count(list) / width;
    if (!count)
        return list;
    const size_t size = count * width;
    hbr_reply **items = (hbr_reply **)malloc(size * sizeof(hbr_reply *));
    hbr_reply *sorted = items ? hbr_reply_new_array(has_names ? size : count) : NULL;
    if (sorted) {
        for (size_t i = 0; i < size; i++)
            items[i] = hbr_reply_take(list, i);
        qsort((void *)items, count, width * sizeof(hbr_reply *), compare_names);
        /* Without names, each value replaces its name at the same index. */
        for (size_t i = 0; i < size; i++)
            hbr_reply_set(sorted, has_names ? i : i / 2, items[i]);
    }
    free((void *)items);
    hbr_reply_free(list);
    return sorted;
}

static bool is_page(const hbr_reply *reply)
{
    return hbr_reply_count(reply) == 2 && hbr_reply_size(hbr_reply_at(reply, 0)) &&
           hbr_reply_type(hbr_reply_at(reply, 1)) == HBR_REPLY_ARRAY;
}

/* Takes ownership of a page, and returns it with Redis's cursor wrapped in the cache's. */
static hbr_reply *wrap_page(hbr_reply *reply)
{
    const hbr_bytes cursor = hbr_reply_get_bytes(hbr_reply_at(reply, 0));
    hbr_reply *page = hbr_reply_new_scan_page(
        hbr_bytes_equal_ignore_case(cursor, "0") ? NULL : &cursor, hbr_reply_take(reply, 1));
    hbr_reply_free(reply);
    return hbr_reply_or_no_memory(page);
}

static int compare_keys(const void *a, const void *b)
{
    return hbr_bytes_compare(*(const hbr_bytes *)a, *(const hbr_bytes *)b);
}

hbr_reply *hbr_redis_list_unique_keys(hbr_buffer *keys)
{
    hbr_bytes *items = (hbr_bytes *)(void *)keys->data;
    const size_t count = keys->size / sizeof *items;
    size_t unique_count = 0;
    if (count)
        qsort(items, count, sizeof *items, compare_keys);
    for (size_t i = 0; i < count; i++) {
        if (!unique_count || !hbr_bytes_equal(items[unique_count - 1], items[i]))
            items[unique_count++] = items[i];
    }
    hbr_reply *list = keys->failed ? NULL : hbr_reply_new_array(unique_count);
    for (size_t i = 0; list && i < unique_count; i++)
        hbr_reply_set(list, i, hbr_reply_new_string(items[i]));
    return hbr_reply_complete_array(list);
}

/* After a prefix, Redis lets ** match the empty key, so the cache's matcher decides. */
static bool matches_empty_key(const hbr_command *command)
{
    hbr_arena arena = {0};
    hbr_scan_args args;
    hbr_reply_free(hbr_scan_args_parse(&args, command, &arena));
    hbr_arena_release(&arena);
    return hbr_glob_match(args.pattern, hbr_str(""));
}

hbr_reply *hbr_redis_decode_scan(const hbr_command *command, hbr_bytes prefix, hbr_reply *reply)
{
    if (!is_page(reply))
        return hbr_reply_status(reply) ? reply : reject_malformed(reply);
    const hbr_reply *page = hbr_reply_at(reply, 1);
    hbr_buffer keys = {0};
    for (size_t i = 0; i < hbr_reply_count(page); i++) {
        hbr_bytes key = hbr_reply_get_bytes(hbr_reply_at(page, i));
        if (!hbr_bytes_starts_with(key, prefix))
            continue;
        key = hbr_bytes_skip(key, prefix.size);
        if (key.size || matches_empty_key(command))
            hbr_buffer_add(&keys, hbr_mem(&key, sizeof key));
    }
    hbr_reply_set(reply, 1, hbr_redis_list_unique_keys(&keys));
    hbr_buffer_release(&keys);
    return wrap_page(reply);
}

static hbr_reply *reject_too_large(hbr_reply *reply, uint64_t size)
{
    hbr_reply_free(reply);
    return hbr_reply_new_too_large_error("value", size, HBR_MAX_VALUE);
}

static hbr_reply *decode_command(const hbr_command *command, hbr_reply *reply)
{
    const hbr_command_spec *spec = command->spec;
    if (hbr_reply_status(reply))
        return reply;
    if (spec->flags & (HBR_FLAG_NAMES | HBR_FLAG_VALUES))
        return hbr_reply_or_no_memory(sort_fields(reply,
                                                  hbr_command_has_flag(command, HBR_FLAG_NAMES),
                                                  hbr_command_has_flag(command, HBR_FLAG_VALUES)));
    if (spec->flags & HBR_FLAG_PAGED) {
        if (!is_page(reply))
            return reject_malformed(reply);
        hbr_reply_set(reply, 1, sort_fields(hbr_reply_take(reply, 1), true, true));
        return wrap_page(reply);
    }
    if (spec->id == HBR_CMD_APPEND && hbr_reply_integer(reply) < 0)
        return reject_too_large(reply, -(uint64_t)hbr_reply_integer(reply));
    const uint64_t oversized_length = hbr_redis_get_oversized_length(command);
    return oversized_length ? reject_too_large(reply, oversized_length) : reply;
}

hbr_reply *hbr_redis_decode(const hbr_job *job, hbr_reply *reply)
{
    static const hbr_error PROTOCOL_ERROR = {
        HBR_UNKNOWN, HBR_CAUSE_PROTOCOL,
        "the reply to EXEC does not have one part for each command"};
    if (hbr_redis_is_guarded(job) || hbr_reply_status(reply))
        return reply;
    if (!job->is_atomic)
        return decode_command(job->commands, reply);
    if (job->watch && hbr_reply_type(reply) == HBR_REPLY_NIL)
        return reply;
    if (hbr_reply_count(reply) != job->count) {
        hbr_reply_free(reply);
        return hbr_reply_new_failure(&PROTOCOL_ERROR);
    }
    for (size_t i = 0; i < job->count; i++)
        hbr_reply_set(reply, i, decode_command(&job->commands[i], hbr_reply_take(reply, i)));
    return reply;
}
