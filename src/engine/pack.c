#include "engine/pack.h"

#include "engine/floats.h"

/* At 4 bits the scale that loses least is searched for. A group is first rounded finely, with its
 * extreme value at FINE; a table then has each fine value's error under every candidate scale. */
#define FINE 255
#define CANDIDATES 32
#define SAME_SIGN_CANDIDATES 22

struct packer {
    const struct kernel *kernel;
    float errors[2 * FINE + 1][CANDIDATES];
    uint8_t nearest[2 * FINE + 1][CANDIDATES];
};

/* Where the top level stands, as a multiple of the extreme value. The levels are lopsided, so
 * their mirror image is worth trying too. */
static float candidate_reach(int candidate)
{
    if (candidate < SAME_SIGN_CANDIDATES)
        return 0.84F + 0.021F * (float)candidate;
    return -0.98F - 0.04F * (float)(candidate - SAME_SIGN_CANDIDATES);
}

struct packer *packer_new(const struct kernel *kernel)
{
    struct packer *packer = g_new(struct packer, 1);
    packer->kernel = kernel;
    for (int fine = 0; fine <= 2 * FINE; fine++) {
        for (int c = 0; c < CANDIDATES; c++) {
            packer->errors[fine][c] = INFINITY;
            for (uint8_t level = 0; level < 16; level++) {
                float miss = (float)(LEVELS_4BIT[level] - 128) / (float)(LEVELS_4BIT[15] - 128) *
                                 candidate_reach(c) -
                             (float)(fine - FINE) / FINE;
                if (miss * miss < packer->errors[fine][c]) {
                    packer->errors[fine][c] = miss * miss;
                    packer->nearest[fine][c] = level;
                }
            }
        }
    }
    return packer;
}

void packer_free(struct packer *packer)
{
    g_free(packer);
}

/* The scale is rounded up, so that no value is clipped. */
static uint16_t pack_8(uint8_t *bytes, const float *x, float peak)
{
    uint16_t scale = (uint16_t)((float_bits(peak / 127) + 0xFFFF) >> 16);
    float inverse = 1 / float_from_bfloat(scale);
    uint8_t rounded[GROUP_SIZE];
    for (int i = 0; i < GROUP_SIZE; i++)
        rounded[i] = (uint8_t)(int)(x[i] * inverse + 128.5F);
    for (int step = 0; step < GROUP_SIZE / 4; step++)
        memcpy(bytes + step * STEP_BYTES, rounded + step * 4, 4);
    return scale;
}

static uint16_t pack_4(const struct packer *packer, uint8_t *bytes, const float *x, float peak)
{
    float extreme = peak;
    for (int i = 0; i < GROUP_SIZE; i++)
        if (x[i] == -peak)
            extreme = -peak;

    int fine[GROUP_SIZE];
    float errors[CANDIDATES] = {0};
    for (int i = 0; i < GROUP_SIZE; i++) {
        fine[i] = (int)(x[i] * (FINE / extreme) + (FINE + 0.5F));
        for (int c = 0; c < CANDIDATES; c++)
            errors[c] += packer->errors[fine[i]][c];
    }
    int best = 0;
    for (int c = 1; c < CANDIDATES; c++)
        if (errors[c] < errors[best])
            best = c;

    /* The scale makes the errors orthogonal to the weights, so that no product shrinks. */
    float squares = 0, overlap = 0;
    for (int i = 0; i < GROUP_SIZE; i++) {
        uint8_t level = packer->nearest[fine[i]][best];
        bytes[i / 8 * STEP_BYTES + i % 4] |= level << (i & 4);
        float unit = x[i] / extreme;
        squares += unit * unit;
        overlap += unit * (float)(LEVELS_4BIT[level] - 128);
    }
    return (uint16_t)((float_bits(extreme * squares / overlap) + 0x8000) >> 16);
}

static bool pack_16(uint16_t *halves, const float *values, size_t columns)
{
    for (size_t i = 0; i < columns; i++) {
        if (!(fabsf(values[i]) <= 65504))
            return false;
        halves[i * PANEL_ROWS] = float_to_half(values[i]);
    }
    return true;
}

bool packer_write_row(const struct packer *packer, uint8_t *panel, int bits, size_t row,
                      const float *values, size_t columns)
{
    if (bits == 16)
        return pack_16((uint16_t *)panel + row, values, columns);
    for (size_t first = 0; first < columns; first += GROUP_SIZE, panel += block_bytes(bits)) {
        float x[GROUP_SIZE] = {0};
        memcpy(x, values + first, MIN(GROUP_SIZE, columns - first) * sizeof *x);
        for (int i = 0; i < GROUP_SIZE; i++)
            x[i] *= ROTATION_SIGNS[i];
        packer->kernel->hadamard(x);

        /* Sizes compare as their bits do, and then a NaN is the largest of all. */
        int32_t peak_bits = 0;
        for (int i = 0; i < GROUP_SIZE; i++)
            peak_bits = MAX(peak_bits, (int32_t)(float_bits(x[i]) & INT32_MAX));
        float peak = float_from_bits(peak_bits);
        if (!isfinite(peak))
            return false;
        if (peak < 1e-30F)
            continue;

        uint8_t *bytes = panel + BLOCK_SCALE_BYTES + row * 4;
        ((uint16_t *)panel)[row] =
            bits == 8 ? pack_8(bytes, x, peak) : pack_4(packer, bytes, x, peak);
    }
    return true;
}
