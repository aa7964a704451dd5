"""Checks each family against transformers, peft and llama.cpp, on a tiny model with random weights.

Usage: families.py PROBE MINIGPT MODELS_FOLDER [TEST...]
"""

import json
import sys
import unittest

from peers import MINIGPT, PROMPT, PROSE, Case, load, open_gguf, our_greedy, our_ids, our_logits, run, their_logits

# isort: split
import numpy as np
import peft
import tokenizers
import torch
import transformers
from tokenizers import decoders, normalizers, pre_tokenizers, processors

MARKERS = ["<unk>", "<s>", "</s>", "<|turn|>"]
START, ENDS = 1, [2, 3]
TEMPLATE = "{% for m in messages %}{{ m.role }}: {{ m.content }}<|turn|>{% endfor %}"
SIZES = {
    "vocab_size": 608, "hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 3, "num_attention_heads": 4,
    "num_key_value_heads": 2, "max_position_embeddings": 256, "rms_norm_eps": 0.01, "eos_token_id": ENDS[0],
}  # fmt: skip


def trained(pre_tokenizer, specials, alphabet=(), **options):
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(**options))
    tokenizer.pre_tokenizer = pre_tokenizer
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=600, special_tokens=specials, initial_alphabet=list(alphabet), show_progress=False
    )
    tokenizer.train_from_iterator([PROSE], trainer)
    return tokenizer


def with_start(tokenizer):
    tokenizer.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", START)])
    return tokenizer


def byte_level(digits, **options):
    """The tokenizer of Qwen, which takes digits one by one, or of Llama 3, which takes up to three."""
    words = (
        rf"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{{L}}\p{{N}}]?\p{{L}}+|\p{{N}}{digits}"
        r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    )
    split = pre_tokenizers.Split(tokenizers.Regex(words), "isolated")
    stages = pre_tokenizers.Sequence([split, pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)])
    tokenizer = trained(stages, MARKERS, pre_tokenizers.ByteLevel.alphabet(), **options)
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def qwen_tokenizer():
    tokenizer = byte_level("")
    tokenizer.normalizer = normalizers.NFC()
    return tokenizer


def sentencepiece(space_first):
    """The tokenizer of Llama 2, which puts a space before a text, or of Gemma, which does not."""
    specials = MARKERS + [f"<0x{byte:02X}>" for byte in range(256)]
    tree = json.loads(trained(pre_tokenizers.Metaspace(), specials, byte_fallback=True, unk_token="<unk>").to_str())
    tree.update(added_tokens=tree["added_tokens"][: len(MARKERS)], pre_tokenizer=None)
    tokenizer = tokenizers.Tokenizer.from_str(json.dumps(tree))
    first, last = ([normalizers.Prepend("▁")], [decoders.Strip(" ", 1, 0)]) if space_first else ([], [])
    tokenizer.normalizer = normalizers.Sequence([*first, normalizers.Replace(" ", "▁")])
    tokenizer.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), *last])
    return with_start(tokenizer)


class Families(Case):
    def save(self, config, tokenizer):
        """Biases and gains are random too, so that none can be skipped unnoticed."""
        torch.manual_seed(0)
        model, folder = transformers.AutoModelForCausalLM.from_config(config), self.scratch / "model"
        for name, parameter in model.named_parameters():
            torch.nn.init.normal_(parameter, mean=0.7 if "norm" in name else 0, std=0.2)
        model.generation_config.eos_token_id = ENDS
        model.save_pretrained(folder)
        wrapped = transformers.PreTrainedTokenizerFast(
            tokenizer_object=tokenizer, bos_token="<s>", eos_token="</s>", chat_template=TEMPLATE
        )
        self.tokens = min(len(wrapped), config.vocab_size)
        wrapped.save_pretrained(folder)
        return folder

    def assert_greedy(self, logits, prompt, greedy):
        """The model has more rows than the tokenizer has tokens, and those are never generated."""
        likeliest = logits[len(prompt) - 1 : len(prompt + greedy) - 1, : self.tokens].argmax(1)
        self.assertEqual(likeliest.tolist(), greedy)

    def check_hugging_face(self, model, prompt, greedy):
        exported = self.export(model, "hf")
        tokenizer, back = transformers.AutoTokenizer.from_pretrained(exported), load(exported)
        self.assertEqual(tokenizer(PROMPT).input_ids, prompt)
        self.assertEqual((tokenizer.chat_template, tokenizer.bos_token_id), (TEMPLATE, START))
        self.assertEqual(sorted(back.generation_config.eos_token_id), ENDS)
        self.assert_greedy(their_logits(back, prompt + greedy), prompt, greedy)

    def check_gguf(self, model, prompt, greedy, logits):
        peer = open_gguf(self.export(model, "gguf"))
        self.assertEqual(peer.tokenize(PROMPT.encode()), prompt)
        self.assertEqual(peer.metadata["tokenizer.chat_template"], TEMPLATE)
        self.assertEqual(sorted(int(peer.metadata[f"tokenizer.ggml.{end}_token_id"]) for end in ("eos", "eot")), ENDS)
        peer.eval(prompt + greedy)
        self.assert_close("llama.cpp's logits", logits, peer.scores[: len(logits)], 0.005 * np.abs(logits).max())
        self.assert_greedy(peer.scores, prompt, greedy)

    def check_four_bits(self, folder, ids):
        """Both sides get the same rounded weights, but llama.cpp also rounds the activations."""
        ours = our_logits(self.export(folder, "minigpt", "--quantize", "q4"), ids)
        peer = open_gguf(self.export(folder, "gguf", "--quantize", "q4"))
        peer.eval(ids)
        self.assertLess(np.linalg.norm(ours - peer.scores[: len(ids)]), 0.05 * np.linalg.norm(ours))

    def check_our_adapter(self, folder, ids):
        text, tuned = self.scratch / "text.txt", self.scratch / "tuned.safetensors"
        text.write_text(PROSE * 4)
        run(
            MINIGPT, "train", "--from", folder, "--data", text, "--out", tuned, "--lora", 4, "--steps", 10, "--lr", 0.01
        )
        ours, adapter = our_logits(tuned, ids), self.export(tuned, "adapter")
        self.assertGreater(np.abs(ours - our_logits(folder, ids)).max(), 0.1)
        theirs = their_logits(peft.PeftModel.from_pretrained(load(folder), adapter), ids)
        self.assert_close("peft's logits with our adapter", ours, theirs, 2e-4)
        return tuned

    def check_their_adapter(self, folder, ids, **options):
        model = peft.get_peft_model(
            load(folder), peft.LoraConfig(r=3, lora_alpha=2, init_lora_weights=False, **options)
        )
        model.save_pretrained(self.scratch / "theirs")
        ours = our_logits(folder, ids, adapter=self.scratch / "theirs")
        self.assert_close("our logits with peft's adapter", ours, their_logits(model.eval(), ids), 2e-4)

    def check(self, config, tokenizer, **lora):
        folder = self.save(config, tokenizer)
        prompt, greedy = tokenizer.encode(PROMPT).ids, our_greedy(folder, 40)
        ids = prompt + greedy
        theirs = their_logits(load(folder), ids)
        self.assert_close("logits", our_logits(folder, ids), theirs, 2e-4)
        self.assert_greedy(theirs, prompt, greedy)
        # One batch again and again, so that the losses depend strongly on the gradients.
        self.check_tuning(folder, load(folder), np.array([tokenizer.encode(PROSE).ids[:49]] * 10), 1e-4)
        self.check_four_bits(folder, ids)
        self.check_their_adapter(folder, ids, **lora)

        # The exports are of a checkpoint, so all that they carry has been through our file.
        tuned = self.check_our_adapter(folder, ids)
        greedy = our_greedy(tuned, 40)
        self.check_hugging_face(tuned, prompt, greedy)
        self.check_gguf(tuned, prompt, greedy, our_logits(tuned, prompt + greedy))

    def test_qwen2(self):
        self.check(transformers.Qwen2Config(**SIZES, rope_theta=500.0), qwen_tokenizer())

    def test_qwen3(self):
        config = transformers.Qwen3Config(**SIZES, head_dim=32, tie_word_embeddings=True)
        self.check(config, qwen_tokenizer(), target_modules="all-linear")

    def test_llama2(self):
        config = transformers.LlamaConfig(**SIZES)
        self.check(config, sentencepiece(space_first=True), use_rslora=True, rank_pattern={"v_proj": 5})

    def test_llama3(self):
        scaling = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
        rope = {**scaling, "original_max_position_embeddings": 32, "rope_theta": 500.0}
        tokenizer = with_start(byte_level("{1,3}", ignore_merges=True))
        self.check(transformers.LlamaConfig(**SIZES, rope_parameters=rope), tokenizer, target_modules=["up_proj"])

    def gemma3(self, **options):
        rope = {
            "sliding_attention": {"rope_type": "default", "rope_theta": 50.0},
            "full_attention": {"rope_type": "linear", "factor": 2.0, "rope_theta": 900.0},
        }
        types = ["sliding_attention", "full_attention", "sliding_attention"]
        sizes = {**SIZES, "num_key_value_heads": 1, "head_dim": 32, "bos_token_id": START}
        return transformers.Gemma3TextConfig(
            **sizes, sliding_window=8, layer_types=types, rope_parameters=rope, **options
        )

    def test_gemma3(self):
        self.check(self.gemma3(query_pre_attn_scalar=32), sentencepiece(space_first=False), target_modules="all-linear")

    def test_gemma3_with_its_own_attention_scale(self):
        folder, ids = self.save(self.gemma3(query_pre_attn_scalar=5), sentencepiece(False)), list(range(300, 330))
        self.assert_close("logits", our_logits(folder, ids), their_logits(load(folder), ids), 2e-4)
        self.assertRaisesRegex(AssertionError, "query_scalar", self.export, folder, "gguf")

    def test_a_marker_past_the_models_rows_is_ordinary_text(self):
        tokenizer = sentencepiece(space_first=False)
        ids, config = tokenizer.encode("<image>").ids, self.gemma3()
        config.vocab_size = tokenizer.get_vocab_size()
        tokenizer.add_special_tokens(["<image>"])
        self.assertEqual(our_ids(self.save(config, tokenizer), "<image>"), ids)

    def test_gpt2_adapters(self):
        config = transformers.GPT2Config(vocab_size=608, n_embd=32, n_head=2, n_layer=2, eos_token_id=ENDS[0])
        folder, ids = self.save(config, qwen_tokenizer()), list(range(300, 330))
        self.check_our_adapter(folder, ids)
        self.check_their_adapter(folder, ids, fan_in_fan_out=True)


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[4:]])
