#!/bin/sh
# Installs Debian's Chromium and Selenium, which the tests of the web page drive.
exec "$(dirname "$0")/../../scripts/packages.sh" browser
