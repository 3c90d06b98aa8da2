#!/bin/sh
# Usage: serve_mediawiki.sh EMPTY_FOLDER PORT. Becomes a MediaWiki on loopback that holds the pages
# in tests/data/wiki. It has TextExtracts at /api.php, lacks it at /api.php?plain=1, and wants a
# login at /api.php?private=1.
set -eu
work=$1 port=$2
pages=$(cd "$(dirname "$0")/../data/wiki" && pwd)
mediawiki=${XDG_CACHE_HOME:-$HOME/.cache}/ponder-ci/mediawiki
[ -d "$mediawiki" ] || { echo "run tests/services/setup_mediawiki.sh first" >&2; exit 1; }

php "$mediawiki/maintenance/install.php" --dbtype sqlite --dbpath "$work" --confpath "$work" \
    --server "http://127.0.0.1:$port" --scriptpath "" --pass "$(od -An -N16 -tx8 /dev/urandom)" \
    Test Admin
cat >>"$work/LocalSettings.php" <<'PHP'
$wgPingback = false;
$wgUseInstantCommons = false;
wfLoadExtension('Cite');
if (!isset($_GET['plain'])) wfLoadExtension('TextExtracts');
if (isset($_GET['private'])) $wgGroupPermissions['*']['read'] = false;
$wgHooks['GetDoubleUnderscoreIDs'][] = function (&$ids) { $ids[] = 'disambiguation'; };
$wgExtensionMessagesFiles['Magic'] = __DIR__ . '/magic.php';
PHP
# The page property that Wikipedia's Disambiguator extension sets, which Debian does not package.
cat >"$work/magic.php" <<'PHP'
<?php $magicWords = ['en' => ['disambiguation' => [1, '__DISAMBIG__']]];
PHP

export MW_CONFIG_FILE="$work/LocalSettings.php"
php "$mediawiki/maintenance/importTextFiles.php" "$pages"/*.txt
php "$mediawiki/maintenance/runJobs.php"
exec php -d opcache.enable_cli=1 -S "127.0.0.1:$port" -t "$mediawiki"
