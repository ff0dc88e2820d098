/* Paths and files for tests. The caller frees each returned string. Thread-safe. */
#ifndef TEST_SUPPORT_FILES_H
#define TEST_SUPPORT_FILES_H

#include <stddef.h>
#include <stdio.h>

/* Return the absolute path of `relative` in the source tree and in the build tree. */
char *test_get_source_path(const char *relative);
char *test_get_build_path(const char *relative);

/* Creates an empty directory under TMPDIR and returns its path. */
char *test_directory_create(void);

/* Deletes the directory recursively, and frees `path`. */
void test_directory_remove(char *path);

/* Creates or replaces a file. */
void test_file_write(const char *path, const void *bytes, size_t size);

/* Returns the file's contents, NUL-terminated. `size` may be NULL. */
char *test_file_read(const char *path, size_t *size);

/* Like test_file_read(), for the remaining bytes of `file`, which stays open. */
char *test_stream_read(FILE *file, size_t *size);

#endif
