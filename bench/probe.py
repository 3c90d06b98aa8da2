"""What the engine's benchmarks share: the probe program, model folders and GGUF copies."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("PONDER_BUILD", ROOT / "build"))


def ask(model: Path, lines: list[Any], bits: int = 8) -> list[Any]:
    """Send lines to engine_probe, and return its replies."""
    done = subprocess.run(
        [BUILD / "tests/engine_probe", model, str(bits)],
        input="\n".join(json.dumps(line) for line in lines),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return [json.loads(line) for line in done.stdout.splitlines()]


def logits(model: Path, passages: list[list[int]], bits: int = 8) -> np.ndarray:
    """The engine's logits after each token of each passage."""
    with tempfile.TemporaryDirectory() as folder:
        files = [f"{folder}/{i}" for i in range(len(passages))]
        ask(model, [{"ids": ids, "out": f} for ids, f in zip(passages, files, strict=True)], bits)
        values = np.concatenate([np.fromfile(f, np.float32) for f in files])
    return values.reshape(sum(map(len, passages)), -1)


def smollm2(size: str) -> Path:
    """The folder of SmolLM2 135M, 360M or 1.7B."""
    from huggingface_hub import snapshot_download

    name = f"HuggingFaceTB/SmolLM2-{size}-Instruct"
    files = ["config.json", "generation_config.json", "tokenizer*.json", "model.safetensors"]
    return Path(snapshot_download(name, allow_patterns=files))


def gguf(size: str, bits: int) -> Path:
    """The same model for llama.cpp, as Q8_0 or Q4_0; it is written once."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    path = cache / f"ponder-bench/{size}-Q{bits}_0.gguf"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".part")
        script = ROOT / "bench/to_gguf.py"
        subprocess.run([sys.executable, script, smollm2(size), draft, f"Q{bits}_0"], check=True)
        draft.rename(path)
    return path
