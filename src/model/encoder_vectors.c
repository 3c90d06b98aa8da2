/* The stored form of a vector, and the search for the nearest. */
#include "model/encoder.h"

#include <math.h>
#include <string.h>

#include "engine/floats.h"
#include "engine/kernels.h"

#define SCAN_ROWS 256

static float read_scale(const void *stored, size_t width)
{
    uint32_t bits;
    memcpy(&bits, (const char *)stored + width, sizeof bits);
    return float_from_bits(GUINT32_FROM_LE(bits));
}

void vector_store(const float *vector, size_t width, void *stored)
{
    float largest = 0;
    for (size_t i = 0; i < width; i++)
        largest = fmaxf(largest, fabsf(vector[i]));

    int8_t *values = stored;
    int32_t squares = 0;
    for (size_t i = 0; i < width; i++) {
        values[i] = (int8_t)(largest > 0 ? lroundf(vector[i] / largest * 127) : 0);
        squares += values[i] * values[i];
    }

    float scale = squares > 0 ? (float)(1 / sqrt(squares)) : 0;
    uint32_t bits = GUINT32_TO_LE(float_bits(scale));
    memcpy(values + width, &bits, sizeof bits);
}

void vector_similarities(const void *query, const void *stored, size_t n, size_t width,
                         float *similarities)
{
    float query_scale = read_scale(query, width);
    const struct kernel *kernel = kernel_supported(0);
    size_t stride = vector_bytes(width);
    for (size_t first = 0; first < n; first += SCAN_ROWS) {
        const int8_t *rows = (const int8_t *)stored + first * stride;
        size_t count = MIN(SCAN_ROWS, n - first);
        int32_t dots[SCAN_ROWS];
        kernel->dot_bytes(dots, rows, stride, count, query, width);
        for (size_t i = 0; i < count; i++)
            similarities[first + i] =
                (float)dots[i] * query_scale * read_scale(rows + i * stride, width);
    }
}

size_t vector_top(const float *similarities, size_t n, size_t k, size_t *best)
{
    size_t found = 0;
    for (size_t i = 0; i < n && k > 0; i++) {
        float value = similarities[i];
        if (isnan(value) || (found == k && value <= similarities[best[k - 1]]))
            continue;
        size_t place = found < k ? found++ : k - 1;
        for (; place > 0 && similarities[best[place - 1]] < value; place--)
            best[place] = best[place - 1];
        best[place] = i;
    }
    return found;
}
