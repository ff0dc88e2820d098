/* Child processes and their output. */
#include "process.h"

#include "files.h"
#include "require.h"
#include "text.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void exec_child(const char *const *argv, const int streams[3])
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int target = 0; target < 3; target++)
        if (streams[target] >= 0)
            dup2(streams[target], target);

    /* execvp() changes nothing, but its prototype predates const. */
    const union {
        const char *const *constant;
        char *const *writable;
    } arguments = {argv};
    execvp(argv[0], arguments.writable);
    perror(argv[0]);
    _exit(127);
}

pid_t test_spawn(const char *const *argv, int in, int out, int err)
{
    const pid_t child = fork();
    TEST_REQUIRE_OS(child >= 0);
    if (child == 0)
        exec_child(argv, (const int[]){in, out, err});
    return child;
}

int test_wait(pid_t child)
{
    int status = 0;
    while (waitpid(child, &status, 0) < 0)
        TEST_REQUIRE_OS(errno == EINTR);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int test_kill(pid_t child, int signal_number)
{
    TEST_REQUIRE(child > 0, "%d is not a child's id", (int)child);
    TEST_REQUIRE_OS(kill(child, signal_number) == 0);
    return test_wait(child);
}

static int create_stream(void)
{
    const int fd = memfd_create("stream", MFD_CLOEXEC);
    TEST_REQUIRE_OS(fd >= 0);
    return fd;
}

static char *read_and_close_stream(int fd, size_t *size)
{
    char *path = test_format("/proc/self/fd/%d", fd);
    char *bytes = test_file_read(path, size);
    free(path);
    close(fd);
    return bytes;
}

struct test_output test_run(const char *const *argv, const void *input, size_t size)
{
    const int in = create_stream();
    const int out = create_stream();
    const int err = create_stream();
    TEST_REQUIRE_OS(size == 0 || pwrite(in, input, size, 0) == (ssize_t)size);

    struct test_output output = {.status = test_wait(test_spawn(argv, in, out, err))};
    close(in);
    output.out = read_and_close_stream(out, &output.out_size);
    output.err = read_and_close_stream(err, &output.err_size);
    return output;
}

void test_output_free(struct test_output *output)
{
    free(output->out);
    free(output->err);
    *output = (struct test_output){0};
}

char *test_run_ok(const char *const *argv)
{
    const struct test_output output = test_run(argv, NULL, 0);
    if (output.status != 0)
        fputs(output.err, stderr); /* in full: Check limits a message's size */
    TEST_REQUIRE(output.status == 0, "%s exited with %d: %.500s", argv[0], output.status,
                 output.err);
    free(output.err);
    if (output.out_size > 0 && output.out[output.out_size - 1] == '\n')
        output.out[output.out_size - 1] = '\0';
    return output.out;
}

static size_t count_arguments(const char *const *arguments)
{
    size_t count = 0;
    while (arguments && arguments[count])
        count++;
    return count;
}

const char **test_args_join(const char *const *first, const char *const *second)
{
    const size_t first_count = count_arguments(first);
    const size_t total = first_count + count_arguments(second);
    const char **arguments = (const char **)calloc(total + 1, sizeof *arguments);
    TEST_REQUIRE_OS(arguments);
    for (size_t i = 0; i < total; i++)
        arguments[i] = i < first_count ? first[i] : second[i - first_count];
    return arguments;
}
