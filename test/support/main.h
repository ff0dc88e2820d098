/* The main function of every test program.
 *
 * A program defines test_suite() and nothing else. Each test runs in a forked process with a
 * timeout of 120 s, which tcase_set_timeout() or CK_DEFAULT_TIMEOUT changes. Make what tests
 * share (a table, a server) in an unchecked fixture, which runs once in the parent; start threads
 * in the test itself. CK_RUN_CASE=NAME runs one case, and CK_FORK=no suits a debugger.
 *
 * Helpers in this directory fail the running test instead of returning an error. */
#ifndef TEST_SUPPORT_MAIN_H
#define TEST_SUPPORT_MAIN_H

#include <check.h>

/* Defined by the test program; main() runs and frees the suite. */
Suite *test_suite(void);

#endif
