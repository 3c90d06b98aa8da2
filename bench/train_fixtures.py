#!/usr/bin/env python3
"""Write tests/data/train/peft: an adapter that PEFT saved, and the logits that it gives there.

pip install torch transformers peft
train_fixtures.py
"""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import probe
import torch
import train_common as common
from peft import LoraConfig, PeftModel, get_peft_model

FOLDER = probe.ROOT / "tests/data/train/peft"


def main() -> None:
    # Unlike ponder's own in every way that it may be: a few maps, rsLoRA's scale, bfloat16.
    config = LoraConfig(
        r=3, lora_alpha=2, use_rslora=True, target_modules=["k_proj", "v_proj", "up_proj"]
    )
    config.init_lora_weights = False
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "qwen2")
        subprocess.run([probe.BUILD / "tests/engine_probe", "--tiny", "qwen2", model], check=True)
        torch.manual_seed(0)
        tuned = get_peft_model(common.load(model), config)
        config.base_model_name_or_path = "tiny/qwen2"
        tuned.to(torch.bfloat16).save_pretrained(f"{scratch}/saved", save_embedding_layers=False)
        FOLDER.mkdir(exist_ok=True)
        for name in ("adapter_config.json", "adapter_model.safetensors"):
            shutil.copy(Path(scratch, "saved", name), FOLDER)

        prompt = list(range(40, 80))
        with torch.no_grad():
            loaded = PeftModel.from_pretrained(common.load(model), FOLDER)
            logits = loaded(torch.tensor([prompt])).logits[0, -1]
    expected = {"prompt": prompt, "logits": [round(x, 3) for x in logits.tolist()]}
    (FOLDER / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
