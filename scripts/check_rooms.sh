#!/bin/sh
# Fails if a folder of src/ includes from one that is not below it; see docs/architecture.md.
set -eu
status=0

# may_include ROOM OTHER...
may_include() {
    allowed=$(echo "$@" | tr ' ' '|')
    if grep -rnE '^#include "[a-z]+/' "src/$1" | grep -vE "#include \"($allowed)/"; then
        echo "src/$1 may include only from: $*" >&2
        status=1
    fi
}

may_include base
may_include engine base
may_include model engine base
may_include math base
may_include knowledge model base
may_include solve math model base
may_include ask knowledge math model base
may_include jobs solve ask knowledge math model base
may_include eval jobs solve ask knowledge math model base
may_include teach jobs solve ask knowledge math model engine base
may_include curate jobs solve ask knowledge math model base
may_include front base
may_include server front base
may_include cli server front base
exit $status
