/* libcurl's options for a transfer. Redirects are never followed, so credentials cannot leak. */
#include "http/engine.h"

#include "net/tls.h"

enum {
    RECEIVE_BUFFER_BYTES = 100 * 1024
};

static CURLcode set_proxy(CURL *easy, const hbr_options *options)
{
    CURLcode result = CURLE_OK;
    HBR_SET(CURLOPT_PROXY, options->proxy ? options->proxy : "");
    HBR_SET(CURLOPT_NOPROXY, "");
    HBR_SET(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    if (options->proxy_user)
        HBR_SET(CURLOPT_PROXYUSERPWD, options->proxy_user);
    if (options->proxy_cacert)
        HBR_SET(CURLOPT_PROXY_CAINFO, options->proxy_cacert);
    return result;
}

CURLcode hbr_easy_set_connection(CURL *easy, const hbr_options *options)
{
    const hbr_tls_files files = {options->cacert, options->cert, options->cert_type, options->key};
    CURLcode result = hbr_tls_set_options(easy, options, &files);
    result = result ? result : hbr_net_set_timeouts(easy, options);
    result = result ? result : set_proxy(easy, options);
    HBR_SET(CURLOPT_PATH_AS_IS, 1L);
    HBR_SET(CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    HBR_SET(CURLOPT_USERAGENT, "libhbrest/" PACKAGE_VERSION);
    return result;
}

static CURLcode set_identity(CURL *easy, const hbr_options *options)
{
    CURLcode result = CURLE_OK;
    if (options->negotiate)
        return CURLE_OK; /* set_credentials chooses the method for each request. */
    if (hbr_uses_token(options)) {
        HBR_SET(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    } else if (options->password) {
        HBR_SET(CURLOPT_USERNAME, options->user);
        HBR_SET(CURLOPT_PASSWORD, options->password);
    } else if (options->user) {
        HBR_SET(CURLOPT_USERPWD, options->user);
    } else if (options->netrc || options->netrc_file) {
        HBR_SET(CURLOPT_NETRC, (long)CURL_NETRC_OPTIONAL);
        HBR_SET(CURLOPT_NETRC_FILE, options->netrc_file);
    }
    return result;
}

/*
 * Before 8.15 libcurl rounds an idle time down to seconds, and keeps a connection that is at its
 * limit. Later versions compare milliseconds, and take 0 for no limit.
 */
static long get_max_age_seconds(const hbr_options *options)
{
    const long seconds = (long)hbr_max(options->max_idle / HBR_SECOND, 1);
    return hbr_net_has_version(8, 15) ? seconds : seconds - 1;
}

CURLcode hbr_easy_configure(hbr_transfer *transfer)
{
    hbr_loop *loop = transfer->http->loop;
    CURL *easy = transfer->easy;
    CURLcode result = hbr_easy_set_connection(easy, loop->options);
    result = result ? result : set_identity(easy, loop->options);

    result = result ? result : hbr_net_set_socket_owner(easy, loop);
    HBR_SET(CURLOPT_PRIVATE, (void *)transfer);
    HBR_SET(CURLOPT_ERRORBUFFER, transfer->detail);
    HBR_SET(CURLOPT_BUFFERSIZE, (long)RECEIVE_BUFFER_BYTES);
    HBR_SET(CURLOPT_MAXAGE_CONN, get_max_age_seconds(loop->options));
    HBR_SET(CURLOPT_FORBID_REUSE, (long)(loop->options->max_idle < HBR_SECOND));
    if (loop->options->compressed)
        HBR_SET(CURLOPT_ACCEPT_ENCODING, "gzip");
    return result;
}

/* The credentials that change over time, or from one gateway to the next. */
static CURLcode set_credentials(hbr_transfer *transfer)
{
    const hbr_http *http = transfer->http;
    const hbr_auth_session *auth_session = &transfer->request->gateway->run.auth_session;
    CURL *easy = transfer->easy;
    CURLcode result = CURLE_OK;
    if (http->loop->options->negotiate) {
        transfer->credentials_version = auth_session->version;
        HBR_SET(CURLOPT_COOKIE, auth_session->cookie);
        /* While the method is enabled, libcurl 8.23 sends a ticket even without a user name. */
        const bool needs_ticket = auth_session->requires_ticket && !auth_session->cookie;
        HBR_SET(CURLOPT_HTTPAUTH, needs_ticket ? CURLAUTH_NEGOTIATE : CURLAUTH_NONE);
        HBR_SET(CURLOPT_USERPWD, needs_ticket ? ":" : NULL);
    } else if (transfer->credentials_version != http->run.token_version) {
        transfer->credentials_version = http->run.token_version;
        HBR_SET(CURLOPT_XOAUTH2_BEARER, http->run.token);
    }
    return result;
}

/*
 * libcurl spends some 200 instructions on each byte of a URL, and none on those of a request
 * target. Only a proxy needs the whole URL.
 */
static CURLcode set_url(hbr_transfer *transfer)
{
    const hbr_http_request *request = transfer->request;
    const hbr_gateway *gateway = request->gateway;
    const hbr_bytes target = hbr_buffer_get_bytes(&request->target);
    const bool has_proxy = transfer->http->loop->options->proxy != NULL;
    hbr_buffer *url = &transfer->url;
    hbr_buffer_clear(url);
    hbr_buffer_add_text(url, has_proxy ? gateway->url : gateway->path);
    hbr_buffer_add(url, target);
    if (transfer->http->do_as && !request->omits_do_as)
        hbr_buffer_printf(url, "%cdoAs=%s", hbr_bytes_contain(target, "?") ? '&' : '?',
                          transfer->http->do_as);
    CURL *easy = transfer->easy;
    CURLcode result = hbr_buffer_get_text(url) ? CURLE_OK : CURLE_OUT_OF_MEMORY;
    HBR_SET(CURLOPT_URL, has_proxy ? url->data : gateway->url);
    HBR_SET(CURLOPT_REQUEST_TARGET, has_proxy ? NULL : url->data);
    return result;
}

bool hbr_header_split(hbr_bytes line, hbr_bytes *name, hbr_bytes *value)
{
    const size_t size = line.size;
    *name = hbr_bytes_split(&line, ':');
    *value = hbr_bytes_trim(line);
    return name->size < size;
}

struct curl_slist *hbr_headers_new(const hbr_options *options, hbr_header_set set)
{
    static const char *const sets[HBR_HEADER_SET_COUNT] = {
        [HBR_ACCEPT_JSON] = "Accept: application/json",
        [HBR_ACCEPT_RAW] = "Accept: application/octet-stream",
        [HBR_ACCEPT_XML] = "Accept: text/xml",
        [HBR_ACCEPT_PROTOBUF] = "Accept: application/x-protobuf",
        [HBR_SEND_JSON] = "Accept: application/json\nExpect:\nContent-Type: application/json",
        [HBR_SEND_RAW] =
            "Accept: application/json\nExpect:\nContent-Type: application/octet-stream",
        [HBR_SEND_PROTOBUF] =
            "Accept: application/json\nExpect:\nContent-Type: application/x-protobuf",
    };
    hbr_buffer lines = {0};
    hbr_buffer_add_text(&lines, sets[set]);
    if (options->csrf_header)
        hbr_buffer_printf(&lines, "\n%s: 1", options->csrf_header);
    if (options->header)
        hbr_buffer_printf(&lines, "\n%s", options->header);
    struct curl_slist *list = NULL;
    for (char *rest = hbr_buffer_get_text(&lines) ? lines.data : NULL; rest;) {
        struct curl_slist *extended = curl_slist_append(list, strsep(&rest, "\n"));
        if (!extended) {
            curl_slist_free_all(list);
            rest = NULL;
        }
        list = extended;
    }
    hbr_buffer_release(&lines);
    return list;
}

static hbr_header_set select_header_set(const hbr_http_request *request, bool has_body)
{
    if (has_body && request->sends_protobuf)
        return HBR_SEND_PROTOBUF;
    if (has_body)
        return request->raw.data ? HBR_SEND_RAW : HBR_SEND_JSON;
    if (request->accepts_protobuf)
        return HBR_ACCEPT_PROTOBUF;
    if (request->accepts_xml)
        return HBR_ACCEPT_XML;
    return request->accepts_raw ? HBR_ACCEPT_RAW : HBR_ACCEPT_JSON;
}

/* Returns the engine's list for `request`, which is built at its first use, or NULL. */
static struct curl_slist *get_headers(const hbr_http_request *request, bool has_body)
{
    const hbr_header_set set = select_header_set(request, has_body);
    struct curl_slist **list = &request->http->run.headers[set];
    if (!*list)
        *list = hbr_headers_new(request->http->loop->options, set);
    return *list;
}

CURLcode hbr_easy_prepare(hbr_transfer *transfer)
{
    const hbr_http_request *request = transfer->request;
    const bool has_body = request->method[0] == 'P';
    const hbr_bytes body = request->raw.data ? request->raw : hbr_buffer_get_bytes(&request->body);
    struct curl_slist *headers = get_headers(request, has_body);
    CURL *easy = transfer->easy;
    CURLcode result = headers ? set_url(transfer) : CURLE_OUT_OF_MEMORY;
    result = result ? result : set_credentials(transfer);
    HBR_SET(CURLOPT_HTTPHEADER, headers);
    HBR_SET(CURLOPT_CUSTOMREQUEST, request->method);
    HBR_SET(CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.size);
    HBR_SET(CURLOPT_POSTFIELDS, body.size ? body.data : "");
    if (!has_body)
        HBR_SET(CURLOPT_HTTPGET, 1L);
    return result;
}
