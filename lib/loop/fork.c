/*
 * Fork handlers. The child drops the parent's connections and pending calls, and reseeds its write
 * ids. Their memory is leaked on purpose: freeing a TLS connection would write to a socket that the
 * parent still uses.
 */
#include "loop/owner.h"

#include <fcntl.h>
#include <unistd.h>

_Thread_local hbr_dispatch_frame *hbr_current_dispatch;

static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;
static hbr_list registry;
static bool has_handlers;

static void lock_all_loops(void)
{
    pthread_mutex_lock(&registry_lock);
    HBR_LIST_EACH (link, &registry) {
        hbr_loop *loop = HBR_CONTAINER_OF(link, hbr_loop, registry_link);
        pthread_mutex_lock(&loop->owner_lock);
        pthread_mutex_lock(&loop->lock);
    }
}

static void unlock_all_loops(void)
{
    HBR_LIST_EACH (link, &registry) {
        hbr_loop *loop = HBR_CONTAINER_OF(link, hbr_loop, registry_link);
        pthread_mutex_unlock(&loop->lock);
        pthread_mutex_unlock(&loop->owner_lock);
    }
    pthread_mutex_unlock(&registry_lock);
}

/* Keeps the number `fd`, which the program's event loop may already poll. */
static void recreate_eventfd(int fd)
{
    close(fd);
    const int new_fd = hbr_eventfd_create();
    if (new_fd >= 0 && new_fd != fd) {
        dup3(new_fd, fd, O_CLOEXEC);
        close(new_fd);
    }
}

static void reset_loop(hbr_loop *loop)
{
    const int *sockets = (const int *)(void *)loop->run.sockets.data;
    for (size_t i = 0; i < loop->run.sockets.size / sizeof *sockets; i++)
        close(sockets[i]);
    recreate_eventfd(loop->wake_fd);
    recreate_eventfd(loop->thread_fd);
    recreate_eventfd(loop->done_fd);
    HBR_LIST_EACH (link, &loop->fork_states) {
        const hbr_fork_state *fork_state = HBR_CONTAINER_OF(link, hbr_fork_state, link);
        memset(fork_state->state, 0, fork_state->size);
    }
    memset(&loop->run, 0, sizeof loop->run);
    memset(&loop->shared, 0, sizeof loop->shared);
    /* If a callback forked, its dispatch continues, but the other calls stay with the parent. */
    for (hbr_dispatch_frame *frame = hbr_current_dispatch; frame; frame = frame->outer) {
        if (frame->loop == loop) {
            frame->ready = (hbr_list){0};
            loop->shared.dispatchers++;
        }
    }
}

static void handle_fork_in_child(void)
{
    HBR_LIST_EACH (link, &registry)
        reset_loop(HBR_CONTAINER_OF(link, hbr_loop, registry_link));
    unlock_all_loops();
}

static void install_handlers(void)
{
    has_handlers = pthread_atfork(lock_all_loops, unlock_all_loops, handle_fork_in_child) == 0;
}

bool hbr_fork_register(hbr_loop *loop)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handlers);
    if (!has_handlers)
        return false;
    pthread_mutex_lock(&registry_lock);
    hbr_list_append(&registry, &loop->registry_link);
    pthread_mutex_unlock(&registry_lock);
    return true;
}

void hbr_fork_unregister(hbr_loop *loop)
{
    pthread_mutex_lock(&registry_lock);
    hbr_list_remove(&loop->registry_link);
    pthread_mutex_unlock(&registry_lock);
}
