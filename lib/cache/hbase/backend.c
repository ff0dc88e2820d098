/* The HBase backend: it passes each job to key/ or keyspace/, and connects tables to the sweep. */
#include "cache/hbase/backend.h"

#include "cache/hbase/key/command_batch.h"
#include "cache/hbase/key/prediction.h"
#include "cache/hbase/key/rewrite.h"
#include "cache/hbase/keyspace/keyspace.h"
#include "loop/report.h"

#include <stdlib.h>

static void start_job(hbr_backend *backend, hbr_job *job)
{
    if (job->commands->spec->scope == HBR_SCOPE_TABLE)
        hbr_table_command_start(hbr_hbase_from_backend(backend), job);
    else
        hbr_key_job_start(hbr_hbase_from_backend(backend), job, hbr_command_batch_start);
}

static void abort_job(hbr_backend *backend, hbr_job *job, const hbr_error *error)
{
    if (job->commands->spec->scope == HBR_SCOPE_TABLE)
        hbr_table_command_abort(hbr_hbase_from_backend(backend), job, error);
    else
        hbr_key_job_abort(job, error);
}

static void free_table_state(hbr_table *table)
{
    hbr_background_sweep_free(table);
    hbr_table_free_queues(table);
    hbr_table_free_rewrites(table);
}

static void free_backend(hbr_backend *backend)
{
    hbr_hbase_backend *hbase = HBR_CONTAINER_OF(backend, hbr_hbase_backend, backend);
    hbr_hbase_free_tables(hbase);
    hbr_hbase_free_predictions(hbase);
    hbr_client_free(hbase->client);
    hbr_buffer_release(&hbase->run.scratch);
    free(hbase);
}

static bool get_limits(hbr_backend *backend, const char *name, hbr_table_limits *limits)
{
    const hbr_table *table = hbr_hbase_get_table(hbr_hbase_from_backend(backend), name, NULL);
    if (table)
        *limits = (hbr_table_limits){table->clock.offset, table->settings.max_ttl_seconds * 1000};
    return table && table->is_loaded;
}

static void report_clock(hbr_fork_state *fork_state, hbr_buffer *lines)
{
    const hbr_server_clock *clock =
        &HBR_CONTAINER_OF(fork_state, hbr_hbase_backend, fork_state)->run.last_clock;
    hbr_report_add_text(lines, "last_clock_source", hbr_clock_source_get_name(clock->source));
    hbr_report_add_number(lines, "last_clock_offset_ms",
                          clock->source ? hbr_server_clock_get_skew_ms(clock) : 0);
}

hbr_backend *hbr_hbase_open(hbr_loop *loop, const char *urls, hbr_error *error)
{
    static const hbr_backend_ops ops = {.start = start_job,
                                        .abort = abort_job,
                                        .free = free_backend,
                                        .get_limits = get_limits,
                                        .writes_singly = true,
                                        .is_hbase = true};
    hbr_hbase_backend *hbase = malloc(sizeof *hbase);
    if (!hbase) {
        hbr_fail_memory(error);
        return NULL;
    }
    *hbase = (hbr_hbase_backend){.backend.ops = &ops,
                                 .loop = loop,
                                 .client = hbr_client_new(loop, urls, error),
                                 .on_load = hbr_background_sweep_start,
                                 .on_free = free_table_state};
    if (!hbase->client) {
        free(hbase);
        return NULL;
    }
    hbr_loop_add_fork_state(loop, &hbase->fork_state, &hbase->run, sizeof hbase->run);
    hbase->fork_state.report = report_clock;
    return &hbase->backend;
}
