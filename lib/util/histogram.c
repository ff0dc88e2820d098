#include "util/histogram.h"

#include "util/list.h"

static uint64_t get_lower_bound(size_t bucket)
{
    return bucket < 8 ? bucket : (uint64_t)(8 + bucket % 8) << (bucket / 8 - 1);
}

void hbr_histogram_add(hbr_histogram *histogram, uint64_t value)
{
    const size_t shift = value < 8 ? 0 : (size_t)(60 - __builtin_clzll(value));
    const size_t bucket = shift * 8 + (size_t)(value >> shift);
    const size_t last = HBR_COUNT(histogram->buckets) - 1;
    histogram->buckets[bucket < last ? bucket : last]++;
    histogram->count++;
    histogram->sum += value;
    histogram->max = value > histogram->max ? value : histogram->max;
}

uint64_t hbr_histogram_get_percentile(const hbr_histogram *histogram, unsigned percent)
{
    size_t bucket = 0;
    for (uint64_t count = histogram->buckets[0]; count * 100 < histogram->count * percent;)
        count += histogram->buckets[++bucket];
    return get_lower_bound(bucket);
}
