#include "util/server_clock.h"

#include "util/bytes.h"

/* A backward correction up to this size freezes the clock, so that expired keys stay expired. */
#define MAX_FREEZE_US HBR_SECOND

const char *hbr_clock_source_get_name(hbr_clock_source source)
{
    static const char *const names[] = {[HBR_CLOCK_UNSET] = "unset",
                                        [HBR_CLOCK_CLUSTER] = "cluster",
                                        [HBR_CLOCK_GATEWAY] = "gateway",
                                        [HBR_CLOCK_LOCAL] = "local",
                                        [HBR_CLOCK_REJECTED] = "rejected"};
    return names[source];
}

static int64_t get_wall_offset(void)
{
    return hbr_get_wall_time() - hbr_now();
}

int64_t hbr_server_clock_get_time(hbr_server_clock *clock)
{
    const int64_t now = hbr_now() + clock->offset;
    if (now > clock->latest || now < clock->latest - MAX_FREEZE_US)
        clock->latest = now;
    return clock->latest / HBR_MS;
}

int64_t hbr_server_clock_get_skew_ms(const hbr_server_clock *clock)
{
    return (clock->offset - get_wall_offset()) / HBR_MS;
}

void hbr_server_clock_add_sample(hbr_server_clock *clock, int64_t min_offset, int64_t max_offset)
{
    /* Preferring the wall clock makes synchronized machines agree exactly, unlike a midpoint. */
    const int64_t wall = get_wall_offset();
    if (min_offset <= wall && wall <= max_offset)
        clock->offset = wall;
    else if (!clock->source || clock->offset < min_offset || clock->offset > max_offset)
        clock->offset = min_offset + (max_offset - min_offset) / 2;
    clock->source = HBR_CLOCK_CLUSTER;
    clock->uncertainty = max_offset - min_offset;
}

void hbr_server_clock_observe_cell(hbr_server_clock *clock, int64_t timestamp, int64_t read_at)
{
    /* The cell was written before now and, if it has changed, after the previous read began. */
    if (timestamp != clock->cell.timestamp)
        clock->cell.range = (hbr_offset_range){
            timestamp * HBR_MS - hbr_now(),
            clock->cell.timestamp ? (timestamp + 1) * HBR_MS - clock->cell.read_at : INT64_MAX};
    clock->cell.timestamp = timestamp;
    clock->cell.read_at = read_at;
}

void hbr_server_clock_skip_sample(hbr_server_clock *clock, hbr_clock_source source)
{
    if (!clock->source || source == HBR_CLOCK_LOCAL)
        clock->offset = get_wall_offset();
    if (source == HBR_CLOCK_LOCAL && clock->cell.timestamp)
        clock->offset =
            hbr_max(clock->cell.range.min, hbr_min(clock->offset, clock->cell.range.max));
    clock->source = source;
}
