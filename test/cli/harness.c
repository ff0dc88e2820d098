/* Runs the hbrest program of the build tree. */
#include "harness.h"

#include "support/files.h"
#include "support/require.h"

#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <unistd.h>

enum {
    READ_TIMEOUT_MS = 60000
};

const char *hbrest_get_path(void)
{
    static char *path;
    if (!path)
        path = test_get_build_path("cli/hbrest");
    return path;
}

struct test_output hbrest_run(const char *const *args, const void *input, size_t size)
{
    const char **argv = test_args_join(TEST_ARGS(hbrest_get_path()), args);
    const struct test_output output = test_run(argv, input, size);
    free((void *)argv);
    return output;
}

void assert_output(struct test_output output, struct expected expected, const char *description)
{
    const char *out = expected.out ? expected.out : output.out;
    TEST_REQUIRE(output.status == expected.status && strcmp(output.out, out) == 0 &&
                     (expected.err ? strstr(output.err, expected.err) != NULL : !output.err_size),
                 "%.200s: expected status %d, '%.600s' and '%s'; got %d, '%.600s' and '%.900s'",
                 description, expected.status, out, expected.err ? expected.err : "", output.status,
                 output.out, output.err);
    test_output_free(&output);
}

void assert_hbrest_output(const char *const *args, const char *input, struct expected expected)
{
    assert_output(hbrest_run(args, input, strlen(input)), expected, *input ? input : args[0]);
}

void assert_script_output(const char *script, struct expected expected)
{
    assert_output(
        test_run(TEST_ARGS("bash", "-o", "pipefail", "-c", script, hbrest_get_path()), NULL, 0),
        expected, script);
}

/* A test that runs in the background inherits an ignored SIGINT, and would pass that on. */
static pid_t spawn_program(const char *const *prefix, const char *const *args, int in, int out)
{
    (void)signal(SIGINT, SIG_DFL);
    const char **argv = test_args_join(prefix, args);
    const pid_t pid = test_spawn(argv, in, out, out);
    free((void *)argv);
    return pid;
}

struct peer peer_start(const char *const *args)
{
    int in[2];
    int out[2];
    TEST_REQUIRE_OS(pipe2(in, O_CLOEXEC) == 0 && pipe2(out, O_CLOEXEC) == 0);
    const struct peer peer = {spawn_program(TEST_ARGS(hbrest_get_path()), args, in[0], out[1]),
                              in[1], out[0]};
    close(in[0]);
    close(out[1]);
    return peer;
}

struct peer peer_start_terminal(const char *const *args)
{
    int master = -1;
    int slave = -1;
    const struct winsize size = {.ws_row = 24, .ws_col = 100};
    TEST_REQUIRE_OS(openpty(&master, &slave, NULL, NULL, &size) == 0);
    const pid_t pid =
        spawn_program(TEST_ARGS("setsid", "--ctty", hbrest_get_path()), args, slave, slave);
    close(slave);
    return (struct peer){pid, master, dup(master)};
}

void peer_send(const struct peer *peer, const char *text)
{
    TEST_REQUIRE_OS(write(peer->to, text, strlen(text)) == (ssize_t)strlen(text));
}

void peer_wait_for_output(const struct peer *peer, const char *text)
{
    char received[8192] = "";
    struct pollfd ready = {peer->from, POLLIN, 0};
    for (size_t size = 0; !strstr(received, text); size++) {
        TEST_REQUIRE(size + 1 < sizeof received && poll(&ready, 1, READ_TIMEOUT_MS) == 1 &&
                         read(peer->from, received + size, 1) == 1,
                     "expected '%s', got '%.1000s'", text, received);
    }
}

int peer_finish(const struct peer *peer)
{
    const int status = test_wait(peer->pid);
    close(peer->to);
    close(peer->from);
    return status;
}
