"""Recall of the gold passages on pooled corpora, with default settings and without links."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import kb_common as common


@dataclass
class Task:
    corpus: Path
    questions: list[str]
    gold: list[list[str]]
    field: str  # what `gold` holds: "ids" or "titles"


def load(folder: Path, name: str) -> Task:
    if name.startswith("cmrc"):
        path = folder / f"{name}.json"
        articles = json.loads(path.read_text(encoding="utf-8"))["data"]
        asked = [(q, p) for a in articles for p in a["paragraphs"] for q in p["qas"]]
        return Task(path, [q["question"] for q, _ in asked], [[p["id"]] for _, p in asked], "ids")
    if name.endswith("distractor"):
        path = folder / f"{name}.jsonl"
        rows = common.read_rows(path)
        gold = [[title for title, _ in row["supporting_facts"]] for row in rows]
        return Task(path, [row["question"] for row in rows], gold, "titles")
    rows = common.read_rows(folder / f"{name}_questions.jsonl")
    field = "ids" if "gold_ids" in rows[0] else "titles"
    gold = [[str(item) for item in row[f"gold_{field}"]] for row in rows]
    return Task(folder / f"{name}_corpus.jsonl", [row["question"] for row in rows], gold, field)


def recalls(task: Task, base: Path, k: int, *switches: str) -> list[float]:
    results = common.search(base, task.questions, k, *switches)
    return [common.share_found(g, r[task.field]) for g, r in zip(task.gold, results, strict=True)]


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument(
        "--sets", nargs="+", default=["hotpotqa_dev", "2wiki_dev", "musique_dev", "cmrc2018_dev"]
    )
    args = parser.parse_args()
    print("| Set | Questions | Recall@2 | Recall@5 | Recall@10 | Recall@5, no links |")
    print("|---|---|---|---|---|---|")
    for name in args.sets:
        task = load(args.data / "qa", name)
        with tempfile.TemporaryDirectory() as folder:
            base = Path(folder) / "base"
            common.add(base, task.corpus)
            columns = [recalls(task, base, k) for k in (2, 5, 10)]
            columns.append(recalls(task, base, 5, "no-links"))
        cells = " | ".join(common.mean_with_interval(column) for column in columns)
        print(f"| {name} | {len(task.questions)} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
