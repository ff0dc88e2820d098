/* The retry policy of every layer. Its user decides which failures are retried. */
#ifndef HBR_UTIL_RETRY_H
#define HBR_UTIL_RETRY_H

#include "util/random.h"

#include <limits.h>
#include <stdbool.h>

/* For `max_attempts`: only the caller's timeout ends the retries. */
#define HBR_UNLIMITED_ATTEMPTS UINT_MAX

/* Each delay is random, below a bound that doubles from `base_delay_us` to `max_delay_us`. */
typedef struct hbr_retry_policy {
    unsigned max_attempts;               /* Including the first. */
    int64_t base_delay_us, max_delay_us; /* 0 for no delay. */
    int64_t fixed_delay_us; /* Added to each, where the attempts must outlast an outage. */
} hbr_retry_policy;

/*
 * Counts a failed attempt in `*failure_count`. Returns false if the policy allows no further
 * attempt, and otherwise sets `*delay_us` to the delay before it.
 */
bool hbr_retry_get_delay(const hbr_retry_policy *policy, unsigned *failure_count,
                         hbr_random *random, int64_t *delay_us);

#endif
