/*
 * The heap size and descriptor count of long-lived handles stay constant through calls and faults.
 */
#include "chaos.h"
#include "handles.h"
#include "mix.h"

#include "support/cache_table.h"
#include "support/clock.h"
#include "support/gateway.h"
#include "support/heap.h"
#include "support/main.h"
#include "support/net.h"
#include "support/require.h"
#include "support/text.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum {
    /* The first of the phases warms up. */
    PHASE_COUNT = 4,
    SAMPLE_COUNT = 15,
    STALL_MS = 3200,
    /* The permitted variation, which the connection pools cause. */
    HEAP_TOLERANCE_BYTES = 256 * 1024,
    DESCRIPTOR_TOLERANCE = 4
};

struct usage {
    size_t heap, descriptors;
};

static size_t count_open_descriptors(void)
{
    DIR *directory = opendir("/proc/self/fd");
    TEST_REQUIRE_OS(directory);
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(directory));)
        count += entry->d_name[0] != '.';
    closedir(directory);
    return count;
}

static int compare_sizes(const void *a, const void *b)
{
    return (*(const size_t *)a > *(const size_t *)b) - (*(const size_t *)a < *(const size_t *)b);
}

static size_t get_median(size_t samples[SAMPLE_COUNT])
{
    qsort(samples, SAMPLE_COUNT, sizeof *samples, compare_sizes);
    return samples[SAMPLE_COUNT / 2];
}

static struct usage run_phase(struct mix *mix, int64_t duration_ms)
{
    size_t heap[SAMPLE_COUNT], descriptors[SAMPLE_COUNT];
    const int64_t start = test_get_time_ms();
    for (unsigned i = 0; i < SAMPLE_COUNT; i++) {
        const unsigned completed_count = mix->completed_count;
        do {
            mix_run_step(mix);
            test_sleep_ms(5);
        } while (mix->completed_count == completed_count ||
                 test_get_time_ms() - start < duration_ms * (i + 1) / SAMPLE_COUNT);
        heap[i] = test_get_heap_bytes();
        descriptors[i] = count_open_descriptors();
    }
    const struct usage usage = {get_median(heap), get_median(descriptors)};
    printf("%u calls, %u completed: %zu KiB of heap, %zu descriptors\n", mix->call_count,
           mix->completed_count, usage.heap / 1024, usage.descriptors);
    return usage;
}

/* In a process of its own, so that only the library is measured. */
static pid_t start_proxy(uint16_t port)
{
    const pid_t child = fork();
    TEST_REQUIRE_OS(child >= 0);
    if (child == 0) {
        struct chaos chaos = {.one_in = 12, .stall_ms = STALL_MS};
        fault_server_start_on(port, test_get_gateway_url(), inject_random_fault, &chaos);
        for (;;)
            pause();
    }
    test_wait_for_port(port, child);
    return child;
}

static unsigned get_duration_seconds(void)
{
    return get_run_size("HBREST_TEST_SECONDS", 4);
}

START_TEST(test_heap_and_descriptors_do_not_grow)
{
    const int64_t phase_ms = get_duration_seconds() * 1000 / PHASE_COUNT;
    const uint16_t port = test_find_free_port();
    const pid_t proxy = start_proxy(port);
    char *url = test_format("http://127.0.0.1:%d", port);
    char *cache_table = test_create_cache_table("soak", TEST_PLAIN);
    char *row_table = test_create_table("soak", "f", 1);
    const size_t descriptors = count_open_descriptors();
    struct mix mix = {url, cache_table, row_table,
                      TEST_ARGS("timeout", "3", "max_connections", "2", "sweep_interval", "1",
                                "sweep_grace", "2"),
                      .random = test_random_create(0)};
    mix_open(&mix);
    struct usage usage[PHASE_COUNT];
    for (unsigned i = 0; i < PHASE_COUNT; i++)
        usage[i] = run_phase(&mix, phase_ms);
    mix_close(&mix);

    ck_assert_uint_le(usage[PHASE_COUNT - 1].heap, usage[1].heap + HEAP_TOLERANCE_BYTES);
    ck_assert_uint_le(usage[PHASE_COUNT - 1].descriptors,
                      usage[1].descriptors + DESCRIPTOR_TOLERANCE);
    ck_assert_uint_eq(count_open_descriptors(), descriptors);
    test_kill(proxy, SIGKILL);
    free(row_table);
    free(cache_table);
    free(url);
}
END_TEST

Suite *test_suite(void)
{
    TCase *soak = tcase_create("soak");
    tcase_set_timeout(soak, get_duration_seconds() + 600);
    tcase_add_test(soak, test_heap_and_descriptors_do_not_grow);
    Suite *suite = suite_create("soak");
    suite_add_tcase(suite, soak);
    return suite;
}
