"""The pretrained models that the benchmarks time, and their files in 8 and 4 bits, which are made once and kept."""

import ctypes
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

CACHE = Path.home() / ".cache/minigpt"

# These are timed on random weights of the published shape, since speed does not depend on the values.
SHAPES: dict[str, dict[str, Any]] = {
    "Qwen3-0.6B": {
        "model_type": "qwen3", "vocab_size": 151936, "hidden_size": 1024, "intermediate_size": 3072,
        "num_hidden_layers": 28, "num_attention_heads": 16, "num_key_value_heads": 8, "head_dim": 128,
        "tie_word_embeddings": True,
    },
    "Gemma3-270M": {
        "model_type": "gemma3_text", "vocab_size": 262144, "hidden_size": 640, "intermediate_size": 2048,
        "num_hidden_layers": 18, "num_attention_heads": 4, "num_key_value_heads": 1, "head_dim": 256,
        "sliding_window": 512, "max_position_embeddings": 32768,
    },
}  # fmt: skip


def save_random_model(name: str, folder: str) -> None:
    import torch
    import transformers

    config = transformers.AutoConfig.for_model(**SHAPES[name])
    transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    shutil.copy(folder_of("SmolLM2-135M-Instruct") / "tokenizer.json", folder)


def folder_of(name: str) -> Path:
    """A Hugging Face folder: the one at that path, one that scripts/peers fetched, or one of SHAPES."""
    if name not in SHAPES:
        return Path(name) if Path(name).is_dir() else CACHE / "models" / name
    folder = CACHE / "bench" / name / "random"
    if not (folder / "tokenizer.json").exists():
        # In a process of its own: PyTorch cannot be loaded after llama.cpp, which brings an older libstdc++.
        subprocess.run([sys.executable, __file__, name, folder], check=True)
    return folder


def converted(name: str, file: str) -> Path:
    folder = CACHE / "bench" / Path(name).name
    folder.mkdir(parents=True, exist_ok=True)
    return folder / file


def export(build: Path, name: str, file: str, *flags: str) -> Path:
    path = converted(name, file)
    if not path.exists():
        subprocess.run([build / "examples/minigpt", "export", folder_of(name), "--out", path, *flags], check=True)
    return path


def our_file(build: Path, name: str, weights: str) -> Path:
    """`weights` is q8, q4, or "stored" for those of the folder."""
    if weights == "stored":
        return folder_of(name)
    return export(build, name, f"{weights}.safetensors", "--format", "minigpt", "--quantize", weights)


def llama_file(build: Path, name: str, weights: str) -> Path:
    """The same model for llama.cpp: in float32, or in Q8_0 or Q4_0 by its own quantizer."""
    import llama_cpp

    source = export(build, name, "f32.gguf", "--format", "gguf")
    if weights == "stored":
        return source
    path = converted(name, f"{weights}.gguf")
    if not path.exists():
        options = llama_cpp.llama_model_quantize_default_params()
        options.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{weights.upper()}_0")
        if llama_cpp.llama_model_quantize(bytes(source), bytes(path), ctypes.byref(options)):
            raise RuntimeError(f"llama.cpp could not quantize {source}")
    return path


if __name__ == "__main__":
    save_random_model(*sys.argv[1:])
