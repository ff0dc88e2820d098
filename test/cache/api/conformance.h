/*
 * The parts of the conformance suite. Each test starts with an empty table in the harness's cache,
 * whose `max_pending` is 100.
 */
#ifndef TEST_CACHE_API_CONFORMANCE_H
#define TEST_CACHE_API_CONFORMANCE_H

#include <check.h>

void conformance_add_commands(TCase *tests);
void conformance_add_batches(TCase *tests);
void conformance_add_typed(TCase *tests);
void conformance_add_watch(TCase *tests);

#endif
