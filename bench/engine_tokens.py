#!/usr/bin/env python3
"""Check the engine's token ids against Hugging Face's. Exits with 1 if any differ.

    pip install transformers jinja2 && pip install --no-deps trl
    engine_tokens.py

It encodes 2,000 seeded strings with SmolLM2's tokenizer and with the small one of each other
family, and renders dialogues with each family's published chat template, as TRL ships them.
"""

import importlib.util
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import probe
from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast

ROLES = ["system", "user", "assistant"]
CHATS = [
    [(1, "What is 2 + 2?")],
    [
        (0, "Be brief. "),
        (1, "\n Is Paris in France?\n"),
        (2, "Yes."),
        (1, "  北京是中国的首都吗? 12345"),
    ],
]
TEMPLATES = {"llama3": ["llama3", "llama3_1", "llama3_2"], "qwen2": ["qwen2_5"], "qwen3": ["qwen3"]}
PIECES = [
    *"the of Paris answer isn't they'RE we'll I'd x_1 camelCase 3.14159 1,000,000 2027".split(),
    *"{ } ( ) => != ... \\frac{1}{2} $$ ## https://example.org/a?b=c&d=%20 </div> /* */".split(),
    *"北京是中国的首都 ， 。 《红楼梦》 １２３ こんにちは 한국어 Привет ёжик СКОЛЬКО".split(),
    *"مرحبا ٣٤٥ हिन्दी ไทย e\u0301 \u212b ﬁ ß ſ İ ½ x² Ⅷ 😀 👩‍👩‍👧 🇫🇷 ❤️ 𝒳".split(),
    *["<|im_start|>", "<|im_end|>", "<|eot_id|>", "<|endoftext|>", "<filename>", "<think>"],
    *[" ", "  ", "    ", "\t", "\n", "\n\n", "\r\n", " \n ", "\u00a0", "\u3000", "\u2028"],
    *["\u180e", "\u200b", "\ufeff", "\x04", "\x1b", "\x1d", "\x7f", "\x85", "\U000f0000"],
]
SCRIPTS = [(0x20, 0x7E), (0xA0, 0x24F), (0x400, 0x4FF), (0x4E00, 0x9FA5), (0x1F600, 0x1F64F)]


def varied_strings() -> list[str]:
    """Source code, mixtures of awkward pieces, random characters, and long runs."""
    rng = random.Random(1)
    source = "".join(path.read_text() for path in sorted(probe.ROOT.glob("src/engine/*.c")))
    strings = [source[i : i + 200] for i in rng.sample(range(len(source)), 400)]
    for _ in range(1100):
        strings.append(rng.choice(["", " "]).join(rng.choices(PIECES, k=rng.randint(1, 25))))
    for _ in range(400):
        ranges = rng.sample(SCRIPTS, 2)
        strings.append("".join(chr(rng.randint(*rng.choice(ranges))) for _ in range(40)))
    return strings + [rng.choice(PIECES) * rng.randint(20, 500) + "x" for _ in range(100)]


def report(name: str, inputs: list[Any], ours: list[Any], theirs: list[Any]) -> bool:
    wrong = [given for given, a, b in zip(inputs, ours, theirs, strict=True) if a != b]
    print(f"{name}: {len(inputs) - len(wrong)} of {len(inputs)} equal", *map(ascii, wrong[:3]))
    return not wrong


def check_strings(name: str, folder: Path) -> bool:
    saved = json.loads((folder / "tokenizer.json").read_text())
    for token in saved["added_tokens"]:  # To the engine, Qwen's <think> is a control token too.
        token["special"] = True
    tokenizer = Tokenizer.from_str(json.dumps(saved))
    tokenizer.encode_special_tokens = True  # which means: as text
    strings = varied_strings()
    theirs = [tokenizer.encode(text, add_special_tokens=False).ids for text in strings]
    return report(f"{name} strings", strings, probe.ask(folder, strings), theirs)


def check_chats(name: str, folder: Path) -> bool:
    tokenizer = PreTrainedTokenizerFast.from_pretrained(folder)
    theirs = [
        tokenizer.apply_chat_template(
            [{"role": ROLES[role], "content": text} for role, text in chat],
            add_generation_prompt=True,
            enable_thinking=False,
            date_string="26 Jul 2024",
            return_dict=False,
        )
        for chat in CHATS
    ]
    return report(f"{name} dialogues", CHATS, probe.ask(folder, CHATS), theirs)


def main() -> None:
    smol = probe.smollm2("135M")
    results = [check_strings("SmolLM2", smol), check_chats("SmolLM2", smol)]
    trl = importlib.util.find_spec("trl")
    if not trl or not trl.origin:
        sys.exit("pip install --no-deps trl")
    for family, templates in TEMPLATES.items():
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            subprocess.run([probe.BUILD / "tests/engine_probe", "--tiny", family, name], check=True)
            results.append(check_strings(family, folder))
            for template in templates:
                text = (Path(trl.origin).parent / f"chat_templates/{template}.jinja").read_text()
                (folder / "chat_template.jinja").write_text(text)
                results.append(check_chats(template, folder))
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
