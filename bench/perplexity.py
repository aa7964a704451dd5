"""Prints what 8 and 4 bits cost in perplexity, here and in llama.cpp, on the start of a text.

Both score every token but the first, in consecutive windows. Run it with the Python that scripts/peers installs.
"""

import argparse
import math
import tempfile
from pathlib import Path

import llama_cpp
import numpy as np
from compare import BUILD, json_from, print_header, print_row
from models import llama_file, our_file

WINDOW = 256


def ours(build: Path, model: str, weights: str, text: Path) -> float:
    flags = "--context", WINDOW, "--json", *(("--precision", "f32") if weights == "stored" else ())
    report = json_from(build / "examples/minigpt", "eval", our_file(build, model, weights), "--data", text, *flags)
    return math.exp(report["loss"])


def llamas(build: Path, model: str, weights: str, text: Path) -> float:
    peer = llama_cpp.Llama(str(llama_file(build, model, weights)), n_ctx=WINDOW, logits_all=True, verbose=False)
    ids = peer.tokenize(text.read_bytes(), add_bos=False)
    total = 0.0
    for first in range(0, len(ids) - 1, WINDOW):
        targets = ids[first + 1 : first + 1 + WINDOW]
        peer.reset()
        peer.eval(ids[first : first + len(targets)])
        logs = llama_cpp.Llama.logits_to_logprobs(peer.scores[: len(targets)])
        total -= float(logs[np.arange(len(targets)), targets].sum())
    peer.close()
    return math.exp(total / (len(ids) - 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("models", nargs="*", default=["gpt2", "SmolLM2-135M-Instruct"])
    parser.add_argument("--lines", type=int, default=500, help="how many lines of the text are scored")
    parser.add_argument("--build", type=Path, default=BUILD)
    args = parser.parse_args()

    print_header("Model", "float32", "8 bits", "llama.cpp's Q8_0", "4 bits", "llama.cpp's Q4_0")
    with tempfile.TemporaryDirectory() as scratch:
        text = Path(scratch) / "text.txt"
        text.write_text("".join(args.text.read_text().splitlines(keepends=True)[: args.lines]))
        for model in args.models:
            exact = ours(args.build, model, "stored", text)
            rounded = [score(args.build, model, weights, text) for weights in ("q8", "q4") for score in (ours, llamas)]
            print_row(model, f"{exact:.2f}", *(f"{value:.2f} ({value / exact - 1:+.1%})" for value in rounded))


if __name__ == "__main__":
    main()
