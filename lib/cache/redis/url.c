#include "cache/redis/url.h"

#include "cache/command/number.h"
#include "util/error.h"

#include <curl/curl.h>

static const hbr_bytes PLACEHOLDER = HBR_LITERAL("{table}");

static hbr_status fail_invalid(hbr_error *error, const char *problem)
{
    return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_ARGUMENT,
                    "the Redis URL is not valid: %s (the form is redis://[[USER:]PASSWORD@]HOST"
                    "[:PORT][/DB][?prefix=PREFIX], with %%XX for a reserved character)",
                    problem);
}

/* Returns `part` without decoding it; NULL if it is missing or empty, or if the arena has failed.
 */
static const char *get_raw_part(hbr_arena *arena, CURLU *parsed, CURLUPart part)
{
    char *text = NULL;
    if (curl_url_get(parsed, part, &text, 0) == CURLUE_OUT_OF_MEMORY)
        arena->failed = true;
    const char *copy = text && *text ? hbr_arena_copy(arena, hbr_str(text)).data : NULL;
    curl_free(text);
    return arena->failed ? NULL : copy;
}

static hbr_bytes decode_escapes(hbr_arena *arena, hbr_bytes text)
{
    int size = 0;
    char *decoded = curl_easy_unescape(NULL, text.size ? text.data : "", (int)text.size, &size);
    arena->failed |= !decoded;
    const hbr_bytes copy = hbr_arena_copy(arena, hbr_mem(decoded, (size_t)size));
    curl_free(decoded);
    return copy;
}

static const char *get_decoded_part(hbr_arena *arena, CURLU *parsed, CURLUPart part)
{
    const char *text = get_raw_part(arena, parsed, part);
    return text ? decode_escapes(arena, hbr_str(text)).data : NULL;
}

static hbr_status set_prefix(hbr_redis_url *url, hbr_bytes pattern, hbr_error *error)
{
    const char *placeholder =
        memmem(pattern.data, pattern.size, PLACEHOLDER.data, PLACEHOLDER.size);
    url->per_table = placeholder != NULL;
    url->before =
        hbr_mem(pattern.data, placeholder ? (size_t)(placeholder - pattern.data) : pattern.size);
    if (!placeholder)
        return HBR_OK;
    url->after = hbr_bytes_skip(pattern, url->before.size + PLACEHOLDER.size);
    if (!strspn(url->after.data, ":|#@=+~,;!}"))
        return fail_invalid(error,
                            "in the prefix, one of : | # @ = + ~ , ; ! } must follow {table}, "
                            "or one table's keys could be mistaken for another's");
    return HBR_OK;
}

static hbr_status set_parameter(hbr_redis_url *url, hbr_bytes pair, hbr_error *error)
{
    const char *equals = memchr(pair.data, '=', pair.size);
    if (!equals)
        return fail_invalid(error, "a parameter has no =");
    const hbr_bytes name = hbr_mem(pair.data, (size_t)(equals - pair.data));
    const hbr_bytes value = decode_escapes(&url->arena, hbr_bytes_skip(pair, name.size + 1));
    if (hbr_bytes_equal_ignore_case(name, "prefix")) {
        url->has_prefix = true;
        return set_prefix(url, value, error);
    }
    if (hbr_bytes_equal_ignore_case(name, "cacert"))
        url->cacert = value.data;
    else if (hbr_bytes_equal_ignore_case(name, "cert"))
        url->cert = value.data;
    else if (hbr_bytes_equal_ignore_case(name, "key"))
        url->key = value.data;
    else
        return fail_invalid(error, "the only parameters are prefix, cacert, cert and key");
    if (!url->tls)
        return fail_invalid(error, "cacert, cert and key need rediss://");
    return HBR_OK;
}

static hbr_status set_query(hbr_redis_url *url, const char *query, hbr_error *error)
{
    while (query && *query) {
        const size_t size = strcspn(query, "&");
        if (size && set_parameter(url, hbr_mem(query, size), error))
            return HBR_REFUSED;
        query += size + (query[size] == '&');
    }
    return HBR_OK;
}

static hbr_status set_database(hbr_redis_url *url, const char *path, hbr_error *error)
{
    int64_t number = 0;
    if (path && path[1] && (!hbr_number_parse(hbr_str(path + 1), &number) || number < 0))
        return fail_invalid(error, "the path must be a database's number");
    url->database = number ? path + 1 : NULL;
    return HBR_OK;
}

static void set_server(hbr_redis_url *url, const char *host, const char *port)
{
    hbr_arena *arena = &url->arena;
    url->port = port ? port : "6379";
    url->server = hbr_arena_join(arena, hbr_arena_join(arena, hbr_str(host), hbr_str(":")),
                                 hbr_str(url->port))
                      .data;
    url->host =
        *host == '[' ? hbr_arena_copy(arena, hbr_mem(host + 1, strlen(host) - 2)).data : host;
}

/* As for redis-cli, a single name before the @ is the password, unless an option sets one. */
static void set_credentials(hbr_redis_url *url, CURLU *parsed, const hbr_options *options)
{
    url->user = get_decoded_part(&url->arena, parsed, CURLUPART_USER);
    url->password = get_decoded_part(&url->arena, parsed, CURLUPART_PASSWORD);
    if (!url->password)
        url->password = options->redis_password;
    if (!url->password) {
        url->password = url->user;
        url->user = NULL;
    }
}

static hbr_status parse_parts(hbr_redis_url *url, CURLU *parsed, const hbr_options *options,
                              hbr_error *error)
{
    hbr_arena *arena = &url->arena;
    const char *host = get_raw_part(arena, parsed, CURLUPART_HOST);
    if (!host)
        return fail_invalid(error, "it has no host");
    if (strchr(host, ','))
        return fail_invalid(error, "it must name one server");
    if (get_raw_part(arena, parsed, CURLUPART_FRAGMENT))
        return fail_invalid(error, "it has a #");
    set_server(url, host, get_raw_part(arena, parsed, CURLUPART_PORT));
    set_credentials(url, parsed, options);
    if (set_database(url, get_raw_part(arena, parsed, CURLUPART_PATH), error))
        return HBR_REFUSED;
    return set_query(url, get_raw_part(arena, parsed, CURLUPART_QUERY), error);
}

hbr_status hbr_redis_url_parse(hbr_redis_url *url, const char *text, const hbr_bytes *extra,
                               const hbr_options *options, hbr_error *error)
{
    static const char whitespace[] = " \t\r\n";
    hbr_bytes trimmed = hbr_str(text + strspn(text, whitespace));
    while (trimmed.size && strchr(whitespace, trimmed.data[trimmed.size - 1]))
        trimmed.size--;
    text = hbr_arena_copy(&url->arena, trimmed).data;
    url->tls = hbr_bytes_equal_ignore_case(hbr_mem(text, strcspn(text, ":")), "rediss");
    url->cacert = options->cacert;
    url->cert = options->cert;
    url->key = options->key;
    url->extra = extra ? *extra : hbr_str("");
    set_prefix(url, hbr_str(extra ? "" : "{table}:"), NULL);

    CURLU *parsed = curl_url();
    const CURLUcode code = parsed
                               ? curl_url_set(parsed, CURLUPART_URL, text, CURLU_NON_SUPPORT_SCHEME)
                               : CURLUE_OUT_OF_MEMORY;
    const hbr_status status = code ? fail_invalid(error, curl_url_strerror(code))
                                   : parse_parts(url, parsed, options, error);
    curl_url_cleanup(parsed);
    return code == CURLUE_OUT_OF_MEMORY || url->arena.failed ? hbr_fail_memory(error) : status;
}

/* With its colon, the keys of the table a:b would be among those of the table a. */
static void add_table(hbr_buffer *prefix, const char *table)
{
    const char *colon = strchr(table, ':');
    if (colon) {
        hbr_buffer_add(prefix, hbr_mem(table, (size_t)(colon - table)));
        hbr_buffer_add_text(prefix, "/");
    }
    hbr_buffer_add_text(prefix, colon ? colon + 1 : table);
}

void hbr_redis_url_append_prefix(const hbr_redis_url *url, const char *table, hbr_buffer *prefix)
{
    hbr_buffer_add(prefix, url->before);
    if (url->per_table) {
        add_table(prefix, table);
        hbr_buffer_add(prefix, url->after);
    }
    hbr_buffer_add(prefix, url->extra);
}
