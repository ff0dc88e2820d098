/* Strings for tests. The caller frees each result. Thread-safe. */
#ifndef TEST_SUPPORT_TEXT_H
#define TEST_SUPPORT_TEXT_H

/* Formats as printf() does. */
char *test_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/*
 * Returns `prefix`, an underscore and 16 random hexadecimal digits that do not depend on the seed.
 * Suitable as the name of a table, a namespace or a key.
 */
char *test_make_unique_name(const char *prefix);

#endif
