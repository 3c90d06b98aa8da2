/* Rounding float weights into the blocks that the kernels multiply. */
#pragma once

#include "engine/matrix.h"

typedef struct packer engine_packer;

/* Every kernel gives the same bytes. One packer serves any number of threads. */
struct packer *packer_new(const struct kernel *kernel);
void packer_free(struct packer *packer);

/* Writes `columns` values as row `row`, below 32, of a panel of panel_bytes(columns, bits) that
 * started as zeros. Returns false if a value is not finite. */
bool packer_write_row(const struct packer *packer, uint8_t *panel, int bits, size_t row,
                      const float *values, size_t columns);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(engine_packer, packer_free)
