#!/usr/bin/env python3
"""Time the engine beside llama.cpp, with the same model, width and threads, in one run.

    pip install llama-cpp-python gguf huggingface_hub    # compiles llama.cpp for this processor
    engine_speed.py [--rounds 2] [--size 1.7B] [--load 0]

The two take turns, and each is given its best round. Run it on an idle machine.
"""

import argparse
import json
import subprocess
import sys
from typing import NamedTuple

import probe


class Load(NamedTuple):
    name: str
    bits: int
    flags: str


LOADS = [
    Load("8 branches after a 256-token prompt", 8, "--prompt 256 --branches 8"),
    Load("8 branches after a 256-token prompt", 4, "--prompt 256 --branches 8"),
    Load("16 branches after a 1,024-token prompt", 8, "--prompt 1024 --branches 16"),
    Load("One branch after a 256-token prompt", 8, "--prompt 256 --branches 1"),
    Load("8 unrelated 500-token prompts", 8, "--prompt 500 --branches 8 --unrelated"),
]


def measure(command: list[object]) -> dict[str, float]:
    result: dict[str, float] = json.loads(subprocess.check_output(list(map(str, command))))
    return result


def compare(size: str, load: Load, rounds: int) -> None:
    flags = [*load.flags.split(), "--generate", 32]
    ours = [probe.BUILD / "ponder", "bench", "--json", "--quiet", "--bits", load.bits]
    ours += ["-m", f"HuggingFaceTB/SmolLM2-{size}-Instruct"]
    peer = [sys.executable, probe.ROOT / "bench/llama_cpp_speed.py", probe.gguf(size, load.bits)]
    results = [(measure([*ours, *flags]), measure([*peer, *flags])) for _ in range(rounds)]

    cells = []
    for key in ("generated_tokens_per_s", "prompt_tokens_per_s"):
        a, b = (max(result[side][key] for result in results) for side in (0, 1))
        cells.append(f"{a:.0f}; {b:.0f} | {a / b:.1f}")
    print(f"| {size} | {load.bits} | {load.name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--size", action="append", choices=["135M", "360M", "1.7B"])
    parser.add_argument("--load", action="append", type=int, choices=range(len(LOADS)))
    args = parser.parse_args()

    print("| Model | Bits | Load | Generating: ponder; peer | Ratio | Reading | Ratio |")
    print("|---|---|---|---|---|---|---|")
    for size in args.size or ["1.7B", "360M"]:
        for index in args.load or range(len(LOADS)):
            compare(size, LOADS[index], args.rounds)


if __name__ == "__main__":
    main()
