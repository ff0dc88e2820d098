/* Repeatable random input for property tests. */
#ifndef TEST_SUPPORT_RANDOM_H
#define TEST_SUPPORT_RANDOM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A generator, for one thread at a time. */
struct test_random {
    uint64_t state;
};

/* Returns HBREST_TEST_SEED if it is set, otherwise a random seed. main() prints it. */
uint64_t test_get_seed(void);

/* Returns a random number that does not depend on the seed. */
uint64_t test_get_entropy(void);

/*
 * Returns a generator that depends only on the seed and `stream`, such as a loop or thread index.
 */
struct test_random test_random_create(uint64_t stream);

uint64_t test_random_next(struct test_random *random);

/* Returns a number from 0 to `bound` - 1. `bound` must be at least 1. */
size_t test_random_below(struct test_random *random, size_t bound);

/* Returns true with probability 1 / `n`. */
bool test_random_one_in(struct test_random *random, size_t n);

/* Fills `bytes` with uniformly distributed values. */
void test_random_bytes(struct test_random *random, void *bytes, size_t size);

/* Fills `bytes`; about half are bytes that are special in a URL, JSON, a glob or UTF-8. */
void test_random_edge_case_bytes(struct test_random *random, void *bytes, size_t size);

#endif
