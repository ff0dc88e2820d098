#include "handles.h"

#include "support/require.h"

#include <inttypes.h>
#include <stdio.h>

static hbr_options *create_options(const char *const *settings)
{
    hbr_options *options = hbr_options_new();
    hbr_error error;
    TEST_REQUIRE(hbr_options_set(options, "timeout", "60", &error) == HBR_OK, "%s", error.message);
    for (; settings && *settings; settings += 2)
        TEST_REQUIRE(hbr_options_set(options, settings[0], settings[1], &error) == HBR_OK, "%s",
                     error.message);
    return options;
}

hbr_cache *open_cache(const char *urls, const char *const *settings)
{
    hbr_options *options = create_options(settings);
    hbr_cache *cache = NULL;
    hbr_error error;
    TEST_REQUIRE(hbr_cache_open(&cache, urls, options, &error) == HBR_OK, "%s", error.message);
    hbr_options_free(options);
    return cache;
}

hbr_client *open_client(const char *urls, const char *const *settings)
{
    hbr_options *options = create_options(settings);
    hbr_client *client = NULL;
    hbr_error error;
    TEST_REQUIRE(hbr_client_open(&client, urls, options, &error) == HBR_OK, "%s", error.message);
    hbr_options_free(options);
    return client;
}

static void print_reply(FILE *out, const hbr_reply *reply)
{
    const char *text = hbr_reply_text(reply);
    if (hbr_reply_type(reply) == HBR_REPLY_NIL)
        fputs("nil", out);
    else if (hbr_reply_type(reply) == HBR_REPLY_INTEGER)
        fprintf(out, "%" PRId64, hbr_reply_integer(reply));
    else if (hbr_reply_cause(reply) == HBR_CAUSE_COMMAND)
        fprintf(out, "%.*s", (int)strcspn(text, " "), text);
    else
        fputs(text, out);
    for (size_t i = 0; i < hbr_reply_count(reply); i++) {
        print_reply(out, hbr_reply_at(reply, i));
        fputc(' ', out);
    }
}

char *format_reply(hbr_reply *reply)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    TEST_REQUIRE_OS(out);
    print_reply(out, reply);
    fclose(out);
    hbr_reply_free(reply);
    return text;
}

void assert_reply(hbr_cache *cache, const char *table, const char *command, const char *expected)
{
    char *text = format_reply(hbr_cache_command(cache, table, command));
    TEST_REQUIRE(strcspn(text, " ") == strlen(expected) &&
                     strncmp(text, expected, strlen(expected)) == 0,
                 "%s returned %s instead of %s", command, text, expected);
    free(text);
}

unsigned get_run_size(const char *variable, unsigned fallback)
{
    const char *text = getenv(variable);
    if (!text)
        return fallback;
    char *end = NULL;
    const unsigned long number = strtoul(text, &end, 10);
    TEST_REQUIRE(!*end && number > 0 && number <= 1000000, "%s is not from 1 to 1000000", variable);
    return (unsigned)number;
}
