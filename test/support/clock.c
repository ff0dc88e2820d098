/* The monotonic clock, in milliseconds. */
#include "clock.h"

#include <errno.h>
#include <time.h>

int64_t test_get_time_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void test_sleep_ms(unsigned milliseconds)
{
    struct timespec remaining = {milliseconds / 1000, (long)(milliseconds % 1000) * 1000000};
    while (nanosleep(&remaining, &remaining) != 0 && errno == EINTR)
        continue;
}
