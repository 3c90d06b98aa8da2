#!/bin/sh
# Puts conda-forge's OpenSearch in the cache folder.
set -eu
target=${XDG_CACHE_HOME:-$HOME/.cache}/ponder-ci/opensearch
[ -x "$target/bin/opensearch" ] || micromamba create -y -q -p "$target" -c conda-forge opensearch
