/* The cluster's time, extrapolated between samples with the local monotonic clock. */
#ifndef HBR_UTIL_SERVER_CLOCK_H
#define HBR_UTIL_SERVER_CLOCK_H

#include "util/clock.h"

#include <stdbool.h>

typedef enum hbr_clock_source {
    HBR_CLOCK_UNSET,
    HBR_CLOCK_CLUSTER,
    HBR_CLOCK_GATEWAY, /* The client may not write, so it uses a gateway's clock. */
    HBR_CLOCK_LOCAL,   /* It may not scan either: the local clock, within known bounds. */
    HBR_CLOCK_REJECTED /* The put did not change the clock cell. Nothing may be swept. */
} hbr_clock_source;

/* The range of the offset from hbr_now() to a server's Unix time, in microseconds. */
typedef struct hbr_offset_range {
    int64_t min, max;
} hbr_offset_range;

/* Times are in microseconds. All zeros is a clock that has not been set. */
typedef struct hbr_server_clock {
    hbr_clock_source source;
    int64_t offset;      /* From hbr_now() to the cluster's Unix time. */
    int64_t uncertainty; /* The width of the range in which the last sample put the offset. */
    int64_t latest;      /* The highest time that it has returned. */
    /* The table's clock cell as it was last read, which bounds the offset. Zeros if never. */
    struct {
        int64_t timestamp; /* In Unix milliseconds. */
        int64_t read_at;   /* By hbr_now(), before that read. */
        hbr_offset_range range;
    } cell;
} hbr_server_clock;

/* Returns a static name, such as "cluster". */
const char *hbr_clock_source_get_name(hbr_clock_source source);

/* Returns the cluster's time in Unix milliseconds. */
int64_t hbr_server_clock_get_time(hbr_server_clock *clock);

/* Returns the cluster's time minus the local wall time, in milliseconds. */
int64_t hbr_server_clock_get_skew_ms(const hbr_server_clock *clock);

/* Adds a sample that bounds the offset by `min_offset` and `max_offset`. */
void hbr_server_clock_add_sample(hbr_server_clock *clock, int64_t min_offset, int64_t max_offset);

/* Records the clock cell's `timestamp`, from a read that began at `read_at` and has just ended. */
void hbr_server_clock_observe_cell(hbr_server_clock *clock, int64_t timestamp, int64_t read_at);

/* Records that there is no sample, for the reason given by `source`. */
void hbr_server_clock_skip_sample(hbr_server_clock *clock, hbr_clock_source source);

#endif
