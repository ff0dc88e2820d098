/* A histogram with eight buckets for each power of two. All zeros is an empty one. */
#ifndef HBR_UTIL_HISTOGRAM_H
#define HBR_UTIL_HISTOGRAM_H

#include <stdint.h>

typedef struct hbr_histogram {
    uint64_t buckets[40 * 8];
    uint64_t count, sum, max;
} hbr_histogram;

void hbr_histogram_add(hbr_histogram *histogram, uint64_t value);

/* Returns the lower bound of the bucket that holds the percentile `percent`, or 0 if empty. */
uint64_t hbr_histogram_get_percentile(const hbr_histogram *histogram, unsigned percent);

#endif
