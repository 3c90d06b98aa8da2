#!/bin/sh
# lint.sh BUILD: checks the format of all code and lints it. BUILD is a folder that `make test` made.
set -eu
build=$1

git ls-files -z '*.c' '*.h' | xargs -0 clang-format --dry-run --Werror
scripts/check_rooms.sh

ruff check .
ruff format --check .
git ls-files -z 'bench/*.py' | xargs -0 mypy

# The Arm kernel is in no x86 build, so it gets its flags here.
clang-tidy --quiet src/engine/kernel_neon.c -- -Isrc --target=aarch64-linux-gnu \
    -march=armv8.2-a+dotprod -isystem /usr/aarch64-linux-gnu/include
git ls-files -z '*.c' ':!src/engine/kernel_neon.c' |
    xargs -0 -n 8 -P "$(getconf _NPROCESSORS_ONLN)" clang-tidy --quiet -p "$build" \
        --extra-arg=-fno-caret-diagnostics
