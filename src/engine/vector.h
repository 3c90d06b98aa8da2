/* Vectors of LANES numbers in the compiler's own notation, for the kernels. Each kernel's file
 * defines LANES first, and the compiler's flags for that file pick the instructions. */
#pragma once

#include <string.h>

#include "engine/kernels.h"

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")

typedef float vec __attribute__((vector_size(4 * LANES)));
typedef int32_t ivec __attribute__((vector_size(4 * LANES)));
typedef uint32_t uvec __attribute__((vector_size(4 * LANES)));
typedef uint16_t hvec __attribute__((vector_size(2 * LANES)));

INLINE vec splat(float x)
{
    return x - (vec){0};
}

INLINE ivec splat_bytes(const void *four_bytes)
{
    int32_t word;
    memcpy(&word, four_bytes, sizeof word);
    return word + (ivec){0};
}

INLINE vec load(const void *p)
{
    vec v;
    memcpy(&v, p, sizeof v);
    return v;
}

INLINE hvec load_halves(const void *p)
{
    hvec v;
    memcpy(&v, p, sizeof v);
    return v;
}

INLINE void store(float *p, vec v)
{
    memcpy(p, &v, sizeof v);
}

/* For loops whose length need not divide by LANES: `left` values remain at `p`. */
INLINE vec load_some(const float *p, size_t left, float fill)
{
    if (__builtin_expect(left >= LANES, 1))
        return load(p);
    float lanes[LANES];
    for (size_t i = 0; i < LANES; i++)
        lanes[i] = i < left ? p[i] : fill;
    return load(lanes);
}

INLINE void store_some(float *p, size_t left, vec v)
{
    if (__builtin_expect(left >= LANES, 1)) {
        store(p, v);
        return;
    }
    float lanes[LANES];
    store(lanes, v);
    memcpy(p, lanes, left * sizeof *p);
}

INLINE vec pick(ivec mask, vec if_set, vec if_clear)
{
    return (vec)(((ivec)if_set & mask) | ((ivec)if_clear & ~mask));
}

INLINE vec absolute(vec v)
{
    return (vec)((ivec)v & INT32_MAX);
}

INLINE ivec lane_numbers(void)
{
    ivec numbers = {0};
    UNROLL
    for (int i = 0; i < LANES; i++)
        numbers[i] = i;
    return numbers;
}

/* Exchanges each lane with the one whose number differs in the bit `distance`. */
INLINE vec swap_lanes(vec v, int distance)
{
#ifdef __clang__
    vec swapped = v;
    UNROLL
    for (int i = 0; i < LANES; i++)
        swapped[i] = v[i ^ distance];
    return swapped;
#else
    return __builtin_shuffle(v, lane_numbers() ^ distance);
#endif
}

INLINE float sum_lanes(vec v)
{
    UNROLL
    for (int bit = 0; bit < __builtin_ctz(LANES); bit++)
        v += swap_lanes(v, 1 << bit);
    return v[0];
}

/* Adding this and taking it away again rounds a float to a whole number. */
#define ROUNDER 0x1.8p23F
