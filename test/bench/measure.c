/* Runs the calls of a plan and measures their throughput and latency. */
#include "bench/worker.h"

#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_SAMPLES = 1 << 22
};

static struct {
    const bench_interface *calls;
    int64_t start_us, start_cpu_us, end_us;
    atomic_long started_count, completed_count;
    int32_t latencies_us[MAX_SAMPLES];
} measurement;

static int64_t get_time_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void *allocate_array(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory)
        exit_with_error("cannot allocate", "out of memory");
    return memory;
}

static void start_measurement(double seconds)
{
    measurement.started_count = measurement.completed_count = 0;
    measurement.start_cpu_us = get_time_us(CLOCK_PROCESS_CPUTIME_ID);
    measurement.start_us = get_time_us(CLOCK_MONOTONIC);
    measurement.end_us = measurement.start_us + (int64_t)(seconds * 1e6);
}

static int compare_latencies(const void *a, const void *b)
{
    return *(const int32_t *)a - *(const int32_t *)b;
}

static void print_result(long operations)
{
    const double seconds = (double)(get_time_us(CLOCK_MONOTONIC) - measurement.start_us) / 1e6;
    const double cpu =
        (double)(get_time_us(CLOCK_PROCESS_CPUTIME_ID) - measurement.start_cpu_us) / 1e6;
    const size_t samples = measurement.completed_count < MAX_SAMPLES
                               ? (size_t)measurement.completed_count
                               : MAX_SAMPLES;
    qsort(measurement.latencies_us, samples, sizeof *measurement.latencies_us, compare_latencies);
    printf("{\"operations\":%ld,\"seconds\":%f,\"cpu\":%f,\"median_us\":%d,\"p99_us\":%d}\n",
           operations, seconds, cpu, measurement.latencies_us[samples / 2],
           measurement.latencies_us[samples * 99 / 100]);
}

static bool is_placeholder(const char *argument, char letter)
{
    return argument[0] == '{' && argument[1] == letter;
}

static void write_digits(char *end, long number)
{
    for (char *digit = end; digit > end - KEY_DIGITS; number /= 10)
        *--digit = (char)('0' + number % 10);
}

static void init_caller(bench_caller *caller, const bench_plan *plan, long index)
{
    *caller =
        (bench_caller){.plan = plan,
                       .argv = allocate_array(plan->argc, sizeof *caller->argv),
                       .buffers = allocate_array(plan->argc, sizeof *caller->buffers),
                       .random_state = (uint64_t)get_time_us(CLOCK_REALTIME) * 4099 +
                                       (uint64_t)index * 0x9E3779B97F4A7C15U + (uint64_t)getpid()};
    for (size_t i = 0; i < plan->argc; i++) {
        const char *argument = plan->argv[i];
        const char *start = is_placeholder(argument, 'k') ? plan->prefix
                            : argument[0] == '{'          ? "f"
                                                          : argument;
        const size_t size = is_placeholder(argument, 'v')
                                ? (size_t)plan->value_size
                                : strlen(start) + (argument[0] == '{' ? KEY_DIGITS : 0);
        char *text = memset(allocate_array(size + 1, 1), 'x', size);
        for (size_t offset = 0; start[offset]; offset++)
            text[offset] = start[offset];
        caller->argv[i] = hbr_mem(text, size);
        caller->buffers[i] = text;
    }
}

static long get_random_index(bench_caller *caller, long bound)
{
    caller->random_state = caller->random_state * 6364136223846793005U + 1442695040888963407U;
    return (long)(caller->random_state >> 33) % bound;
}

/* Substitutes the placeholders for the next call. Returns false if the measurement has ended. */
static bool prepare_call(bench_caller *caller)
{
    const bench_plan *plan = caller->plan;
    const long call_index = measurement.started_count++;
    caller->start_us = get_time_us(CLOCK_MONOTONIC);
    if (caller->start_us >= measurement.end_us ||
        (plan->call_count && call_index >= plan->call_count))
        return false;
    long key = 0;
    for (size_t i = 0; i < plan->argc; i++) {
        const hbr_bytes argument = caller->argv[i];
        if (is_placeholder(plan->argv[i], 'k')) {
            key = plan->call_count ? call_index % plan->key_count
                                   : get_random_index(caller, plan->key_count);
            write_digits(caller->buffers[i] + argument.size, key);
        } else if (is_placeholder(plan->argv[i], 'v')) {
            write_digits(caller->buffers[i] + KEY_DIGITS, key);
        } else if (is_placeholder(plan->argv[i], 'f')) {
            write_digits(caller->buffers[i] + argument.size,
                         get_random_index(caller, plan->field_count));
        }
    }
    return true;
}

static void record_latency(const bench_caller *caller)
{
    measurement.latencies_us[measurement.completed_count++ % MAX_SAMPLES] =
        (int32_t)(get_time_us(CLOCK_MONOTONIC) - caller->start_us);
}

/* The callers whose call was rejected by a full queue. They retry whenever a call completes. */
static bench_caller *rejected_callers;

static void submit_or_defer(bench_caller *caller)
{
    if (measurement.calls->submit(caller))
        return;
    caller->next_rejected = rejected_callers;
    rejected_callers = caller;
}

void handle_call_completion(bench_caller *caller)
{
    record_latency(caller);
    if (prepare_call(caller))
        submit_or_defer(caller);
    while (rejected_callers && measurement.calls->submit(rejected_callers))
        rejected_callers = rejected_callers->next_rejected;
}

static void *run_blocking_calls(void *caller)
{
    while (prepare_call(caller)) {
        measurement.calls->run(caller);
        record_latency(caller);
    }
    return NULL;
}

static void run_callers(const bench_plan *plan, bench_caller *callers)
{
    if (strcmp(plan->mode, "async") == 0) {
        for (long i = 0; i < plan->concurrency && prepare_call(&callers[i]); i++)
            submit_or_defer(&callers[i]);
        measurement.calls->dispatch(plan);
        return;
    }
    pthread_t *threads = allocate_array((size_t)plan->concurrency, sizeof *threads);
    for (long i = 0; i < plan->concurrency; i++) {
        if (pthread_create(&threads[i], NULL, run_blocking_calls, &callers[i]))
            exit_with_error("pthread_create", "cannot start a thread");
    }
    for (long i = 0; i < plan->concurrency; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

/* Keeps the one-time handshake and clock sample of the first call out of the measurement. */
static void connect_handle(const bench_plan *plan)
{
    if (plan->cache) {
        hbr_reply_free(hbr_cache_command(plan->cache, plan->table, "EXISTS absent"));
    } else {
        hbr_op *get = hbr_op_get(plan->table, hbr_str("absent"));
        hbr_client_run(plan->client, get);
        hbr_op_free(get);
    }
}

static void *run_background_command(void *arg)
{
    const bench_plan *plan = ((const bench_caller *)arg)->plan;
    while (get_time_us(CLOCK_MONOTONIC) < measurement.end_us) {
        hbr_reply *reply = hbr_cache_command(plan->cache, plan->table, plan->background_command);
        if (hbr_reply_type(reply) != HBR_REPLY_STRING)
            exit_with_error(plan->background_command, hbr_reply_text(reply));
        hbr_reply_free(reply);
    }
    return NULL;
}

void measure_calls(const bench_plan *plan, const bench_interface *calls)
{
    bench_caller *callers = allocate_array((size_t)plan->concurrency, sizeof *callers);
    for (long i = 0; i < plan->concurrency; i++)
        init_caller(&callers[i], plan, i);
    long keys_per_call = 0;
    for (size_t i = 0; i < plan->argc; i++)
        keys_per_call += is_placeholder(plan->argv[i], 'k');
    measurement.calls = calls;
    connect_handle(plan);
    /* Warm-up: opens the connections and grows the heap, as the other clients have done. */
    if (!plan->call_count) {
        start_measurement(plan->seconds / 8);
        run_callers(plan, callers);
    }
    start_measurement(plan->seconds);
    pthread_t background_thread = pthread_self();
    if (plan->background_command &&
        pthread_create(&background_thread, NULL, run_background_command, callers))
        exit_with_error("pthread_create", "cannot start a thread");
    run_callers(plan, callers);
    print_result(measurement.completed_count * (keys_per_call ? keys_per_call : 1));
    if (plan->background_command)
        pthread_join(background_thread, NULL);
    for (long i = 0; i < plan->concurrency; i++) {
        for (size_t j = 0; j < plan->argc; j++)
            free(callers[i].buffers[j]);
        free(callers[i].argv);
        free(callers[i].buffers);
    }
    free(callers);
}

static long run_scan(const bench_plan *plan)
{
    long rows = 0;
    hbr_scan *scan = hbr_scan_new(plan->client, plan->table);
    hbr_scan_prefix(scan, hbr_str(plan->prefix));
    for (const hbr_row *row; hbr_scan_next(scan, &row) == HBR_OK; rows++) {
        size_t count;
        check_value(plan, hbr_row_key(row), hbr_row_cells(row, &count)->value);
    }
    if (hbr_scan_error(scan)->status != HBR_MISSING || rows != plan->key_count)
        exit_with_error("the scan is incomplete", hbr_scan_error(scan)->message);
    hbr_scan_free(scan);
    return rows;
}

void measure_scans(const bench_plan *plan)
{
    long rows = 0;
    connect_handle(plan);
    start_measurement(plan->seconds);
    while (get_time_us(CLOCK_MONOTONIC) < measurement.end_us)
        rows += run_scan(plan);
    print_result(rows);
}

static size_t get_heap_bytes(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* Prints the heap that a handle retains after the calls of `plan`, and its CPU time while idle. */
void measure_idle_usage(const bench_plan *plan)
{
    const size_t before = get_heap_bytes();
    measure_calls(plan, &cache_interface);
    const int64_t start_cpu_us = get_time_us(CLOCK_PROCESS_CPUTIME_ID);
    const unsigned seconds = 10;
    sleep(seconds);
    const int64_t cpu = get_time_us(CLOCK_PROCESS_CPUTIME_ID) - start_cpu_us;
    printf("{\"operations\":1,\"seconds\":%u,\"cpu\":%f,\"memory\":%zu}\n", seconds,
           (double)cpu / 1e6, get_heap_bytes() - before);
}
