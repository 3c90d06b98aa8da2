#!/bin/sh
# run.sh BUILD JOBS [CMAKE_FLAG...]: builds and runs, under ThreadSanitizer, the unit tests in which
# threads share most.
set -eu
build=$1 jobs=$2 && shift 2
tests="test_scheduler test_runner test_serve test_serve_api test_mcp"

cmake -S . -B "$build" --log-level=WARNING -DPONDER_TESTS=ON -DPONDER_SANITIZE=thread "$@"
# shellcheck disable=SC2086
cmake --build "$build" -j "$jobs" --target check_races $tests

# GLib's slices would pass from thread to thread unseen. The runner's tests fork, and start threads.
export G_SLICE=always-malloc TSAN_OPTIONS="die_after_fork=0 ${TSAN_OPTIONS:-}"

"$build/tests/check_races" locked
if ! "$build/tests/check_races" unlocked 2>&1 | grep -q 'ThreadSanitizer: data race'; then
    echo "ThreadSanitizer missed a race that is there, so its silence would mean nothing" >&2
    exit 1
fi
ctest --test-dir "$build" --output-on-failure --no-tests=error -R "^($(echo "$tests" | tr ' ' '|'))\$"
