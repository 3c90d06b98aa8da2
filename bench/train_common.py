"""What the comparisons with PEFT share: ponder's side of them, and PEFT's training step."""

import json
import subprocess
from pathlib import Path
from typing import Any

import probe
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM

MODULES = ["q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"]
DIALOGUES = probe.ROOT / "tests/data/train/dialogues.jsonl"


def run_json(*command: object) -> Any:
    done = subprocess.run([str(word) for word in command], stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def train_probe(*words: object) -> Any:
    return run_json(probe.BUILD / "tests/train_probe", *words)


def train_command(model: Path, data: Path, out: Path, *flags: object) -> list[str]:
    words = [probe.BUILD / "ponder", "train", "adapter", data, "--out", out, "-m", model]
    return [str(word) for word in (*words, "--validation", 0, "--json", "--quiet", *flags)]


def write_rows(path: Path, rows: list[Any]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def load(model: Path) -> Any:
    return AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32)


def with_new_adapter(model: Path) -> Any:
    """Rank 16 on all linear layers, as ponder's defaults are."""
    torch.manual_seed(0)
    config = LoraConfig(r=16, lora_alpha=32, target_modules=MODULES, task_type="CAUSAL_LM")
    return get_peft_model(load(model), config)


def backward(model: Any, examples: list[Any]) -> float:
    """Add the gradient of the mean loss, and return that loss.

    One example at a time needs no padding and the least memory, and only the rows with a loss get
    logits: both are in PEFT's favour.
    """
    targets = sum(len(e["ids"]) - e["n_prompt"] for e in examples)
    total = 0.0
    for example in examples:
        ids = torch.tensor(example["ids"])
        wanted = ids[example["n_prompt"] :]
        logits = model(ids[None, :-1], logits_to_keep=len(wanted), use_cache=False).logits[0]
        loss = torch.nn.functional.cross_entropy(logits, wanted, reduction="sum") / targets
        torch.autograd.backward(loss)
        total += loss.item()
    return total


def train(model: Any, steps: list[Any]) -> list[float]:
    """Take the steps of `train_probe plan`, and return their losses."""
    values = [p for p in model.parameters() if p.requires_grad]
    optimiser = torch.optim.AdamW(values, weight_decay=0.01, fused=True)
    losses = []
    for step in steps:
        losses.append(backward(model, step["examples"]))
        torch.nn.utils.clip_grad_norm_(values, 1.0)
        optimiser.param_groups[0]["lr"] = step["rate"]
        optimiser.step()
        optimiser.zero_grad()
    return losses
