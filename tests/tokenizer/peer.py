"""Compares our ids with those of Hugging Face's `tokenizers`. Usage: peer.py LIBRARY MODELS_DIR"""

import ctypes
import itertools
import json
import os
import random
import sys
import sysconfig
import unicodedata
import unittest
from pathlib import Path

from tokenizers import AddedToken, Tokenizer, models, pre_tokenizers, trainers

library = ctypes.CDLL(sys.argv[1])
library.mgpt_last_error.restype = ctypes.c_char_p
MODELS = Path(sys.argv[2])
MEGABYTE = 1 << 20


def call(name, *arguments):
    if getattr(library, name)(*arguments):
        raise RuntimeError(library.mgpt_last_error().decode())


context = ctypes.c_void_p()
call("mgpt_context_create", None, ctypes.byref(context))


class Options(ctypes.Structure):
    _fields_ = (("kind", ctypes.c_int), ("vocabulary", ctypes.c_size_t), ("rest", ctypes.c_uint64 * 9))


def sized(text):
    data = text.encode()
    return data, ctypes.c_size_t(len(data))


class Ours:
    def __init__(self, source, vocabulary=None):
        self.handle = ctypes.c_void_p()
        if vocabulary:
            options = ctypes.byref(Options(2, vocabulary))
            call("mgpt_tokenizer_create", context, options, *sized(source), ctypes.byref(self.handle))
        else:
            call("mgpt_tokenizer_from_json", context, *sized(source), -1, ctypes.byref(self.handle))

    def encode(self, text):
        ids, count = ctypes.POINTER(ctypes.c_int32)(), ctypes.c_size_t()
        call("mgpt_tokenizer_encode", self.handle, *sized(text), ctypes.byref(ids), ctypes.byref(count))
        result = ids[: count.value]
        library.mgpt_free(ids)
        return result

    def decode(self, ids):
        text, size = ctypes.c_void_p(), ctypes.c_size_t()
        array = (ctypes.c_int32 * len(ids))(*ids)
        call("mgpt_tokenizer_decode", self.handle, array, ctypes.c_size_t(len(ids)), *map(ctypes.byref, (text, size)))
        result = ctypes.string_at(text, size.value).decode(errors="replace")
        library.mgpt_free(text)
        return result

    def to_json(self):
        text = ctypes.c_char_p()
        call("mgpt_tokenizer_to_json", self.handle, ctypes.byref(text))
        return text.value.decode()


SENTENCES = {
    "English": "I'm sure they'll say it's 1,024 times faster; DON'T you think we've seen THAT'S wrong? He'd gone.",
    "Portuguese": "A função não está disponível às 14h30, mas você poderá vê-la amanhã em São João d'Água por R$ 3,50.",
    "Russian": "Съешь ещё этих мягких французских булок — да выпей же чаю, № 5! «Ёжик» кто-то видел в 2024 году.",
    "CJK": "天气很好， 去公园吧。 東京タワーは ３３３メートルです。 「ありがとう」 안녕하세요 세계 二〇二四年 𠮷野家",
    "emoji": "😀 👍🏽 👩‍👩‍👧 🇧🇷 ❤️ 1️⃣ ✨ 🧑‍💻 ok :-) 🎉🎉🎉 ™",
}
SPACES = [*" " * 6, *"\t\n\r\v\f\x1c\x85\xa0\u1680\u180e\u2003\u200b\u2028\u2029\u202f\u3000\ufeff", "\r\n"]
ODDS = [*SPACES, *"aZ'.0189²½Ⅷ٣\0\x04\x7f", "'s", "'LL", "'re", "<|endoftext|>", "<|im_start|>", "<|", "|>", "the"]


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


class Peer(unittest.TestCase):
    def compare(self, ours, theirs, texts):
        for text, encoding in zip(texts, theirs.encode_batch_fast(texts), strict=True):
            ids, expected = ours.encode(text), encoding.ids
            if ids != expected:
                at = next(i for i, (a, b) in enumerate(itertools.zip_longest(ids, expected)) if a != b)
                self.fail(f"token {at} differs, near {theirs.decode(expected[max(at - 3, 0) : at + 3])!r}")
            ids = ids[:20000]
            self.assertTrue(ours.decode(ids) == theirs.decode(ids, skip_special_tokens=False), ascii(text[:80]))

    def check_model(self, name):
        source = (MODELS / name / "tokenizer.json").read_text("utf-8")
        ours, theirs = Ours(source), Tokenizer.from_str(source)
        self.compare(ours, theirs, [*TEXTS.values(), *random_strings(20000)])
        self.compare(ours, Tokenizer.from_str(ours.to_json()), random_strings(2000))

    def test_gpt2(self):
        self.check_model("gpt2")

    def test_smollm2(self):
        self.check_model("SmolLM2-135M-Instruct")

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
        theirs.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(vocab_size=1999, initial_alphabet=alphabet, show_progress=False)
        theirs.train_from_iterator([text], trainer)
        self.assertAlmostEqual(len(ours.encode(text)) / len(theirs.encode(text).ids), 1, delta=0.002)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
