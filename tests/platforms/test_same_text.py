"""Each platform trains a model, and every platform must give the same greedy text from it.

test_same_text.py COMMAND COMMAND...

A COMMAND is one platform's minigpt, after its emulator if it needs one, quoted as for a shell.
"""

import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

COMMANDS = sys.argv[1:]

# A model soon knows this by heart, so that no two tokens are nearly tied and rounding cannot change the greedy text.
SENTENCE = "Żółw pije café, 猫 sleeps, and the quick fox runs.\n"
TRAIN = "train --data text.txt --out model --force --steps 150 --embed 32 --blocks 1 --context 16 --batch 8"
GENERATE = "generate model --prompt Żółw --temp 0 --length 150"


class SameText(unittest.TestCase):
    def call(self, command, arguments):
        words = shlex.split(f"{command} {arguments}")
        done = subprocess.run(words, cwd=self.folder, input=b"", capture_output=True, timeout=600)
        self.assertEqual(done.returncode, 0, f"{command}: {done.stderr.decode(errors='replace')}")
        return done.stdout.decode()

    def test_every_model_gives_one_greedy_text_on_every_platform(self):
        self.assertGreater(len(COMMANDS), 1)
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "text.txt").write_text(SENTENCE * 200, "utf-8")
        for trainer in COMMANDS:
            with self.subTest(trained_by=trainer):
                self.call(trainer, TRAIN)
                texts = {reader: self.call(reader, GENERATE) for reader in COMMANDS}
                self.assertIn(SENTENCE * 2, texts[trainer])
                self.assertEqual(texts, dict.fromkeys(COMMANDS, texts[trainer]))
        print(f"compared the models of {len(COMMANDS)} platforms on each of them")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1], verbosity=2)
