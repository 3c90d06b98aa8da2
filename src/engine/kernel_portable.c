/* The kernel for any processor, and the reference for the others. */
#define LANES 4
#define STRIP 2
#define TILE 2

#include "engine/floats.h"
#include "engine/vector.h"

typedef uint8_t unsigned_bytes __attribute__((vector_size(4 * LANES)));
typedef int16_t shorts __attribute__((vector_size(4 * LANES)));
typedef uint16_t unsigned_shorts __attribute__((vector_size(4 * LANES)));

INLINE vec fused(vec a, vec b, vec c)
{
    return a * b + c;
}

INLINE vec larger(vec a, vec b)
{
    return pick(a > b, a, b);
}

INLINE vec from_half(hvec h)
{
    return (vec){float_from_half(h[0]), float_from_half(h[1]), float_from_half(h[2]),
                 float_from_half(h[3])};
}

INLINE hvec to_half(vec v)
{
    return (hvec){float_to_half(v[0]), float_to_half(v[1]), float_to_half(v[2]),
                  float_to_half(v[3])};
}

INLINE vec from_bfloat(hvec h)
{
    return (vec)(__builtin_convertvector(h, uvec) << 16);
}

INLINE void narrow(int8_t *out, ivec v)
{
    for (int i = 0; i < LANES; i++)
        out[i] = (int8_t)v[i];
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
    unsigned_bytes bytes = (unsigned_bytes)indexes;
    for (int i = 0; i < 4 * LANES; i++)
        bytes[i] = LEVELS_4BIT[bytes[i]];
    return (ivec)bytes;
}

/* The products of two neighbouring bytes fit 16 bits together; see struct group. */
INLINE ivec dot_add(ivec sum, ivec weights, ivec x)
{
    unsigned_shorts w = (unsigned_shorts)weights;
    shorts low = (shorts)((unsigned_shorts)x << 8) >> 8, high = (shorts)x >> 8;
    ivec pairs = (ivec)((shorts)(w & 0xFF) * low + (shorts)(w >> 8) * high);
    return sum + ((ivec)((uvec)pairs << 16) >> 16) + (pairs >> 16);
}

#include "engine/kernel_body.h"

const struct kernel KERNEL_PORTABLE = {.name = "portable", .free_tokens = 1, KERNEL_FUNCTIONS};
