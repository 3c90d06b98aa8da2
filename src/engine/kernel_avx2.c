/* The kernel for x86-64 with AVX2, FMA and F16C. */
#define LANES 8
#define STRIP 2
#define TILE 4

#include <immintrin.h>

#include "engine/vector.h"

INLINE vec fused(vec a, vec b, vec c)
{
    return _mm256_fmadd_ps(a, b, c);
}

INLINE vec larger(vec a, vec b)
{
    return _mm256_max_ps(a, b);
}

INLINE vec from_half(hvec h)
{
    return _mm256_cvtph_ps((__m128i)h);
}

INLINE hvec to_half(vec v)
{
    return (hvec)_mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT);
}

INLINE vec from_bfloat(hvec h)
{
    return (vec)((uvec)_mm256_cvtepu16_epi32((__m128i)h) << 16);
}

INLINE void narrow(int8_t *out, ivec v)
{
    __m128i shorts = _mm_packs_epi32(_mm256_castsi256_si128((__m256i)v),
                                     _mm256_extracti128_si256((__m256i)v, 1));
    _mm_storeu_si64(out, _mm_packs_epi16(shorts, shorts));
}

INLINE ivec dot_start(const struct group *group)
{
    return splat_bytes(&group->offset);
}

INLINE ivec unpack_8(ivec bytes)
{
    return bytes;
}

/* The levels are even. At half their size, the products of two steps fit 16 bits together. */
INLINE ivec unpack_4(ivec indexes)
{
    __m256i levels = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)LEVELS_4BIT));
    return (ivec)_mm256_shuffle_epi8(_mm256_srli_epi16(levels, 1), (__m256i)indexes);
}

INLINE __m256i multiply_pairs(ivec weights, ivec x)
{
    return _mm256_maddubs_epi16((__m256i)weights, (__m256i)x);
}

INLINE ivec add_widened(ivec sum, __m256i pairs, short factor)
{
    sum += (ivec)_mm256_madd_epi16(pairs, _mm256_set1_epi16(factor));
    /* Left to itself the compiler reorders these sums, and runs out of registers. */
    __asm__("" : "+x"(sum));
    return sum;
}

INLINE ivec dot_add(ivec sum, ivec weights, ivec x)
{
    return add_widened(sum, multiply_pairs(weights, x), 1);
}

#define dot_add_twice(sum, w0, x0, w1, x1)                                                         \
    add_widened(sum, _mm256_add_epi16(multiply_pairs(w0, x0), multiply_pairs(w1, x1)), 2)

#include "engine/kernel_body.h"

const struct kernel KERNEL_AVX2 = {.name = "avx2", .free_tokens = 3, KERNEL_FUNCTIONS};
