#!/bin/sh
# demo.sh BUILD: both searches on the examples, with the default model.
set -eu
build=$1
show() {
    printf '\n$ ponder'
    for word in "$@"; do
        case $word in
        *' '*) printf ' "%s"' "$word" ;;
        *) printf ' %s' "$word" ;;
        esac
    done
    printf '\n\n'
    "$build/ponder" "$@"
}

show solve "$(cat examples/problem.txt)"
show kb add "$build/demo.kb" examples/passages.jsonl examples/pairs.jsonl
show ask "$(cat examples/question.txt)" --kb "$build/demo.kb"
