/* A seeded generator (SplitMix64). */
#include "random.h"

#include "require.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/random.h>

static uint64_t seed;

uint64_t test_get_entropy(void)
{
    uint64_t value = 0;
    TEST_REQUIRE_OS(getentropy(&value, sizeof value) == 0);
    return value;
}

static void choose_seed(void)
{
    const char *text = getenv("HBREST_TEST_SEED");
    if (!text) {
        seed = test_get_entropy() % 1000000000;
        return;
    }
    char *end = NULL;
    seed = strtoull(text, &end, 10);
    if (end == text || *end) {
        fprintf(stderr, "HBREST_TEST_SEED must be a number, not '%s'\n", text);
        exit(EXIT_FAILURE);
    }
}

uint64_t test_get_seed(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_seed);
    return seed;
}

struct test_random test_random_create(uint64_t stream)
{
    struct test_random mixer = {test_get_seed()};
    mixer.state = test_random_next(&mixer) ^ stream;
    return (struct test_random){test_random_next(&mixer)};
}

uint64_t test_random_next(struct test_random *random)
{
    random->state += UINT64_C(0x9e3779b97f4a7c15);
    uint64_t value = random->state;
    value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
    return value ^ (value >> 31);
}

size_t test_random_below(struct test_random *random, size_t bound)
{
    return (size_t)(test_random_next(random) % bound);
}

bool test_random_one_in(struct test_random *random, size_t n)
{
    return test_random_below(random, n) == 0;
}

void test_random_bytes(struct test_random *random, void *bytes, size_t size)
{
    for (size_t offset = 0; offset < size; offset += sizeof(uint64_t)) {
        const uint64_t value = test_random_next(random);
        const size_t remaining = size - offset;
        memcpy((char *)bytes + offset, &value, remaining < sizeof value ? remaining : sizeof value);
    }
}

void test_random_edge_case_bytes(struct test_random *random, void *bytes, size_t size)
{
    /* The terminating NUL is one of them. */
    static const char special_bytes[] = "/\\%+*?,;:.&=#'\"[]{}()^-_ \t\r\n\x7f\x80\xc3\xee\xff";
    test_random_bytes(random, bytes, size);
    for (size_t offset = 0; offset < size; offset++)
        if (test_random_one_in(random, 2))
            ((char *)bytes)[offset] =
                special_bytes[test_random_below(random, sizeof special_bytes)];
}
