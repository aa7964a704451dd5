"""Times a training step beside PyTorch's, in one run, and prints Markdown tables.

The two take turns, each in a new process, and a figure is the median of the rounds. PyTorch is given the best of its
settings, found in a first round: torch.compile or not, one thread or all, and bfloat16 autocast where the CPU has it.
On such a CPU ours is also the better of float32 and bfloat16. The ceiling is the step's matrix arithmetic at the
machine's rate of float32 multiply-adds.
"""

import argparse
import itertools
import json
import os
import re
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from models import folder_of

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent / "build"
WORKLOADS = ["mlp", "gpt-nano", "gpt-tiny", "gpt-small", "gpt-long", "gpt2", "stream"]

# vocab,context,width,heads,blocks,batch. Tune nothing to these: they show whether a gain is general.
UNTUNED_SHAPES = [
    "27,16,48,3,3,50",
    "101,50,72,6,2,7",
    "256,100,160,5,3,5",
    "1000,128,192,3,4,4",
    "83,333,96,2,2,3",
    "8000,48,256,8,2,9",
    "65,200,320,4,3,1",
]
SCALED_WORKLOADS = ["mlp", "gpt-tiny", "gpt-small"]
SECTIONS = ["workloads", "shapes", "lora", "threads"]
COLUMNS = ["ms", "PyTorch ms", "Speed-up", "Of the ceiling", "Peak MB", "PyTorch MB"]

AVX2_ONLY = {
    "MINIGPT_ISA": "avx2",
    "OPENBLAS_CORETYPE": "Haswell",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
}

# Below this, threads may cost PyTorch more than they give.
SMALL_STEP_GFLOP = 1


@dataclass
class Timing:
    ms: float
    gflop: float
    rss_mb: float
    settings: str

    @staticmethod
    def median(rounds: list["Timing"]) -> "Timing":
        ms, rss_mb = statistics.median(each.ms for each in rounds), max(each.rss_mb for each in rounds)
        return Timing(ms, rounds[0].gflop, rss_mb, rounds[0].settings)


Timer = Callable[[], Timing]


def json_from(*command: object) -> dict[str, Any]:
    words = [str(word) for word in command]
    # A child's peak memory starts from its parent's, so a small shell stands between.
    result = subprocess.run(["sh", "-c", '"$@"; exit', "sh", *words], stdout=subprocess.PIPE, check=False)
    if result.returncode:
        sys.exit(f"{' '.join(words)} failed")
    return json.loads(result.stdout)


def fastest(timers: list[Timer]) -> tuple[Timer, Timing]:
    return min(((timer, timer()) for timer in timers), key=lambda pair: pair[1].ms)


class Bench:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.limits = json_from(args.build / "bench/limits", args.threads)
        self.threads: int = self.limits["threads"]
        self.precisions = ["f32", "bf16"] if self.limits["bf16"] else ["f32"]
        self.devices: set[str] = set()

    def time(self, settings: str, threads: int, *command: object) -> Timing:
        report = json_from(*command, "--threads", threads, "--seconds", self.args.seconds)
        self.devices.add(report["device"])
        return Timing(report["ms"], report["gflop"], report["rss_mb"], settings)

    def ours(self, workload: str, threads: int, precision: str = "f32") -> Timing:
        command = ["stream"] if workload == "stream" else ["step", "--precision", precision, workload]
        program = self.args.build / "bench" / command[0]
        return self.time(precision, threads, program, *command[1:], "--device", self.args.device)

    def pytorch(self, workload: str, threads: int, precision: str, compiled: bool) -> Timing:
        flags = ["--bf16"] * (precision == "bf16") + ["--compile"] * compiled
        settings = ", ".join([precision] + ["compiled"] * compiled + ["1 thread"] * (threads < self.threads))
        return self.time(settings, threads, self.args.python, HERE / "torch_step.py", workload, *flags)

    def pytorch_timers(self, workload: str, gflop: float) -> list[Timer]:
        threads = {1, self.threads} if gflop < SMALL_STEP_GFLOP else {self.threads}
        compiled = [False] if self.args.eager else [False, True]
        return [
            partial(self.pytorch, workload, *each) for each in itertools.product(threads, self.precisions, compiled)
        ]

    def take_turns(self, *entrants: tuple[Timer, Timing]) -> list[Timing]:
        """Each entrant is a timer, with its timing from the first round."""
        later = [[timer() for timer, _ in entrants] for _ in range(self.args.rounds - 1)]
        return [Timing.median([first, *(each[i] for each in later)]) for i, (_, first) in enumerate(entrants)]

    def print_pair(self, name: str, ours: Timing, theirs: Timing) -> float:
        share = ours.gflop / (ours.ms / 1000) / self.limits["gflops"]
        times = (f"{rounded(timing.ms)} ({timing.settings})" for timing in (ours, theirs))
        memory = (f"{timing.rss_mb:,.0f}" for timing in (ours, theirs))
        print_row(name, *times, f"{theirs.ms / ours.ms:.2f}x", f"{share:.0%}", *memory)
        return theirs.ms / ours.ms

    def print_comparison(self, heading: str, workloads: list[str]) -> list[float]:
        print_header(heading, *COLUMNS)
        ratios = []
        for workload in workloads:
            precisions = ["f32"] if workload == "stream" else self.precisions
            ours = fastest([partial(self.ours, workload, self.threads, precision) for precision in precisions])
            theirs = fastest(self.pytorch_timers(workload, ours[1].gflop))
            ratios.append(self.print_pair(workload, *self.take_turns(ours, theirs)))
        return ratios

    def print_lora(self, models: list[str]) -> None:
        print_header("LoRA of", *COLUMNS)
        for model in models:
            command = self.threads, self.args.build / "bench/lora", folder_of(model)
            stored = fastest([partial(self.time, "as stored", *command)])
            quantized = fastest([partial(self.time, "8 bits", *command, "--quantize", "q8")])
            peft = fastest(self.pytorch_timers(str(folder_of(model)), stored[1].gflop))
            *ours, theirs = self.take_turns(stored, quantized, peft)
            for timing in ours:
                self.print_pair(model, timing, theirs)

    def print_scaling(self) -> None:
        counts = sorted({2**power for power in range(self.threads.bit_length())} | {self.threads})
        print_header("Threads", *(f"{workload} ms" for workload in SCALED_WORKLOADS))
        rounds = [
            {(workload, count): self.ours(workload, count).ms for workload in SCALED_WORKLOADS for count in counts}
            for _ in range(self.args.rounds)
        ]
        ms = {key: statistics.median(each[key] for each in rounds) for key in rounds[0]}
        for count in counts:
            cells = (f"{rounded(ms[name, count])} ({ms[name, 1] / ms[name, count]:.2f}x)" for name in SCALED_WORKLOADS)
            print_row(str(count), *cells)


def rounded(ms: float) -> str:
    return f"{ms:,.0f}" if ms >= 100 else f"{ms:#.3g}"


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" + "|--:" * (len(cells) - 1) + "|")


def cpu_name() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return found[1] if found else os.uname().machine


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    what = f"{', '.join(SECTIONS)} (default: all four); or {', '.join(WORKLOADS)}, or a shape like {UNTUNED_SHAPES[0]}"
    parser.add_argument("what", nargs="*", default=SECTIONS, help=what)
    parser.add_argument("--build", type=Path, default=BUILD, help="the CMake build folder")
    parser.add_argument(
        "--python", type=Path, default=Path.home() / ".cache/minigpt/peers/bin/python", help="with torch"
    )
    parser.add_argument("--threads", type=int, default=0, help="default: all the cores")
    parser.add_argument("--device", default="cpu", help="for libminigpt; PyTorch and the ceiling stay on the CPU")
    parser.add_argument("--seconds", type=float, default=2, help="of each timing")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--models", nargs="+", default=["SmolLM2-135M-Instruct"], help="for lora: see models.py")
    parser.add_argument("--eager", action="store_true", help="leaves out torch.compile, which takes minutes")
    parser.add_argument("--avx2", action="store_true", help="holds both sides, and their BLAS, to AVX2")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not (args.build / "bench/step").exists():
        parser.error(f"there is no {args.build}/bench/step; run: cmake -B build && cmake --build build")
    if args.what != ["threads"] and not args.python.exists():
        parser.error(f"there is no {args.python}; run scripts/peers, or name a Python that has torch with --python")
    return args


def main() -> None:
    args = parse_arguments()
    if args.avx2:
        os.environ.update(AVX2_ONLY)
    bench = Bench(args)
    ceilings = f"{bench.limits['gflops']:.0f} GFLOP/s, {bench.limits['gbytes']:.0f} GB/s"
    print(f"{cpu_name()}, {bench.threads} threads: {ceilings}")
    named = [name for name in args.what if name not in SECTIONS]
    if named or "workloads" in args.what:
        bench.print_comparison("Workload", (WORKLOADS if "workloads" in args.what else []) + named)
    if "shapes" in args.what:
        ratios = bench.print_comparison("Untuned shape", UNTUNED_SHAPES)
        print(f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}x, least {min(ratios):.2f}x")
    if "lora" in args.what:
        bench.print_lora(args.models)
    if "threads" in args.what:
        bench.print_scaling()
    print(f"\nMeasured: {'; '.join(sorted(bench.devices))}")


if __name__ == "__main__":
    main()
