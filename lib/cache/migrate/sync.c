#include "cache/migrate/sync.h"

/*
 * A key that is written continuously would keep every process repeating. But a change between two
 * reads that both follow this write is another write, whose own attempt comes later. Expiry is not.
 */
static void handle_third_read(hbr_task *read, void *arg)
{
    hbr_sync *sync = arg;
    const hbr_fingerprint *state = &sync->copy->state;
    sync->has_converged = !read->status && state->type != HBR_KEY_NONE &&
                          !hbr_fingerprint_equal(state, &sync->last_state);
    hbr_task_finish_as(&sync->task, hbr_task_get_error(read));
}

static void handle_second_read(hbr_task *read, void *arg)
{
    hbr_sync *sync = arg;
    sync->has_converged =
        !read->status && hbr_fingerprint_equal(&sync->copy->state, &sync->last_state);
    sync->last_state = sync->copy->state;
    if (sync->has_converged || read->status)
        hbr_task_finish_as(&sync->task, hbr_task_get_error(read));
    else
        hbr_key_copy_read(sync->copy, &sync->task, sync->source, handle_third_read, sync);
}

static void handle_write(hbr_task *write, void *arg)
{
    hbr_sync *sync = arg;
    if (write->status || sync->copy->state.is_unsupported)
        hbr_task_finish_as(&sync->task, hbr_task_get_error(write));
    else
        hbr_key_copy_read(sync->copy, &sync->task, sync->source, handle_second_read, sync);
}

static void handle_first_read(hbr_task *read, void *arg)
{
    hbr_sync *sync = arg;
    sync->last_state = sync->copy->state;
    if (read->status || sync->copy->state.is_unsupported)
        hbr_task_finish_as(&sync->task, hbr_task_get_error(read));
    else
        hbr_key_copy_write(sync->copy, &sync->task, sync->target, HBR_WRITE_REPLACE, handle_write,
                           sync);
}

void hbr_sync_start(hbr_task *task)
{
    hbr_sync *sync = HBR_CONTAINER_OF(task, hbr_sync, task);
    sync->has_converged = false;
    hbr_key_copy_read(sync->copy, task, sync->source, handle_first_read, sync);
}
