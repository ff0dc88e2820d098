/* A job that a task of the library spawns on a backend. Loop owner only. */
#ifndef HBR_CACHE_COMMAND_CHILD_JOB_H
#define HBR_CACHE_COMMAND_CHILD_JOB_H

#include "cache/command/command.h"

/* A table in one backend. */
typedef struct hbr_table_ref {
    hbr_backend *backend;
    const char *name;
} hbr_table_ref;

/* All zeros before its first use. */
typedef struct hbr_child_job {
    hbr_job job;
    hbr_timeout timeout;
} hbr_child_job;

/*
 * Spawns `job`, of which only the commands and flags are set, in place of the previous job of
 * `child`. Unless `parent` runs under a timeout, the job has the option `timeout` as its own.
 */
static inline void hbr_child_job_spawn(hbr_task *parent, hbr_child_job *child, hbr_table_ref table,
                                       hbr_job job, hbr_task_done_fn *done, void *arg)
{
    if (child->job.task.ops)
        hbr_task_free(&child->job.task);
    job.task = (hbr_task){.ops = &hbr_job_ops,
                          .timeout = hbr_task_get_timeout(parent) ? NULL : &child->timeout};
    job.backend = table.backend;
    job.table = table.name;
    *child = (hbr_child_job){job, {.duration_us = parent->loop->options->timeout}};
    hbr_task_spawn(parent, &child->job.task, done, arg);
}

#endif
