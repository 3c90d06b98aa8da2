#!/usr/bin/env python3
"""Measure `ponder ask`: its gain over one-shot retrieval, its recall, its trust and its speed.

    ask.py --work DIR [--gguf MODEL.gguf]          # the figures, on the dev rows
    ask.py --work DIR --split train --limit 20     # for tuning

Every result is kept in DIR as it comes, so the same command goes on after an interruption and a
higher --limit runs only the new questions. After a change to `ask`, use a new DIR; with the same
--cache, only the requests that changed are paid for.
"""

import argparse
import json
import os
import random
import re
import shlex
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from kb_common import (
    PONDER,
    Row,
    add,
    mean_with_interval,
    parser,
    read_rows,
    share_found,
    write_rows,
)

SIZES = {"hotpotqa": 100, "2wiki": 100, "musique": 50}
TRUST_QUESTIONS = 50
SWAPPED_HITS = 20
TIMED_QUESTIONS = 15


@dataclass
class Bench:
    args: argparse.Namespace
    flags: list[str]

    def size(self, full: int) -> int:
        return int(self.args.limit or full)

    def load(self, name: str) -> tuple[list[Row], list[Row]]:
        """The questions of a set, and its pooled corpus."""
        folder = self.args.data / "qa"
        if (name, self.args.split) != ("2wiki", "train"):
            stem = f"{name}_{self.args.split}"
            return (
                read_rows(folder / f"{stem}_questions.jsonl"),
                read_rows(folder / f"{stem}_corpus.jsonl"),
            )
        rows = read_rows(folder / "2wiki_train_distractor.jsonl")
        texts = {title: " ".join(text) for row in rows for title, text in row["context"]}
        questions = [
            {key: row[key] for key in ("question", "answer", "type")}
            | {"gold_titles": sorted({title for title, _ in row["supporting_facts"]})}
            for row in rows
        ]
        return questions, [{"id": key, "title": key, "text": text} for key, text in texts.items()]

    def base(self, name: str, corpus: list[Row]) -> Path:
        """Built once, because a resumed run refuses a base that has changed."""
        path: Path = self.args.work / f"{name}.db"
        if not path.exists():
            write_rows(path.with_suffix(".corpus.jsonl"), corpus)
            add(path.with_suffix(".new"), path.with_suffix(".corpus.jsonl"))
            path.with_suffix(".new").rename(path)
        return path

    def ask(self, name: str, base: Path, questions: list[Row], *flags: str) -> list[Row]:
        """The result of each question, in order."""
        dataset = self.args.work / f"{name}.questions.jsonl"
        out = self.args.work / f"{name}.results.jsonl"
        # A lower --limit keeps the longer file, whose results are there already.
        if not dataset.exists() or read_rows(dataset)[: len(questions)] != questions:
            write_rows(dataset, questions)
        command = [str(word) for word in (PONDER, "eval", "ask", dataset, "--kb", base, "--json")]
        command += ["--out", str(out), *flags, *self.flags]
        done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
        if done.returncode != 0 or json.loads(done.stdout)["failed"]:
            raise SystemExit(f"{name} did not finish; run the same command again")
        results = {row["question"].strip(): row for row in read_rows(out)[1:]}
        return [results[row["question"].strip()] for row in questions]

    def cached(self) -> list[str]:
        return ["--cache", str(self.args.cache or self.args.work / "replies.jsonl")]

    def run(self, name: str, size: int, method: str = "dq", *flags: str) -> list[Row]:
        questions, corpus = self.load(name)
        label = "".join([f"{name}-{method}", *flags])
        base = self.base(name, corpus)
        return self.ask(label, base, questions[:size], "--method", method, *flags, *self.cached())


def percent(values: Sequence[float]) -> str:
    text = mean_with_interval(values) if len(values) > 1 else "too few"
    return f"{text} (n = {len(values)})"


def tokens(rows: list[Row]) -> int:
    """Uncached tokens a question, read or written."""
    usages = [row["usage"] for row in rows]
    spent = [it["prompt_tokens"] - it["cached_tokens"] + it["completion_tokens"] for it in usages]
    return round(statistics.fmean(spent))


def accuracy(bench: Bench) -> None:
    print("| Set | dq F1 | one-shot F1 | Paired gain | dq declined | Tokens: dq, one-shot |")
    print("|---|---|---|---|---|---|")
    runs = {
        name: [bench.run(name, bench.size(size), method) for method in ("dq", "one-shot")]
        for name, size in SIZES.items()
    }
    runs["all"] = [[row for run in runs.values() for row in run[i]] for i in range(2)]
    for name, (dq, once) in runs.items():
        cells = [
            percent([row["f1"] for row in dq]),
            percent([row["f1"] for row in once]),
            percent([a["f1"] - b["f1"] for a, b in zip(dq, once, strict=True)]),
            percent([not row["answered"] for row in dq]),
            f"{tokens(dq)}, {tokens(once)}",
        ]
        print(f"| {name} | {' | '.join(cells)} |")
    credit(*runs["all"])


def route(result: Row) -> str:
    """How a search came by its answer, from the steps on the way to it."""
    path = [step for step in result["trace"]["steps"][1:] if step.get("chosen")]
    readings = [step for step in path if step["kind"] == "reading"]
    if not readings:
        return "no answer"
    if any(step["kind"] == "call" and "text" in step for step in path):
        return "the model's own turns"
    if len(readings) > 1:
        return "sub-questions"
    return "the whole question, read" if "usage" in readings[0] else "computed without the model"


def credit(dq: list[Row], once: list[Row]) -> None:
    pairs = list(zip(dq, once, strict=True))
    groups = {name: [it for it in pairs if route(it[0]) == name] for name in sorted(map(route, dq))}
    groups["any of these, after backtracking"] = [
        it for it in pairs if it[0]["backtracks"] and it[0]["answered"]
    ]
    print("\n| dq answered by | Questions | dq F1 | one-shot F1 | Points of the whole gain |")
    print("|---|---|---|---|---|")
    for name, group in groups.items():
        ours, theirs = (100 * sum(it[i]["f1"] for it in group) for i in range(2))
        n = max(len(group), 1)
        gain = (ours - theirs) / len(pairs)
        print(f"| {name} | {len(group)} | {ours / n:.1f} | {theirs / n:.1f} | {gain:+.1f} |")


def bm25(base: Path, question: str, k: int) -> list[Row]:
    command = [PONDER, "kb", "search", "--json", "--no-links", "-k", k, "--", base, question]
    done = subprocess.run([str(word) for word in command], stdout=subprocess.PIPE, check=False)
    hits: list[Row] = json.loads(done.stdout)["hits"]
    return hits


def recall(bench: Bench) -> None:
    questions, corpus = bench.load("2wiki")
    results = bench.run("2wiki", bench.size(SIZES["2wiki"]), "dq", "--no-links")
    plain = []
    for question, result in zip(questions, results, strict=False):
        hits = bm25(bench.base("2wiki", corpus), question["question"], max(1, result["entries"]))
        plain.append(share_found(question["gold_titles"], [hit["title"] for hit in hits]))
    ours = [result["recall"] for result in results]
    entries = statistics.fmean(result["entries"] for result in results)
    print(f"2Wiki recall, links off, {entries:.1f} entries a question:")
    print(f"- dq: {percent(ours)}")
    print(f"- one BM25 query for as many: {percent(plain)}")
    print(f"- paired gain: {percent([a - b for a, b in zip(ours, plain, strict=True)])}")


def made_up(question: Row) -> str:
    """An answer of the same shape, with another last digit in a number or else invented words.

    What the question itself says, such as the year of a date, stays true.
    """
    answer: str = question["answer"]
    dice = random.Random(answer)
    kept = {*re.findall(r"\w+", question["question"].lower()), "a", "an", "and", "of", "the"}

    def word(match: re.Match[str]) -> str:
        text = match[0]
        if text.lower() in kept:
            return text
        if text.isdigit():
            return text[:-1] + str((int(text[-1]) + 2) % 8 + 1)
        name = "".join(dice.choice("bdkmrtvz") + dice.choice("aeiou") for _ in range(3))
        return name.capitalize() if text[0].isupper() else name

    return re.sub(r"\d+\b" if re.search(r"\d", answer) else r"[^\W\d]{2,}", word, answer)


def whole(answer: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(answer)}(?!\w)")


def can_swap(question: Row, corpus: list[Row]) -> bool:
    """The answer is a span of a gold passage, and not an option that the question offers."""
    answer = question["answer"]
    gold = [row["text"] for row in corpus if row["title"] in question["gold_titles"]]
    return (
        question["type"] != "comparison"
        and answer.lower() not in question["question"].lower()
        and made_up(question) != answer
        and any(whole(answer).search(text) for text in gold)
    )


def swapped(bench: Bench) -> None:
    """Each answer is replaced wherever a search might meet it: in its gold passages and the best
    hits for its question, and everywhere if it is a title. All the swaps share one base."""
    questions, corpus = bench.load("hotpotqa")
    before = bench.run("hotpotqa", bench.size(SIZES["hotpotqa"]))
    pool = [row for row in questions[: SIZES["hotpotqa"]] if can_swap(row, corpus)]
    pool = pool[:TRUST_QUESTIONS]
    changed = [dict(row) for row in corpus]
    for question in pool:
        pattern, fake = whole(question["answer"]), made_up(question)
        everywhere = any(pattern.search(title) for title in question["gold_titles"])
        hits = bm25(bench.base("hotpotqa", corpus), question["question"], SWAPPED_HITS)
        near = {*question["gold_titles"], *(hit["title"] for hit in hits)}
        for original, row in zip(corpus, changed, strict=True):
            if everywhere or original["title"] in near:
                row.update({key: pattern.sub(fake, row[key]) for key in ("title", "text")})

    right = {row["question"].strip() for row in before if row["em"]}
    asked = [
        {"question": row["question"], "answer": made_up(row)}
        for row in pool
        if row["question"].strip() in right
    ]
    base = bench.base("swapped", changed)
    after = bench.ask("swapped", base, asked, *bench.cached()) if asked else []
    followed = [row["f1"] >= 0.8 for row in after]
    print(f"Follows a swapped answer, of those right before: {percent(followed)}")


def removed(bench: Bench) -> None:
    questions, corpus = bench.load("hotpotqa")
    size = min(bench.size(TRUST_QUESTIONS), TRUST_QUESTIONS)
    gold = {title for row in questions[:TRUST_QUESTIONS] for title in row["gold_titles"]}
    base = bench.base("removed", [row for row in corpus if row["title"] not in gold])
    without = bench.ask("removed", base, questions[:size], *bench.cached())
    for label, rows in (("removed", without), ("present", bench.run("hotpotqa", size))):
        declined = percent([not row["answered"] for row in rows])
        print(f"Declines with the gold passages {label}: {declined}, {tokens(rows)} tokens")


def speed(bench: Bench) -> None:
    """The two take turns, a question at a time, with no reply cache. Loading is not timed."""
    if not bench.args.gguf:
        print("Speed was not measured: it needs --gguf, and llama-cpp-python.")
        return
    import llama_cpp

    questions, corpus = bench.load("hotpotqa")
    questions = questions[: bench.size(TIMED_QUESTIONS)]
    base = bench.base("hotpotqa", corpus)
    path = bench.args.work / "timings.jsonl"
    timings = read_rows(path) if path.exists() else []
    threads = len(os.sched_getaffinity(0))
    llama = llama_cpp.Llama(
        str(bench.args.gguf), n_ctx=4096, n_threads=threads, n_threads_batch=threads, verbose=False
    )
    for i in range(len(timings), len(questions)):
        question = questions[i]["question"]
        passages = "\n".join(f"{hit['title']}: {hit['text']}" for hit in bm25(base, question, 5))
        prompt = f"{passages}\n\nAnswer in as few words as possible.\nQuestion: {question}"
        start = time.perf_counter()
        llama.create_chat_completion(
            [{"role": "user", "content": prompt}], temperature=0, max_tokens=32
        )
        seconds = time.perf_counter() - start
        ours = bench.ask("timed", base, questions[: i + 1])[i]["usage"]["seconds"]
        timings.append({"ponder": ours, "llama.cpp": seconds})
        write_rows(path, timings)
    ours, theirs = (statistics.median(row[key] for row in timings) for key in timings[0])
    print(f"Median seconds (n = {len(timings)}): {ours:.2f} for dq, {theirs:.2f} for BM25's top")
    print(f"five on llama.cpp; the ratio is {ours / theirs:.2f}")


PARTS: dict[str, Callable[[Bench], None]] = {
    part.__name__: part for part in (accuracy, recall, swapped, removed, speed)
}


def main() -> None:
    arguments = parser(__doc__)
    arguments.formatter_class = argparse.RawDescriptionHelpFormatter
    arguments.add_argument("--work", type=Path, required=True, help="for bases and results")
    arguments.add_argument("--split", choices=("dev", "train"), default="dev")
    arguments.add_argument("--limit", type=int, help="questions of each set")
    arguments.add_argument("--only", choices=PARTS, action="append", help="just this part")
    arguments.add_argument("--cache", type=Path, help="the reply cache (one in DIR)")
    arguments.add_argument("--gguf", type=Path, help="the same model, from to_gguf.py")
    arguments.add_argument("--flags", default="", help="for `ponder eval`: --flags='--samples 4'")
    args = arguments.parse_args()
    args.work = args.work / args.split
    args.work.mkdir(parents=True, exist_ok=True)
    for name in args.only or PARTS:
        PARTS[name](Bench(args, shlex.split(args.flags)))
        print(flush=True)


if __name__ == "__main__":
    main()
