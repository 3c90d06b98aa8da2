#!/bin/sh
# run.sh FOLDER: on an x86-64 machine, builds check_kernel there for both architectures, and runs it
# on emulated processors with and without each instruction set.
set -eu
out=$1
mkdir -p "$out"
flags="-std=gnu17 -O2 -ffp-contract=off -Wall -Wextra -Werror -Isrc -Itests"
common="tests/cross/check_kernel.c tests/support/kernel_check.c src/engine/kernels.c
    src/engine/kernel_portable.c"

aarch64-linux-gnu-gcc $flags -march=armv8.2-a+dotprod -c src/engine/kernel_neon.c -o "$out/neon.o"
aarch64-linux-gnu-gcc $flags -static $common "$out/neon.o" -lm -o "$out/arm"
qemu-aarch64 -cpu cortex-a76 "$out/arm" neon-dotprod
qemu-aarch64 -cpu cortex-a53 "$out/arm" portable

gcc $flags -march=haswell -c src/engine/kernel_avx2.c -o "$out/avx2.o"
gcc $flags -march=cascadelake -c src/engine/kernel_avx512.c -o "$out/avx512.o"
gcc $flags $common "$out/avx2.o" "$out/avx512.o" -lm -o "$out/x86"
qemu-x86_64 -cpu qemu64,+ssse3,+sse4.1,+sse4.2,+xsave,+avx,+avx2,+fma,+f16c,+bmi1,+bmi2,+movbe,+abm \
    "$out/x86" avx2
qemu-x86_64 -cpu qemu64 "$out/x86" portable
