"""Times generation beside llama.cpp's, with the same bits, and prints a Markdown table.

The two take turns, and a figure is the median of the rounds. Ours includes greedy sampling and decoding. llama.cpp's is
llama_decode alone, with its default 16-bit KV cache, and with flash attention on or off, whichever is faster. The
ceiling reads the weights once for each token. Run it with the Python that `scripts/peers --bench` installs.
"""

import argparse
import statistics
import time
from dataclasses import astuple, dataclass
from pathlib import Path

import llama_cpp
from compare import BUILD, cpu_name, json_from, print_header, print_row
from models import llama_file, our_file


@dataclass
class Work:
    past: int  # Tokens that are in the KV cache before the clock starts.
    prompt: int
    length: int
    texts: int = 1


WORK = {"text": Work(0, 1, 64), "prompt": Work(0, 512, 1), "deep": Work(2048, 1, 32), "batch": Work(0, 1, 32, 16)}


class Llama:
    """llama.cpp, ready for trials of one kind of work."""

    def __init__(self, path: Path, work: Work, threads: int, flash: bool) -> None:
        self.work = work
        self.model = llama_cpp.llama_model_load_from_file(bytes(path), llama_cpp.llama_model_default_params())
        options = llama_cpp.llama_context_default_params()
        options.n_ctx = work.texts * (work.past + work.prompt + work.length)
        options.n_batch = options.n_ctx
        options.n_seq_max = work.texts
        options.n_threads = options.n_threads_batch = threads
        options.flash_attn_type = int(flash)
        self.context = llama_cpp.llama_init_from_model(self.model, options)
        if work.past:
            self.decode(self.batch(0, work.past))
        self.batches = [self.batch(work.past, work.prompt)]
        self.batches += [self.batch(work.past + work.prompt + step, 1) for step in range(work.length - 1)]
        self.trial()

    def batch(self, first: int, count: int) -> llama_cpp.llama_batch:
        """`count` tokens of every text from position `first` on, with logits for the last of each."""
        batch = llama_cpp.llama_batch_init(count * self.work.texts, 0, 1)
        batch.n_tokens = count * self.work.texts
        for row in range(batch.n_tokens):
            text, place = divmod(row, count)
            batch.token[row], batch.pos[row], batch.logits[row] = 1000 + row, first + place, place == count - 1
            batch.n_seq_id[row], batch.seq_id[row][0] = 1, text
        return batch

    def decode(self, batch: llama_cpp.llama_batch) -> None:
        if llama_cpp.llama_decode(self.context, batch) != 0:
            raise RuntimeError("llama_decode failed")

    def trial(self) -> float:
        for text in range(self.work.texts):
            llama_cpp.llama_memory_seq_rm(llama_cpp.llama_get_memory(self.context), text, self.work.past, -1)
        start = time.perf_counter()
        for batch in self.batches:
            self.decode(batch)
        return time.perf_counter() - start

    def tokens_per_second(self, budget: float) -> float:
        seconds = [self.trial()]
        while sum(seconds) < budget:
            seconds.append(self.trial())
        return sum(batch.n_tokens for batch in self.batches) / statistics.median(seconds)

    def close(self) -> None:
        for batch in self.batches:
            llama_cpp.llama_batch_free(batch)
        llama_cpp.llama_free(self.context)
        llama_cpp.llama_model_free(self.model)


def compare(args: argparse.Namespace, model: str, weights: str, name: str, limits: dict[str, float]) -> None:
    work, threads = WORK[name], int(limits["threads"])
    command = args.build / "bench/generate", our_file(args.build, model, weights), *astuple(work), threads, args.seconds
    peers = [Llama(llama_file(args.build, model, weights), work, threads, flash) for flash in (False, True)]
    rounds = [
        (json_from(*command), [peer.tokens_per_second(args.seconds) for peer in peers]) for _ in range(args.rounds)
    ]
    for peer in peers:
        peer.close()
    ours = statistics.median(report["tokens_per_second"] for report, _ in rounds)
    theirs = max(map(statistics.median, zip(*(rates for _, rates in rounds), strict=True)))
    share = f"{ours * rounds[0][0]['bytes_per_token'] / (1e9 * limits['gbytes']):.0%}" if name == "text" else ""
    print_row(model, weights, name, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.2f}x", share)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["SmolLM2-135M-Instruct"], help="names of models.py, or folders")
    parser.add_argument("--work", nargs="+", choices=WORK, default=list(WORK))
    parser.add_argument("--weights", nargs="+", choices=["q8", "q4", "stored"], default=["q8", "q4"])
    parser.add_argument("--build", type=Path, default=BUILD)
    parser.add_argument("--threads", type=int, default=0, help="default: all the cores")
    parser.add_argument("--seconds", type=float, default=1, help="of each timing")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    llama_cpp._logger.set_verbose(False)
    llama_cpp.llama_backend_init()
    limits = json_from(args.build / "bench/limits", args.threads)
    print(f"{cpu_name()}, {limits['threads']} threads, {limits['gbytes']:.0f} GB/s")
    print(f"llama-cpp-python {llama_cpp.__version__}: {llama_cpp.llama_print_system_info().decode()}")
    print_header("Model", "Weights", "Work", "Tokens/s", "llama.cpp", "Speed-up", "Of the ceiling")
    for model in args.models:
        for weights in args.weights:
            for name in args.work:
                compare(args, model, weights, name, limits)


if __name__ == "__main__":
    main()
