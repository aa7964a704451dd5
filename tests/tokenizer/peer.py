"""Compares our ids with those of Hugging Face's `tokenizers`. Usage: peer.py LIBRARY MODELS_DIR PACKAGES_DIR"""

import itertools
import json
import os
import random
import sys
import sysconfig
import unicodedata
import unittest
from pathlib import Path

import families
from binding import Ours
from tokenizers import AddedToken, Tokenizer, models, normalizers, pre_tokenizers, trainers

MODELS = Path(sys.argv[2])
MEGABYTE = 1 << 20

SENTENCES = {
    "English": "I'm sure they'll say it's 1,024 times faster; DON'T you think we've seen THAT'S wrong? He'd gone.",
    "Portuguese": "A função não está disponível às 14h30, mas você poderá vê-la amanhã em São João d'Água por R$ 3,50.",
    "Russian": "Съешь ещё этих мягких французских булок — да выпей же чаю, № 5! «Ёжик» кто-то видел в 2024 году.",
    "CJK": "天气很好， 去公园吧。 東京タワーは ３３３メートルです。 「ありがとう」 안녕하세요 세계 二〇二四年 𠮷野家",
    "emoji": "😀 👍🏽 👩‍👩‍👧 🇧🇷 ❤️ 1️⃣ ✨ 🧑‍💻 ok :-) 🎉🎉🎉 ™",
}
SPACES = [*" " * 6, *"\t\n\r\v\f\x1c\x85\xa0\u1680\u180e\u2003\u200b\u2028\u2029\u202f\u3000\ufeff", "\r\n"]
ODDS = [*SPACES, *"aZ'.0189²½Ⅷ٣\0\x04\x7f", "'s", "'LL", "'re", "<|endoftext|>", "<|im_start|>", "<|", "|>", "the"]
ODDS += ["<s>", "</s>", "<bos>", "[SEP]", "<think>", "▁", "e\u0301", "\u0323\u0307", "\u1100\u1161", "\u11a7", "İΣſ"]


def fill(pieces, size):
    """Joins pieces until there are `size` bytes."""
    sizes, kept = 0, []
    for piece in pieces:
        kept.append(piece)
        sizes += len(piece.encode())
        if sizes >= size:
            break
    return "".join(kept)


def prose(sentence, rng):
    """The sentence's words and parts of them, shuffled, in any case."""
    words = sentence.split()
    while True:
        word = rng.choice(words)
        if rng.random() < 0.3:
            word = word[: rng.randrange(len(word))] + rng.choice(words)[-rng.randint(1, 4) :]
        yield rng.choice([word, word, word, word.upper(), word.title()]) + rng.choice([*" " * 7, "", "\n", "  "])


def make_texts():
    rng = random.Random(1)
    texts = {name: fill(prose(sentence, rng), MEGABYTE) for name, sentence in SENTENCES.items()}
    sources = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    texts["code"] = fill((path.read_text("utf-8") for path in sources), MEGABYTE)
    texts["white space"] = fill((rng.choice(ODDS) * rng.choice([1, 1, 2, 9]) for _ in itertools.count()), MEGABYTE)
    texts["no space"] = "".join(rng.choices("etaoinshr", k=MEGABYTE))
    if "MINIGPT_DATA_DIR" in os.environ:
        texts["Shakespeare"] = Path(os.environ["MINIGPT_DATA_DIR"], "tinyshakespeare.txt").read_text("utf-8")
    return texts


def random_strings(count):
    """Of characters old enough for every library's Unicode tables, and of the strings where splitting is delicate."""
    rng = random.Random(2)
    known = [chr(code) for code in range(0x30000) if unicodedata.ucd_3_2_0.category(chr(code)) not in ("Cn", "Cs")]
    pools = [ODDS, ODDS, known[:128], known[:2000], known[:12000], known]
    return ["".join(rng.choice(rng.choice(pools)) for _ in range(rng.randrange(30))) for _ in range(count)]


TEXTS = make_texts()
STRINGS = random_strings(10000)


class Peer(unittest.TestCase):
    def compare(self, ours, theirs, texts, without=""):
        texts = [text.translate(dict.fromkeys(map(ord, without))) for text in texts]
        for text, encoding in zip(texts, theirs.encode_batch_fast(texts), strict=True):
            ids, expected = ours.encode(text), encoding.ids
            if text.startswith(("<s>", "<bos>")) and len(expected) > 1 and expected[0] == expected[1]:
                expected = expected[len(expected) - len(ids) == 1 :]  # We do not repeat a start token.
            if ids != expected:
                at = next(i for i, (a, b) in enumerate(itertools.zip_longest(ids, expected)) if a != b)
                near = [theirs.id_to_token(token) for token in expected[max(at - 3, 0) : at + 3]]
                self.fail(f"token {at} of {text[:60]!a} differs, near {near}")
            ids = ours.encode(text[:10000])
            self.assertTrue(ours.decode(ids) == theirs.decode(ids, skip_special_tokens=False), ascii(text[:80]))

    def check(self, source, size=MEGABYTE // 8, without=""):
        """Checks the ids, the tokenizer.json that we write, and that a text may be encoded in pieces."""
        ours, theirs = Ours(source), Tokenizer.from_str(source)
        self.compare(ours, theirs, [*(text[:size] for text in TEXTS.values()), *STRINGS], without)
        self.compare(ours, Tokenizer.from_str(ours.to_json()), STRINGS[:2000], without)
        text = "".join(STRINGS[:2000]).translate(dict.fromkeys(map(ord, without)))
        ids, cuts = ours.encode_in_pieces(text)
        self.assertTrue(cuts > 100 and ids == ours.encode(text, wrap=False))
        return ours, theirs

    def test_gpt2(self):
        self.check((MODELS / "gpt2" / "tokenizer.json").read_text("utf-8"), MEGABYTE)

    def test_smollm2(self):
        lacking = "\x04\x06\x13\x14\x16\x1d"
        ours, _ = self.check((MODELS / "SmolLM2-135M-Instruct" / "tokenizer.json").read_text("utf-8"), without=lacking)
        for character in lacking:
            self.assertRaisesRegex(
                RuntimeError, f"U\\+{ord(character):04X}. at offset 2", ours.encode, "a " + character
            )

    def test_qwen(self):
        self.check(families.qwen().to_str())

    def test_llama3(self):
        self.check(families.llama3().to_str())

    def test_llama2_in_each_form(self):
        for form in ("normalizer", "first", "always", "never", "split"):
            with self.subTest(form):
                theirs = families.llama2(form)
                theirs.add_tokens(["aZ"])
                self.check(theirs.to_str(), 20000)

    def test_gemma3(self):
        self.check(families.gemma3().to_str())

    def test_minilm(self):
        file = json.loads((MODELS / "all-MiniLM-L6-v2" / "tokenizer.json").read_text("utf-8"))
        ours, theirs = Ours(json.dumps(file)), Tokenizer.from_str(json.dumps(file))
        theirs.no_padding()
        for text in SENTENCES.values():
            self.assertEqual(ours.encode(text * 20, max_tokens=128), theirs.encode(text * 20).ids)
        file |= {"truncation": None, "padding": None, "decoder": file["decoder"] | {"cleanup": False}}
        changed = "\u166d\u1734\u1885\u1886"  # Their class has changed since the Unicode tables that BERT's stages use.
        self.check(json.dumps(file), without=changed)
        for settings in ({"lowercase": False}, {"strip_accents": False, "handle_chinese_chars": False}):
            source = json.dumps(file | {"normalizer": file["normalizer"] | settings})
            self.compare(Ours(source), Tokenizer.from_str(source), STRINGS[:5000], changed)

    def test_every_character_splits_as_it_does_there(self):
        """Here a token joins "a", "1" or "." to the next byte, so the ids show the class of each character."""
        alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
        merges = [(first, byte) for first in "a1." for byte in alphabet]
        names = [*alphabet, *(left + right for left, right in merges)]
        theirs = Tokenizer(models.BPE({name: i for i, name in enumerate(names)}, merges))
        theirs.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        codes = [code for code in range(0x80, 0x33000) if not 0xD800 <= code < 0xE000]
        ours = Ours(theirs.to_str())
        for start in range(0, len(codes), 64):
            text = "".join(f"a{chr(code)}\n1{chr(code)}\n" for code in codes[start : start + 64])
            self.assertTrue(ours.encode(text) == theirs.encode(text).ids, hex(codes[start]))

    def test_nfc_is_pythons(self):
        rng = random.Random(3)
        known = [chr(code) for code in range(0x30000) if unicodedata.ucd_3_2_0.category(chr(code)) not in ("Cn", "Cs")]
        marks = [character for character in known if unicodedata.category(character)[0] == "M"]
        pools = [known, marks, marks[:80], "aeuAω<", [chr(code) for code in range(0x1100, 0x11FA)], "가각"]
        text = "".join(known) + unicodedata.normalize("NFD", "".join(known))
        text += "".join(rng.choice(rng.choice(pools)) for _ in range(200000))
        ours = Ours(text, vocabulary=257)
        self.assertTrue(ours.decode(ours.encode(text)) == unicodedata.normalize("NFC", text))

    def test_added_tokens_that_overlap(self):
        theirs = Tokenizer.from_file(str(MODELS / "gpt2" / "tokenizer.json"))
        theirs.add_tokens(["  ", "   ", "a.", "the", "\t<|"])
        theirs.add_special_tokens([AddedToken(content, normalized=False) for content in ("<|", ".0", " '", "|>\n")])
        self.compare(Ours(theirs.to_str()), theirs, random_strings(5000))

    def test_a_trained_tokenizer_loads_there_and_is_as_good_as_theirs(self):
        text = TEXTS["code"] + TEXTS["Russian"][:100000]
        ours = Ours(text, vocabulary=2000)
        self.assertEqual(len(json.loads(ours.to_json())["model"]["vocab"]), 2000)
        self.compare(ours, Tokenizer.from_str(ours.to_json()), [text, *random_strings(5000)])

        theirs = Tokenizer(models.BPE())
        theirs.normalizer = normalizers.NFC()
        theirs.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(vocab_size=1999, initial_alphabet=alphabet, show_progress=False)
        theirs.train_from_iterator([text], trainer)
        self.assertAlmostEqual(len(ours.encode(text)) / len(theirs.encode(text).ids), 1, delta=0.002)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + sys.argv[4:])
