/* Assertions for loops and threads. */
#ifndef TEST_SUPPORT_REQUIRE_H
#define TEST_SUPPORT_REQUIRE_H

#include <check.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/*
 * Like ck_assert_msg(), but costs nothing on success: Check logs every passing assertion to a file.
 */
#define TEST_REQUIRE(condition, ...) ((condition) ? (void)0 : (ck_abort_msg(__VA_ARGS__), abort()))

/* For a condition on a call that sets errno. */
#define TEST_REQUIRE_OS(condition) TEST_REQUIRE(condition, "%s: %s", #condition, strerror(errno))

#endif
