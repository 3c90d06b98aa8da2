/* Random numbers without state: each is a function of a seed and an index, so no result depends
 * on the order in which threads draw them. */
#pragma once

#include <stdint.h>

/* SplitMix64's output number `index` for `seed`. It serves as a seed in turn. */
static inline uint64_t random_bits(uint64_t seed, uint64_t index)
{
    uint64_t z = seed + (index + 1) * 0x9E3779B97F4A7C15U;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9U;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBU;
    return z ^ (z >> 31);
}

/* Uniform in [0, 1). */
static inline double random_uniform(uint64_t seed, uint64_t index)
{
    return (double)(random_bits(seed, index) >> 11) * 0x1p-53;
}
