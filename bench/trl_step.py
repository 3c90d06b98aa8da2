#!/usr/bin/env python3
"""Check that TRL loads what `ponder export` writes, and trains a step on it.

Needs: trl peft datasets torch. It makes its own rows, with SmolLM2-135M, in under a minute.
"""

import math
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import torch
from datasets import load_dataset
from kb_common import PONDER, ROOT, add, read_rows, write_rows
from peft import LoraConfig
from trl import DPOConfig, DPOTrainer, SFTConfig, SFTTrainer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROBLEMS = [
    {"question": f"Ana has {a} pens and buys {b} more. How many has she now?", "answer": a + b}
    for a, b in ((3, 4), (12, 5), (7, 9), (20, 6))
]


def ponder(*words: object) -> None:
    subprocess.run([str(word) for word in (PONDER, *words, "--quiet")], check=True)


def require(holds: bool, what: str) -> None:
    if not holds:
        raise SystemExit(f"FAILED: {what}")


def make_trainer(kind: Any, config: Any, rows: Path) -> Any:
    settings = config(
        output_dir=str(rows.with_suffix(".out")),
        max_steps=1,
        per_device_train_batch_size=1,
        max_length=None,
        use_cpu=True,
        bf16=False,
        gradient_checkpointing=False,
        save_strategy="no",
        report_to="none",
    )
    data = load_dataset("json", data_files=str(rows), split="train", cache_dir=str(rows.parent))
    return kind(MODEL, args=settings, train_dataset=data, peft_config=LoraConfig(r=4))


def train_a_step(name: str, trainer: Any) -> None:
    loss = trainer.train().training_loss
    weights = trainer.model.named_parameters()
    moved = [bool(value.any()) for key, value in weights if "lora_B" in key]
    require(math.isfinite(loss) and loss > 0, f"the {name} loss is {loss}")
    require(bool(moved) and all(moved), f"the {name} step left the adapter at zero")
    print(f"{name}: {len(trainer.train_dataset)} rows loaded; one step, loss {loss:.3f}")


def check_sft(work: Path) -> None:
    base, traces, rows = work / "base.db", work / "traces.jsonl", work / "sft.jsonl"
    add(base, ROOT / "examples/handbook")
    questions = ROOT / "examples/handbook-questions.csv"
    ponder("annotate", questions, "--kb", base, "--no-teacher", "--out", traces)
    ponder("export", "sft", traces, "--out", rows)

    trainer = make_trainer(SFTTrainer, SFTConfig, rows)
    for row, example in zip(read_rows(rows), trainer.train_dataset, strict=True):
        labels = trainer.data_collator([example])["labels"][0]
        learned = trainer.processing_class.decode(labels[labels != -100])
        wanted = row["completion"][0]["content"] + "<|im_end|>\n"
        require(learned == wanted, f"the loss falls on {learned!r}, not on {wanted!r}")
    train_a_step("sft", trainer)


def check_dpo(work: Path) -> None:
    problems, results, rows = work / "problems.jsonl", work / "run.jsonl", work / "dpo.jsonl"
    write_rows(problems, PROBLEMS)
    flags = ("-m", MODEL, "--threads", 1, "--max-tokens", 120, "--out", results)
    ponder("eval", "solve", problems, "--method", "tree,paper:2", *flags)
    ponder("export", "dpo", results, "--out", rows)
    train_a_step("dpo", make_trainer(DPOTrainer, DPOConfig, rows))


def main() -> None:
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as work:
        check_sft(Path(work))
        check_dpo(Path(work))


if __name__ == "__main__":
    main()
