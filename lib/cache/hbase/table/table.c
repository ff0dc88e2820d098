/* The tables that a backend has used. Their settings and clocks are kept fresh while in use. */
#include "cache/hbase/table/table.h"

#include <stdio.h>
#include <stdlib.h>

/* After this a table is loaded again in the background. */
#define REFRESH_AGE_US (60 * HBR_SECOND)
/* After this its users wait for the load. */
#define MAX_AGE_US (120 * HBR_SECOND)
#define FAILED_REFRESH_DELAY_US (5 * HBR_SECOND)
/* A load times out after its first waiter, whose error can then name the request that hangs. */
#define LOAD_TIMEOUT_MARGIN_US (10 * HBR_MS)

static void free_table(hbr_map_entry *entry)
{
    hbr_table *table = HBR_CONTAINER_OF(entry, hbr_table, entry);
    table->hbase->on_free(table);
    hbr_event_cancel(&table->event);
    hbr_op_free(table->load);
    free(table);
}

void hbr_hbase_free_tables(hbr_hbase_backend *hbase)
{
    hbr_map_release(&hbase->run.tables, free_table);
}

static void schedule_event(hbr_table *table, hbr_event_fn *handler)
{
    hbr_event_schedule_last(&table->hbase->loop->run.events, &table->event, handler, table);
}

/* Removes a table that has never been loaded, so that invalid names do not accumulate. */
static void evict_table(void *arg)
{
    hbr_table *table = arg;
    if (table->queues.count) {
        schedule_event(table, evict_table);
        return;
    }
    hbr_map_remove(&table->hbase->run.tables, &table->entry);
    free_table(&table->entry);
}

void hbr_table_notify_waiters(hbr_list *waiters, const hbr_error *failure)
{
    hbr_list notified = {0};
    hbr_list_splice(&notified, waiters);
    for (hbr_link *link; (link = hbr_list_pop(&notified));) {
        hbr_table_waiter *waiter = HBR_CONTAINER_OF(link, hbr_table_waiter, link);
        waiter->done(waiter, failure);
    }
}

hbr_bytes hbr_table_add_header(const hbr_table *table, hbr_op *op, const hbr_header *header)
{
    const size_t size = hbr_header_get_size(header);
    char *cell = hbr_op_reserve_cell(op, hbr_str(table->header_column), size);
    if (cell)
        hbr_header_encode(cell, header);
    return hbr_mem(cell, cell ? size : 0);
}

static void stop_load(hbr_table *table)
{
    hbr_event_cancel(&table->event);
    hbr_op_free(table->load);
    table->load = NULL;
}

static void fail_load(hbr_table *table, hbr_error failure)
{
    stop_load(table);
    table->refresh_at = hbr_now() + FAILED_REFRESH_DELAY_US;
    if (failure.status == HBR_REFUSED)
        hbr_table_invalidate(table);
    if (!table->is_loaded)
        schedule_event(table, evict_table);
    else if (!table->waiters.count)
        hbr_log(table->hbase->loop->options, HBR_LOG_WARNING, "cannot refresh table '%s': %s",
                table->name, failure.message);
    hbr_table_notify_waiters(&table->waiters, &failure);
}

static void apply_load(hbr_table *table, const hbr_table_info *info)
{
    const int64_t latest_time = table->clock.latest;
    table->settings = info->settings;
    table->clock = info->clock;
    table->clock.latest = latest_time;
    table->hbase->run.last_clock = table->clock;
    snprintf(table->header_column, sizeof table->header_column, "%s:" HBR_RESERVED,
             table->settings.family);
    table->is_loaded = true;
    table->refresh_at = hbr_now() + REFRESH_AGE_US;
    table->stale_at = hbr_now() + MAX_AGE_US;
    stop_load(table);
    if (table->clock.source == HBR_CLOCK_REJECTED)
        hbr_log(table->hbase->loop->options, HBR_LOG_WARNING,
                "the clock cell of table '%s' is dated in the future, so its time is not used",
                table->name);
    table->hbase->on_load(table);
    hbr_table_notify_waiters(&table->waiters, NULL);
}

static void start_load(hbr_table *table);

static void handle_load(hbr_op *load, void *arg)
{
    hbr_table *table = arg;
    if (load->task.status == HBR_OK)
        apply_load(table, hbr_load_get_info(load));
    else if (!table->load_timeout.has_expired)
        fail_load(table, *hbr_op_error(load));
    else if (table->waiters.count) /* They have timeouts of their own. */
        start_load(table);
    else
        fail_load(table, (hbr_error){HBR_NOT_APPLIED, HBR_CAUSE_TIMEOUT, "timed out"});
}

static void handle_no_memory(void *arg)
{
    fail_load(arg, hbr_error_no_memory);
}

/* The clock cell is not user data, so a put of unknown outcome does no harm. */
static bool is_never_too_late(const hbr_op *load)
{
    (void)load;
    return false;
}

static void start_load(hbr_table *table)
{
    stop_load(table);
    table->load = hbr_op_load(table->name, &table->clock);
    if (!table->load) {
        schedule_event(table, handle_no_memory);
        return;
    }
    table->load_timeout =
        (hbr_timeout){.duration_us = table->hbase->loop->options->timeout + LOAD_TIMEOUT_MARGIN_US};
    table->load->task.timeout = &table->load_timeout;
    table->load->is_too_late = is_never_too_late;
    hbr_op_start(table->hbase->client, table->load, handle_load, table);
}

bool hbr_table_await(hbr_table *table, hbr_table_waiter *waiter)
{
    const int64_t now = hbr_now();
    const bool is_usable = table->is_loaded && now < table->stale_at;
    if (!table->load && (!is_usable || now >= table->refresh_at))
        start_load(table);
    if (!is_usable)
        hbr_list_append(&table->waiters, &waiter->link);
    return is_usable;
}

void hbr_table_explain(const hbr_table *table, hbr_error *error)
{
    if (table->load)
        hbr_task_explain(&table->load->task, error);
}

hbr_table *hbr_hbase_get_table(hbr_hbase_backend *hbase, const char *name, hbr_error *error)
{
    /* "t" and "default:t" must share their queues, or commands on one key could be reordered. */
    const hbr_bytes key = hbr_str(hbr_table_get_short_name(name));
    hbr_map_entry *entry = hbr_map_find(&hbase->run.tables, key);
    if (entry)
        return HBR_CONTAINER_OF(entry, hbr_table, entry);
    hbr_table *table = calloc(1, sizeof *table + key.size + 1);
    if (!table) {
        hbr_fail_memory(error);
        return NULL;
    }
    table->hbase = hbase;
    table->name = memcpy(table + 1, key.data, key.size);
    table->entry.key = hbr_mem(table->name, key.size);
    hbr_map_add(&hbase->run.tables, &table->entry);
    schedule_event(table, evict_table);
    return table;
}

hbr_status hbr_hbase_load_table(hbr_hbase_backend *hbase, const char *name, hbr_table_info *info,
                                hbr_error *error)
{
    hbr_op *load = hbr_op_load(name, NULL);
    const hbr_status status = hbr_client_run(hbase->client, load);
    if (status == HBR_OK)
        *info = *hbr_load_get_info(load);
    else
        hbr_fail_as(error, hbr_op_error(load));
    hbr_op_free(load);
    if (status == HBR_UNKNOWN && error)
        error->status = HBR_NOT_APPLIED;
    return status == HBR_UNKNOWN ? HBR_NOT_APPLIED : status;
}
