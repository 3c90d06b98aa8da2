#!/bin/sh
# Puts OpenAI's and MCP's Python clients, and the checkers of the OpenAPI file and of the metrics,
# in the cache folder.
set -eu
target=${XDG_CACHE_HOME:-$HOME/.cache}/ponder-ci/clients
wanted="openai==3.77.0 mcp==2.4.1 openapi-spec-validator==0.9.0 prometheus-client==0.23.1"
[ "$(cat "$target/installed" 2>/dev/null)" != "$wanted" ] || exit 0
python3 -m venv "$target"
# shellcheck disable=SC2086 # The list is meant to split.
"$target/bin/pip" install -q $wanted
echo "$wanted" >"$target/installed"
