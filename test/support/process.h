/* Running other programs. Thread-safe.
 *
 * An argument list ends with NULL, and its first element is looked up in PATH. To set a variable,
 * run through env: TEST_ARGS("env", "NAME=value", program). A child is killed when the thread
 * that started it ends. */
#ifndef TEST_SUPPORT_PROCESS_H
#define TEST_SUPPORT_PROCESS_H

#include <stddef.h>
#include <sys/types.h>

/* An argument list, valid until the end of the enclosing block. */
#define TEST_ARGS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct test_output {
    int status; /* the exit status; 128 + N for signal N; 127 if it could not be run */
    char *out;  /* standard output, with a NUL after it */
    size_t out_size;
    char *err; /* standard error, with a NUL after it */
    size_t err_size;
};

/*
 * Runs `argv` to completion with the `size` bytes of `input` as standard input; `input` may be NULL
 * if `size` is 0. All three streams are files. Release the result with test_output_free().
 */
struct test_output test_run(const char *const *argv, const void *input, size_t size);

void test_output_free(struct test_output *output);

/* Runs a program that must exit with 0, and returns its standard output without the last
 * newline. The caller frees it. */
char *test_run_ok(const char *const *argv);

/* Starts `argv` with `in`, `out` and `err` as its standard streams; -1 inherits the test's. */
pid_t test_spawn(const char *const *argv, int in, int out, int err);

/* Waits for a child to end, and returns its status as in struct test_output. */
int test_wait(pid_t child);

/* Sends a signal, then waits as test_wait() does. */
int test_kill(pid_t child, int signal_number);

/*
 * Concatenates `first` and `second`, which may be NULL. The caller frees the array, not its
 * strings.
 */
const char **test_args_join(const char *const *first, const char *const *second);

#endif
