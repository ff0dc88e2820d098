#include "net/setup.h"

#include "util/error.h"

#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

/* libcurl is never cleaned up, since a name lookup or a login may outlive its handle. */
bool hbr_net_init(void)
{
    static atomic_bool initialized;
    if (!initialized && curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK)
        initialized = true;
    return initialized;
}

bool hbr_net_has_version(unsigned major, unsigned minor)
{
    static atomic_uint version;
    if (!version)
        version = curl_version_info(CURLVERSION_NOW)->version_num;
    return version >= CURL_VERSION_BITS(major, minor, 0U);
}

CURLcode hbr_net_set_timeouts(CURL *easy, const hbr_options *options)
{
    CURLcode result = CURLE_OK;
    HBR_SET(CURLOPT_NOSIGNAL, 1L);
    HBR_SET(CURLOPT_CONNECTTIMEOUT_MS, (long)(options->connect_timeout / HBR_MS));
    /* Otherwise ending a transfer would wait for its name lookup, past every deadline. */
    HBR_SET(CURLOPT_QUICK_EXIT, 1L);
    return result;
}

curl_socket_t hbr_socket_open(void *unused, curlsocktype purpose, struct curl_sockaddr *address)
{
    (void)unused, (void)purpose;
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

static curl_socket_t open_registered_socket(void *arg, curlsocktype purpose,
                                            struct curl_sockaddr *address)
{
    const int fd = hbr_socket_open(NULL, purpose, address);
    if (fd < 0 || hbr_loop_own_socket(arg, fd))
        return fd;
    close(fd);
    return CURL_SOCKET_BAD;
}

static int close_registered_socket(void *arg, curl_socket_t fd)
{
    hbr_loop_poll_fd(arg, fd, 0, NULL, NULL);
    hbr_loop_disown_socket(arg, fd);
    return close(fd);
}

CURLcode hbr_net_set_socket_owner(CURL *easy, hbr_loop *loop)
{
    CURLcode result = CURLE_OK;
    HBR_SET(CURLOPT_OPENSOCKETFUNCTION, open_registered_socket);
    HBR_SET(CURLOPT_OPENSOCKETDATA, (void *)loop);
    HBR_SET(CURLOPT_CLOSESOCKETFUNCTION, close_registered_socket);
    HBR_SET(CURLOPT_CLOSESOCKETDATA, (void *)loop);
    return result;
}

hbr_status hbr_fail_setup(hbr_error *error, CURLcode result)
{
    if (result == CURLE_OUT_OF_MEMORY)
        return hbr_fail_memory(error);
    return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_UNSUPPORTED, "libcurl refuses an option: %s",
                    curl_easy_strerror(result));
}
