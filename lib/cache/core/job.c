/* A job as a task: the backend's `start` and `abort` are its steps. */
#include "cache/core/backend.h"

static hbr_job *get_job(hbr_task *task)
{
    return HBR_CONTAINER_OF(task, hbr_job, task);
}

static void start_job(hbr_task *task)
{
    hbr_job *job = get_job(task);
    job->backend->ops->start(job->backend, job);
}

static void abort_job(hbr_task *task, hbr_error *error)
{
    hbr_job *job = get_job(task);
    job->backend->ops->abort(job->backend, job, error);
}

/* A job that is freed while it runs has no reply yet, and its backend still refers to it. */
static void stop_job(hbr_task *task)
{
    hbr_error error = {HBR_NOT_APPLIED, HBR_CAUSE_CANCELLED, "the job was stopped"};
    if (!get_job(task)->reply)
        abort_job(task, &error);
}

/* The backend's `abort` explains a timeout, for this job alone. */
static void leave_unexplained(const hbr_task *task, hbr_error *error)
{
    (void)task, (void)error;
}

static void free_reply(hbr_task *task)
{
    hbr_reply_free(hbr_job_take_reply(get_job(task)));
}

const hbr_task_ops hbr_job_ops = {.start = start_job,
                                  .stop = stop_job,
                                  .abort = abort_job,
                                  .explain = leave_unexplained,
                                  .free = free_reply};

void hbr_job_finish(hbr_job *job, hbr_reply *reply)
{
    job->reply = hbr_reply_or_no_memory(reply);
    if (job->task.is_running)
        hbr_task_finish(&job->task, hbr_reply_status(job->reply));
}

hbr_reply *hbr_job_take_reply(hbr_job *job)
{
    hbr_reply *reply = job->reply;
    job->reply = NULL;
    return reply;
}
