#!/usr/bin/env python3
"""Measure `ponder solve`: the tree against a vote, its calibration, and its time beside `paper`.

    solve.py --work DIR [--only pool]

Every result is kept in DIR as it comes, so the same command goes on after an interruption. Each
method has a process of its own, so that none finds another's prompt in the model's memory.
"""

import argparse
import json
import shlex
import statistics
import subprocess
from collections.abc import Callable
from pathlib import Path

from ask import percent, tokens
from kb_common import PONDER, Row, parser, read_rows

# GSM-Hard rewrites GSM8K's problems in the same order, so the pool takes other rows of it.
POOL = ["gsm8k_test_first660.jsonl", "gsm_hard_first660.jsonl"]
POOL_ROWS = ["--skip", "0,140", "--limit", "140,60"]
MATH, MATH_ROWS = ["math500_first250.jsonl"], ["--limit", "40"]
OTHER_SETS = ["aime2024.jsonl", "math_odyssey_first190.jsonl", "olympiadbench_first300.jsonl"]
TIMED_ROWS = ["--limit", "10", "--parallel", "1"]
CONFIDENCE_BANDS = [(0.0, 0.25), (0.25, 0.5), (0.5, 0.75), (0.75, 1.0)]


def run(args: argparse.Namespace, name: str, files: list[str], *flags: object) -> list[Row]:
    """The results, in the order of their files and rows."""
    out = args.work / f"{name}.jsonl"
    words = [PONDER, "eval", "solve", *(args.data / "math" / file for file in files), *flags]
    words += ["--out", out, "--json", *args.flags]
    if json.loads(subprocess.check_output([str(word) for word in words]))["failed"]:
        raise SystemExit(f"{name} did not finish; run the same command again")
    return sorted(read_rows(out)[1:], key=lambda row: row["key"].split()[1])


def accuracy(rows: list[Row], file: str = "") -> str:
    return percent([row["correct"] for row in rows if file in row["key"]])


def gain(rows: list[Row], others: list[Row]) -> str:
    return percent([a["correct"] - b["correct"] for a, b in zip(rows, others, strict=True)])


def pool(args: argparse.Namespace) -> None:
    """The trees replay one another's solutions from a reply cache, which still counts tokens."""
    tree = [*POOL_ROWS, "--cache", args.work / "tree.cache", "--method"]
    runs = {
        "vote:8": run(args, "vote", POOL, *POOL_ROWS, "--method", "vote:8"),
        "tree": run(args, "tree", POOL, *tree, "tree:8"),
        **{f"tree:{n}": run(args, f"tree{n}", POOL, *tree, f"tree:{n}") for n in (7, 4, 3)},
        "tree, --rollouts 0": run(args, "flat", POOL, *tree, "tree:8", "--rollouts", 0),
    }
    print("| Method | Accuracy | Against the vote | GSM8K | GSM-Hard | pass@any | Tokens |")
    print("|---|---|---|---|---|---|---|")
    for name, rows in runs.items():
        cells = [accuracy(rows), gain(rows, runs["vote:8"]), *(accuracy(rows, it) for it in POOL)]
        cells += [percent([row["any_correct"] for row in rows]), str(tokens(rows))]
        print(f"| {name} | {' | '.join(cells)} |")
    print(f"\nThe rewrites add {gain(runs['tree'], runs['tree, --rollouts 0'])}")
    calibration(runs["tree"])


def calibration(rows: list[Row]) -> None:
    for low, high in CONFIDENCE_BANDS:
        band = [row for row in rows if low <= row["confidence"] < high]
        if band:
            mean = statistics.fmean(row["confidence"] for row in band)
            print(f"Confidence {low} to {high}, {100 * mean:.0f} on average: {accuracy(band)}")


def math(args: argparse.Namespace) -> None:
    vote = run(args, "mvote", MATH, *MATH_ROWS, "--method", "vote:8")
    tree = run(args, "mtree", MATH, *MATH_ROWS, "--method", "tree:8")
    print(f"MATH-500: vote {accuracy(vote)}, {tokens(vote)} tokens")
    print(f"tree {accuracy(tree)}, {tokens(tree)} tokens; gain {gain(tree, vote)}")
    calibration(tree)


def others(args: argparse.Namespace) -> None:
    rows = run(args, "others", OTHER_SETS, "--limit", 3, "--method", "tree:2")
    for file in OTHER_SETS:
        own = [row for row in rows if file in row["key"]]
        right, answered = (sum(row[key] for row in own) for key in ("correct", "answered"))
        print(f"{file}: {right} right and {answered} answered of {len(own)}, {tokens(own)} tokens")


def speed(args: argparse.Namespace) -> None:
    """One problem at a time, with no reply cache."""
    seconds = {}
    for method in ("tree", "paper"):
        rows = run(args, f"timed-{method}", POOL[:1], *TIMED_ROWS, "--method", f"{method}:8")
        each = [row["usage"]["seconds"] for row in rows]
        seconds[method] = sum(each)
        print(f"{method}: {sum(each):.0f} s, the longest {max(each):.0f} s; {accuracy(rows)}, "
              f"{tokens(rows)} tokens")  # fmt: skip
    print(f"The ratio is {seconds['tree'] / seconds['paper']:.3f}")


PARTS: dict[str, Callable[[argparse.Namespace], None]] = {
    part.__name__: part for part in (pool, math, others, speed)
}


def main() -> None:
    arguments = parser(__doc__)
    arguments.formatter_class = argparse.RawDescriptionHelpFormatter
    arguments.add_argument("--work", type=Path, required=True, help="for the results")
    arguments.add_argument("--only", choices=PARTS, action="append", help="just this part")
    arguments.add_argument("--flags", type=shlex.split, default=[], help="--flags='--threads 1'")
    args = arguments.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    for name in args.only or PARTS:
        PARTS[name](args)
        print(flush=True)


if __name__ == "__main__":
    main()
