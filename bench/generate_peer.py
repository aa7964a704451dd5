"""Times generation beside llama.cpp's on the same weights, and saving and loading, and prints Markdown tables.

The two take turns, and a figure is the median of the rounds. Ours is a whole call of mgpt_generate, with its set-up and
greedy sampling. llama.cpp's is llama_decode alone, with its default 16-bit cache, and with flash attention on or off,
whichever is faster. The ceiling reads the weights once for each token at the best bandwidth of the rounds.
Run it with the Python that scripts/peers installs.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import llama_cpp
from compare import cpu_name, print_header, print_row, rounded


@dataclass
class Work:
    model: str
    weights: str
    prompt: int
    length: int
    one_thread: bool = False


WORK = {
    "float32": Work("model", "f32", 1, 128),
    "8-bit": Work("model", "q8", 1, 128),
    "prompt": Work("model", "f32", 256, 1),
    "gpt-tiny": Work("gpt-tiny", "f32", 1, 64, one_thread=True),
}


def json_from(*command: object) -> dict[str, Any]:
    return json.loads(subprocess.check_output([str(word) for word in command]))


def time_llama(path: Path, work: Work, threads: int, flash: bool, budget: float) -> float:
    """Tokens a second."""
    tokens = work.prompt + work.length - 1
    peer = llama_cpp.Llama(
        str(path), n_ctx=tokens, n_threads=threads, n_threads_batch=threads, flash_attn=flash, verbose=False
    )
    ids = (llama_cpp.llama_token * work.prompt)(*peer.tokenize(b" a" * work.prompt))
    prompt, step = llama_cpp.llama_batch_get_one(ids, work.prompt), llama_cpp.llama_batch_get_one(ids, 1)
    context = peer.ctx

    def trial(steps: int) -> float:
        llama_cpp.llama_memory_clear(llama_cpp.llama_get_memory(context), False)
        start = time.perf_counter()
        for batch in [prompt] + [step] * steps:
            if llama_cpp.llama_decode(context, batch) != 0:
                raise RuntimeError("llama_decode failed")
        return time.perf_counter() - start

    trial(0)
    seconds = [trial(work.length - 1)]
    while sum(seconds) < budget:
        seconds.append(trial(work.length - 1))
    peer.close()
    return tokens / statistics.median(seconds)


def compare(args: argparse.Namespace, name: str, folder: Path, all_threads: int) -> None:
    work = WORK[name]
    threads = 1 if work.one_thread else all_threads
    command = args.build / "bench/generate", "text", folder / f"{work.weights}.safetensors", work.prompt, work.length
    reports, gbytes = [], 0.0
    peer: dict[bool, list[float]] = {False: [], True: []}
    for _ in range(args.rounds):
        reports.append(json_from(*command, threads, args.seconds))
        gbytes = max(gbytes, json_from(args.build / "bench/limits", all_threads)["gbytes"])
        for flash, rates in peer.items():
            rates.append(time_llama(folder / f"{work.weights}.gguf", work, threads, flash, args.seconds))
    ours = statistics.median(report["tokens_per_second"] for report in reports)
    theirs = max(map(statistics.median, peer.values()))
    ceiling = 1e9 * gbytes / reports[0]["bytes_per_token"]
    bound = (f"{ceiling:,.0f}", f"{ours / ceiling:.0%}") if work.prompt == 1 and not work.one_thread else ("", "")
    print_row(name, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.2f}x", *bound)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="*", default=list(WORK), help=f"default: {', '.join(WORK)}")
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parent.parent / "build")
    parser.add_argument("--model", type=Path, default=Path.home() / ".cache/minigpt/models/gpt2")
    parser.add_argument("--files", type=Path, help="keeps the converted models here, and reuses those that it finds")
    parser.add_argument("--threads", type=int, default=0, help="default: all the cores")
    parser.add_argument("--seconds", type=float, default=1, help="of each timing")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    if not set(args.work) <= set(WORK) or args.rounds < 1:
        parser.error(f"the kinds of work are {', '.join(WORK)}, and --rounds is at least 1")
    return args


def main() -> None:
    args = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        files = args.files or Path(scratch)
        milliseconds = {}
        for name, model in {"model": args.model, "gpt-tiny": Path("gpt-tiny")}.items():
            if not (files / name / "q8.gguf").exists():
                (files / name).mkdir(parents=True, exist_ok=True)
                milliseconds[model.name] = json_from(args.build / "bench/generate", "files", model, files / name)

        threads = json_from(args.build / "bench/limits", args.threads)["threads"]
        print(f"{cpu_name()}, {threads} threads; {args.model.name}")
        print(f"llama-cpp-python {llama_cpp.__version__}: {llama_cpp.llama_print_system_info().decode()}")
        print_header("Work", "Tokens/s", "llama.cpp", "Speed-up", "Ceiling", "Of the ceiling")
        for name in args.work:
            compare(args, name, files / WORK[name].model, threads)

    if milliseconds:
        print_header("Files", *(f"{name} ms" for name in milliseconds))
        for job in next(iter(milliseconds.values())):
            print_row(job, *(rounded(times[job]) for times in milliseconds.values()))


if __name__ == "__main__":
    main()
