"""Write tests/data/encoder_reference.json: what sentence-transformers makes of a few texts."""

import base64
import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import snapshot_download
from sentence_transformers import SentenceTransformer

TEXTS = [
    "",
    "How do I reset my password?",
    "图书馆几点关门？",
    "Сколько стоит доставка ёлки?",
    "Cafe\u0301 CRÈME, İstanbul; \uff21\uff22 \ufb01ne x² \uff76\uff9e\r\n"
    "\u200bzero\u00a0width \u2581m",
    "C++ & C#: 3.14 😀 \U00013000\U00013001 " + "a" * 101,
    "The ferry sails at six. " * 60,
]
# No small model is published with heads of 64 and pooling by the first token, so one is made.
VARIANT = {
    "config.json": {"num_attention_heads": 6},
    "1_Pooling/config.json": {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False},
}


def describe(name: str, changes: dict[str, Any]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        snapshot = snapshot_download(name, allow_patterns=["*.json", "model.safetensors"])
        shutil.copytree(snapshot, folder, dirs_exist_ok=True)
        for file, settings in changes.items():
            path = Path(folder, file)
            path.write_text(json.dumps(json.loads(path.read_text()) | settings))
        model = SentenceTransformer(folder, device="cpu")
        ids = model.tokenizer(TEXTS, truncation=True, max_length=model.max_seq_length).input_ids
        vectors = np.asarray(model.encode(TEXTS))
    rounded = np.round(vectors / np.abs(vectors).max(axis=1, keepdims=True) * 127).astype(np.int8)
    return {
        "name": name,
        "changes": changes,
        "ids": [" ".join(map(str, row)) for row in ids],
        "vectors": [base64.b64encode(row.tobytes()).decode() for row in rounded],
    }


if __name__ == "__main__":
    models = [
        describe("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", {}),
        describe("sentence-transformers/all-MiniLM-L6-v2", {}),
        describe("sentence-transformers/all-MiniLM-L6-v2", VARIANT),
    ]
    text = json.dumps({"texts": TEXTS, "models": models}, indent=1)
    (Path(__file__).parent.parent / "data/encoder_reference.json").write_text(text + "\n")
