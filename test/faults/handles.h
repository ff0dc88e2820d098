/* Handles and reply formatting for the fault tests. */
#ifndef TEST_FAULTS_HANDLES_H
#define TEST_FAULTS_HANDLES_H

#include "support/process.h"

#include <hbrest/hbrest.h>

/*
 * Opens a cache with a timeout of 60 s and then `settings`: NULL, or TEST_ARGS of names and values.
 */
hbr_cache *open_cache(const char *urls, const char *const *settings);

/* Opens a client with the same options. */
hbr_client *open_client(const char *urls, const char *const *settings);

/* Runs `command`, and asserts that its text, number, "nil" or first error word is `expected`. */
void assert_reply(hbr_cache *cache, const char *table, const char *command, const char *expected);

/* Formats `reply` as model_apply() does, and frees it. The caller frees the result. */
char *format_reply(hbr_reply *reply);

/* Returns the number in the environment variable `variable`, or `fallback` if it is not set. */
unsigned get_run_size(const char *variable, unsigned fallback);

#endif
