/* Opening caches and checking replies, for tests. */
#include "harness.h"

#include "support/cache_table.h"
#include "support/clock.h"
#include "support/require.h"

#include <hbrest/typed.h>

#include <inttypes.h>

hbr_cache *cache;
const char *table;
static char *created_table;

hbr_cache *cache_open(const char *url, const char *const *settings)
{
    hbr_error error;
    hbr_options *options = hbr_options_new();
    const char **pairs =
        test_args_join(TEST_ARGS("timeout", "100", "connect_timeout", "30"), settings);
    for (const char **pair = pairs; *pair; pair += 2)
        TEST_REQUIRE(!hbr_options_set(options, pair[0], pair[1], &error), "%s", error.message);
    hbr_cache *new_cache = NULL;
    TEST_REQUIRE(!hbr_cache_open(&new_cache, url, options, &error), "%s", error.message);
    free((void *)pairs);
    hbr_options_free(options);
    return new_cache;
}

void table_create(void)
{
    table = created_table = test_create_cache_table("conform", TEST_PLAIN);
}

void table_free_name(void)
{
    free(created_table);
}

void print_bytes(FILE *out, hbr_bytes bytes)
{
    fputc('"', out);
    for (size_t i = 0; i < bytes.size; i++) {
        const unsigned char byte = (unsigned char)bytes.data[i];
        if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\')
            fprintf(out, "\\x%02x", byte);
        else
            fputc(byte, out);
    }
    fputc('"', out);
}

static void print_reply(FILE *out, const hbr_reply *reply)
{
    switch (hbr_reply_type(reply)) {
    case HBR_REPLY_STRING:
        print_bytes(out, hbr_mem(hbr_reply_text(reply), hbr_reply_size(reply)));
        break;
    case HBR_REPLY_INTEGER:
        fprintf(out, "%" PRId64, hbr_reply_integer(reply));
        break;
    case HBR_REPLY_NIL:
        fputs("nil", out);
        break;
    case HBR_REPLY_STATUS:
        fputs(hbr_reply_text(reply), out);
        break;
    case HBR_REPLY_ERROR:
        fprintf(out, "-%s", hbr_reply_text(reply));
        break;
    case HBR_REPLY_ARRAY:
        fputc('[', out);
        for (size_t i = 0; i < hbr_reply_count(reply); i++) {
            fputs(i ? " " : "", out);
            print_reply(out, hbr_reply_at(reply, i));
        }
        fputc(']', out);
        break;
    }
}

char *format_reply(const hbr_reply *reply)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    TEST_REQUIRE_OS(out);
    print_reply(out, reply);
    TEST_REQUIRE_OS(fclose(out) == 0);
    return text;
}

void assert_reply(hbr_reply *reply, const char *expected, const char *context)
{
    TEST_REQUIRE(reply, "%.200s: no reply", context);
    char *text = format_reply(reply);
    const size_t size = strlen(expected);
    TEST_REQUIRE(strncmp(text, expected, expected[size - 1] == '*' ? size - 1 : size + 1) == 0,
                 "%.200s: %.900s instead of %.900s", context, text, expected);
    free(text);
    hbr_reply_free(reply);
}

void assert_failure(hbr_reply *reply, hbr_status status, hbr_cause cause, const char *const *parts)
{
    const char *text = hbr_reply_text(reply);
    TEST_REQUIRE(hbr_reply_status(reply) == status && hbr_reply_cause(reply) == cause,
                 "status %d and cause %d instead of %d and %d: %.900s", hbr_reply_status(reply),
                 hbr_reply_cause(reply), status, cause, text);
    for (; *parts; parts++)
        TEST_REQUIRE(strstr(text, *parts), "no '%s' in: %.900s", *parts, text);
    hbr_reply_free(reply);
}

int64_t take_integer_reply(hbr_reply *reply)
{
    TEST_REQUIRE(hbr_reply_type(reply) == HBR_REPLY_INTEGER, "%.900s is not a number",
                 format_reply(reply));
    const int64_t number = hbr_reply_integer(reply);
    hbr_reply_free(reply);
    return number;
}

void store_reply(hbr_reply *reply, void *arg)
{
    *(hbr_reply **)arg = reply;
}

void cache_drain(hbr_cache *pending)
{
    while (hbr_cache_dispatch(pending, -1))
        continue;
}

void wait_for_expiry(hbr_bytes key)
{
    int64_t ttl_ms = 0;
    hbr_error error;
    while (hbr_cache_ttl(cache, table, key, &ttl_ms, &error) == HBR_OK) {
        TEST_REQUIRE(ttl_ms < 5000, "a key with a short TTL has %" PRId64 " ms left", ttl_ms);
        test_sleep_ms((unsigned)ttl_ms + 1);
    }
    TEST_REQUIRE(error.status == HBR_MISSING, "%s", error.message);
}
