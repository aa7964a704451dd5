"""Times one PyTorch training step, and prints a line of JSON as build/bench/step does.

A workload is mlp, stream, a name in GPTS, a shape (vocab,context,width,heads,blocks,batch), or a Hugging Face folder,
of which peft tunes adapters of rank 8.
"""

import argparse
import contextlib
import json
import resource
import statistics
import time
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import nn

# vocab,context,width,heads,blocks,batch
GPTS = {
    "gpt-nano": "65,32,64,4,2,16",
    "gpt-tiny": "65,64,128,4,4,12",
    "gpt-small": "65,256,384,6,6,8",
    "gpt-long": "65,2048,128,4,4,2",
    "gpt2": "50257,64,768,12,12,4",
}
WITHOUT_BIASES = {"gpt-tiny", "gpt-small", "gpt-long"}


class Block(nn.Module):
    def __init__(self, width: int, heads: int, bias: bool) -> None:
        super().__init__()
        self.heads = heads
        self.norms = nn.ModuleList(nn.LayerNorm(width, bias=bias) for _ in range(2))
        self.qkv = nn.Linear(width, 3 * width, bias)
        self.mix = nn.Linear(width, width, bias)
        self.up = nn.Linear(width, 4 * width, bias)
        self.down = nn.Linear(4 * width, width, bias)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        q, k, v = self.qkv(self.norms[0](x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        x = x + self.mix(F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))
        return x + self.down(F.gelu(self.up(self.norms[1](x))))


class Gpt(nn.Module):
    def __init__(self, vocab: int, context: int, width: int, heads: int, blocks: int, bias: bool) -> None:
        super().__init__()
        self.tokens = nn.Parameter(torch.randn(vocab, width) * 0.02)
        self.positions = nn.Parameter(torch.randn(context, width) * 0.02)
        self.body = nn.Sequential(*(Block(width, heads, bias) for _ in range(blocks)), nn.LayerNorm(width, bias=bias))

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return F.linear(self.body(F.embedding(ids, self.tokens) + self.positions), self.tokens)


class StreamBlock(nn.Module):
    """Post-norm block that takes one element a call; its cache is constant in the backward pass."""

    def __init__(self, width: int, heads: int, window: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.cache = torch.randn(2, heads, window - 1, width // heads)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        qkv = self.qkv(x).view(3, self.heads, 1, -1)
        keys_values = torch.cat([self.cache, qkv[1:]], 2)
        self.cache = keys_values[:, :, 1:].detach()
        mixed = F.scaled_dot_product_attention(qkv[:1], keys_values[:1], keys_values[1:])
        x = F.layer_norm(x + self.mix(mixed.view(1, -1)), x.shape[-1:])
        return F.layer_norm(x + self.down(F.silu(self.up(x))), x.shape[-1:])


class Lora(nn.Module):
    def __init__(self, folder: str, bf16: bool) -> None:
        import peft
        import transformers

        super().__init__()
        base = transformers.AutoModelForCausalLM.from_pretrained(
            folder, dtype=torch.bfloat16 if bf16 else torch.float32
        )
        self.vocab: int = base.config.vocab_size
        self.adapted = peft.get_peft_model(base, peft.LoraConfig(r=8, target_modules="all-linear")).train()

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.adapted(input_ids=ids, use_cache=False).logits


def workload(name: str, bf16: bool) -> tuple[nn.Module, torch.Tensor, torch.Tensor, float]:
    """The model, its inputs and targets, and the matrix FLOPs that one step needs."""
    if Path(name).is_dir():
        lora = Lora(name, bf16)
        ids, targets = torch.randint(lora.vocab, (2, 4, 128))
        return lora, ids, targets, 4 * ids.numel() * sum(weight.numel() for weight in lora.parameters())
    if name == "mlp":
        vocab, context, embed, hidden, batch = 96, 8, 24, 128, 32
        model = nn.Sequential(
            nn.Embedding(vocab, embed),
            nn.Flatten(),
            nn.Linear(context * embed, hidden),
            nn.Tanh(),
            nn.Linear(hidden, vocab),
        )
        flops = 6 * batch * hidden * (context * embed + vocab)
        return model, torch.randint(vocab, (batch, context)), torch.randint(vocab, (batch,)), flops
    if name == "stream":
        width, heads, window, blocks, channels = 64, 8, 60, 4, 7
        model = nn.Sequential(
            nn.Linear(channels, width),
            *(StreamBlock(width, heads, window) for _ in range(blocks)),
            nn.Linear(width, channels),
        )
        return model, torch.randn(1, channels), torch.randn(1, channels), 6 * blocks * 12 * width * width
    vocab, context, width, heads, blocks, batch = map(int, GPTS.get(name, name).split(","))
    bias = name not in WITHOUT_BIASES
    flops = 6 * batch * context * (blocks * (12 * width + context) * width + vocab * width)
    ids, targets = torch.randint(vocab, (2, batch, context))
    return Gpt(vocab, context, width, heads, blocks, bias), ids, targets, flops


def measure(name: str, bf16: bool, compiled: bool, seconds: float) -> dict[str, object]:
    model, ids, targets, flops = workload(name, bf16)
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, lr=1e-5, fused=True)

    def loss() -> torch.Tensor:
        with torch.autocast("cpu", torch.bfloat16) if bf16 else contextlib.nullcontext():
            if name == "stream":
                return F.mse_loss(model(ids), targets)
            return F.cross_entropy(model(ids).flatten(0, -2), targets.flatten())

    run = torch.compile(loss) if compiled else loss

    def step() -> float:
        start = time.perf_counter()
        optimizer.zero_grad()
        run().backward()
        if name not in ("mlp", "stream"):
            nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
        optimizer.step()
        return time.perf_counter() - start

    step(), step()
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < 5 or time.perf_counter() < deadline:
        times.append(step())
    return {
        "workload": name,
        "ms": statistics.median(times) * 1e3,
        "gflop": flops / 1e9,
        "rss_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10,
        "device": f"PyTorch {torch.__version__}, {torch.backends.cpu.get_cpu_capability()}",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--bf16", action="store_true", help="runs under autocast")
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--seconds", type=float, default=3)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    print(json.dumps(measure(args.workload, args.bf16, args.compile, args.seconds)))
