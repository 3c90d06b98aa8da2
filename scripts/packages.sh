#!/bin/sh
# packages.sh SET...: installs the Debian or Ubuntu packages of these sets that are missing, saying
# so first. On any other system it only lists them.
set -eu

packages_of() {
    case $1 in
    build)
        echo gcc libc6-dev cmake pkg-config ca-certificates libglib2.0-dev libjansson-dev \
            libcurl4-openssl-dev libarchive-dev libicu-dev libpcre2-dev libsqlite3-dev \
            libstemmer-dev libxml2-dev libcmark-dev libgmp-dev libmpfr-dev libmpc-dev \
            libmicrohttpd-dev libjs-katex fonts-katex
        ;;
    test) echo libcmocka-dev poppler-utils ;;
    fuzz) echo clang libclang-rt-dev llvm perl-base ;;
    cross) echo gcc libc6-dev gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user ;;
    deb) echo dpkg-dev file ;;
    install) echo git groff-base zsh fish ;;
    services) echo python3-venv ;;
    browser) echo chromium chromium-driver python3-selenium fonts-dejavu-core ;;
    lint) echo git clang-format clang-tidy python3-venv ;;
    *) echo "packages.sh: there is no set called $1" >&2 && exit 2 ;;
    esac
}

wanted=
for set in "$@"; do
    wanted="$wanted $(packages_of "$set")"
done

if ! command -v apt-get >/dev/null; then
    echo "ponder needs your system's versions of these Debian packages:$wanted"
    exit 0
fi

missing=
for package in $wanted; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
        missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing these missing packages with apt-get:$missing"
[ "$(id -u)" = 0 ] && sudo= || sudo=sudo
$sudo apt-get update -qq
# shellcheck disable=SC2086
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
