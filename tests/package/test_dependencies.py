"""The order of lib/ holds in this build, and its check finds each kind of fault in a project made for the purpose."""

import json
import os
import runpy
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
find_faults = runpy.run_path(str(SOURCE / "scripts/check_dependencies.py"))["find_faults"]

SOUND = {
    "docs/architecture.md": "lib/high  above\nlib/low  below\n",
    "include/minigpt/high.h": "MGPT_API int mgpt_high(void);\n",
    "lib/high/high.h": "",
    "lib/high/high.c": "int mgi_low(void);\nint mgpt_high(void) { return mgi_low(); }\n",
    "lib/low/low.c": "int mgi_low(void) { return 1; }\n",
}


def faults_with(changes):
    with tempfile.TemporaryDirectory() as folder:
        root, commands = Path(folder), []
        for name, text in (SOUND | changes).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        for source in root.glob("lib/*/*.c"):
            command = [os.environ["CC"], "-c", str(source), "-o", f"{source.stem}_objects.dir.o"]
            subprocess.run(command, cwd=root, check=True)
            commands.append({"file": str(source), "directory": folder, "command": " ".join(command)})
        (root / "compile_commands.json").write_text(json.dumps(commands))
        return find_faults(root, root)


class Dependencies(unittest.TestCase):
    def test_this_build_follows_the_drawing(self):
        self.assertEqual("\n".join(find_faults(SOURCE, Path(os.environ["MINIGPT_BUILD"]))), "")

    def test_each_kind_of_fault_is_found(self):
        self.assertEqual(faults_with({}), [])
        for name, text, words in [
            ("lib/low/a.h", '#include "high/high.h"', "low may not use high"),
            ("lib/low/a.h", "#include <minigpt/high.h>", "low may not use high"),
            ("lib/low/a.c", "int mgpt_high(void);\nint a(void) { return mgpt_high(); }", "mgpt_high, of lib/high"),
            ("lib/high/a.h", "#include <unistd.h>", "through core/os.h"),
            ("cli/a.h", '#include "high/high.h"', "only public headers"),
            ("lib/new/a.h", "", "draws"),
            ("docs/architecture.md", "lib/low  above\nlib/high  below\n", "high may not use low"),
        ]:
            with self.subTest(f"{name}: {text}"):
                self.assertIn(words, "\n".join(faults_with({name: text})))


if __name__ == "__main__":
    unittest.main()
