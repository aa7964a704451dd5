"""Counts a tuned chat model's exact answers here and where it is exported to, and prints a Markdown table.

llama.cpp gets our GGUF and lays the messages out with the template in it. peft gets our adapter and the base model. All
answer greedily, and blanks at either end do not count. Run it with the Python that `scripts/peers --bench` installs.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from compare import BUILD, json_from, print_header, print_row
from models import folder_of

Conversation = list[dict[str, str]]


def llama_answers(gguf: Path, questions: list[Conversation], length: int, threads: int | None) -> list[str]:
    import llama_cpp

    model = llama_cpp.Llama(str(gguf), n_ctx=0, n_threads=threads, n_threads_batch=threads, verbose=False)
    replies = (model.create_chat_completion(question, temperature=0, max_tokens=length) for question in questions)
    return [reply["choices"][0]["message"]["content"] for reply in replies]


def peft_answers(
    base: Path, adapter: Path, questions: list[Conversation], length: int, threads: int | None
) -> list[str]:
    import peft
    import torch
    import transformers

    if threads:
        torch.set_num_threads(threads)
    tokenizer = transformers.AutoTokenizer.from_pretrained(base, padding_side="left")
    network = transformers.AutoModelForCausalLM.from_pretrained(base, dtype=torch.float32)
    inputs = tokenizer.apply_chat_template(
        questions, add_generation_prompt=True, enable_thinking=False, padding=True, return_tensors="pt"
    )
    ids = peft.PeftModel.from_pretrained(network, adapter).generate(**inputs, do_sample=False, max_new_tokens=length)
    return tokenizer.batch_decode(ids[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)


def compare(args: argparse.Namespace, scratch: Path) -> None:
    minigpt, base = args.build / "examples/minigpt", folder_of(args.base)
    threads = ["--threads", str(args.threads)] if args.threads else []
    if args.train:
        tune = ["train", "--from", str(base), "--data", args.train, "--lora", "8", "--out", args.tuned, *threads]
        subprocess.run([minigpt, *tune], check=True)
    lines = args.test.read_text(encoding="utf-8").split("\n")
    conversations = [json.loads(line)["messages"] for line in lines if line.strip()]
    questions = [conversation[:-1] for conversation in conversations]
    expected = [conversation[-1]["content"].strip() for conversation in conversations]

    def export(name: str, *flags: str) -> Path:
        subprocess.run([minigpt, "export", args.tuned, "--out", scratch / name, *flags], check=True)
        return scratch / name

    def print_ours(name: str, model: Path) -> None:
        share = json_from(minigpt, "eval", model, "--data", args.test, "--exact", "--json", *threads)["exact_match"]
        print_row(name, f"{round(share * len(expected))} of {len(expected)}")

    def print_theirs(name: str, answers: list[str]) -> None:
        right = sum(answer.strip() == wanted for answer, wanted in zip(answers, expected, strict=True))
        print_row(name, f"{right} of {len(expected)}")

    print_header("Answered by", "Exact answers")
    print_ours("`minigpt eval --exact`", args.tuned)
    print_ours("The same, in 8 bits", export("q8.safetensors", "--format", "minigpt", "--quantize", "q8"))
    # PyTorch goes first: it may need a newer libstdc++ than the one that llama.cpp would load.
    adapter = export("adapter", "--format", "adapter")
    print_theirs("peft, with our adapter", peft_answers(base, adapter, questions, args.length, args.threads))
    gguf = export("tuned.gguf", "--format", "gguf")
    print_theirs("llama.cpp's chat call, on our GGUF", llama_answers(gguf, questions, args.length, args.threads))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tuned", type=Path, help="the model that LoRA tuned")
    parser.add_argument("test", type=Path, help='JSON Lines of "messages", each ending with the expected answer')
    parser.add_argument("--train", type=Path, help="first make the tuned model from these examples, with --lora 8")
    parser.add_argument("--base", default="SmolLM2-135M-Instruct", help="a name of models.py, or a folder")
    parser.add_argument("--length", type=int, default=64, help="the most tokens in a peer's answer")
    parser.add_argument("--build", type=Path, default=BUILD)
    parser.add_argument("--threads", type=int, help="default: each program's own")
    with tempfile.TemporaryDirectory() as scratch:
        compare(parser.parse_args(), Path(scratch))


if __name__ == "__main__":
    main()
