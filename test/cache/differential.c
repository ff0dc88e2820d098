/* Compares the cache with Redis, allowing only for the order of fields and for passing time. */
#include "differential.h"

#include "harness.h"
#include "oracle.h"

#include "cache/core/reply.h"
#include "support/clock.h"
#include "support/require.h"

/* Bounds the time between the runs of a command on the cache and on Redis. */
static int64_t max_script_ms;

static bool is_command(hbr_argv command, const char *name)
{
    return hbr_bytes_equal_ignore_case(command.items[0], name);
}

/* An element that may be changed. It stays the array's. */
static hbr_reply *get_mutable_element(hbr_reply *array, size_t index)
{
    hbr_reply *found = hbr_reply_take(array, index);
    hbr_reply_set(array, index, found);
    return found;
}

static hbr_bytes get_element_text(const hbr_reply *array, size_t index)
{
    const hbr_reply *found = hbr_reply_at(array, index);
    return hbr_mem(hbr_reply_text(found), hbr_reply_size(found));
}

static void swap_elements(hbr_reply *array, size_t first_index, size_t second_index)
{
    hbr_reply *first = hbr_reply_take(array, first_index);
    hbr_reply_set(array, first_index, hbr_reply_take(array, second_index));
    hbr_reply_set(array, second_index, first);
}

/* Sorts groups of `width` elements by their first. */
static void sort_elements(hbr_reply *array, size_t width)
{
    for (size_t end = width; end < hbr_reply_count(array); end += width) {
        for (size_t index = end; index && hbr_bytes_compare(get_element_text(array, index - width),
                                                            get_element_text(array, index)) > 0;
             index -= width) {
            for (size_t i = 0; i < width; i++)
                swap_elements(array, index - width + i, index + i);
        }
    }
}

/* Redis lists fields in no order, and so do both sides with keys. */
static void normalize_order(hbr_argv command, hbr_reply *reply, bool from_redis)
{
    if (is_command(command, "HVALS") || is_command(command, "KEYS") ||
        (from_redis && is_command(command, "HKEYS")))
        sort_elements(reply, 1);
    else if (from_redis && is_command(command, "HGETALL"))
        sort_elements(reply, 2);
    else if (hbr_reply_count(reply) &&
             (is_command(command, "SCAN") || (from_redis && is_command(command, "HSCAN"))))
        sort_elements(get_mutable_element(reply, 1), is_command(command, "SCAN") ? 1 : 2);
}

static bool are_times_close(hbr_argv command, int64_t actual, int64_t expected)
{
    const bool relative = is_command(command, "TTL") || is_command(command, "PTTL");
    const int64_t unit = is_command(command, "TTL") || is_command(command, "EXPIRETIME") ? 1000 : 1;
    if (!relative && !is_command(command, "EXPIRETIME") && !is_command(command, "PEXPIRETIME"))
        return false;
    if (actual <= 0 || expected <= 0 || (!relative && expected >= SCRIPT_FAR_SECONDS * 1000 / unit))
        return false;
    return llabs(actual - expected) <= 2 + 2 * max_script_ms / unit;
}

static void compare_reply(const struct script *script, size_t index, hbr_reply *actual,
                          hbr_reply *expected)
{
    const hbr_argv command = script->commands[index];
    normalize_order(command, actual, false);
    normalize_order(command, expected, true);
    char *actual_text = format_reply(actual);
    char *expected_text = format_reply(expected);
    if (strcmp(actual_text, expected_text) != 0 &&
        !are_times_close(command, hbr_reply_integer(actual), hbr_reply_integer(expected))) {
        for (size_t i = 0; i <= index; i++) {
            for (size_t arg_index = 0; arg_index < script->commands[i].count; arg_index++) {
                print_bytes(stderr, script->commands[i].items[arg_index]);
                fputc(arg_index + 1 < script->commands[i].count ? ' ' : '\n', stderr);
            }
        }
        ck_abort_msg("%.*s, the last command above, gave %.900s and Redis %.900s",
                     (int)command.items[0].size, command.items[0].data, actual_text, expected_text);
    }
    free(actual_text);
    free(expected_text);
}

/* The results of an EXEC are compared as the replies to the commands that were queued. */
static void compare_replies(const struct script *script, hbr_reply **actual, hbr_reply **expected)
{
    for (size_t i = 0; i < script->count; i++) {
        size_t remaining =
            is_command(script->commands[i], "EXEC") ? hbr_reply_count(expected[i]) : 0;
        if (!remaining || remaining != hbr_reply_count(actual[i])) {
            compare_reply(script, i, actual[i], expected[i]);
            continue;
        }
        for (size_t queued = i - 1; remaining; queued--) {
            if (hbr_reply_type(expected[queued]) != HBR_REPLY_STATUS)
                continue;
            remaining--;
            compare_reply(script, queued, get_mutable_element(actual[i], remaining),
                          get_mutable_element(expected[i], remaining));
        }
    }
}

static void run_as_batch(const struct script *script, hbr_reply **replies)
{
    hbr_batch *batch = hbr_batch_new(table, HBR_BATCH_PIPELINE);
    for (size_t i = 0; i < script->count; i++)
        hbr_batch_add_argv(batch, script->commands[i].count, script->commands[i].items);
    hbr_reply *all = hbr_cache_run(cache, batch);
    TEST_REQUIRE(hbr_reply_count(all) == script->count, "the batch: %s", hbr_reply_text(all));
    for (size_t i = 0; i < script->count; i++)
        replies[i] = hbr_reply_take(all, i);
    hbr_reply_free(all);
    hbr_batch_free(batch);
}

static void run_on_cache(const struct script *script, enum delivery delivery, hbr_reply **replies)
{
    if (delivery == AS_BATCH) {
        run_as_batch(script, replies);
        return;
    }
    for (size_t i = 0; i < script->count; i++) {
        const hbr_argv command = script->commands[i];
        if (delivery == ONE_BY_ONE)
            replies[i] = hbr_cache_command_argv(cache, table, command.count, command.items);
        else
            TEST_REQUIRE(!hbr_cache_submit_argv(cache, table, store_reply, &replies[i],
                                                command.count, command.items),
                         "a command was not accepted");
    }
    cache_drain(cache);
}

/* Redis's DBSIZE counts keys that have expired until something looks at them. */
static hbr_reply *run_on_oracle(hbr_argv command)
{
    static const hbr_bytes list_all_keys[] = {HBR_LITERAL("KEYS"), HBR_LITERAL("*")};
    if (!is_command(command, "DBSIZE"))
        return oracle_run(command);
    hbr_reply *keys = oracle_run((hbr_argv){list_all_keys, 2});
    const size_t count = hbr_reply_count(keys);
    hbr_reply_free(keys);
    return hbr_reply_new_integer((int64_t)count);
}

void differential_run_script(struct script *script, size_t count, enum delivery delivery)
{
    hbr_reply *actual[SCRIPT_CAPACITY] = {0};
    hbr_reply *expected[SCRIPT_CAPACITY] = {0};
    script_generate(script, count);
    const int64_t start = test_get_time_ms();
    run_on_cache(script, delivery, actual);
    for (size_t i = 0; i < script->count; i++)
        expected[i] = run_on_oracle(script->commands[i]);
    max_script_ms = hbr_max(max_script_ms, test_get_time_ms() - start);

    compare_replies(script, actual, expected);
    for (size_t i = 0; i < script->count; i++) {
        hbr_reply_free(actual[i]);
        hbr_reply_free(expected[i]);
    }
    if (script->expires) {
        test_sleep_ms(SCRIPT_SHORT_TTL_MS + 2);
        wait_for_expiry(script->keys[0]);
    }
}

size_t differential_scale_count(size_t count)
{
    const char *scale = getenv("HBREST_TEST_SCALE");
    return scale ? count * strtoul(scale, NULL, 10) : count;
}
