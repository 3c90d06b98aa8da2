"""Finds stored questions from paraphrases, alone and among 50,000 pairs, and times the search.

data/paraphrases.tsv holds invented FAQ pairs, each with a model-labelled paraphrase that avoids its
words. The weights of the fusion were chosen on its `train` rows; the `test` rows are reported.
The other pairs are dq_reliable's, the questions of the QA sets, and questions made from titles.
"""

import csv
import itertools
import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import kb_common as common

PAIRS = 50_000
TEMPLATES = ["What is {}?", "What is {} known for?"]


def paraphrases(split: str) -> list[common.Row]:
    with (Path(__file__).parent / "data/paraphrases.tsv").open(encoding="utf-8") as lines:
        return [row for row in csv.DictReader(lines, delimiter="\t") if row["split"] == split]


def other_pairs(folder: Path) -> Iterator[common.Row]:
    yield from json.loads((folder / "dq_reliable.json").read_text(encoding="utf-8"))
    for path in sorted(folder.glob("*_questions.jsonl")):
        yield from ({"q": row["question"], "a": row["answer"]} for row in common.read_rows(path))
    for template, path in itertools.product(TEMPLATES, sorted(folder.glob("*_corpus.jsonl"))):
        for row in common.read_rows(path):
            yield {"q": template.format(row["title"]), "a": row["text"][:200]}


def build(base: Path, rows: list[common.Row], others: list[common.Row]) -> float:
    """Returns the seconds that adding took."""
    own = [{"q": row["question"], "a": row["answer"]} for row in rows]
    source = base.with_suffix(".jsonl")
    common.write_rows(source, own + others)
    started = time.perf_counter()
    common.add(base, source)
    return time.perf_counter() - started


def found(rows: list[common.Row], results: list[common.Row], language: str = "") -> str:
    pairs = [(r, x) for r, x in zip(rows, results, strict=True) if language in r["language"]]
    return f"{sum(row['question'] in result['titles'] for row, result in pairs)}/{len(pairs)}"


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--split", choices=["test", "train"], default="test")
    args = parser.parse_args()
    rows = paraphrases(args.split)
    questions = [row["paraphrase"] for row in rows]
    print("| Pairs | Added a second | Search | Top 3 | English | Chinese | Median ms | p95 ms |")
    print("|---|---|---|---|---|---|---|---|")
    for size in (len(rows), PAIRS):
        others = list(itertools.islice(other_pairs(args.data / "qa"), size - len(rows)))
        with tempfile.TemporaryDirectory() as folder:
            base = Path(folder) / "base"
            seconds = build(base, rows, others)
            for label, switches in (("default", []), ("words alone", ["no-meaning"])):
                results = common.search(base, questions, 3, *switches)
                times = [result["seconds"] for result in results]
                print(
                    f"| {size:,} | {size / seconds:,.0f} | {label} | {found(rows, results)} "
                    f"| {found(rows, results, 'en')} | {found(rows, results, 'zh')} "
                    f"| {common.percentile_ms(times, 50):.1f} "
                    f"| {common.percentile_ms(times, 95):.1f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
