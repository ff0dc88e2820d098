/* libcurl's failures as errors that name the cause. */
#include "http/engine.h"

#include "net/tls.h"

hbr_curl_result hbr_curl_get_result(CURL *easy, CURLcode code, const char *detail)
{
    hbr_curl_result curl_result = {code, *detail ? detail : curl_easy_strerror(code), 0, false};
    curl_easy_getinfo(easy, CURLINFO_HTTP_CONNECTCODE, &curl_result.tunnel_code);
    return curl_result;
}

hbr_status hbr_fail_transport(hbr_error *error, const hbr_gateway *gateway,
                              const hbr_curl_result *curl_result)
{
    const CURLcode result = curl_result->code;
    const char *name = gateway->name, *detail = curl_result->detail;
    if (result == CURLE_OUT_OF_MEMORY)
        return hbr_fail_memory(error);
    if (curl_result->tunnel_code == 407)
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_AUTH,
                        "the proxy for %s requires valid credentials (HTTP 407)", name);
    if (result == CURLE_LOGIN_DENIED || result == CURLE_READ_ERROR)
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_AUTH, "cannot authenticate to %s: %s", name,
                        detail);
    if (hbr_tls_is_failure(result, detail))
        return hbr_fail(error, HBR_NOT_APPLIED, HBR_CAUSE_TLS,
                        "TLS with %s failed: %s; check the URL's scheme and the options cacert, "
                        "cert and key",
                        name, detail);
    if (result == CURLE_UNSUPPORTED_PROTOCOL || result == CURLE_WEIRD_SERVER_REPLY)
        return hbr_fail(error, HBR_NOT_APPLIED, HBR_CAUSE_PROTOCOL,
                        "%s is not an HTTP server; check the URL's scheme and port", name);
    if (result == CURLE_BAD_CONTENT_ENCODING)
        return hbr_fail(error, HBR_NOT_APPLIED, HBR_CAUSE_PROTOCOL,
                        "the reply from %s cannot be decompressed", name);
    if (!curl_result->sent)
        return hbr_fail(error, HBR_NOT_APPLIED, HBR_CAUSE_NETWORK,
                        "cannot connect to gateway %s%s: %s; check the URL and that the gateway is "
                        "running",
                        name, gateway->http->loop->options->proxy ? " through the proxy" : "",
                        detail);
    if (result == CURLE_OK || result == CURLE_ABORTED_BY_CALLBACK)
        return hbr_fail(error, HBR_NOT_APPLIED, HBR_CAUSE_NETWORK,
                        "%s closed the connection without a complete reply", name);
    return hbr_fail(error, HBR_NOT_APPLIED, HBR_CAUSE_NETWORK, "the connection to %s failed: %s",
                    name, detail);
}
