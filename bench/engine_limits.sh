#!/bin/sh
# engine_limits.sh [MODEL]: the engine's start-up, its peak memory, and its speed beside a busy
# process. It needs GNU time (Debian's `time`) and an idle machine.
set -eu
bench="${PONDER_BUILD:-build}/ponder bench --quiet -m ${1:-HuggingFaceTB/SmolLM2-1.7B-Instruct}"
shortest="--prompt 1 --generate 1 --branches 1"
timed() {
    label=$1
    shift
    env time -q -f "$label: %e s, %M KiB at most" "$@" >/dev/null
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
hub=${HF_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/huggingface}
# A prompt past the context is refused, with status 2, as soon as the model is open.
timed "Converting" env HF_HOME="$hub" XDG_CACHE_HOME="$scratch" $bench --prompt 16000000 || [ $? = 2 ]
$bench $shortest >/dev/null
timed "Opening" $bench --prompt 16000000 || [ $? = 2 ]
timed "Starting, then three passes" $bench $shortest
timed "A load of 600M under --kv-memory 200M" $bench --kv-memory 200M --unrelated --branches 32 \
    --prompt 64 --generate 8

echo "Alone: $($bench --json)"
sh -c 'while :; do :; done' &
trap 'kill $!; rm -rf "$scratch"' EXIT
echo "Beside a busy process: $($bench --json)"
