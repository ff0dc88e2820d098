#include "mix.h"

#include "handles.h"
#include "support/require.h"

#include <stdio.h>

enum {
    KEY_SIZE = 16,
    BURST_SIZE = 16,
    /* More tables than a handle's table cache holds. */
    TABLE_COUNT = 320,
    LARGE_VALUE_BYTES = 70 * 1024
};

static void count_status(struct mix *mix, hbr_status status)
{
    mix->call_count++;
    mix->completed_count += status <= HBR_CONDITION_FAILED;
}

static void handle_reply(hbr_reply *reply, void *mix)
{
    count_status(mix, hbr_reply_status(reply));
    hbr_reply_free(reply);
}

static void handle_op(hbr_op *op, void *mix)
{
    count_status(mix, hbr_op_status(op));
    hbr_op_free(op);
}

static void submit_commands(struct mix *mix, const char *key)
{
    static const char *const formats[] = {
        "SET %s v PX 50", "GET %s",          "INCR %s",    "APPEND %s x", "MGET %s a b",
        "HSET %s a 1",    "HINCRBY %s b 2",  "HGETALL %s", "HDEL %s a",   "HSCAN %s 0",
        "PEXPIRE %s 50",  "MSET %s 1 hot 2", "NO_SUCH %s", "DEL %s"};
    for (unsigned i = 0; i < BURST_SIZE; i++) {
        const size_t choice = test_random_below(&mix->random, sizeof formats / sizeof *formats);
        const hbr_status status = hbr_cache_submit(mix->cache, mix->cache_table, handle_reply, mix,
                                                   formats[choice], i % 4 ? key : "hot");
        TEST_REQUIRE(status == HBR_OK, "a command was not accepted");
    }
    if (test_random_one_in(&mix->random, 4)) {
        hbr_cache_dispatch(mix->cache, 1);
        hbr_cache_cancel(mix->cache, mix);
    }
    while (hbr_cache_dispatch(mix->cache, -1)) {
    }
}

static void run_transaction(struct mix *mix, const char *key)
{
    hbr_batch *batch = hbr_batch_new(mix->cache_table, HBR_BATCH_ATOMIC);
    hbr_batch_add(batch, "HSET %s a 1", key);
    hbr_batch_add(batch, "PEXPIRE %s 50", key);
    if (test_random_one_in(&mix->random, 2))
        hbr_batch_timeout(batch, 1);
    handle_reply(hbr_cache_run(mix->cache, batch), mix);
    hbr_batch_free(batch);
}

static void use_large_value(struct mix *mix, const char *key)
{
    static const char zeros[LARGE_VALUE_BYTES];
    handle_reply(
        hbr_cache_command(mix->cache, mix->cache_table, "SET large %b", zeros, sizeof zeros), mix);
    handle_reply(hbr_cache_command(mix->cache, mix->cache_table, "MGET large %s", key), mix);
}

static void use_missing_table(struct mix *mix, const char *key)
{
    handle_reply(hbr_cache_command(mix->cache, key, "GET a"), mix);
}

static void use_whole_table(struct mix *mix, const char *key)
{
    handle_reply(hbr_cache_command(mix->cache, mix->cache_table, "SCAN 0 MATCH %s*", key), mix);
    handle_reply(hbr_cache_command(mix->cache, mix->cache_table, "INFO"), mix);
}

static void use_temporary_handle(struct mix *mix, const char *key)
{
    hbr_cache *temporary = open_cache(mix->url, mix->settings);
    hbr_cache_submit(temporary, mix->cache_table, handle_reply, mix, "GET %s", key);
    hbr_cache_close(temporary);
}

static void submit_row_calls(struct mix *mix, const char *key)
{
    const hbr_bytes row = hbr_str(key), column = hbr_str("f:a");
    hbr_op *ops[] = {hbr_op_put(mix->row_table, row), hbr_op_put(mix->row_table, row),
                     hbr_op_get(mix->row_table, row),
                     hbr_op_delete(mix->row_table, hbr_str("gone")),
                     hbr_op_increment(mix->row_table, row, hbr_str("f:n"), 1)};
    hbr_op_cell(ops[0], column, row);
    hbr_op_cell(ops[1], column, row);
    hbr_op_if_absent(ops[1], column);
    for (size_t i = 0; i < sizeof ops / sizeof(hbr_op *); i++)
        TEST_REQUIRE(hbr_client_submit(mix->client, ops[i], handle_op, mix) == HBR_OK, "%s",
                     hbr_op_error(ops[i])->message);
    while (hbr_client_dispatch(mix->client, -1)) {
    }
}

static void abandon_scan(struct mix *mix, const char *key)
{
    (void)key;
    hbr_scan *scan = hbr_scan_new(mix->client, mix->row_table);
    hbr_scan_batch(scan, 8);
    const hbr_row *row = NULL;
    hbr_status status = HBR_OK;
    for (unsigned i = 0; i < BURST_SIZE && status == HBR_OK; i++)
        status = hbr_scan_next(scan, &row);
    count_status(mix, status);
    hbr_scan_free(scan);
}

void mix_run_step(struct mix *mix)
{
    static void (*const steps[])(struct mix *, const char *) = {
        submit_commands,      submit_commands,  submit_commands,   submit_commands,
        run_transaction,      use_large_value,  use_missing_table, use_whole_table,
        use_temporary_handle, submit_row_calls, submit_row_calls,  abandon_scan};
    char key[KEY_SIZE];
    snprintf(key, sizeof key, "soak%u", mix->call_count);
    steps[test_random_below(&mix->random, sizeof steps / sizeof *steps)](mix, key);
}

/* Fills the handle's table cache to its limit, so that any later growth is a leak. */
static void fill_table_cache(struct mix *mix)
{
    for (unsigned i = 0; i < TABLE_COUNT; i++) {
        char table[KEY_SIZE];
        snprintf(table, sizeof table, "none%u", i);
        hbr_cache_submit(mix->cache, table, handle_reply, mix, "GET a");
        while (i % BURST_SIZE == BURST_SIZE - 1 && hbr_cache_dispatch(mix->cache, -1)) {
        }
    }
}

void mix_open(struct mix *mix)
{
    mix->client = open_client(mix->url, mix->settings);
    mix->cache = open_cache(mix->url, mix->settings);
    fill_table_cache(mix);
}

void mix_close(struct mix *mix)
{
    hbr_cache_close(mix->cache);
    hbr_client_close(mix->client);
}
