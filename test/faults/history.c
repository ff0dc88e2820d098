#include "history.h"

#include "handles.h"
#include "support/require.h"
#include "support/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>

#define NS_PER_MS INT64_C(1000000)

struct history *history_new(const char *strict_table, const char *plain_table)
{
    struct history *history = mmap(NULL, sizeof *history, PROT_READ | PROT_WRITE,
                                   MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    TEST_REQUIRE_OS(history != MAP_FAILED);
    char *prefix = test_make_unique_name("key");
    history->strict_table = strict_table;
    history->plain_table = plain_table;
    snprintf(history->key_prefix, sizeof history->key_prefix, "%s", prefix);
    free(prefix);
    return history;
}

void history_free(struct history *history)
{
    munmap(history, sizeof *history);
}

struct operation *history_add(struct history *history)
{
    const unsigned index = history->count++;
    TEST_REQUIRE(index < MAX_OPERATIONS, "the history is full");
    return &history->operations[index];
}

/* Two of every four consecutive keys are in the strict table, in alternating positions. */
static bool is_strict(unsigned key)
{
    return (key + key / 4) % 2 == 0;
}

static const char *get_table(const struct history *history, const struct operation *operation)
{
    return is_strict(operation->key) ? history->strict_table : history->plain_table;
}

static int64_t get_time_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 * NS_PER_MS + time.tv_nsec;
}

static void record_reply(hbr_reply *reply, void *arg)
{
    struct operation *operation = arg;
    operation->end = get_time_ns();
    const hbr_status status = hbr_reply_status(reply);
    if (status == HBR_OK || hbr_reply_cause(reply) == HBR_CAUSE_COMMAND)
        operation->outcome = COMPLETED;
    else
        operation->outcome = status == HBR_UNKNOWN ? UNKNOWN : FAILED;
    /* No injected fault is permanent, and a read cannot have an unknown outcome. */
    TEST_REQUIRE(operation->outcome == COMPLETED || status == HBR_NOT_APPLIED ||
                     (status == HBR_UNKNOWN && verb_writes(operation->command.verb)),
                 "verb %d: %s", operation->command.verb, hbr_reply_text(reply));
    char *text = format_reply(reply);
    snprintf(operation->reply, TEXT_SIZE, "%s", text);
    free(text);
}

/*
 * Formats the command into `text` and records its start. Returns a batch for a transaction, or
 * NULL.
 */
static hbr_batch *start_operation(const struct history *history, struct operation *operation,
                                  char *text)
{
    char key[sizeof history->key_prefix + 12];
    snprintf(key, sizeof key, "%s:%u", history->key_prefix, operation->key);
    format_command(text, &operation->command, key);
    hbr_batch *batch =
        strchr(text, ';') ? hbr_batch_new(get_table(history, operation), HBR_BATCH_ATOMIC) : NULL;
    for (char *remaining = text; batch && remaining;)
        hbr_batch_add(batch, strsep(&remaining, ";"));
    operation->start = get_time_ns();
    return batch;
}

void history_run(struct history *history, hbr_cache *cache, struct operation *operation)
{
    char text[TEXT_SIZE];
    hbr_batch *batch = start_operation(history, operation, text);
    record_reply(batch ? hbr_cache_run(cache, batch)
                       : hbr_cache_command(cache, get_table(history, operation), text),
                 operation);
    hbr_batch_free(batch);
    history->completed_count += operation->outcome == COMPLETED;
}

void history_run_pipeline(struct history *history, hbr_cache *cache, struct operation **operations,
                          size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char text[TEXT_SIZE];
        struct operation *operation = operations[i];
        operation->follows = i ? operations[i - 1] : NULL;
        hbr_batch *batch = start_operation(history, operation, text);
        const hbr_status status =
            batch ? hbr_cache_submit_batch(cache, batch, record_reply, operation)
                  : hbr_cache_submit(cache, get_table(history, operation), record_reply, operation,
                                     text);
        TEST_REQUIRE(status == HBR_OK, "%s was not accepted", text);
        hbr_batch_free(batch);
    }
    for (size_t completed = 0; completed < count;)
        completed += hbr_cache_dispatch(cache, -1);
    for (size_t i = 0; i < count; i++)
        history->completed_count += operations[i]->outcome == COMPLETED;
}

static void print_key_history(struct operation *const *operations, size_t count,
                              const struct operation *violation)
{
    static const char *const outcomes[] = {"", "failed: ", "unknown: "};
    printf("The history of a key in the %s table, in microseconds. No order explains the line with "
           "an arrow.\n",
           is_strict(violation->key) ? "strict" : "plain");
    for (size_t i = 0; i < count; i++) {
        const struct operation *operation = operations[i];
        char text[TEXT_SIZE];
        format_command(text, &operation->command, "key");
        if (operation->start <= violation->end)
            printf("%s %9" PRId64 " %9" PRId64 "  %-36s %s%s\n",
                   operation == violation ? "->" : "  ",
                   (operation->start - violation->start) / 1000,
                   (operation->end - violation->start) / 1000, text, outcomes[operation->outcome],
                   operation->reply);
    }
}

static void count_operation(struct counters *counters, const struct operation *operation)
{
    const bool writes = verb_writes(operation->command.verb);
    counters->operations++;
    counters->writes += writes;
    counters->unknown += operation->outcome == UNKNOWN;
    *(writes ? &counters->failed_writes : &counters->failed_reads) += operation->outcome == FAILED;
}

static void check_key(struct report *report, struct operation *const *operations, size_t count)
{
    const struct operation *const *constant = (const struct operation *const *)operations;
    struct counters *counters = is_strict(operations[0]->key) ? &report->strict : &report->plain;
    for (size_t i = 0; i < count; i++)
        count_operation(counters, operations[i]);
    counters->keys++;
    const struct operation *violation = find_violation(constant, count);
    if (violation && !report->strict.violations && !report->plain.violations)
        print_key_history(operations, count, violation);
    counters->violations += violation != NULL;
}

static int compare_keys(const void *a, const void *b)
{
    const struct operation *first = *(struct operation *const *)a;
    const struct operation *second = *(struct operation *const *)b;
    if (first->key != second->key)
        return first->key < second->key ? -1 : 1;
    return (first > second) - (first < second);
}

static void print_counters(const char *name, const struct counters *counters)
{
    printf("%s: %u operations on %u keys; %u writes, %u unknown, %u not applied; %u failed reads; "
           "%u keys with a violation\n",
           name, counters->operations, counters->keys, counters->writes, counters->unknown,
           counters->failed_writes, counters->failed_reads, counters->violations);
}

struct report history_check(struct history *history)
{
    const size_t count = history->count;
    struct operation **sorted = (struct operation **)calloc(count, sizeof *sorted);
    TEST_REQUIRE_OS(sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = &history->operations[i];
    qsort((void *)sorted, count, sizeof *sorted, compare_keys);
    struct report report = {0};
    for (size_t first = 0, next = 0; first < count; first = next) {
        while (next < count && sorted[next]->key == sorted[first]->key)
            next++;
        check_key(&report, sorted + first, next - first);
    }
    free((void *)sorted);
    print_counters("strict", &report.strict);
    print_counters("plain", &report.plain);
    return report;
}
