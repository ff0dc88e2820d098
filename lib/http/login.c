/*
 * The Kerberos login. GSS-API blocks without a timeout while it contacts the KDC, so a login is one
 * blocking request on a worker thread, which the loop may abandon. Later requests carry the cookie
 * from its response.
 */
#include "http/engine.h"

#include "loop/worker.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct hbr_login {
    hbr_worker worker;
    hbr_gateway *gateway; /* The login's thread must not access it. */
    hbr_login_done_fn *done;
    CURL *easy;
    struct curl_slist *headers;

    hbr_curl_result curl_result;
    long code, schemes;
    char *cookie;
    char detail[CURL_ERROR_SIZE], gss_error[CURL_ERROR_SIZE];
} hbr_login;

static size_t handle_header(const char *data, size_t item_size, size_t size, void *arg)
{
    static const hbr_bytes prefix = HBR_LITERAL("hadoop.auth=");
    (void)item_size;
    hbr_login *login = arg;
    hbr_bytes name, value;
    if (!hbr_header_split(hbr_mem(data, size), &name, &value) ||
        !hbr_bytes_equal_ignore_case(name, "set-cookie") || !hbr_bytes_starts_with(value, prefix))
        return size;
    /* A 401 sets an empty cookie. */
    const hbr_bytes cookie = hbr_bytes_split(&value, ';');
    hbr_secret_free(login->cookie);
    login->cookie = cookie.size > prefix.size + 2 ? strndup(cookie.data, cookie.size) : NULL;
    return size;
}

static size_t discard_body(const char *data, size_t item_size, size_t size, void *arg)
{
    (void)data, (void)item_size, (void)arg;
    return size;
}

/* libcurl reports the cause of a GSS-API failure only in its trace. */
static int handle_trace(CURL *easy, curl_infotype type, const char *data, size_t size, void *arg)
{
    (void)easy;
    hbr_login *login = arg;
    const hbr_bytes line = hbr_bytes_trim(hbr_mem(data, size));
    if (type == CURLINFO_TEXT && hbr_bytes_starts_with(line, hbr_str("gss_")))
        snprintf(login->gss_error, sizeof login->gss_error, "%.*s", (int)line.size, line.data);
    return 0;
}

static CURLcode configure_login(hbr_login *login, const char *url, const hbr_options *options)
{
    CURL *easy = login->easy;
    CURLcode result = hbr_easy_set_connection(easy, options);
    HBR_SET(CURLOPT_URL, url);
    HBR_SET(CURLOPT_HTTPHEADER, login->headers);
    /* With CURLAUTH_ONLY no ticket is requested until the gateway asks for one. */
    HBR_SET(CURLOPT_HTTPAUTH, CURLAUTH_NEGOTIATE | CURLAUTH_ONLY);
    HBR_SET(CURLOPT_USERPWD, ":");
    HBR_SET(CURLOPT_TIMEOUT_MS, (long)((options->connect_timeout + options->timeout) / HBR_MS));
    HBR_SET(CURLOPT_ERRORBUFFER, login->detail);
    HBR_SET(CURLOPT_OPENSOCKETFUNCTION, hbr_socket_open);
    HBR_SET(CURLOPT_WRITEFUNCTION, discard_body);
    HBR_SET(CURLOPT_HEADERFUNCTION, handle_header);
    HBR_SET(CURLOPT_HEADERDATA, (void *)login);
    HBR_SET(CURLOPT_DEBUGFUNCTION, handle_trace);
    HBR_SET(CURLOPT_DEBUGDATA, (void *)login);
    HBR_SET(CURLOPT_VERBOSE, 1L);
    return result;
}

static void perform_login(hbr_worker *worker)
{
    hbr_login *login = HBR_CONTAINER_OF(worker, hbr_login, worker);
    login->curl_result =
        hbr_curl_get_result(login->easy, curl_easy_perform(login->easy), login->detail);
    curl_easy_getinfo(login->easy, CURLINFO_RESPONSE_CODE, &login->code);
    curl_easy_getinfo(login->easy, CURLINFO_HTTPAUTH_AVAIL, &login->schemes);
    curl_easy_cleanup(login->easy);
    login->easy = NULL;
}

static void free_login(hbr_worker *worker)
{
    hbr_login *login = HBR_CONTAINER_OF(worker, hbr_login, worker);
    curl_easy_cleanup(login->easy);
    curl_slist_free_all(login->headers);
    hbr_secret_free(login->cookie);
    free(login);
}

static hbr_status classify_login(const hbr_login *login, hbr_error *error)
{
    if (login->curl_result.code != CURLE_OK)
        return hbr_fail_transport(error, login->gateway, &login->curl_result);
    if (login->code != 401)
        return HBR_OK;
    const char *reason = (unsigned long)login->schemes & CURLAUTH_NEGOTIATE
                             ? "it did not accept the ticket"
                             : "it asks for other credentials";
    return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_AUTH,
                    "Kerberos login to %s failed; check the ticket with klist, and the host's "
                    "name: %s",
                    login->gateway->name, *login->gss_error ? login->gss_error : reason);
}

static void handle_login_result(hbr_worker *worker)
{
    hbr_login *login = HBR_CONTAINER_OF(worker, hbr_login, worker);
    hbr_auth_session *auth_session = &login->gateway->run.auth_session;
    hbr_error error;
    auth_session->login = NULL;
    auth_session->is_open = classify_login(login, &error) == HBR_OK;
    if (auth_session->is_open) {
        auth_session->requires_ticket = (unsigned long)login->schemes & CURLAUTH_NEGOTIATE;
        auth_session->cookie = login->cookie;
        login->cookie = NULL;
    }
    login->done(login->gateway, auth_session->is_open ? NULL : &error);
}

hbr_status hbr_login_start(hbr_gateway *gateway, hbr_login_done_fn *done, hbr_error *error)
{
    static const hbr_worker_ops ops = {perform_login, handle_login_result, free_login};
    hbr_loop *loop = gateway->http->loop;
    if (gateway->run.auth_session.login)
        return HBR_OK;
    hbr_login *login = calloc(1, sizeof *login);
    if (!login)
        return hbr_fail_memory(error);
    login->gateway = gateway;
    login->done = done;
    login->easy = curl_easy_init();
    login->headers = hbr_headers_new(loop->options, HBR_ACCEPT_JSON);
    hbr_buffer url = {0};
    hbr_buffer_printf(&url, "%s%s", gateway->url, gateway->http->service->login_path);
    const CURLcode result = login->easy && login->headers && hbr_buffer_get_text(&url)
                                ? configure_login(login, url.data, loop->options)
                                : CURLE_OUT_OF_MEMORY;
    hbr_buffer_release(&url);
    if (result != CURLE_OK || !hbr_worker_start(loop, &login->worker, &ops)) {
        free_login(&login->worker);
        return hbr_fail_setup(error, result ? result : CURLE_OUT_OF_MEMORY);
    }
    hbr_log(loop->options, HBR_LOG_TRACE, "> Kerberos login to %s", gateway->name);
    gateway->run.auth_session.login = login;
    return HBR_OK;
}

void hbr_auth_session_expire(hbr_gateway *gateway, unsigned version)
{
    hbr_auth_session *auth_session = &gateway->run.auth_session;
    if (version != auth_session->version)
        return;
    hbr_auth_session_free(gateway);
    *auth_session = (hbr_auth_session){.version = version + 1};
    hbr_gateway_mark_suspect(gateway);
}

void hbr_auth_session_free(hbr_gateway *gateway)
{
    if (gateway->run.auth_session.login)
        hbr_worker_abandon(&gateway->run.auth_session.login->worker);
    hbr_secret_free(gateway->run.auth_session.cookie);
}
