/*
 * No call of libcurl names these descriptors. Version 7.88 opens a socket pair for
 * curl_multi_wakeup and leaves it open across exec; 8.23 opens an eventfd for that, and another for
 * its resolver threads. They take the two lowest free numbers, and a wake-up proves that those are
 * libcurl's and not another thread's.
 */
#include "net/wakeup.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* Returns the bytes queued at `pair[end]`, or -1 if it is not a socket. */
static int count_queued_bytes(const int pair[2], size_t end)
{
    int bytes = 0;
    return ioctl(pair[end], end ? SIOCOUTQ : SIOCINQ, &bytes) == 0 ? bytes : -1;
}

static bool is_wakeup_pair(CURLM *multi, const int pair[2])
{
    return count_queued_bytes(pair, 0) == 0 && count_queued_bytes(pair, 1) == 0 &&
           curl_multi_wakeup(multi) == CURLM_OK && count_queued_bytes(pair, 0) == 1 &&
           count_queued_bytes(pair, 1) > 0;
}

/* Among the descriptors that libcurl opens, this holds only for an eventfd. */
static bool may_be_eventfd(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && !S_ISSOCK(status.st_mode) && !S_ISFIFO(status.st_mode);
}

static bool is_readable(int fd)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) > 0;
}

static bool is_wakeup_eventfd(CURLM *multi, int fd)
{
    return may_be_eventfd(fd) && !is_readable(fd) && curl_multi_wakeup(multi) == CURLM_OK &&
           is_readable(fd);
}

static void register_next_fd(hbr_wakeup *wakeup, hbr_loop *loop)
{
    const int fd = wakeup->fds[wakeup->owned_count++];
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    hbr_loop_own_socket(loop, fd);
}

CURLM *hbr_wakeup_create_multi(hbr_wakeup *wakeup, hbr_loop *loop)
{
    *wakeup = (hbr_wakeup){0};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, wakeup->fds) != 0)
        return NULL;
    close(wakeup->fds[0]);
    close(wakeup->fds[1]);
    CURLM *multi = curl_multi_init();
    if (multi && is_wakeup_pair(multi, wakeup->fds)) {
        register_next_fd(wakeup, loop);
        register_next_fd(wakeup, loop);
    } else if (multi && is_wakeup_eventfd(multi, wakeup->fds[0])) {
        register_next_fd(wakeup, loop);
        /* Before 8.22 the second number may go to an eventfd that lasts for one name lookup. */
        wakeup->awaits_second = hbr_net_has_version(8, 22);
    }
    return multi;
}

void hbr_wakeup_observe_fd(hbr_wakeup *wakeup, hbr_loop *loop, int fd)
{
    if (!wakeup->awaits_second || fd != wakeup->fds[1])
        return;
    wakeup->awaits_second = false;
    if (may_be_eventfd(fd))
        register_next_fd(wakeup, loop);
}

void hbr_wakeup_release(hbr_wakeup *wakeup, hbr_loop *loop)
{
    for (size_t i = 0; i < wakeup->owned_count; i++) {
        hbr_loop_poll_fd(loop, wakeup->fds[i], 0, NULL, NULL);
        hbr_loop_disown_socket(loop, wakeup->fds[i]);
    }
    *wakeup = (hbr_wakeup){0};
}
