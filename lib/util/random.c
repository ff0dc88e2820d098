#include "util/random.h"

#include <sys/random.h>

uint64_t hbr_random_next(hbr_random *random)
{
    /* A request this small fails only if a signal interrupts it during early boot. */
    while (random->state == 0 && getrandom(&random->state, sizeof random->state, 0) < 0)
        continue;
    random->state += 0x9E3779B97F4A7C15U;
    return hbr_mix_bits(random->state);
}
