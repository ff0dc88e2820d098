/* Parsing the gateways' URLs. No message quotes a URL, since it may contain a password. */
#include "http/engine.h"

#include <stdlib.h>

static bool has_part(CURLU *url, CURLUPart part)
{
    char *text = NULL;
    const bool present = curl_url_get(url, part, &text, 0) == CURLUE_OK;
    curl_free(text);
    return present;
}

static char *format_url(CURLU *url)
{
    char *text = NULL;
    if (curl_url_get(url, CURLUPART_URL, &text, 0) != CURLUE_OK)
        return NULL;
    for (size_t size = strlen(text); size && text[size - 1] == '/';)
        text[--size] = '\0';
    return text;
}

/* Returns why `text` is invalid, or NULL. If out of memory, `url` or `name` stays unset. */
static const char *parse_url(hbr_gateway *gateway, CURLU *url, const char *text)
{
    if (!curl_strnequal(text, "http://", 7) && !curl_strnequal(text, "https://", 8))
        return "it must start with http:// or https://";
    if (strpbrk(text, "?#"))
        return "it must not have a query or a fragment; in a password, write ? and # as %3F and "
               "%23";
    const char *path = strchr(strstr(text, "//") + 2, '/');
    if (path && strchr(path, '@'))
        return "write / in a password as %2F, and @ in a path as %40";
    const CURLUcode result = curl_url_set(url, CURLUPART_URL, text, CURLU_URLENCODE);
    if (result != CURLUE_OK)
        return result == CURLUE_OUT_OF_MEMORY ? NULL : curl_url_strerror(result);
    const hbr_options *options = gateway->http->loop->options;
    if (has_part(url, CURLUPART_USER) &&
        (options->user || options->negotiate || hbr_uses_token(options)))
        return "it names a user, and so do the options; give only one";
    gateway->url = format_url(url);
    curl_url_set(url, CURLUPART_USER, NULL, 0);
    curl_url_set(url, CURLUPART_PASSWORD, NULL, 0);
    gateway->name = format_url(url);
    if (gateway->name)
        gateway->path = strchrnul(strstr(gateway->name, "//") + 2, '/');
    return NULL;
}

static hbr_status add_gateway(hbr_http *http, hbr_bytes item, hbr_error *error)
{
    hbr_gateway *gateway = &http->gateways[http->gateway_count++];
    gateway->http = http;
    char *text = strndup(item.data, item.size);
    CURLU *url = curl_url();
    const char *reason = text && url ? parse_url(gateway, url, text) : NULL;
    curl_url_cleanup(url);
    free(text);
    if (reason)
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_ARGUMENT, "gateway URL %zu is not valid: %s",
                        http->gateway_count, reason);
    return gateway->url && gateway->name ? HBR_OK : hbr_fail_memory(error);
}

hbr_status hbr_gateways_parse(hbr_http *http, const char *urls, hbr_error *error)
{
    size_t count = 1;
    for (const char *next = urls; *next; next++)
        count += *next == ',';
    http->gateways = calloc(count, sizeof *http->gateways);
    if (!http->gateways)
        return hbr_fail_memory(error);
    for (hbr_bytes rest = hbr_str(urls); http->gateway_count < count;) {
        const hbr_status status =
            add_gateway(http, hbr_bytes_trim(hbr_bytes_split(&rest, ',')), error);
        if (status != HBR_OK)
            return status;
    }
    for (size_t i = 0; i < count; i++) {
        hbr_gateway *gateway = &http->gateways[i];
        hbr_loop_add_fork_state(http->loop, &gateway->fork_state, &gateway->run,
                                sizeof gateway->run);
    }
    return HBR_OK;
}
