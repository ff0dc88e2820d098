#include "net/tls.h"

enum {
    CA_CACHE_TIMEOUT_SECONDS = 60
};

static CURLcode set_trust(CURL *easy, const hbr_options *options, const hbr_tls_files *files)
{
    CURLcode result = CURLE_OK;
    const char *bundle = files->cacert;
    if (!files->cacert && !options->capath)
        curl_easy_getinfo(easy, CURLINFO_CAINFO, &bundle);
    /* Together with CAPATH, a bundle is parsed for each connection, which stalls the loop. */
    if (bundle || options->capath) {
        HBR_SET(CURLOPT_CAINFO, bundle);
        const CURLcode capath_result = curl_easy_setopt(easy, CURLOPT_CAPATH, options->capath);
        result = result || !options->capath ? result : capath_result;
    }
    /* Not every TLS library caches CA certificates, so a failure is ignored. */
    if (files->cacert)
        curl_easy_setopt(easy, CURLOPT_CA_CACHE_TIMEOUT, (long)CA_CACHE_TIMEOUT_SECONDS);
    HBR_SET(CURLOPT_SSL_VERIFYPEER, options->insecure ? 0L : 1L);
    HBR_SET(CURLOPT_SSL_VERIFYHOST, options->insecure ? 0L : 2L);
    HBR_SET(CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    if (options->pinnedpubkey)
        HBR_SET(CURLOPT_PINNEDPUBLICKEY, options->pinnedpubkey);
    return result;
}

static CURLcode set_certificate(CURL *easy, const hbr_options *options, const hbr_tls_files *files)
{
    CURLcode result = CURLE_OK;
    HBR_SET(CURLOPT_SSLCERT, files->cert);
    HBR_SET(CURLOPT_SSLCERTTYPE, files->cert_type);
    HBR_SET(CURLOPT_SSLKEY, files->key);
    /* Without a pass phrase, OpenSSL would prompt for it on the terminal. */
    HBR_SET(CURLOPT_KEYPASSWD, options->pass ? options->pass : "");
    return result;
}

CURLcode hbr_tls_set_options(CURL *easy, const hbr_options *options, const hbr_tls_files *files)
{
    const CURLcode result = set_trust(easy, options, files);
    return result ? result : set_certificate(easy, options, files);
}

/*
 * Under TLS 1.3 a refused client certificate shows only after data has been sent. libcurl 8.23
 * reports a private key or a cert_type that it cannot use as a bad argument.
 */
bool hbr_tls_is_failure(CURLcode result, const char *detail)
{
    return result == CURLE_SSL_CONNECT_ERROR || result == CURLE_PEER_FAILED_VERIFICATION ||
           result == CURLE_SSL_CERTPROBLEM || result == CURLE_SSL_CACERT_BADFILE ||
           result == CURLE_SSL_PINNEDPUBKEYNOTMATCH ||
           (result == CURLE_BAD_FUNCTION_ARGUMENT &&
            (strstr(detail, "private key") || strstr(detail, "certificate"))) ||
           (result == CURLE_RECV_ERROR && strstr(detail, " alert "));
}
