/* Validation of the connection options when a handle is opened. No message quotes a secret. */
#include "http/engine.h"

#define REFUSE(...) hbr_fail(error, HBR_REFUSED, HBR_CAUSE_ARGUMENT, __VA_ARGS__)

/* Whether `word` is in the NULL-terminated `words`, ignoring case. */
static bool is_in_list(hbr_bytes word, const char *const *words)
{
    while (*words && !hbr_bytes_equal_ignore_case(word, *words))
        words++;
    return *words != NULL;
}

static bool is_header_name(hbr_bytes name)
{
    for (size_t i = 0; i < name.size; i++) {
        const unsigned char next = (unsigned char)name.data[i];
        if (next <= ' ' || next >= 0x7F || strchr("\"(),/:;<=>?@[\\]{}", next))
            return false;
    }
    return name.size > 0;
}

/* These headers frame a message or determine how it is parsed. */
static const char *const PROTOCOL_HEADERS[] = {
    "Accept", "Accept-Encoding", "Content-Encoding",  "Content-Length", "Content-Type",
    "Expect", "Range",           "Transfer-Encoding", "Upgrade",        NULL};

static hbr_status validate_headers(const hbr_http *http, bool *has_authorization, hbr_error *error)
{
    const hbr_options *options = http->loop->options;
    if (options->csrf_header && !is_header_name(hbr_str(options->csrf_header)))
        return REFUSE("option csrf_header takes the name of a header, without a value");
    hbr_bytes rest = hbr_str(options->header ? options->header : "");
    for (size_t number = 1; rest.size; number++) {
        hbr_bytes name, value;
        if (!hbr_header_split(hbr_bytes_split(&rest, '\n'), &name, &value) || !is_header_name(name))
            return REFUSE("header %zu is not in the form 'Name: value'", number);
        if (is_in_list(name, PROTOCOL_HEADERS) || is_in_list(name, http->service->reserved_headers))
            return REFUSE("the header %.*s cannot be set: it is reserved for the library",
                          (int)name.size, name.data);
        if (options->negotiate && hbr_bytes_equal_ignore_case(name, "Cookie"))
            return REFUSE("the header Cookie cannot be set together with negotiate");
        *has_authorization =
            *has_authorization || hbr_bytes_equal_ignore_case(name, "Authorization");
    }
    return HBR_OK;
}

static hbr_status validate_authentication(const hbr_options *options, bool has_authorization,
                                          hbr_error *error)
{
    /* curl's convention for Kerberos is the user ":", which is therefore allowed. */
    const bool user = options->user && !(options->negotiate && strcmp(options->user, ":") == 0);
    const struct {
        bool is_set;
        const char *name;
    } methods[] = {
        {user || options->netrc || options->netrc_file, user ? "user" : "netrc"},
        {options->oauth2_bearer != NULL, "oauth2_bearer"},
        {options->oauth2_bearer_file != NULL, "oauth2_bearer_file"},
        {options->token_source != NULL, "a token source"},
        {options->negotiate, "negotiate"},
        {has_authorization, "an Authorization header"},
    };
    const char *first = NULL;
    for (size_t i = 0; i < HBR_COUNT(methods); i++) {
        if (methods[i].is_set && first)
            return REFUSE("%s and %s are two ways to authenticate; give only one", first,
                          methods[i].name);
        first = methods[i].is_set ? methods[i].name : first;
    }
    if (options->password && (!options->user || strchr(options->user, ':')))
        return REFUSE("option password needs option user, with a name and no colon");
    if (options->key && !options->cert)
        return REFUSE("option key needs option cert");
    if (options->negotiate && !(curl_version_info(CURLVERSION_NOW)->features & CURL_VERSION_SPNEGO))
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_UNSUPPORTED,
                        "option negotiate needs a libcurl that was built with GSS-API");
    return HBR_OK;
}

/* libcurl would fail only at the first request, and quote the URL with its password. */
static hbr_status validate_proxy(const char *proxy, hbr_error *error)
{
    static const char *const schemes[] = {"http",   "https",   "socks4", "socks4a",
                                          "socks5", "socks5h", NULL};
    CURLU *url = curl_url();
    char *scheme = NULL;
    CURLUcode result =
        url ? curl_url_set(url, CURLUPART_URL, proxy, CURLU_NON_SUPPORT_SCHEME | CURLU_GUESS_SCHEME)
            : CURLUE_OUT_OF_MEMORY;
    if (result == CURLUE_OK)
        result = curl_url_get(url, CURLUPART_SCHEME, &scheme, 0);
    if (result == CURLUE_OK && !is_in_list(hbr_str(scheme), schemes))
        result = CURLUE_UNSUPPORTED_SCHEME;
    curl_free(scheme);
    curl_url_cleanup(url);
    if (result == CURLUE_OUT_OF_MEMORY)
        return hbr_fail_memory(error);
    return result ? REFUSE("option proxy is not valid: %s", curl_url_strerror(result)) : HBR_OK;
}

hbr_status hbr_http_validate_options(const hbr_http *http, hbr_error *error)
{
    const hbr_options *options = http->loop->options;
    bool has_authorization = false;
    hbr_status status = validate_headers(http, &has_authorization, error);
    if (status == HBR_OK)
        status = validate_authentication(options, has_authorization, error);
    return status == HBR_OK && options->proxy ? validate_proxy(options->proxy, error) : status;
}
