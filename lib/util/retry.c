#include "util/retry.h"

#include "util/bytes.h"

enum {
    MAX_DOUBLINGS = 20
};

bool hbr_retry_get_delay(const hbr_retry_policy *policy, unsigned *failure_count,
                         hbr_random *random, int64_t *delay_us)
{
    const int64_t bound_us = hbr_min(
        policy->base_delay_us << hbr_min(*failure_count, MAX_DOUBLINGS), policy->max_delay_us);
    *delay_us = bound_us ? (int64_t)(hbr_random_next(random) % (uint64_t)bound_us) : 0;
    *delay_us += policy->fixed_delay_us;
    return ++*failure_count < policy->max_attempts;
}
