#include "net/multi.h"

#include <poll.h>

/* CURLMOPT_QUICK_EXIT, which the headers lack before 8.20. An older libcurl rejects it. */
enum {
    MULTI_OPTION_QUICK_EXIT = CURLOPTTYPE_LONG + 21
};

static void run_transfers(hbr_multi *multi, curl_socket_t fd, int events)
{
    int count;
    curl_multi_socket_action(multi->handle, fd, events, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(multi->handle, &count));) {
        char *private_data = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &private_data);
        multi->done(private_data, message->data.result);
    }
}

static void handle_ready(int fd, short revents, void *multi)
{
    run_transfers(multi, fd,
                  (revents & (POLLIN | POLLHUP | POLLERR) ? CURL_CSELECT_IN : 0) |
                      (revents & (POLLOUT | POLLERR) ? CURL_CSELECT_OUT : 0));
}

static void handle_timeout(void *multi)
{
    run_transfers(multi, CURL_SOCKET_TIMEOUT, 0);
}

/* If a socket cannot be polled for lack of memory, its request ends with its caller's timeout. */
static int handle_socket_change(CURL *easy, curl_socket_t fd, int what, void *arg, void *unused)
{
    (void)easy, (void)unused;
    hbr_multi *multi = arg;
    const int events = (what & CURL_POLL_IN ? POLLIN : 0) | (what & CURL_POLL_OUT ? POLLOUT : 0);
    hbr_wakeup_observe_fd(&multi->wakeup, multi->loop, fd);
    hbr_loop_poll_fd(multi->loop, fd, (short)events, handle_ready, multi);
    return 0;
}

static int set_timer(CURLM *handle, long milliseconds, void *arg)
{
    (void)handle;
    hbr_multi *multi = arg;
    if (milliseconds < 0)
        hbr_event_cancel(&multi->timer);
    else
        hbr_event_schedule_at(&multi->loop->run.events, &multi->timer,
                              hbr_now() + milliseconds * HBR_MS, handle_timeout, multi);
    return 0;
}

bool hbr_multi_open(hbr_multi *multi, hbr_loop *loop, long max_connections, hbr_multi_done_fn *done)
{
    if (multi->handle)
        return true;
    CURLM *handle = hbr_net_init() ? hbr_wakeup_create_multi(&multi->wakeup, loop) : NULL;
    if (!handle)
        return false;
    multi->handle = handle;
    multi->loop = loop;
    multi->done = done;
    curl_multi_setopt(handle, CURLMOPT_SOCKETFUNCTION, handle_socket_change);
    curl_multi_setopt(handle, CURLMOPT_SOCKETDATA, (void *)multi);
    curl_multi_setopt(handle, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(handle, CURLMOPT_TIMERDATA, (void *)multi);
    curl_multi_setopt(handle, CURLMOPT_MAXCONNECTS, max_connections);
    /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange) */
    curl_multi_setopt(handle, (CURLMoption)MULTI_OPTION_QUICK_EXIT, 1L);
    return true;
}

bool hbr_multi_add(hbr_multi *multi, CURL *easy)
{
    if (curl_multi_add_handle(multi->handle, easy) != CURLM_OK)
        return false;
    /* libcurl's own timer would cost a poll first. */
    hbr_event_schedule_last(&multi->loop->run.events, &multi->start_event, handle_timeout, multi);
    return true;
}

void hbr_multi_close(hbr_multi *multi)
{
    if (!multi->handle)
        return;
    curl_multi_cleanup(multi->handle);
    multi->handle = NULL;
    hbr_wakeup_release(&multi->wakeup, multi->loop);
    hbr_event_cancel(&multi->timer);
    hbr_event_cancel(&multi->start_event);
}
