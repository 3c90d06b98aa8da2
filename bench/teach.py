#!/usr/bin/env python3
"""Teach SmolLM2-360M to search, from the train files, and score it on the dev questions.

    teach.py --work DIR                      # all of it
    teach.py --work DIR --only accuracy      # one part; `train` must have run

Everything is kept in DIR as it comes, so the same command goes on after an interruption.
"""

import argparse
import json
import shlex
import statistics
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ask import Bench, percent, tokens
from kb_common import PONDER, Row, parser, read_rows, write_rows

STUDENT = "HuggingFaceTB/SmolLM2-360M-Instruct"
LARGE = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# Each set's train file, and its share of the trajectories. 2Wiki's few forms are soon learned.
SETS = {
    "hotpotqa": ("hotpotqa_train_questions.jsonl", 0.75),
    "2wiki": ("2wiki_train_distractor.jsonl", 0.25),
}
FIRST, WHOLE, READINGS = 200, 32, 568  # trajectories: of the first stage, and of the second
HELD_OUT = 100  # the last rows of each train file, for tuning
TIMED_QUESTIONS = 16


def ponder(*words: object) -> Any:
    return json.loads(subprocess.check_output([str(word) for word in (PONDER, *words, "--json")]))


def bench_of(args: argparse.Namespace, split: str) -> Bench:
    work = args.work / split
    work.mkdir(parents=True, exist_ok=True)
    return Bench(argparse.Namespace(data=args.data, work=work, split=split), args.flags)


def base_of(bench: Bench, name: str) -> Path:
    return bench.base(name, bench.load(name)[1])


def tuned(args: argparse.Namespace, stage: str = "second") -> tuple[str, ...]:
    return ("--adapter", str(args.work / stage))


def rounds(args: argparse.Namespace, whole: int, readings: int) -> list[Row]:
    """Of the first trajectories all the rounds, and of the next ones only the readings."""
    bench = bench_of(args, "train")
    rows = []
    for name, (file, share) in SETS.items():
        traces, part = (bench.args.work / f"{name}.{it}.jsonl" for it in ("traces", "rounds"))
        made = ponder("annotate", args.data / "qa" / file, "--kb", base_of(bench, name),
                      "--no-teacher", "--limit", len(bench.load(name)[0]) - HELD_OUT,
                      "--out", traces)  # fmt: skip
        taken = ponder("export", "sft", traces, "--turns", round(share * whole),
                       "--limit", round(share * (whole + readings)), "--out", part)  # fmt: skip
        print(f"{name}: kept {made['kept']} of {made['searches']}, and took {taken}")
        rows += read_rows(part)
    return rows


def train_stage(args: argparse.Namespace, stage: str, rows: list[Row], *flags: object) -> None:
    data, out = args.work / f"{stage}.jsonl", args.work / stage
    write_rows(data, rows)
    if not (out / "adapter_model.safetensors").exists():
        flags = ("-m", STUDENT, "--out", out, "--validation", 0, *flags, *args.flags)
        print(ponder("train", "adapter", data, *flags))


def train(args: argparse.Namespace) -> None:
    """The second stage goes on with other questions: a few whole, so that the turns are kept."""
    first = rounds(args, FIRST, 0)
    train_stage(args, "first", first, "--learning-rate", 0.0015)
    seen = {row["group"] for row in first}
    rest = [row for row in rounds(args, FIRST + WHOLE, READINGS) if row["group"] not in seen]
    train_stage(args, "second", rest, *tuned(args, "first"), "--learning-rate", 0.001, "--batch", 8)


def score(args: argparse.Namespace, name: str, label: str, *flags: str) -> list[Row]:
    bench = bench_of(args, "dev")
    questions = bench.load(name)[0][: args.limit]
    return bench.ask(f"{name}-{label}", base_of(bench, name), questions, *flags)


def f1(rows: list[Row]) -> list[float]:
    return [row["f1"] for row in rows]


def gain(rows: list[Row], others: list[Row]) -> str:
    return percent([a - b for a, b in zip(f1(rows), f1(others), strict=True)])


def accuracy(args: argparse.Namespace) -> None:
    students = {
        "untrained": ("-m", STUDENT),
        "trained": tuned(args),
        "turns": (*tuned(args), "--no-plan"),
        "unaided": ("-m", STUDENT, "--no-plan"),
    }
    print("| Student | Set | F1 | Against the untrained | Tokens |")
    print("|---|---|---|---|---|")
    runs = {}
    for label, flags in students.items():
        runs[label] = {name: score(args, name, label, *flags) for name in SETS}
        runs[label]["both"] = [row for name in SETS for row in runs[label][name]]
        for name, rows in runs[label].items():
            cells = [label, name, percent(f1(rows)), gain(rows, runs["untrained"][name])]
            print(f"| {' | '.join(cells)} | {tokens(rows)} |")
    print(f"In turns, training adds {gain(runs['turns']['both'], runs['unaided']['both'])}")
    early = score(args, "hotpotqa", "first", *tuned(args, "first"), "--no-plan")
    print(f"HotpotQA in turns, after the first stage: {percent(f1(early))}, {tokens(early)} tokens")


def backtracking(args: argparse.Namespace) -> None:
    """A greedy search that never chose Failed is the same without it, so only the others run."""
    bench = bench_of(args, "dev")
    on: list[Row] = []
    off: list[Row] = []
    for name in SETS:
        rows = score(args, name, "turns", *tuned(args), "--no-plan")
        asked = [it for it, row in zip(bench.load(name)[0], rows, strict=False) if failed_in(row)]
        flags = (*tuned(args), "--no-plan", "--no-backtracking")
        again = iter(bench.ask(f"{name}-on", base_of(bench, name), asked, *flags) if asked else [])
        on += rows
        off += [next(again) if failed_in(row) else row for row in rows]
    print(f"{sum(map(failed_in, on))} of {len(on)} searches backtracked.")
    print(f"F1 with it {percent(f1(on))}, without {percent(f1(off))}; gain {gain(on, off)}")
    print(f"Tokens with it {tokens(on)}, without {tokens(off)}")


def failed_in(row: Row) -> bool:
    steps = row["trace"]["steps"]
    return bool(row["backtracks"]) or any(step.get("param") == "Failed" for step in steps)


def speed(args: argparse.Namespace) -> None:
    """One question at a time. The first of each run is not timed: it reads the fixed prompts."""
    bench = bench_of(args, "dev")
    seconds: dict[str, list[float]] = {"trained": [], "large": []}
    for name in SETS:
        questions = bench.load(name)[0][: TIMED_QUESTIONS // len(SETS) + 1]
        for label, flags in (("trained", tuned(args)), ("large", ("-m", LARGE))):
            base = base_of(bench, name)
            rows = bench.ask(f"{name}-timed-{label}", base, questions, *flags, "--parallel", "1")
            seconds[label] += [row["usage"]["seconds"] for row in rows[1:]]
    for average in (statistics.fmean, statistics.median):
        ours, large = average(seconds["trained"]), average(seconds["large"])
        print(f"{average.__name__} seconds (n = {TIMED_QUESTIONS}): trained 360M {ours:.2f}, "
              f"untrained 1.7B {large:.2f}; ratio {large / ours:.2f}")  # fmt: skip


PARTS: dict[str, Callable[[argparse.Namespace], None]] = {
    part.__name__: part for part in (train, accuracy, backtracking, speed)
}


def main() -> None:
    arguments = parser(__doc__)
    arguments.formatter_class = argparse.RawDescriptionHelpFormatter
    arguments.add_argument("--work", type=Path, required=True, help="for the adapter and results")
    arguments.add_argument("--limit", type=int, default=150, help="dev questions of each set")
    arguments.add_argument("--only", choices=PARTS, action="append", help="just this part")
    arguments.add_argument("--flags", type=shlex.split, default=[], help="--flags='--threads 1'")
    args = arguments.parse_args()
    for name in args.only or PARTS:
        PARTS[name](args)
        print(flush=True)


if __name__ == "__main__":
    main()
