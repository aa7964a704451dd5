"""Each family's tokenizer, as `tokenizers` has it. The folder of packages is the script's third argument.

Qwen and Llama 3 have their real vocabularies. Llama 2 and Gemma 3 have their real stages, on a vocabulary trained here.
"""

import base64
import functools
import json
import sys
import sysconfig
from pathlib import Path

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

PACKAGES = Path(sys.argv[3])
PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}%s| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def from_tiktoken(path, digits, ignore_merges):
    """A tiktoken file ranks tokens. Every way to cut a token in two is a merge of that rank."""
    visible = [byte for byte in range(256) if chr(byte).isprintable() and byte != 32]
    spelling = {byte: 256 + i for i, byte in enumerate(sorted(set(range(256)) - set(visible)))}
    lines = map(str.split, (PACKAGES / path).read_text("ascii").splitlines())
    ranks = {base64.b64decode(token).decode("latin-1").translate(spelling): int(rank) for token, rank in lines}
    merges = []
    for name in ranks:
        halves = [(name[:i], name[i:]) for i in range(1, len(name)) if name[:i] in ranks and name[i:] in ranks]
        merges += sorted(halves, key=lambda pair: (ranks[pair[0]], ranks[pair[1]]))
    tokenizer = Tokenizer(models.BPE(ranks, merges, ignore_merges=ignore_merges))
    split = pre_tokenizers.Split(Regex(PATTERN % digits), "isolated")
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([split, pre_tokenizers.ByteLevel(False, use_regex=False)])
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def add_markers(tokenizer, special, added=(), start=None):
    tokenizer.add_special_tokens(special.split())
    tokenizer.add_tokens([AddedToken(name, normalized=False) for name in added])
    if start:
        wrap = processors.TemplateProcessing(f"{start} $A", special_tokens=[(start, tokenizer.token_to_id(start))])
        tokenizer.post_processor = processors.Sequence([processors.ByteLevel(trim_offsets=False), wrap])
    return tokenizer


def qwen():
    tokenizer = from_tiktoken("qwen_agent/utils/qwen.tiktoken", "", ignore_merges=False)
    tokenizer.normalizer = normalizers.NFC()
    tags = [f"<{slash}{name}>" for name in ("tool_call", "tool_response", "think") for slash in ("", "/")]
    return add_markers(tokenizer, "<|endoftext|> <|im_start|> <|im_end|>", tags)


def llama3():
    tokenizer = from_tiktoken("llama_models/llama3/tokenizer.model", "{1,3}", ignore_merges=True)
    special = "<|begin_of_text|> <|end_of_text|> <|start_header_id|> <|end_header_id|> <|eot_id|>"
    return add_markers(tokenizer, special, start="<|begin_of_text|>")


@functools.cache
def trained_pieces():
    """Whole lines are trained on, so that some tokens span a space, as a few of Gemma's do."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer = normalizers.Replace(" ", "▁")
    lines = Path(sysconfig.get_path("stdlib"), "argparse.py").read_text("utf-8").splitlines(keepends=True)
    lines += ["não está você ещё этих 天气很好 東京 😀 ok\n"] * 40
    tokenizer.train_from_iterator(lines, trainers.BpeTrainer(vocab_size=1500, show_progress=False))
    model = json.loads(tokenizer.to_str())["model"]
    return list(model["vocab"]), [tuple(merge) for merge in model["merges"]]


def with_byte_fallback(special, strips):
    pieces, merges = trained_pieces()
    names = [*special.split(), *(f"<0x{byte:02X}>" for byte in range(256)), *pieces]
    vocabulary = {name: i for i, name in enumerate(names)}
    tokenizer = Tokenizer(models.BPE(vocabulary, merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    tokenizer.decoder = decoders.Sequence(steps + [decoders.Strip(" ", left=1)] * strips)
    return tokenizer


def llama2(form):
    """`form` is "normalizer", a prepend scheme of Metaspace, or "split" for Metaspace's defaults."""
    tokenizer = with_byte_fallback("<unk> <s> </s>", strips=form != "never")
    if form == "normalizer":
        tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    elif form == "split":
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    else:
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme=form, split=False)
    return add_markers(tokenizer, "<unk> <s> </s>", start="<s>")


def gemma3():
    special = "<pad> <eos> <bos> <unk> <start_of_turn> <end_of_turn>"
    tokenizer = with_byte_fallback(special, strips=False)
    tokenizer.normalizer = normalizers.Replace(" ", "▁")
    tokenizer.pre_tokenizer = pre_tokenizers.Split(" ", "merged_with_previous")
    return add_markers(tokenizer, special, ["\n", "\n\n", "▁▁"], start="<bos>")
