/* Paths, scratch directories and whole files. */
#include "files.h"

#include "require.h"
#include "text.h"

#include <ftw.h>
#include <stdio.h>

char *test_get_source_path(const char *relative)
{
    return test_format("%s/%s", TEST_SOURCE_DIR, relative);
}

char *test_get_build_path(const char *relative)
{
    return test_format("%s/%s", TEST_BUILD_DIR, relative);
}

char *test_directory_create(void)
{
    const char *parent = getenv("TMPDIR");
    char *path = test_format("%s/hbrest-test.XXXXXX", parent ? parent : "/tmp");
    TEST_REQUIRE_OS(mkdtemp(path));
    return path;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
    (void)status;
    (void)type;
    (void)position;
    return remove(path);
}

void test_directory_remove(char *path)
{
    TEST_REQUIRE_OS(nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0);
    free(path);
}

static FILE *open_file(const char *path, const char *mode)
{
    FILE *file = fopen(path, mode);
    TEST_REQUIRE(file, "%s: %s", path, strerror(errno));
    return file;
}

void test_file_write(const char *path, const void *bytes, size_t size)
{
    FILE *file = open_file(path, "we");
    TEST_REQUIRE_OS(size == 0 || fwrite(bytes, size, 1, file) == 1);
    TEST_REQUIRE_OS(fclose(file) == 0);
}

char *test_stream_read(FILE *file, size_t *size)
{
    char *bytes = NULL;
    size_t total = 0;
    FILE *copy = open_memstream(&bytes, &total);
    TEST_REQUIRE_OS(copy);
    while (!feof(file)) {
        char block[BUFSIZ];
        const size_t count = fread(block, 1, sizeof block, file);
        TEST_REQUIRE_OS(!ferror(file) && fwrite(block, 1, count, copy) == count);
    }
    TEST_REQUIRE_OS(fclose(copy) == 0);
    if (size)
        *size = total;
    return bytes;
}

char *test_file_read(const char *path, size_t *size)
{
    FILE *file = open_file(path, "re");
    char *bytes = test_stream_read(file, size);
    fclose(file);
    return bytes;
}
