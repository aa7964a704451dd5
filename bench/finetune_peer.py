"""Fine-tunes a pretrained model with the command and with PyTorch, and prints the fall in loss and the peak memory.

Each takes 40 steps of 4 random windows of 64 tokens, with the same schedule and clipping, and validates on the last
tenth of the text. The two draw different windows. Run it with the Python that scripts/peers installs.
"""

import argparse
import json
import os
import resource
import subprocess
import tempfile
from pathlib import Path

from compare import print_header, print_row

STEPS, BATCH, CONTEXT, RANK = 40, 4, 64, 8


def tune_with_command(args: argparse.Namespace, *flags: object) -> tuple[float, float]:
    """The validation loss, and the peak memory in MB."""
    with tempfile.TemporaryDirectory() as scratch:
        files = "--from", args.model, "--data", args.text, "--out", Path(scratch) / "tuned.safetensors"
        sizes = "--steps", STEPS, "--batch", BATCH, "--context", CONTEXT, "--lr", args.rate
        words = args.build / "examples/minigpt", "train", "--json", *files, *sizes, *flags
        with subprocess.Popen([str(word) for word in words], stdout=subprocess.PIPE) as process:
            assert process.stdout
            report = json.load(process.stdout)
            usage = os.wait4(process.pid, 0)[2]
    return report["val_loss"], usage.ru_maxrss * 1024 / 1e6


def tune_with_pytorch(args: argparse.Namespace) -> tuple[float, float, float]:
    """The validation loss before and after, and the peak memory in MB."""
    # Imported late, because a child process starts with its parent's peak memory.
    import peft
    import tokenizers
    import torch
    import transformers

    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_pretrained(args.model, dtype=torch.float32).eval()
    if args.lora:
        model = peft.get_peft_model(model, peft.LoraConfig(r=RANK, lora_alpha=RANK, target_modules="all-linear")).eval()
    tokenizer = tokenizers.Tokenizer.from_file(str(args.model / "tokenizer.json"))
    ids = torch.tensor(tokenizer.encode(args.text.read_text()).ids)
    training, validation = (part.unfold(0, CONTEXT + 1, 1) for part in ids.tensor_split([len(ids) * 9 // 10]))

    def loss_of(windows: torch.Tensor) -> torch.Tensor:
        logits = model(windows[:, :-1], use_cache=False).logits
        return torch.nn.functional.cross_entropy(logits.flatten(0, 1), windows[:, 1:].flatten())

    def validate() -> float:
        windows = validation[::CONTEXT]
        with torch.no_grad():
            return sum(loss_of(batch).item() * len(batch) for batch in windows.split(BATCH)) / len(windows)

    before = validate()
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    warmup = STEPS // 20
    for step in range(STEPS):
        height = min((step + 1) / warmup, 1, 2 * (STEPS - step) / (STEPS - warmup))
        optimizer.param_groups[0]["lr"] = args.rate * height
        optimizer.zero_grad()
        loss_of(training[torch.randint(len(training), (BATCH,))]).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
    return before, validate(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parent.parent / "build")
    parser.add_argument("--model", type=Path, default=Path.home() / ".cache/minigpt/models/gpt2")
    parser.add_argument("--lora", action="store_true", help="tunes adapters, beside peft, and not every weight")
    args = parser.parse_args()
    args.rate = 1e-3 if args.lora else 1e-4
    flags = ["--lora", RANK] if args.lora else []
    results = {"minigpt": tune_with_command(args, *flags)}
    if args.lora:
        results["minigpt, on 8-bit weights"] = tune_with_command(args, *flags, "--quantize", "q8")
    before, after, peak = tune_with_pytorch(args)
    print(f"Before: {before:.3f}")
    print_header("Tuned by", "Validation loss", "Peak MB")
    for name, (loss, megabytes) in (results | {"PyTorch": (after, peak)}).items():
        print_row(name, f"{loss:.3f}", f"{megabytes:,.0f}")


if __name__ == "__main__":
    main()
