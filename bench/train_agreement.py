#!/usr/bin/env python3
"""Check `ponder train adapter` against PyTorch and PEFT, and fail if they disagree.

    pip install torch transformers peft
    train_agreement.py [--data FOLDER] [--only families|gradients|curves]

families   gradients on a tiny model of each family
gradients  the same on SmolLM2-135M
curves     50 steps from one adapter on both sides; then each side runs ponder's result
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import probe
import torch
import train_common as common
from peft import PeftModel
from safetensors import safe_open
from safetensors.torch import load_file
from transformers import PreTrainedTokenizerFast

STEPS, BATCH, REPLIES, REPLY_TOKENS = 50, 2, 10, 32


def short_rows(data: Path, count: int) -> list[Any]:
    """Questions of HotpotQA's training set, each with the pages that it needs and its answer."""
    rows = []
    for line in (data / "qa/hotpotqa_train_questions.jsonl").read_text().splitlines()[:count]:
        item = json.loads(line)
        titles = " and ".join(item["gold_titles"])
        rows.append(
            {
                "prompt": [{"role": "user", "content": item["question"]}],
                "completion": [
                    {"role": "assistant", "content": f"Read {titles}: {item['answer']}"}
                ],
            }
        )
    return rows


def with_random_adapter(model: Path, folder: Path) -> Any:
    """With B at zero, the gradient of A would be zero too."""
    tuned = common.with_new_adapter(model)
    for name, value in tuned.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(value, std=0.01)
    tuned.save_pretrained(folder)
    return tuned


def cosine(a: torch.Tensor, b: torch.Tensor) -> float:
    return torch.cosine_similarity(a.double().flatten(), b.double().flatten(), 0, 1e-30).item()


def check_gradients(label: str, model: Path, data: Path, scratch: Path) -> bool:
    adapter, out = scratch / f"{label}-adapter", scratch / "gradients"
    tuned = with_random_adapter(model, adapter)
    loss = common.backward(tuned, common.train_probe("plan", model, data, 1000)[0]["examples"])
    theirs = {
        name.replace(".default", ""): value.grad
        for name, value in tuned.named_parameters()
        if value.requires_grad
    }
    whole = torch.cat([gradient.flatten() for gradient in theirs.values()])
    agrees = True
    for bits, least in ((16, 0.999), (8, 0.98)):
        our_loss = common.train_probe("gradients", model, data, adapter, bits, out)
        ours = load_file(out)
        our_whole = torch.cat([ours[name].flatten() for name in theirs])
        overall, length = cosine(our_whole, whole), (our_whole.norm() / whole.norm()).item()
        worst = min(cosine(ours[name], theirs[name]) for name in theirs)
        print(
            f"{label}, {bits} bits: cosine {overall:.6f} (worst tensor {worst:.6f}), "
            f"length ratio {length:.4f}, loss {our_loss:.4f} against {loss:.4f}"
        )
        agrees &= overall > least and abs(length - 1) < 0.03
    return agrees


def check_families(scratch: Path) -> bool:
    agrees = True
    for family in ("llama3", "qwen2", "qwen3"):
        tiny = [probe.BUILD / "tests/engine_probe", "--tiny", family, scratch / family]
        subprocess.run([str(word) for word in tiny], check=True)
        agrees &= check_gradients(family, scratch / family, common.DIALOGUES, scratch)
    return agrees


def check_tokens(tokenizer: Any, rows: list[Any], steps: list[Any]) -> bool:
    """The template ends a turn with a line feed, which the model never has to write."""
    whole = [row["prompt"] + row["completion"] for row in rows]
    theirs = [tokenizer.apply_chat_template(chat, return_dict=False)[:-1] for chat in whole]
    same = sorted(e["ids"] for step in steps for e in step["examples"]) == sorted(theirs)
    print(f"tokens of {len(rows)} examples equal the chat template's: {same}")
    return same


def check_replies(tokenizer: Any, model: Path, adapter: Path, rows: list[Any]) -> bool:
    tuned = PeftModel.from_pretrained(common.load(model), adapter)
    theirs = []
    for row in rows:
        prompt = tokenizer.apply_chat_template(
            row["prompt"], add_generation_prompt=True, return_tensors="pt", return_dict=True
        )
        ids = tuned.generate(**prompt, max_new_tokens=REPLY_TOKENS, do_sample=False)
        new = ids[0, prompt["input_ids"].shape[1] :]
        theirs.append(tokenizer.decode(new, skip_special_tokens=True))
    same = {}
    for bits in (16, 8):
        texts = [row["prompt"][0]["content"] for row in rows]
        ours = common.train_probe("write", model, adapter, bits, *texts)
        same[bits] = sum(a == b for a, b in zip(ours, theirs, strict=True))
        print(f"{bits} bits: {same[bits]} of {len(rows)} replies equal PEFT's, as {ours[0]!r}")
    return same[16] == len(rows)


def check_curves(model: Path, rows: list[Any], scratch: Path) -> bool:
    data = common.write_rows(scratch / "curve.jsonl", rows[REPLIES:])
    steps = common.train_probe("plan", model, data, BATCH)
    tokenizer = PreTrainedTokenizerFast.from_pretrained(model)
    agrees = check_tokens(tokenizer, rows[REPLIES:], steps)

    tuned = common.with_new_adapter(model)
    tuned.save_pretrained(scratch / "start")
    theirs = torch.tensor(common.train(tuned, steps))
    print(f"PEFT: {len(theirs)} steps, from {theirs[0]:.4f} to {theirs[-1]:.4f}")
    for bits, most in ((16, 0.01), (8, 0.05)):
        out = scratch / f"trained-{bits}"
        flags = ["--adapter", scratch / "start", "--batch", BATCH, "--bits", bits, "--threads", 1]
        common.run_json(*common.train_command(model, data, out, *flags))
        with safe_open(out / "adapter_model.safetensors", "pt") as file:
            ours = torch.tensor(json.loads(file.metadata()["ponder_training"])["losses"])
        gaps = (ours - theirs).abs()
        print(
            f"{bits} bits: from {ours[0]:.4f} to {ours[-1]:.4f}; "
            f"mean gap {gaps.mean():.4f}, largest {gaps.max():.4f}"
        )
        agrees &= gaps.mean().item() < most
    return check_replies(tokenizer, model, scratch / "trained-8", rows[:REPLIES]) and agrees


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=probe.ROOT / "../shared/data")
    parser.add_argument("--only", choices=["families", "gradients", "curves"])
    args = parser.parse_args()
    torch.set_num_threads(1)
    agrees = True
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if args.only in (None, "families"):
            agrees &= check_families(scratch)
        if args.only in (None, "gradients"):
            data = common.write_rows(scratch / "rows.jsonl", short_rows(args.data, 8))
            agrees &= check_gradients("135M", probe.smollm2("135M"), data, scratch)
        if args.only in (None, "curves"):
            rows = short_rows(args.data, REPLIES + STEPS * BATCH)
            agrees &= check_curves(probe.smollm2("135M"), rows, scratch)
    sys.exit(0 if agrees else "ponder and PEFT disagree")


if __name__ == "__main__":
    main()
