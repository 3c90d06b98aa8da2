#!/usr/bin/env python3
"""How far rounding moves the engine from float32, beside llama.cpp at the same width.

    pip install torch transformers llama-cpp-python gguf
    engine_accuracy.py [--size 360M] [--split dev]

It prints the mean KL divergence of each from transformers in float32, over 2,000 tokens: two
passages of 500 from HotpotQA's Wikipedia paragraphs and two from GSM8K's worked problems.
"""

import argparse
import json
from pathlib import Path

import llama_cpp
import numpy as np
import probe
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

LENGTH = 500


def read_passages(data: Path, split: str, folder: Path) -> list[list[int]]:
    maths = "gsm8k_train_first1000" if split == "train" else "gsm8k_test_first660"
    sources = {
        f"qa/hotpotqa_{split}_corpus.jsonl": ("title", "text"),
        f"math/{maths}.jsonl": ("question", "answer"),
    }
    tokenizer = AutoTokenizer.from_pretrained(folder)
    passages = []
    for name, fields in sources.items():
        rows = [json.loads(line) for line in (data / name).read_text().split("\n")[:25]]
        ids = tokenizer.encode("\n\n".join("\n".join(row[f] for f in fields) for row in rows))
        passages += [ids[:LENGTH], ids[LENGTH : 2 * LENGTH]]
    return passages


def peer_logits(path: Path, passages: list[list[int]]) -> np.ndarray:
    model = llama_cpp.Llama(str(path), n_ctx=512, logits_all=True, verbose=False)
    results = []
    for ids in passages:
        model.reset()
        model.eval(ids)
        results.append(model.scores[: len(ids)].copy())
    return np.concatenate(results)


def mean_kl(reference: torch.Tensor, logits: np.ndarray) -> float:
    other = torch.from_numpy(logits).log_softmax(-1)
    return float((reference.exp() * (reference - other)).sum(-1).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", default="360M")
    parser.add_argument("--split", choices=["dev", "train"], default="dev")
    parser.add_argument("--data", type=Path, default=probe.ROOT.parent / "shared/data")
    args = parser.parse_args()

    folder = probe.smollm2(args.size)
    passages = read_passages(args.data, args.split, folder)
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    with torch.no_grad():
        reference = model(torch.tensor(passages)).logits.flatten(0, 1).log_softmax(-1)

    print(f"SmolLM2-{args.size}, {len(reference)} tokens\n")
    print("| Bits | ponder | llama.cpp | Ratio |\n|---|---|---|---|")
    for bits in (8, 4):
        ours = mean_kl(reference, probe.logits(folder, passages, bits))
        theirs = mean_kl(reference, peer_logits(probe.gguf(args.size, bits), passages))
        print(f"| {bits} | {ours:.5f} | {theirs:.5f} | {ours / theirs:.2f} |")


if __name__ == "__main__":
    main()
