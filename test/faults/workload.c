#include "workload.h"

#include "handles.h"
#include "support/clock.h"
#include "support/gateway.h"
#include "support/hbase.h"
#include "support/random.h"
#include "support/require.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PROCESS_COUNT = 5,
    ACTIVE_KEY_COUNT = 5,
    OPERATIONS_PER_KEY = 120,
    MAX_PIPELINE_LENGTH = 3,
    VERB_CHOICE_COUNT = 12,
    THROTTLE_DELAY_MS = 50,
    PROGRESS_TIMEOUT_MS = 300 * 1000
};

/* In memory that the processes share. */
struct workload {
    struct history *history;
    char urls[128];
    atomic_bool started, stopped, throttled;
    pid_t processes[PROCESS_COUNT];
};

struct worker {
    struct history *history;
    struct test_random random;
    char last_tokens[ACTIVE_KEY_COUNT][TOKEN_SIZE]; /* the token in each key's last reply */
};

/* A string, a counter, a hash, a key that changes its type, and one that expires. */
static const enum verb verb_choices[ACTIVE_KEY_COUNT][VERB_CHOICE_COUNT] = {
    {GET, GET, GET, GET, SET, SET, SETNX, SET_IFEQ, GETSET, GETDEL, APPEND, APPEND},
    {GET, GET, GET, INCR, INCR, INCR, INCR, INCR, INCR, INCR, INCR, GETDEL},
    {HGET, HGETALL, HGETALL, HGETALL, HLEN, HSET, HSET, HSETNX, HDEL, HINCRBY, REPLACE, DEL},
    {GET, GET, HGETALL, HGETALL, SET, SET, APPEND, HSET, HSETNX, HDEL, REPLACE, DEL},
    {GET, GET, GET, GET, GET, PSETEX, PSETEX, PEXPIRE, PEXPIRE, PEXPIRE, PEXPIRE, APPEND},
};

static struct operation *generate_operation(struct worker *worker, unsigned key)
{
    struct operation *operation = history_add(worker->history);
    struct command *command = &operation->command;
    operation->key = key;
    command->verb =
        verb_choices[key % ACTIVE_KEY_COUNT][test_random_below(&worker->random, VERB_CHOICE_COUNT)];
    if (verb_takes_field(command->verb))
        command->field = (unsigned)test_random_below(&worker->random, FIELD_COUNT - 1);
    if (verb_takes_token(command->verb))
        snprintf(command->token, TOKEN_SIZE, "v%06x",
                 (unsigned)(operation - worker->history->operations));
    if (command->verb == SET_IFEQ)
        memcpy(command->expected, worker->last_tokens[key % ACTIVE_KEY_COUNT], TOKEN_SIZE);
    return operation;
}

static void run_iteration(struct worker *worker, hbr_cache *cache)
{
    struct test_random *random = &worker->random;
    const unsigned generation = worker->history->count / (ACTIVE_KEY_COUNT * OPERATIONS_PER_KEY);
    const unsigned key =
        generation * ACTIVE_KEY_COUNT + (unsigned)test_random_below(random, ACTIVE_KEY_COUNT);
    const size_t count = test_random_one_in(random, 4) ? MAX_PIPELINE_LENGTH : 1;
    struct operation *operations[MAX_PIPELINE_LENGTH];
    for (size_t i = 0; i < count; i++)
        operations[i] = generate_operation(worker, key);
    if (count == 1)
        history_run(worker->history, cache, operations[0]);
    else
        history_run_pipeline(worker->history, cache, operations, count);

    const struct operation *last = operations[count - 1];
    if (last->reply[0] == 'v' && strlen(last->reply) < TOKEN_SIZE)
        memcpy(worker->last_tokens[key % ACTIVE_KEY_COUNT], last->reply, TOKEN_SIZE);
    test_sleep_ms(last->outcome == COMPLETED ? (unsigned)test_random_below(random, 3) : 50);
}

static _Noreturn void run_worker(struct workload *workload, unsigned index,
                                 const char *const *settings)
{
    struct worker worker = {
        workload->history, test_random_create(index), {"-", "-", "-", "-", "-"}};
    while (!workload->started)
        test_sleep_ms(10);
    hbr_cache *cache = open_cache(workload->urls, settings);
    while (!workload->stopped) {
        run_iteration(&worker, cache);
        if (workload->throttled)
            test_sleep_ms(THROTTLE_DELAY_MS);
    }
    hbr_cache_close(cache);
    exit(EXIT_SUCCESS);
}

struct workload *workload_new(const char *strict_table, const char *plain_table,
                              const char *const *settings)
{
    struct workload *workload =
        mmap(NULL, sizeof *workload, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    TEST_REQUIRE_OS(workload != MAP_FAILED);
    workload->history = history_new(strict_table, plain_table);
    for (unsigned i = 0; i < PROCESS_COUNT; i++) {
        const pid_t child = fork();
        TEST_REQUIRE_OS(child >= 0);
        if (child == 0)
            run_worker(workload, i, settings);
        workload->processes[i] = child;
    }
    return workload;
}

void workload_start(struct workload *workload, const char *urls)
{
    snprintf(workload->urls, sizeof workload->urls, "%s", urls);
    workload->started = true;
}

/* At full speed the clients would compete with the starting JVM for the CPU. */
void workload_restart_server(struct workload *workload, const char *name)
{
    workload->throttled = true;
    HBASE_RUN("restart", name);
    workload->throttled = false;
}

void workload_wait(const struct workload *workload, unsigned operation_count)
{
    const unsigned target = workload->history->completed_count + operation_count;
    int64_t last_progress_ms = test_get_time_ms();
    for (unsigned previous = 0, current; (current = workload->history->completed_count) < target;
         previous = current) {
        if (current != previous)
            last_progress_ms = test_get_time_ms();
        TEST_REQUIRE(test_get_time_ms() - last_progress_ms < PROGRESS_TIMEOUT_MS,
                     "the clients do not recover");
        for (unsigned i = 0; i < PROCESS_COUNT; i++)
            TEST_REQUIRE(waitpid(workload->processes[i], NULL, WNOHANG) == 0,
                         "a client has exited: see its output");
        test_sleep_ms(10);
    }
}

/* Detects a write that HBase lost after its key became inactive. */
static void read_every_key(struct history *history)
{
    const unsigned key_count =
        (history->count / (ACTIVE_KEY_COUNT * OPERATIONS_PER_KEY) + 1) * ACTIVE_KEY_COUNT;
    hbr_cache *cache = open_cache(test_get_gateway_url(), NULL);
    for (unsigned i = 0; i < 2 * key_count; i++) {
        /* The gateway has just recovered from outages, so a read may need a retry. */
        for (unsigned attempt = 1;; attempt++) {
            struct operation *operation = history_add(history);
            *operation = (struct operation){.command.verb = i % 2 ? GET : HGETALL, .key = i / 2};
            history_run(history, cache, operation);
            if (operation->outcome == COMPLETED)
                break;
            printf("the last read of key %u failed: %s\n", i / 2, operation->reply);
            TEST_REQUIRE(attempt < 3, "%s", operation->reply);
        }
    }
    hbr_cache_close(cache);
}

struct report workload_finish(struct workload *workload)
{
    workload->stopped = true;
    for (unsigned i = 0; i < PROCESS_COUNT; i++)
        TEST_REQUIRE(test_wait(workload->processes[i]) == 0, "a client has failed: see its output");
    read_every_key(workload->history);
    const struct report report = history_check(workload->history);
    history_free(workload->history);
    munmap(workload, sizeof *workload);
    return report;
}
