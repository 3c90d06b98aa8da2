#!/bin/sh
# check_install.sh [BUILD]: installs and packages ponder in a scratch folder, and uses both as a
# newcomer would. Without BUILD, a folder that `make` has built, it builds a clone of the last commit
# and deletes that before anything runs.
set -eu
checkout=$(cd "$(dirname "$0")/.." && pwd)
build=${1:+$(cd "$1" && pwd)}
model=HuggingFaceTB/SmolLM2-135M-Instruct
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PONDER_URL

fail() {
    echo "check_install.sh: $*" >&2
    exit 1
}

# expect PATTERN COMMAND...: the command must succeed or find no answer, and print a matching line.
expect() {
    pattern=$1
    shift
    "$@" >output 2>&1 || [ $? = 1 ] || fail "$* failed: $(cat output)"
    grep -qE -- "$pattern" output || fail "$* did not print $pattern, but: $(cat output)"
}

echo "Installing and packaging"
if [ -z "$build" ]; then
    git clone --quiet "file://$checkout" clone
    build=$scratch/clone/build
    make -C clone BUILD="$build" >output 2>&1 || fail "the clone does not build: $(cat output)"
fi
# Whatever is installed must work wherever it is moved to.
cmake --install "$build" --prefix "$scratch/first" >/dev/null
prefix=$scratch/prefix
mv first "$prefix"
cpack --config "$build/CPackConfig.cmake" -B "$scratch/packed" >/dev/null
dpkg-deb --extract packed/ponder_*.deb unpacked
rm -rf clone
examples=$prefix/share/doc/ponder/examples

echo "The library's exports"
library=$(find "$prefix" -name libponder.so)
nm -D --defined-only "$library" | awk '{ print $3 }' | sort >exported
cc -E -P "$prefix/include/ponder.h" | tr '\n' ' ' | grep -oE '"default"\)\)\)[^(]*' |
    grep -oE 'ponder_[a-z0-9_]+$' | sort >declared
[ -s declared ] || fail "the header declares nothing"
diff declared exported || fail "the library must export what the header declares, and no more"

echo "The examples, by pkg-config and by find_package"
flags=$(PKG_CONFIG_LIBDIR=$(dirname "$library")/pkgconfig pkg-config --cflags --libs ponder)
mkdir by_pkg_config
for source in "$examples"/*.c; do
    # shellcheck disable=SC2086
    cc -std=c99 -Wall -Wextra -pedantic -Werror "$source" $flags \
        -Wl,-rpath,"$(dirname "$library")" -o "by_pkg_config/$(basename "$source" .c)"
done
cmake -S "$examples" -B by_cmake -DCMAKE_PREFIX_PATH="$scratch/unpacked/usr" >/dev/null
cmake --build by_cmake >/dev/null
question=$(cat "$examples/question.txt")
expect '^equal$' by_pkg_config/check 0.5 'So it is \boxed{\frac{1}{2}}.'
expect '^different$' by_cmake/check 0.5 'So it is \boxed{2}.'
expect '^(Answer: |No answer)' by_pkg_config/solve "What is 12 + 30?" $model
expect '^(Answer: |No answer)' by_cmake/ask example.kb "$examples/passages.jsonl" "$question" $model

echo "solve and ask, installed and from the package"
for ponder in "$prefix/bin/ponder" unpacked/usr/bin/ponder; do
    rm -f base.kb*
    "$ponder" kb add base.kb "$examples/passages.jsonl" --quiet >/dev/null
    expect '"calls": [1-9]' "$ponder" solve "What is 12 + 30?" -m $model --method single \
        --max-tokens 128 --json
    expect '"calls": [1-9]' "$ponder" ask "$question" --kb base.kb -m $model --json
done

echo "The package's dependencies and licences"
dpkg-deb --field packed/ponder_*.deb Depends >depends
for name in $(objdump -p unpacked/usr/bin/ponder "$library" | awk '/NEEDED/ { print $2 }' | sort -u); do
    owner=$(dpkg-query --search "*/$(cc -print-multiarch)/$name" | head -n 1 | cut -d: -f1)
    grep -qF "${owner:?no package holds $name} " depends || fail "Depends lacks $owner, for $name"
done
for phrase in 'The ponder authors' 'Khan Academy' 'SIL OPEN FONT LICENSE'; do
    expect "$phrase" cat unpacked/usr/share/doc/ponder/copyright
done

echo "The man page and the completions"
gzip -dc unpacked/usr/share/man/man1/ponder.1.gz | groff -man -Tutf8 -ww -P-cbou >page 2>warnings
[ ! -s warnings ] || fail "groff does not like the man page: $(cat warnings)"
expect 'ponder solve PROBLEM' cat page
share=$scratch/unpacked/usr/share
for shell in bash zsh fish; do
    complete="$checkout/tests/shells/complete.$shell"
    expect '^solve' $shell "$complete" "$share" 'ponder sol'
    expect '^search' $shell "$complete" "$share" 'ponder eval sea'
    expect '^--max-steps' $shell "$complete" "$share" 'ponder eval ask set.csv --max-s'
    expect '^4$' $shell "$complete" "$share" 'ponder solve --bits '
done
echo "All is in order"
