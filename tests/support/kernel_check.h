/* Compares a kernel with the portable one. It needs only the C library, so that it also runs
 * cross-compiled, under an emulator. */
#pragma once

#include "engine/kernels.h"

/* Returns the name of the first function that disagrees on seeded inputs, or that gives a token
 * another result in company than alone; NULL if there is none. */
const char *kernel_check(const struct kernel *kernel);
