/* The parsers of URLs and options. Opening a handle does no I/O. */
#include "targets.h"

#include "cache/redis/url.h"
#include "client/core/client.h"

#include <curl/curl.h>
#include <stdlib.h>

/* The seeds use it for every secret. */
#define SECRET "hunter2"

static bool has_part(const char *text, CURLUPart part)
{
    CURLU *url = curl_url();
    char *found = NULL;
    FUZZ_REQUIRE(curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK);
    const bool is_present = curl_url_get(url, part, &found, 0) == CURLUE_OK;
    curl_free(found);
    curl_url_cleanup(url);
    return is_present;
}

/* A request's path is appended to the URL, and the name goes into messages. */
static void require_gateway(const hbr_gateway *gateway)
{
    const hbr_bytes url = hbr_str(gateway->url);
    FUZZ_REQUIRE(hbr_bytes_starts_with(url, hbr_str("http://")) ||
                 hbr_bytes_starts_with(url, hbr_str("https://")));
    FUZZ_REQUIRE(url.data[url.size - 1] != '/' && !strpbrk(url.data, " \t\r\n?#"));
    FUZZ_REQUIRE(!has_part(gateway->name, CURLUPART_USER));
    FUZZ_REQUIRE(!has_part(gateway->name, CURLUPART_PASSWORD));
}

void fuzz_gateway_url(hbr_bytes input)
{
    char *urls = fuzz_copy(input);
    hbr_client *client = NULL;
    hbr_error error;
    if (hbr_client_open(&client, urls, NULL, &error) != HBR_OK) {
        fuzz_require_failure(&error);
        FUZZ_REQUIRE(!client && error.status == HBR_REFUSED && !strstr(error.message, SECRET));
    }
    FUZZ_REQUIRE(!client || client->http->gateway_count);
    for (size_t i = 0; client && i < client->http->gateway_count; i++)
        require_gateway(&client->http->gateways[i]);
    hbr_client_close(client);
    free(urls);
}

/* One table's key prefix must not be a prefix of another's, even if their names start alike. */
static void require_distinct_prefixes(const hbr_redis_url *url)
{
    static const char *const others[] = {"ab", "a_", "a-", "a.", "a1", "a:b"};
    hbr_buffer prefix = {0};
    hbr_redis_url_append_prefix(url, "a", &prefix);
    for (size_t i = 0; i < HBR_COUNT(others); i++) {
        hbr_buffer other = {0};
        hbr_redis_url_append_prefix(url, others[i], &other);
        FUZZ_REQUIRE(
            !hbr_bytes_starts_with(hbr_buffer_get_bytes(&other), hbr_buffer_get_bytes(&prefix)));
        hbr_buffer_release(&other);
    }
    hbr_buffer_release(&prefix);
}

void fuzz_redis_url(hbr_bytes input)
{
    char *text = fuzz_copy(input);
    hbr_options *options = hbr_options_new();
    hbr_redis_url url = {0};
    hbr_error error;
    if (hbr_redis_url_parse(&url, text, NULL, options, &error) == HBR_OK) {
        FUZZ_REQUIRE(*url.host && strstr(url.server, url.host) && !strchr(url.server, '/'));
        FUZZ_REQUIRE(strtoul(url.port, NULL, 10) <= UINT16_MAX);
        FUZZ_REQUIRE(!url.database || strspn(url.database, "0123456789") == strlen(url.database));
        FUZZ_REQUIRE((url.password || !url.user) && (url.tls || !url.cacert));
        if (url.per_table)
            require_distinct_prefixes(&url);
    } else {
        fuzz_require_failure(&error);
        FUZZ_REQUIRE(error.status == HBR_REFUSED && !strstr(error.message, SECRET));
    }
    hbr_arena_release(&url.arena);
    hbr_options_free(options);
    free(text);
}

static bool is_secret(const char *name)
{
    for (size_t i = 0; hbr_option_at(i); i++) {
        if (strcmp(hbr_option_at(i)->name, name) == 0)
            return hbr_option_at(i)->secret;
    }
    return false;
}

static void set_option(hbr_options *options, const char *name, const char *value)
{
    unsigned char before[sizeof *options];
    memcpy(before, options, sizeof before);
    hbr_error error;
    if (hbr_options_set(options, name, value, &error) == HBR_OK)
        return;
    fuzz_require_failure(&error);
    FUZZ_REQUIRE(error.status == HBR_REFUSED);
    FUZZ_REQUIRE(memcmp(before, (const unsigned char *)options, sizeof before) == 0);
    FUZZ_REQUIRE(!is_secret(name) || !strstr(error.message, SECRET));
}

/* The input is lines of NAME=VALUE. */
void fuzz_option(hbr_bytes input)
{
    hbr_options *options = hbr_options_new();
    while (input.size) {
        hbr_bytes line = fuzz_take_until(&input, '\n');
        char *name = fuzz_copy(fuzz_take_until(&line, '='));
        char *value = fuzz_copy(line);
        set_option(options, name, value);
        free(value);
        free(name);
    }
    hbr_options *copy = hbr_options_copy(options);
    hbr_options_free(options);
    FUZZ_REQUIRE(copy->timeout > 0 && copy->max_connections > 0 && copy->max_pending > 0);
    FUZZ_REQUIRE(!copy->user || !strpbrk(copy->user, "\r\n"));
    hbr_options_free(copy);
}
