/* The kernel for 64-bit Arm with the dot-product extension. That multiplies signed bytes only,
 * so the weights lose their bias as they are loaded and a sum starts from zero. */
#define LANES 4
#define STRIP 4
#define TILE 4

#include <arm_neon.h>

#include "engine/vector.h"

INLINE vec fused(vec a, vec b, vec c)
{
    return (vec)vfmaq_f32((float32x4_t)c, (float32x4_t)a, (float32x4_t)b);
}

INLINE vec larger(vec a, vec b)
{
    return (vec)vmaxnmq_f32((float32x4_t)a, (float32x4_t)b);
}

INLINE vec from_half(hvec h)
{
    return (vec)vcvt_f32_f16((float16x4_t)h);
}

INLINE hvec to_half(vec v)
{
    return (hvec)vcvt_f16_f32((float32x4_t)v);
}

INLINE vec from_bfloat(hvec h)
{
    return (vec)vshll_n_u16((uint16x4_t)h, 16);
}

INLINE void narrow(int8_t *out, ivec v)
{
    int16x4_t shorts = vmovn_s32((int32x4_t)v);
    int8x8_t bytes = vmovn_s16(vcombine_s16(shorts, shorts));
    memcpy(out, &bytes, LANES);
}

INLINE ivec dot_start(const struct group *group)
{
    (void)group;
    return (ivec){0};
}

INLINE ivec unpack_8(ivec bytes)
{
    return (ivec)((uvec)bytes ^ 0x80808080U);
}

INLINE ivec unpack_4(ivec indexes)
{
    return (ivec)vqtbl1q_u8((uint8x16_t)unpack_8((ivec)load(LEVELS_4BIT)), (uint8x16_t)indexes);
}

INLINE ivec dot_add(ivec sum, ivec weights, ivec x)
{
    return (ivec)vdotq_s32((int32x4_t)sum, (int8x16_t)weights, (int8x16_t)x);
}

#include "engine/kernel_body.h"

const struct kernel KERNEL_NEON = {.name = "neon-dotprod", .free_tokens = 3, KERNEL_FUNCTIONS};
