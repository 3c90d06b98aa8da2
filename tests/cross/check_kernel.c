/* check_kernel NAME: the processor's fastest kernel must be that one, and agree with the portable
 * one. `make test-kernels` runs it on emulated processors. */
#include <stdio.h>
#include <string.h>

#include "support/kernel_check.h"

int main(int argc, char **argv)
{
    const struct kernel *kernel = kernel_supported(0);
    bool expected = argc == 2 && strcmp(kernel->name, argv[1]) == 0;
    const char *fault = expected ? kernel_check(kernel) : "the choice of kernel";
    printf("%s: %s%s\n", kernel->name, fault ? "wrong in " : "right", fault ? fault : "");
    return fault != NULL;
}
