/* The kernel for x86-64 with AVX-512 and its byte dot product, VNNI. */
#define LANES 16
#define STRIP 2
#define TILE 8

#include <immintrin.h>

#include "engine/vector.h"

INLINE vec fused(vec a, vec b, vec c)
{
    return _mm512_fmadd_ps(a, b, c);
}

INLINE vec larger(vec a, vec b)
{
    return _mm512_max_ps(a, b);
}

INLINE vec from_half(hvec h)
{
    return _mm512_cvtph_ps((__m256i)h);
}

INLINE hvec to_half(vec v)
{
    return (hvec)_mm512_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT);
}

INLINE vec from_bfloat(hvec h)
{
    return (vec)((uvec)_mm512_cvtepu16_epi32((__m256i)h) << 16);
}

INLINE void narrow(int8_t *out, ivec v)
{
    _mm_storeu_si128((__m128i *)out, _mm512_cvtepi32_epi8((__m512i)v));
}

INLINE ivec dot_start(const struct group *group)
{
    return splat_bytes(&group->offset);
}

INLINE ivec unpack_8(ivec bytes)
{
    return bytes;
}

INLINE ivec unpack_4(ivec indexes)
{
    __m512i levels = _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)LEVELS_4BIT));
    return (ivec)_mm512_shuffle_epi8(levels, (__m512i)indexes);
}

/* With the intrinsic, GCC 12 copies every sum to another register and back at each step. */
INLINE ivec dot_add(ivec sum, ivec weights, ivec x)
{
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(weights), "v"(x));
    return sum;
}

#include "engine/kernel_body.h"

const struct kernel KERNEL_AVX512 = {.name = "avx512-vnni", .free_tokens = 8, KERNEL_FUNCTIONS};
