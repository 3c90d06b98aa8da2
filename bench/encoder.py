"""Check the encoders against sentence-transformers, and time both on the same cores.

Needs `pip install sentence-transformers`, and a build with -DPONDER_TESTS=ON. Exits with 1 if an
id differs, a cosine is below 0.995, or ponder is less than twice as fast.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer

MODELS = ["paraphrase-multilingual-MiniLM-L12-v2", "all-MiniLM-L6-v2"]
MAX_IDS = 512
QUERIES = 30


def column(path: Path, field: str) -> list[str]:
    return [json.loads(line)[field] for line in path.open(encoding="utf-8")]


def load_texts(data: Path) -> dict[str, list[str]]:
    pairs = json.loads((data / "qa/dq_reliable.json").read_text(encoding="utf-8"))
    russian = (data / "math/mgsm_ru.tsv").read_text(encoding="utf-8").splitlines()
    return {
        "English questions": column(data / "qa/hotpotqa_dev_questions.jsonl", "question"),
        "Chinese questions": [pair["q"] for pair in pairs],
        "Russian problems": [line.split("\t")[0] for line in russian],
        "English passages": column(data / "qa/hotpotqa_dev_corpus.jsonl", "text"),
    }


def awkward_texts(count: int) -> list[str]:
    """Seeded jumbles of marks, spaces, controls and scripts.

    The reference's BERT normaliser has tables from an old Unicode, so these keep to characters
    whose category has not changed since 3.2.
    """
    old = unicodedata.ucd_3_2_0
    characters = [chr(code) for code in range(1, 0x30000)]
    stable = [c for c in characters if old.category(c) == unicodedata.category(c)]
    known = [c for c in stable if old.category(c) not in ("Cn", "Cs")]
    narrow = [c for c in known if ord(c) < 0x3400 or 0xFB00 <= ord(c) <= 0xFFFF]
    common = list(
        "abe \u0130\u00df\u03a3\t\r\n\u0301\u0308\u200b\u200d\u00a0\u2581\uff76\uff9e#.😀"
    )
    rng = random.Random(1)
    return [
        "".join(rng.choice(rng.choice([known, narrow, common, common])) for _ in range(12))
        for _ in range(count)
    ]


def drive(program: Path, before: list[str], texts: list[str], after: list[str]) -> str:
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(texts, file)
        file.flush()
        return subprocess.check_output([program, *before, file.name, *after], text=True)


def check_ids(build: Path, model: str, texts: list[str]) -> bool:
    path = hf_hub_download(model, "tokenizer.json")
    reference = Tokenizer.from_file(path)
    reference.no_padding()
    reference.enable_truncation(MAX_IDS)
    lines = drive(build / "tests/encoder_ids", [path], texts, []).splitlines()
    wrong = [
        text
        for text, line, encoded in zip(texts, lines, reference.encode_batch(texts), strict=True)
        if [int(word) for word in line.split()] != encoded.ids
    ]
    print(f"{model}: ids differ on {len(wrong)} of {len(texts)} texts")
    for text in wrong[:5]:
        print(f"  {text!a}")
    return not wrong


def seconds(function: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def compare(build: Path, model: str, peer: Any, label: str, texts: list[str]) -> bool:
    """Print one row. Each side gets its best of three rounds, the peer's at three batch sizes."""
    theirs = peer.encode(texts, normalize_embeddings=True)
    reports, peer_seconds = [], []
    with tempfile.TemporaryDirectory() as folder:
        out = f"{folder}/vectors"
        before = [model, str(torch.get_num_threads())]
        for batch_size in (8, 32, 64):
            peer_seconds.append(seconds(peer.encode, texts, batch_size=batch_size))
            reports.append(json.loads(drive(build / "tests/embed_texts", before, texts, [out])))
        ours = np.fromfile(out, dtype=np.float32).reshape(theirs.shape)
    report = min(reports, key=lambda r: r["batch_seconds"])
    cosine = float((ours * theirs).sum(axis=1).min())
    ratio = min(peer_seconds) / report["batch_seconds"]
    query = np.median(report["query_seconds"][:QUERIES])
    peer_query = np.median([seconds(peer.encode, [text]) for text in texts[:QUERIES]])
    print(
        f"| {label} ({len(texts)}) | {cosine:.4f} | {len(texts) / report['batch_seconds']:.0f} "
        f"| {len(texts) / min(peer_seconds):.0f} | {ratio:.1f} "
        f"| {query * 1e3:.1f}; {peer_query * 1e3:.1f} "
        f"| {np.percentile(report['search_seconds'], 95) * 1e3:.1f} "
        f"| {np.median([r['first_vector_seconds'] for r in reports]) * 1e3:.0f} |"
    )
    return bool(cosine > 0.995 and ratio >= 2)


def time_model(build: Path, model: str, sets: dict[str, list[str]], size: int) -> bool:
    peer = SentenceTransformer(model, device="cpu")
    print(f"\n{model}\n")
    print(
        "| Texts | Lowest cosine | ponder, texts/s | Peer, texts/s | Ratio | One text, ms: ponder;"
        " peer | With a scan of 50,000, p95 ms | Open and first vector, ms |\n" + "|-" * 8 + "|"
    )
    passed = True
    for label, texts in sets.items():
        sizes = np.cumsum([len(text.encode()) for text in texts])
        passed &= compare(build, model, peer, label, texts[: np.searchsorted(sizes, size)])
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--model", action="append", help="default: both MiniLM models")
    parser.add_argument("--only", choices=["ids", "vectors"])
    parser.add_argument("--bytes", type=int, default=30000, help="of each kind of text to time")
    args = parser.parse_args()
    torch.set_num_threads(len(os.sched_getaffinity(0)))

    sets = load_texts(args.data)
    passed = True
    for model in args.model or [f"sentence-transformers/{name}" for name in MODELS]:
        if args.only != "vectors":
            real = [text for texts in sets.values() for text in texts]
            passed &= check_ids(args.build, model, real + awkward_texts(20000))
        if args.only != "ids":
            passed &= time_model(args.build, model, sets, args.bytes)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
