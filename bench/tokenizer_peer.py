"""Times our BPE beside Hugging Face's `tokenizers`, both on one thread, and prints a table.

    tokenizer_peer.py build/bench/tokenizer TOKENIZER.json TEXT...

The peer encodes the text whole or in pieces, whichever is faster, with the call that computes no offsets.
"""

import json
import os
import subprocess
import sys
import timeit
from collections.abc import Callable
from pathlib import Path

from tokenizers import Tokenizer, models, pre_tokenizers, trainers

VOCABULARY = 4096
PIECE = 4096


def best_ms(job: Callable[[], object]) -> float:
    return 1e3 * min(timeit.repeat(job, number=1, repeat=3))


def train(pieces: list[str]) -> None:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=VOCABULARY, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator(pieces, trainer)


def compare(program: str, source: str, path: Path) -> None:
    ours = json.loads(subprocess.check_output([program, source, str(path), str(VOCABULARY)]))
    text = path.read_bytes().decode()
    pieces = [text[at : at + PIECE] for at in range(0, len(text), PIECE)]
    tokenizer = Tokenizer.from_file(source)
    ids = tokenizer.encode_batch_fast([text])[0].ids
    if len(ids) != ours["tokens"]:
        sys.exit(f"{path}: we give {ours['tokens']} tokens, and tokenizers {len(ids)}")
    theirs = {
        "load": best_ms(lambda: Tokenizer.from_file(source)),
        "encode": min(
            best_ms(lambda: tokenizer.encode_batch_fast([text])), best_ms(lambda: tokenizer.encode_batch_fast(pieces))
        ),
        "decode": best_ms(lambda: tokenizer.decode(ids)),
        "train": best_ms(lambda: train(pieces)),
    }
    for job, peer_ms in theirs.items():
        our_ms = ours[f"{job}_ms"]
        size = ours["bytes"] / 1e6
        print(f"| {path.name} | {size:.1f} | {job} | {our_ms:.1f} | {peer_ms:.1f} | {peer_ms / our_ms:.1f}x |")


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    print("| Text | MB | Job | Ours, ms | tokenizers, ms | Ratio |\n|---|---|---|---|---|---|")
    for path in sys.argv[3:]:
        compare(sys.argv[1], sys.argv[2], Path(path))


if __name__ == "__main__":
    main()
