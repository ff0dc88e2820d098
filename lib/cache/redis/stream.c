#include "cache/redis/stream.h"

#include "net/tls.h"
#include "util/error.h"

#include <stdio.h>

enum {
    KEEPALIVE_SECONDS = 30,
    ERRNO_TEXT_BYTES = 100
};

static hbr_status describe_failure(const hbr_stream *stream, CURLcode result, hbr_error *error)
{
    const char *detail = *stream->detail ? stream->detail : curl_easy_strerror(result);
    if (result == CURLE_OUT_OF_MEMORY)
        return hbr_fail_memory(error);
    if (result == CURLE_PEER_FAILED_VERIFICATION)
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_TLS, "its certificate is not trusted: %s",
                        detail);
    /* A connection that breaks during the handshake says nothing about the TLS options. */
    const bool is_interrupted = result == CURLE_SSL_CONNECT_ERROR &&
                                (strstr(detail, "SSL_ERROR_SYSCALL") ||
                                 strstr(detail, "reset by") || strstr(detail, "unexpected eof"));
    if (!is_interrupted && hbr_tls_is_failure(result, detail))
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_TLS, "TLS failed: %s", detail);
    long os_error = 0;
    curl_easy_getinfo(stream->easy, CURLINFO_OS_ERRNO, &os_error);
    char text[ERRNO_TEXT_BYTES];
    if (result == CURLE_COULDNT_CONNECT && os_error)
        detail = strerror_r((int)os_error, text, sizeof text);
    return hbr_fail(error, HBR_NOT_APPLIED, HBR_CAUSE_NETWORK, "%s", detail);
}

static void end_connecting(hbr_stream *stream)
{
    if (stream->is_connecting)
        stream->multi.loop->run.transfers--;
    stream->is_connecting = false;
}

/*
 * Under TLS 1.3 the alert for a refused client certificate may be read after a write has failed.
 * libcurl's error buffer keeps only the first message, but its trace has both.
 */
static int handle_trace(CURL *easy, curl_infotype type, const char *data, size_t size, void *arg)
{
    (void)easy;
    static const hbr_bytes alert = HBR_LITERAL(" alert ");
    hbr_stream *stream = arg;
    if (type == CURLINFO_TEXT && memmem(data, size, alert.data, alert.size)) {
        const hbr_bytes line = hbr_bytes_trim(hbr_mem(data, size));
        snprintf(stream->detail, sizeof stream->detail, "%.*s", (int)line.size, line.data);
    }
    return 0;
}

static void handle_connect_result(void *arg, CURLcode result)
{
    hbr_stream *stream = arg;
    hbr_error error;
    end_connecting(stream);
    result = result ? result : curl_easy_getinfo(stream->easy, CURLINFO_ACTIVESOCKET, &stream->fd);
    if (result)
        describe_failure(stream, result, &error);
    stream->done(stream->arg, result ? &error : NULL);
}

static CURLcode configure_tls(hbr_stream *stream, const hbr_redis_url *url)
{
    CURL *easy = stream->easy;
    const hbr_options *options = stream->multi.loop->options;
    /* A certificate that the URL names is PEM, whatever the type of the option's. */
    const char *cert_type = url->cert == options->cert ? options->cert_type : NULL;
    const hbr_tls_files files = {url->cacert, url->cert, cert_type, url->key};
    CURLcode result = hbr_tls_set_options(easy, options, &files);
    HBR_SET(CURLOPT_SSL_ENABLE_ALPN, 0L);
    HBR_SET(CURLOPT_DEBUGFUNCTION, handle_trace);
    HBR_SET(CURLOPT_DEBUGDATA, (void *)stream);
    HBR_SET(CURLOPT_VERBOSE, 1L);
    return result;
}

/* The scheme only selects TLS: with CURLOPT_CONNECT_ONLY libcurl sends no HTTP. */
static CURLcode configure_easy(hbr_stream *stream, const hbr_redis_url *url)
{
    hbr_loop *loop = stream->multi.loop;
    CURL *easy = stream->easy;
    hbr_buffer address = {0};
    hbr_buffer_printf(&address, "%s://%s", url->tls ? "https" : "http", url->server);
    CURLcode result = hbr_buffer_get_text(&address) ? CURLE_OK : CURLE_OUT_OF_MEMORY;
    HBR_SET(CURLOPT_URL, address.data);
    hbr_buffer_release(&address);
    result = result ? result : hbr_net_set_timeouts(easy, loop->options);
    result = result ? result : hbr_net_set_socket_owner(easy, loop);
    HBR_SET(CURLOPT_CONNECT_ONLY, 1L);
    HBR_SET(CURLOPT_PROXY, "");
    /* After a failover the host name may have another address. */
    HBR_SET(CURLOPT_DNS_CACHE_TIMEOUT, 0L);
    HBR_SET(CURLOPT_TCP_KEEPALIVE, 1L);
    HBR_SET(CURLOPT_TCP_KEEPIDLE, (long)KEEPALIVE_SECONDS);
    HBR_SET(CURLOPT_PRIVATE, (void *)stream);
    HBR_SET(CURLOPT_ERRORBUFFER, stream->detail);
    return result || !url->tls ? result : configure_tls(stream, url);
}

static hbr_status start_transfer(hbr_stream *stream, hbr_loop *loop, const hbr_redis_url *url,
                                 hbr_error *error)
{
    if (!hbr_multi_open(&stream->multi, loop, 1, handle_connect_result))
        return hbr_fail_memory(error);
    stream->easy = curl_easy_init();
    const CURLcode result = stream->easy ? configure_easy(stream, url) : CURLE_OUT_OF_MEMORY;
    if (result)
        return hbr_fail_setup(error, result);
    return hbr_multi_add(&stream->multi, stream->easy) ? HBR_OK : hbr_fail_memory(error);
}

void hbr_stream_connect(hbr_stream *stream, hbr_loop *loop, const hbr_redis_url *url,
                        hbr_stream_connect_fn *done, void *arg)
{
    hbr_error error;
    stream->fd = -1;
    stream->done = done;
    stream->arg = arg;
    *stream->detail = '\0';
    if (start_transfer(stream, loop, url, &error)) {
        done(arg, &error);
        return;
    }
    stream->is_connecting = true;
    loop->run.transfers++;
}

static ssize_t convert_result(const hbr_stream *stream, CURLcode result, size_t count,
                              hbr_error *error)
{
    if (result == CURLE_AGAIN)
        return 0;
    if (result == CURLE_OK && count)
        return (ssize_t)count;
    if (result)
        describe_failure(stream, result, error);
    else
        hbr_fail(error, HBR_NOT_APPLIED, HBR_CAUSE_NETWORK, "the server closed the connection");
    return -1;
}

ssize_t hbr_stream_read(hbr_stream *stream, char *buffer, size_t capacity, hbr_error *error)
{
    size_t count = 0;
    const CURLcode result = curl_easy_recv(stream->easy, buffer, capacity, &count);
    /* Once the server has sent data, it has accepted the certificate. */
    if (count)
        curl_easy_setopt(stream->easy, CURLOPT_VERBOSE, 0L);
    return convert_result(stream, result, count, error);
}

ssize_t hbr_stream_write(hbr_stream *stream, hbr_bytes bytes, hbr_error *error)
{
    size_t count = 0;
    const CURLcode result = curl_easy_send(stream->easy, bytes.data, bytes.size, &count);
    return result || count ? convert_result(stream, result, count, error) : 0;
}

void hbr_stream_disconnect(hbr_stream *stream)
{
    if (!stream->easy)
        return;
    end_connecting(stream);
    hbr_loop_poll_fd(stream->multi.loop, stream->fd, 0, NULL, NULL);
    curl_multi_remove_handle(stream->multi.handle, stream->easy);
    curl_easy_cleanup(stream->easy);
    stream->easy = NULL;
}

void hbr_stream_release(hbr_stream *stream)
{
    hbr_stream_disconnect(stream);
    hbr_multi_close(&stream->multi);
}
