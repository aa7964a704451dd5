"""Compares our conversations with those of transformers. Usage: chat_peer.py LIBRARY MODELS_DIR PACKAGES_DIR"""

import itertools
import json
import random
import sys
import unittest
from pathlib import Path

import families
import jinja2
from binding import Ours
from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast
from transformers.utils.chat_template_utils import render_jinja_template

SMOLLM2 = Path(sys.argv[2], "SmolLM2-135M-Instruct")
TEMPLATES = families.PACKAGES / "trl" / "chat_templates"
CONTENTS = [
    "Hi",
    "Is 12345 > 7?",
    " spaced \n",
    "\nnão, e\u0301 日本語 😀",
    'a "b" \\ {{ c }}\t\x01',
    "one\n\ntwo.",
    "",
]


def conversations(seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        roles = ["system"] * rng.randrange(2) + (["user", "assistant"] * 4)[: rng.randint(1, 8)]
        yield [{"role": role, "content": rng.choice(CONTENTS)} for role in roles]


def template(name):
    return (TEMPLATES / f"{name}.jinja").read_text("utf-8")


def pair_of(tokenizer, start, end):
    theirs = PreTrainedTokenizerFast(tokenizer_object=tokenizer, bos_token=start, eos_token=end)
    file = json.loads(tokenizer.to_str())
    file["model"]["end_of_text"] = theirs.eos_token_id
    if start:
        file["model"]["start_token"] = theirs.bos_token_id
    return Ours(json.dumps(file)), theirs


def rendered_there(source, messages, **variables):
    return render_jinja_template([messages], chat_template=source, **variables)[0][0]


class Families(unittest.TestCase):
    def check(self, pair, source, end_of_turn, lacks_start=False):
        ours, theirs = pair
        ours.set_template(source)
        for messages, open_reply, think in itertools.product(conversations(1, 40), (False, True), (False, True)):
            ids, replies = ours.chat(messages, open_reply=open_reply, think=think)
            expected = theirs.apply_chat_template(
                messages, chat_template=source, add_generation_prompt=open_reply, enable_thinking=think
            )["input_ids"]
            self.assertEqual(ids, [theirs.bos_token_id] * lacks_start + expected, messages)

            # A template may trim a reply, and its first token may share white space with the header.
            said = [
                message["content"].replace("e\u0301", "é") for message in messages if message["role"] == "assistant"
            ]
            for (first, end), content in zip(replies, said, strict=True):
                self.assertEqual(theirs.convert_ids_to_tokens(ids[end - 1]), end_of_turn)
                self.assertEqual(theirs.decode(ids[first : end - 1]).replace("e\u0301", "é").strip(), content.strip())

        markers = {i: token.content for i, token in theirs.added_tokens_decoder.items() if token.content[0] == "<"}
        plain, _ = ours.chat([{"role": "user", "content": "?"}])
        forged, _ = ours.chat([{"role": "user", "content": "".join(markers.values())}])
        self.assertEqual([i for i in forged if i in markers], [i for i in plain if i in markers])
        self.assertIn("".join(markers.values()), ours.decode(forged))

    def test_smollm2(self):
        source = json.loads((SMOLLM2 / "tokenizer_config.json").read_text("utf-8"))["chat_template"]
        pair = pair_of(Tokenizer.from_file(str(SMOLLM2 / "tokenizer.json")), "<|im_start|>", "<|im_end|>")
        self.check(pair, source, "<|im_end|>")

    def test_qwen(self):
        ours, theirs = pair = pair_of(families.qwen(), None, "<|im_end|>")
        for name in ("qwen2", "qwen2_5", "qwen3_instruct_2507", "qwen3"):
            with self.subTest(name):
                self.check(pair, template(name), "<|im_end|>")

        # Qwen3 drops the thoughts of earlier turns.
        turn = [
            {"role": "user", "content": "1 + 1?"},
            {"role": "assistant", "content": "<think>\nEasy.\n</think>\n\n2"},
        ]
        ids, replies = ours.chat(turn * 2, think=True)
        self.assertEqual(ids, theirs.apply_chat_template(turn * 2, chat_template=template("qwen3"))["input_ids"])
        said = [theirs.decode(ids[first:end]) for first, end in replies]
        self.assertEqual(said, ["2<|im_end|>", "<think>\nEasy.\n</think>\n\n2<|im_end|>"])

    def test_llama3(self):
        pair = pair_of(families.llama3(), "<|begin_of_text|>", "<|eot_id|>")
        for name in ("llama3", "llama3_1", "llama3_2"):
            with self.subTest(name):
                self.check(pair, template(name), "<|eot_id|>")

    def test_tinyllama(self):
        """Its template has no start token, which only its tokenizer adds."""
        for form in ("normalizer", "first"):
            self.check(pair_of(families.llama2(form), "<s>", "</s>"), template("tinyllama"), "</s>", lacks_start=True)

    def test_gemma3(self):
        self.check(pair_of(families.gemma3(), "<bos>", "<eos>"), template("gemma3"), "<end_of_turn>")


class Jinja(unittest.TestCase):
    """Whatever we render must be what Jinja renders. The rest we must refuse."""

    def setUp(self):
        self.ours, _ = pair_of(families.llama2("first"), "<s>", "</s>")

    def agrees(self, source, messages, open_reply=False):
        self.ours.set_template(source)
        try:
            text = self.ours.render(messages, open_reply=open_reply)
        except RuntimeError:
            return False
        variables = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "enable_thinking": False}
        try:
            expected = rendered_there(source, messages, add_generation_prompt=open_reply, **variables)
        except (jinja2.TemplateError, TypeError) as error:
            self.fail(f"{source[:200]!r} gives {text!r}, but there {error}")
        self.assertEqual(text, expected, source[:200])
        return True

    def test_every_template_of_trl(self):
        tool = [{"role": "tool", "content": CONTENTS[4]}]
        cases = [*conversations(2, 6), *(messages + tool for messages in conversations(3, 2))]
        rendered = 0
        for path in sorted(TEMPLATES.glob("*.jinja")):
            with self.subTest(path.name):
                source = path.read_text("utf-8")
                rendered += sum(self.agrees(source, messages, i % 2 == 1) for i, messages in enumerate(cases)) > 0
        self.assertGreater(rendered, 60)

    def test_random_white_space_around_tags(self):
        rng = random.Random(4)
        tags = ["{{%s 'a' %s}}", "{%%%s set x = 1 %s%%}", "{#%s c %s#}", "{%%%s if 1 %s%%}\n b\n {%% endif %%}"]
        for _ in range(1500):
            parts = [rng.choice(tags) % (rng.choice(["", "-", "+"]), rng.choice(["", "", "-"])) for _ in range(3)]
            parts += rng.choices([" ", "\t", "\n", "\r\n", "x", "\u00a0"], k=8)
            rng.shuffle(parts)
            self.assertTrue(self.agrees("".join(parts), [{"role": "user", "content": ""}]))

    def test_random_expressions(self):
        rng = random.Random(5)
        atoms = [
            "0",
            "2",
            "7",
            "-3",
            "true",
            "none",
            "''",
            "' é\\n'",
            "'a,b'",
            "[1, 'a']",
            "missing",
            "messages[0].content",
        ]
        forms = [
            f"%s {sign} %s"
            for sign in ("+", "-", "*", "//", "%%", "~", "==", "!=", "<", ">=", "in", "not in", "and", "or")
        ]
        forms += [
            "(%s)",
            "(not %s)",
            "(%s if %s else %s)",
            "(%s)[%s]",
            "(%s)[%s:%s]",
            "(%s)[%s::-1]",
            "(%s)[::%s]",
            "[%s, %s]",
        ]
        forms += [f"%s | {name}" for name in ("trim", "length", "tojson")]
        forms += [
            f"(%s is {name})" for name in ("defined", "not none", "string", "mapping", "iterable", "false", "true")
        ]
        forms += [f"(%s).{name}(%s)" for name in ("split", "startswith", "endswith", "strip", "lstrip", "rstrip")]

        def expression(depth):
            if depth == 0 or rng.random() < 0.2:
                return rng.choice(atoms)
            form = rng.choice(forms)
            return form % tuple(expression(depth - 1) for _ in range(form.count("%s")))

        sources = ["{{ (" + expression(rng.randint(1, 3)) + ") | tojson }}" for _ in range(8000)]
        rendered = sum(self.agrees(source, [{"role": "user", "content": ' a,"é"\t'}]) for source in sources)
        self.assertGreater(rendered, 2000)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + sys.argv[4:])
