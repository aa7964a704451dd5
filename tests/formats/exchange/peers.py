"""Checks imports and exports against transformers, safetensors and llama.cpp.

Usage: peers.py PROBE MINIGPT MODELS_FOLDER [TEST...]
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

os.environ["HF_HUB_OFFLINE"] = "1"

import numpy as np
import safetensors
import tokenizers
import torch
import transformers

# isort: split
# After torch, which needs its own, newer C++ library to be the one that is loaded.
import llama_cpp

PROBE, MINIGPT, MODELS = sys.argv[1], sys.argv[2], Path(sys.argv[3])
LICENSE = Path(__file__).parents[3] / "LICENSE"
PROSE = LICENSE.read_text()
PROMPT = "In the 1920s, the lighthouse keeper's daughter"

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def run(*words, ids=()):
    given = np.asarray(ids, np.int32).tobytes()
    result = subprocess.run([str(word) for word in words], input=given, capture_output=True, check=False)
    if result.returncode != 0:
        raise AssertionError(result.stderr.decode())
    return result.stdout


def encode(folder, text):
    return tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json")).encode(text).ids


def our_ids(model, text=PROMPT):
    return list(map(int, subprocess.check_output([MINIGPT, "tokenize", model], input=text.encode()).split()))


def our_logits(model, ids, adapter=None):
    request = ("adapted", adapter) if adapter else ("logits",)
    return np.frombuffer(run(PROBE, model, *request, ids=ids), np.float32).reshape(len(ids), -1)


def our_greedy(model, count):
    return np.frombuffer(run(PROBE, model, "greedy", PROMPT, count), np.int32).tolist()


def load(folder):
    model, report = transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, output_loading_info=True
    )
    assert not report["missing_keys"], report
    return model.eval()


def their_logits(model, ids):
    with torch.no_grad():
        return model(torch.tensor([ids])).logits[0].numpy()


def open_gguf(path, context=128):
    float32 = llama_cpp.GGML_TYPE_F32
    return llama_cpp.Llama(str(path), n_ctx=context, logits_all=True, type_k=float32, type_v=float32, verbose=False)


class Case(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def assert_close(self, what, ours, theirs, tolerance):
        error = np.abs(np.asarray(ours) - np.asarray(theirs)).max()
        print(f"{self.id().split('.')[-1]}: {what} differ by {error:.1e}")
        self.assertLessEqual(error, tolerance, what)

    def export(self, model, form, *flags):
        path = self.scratch / "-".join(("exported", form, *flags))
        run(MINIGPT, "export", model, "--format", form, "--out", path, *flags)
        return path

    def check_tuning(self, folder, model, steps, tolerance):
        """Each row of `steps` holds the ids of two sequences, and the one that follows them."""
        batch, length = 2, steps.shape[1] // 2
        ours = np.frombuffer(run(PROBE, folder, "tune", length, batch, ids=steps), np.float32)
        optimizer, theirs = torch.optim.Adam(model.parameters(), lr=1e-4, fused=True), []
        for ids in torch.tensor(steps):
            loss = torch.nn.functional.cross_entropy(model(ids[:-1].view(batch, length)).logits.flatten(0, 1), ids[1:])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            theirs.append(loss.item())
        self.assert_close("ten losses", ours, theirs, tolerance)


class Pretrained(Case):
    def check_outputs(self, folder):
        prompt, model = encode(folder, PROMPT), load(folder)
        greedy = our_greedy(folder, 100)
        theirs = their_logits(model, prompt + greedy)
        ours = our_logits(folder, prompt + greedy)
        self.assert_close("log-probabilities", *(torch.tensor(x).log_softmax(1) for x in (ours, theirs)), 1e-3)
        # GPT-2's logits reach -340, and float32 shifts a whole row of them by up to 2e-3, in transformers too.
        self.assert_close("logits", ours, theirs, max(1e-3, 1e-5 * np.abs(theirs).max()))
        # If each token is their likeliest after the ones before it, their greedy text is the same.
        self.assertEqual(theirs[len(prompt) - 1 : -1].argmax(1).tolist(), greedy)
        return model, prompt, greedy

    def check_gguf(self, folder, prompt, greedy):
        peer = open_gguf(self.export(folder, "gguf"))
        self.assertEqual(peer.tokenize(PROMPT.encode()), prompt)
        peer.eval(prompt + greedy)
        self.assertEqual(peer.scores[len(prompt) - 1 : peer.n_tokens - 1].argmax(1).tolist(), greedy)

    def check_all(self, folder):
        model, prompt, greedy = self.check_outputs(folder)
        self.check_gguf(folder, prompt, greedy)
        self.check_tuning(folder, model, np.array(encode(folder, PROSE)[:170]).reshape(10, -1), 2e-3)

    def test_gpt2(self):
        self.check_outputs(MODELS / "gpt2")

    def test_gpt2_in_8_bits(self):
        small = self.export(MODELS / "gpt2", "minigpt", "--quantize", "q8")
        exact = json.loads(run(MINIGPT, "eval", MODELS / "gpt2", "--data", LICENSE, "--json"))
        rounded = json.loads(run(MINIGPT, "eval", small, "--data", LICENSE, "--json"))
        self.assertLess(rounded["perplexity"], 1.01 * exact["perplexity"])
        # Generation has integer kernels of its own, which must choose what the batched products find likeliest.
        prompt, greedy = encode(MODELS / "gpt2", PROMPT), our_greedy(small, 100)
        logits = our_logits(small, prompt + greedy)[len(prompt) - 1 : -1]
        self.assert_close("chosen and highest logits", logits[range(100), greedy], logits.max(1), 0.02)

    def test_distilgpt2(self):
        self.check_all(MODELS / "distilgpt2")

    def test_smollm2(self):
        self.check_all(MODELS / "SmolLM2-135M-Instruct")

    def test_minilm_gives_its_hidden_states_before_and_after_saving(self):
        folder = MODELS / "all-MiniLM-L6-v2"
        ids = transformers.AutoTokenizer.from_pretrained(folder)(PROSE).input_ids
        with torch.no_grad():
            theirs = transformers.AutoModel.from_pretrained(folder)(torch.tensor([ids])).last_hidden_state[0].numpy()
        self.assert_close("hidden states", our_logits(folder, ids), theirs, 1e-4)
        self.assert_close("saved hidden states", our_logits(self.export(folder, "minigpt"), ids), theirs, 1e-4)


class Small(Case):
    """Settings that the pretrained models do not use, on models of either side's making."""

    def train(self, name, *flags):
        text, path = self.scratch / "text.txt", self.scratch / name
        text.write_text(PROSE * 8)
        settings = ("--steps", 30, "--batch", 1, "--lr", 0.003, *(() if "--context" in flags else ("--context", 256)))
        run(MINIGPT, "train", "--data", text, "--out", path, *settings, *flags)
        return path

    def check_exports(self, model):
        folder = self.export(model, "hf")
        ids = our_ids(model)
        self.assertEqual(transformers.AutoTokenizer.from_pretrained(folder)(PROMPT).input_ids, ids)
        ours = our_logits(model, ids)
        self.assert_close("transformers' logits", ours, their_logits(load(folder), ids), 1e-3)
        # llama.cpp takes GELU from a table of 16-bit values, and rounds activations to 8 bits beside Q8_0 weights.
        for flags, share in (((), 0.002), (("--quantize", "q8"), 0.05)):
            peer = open_gguf(self.export(model, "gguf", *flags))
            self.assertEqual(peer.tokenize(PROMPT.encode()), ids)
            peer.eval(ids)
            self.assert_close("llama.cpp's logits", ours, peer.scores[: len(ids)], share * np.abs(ours).max())

    def check_trained(self, architecture):
        sizes = ("--embed", 64, "--heads", 2, "--blocks", 2, "--tokenizer", "bpe", "--vocab", 400)
        base = self.train("base.safetensors", "--arch", architecture, *sizes)
        self.check_exports(self.train("tuned.safetensors", "--from", base, "--lora", 4))

    def test_gpt2_with_lora_exports(self):
        self.check_trained("gpt2")

    def test_llama_with_lora_exports(self):
        self.check_trained("llama")

    def test_gpt2_runs_past_its_context_in_llama_cpp(self):
        sizes = ("--embed", 32, "--blocks", 1, "--tokenizer", "bpe", "--vocab", 300, "--context", 64)
        model = self.train("short.safetensors", "--arch", "gpt2", *sizes)
        ids, path = [index % 256 for index in range(500)], self.export(model, "gguf")
        for context in (0, 512):  # The file's own, and the binding's default.
            peer = open_gguf(path, context)
            peer.eval(ids)
            self.assert_close("logits within it", our_logits(model, ids[:64]), peer.scores[:64], 0.02)

    def test_a_folder_from_the_trainer_imports(self):
        tokenizer = transformers.AutoTokenizer.from_pretrained(MODELS / "gpt2", pad_token="<|endoftext|>")
        batch = tokenizer([PROMPT], padding="max_length", truncation=True, max_length=16)
        config = transformers.GPT2Config(n_embd=8, n_head=2, n_layer=1, n_special=0, loss_type="ForCausalLM")
        trainer = transformers.Trainer(
            transformers.AutoModelForCausalLM.from_config(config),
            transformers.TrainingArguments(self.scratch / "run", max_steps=1, report_to=[], disable_tqdm=True),
            train_dataset=[{"input_ids": batch.input_ids[0], "labels": batch.input_ids[0]}],
            processing_class=tokenizer,
        )
        trainer.train()
        folder, ids = self.scratch / "saved", tokenizer(PROMPT).input_ids
        trainer.save_model(folder)
        self.assertEqual(our_ids(folder), ids)
        self.assert_close("logits", our_logits(folder, ids), their_logits(load(folder), ids), 1e-4)

    def check_import(self, config, dtype):
        torch.manual_seed(0)
        model, folder = transformers.AutoModelForCausalLM.from_config(config), self.scratch / str(dtype)
        for parameter in model.parameters():
            torch.nn.init.normal_(parameter, std=0.3)
        model.to(dtype).save_pretrained(folder, max_shard_size="1MB")
        self.assertTrue((folder / "model.safetensors.index.json").exists())
        shutil.copy(MODELS / "gpt2" / "tokenizer.json", folder)
        ids = encode(folder, PROMPT)
        self.assert_close(f"logits in {dtype}", our_logits(folder, ids), their_logits(load(folder), ids), 1e-3)
        return folder

    def test_gpt2_shards_import(self):
        for dtype, activation in ((torch.float16, "relu"), (torch.bfloat16, "silu")):
            config = transformers.GPT2Config(
                n_embd=24, n_head=3, n_layer=2, n_inner=50, n_positions=40, activation_function=activation,
                layer_norm_epsilon=0.01, tie_word_embeddings=False,
            )  # fmt: skip
            self.check_import(config, dtype)

    def test_llama_shards_import_and_export(self):
        config = transformers.LlamaConfig(
            vocab_size=50304, hidden_size=64, num_attention_heads=4, num_key_value_heads=2, head_dim=32,
            num_hidden_layers=2, intermediate_size=40, rope_theta=500.0, rms_norm_eps=0.01, eos_token_id=[50256],
        )  # fmt: skip
        self.check_exports(self.check_import(config, torch.float16))

    def test_safetensors_opens_our_files(self):
        checkpoint = self.train("model.safetensors", "--arch", "llama", "--embed", 32, "--tokenizer", "bpe")
        with safetensors.safe_open(self.export(checkpoint, "hf") / "model.safetensors", "np") as file:
            table = file.get_tensor("model.embed_tokens.weight")
        with safetensors.safe_open(checkpoint, "np") as file:
            self.assertEqual(json.loads(file.metadata()["minigpt.architecture"])["layers"][0]["type"], "embedding")
            np.testing.assert_array_equal(file.get_tensor("embedding.table"), table)
        with safetensors.safe_open(self.export(checkpoint, "minigpt", "--quantize", "q8"), "np") as file:
            blocks = file.get_tensor("embedding.table")
        values = blocks[..., :2].copy().view(np.float16).astype(np.float32) * blocks[..., 2:].view(np.int8)
        self.assert_close("8-bit weights", values.reshape(table.shape), table, np.abs(table).max() / 200)


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[4:]])
