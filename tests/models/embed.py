"""Checks `minigpt embed` and the search example against transformers, with all-MiniLM-L6-v2.

Usage: embed.py MINIGPT SEARCH MODELS_FOLDER
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

os.environ["HF_HUB_OFFLINE"] = "1"

import numpy as np
import torch
import transformers

MINIGPT, SEARCH, MINILM = sys.argv[1], sys.argv[2], Path(sys.argv[3]) / "all-MiniLM-L6-v2"
AWKWARD = [
    "Crème brûlée à la française",
    "Cre\u0300me bru\u0302le\u0301e, STRAßE, İstanbul",
    "今天天气很好。我们去公园吧",
    "I ❤️ it 👍🏽🎉",
    "",
    " \t spaces\u00a0and\u200bcontrols ",
    "a" * 300,
    "It goes on, and on. " * 200,
]

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def embed(given, *flags):
    return subprocess.run([MINIGPT, "embed", MINILM, *flags], input=given, capture_output=True, check=False)


def ours(texts, *flags):
    result = embed("".join(text + "\n" for text in texts).encode(), "--json", *flags)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@torch.no_grad()
def theirs(texts):
    """The mean of the hidden states, over at most the 256 tokens that sentence_bert_config.json allows."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(MINILM)
    model, vectors = transformers.AutoModel.from_pretrained(MINILM), []
    for first in range(0, len(texts), 32):
        batch = tokenizer(texts[first : first + 32], padding=True, truncation=True, max_length=256, return_tensors="pt")
        vectors.append((model(**batch).last_hidden_state * batch.attention_mask[..., None]).sum(1))
    return torch.nn.functional.normalize(torch.cat(vectors), dim=1).numpy()


class Embed(unittest.TestCase):
    def check(self, texts):
        expected = theirs(texts)
        for flags, least in ((("--precision", "f32"), 0.9999), ((), 0.999), (("--quantize", "q8"), 0.999)):
            vectors = np.array(ours(texts, *flags)["vectors"])
            cosines = (vectors * expected).sum(1)
            print(f"{len(texts)} texts, {flags}: the least cosine is {cosines.min():.6f}")
            self.assertGreaterEqual(cosines.min(), least)
            np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)

    def test_awkward_texts(self):
        self.check(AWKWARD)
        self.assertEqual(ours(AWKWARD)["cut_texts"], 1)

    @unittest.skipUnless(os.environ.get("MINIGPT_DATA_DIR"), "MINIGPT_DATA_DIR does not name the public data")
    def test_the_sentences_of_sts(self):
        with (Path(os.environ["MINIGPT_DATA_DIR"]) / "stsb-dev.csv").open(newline="", encoding="utf-8") as file:
            self.check(
                sorted({text for row in csv.reader(file) for text in row[:2]}, key=lambda text: (len(text), text))
            )

    def test_a_file_gives_the_same_however_it_was_saved(self):
        clean = embed("café\n\nthé\n".encode()).stdout
        self.assertEqual([len(line.split(b",")) for line in clean.splitlines()], [384] * 3)
        self.assertEqual(embed("\ufeffcafé\r\n\r\nthé".encode()).stdout, clean)
        for encoding in ("utf-16", "latin1"):
            given = "café\n\nthé\n".encode(encoding)
            self.assertEqual(embed(given, "--encoding", encoding).stdout, clean)
            refused = embed(given)
            self.assertEqual((refused.returncode, refused.stdout), (1, b""))
            self.assertIn(b"--encoding", refused.stderr)

    def test_search_finds_a_line_that_shares_no_word(self):
        lines = ["Stocks fell sharply.", "My kitten sleeps all day.", "Bake for an hour.", "Trains run late."]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "lines.txt"
            path.write_text("\n".join(lines))
            found = subprocess.check_output([SEARCH, MINILM, path, "a tired cat"], text=True).splitlines()
        self.assertEqual((len(found), found[0].split("  ")[1]), (3, lines[1]))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
