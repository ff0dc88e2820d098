/* Runs scripts/hbase, or sends its admin commands to the control port. */
#include "hbase.h"

#include "files.h"
#include "net.h"
#include "require.h"
#include "text.h"

#include <fcntl.h>
#include <stdbool.h>
#include <sys/file.h>
#include <unistd.h>
#include <wordexp.h>

/* Prevents hbase_stop() from stopping a shared instance after a failed start. */
static bool started;

static const char *get_instance_directory(void)
{
    const char *directory = getenv("HBREST_HBASE_DIR");
    TEST_REQUIRE(directory, "HBREST_HBASE_DIR is not set");
    return directory;
}

static uint16_t read_control_port(void)
{
    static const char prefix[] = "\nhbrest.control.port=";
    char *path = test_format("%s/properties", get_instance_directory());
    char *properties = test_file_read(path, NULL);
    const char *line = strstr(properties, prefix);
    TEST_REQUIRE(line, "%s does not set hbrest.control.port", path);
    const uint16_t port = (uint16_t)strtoul(line + sizeof prefix - 1, NULL, 10);
    free(properties);
    free(path);
    return port;
}

/*
 * Does what `scripts/hbase admin` does, without starting a process. The request is one line of
 * tab-separated arguments. The response is a status line, then the output until the socket closes.
 */
static char *run_admin_command(const char *const *arguments)
{
    const int fd = test_connect(read_control_port());
    TEST_REQUIRE(fd >= 0, "admin %s: HBase is not running", arguments[0]);
    for (size_t i = 0; arguments[i]; i++)
        TEST_REQUIRE_OS(dprintf(fd, "%s%c", arguments[i], arguments[i + 1] ? '\t' : '\n') > 0);

    FILE *stream = fdopen(fd, "r");
    TEST_REQUIRE_OS(stream);
    size_t size = 0;
    char *response = test_stream_read(stream, &size);
    fclose(stream);
    TEST_REQUIRE(strncmp(response, "ok\n", 3) == 0, "admin %s failed: %.500s", arguments[0],
                 response);
    if (size > 3 && response[size - 1] == '\n')
        response[--size] = '\0';
    return memmove(response, response + 3, size - 2);
}

char *hbase_run_script(const char *const *arguments)
{
    if (strcmp(arguments[0], "admin") == 0)
        return run_admin_command(arguments + 1);
    char *script = test_get_source_path("scripts/hbase");
    const char **argv = test_args_join(TEST_ARGS(script), arguments);
    char *output = test_run_ok(argv);
    free((void *)argv);
    free(script);
    return output;
}

void hbase_run_script_quiet(const char *const *arguments)
{
    free(hbase_run_script(arguments));
}

static uint64_t run_for_number(const char *const *arguments)
{
    char *output = hbase_run_script(arguments);
    const uint64_t number = strtoull(output, NULL, 10);
    free(output);
    return number;
}

uint64_t hbase_count_raw_cells(const char *table, const char *prefix)
{
    return run_for_number(TEST_ARGS("admin", "raw-count", table, prefix));
}

uint64_t hbase_get_file_bytes(const char *table)
{
    return run_for_number(TEST_ARGS("admin", "file-bytes", table));
}

/* `line` is `export NAME=VALUE`, quoted for a shell. */
static void apply_export(const char *line)
{
    wordexp_t tokens;
    TEST_REQUIRE(wordexp(line, &tokens, WRDE_NOCMD) == 0 && tokens.we_wordc == 2,
                 "scripts/hbase start printed: %s", line);
    char *value = tokens.we_wordv[1];
    const char *name = strsep(&value, "=");
    TEST_REQUIRE_OS(value && setenv(name, value, 1) == 0);
    wordfree(&tokens);
}

void hbase_start(const char *const *options)
{
    char *owner = test_format("%d", (int)getpid());
    const char **arguments = test_args_join(TEST_ARGS("start", "--owner", owner), options);
    char *exports = hbase_run_script(arguments);
    for (char *remaining = exports; remaining;)
        apply_export(strsep(&remaining, "\n"));
    started = true;
    free(exports);
    free((void *)arguments);
    free(owner);
}

void hbase_stop(void)
{
    TEST_REQUIRE(started, "hbase_stop() without hbase_start()");
    started = false;
    HBASE_RUN("stop");
    unsetenv("HBREST_URL");
    unsetenv("HBREST_HBASE_DIR");
}

int hbase_lock_table_name(const char *table)
{
    char *path = test_format("%s/%s.claim", get_instance_directory(), table);
    const int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    TEST_REQUIRE_OS(fd >= 0 && flock(fd, LOCK_EX) == 0);
    free(path);
    return fd;
}
