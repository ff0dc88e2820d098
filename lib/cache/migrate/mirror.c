#include "cache/migrate/mirror.h"

#include "cache/command/command.h"
#include "cache/migrate/backlog.h"
#include "loop/report.h"
#include "util/error.h"

#include <stdlib.h>

typedef struct mirror_backend {
    hbr_backend backend;
    hbr_backlog backlog;
    hbr_fork_state fork_state;
} mirror_backend;

static hbr_backlog *get_backlog(hbr_backend *backend)
{
    return &HBR_CONTAINER_OF(backend, mirror_backend, backend)->backlog;
}

hbr_backend *hbr_mirror_get_secondary(hbr_backend *backend)
{
    return get_backlog(backend)->secondary;
}

static bool may_have_written(const hbr_job *job, hbr_reply *reply)
{
    const hbr_status status = hbr_reply_status(reply);
    if (status)
        return status == HBR_UNKNOWN;
    if (job->is_atomic)
        return hbr_reply_type(reply) != HBR_REPLY_NIL;
    /* Marking allocates nothing, and exchanges only static replies. */
    return !hbr_reply_condition_failed(hbr_command_mark_condition_failed(job->commands, reply));
}

static void add_written_keys(hbr_backlog *backlog, const hbr_job *job)
{
    const hbr_command *command = job->commands;
    const bool may_have_columns = job->is_atomic || hbr_types[command->spec->type].has_columns;
    if (command->spec->scope == HBR_SCOPE_TABLE)
        hbr_backlog_add_table(backlog, job->table);
    for (size_t i = 0, count = hbr_command_count_parts(command); i < count; i++)
        hbr_backlog_add(backlog, job->table, hbr_command_get_part(command, i).args[0],
                        may_have_columns);
}

/* `job->state` is the primary's copy of `job`, which has ended. */
static void handle_primary_reply(hbr_task *task, void *arg)
{
    hbr_job *job = arg, *copy = job->state;
    hbr_backlog *backlog = get_backlog(job->backend);
    hbr_reply *reply = hbr_job_take_reply(copy);
    job->watch = copy->watch;
    hbr_task_free(task);
    free(copy);
    if (hbr_job_is_write(job) && may_have_written(job, reply))
        add_written_keys(backlog, job);
    /* Such a write may be applied after the key has been copied. */
    hbr_error error;
    if (hbr_reply_get_error(reply, &error) == HBR_UNKNOWN)
        hbr_backlog_count_missed(backlog, job->table, &error);
    hbr_job_finish(job, reply);
}

static void start_job(hbr_backend *backend, hbr_job *job)
{
    hbr_job *copy = malloc(sizeof *copy);
    if (!copy) {
        hbr_job_finish(job, NULL);
        return;
    }
    *copy = *job;
    copy->task = (hbr_task){.ops = &hbr_job_ops};
    copy->backend = get_backlog(backend)->primary;
    job->state = copy;
    hbr_task_spawn(&job->task, &copy->task, handle_primary_reply, job);
}

static void abort_job(hbr_backend *backend, hbr_job *job, const hbr_error *reason)
{
    (void)backend;
    hbr_job *copy = job->state;
    hbr_task_abort(&copy->task, reason);
    /* The owner of a job that is being freed never sees a watch that its WATCH has just made. */
    if (!job->task.is_running && copy->watch && !job->watch) {
        copy->watch->free(copy->watch);
        copy->watch = NULL;
    }
    handle_primary_reply(&copy->task, job);
}

static void free_backend(hbr_backend *backend)
{
    hbr_backlog *backlog = get_backlog(backend);
    hbr_backlog_release(backlog);
    backlog->secondary->ops->free(backlog->secondary);
    backlog->primary->ops->free(backlog->primary);
    free(HBR_CONTAINER_OF(backend, mirror_backend, backend));
}

static void report_statistics(hbr_fork_state *fork_state, hbr_buffer *lines)
{
    const hbr_backlog *backlog = &HBR_CONTAINER_OF(fork_state, mirror_backend, fork_state)->backlog;
    hbr_report_add_number(lines, "mirror_pending",
                          (int64_t)(backlog->run.keys.count + backlog->run.flushes.count));
    hbr_report_add_number(lines, "mirror_writes", backlog->run.write_count);
    hbr_report_add_number(lines, "mirror_failures", backlog->run.failure_count);
    hbr_report_add_number(lines, "mirror_missed", backlog->run.missed_count);
}

hbr_backend *hbr_mirror_new(hbr_loop *loop, hbr_backend *primary, hbr_backend *secondary)
{
    static const hbr_backend_ops ops = {
        .start = start_job, .abort = abort_job, .free = free_backend};
    mirror_backend *mirror = malloc(sizeof *mirror);
    if (!mirror)
        return NULL;
    *mirror = (mirror_backend){
        .backend.ops = &ops, .backlog = {.loop = loop, .primary = primary, .secondary = secondary}};
    hbr_loop_add_fork_state(loop, &mirror->fork_state, &mirror->backlog.run,
                            sizeof mirror->backlog.run);
    mirror->fork_state.report = report_statistics;
    return &mirror->backend;
}
