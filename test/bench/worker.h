/* The benchmark worker for this library. It uses only the public API and checks each reply. */
#ifndef TEST_BENCH_WORKER_H
#define TEST_BENCH_WORKER_H

#include <hbrest/hbrest.h>

enum {
    /* A key is its prefix and a number of this many digits. Its value starts with them. */
    KEY_DIGITS = 8
};

/* One measurement, from the command line. */
typedef struct bench_plan {
    const char *url, *table, *mode, *prefix, *expect;
    long concurrency, key_count, field_count, value_size;
    long call_count; /* Calls to make, on sequential keys; 0 for no limit and random keys. */
    double seconds;
    const char *background_command; /* A command that another thread repeats, or NULL. */
    hbr_options *options;
    /* A cache command or, after @, a call of the client. {k}, {v} and {f} are placeholders. */
    char *const *argv;
    size_t argc;

    hbr_cache *cache;
    hbr_client *client;
} bench_plan;

/* One caller: a thread, or one slot of the asynchronous window. */
typedef struct bench_caller {
    const bench_plan *plan;
    hbr_bytes *argv;
    char **buffers; /* The writable storage of `argv`. */
    uint64_t random_state;
    int64_t start_us;
    struct bench_caller *next_rejected;
} bench_caller;

/* Makes the call in `caller->argv`. `run` blocks; `submit` completes in handle_call_completion. */
typedef struct bench_interface {
    void (*run)(bench_caller *caller);
    bool (*submit)(bench_caller *caller); /* False if the handle has too many pending calls. */
    void (*dispatch)(const bench_plan *plan);
} bench_interface;

extern const bench_interface cache_interface, client_interface;

/* Records the latency of the asynchronous call of `caller` and submits its next one. */
void handle_call_completion(bench_caller *caller);

/* Each runs `plan` and prints the result as one line of JSON. */
void measure_calls(const bench_plan *plan, const bench_interface *calls);
void measure_scans(const bench_plan *plan);
void measure_idle_usage(const bench_plan *plan);

/* Exits unless `value` has the size in `plan` and starts with the digits of `key`. */
void check_value(const bench_plan *plan, hbr_bytes key, hbr_bytes value);

_Noreturn void exit_with_error(const char *context, const char *detail);

#endif
