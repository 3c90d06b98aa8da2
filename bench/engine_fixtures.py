#!/usr/bin/env python3
"""Write tests/data/families: a tiny model of each family, and what transformers makes of it.

    pip install torch transformers
    engine_fixtures.py

Each has a small tokenizer of the family's shape, trained on the sentences below, and a short
template in the family's format. The weights are seeded, and the tests write them anew.
"""

import json
import subprocess
import tempfile
from typing import Any

import probe
import torch
from engine_tokens import CHATS, ROLES
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast

TEXTS = [
    "The answer is 12345, and the question isn't what they'LL think: yes or no?",
    "Paris is the capital of France. Parisians know the Seine.\n\nYes. No.",
    "def main():\r\n\treturn  [x**2 for x in range(1000)]   \n\n\n",
    "北京是中国的首都。Сколько будет дважды два? cafe\u0301 café 👩‍🔬 ½²",
]
WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|DIGITS"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
CHATML = (
    "{% for m in messages %}{{ '<|im_start|>' + m.role + '\\n' + m.content + '<|im_end|>\\n' }}"
    "{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}THINK{% endif %}"
)
LLAMA_3 = (
    '{% set date_string = "2 Jan 2027" %}{{ bos_token }}'
    "{% if messages[0].role != 'system' %}"
    "{% set messages = [{'role': 'system', 'content': ''}] + messages %}{% endif %}"
    "{% for m in messages %}{{ '<|start_header_id|>' + m.role + '<|end_header_id|>\\n\\n' }}"
    '{% if loop.first %}{{ "Cutting Knowledge Date: May 2026\\n" }}'
    '{{ "Today Date: " + date_string + "\\n\\n" }}{% endif %}'
    "{{ m['content'] | trim }}<|eot_id|>{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|start_header_id|>assistant<|end_header_id|>\\n\\n' }}"
    "{% endif %}"
)
QWEN_TOKENS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]

# The sizes are uneven on purpose: the engine pads them, and the tests should see that it does.
FAMILIES: dict[str, dict[str, Any]] = {
    "llama3": {
        "config": {
            "model_type": "llama",
            "hidden_size": 128,
            "num_attention_heads": 2,
            "num_key_value_heads": 1,
            "rope_theta": 500000.0,
            "rope_scaling": {
                "rope_type": "llama3",
                "factor": 8.0,
                "low_freq_factor": 1.0,
                "high_freq_factor": 4.0,
                "original_max_position_embeddings": 64,
            },
            "tie_word_embeddings": False,
        },
        "special": [
            "<|begin_of_text|>",
            "<|start_header_id|>",
            "<|end_header_id|>",
            "<|eot_id|>",
        ],
        "template": LLAMA_3,
    },
    "qwen2": {
        "config": {
            "model_type": "qwen2",
            "hidden_size": 120,
            "num_attention_heads": 6,
            "num_key_value_heads": 2,
            "rope_theta": 1000000.0,
            "sliding_window": 16,
            "use_sliding_window": False,
            "tie_word_embeddings": True,
        },
        "special": QWEN_TOKENS,
        "template": "{% if messages[0].role != 'system' %}"
        "{{ '<|im_start|>system\\nYou are tiny. Use \\\\boxed{}.<|im_end|>\\n' }}{% endif %}"
        + CHATML.replace("THINK", ""),
    },
    "qwen3": {
        "config": {
            "model_type": "qwen3",
            "hidden_size": 96,
            "head_dim": 128,
            "num_attention_heads": 2,
            "num_key_value_heads": 2,
            "rope_parameters": {"rope_type": "default", "rope_theta": 1000000.0},
            "tie_word_embeddings": True,
        },
        "special": QWEN_TOKENS,
        "added": ["<think>", "</think>"],
        "template": CHATML.replace(
            "THINK",
            "{% if enable_thinking is false %}{{ '<think>\\n\\n</think>\\n\\n' }}{% endif %}",
        ),
    },
}


def train_tokenizer(name: str, family: dict[str, Any]) -> dict[str, Any]:
    is_llama = name == "llama3"
    tokenizer = Tokenizer(models.BPE(ignore_merges=is_llama))
    if not is_llama:
        tokenizer.normalizer = normalizers.NFC()
    words = Regex(WORDS.replace("DIGITS", r"\p{N}{1,3}" if is_llama else r"\p{N}"))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(words, "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=400, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator(TEXTS, trainer)
    tokenizer.add_special_tokens(family["special"])
    tokenizer.add_tokens(family.get("added", []))

    saved: dict[str, Any] = json.loads(tokenizer.to_str())
    if is_llama:  # Older files spell merges so; and some words must be out of the merges' reach.
        saved["model"]["merges"] = [" ".join(pair) for pair in saved["model"]["merges"][:-40]]
    return saved


def expectations(name: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([probe.BUILD / "tests/engine_probe", "--tiny", name, folder], check=True)
        model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
        tokenizer = PreTrainedTokenizerFast.from_pretrained(folder)

    cases: list[list[Any]] = [[t, tokenizer.encode(t, add_special_tokens=False)] for t in TEXTS]
    for chat in CHATS:
        messages = [{"role": ROLES[role], "content": text} for role, text in chat]
        ids = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, enable_thinking=False, return_dict=False
        )
        cases.append([chat, ids])
    prompt = cases[-1][1]
    with torch.no_grad():
        logits = model(torch.tensor([prompt])).logits[0, -1]
    return {"cases": cases, "prompt": prompt, "logits": [round(x, 2) for x in logits.tolist()]}


def main() -> None:
    for name, family in FAMILIES.items():
        folder = probe.ROOT / "tests/data/families" / name
        folder.mkdir(parents=True, exist_ok=True)
        shape = {
            "num_hidden_layers": 2,
            "intermediate_size": 200,
            "vocab_size": 421,
            "max_position_embeddings": 1024,
            "rms_norm_eps": 1e-5,
            "eos_token_id": [400 + len(family["special"]) - 1],
        }
        files = {
            "config": family["config"] | shape,
            "tokenizer": train_tokenizer(name, family),
            "tokenizer_config": {
                "bos_token": family["special"][0] if name == "llama3" else None,
                "chat_template": family["template"],
            },
        }
        for stem, content in files.items():
            (folder / f"{stem}.json").write_text(json.dumps(content, ensure_ascii=False) + "\n")
        (folder / "expected.json").write_text(json.dumps(expectations(name)) + "\n")


if __name__ == "__main__":
    main()
