"""Runs the command of another platform beside this machine's own.

test_command.py PLATFORM NATIVE_COMMAND [EMULATOR...] COMMAND
"""

import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

PLATFORM, NATIVE, COMMAND = sys.argv[1], [sys.argv[2]], sys.argv[3:]

SENTENCE = "Żółw pije café, 猫 sleeps, and the quick fox runs.\n"
SMALL = ["--embed", "32", "--blocks", "1", "--context", "16", "--batch", "8"]


class Command(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        (self.folder / "text.txt").write_text(SENTENCE * 200, "utf-8")

    def call(self, *arguments, command=COMMAND, status=0, given=b""):
        done = subprocess.run([*command, *arguments], cwd=self.folder, input=given, capture_output=True, timeout=600)
        self.assertEqual(done.returncode, status, done.stderr.decode(errors="replace"))
        return (done.stderr if status else done.stdout).decode()

    def train(self, data, out, *more, steps=150, **how):
        return self.call("train", "--data", data, "--out", out, "--steps", str(steps), *SMALL, *more, **how)

    def native_greedy_text(self, model):
        return self.call("generate", model, "--prompt", "Żółw", "--temp", "0", "--length", "150", command=NATIVE)

    def test_a_checkpoint_of_this_machine_is_resumed(self):
        self.train("text.txt", "model", command=NATIVE, steps=20)
        self.train("text.txt", "model", "--resume")
        self.assertIn(SENTENCE, self.native_greedy_text("model"))

    def test_paths_are_utf8_and_may_be_long(self):
        folder = Path("данные 猫 🙂", "a" * 150, "b" * 150)
        (self.folder / folder).mkdir(parents=True)
        (self.folder / "text.txt").rename(self.folder / folder / "żółw.txt")
        self.train(f"{folder}/żółw.txt", f"{folder}/模型", steps=2)
        self.assertEqual(sorted(path.name for path in (self.folder / folder).iterdir()), ["żółw.txt", "模型"])
        self.train(folder.parts[0], "from a folder", steps=2, status=1)  # The model in it is no text.
        self.assertIn(" exists", self.train(f"{folder}/żółw.txt", f"{folder}/模型", status=1))
        self.assertIn("never replaced", self.train(f"{folder}/żółw.txt", f"{folder}/żółw.txt", "--force", status=2))

    def test_a_c_array_is_named_after_its_file_and_not_its_folder(self):
        self.train("text.txt", "model", steps=2, command=NATIVE)
        (self.folder / "src").mkdir()
        self.call(
            "export", "model", "--format", "c", "--out", r"src\names.c" if PLATFORM == "windows" else "src/names.c"
        )
        self.assertIn(" names[", (self.folder / "src/names.c").read_text())

    def test_a_pipe_carries_each_encoding(self):
        text = "déjà vu, 5 € a café\n" * 5000
        (self.folder / "text.txt").write_text(text, "utf-8")
        self.train("text.txt", "model", steps=2, command=NATIVE)
        expected = self.call("tokenize", "model", given=text.encode(), command=NATIVE)
        self.assertEqual(self.call("tokenize", "model", given=text.encode()), expected)
        for encoding in ("windows-1252", "iso-8859-15", "utf-16", "utf-16be"):
            self.assertEqual(
                self.call("tokenize", "model", "--encoding", encoding, given=text.encode(encoding)), expected
            )
        self.assertIn(
            "at offset 2", self.call("tokenize", "model", "--encoding", "utf-16le", given=b"a\0\0\xdc", status=1)
        )

    @unittest.skipIf(PLATFORM == "wasm", "a WebAssembly program gets no signals")
    def test_ctrl_c_saves_and_a_second_run_is_refused(self):
        arguments = [
            "train",
            "--data",
            "text.txt",
            "--out",
            "model",
            "--steps",
            "1000000",
            "--save-every",
            "20",
            *SMALL,
        ]
        quiet = subprocess.DEVNULL
        with subprocess.Popen(
            [*COMMAND, *arguments],
            cwd=self.folder,
            stdin=quiet,
            stdout=quiet,
            stderr=quiet,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as run:
            try:
                while not (self.folder / "model").exists():
                    self.assertIsNone(run.poll())
                    time.sleep(0.1)
                self.assertIn("in use by another run", self.train("text.txt", "model", "--force", status=1))
                run.send_signal(signal.SIGINT)
                self.assertEqual(run.wait(600), 130)
            finally:
                run.kill()
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["model", "text.txt"])
        self.native_greedy_text("model")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1], verbosity=2)
