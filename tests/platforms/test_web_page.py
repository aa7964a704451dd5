"""Uses the web page in headless Chromium: test_web_page.py PAGE NATIVE_COMMAND"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "bench"))
from web_page import open_page

PAGE, NATIVE = Path(sys.argv[1]), sys.argv[2]
BIGRAM, MLP, GPT = 3, 2, 1
MARKUP = "<b>żółw</b><img src=x onerror=alert(1)>\n"


class WebPage(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.page = cls.enterClassContext(open_page(PAGE))

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.choose(GPT)

    def tearDown(self):
        events = self.page.events
        self.assertEqual(
            [each for each in events if each["method"] in ("Runtime.exceptionThrown", "Log.entryAdded")], []
        )
        asked = [each["params"]["request"]["url"] for each in events if each["method"] == "Network.requestWillBeSent"]
        self.assertEqual([url for url in asked if not url.startswith("blob:")], [PAGE.resolve().as_uri()])

    def choose(self, kind, lines=False):
        self.page.evaluate(f"element('kind').value = {kind}; element('lines').checked = {json.dumps(lines)}")

    def type_text(self, text):
        self.page.evaluate(f"element('text').value = {json.dumps(text)}; element('text').oninput()")

    def drop(self, name, *contents):
        self.page.evaluate(f"""{{
            const dataTransfer = new DataTransfer();
            for (const data of {[list(data) for data in contents]})
                dataTransfer.items.add(new File([new Uint8Array(data)], {json.dumps(name)}));
            document.body.dispatchEvent(new DragEvent("drop", {{dataTransfer, bubbles: true}}));
        }}""")

    def validation_loss(self):
        self.assertEqual(self.page.text_of("fault"), "")
        return float(re.search(r"Validation loss ([\d.]+)", self.page.text_of("status"))[1])

    def latest_sample(self):
        return self.page.evaluate("element('samples').lastChild.lastChild.textContent")

    def download(self):
        self.page.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(self.folder))
        self.page.click("download")
        model, end = self.folder / "model.safetensors", time.monotonic() + 300
        while list(self.folder.iterdir()) != [model] or not model.stat().st_size:
            self.assertLess(time.monotonic(), end)
            time.sleep(0.1)
        return model

    def test_the_gpt_learns_markup_as_text_and_the_command_opens_it(self):
        self.drop("<i>name.txt", MARKUP.encode() * 300)
        self.page.train()
        self.assertLess(self.validation_loss(), 0.2)
        self.assertIn(MARKUP, self.latest_sample())
        self.assertIn("<i>name.txt", self.page.text_of("source"))
        self.assertEqual(self.page.evaluate("document.querySelectorAll('b, i, img').length"), 0)
        self.assertIn("L", self.page.evaluate("element('held-line').getAttribute('d')"))
        greedy = [NATIVE, "generate", self.download(), "--prompt", "<b>", "--temp", "0"]
        self.assertIn(MARKUP * 2, subprocess.check_output(greedy).decode())

    def test_the_mlp_beats_the_bigram_on_lines(self):
        self.type_text("\n".join(f"{name}{number}" for name in ("anna", "hannah") for number in range(100, 1000)))
        losses = []
        for kind in (BIGRAM, MLP):
            self.choose(kind, lines=True)
            self.page.train()
            losses.append(self.validation_loss())
        self.assertLess(losses[1], losses[0] - 0.1)
        self.assertGreaterEqual(len(re.findall(r"(?m)^(anna|hannah)\d{3}$", self.latest_sample())), 6)

    def test_a_long_paste_trains_and_stops_on_request(self):
        self.type_text("")
        self.page.evaluate("""{
            const clipboardData = new DataTransfer();
            clipboardData.setData("text/plain", "to be or not to be\\n".repeat(50000));
            element("text").dispatchEvent(new ClipboardEvent("paste", {clipboardData}));
            element("preset").value = 2;
            reports = [];
        }""")
        self.assertEqual(self.page.text_of("source"), "the pasted text, 950,000 bytes")
        self.page.click("train")
        self.page.wait_until("reports.length > 1")
        self.page.train()  # The button now says Stop.
        self.assertTrue(self.page.evaluate("element('preset').value = 1, reports.at(-1).step < reports[0].steps / 2"))
        subprocess.run([NATIVE, "info", self.download()], check=True, capture_output=True)

    def test_files_as_people_save_them_give_what_clean_ones_do(self):
        self.choose(BIGRAM)

        def result(mark, encoding):
            self.drop("a.txt", *[(mark + "żółw,猫 🙂\n" * 100).encode(encoding)] * 2)
            self.page.train()
            return self.validation_loss(), self.page.evaluate("reports[0].parameters"), self.latest_sample()

        clean = result("", "utf-8")
        for encoding in ("utf-8", "utf-16-le", "utf-16-be"):
            self.assertEqual(result("\ufeff", encoding), clean, encoding)

    def test_a_table_is_learned_as_text(self):
        self.choose(BIGRAM)
        self.drop("a.csv", b"x,y\n" + b"1,2\n" * 500)
        self.page.train()
        self.assertLess(self.validation_loss(), 0.2)

    def test_bad_text_gets_a_message(self):
        for data, words in ((b"", "no text yet"), (b"caf\xe9\n" * 300, "UTF-8"), (b"ab", "a.txt")):
            self.drop("a.txt", data)
            self.page.train()
            self.assertIn(words, self.page.text_of("fault"))

    @unittest.skipUnless(os.environ.get("MINIGPT_DATA_DIR"), "it reads tinyshakespeare.txt from MINIGPT_DATA_DIR")
    def test_shakespeare_ends_under_2(self):
        self.page.choose_file(Path(os.environ["MINIGPT_DATA_DIR"], "tinyshakespeare.txt"))
        self.page.train()
        self.assertLess(self.validation_loss(), 2.0)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1], verbosity=2)
