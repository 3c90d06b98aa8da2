/* The two 16-bit float formats, one number at a time. */
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

static inline float float_from_bits(uint32_t bits)
{
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

static inline uint32_t float_bits(float x)
{
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static inline float float_from_bfloat(uint16_t bits)
{
    return float_from_bits((uint32_t)bits << 16);
}

/* Moving the bits into place and rescaling the exponent is right for subnormal numbers too. */
static inline float float_from_half(uint16_t bits)
{
    float size = float_from_bits((bits & 0x7FFFU) << 13) * 0x1p112F;
    if (size > 65504)
        size = INFINITY;
    return bits & 0x8000 ? -size : size;
}

/* Rounds to nearest, ties to even. `x` must be within float16's range. */
static inline uint16_t float_to_half(float x)
{
    uint32_t sign = float_bits(x) >> 16 & 0x8000;
    if (fabsf(x) < 0x1p-14F)
        return (uint16_t)(sign | (float_bits(fabsf(x) + 0.5F) & 0x7FF));
    uint32_t bits = float_bits(fabsf(x) * 0x1p-112F);
    return (uint16_t)(sign | (bits + 0xFFF + (bits >> 13 & 1)) >> 13);
}
