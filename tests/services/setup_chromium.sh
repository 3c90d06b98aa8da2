#!/bin/sh
# Installs Debian's Chromium and Selenium, which the tests of the web page drive.
set -eu
packages="chromium chromium-driver python3-selenium fonts-dejavu-core"
sudo=$([ "$(id -u)" = 0 ] || echo sudo)

# shellcheck disable=SC2086
if ! dpkg -s $packages >/dev/null 2>&1; then
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $packages
fi
