#include "loop/waiter.h"

#include "util/thread_id.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Static, because a released thread may still read its futex after the handle is freed. */
static atomic_uint futexes[HBR_FUTEX_COUNT];

static uint32_t get_bit(unsigned index)
{
    return UINT32_C(1) << index % 32;
}

void hbr_waiter_init(hbr_waiter *waiter)
{
    atomic_init(&waiter->is_released, false);
    waiter->index = (unsigned)(hbr_get_thread_id() - 1) % (32 * HBR_FUTEX_COUNT);
}

void hbr_waiter_wait(hbr_waiter *waiter)
{
    atomic_uint *futex = &futexes[waiter->index / 32];
    for (unsigned generation = *futex; !waiter->is_released; generation = *futex)
        syscall(SYS_futex, futex, FUTEX_WAIT_BITSET_PRIVATE, generation, NULL, NULL,
                get_bit(waiter->index));
}

void hbr_waiter_release(hbr_waiter *waiter, hbr_wake_set *wake_set)
{
    wake_set->bits[waiter->index / 32] |= get_bit(waiter->index);
    wake_set->waiter_count++;
    waiter->is_released = true;
}

void hbr_wake_set_flush(hbr_wake_set *wake_set)
{
    for (size_t i = 0; wake_set->waiter_count && i < HBR_FUTEX_COUNT; i++) {
        if (!wake_set->bits[i])
            continue;
        futexes[i]++;
        syscall(SYS_futex, &futexes[i], FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, NULL, NULL,
                wake_set->bits[i]);
        wake_set->bits[i] = 0;
    }
    wake_set->waiter_count = 0;
}
