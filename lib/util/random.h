/* Random numbers for write ids and jitter. All zeros is a generator that seeds itself on use. */
#ifndef HBR_UTIL_RANDOM_H
#define HBR_UTIL_RANDOM_H

#include <stdint.h>

typedef struct hbr_random {
    uint64_t state;
} hbr_random;

/* SplitMix64's finalizer: a bijection in which every input bit affects every output bit. */
static inline uint64_t hbr_mix_bits(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return bits ^ bits >> 31;
}

uint64_t hbr_random_next(hbr_random *random);

#endif
