"""From the same weights and batches, 20 steps agree with PyTorch in loss, gradients and weights: peer.py RECORD"""

import io
import subprocess
import sys
from collections import defaultdict

import numpy as np
import torch
import torch.nn.functional as F

STEPS, HEADS, RATE, DECAY, EPSILON, CLIP, WARMUP, SKIPPED = 20, 4, 0.004, 0.1, 1e-6, 0.25, 5, 77
CASES = [("mlp", "adam"), ("mlp", "sgd"), ("gpt2", "adam"), ("llama", "adam"), ("modern", "muon"), ("gpt2", "muon")]
TOLERANCES = {"loss": 1e-5, "norm": 1e-4, "gradient": 2e-4, "weight": 2e-4}


def recording(*arguments):
    """Each name's arrays in order, or None if this CPU lacks the instruction set."""
    result = subprocess.run([sys.argv[1], *arguments], stdout=subprocess.PIPE, check=False)
    if result.returncode == SKIPPED:
        return None
    result.check_returncode()
    stream, arrays = io.BytesIO(result.stdout), defaultdict(list)
    while line := stream.readline():
        name, rows, cols = line.decode().split()
        values = np.frombuffer(stream.read(8 * int(rows) * int(cols)))
        arrays[name].append(torch.tensor(values).view(int(rows), int(cols)))
    return arrays


def linear(w, name, x):
    return F.linear(x, w[f"{name}.weight"]) + w.get(f"{name}.bias", 0)


def mlp(w, ids):
    return linear(w, "head", linear(w, "hidden", w["embedding.table"][ids].flatten(1)).tanh())


def rotate(x, base):
    half = x.shape[-1] // 2
    angle = torch.arange(x.shape[-2])[:, None] * base ** (-torch.arange(half) / half)
    turned = torch.complex(x[..., :half], x[..., half:]) * torch.polar(torch.ones_like(angle), angle)
    return torch.cat([turned.real, turned.imag], -1)


def gpt(w, ids, kind):
    def norm(name, x):
        unit = (F.layer_norm if kind == "gpt2" else F.rms_norm)(x, x.shape[-1:], eps=1e-5)
        return unit * w.get(f"{name}.gain", 1) + w.get(f"{name}.bias", 0)

    x = w["embedding.table"][ids] + w.get("positions.table", 0)
    for block in ("block0", "block1"):
        qkv = linear(w, f"{block}.attention.qkv", norm(f"{block}.attention_norm", x))
        kv_heads = 2 if kind == "llama" else HEADS
        q, k, v = qkv.unflatten(-1, (HEADS + 2 * kv_heads, -1)).transpose(1, 2).split([HEADS, kv_heads, kv_heads], 1)
        if kind == "modern":
            q, k = rotate(norm("q", q), 1000), rotate(norm("k", k), 1000)
        if kind == "llama":
            q, k = rotate(q, 10000), rotate(k, 10000)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
        x = x + linear(w, f"{block}.attention.output", mixed.transpose(1, 2).flatten(2))

        up = linear(w, f"{block}.feed_forward.up", norm(f"{block}.feed_forward_norm", x))
        if kind == "llama":
            gate, value = up.chunk(2, -1)
            hidden = F.silu(gate) * value
        else:
            hidden = F.gelu(up, approximate="tanh") if kind == "gpt2" else up.relu().square()
        x = x + linear(w, f"{block}.feed_forward.down", hidden)
    return F.linear(norm("norm", x), w["head.weight" if kind == "modern" else "embedding.table"])


class Muon(torch.optim.Optimizer):
    """PyTorch's own iterates in bfloat16, which is too coarse to compare with."""

    def __init__(self, parameters):
        super().__init__(parameters, {"lr": RATE})

    @torch.no_grad()
    def step(self):
        (group,) = self.param_groups
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight)).lerp_(weight.grad, 0.15)
            update = weight.grad.lerp(momentum, 0.85)
            # Newton–Schulz, done on the singular values so as to share nothing with the library's way.
            left, s, right = torch.linalg.svd(update / (update.norm() + 1e-7), full_matrices=False)
            for _ in range(5):
                s = 3.4445 * s - 4.775 * s**3 + 2.0315 * s**5
            weight *= 1 - group["lr"] * DECAY
            weight -= group["lr"] * max(1, weight.shape[0] / weight.shape[1]) ** 0.5 * (left * s) @ right


def optimizers_for(w, name):
    def named(*endings):
        return [weight for key, weight in w.items() if key.endswith(endings)]

    if name == "sgd":
        return [torch.optim.SGD(w.values(), RATE, momentum=0.9)]
    vectors = named("bias", "gain")
    if name == "adam":
        groups = [{"params": named("table", "weight")}, {"params": vectors, "weight_decay": 0}]
        return [torch.optim.AdamW(groups, RATE, eps=EPSILON, weight_decay=DECAY)]
    groups = [{"params": named("table"), "lr": 5 * RATE}, {"params": vectors + named("head.weight"), "lr": 0.3 * RATE}]
    matrices = named("qkv.weight", "output.weight", "up.weight", "down.weight")
    return [torch.optim.Adam(groups, betas=(0.8, 0.95), eps=EPSILON), Muon(matrices)]


def replay(arrays, network, optimizer_name):
    """What the recording should hold, by PyTorch in float64."""
    w = {key[6:]: values[0].clone().requires_grad_() for key, values in arrays.items() if key.startswith("start/")}
    optimizers = optimizers_for(w, optimizer_name)
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(each, lambda step: min(1, (step + 1) / WARMUP)) for each in optimizers
    ]
    expected = defaultdict(list)
    for ids, targets in zip(arrays["batch/inputs"], arrays["batch/targets"], strict=True):
        logits = mlp(w, ids.long()) if network == "mlp" else gpt(w, ids.long(), network)
        loss = F.cross_entropy(logits.flatten(0, -2), targets.long().flatten())
        loss.backward()
        expected["report/loss"].append(loss.detach())
        for name, weight in w.items():
            expected[f"gradient/{name}"].append(weight.grad * targets.numel())
            if optimizer_name == "sgd" and not name.endswith("bias"):
                weight.data *= 1 - optimizers[0].param_groups[0]["lr"] * DECAY
        expected["report/norm"].append(torch.nn.utils.clip_grad_norm_(w.values(), CLIP))
        for optimizer, schedule in zip(optimizers, schedules, strict=True):
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
        for name, weight in w.items():
            expected[f"weight/{name}"].append(weight.detach().clone())
    return expected


def worst_errors(arrays, expected):
    """Each error is measured against the size of its array; a weight's, against how far it has moved."""
    worst = dict.fromkeys(TOLERANCES, 0.0)
    for key, steps in expected.items():
        kind, name = key.split("/")
        assert len(steps) == STEPS
        origin = arrays[f"start/{name}"][0] if kind == "weight" else 0
        ours, theirs = torch.stack(arrays[key]).view(STEPS, -1), torch.stack(steps).view(STEPS, -1)
        error = ((ours - theirs).norm() / (torch.stack(steps) - origin).norm()).nan_to_num(torch.inf).item()
        measure = name if kind == "report" else kind
        worst[measure] = max(worst[measure], error)
    return worst


def main():
    torch.set_default_dtype(torch.float64)
    torch.set_num_threads(1)
    failed = False
    for network, optimizer in CASES:
        expected = None
        for isa, threads in (("baseline", "1"), ("avx2", "3"), ("avx512", "2")):
            if not (arrays := recording(network, optimizer, isa, threads)):
                assert isa != "baseline"
                print(f"skipped: this CPU has no {isa}")
                continue
            expected = expected or replay(arrays, network, optimizer)
            worst = worst_errors(arrays, expected)
            passed = all(worst[kind] <= limit for kind, limit in TOLERANCES.items())
            failed |= not passed
            figures = ", ".join(f"{kind} {error:.1e}" for kind, error in worst.items())
            print(f"{'ok' if passed else 'FAILED'}: {network}, {optimizer}, {isa}: {figures}")
    return failed


if __name__ == "__main__":
    sys.exit(main())
