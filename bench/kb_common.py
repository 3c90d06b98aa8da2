"""What the benchmarks of the knowledge base share."""

import argparse
import json
import math
import statistics
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PONDER = ROOT / "build/ponder"
QUERIES = ROOT / "build/tests/kb_queries"

Row = dict[str, Any]


def parser(description: str | None) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    result.add_argument("data", nargs="?", type=Path, default=ROOT / "../shared/data")
    return result


def read_rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    with path.open("w", encoding="utf-8") as out:
        out.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def add(base: Path, source: Path, *flags: str) -> None:
    subprocess.run([PONDER, "kb", "add", base, source, *flags], check=True, capture_output=True)


def search(base: Path, questions: Iterable[str], k: int, *switches: str) -> list[Row]:
    """For each question, the ids and titles of its hits and the seconds they took."""
    lines = "".join(json.dumps({"question": question}) + "\n" for question in questions)
    output = subprocess.check_output([QUERIES, base, str(k), *switches], input=lines, text=True)
    return [json.loads(line) for line in output.split("\n") if line]


def share_found(gold: Iterable[str], found: Iterable[str]) -> float:
    wanted = set(gold)
    return len(wanted.intersection(found)) / len(wanted)


def mean_with_interval(values: Sequence[float]) -> str:
    """A percentage with its 95% interval, by the normal approximation."""
    half_width = 1.96 * statistics.stdev(values) / math.sqrt(len(values))
    return f"{100 * statistics.fmean(values):.1f} ± {100 * half_width:.1f}"


def percentile_ms(seconds: Sequence[float], percent: int) -> float:
    return 1000 * statistics.quantiles(seconds, n=100)[percent - 1]
