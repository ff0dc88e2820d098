#include "loop/worker.h"

#include "loop/owner.h"

#include <poll.h>
#include <unistd.h>

static void unref_worker(hbr_worker *worker)
{
    if (--worker->reference_count)
        return;
    close(worker->fd);
    worker->ops->release(worker);
}

static void unregister_worker(hbr_worker *worker)
{
    worker->loop->run.transfers--;
    hbr_loop_poll_fd(worker->loop, worker->fd, 0, NULL, NULL);
    hbr_loop_disown_socket(worker->loop, worker->fd);
}

void hbr_worker_abandon(hbr_worker *worker)
{
    unregister_worker(worker);
    unref_worker(worker);
}

static void *run_worker_thread(void *arg)
{
    hbr_worker *worker = arg;
    worker->ops->work(worker);
    worker->is_finished = true;
    hbr_eventfd_signal(worker->fd);
    unref_worker(worker);
    return NULL;
}

static void handle_worker_done(int fd, short revents, void *arg)
{
    (void)fd, (void)revents;
    hbr_worker *worker = arg;
    if (!worker->is_finished)
        return;
    worker->ops->done(worker);
    hbr_worker_abandon(worker);
}

bool hbr_worker_start(hbr_loop *loop, hbr_worker *worker, const hbr_worker_ops *ops)
{
    *worker =
        (hbr_worker){.ops = ops, .loop = loop, .fd = hbr_eventfd_create(), .reference_count = 2};
    if (worker->fd < 0)
        return false;
    loop->run.transfers++;
    pthread_t thread;
    if (hbr_loop_own_socket(loop, worker->fd) &&
        hbr_loop_poll_fd(loop, worker->fd, POLLIN, handle_worker_done, worker) &&
        hbr_thread_start(&thread, run_worker_thread, worker)) {
        pthread_detach(thread);
        return true;
    }
    unregister_worker(worker);
    close(worker->fd);
    return false;
}
