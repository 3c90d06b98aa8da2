#!/bin/sh
# fuzz.sh [SECONDS] [TARGET...]: runs each fuzz target in turn, or the named ones, and fails if any
# finds a fault. The corpus stays in build/fuzz, so a later run goes on from an earlier one.
set -eu
cd "$(dirname "$0")/.."
build=${BUILD:-build}/fuzz
data=tests/data

seconds=600
case ${1:-} in [1-9]*) seconds=$1 && shift ;; esac
all=$(find fuzz -name 'fuzz_*.c' | sed 's/.*fuzz_\(.*\)\.c/\1/' | sort | xargs)
targets=${*:-$all}
for target in $targets; do
    [ -f "fuzz/fuzz_$target.c" ] || { echo "fuzz.sh: the targets are: $all" >&2 && exit 2; }
done

# ---- Seeds. Each function adds to the folder $seeds. ----

add_seed() {
    cat >"$(mktemp "$seeds/XXXXXXXX")"
}

# A seed from each line of the input, with the escapes of printf's %b.
add_lines() {
    while IFS= read -r line; do
        printf %b "$line" | add_seed
    done
}

# add_files KIND FILE...: a seed from each file, after a line that says what it is.
add_files() {
    kind=$1 && shift
    for file in "$@"; do
        { echo "$kind" && cat "$file"; } | add_seed
    done
}

# add_header KIND FILE: the same with only the JSON at the start of a safetensors file.
add_header() {
    tail -c +9 "$2" | head -c "$(od -An -tu8 -N8 "$2" | tr -d ' ')" | add_files "$1" -
}

add_seeds() {
    [ ! -f "fuzz/seeds/$1.txt" ] || add_lines <"fuzz/seeds/$1.txt"
    case $1 in
    answer)
        sed -n 's/^{"gold": "\(.*\)", "prediction": "\(.*\)", "equal".*/\1\\t\2/p
                s/^{"text": "\(.*\)", "sound".*/\1/p' $data/answers*.jsonl $data/steps.jsonl |
            add_lines
        ;;
    curate)
        sed -n 's/.*"question": "\(.*\)", "answer": "\([^"]*\)".*/\1\\n\2/p' examples/pairs.jsonl |
            add_lines
        ;;
    documents)
        add_files md $data/kb/backups.md examples/handbook/boats.md
        add_files html $data/kb/pool.html
        add_files txt $data/wiki/Varnholt_Lighthouse.txt
        ;;
    records)
        add_files table $data/kb/*.csv $data/kb/*.tsv $data/eval/questions.jsonl
        add_files table.json $data/kb/build-faq.json
        add_files gbk $data/kb/canteen-gbk.csv
        add_files sft $data/train/dialogues.jsonl
        iconv -f UTF-8 -t UTF-16 $data/kb/shop-zh.csv | add_files utf-16 -
        gzip <$data/kb/one-row.csv | add_files table -
        tar -czf - -C $data/kb one-row.csv build-faq.json | add_files table -
        ;;
    safetensors)
        add_header adapter $data/train/adapter1/adapter_model.safetensors
        add_header checkpoint $data/train/checkpoint1/checkpoint.safetensors
        ;;
    settings)
        add_files model $data/families/*/config.json
        add_files tokenizer $data/families/*/tokenizer.json
        add_files chat $data/families/*/tokenizer_config.json
        add_files adapter $data/train/*/adapter_config.json
        add_files verifier $data/verifier-1.json
        ;;
    trace) cp $data/page/*.json $data/trace/version1.json "$seeds" ;;
    esac
}

# ---- Dictionaries. A parser looks for the strings that its source spells out. ----

sources_of() {
    case $1 in
    answer) echo src/math/*.c ;;
    curate) echo src/curate/lexicon*.c src/curate/claim.c src/curate/gist.c ;;
    documents) echo src/knowledge/html.c src/knowledge/markdown.c src/knowledge/docx.c ;;
    protocol) echo src/ask/prompts.h src/model/remote_text.c src/model/remote_wire.c ;;
    records) echo src/base/records*.c src/teach/sft_read.c src/curate/turns.c ;;
    request) echo src/server/*.c ;;
    safetensors) echo src/engine/safetensors.c src/engine/linears.h src/teach/train_folder.c ;;
    settings) echo src/engine/*.c src/engine/encoder/bert_config.c src/model/local/chat.c ;;
    trace) echo src/base/trace*.c src/teach/export.c src/teach/pairs.c ;;
    vocabulary) echo src/engine/encoder/vocabulary_compile.c ;;
    esac
}

dictionary_of() {
    # shellcheck disable=SC2046
    perl -ne 'next if /^#include/;
        for (/"((?:[^"\\]|\\.)*)"/g) {
            s/\\(.)/$1 eq "n" ? "\n" : $1/ge;
            next if length() < 2 || length() > 32 || /%[sdz]/;
            print q("), map({ sprintf "\\x%02x", $_ } unpack "C*"), qq("\n);
        }' "fuzz/fuzz_$1.c" $(sources_of "$1") | sort -u
}

# ---- Running ----

fuzz() {
    seeds=$TMPDIR/seeds-$1 log=$build/logs/$1.log
    mkdir -p "$seeds" "$build/corpus/$1"
    add_seeds "$1"
    dictionary_of "$1" >"$TMPDIR/dictionary"
    if "$build/tests/fuzz_$1" "$build/corpus/$1" "$seeds" -dict="$TMPDIR/dictionary" \
        -max_total_time="$seconds" -timeout=20 -artifact_prefix="$build/findings/$1-" \
        >"$log" 2>&1; then
        awk -v name="$1" '$2 == "INITED" { seeded = $4 } $2 == "DONE" {
            printf "%-12s %10d executions, %5d edges covered (%d at the start)\n",
                name, substr($1, 2), $4, seeded }' "$log"
    else
        grep -v '^#[0-9]' "$log" | tail -n 60
        echo "$1 has a finding; all of its output is in $log"
        failed="$failed $1"
    fi
}

scripts/packages.sh build test fuzz
cmake -S . -B "$build" --log-level=WARNING -DCMAKE_C_COMPILER=clang -DPONDER_TESTS=ON \
    -DPONDER_SANITIZE=fuzzer-no-link,address,undefined
# shellcheck disable=SC2046,SC2086
cmake --build "$build" -j "${JOBS:-$(getconf _NPROCESSORS_ONLN)}" \
    --target $(printf 'fuzz_%s ' $targets)
mkdir -p "$build/logs" "$build/findings"

# Some targets write a file for each input, which is quickest in memory.
TMPDIR=$(mktemp -d -p /dev/shm 2>/dev/null || mktemp -d)
trap 'rm -rf "$TMPDIR"' EXIT
trap 'exit 130' INT TERM
# The library never prints, so a warning from GLib is a finding. Its slices would hide from ASan.
export TMPDIR G_DEBUG=fatal-warnings G_SLICE=always-malloc UBSAN_OPTIONS=print_stacktrace=1

failed=
for target in $targets; do
    fuzz "$target"
done
[ -z "$failed" ] || { echo "There are findings in $build/findings, from:$failed" >&2 && exit 1; }
