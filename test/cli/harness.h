/* Runs the hbrest program of the build tree. */
#ifndef TEST_CLI_HARNESS_H
#define TEST_CLI_HARNESS_H

#include "support/process.h"

/* Returns the program's path, which is valid until the process exits. */
const char *hbrest_get_path(void);

/* Runs the program with `args`, and the `size` bytes of `input` as standard input. */
struct test_output hbrest_run(const char *const *args, const void *input, size_t size);

/* The expected result of a run. */
struct expected {
    int status;
    const char *out; /* All of standard output, or NULL for anything. */
    const char *err; /* A part of standard error, or NULL if that must be empty. */
};

/* Asserts that `output` matches `expected`, and frees it. `description` labels a failure. */
void assert_output(struct test_output output, struct expected expected, const char *description);

/* Runs the program with `args` and standard input `input`, and asserts the result. */
void assert_hbrest_output(const char *const *args, const char *input, struct expected expected);

#define CHECK_INPUT(input, status, out, err, ...) \
    assert_hbrest_output(TEST_ARGS(__VA_ARGS__), input, (struct expected){status, out, err})
#define CHECK_RUN(status, out, err, ...) CHECK_INPUT("", status, out, err, __VA_ARGS__)

/* Runs the bash `script`, in which $0 is the program, and asserts the result. */
void assert_script_output(const char *script, struct expected expected);

/* The program as a co-process. */
struct peer {
    pid_t pid;
    int to, from;
};

/* Starts the program on two pipes. Standard error is merged into standard output. */
struct peer peer_start(const char *const *args);

/* Starts the program on a pseudoterminal. */
struct peer peer_start_terminal(const char *const *args);

void peer_send(const struct peer *peer, const char *text);

/* Reads the program's output up to and including `text`. */
void peer_wait_for_output(const struct peer *peer, const char *text);

/* Waits for the program to exit, and returns its status. */
int peer_finish(const struct peer *peer);

#endif
