#include "cache/hbase/keyspace/keyspace.h"

#include "cache/hbase/keyspace/table_command.h"

static const hbr_op_kind *find_kind(hbr_command_id id)
{
    static const hbr_op_kind *const kinds[] = {
        [HBR_CMD_SCAN] = &hbr_listing_kind,   [HBR_CMD_KEYS] = &hbr_listing_kind,
        [HBR_CMD_DBSIZE] = &hbr_listing_kind, [HBR_CMD_FLUSHDB] = &hbr_flush_kind,
        [HBR_CMD_PING] = &hbr_info_kind,      [HBR_CMD_INFO] = &hbr_info_kind};
    return (size_t)id < HBR_COUNT(kinds) ? kinds[id] : NULL;
}

static void finish_job(hbr_task *task, void *job)
{
    hbr_op *op = hbr_op_from_task(task);
    const hbr_table_command *state = op->state;
    hbr_reply *reply = state->reply ? state->reply : hbr_reply_new_failure(hbr_op_error(op));
    hbr_op_free(op);
    hbr_job_finish(job, reply);
}

void hbr_table_command_start(hbr_hbase_backend *hbase, hbr_job *job)
{
    const hbr_command_spec *spec = job->commands->spec;
    const hbr_op_kind *kind = find_kind(spec->id);
    hbr_op *op = kind ? hbr_op_new(kind, job->table) : NULL;
    job->state = op;
    if (op) {
        *(hbr_table_command *)op->state =
            (hbr_table_command){.command = job->commands, .hbase = hbase};
        hbr_task_spawn(&job->task, hbr_op_bind(op, hbase->client), finish_job, job);
    } else if (kind) {
        hbr_job_finish(job, NULL);
    } else {
        hbr_job_finish(job, hbr_reply_new_refusal(HBR_CAUSE_UNSUPPORTED,
                                                  "%s is not supported on HBase", spec->info.name));
    }
}

void hbr_table_command_abort(hbr_hbase_backend *hbase, hbr_job *job, const hbr_error *error)
{
    (void)hbase;
    hbr_op *op = job->state;
    hbr_task_abort(&op->task, error);
    finish_job(&op->task, job);
}
