#!/bin/sh
# Puts Debian's MediaWiki in the cache folder. It is unpacked, as installing it would start Apache.
set -eu
target=${XDG_CACHE_HOME:-$HOME/.cache}/ponder-ci/mediawiki
packages="php-cli php-intl php-mbstring php-sqlite3 php-xml"
sudo=$([ "$(id -u)" = 0 ] || echo sudo)

# shellcheck disable=SC2086
if ! dpkg -s $packages >/dev/null 2>&1 || [ ! -d "$target" ]; then
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $packages
fi
[ -d "$target" ] && exit

mkdir -p "$(dirname "$target")"
work=$(mktemp -d "$target.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
apt-get download -qq mediawiki mediawiki-classes
for package in ./*.deb; do dpkg -x "$package" root; done
cd root/usr/share/mediawiki
find . -maxdepth 1 -type l -delete
mv extensions-core extensions
mv "$PWD" "$target"
