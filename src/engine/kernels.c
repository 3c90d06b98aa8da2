#include "engine/kernels.h"

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

/* Fitted by Lloyd's algorithm to groups of normal values, which is what the rotation makes of
 * weights, under the search for a scale in pack.c. */
const uint8_t LEVELS_4BIT[16] = {16,  40,  58,  74,  88,  100, 112, 124,
                                 136, 148, 160, 172, 186, 202, 222, 254};

#define P 0.125F
#define N (-0.125F)
const float ROTATION_SIGNS[GROUP_SIZE] = {
    P, N, N, P, N, P, P, P, N, N, P, N, N, N, N, P, P, P, N, P, N, N, P, P, P, P, P, N, P, N, P, N,
    N, N, P, P, N, P, N, N, N, P, N, P, P, N, P, P, N, N, N, P, P, P, P, N, N, P, N, N, P, N, P, N,
};

const struct kernel *kernel_supported(size_t index)
{
    const struct kernel *found[3];
    size_t n = 0;
#if defined(__x86_64__)
    bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (has_avx2 && __builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        found[n++] = &KERNEL_AVX512;
    if (has_avx2)
        found[n++] = &KERNEL_AVX2;
#elif defined(__aarch64__) && defined(__linux__)
    if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
        found[n++] = &KERNEL_NEON;
#elif defined(__aarch64__) && defined(__APPLE__)
    found[n++] = &KERNEL_NEON;
#endif
    found[n++] = &KERNEL_PORTABLE;
    return index < n ? found[index] : NULL;
}
