/* Creates cache tables of each profile without libhbrest. Thread-safe. */
#ifndef TEST_SUPPORT_CACHE_TABLE_H
#define TEST_SUPPORT_CACHE_TABLE_H

enum test_profile {
    TEST_PLAIN,
    TEST_STRICT,
    TEST_NO_TIMESTAMPS, /* MUTABILITY=MUTABLE_LATEST, which scripts/hbase enforces */
    TEST_THREE_VERSIONS,
    TEST_PROFILES
};

/*
 * Creates a cache table with the data family d, and returns its name, which starts with `prefix`
 * and is unique. The caller frees it.
 */
char *test_create_cache_table(const char *prefix, enum test_profile profile);

#endif
