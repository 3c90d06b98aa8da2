#!/usr/bin/env python3
"""Time `ponder train adapter` beside PEFT in float32, on SmolLM2-360M with all the cores.

    pip install torch transformers peft
    train_speed.py long [--data FOLDER]       examples of 768 tokens that share no pass
    train_speed.py epoch SFT [--groups N]     the first trajectories of `ponder export sft`
    train_speed.py adapter DIR                `ponder bench` with and without an adapter

Both sides take the same steps on the same tokens, each in a process of its own. The times leave
out start-up, and the memory is the peak resident set, mapped weights included.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import probe
import torch
import train_common as common
from transformers import PreTrainedTokenizerFast

LONG_TOKENS, LONG_EXAMPLES, BATCH, ROUNDS = 768, 4, 4, 5


def measured(command: list[str]) -> tuple[Any, float]:
    """What a command prints, and its peak memory in GB."""
    with tempfile.TemporaryFile() as out:
        child = subprocess.Popen(command, stdout=out)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            sys.exit(f"{command[0]} failed")
        out.seek(0)
        return json.load(out), usage.ru_maxrss * 1024 / 1e9


def time_peft(model: Path, steps: list[Any]) -> None:
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    tuned = common.with_new_adapter(model)
    common.backward(tuned, [{"ids": list(range(64)), "n_prompt": 1}])  # pages the weights in
    tuned.zero_grad()
    start = time.perf_counter()
    common.train(tuned, steps)
    print(json.dumps({"seconds": time.perf_counter() - start}))


def compare(model: Path, rows: list[Any], batch: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        data, plan = common.write_rows(Path(folder, "rows.jsonl"), rows), Path(folder, "plan.json")
        plan.write_text(json.dumps(common.train_probe("plan", model, data, batch)))
        common.run_json(*common.train_command(model, common.DIALOGUES, Path(folder, "converts")))
        ours, our_gb = measured(
            common.train_command(model, data, Path(folder, "out"), "--batch", batch)
        )
        theirs, their_gb = measured([sys.executable, __file__, "peft", str(plan)])
    tokens = ours["tokens"]
    print(f"{len(rows)} rows, {tokens} tokens, of which ponder passes {ours['passed_tokens']}")
    for name, result, gb in (("ponder", ours, our_gb), ("PEFT", theirs, their_gb)):
        seconds = result["seconds"]
        print(f"{name:7}{seconds:7.1f} s{tokens / seconds:7.0f} tokens/s{gb:7.2f} GB")
    print(f"{theirs['seconds'] / ours['seconds']:.2f} times as fast, in {our_gb / their_gb:.2f}")


def long_rows(model: Path, data: Path) -> list[Any]:
    """Nearly all of each example has a loss."""
    tokenizer = PreTrainedTokenizerFast.from_pretrained(model)
    prompt = [{"role": "user", "content": "Write."}]
    start = tokenizer.apply_chat_template(prompt, add_generation_prompt=True, return_dict=False)
    lines = (data / "qa/hotpotqa_train_corpus.jsonl").read_text().splitlines()
    rows = []
    for i in range(LONG_EXAMPLES):
        text = " ".join(json.loads(line)["text"] for line in lines[30 * i : 30 * i + 30])
        reply = tokenizer.decode(tokenizer.encode(text)[: LONG_TOKENS - len(start) - 1])
        completion = [{"role": "assistant", "content": reply}]
        rows.append({"prompt": prompt, "completion": completion, "group": i})
    return rows


def first_groups(path: Path, count: int) -> list[Any]:
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    groups = list(dict.fromkeys(row["group"] for row in rows))[:count]
    return [row for row in rows if row["group"] in groups]


def compare_adapter(adapter: Path) -> None:
    base = json.loads((adapter / "adapter_config.json").read_text())["base_model_name_or_path"]
    bench = [probe.BUILD / "ponder", "bench", "--json", "--quiet", "-m", base]
    pairs = [
        (common.run_json(*bench, "--adapter", adapter), common.run_json(*bench))
        for _ in range(ROUNDS)
    ]
    for figure in ("prompt_tokens_per_s", "generated_tokens_per_s"):
        tuned, plain = (statistics.median(pair[i][figure] for pair in pairs) for i in (0, 1))
        print(f"{figure}: {tuned:.0f} with the adapter, {plain:.0f} without: {tuned / plain:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["long", "epoch", "adapter", "peft"])
    parser.add_argument("path", type=Path, nargs="?")
    parser.add_argument("--data", type=Path, default=probe.ROOT / "../shared/data")
    parser.add_argument("--groups", type=int, default=4)
    args = parser.parse_args()
    if args.what != "long" and not args.path:
        parser.error(f"{args.what} needs a path")
    model = probe.smollm2("360M")
    if args.what == "long":
        compare(model, long_rows(model, args.data), 1)
    elif args.what == "epoch":
        compare(model, first_groups(args.path, args.groups), BATCH)
    elif args.what == "adapter":
        compare_adapter(args.path)
    else:
        time_peft(model, json.loads(args.path.read_text()))


if __name__ == "__main__":
    main()
