/* The local clocks. All deadlines and durations in the library are in microseconds. */
#ifndef HBR_UTIL_CLOCK_H
#define HBR_UTIL_CLOCK_H

#include <stdint.h>
#include <time.h>

#define HBR_MS INT64_C(1000)
#define HBR_SECOND INT64_C(1000000)
#define HBR_NEVER INT64_MAX

static inline int64_t hbr_read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * HBR_SECOND + now.tv_nsec / 1000;
}

/* Returns monotonic time, including the time for which the machine was suspended. */
static inline int64_t hbr_now(void)
{
    return hbr_read_clock(CLOCK_BOOTTIME);
}

/* Returns Unix time by the local clock. */
static inline int64_t hbr_get_wall_time(void)
{
    return hbr_read_clock(CLOCK_REALTIME);
}

#endif
