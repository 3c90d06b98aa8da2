"""Adds and searches a million passages, beside tantivy and bm25s.

The corpus is hotpotqa_dev's, spread among made-up passages. Each of those has a made-up title and
a few sentences drawn from the other corpora, with some rare words respelled, so that the vocabulary
grows as a real one does. Everything runs on the same files, each in a process of its own.

Needs: pip install tantivy bm25s PyStemmer
"""

import itertools
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import kb_common as common

K = 5
FILLER = ["hotpotqa_train", "2wiki_dev", "musique_dev", "musique_train"]
SYLLABLES = [c + v for c in "bdfgklmnprstvz" for v in "aeiou"]

Searcher = Callable[[str], list[str]]


def made_up_word(rng: random.Random) -> str:
    """One of about 20 million, the first ones most often."""
    number, word = int(70 ** rng.uniform(1.5, 3.95)), ""
    while number:
        number, digit = divmod(number, len(SYLLABLES))
        word += SYLLABLES[digit]
    return word.capitalize() + "n"


def passages(folder: Path, count: int) -> Iterator[common.Row]:
    rng = random.Random(1)
    real = common.read_rows(folder / "hotpotqa_dev_corpus.jsonl")
    rows = [row for name in FILLER for row in common.read_rows(folder / f"{name}_corpus.jsonl")]
    sentences = [s.split() for row in rows for s in re.split(r"(?<=[a-z]{2}\.) ", row["text"])]
    seen = Counter(word for sentence in sentences for word in sentence)
    title_words = [word for row in rows for word in row["title"].split() if word.isalpha()]
    places = dict(zip(rng.sample(range(count), len(real)), real, strict=True))
    for i in range(count):
        if i in places:
            yield {**places[i], "id": i}
            continue
        title = " ".join([*rng.sample(title_words, rng.randint(1, 2)), made_up_word(rng)])
        words = itertools.chain.from_iterable(rng.sample(sentences, rng.randint(2, 5)))
        text = (made_up_word(rng) if seen[w] < 3 and rng.random() < 0.5 else w for w in words)
        yield {"id": i, "title": title, "text": f"{title}: {' '.join(text)}"}


def stream(corpus: Path) -> Iterator[common.Row]:
    with corpus.open(encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def build_tantivy(corpus: Path, folder: Path) -> Searcher:
    import tantivy

    schema = tantivy.SchemaBuilder()
    for field in ("title", "text"):
        schema.add_text_field(field, stored=True, tokenizer_name="en_stem", index_option="freq")
    index = tantivy.Index(schema.build(), path=str(folder))
    writer = index.writer(heap_size=200_000_000)
    for row in stream(corpus):
        writer.add_document(tantivy.Document(title=row["title"], text=row["text"]))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    searcher = index.searcher()

    def search(question: str) -> list[str]:
        from bm25s.stopwords import STOPWORDS_EN

        words = [w for w in re.findall(r"[^\W_]+", question.lower()) if w not in STOPWORDS_EN]
        query = index.parse_query(" ".join(words), ["title", "text"])
        hits = searcher.search(query, K, count=False).hits
        return [searcher.doc(address)["title"][0] for _, address in hits]

    return search


def build_bm25s(corpus: Path, folder: Path) -> Searcher:
    import bm25s
    import Stemmer

    titles: list[str] = []

    def texts() -> Iterator[str]:
        for row in stream(corpus):
            titles.append(row["title"])
            yield f"{row['title']} {row['text']}"

    options = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}
    index = bm25s.BM25()
    index.index(bm25s.tokenize(texts(), **options), show_progress=False)
    index.save(str(folder))

    def search(question: str) -> list[str]:
        tokens = bm25s.tokenize(question, return_ids=False, **options)
        return [titles[i] for i in index.retrieve(tokens, k=K, show_progress=False).documents[0]]

    return search


def run_peer(name: str, corpus: Path, folder: Path) -> None:
    """The child's part: prints the seconds to build, then a result for each question."""
    questions = json.load(sys.stdin)
    started = time.perf_counter()
    search = {"tantivy": build_tantivy, "bm25s": build_bm25s}[name](corpus, folder)
    seconds = time.perf_counter() - started
    search(questions[0])
    results = []
    for question in questions:
        started = time.perf_counter()
        results.append({"titles": search(question), "seconds": time.perf_counter() - started})
    json.dump([seconds, results], sys.stdout)


def run_measured(command: list[str | Path], text: str = "") -> tuple[str, float, int]:
    """A command's output, seconds and peak memory in MB."""
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as given, tempfile.TemporaryFile("w+") as output:
        given.write(text)
        given.seek(0)
        child = subprocess.Popen(command, stdin=given, stdout=output)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise subprocess.CalledProcessError(status, command)
        output.seek(0)
        return output.read(), time.perf_counter() - started, usage.ru_maxrss // 1024


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--passages", type=int, default=1_000_000)
    parser.add_argument("--corpus", type=Path, help="keep the corpus in this file, and reuse it")
    parser.add_argument("--engines", nargs="*", default=["ponder", "tantivy", "bm25s"])
    parser.add_argument("--child", nargs=2, help="used by the benchmark itself")
    args = parser.parse_args()
    if args.child and args.child[0] == "corpus":
        common.write_rows(args.corpus, passages(args.data / "qa", args.passages))
        return
    if args.child:
        run_peer(args.child[0], args.corpus, Path(args.child[1]))
        return

    rows = common.read_rows(args.data / "qa/hotpotqa_dev_questions.jsonl")[:500]
    questions = [row["question"] for row in rows]
    with tempfile.TemporaryDirectory() as scratch:
        corpus = args.corpus or Path(scratch) / "corpus.jsonl"
        again = [sys.executable, __file__, args.data, "--corpus", corpus, "--child"]
        if not corpus.exists():
            run_measured([*again, "corpus", "", "--passages", str(args.passages)])
        print("| | Added a second | Peak MB | MB on disk | Median ms | p95 ms | Recall@5 |")
        print("|---|---|---|---|---|---|---|")
        for name in args.engines:
            folder = Path(scratch) / name
            folder.mkdir()
            if name == "ponder":
                base = folder / "base"
                _, seconds, memory = run_measured([common.PONDER, "kb", "add", "-q", base, corpus])
                runs = {
                    "ponder": common.search(base, questions, K),
                    "ponder, no links": common.search(base, questions, K, "no-links"),
                }
            else:
                output, _, memory = run_measured([*again, name, folder], json.dumps(questions))
                seconds, results = json.loads(output)
                runs = {name: results}
            disk = sum(path.stat().st_size for path in folder.iterdir()) >> 20
            for label, results in runs.items():
                times = [result["seconds"] for result in results]
                recall = [
                    common.share_found(row["gold_titles"], result["titles"])
                    for row, result in zip(rows, results, strict=True)
                ]
                print(
                    f"| {label} | {args.passages / seconds:,.0f} | {memory} | {disk} "
                    f"| {common.percentile_ms(times, 50):.2f} "
                    f"| {common.percentile_ms(times, 95):.2f} "
                    f"| {common.mean_with_interval(recall)} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
