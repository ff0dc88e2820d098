/* libcurl's global state, and the options of every connection, to a gateway or to Redis. */
#ifndef HBR_NET_SETUP_H
#define HBR_NET_SETUP_H

#include "loop/loop.h"

#include <curl/curl.h>

/* With `easy` and `result` in scope: sets an option unless an earlier one has failed. */
#define HBR_SET(option, value) (result = result ? result : curl_easy_setopt(easy, option, value))

/* Initializes libcurl once. Returns false on failure. */
bool hbr_net_init(void);

/* Whether the libcurl that is loaded, which may be newer than its headers, is at least this one. */
bool hbr_net_has_version(unsigned major, unsigned minor);

/* Sets connect_timeout, and disables signals and waiting for a name lookup. */
CURLcode hbr_net_set_timeouts(CURL *easy, const hbr_options *options);

/* A CURLOPT_OPENSOCKETFUNCTION whose sockets are close-on-exec. */
curl_socket_t hbr_socket_open(void *unused, curlsocktype purpose, struct curl_sockaddr *address);

/* Registers the sockets of `easy` with `loop`, so that the child of a fork closes them. */
CURLcode hbr_net_set_socket_owner(CURL *easy, hbr_loop *loop);

/* The error for a `result` of curl_easy_setopt. */
hbr_status hbr_fail_setup(hbr_error *error, CURLcode result);

#endif
