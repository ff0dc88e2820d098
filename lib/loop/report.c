#include "loop/report.h"

#include "loop/call.h"
#include <hbrest/stats.h>

#include <stdlib.h>

struct hbr_statistics {
    char *lines;
    size_t count;
    hbr_statistic entries[];
};

void hbr_report_add_number(hbr_buffer *lines, const char *name, int64_t number)
{
    hbr_buffer_printf(lines, "%s:%lld\r\n", name, (long long)number);
}

void hbr_report_add_text(hbr_buffer *lines, const char *name, const char *text)
{
    hbr_buffer_printf(lines, "%s:%s\r\n", name, text);
}

/* `count` is the name of the line with the number of values. The other lines start with `name`. */
static void write_histogram(hbr_buffer *lines, const char *count, const char *name,
                            const hbr_histogram *histogram)
{
    static const unsigned percents[] = {50, 90, 99};
    hbr_report_add_number(lines, count, (int64_t)histogram->count);
    hbr_buffer_printf(lines, "%s_", name);
    hbr_report_add_number(lines, "sum", (int64_t)histogram->sum);
    for (size_t i = 0; i < HBR_COUNT(percents); i++)
        hbr_buffer_printf(lines, "%s_p%u:%llu\r\n", name, percents[i],
                          (unsigned long long)hbr_histogram_get_percentile(histogram, percents[i]));
    hbr_buffer_printf(lines, "%s_", name);
    hbr_report_add_number(lines, "max", (int64_t)histogram->max);
}

static void write_queue_statistics(hbr_loop *loop, hbr_buffer *lines)
{
    int64_t running_count = 0;
    HBR_LIST_EACH (link, &loop->run.active)
        running_count += hbr_call_is_counted(HBR_CONTAINER_OF(link, hbr_call, link));
    pthread_mutex_lock(&loop->lock);
    const size_t pending = loop->shared.pending, bytes = loop->shared.pending_bytes;
    pthread_mutex_unlock(&loop->lock);
    hbr_report_add_number(lines, "running_calls", running_count);
    hbr_report_add_number(lines, "queue_depth", (int64_t)pending);
    hbr_report_add_number(lines, "queue_bytes", (int64_t)bytes);
}

void hbr_report_write(hbr_loop *loop, hbr_buffer *lines)
{
    const hbr_stats *stats = &loop->run.stats;
    hbr_report_add_number(lines, "keyspace_hits", (int64_t)stats->hits);
    hbr_report_add_number(lines, "keyspace_misses", (int64_t)stats->misses);
    hbr_report_add_number(lines, "requests", (int64_t)stats->requests);
    hbr_report_add_number(lines, "retries", (int64_t)stats->retries);
    hbr_report_add_number(lines, "conflicts", (int64_t)stats->conflicts);
    hbr_report_add_number(lines, "timeouts", (int64_t)stats->timeouts);
    hbr_report_add_number(lines, "unknown_outcomes", (int64_t)stats->unknown_outcomes);
    write_histogram(lines, "calls", "latency_us", &stats->latency);
    write_histogram(lines, "read_batches", "read_batch_rows", &stats->read_batch);
    write_histogram(lines, "write_batches", "write_batch_rows", &stats->write_batch);
    write_queue_statistics(loop, lines);
    HBR_LIST_EACH (link, &loop->fork_states) {
        hbr_fork_state *fork_state = HBR_CONTAINER_OF(link, hbr_fork_state, link);
        if (fork_state->report)
            fork_state->report(fork_state, lines);
    }
}

typedef struct snapshot_request {
    hbr_loop *loop;
    hbr_buffer lines;
} snapshot_request;

static void collect_lines(void *arg)
{
    snapshot_request *request = arg;
    hbr_report_write(request->loop, &request->lines);
}

static hbr_statistic parse_statistic(char *line)
{
    const char *name = strsep(&line, ":");
    const char *text = line ? line : "";
    char *end;
    const int64_t number = strtoll(text, &end, 10);
    const bool is_number = *text && !*end;
    return (hbr_statistic){name, text, is_number, is_number ? number : 0};
}

hbr_statistics *hbr_report_get_snapshot(hbr_loop *loop)
{
    snapshot_request request = {.loop = loop};
    const bool is_complete =
        hbr_run_on_loop(loop, collect_lines, &request) && hbr_buffer_get_text(&request.lines);
    size_t count = 0;
    for (size_t i = 0; i < request.lines.size; i++)
        count += request.lines.data[i] == '\n';
    hbr_statistics *statistics =
        is_complete ? malloc(sizeof *statistics + count * sizeof(hbr_statistic)) : NULL;
    if (!statistics) {
        hbr_buffer_release(&request.lines);
        return NULL;
    }
    *statistics = (hbr_statistics){.lines = request.lines.data};
    for (char *line = request.lines.data, *end; (end = strstr(line, "\r\n")); line = end + 2) {
        *end = '\0';
        statistics->entries[statistics->count++] = parse_statistic(line);
    }
    return statistics;
}

const hbr_statistic *hbr_statistics_at(const hbr_statistics *statistics, size_t index)
{
    return statistics && index < statistics->count ? &statistics->entries[index] : NULL;
}

const hbr_statistic *hbr_statistics_find(const hbr_statistics *statistics, const char *name)
{
    for (size_t i = 0; statistics && name && i < statistics->count; i++) {
        if (strcmp(statistics->entries[i].name, name) == 0)
            return &statistics->entries[i];
    }
    return NULL;
}

void hbr_statistics_free(hbr_statistics *statistics)
{
    if (statistics)
        free(statistics->lines);
    free(statistics);
}
