/* PING and INFO. Each reads the metadata row, so a reply shows that HBase serves the table. */
#include "cache/command/errors.h"
#include "cache/command/info_section.h"
#include "cache/hbase/keyspace/table_command.h"
#include "cache/hbase/sweep/lease.h"
#include "cache/hbase/sweep/sweep.h"
#include "loop/report.h"

static void add_table_section(hbr_buffer *lines, const hbr_table *table)
{
    hbr_report_add_text(lines, "table", table->name);
    hbr_report_add_number(lines, "format", HBR_FORMAT);
    hbr_report_add_text(lines, "family", table->settings.family);
    hbr_report_add_number(lines, "strict", table->settings.strict);
    hbr_report_add_number(lines, "max_ttl", table->settings.max_ttl_seconds);
    hbr_report_add_number(lines, "client_timestamps", table->settings.client_timestamps);
}

static void add_clock_section(hbr_buffer *lines, const hbr_server_clock *clock)
{
    hbr_report_add_text(lines, "clock_source", hbr_clock_source_get_name(clock->source));
    hbr_report_add_number(lines, "clock_offset_ms", hbr_server_clock_get_skew_ms(clock));
    hbr_report_add_number(lines, "clock_uncertainty_ms", clock->uncertainty / HBR_MS);
}

static void add_date(hbr_buffer *lines, const char *name, int64_t unix_ms)
{
    const time_t seconds = (time_t)(unix_ms / 1000);
    struct tm parts;
    char text[40];
    const bool is_known = unix_ms && gmtime_r(&seconds, &parts) &&
                          strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    hbr_report_add_text(lines, name, is_known ? text : "never");
}

static const char *get_sweep_state(hbr_table *table, const hbr_lease *lease)
{
    if (lease->expire_at_ms >= hbr_table_get_time(table))
        return "running";
    return lease->next_row.size ? "interrupted" : "idle";
}

static void add_sweep_section(hbr_buffer *lines, hbr_table *table, const hbr_sweep_record *record)
{
    const hbr_sweep_counts counts = hbr_background_sweep_get_counts(table);
    add_date(lines, "last_sweep", record->last_sweep_ms);
    hbr_report_add_number(lines, "last_sweep_ms", record->last_sweep_ms);
    hbr_report_add_text(lines, "sweep_state", get_sweep_state(table, &record->lease));
    hbr_report_add_number(lines, "swept_keys", (int64_t)(counts.expired + counts.deleted));
    hbr_report_add_number(lines, "swept_fields", (int64_t)counts.fields);
}

static hbr_reply *build_info_reply(const hbr_command *command, hbr_table *table,
                                   const hbr_sweep_record *record)
{
    hbr_buffer lines = {0};
    if (hbr_info_begin_section(&lines, command, "Server")) {
        hbr_report_add_text(&lines, "hbrest_version", hbr_version());
        hbr_report_add_text(&lines, "backend", "hbase");
    }
    if (hbr_info_begin_section(&lines, command, "Table"))
        add_table_section(&lines, table);
    if (hbr_info_begin_section(&lines, command, "Clock"))
        add_clock_section(&lines, &table->clock);
    if (hbr_info_begin_section(&lines, command, "Sweep"))
        add_sweep_section(&lines, table, record);
    if (hbr_info_begin_section(&lines, command, "Stats"))
        hbr_report_write(table->hbase->loop, &lines);
    hbr_reply *reply = lines.failed ? NULL : hbr_reply_new_string(hbr_buffer_get_bytes(&lines));
    hbr_buffer_release(&lines);
    return reply;
}

static void handle_record(hbr_op *op, hbr_op *get)
{
    const hbr_table_command *state = op->state;
    const hbr_command *command = state->command;
    hbr_sweep_record record;
    if (hbr_is_failure(get->task.status)) {
        hbr_op_finish_as(op, get);
    } else if (!hbr_sweep_record_decode(&record, get)) {
        hbr_table_invalidate(state->table);
        hbr_op_fail(op, HBR_REFUSED, HBR_CAUSE_NOT_CACHE,
                    "table %s has lost its settings; create or adopt it again", op->table);
    } else if (command->spec->id == HBR_CMD_INFO) {
        hbr_table_command_finish(op, build_info_reply(command, state->table, &record));
    } else {
        hbr_table_command_finish(op, command->count ? hbr_reply_new_string(command->args[0])
                                                    : hbr_reply_new_status(hbr_str("PONG")));
    }
}

static void read_record(hbr_op *op)
{
    const hbr_table_command *state = op->state;
    hbr_op_spawn(op, hbr_op_get_sweep_record(state->table), handle_record);
}

static void start_info(hbr_op *op)
{
    const hbr_command *command = ((const hbr_table_command *)op->state)->command;
    if (command->spec->id == HBR_CMD_PING && command->count > 1)
        hbr_table_command_finish(op, hbr_reply_new_arity_error(command));
    else
        hbr_table_command_load(op, read_record);
}

const hbr_op_kind hbr_info_kind = {
    .name = "PING or INFO", .state_size = sizeof(hbr_table_command), .start = start_info};
