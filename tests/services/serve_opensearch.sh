#!/bin/sh
# Usage: serve_opensearch.sh EMPTY_FOLDER PORT. Becomes an OpenSearch server on loopback.
set -eu
work=$1 port=$2
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/ponder-ci/opensearch
[ -d "$prefix" ] || { echo "run tests/services/setup_opensearch.sh first" >&2; exit 1; }

# OpenSearch refuses root, and another user cannot enter root's home: give that user a copy.
cp -al "$prefix" "$work/prefix" 2>/dev/null || { rm -rf "$work/prefix"; cp -a "$prefix" "$work/prefix"; }
home=$work/prefix/libexec/opensearch
rm -rf "$home/config" "$home/logs"
cp -r "$prefix/libexec/opensearch/config" "$home/config"
mkdir -p "$home/logs" "$home/data" "$home/plugins" "$home/extensions" "$work/tmp"
as_user=
if [ "$(id -u)" = 0 ]; then
    chmod 755 "$work"
    chown -R nobody "$home/config" "$home/logs" "$home/data" "$work/tmp"
    as_user="setpriv --reuid=nobody --regid=nogroup --clear-groups --pdeathsig KILL"
fi

export OPENSEARCH_JAVA_HOME="$work/prefix/lib/jvm" OPENSEARCH_TMPDIR="$work/tmp"
export OPENSEARCH_JAVA_OPTS="-Xms512m -Xmx512m -XX:TieredStopAtLevel=1"
cd "$home"
exec $as_user bin/opensearch -Ediscovery.type=single-node -Enetwork.host=127.0.0.1 \
    -Ehttp.port="$port" -Ecluster.routing.allocation.disk.threshold_enabled=false
