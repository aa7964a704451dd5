"""Times embedding with all-MiniLM-L6-v2 beside PyTorch's, and prints a Markdown table.

The texts are the first column of a CSV table, such as banking77's. The two sides take turns, both times include the
tokenizer, and a figure is the median of the rounds. PyTorch gets batches sorted by length, and the better of float32
and, where the CPU has it, bfloat16 autocast.
"""

import argparse
import csv
import os
import statistics
import tempfile
import time
from pathlib import Path

import torch
import transformers
from compare import BUILD, cpu_name, json_from
from models import folder_of

SHORT_TEXT = "I still have not received my new card."  # The same as in embed.c.
BATCH = 64


class Peer:
    def __init__(self, folder: Path) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self.model = transformers.AutoModel.from_pretrained(folder)

    def seconds(self, texts: list[str], bfloat16: bool) -> float:
        start, ordered = time.perf_counter(), sorted(texts, key=len)
        with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            for first in range(0, len(ordered), BATCH):
                batch = self.tokenizer(
                    ordered[first : first + BATCH], padding=True, truncation=True, max_length=256, return_tensors="pt"
                )
                states = self.model(**batch).last_hidden_state.float()
                torch.nn.functional.normalize((states * batch.attention_mask[..., None]).sum(1), dim=1)
        return time.perf_counter() - start

    def figures(self, texts: list[str]) -> dict[str, float]:
        choices = (False, True) if "_bf16" in Path("/proc/cpuinfo").read_text() else (False,)
        one = min(statistics.median(self.seconds([SHORT_TEXT], choice) for _ in range(51)) for choice in choices)
        all_texts = min(self.seconds(texts, choice) for choice in choices)
        return {"texts_per_second": len(texts) / all_texts, "one_ms": 1e3 * one}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--texts", type=int, default=3000, help="the most rows to use")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--build", type=Path, default=BUILD)
    options = parser.parse_args()
    with options.table.open(newline="", encoding="utf-8") as file:
        texts = [" ".join(row[0].split()) for row in csv.reader(file)][1 : options.texts + 1]
    torch.set_num_threads(options.threads)
    folder = folder_of("all-MiniLM-L6-v2")
    peer = Peer(folder)

    rounds: dict[str, list[dict[str, float]]] = {"PyTorch": [], "Default": [], "8 bits": []}
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as lines:
        print(*texts, sep="\n", file=lines, flush=True)
        for _ in range(options.rounds):
            rounds["PyTorch"].append(peer.figures(texts))
            for name, bits in (("Default", 32), ("8 bits", 8)):
                rounds[name].append(json_from(options.build / "bench/embed", folder, lines.name, bits, options.threads))

    def median(name: str, key: str) -> float:
        return statistics.median(each[key] for each in rounds[name])

    print(f"{cpu_name()}, {options.threads} threads, {len(texts)} texts\n")
    print("| | Texts a second | Speed-up | One short text, ms |\n|---|--:|--:|--:|")
    for name in rounds:
        rate = median(name, "texts_per_second")
        speed_up = rate / median("PyTorch", "texts_per_second")
        print(f"| {name} | {rate:,.0f} | {speed_up:.2f}x | {median(name, 'one_ms'):.2f} |")


if __name__ == "__main__":
    main()
