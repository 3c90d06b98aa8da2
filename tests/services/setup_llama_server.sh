#!/bin/sh
# Puts conda-forge's llama-server, and SmolLM2-135M as a GGUF file, in the cache folder.
set -eu
root=$(cd "$(dirname "$0")/../.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/ponder-ci
model=$cache/smollm2-135m.gguf

[ -x "$cache/llama-cpp/bin/llama-server" ] ||
    micromamba create -q -y -p "$cache/llama-cpp" -c conda-forge 'llama.cpp=*=cpu*'
[ -f "$model" ] && exit

work=$(mktemp -d "$cache/gguf.XXXXXX")
trap 'rm -rf "$work"' EXIT
micromamba create -q -y -p "$work/python" -c conda-forge python=3.12 pip
python=$work/python/bin/python
"$python" -m pip install -q gguf huggingface_hub
folder=$("$python" -c 'from huggingface_hub import snapshot_download as get
print(get("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*.json", "model.safetensors"]))')
"$python" "$root/bench/to_gguf.py" "$folder" "$work/model.gguf" Q8_0
mv "$work/model.gguf" "$model"
