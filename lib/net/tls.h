/* The TLS options, as libcurl takes them. */
#ifndef HBR_NET_TLS_H
#define HBR_NET_TLS_H

#include "net/setup.h"

/* The settings that a Redis URL can give in place of the options. Each may be NULL. */
typedef struct hbr_tls_files {
    const char *cacert, *cert, *cert_type, *key;
} hbr_tls_files;

/* Applies `files`, and the options capath, pinnedpubkey, insecure and pass. */
CURLcode hbr_tls_set_options(CURL *easy, const hbr_options *options, const hbr_tls_files *files);

/* Whether TLS caused the failure that libcurl reports as `result`, with the message `detail`. */
bool hbr_tls_is_failure(CURLcode result, const char *detail);

#endif
