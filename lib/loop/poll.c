/* A loop's descriptors: those that it polls, its sockets and its eventfds. */
#include "loop/owner.h"

#include <poll.h>
#include <sys/eventfd.h>

typedef struct poll_entry {
    struct pollfd poll;
    hbr_poll_fn *ready;
    void *arg;
} poll_entry;

int hbr_eventfd_create(void)
{
    return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
}

void hbr_eventfd_signal(int fd)
{
    (void)eventfd_write(fd, 1);
}

void hbr_eventfd_clear(int fd)
{
    eventfd_t count;
    (void)eventfd_read(fd, &count);
}

static int poll_with_timeout(struct pollfd *pollfds, size_t count, int64_t wait_us)
{
    wait_us = hbr_max(0, hbr_min(wait_us, 3600 * HBR_SECOND));
    const struct timespec timeout = {wait_us / HBR_SECOND, wait_us % HBR_SECOND * 1000};
    return ppoll(pollfds, count, &timeout, NULL);
}

void hbr_eventfd_wait(int fd, int64_t wait_us)
{
    poll_with_timeout(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, wait_us);
}

static poll_entry *get_poll_entries(const hbr_loop *loop, size_t *count)
{
    *count = loop->run.poll_entries.size / sizeof(poll_entry);
    return (poll_entry *)(void *)loop->run.poll_entries.data;
}

static poll_entry *find_poll_entry(const hbr_loop *loop, int fd)
{
    size_t count;
    poll_entry *poll_entries = get_poll_entries(loop, &count);
    for (size_t i = 0; i < count; i++) {
        if (poll_entries[i].poll.fd == fd)
            return &poll_entries[i];
    }
    return NULL;
}

/* Appends to a vector that stays usable after a failure. */
static bool append_item(hbr_buffer *vector, const void *item, size_t size)
{
    hbr_buffer_add(vector, hbr_mem(item, size));
    const bool added = !vector->failed;
    vector->failed = false;
    return added;
}

static void remove_item(hbr_buffer *vector, void *item, size_t size)
{
    vector->size -= size;
    memmove(item, vector->data + vector->size, size);
}

bool hbr_loop_poll_fd(hbr_loop *loop, int fd, short events, hbr_poll_fn *ready, void *arg)
{
    const poll_entry entry = {{.fd = fd, .events = events}, ready, arg};
    poll_entry *existing = find_poll_entry(loop, fd);
    if (existing && events)
        *existing = entry;
    else if (existing)
        remove_item(&loop->run.poll_entries, existing, sizeof *existing);
    if (existing || !events)
        return true;
    /* The poll array is sized here, so that polling itself cannot fail. */
    const size_t count = loop->run.poll_entries.size / sizeof(poll_entry) + 2;
    hbr_buffer_clear(&loop->run.pollfds);
    return hbr_buffer_reserve(&loop->run.pollfds, count * sizeof(struct pollfd)) &&
           append_item(&loop->run.poll_entries, &entry, sizeof entry);
}

void hbr_loop_poll(hbr_loop *loop, int64_t wait_us)
{
    size_t count;
    const poll_entry *poll_entries = get_poll_entries(loop, &count);
    const int64_t defer_us =
        loop->run.defer_poll_until ? loop->run.defer_poll_until - hbr_now() : 0;
    if (defer_us > 0) {
        count = 0;
        wait_us = hbr_min(wait_us, defer_us);
    } else {
        loop->run.defer_poll_until = 0;
    }
    struct pollfd wake_pollfd;
    struct pollfd *pollfds = count ? (struct pollfd *)(void *)loop->run.pollfds.data : &wake_pollfd;
    for (size_t i = 0; i < count; i++)
        pollfds[i] = poll_entries[i].poll;
    pollfds[count] = (struct pollfd){.fd = loop->wake_fd, .events = POLLIN};

    pthread_mutex_unlock(&loop->owner_lock);
    poll_with_timeout(pollfds, count + 1, wait_us);
    pthread_mutex_lock(&loop->lock);
    loop->shared.polling = false;
    pthread_mutex_unlock(&loop->lock);
    pthread_mutex_lock(&loop->owner_lock);

    if (pollfds[count].revents)
        hbr_eventfd_clear(loop->wake_fd);
    for (size_t i = 0; i < count; i++) {
        /* Reloaded each time, because a handler may add an entry and so reallocate the array. */
        const struct pollfd polled = ((const struct pollfd *)(void *)loop->run.pollfds.data)[i];
        const poll_entry *entry = polled.revents ? find_poll_entry(loop, polled.fd) : NULL;
        if (entry)
            entry->ready(polled.fd, polled.revents, entry->arg);
    }
}

bool hbr_loop_own_socket(hbr_loop *loop, int fd)
{
    return append_item(&loop->run.sockets, &fd, sizeof fd);
}

void hbr_loop_disown_socket(hbr_loop *loop, int fd)
{
    int *sockets = (int *)(void *)loop->run.sockets.data;
    for (size_t i = 0; i < loop->run.sockets.size / sizeof fd; i++) {
        if (sockets[i] == fd) {
            remove_item(&loop->run.sockets, &sockets[i], sizeof fd);
            return;
        }
    }
}
