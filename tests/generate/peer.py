"""Compares `minigpt chat` on a real model with transformers and jsonschema. Usage: peer.py MINIGPT MODELS_DIR"""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import jsonschema
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MINIGPT, MODELS = sys.argv[1], Path(sys.argv[2])
SMOL = MODELS / "SmolLM2-135M-Instruct"


def ours(*arguments, lines=()):
    command = [MINIGPT, *map(str, arguments), "--json"]
    text = "\n".join(lines)
    return json.loads(subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout)


class Chat(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        torch.set_grad_enabled(False)
        torch.set_num_threads(1)
        cls.tokenizer = AutoTokenizer.from_pretrained(SMOL)
        cls.model = AutoModelForCausalLM.from_pretrained(SMOL, dtype=torch.float32)

    def prompt_ids(self, messages):
        return self.tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=True)["input_ids"]

    def test_a_conversation_gives_the_same_greedy_replies(self):
        turns, messages = ["My name is Ann.", "What is the capital of France? "], []
        result = ours("chat", SMOL, "--precision", "f32", "--temp", 0, "--length", 12, lines=turns)
        for turn, reply in zip(turns, result["replies"], strict=True):
            messages.append({"role": "user", "content": turn})
            ids = self.prompt_ids(messages)
            written = self.model.generate(torch.tensor([ids]), do_sample=False, max_new_tokens=12)[0, len(ids) :]
            self.assertEqual(reply, self.tokenizer.decode(written, skip_special_tokens=True))
            messages.append({"role": "assistant", "content": reply})

    def test_choices_have_the_same_probabilities(self):
        question, choices, scores = "Is the sky blue? Answer Yes or No.", ["Yes", "No", "Yes."], []
        prompt = self.prompt_ids([{"role": "user", "content": question}])
        for choice in choices:
            ids = [*self.tokenizer.encode(choice), self.tokenizer.eos_token_id]
            logits = self.model(torch.tensor([prompt + ids])).logits[0, len(prompt) - 1 : -1]
            scores.append(logits.log_softmax(-1)[range(len(ids)), ids].sum())
        flags = [word for choice in choices for word in ("--choice", choice)]
        result = ours("chat", SMOL, "--precision", "f32", "--prompt", question, *flags)
        torch.testing.assert_close(
            torch.tensor(result["probabilities"][0]), torch.stack(scores).softmax(0), atol=1e-3, rtol=0
        )

    def test_hot_answers_are_valid(self):
        schema = {
            "$defs": {"word": {"type": "string", "minLength": 2, "maxLength": 9}},
            "type": "object",
            "properties": {
                "nom é": {"$ref": "#/$defs/word"},
                "score": {"anyOf": [{"type": "number", "exclusiveMinimum": 0, "maximum": 0.5}, {"type": "null"}]},
                "tags": {"type": "array", "items": {"enum": ["日本", 12, True]}, "minItems": 1, "maxItems": 2},
            },
            "required": ["nom é", "score", "tags"],
        }
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / "schema.json").write_text(json.dumps(schema))
            result = ours(
                "generate", SMOL, "--schema", f"{folder}/schema.json", "--temp", 1.5, "--count", 8, "--seed", 1
            )
        self.assertEqual(result["endings"], ["model"] * 8)
        for text in result["texts"]:
            jsonschema.validate(json.loads(text), schema)

    def test_a_trailing_space_changes_nothing_but_where_the_space_is(self):
        flags = ["generate", MODELS / "distilgpt2", "--temp", 0, "--length", 6, "--prompt"]
        self.assertEqual([" " + ours(*flags, "The sky is ")["texts"][0]], ours(*flags, "The sky is")["texts"])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
