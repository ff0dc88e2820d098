/* Time for tests. Thread-safe. */
#ifndef TEST_SUPPORT_CLOCK_H
#define TEST_SUPPORT_CLOCK_H

#include <stdint.h>

/* Returns the time of the monotonic clock, which all processes share. */
int64_t test_get_time_ms(void);

/* Sleeps for at least `milliseconds`. */
void test_sleep_ms(unsigned milliseconds);

#endif
